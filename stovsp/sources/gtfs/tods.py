"""The files of TODS 2.1, which add to a feed what its vehicles and drivers do between trips."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.moves import Spot, moves
from stovsp.problem.schedule import unused_name
from stovsp.sources.files.times import DAY
from stovsp.sources.gtfs.block_ids import Named
from stovsp.sources.gtfs.copies import Copy
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.rewrite import Edits, Row, date_text, time_text
from stovsp.sources.gtfs.run_events import Key, Leg, key_of, run_events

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
        self.route = unused_name("deadheads", self.taken["route"])
        self.stops: dict[Spot, str] = {}
        self.labels: dict[str, str] = {}
        self.services: dict[tuple[int, ...], str] = {}

    def edits(self, named: Sequence[Named], copies: Mapping[str, list[Copy]]) -> Edits:
        forms = [copy for each in copies.values() for copy in each]
        self.taken["trip"] = {*self.feed.table("trips")["trip_id"], *(c.id for c in forms)}
        self.taken["service"] = self.feed.service_ids() | {c.service for c in forms}
        for each in named:
            moved: dict[Key, Leg] = {}
            services = self._runs(each, moved)
            self._duties(each, forms, moved)
            for copy in forms:
                if copy.task in each.block_of and copy.block == each.block_of[copy.task]:
                    known = services[copy.block].get(copy.service, frozenset())
                    services[copy.block][copy.service] = known | copy.dates
            self._assign(each, services)
        if self.rows["trips_supplement"]:
            agency = next(iter(self.feed.table("agency")["agency_id"]), "")
            self._add("routes_supplement", self.route, agency, "Not in service", "3")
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
        duties = sum(row["event_type"] == "Sign On" for row in self.rows["run_events"])
        return counts | {"vehicles": len(self.labels)} | ({"duties": duties} if duties else {})

    def _add(self, name: str, *cells: str) -> None:
        self.rows[name].append(dict(zip(_COLUMNS[name], cells, strict=True)))

    def _runs(self, named: Named, legs: dict[Key, Leg]) -> dict[str, dict[str, frozenset[int]]]:
        """Adds a trip for each move, to `legs` too. Returns each block's services and dates."""
        blocking = named.blocking
        stops = blocking.tasks.set_index("task_id")[["origin", "destination"]].to_dict()
        used: dict[str, dict[str, frozenset[int]]] = defaultdict(dict)
        for dated in blocking.schedules:
            assert dated.day is not None
            for move in moves(dated.day, dated.schedule):
                # No time may be negative, so a run before midnight is of the date before.
                eve = bool(round(60 * move.start) < 0)
                block = named.block_of[move.task]
                service = self._service(blocking.dates, eve)
                if not eve:
                    used[block][service] = blocking.dates
                wanted = f"{move.task}_{move.kind}_{date_text(min(blocking.dates))}"
                trip = unused_name(wanted, self.taken["trip"])
                self._add("trips_supplement", self.route, service, trip, block, move.kind)
                origin, destination = (
                    stops[what][name] if what in stops else self._stop(dated.day, what, name)
                    for what, name in move.spots
                )
                legs[key_of(move)] = Leg(origin, destination, trip, block)
                for i, stop in enumerate((origin, destination)):
                    time = time_text(move.start + i * move.minutes + DAY * eve)
                    self._add("stop_times_supplement", trip, time, time, stop, str(i + 1))
        return used

    def _duties(self, named: Named, forms: list[Copy], moved: Mapping[Key, Leg]) -> None:
        blocking, taken = named.blocking, set[str]()
        stops = blocking.tasks.set_index("task_id")[["origin", "destination"]].to_dict("index")
        trips = {
            copy.task: Leg(**stops[copy.task], trip=copy.id, block=copy.block)
            for copy in forms
            if copy.task in stops and min(blocking.dates) in copy.dates
        }
        for duties in filter(None, (dated.duties for dated in blocking.schedules)):
            for name, duty in duties.by_name.items():
                run = unused_name(name, taken)
                for number, event in enumerate(run_events(duties, duty, trips, moved), 1):
                    eve, leg = bool(round(60 * event.start) < 0), event.leg
                    start, end = (time_text(time + DAY * eve) for time in (event.start, event.end))
                    what = str(number), leg.block, "Operator", event.type, leg.trip
                    where = leg.origin, start, leg.destination, end
                    self._add("run_events", self._service(blocking.dates, eve), run, *what, *where)

    def _service(self, dates: frozenset[int], eve: bool) -> str:
        """One that runs on `dates`, or on the `eve` of each."""
        own = tuple(sorted(date - eve for date in dates))
        if own not in self.services:
            wanted = f"deadheads_{date_text(own[0])}"
            self.services[own] = unused_name(wanted, self.taken["service"])
            for date in own:
                self._add("calendar_dates_supplement", self.services[own], date_text(date), "1")
        return self.services[own]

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

    def _assign(self, named: Named, services: Mapping[str, Mapping[str, frozenset[int]]]) -> None:
        vehicles = defaultdict(set)
        taken = set[str]()
        for dated in named.blocking.schedules:
            schedule = dated.schedule
            ids = schedule.task_ids if schedule.vehicle_ids is None else schedule.vehicle_ids
            for run in schedule.runs:
                vehicle = unused_name(ids[run[0]], taken)
                about = (schedule.vehicle_type, schedule.depot)
                label = ", ".join(c[run[0]] for c in about if c is not None and c[run[0]])
                self.labels[vehicle] = label if self.labels.get(vehicle, label) == label else ""
                for task in schedule.task_ids[run]:
                    vehicles[named.block_of[task]].add(vehicle)
        one = {block: min(each) for block, each in vehicles.items() if block and len(each) == 1}
        if left := sorted(vehicles.keys() - one.keys()):
            log.warning(
                "%d block(s) that stay as in the feed get no vehicle, as they have no id or "
                "several vehicles run their parts: first %r",
                len(left),
                left[0],
            )
        for date in sorted(named.blocking.dates):
            for block, vehicle in one.items():
                for service in (name for name, dates in services[block].items() if date in dates):
                    self._add("vehicle_assignments", date_text(date), service, block, vehicle)
