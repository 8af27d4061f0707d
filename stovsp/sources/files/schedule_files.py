"""Schedules as tables. Times, places and lateness are there for people, and are not read back."""

import datetime
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.schedule import Schedule, assigned
from stovsp.problem.sizes import MAX_MINUTES, MAX_TASKS
from stovsp.problem.stops import as_run, housed
from stovsp.problem.stretch import added_minutes
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.simulation.metrics import run_schedule
from stovsp.sources.files.day_tables import known_tasks
from stovsp.sources.files.reader import Form, read_table
from stovsp.sources.files.table import Reading, Table, check_tables
from stovsp.sources.files.times import DAY, clock_minutes, parse_date

log = logging.getLogger(__name__)

_CALLS = "charge_at", "top_up_at"
_FORM = Form(
    ("vehicle", "task_id"),
    (
        "date",
        "block",
        "shift_minutes",
        "depot",
        "vehicle_type",
        *_CALLS,
        "leaves_late",
        "cancelled",
        "advised_minutes",
    ),
    aliases={"block_id": "vehicle", "trip_id": "task_id"},
    for_people=(
        "start", "end", "origin", "destination", "origin_name", "destination_name", "route",
        "empty_run_minutes", "idle_minutes", "charge_kwh", "charge_from", "charge_minutes",
        "expected_lateness", "expected_lateness_assumed_delays", "starts_late_minutes",
    ),
    most_rows=MAX_TASKS,
)  # fmt: skip


def read_schedule(
    source: Path | pd.DataFrame, reading: Reading, day: Day | None = None
) -> Schedule:
    """With `day`, the schedule must run or cancel each of its tasks, and have no other."""
    whole = read_table(source, _FORM, reading, "schedule")
    dropped = _dropped_rows(whole)
    table = whole.where(~dropped)
    vehicles, tasks = table.filled("vehicle"), whole.filled("task_id")
    blocks = table.filled("block") if any(table["block"]) else None
    columns = {}
    if any(table["shift_minutes"]):
        shift = np.nan_to_num(table.numbers("shift_minutes", -DAY, DAY, optional=True))
        table.fault(shift != shift.round(), "shift_minutes", "is not a whole number of minutes")
        columns["shift"] = shift
    for name, known in _choices(day).items():
        if any(table[name]):
            columns[name] = table[name]
            some = ", ".join(sorted(known - {""})[:8])
            unknown = ~table.among(name, known) & bool(known)
            table.fault(unknown, name, f"is not one of this day's: {some}")
    if calls := sum(sum(map(bool, table[name])) for name in _CALLS if name not in columns):
        log.warning(
            "%s: its %d call(s) at chargers are left out, as no vehicle of the day has a battery. "
            "Repeat the rules that it was planned with, such as --battery-kwh",
            *(table.name, calls),
        )
    if (late := table.flags("leaves_late")).any():
        columns["leaves_late"] = np.where(late, "yes", "")
    whole.unique("task_id")
    if day is not None:
        known_tasks(whole, "task_id", day.tasks.index)
    check_tables(whole)
    try:
        running = assigned(tasks[~dropped], vehicles, blocks, **columns)
        schedule = replace(running, cancelled=tuple(tasks[dropped]))
        return schedule.on(day.tasks) if day else schedule
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _dropped_rows(table: Table) -> np.ndarray:
    """A row with a vehicle runs, since `cancelled` there may be an operator's own remark."""
    marked, unassigned = table.flags("cancelled", checked=False), table["vehicle"] == ""
    if len(both := np.flatnonzero(marked & ~unassigned)):
        log.warning(
            "%s is not obeyed, as the row has a vehicle (%d such row(s)). To drop a task, leave "
            "its vehicle blank",
            table.cite(both[0], "cancelled"),
            len(both),
        )
    dropped = marked & unassigned
    if len(table) and dropped.all():
        table.faults.append(f"{table.name}: cancels every task, and at least one must run")
    return dropped


def _choices(day: Day | None) -> dict[str, set[str]]:
    """The columns that a plan for `day` chooses, each with its values, if those are known."""
    if day is None:
        return {name: set() for name in ("depot", "vehicle_type", *_CALLS)}
    if (garages := day.graph.garages) is None:
        return {}
    chargers = {"", *(each.place for each in garages.chargers)}
    found = dict.fromkeys(_CALLS if garages.electric else (), chargers)
    found |= {"depot": {"", *(each.place for each in garages.depots)}} if garages.depots else {}
    return found | ({"vehicle_type": {"", *garages.types}} if garages.chooses_types else {})


def schedule_date(
    source: Path | pd.DataFrame, reading: Reading, otherwise: datetime.date | None = None
) -> datetime.date:
    table = read_table(source, _FORM, reading, "schedule")
    dates = set(table["date"]) - {""}
    if otherwise and not dates:
        return otherwise
    if len(dates) != 1:
        raise InputError(f"{table.name}: has {len(dates)} dates in a date column, so give --date")
    return parse_date(dates.pop(), table.name, reading.date_order)


def shown_tasks(source: Path | pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Each task's route and places, and its times after any shift, where the file shows them."""
    times, texts = ("start", "end"), ("origin", "destination", "route")
    form = replace(_FORM, required=("task_id",), optional=(*times, *texts))
    table = read_table(source, form, reading, "schedule")
    columns = {name: table.convert(name, clock_minutes) for name in times}
    return pd.DataFrame(columns | {name: table[name] for name in texts}, index=table["task_id"])


def advised_minutes(source: Path | pd.DataFrame, reading: Reading) -> dict[str, float]:
    """The running time of each task that has an advised one."""
    table = read_table(source, _FORM, reading, "schedule")
    minutes = table.numbers("advised_minutes", 0, MAX_MINUTES, optional=True)
    check_tables(table)
    given = ~np.isnan(minutes)
    return dict(zip(table["task_id"][given], minutes[given].tolist(), strict=True))


def schedule_frame(day: Day, schedule: Schedule, times: str = "clock") -> pd.DataFrame:
    """A row for each task. The empty run and the idle time are those before it.

    Times are those after any shift. The tasks that are dropped come last, with no vehicle.
    """
    frame = _running_frame(day.without(schedule.cancelled), schedule, times)
    if schedule.cancelled:
        tasks = day.tasks.of_tasks(np.array([day.tasks.index[t] for t in schedule.cancelled]))
        dropped = pd.DataFrame({"task_id": tasks.ids, **tasks.local_times(times), **_places(tasks)})
        # With the blank of each column's own kind, so that shifts stay whole numbers.
        kinds = {name: frame[name].dtype.kind for name in frame if name not in dropped}
        blanks = {name: {"f": np.nan, "i": 0}.get(kind, "") for name, kind in kinds.items()}
        parts = frame.assign(cancelled=""), dropped.assign(**blanks, cancelled="yes")
        frame = pd.concat(parts, ignore_index=True)
    if day.rules.date and "trip_id" in day.tasks.columns:  # so that `export gtfs` needs no date
        frame["date"] = day.rules.date.isoformat()
    return frame


def _running_frame(day: Day, schedule: Schedule, times: str) -> pd.DataFrame:
    tasks = day.moved(schedule.shift).tasks
    graph, schedule = as_run(day.graph, schedule), housed(day.graph, schedule)
    links = graph.links_of(schedule)
    empty, idle = np.full((2, len(tasks)), np.nan)
    empty[links.head] = drivable(links.travel)
    idle[links.head] = np.where(np.isfinite(links.idle), links.idle, np.nan)
    columns = {
        "vehicle": schedule.vehicle_ids,
        "task_id": tasks.ids,
        **({} if schedule.block_ids is None else {"block": schedule.block_ids}),
        **tasks.local_times(times),
        **({} if schedule.shift is None else {"shift_minutes": schedule.shift}),
        **_advised(tasks),
        **_places(tasks),
        "empty_run_minutes": empty.round(2) + 0.0,
        "idle_minutes": idle.round(2) + 0.0,
        **{n: each for n, each in schedule.columns.items() if n in ("depot", "vehicle_type")},
        **_charging(graph, schedule),
    }
    if day.scenarios is not None:
        lateness = run_schedule(day.graph, schedule, day.scenarios).lateness.mean(axis=1)
        assumed = day.scenarios.source.assumed
        columns["expected_lateness" + "_assumed_delays" * assumed] = lateness.round(2)
    if schedule.late.any():
        columns["leaves_late"] = schedule.leaves_late
    return pd.DataFrame(columns).iloc[np.concatenate(schedule.runs)].reset_index(drop=True)


def _advised(tasks: Timetable) -> dict[str, np.ndarray]:
    if not (changed := added_minutes(tasks) != 0).any():
        return {}
    return {"advised_minutes": np.where(changed, tasks.length.round(4), np.nan)}


def _places(tasks: Timetable) -> dict[str, np.ndarray]:
    """Where each task runs: its two ends, their names, and its route."""
    names = [name for name in ("origin_name", "destination_name") if name in tasks.columns]
    return {
        "origin": tasks.origin,
        "destination": tasks.destination,
        **{name: tasks.columns[name] for name in names},
        **({"route": tasks.route} if any(tasks.route) else {}),
    }


def _charging(graph: TaskGraph, schedule: Schedule) -> dict[str, object]:
    """The charge as each task ends, and any charging that follows it."""
    if schedule.charge_at is None or graph.garages is None:
        return {}
    stops = graph.stops[: len(graph)]
    calls = schedule.charge_at != ""
    charge = stops["charge"] + graph.garages.tables.homes["reserve"][stops["home"]]
    return {
        **({} if schedule.top_up_at is None else {"top_up_at": schedule.top_up_at}),
        "charge_kwh": np.where(np.isfinite(charge), charge, np.nan).round(1),
        "charge_at": schedule.charge_at,
        "charge_from": np.where(calls, [clock_text(round(at)) for at in stops["plug_in"]], ""),
        "charge_minutes": np.where(calls, stops["minutes"].round(1), np.nan),
    }
