"""What each table of a day means. Faults are noted on the table, so that all are told at once."""

import datetime
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stovsp.errors import InputError, nearest
from stovsp.problem.day import Vehicle
from stovsp.problem.garages import Charger, Depot, VehicleType
from stovsp.problem.places import Places
from stovsp.problem.reliefs import Relief, Ride
from stovsp.problem.rules import Rules
from stovsp.problem.scenarios import STORED, Kind, Scenarios, make_scenarios
from stovsp.problem.sizes import (
    MAX_CHARGERS,
    MAX_COST,
    MAX_DEPOTS,
    MAX_MINUTES,
    MAX_NAMED,
    MAX_PAIRS,
    MAX_SHIFT,
    MAX_TASKS,
    MAX_TYPES,
    check_size,
)
from stovsp.problem.stretch import BEFORE_ADVICE
from stovsp.problem.timetable import STANDS, Timetable
from stovsp.problem.transfers import Transfer
from stovsp.sources.files.clocks import on_one_clock, utc_offsets, zone_named
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import Reading, Table, first_alike, warn_of_alike
from stovsp.sources.files.times import DAY, read_dates, read_times, service_dates
from stovsp.sources.files.unread import Slips

_SCENARIO_FORM = Form(("scenario", "task_id"), STORED, keep_others=True, for_people=("observed",))
_BATTERY = ("battery_kwh", "kwh_per_km", "reserve_kwh")
_AT_RELIEFS = ("sign_on_minutes", "sign_off_minutes", "change_minutes")
FORMS = {
    "tasks": Form(
        ("task_id", "start", "end", "origin", "destination"),
        (
            "route",
            "vehicle_type",
            "min_turn",
            "current_vehicle",
            "planned_block",
            "shift_earlier",
            "shift_later",
            "km",
            "cancel_cost",
            *STANDS,
            BEFORE_ADVICE,
            "date",
        ),
        keep_others=True,
        slips_only=Slips.WORDING,
        most_rows=MAX_TASKS,
    ),
    "places": Form(
        ("place",),
        ("x", "y", "lat", "lon", "timezone", "berths"),
        {"latitude": "lat", "longitude": "lon", "lng": "lon"},
        most_rows=MAX_NAMED,
    ),
    "travel": Form(("from", "to", "minutes"), ("km",), most_rows=MAX_PAIRS),
    "depots": Form(
        ("place",),
        ("vehicles", "vehicle_type"),
        {"depot": "place", "garage": "place", "capacity": "vehicles", "type": "vehicle_type"},
        most_rows=MAX_DEPOTS,
    ),
    "chargers": Form(("place", "kw"), ("plugs",), {"charger": "place"}, most_rows=MAX_CHARGERS),
    "vehicle_types": Form(
        ("vehicle_type",),
        _BATTERY,
        {"type": "vehicle_type", "name": "vehicle_type"},
        most_rows=MAX_TYPES,
    ),
    "delays": _SCENARIO_FORM,
    "outcomes": _SCENARIO_FORM,
    "connections": Form(("from", "to", "rule"), most_rows=MAX_PAIRS),
    "transfers": Form(("from", "to"), ("spare_minutes",), most_rows=MAX_PAIRS),
    "reliefs": Form(
        ("place",),
        _AT_RELIEFS,
        {"relief_point": "place", "sign_on": "sign_on_minutes", "sign_off": "sign_off_minutes"},
        most_rows=MAX_NAMED,
    ),
    "driver_travel": Form(("from", "to", "minutes"), most_rows=MAX_PAIRS),
    "used_blocks": Form(("block",), aliases={"block_id": "block"}, most_rows=MAX_PAIRS),
    "vehicles": Form(
        ("vehicle",),
        ("vehicle_type", "place"),
        {
            "id": "vehicle",
            "vehicle_id": "vehicle",
            "type": "vehicle_type",
            "start_place": "place",
            "starting_place": "place",
        },
        most_rows=MAX_NAMED,
    ),
}


def day_role(path: Path) -> str | None:
    """Which table of a day a file of this name is, whatever its case. Its rules are "day"."""
    if path.name.lower() == "day.toml":
        return "day"
    role = path.stem.lower()
    return role if role in FORMS and path.suffix.lower() in (".csv", ".tsv", ".xlsx") else None


def date_in(table: Table, reading: Reading) -> datetime.date | None:
    """The earliest date that the tasks themselves give."""
    order = reading.date_order
    dates = np.append(service_dates(table, "date", order), read_dates(table, "start", order))
    return datetime.date.fromordinal(int(np.nanmin(dates))) if np.isfinite(dates).any() else None


def task_columns(
    table: Table, rules: Rules, reading: Reading, zones: Mapping[str, str], measured: bool = False
) -> dict[str, np.ndarray]:
    if not len(table):
        raise InputError(f"{table.name}: has a header but no tasks")
    check_size(table.name, len(table))
    for column in ("task_id", "origin", "destination"):
        table.filled(column)
    table.unique("task_id")
    moments = read_times(table, ("start", "end"), rules.time_unit, reading.date_order)
    start, end = (m.since(rules.date.toordinal() if rules.date else np.nan) for m in moments)
    form = "HHMM" if rules.time_unit == "hhmm" else "H:MM, H:MM:SS or minutes after midnight"
    table.fault(np.isnan(start), "start", f"is not a time ({form})")
    table.fault(np.isnan(end), "end", f"is not a time ({form})")
    offsets = [moment.offset for moment in moments]
    if rules.clock == "local":
        if rules.date is None:
            raise InputError(f"{table.name}: local times need the day's date (--date)")
        for side, (column, local) in enumerate((("origin", start), ("destination", end))):
            offsets[side] = utc_offsets(table[column], local, rules.date.toordinal(), zones)
            unknown = np.isnan(offsets[side]) & (table[column] != "")
            table.fault(unknown, column, "is no airport code, so give its timezone in places.csv")
    times = {"start": start, "end": end}
    if rules.clock == "local" or np.isfinite(offsets).all():
        times = on_one_clock(start, end, *offsets)
    table.fault(
        times["end"] < times["start"],
        "end",
        lambda i: f"is before the start {table['start'][i]!r} (after midnight, write 24:15)",
    )
    turn = table.numbers("min_turn", 0, MAX_MINUTES, optional=True)
    bounds = {"shift_earlier": MAX_SHIFT, "shift_later": MAX_SHIFT, "cancel_cost": MAX_COST}
    bounds |= dict.fromkeys((*STANDS, BEFORE_ADVICE), MAX_MINUTES)
    # A column km may be there for people to read, so it need be sound only where it is used.
    if measured:
        bounds["km"] = MAX_MINUTES
    numbers = {
        name: table.numbers(name, 0, most, optional=True)
        for name, most in bounds.items()
        if name in table
    }
    return table.cells | times | numbers | {"min_turn": turn}


def read_places(places: Table | None, travel: Table | None) -> Places:
    found = Places() if places is None else _placed(places)
    if travel is None:
        return found
    travel.unique("from", "to")
    pairs = zip(travel.filled("from"), travel.filled("to"), strict=True)
    minutes = dict(zip(pairs, travel.numbers("minutes", 0, MAX_MINUTES).tolist(), strict=True))
    lengths = travel.numbers("km", 0, MAX_MINUTES, optional=True).tolist()
    km = {pair: each for pair, each in zip(minutes, lengths, strict=False) if each >= 0}
    return replace(found, travel=minutes, km=km)


def _placed(table: Table) -> Places:
    names = table.filled("place")
    table.unique("place")
    geographic = "lat" in table or "lon" in table
    axes = {"lat": 90.0, "lon": 360.0} if geographic else {"x": MAX_MINUTES, "y": MAX_MINUTES}
    if not all(axis in table for axis in axes) and not (
        {"place"} < set(table.cells) <= {"place", "timezone", "berths"}
    ):
        raise InputError(f"{table.name}: needs the columns x and y, or lat and lon")
    points = {names[row]: point for row, point in read_positions(table, axes).items()}
    unknown = table.convert("timezone", lambda name: name and not zone_named(name), bool)
    table.fault(unknown, "timezone", "is not a time zone, such as America/Chicago")
    zones = {name: zone for name, zone in table.lookup("place", "timezone").items() if zone}
    counts = table.numbers("berths", 0, MAX_TASKS, optional=True)
    table.fault(counts % 1 > 0, "berths", "is not a whole number")
    berths = {name: int(count) for name, count in zip(names, counts, strict=True) if count >= 0}
    return Places(points, geographic, timezones=zones, berths=berths)


def read_positions(table: Table, axes: Mapping[str, float]) -> dict[int, tuple[float, float]]:
    """The position of each row that has one. `axes` are two columns, each with its bound."""
    a, b = (table.numbers(axis, -most, most, optional=True) for axis, most in axes.items())
    table.fault(np.not_equal(*map(table.blank, axes)), "place", "has half a position")
    placed = np.flatnonzero(np.isfinite(a + b)).tolist()
    return {row: (float(a[row]), float(b[row])) for row in placed}


def known_tasks(table: Table, column: str, ids: Collection[str]) -> None:
    table.fault(~table.among(column, ids), column, "is not a task of this day")


def read_scenarios(table: Table, ids: np.ndarray, source: Kind) -> Scenarios | None:
    """A planning scenario must have every task. One that an outcome leaves out is unobserved."""
    if complete := source is Kind.PLANNING:
        table.needs_rows("scenarios")
    if not len(table):
        return None
    for column in set(table.cells) - {"scenario", "task_id", *STORED}:
        if "delay" in column or not any(name in table for name in STORED):
            table.faults.append(f"{table.name}: unknown column {column!r}{nearest(column, STORED)}")
    scenario, labels = pd.factorize(table.filled("scenario"))
    check_size(table.name, len(ids), len(labels))
    warn_of_alike(table.name, "scenarios", labels)
    index = {task: i for i, task in enumerate(ids)}
    task = table.convert("task_id", lambda name: index.get(name, -1), int)
    known_tasks(table, "task_id", index)
    shape = (len(ids), len(labels))
    known = task >= 0
    observed = np.zeros(shape, dtype=bool)
    observed[task[known], scenario[known]] = True
    if observed.sum() < known.sum():
        table.unique("task_id", "scenario")
    if complete and not observed.all():
        t, s = np.argwhere(~observed)[0]
        more = f" (and {(~observed).sum() - 1:,} more are absent)" if (~observed).sum() > 1 else ""
        table.faults.append(
            f"{table.name}: task {ids[t]!r} is absent from scenario {labels[s]!r}{more}"
        )

    def about(i: int) -> str:
        return f" (task {table['task_id'][i]!r}, scenario {table['scenario'][i]!r})"

    delays = {"run_delay": np.zeros(shape)}
    for name in (name for name in STORED if name in table):
        values = table.numbers(name, -MAX_MINUTES, MAX_MINUTES, about=about)
        delays[name] = np.zeros(shape)
        delays[name][task[known], scenario[known]] = values[known]
    if not complete:
        denied = table.convert("observed", lambda text: text.lower() in ("no", "false", "0"), bool)
        unseen = known & denied
        observed[task[unseen], scenario[unseen]] = False
    return make_scenarios(source, observed, **delays)


def read_connections(table: Table, ids: Collection[str]) -> dict[str, tuple[tuple[str, str], ...]]:
    known_tasks(table, "from", ids)
    known_tasks(table, "to", ids)
    table.unique("from", "to")
    words = {"force": "forced", "forced": "forced", "forbid": "forbidden", "forbidden": "forbidden"}
    rule = table.convert("rule", lambda word: words.get(word.lower(), ""), object)
    table.fault(rule == "", "rule", "should be forced or forbidden")
    ruled = {name: table.where(rule == name) for name in ("forced", "forbidden")}
    _forced_once(ruled["forced"], "from", "to", "successors")
    _forced_once(ruled["forced"], "to", "from", "predecessors")
    return {name: tuple(zip(rows["from"], rows["to"], strict=True)) for name, rows in ruled.items()}


def _forced_once(forced: Table, column: str, other: str, what: str) -> None:
    first = first_alike(forced[column])
    others = forced[other]

    def clash(i: int) -> str:
        earlier = f"{others[first[i]]!r} in row {forced.rows[first[i]]}"
        return f"is forced to have two {what}: {others[i]!r}, and {earlier}"

    forced.fault(others != others[first], column, clash)


def read_transfers(table: Table, tasks: Timetable) -> tuple[Transfer, ...]:
    """Where no minutes are given, all those from one task's end to the other's start are spare."""
    known_tasks(table, "from", tasks.index)
    known_tasks(table, "to", tasks.index)
    before, after = ([tasks.index.get(task, 0) for task in table[end]] for end in ("from", "to"))
    given = table.numbers("spare_minutes", 0, MAX_MINUTES, optional=True)
    spare = np.where(np.isnan(given), tasks.start[after] - tasks.end[before], given)
    if not table.faults:
        table.fault(spare < 0, "to", "starts before the other task ends, so give spare_minutes")
    return tuple(map(Transfer, table["from"], table["to"], spare.tolist()))


def read_vehicles(table: Table) -> tuple[Vehicle, ...]:
    table.needs_rows("vehicles")
    table.unique("vehicle")
    return tuple(map(Vehicle, table.filled("vehicle"), table["vehicle_type"], table["place"]))


def read_depots(table: Table, known: Collection[str]) -> tuple[Depot, ...]:
    table.needs_rows("garages")
    table.unique("place", "vehicle_type")
    places = _sites(table, known)
    return tuple(map(Depot, places, _counts(table, "vehicles", 0), table["vehicle_type"]))


def read_chargers(table: Table, known: Collection[str]) -> tuple[Charger, ...]:
    table.unique("place")
    kw = table.numbers("kw", 0.01, 1e6).tolist()
    return tuple(map(Charger, _sites(table, known), kw, _counts(table, "plugs", 1)))


def read_vehicle_types(table: Table) -> tuple[VehicleType, ...]:
    table.unique("vehicle_type")
    _no_total(table, "vehicle_type")
    battery, per_km, reserve = (
        table.numbers(column, least, 1e6, optional=True)
        for column, least in zip(_BATTERY, (0.001, 0.001, 0), strict=True)
    )
    table.fault(reserve >= battery, "reserve_kwh", "should be less than battery_kwh")
    columns = ([None if np.isnan(v) else v for v in c.tolist()] for c in (battery, per_km, reserve))
    return tuple(map(VehicleType, table.filled("vehicle_type"), *columns))


def read_reliefs(table: Table, known: Collection[str]) -> tuple[Relief, ...]:
    table.needs_rows("relief points")
    table.unique("place")
    minutes = (table.numbers(column, 0, DAY, optional=True).tolist() for column in _AT_RELIEFS)
    columns = ([None if np.isnan(value) else value for value in each] for each in minutes)
    return tuple(map(Relief, _sites(table, known), *columns))


def read_driver_travel(table: Table, known: Collection[str]) -> tuple[Ride, ...]:
    table.needs_rows("pairs of places")
    table.unique("from", "to")
    ends = (_sites(table, known, column) for column in ("from", "to"))
    return tuple(map(Ride, *ends, table.numbers("minutes", 0, MAX_MINUTES).tolist()))


def _sites(table: Table, known: Collection[str], column: str = "place") -> np.ndarray:
    places = table.filled(column)
    _no_total(table, column)
    table.fault(
        ~table.among(column, {"", *known}),
        column,
        lambda i: f"is not in the tasks, places.csv or travel.csv{nearest(places[i], known)}",
    )
    return places


def _no_total(table: Table, column: str) -> None:
    """A spreadsheet's last row of sums would pass for one more garage, charger or type."""
    total = table.convert(column, lambda name: name.casefold() in ("total", "totals", "sum"), bool)
    last = np.arange(len(table)) == max(len(table) - 1, 1)
    table.fault(total & last, column, "looks like a row of sums; take it out, or move it up")


def _counts(table: Table, column: str, least: int) -> list[int | None]:
    values = table.numbers(column, least, 1e6, optional=True)
    table.fault(values % 1 > 0, column, "is not a whole number")
    return [None if np.isnan(value) else int(value) for value in values]
