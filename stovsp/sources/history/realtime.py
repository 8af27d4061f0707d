"""An archive of GTFS-Realtime snapshots, as a table of performed trips for each date."""

import datetime
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from stovsp.errors import InputError
from stovsp.sources.files.table import Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import clock_minutes
from stovsp.sources.history.accounts import Outcome, Sighting
from stovsp.sources.history.lending import vehicles_or_blocks
from stovsp.sources.history.matching import RENAMED, Run, service_zero
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.reports import LONGEST_DELAY, Basis, Report
from stovsp.sources.history.sightings import Sightings
from stovsp.sources.history.snapshots import snapshots

log = logging.getLogger(__name__)

_UNOBSERVED = "kept, but unobserved: "
_UNTRACKED = "nothing tracked it, and its updates only repeat the timetable"
_AFTER_A_GAP = "kept, with the time at which its vehicle was first seen at its last stop"
_UNLISTED = _UNOBSERVED + "not listed, but its vehicle was seen before and after"
_DOUBTS = {
    Basis.SKIPPED: "its last stop was skipped",
    Basis.HALF_A_DAY_OUT: "its arrival is half a day out or more",
    Basis.TIMETABLE: _UNTRACKED,
}


def realtime_tables(paths: Sequence[Path], planned: Planned, tally: Tally) -> Iterator[Table]:
    """Tables in the plain form of trips. `tally` counts the trips that are in none of them."""
    source = str(paths[0]) + " and others" * (len(paths) > 1)
    if planned.zone is None:
        raise InputError(f"{planned.feed.path}: has no known agency_timezone; give --timezone")
    archive = Sightings(planned, planned.zone)
    for message in snapshots(paths, tally):
        archive.add(message)
    archive.finish()
    added = _added_rows(archive)
    for (date, task), why in sorted(archive.unmatched.items()):
        if task not in added[date]:
            _leave_out(tally, why, date, task)
    kept = 0
    for date in sorted(archive.days):
        rows = _rows(date, archive, tally)
        kept += len(rows)
        if rows := [*rows, *added[date].values()]:
            yield _table(source, rows, tally)
    if not kept:
        reasons = [*tally.lines(), *tally.damaged[:3]] or ["no update or position names a trip"]
        raise InputError(
            f"{source}: no usable trip: {'; '.join(reasons)}. "
            f"As for {planned.feed.path}, {planned.feed.coverage()}"
        )
    if count := tally.notes[_UNOBSERVED + _UNTRACKED]:
        log.warning("%d trip(s) only repeat the timetable, so they are taken as unobserved", count)
    if count := tally.notes[_AFTER_A_GAP]:
        log.warning(
            "%d arrival(s) may be too late, as no position shows the vehicle in the minutes before "
            "it stood at its last stop. Save a snapshot at least every two minutes",
            count,
        )


def _leave_out(tally: Tally, why: str, date: int, task: str) -> None:
    tally.rows += 1
    tally.add(why, f"trip {task[:60]!r} on {datetime.date.fromordinal(date)}")


def _added_rows(archive: Sightings) -> dict[int, dict[str, dict[str, str]]]:
    """By date and name, the trips that make no task, but may have kept a vehicle from its next."""
    rows: dict[int, dict[str, dict[str, str]]] = defaultdict(dict)
    for (date, name), (end, vehicle) in sorted(archive.added.items()):
        if end.usable and (date, name) in archive.unmatched and date in archive.days:
            rows[date][name] = {
                "task_id": name,
                "date": datetime.date.fromordinal(date).isoformat(),
                "schedule_relationship": "added",
                "vehicle": archive.identified(vehicle).name,
                "actual_end": _time(end, date, archive),
            }
    return rows


def _time(report: Report | None, date: int, archive: Sightings) -> str:
    zero = service_zero(date, archive.zone)
    return archive.planned.time(report.time - zero, date) if report else ""


def _rows(date: int, archive: Sightings, tally: Tally) -> list[dict[str, str]]:
    """A row for each trip of the date that ran."""
    planned = archive.planned
    listed = archive.days.pop(date)
    outcomes = {task: archive.outcome(seen) for task, seen in listed.items()}
    cancelled = {task for task, outcome in outcomes.items() if outcome.cancelled}
    ran = {task for task, seen in listed.items() if seen.begun} - cancelled
    rows = {task: _row(listed[task], outcomes[task], archive, tally) for task in sorted(ran)}
    missed = {
        name
        for name, trip in (planned.trips.items() if ran else ())
        if name not in planned.by_headway and name not in ran and planned.runs_on(trip, date)
    }
    seen = [(listed[task].run[1], outcomes[task].vehicle.name) for task in ran]
    for name, vehicle in _between(seen, missed - cancelled, planned).items():
        tally.notes[_UNLISTED] += 1
        rows[name] = _timetabled(Run(date, name, name), planned) | {"vehicle": vehicle}
    for task in sorted((missed | listed.keys()) - rows.keys()):
        why = "listed only before it was due to start" if task in listed else "not in the archive"
        _leave_out(tally, "cancelled" if task in cancelled else why, date, task)
    return [rows[task] for task in sorted(rows)]


def _between(seen: list[tuple[Run, str]], missed: set[str], planned: Planned) -> dict[str, str]:
    """The vehicle of each missed trip that lies, in its block, between two in a row of one bus."""
    trips = planned.trips
    gaps, days = defaultdict(list), defaultdict(list)
    for name in missed:
        gaps[trips[name].block].append(name)
    for run, vehicle in seen:
        trip = trips[run.trip_id]
        block = trip.block if run.task == run.trip_id else ""
        days[vehicle].append((trip.start + run.shift, block))
    claims = defaultdict(list)
    for vehicle, day in days.items():
        for (before, block), (after, next_block) in pairwise(sorted(day)):
            for name in gaps[block] if vehicle and block and block == next_block else ():
                if before < trips[name].start < after:
                    claims[name].append(vehicle)
    return {name: vehicles[0] for name, vehicles in claims.items() if len(vehicles) == 1}


def _timetabled(run: Run, planned: Planned) -> dict[str, str]:
    return planned.cells(run.trip_id, run.date, run.shift) | {
        "task_id": run.task,
        "date": datetime.date.fromordinal(run.date).isoformat(),
        **({} if run.task == run.trip_id else {"block_id": ""}),
    }


def _row(seen: Sighting, outcome: Outcome, archive: Sightings, tally: Tally) -> dict[str, str]:
    planned, run = archive.planned, seen.run[1]
    trip, zero = planned.trips[run.trip_id], archive.zero(run)
    left, arrived = outcome.departure, outcome.arrival
    doubt = _doubt(arrived, zero + trip.end, archive.latest)
    if seen.rerouted or doubt or not arrived:
        tally.notes[f"{_UNOBSERVED}{'it was rerouted' if seen.rerouted else doubt}"] += 1
        arrived = None
    else:
        tally.notes[_kind_of_arrival(arrived)] += 1
    if seen.renamed:
        tally.notes[RENAMED] += 1
    out_of_order = left and arrived and left.time > arrived.time
    if out_of_order or _doubt(left, zero + trip.start, archive.latest):
        left = None
    return _timetabled(run, planned) | {
        "vehicle": outcome.vehicle.name,
        "actual_start": _time(left, run.date, archive),
        "actual_end": _time(arrived, run.date, archive),
    }


def _doubt(report: Report | None, due: int, latest: int) -> str | None:
    """Why a report cannot stand for what happened, if it cannot."""
    if report is None:
        return "no time for its last stop"
    if report.basis in _DOUBTS:
        return _DOUBTS[report.basis]
    if not abs(report.time - due) < LONGEST_DELAY:
        return _DOUBTS[Basis.HALF_A_DAY_OUT]
    if not report.usable or (report.lead > 0 and report.time > latest):
        return "its arrival was only predicted"
    return None


def _kind_of_arrival(report: Report) -> str:
    if report.basis == Basis.AFTER_A_GAP:
        return _AFTER_A_GAP
    kind = "an observed arrival" if report.observed else "an arrival estimated in its last minutes"
    return f"kept, with {kind}" + ", from its vehicle's positions" * report.from_positions


def _table(source: str, rows: list[dict[str, str]], tally: Tally) -> Table:
    names = {name for row in rows for name in row}
    cells = {name: np.array([row.get(name, "") for row in rows], dtype=object) for name in names}
    table = Table(source, cells, np.arange(len(rows)) + 1)
    times = table.convert("start", clock_minutes), table.convert("end", clock_minutes)
    cells["vehicle"] = vehicles_or_blocks(table, cells["date"], times, tally)
    return table
