"""Split observed arrival delay into a task's own and what its vehicle brought to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stovsp.delays.whole_days import Bridges, whole_days
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, make_scenarios

_MOST_SLACK = 60  # minutes


@dataclass(frozen=True, eq=False)
class Split:
    """`turns` are the minutes in which vehicles that arrived too late for their turn made it."""

    day: Day
    knock_on_minutes: float
    turns: list[float]
    joins: Counter[str]
    splits: Counter[str]


def split_history(
    day: Day,
    departure_delay: np.ndarray,
    arrival_delay: np.ndarray,
    bridges: Bridges | None = None,
    other_work: Mapping[str, Sequence[float]] | None = None,
) -> Split:
    """Delays are NaN where they were not observed, and reach the day's outcomes alone.

    In the day returned, the operator's schedule replays to every observed arrival delay.
    `other_work` has the times at which each vehicle ended trips that are no tasks.
    """
    whole = whole_days(day, bridges)
    modelled = whole.day
    tasks, graph = modelled.tasks, modelled.graph
    left = tasks.start - whole.held + departure_delay[whole.order]
    arrived = tasks.end + arrival_delay[whole.order]
    observed = np.isfinite(arrived)
    start_delay, run_delay, turn_delay, leave_delay, gate_delay = np.zeros((5, len(tasks), 1))
    knock_on = 0.0
    turns = []
    for run in modelled.current.runs if modelled.current else np.arange(len(tasks))[:, None]:
        empty = np.append(graph.links(np.array(run[:-1], int), np.array(run[1:], int)).travel, 0)
        # A task had begun by the time that it, or a later one of its vehicle, was seen to end. One
        # seen to leave before the vehicle came in did not wait for it.
        leaving = np.maximum(left[run], tasks.start[run])
        leaving[~(left[run] < np.append(np.nan, arrived[run][:-1]))] = np.inf
        latest = np.minimum.accumulate(np.fmin(arrived[run], leaving)[::-1])[::-1]
        ready = -np.inf
        other_ends = (other_work or {}).get(day.tasks.current_vehicle[whole.order[run[0]]], ())
        for i, v in enumerate(run):
            start_delay[v] = min(latest[i] - tasks.start[v], 0)
            began = max(tasks.start[v] + start_delay[v, 0], ready)
            knock_on += began - tasks.start[v] - start_delay[v, 0]
            ended = arrived[v] if observed[v] else began + tasks.length[v]
            run_delay[v] = ended - began - tasks.length[v]
            if observed[v] and began < left[v] <= ended:
                gate_delay[v] = left[v] - began
            if i + 1 < len(run):
                after = run[i + 1]
                ready = ended + graph.turn[v] + empty[i]
                # Time made up comes off the empty run first, so that no turn is cut back to
                # before its task began.
                made_up = max(ready - latest[i + 1], 0)
                # An empty run's length is often a guess, which the next departure bounds.
                sooner = ready - np.maximum(left[after], tasks.start[after])
                made_up = max(made_up, np.clip(np.nan_to_num(sooner), 0, empty[i]))
                leave_delay[v] -= min(made_up, empty[i])
                turn_delay[v] -= made_up + leave_delay[v]
                ready -= made_up
                # With no departure, other work must leave the task half of its time at least.
                gone = np.fmin(left[after], arrived[after] - tasks.length[after] / 2)
                if held := _held(other_ends, ready, tasks.start[after], gone):
                    turn_delay[v] += held
                    ready += held
                    continue
                if ready > tasks.start[after] and left[after] >= arrived[v] and not empty[i]:
                    turns.append(left[after] - arrived[v])
    outcomes = make_scenarios(
        Kind.OUTCOMES,
        observed[:, None],
        start_delay=start_delay,
        run_delay=run_delay,
        leave_delay=leave_delay,
        turn_delay=turn_delay,
        gate_delay=gate_delay,
    )
    modelled = replace(modelled, outcomes=outcomes if observed.any() else None)
    return Split(modelled, knock_on, turns, whole.joins, whole.splits)


def _held(other_ends: Sequence[float], ready: float, due: float, gone: float) -> float:
    """The minutes after `ready` for which other work kept a vehicle from a task that was `due`.

    They fall on whatever a plan runs next, so work that filled a long gap is not counted.
    """
    free = max((end for end in other_ends if end <= gone), default=-np.inf)
    return free - ready if free > max(ready, due) and due - ready <= _MOST_SLACK else 0
