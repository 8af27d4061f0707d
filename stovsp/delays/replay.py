"""Cross-replay: one day's timetable under the own delays of other days."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, Scenarios, make_scenarios


def is_history(day: Day) -> bool:
    """One real outcome, and no planning scenarios of its own."""
    return day.scenarios is None and day.outcomes is not None and len(day.outcomes) == 1


def cross_replay(day: Day, others: Sequence[Day], rng: np.random.Generator) -> Scenarios:
    """A scenario from each other day.

    A task takes the delay of the same task, else of the same leg at the nearest time, else of
    any task in that hour, else of the task nearest in time.
    """
    own, at_gate = np.stack([_borrowed(day, other, rng) for other in others], axis=-1)
    return make_scenarios(Kind.CROSS_REPLAY, run_delay=own, gate_delay=at_gate)


def _borrowed(day: Day, other: Day, rng: np.random.Generator) -> np.ndarray:
    """Two rows: each task's own delay, and its gate delay."""
    assert other.outcomes is not None
    ours, theirs = day.tasks, other.tasks
    seen = np.flatnonzero(other.outcomes.observed[:, 0]).tolist()
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for j in seen:
        leg = theirs.origin[j], theirs.destination[j]
        for key in ((theirs.ids[j], *leg), leg, theirs.hour[j]):
            groups[key].append(j)
    local, their_local = ours.start + ours.start_offset, theirs.start + theirs.start_offset
    chosen = []
    for i in range(len(ours)):
        leg = ours.origin[i], ours.destination[i]
        alike = groups[ours.ids[i], *leg] or groups[leg]
        if not alike and groups[ours.hour[i]]:
            alike = [rng.choice(groups[ours.hour[i]])]
        alike = alike or seen
        chosen.append(alike[np.abs(their_local[alike] - local[i]).argmin()])
    own = other.outcomes.own_end_delay(theirs.length)
    return np.array([own[chosen, 0], other.outcomes.gate_delay[chosen, 0]])
