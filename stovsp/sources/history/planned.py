"""What a GTFS feed adds to records: the timetable, terminals, blocks and the time zone."""

import datetime
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.places import Places
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.sources.files.clocks import zone_named
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.gtfs.days import TERMINAL_METRES, busiest
from stovsp.sources.gtfs.feed import open_feed
from stovsp.sources.gtfs.terminals import terminals
from stovsp.sources.gtfs.trips import Filters, call_times, frequencies, read_trips
from stovsp.sources.history.records import vehicle_ids

LENT = "kept, with no vehicle id: given the vehicle seen on its block"
BY_BLOCK = "kept, with no vehicle id: its block stands in for the vehicle"


class Trip(NamedTuple):
    """A trip of the feed. `start` and `end` are seconds on the service day's clock."""

    service: str
    route: str
    direction_id: str
    block: str
    mode: str
    start: int
    end: int
    origin: str
    destination: str


class Calls(NamedTuple):
    """A trip's stops in order. Times are in seconds, and NaN at a stop that has none."""

    stops: list[str]
    sequences: list[float]
    arrivals: list[float]
    departures: list[float]


class Planned:
    """A feed, read once. `zone` overrides its agency's.

    To `keep_stop_times` takes memory, but saves reading them again for the first `calls`.
    """

    def __init__(
        self, path: Path, reading: Reading, zone: ZoneInfo | None, keep_stop_times: bool = False
    ) -> None:
        self.feed = feed = open_feed(path, reading)
        self._kept = feed.table("stop_times") if keep_stop_times else None
        frame, _ = read_trips(feed, feed.service_ids(), Filters(), self._kept)
        if frame.empty:
            raise InputError(f"{path}: has no usable trip; {feed.coverage()}")
        direction = feed.table("trips").lookup("trip_id", "direction_id")
        self.trips = {
            t.Index: Trip(
                t.service_id, t.route_id, direction[t.Index], t.block_id, t.mode,
                round(60 * t.start), round(60 * t.end), t.origin, t.destination,
            )
            for t in frame.itertuples()
        }  # fmt: skip
        self.by_headway = frozenset(frequencies(feed))
        self.several_modes = frame["mode"].nunique() > 1
        zones = map(zone_named, filter(None, feed.table("agency")["agency_timezone"]))
        self.zone = zone or next(zones, None)
        # Ends come first, so that terminals are named as `import gtfs` names them.
        stops = dict.fromkeys([*busiest(frame), *feed.table("stops")["stop_id"]])
        self._terminal, self._points, _ = terminals(feed, stops, TERMINAL_METRES)
        self._services: dict[int, set[str]] = {}

    def runs_on(self, trip: Trip, ordinal: int) -> bool:
        if ordinal not in self._services:
            self._services[ordinal] = self.feed.services(datetime.date.fromordinal(ordinal))
        return trip.service in self._services[ordinal]

    def cells(self, trip_id: str, shift: int = 0) -> dict[str, str]:
        """What the feed says of a trip, as a row of records. Its times are `shift` seconds on."""
        trip = self.trips[trip_id]
        return {
            "start": clock_text((trip.start + shift) / 60),
            "end": clock_text((trip.end + shift) / 60),
            "origin": trip.origin,
            "destination": trip.destination,
            "route": trip.route,
            "direction_id": trip.direction_id,
            "vehicle_type": trip.mode if self.several_modes else "",
            "block_id": trip.block,
        }

    def at_terminals(self, stops: np.ndarray) -> np.ndarray:
        return np.array([self._terminal.get(stop, stop) for stop in stops], dtype=object)

    def places(self, tasks: Timetable, depot: str | None) -> Places:
        used = {*tasks.origin, *tasks.destination, depot or ""} & self._points.keys()
        return Places({place: self._points[place] for place in sorted(used)}, True)

    def calls(self, trip_id: str) -> Calls:
        rows, columns = self._stop_times
        return Calls(*(column[rows[trip_id]].tolist() for column in columns))

    @cached_property
    def _stop_times(self) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        table = self.feed.table("stop_times") if self._kept is None else self._kept
        table = table.where(np.argsort(table.floats("stop_sequence"), kind="stable"))
        rows = pd.Series(table["trip_id"]).groupby(table["trip_id"]).indices
        seconds = (np.rint(60 * minutes) for minutes in call_times(table))
        return rows, [table["stop_id"], table.floats("stop_sequence"), *seconds]


def vehicles_or_blocks(
    table: Table, date: np.ndarray, start: np.ndarray, tally: Tally
) -> np.ndarray:
    """Fill each blank vehicle from the trip before in its block, or after, or with the block."""
    vehicle, block = vehicle_ids(table, "vehicle"), table["block_id"]
    lacking = (vehicle == "") & (block != "")
    if not lacking.any():
        return vehicle
    frame = pd.DataFrame({"id": pd.Series(vehicle).mask(vehicle == ""), "at": start})
    frame = frame.assign(block=block, date=date).sort_values("at", kind="stable")
    frame["id"] = frame.groupby(["date", "block"])["id"].ffill()
    lent = frame.groupby(["date", "block"])["id"].bfill().sort_index().to_numpy(dtype=object)
    alone = pd.isna(lent)
    tally.notes += Counter(
        {LENT: int((lacking & ~alone).sum()), BY_BLOCK: int((lacking & alone).sum())}
    )
    return np.where(lacking, np.where(alone, "block " + block, lent), vehicle)
