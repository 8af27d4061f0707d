"""A day with other running times. Its trips take as long as they did, whatever is printed."""

from dataclasses import replace

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.timetable import Timetable
from stovsp.problem.transfers import Transfer

BEFORE_ADVICE = "minutes_before_advice"  # a column of the tasks, blank where nothing changed


def added_minutes(tasks: Timetable) -> np.ndarray:
    """What advice has added to each task's running time."""
    if BEFORE_ADVICE not in tasks.columns:
        return np.zeros(len(tasks))
    return np.nan_to_num(tasks.length - tasks.numbers(BEFORE_ADVICE)).round(6)


def stretched(day: Day, change: np.ndarray) -> Day:
    """Each task ends `change` minutes later on paper, and its delays are that much less."""
    tasks = day.tasks
    before = tasks.numbers(BEFORE_ADVICE)
    before = np.where(np.isnan(before) & (change != 0), tasks.length.round(6), before)
    columns = {**tasks.columns, BEFORE_ADVICE: before}
    return replace(
        day,
        tasks=replace(tasks, end=tasks.end + change, columns=columns),
        scenarios=day.scenarios and against_longer(day.scenarios, change),
        outcomes=day.outcomes and against_longer(day.outcomes, change),
        transfers=tuple(_with_less_spare(each, tasks, change) for each in day.transfers),
    )


def against_longer(scenarios: Scenarios, change: np.ndarray) -> Scenarios:
    """The same arrivals, as delays against running times that are `change` minutes longer."""
    return replace(scenarios, run_delay=scenarios.run_delay - change[:, None])


def _with_less_spare(transfer: Transfer, tasks: Timetable, change: np.ndarray) -> Transfer:
    """The stop is not known, so it is taken to move by as much as the trip's end."""
    later = max(change[tasks.index[transfer.before]], 0)
    sooner = max(-change[tasks.index[transfer.after]], 0)
    return replace(transfer, spare=float(transfer.spare - later - sooner))
