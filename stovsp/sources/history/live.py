"""One live GTFS-Realtime snapshot, as the status of a day in progress."""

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
from stovsp.guard import claim
from stovsp.problem.day import Day
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.status import Status, nothing_reported
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.table import Reading
from stovsp.sources.files.tally import Tally
from stovsp.sources.history.accounts import Outcome, Sighting
from stovsp.sources.history.entities import NO_VEHICLE, published_at
from stovsp.sources.history.matching import service_zero
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.positions import Fix, delay_at
from stovsp.sources.history.reports import LONGEST_DELAY, NEAR, Basis, Report
from stovsp.sources.history.sightings import Sightings
from stovsp.sources.history.snapshots import message_type, snapshots
from stovsp.sources.history.updates import Update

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
    published = published_at(message)
    date = _service_date(day, published - 60 * at, planned.zone)
    zero = service_zero(date, planned.zone)
    _check_age(snapshot, (published - zero) / 60, at)
    seen = Sightings(planned, planned.zone, keep=True)
    seen.add(message)
    seen.finish()
    left_out = _of_other_days(seen, date)
    now = min(published, zero + 60 * at)
    status = nothing_reported(len(day.tasks))
    found, real = {}, {}
    runs = seen.days.get(date, {})
    # Where nothing tells tracked trips from others, one that is on time to the second may be so.
    tells_apart = any(map(_is_tracked, runs.values()))
    for task, run in sorted(runs.items()):
        outcome = seen.outcome(run)
        if (i := day.tasks.index.get(task)) is None:
            left_out.add("not among the day's tasks", f"trip {task[:60]!r}")
        elif outcome.cancelled:
            status.listed[i] = status.cancelled[i] = True
        elif tells_apart and run.repeats and not run.accounts:
            left_out.add("that only repeat the timetable", f"trip {task[:60]!r}")
        elif progress := _progress(seen, run, outcome, now):
            found[task], real[task] = progress, outcome.vehicle.name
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
    if entities and not any(e.HasField("trip_update") or e.HasField("vehicle") for e in entities):
        raise InputError(f"{snapshot}: has no trip updates or positions, only alerts or the like")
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
    for (_, task), why in sorted(seen.unmatched.items()):
        tally.add(why, f"trip {task[:60]!r}")
    for other in sorted(seen.days.keys() - {date}):
        for task in sorted(seen.days[other]):
            tally.add(
                "of another date", f"trip {task[:60]!r} on {datetime.date.fromordinal(other)}"
            )
    return tally


def _is_tracked(run: Sighting) -> bool:
    return run.tracked or any(account.track for account in run.accounts.values())


def _progress(
    seen: Sightings, sighting: Sighting, outcome: Outcome, now: float
) -> _Progress | None:
    """An end of the trip that has no time takes the delay at the nearest stop that has one."""
    run = sighting.run[1]
    calls, zero = seen.calls(run.trip_id), seen.zero(run)
    said = [
        each
        for vehicle, each in seen.kept[run.date, run.task]
        if not outcome.vehicle.name or seen.identified(vehicle) in (outcome.vehicle, NO_VEHICLE)
    ]
    fixes = [each for each in said if isinstance(each, Fix) and each.call is not None]
    fix = max((each for each in fixes if each.time <= now), default=None)
    delays = max((each.delays() for each in said if isinstance(each, Update)), default=[])
    if fix and not delays and math.isfinite(late := delay_at(fix, calls, zero)):
        delays = [(fix.call or 0, late)]
    if not delays or max(abs(delay) for _, delay in delays) >= LONGEST_DELAY:
        return None
    departure, arrival = (
        report if report and (report.basis == Basis.STATED or report.from_positions) else None
        for report in (outcome.departure, outcome.arrival)
    )
    due_out, due_in = zero + calls.departures[0], zero + calls.arrivals[-1]
    first, delay = delays[0]
    # A bus that is early at its first stop waits there.
    start = departure.time if departure else due_out + (delay if first else max(delay, 0))
    end = arrival.time if arrival else due_in + delays[-1][1]
    arrived = _has_happened(end, arrival, now)
    passed = any(stop and zero + calls.arrivals[stop] + d <= now for stop, d in delays)
    left = _has_happened(start, departure, now) or (passed and start <= now)
    presumed = first > 0 and due_out <= now
    # A fresh position outweighs a time that was only predicted.
    if fix and now - fix.time <= NEAR and not (arrived and arrival and arrival.observed):
        arrived = arrived and fix.call == calls.last
        end = end if arrived else max(end, now)
        if fix.call == 0 and not (departure and departure.observed and start >= fix.time):
            left = presumed = False
            start, end = max(start, now), end + max(now - start, 0)
        elif fix.stopped or start <= now:
            left = True
    start, end = (min(start, end), end) if arrived else (start, max(start, end))
    return _Progress(
        start=(start - zero + run.shift) / 60,
        end=(end - zero + run.shift) / 60,
        left=arrived or left,
        arrived=arrived,
        presumed=presumed,
    )


def _has_happened(time: float, report: Report | None, now: float) -> bool:
    """A past time that is very uncertain, or was predicted from far off, has not been verified."""
    return time <= now and (report is None or report.usable)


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
