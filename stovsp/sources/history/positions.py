"""What GTFS-Realtime vehicle positions say of how far a trip has got, and when it arrived."""

import math
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from stovsp.sources.history.calls import Calls, metres
from stovsp.sources.history.entities import text
from stovsp.sources.history.reports import LAST_STRETCH, NEAR, Basis, Report

_INCOMING_AT, _STOPPED_AT = 0, 1
_AT_THE_STOP = 50  # metres
_AT_THE_TERMINAL = 300  # metres, for a vehicle that the feed says is at the stop
_STANDSTILL = 15  # seconds of travel, within which a vehicle has come no nearer


class Fix(NamedTuple):
    """Where a vehicle was at `time`: at or on its way to a `call` of its trip, if that is known.

    `rest` is the seconds that it still had to run, and infinite before its last few minutes.
    """

    time: int
    call: int | None
    stopped: bool
    rest: float


def read_fix(position: Any, calls: Calls, zero: int, time: int) -> Fix:
    """`calls` count their seconds from `zero`."""
    numbered = position.HasField("current_stop_sequence")
    found = calls.fitting(
        position.current_stop_sequence if numbered else None, text(position.stop_id)
    )
    call = calls.likeliest(found, time - zero) if found else None
    stopped = call is not None and position.current_status == _STOPPED_AT
    rest = math.inf if call is None else _timetabled_rest(calls, call, position.current_status)
    distance = _distance_to_go(position, calls)
    # A route may pass its last stop long before it ends there.
    if distance is not None and (call in (None, calls.last) or rest <= LAST_STRETCH):
        if distance <= (_AT_THE_TERMINAL if rest == 0 else _AT_THE_STOP):
            rest = 0
        elif call in (None, calls.last):
            rest = distance / calls.speed if distance <= NEAR * calls.speed else math.inf
    return Fix(time, call, stopped, rest if rest <= LAST_STRETCH else math.inf)


def _timetabled_rest(calls: Calls, call: int, status: int) -> float:
    if call == 0:
        return math.inf
    if status == _STOPPED_AT:
        return 0 if call == calls.last else max(calls.arrivals[-1] - calls.departures[call], 1)
    since = calls.arrivals[call] if status == _INCOMING_AT else calls.departures[call - 1]
    return max(calls.arrivals[-1] - since, 1)


def _distance_to_go(position: Any, calls: Calls) -> float | None:
    """In metres. Feeds write 0,0 for a position that they do not know."""
    here = position.position.latitude, position.position.longitude
    end = calls.points.get(calls.stops[-1])
    known = any(here) and abs(here[0]) <= 90 and abs(here[1]) <= 180
    return metres(here, end) if end and known else None


def delay_at(fix: Fix, calls: Calls, zero: int) -> float:
    """The least delay, late or early, that would put the vehicle there. NaN if that is unknown."""
    if fix.call is None:
        return math.nan
    now = fix.time - zero
    if fix.call == 0:
        return max(now - calls.departures[0], 0)
    since, until = calls.departures[fix.call - 1], calls.arrivals[fix.call]
    if fix.stopped:
        since, until = calls.arrivals[fix.call], calls.departures[fix.call]
    return math.nan if math.isnan(since + until) else now - min(max(now, since), until)


@dataclass(slots=True)
class Track:
    """One vehicle's fixes on one trip, in any order. They are many, so they are held in arrays."""

    far: "array[int]" = field(default_factory=lambda: array("I"))
    near: "array[int]" = field(default_factory=lambda: array("I"))
    rests: "array[int]" = field(default_factory=lambda: array("H"))
    by_distance_alone: bool = False

    def add(self, fix: Fix) -> None:
        if math.isinf(fix.rest):
            self.far.append(fix.time)
        else:
            self.near.append(fix.time)
            self.rests.append(math.ceil(fix.rest))
            self.by_distance_alone |= fix.call is None

    def __add__(self, other: "Track") -> "Track":
        return Track(
            self.far + other.far,
            self.near + other.near,
            self.rests + other.rests,
            self.by_distance_alone or other.by_distance_alone,
        )

    def arrival(self, calls: Calls, zero: int) -> Report | None:
        """From the vehicle's last approach to the end, as it may have been there before it left."""
        far = sorted(self.far)
        near = sorted(zip(self.near, self.rests, strict=True))
        approaches = [list(each) for _, each in groupby(near, lambda n: bisect_left(far, n[0]))]
        if not approaches:
            return None
        approach = approaches[-1]
        earlier = far[: bisect_left(far, approach[0][0])]
        went_on = len(earlier) < len(far)
        if self.by_distance_alone and calls.is_loop and (went_on or not earlier):
            return None  # it may have been setting out
        least = min(rest for _, rest in approach)
        if least > 0:
            # A vehicle that lays over short of the stop, still on this trip, comes no nearer.
            time, rest = next(fix for fix in approach if fix[1] <= least + _STANDSTILL)
            report = None if went_on else _estimate(time, rest)
        else:
            report = _first_standing(approach, earlier[-1] if earlier else -math.inf)
        halfway = zero + (calls.departures[0] + calls.arrivals[-1]) / 2
        return report if report and report.time >= halfway else None


def _first_standing(approach: list[tuple[int, int]], last_far: float) -> Report:
    first = next(i for i, (_, rest) in enumerate(approach) if rest == 0)
    there = approach[first][0]
    before, rest = approach[first - 1] if first else (last_far, 0)
    if there - before <= NEAR:
        # Between fixes that are far apart, the way that was left tells more than the later fix.
        time = min(there, before + rest) if rest and there - before > NEAR / 2 else there
        return Report(there, there, Basis.STANDING, 0, time)
    if rest:
        return _estimate(int(before), min(rest, there - before))
    return Report(there, there, Basis.AFTER_A_GAP, 0, there)


def _estimate(time: int, rest: float) -> Report:
    return Report(time, time, Basis.APPROACH, min(rest, NEAR), time + rest)
