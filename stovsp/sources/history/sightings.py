"""Follow each trip through the snapshots of an archive, and keep only the newest report on it."""

import datetime
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from stovsp.errors import InputError
from stovsp.problem.sizes import MAX_ARCHIVE_TRIPS
from stovsp.sources.files.times import clock_minutes, date_ordinal
from stovsp.sources.gtfs.trips import run_id
from stovsp.sources.history.planned import Planned, Trip
from stovsp.sources.history.updates import Report, end_reports

ADDED = "added, with no timetable"
_ADDED, _CANCELED, _REPLACEMENT, _DUPLICATED, _DELETED, _NEW = 1, 3, 5, 6, 7, 8
_HOUR = 3600


@dataclass(slots=True)
class Sighting:
    """One run of a trip, `shift` seconds after the feed's times. Pairs begin with when it was said.

    Of the reports on each end, it keeps the newest that is stated and the newest that is not.
    """

    trip_id: str
    shift: int = 0
    status: tuple[int, int] = (0, 0)
    vehicle: tuple[int, str] = (0, "")
    begun: bool = False
    departure: Report | None = None
    implied_departure: Report | None = None
    arrival: Report | None = None
    implied_arrival: Report | None = None

    @property
    def cancelled(self) -> bool:
        return self.status[1] in (_CANCELED, _DELETED)

    @property
    def replaced(self) -> bool:
        return self.status[1] == _REPLACEMENT

    def record(self, end: str, report: Report | None) -> None:
        if report:
            slot = end if report.stated else f"implied_{end}"
            setattr(self, slot, max(report, getattr(self, slot) or report))

    def best(self, end: str) -> Report | None:
        stated, implied = getattr(self, end), getattr(self, f"implied_{end}")
        if stated and (stated.observed or stated.skipped or not implied):
            return stated
        return max(stated or implied, implied) if implied else None


@lru_cache(maxsize=64)
def service_zero(ordinal: int, zone: ZoneInfo) -> int:
    """The moment that GTFS times count from: twelve hours before noon, whatever the clocks do."""
    noon = datetime.datetime.fromordinal(ordinal).replace(hour=12, tzinfo=zone)
    return int(noon.timestamp()) - 12 * _HOUR


_ordinal = lru_cache(maxsize=64)(date_ordinal)
_minutes = lru_cache(maxsize=4096)(clock_minutes)


def _text(value: str | bytes) -> str:
    """protobuf hands over bytes where a string is not UTF-8."""
    return (value if isinstance(value, str) else value.decode(errors="replace")).strip()


class Sightings:
    """`days` has each date's runs by task id, and `unmatched` why the timetable lacks others."""

    def __init__(self, planned: Planned, zone: ZoneInfo) -> None:
        self.planned = planned
        self.zone = zone
        self.days: dict[int, dict[str, Sighting]] = {}
        self.unmatched: dict[tuple[int, str], str] = {}
        self.latest = self._runs = 0
        self._calls = lru_cache(maxsize=4096)(planned.calls)

    def add(self, message: Any) -> dict[tuple[int, str], Any]:
        """Returns the update that the message has for each run, by date and task id."""
        published = message.header.timestamp
        self.latest = max(self.latest, published)
        today = datetime.datetime.fromtimestamp(published, self.zone).toordinal()
        updates = {}
        for entity in message.entity:
            if not entity.HasField("trip_update") or entity.is_deleted:
                continue
            if found := self._identify(entity.trip_update, published, today):
                self._add(entity.trip_update, published, found)
                updates[found[:2]] = entity.trip_update
        if self._runs + len(self.unmatched) > MAX_ARCHIVE_TRIPS:
            raise InputError(
                f"the archive has more trips than the limit of {MAX_ARCHIVE_TRIPS:,}; "
                "import fewer days at a time"
            )
        return updates

    def _add(self, update: Any, published: int, found: tuple[int, str, str, int]) -> None:
        date, task, trip_id, shift = found
        runs = self.days.setdefault(date, {})
        if task not in runs:
            runs[task] = Sighting(trip_id, shift)
            self._runs += 1
        seen = runs[task]
        vehicle = update.vehicle
        seen.status = max(seen.status, (published, update.trip.schedule_relationship))
        if name := _text(vehicle.id or vehicle.label or vehicle.license_plate):
            seen.vehicle = max(seen.vehicle, (published, name))
        if update.trip.schedule_relationship in (_CANCELED, _DELETED):
            return
        zero = service_zero(date, self.zone) + shift
        departure, arrival = end_reports(update, self._calls(trip_id), zero, published)
        seen.record("departure", departure)
        seen.record("arrival", arrival)
        due = zero + self.planned.trips[trip_id].start
        seen.begun |= published >= due or bool(departure and departure.observed)

    def _identify(
        self, update: Any, published: int, today: int
    ) -> tuple[int, str, str, int] | None:
        """The service date, the task id, the feed's trip and its shift; or None if unmatched."""
        about = update.trip
        relation = update.trip.schedule_relationship
        run = update.trip_properties if relation == _DUPLICATED else about
        start = _minutes(_text(run.start_time))
        given = _ordinal(_text(run.start_date), "dmy")
        # A date far from the snapshot's own is a slip, and is not to make a day.
        dates = [int(given)] if abs(given - today) <= 31 else [today, today - 1, today + 1]
        trip_id = _text(about.trip_id) or self._unnamed(about, start, dates)
        trip = self.planned.trips.get(trip_id)
        task = _text(run.trip_id) or trip_id
        moved = relation == _DUPLICATED or trip_id in self.planned.by_headway
        if relation in (_ADDED, _NEW):
            why = ADDED
        elif trip is None:
            why = "not among the feed's trips"
            task = task or f"{_text(about.route_id)}@{_text(about.start_time)}"
        elif moved and not 0 <= start < 48 * 60:
            why = "unusable: a run by frequency, or a copy, with no start_time"
        else:
            shift = round(60 * start) - trip.start if moved else 0
            if len(dates) == 1 and trip.start + shift >= 24 * _HOUR:
                dates.append(dates[0] - 1)  # some feeds give the calendar's date after midnight
            running = [d for d in dates if relation == _DUPLICATED or self.planned.runs_on(trip, d)]
            away, date = min(
                ((self._away(trip, d, published - shift), d) for d in running),
                default=(math.inf, 0),
            )
            if dates[0] == given and dates[0] in running and (away > 6 * _HOUR or len(dates) == 1):
                away, date = 0, dates[0]
            if away <= 12 * _HOUR:
                named = not moved or task != trip_id
                return date, task if named else run_id(trip_id, start), trip_id, shift
            why = "not in the feed's timetable for that date"
        self.unmatched[dates[0], task] = why
        return None

    def _away(self, trip: Trip, date: int, moment: int) -> float:
        now = moment - service_zero(date, self.zone)
        return max(trip.start - now, now - trip.end, 0)

    def _unnamed(self, about: Any, start: float, dates: list[int]) -> str:
        """The reference lets route, direction and start time name a trip, if only one fits."""
        planned = self.planned
        direction = str(about.direction_id) if about.HasField("direction_id") else ""
        fitting = [
            name
            for name in self._by_start.get((_text(about.route_id), round(start, 2)), ())
            if direction in ("", planned.trips[name].direction_id)
            and planned.runs_on(planned.trips[name], dates[0])
        ]
        return fitting[0] if len(fitting) == 1 else ""

    @cached_property
    def _by_start(self) -> dict[tuple[str, float], list[str]]:
        found: dict[tuple[str, float], list[str]] = {}
        for name, trip in self.planned.trips.items():
            found.setdefault((trip.route, round(trip.start / 60, 2)), []).append(name)
        return found
