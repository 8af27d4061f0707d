"""One live snapshot of GTFS-Realtime trip updates, as the status of a day in progress."""

import datetime
import logging
import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.status import Status, nothing_reported
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.guard import claim
from stovsp.sources.files.table import Reading
from stovsp.sources.files.tally import Tally
from stovsp.sources.history.planned import Calls, Planned
from stovsp.sources.history.sightings import Sighting, Sightings, service_zero
from stovsp.sources.history.snapshots import message_type, snapshots
from stovsp.sources.history.updates import LONGEST_DELAY, Report, stop_delays

log = logging.getLogger(__name__)

_MOST_AHEAD = 5  # minutes by which a snapshot may be later than now
_STALE = 10  # minutes


@dataclass(frozen=True)
class _Progress:
    """When a trip starts and ends, in minutes on the day's clock, and whether it has.

    It is `presumed` to have left if it is overdue, and only its later stops are listed.
    """

    start: float
    end: float
    left: bool
    arrived: bool
    presumed: bool


def live_status(
    snapshot: Path,
    feed: Path,
    day: Day,
    schedule: Schedule,
    at: float,
    reading: Reading,
    vehicles: Collection[str],
) -> Status:
    """The status at the moment `at`. `feed` is the GTFS feed that the snapshot refers to."""
    if day.rules.clock == "local":
        raise InputError(f"{day.name}: is on local clocks, and a GTFS feed is on one; give a table")
    message = _only_message(snapshot)
    planned = Planned(feed, reading, None, keep_stop_times=True)
    if planned.zone is None:
        raise InputError(f"{feed}: has no known agency_timezone, which a snapshot's times need")
    published = message.header.timestamp
    date = _service_date(day, published - 60 * at, planned.zone)
    zero = service_zero(date, planned.zone)
    _check_age(snapshot, (published - zero) / 60, at)
    seen = Sightings(planned, planned.zone)
    updates = seen.add(message)
    left_out = _of_other_days(seen, date)
    now = min(published, zero + 60 * at)
    status = nothing_reported(len(day.tasks))
    found, real = {}, {}
    for task, run in seen.days.get(date, {}).items():
        if (i := day.tasks.index.get(task)) is None:
            left_out.add("not among the day's tasks", f"trip {task[:60]!r}")
        elif run.cancelled:
            status.listed[i] = status.cancelled[i] = True
        elif progress := _progress(run, updates[date, task], planned.calls(run.trip_id), zero, now):
            found[task], real[task] = progress, run.vehicle[1]
        else:
            left_out.add("with no usable time", f"trip {task[:60]!r}")
    if reasons := "; ".join(left_out.lines()):
        log.warning("%s: left out %d trip(s): %s", snapshot, left_out.skipped.total(), reasons)
    waiting = _waiting_for_vehicles(schedule, found, real)
    known = _shared_ids(snapshot, set(real.values()) - {""}, vehicles)
    for task, progress in found.items():
        i = day.tasks.index[task]
        status.listed[i] = True
        if progress.left or (progress.presumed and task not in waiting):
            status.actual_start[i] = min(progress.start, (now - zero) / 60)
            status.vehicle[i] = real[task] if real[task] in known else ""
        else:
            status.expected_start[i] = progress.start
        (status.actual_end if progress.arrived else status.expected_end)[i] = progress.end
    return status


def _only_message(snapshot: Path) -> Any:
    message_type()
    claim(snapshot, to_write=False)
    tally = Tally()
    messages = list(islice(snapshots([snapshot], tally), 2))
    if not messages:
        raise InputError("\n".join(tally.damaged) or f"{snapshot}: holds no snapshot")
    if len(messages) > 1:
        raise InputError(f"{snapshot}: holds several snapshots; name the latest one")
    entities = messages[0].entity
    if entities and not any(entity.HasField("trip_update") for entity in entities):
        raise InputError(f"{snapshot}: has no trip updates, but only positions, alerts or the like")
    return messages[0]


def _service_date(day: Day, about_midnight: float, zone: ZoneInfo) -> int:
    """A day with no date is taken to be the one on which the snapshot is nearest to now."""
    noon = datetime.datetime.fromtimestamp(about_midnight + 12 * 3600, zone)
    return (day.rules.date or noon).toordinal()


def _check_age(snapshot: Path, taken: float, at: float) -> None:
    ahead = taken - at
    gap = (
        f"{abs(ahead):,.0f} minutes" if abs(ahead) < 24 * 60 else f"{abs(ahead) / 1440:.0f} day(s)"
    )
    if ahead > _MOST_AHEAD:
        raise InputError(f"{snapshot}: was taken {gap} after now, which is {clock_text(at)}")
    if ahead < -_STALE:
        log.warning(
            "%s: was taken %s before now, so trips may have left that it shows as waiting",
            *(snapshot, gap),
        )


def _of_other_days(seen: Sightings, date: int) -> Tally:
    """Counts the trips that the feed lacks, or that are of another date."""
    tally = Tally()
    for (other, task), why in sorted(seen.unmatched.items()):
        if task not in seen.days.get(other, ()):  # a copy is often sent as an added trip too
            tally.add(why, f"trip {task[:60]!r}")
    for other in sorted(seen.days.keys() - {date}):
        for task in seen.days[other]:
            tally.add(
                "of another date", f"trip {task[:60]!r} on {datetime.date.fromordinal(other)}"
            )
    return tally


def _progress(run: Sighting, update: Any, calls: Calls, zero: int, now: float) -> _Progress | None:
    """An end of the trip that has no time takes the delay at the nearest stop that has one."""
    due_out, due_in = (zero + run.shift + t for t in (calls.departures[0], calls.arrivals[-1]))
    delays = stop_delays(update, calls, zero + run.shift, int(now))
    if not delays and update.HasField("delay"):
        delays = [(0, update.delay)]
    if not delays or max(abs(delay) for _, delay in delays) >= LONGEST_DELAY:
        return None
    departure, arrival = (
        report if report and report.stated and not report.skipped else None
        for report in (run.best("departure"), run.best("arrival"))
    )
    first, delay = delays[0]
    # A bus that is early at its first stop waits there.
    start = departure.time if departure else due_out + (delay if first else max(delay, 0))
    end = arrival.time if arrival else due_in + delays[-1][1]
    arrived = _has_happened(end, arrival, now)
    start, end = (min(start, end), end) if arrived else (start, max(start, end))
    passed = any(stop and zero + run.shift + calls.arrivals[stop] + d <= now for stop, d in delays)
    return _Progress(
        start=(start - zero) / 60,
        end=(end - zero) / 60,
        left=arrived or _has_happened(start, departure, now) or (passed and start <= now),
        arrived=arrived,
        presumed=first > 0 and due_out <= now,
    )


def _has_happened(time: float, report: Report | None, now: float) -> bool:
    """By the reference, a past time that is still uncertain is a prediction that went wrong."""
    return time <= now and not (report and math.isinf(report.lead))


def _waiting_for_vehicles(
    schedule: Schedule, found: dict[str, _Progress], real: dict[str, str]
) -> set[str]:
    """Feeds also predict a vehicle's next trip, which cannot leave before this one has ended."""
    ids = schedule.task_ids
    tails = np.flatnonzero(schedule.following != NONE)
    return {
        after
        for before, after in zip(ids[tails], ids[schedule.following[tails]], strict=True)
        if before in found
        and after in found
        and not found[before].arrived
        and real[after] in ("", real[before])
    }


def _shared_ids(snapshot: Path, real: set[str], vehicles: Collection[str]) -> set[str]:
    """Bus 12 need not be the schedule's vehicle 12, so a few matches are taken for chance."""
    shared = real & set(vehicles)
    if shared and 2 * len(shared) < len(real):
        log.warning(
            "%s: only %d of its %d vehicle ids are the schedule's, so none is used",
            *(snapshot, len(shared), len(real)),
        )
        return set()
    return shared
