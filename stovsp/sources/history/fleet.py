"""The vehicles behind the records: their types, and where aircraft began the day."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.day import Day, Vehicle
from stovsp.problem.sizes import MAX_NAMED
from stovsp.sources.files.reader import Form, read_table
from stovsp.sources.files.table import Reading, check_tables, first_alike
from stovsp.sources.files.unread import Slips

log = logging.getLogger(__name__)

UNKNOWN_TYPE = "unknown"
_NAMED = 8  # vehicles in a message
_TYPES = Form(
    ("vehicle", "vehicle_type"),
    aliases={
        **dict.fromkeys(("vehicle_id", "id", "tail", "tail_number", "tail_num"), "vehicle"),
        **dict.fromkeys(("type", "aircraft_type"), "vehicle_type"),
    },
    slips_only=Slips.SPELLING,
    most_rows=MAX_NAMED,
)


def read_types(source: Path | pd.DataFrame, reading: Reading) -> dict[str, str]:
    """Each vehicle's type. A vehicle whose type is blank is taken as not listed."""
    table = read_table(source, _TYPES, reading, "types")
    table.needs_rows("vehicles")
    check_tables(table)
    table = table.where(~table.blank("vehicle_type"))
    kinds, first = table["vehicle_type"], first_alike(table.filled("vehicle"))
    table.fault(
        kinds != kinds[first],
        "vehicle",
        lambda i: f"has the type {kinds[first[i]]!r} in row {table.rows[first[i]]}",
    )
    check_tables(table)
    return table.lookup("vehicle", "vehicle_type")


def with_types(records: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """Give each record its vehicle's type, or else leave it the type that it has.

    Nothing shows what could stand in for a vehicle of no known type, so it is a type of its own.
    """
    vehicle = records["current_vehicle"]
    named = set(vehicle) - {""}
    if named.isdisjoint(types):
        examples = ", ".join(sorted(named)[:_NAMED]) or "all blank"
        raise InputError(f"the table of types has none of the records' vehicles ({examples})")
    kind = vehicle.map(dict(types)).fillna(records["vehicle_type"])
    unlisted, nameless = (kind == "") & (vehicle != ""), (kind == "") & (vehicle == "")
    if lacking := sorted(set(vehicle[unlisted])):
        log.warning(
            "the table of types lacks %d vehicle(s), so each is a type of its own, and trades no "
            "task with another: %s",
            len(lacking),
            ", ".join(lacking[:_NAMED]),
        )
    if nameless.any():
        log.warning(
            "%d task(s) have no vehicle id, so their type is %r", nameless.sum(), UNKNOWN_TYPE
        )
    kind = kind.mask(unlisted, f"{UNKNOWN_TYPE} " + vehicle).mask(nameless, UNKNOWN_TYPE)
    return records.assign(vehicle_type=kind)


def with_carriers_as_types(records: pd.DataFrame) -> pd.DataFrame:
    """Airlines do not lend each other aircraft, even of one type."""
    if "_carrier" not in records:
        return records
    carrier, kind = records["_carrier"].fillna(""), records["vehicle_type"]
    if carrier.nunique() == 1:
        return records
    return records.assign(vehicle_type=(carrier + " " + kind).str.strip())


def vehicles_by_type(days: list[Day]) -> Counter[str]:
    """The most vehicles of each type that any one day has. It is empty if no task has a type."""
    most = Counter[str]()
    for day in days:
        if day.current and any(day.tasks.vehicle_type):
            most |= Counter(day.tasks.vehicle_type[day.current.first])
    return Counter(dict(sorted(most.items())))


def with_overnight_places(day: Day, by_type: bool) -> Day:
    """One bus may run several blocks, but an aircraft really is where it spent the night."""
    if day.current is None or day.rules.start_vehicles is not None:
        return day
    tasks, first = day.tasks, day.current.first
    counted = day.with_rules(start_vehicles=dict(sorted(Counter(tasks.origin[first]).items())))
    if not (by_type and any(tasks.vehicle_type)):
        return counted
    names = day.current.vehicle_ids
    assert names is not None
    vehicles = tuple(Vehicle(names[u], tasks.vehicle_type[u], tasks.origin[u]) for u in first)
    # With no local clocks, it is start_vehicles that says that they stay out overnight.
    return replace(day if day.rules.clock == "local" else counted, vehicles=vehicles)
