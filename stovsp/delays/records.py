"""The own delays of many days, as the flat arrays that a fit reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stovsp.delays.effects import Column, coded, factor
from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.schedule import NONE, predecessors

MOST_RECORDS = 150_000


class Records(NamedTuple):
    """`day` numbers the outcome that each delay is of. `age` is in days, one for each outcome."""

    own: np.ndarray
    at_gate: np.ndarray
    day: np.ndarray
    age: np.ndarray
    times: tuple[np.ndarray, np.ndarray]
    columns: dict[str, Column]
    names: tuple[str, ...]


def own_delays(day: Day) -> tuple[np.ndarray, np.ndarray]:
    """Tasks and their own delays, where the task and the one before it were both observed."""
    task, _, own, _ = _usable(day)
    return task, own


def latest_records(days: Sequence[Day], factors: Sequence[str]) -> Records:
    """Whole days, from the latest back until there are enough. One with no date is latest."""
    dates = [day.rules.date for day in days]
    latest = max(filter(None, dates), default=None)
    ages = np.array([(latest - date).days if latest and date else 0 for date in dates])
    usable = {}
    count = 0
    for i in np.argsort(ages, kind="stable").tolist():
        if count < MOST_RECORDS:
            usable[i] = _usable(days[i])
            count += len(usable[i][0])
    if not count:
        raise InputError("no task was observed together with the one before it: nothing to fit")
    used = sorted(usable)
    tasks, outcomes, own, at_gate = zip(*(usable[i] for i in used), strict=True)
    chosen = [(days[i], task) for i, task in zip(used, tasks, strict=True)]
    outcome = np.concatenate(outcomes)
    width = outcome.max() + 1
    keys = np.repeat(used, list(map(len, tasks))) * width + outcome
    keys, number = np.unique(keys, return_inverse=True)
    age = ages[keys // width]
    return Records(
        own=np.concatenate(own),
        at_gate=np.concatenate(at_gate),
        day=number,
        age=age - age.min(),
        times=(
            np.concatenate([day.tasks.start[task] for day, task in chosen]),
            np.concatenate([day.tasks.end[task] for day, task in chosen]),
        ),
        columns={
            name: coded(name, np.concatenate([factor(day, name)[task] for day, task in chosen]))
            for name in factors
        },
        names=tuple(day.name for day, _ in chosen),
    )


def _usable(day: Day) -> tuple[np.ndarray, ...]:
    """Each record's task, outcome, own delay and gate delay."""
    assert day.outcomes is not None
    seen = day.outcomes.observed
    before = predecessors(day.current.following) if day.current else np.full(len(seen), NONE)
    task, outcome = np.nonzero(seen & (seen[before] | (before == NONE)[:, None]))
    own = day.outcomes.own_end_delay(day.tasks.length)
    return task, outcome, own[task, outcome], day.outcomes.gate_delay[task, outcome]
