"""Read days from their folders."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from stovsp.errors import InputError
from stovsp.guard import guarded
from stovsp.policy.misfit import taken_for_airports
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.problem.places import Places
from stovsp.problem.rules import Rules
from stovsp.problem.scenarios import Kind
from stovsp.problem.timetable import make_timetable
from stovsp.problem.type_choice import named_types
from stovsp.sources.files import day_tables
from stovsp.sources.files.day_tables import FORMS, day_role, read_scenarios
from stovsp.sources.files.documents import read_document
from stovsp.sources.files.reader import read_table, reading_errors
from stovsp.sources.files.table import Reading, Table, check_tables, warn_of_alike
from stovsp.sources.files.times import parse_date
from stovsp.sources.files.unread import Slips, meant_by

log = logging.getLogger(__name__)

_BLANK_TYPE = (
    "a blank vehicle_type is a type of its own, unless default_type is '*' (--default-type '*'), "
    "and these vehicles of today's mix it with another"
)
_OF_BATTERIES = ("kwh_per_km", "reserve_kwh", "reserve_cost", "overnight_kw", "top_up")
T = TypeVar("T")

Source: TypeAlias = Path | pd.DataFrame


def day_files(folder: Path) -> dict[str, Path]:
    """The files of a day folder by role, whatever the case of their names."""
    found: dict[str, Path] = {}
    with reading_errors(folder):
        for path in sorted(folder.iterdir()):
            role = day_role(path)
            if role and found.setdefault(role, path) != path:
                raise InputError(f"{folder}: has both {found[role].name} and {path.name}; keep one")
    return found


def find_days(paths: Iterable[Path]) -> list[Path]:
    """Each path is a day, or a folder of day folders, taken in name order."""
    days = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir() or "tasks" in day_files(path):
            days.append(path)
            continue
        folders = [p for p in sorted(path.iterdir()) if p.is_dir() and not p.name.startswith(".")]
        inside = [folder for folder in folders if day_files(folder)]
        if not inside:
            raise InputError(f"{path}: has no tasks.csv, and no day folders that have one")
        days += inside
    return days


@guarded
def read_day(
    path: Path, overrides: Mapping[str, Any], reading: Reading, model: Model | None = None
) -> Day:
    """Rules come from `overrides`, then `day.toml`, then the model."""
    found = find_days([path])
    if len(found) > 1:
        raise InputError(f"{path}: holds {len(found)} days; name one, such as {found[0]}")
    path = found[0]
    if not path.is_dir():
        if path.stem.lower() == "tasks" and len(day_files(path.parent)) > 1:
            log.warning("%s is read alone; name its folder to use the files beside it", path)
        return make_day(path.stem, {"tasks": path}, overrides, reading, model)
    files = day_files(path)
    if "tasks" not in files:
        raise InputError(f"{path}: has no tasks.csv")
    _warn_of_unread_files(path, files)
    return make_day(path.resolve().name, files, overrides, reading, model)


def _warn_of_unread_files(folder: Path, files: Mapping[str, Path]) -> None:
    """A table under a misspelt name, such as depot.csv, would mean no limit."""
    lacking = [role for role in ("day", *FORMS) if role not in files]
    for path in sorted(set(folder.glob("[!.~]*.*")) - set(files.values())):
        if role := meant_by(path.name.partition(".")[0], lacking, Slips.SPELLING):
            name = "day.toml" if role == "day" else f"{role}.csv"
            log.warning("%s: is not read; did you mean %r?", path, name)


def make_day(
    name: str,
    sources: Mapping[str, Source],
    overrides: Mapping[str, Any],
    reading: Reading,
    model: Model | None,
) -> Day:
    """Goes on past a fault wherever it can, and raises them all together."""
    faults: list[str] = []

    def attempt(step: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return step(*arguments)
        except InputError as error:
            faults.append(str(error))
            return None

    loaded = {
        role: attempt(read_table, sources[role], form, reading, role)
        for role, form in FORMS.items()
        if role in sources
    }
    tables = {role: table for role, table in loaded.items() if table is not None}
    rules = attempt(_rules, sources.get("day"), overrides, reading, model)
    if rules is None:
        # Keep how times are written, or sound times would be listed as faults.
        rules = attempt(_clock_rules, sources.get("day"), overrides, reading)
        rules = rules or Rules.parse({}, name)
    places = attempt(day_tables.read_places, tables.get("places"), tables.get("travel")) or Places()
    parts: dict[str, Any] = {}
    if (tasks := tables.get("tasks")) is not None:
        rules = attempt(_dated, rules, tasks, reading, model) or rules
        measured = bool(rules.battery_kwh or rules.max_block_km or "vehicle_types" in tables)
        columns = attempt(
            day_tables.task_columns, tasks, rules, reading, places.timezones, measured
        )
        ids = pd.unique(tasks["task_id"][tasks["task_id"] != ""])
        if model and rules.clock == "local" and (columns is None or tasks.faults):
            faults += taken_for_airports(name, set(tasks["origin"]), model)
        if "connections" in tables:
            parts |= day_tables.read_connections(tables["connections"], set(ids))
        if columns is not None and not tasks.faults:
            parts["tasks"] = make_timetable(columns, parts.get("forced", ()))[0]
            ids = parts["tasks"].ids
        if "delays" in tables and len(ids):
            parts["scenarios"] = attempt(read_scenarios, tables["delays"], ids, Kind.PLANNING)
        if "outcomes" in tables and len(ids):
            parts["outcomes"] = attempt(read_scenarios, tables["outcomes"], ids, Kind.OUTCOMES)
        if "transfers" in tables and "tasks" in parts:
            parts["transfers"] = day_tables.read_transfers(tables["transfers"], parts["tasks"])
        known = {*tasks["origin"], *tasks["destination"], *places.points, *chain(*places.travel)}
        if "depots" in tables:
            parts["depots"] = day_tables.read_depots(tables["depots"], known)
        if "chargers" in tables:
            parts["chargers"] = day_tables.read_chargers(tables["chargers"], known)
        if "reliefs" in tables:
            parts["reliefs"] = day_tables.read_reliefs(tables["reliefs"], known)
        if "driver_travel" in tables:
            parts["driver_travel"] = day_tables.read_driver_travel(tables["driver_travel"], known)
    if "vehicle_types" in tables:
        parts["vehicle_types"] = day_tables.read_vehicle_types(tables["vehicle_types"])
    if "vehicles" in tables:
        parts["vehicles"] = day_tables.read_vehicles(tables["vehicles"])
    if "used_blocks" in tables:
        parts["used_blocks"] = tuple(tables["used_blocks"]["block"])
    check_tables(*tables.values(), faults=faults)
    day = Day(name=name, rules=rules, places=places, **parts)
    check_day(day)
    return day


def check_day(day: Day) -> None:
    """Faults and likely slips that lie between the files."""
    try:
        day.graph  # noqa: B018
    except InputError as error:
        raise InputError(f"{day.name}: {error}") from None
    if day.depots and day.vehicles:
        raise InputError(f"{day.name}: give vehicles.csv or depots.csv, not both")
    types = named_types(day.tasks, day.rules)
    warn_of_spellings(day.name, vars(day.tasks) | {"vehicle_type": types})
    for slip, names in _slips(day):
        if names:
            log.warning("%s: %s: %s", day.name, slip, ", ".join(sorted(map(str, names))[:8]))


def _slips(day: Day) -> Iterator[tuple[str, set[Any]]]:
    """Each kind of likely slip, with the names that show it."""
    tasks, places, rules = day.tasks, day.places, day.rules
    garages = day.graph.garages
    used = {*tasks.origin, *tasks.destination}
    listed = set(chain(*places.travel))
    described = {each.name for each in day.vehicle_types}
    asked = {*tasks.vehicle_type, *named_types(tasks, rules)}
    types = {*asked, *described, *(depot.vehicle_type for depot in day.depots)}
    yield "place_turn names places where no task ends", set(rules.place_turn) - used
    yield "start_vehicles names places where no task starts", set(rules.start_vehicles or ()) - used
    yield "type_vehicles names types that no task has", set(rules.type_vehicles) - types
    yield "route_types names routes that no task has", set(rules.route_types) - set(tasks.route)
    yield _BLANK_TYPE, _mixing_blank_types(day)
    in_fleet = {*(garages.types if garages else ()), *rules.type_vehicles}
    yield "no task or garage has these vehicle types", described - in_fleet
    if not (garages and garages.electric):
        chargers = {*rules.charger_kw, *(each.place for each in day.chargers)}
        yield "these chargers are not used, as no vehicle has a battery", chargers
        idle_rules = {name for name in _OF_BATTERIES if getattr(rules, name)}
        yield "these rules are not used, as no vehicle has a battery (battery_kwh)", idle_rules
    if day.depots:
        yield "depots.csv takes the place of the rule depot", {rules.depot} - {None}
    known = {*used, *places.points, *day.graph.travel.number}
    yield "travel.csv names places that no task uses", listed - known
    sites = {*used, rules.depot, *rules.charger_kw}
    sites |= {each.place for each in day.depots} | {each.place for each in day.chargers}
    unused = {relief.place for relief in day.reliefs} - sites
    yield "reliefs.csv names places where no task starts or ends, so no driver changes", unused
    idle = {vehicle.place for vehicle in day.vehicles} - {"", rules.depot, *tasks.origin}
    yield "vehicles.csv has starting places where no task starts", idle
    if places.points:
        unplaced = used - {*places.points, *listed}
        yield "no empty run can reach these places, which have no position", unplaced


def _mixing_blank_types(day: Day) -> set[str]:
    """Today's vehicles that run tasks with a type and tasks with none, where that is a breach."""
    vehicles, blank = day.tasks.current_vehicle, day.kinds == ""
    return set(vehicles[blank]) & set(vehicles[~blank]) - {""}


def warn_of_spellings(source: str, tasks: Mapping[str, Any]) -> None:
    """Of names in the columns of some tasks that are probably meant to be one."""
    for what, columns in (
        ("places", ("origin", "destination")),
        ("vehicle types", ("vehicle_type",)),
        ("routes", ("route",)),
        ("vehicles", ("current_vehicle",)),
    ):
        names = {name for column in columns for name in tasks.get(column, ())}
        warn_of_alike(source, what, {name for name in names if isinstance(name, str)})


def _rules(
    path: Path | None, overrides: Mapping[str, Any], reading: Reading, model: Model | None
) -> Rules:
    stored = with_work_rules_in(path.parent, _settings(path, reading)) if path else {}
    rules = rules_from(stored, str(path), reading)
    given = rules_from(overrides, "options", reading).given()
    if "context" in given:
        given["context"] = rules.context | given["context"]
    return rules.changed(given).inheriting(model.rules if model else {})


def with_work_rules_in(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, where the path of any file of work rules starts from `folder`."""
    named = settings.get("work_rules")
    if isinstance(named, str) and named.lower().endswith(".toml"):
        return {**settings, "work_rules": str(folder / named)}
    return dict(settings)


def stored_rules(path: Path) -> dict[str, Any]:
    """What the `day.toml` of the day at `path` sets."""
    found = find_days([path])[0]
    document = day_files(found).get("day") if found.is_dir() else None
    return _rules(document, {}, Reading(), None).given()


def _clock_rules(path: Path | None, overrides: Mapping[str, Any], reading: Reading) -> Rules:
    given = _settings(path, reading) | dict(overrides)
    clock = {key: value for key, value in given.items() if key in ("time_unit", "clock", "date")}
    return rules_from(clock, str(path or "options"), reading)


def _settings(path: Path | None, reading: Reading) -> dict[str, Any]:
    return read_document(path, "TOML", reading.encoding) if path else {}


def rules_from(values: Mapping[str, Any], source: str, reading: Reading) -> Rules:
    values = dict(values)
    if isinstance(values.get("date"), str | int):
        values["date"] = parse_date(str(values["date"]), source, reading.date_order)
    return Rules.parse(values, source)


def _dated(rules: Rules, tasks: Table, reading: Reading, model: Model | None) -> Rules:
    date = rules.date or day_tables.date_in(tasks, reading)
    if date is None and rules.clock == "local" and model and model.training.last_date:
        date = model.training.last_date
        log.warning("%s has no date (--date), so time zones are taken as on %s", tasks.name, date)
    clocks_alone = all(":" in time and len(time) < 12 for time in tasks["start"])
    if len(set(tasks["date"]) - {""}) > 1 and clocks_alone:
        raise InputError(
            f"{tasks.name}: has several dates; `stovsp import history` splits it into days"
        )
    return rules.changed({"date": date}) if date else rules
