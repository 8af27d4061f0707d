"""Which run of which trip of the feed a record is about, and whether the feed is out of date."""

import datetime
import logging
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stovsp.sources.gtfs.trips import run_id
from stovsp.sources.history.planned import Planned, Trip

log = logging.getLogger(__name__)

UNKNOWN = "not among the feed's trips"
NOT_THAT_DATE = "not in the feed's timetable for that date"
ANOTHER_TRIP = "the feed gives its id to a trip of another route or time"
MISFITS = (UNKNOWN, NOT_THAT_DATE, ANOTHER_TRIP)
RENAMED = "matched to the feed by route and start time, as its id has changed"
HOUR = 3600
_DAY = 24 * HOUR
_MOST_RETIMED = HOUR // 2  # further from the feed's start time, it is another trip
_OUT_OF_DATE = 0.05  # the share of trips that do not fit the feed, from which it is doubted


class Named(NamedTuple):
    """How a record names its trip. `date` is an ordinal, `start` is in seconds, and NaN is unsaid.

    A copy of a trip runs at a time of its own, and may have a `copy_id`.
    """

    trip_id: str
    route: str
    direction: str
    date: float
    start: float
    is_copy: bool = False
    copy_id: str = ""


class Clues(NamedTuple):
    """What else tells the run: when the record was made, and any time that it gives for a stop.

    Both are in seconds since 1970. `stops` are the ids that it lists, to be read once at most.
    """

    moment: int
    event: int
    has_vehicle: bool
    stops: Iterable[str]


class Run(NamedTuple):
    """One run of the feed's trip `trip_id`, `shift` seconds after the feed's times."""

    date: int
    task: str
    trip_id: str
    shift: int = 0


@lru_cache(maxsize=64)
def service_zero(ordinal: int, zone: ZoneInfo) -> int:
    """The moment that GTFS times count from: twelve hours before noon, whatever the clocks do."""
    noon = datetime.datetime.fromordinal(ordinal).replace(hour=12, tzinfo=zone)
    return int(noon.timestamp()) - 12 * HOUR


class Matcher:
    def __init__(self, planned: Planned, zone: ZoneInfo) -> None:
        self.planned = planned
        self.zone = zone

    def match(self, named: Named, clues: Clues) -> Run | str:
        """The run, or why there is none. An id is trusted unless the route or time belies it."""
        trip = self.planned.trips.get(named.trip_id)
        if trip and (named.is_copy or named.trip_id in self.planned.by_headway):
            if not 0 <= named.start < 2 * _DAY:
                return "unusable: a run by frequency, or a copy, with no start_time"
            return self._run(named.trip_id, named, clues) or NOT_THAT_DATE
        by_id = self._run(named.trip_id, named, clues) if trip else None
        if trip and by_id and self._fits(trip, named, within=59):
            return by_id
        if by_start := self._by_route_and_start(named, clues):
            return by_start
        if trip and by_id:
            return by_id if self._fits(trip, named, _MOST_RETIMED) else ANOTHER_TRIP
        return NOT_THAT_DATE if trip else UNKNOWN

    def date_said(self, named: Named, moment: int) -> tuple[int, bool]:
        """The record's date, or else that of the moment; and whether the record gave it."""
        today = datetime.datetime.fromtimestamp(moment, self.zone).toordinal()
        # A date far from the snapshot's own is a slip, and is not to make a day.
        return (int(named.date), True) if abs(named.date - today) <= 31 else (today, False)

    def away(self, run: Run, moment: float) -> float:
        """The seconds by which a moment lies outside the run's time on the timetable."""
        trip = self.planned.trips[run.trip_id]
        now = moment - service_zero(run.date, self.zone) - run.shift
        return max(trip.start - now, now - trip.end, 0)

    def _fits(self, trip: Trip, named: Named, within: int) -> bool:
        other_route = named.route != trip.route and named.route in self._routes
        apart = abs((named.start - trip.start + _DAY / 2) % _DAY - _DAY / 2)
        return not (other_route or apart > within)

    def _run(self, trip_id: str, named: Named, clues: Clues) -> Run | None:
        """The trip's run on the date that is meant, if it runs then."""
        trip = self.planned.trips[trip_id]
        task, shift = trip_id, 0
        if named.is_copy or trip_id in self.planned.by_headway:
            task = named.copy_id or run_id(trip_id, named.start / 60)
            shift = round(named.start) - trip.start

        def on(*dates: int) -> list[Run]:
            running = (d for d in dates if named.is_copy or self.planned.runs_on(trip, d))
            return [Run(date, task, trip_id, shift) for date in running]

        def nearest(runs: list[Run], hours: int) -> Run | None:
            moment = clues.event or clues.moment
            near = (run for run in runs if self.away(run, moment) <= hours * HOUR)
            return min(near, key=lambda run: self.away(run, moment), default=None)

        date, given = self.date_said(named, clues.moment)
        if not given:
            return nearest(on(date, date - 1, date + 1), hours=12)
        # Some feeds give the calendar's date after midnight. Sound ones list the coming night's run
        # in the same words, so the date that is given stands unless something shows it wrong.
        stated = next(iter(on(date)), None)
        start = trip.start + shift
        if abs(named.start - start) > _DAY / 2:  # 0:50 for 24:50, or the other way round
            return nearest(on(date + (1 if named.start > start else -1)), hours=6) or stated
        if start >= _DAY and (clues.event or clues.has_vehicle or not stated):
            return nearest(on(date - 1), hours=6 if clues.event else 2) or stated
        return stated

    def _by_route_and_start(self, named: Named, clues: Clues) -> Run | None:
        """The reference lets route, direction and start time name a trip, if only one fits."""
        if named.is_copy or not 0 <= named.start < 2 * _DAY:
            return None
        trips = self.planned.trips
        runs = [
            run
            for name in self.planned.starting(named.route, named.start, named.direction)
            if (run := self._run(name, named, clues))
        ]
        if len(runs) > 1:
            runs = [run for run in runs if trips[run.trip_id].start == named.start] or runs
        if len(runs) > 1:  # branches of a route may leave in the same minute
            stops = set(clues.stops) - {""}
            runs = [run for run in runs if stops <= set(self.planned.calls(run.trip_id).stops)]
        return runs[0] if len(runs) == 1 else None

    @cached_property
    def _routes(self) -> set[str]:
        return {trip.route for trip in self.planned.trips.values()} - {""}


def warn_if_out_of_date(
    planned: Planned, trips: int, renamed: int, lost: int, versions: Collection[str] = ()
) -> None:
    """Of so many `trips`, some were `renamed` or `lost`. Records may name the feed's `versions`."""
    signs = []
    if renamed + lost >= max(_OUT_OF_DATE * trips, 1):
        signs.append(
            f"of {trips:,} trip(s), {renamed:,} were found only by route and start time, and "
            f"{lost:,} are not in its timetable for their date"
        )
    if versions and planned.version and (others := sorted(set(versions) - {planned.version})):
        signs.append(f"its version is {planned.version!r}, and the records name {others[0][:60]!r}")
    if signs:
        log.warning(
            "%s: looks out of date for these records: %s. By its calendar, %s. Give the feed that "
            "was in force, as a delay against another timetable is wrong",
            *(planned.feed.path, "; ".join(signs), planned.feed.coverage()),
        )
