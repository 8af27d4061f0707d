"""Fill in performed trips from their stop visits and from the feed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import clock_minutes, read_times, service_dates
from stovsp.sources.history import trips
from stovsp.sources.history.calls import Calls
from stovsp.sources.history.lending import vehicles_or_blocks
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.records import flagged, tides_cells
from stovsp.sources.history.scheduled import Scheduled
from stovsp.sources.history.visits import PERFORMED, trip_ends

# Beside visits or a feed, `trips_performed` needs only its key.
FORM = replace(
    trips.FORM,
    required=("date", PERFORMED),
    optional=tuple(name for name in trips.FORM.columns if name not in ("date", PERFORMED)),
)
_DAY = 24 * 3600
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
    scheduled = Scheduled(planned, reading) if planned else None
    for table, key in zip(tables, keys, strict=True):
        cells = tides_cells(table, FORM, context)
        for name in ("trip_id_scheduled", PERFORMED):
            _fill(cells, "task_id", cells[name])
        date = key.get_level_values(0).to_numpy()
        filled = replace(table, cells=cells)
        known = scheduled.known(filled, date) if scheduled else {}
        if ends:
            _from_visits(cells, [end.reindex(key) for end in ends], known, planned, context, tally)
        if scheduled:
            scheduled.put_on_the_feeds_day(filled, known, date)
        for name, values in known.items():
            _fill(cells, name, values)
        if "trip_id_scheduled" not in table:  # a blank one would mark a trip as unplanned
            del cells["trip_id_scheduled"]
        _check_timetable(filled, planned)
        start, end = read_times(filled, ("start", "end"), "minutes", reading.date_order)
        ran = ~(_cancelled(cells) | flagged(filled, "cancelled"))
        times = np.where(ran, start.since(date), np.nan), end.since(date)
        cells["vehicle"] = vehicles_or_blocks(filled, date, times, tally)
        yield filled
    if scheduled:
        scheduled.report(tally)


def _fill(cells: dict[str, np.ndarray], name: str, values: np.ndarray) -> None:
    cells[name] = np.where(cells[name] == "", values, cells[name]).astype(object)


def _cancelled(cells: dict[str, np.ndarray]) -> np.ndarray:
    said = cells["schedule_relationship"]
    return np.array([each.lower().startswith("cancel") for each in said], dtype=bool)


def _check_timetable(table: Table, planned: Planned | None) -> None:
    if len(table) and not planned and not (table["start"].any() and table["origin"].any()):
        raise InputError(
            f"{table.name}: has no timetabled times or no stop ids. Give the GTFS feed with "
            "--feed, or the table trips_performed beside it"
        )


def _call(calls: Calls, sequence: float, stop: str, due: str) -> int | None:
    """The call that a visit is, by its number or else its timetabled time, if the stop agrees."""
    if sequence in calls.sequences:
        fitting = [calls.sequences.index(sequence)]
    elif calls.stops.count(stop) > 1:
        seconds = round(60 * clock_minutes(due), 0)
        times = enumerate(zip(calls.arrivals, calls.departures, strict=True))
        fitting = [at for at, pair in times if seconds % _DAY in (time % _DAY for time in pair)]
    else:
        return None
    fitting = [at for at in fitting if stop in ("", calls.stops[at])]
    return fitting[0] if len(fitting) == 1 else None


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
        expected = np.where(cells[place] == "", known.get(place, ""), cells[place])
        same = stop == expected
        if planned:
            same = planned.at_terminals(stop) == planned.at_terminals(expected)
        # Records that break off early must not pass for an early arrival.
        there = (same | (stop == "") | (expected == "")) & ~single
        there |= (text(end, "due") == cells[due]) & (cells[due] != "")
        if planned:
            sequence, timetabled = end["sequence"].to_numpy(), text(end, "due")
            for i in np.flatnonzero(known[place] != ""):
                calls = planned.calls(cells["task_id"][i])
                if (at := _call(calls, sequence[i], stop[i], timetabled[i])) is not None:
                    there[i] = at == calls.last * side
        for name, column in ((place, "stop_id"), (due, "due"), (actual, "actual")):
            _fill(cells, name, np.where(there, text(end, column), ""))
    # The vehicle that finished the trip is the one that its delay goes on with.
    for end in (last, first):
        for name in ("vehicle", "route", "direction_id", *context):
            _fill(cells, name, text(end, name))
    idle = first["ran"].eq(False).to_numpy()
    cells["cancelled"] = np.where(idle, "true", cells["cancelled"]).astype(object)
    unobserved = (cells["actual_end"] == "") & first["ran"].eq(True) & ~_cancelled(cells)
    skipped = there & (text(last, "status") == "skip")
    reasons = {
        "its last stop was skipped": skipped,
        "its visits end before its last stop": ~there & (expected != ""),
    }
    tally.notes += Counter(
        {f"with no arrival: {why}": int((unobserved & hit).sum()) for why, hit in reasons.items()}
    )
