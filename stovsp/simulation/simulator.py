"""The SimPy model that defines a schedule's cost: a process for each vehicle.

With operations on, a further process watches each task that is waiting for its vehicle. It acts
only on what has happened by then.
"""

import zlib
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy

from stovsp.problem.graph import TaskGraph
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.charging import legs_in_traffic, minutes_charging
from stovsp.simulation.kernel import travel_after

Process = Generator[simpy.Event, Any, None]
INCIDENTS = {
    "spare": "spare_calls",
    "swap": "swaps",
    "breakdown": "breakdowns",
    "cancel": "cancellations",
}


@dataclass(frozen=True)
class Event:
    """`vehicle` is the index of its first task, or NONE for a spare.

    `kind` is ready, start, end, plug, unplug, or one of INCIDENTS.
    """

    scenario: int
    time: float
    vehicle: int
    kind: str
    task: int


@dataclass(frozen=True, eq=False)
class Simulated:
    """Arrays of tasks × scenarios. `incidents` marks where each kind happened.

    `lowest` is each vehicle's lowest charge above its reserve, as vehicles × scenarios.
    """

    starts: np.ndarray
    ends: np.ndarray
    incidents: dict[str, np.ndarray]
    lowest: np.ndarray


def simulate(
    graph: TaskGraph,
    schedule: Schedule,
    scenarios: Scenarios,
    log: list[Event] | None = None,
    operations: Operations = QUIET,
    seed: int = 0,
) -> Simulated:
    """Events are added to `log` in time order. Breakdowns do not depend on the schedule."""
    shape = scenarios.observed.shape
    incidents = {kind: np.zeros(shape, dtype=bool) for kind in INCIDENTS}
    lowest = np.full((schedule.vehicles, len(scenarios)), np.inf)
    result = Simulated(np.empty(shape), np.empty(shape), incidents, lowest)
    rng = np.random.default_rng(
        [seed, zlib.crc32(graph.leeway.tasks.start.tobytes() + str(graph.rules.date).encode())]
    )
    faulty = rng.random(shape[::-1]) < operations.breakdown_chance
    travel, following = travel_after(graph, schedule), schedule.following.tolist()
    for s in range(len(scenarios)):
        day = _Day(graph, following, travel, scenarios, s, faulty[s], operations, result, log)
        vehicles = [_Vehicle(first, first) for first in schedule.first.tolist()]
        for vehicle in vehicles:
            day.env.process(day.vehicle(vehicle))
        day.env.run()
        lowest[:, s] = [vehicle.lowest for vehicle in vehicles]
    return result


@dataclass(eq=False)
class _Vehicle:
    name: int
    task: int  # the next that it is to do
    call: simpy.Event | None = None  # ends its wait when it is given other work
    relief: Any = None  # the claim on a spare that took its work
    charge: float = np.inf
    lowest: float = np.inf

    def use(self, kwh: float) -> None:
        self.charge -= kwh
        self.lowest = min(self.lowest, self.charge)


class _Day:
    """One scenario."""

    def __init__(
        self,
        graph: TaskGraph,
        following: list[int],
        travel: np.ndarray,
        scenarios: Scenarios,
        s: int,
        faulty: np.ndarray,
        operations: Operations,
        result: Simulated,
        log: list[Event] | None,
    ) -> None:
        self.graph, self.following, self.travel, self.s = graph, following, travel, s
        self.faulty, self.operations, self.result, self.log = faulty, operations, result, log
        start_delay, self.run_delay, self.leave, self.approach = (d[:, s] for d in scenarios.delays)
        self.turn = graph.turn + scenarios.turn_delay[:, s]
        self.release = graph.start + start_delay
        self.cutoff = graph.start + (
            np.inf if operations.cancel_after is None else operations.cancel_after
        )
        top_ups = graph.stops["plug_in"][len(graph) :][graph.stops["charger"][len(graph) :] != NONE]
        self.env = simpy.Environment(float(top_ups.min(initial=self.release.min())))
        self.spares = simpy.Resource(self.env, operations.spares) if operations.spares else None
        self.waiting: dict[_Vehicle, tuple[int, int]] = {}  # at which place, and of which type
        self.arrival = self.env.event()
        electric = graph.garages and graph.garages.electric
        self.stops = graph.stops.view(np.recarray) if electric else None
        plugs = graph.garages.tables.plugs.tolist() if graph.garages else []
        self.chargers = [simpy.Resource(self.env, count) for count in plugs]

    def record(self, vehicle: _Vehicle, kind: str, task: int) -> float:
        if kind in INCIDENTS:
            self.result.incidents[kind][task, self.s] = True
        if self.log is not None:
            self.log.append(Event(self.s, self.env.now, vehicle.name, kind, task))
        return self.env.now

    def vehicle(self, me: _Vehicle, delay: float = 0.0) -> Process:
        env, graph, result = self.env, self.graph, self.result
        yield env.timeout(delay)
        if self.stops is not None:
            me.charge, top_up = self.stops[me.task].room, self.stops[len(graph) + me.task]
            if top_up.charger != NONE and me.name != NONE:
                me.use(top_up.to_kwh)
                there = max(0, top_up.plug_in - env.now)
                yield from self.call_at_charger(me, me.task, top_up, there, top_up.on_minutes)
        yield env.timeout(max(0, self.release[me.task] - env.now))
        while me.task != NONE:
            task = me.task
            self.assign(me, self.following[task])
            if env.now > self.cutoff[task] + 1e-9:
                self.record(me, "cancel", task)
                result.starts[task, self.s], result.ends[task, self.s] = (
                    self.release[task],
                    graph.end[task],
                )
                place = graph.origin[task]
                if me.task != NONE:
                    place = graph.origin[me.task]
                    yield env.timeout(self.bypass(task, me.task))
            else:
                result.starts[task, self.s] = self.record(me, "start", task)
                run = max(0, graph.end[task] - graph.start[task] + self.run_delay[task])
                # Records can have a vehicle on its next task before it has ended this one.
                overlap = min(max(0, -self.turn[task]), run)
                yield env.timeout(run - overlap)
                result.ends[task, self.s] = self.record(me, "end", task) + overlap
                if self.faulty[task]:
                    self.record(me, "breakdown", task)
                    yield env.timeout(self.operations.repair_minutes)
                yield env.timeout(max(0, self.turn[task]))
                place = graph.destination[task]
                stop = None if self.stops is None else self.stops[task]
                if stop is not None:
                    me.use(stop.out_kwh + stop.task_kwh + stop.to_kwh)
                if stop is not None and stop.charger != NONE:
                    traffic = self.leave[task] + self.approach[me.task] * (me.task != NONE)
                    yield from self.call_at_charger(me, task, stop, *legs_in_traffic(stop, traffic))
                    place = graph.origin[me.task] if me.task != NONE else place
                elif me.task != NONE and place != graph.origin[me.task]:
                    place, traffic = (
                        graph.origin[me.task],
                        self.leave[task] + self.approach[me.task],
                    )
                    yield env.timeout(max(0, self.travel[task] + traffic))
                me.use(0 if stop is None else stop.on_kwh)
            if me.relief is not None and self.spares:  # the relieved vehicle is the next spare
                self.spares.release(me.relief)
                return
            yield from self.wait(me, place, graph.kind[task])

    def call_at_charger(
        self, me: _Vehicle, task: int, stop: Any, there: float, on: float
    ) -> Process:
        """A vehicle that has what it needs leaves the queue when its next task is due."""
        env, going_on = self.env, me.task != NONE
        due = self.release[me.task] - on if going_on else np.inf
        yield env.timeout(there)
        if minutes_charging(stop, me.charge, due - env.now):
            with self.chargers[stop.charger].request() as plug:
                may_leave = going_on and not minutes_charging(stop, me.charge, 0.0)
                yield plug | env.timeout(due - env.now) if may_leave else plug
                if plug.triggered:
                    minutes = minutes_charging(stop, me.charge, due - self.record(me, "plug", task))
                    yield env.timeout(minutes)
                    me.charge += stop.rate * minutes
                    self.record(me, "unplug", task)
        yield env.timeout(on)

    def wait(self, me: _Vehicle, place: int, kind: int) -> Process:
        """Stand at `place` until the next task can start, or until given a late vehicle's work."""
        env = self.env
        if me.task != NONE:
            self.record(me, "ready", me.task)
        self.waiting[me] = place, kind
        # A task that its own delay will cancel is given up at the cutoff.
        until = (
            np.inf if me.task == NONE else min(self.release[me.task], self.cutoff[me.task] + 1e-6)
        )
        if self.operations.swap_after is not None:
            me.call, arrival, self.arrival = env.event(), self.arrival, env.event()
            arrival.succeed()
            yield me.call if me.task == NONE else me.call | env.timeout(max(0, until - env.now))
        elif me.task != NONE:
            yield env.timeout(max(0, until - env.now))
        self.waiting.pop(me, None)

    def bypass(self, cancelled: int, task: int) -> float:
        """Straight on to the next task; or, with no known way there, along the timetabled one."""
        graph = self.graph
        direct = graph.travel(graph.origin[[cancelled]], graph.origin[[task]])[0]
        along = graph.end[cancelled] - graph.start[cancelled] + self.travel[cancelled]
        return float(min(direct, along))

    def assign(self, vehicle: _Vehicle, task: int) -> None:
        vehicle.task = task
        if task != NONE and self.operations.swap_after is not None:
            self.env.process(self.swap_if_late(vehicle, task))
        if task != NONE and self.spares:
            self.env.process(self.relieve_if_late(vehicle, task))

    def overdue(self, task: int, minutes: float) -> Process:
        due = max(self.graph.start[task] + minutes, self.release[task])
        # A hair later, so that a vehicle ready on the dot is in time.
        yield self.env.timeout(max(0, due - self.env.now) + 1e-10)

    def missing(self, vehicle: _Vehicle, task: int) -> bool:
        return (
            vehicle.task == task
            and vehicle not in self.waiting
            and self.env.now <= self.cutoff[task] + 1e-9
        )

    def swap_if_late(self, late: _Vehicle, task: int) -> Process:
        """A vehicle standing at the place trades the rest of its day for the late one's."""
        graph = self.graph
        yield from self.overdue(task, self.operations.swap_after or 0)
        while self.missing(late, task):
            here = graph.origin[task], graph.kind[task]
            room = {
                other: np.inf if other.task == NONE else graph.start[other.task]
                for other, where in self.waiting.items()
                if where == here and (other.task == NONE or self.release[other.task] > self.env.now)
            }
            if room:
                other = max(room, key=lambda each: room[each])
                del self.waiting[other]
                self.record(other, "swap", task)
                self.assign(late, other.task)
                other.task = task
                assert other.call is not None
                other.call.succeed()
                return
            yield self.arrival

    def relieve_if_late(self, late: _Vehicle, task: int) -> Process:
        """A spare takes over the rest of the late vehicle's day."""
        assert self.spares is not None
        yield from self.overdue(task, self.operations.spare_after)
        if not self.missing(late, task):
            return
        claim = self.spares.request()
        yield claim
        if not self.missing(late, task):
            self.spares.release(claim)
            return
        late.task, late.relief, spare = NONE, claim, _Vehicle(NONE, task)
        self.record(spare, "spare", task)
        self.env.process(self.vehicle(spare, self.operations.spare_minutes))
