"""Broken work rules, and stretches of work, in words."""

from collections.abc import Sequence

import numpy as np

from stovsp.drivers.check import Breach
from stovsp.drivers.pieces import Pieces
from stovsp.problem.timetable import clock_text

_WORDS = {
    "max_spread": "a spread of {used} minutes, over {limit}",
    "max_work": "{used} minutes of work, over {limit}",
    "max_driving": "{used} minutes of driving, over {limit}",
    "max_vehicle_changes": "{used} change(s) of vehicle, over {limit}",
    "max_splits": "{used} split(s), over {limit}",
    "max_driving_without_break": "{used} minutes of driving without a full break, over {limit}",
    "max_without_meal": "{used} minutes without a meal, over {limit}",
    "rested_from": "{used} minutes of work, and not the rest that {limit} or more need",
    "more_rest": "{used} minutes of rest, where so much work needs {limit}",
    "end_where_started": "no way back from {destination} to where it began",
    "reliefs": "a driver who leaves the vehicle after task {task} at {destination}, "
    "which is no relief point",
    "overlap": "the work of task {task} beginning {used} minutes before the work before it ends",
    "change_minutes": "{used} minutes to change vehicle for task {task}, where it takes {limit}",
    "driver_travel": "{used} minutes to be ready at {origin} for task {task}, "
    "where it takes {limit}",
    "no_way": "no way to reach {origin} for task {task}",
}


def breach_words(pieces: Pieces, breach: Breach) -> str:
    """What a duty has, to follow the word "has"."""
    words = {"used": f"{round(breach.used, 1):g}", "limit": f"{round(breach.limit, 1):g}"}
    if breach.piece is not None:
        words["task"] = pieces.tasks.ids[breach.piece]
        words["origin"] = _place(pieces, pieces.origin[breach.piece])
        words["destination"] = _place(pieces, pieces.destination[breach.piece])
    return _WORDS["no_way" if np.isinf(breach.limit) else breach.rule].format(**words)


def stretch_words(pieces: Pieces, stretch: Sequence[int]) -> str:
    first, last, tasks = stretch[0], stretch[-1], pieces.tasks
    which = f"tasks {tasks.ids[first]} to" if first != last else "task"
    start = clock_text(pieces.start[first] + tasks.start_offset[first])
    end = clock_text(pieces.end[last] + tasks.end_offset[last])
    return (
        f"vehicle {pieces.vehicle[first]} from {start} at {_place(pieces, pieces.origin[first])} "
        f"to {end} at {_place(pieces, pieces.destination[last])} ({which} {tasks.ids[last]})"
    )


def _place(pieces: Pieces, number: int) -> str:
    return pieces.places[number] or "the garage"
