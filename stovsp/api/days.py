"""Get days: from files, from the generator, or from an operator's records."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from stovsp.api.inputs import ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.errors import InputError, nearest
from stovsp.guard import guarded
from stovsp.problem.day import Day
from stovsp.sources.city.generator import generate_day
from stovsp.sources.city.settings import City
from stovsp.sources.files import day_reader
from stovsp.sources.files.day_tables import FORMS
from stovsp.sources.files.day_writer import write_days
from stovsp.sources.files.table import Reading
from stovsp.sources.history import days as history
from stovsp.sources.history.days import History


@guarded
def read_day(
    source: PathLike | pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    model: ModelLike | None = None,
    rules: RulesLike = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> Day:
    """Return the day in `source`: a folder, a tasks file or frame, or frames by file name.

    The `model` fills in the rules that nothing else sets. See `help(stovsp)` for the rest.
    """
    reading = Reading(encoding, columns or {}, date_order)
    if isinstance(source, Mapping):
        for name in source.keys() - FORMS:
            raise InputError(f"a day has no table {name!r}{nearest(name, FORMS)}")
        if "tasks" not in source:
            raise InputError("a day needs a frame named 'tasks'")
        day = day_reader.make_day("day", source, rules or {}, reading, as_model(model))
    else:
        day = as_day(source, as_model(model), rules, reading)
    reading.check_columns()
    return day


def generate(
    tasks: int | Sequence[int],
    days: int = 1,
    scenarios: int = 50,
    outcomes: int = 0,
    *,
    seed: int = 0,
    city: Mapping[str, Any] | None = None,
    rules: RulesLike = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> list[Day]:
    """Return `days` made-up days of the benchmark city for each number of tasks in `tasks`.

    Each has `scenarios` draws of its delays to plan on, and `outcomes` more to be scored on. `city`
    changes the city, by the options of `stovsp generate`. See `help(stovsp)` for the rest.
    """
    sizes = list(dict.fromkeys(tasks)) if isinstance(tasks, Iterable) else [tasks]
    at_least(1, tasks=min(sizes, default=0), days=days)
    at_least(0, scenarios=scenarios, outcomes=outcomes, seed=seed)
    settings = City.parse(city or {}, "city")
    made = [
        as_day(generate_day(settings, size, scenarios, outcomes, seed, number), None, rules)
        for size in sizes
        for number in range(days)
    ]
    if out is not None:
        write_days(made, Path(out), overwrite)
    return made


@guarded
def import_history(
    files: PathLike | pd.DataFrame | Iterable[PathLike | pd.DataFrame],
    *,
    rules: RulesLike = None,
    feed: PathLike | None = None,
    carriers: Sequence[str] = (),
    timezone: str | None = None,
    keep: Sequence[str] = (),
    types: PathLike | pd.DataFrame | None = None,
    aircraft: bool = False,
    whole_timetable: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> History:
    """Read `files` of US on-time records, TIDES tables, GTFS-Realtime or a plain table of trips.

    A DataFrame will do for any table. `feed` is the GTFS feed that bus records refer to.
    GTFS-Realtime needs it, and may be files, folders, zips or tars of trip updates and vehicle
    positions. TIDES `stop_visits` may come with `trips_performed`.
    `carriers` picks airlines by code, `timezone` is the local zone for times in UTC, and `keep`
    names further columns to carry into the tasks as context.
    `types` is a table of `vehicle` and `vehicle_type`, and each task keeps the type that ran it.
    `aircraft` says that a plain table is of flights. With `whole_timetable`, a day has every trip
    of the feed, and those that the records lack are unobserved. See `help(stovsp)` for the rest.
    The result has `days`, one for each date, and `to_frame()`, which summarises them.
    """
    reading = Reading(encoding, columns or {}, date_order)
    several = [files] if isinstance(files, str | os.PathLike | pd.DataFrame) else files
    found = history.import_history(
        [each if isinstance(each, pd.DataFrame) else Path(each) for each in several],
        rules or {},
        reading,
        carriers=carriers,
        timezone=timezone,
        context=keep,
        feed=Path(feed) if feed else None,
        types=types if types is None or isinstance(types, pd.DataFrame) else Path(types),
        aircraft=aircraft,
        whole_timetable=whole_timetable,
    )
    reading.check_columns()
    if out is not None:
        write_days(found.days, Path(out), overwrite)
    return found
