"""A dispatcher for one day, as the simulator and its compiled twin call it."""

from dataclasses import dataclass, replace

import numpy as np

from stovsp.dispatch.board import EVERY_TYPE, VEHICLE, make_board
from stovsp.dispatch.decision import decide
from stovsp.dispatch.exchange import Room, make_room
from stovsp.dispatch.limits import make_limits
from stovsp.dispatch.outlook import Beliefs, make_outlook
from stovsp.dispatch.pricing import Weights
from stovsp.dispatch.twin import outcome_of, run_day
from stovsp.dispatch.work import change_cost, make_work
from stovsp.errors import InputError, nearest
from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.naming import named_schedule
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run
from stovsp.simulation.control_room import TIMES, Dispatched, Orders, Seen


@dataclass(frozen=True, eq=False)
class DayDispatcher:
    day: Day
    beliefs: Beliefs
    weights: Weights
    every: float
    acts: bool = True

    def __post_init__(self) -> None:
        refuse_batteries(self.day)

    @property
    def change_cost(self) -> float:
        return change_cost(self.day.rules)

    @property
    def idle(self) -> "DayDispatcher":
        """One that never changes anything."""
        return replace(self, acts=False)

    def control_room(self, schedule: Schedule) -> "OpenRoom":
        return OpenRoom(self.morning(schedule), self.every)

    def replay(
        self, schedule: Schedule, scenarios: Scenarios
    ) -> tuple[np.ndarray, np.ndarray, Dispatched]:
        morning, days = self.morning(schedule), []
        for s in range(len(scenarios)):
            room = afresh(morning)
            ran = run_day(room, outcome_of(scenarios, s), self.every)
            days.append((*ran, room.board.nodes["after"][: room.board.tasks].copy()))
        starts, ends, changes, following = (
            np.column_stack(each) for each in zip(*days, strict=True)
        )
        return starts, ends, Dispatched(following, changes, self.change_cost)

    def morning(self, schedule: Schedule) -> Room:
        day, graph = self.day, as_run(self.day.graph, schedule)
        fleet = planned_fleet(day, graph, schedule)
        fleet["fixed"] = not self.acts
        return make_room(
            make_work(day, graph, schedule),
            make_board(len(graph), schedule.runs, fleet),
            make_outlook(self.beliefs, np.full(len(graph), np.nan, TIMES), len(fleet)),
            make_limits(graph, schedule),
            self.weights,
        )


def refuse_batteries(day: Day) -> None:
    if day.graph.garages and day.graph.garages.electric:
        raise InputError(
            f"{day.name}: dispatch does not simulate batteries. `replan` holds charge, and so "
            "does swap_after"
        )


def afresh(morning: Room) -> Room:
    """A copy on which to run one day. All else that a decision writes, it writes before reading."""
    return morning._replace(board=morning.board.copy())


@dataclass(frozen=True, eq=False)
class OpenRoom:
    room: Room
    every: float

    @property
    def places(self) -> np.ndarray:
        return self.room.board.fleet["place"].copy()

    def decide(self, now: float, seen: Seen) -> Orders:
        self.room.outlook.times[:] = seen.tasks
        changed = decide(self.room, seen.fleet, now, self.every)
        nodes, fleet, tasks = self.room.board.nodes, self.room.board.fleet, len(changed)
        after = nodes["after"].copy()
        return Orders(after[:tasks], after[fleet["last"]], changed, nodes["not_before"][:tasks])


def planned_fleet(day: Day, graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    """The VEHICLE records of the morning. `graph` is the day as `schedule` runs it."""
    rules, first = day.rules, schedule.first
    fleet = np.zeros(schedule.vehicles, VEHICLE)
    fleet["kind"], fleet["due"] = graph.kind[first], -np.inf
    fleet["types"] = EVERY_TYPE
    fleet["place"] = graph.origin[first] if day.stays_overnight else NONE
    if graph.garages:
        fleet["home"] = graph.stops["home"][first]
        fleet["depot"] = graph.garages.tables.homes["depot"][fleet["home"]]
        fleet["types"] = graph.garages.tables.homes["bit"][fleet["home"]]
    overrun = np.inf if rules.max_overrun is None else rules.max_overrun
    block_end = {run[0]: run[-1] for run in schedule.cut_at(block_ends(graph, schedule))}
    fleet["earliest"] = graph.start[first] - overrun
    fleet["latest"] = graph.end[[block_end[u] for u in first]] + overrun
    fleet["end_at"] = graph.destination[schedule.last] if rules.keep_end_places else NONE
    if rules.end_at:
        named = schedule if schedule.vehicle_ids is not None else named_schedule(day, schedule)
        assert named.vehicle_ids is not None
        names, places = named.vehicle_ids[first].tolist(), graph.travel.number
        for name, place in rules.end_at.items():
            if name not in names:
                raise InputError(f"end_at: {name!r} is no vehicle's id{nearest(name, names)}")
            if place not in places:
                raise InputError(f"end_at: no task is at {place!r}{nearest(place, places)}")
            fleet["end_at"][names.index(name)] = places[place]
    return fleet
