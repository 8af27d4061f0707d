"""The changes sheet: each task after which a vehicle does something else, or that moves."""

import numpy as np
import pandas as pd

from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.naming import todays_block_ids
from stovsp.problem.schedule import NONE, Schedule
from stovsp.report.trip_words import end_place, end_time, trip_name


def changes_sheet(day: Day, schedule: Schedule) -> pd.DataFrame:
    """In the order of the tasks. Those marked "connection" are the ones that the summary counts."""
    tasks, today, shift = day.tasks, day.today, schedule.shift
    assert today is not None
    ended, ends = block_ends(day.graph, today), block_ends(day.graph, schedule)
    relinked = (today.following != NONE) & (today.following != schedule.following)
    kinds = {
        "connection": relinked,
        "block ends": ends & ~ended & ~relinked,
        "block goes on": ended & ~ends & ~relinked,
        "time": np.zeros(len(tasks), bool) if shift is None else shift != 0,
    }
    changed = np.flatnonzero(np.logical_or.reduce(list(kinds.values()))).tolist()
    block = {task: name for name, own in schedule.blocks.items() for task in own}
    columns = {
        "change": [", ".join(kind for kind in kinds if kinds[kind][u]) for u in changed],
        "task_id": tasks.ids[changed],
        "trip": [trip_name(tasks, u, shift) for u in changed],
        "arrives": [f"{end_time(tasks, u, shift)} at {end_place(tasks, u)}" for u in changed],
        **({} if shift is None else {"shift_minutes": shift[changed]}),
        "block_today": todays_block_ids(day)[changed],
        "block_plan": [block[task] for task in tasks.ids[changed]],
        **_next(day, today, ended, changed, "today"),
        **_next(day, schedule, ends, changed, "plan"),
    }
    return pd.DataFrame(columns)


def _next(
    day: Day, schedule: Schedule, ends: np.ndarray, changed: list[int], side: str
) -> dict[str, list[str]]:
    """What the vehicle does after each of the `changed` tasks, in words and as a task's id."""
    stop = "nothing" if day.stays_overnight else "pull-in"
    words, ids = [], []
    for u in changed:
        v = schedule.following[u]
        trip = "" if v == NONE else trip_name(day.tasks, v, schedule.shift)
        words.append(stop if v == NONE else f"pull-in, then {trip}" if ends[u] else trip)
        ids.append("" if v == NONE else day.tasks.ids[v])
    return {f"next_{side}": words, f"next_id_{side}": ids}
