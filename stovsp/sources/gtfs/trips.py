"""The trips of a feed: where and when each begins and ends, with frequencies spelled out."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stovsp.errors import InputError, nearest
from stovsp.problem.sizes import MAX_TASKS
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.table import Table
from stovsp.sources.files.times import DAY, clock_minutes
from stovsp.sources.gtfs.feed import TIMES, Feed
from stovsp.sources.gtfs.modes import mode_of

# For each trip with frequencies: (first start, end, headway) in seconds. The end is exclusive.
Spans = dict[str, list[tuple[int, int, int]]]


@dataclass(frozen=True)
class Filters:
    """Routes go by id or short name, agencies by id or name, and modes by name or route type."""

    routes: Sequence[str] = ()
    agencies: Sequence[str] = ()
    modes: Sequence[str] = ()


def run_id(trip: str, minutes: float) -> str:
    """The task id of one run of a trip that has frequencies."""
    return f"{trip}@{clock_text(minutes)}"


def read_trips(
    feed: Feed, services: Collection[str], filters: Filters, stop_times: Table | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each usable trip of these services, indexed by its id, and one for each call.

    `stop_times` is that table of the feed, if it has been read already.
    """
    table = feed.table("trips")
    unlisted = ~table.among("service_id", feed.service_ids())
    feed.notes.count(table, unlisted, "service_id", "trip(s) whose service is in no calendar")
    keep = table.among("service_id", services)
    repeated = pd.Series(table["trip_id"]).duplicated().to_numpy() | (table["trip_id"] == "")
    # Whichever date its second row is for, a repeated id casts doubt on the first.
    doubted = repeated & pd.Series(table["trip_id"]).isin(table["trip_id"][keep]).to_numpy()
    feed.notes.count(table, doubted, "trip_id", "trip(s) with a blank or repeated id, skipped")
    table = table.where(keep & ~repeated)
    routes = _routes(feed, set(table["route_id"]), filters)
    table = table.where(table.among("route_id", routes))
    ends, calls = _ends(feed, table["trip_id"], stop_times)
    keep = np.isfinite(ends["start"] + ends["end"]) & (ends["end"] >= ends["start"])
    feed.notes.count(table, ~keep, "trip_id", "trip(s) without two timed stops in order, skipped")
    columns = {name: table[name] for name in ("service_id", "block_id", "route_id", "shape_id")}
    columns |= ends | {"headsign": table["trip_headsign"]}
    columns["mode"] = table.convert("route_id", routes.__getitem__, object)
    return pd.DataFrame(columns, index=pd.Index(table["trip_id"], dtype=object))[keep], calls


def operator_of(feed: Feed, routes: Iterable[str]) -> dict[str, str]:
    """The rule `operator`, if one agency runs all these routes."""
    names = feed.table("agency").lookup("agency_id", "agency_name")
    owner = feed.table("routes").lookup("route_id", "agency_id")
    found = {names.get(owner.get(route, ""), "") for route in routes}
    found = set(names.values()) if len(feed.table("agency")) == 1 else found
    return {"operator": name} if len(found) == 1 and (name := found.pop()) else {}


def _routes(feed: Feed, used: set[str], filters: Filters) -> dict[str, str]:
    """The mode of each route that passes the filters."""
    table = feed.table("routes")
    agency = feed.table("agency")
    modes = np.array([mode_of(kind) for kind in table.floats("route_type")], dtype=object)
    names = agency.lookup("agency_id", "agency_name")
    owner = np.where(
        (table["agency_id"] == "") & (len(agency) == 1), next(iter(names), ""), table["agency_id"]
    )
    keep = np.ones(len(table), dtype=bool)
    for option, wanted, columns in (
        ("route", filters.routes, (table["route_id"], table["route_short_name"])),
        ("agency", filters.agencies, (owner, [names.get(each, "") for each in owner])),
        ("mode", filters.modes, (modes, table["route_type"])),
    ):
        folded = [
            np.array([text.casefold() for text in column], dtype=object) for column in columns
        ]
        chosen = np.full(len(table), not wanted)
        for word in wanted:
            # An id goes before a name that happens to be spelled like it.
            match = next((m for column in folded if (m := column == word.casefold()).any()), None)
            if match is None:
                known = {text for column in columns for text in column if text}
                raise InputError(f"{feed.path}: has no {option} {word!r}{nearest(word, known)}")
            chosen |= match
        keep &= chosen
    unlisted = dict.fromkeys(used - set(table["route_id"]) if filters == Filters() else (), "bus")
    return unlisted | dict(zip(table["route_id"][keep], modes[keep], strict=True))


def _ends(
    feed: Feed, trips: np.ndarray, stop_times: Table | None
) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
    table = feed.table("stop_times") if stop_times is None else stop_times
    number = {trip: i for i, trip in enumerate(trips)}
    trip = table.convert("trip_id", lambda name: number.get(name, -1), int)
    table, trip = table.where(trip >= 0), trip[trip >= 0]
    sequence = table.floats("stop_sequence")
    unnumbered = np.isin(trip, trip[np.isnan(sequence)])
    why = "stop time(s) without a sequence, taken in file order"
    feed.notes.count(table, np.isnan(sequence), "stop_sequence", why)
    order = np.lexsort((np.where(unnumbered, 0, sequence), trip))
    order = order[~_fused(feed, table, trip, sequence)[order]]
    table, trip = table.where(order), trip[order]
    arrival, departure = call_times(table)
    usable = np.isfinite(arrival) & (table["stop_id"] != "")
    outer = (np.diff(trip, prepend=-1) != 0) | (np.diff(trip, append=-1) != 0)
    why = "trip end(s) without a time or stop, moved to the nearest timed stop"
    feed.notes.count(table, outer & ~usable, "trip_id", why)
    timed = np.flatnonzero(usable)
    first, last = (timed[np.diff(trip[timed], **{side: -1}) != 0] for side in ("prepend", "append"))
    first, last = first[first < last], last[first < last]
    wrapped = arrival[last] - departure[first] < -DAY / 2
    why = "trip(s) whose clock restarts at midnight, carried past 24:00"
    feed.notes.count(table.where(last), wrapped, "arrival_time", why)
    ends = {}
    for name, blank, values in (
        ("start", np.nan, departure[first]),
        ("end", np.nan, arrival[last] + DAY * wrapped),
        ("stand_before", 0, np.maximum(departure - arrival, 0)[first].round(7)),
        ("stand_after", 0, np.maximum(departure - arrival, 0)[last].round(7)),
        ("origin", "", table["stop_id"][first]),
        ("destination", "", table["stop_id"][last]),
    ):
        ends[name] = np.full(len(trips), blank, dtype=values.dtype)
        ends[name][trip[first]] = values
    early = arrival < ends["start"][trip] - DAY / 2, departure < ends["start"][trip] - DAY / 2
    times = np.where(usable, [arrival + DAY * early[0], departure + DAY * early[1]], np.nan)
    return ends, _calls(table, times, first, last)


def _fused(feed: Feed, table: Table, trip: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """The rows of trips whose sequence begins twice, as when two trips share an id."""
    rows = pd.DataFrame({"trip": trip, "sequence": sequence})
    again = rows.duplicated().to_numpy() & np.isfinite(sequence)
    if not again.any():
        return again
    rows = rows.assign(**{column: table[column] for column in ("stop_id", *TIMES)})
    again &= ~rows.duplicated().to_numpy()
    low, high = (rows.groupby("trip")["sequence"].transform(end) for end in ("min", "max"))
    begins = again & (sequence == low.to_numpy()) & (low < high).to_numpy()
    fused = np.isin(trip, trip[begins])
    why = "trip(s) whose stop_sequence begins twice, as if two shared the id"
    feed.notes.count(table, begins, "trip_id", why)
    why = "stop time(s) with a repeated sequence, taken in file order"
    feed.notes.count(table, again & ~fused, "trip_id", why)
    return fused


def _calls(table: Table, times: np.ndarray, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
    """A row for each stop of each trip, with NaN for a time at which no rider gets `off` or `on`.

    Stops without a time are spread evenly between their neighbours.
    """
    row = np.arange(len(table))
    timed = pd.Series(row).where(np.isfinite(times[0]))
    before, after = (each.fillna(0).to_numpy(int) for each in (timed.ffill(), timed.bfill()))
    share = (row - before) / np.maximum(after - before, 1)
    between = times[1, before] + share * (times[0, after] - times[1, before])
    off, on = np.where(np.isnan(times), between, times)
    off[first], on[last] = np.nan, np.nan
    for time, column in ((off, "drop_off_type"), (on, "pickup_type")):
        time[table[column] == "1"] = np.nan
    begins, ends = np.isin(row, first), np.isin(row, last)
    columns = {"trip_id": table["trip_id"], "stop_id": table["stop_id"]}
    calls = pd.DataFrame(columns, dtype=object).assign(off=off, on=on, outer=begins | ends)
    return calls[np.cumsum(begins) > np.cumsum(ends) - ends]


def stop_time(text: str) -> float:
    """In minutes. Some feeds write 8:05:00 as 8:5:0."""
    return clock_minutes(re.sub(r":(\d)\b", r":0\1", text))


def call_times(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The arrivals and departures of stop_times.txt. Each stands in where the other is blank."""
    arrival, departure = (table.convert(column, stop_time) for column in TIMES)
    arrival = np.where(np.isnan(arrival), departure, arrival)
    return arrival, np.where(np.isnan(departure), arrival, departure)


def frequencies(feed: Feed) -> Spans:
    table = feed.table("frequencies")
    first, last = (np.rint(60 * table.convert(c, stop_time)) for c in ("start_time", "end_time"))
    last += 60 * DAY * (last < first)
    headway = np.rint(table.floats("headway_secs"))
    usable = np.isfinite(first + last) & (headway >= 1) & (headway < 1e9)
    feed.notes.count(
        table, ~usable, "trip_id", "frequency row(s) without times or a headway, skipped"
    )
    spans: Spans = {}
    for row in np.flatnonzero(usable):
        span = int(first[row]), int(max(last[row], first[row] + 1)), int(headway[row])
        spans.setdefault(table["trip_id"][row], []).append(span)
    return spans


def runs(trips: pd.DataFrame, spans: Spans, source: str) -> pd.DataFrame:
    """A row for each task. `trip_id` is the feed's trip, and `shift` the minutes it is moved by."""
    count = sum(
        sum(len(range(*span)) for span in spans[trip]) if trip in spans else 1
        for trip in trips.index
    )
    if count > MAX_TASKS:
        raise InputError(
            f"{source}: {count:,} trips with frequencies expanded, and the limit is {MAX_TASKS:,}. "
            "Choose some with --route, --agency or --mode"
        )
    rows: list[tuple[str, str, float]] = []
    for trip, start in trips["start"].items():
        starts = sorted({second for span in spans.get(trip, ()) for second in range(*span)})
        each_run = [(run_id(trip, second / 60), trip, second / 60 - start) for second in starts]
        rows += each_run or [(trip, trip, 0.0)]
    tasks = pd.DataFrame(rows, columns=["task_id", "trip_id", "shift"], dtype=object)
    tasks = tasks.drop_duplicates("task_id").astype({"shift": float}).join(trips, on="trip_id")
    for column in ("start", "end"):
        tasks[column] = np.rint(60 * (tasks[column] + tasks["shift"])) / 60
    return tasks
