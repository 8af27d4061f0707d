"""Put a trip's four times on one clock: the one that shows at noon of its service date.

GTFS counts times so, and a change of clocks in the night then moves nothing.
"""

import datetime
from collections.abc import Sequence
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np

from stovsp.sources.files.clocks import utc_offset
from stovsp.sources.files.times import DAY, Moments, nearest_wrap
from stovsp.sources.history.records import UNDATED

_EPOCH = datetime.date(1970, 1, 1).toordinal()
_LAST_DATE = datetime.date(9000, 1, 1).toordinal()


def on_service_clock(moments: list[Moments], date: np.ndarray, zone: ZoneInfo | None) -> np.ndarray:
    """Minutes, with a row for each of `moments`: the scheduled start and end, then the actual."""
    wall = np.array([moment.since(date) for moment in moments])
    offset = np.array([moment.offset for moment in moments])
    noon = np.full(len(date), np.nan)
    for ordinal in np.unique(date[np.isfinite(date)]):
        rows = date == ordinal
        distance = np.where(np.isnan(offset + wall)[:, rows], np.inf, np.abs(wall[:, rows] - 720))
        if zone and ordinal != UNDATED:
            noon[rows] = utc_offset(zone, ordinal, DAY / 2)
            if _offsets(zone, ordinal, -DAY) != _offsets(zone, ordinal, 3 * DAY):
                for i in np.flatnonzero(rows & np.isfinite(wall[0] + wall[1])):
                    dated = np.isfinite([moment.date[i] for moment in moments])
                    offset[:, i] = _around_a_change(zone, ordinal, wall[:, i], offset[:, i], dated)
        elif np.isfinite(distance).any():
            scheduled = distance[:2] if np.isfinite(distance[:2]).any() else distance
            noon[rows] = offset[:, rows].flat[scheduled.argmin()]
    return wall + np.nan_to_num(noon - offset)


def in_zones(moments: Moments, zones: Sequence[ZoneInfo | None]) -> Moments:
    """Each timestamp that has an offset, as the clocks of its row's zone show it."""
    minutes, date, offset = (
        each.copy() for each in (moments.minutes, moments.date, moments.offset)
    )
    stamped = np.isfinite(minutes + offset) & (date > _EPOCH) & (date < _LAST_DATE)
    for i, zone in enumerate(zones):
        if zone and stamped[i]:
            utc = DAY * (date[i] - _EPOCH) + minutes[i] - offset[i]
            ahead = datetime.datetime.fromtimestamp(60 * utc, zone).utcoffset()
            local = (ahead or datetime.timedelta()).total_seconds() / 60
            days, minutes[i] = divmod(minutes[i] + local - offset[i], DAY)
            date[i] += days
            offset[i] = local
    return Moments(minutes, date, offset)


def _offsets(zone: ZoneInfo, ordinal: float, minutes: float) -> list[float]:
    return [utc_offset(zone, ordinal, minutes, fold) for fold in (0, 1)]


def _around_a_change(
    zone: ZoneInfo, ordinal: float, wall: np.ndarray, given: np.ndarray, dated: np.ndarray
) -> list[float]:
    """One trip's offsets. The scheduled ones are settled first, and by themselves."""
    counted_on = ~dated & (wall >= DAY)  # 25:30 is on the service clock already
    wall = wall.copy()
    wall[1] += DAY * (not dated[1] and wall[1] < wall[0] - DAY / 2)
    wall[2:] = np.where(dated[2:], wall[2:], wall[:2] + nearest_wrap(wall[2:] - wall[:2]))

    def choices(k: int) -> list[float]:
        if np.isfinite(given[k]):
            return [given[k]]
        near = abs(wall[k]) < 3 * DAY and not counted_on[k]
        return _offsets(zone, ordinal, wall[k] if near else DAY / 2)

    planned = min(product(choices(0), choices(1)), key=lambda o: wall[1] - o[1] < wall[0] - o[0])
    due = wall[:2] - planned
    actual = (np.array(choices(k)) for k in (2, 3))
    return [*planned, *(o[np.abs(wall[2 + k] - o - due[k]).argmin()] for k, o in enumerate(actual))]
