"""The files of TODS 2.1, which add to a feed what its vehicles do between trips."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.schedule import NONE, Schedule, unused_name
from stovsp.problem.stops import as_run
from stovsp.sources.files.times import DAY
from stovsp.sources.gtfs.block_ids import Named
from stovsp.sources.gtfs.copies import Copy
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.rewrite import Edits, Row, date_text, time_text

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
}  # fmt: skip
_COUNTED = {
    "pull-out": "pull_outs",
    "pull-back": "pull_ins",
    "deadhead": "empty_runs",
    "charging": "charging_stops",
}
_SECOND = 1 / 60

# A garage or a charger and its place, or else a task's "origin" or "destination" and its id.
Spot = tuple[str, str]


@dataclass(frozen=True)
class Move:
    """What a vehicle does before or after `task`, in that task's block."""

    kind: str
    task: str
    spots: tuple[Spot, Spot]
    start: float
    minutes: float


def moves(day: Day, schedule: Schedule) -> Iterator[Move]:
    """A vehicle leaves its garage as late as it can, and anywhere else as soon as it can.

    All times are the timetable's, so a task that leaves late may overlap what comes before it.
    """
    graph = as_run(day.graph, schedule)
    ends = block_ends(day.graph, schedule)
    tasks = day.tasks
    links = graph.links_of(schedule)
    travel = np.zeros(len(tasks))
    travel[links.tail] = links.travel
    late = schedule.late
    for run in schedule.runs:
        home = day.rules.depot if schedule.depot is None else schedule.depot[run[0]]
        garage = ("garage", home or "")
        found = []
        for u in run:
            name = tasks.ids[u]
            v = schedule.following[u]
            before = schedule.preceding[u]
            if home and (before == NONE or ends[before]):
                found += _pull_out(day, graph, garage, u)
            here = ("destination", name)
            place = tasks.destination[u]
            now = graph.end[u]
            left = graph.pull_in[u] if ends[u] else travel[u]
            if schedule.charge_at is not None and (call := schedule.charge_at[u]):
                to, arrive, minutes = graph.stops[u][["to_minutes", "plug_in", "minutes"]].item()
                if call != place:
                    there = garage if call == home else ("charger", call)
                    kind = "pull-back" if ends[u] and there == garage else "deadhead"
                    found += [
                        Move(kind, name, (here, there), arrive - graph.stops[u]["wait"] - to, to)
                    ]
                    here, place = there, call
                found += [Move("charging", name, (here, here), arrive, minutes)] * int(minutes > 0)
                now, left = arrive + minutes, left - to
            if ends[u] and home and here != garage:
                found += [Move("pull-back", name, (here, garage), now, left)]
            elif not ends[u] and (place != tasks.origin[v] or here[0] != "destination"):
                found += [Move("deadhead", name, (here, ("origin", tasks.ids[v])), now, left)]
        trips = [(graph.start[u], graph.end[u], tasks.ids[u]) for u in run]
        # Each task that leaves late begins a stretch of the day that is checked by itself.
        stretch = dict(zip(tasks.ids[run], np.cumsum(late[run]).tolist(), strict=True))
        spans = trips + [(m.start, m.start + m.minutes, m.task) for m in found]
        for number in dict.fromkeys(stretch.values()):
            _check_times(day.name, [span for span in spans if stretch[span[2]] == number])
        yield from found


def _pull_out(day: Day, graph: TaskGraph, garage: Spot, u: int) -> list[Move]:
    name = day.tasks.ids[u]
    out = graph.pull_out[u]
    origin = ("origin", name)
    top_up = graph.stops[len(graph) + u] if graph.garages else None
    if not graph.garages or top_up is None or not top_up["minutes"]:
        return [Move("pull-out", name, (garage, origin), graph.start[u] - out, out)]
    place = graph.garages.chargers[top_up["charger"]].place
    there = origin if place == day.tasks.origin[u] else ("charger", place)
    to, arrive, minutes = top_up[["to_minutes", "plug_in", "minutes"]].item()
    return [
        Move("pull-out", name, (garage, there), arrive - top_up["wait"] - to, to),
        Move("charging", name, (there, there), arrive, minutes),
        *[Move("deadhead", name, (there, origin), arrive + minutes, out - to)] * (there != origin),
    ]


def _check_times(day: str, spans: list[tuple[float, float, str]]) -> None:
    """One vehicle's trips and moves, each as its start, its end and its task, must not overlap."""
    free = -np.inf
    for start, end, task in sorted(spans):
        if start < free - _SECOND or not np.isfinite(start + end):
            raise InputError(
                f"{day}: the vehicle of task {task!r} has no way or no time for its empty runs. "
                "`stovsp evaluate` lists the rules that the schedule breaks"
            )
        free = end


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

    def edits(self, named: Sequence[Named], copies: Mapping[str, list[Copy]]) -> Edits:
        forms = [copy for each in copies.values() for copy in each]
        self.taken["trip"] = {*self.feed.table("trips")["trip_id"], *(c.id for c in forms)}
        self.taken["service"] = self.feed.service_ids() | {c.service for c in forms}
        for each in named:
            services = self._runs(each)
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
        return counts | {"vehicles": len(self.labels)}

    def _add(self, name: str, *cells: str) -> None:
        self.rows[name].append(dict(zip(_COLUMNS[name], cells, strict=True)))

    def _runs(self, named: Named) -> dict[str, dict[str, frozenset[int]]]:
        """Adds a trip for each move. Returns the services of each block, with their dates."""
        blocking = named.blocking
        services = dict[bool, str]()
        stops = blocking.tasks.set_index("task_id")[["origin", "destination"]].to_dict()
        used: dict[str, dict[str, frozenset[int]]] = defaultdict(dict)
        for dated in blocking.schedules:
            assert dated.day is not None
            for move in moves(dated.day, dated.schedule):
                # No time may be negative, so a run before midnight is of the date before.
                eve = bool(round(60 * move.start) < 0)
                block = named.block_of[move.task]
                if eve not in services:
                    services[eve] = self._service(sorted(date - eve for date in blocking.dates))
                if not eve:
                    used[block][services[eve]] = blocking.dates
                wanted = f"{move.task}_{move.kind}_{date_text(min(blocking.dates))}"
                trip = unused_name(wanted, self.taken["trip"])
                self._add("trips_supplement", self.route, services[eve], trip, block, move.kind)
                for i, (what, name) in enumerate(move.spots):
                    stop = stops[what][name] if what in stops else self._stop(dated.day, what, name)
                    time = time_text(move.start + i * move.minutes + DAY * eve)
                    self._add("stop_times_supplement", trip, time, time, stop, str(i + 1))
        return used

    def _service(self, dates: list[int]) -> str:
        service = unused_name(f"deadheads_{date_text(dates[0])}", self.taken["service"])
        for date in dates:
            self._add("calendar_dates_supplement", service, date_text(date), "1")
        return service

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
