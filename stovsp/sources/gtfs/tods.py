"""The files of TODS 2.1, which add to a feed what its vehicles and drivers do between trips."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from zoneinfo import ZoneInfo

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.moves import Spot
from stovsp.problem.schedule import unused_name
from stovsp.sources.files.clocks import utc_offset, zone_named
from stovsp.sources.files.reader import plain_name
from stovsp.sources.files.times import DAY
from stovsp.sources.gtfs.block_ids import Named
from stovsp.sources.gtfs.copies import Copy
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.rewrite import Edits, Row, date_text, time_text
from stovsp.sources.gtfs.run_events import Leg, key_of, run_events
from stovsp.sources.gtfs.tods_checks import (
    Run,
    When,
    vehicles_of,
    warn_of_nights,
    warn_of_overlapping_runs,
)

log = logging.getLogger(__name__)

_COLUMNS = {
    "routes_supplement": ("route_id", "agency_id", "route_long_name", "route_type"),
    "stops_supplement": ("stop_id", "stop_name", "stop_lat", "stop_lon", "TODS_location_type"),
    "calendar_dates_supplement": ("service_id", "date", "exception_type"),
    "trips_supplement": ("route_id", "service_id", "trip_id", "block_id", "TODS_trip_type"),
    "stop_times_supplement": (
        "trip_id", "arrival_time", "departure_time", "stop_id", "stop_sequence",
    ),
    "vehicles": ("vehicle_id", "vehicle_label"),
    "vehicle_assignments": ("date", "service_id", "block_id", "vehicle_id"),
    "run_events": (
        "service_id", "run_id", "event_sequence", "block_id", "job_type", "event_type", "trip_id",
        "start_location", "start_time", "end_location", "end_time",
    ),
}  # fmt: skip
_UTC = ZoneInfo("UTC")
_COUNTED = {
    "pull-out": "pull_outs",
    "pull-back": "pull_ins",
    "deadhead": "empty_runs",
    "charging": "charging_stops",
}


class Supplement:
    """Gathers the rows. New ids stay apart from the feed's."""

    def __init__(self, feed: Feed) -> None:
        if had := [member for name in _COLUMNS if (member := feed.member(name))]:
            raise InputError(f"{feed.path}: already has {had[0]}; name the feed that you imported")
        self.feed = feed
        self.rows: dict[str, list[Row]] = {name: [] for name in _COLUMNS}
        self.taken = {kind: set(feed.table(f"{kind}s")[f"{kind}_id"]) for kind in ("stop", "route")}
        self.routes: dict[str, str] = {}  # by mode
        self.zone = zone_named(next(iter(feed.table("agency")["agency_timezone"]), ""))
        self.stops: dict[Spot, str] = {}
        self.labels: dict[str, str] = {}
        self.services: dict[frozenset[int], str] = {}
        self.duties = 0

    def edits(self, named: Sequence[Named], copies: Mapping[str, list[Copy]]) -> Edits:
        forms = [copy for each in copies.values() for copy in each]
        self.taken["trip"] = {*self.feed.table("trips")["trip_id"], *(c.id for c in forms)}
        self.taken["service"] = self.feed.service_ids() | {c.service for c in forms}
        blocks = {*self.feed.table("trips")["block_id"], *(c.block for c in forms)}
        self.taken["block"] = blocks
        for each in named:
            runs = self._runs(each)
            self._duties(each, forms, runs)
            self._assign(each, forms, runs)
            warn_of_overlapping_runs(each, runs)
        warn_of_nights(named)
        for vehicle, label in sorted(self.labels.items()):
            self._add("vehicles", vehicle, label)
        return {
            name: (_COLUMNS[name], partial(lambda rows, _: rows, rows))
            for name, rows in self.rows.items()
            if rows
        }

    def counts(self) -> dict[str, int]:
        kinds = [row["TODS_trip_type"] for row in self.rows["trips_supplement"]]
        counts = {key: kinds.count(kind) for kind, key in _COUNTED.items()}
        counts["vehicles"] = len(self.labels)
        return counts | ({"duties": self.duties} if self.duties else {})

    def _add(self, name: str, *cells: str) -> None:
        self.rows[name].append(dict(zip(_COLUMNS[name], cells, strict=True)))

    def _runs(self, named: Named) -> list[Run]:
        """Adds a trip for each move."""
        blocking = named.blocking
        tasks = blocking.tasks.set_index("task_id")
        stops = tasks[["origin", "destination"]].to_dict()
        eve_blocks = cache(lambda block: block and unused_name(f"{block}_eve", self.taken["block"]))
        runs = []
        for dated, move in ((each, move) for each in blocking.schedules for move in each.moves):
            assert dated.day is not None
            route = self._route(tasks["mode"][move.task], tasks["route_id"][move.task])
            origin, destination = (
                stops[what][name] if what in stops else self._stop(dated.day, what, name)
                for what, name in move.spots
            )
            for when in self._whens(blocking.dates, move.start):
                block = named.block_of[move.task]
                # On the date before, the block's own id may be another vehicle's.
                block = eve_blocks(block) if when.later else block
                wanted = f"{move.task}_{move.kind}_{date_text(min(when.dates) + bool(when.later))}"
                trip, service = unused_name(wanted, self.taken["trip"]), self._service(when.dates)
                self._add("trips_supplement", route, service, trip, block, move.kind)
                for i, stop in enumerate((origin, destination)):
                    time = time_text(move.start + i * move.minutes + when.later)
                    self._add("stop_times_supplement", trip, time, time, stop, str(i + 1))
                runs.append(Run(move, when, Leg(origin, destination, trip, block)))
        return runs

    def _whens(self, dates: frozenset[int], start: float) -> list[When]:
        """No time may be negative, so what starts before midnight is of the date before.

        That date is an hour longer or shorter if the clocks change in the night.
        """
        if round(60 * start) >= 0:
            return [When(dates, 0)]
        eves = defaultdict(set)
        for date in sorted(dates):
            before, after = (utc_offset(self.zone or _UTC, d, DAY / 2) for d in (date - 1, date))
            eves[DAY + before - after].add(date - 1)
        return [When(frozenset(own), minutes) for minutes, own in eves.items()]

    def _route(self, mode: str, like: str) -> str:
        """That of a mode's empty runs. It has the agency and the type of the route `like`."""
        if mode not in self.routes:
            wanted = "deadheads" if mode == "bus" else f"deadheads_{plain_name(mode)}"
            route = self.routes[mode] = unused_name(wanted, self.taken["route"])
            table, agencies = self.feed.table("routes"), self.feed.table("agency")["agency_id"]
            agency = table.lookup("route_id", "agency_id").get(like) or next(iter(agencies), "")
            kind = table.lookup("route_id", "route_type").get(like) or "3"
            self._add("routes_supplement", route, agency, "Not in service", kind)
        return self.routes[mode]

    def _duties(self, named: Named, forms: list[Copy], runs: list[Run]) -> None:
        blocking, taken = named.blocking, set[str]()
        stops = blocking.tasks.set_index("task_id")[["origin", "destination"]].to_dict("index")
        trips = {
            copy.task: Leg(**stops[copy.task], trip=copy.id, block=copy.block)
            for copy in forms
            if copy.task in stops and min(blocking.dates) in copy.dates
        }
        moved = {key_of(run.move): run.leg for run in runs}
        on_eve = {(moved[key_of(run.move)], run.when): run.leg for run in runs}
        for duties in filter(None, (dated.duties for dated in blocking.schedules)):
            for name, duty in duties.by_name.items():
                own = unused_name(name, taken)
                for number, event in enumerate(run_events(duties, duty, trips, moved), 1):
                    for when in self._whens(blocking.dates, event.start):
                        leg = on_eve.get((event.leg, when), event.leg)
                        run = f"{own}_eve" if when.later else own
                        start, end = (time_text(t + when.later) for t in (event.start, event.end))
                        what = str(number), leg.block, "Operator", event.type, leg.trip
                        where = leg.origin, start, leg.destination, end
                        self._add("run_events", self._service(when.dates), run, *what, *where)
            self.duties += len(duties)

    def _service(self, dates: frozenset[int]) -> str:
        if dates not in self.services:
            wanted = f"deadheads_{date_text(min(dates))}"
            self.services[dates] = unused_name(wanted, self.taken["service"])
            for date in sorted(dates):
                self._add("calendar_dates_supplement", self.services[dates], date_text(date), "1")
        return self.services[dates]

    def _stop(self, day: Day, what: str, place: str) -> str:
        """A place may be a station, at which no trip can call, so each gets a stop of its own."""
        if (what, place) not in self.stops:
            stop = self.stops[what, place] = unused_name(f"{what}_{place}", self.taken["stop"])
            table = self.feed.table("stops")
            known = day.places.geographic and day.places.points
            name = next(iter(table["stop_name"][table["stop_id"] == place]), "") or place
            lat, lon = map(str, known[place]) if known and place in known else ("", "")
            self._add("stops_supplement", stop, name, lat, lon, what)
        return self.stops[what, place]

    def _assign(self, named: Named, forms: list[Copy], runs: list[Run]) -> None:
        """A vehicle for each block, on each date and service that has a trip or a run of it."""
        vehicle_of = vehicles_of(named)
        self._label(named, vehicle_of)
        vehicles = defaultdict(set)
        dates: dict[tuple[str, str], frozenset[int]] = defaultdict(frozenset)
        for copy in forms:
            if copy.block == named.block_of.get(copy.task):
                vehicles[copy.block].add(vehicle_of[copy.task])
                dates[copy.block, copy.service] |= copy.dates & named.blocking.dates
        for run in runs:
            vehicles[run.leg.block].add(vehicle_of[run.move.task])
            dates[run.leg.block, self._service(run.when.dates)] = run.when.dates
        one = {block: min(each) for block, each in vehicles.items() if block and len(each) == 1}
        if left := sorted(vehicles.keys() - one.keys()):
            log.warning(
                "%d block(s) that stay as in the feed get no vehicle, as they have no id or "
                "several vehicles run their parts: first %r",
                len(left),
                left[0],
            )
        rows = ((date, *key) for key, own in dates.items() if key[0] in one for date in own)
        for date, block, service in sorted(rows):
            self._add("vehicle_assignments", date_text(date), service, block, one[block])

    def _label(self, named: Named, vehicle_of: Mapping[str, str]) -> None:
        """With its type and garage, unless another schedule gives the vehicle others."""
        for schedule in (dated.schedule for dated in named.blocking.schedules):
            about = [c for c in (schedule.vehicle_type, schedule.depot) if c is not None]
            for first in schedule.first:
                vehicle = vehicle_of[schedule.task_ids[first]]
                label = ", ".join(column[first] for column in about if column[first])
                self.labels[vehicle] = label if self.labels.get(vehicle, label) == label else ""
