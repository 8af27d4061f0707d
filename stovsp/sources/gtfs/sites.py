"""Find the places of an operator's garages and chargers among the stops of a feed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stovsp.errors import nearest
from stovsp.problem.places import on_sphere
from stovsp.sources.files import day_tables
from stovsp.sources.files.day_tables import FORMS
from stovsp.sources.files.reader import read_table
from stovsp.sources.files.table import Reading, Table, check_tables, first_alike
from stovsp.sources.files.tally import Tally
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.terminals import Points, stop_points, terminals

_SAME_KM = 0.15
_FAR_KM = 200


@dataclass(frozen=True)
class Beside:
    """The files that say what a feed does not."""

    travel: Path | None = None
    depots: Path | None = None
    chargers: Path | None = None
    vehicle_types: Path | None = None


@dataclass(frozen=True)
class Sites:
    """`parts` are fields of a day. `place_of` has the place that each name in the files means."""

    parts: dict[str, Any]
    points: Points
    place_of: dict[str, str]


def read_sites(
    feed: Feed, files: Beside, ends: Sequence[str], metres: float, listed: Collection[str]
) -> Sites:
    """Trips begin and end at the stops `ends`. The travel table has the places `listed`."""
    tables = {
        role: _table(role, path, feed.reading)
        for role in ("depots", "chargers", "vehicle_types")
        if (path := getattr(files, role))
    }
    placed = {role: table for role, table in tables.items() if role != "vehicle_types"}
    points, place_of = _locate(feed, list(placed.values()), ends, metres, listed)
    parts: dict[str, Any] = {}
    for role, table in placed.items():
        places = table.convert("place", lambda name: place_of.get(name, name), object)
        _named_once(table, places)
        read = day_tables.read_depots if role == "depots" else day_tables.read_chargers
        rows: Sequence[Any] = read(table, set(table["place"]))
        parts[role] = tuple(replace(row, place=at) for row, at in zip(rows, places, strict=True))
    if "vehicle_types" in tables:
        parts["vehicle_types"] = day_tables.read_vehicle_types(tables["vehicle_types"])
    check_tables(*tables.values())
    return Sites(parts, points, place_of)


def _table(role: str, path: Path, reading: Reading) -> Table:
    form = FORMS[role]
    if "place" in form.required:
        stop = dict.fromkeys(("stop_id", "stop", "stop_name", "name"), "place")
        axes = {**FORMS["places"].aliases, "stop_lat": "lat", "stop_lon": "lon"}
        aliases = {**form.aliases, **stop, **axes}
        form = replace(form, optional=(*form.optional, "lat", "lon"), aliases=aliases)
    return read_table(path, form, reading)


def _locate(
    feed: Feed, tables: list[Table], ends: Sequence[str], metres: float, listed: Collection[str]
) -> tuple[Points, dict[str, str]]:
    if not tables:
        return {}, {}
    stops = feed.table("stops")
    position = stop_points(stops)
    new = _new_places(tables, position)
    ids = set(stops["stop_id"])
    called = defaultdict(list)
    for stop, name in zip(stops["stop_id"], stops["stop_name"], strict=True):
        called[name.casefold()].append(stop)
    meant = {
        name: [name] if name in ids else called.get(name.casefold(), [])
        for table in tables
        for name in table["place"]
        if name and name not in new
    }
    named = [stop for each in meant.values() for stop in each]
    terminal, points, _ = terminals(replace(feed, notes=Tally()), [*ends, *named], metres)
    busy = {terminal[stop] for stop in ends}
    place_of = {}
    why = {}
    for name, found in meant.items():
        options = {terminal[stop] for stop in found}
        options = options & busy or options
        if len(options) > 1:
            why[name] = f"is the name of stops far apart; give one id: {', '.join(found[:8])}"
        elif options and (options <= {*points, *busy} or name in listed):
            place_of[name] = options.pop()
        elif options:
            why[name] = "has no position in stops.txt, so give its lat and lon"
        elif name not in listed:
            hint = nearest(name, {*ids, *stops["stop_name"], *new})
            why[name] = f"is no stop's id or name, and has no lat and lon{hint}"
    for name, here in new.items() if position else ():
        if (km := _km(here, [*position.values()])) > _FAR_KM:
            why[name] = (
                f"is {km:,.0f} km from the nearest stop; are lat and lon the right way round?"
            )
    for table in tables:
        for name, reason in why.items():
            table.fault(table["place"] == name, "place", reason)
    return {at: points[at] for at in place_of.values() if at in points} | new, place_of


def _km(here: tuple[float, float], others: list[tuple[float, float]]) -> float:
    """To the nearest of `others`."""
    points = on_sphere(np.array([here, *others]))
    return np.linalg.norm(points[1:] - points[0], axis=1).min()


def _new_places(tables: list[Table], stops: Points) -> Points:
    """A row may repeat the position of a stop, or of an earlier row, but not move it."""
    new: Points = {}
    for table in tables:
        moved = np.zeros(len(table), bool)
        for row, here in day_tables.read_positions(table, {"lat": 90, "lon": 180}).items():
            name = table["place"][row]
            there = stops[name] if name in stops else new.setdefault(name, here)
            moved[row] = _km(here, [there]) > _SAME_KM
        table.fault(moved, "place", "is a stop or an earlier row's place, and lies elsewhere")
    return new


def _named_once(table: Table, places: np.ndarray) -> None:
    """Two names for one place would hide that its row is there twice."""
    earlier = first_alike(places, table["vehicle_type"])
    table.fault(
        table["place"] != table["place"][earlier],
        "place",
        lambda i: f"is at one terminal with row {table.rows[earlier[i]]}, so make them one row",
    )
