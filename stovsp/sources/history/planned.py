"""What a GTFS feed adds to records: the timetable, terminals, blocks and the time zone."""

import datetime
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.places import Places
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.sources.files.clocks import utc_offset, zone_named
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import Reading
from stovsp.sources.files.unread import Slips
from stovsp.sources.gtfs.days import TERMINAL_METRES, busiest
from stovsp.sources.gtfs.feed import open_feed
from stovsp.sources.gtfs.terminals import stop_points, terminals
from stovsp.sources.gtfs.trips import Filters, call_times, frequencies, read_trips
from stovsp.sources.history.calls import Calls

_DAY = 24 * 3600
_INFO = Form(("feed_version",), lenient=True, slips_only=Slips.SPELLING)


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
        self._spans = frequencies(feed)
        self.by_headway = frozenset(self._spans)
        self.several_modes = frame["mode"].nunique() > 1
        zones = map(zone_named, filter(None, feed.table("agency")["agency_timezone"]))
        self.zone = zone or next(zones, None)
        # Ends come first, so that terminals are named as `import gtfs` names them.
        self._stop_points = stop_points(table := feed.table("stops"))
        stops = dict.fromkeys([*busiest(frame), *table["stop_id"]])
        self._terminal, self._points, _ = terminals(feed, stops, TERMINAL_METRES)
        self._services: dict[int, set[str]] = {}

    def runs_on(self, trip: Trip, ordinal: int) -> bool:
        if ordinal not in self._services:
            self._services[ordinal] = self.feed.services(datetime.date.fromordinal(ordinal))
        return trip.service in self._services[ordinal]

    @cached_property
    def version(self) -> str:
        return str(next(iter(self.feed.table("feed_info", _INFO)["feed_version"]), ""))

    def starting(self, route: str, start: float, direction: str) -> list[str]:
        """The trips, of any date, that leave at this time of day, or else by frequency may."""
        found = self._by_start.get((route, round(start) % _DAY)) or [
            name
            for name in self._by_start.get((route, None), ())
            if any(first <= start < last for first, last, _ in self._spans[name])
        ]
        ways = ("", direction)
        return [name for name in found if not direction or self.trips[name].direction_id in ways]

    @cached_property
    def _by_start(self) -> dict[tuple[str, int | None], list[str]]:
        found = defaultdict(list)
        for name, trip in self.trips.items():
            found[trip.route, None if name in self.by_headway else trip.start % _DAY].append(name)
        return found

    def time(self, seconds: float, date: float) -> str:
        """A time on the service day's clock. Its offset tells it from one on the wall."""
        text = clock_text(seconds / 60)
        if self.zone is None or np.isnan(date):
            return text
        offset = round(utc_offset(self.zone, date, 12 * 60))
        return f"{text}{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"

    def cells(self, trip_id: str, date: float, shift: int = 0) -> dict[str, str]:
        """What the feed says of a trip, as a row of records. Its times are `shift` seconds on."""
        trip = self.trips[trip_id]
        return {
            "start": self.time(trip.start + shift, date),
            "end": self.time(trip.end + shift, date),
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
        """From the trip's first timed stop to its last, as its task runs."""
        rows, columns = self._stop_times
        own = rows[trip_id]
        timed = np.flatnonzero(np.isfinite(columns[2][own]) & (columns[0][own] != ""))
        stops, sequences, *times = (column[own[timed[0] : timed[-1] + 1]] for column in columns)
        # Some feeds restart the clock at midnight.
        arrivals, departures = (
            t + _DAY * (t < self.trips[trip_id].start - _DAY / 2) for t in times
        )
        return Calls(
            stops.tolist(),
            sequences.tolist(),
            arrivals.tolist(),
            departures.tolist(),
            self._terminal,
            self._stop_points,
        )

    @cached_property
    def _stop_times(self) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        table = self.feed.table("stop_times") if self._kept is None else self._kept
        table = table.where(np.argsort(table.floats("stop_sequence"), kind="stable"))
        rows = pd.Series(table["trip_id"]).groupby(table["trip_id"]).indices
        seconds = (np.rint(60 * minutes) for minutes in call_times(table))
        return rows, [table["stop_id"], table.floats("stop_sequence"), *seconds]
