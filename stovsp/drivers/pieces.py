"""Cut a schedule's blocks into pieces of work: one for each task, with the moves beside it."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stovsp.drivers.work_rules import WorkRules
from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.moves import Move, Spot, moves
from stovsp.problem.naming import named_schedule
from stovsp.problem.places import TravelTimes
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import housed
from stovsp.problem.timetable import Timetable

log = logging.getLogger(__name__)

NO_GARAGE = ""  # the place of the garage, on a day that names none
DRIVEN = ("pull_out", "trip", "empty_run", "pull_in")
WITH_A_VEHICLE = (*DRIVEN, "charging", "attend", "take_over")
KINDS = {"pull-out": "pull_out", "pull-back": "pull_in", "deadhead": "empty_run"}


@dataclass(frozen=True)
class Event:
    """Something that a driver does. A vehicle's work is DRIVEN, "charging" or "attend"."""

    kind: str
    start: float
    end: float
    origin: str
    destination: str


@dataclass(frozen=True, eq=False, repr=False)
class Pieces:
    """A piece of work is what one driver must do with one task. It has that task's index.

    `tasks` are those that run, at their times after any shift. `following` is the next piece of
    the block. A piece that is `tied` ends at no relief point, so its driver does that one too.
    The last minutes of a piece may only `attend` a vehicle that must not be left.
    `origin` and `destination` number the `places`, as do the arrays from `travel` on.
    """

    tasks: Timetable
    events: list[list[Event]]
    vehicle: np.ndarray
    following: np.ndarray
    tied: np.ndarray
    start: np.ndarray
    end: np.ndarray
    driving: np.ndarray
    attend: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    places: list[str]
    travel: np.ndarray
    sign_on: np.ndarray
    sign_off: np.ndarray
    change: np.ndarray
    change_is_work: bool

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def stretches(self) -> list[tuple[int, ...]]:
        """The pieces from each chance of a relief to the next."""
        runs = Schedule(self.tasks.ids, self.following).cut_at(~self.tied)
        return [tuple(run) for run in runs]

    @cached_property
    def _vehicle_number(self) -> np.ndarray:
        return np.unique(self.vehicle, return_inverse=True)[1]

    def between(self, before: np.ndarray, after: np.ndarray) -> "Handover":
        here, there = self.destination[before], self.origin[after]
        changes = self._vehicle_number[before] != self._vehicle_number[after]
        ride, change = self.travel[here, there], self.change[there] * changes
        if self.change_is_work:
            return Handover(changes, ride, needed=ride + change, busy=ride + change)
        return Handover(changes, ride, needed=np.where(here == there, change, ride), busy=ride)


class Handover(NamedTuple):
    """For pairs of pieces: the minutes `needed` between them, and those that are not free time."""

    changes_vehicle: np.ndarray
    ride: np.ndarray
    needed: np.ndarray
    busy: np.ndarray


def cut_pieces(day: Day, schedule: Schedule, rules: WorkRules) -> Pieces:
    """`schedule` is in the order of the day's tasks. Any that it cancels need no driver."""
    day = day.without(schedule.cancelled)
    if schedule.vehicle_ids is None:
        schedule = named_schedule(day, schedule)
    schedule = housed(day.graph, schedule)
    assert schedule.vehicle_ids is not None
    tasks, ends = day.moved(schedule.shift).tasks, block_ends(day.graph, schedule)
    garages = {NO_GARAGE, day.rules.depot, *(depot.place for depot in day.depots)}
    listed = {relief.place for relief in day.reliefs} or {*tasks.origin, *tasks.destination}
    reliefs = listed | garages
    ends, empty_runs = _staying_out(day, tasks, schedule, ends)
    events = _events(day, tasks, schedule, ends)
    for u, run in empty_runs.items():
        events[u].append(run)
    following, tied = np.where(ends, NONE, schedule.following), np.zeros(len(tasks), bool)
    attend = np.zeros(len(tasks))
    for block in schedule.cut_at(ends):
        for u, v in pairwise(block):
            tied[u] = not _end_at_relief(events[u], events[v], reliefs)
            last = events[u][-1]
            if not tied[u] and last.destination not in garages:
                layover = events[v][0].start - last.end
                attend[u] = max(layover - rules.limit("max_unattended"), 0)
            if attend[u]:
                place = last.destination
                events[u].append(Event("attend", last.end, last.end + attend[u], place, place))
    sides = [own[0].origin for own in events] + [own[-1].destination for own in events]
    places, numbers = np.unique(np.array(sides, dtype=object), return_inverse=True)
    return Pieces(
        tasks=tasks,
        events=events,
        vehicle=schedule.vehicle_ids,
        following=following,
        tied=tied,
        start=np.array([own[0].start for own in events], float),
        end=np.array([own[-1].end for own in events], float),
        driving=np.array([_driving(own) for own in events], float),
        attend=attend,
        origin=numbers[: len(tasks)],
        destination=numbers[len(tasks) :],
        places=list(places),
        travel=_travel(day, list(places)),
        sign_on=_at_places(day, rules, list(places), "sign_on_minutes"),
        sign_off=_at_places(day, rules, list(places), "sign_off_minutes"),
        change=_at_places(day, rules, list(places), "change_minutes"),
        change_is_work=rules.change_is_work,
    )


def warn_of_no_garage(day: Day, pieces: Pieces) -> None:
    """No garage can be near two places that are far apart, so their pull-outs are too short."""
    pull = day.rules.pull_minutes
    events = [event for own in pieces.events for event in own]
    pulls = [event for event in events if NO_GARAGE in (event.origin, event.destination)]
    if not (places := sorted({event.origin or event.destination for event in pulls})):
        return
    numbers = np.arange(len(places))
    minutes = TravelTimes(places, day.places, day.rules)(numbers[:, None], numbers[None])
    minutes = np.where(np.isfinite(minutes), minutes, 0)
    one, other = np.unravel_index(minutes.argmax(), minutes.shape)
    if minutes[one, other] > 4 * pull:
        log.warning(
            "%s: has no garage, so one is taken to lie %g minutes from everywhere. But blocks "
            "begin or end at %r and at %r, which are %.0f minutes apart, so some duties cannot be "
            "worked as they stand. Name the garage with --depot",
            *(day.name, pull, places[one], places[other], minutes[one, other]),
        )


def _staying_out(
    day: Day, tasks: Timetable, schedule: Schedule, ends: np.ndarray
) -> tuple[np.ndarray, dict[int, Event]]:
    """With no garage known, a vehicle that has no time to go in and come out again stays out.

    Returns the tasks after which it does go in, and the empty runs that take it on from others.
    """
    if day.graph.has_depot:
        return ends, {}
    links, ends, runs = day.graph.links_of(schedule), ends.copy(), {}
    gap = tasks.start[links.head] - tasks.end[links.tail]
    stays = ends[links.tail] & (gap < 2 * day.rules.pull_minutes) & np.isfinite(links.travel)
    for u, v, minutes in zip(
        links.tail[stays], links.head[stays], links.travel[stays], strict=True
    ):
        ends[u], here, there = False, tasks.destination[u], tasks.origin[v]
        if here != there:
            runs[u] = Event("empty_run", tasks.end[u], tasks.end[u] + minutes, here, there)
    return ends, runs


def _driving(events: list[Event]) -> float:
    return sum(event.end - event.start for event in events if event.kind in DRIVEN)


def _events(day: Day, tasks: Timetable, schedule: Schedule, ends: np.ndarray) -> list[list[Event]]:
    """Each task with any pull-out before it, and all that its vehicle does until the next."""
    moves_of = defaultdict(list)
    for move in moves(day, schedule):
        moves_of[move.task].append(move)
    pull = 0.0 if day.graph.has_depot else day.rules.pull_minutes
    events = []
    for u, task in enumerate(tasks.ids):
        trip = Event("trip", tasks.start[u], tasks.end[u], tasks.origin[u], tasks.destination[u])
        leaves = [move.spots[0] == ("destination", task) for move in moves_of[task]]
        own = [_event(tasks, move) for move in moves_of[task]]
        own.insert([*leaves, True].index(True), trip)
        if ends[u] and day.graph.has_depot:
            own = _up_to_the_garage(own, trip)
        if pull and (schedule.preceding[u] == NONE or ends[schedule.preceding[u]]):
            own.insert(0, Event("pull_out", trip.start - pull, trip.start, NO_GARAGE, trip.origin))
        if pull and ends[u]:
            last = own[-1]
            own.append(Event("pull_in", last.end, last.end + pull, last.destination, NO_GARAGE))
        events.append(own)
    return events


def _event(tasks: Timetable, move: Move) -> Event:
    def place(spot: Spot) -> str:
        what, name = spot
        of_a_task = what in ("origin", "destination")
        return getattr(tasks, what)[tasks.index[name]] if of_a_task else name

    origin, destination = map(place, move.spots)
    kind = KINDS.get(move.kind, move.kind)
    return Event(kind, move.start, move.start + move.minutes, origin, destination)


def _up_to_the_garage(events: list[Event], trip: Event) -> list[Event]:
    """A vehicle that charges in its garage, once its block is over, needs no driver."""
    garage = events[-1].destination
    while events[-1] is not trip and events[-1].origin == garage:
        events = events[:-1]
    return events


def _end_at_relief(ours: list[Event], next_ones: list[Event], reliefs: set[str | None]) -> bool:
    """Hands the next piece any moves after the last relief point. Says whether there is one."""
    for count in range(len(ours), 0, -1):
        if ours[count - 1].destination in reliefs:
            next_ones[:0] = ours[count:]
            del ours[count:]
            return True
        if ours[count - 1].kind == "trip":
            break
    return False


def _at_places(day: Day, rules: WorkRules, places: list[str], name: str) -> np.ndarray:
    own = {relief.place: getattr(relief, name) for relief in day.reliefs}
    usual = getattr(rules, name)
    return np.array([usual if own.get(place) is None else own[place] for place in places], float)


def _travel(day: Day, places: list[str]) -> np.ndarray:
    """A driver's minutes from each place to each. They are infinite where there is no way."""
    roads = day.places
    if day.driver_travel:
        rides = {(ride.origin, ride.destination): ride.minutes for ride in day.driver_travel}
        roads = replace(roads, points={}, travel=rides)
    numbers = np.arange(len(places))
    minutes = TravelTimes(places, roads, day.rules)(numbers[:, None], numbers[None])
    if NO_GARAGE in places:
        garage = places.index(NO_GARAGE)
        minutes[garage] = minutes[:, garage] = day.rules.pull_minutes
        minutes[garage, garage] = 0
    return minutes
