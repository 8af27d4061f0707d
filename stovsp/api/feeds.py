"""From a GTFS feed to days, and from a schedule back to the feed."""

import datetime
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from stovsp.api.duties import DutiesLike, DutyPlan, read_runs
from stovsp.api.inputs import DaysLike, PathLike, RulesLike, as_days, at_least
from stovsp.api.schedules import Plan
from stovsp.api.season import Season, schedule_files
from stovsp.drivers.delay_costs import cut_for_day
from stovsp.drivers.duties import check_duties
from stovsp.drivers.pieces import cut_pieces, warn_of_no_garage
from stovsp.drivers.search import Effort
from stovsp.errors import InputError
from stovsp.guard import guarded
from stovsp.policy.prepare import prepare
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import housed
from stovsp.report.duties.tables import breaches
from stovsp.sources.files.day_writer import write_days
from stovsp.sources.files.duty_files import read_work_rules
from stovsp.sources.files.schedule_files import (
    advised_minutes,
    read_schedule,
    schedule_date,
    shown_tasks,
)
from stovsp.sources.files.table import Reading
from stovsp.sources.files.times import parse_date
from stovsp.sources.files.writer import check_writable
from stovsp.sources.gtfs import days as importing
from stovsp.sources.gtfs import export
from stovsp.sources.gtfs.days import TERMINAL_METRES, Timetables
from stovsp.sources.gtfs.feed import Feed, open_feed
from stovsp.sources.gtfs.patterns import Dated, season_dates
from stovsp.sources.gtfs.sites import Beside
from stovsp.sources.gtfs.tods import Supplement
from stovsp.sources.gtfs.trips import Filters

DateLike = datetime.date | str
Exported: TypeAlias = Plan | pd.DataFrame | PathLike
Source: TypeAlias = Plan | pd.DataFrame | Path
_MOST_DATES = 400


@guarded
def import_gtfs(
    feed: PathLike,
    date: DateLike,
    until: DateLike | None = None,
    *,
    patterns: bool = False,
    routes: Sequence[str] = (),
    agencies: Sequence[str] = (),
    modes: Sequence[str] = (),
    terminal_metres: float = TERMINAL_METRES,
    travel: PathLike | None = None,
    depots: PathLike | None = None,
    chargers: PathLike | None = None,
    vehicle_types: PathLike | None = None,
    rules: RulesLike = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> Timetables:
    """Read the timetable of `date`, or of each date to `until`, from a `feed` (a zip or a folder).

    `routes`, `agencies` and `modes` pick trips. Stops within `terminal_metres` are one terminal.
    `travel` is a table of `from,to,minutes` for empty runs. `depots`, `chargers` and
    `vehicle_types` are a day's tables of those names, where a place is a stop's id, a stop's name,
    or a new name with `lat,lon`. `out` is the day's folder, or with `until` holds a folder for each
    date. See `help(stovsp)` for the rest.
    The result has `days`, one for each date, and `to_frame()`, which summarises them.
    With `patterns` it has one day for all the dates that run the same trips, which the summary
    lists as `dates`, and `until` is by default the feed's last date.
    """
    at_least(0, terminal_metres=terminal_metres)
    first, last = (parse_date(str(each), "gtfs", date_order) for each in (date, until or date))
    if not patterns and not 0 <= (last - first).days < _MOST_DATES:
        raise InputError(f"{first} to {last}: should run forward, for at most {_MOST_DATES} dates")
    reading = Reading(encoding, columns or {}, date_order)
    opened = open_feed(Path(feed), reading)
    found = importing.import_gtfs(
        opened,
        season_dates(opened, first, None if patterns and not until else last),
        rules or {},
        filters=Filters(tuple(routes), tuple(agencies), tuple(modes)),
        terminal_metres=terminal_metres,
        beside=Beside(*(Path(f) if f else None for f in (travel, depots, chargers, vehicle_types))),
        patterns=patterns,
    )
    reading.check_columns()
    if out is not None:
        write_days(found.days, Path(out), overwrite, nested=patterns or until is not None)
    return found


@guarded
def export_gtfs(
    feed: PathLike,
    schedule: Exported | Season | Iterable[Exported],
    out: PathLike,
    *,
    date: DateLike | None = None,
    until: DateLike | None = None,
    season: bool = False,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> dict[str, int]:
    """Write `feed` to the zip `out`, with `schedule` (one, several or a folder) as its blocks.

    A schedule holds on its own date, which `date` gives if it has none. With `season` it holds on
    every date of the feed that runs the same trips. `until` is the season's last date, and `date`
    its first: by default the earliest schedule's with `until`, and else the feed's.
    A trip with a shift has all its stop times moved, and one with `advised_minutes` has them
    stretched in proportion. Returns counts of the trips and blocks written
    and of the trips copied and moved; for a season or several schedules, also of patterns, dates
    and trips kept. A cancelled trip is taken off its schedule's date, and one that leaves late
    keeps its times, even where they overlap in its block. Both are counted too.
    See `help(stovsp)` for the rest.
    """
    check_writable(Path(out))
    opened = open_feed(Path(feed), Reading(encoding, columns or {}, date_order))
    dated, dates = _dated(opened, _sources(schedule), date, until, season)
    opened.reading.check_columns()
    return export.export_gtfs(opened, dated, dates, Path(out))


@guarded
def export_tods(
    feed: PathLike,
    schedule: Exported | Season | Iterable[Exported],
    out: PathLike,
    *,
    days: DaysLike = (),
    duties: DutiesLike | None = None,
    rules: RulesLike = None,
    date: DateLike | None = None,
    until: DateLike | None = None,
    season: bool = False,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> dict[str, int]:
    """As `export_gtfs`, with TODS files in the zip for what the vehicles do between their trips.

    Those are the pull-outs, pull-ins, empty runs and charging stops, and each block's vehicle. A
    plan brings its own day. A table or a file needs its day among `days`, under the `rules` that it
    was planned with. Returns the counts of `export_gtfs`, and those of the runs and the vehicles.

    The drivers' `duties` of one schedule become `run_events.txt`. A day with `work_rules` and no
    `duties` has them cut, at its `duty_effort`.
    """
    check_writable(Path(out))
    opened = open_feed(Path(feed), Reading(encoding, columns or {}, date_order))
    supplement = Supplement(opened)
    sources = _sources(schedule)
    dated, dates = _dated(opened, sources, date, until, season)
    known = as_days(days, None, rules, opened.reading)
    dated = [
        _with_day(each, source, known, opened.reading)
        for each, (_, source) in zip(dated, sources, strict=True)
    ]
    if duties is not None and len(dated) > 1:
        raise InputError(f"duties belong to one schedule, and there are {len(dated)}")
    dated = [_with_duties(each, duties, opened.reading) for each in dated]
    opened.reading.check_columns()
    return export.export_gtfs(opened, dated, dates, Path(out), supplement) | supplement.counts()


def _with_duties(dated: Dated, given: DutiesLike | None, reading: Reading) -> Dated:
    day = dated.day
    assert day is not None
    if given is None and not day.rules.work_rules:
        return dated
    rules = given.duties.rules if isinstance(given, DutyPlan) else read_work_rules(day.rules)
    pieces = cut_pieces(day, dated.schedule, rules)
    warn_of_no_garage(day, pieces)
    if given is None:
        effort = Effort(day.rules.duty_effort)
        cut = cut_for_day(prepare(day, None, 0), dated.schedule, pieces, rules, effort)
        return replace(dated, duties=cut)
    checked = check_duties(pieces, rules, read_runs(given, pieces, reading))
    if len(broken := breaches(checked)):
        raise InputError(
            f"the duties do not fit {dated.name} under these work rules, as {broken['breach'][0]}. "
            f"`stovsp duties --check` lists all {len(broken):,} breach(es)"
        )
    return replace(dated, duties=checked)


def _with_day(dated: Dated, source: Source, days: list[Day], reading: Reading) -> Dated:
    if isinstance(source, Plan):
        return _as_run(dated, source.day, source.schedule)
    tasks = dated.tasks
    if not (fitting := [day for day in days if set(day.tasks.ids) == tasks]):
        raise InputError(f"{dated.name}: none of the {len(days)} day(s) given has just its tasks")
    day = next((day for day in fitting if day.rules.date == dated.date), fitting[0])
    schedule = read_schedule(source, reading, day)
    needs = {"depot": "garages", "charge_at": "batteries", "top_up_at": "batteries"}
    for column, lacked in needs.items():
        if getattr(dated.schedule, column) is not None and getattr(schedule, column) is None:
            raise InputError(
                f"{dated.name}: has a column {column}, and {day.name} has no {lacked}. "
                "Give the rules that it was planned with"
            )
    return _as_run(dated, day, schedule)


def _as_run(dated: Dated, day: Day, schedule: Schedule) -> Dated:
    day = day.without(schedule.cancelled)
    return replace(dated, schedule=housed(day.graph, schedule), day=day)


def _dated(
    feed: Feed,
    sources: list[tuple[str, Source]],
    date: DateLike | None,
    until: DateLike | None,
    season: bool,
) -> tuple[list[Dated], list[datetime.date] | None]:
    """Each schedule with its date, and the dates of the season if there is one."""
    reading = feed.reading
    first, last = (
        parse_date(str(d), "gtfs", reading.date_order) if d else None for d in (date, until)
    )
    season = season or last is not None
    if first and len(sources) > 1 and not season:
        raise InputError(
            f"--date {first}: {len(sources)} schedules cannot all take it. Leave it out, or add "
            "--season or --until to begin a season there"
        )
    dated = []
    for name, given in sources:
        source = given.to_frame() if isinstance(given, Plan) else given
        read = read_schedule(source, reading)
        own = first if first and not season else schedule_date(source, reading, first)
        shown, advised = shown_tasks(source, reading), advised_minutes(source, reading)
        dated.append(Dated(name, own, read, shown, advised))
    if last and not first:
        first = min(each.date for each in dated)
    return dated, season_dates(feed, first, last) if season else None


def _sources(
    given: Exported | Season | Iterable[Exported],
) -> list[tuple[str, Source]]:
    """Each schedule's plan, table or file, under the name that messages give it."""
    given = given.plans if isinstance(given, Season) else given
    several = [given] if isinstance(given, Plan | pd.DataFrame | str | os.PathLike) else given
    found: list[Source] = []
    for each in several:
        if isinstance(each, Plan | pd.DataFrame):
            found.append(each)
        elif not Path(each).is_dir():
            found.append(Path(each))
        elif inside := schedule_files(Path(each)):
            found += inside
        else:
            raise InputError(f"{each}: has no schedule, as a .csv or .xlsx file")
    if not found:
        raise InputError("there is no schedule to export")
    names = [f"schedule {i + 1}" if found[1:] else "the schedule" for i in range(len(found))]
    return [(str(s) if isinstance(s, Path) else n, s) for n, s in zip(names, found, strict=True)]
