"""Local clocks: the time zone of a place, and its offset from the day's one clock."""

import datetime
from collections.abc import Mapping
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np


@cache
def _airports() -> dict[str, tuple[str, float, float]]:
    import airportsdata

    return {
        code: (airport["tz"], airport["lat"], airport["lon"])
        for kind in ("LID", "ICAO", "IATA")
        for code, airport in airportsdata.load(kind).items()
    }


def airport_point(code: str) -> tuple[float, float] | None:
    """The latitude and longitude of an airport, if there is one with this code."""
    airport = _airports().get(code.upper())
    return airport[1:] if airport else None


@cache
def zone_named(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def place_zone(place: str, zones: Mapping[str, str]) -> ZoneInfo | None:
    """The zone that `zones` gives a place, or else that of the airport with this code."""
    return zone_named(zones.get(place) or _airports().get(place.upper(), ("",))[0])


def utc_offset(zone: ZoneInfo, ordinal: float, minutes: float, fold: int = 0) -> float:
    """Minutes ahead of UTC at a wall time. `fold` tells apart one that is skipped or repeated."""
    time = datetime.datetime.fromordinal(int(ordinal)) + datetime.timedelta(minutes=minutes)
    return (zone.utcoffset(time.replace(fold=fold)) or datetime.timedelta()).total_seconds() / 60


def utc_offsets(
    places: np.ndarray, minutes: np.ndarray, ordinal: float, zones: Mapping[str, str]
) -> np.ndarray:
    """The offset at each place and local time of one date. NaN where the zone is unknown."""
    offsets = np.full(len(places), np.nan)
    for i, (place, local) in enumerate(zip(places, np.nan_to_num(minutes), strict=True)):
        if zone := place_zone(place, zones):
            offsets[i] = utc_offset(zone, ordinal, local)
    return offsets


def on_one_clock(
    start: np.ndarray, end: np.ndarray, start_offset: np.ndarray, end_offset: np.ndarray
) -> dict[str, np.ndarray]:
    """Timetable columns from local times. The one clock is that of the easternmost origin."""
    east = np.nan_to_num(start_offset, nan=-1e4).max()
    start_offset, end_offset = start_offset - east, end_offset - east
    return {
        "start": start - start_offset,
        "end": end - end_offset,
        "start_offset": start_offset,
        "end_offset": end_offset,
    }
