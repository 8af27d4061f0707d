"""Put a schedule and a status on the board: what has run, where each vehicle is, what is open."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stovsp.dispatch.board import ANY, EVERY_TYPE, NOBODY, VEHICLE, count_from_here, make_board
from stovsp.dispatch.dispatcher import planned_fleet
from stovsp.dispatch.exchange import Room, make_room, note_garages
from stovsp.dispatch.limits import make_limits
from stovsp.dispatch.outlook import RUN, START, Beliefs, make_outlook
from stovsp.dispatch.pricing import Weights
from stovsp.dispatch.work import Work, make_work
from stovsp.errors import InputError
from stovsp.problem.check import FAULTS, TOO_SOON
from stovsp.problem.day import Day
from stovsp.problem.garages import Garages
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.operations import Operations
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.status import Status
from stovsp.problem.stops import as_run
from stovsp.problem.timetable import cancel_costs
from stovsp.simulation.control_room import TIMES

log = logging.getLogger(__name__)

_DOUBTED = 60.0  # minutes overdue, at which a status may simply lack the arrival
_LAST_RESORT = 1e5  # the price of dropping a task, where the user has set none
_EXPLAINED = 1.0  # minutes by which an expected start may pass its vehicle's, and be no own delay
_HOLDERS = 50  # of dropped tasks, beyond those that begin with some


@dataclass(frozen=True, eq=False)
class Situation:
    """The day at the time `now`. Its tasks are those that `schedule` runs, and it names vehicles.

    A vehicle is `out` of service until a time, which may be infinite. `added` has the minutes that
    each task is known to lose, as on a closed road.
    """

    day: Day
    schedule: Schedule
    now: float
    status: Status
    out: Mapping[str, float]
    added: np.ndarray
    operations: Operations

    @cached_property
    def names(self) -> list[str]:
        return vehicle_names(self.day, self.schedule, self.operations.spares)

    @property
    def planned_vehicles(self) -> np.ndarray:
        assert self.schedule.vehicle_ids is not None
        return self.schedule.vehicle_ids

    @property
    def cancel_costs(self) -> np.ndarray:
        """By task. It is infinite where the user has set none."""
        priced = "cancel_cost" in self.operations.model_fields_set
        return cancel_costs(self.day.tasks, self.operations.cancel_cost if priced else np.inf)


def vehicle_names(day: Day, schedule: Schedule, spares: int) -> list[str]:
    """The vehicles of the schedule, then those of vehicles.csv that it leaves, then the spares.

    A spare that an earlier plan has called is one of the schedule's, and no further one.
    """
    assert schedule.vehicle_ids is not None
    listed = [each.id for each in day.vehicles] + [f"spare-{k + 1}" for k in range(spares)]
    return list(dict.fromkeys([*schedule.vehicle_ids[schedule.first], *listed]))


def set_up(situation: Situation, beliefs: Beliefs, weights: Weights) -> Room:
    day, schedule = situation.day, situation.schedule
    graph = as_run(day.graph, schedule)
    work, runs = make_work(day, graph, schedule), _as_reported(situation)
    fleet = _fleet(situation, graph, work)
    outlook = make_outlook(beliefs, np.full(len(graph), np.nan, TIMES), 0)
    outlook.draws[RUN, :, 0] += situation.added
    begun, left, away = [], [], []
    ran = np.full((2, len(graph)), np.nan)
    for vehicle, name in enumerate(situation.names):
        walk = _Walk(situation, graph, outlook.draws[:, :, 0], outlook.times, ran)
        done, to_come, lost = walk.follow(runs[vehicle], fleet[vehicle], name)
        runs[vehicle] = done + to_come
        if to_come and situation.out.get(name, -np.inf) > graph.start[to_come[0]]:
            away.append(to_come[0])
        begun.append(done[-1] if done else NONE)
        left += [lost] * bool(lost)
    _price_drops(situation, work, left)
    _unforce(work.tasks, [*(run[0] for run in left), *away], situation.status.cancelled)

    holders = np.zeros(len(left) + min(_HOLDERS, len(graph)), VEHICLE)
    holders["kind"], holders["place"], holders["due"] = NOBODY, NONE, -np.inf
    board = make_board(len(graph), runs + left, np.append(fleet, holders))
    working = board.fleet[: len(fleet)]
    working["last"] = np.where(np.array(begun) == NONE, working["last"], begun)
    board.nodes["starts"][: len(graph)], board.nodes["ends"][: len(graph)] = ran
    count_from_here(board)
    note_garages(work, board)
    vehicles, columns = len(board.fleet), len(outlook.clock)
    outlook = outlook._replace(ready=np.zeros((vehicles, columns)), drawn=np.zeros(vehicles + 1))
    limits = make_limits(graph, schedule, situation.operations.cancel_after)
    return make_room(work, board, outlook, limits, weights)


def _as_reported(situation: Situation) -> list[list[int]]:
    """Each vehicle's tasks. One that has taken another's task is to go on with that one's day."""
    names, reported = situation.names, situation.status.vehicle
    runs = [list(run) for run in situation.schedule.runs]
    runs += [[] for _ in names[len(runs) :]]
    for v in np.flatnonzero(reported != "").tolist():
        taker = names.index(reported[v])
        giver = next(i for i, run in enumerate(runs) if v in run)
        pairs = (runs[taker], runs[giver]), (runs[giver], runs[taker])
        runs[taker], runs[giver] = (
            [u for u in own if u < v] + [u for u in other if u >= v] for own, other in pairs
        )
    return runs


def _fleet(situation: Situation, graph: TaskGraph, work: Work) -> np.ndarray:
    day, operations, names = situation.day, situation.operations, situation.names
    planned = planned_fleet(day, graph, situation.schedule)
    spares = np.zeros(len(names) - len(planned), VEHICLE)
    spares["kind"], spares["place"], spares["home"], spares["end_at"] = ANY, NONE, NONE, NONE
    spares["types"] = EVERY_TYPE
    spares["earliest"], spares["latest"] = -np.inf, np.inf
    spares["due"] = situation.now + operations.spare_minutes
    spares["fee"] = operations.spare_cost / work.rate
    kinds = dict(zip(day.tasks.vehicle_type, graph.kind.tolist(), strict=True))
    listed = {each.id: each for each in day.vehicles}
    for spare, name in zip(spares, names[len(planned) :], strict=True):
        if (own := listed.get(name)) and day.type_choice:
            spare["types"] = 1 << day.type_choice.names.index(own.type)
        elif own:
            at_a_place = own.place not in ("", day.rules.depot)
            spare["kind"] = kinds.get(own.type, ANY)
            spare["place"] = graph.travel.number.get(own.place, NONE) if at_a_place else NONE
            spare["fixed"] = own.type not in kinds or (at_a_place and spare["place"] == NONE)
    if graph.garages:
        _house(spares, planned, graph.garages)
    return np.append(planned, spares)


def _house(spares: np.ndarray, planned: np.ndarray, garages: Garages) -> None:
    """Each spare comes from the garage that is nearest to the day's tasks, of those with room."""
    tables = garages.tables
    distance = tables.out["minutes"].mean(axis=1)[tables.homes["depot"]]
    room = tables.most - garages.counts(planned["home"])
    for spare in spares:
        home = tables.homes[np.lexsort((distance, room[tables.homes["row"]] <= 0))[0]]
        spare["depot"] = home["depot"]
        room[home["row"]] -= 1


def _price_drops(situation: Situation, work: Work, left: list[list[int]]) -> None:
    """`left` are the runs of tasks that have no vehicle."""
    tasks, costs = work.tasks, situation.cancel_costs
    # Any price must leave the limits stronger, and the order among tasks as it is.
    minutes = np.minimum(costs / work.rate, 1e18)
    capped = np.minimum(minutes, _LAST_RESORT) + np.log1p(np.maximum(minutes - _LAST_RESORT, 0))
    work.facts["drop_price"] = capped
    for run in left:
        work.facts["loose"][run] = np.isinf(costs[run])
        work.facts["left_at"][run[-1]] = tasks["origin"][run[0]]


def _unforce(tasks: np.ndarray, stranded: list[int], cancelled: np.ndarray) -> None:
    """A connection that cannot be made any more is forced no longer."""
    for v in [*stranded, *np.flatnonzero(cancelled).tolist()]:
        if (u := tasks["forced_previous"][v]) != NONE:
            tasks["forced_next"][u] = tasks["forced_previous"][v] = NONE
    for u in np.flatnonzero(cancelled & (tasks["forced_next"] != NONE)):
        tasks["forced_previous"][tasks["forced_next"][u]] = NONE


@dataclass(eq=False)
class _Walk:
    """Follows one vehicle through the status.

    It fills in the `known` delays, the `times` seen, and the starts and ends of what `ran`.
    """

    situation: Situation
    graph: TaskGraph
    known: np.ndarray
    times: np.ndarray
    ran: np.ndarray
    ready: float = -np.inf
    place: int = NONE

    def follow(self, run: list[int], me: np.void, name: str) -> tuple[list[int], ...]:
        """The tasks that it has begun, those that it is to run, and those that it cannot."""
        status, now = self.situation.status, self.situation.now
        run = [v for v in run if not status.cancelled[v]]
        left = np.isfinite(status.actual_start) | np.isfinite(status.actual_end)
        latest = max((v for v in run if left[v]), default=NONE)
        self.place = me["place"]
        done: list[int] = []
        for v in run:
            if v < latest and status.listed[v] and not left[v]:
                raise InputError(
                    f"status: {self.graph.ids[v]} has not left, but {self.graph.ids[latest]} has, "
                    f"which {name} runs after it. Give its actual times, or mark it as cancelled"
                )
            if v > latest and (status.listed[v] or not self._arrival(v) < now):
                break
            self._run(v, me, certain=v < latest)
            done.append(v)
        until = self.situation.out.get(name, -np.inf)
        if until > now:
            me["due"] = max(self.ready, until, np.nan_to_num(me["due"], neginf=-np.inf))
            me["fixed"] |= until == np.inf
        elif len(done) < len(run):
            self._set_off(run[len(done)], me)
        to_come: list[int] = []
        lost: list[int] = []
        for v in run[len(done) :]:
            self._expect(v, without_vehicle=bool(lost) or until > now)
            stranded = not self._may_follow((to_come or done or [NONE])[-1], v)
            (lost if lost or me["fixed"] or stranded else to_come).append(v)
            self._pass(v)
        me["due"] = now if me["fixed"] else me["due"]
        return done, to_come, lost

    def _set_off(self, v: int, me: np.void) -> None:
        """A vehicle is taken to have begun its empty run to task `v`, if that was due by now."""
        minutes = self._empty_run(v)
        leaves = max(self.ready, self.graph.start[v] - minutes)
        if 0 < minutes < np.inf and leaves < self.situation.now and not np.isnan(me["due"]):
            me["place"], me["due"] = self.graph.origin[v], leaves + minutes

    def _may_follow(self, u: int, v: int) -> bool:
        """The schedule's own connections stand. One that the status makes must keep the rules."""
        if self.situation.schedule.preceding[v] == u:
            return True
        moves = self.place not in (NONE, self.graph.origin[v])
        if moves and (self.situation.day.stays_overnight or np.isinf(self._empty_run(v))):
            return False
        if u == NONE:
            return True
        faults = self.graph.faults(self.graph.links(np.array([u]), np.array([v])))[0]
        return not faults & ((1 << len(FAULTS)) - 1) & ~TOO_SOON

    def _empty_run(self, v: int) -> float:
        if self.place == NONE:
            return 0.0
        return float(self.graph.travel(np.array(self.place), np.array(self.graph.origin[v])))

    def _arrival(self, v: int) -> float:
        """When task `v` can begin, if it has no delay of its own."""
        if self.place == self.graph.origin[v]:
            return max(self.graph.start[v], self.ready)
        return max(self.graph.start[v], self.ready + float(drivable(np.array(self._empty_run(v)))))

    def _run(self, v: int, me: np.void, certain: bool) -> None:
        """It has left. If that is `certain` from a later task, it has arrived too."""
        graph, status, now = self.graph, self.situation.status, self.situation.now
        length = max(graph.end[v] - graph.start[v] + self.known[RUN, v], 0)
        began = min(self._arrival(v), now)
        left = np.nan_to_num(status.actual_start[v], nan=began)
        given = (
            status.actual_end[v] if np.isfinite(status.actual_end[v]) else status.expected_end[v]
        )
        ends = np.nan_to_num(given, nan=left + length)
        arrived = np.isfinite(status.actual_end[v]) or certain
        if arrived:
            ends = min(ends, now)
        elif status.listed[v]:
            ends = max(ends, now)
        self.ready, self.place = ends + graph.turn[v], graph.destination[v]
        if not arrived and np.isnan(given) and ends - left - length > _DOUBTED:
            log.warning(
                "status: %s is taken to be under way still, %.0f minutes after it should have "
                "arrived. If it has, give its actual_end",
                graph.ids[v],
                ends - left - length,
            )
        self.ran[:, v] = left, ends
        under_way = not arrived and np.isnan(given) and ends >= now
        me["place"], me["due"] = self.place, np.nan if under_way else self.ready
        if status.listed[v] or under_way:
            self.times[v] = min(began, left), left, status.actual_end[v]

    def _expect(self, v: int, without_vehicle: bool) -> None:
        """An expected start is the task's own delay, unless its vehicle's lateness explains it."""
        graph, status = self.graph, self.situation.status
        start = max(self._arrival(v), self.situation.now)
        if status.expected_start[v] > start + _EXPLAINED and not without_vehicle:
            self.known[START, v] = status.expected_start[v] - graph.start[v]
        if np.isfinite(status.expected_end[v]):
            start = np.nan_to_num(status.expected_start[v], nan=start)
            self.known[RUN, v] = status.expected_end[v] - start - (graph.end[v] - graph.start[v])

    def _pass(self, v: int) -> None:
        graph = self.graph
        start = max(self._arrival(v), self.situation.now, graph.start[v] + self.known[START, v])
        length = max(graph.end[v] - graph.start[v] + self.known[RUN, v], 0)
        self.ready, self.place = start + length + graph.turn[v], graph.destination[v]
