"""Fill in performed trips from their stop visits and from the feed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import read_times, service_dates
from stovsp.sources.history import trips
from stovsp.sources.history.planned import Planned, vehicles_or_blocks
from stovsp.sources.history.records import tides_cells
from stovsp.sources.history.visits import PERFORMED, trip_ends

# Beside visits or a feed, `trips_performed` needs only its key.
FORM = replace(
    trips.FORM,
    required=("date", PERFORMED),
    optional=tuple(name for name in trips.FORM.columns if name not in ("date", PERFORMED)),
)
_ENDS = (("origin", "start", "actual_start"), ("destination", "end", "actual_end"))


def tides_tables(
    performed: Sequence[Table],
    visits: Sequence[pd.DataFrame],
    planned: Planned | None,
    reading: Reading,
    context: Sequence[str],
    tally: Tally,
) -> Iterator[Table]:
    """Each table of `performed` with its blanks filled, then the trips that only visits have."""
    ends = trip_ends(visits) if visits else None
    tables = list(performed)
    keys = []
    for table in tables:
        ordinals = service_dates(table, "date", reading.date_order)
        keys.append(pd.MultiIndex.from_arrays([ordinals, table[PERFORMED]]))
    if ends:
        alone = ends[0]
        for key in keys:
            alone = alone[~alone.index.isin(key)]
        for file, rows in alone.groupby("file"):
            cells = {"date": rows["date"], PERFORMED: rows.index.get_level_values(PERFORMED)}
            cells = {name: values.to_numpy(dtype=object) for name, values in cells.items()}
            tables.append(Table(file, cells, rows["row"].to_numpy()))
            keys.append(rows.index)
    for table, key in zip(tables, keys, strict=True):
        cells = tides_cells(table, FORM, context)
        for name in ("trip_id_scheduled", PERFORMED):
            _fill(cells, "task_id", cells[name])
        known = _from_feed(cells, planned)
        if ends:
            _from_visits(cells, [end.reindex(key) for end in ends], known, planned, context, tally)
        for name, values in known.items():
            _fill(cells, name, values)
        if "trip_id_scheduled" not in table:  # a blank one would mark a trip as unplanned
            del cells["trip_id_scheduled"]
        filled = replace(table, cells=cells)
        _check_timetable(filled, planned)
        date = key.get_level_values(0).to_numpy()
        start = read_times(filled, ("start", "end"), "minutes", reading.date_order)[0].since(date)
        cells["vehicle"] = vehicles_or_blocks(filled, date, start, tally)
        yield filled


def _fill(cells: dict[str, np.ndarray], name: str, values: np.ndarray) -> None:
    cells[name] = np.where(cells[name] == "", values, cells[name]).astype(object)


def _check_timetable(table: Table, planned: Planned | None) -> None:
    if len(table) and not planned and not (table["start"].any() and table["origin"].any()):
        raise InputError(
            f"{table.name}: has no timetabled times or no stop ids. Give the GTFS feed with "
            "--feed, or the table trips_performed beside it"
        )


def _from_feed(cells: dict[str, np.ndarray], planned: Planned | None) -> dict[str, np.ndarray]:
    """What the feed says of each trip. A run by frequency, or a copy, has times of its own."""
    known = {name: np.full(len(values), "", dtype=object) for name, values in cells.items()}
    for row, task in enumerate(cells["task_id"]):
        if planned and task in planned.trips:
            said = planned.cells(task)
            status = cells["schedule_relationship"][row].lower()
            if task in planned.by_headway or status.startswith(("add", "dup")):
                said |= {"start": "", "end": "", "block_id": ""}
            for name, value in said.items():
                known[name][row] = value
    return known


def _from_visits(
    cells: dict[str, np.ndarray],
    ends: list[pd.DataFrame],
    known: dict[str, np.ndarray],
    planned: Planned | None,
    context: Sequence[str],
    tally: Tally,
) -> None:
    def text(end: pd.DataFrame, column: str) -> np.ndarray:
        return end[column].fillna("").to_numpy(dtype=object)

    first, last = ends
    single = (first["order"] == last["order"]).to_numpy()
    for side, (end, (place, due, actual)) in enumerate(zip(ends, _ENDS, strict=True)):
        stop = text(end, "stop_id")
        expected = np.where(cells[place] == "", known[place], cells[place])
        same = stop == expected
        if planned:
            same = planned.at_terminals(stop) == planned.at_terminals(expected)
        # Records that break off early must not pass for an early arrival.
        there = (same | (stop == "") | (expected == "")) & ~single
        there |= (text(end, "due") == cells[due]) & (cells[due] != "")
        if planned:
            sequence = end["sequence"].to_numpy()
            for i in np.flatnonzero(np.isfinite(sequence) & (known[place] != "")):
                calls = planned.calls(cells["task_id"][i])
                if sequence[i] in calls.sequences:
                    at = calls.sequences.index(sequence[i])
                    if stop[i] in ("", calls.stops[at]):
                        there[i] = at == (len(calls.stops) - 1) * side
        for name, column in ((place, "stop_id"), (due, "due"), (actual, "actual")):
            _fill(cells, name, np.where(there, text(end, column), ""))
    # The vehicle that finished the trip is the one that its delay goes on with.
    for end in (last, first):
        for name in ("vehicle", "route", "direction_id", *context):
            _fill(cells, name, text(end, name))
    idle = first["ran"].eq(False).to_numpy()
    cells["cancelled"] = np.where(idle, "true", cells["cancelled"]).astype(object)
    cancelled = [each.lower().startswith("cancel") for each in cells["schedule_relationship"]]
    unobserved = (cells["actual_end"] == "") & first["ran"].eq(True) & np.logical_not(cancelled)
    skipped = there & (text(last, "status") == "skip")
    reasons = {
        "its last stop was skipped": skipped,
        "its visits end before its last stop": ~there & (expected != ""),
    }
    tally.notes += Counter(
        {f"with no arrival: {why}": int((unobserved & hit).sum()) for why, hit in reasons.items()}
    )
