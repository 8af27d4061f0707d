"""An archive of GTFS-Realtime trip updates, as a table of performed trips for each date."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.table import Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import clock_minutes
from stovsp.sources.history.planned import Planned, vehicles_or_blocks
from stovsp.sources.history.sightings import Sighting, Sightings, service_zero
from stovsp.sources.history.snapshots import snapshots
from stovsp.sources.history.updates import LONGEST_DELAY, NEAR, Report


def realtime_tables(paths: Sequence[Path], planned: Planned, tally: Tally) -> Iterator[Table]:
    """Tables in the plain form of trips. `tally` counts the trips that are in none of them."""
    source = str(paths[0]) + " and others" * (len(paths) > 1)
    if planned.zone is None:
        raise InputError(f"{planned.feed.path}: has no known agency_timezone; give --timezone")
    seen = Sightings(planned, planned.zone)
    for message in snapshots(paths, tally):
        seen.add(message)
    for (date, task), why in sorted(seen.unmatched.items()):
        if task not in seen.days.get(date, ()):  # a copy is often sent as an added trip too
            _leave_out(tally, why, date, task)
    kept = 0
    for date in sorted(seen.days):
        if runs := _that_ran(seen.days.pop(date), date, planned, tally):
            kept += len(runs)
            yield _table(source, date, runs, seen, tally)
    if not kept:
        reasons = [*tally.lines(), *tally.damaged[:3]] or ["it has no trip updates"]
        raise InputError(
            f"{source}: no usable trip: {'; '.join(reasons)}. "
            f"As for {planned.feed.path}, {planned.feed.coverage()}"
        )


def _leave_out(tally: Tally, why: str, date: int, task: str) -> None:
    tally.rows += 1
    tally.add(why, f"trip {task[:60]!r} on {datetime.date.fromordinal(date)}")


def _that_ran(
    runs: dict[str, Sighting], date: int, planned: Planned, tally: Tally
) -> dict[str, Sighting]:
    """The runs seen under way, and those of a block between two that one vehicle was seen on."""
    ran = {task: run for task, run in runs.items() if run.begun and not run.cancelled}
    blocks = defaultdict(list)
    unseen = {}
    for name, trip in planned.trips.items() if ran else ():
        if name not in planned.by_headway and planned.runs_on(trip, date):
            unseen[name] = runs.get(name) or Sighting(name)
            if trip.block and not unseen[name].cancelled:
                blocks[trip.block].append(name)
    for block in blocks.values():
        block.sort(key=lambda name: planned.trips[name].start)
        for a, b in pairwise([i for i, name in enumerate(block) if name in ran]):
            if ran[block[a]].vehicle[1] == ran[block[b]].vehicle[1]:
                ran |= {name: unseen[name] for name in block[a + 1 : b]}
    for task, run in sorted((unseen | runs).items()):
        if task not in ran:
            why = "listed only before it was due to start" if task in runs else "not in the archive"
            _leave_out(tally, "cancelled" if run.cancelled else why, date, task)
    return ran


def _doubt(report: Report | None, due: int, latest: int) -> str | None:
    """Why a report cannot stand for what happened, if it cannot."""
    if report is None:
        return "no time for its last stop"
    if report.skipped:
        return "its last stop was skipped"
    if not report.lead <= NEAR or (report.lead > 0 and report.time > latest):
        return "its arrival was only predicted"
    return (
        None if abs(report.time - due) < LONGEST_DELAY else "its arrival is half a day out or more"
    )


def _table(
    source: str, date: int, runs: dict[str, Sighting], seen: Sightings, tally: Tally
) -> Table:
    planned = seen.planned
    zero = service_zero(date, seen.zone)
    rows = []
    for task, run in sorted(runs.items()):
        trip = planned.trips[run.trip_id]
        start, end = trip.start + run.shift, trip.end + run.shift
        left, arrived = run.best("departure"), run.best("arrival")
        doubt = "it was rerouted" if run.replaced else _doubt(arrived, zero + end, seen.latest)
        if doubt:
            tally.notes[f"kept, but unobserved: {doubt}"] += 1
            arrived = None
        elif arrived and arrived.observed:
            tally.notes["kept, with an observed arrival"] += 1
        else:
            tally.notes["kept, with an arrival estimated in its last minutes"] += 1
        out_of_order = left and arrived and left.time > arrived.time
        if out_of_order or _doubt(left, zero + start, seen.latest):
            left = None
        row = planned.cells(run.trip_id, run.shift) | {
            "task_id": task,
            "date": datetime.date.fromordinal(date).isoformat(),
            "actual_start": clock_text((left.time - zero) / 60) if left else "",
            "actual_end": clock_text((arrived.time - zero) / 60) if arrived else "",
            "vehicle": run.vehicle[1],
        }
        rows.append(row if task == run.trip_id else row | {"block_id": ""})
    cells = {name: np.array([row[name] for row in rows], dtype=object) for name in rows[0]}
    table = Table(source, cells, np.arange(len(rows)) + 1)
    starts = table.convert("start", clock_minutes)
    cells["vehicle"] = vehicles_or_blocks(table, cells["date"], starts, tally)
    return table
