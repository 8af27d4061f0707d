"""What does not change as a day is re-planned: its tasks, its rules, and the price of a change.

Prices are in minutes of delay throughout this package.
"""

from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import inlined
from stovsp.dispatch.board import ANY
from stovsp.problem.blocks import block_ends
from stovsp.problem.check import ROUNDING, TOO_SOON, Terms, link_faults, must_pull_in
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.places import Roads, travel_between
from stovsp.problem.range import FAR
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.charging import least_call_minutes
from stovsp.simulation.kernel import travel_after

CHANGE_MINUTES = 10.0  # the price of a change, unless `change_cost` is set
_NOTICE = {True: 30.0, False: 10.0}  # for flights, and for buses
_ENOUGH_STANDING = 3  # vehicles at a place, for a swap there to be as good as sure
_STANDING_AFTER = 20.0  # minutes after a task is due

# In the schedule a task has a `planned_next`, before which its vehicle `pulls_in` or spends
# `call_minutes` on a charger. `swappable` runs from 0 to 1, by the vehicles that stand by as it is
# due. Dropping it has a `drop_price`, and only a `loose` one may be dropped without its way back.
# Where it ends a day that has lost its vehicle, that day was left at the place `left_at`.
FACT = np.dtype(
    [("planned_next", "i8"), ("left_at", "i8")]
    + [(name, "f8") for name in ("call_minutes", "swappable", "drop_price")]
    + [(name, "?") for name in ("pulls_in", "loose")]
)


class Work(NamedTuple):
    """`pulls` has the minutes out to and in from each task, as 2 × garages × tasks.

    Vehicles that stay `overnight` are aircraft, or like them: they make no new empty run.
    """

    tasks: np.ndarray
    facts: np.ndarray
    pulls: np.ndarray
    terms: Terms
    roads: Roads
    overnight: bool
    notice: float
    change: float
    rate: float


def change_cost(rules: Rules) -> float:
    given = "change_cost" in rules.model_fields_set
    return rules.change_cost if given else CHANGE_MINUTES * (rules.delay_cost or 1)


def is_of_flights(day: Day) -> bool:
    placed = day.rules.start_vehicles is not None or any(each.place for each in day.vehicles)
    return day.stays_overnight and (day.rules.clock == "local" or placed)


def notice_minutes(day: Day) -> float:
    given = day.rules.notice_minutes
    return _NOTICE[is_of_flights(day)] if given is None else given


def make_work(day: Day, graph: TaskGraph, schedule: Schedule) -> Work:
    """`graph` is the day as `schedule` runs it."""
    plain = day.graph.moved(schedule.shift)
    facts = np.zeros(len(graph), FACT)
    facts["planned_next"] = schedule.following
    facts["left_at"] = NONE
    facts["pulls_in"] = block_ends(graph, schedule) & (schedule.following != NONE)
    facts["call_minutes"] = _call_minutes(graph, schedule)
    facts["swappable"] = np.minimum(_standing_by(graph, schedule) / _ENOUGH_STANDING, 1)
    rate = day.rules.delay_cost or 1
    # A bus's hours are its driver's. An aircraft's crew does not go with it to other work.
    hour_cost = 0.0 if is_of_flights(day) else plain.terms.hour_cost
    return Work(
        tasks=plain.tasks.copy(),
        facts=facts,
        pulls=_pulls(plain),
        terms=plain.terms._replace(change_cost=0.0, hour_cost=hour_cost),
        roads=plain.travel.roads,
        overnight=day.stays_overnight,
        notice=float(notice_minutes(day)),
        change=float(change_cost(day.rules) / rate),
        rate=float(rate),
    )


def _pulls(graph: TaskGraph) -> np.ndarray:
    if not graph.has_depot:
        return np.array([[graph.out_minutes], [graph.in_minutes]])
    if graph.garages is None:
        return np.array([[graph.pull_out], [graph.pull_in]])
    minutes = np.array([graph.garages.tables.out["minutes"], graph.garages.tables.back["minutes"]])
    return np.where(minutes >= FAR, np.inf, minutes)


def _call_minutes(graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    if not (graph.garages and graph.garages.electric):
        return np.zeros(len(graph))
    stops = graph.stops[: len(graph)]
    minutes = least_call_minutes(stops, travel_after(graph, schedule))
    return np.where((stops["charger"] != NONE) & (schedule.following != NONE), minutes, 0.0)


def _standing_by(graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    """The vehicles of its type that the timetable has at each task's origin, soon after it."""
    span = 4 * (np.ptp(graph.end) + np.abs(graph.start).max() + graph.turn.max() + 1440)
    kinds = graph.kind.max() + 1
    here, there = ((at * kinds + graph.kind) * span for at in (graph.origin, graph.destination))
    arrivals = np.append(there + graph.end + graph.turn, here[schedule.first] - span / 4)
    departures = np.append(here + graph.start, there[schedule.last] + span / 2)
    # With empty runs, a vehicle is counted only where its next task begins.
    linked = np.flatnonzero(schedule.following != NONE)
    arrivals[linked] += here[schedule.following[linked]] - there[linked]
    moments = here + graph.start + _STANDING_AFTER
    came, went = (np.searchsorted(np.sort(each), moments) for each in (arrivals, departures))
    return np.maximum(came - went, 0)


@inlined
def is_elsewhere(place: int, other: int) -> bool:
    """NONE is a garage, from which a vehicle pulls out straight to any task."""
    return place != NONE and place != other


@inlined
def will_do(vehicle: Any, task: Any) -> bool:
    of_its_kind = vehicle.kind == ANY or vehicle.kind == task.kind
    return of_its_kind and (vehicle.types & task.types) != 0


@inlined
def empty_run(work: Work, vehicle: Any, u: int, place: int, v: int, changed: bool) -> float:
    """The minutes from `place`, after node `u`, to task `v`. Infinite if no rule allows that.

    A connection may be too tight for the timetable. One that is not `changed` is taken as it is.
    """
    task, minutes = work.tasks[v], 0.0
    if place == NONE:
        if changed and work.pulls[0, vehicle.depot, v] == np.inf:
            return np.inf
    elif place != task.origin:
        minutes = travel_between(work.roads, place, task.origin)
    if not changed:
        return minutes if minutes < np.inf else 0.0
    if work.overnight and is_elsewhere(place, task.origin):
        return np.inf
    if u < len(work.tasks):
        allowed = u < v and not link_faults(work.tasks, work.terms, u, v, minutes) & ~TOO_SOON
    else:
        allowed = will_do(vehicle, task) and task.forced_previous == NONE
        allowed = allowed and minutes <= work.terms.max_deadhead + ROUNDING
    return minutes if allowed else np.inf


@inlined
def pulls_in(work: Work, u: int, v: int) -> bool:
    """Whether a block ends between these tasks."""
    fact = work.facts[u]
    if fact.planned_next == v:
        return fact.pulls_in
    return must_pull_in(work.tasks[u], work.tasks[v], work.terms)
