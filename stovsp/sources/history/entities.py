"""The fields that GTFS-Realtime's trip updates and vehicle positions share."""

from functools import lru_cache
from typing import Any, NamedTuple

from stovsp.sources.files.times import date_ordinal
from stovsp.sources.gtfs.trips import stop_time
from stovsp.sources.history.matching import Named
from stovsp.sources.history.records import is_no_vehicle

ADDED, CANCELED, REPLACEMENT, DUPLICATED, DELETED, NEW = 1, 3, 5, 6, 7, 8
_YEARS = range(946_684_800, 4_102_444_800)  # 2000 to 2099, in seconds since 1970

_ordinal = lru_cache(maxsize=64)(date_ordinal)
_minutes = lru_cache(maxsize=4096)(stop_time)


class Vehicle(NamedTuple):
    """A vehicle goes by its `id`, and by its `label` only where it has none."""

    id: str = ""
    label: str = ""

    @property
    def name(self) -> str:
        return self.id or self.label


NO_VEHICLE = Vehicle()


def text(value: str | bytes) -> str:
    """protobuf hands over bytes where a string is not UTF-8."""
    return (value if isinstance(value, str) else value.decode(errors="replace")).strip()


def seconds(stamp: int) -> int:
    """Seconds since 1970, or 0 for what is no time. Some feeds count milliseconds."""
    if stamp in _YEARS:
        return stamp
    return stamp // 1000 if stamp // 1000 in _YEARS else 0


def published_at(message: Any) -> int:
    """Version 1.0 lets a header go without a time. The newest measurement then stands in."""
    if message.header.timestamp:
        return seconds(message.header.timestamp)
    stamps = (each.trip_update.timestamp or each.vehicle.timestamp for each in message.entity)
    return max(map(seconds, stamps), default=0)


def measured_at(record: Any, published: int) -> int:
    """When the vehicle of an update or a position was last heard from."""
    return min(seconds(record.timestamp) or published, published)


def vehicle_of(record: Any) -> Vehicle:
    """With both its id and its label, if the record has them."""
    vehicle = record.vehicle
    return _vehicle(vehicle.id, vehicle.label or vehicle.license_plate)


@lru_cache(maxsize=16384)
def _vehicle(*names: str | bytes) -> Vehicle:
    return Vehicle(*("" if is_no_vehicle(name) else name for name in map(text, names)))


def is_rerouted(trip: Any) -> bool:
    return bool(trip.schedule_relationship == REPLACEMENT or trip.HasField("modified_trip"))


def trip_named(trip: Any, copy: Any = None) -> Named:
    """From a `TripDescriptor`. An update for a copy of a trip has its `TripProperties` too."""
    trip_id, run = trip.trip_id, trip if copy is None else copy
    if trip.HasField("modified_trip"):
        trip_id, run = trip.modified_trip.affected_trip_id, trip.modified_trip
    return Named(
        trip_id=text(trip_id),
        route=text(trip.route_id),
        direction=str(trip.direction_id) if trip.HasField("direction_id") else "",
        date=_ordinal(text(run.start_date), "dmy"),
        start=round(60 * _minutes(text(run.start_time)), 0),
        is_copy=copy is not None,
        copy_id="" if copy is None else text(copy.trip_id),
    )
