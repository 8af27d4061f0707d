"""Read a table of what has happened so far today."""

import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from stovsp.errors import nearest
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.problem.sizes import MAX_TASKS
from stovsp.problem.status import Status, nothing_reported
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.moments import day_ordinal, moment_text, on_day_clock, warn_of_utc
from stovsp.sources.files.reader import Form, read_table
from stovsp.sources.files.table import Reading, Table, check_tables
from stovsp.sources.files.times import Moments, clock_minutes, nearest_wrap, read_times

log = logging.getLogger(__name__)

_TIMES = ("actual_start", "actual_end", "expected_start", "expected_end")
_FORM = Form(
    ("task_id",),
    (*_TIMES, "cancelled", "vehicle"),
    {"trip_id": "task_id", "canceled": "cancelled", "vehicle_id": "vehicle"},
    for_people=("start", "end", "origin", "destination", "route", "date"),
    most_rows=MAX_TASKS,
)
_MOST_EARLY = 360  # minutes; an earlier time is a slip, such as 7:10 for 19:10
_MOST_LATE = 2 * 1440
_NEAR, _SMALL_HOURS = 180, 300  # minutes. From 5:00, the two readings are further apart than this


def read_status(
    source: Path | pd.DataFrame,
    day: Day,
    schedule: Schedule,
    at: float,
    reading: Reading,
    vehicles: Collection[str],
) -> Status:
    """The status at the moment `at`. A row may name any of `vehicles`."""
    table = read_table(source, _FORM, reading, "status")
    _warn_if_untimed(table)
    table = _of_known_tasks(table, day)
    rows = table.convert("task_id", day.tasks.index.__getitem__, int)
    times = _times(table, day, rows, _shifts(schedule, table), reading)
    cancelled = table.flags("cancelled")
    _check_times(table, times, cancelled, day, rows, at)
    given = times | {"cancelled": cancelled, "vehicle": _vehicles(table, vehicles)}
    check_tables(table)
    status = nothing_reported(len(day.tasks))
    status.listed[rows] = True
    for name, values in given.items():
        getattr(status, name)[rows] = values
    return status


def _warn_if_untimed(table: Table) -> None:
    if not any(column in table for column in (*_TIMES, "cancelled")) and len(table):
        log.warning(
            "%s: has none of the columns %s, so its tasks are taken not to have left. Name one "
            "with --column actual_start=HEADER",
            *(table.name, ", ".join(_TIMES)),
        )


def _of_known_tasks(table: Table, day: Day) -> Table:
    ids, index = table.filled("task_id"), day.tasks.index
    table.unique("task_id")
    known = table.among("task_id", index)
    table.fault(
        ~known & (ids != ""),
        "task_id",
        lambda i: f"is no task of {day.name}{nearest(ids[i], index)}",
    )
    return table.where(known)


def _vehicles(table: Table, vehicles: Collection[str]) -> np.ndarray:
    names, known = table["vehicle"], table.among("vehicle", set(vehicles))
    table.fault(
        ~known & ~table.blank("vehicle"),
        "vehicle",
        lambda i: f"is no known vehicle{nearest(names[i], vehicles)}",
    )
    return np.where(known, names, "")


def _shifts(schedule: Schedule, table: Table) -> np.ndarray:
    if schedule.shift is None:
        return np.zeros(len(table))
    shifts = dict(zip(schedule.task_ids, schedule.shift, strict=True))
    return table.convert("task_id", lambda task: shifts.get(task, 0))


def _times(
    table: Table, day: Day, rows: np.ndarray, shift: np.ndarray, reading: Reading
) -> dict[str, np.ndarray]:
    """Each column of times, on the day's one clock. A faulty cell is NaN."""
    tasks, unit = day.tasks, day.rules.time_unit
    minutes_fit = unit is None and _only_minutes_fit(table, tasks.start[rows])
    moments = read_times(
        table, _TIMES, "minutes" if minutes_fit else unit, reading.date_order, deciding=len(_TIMES)
    )
    warn_of_utc(day, table.name, np.concatenate([moment.offset for moment in moments]))
    form = "HHMM" if unit == "hhmm" else "H:MM, H:MM:SS or minutes after midnight"
    clocks = any(np.isfinite(table.convert(column, clock_minutes)).any() for column in _TIMES)
    times = {}
    for column, moment in zip(_TIMES, moments, strict=True):
        table.fault(
            np.isnan(moment.minutes) & ~table.blank(column), column, f"is not a time ({form})"
        )
        doubtful = np.isfinite(table.floats(column)) & (clocks and unit is None)
        table.fault(
            doubtful, column, "is a number among clock times. Write it as H:MM, or give --time-unit"
        )
        if column.endswith("start"):
            due, places = (tasks.start + tasks.start_offset)[rows] + shift, tasks.origin[rows]
        else:
            due, places = (tasks.end + tasks.end_offset)[rows] + shift, tasks.destination[rows]
        wall = np.where(doubtful, np.nan, _wall_times(moment, due, day))
        minutes = on_day_clock(day, wall, moment.offset, places)
        times[column] = _believable(table, column, minutes, due, day, places)
    return times


def _only_minutes_fit(table: Table, due: np.ndarray) -> bool:
    """A few numbers often look like HHMM too. The timetable tells, except in the small hours."""
    numbers = np.array([table.floats(column) for column in _TIMES])
    given = np.isfinite(numbers)
    return bool(((np.abs(numbers - due) <= _NEAR) & (due >= _SMALL_HOURS))[given].all())


def _wall_times(moment: Moments, due: np.ndarray, day: Day) -> np.ndarray:
    """A time with no date is the reading nearest the timetable, or else a very long delay."""
    written = moment.since(day_ordinal(day))
    near = due + nearest_wrap(written - due)
    dated = np.isfinite(moment.date + day_ordinal(day))
    long_delay = (near < due - _MOST_EARLY) & (written > due)
    return np.where(dated | long_delay, written, near)


def _believable(
    table: Table, column: str, minutes: np.ndarray, due: np.ndarray, day: Day, places: np.ndarray
) -> np.ndarray:
    delay = minutes - on_day_clock(day, due, np.full(len(due), np.nan), places)
    early, late = delay < -_MOST_EARLY, delay > _MOST_LATE
    table.fault(
        early | late,
        column,
        lambda i: (
            f"is {abs(delay[i]) / 60:.0f} hours {'before' if early[i] else 'after'} the "
            f"timetable's {clock_text(due[i])}"
            + " (after midnight, write 33:00 for 9:00, or give the date)"
            * bool(early[i])
        ),
    )
    return np.where(early | late, np.nan, minutes)


def _check_times(
    table: Table,
    times: dict[str, np.ndarray],
    cancelled: np.ndarray,
    day: Day,
    rows: np.ndarray,
    at: float,
) -> None:
    def check_actual(side: str, places: np.ndarray) -> None:
        column = f"actual_{side}"
        table.fault(
            times[column] > at + ROUNDING,
            column,
            lambda i: (
                f"is after now, which is {moment_text(at, day, places[i])} at {places[i]}. "
                f"Give a forecast as expected_{side}"
            ),
        )
        table.fault(
            cancelled & np.isfinite(times[column]),
            column,
            "shows that the task has left, and yet it is cancelled",
        )

    def check_order(start: str, end: str, where: np.ndarray | bool) -> None:
        table.fault(
            where & (times[end] < times[start] - ROUNDING),
            end,
            lambda i: f"is before the {start} {table[start][i]!r}",
        )

    check_actual("start", day.tasks.origin[rows])
    check_actual("end", day.tasks.destination[rows])
    # A forecast may be left standing once the event is known, and then counts for nothing.
    to_come = np.isnan(times["actual_end"]) & ~cancelled
    check_order("actual_start", "actual_end", True)
    check_order("actual_start", "expected_end", to_come)
    check_order("expected_start", "expected_end", to_come & np.isnan(times["actual_start"]))
