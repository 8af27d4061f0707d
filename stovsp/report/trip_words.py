"""A task as a scheduler names it: by route, local time and place. Tasks are given by index."""

from collections import Counter

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.report.words import counted
from stovsp.sources.files.clocks import place_zone


def zone_in_words(day: Day, place: str) -> str:
    """As "SEA time (America/Los_Angeles)". Empty for a day on a single clock."""
    if day.rules.clock != "local":
        return ""
    zone = place_zone(place, day.places.timezones)
    return f"{place} time" + (f" ({zone.key})" if zone else "")


def axis_zone(day: Day) -> str:
    """The day's one clock, named after the busiest place that keeps it."""
    offsets = np.abs(day.tasks.start_offset)
    places = day.tasks.origin[offsets == offsets.min()]
    return zone_in_words(day, Counter(places.tolist()).most_common(1)[0][0])


def trip_name(tasks: Timetable, task: int, shift: np.ndarray | None = None) -> str:
    """As "route 7, 8:05 from Main St", or "8:05 → 8:07" if it moves. With no route, by its id."""
    route = route_name(tasks, task)
    what = f"route {route}" if route else tasks.ids[task]
    return f"{what}, {start_time(tasks, task, shift)} from {start_place(tasks, task)}"


def route_name(tasks: Timetable, task: int) -> str:
    return _name(tasks, "route", task)


def route_long_name(tasks: Timetable, task: int) -> str:
    return str(tasks.columns.get("route_long_name", tasks.route)[task] or "")


def start_time(tasks: Timetable, task: int, shift: np.ndarray | None = None) -> str:
    return _old_and_new(tasks.start[task] + tasks.start_offset[task], task, shift)


def end_time(tasks: Timetable, task: int, shift: np.ndarray | None = None) -> str:
    return _old_and_new(tasks.end[task] + tasks.end_offset[task], task, shift)


def _old_and_new(time: float, task: int, shift: np.ndarray | None) -> str:
    moves = (0, shift[task]) if shift is not None and shift[task] else (0,)
    return " → ".join(clock_text(round(time) + minutes) for minutes in moves)


def shift_in_words(minutes: int) -> str:
    return f"{counted(abs(int(minutes)), 'minute')} {'earlier' if minutes < 0 else 'later'}"


def start_place(tasks: Timetable, task: int) -> str:
    return _name(tasks, "origin", task)


def end_place(tasks: Timetable, task: int) -> str:
    return _name(tasks, "destination", task)


def _name(tasks: Timetable, column: str, task: int) -> str:
    """A column such as `origin_name` stands in for the ids of `origin`, where it is filled."""
    ids = getattr(tasks, column)
    return str(tasks.columns.get(f"{column}_name", ids)[task] or ids[task])


def place_name(tasks: Timetable, place: str) -> str:
    """The name that the tasks have for a place, if any ends there."""
    there = np.flatnonzero(tasks.destination == place)
    return end_place(tasks, int(there[0])) if len(there) else place
