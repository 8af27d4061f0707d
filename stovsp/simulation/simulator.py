"""The SimPy model that defines a schedule's cost: a process for each vehicle.

With operations on, a further process watches each task that is waiting for its vehicle. It acts
only on what has happened by then, and so does a dispatcher, which is called at fixed times.
"""

import zlib
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy

from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.batteries import Battery, Energy
from stovsp.simulation.charging import legs_in_traffic, minutes_charging
from stovsp.simulation.control_room import (
    HAIR,
    TIMES,
    WHEREABOUTS,
    ControlRoom,
    Dispatched,
    Dispatcher,
    Orders,
    Seen,
    first_decision,
    look,
)
from stovsp.simulation.kernel import travel_after
from stovsp.simulation.waits import Waits

Process = Generator[simpy.Event, Any, None]
Journey = Generator[simpy.Event, Any, int]  # returns the place where it ends
INCIDENTS = {
    "spare": "spare_calls",
    "swap": "swaps",
    "breakdown": "breakdowns",
    "cancel": "cancellations",
}


@dataclass(frozen=True)
class Event:
    """`vehicle` is the index of its first task, or NONE for a spare.

    `kind` is ready, start, end, plug, unplug, change, or one of INCIDENTS.
    """

    scenario: int
    time: float
    vehicle: int
    kind: str
    task: int


@dataclass(frozen=True, eq=False)
class Simulated:
    """Arrays of tasks × scenarios. `incidents` marks where each kind happened.

    `lowest` is each vehicle's lowest charge above its reserve, as vehicles × scenarios. A spare
    counts with the vehicle whose work it first takes.
    """

    starts: np.ndarray
    ends: np.ndarray
    incidents: dict[str, np.ndarray]
    lowest: np.ndarray
    dispatched: Dispatched | None = None


def simulate(
    graph: TaskGraph,
    schedule: Schedule,
    scenarios: Scenarios,
    log: list[Event] | None = None,
    operations: Operations = QUIET,
    seed: int = 0,
    dispatcher: Dispatcher | None = None,
    *,
    waits: Waits | None = None,
) -> Simulated:
    """Events are added to `log` in time order. Breakdowns do not depend on the schedule."""
    shape = scenarios.observed.shape
    incidents = {kind: np.zeros(shape, dtype=bool) for kind in INCIDENTS}
    lowest = np.full((schedule.vehicles, len(scenarios)), np.inf)
    dispatched = None
    if dispatcher:
        following = np.repeat(schedule.following[:, None], len(scenarios), axis=1)
        dispatched = Dispatched(following, np.zeros(shape, int), dispatcher.change_cost)
    not_yet = np.full(shape, np.inf)
    result = Simulated(not_yet, not_yet.copy(), incidents, lowest, dispatched)
    rng = np.random.default_rng(
        [seed, zlib.crc32(graph.leeway.tasks.start.tobytes() + str(graph.rules.date).encode())]
    )
    faulty = rng.random(shape[::-1]) < operations.breakdown_chance
    run = _Run(
        graph=graph,
        schedule=schedule,
        scenarios=scenarios,
        operations=operations,
        travel=travel_after(graph, schedule),
        energy=Energy(graph, schedule),
        faulty=faulty,
        result=result,
        log=log,
        waits=waits,
    )
    for s in range(len(scenarios)):
        _Day(run, s, dispatcher.control_room(schedule) if dispatcher else None).run()
    return result


@dataclass(frozen=True, eq=False)
class _Run:
    """What all the scenarios share. `faulty` marks the breakdowns, as scenarios × tasks."""

    graph: TaskGraph
    schedule: Schedule
    scenarios: Scenarios
    operations: Operations
    travel: np.ndarray
    energy: Energy
    faulty: np.ndarray
    result: Simulated
    log: list[Event] | None
    waits: Waits | None


@dataclass(eq=False)
class _Vehicle:
    name: int
    task: int  # the next that it is to do
    battery: Battery
    call: simpy.Event | None = None  # ends its wait when it is given other work
    relieved: bool = False  # a spare has taken its work
    # The rest is for a dispatcher, as in WHEREABOUTS.
    last: int = NONE
    place: int = NONE
    due: float = -np.inf
    pinned: bool = False


class _Day:
    """Scenario number `s`."""

    def __init__(self, run: _Run, s: int, room: ControlRoom | None) -> None:
        self.s = s
        self.room = room
        self.following = run.energy.following
        self.gate = run.scenarios.gate_delay[:, s].copy()
        self.graph = graph = run.graph
        self.operations = operations = run.operations
        self.energy = run.energy
        self.travel = run.travel
        self.result = run.result
        self.log = run.log
        self.faulty = run.faulty[s]
        delays = (each[:, s] for each in run.scenarios.delays)
        start_delay, self.run_delay, self.leave, self.approach = delays
        self.turn = graph.turn + run.scenarios.turn_delay[:, s]
        self.release = graph.start + start_delay
        self.cutoff = graph.start + (
            np.inf if operations.cancel_after is None else operations.cancel_after
        )
        top_ups = graph.stops[len(graph) :][graph.stops["charger"][len(graph) :] != NONE]
        arrivals = top_ups["plug_in"] - top_ups["wait"]
        self.env = simpy.Environment(float(arrivals.min(initial=self.release.min())))
        self.vehicles = [_Vehicle(u, u, run.energy.full(u)) for u in run.schedule.first.tolist()]
        self.fleet = self.vehicles.copy()  # in which a spare takes the place of the one it relieves
        for vehicle, place in zip(self.fleet, room.places if room else (), strict=False):
            vehicle.place = place
        # The batteries of relieved vehicles. None is a spare that has not been out, and so is full.
        self.spares = simpy.FilterStore(self.env)
        self.spares.items = [None] * operations.spares
        self.waiting: dict[_Vehicle, tuple[int, int]] = {}  # at which place, and of which type
        self.arrival = self.env.event()
        self.waits = run.waits
        awaited = set(run.waits.after.tolist()) - {NONE} if run.waits else ()
        self.ended = {task: self.env.event() for task in awaited}
        plugs = graph.garages.tables.plugs.tolist() if graph.garages else []
        self.chargers = [simpy.Resource(self.env, count) for count in plugs]

    def run(self) -> None:
        for vehicle in self.vehicles:
            self.env.process(self.vehicle(vehicle))
        if self.room:
            self.env.process(self.dispatch(self.room))
        self.env.run()
        # A vehicle may be given more work until the day is over, so only now does it go home.
        lowest = self.result.lowest[:, self.s]
        for battery in {vehicle.battery for vehicle in self.vehicles}:
            battery.use(self.energy.way_home(battery.home, battery.stands[-1][0]))
            lowest[battery.owner] = min(lowest[battery.owner], battery.lowest)

    def record(self, vehicle: _Vehicle, kind: str, task: int) -> float:
        if kind in INCIDENTS:
            self.result.incidents[kind][task, self.s] = True
        if self.log is not None:
            self.log.append(Event(self.s, self.env.now, vehicle.name, kind, task))
        return self.env.now

    def vehicle(self, me: _Vehicle, delay: float = 0.0) -> Process:
        env = self.env
        yield env.timeout(delay)
        if me.name != NONE:
            yield from self.pull_out(me)
        if self.room:
            yield from self.await_orders(me)
        else:
            yield env.timeout(max(0, self.release[me.task] - env.now))
        while (task := me.task) != NONE:
            yield from self.await_other_task(task)
            self.assign(me, self.following[task])
            too_late = env.now > self.cutoff[task] + 1e-9
            me.last, me.pinned = task, too_late
            place = yield from (self.cancel if too_late else self.perform)(me, task)
            me.battery.stand_at(place)
            if me.relieved:  # and so it is the next spare
                self.spares.put(me.battery)
                return
            if self.room:
                me.place, me.pinned = place, False
                yield from self.await_orders(me)
                if me.relieved:  # on its way to the task
                    self.spares.put(me.battery)
            else:
                yield from self.wait(me, place, self.graph.kind[task])

    def await_other_task(self, task: int) -> Process:
        if self.waits and (other := self.waits.after[task]) != NONE:
            end = yield self.ended[other]
            yield self.env.timeout(max(0, end + self.waits.minutes[task, self.s] - self.env.now))

    def pull_out(self, me: _Vehicle) -> Process:
        stops, top_up = self.energy.stops, len(self.graph) + me.task
        if self.energy.charger[top_up] != NONE:
            stop = stops[top_up]
            me.battery.use(stop.to_kwh)
            there = max(0, stop.plug_in - stop.wait - self.env.now)
            yield from self.call_at_charger(me, me.task, stop, there, stop.on_minutes)
        me.battery.use(stops.out_kwh[me.task])

    def perform(self, me: _Vehicle, task: int) -> Journey:
        """Run `task`, and go on to where the next begins."""
        env, graph, energy = self.env, self.graph, self.energy
        stop = energy.stops[task] if energy.charger[task] != NONE else None
        to_charger = 0 if stop is None else stop.to_kwh
        energy.set_out(me.battery, task, energy.task_kwh[task] + to_charger)
        self.result.starts[task, self.s] = self.record(me, "start", task)
        me.place, me.due = graph.destination[task], np.nan
        run = max(0, graph.end[task] - graph.start[task] + self.run_delay[task])
        # Records can have a vehicle on its next task before it has ended this one.
        overlap = min(max(0, -self.turn[task]), run)
        yield env.timeout(run - overlap)
        self.result.ends[task, self.s] = self.record(me, "end", task) + overlap
        if task in self.ended:
            self.ended[task].succeed(self.result.ends[task, self.s])
        me.due = env.now + graph.turn[task] + self.faulty[task] * self.operations.repair_minutes
        if self.faulty[task]:
            self.record(me, "breakdown", task)
            yield env.timeout(self.operations.repair_minutes)
        yield env.timeout(max(0, self.turn[task]))
        traffic = self.leave[task] + self.approach[me.task] * (me.task != NONE)
        if stop is not None:
            return (yield from self.by_charger(me, task, *legs_in_traffic(stop, traffic)))
        if me.task == NONE:
            return graph.destination[task]
        me.battery.use(energy.on_kwh[task])
        if me.place != graph.origin[me.task]:
            yield from self.run_empty(me, traffic)
        return me.place

    def run_empty(self, me: _Vehicle, traffic: float) -> Process:
        """To where its next task begins. It gets there even if it is given another on the way."""
        there = self.graph.origin[me.task]
        if self.room:
            minutes = float(drivable(self.graph.travel(np.array(me.place), np.array(there))))
        else:
            minutes = self.travel[me.last]
        me.place, me.due = there, self.env.now + minutes
        yield self.env.timeout(max(0, minutes + traffic))

    def cancel(self, me: _Vehicle, task: int) -> Journey:
        """Go straight on to the next task, unless that would leave too little charge."""
        graph, energy, battery = self.graph, self.energy, me.battery
        self.record(me, "cancel", task)
        self.result.starts[task, self.s] = self.release[task]
        self.result.ends[task, self.s] = graph.end[task]
        there = graph.origin[task if me.task == NONE else me.task]
        minutes, kwh = self.shortcut(battery, task, there)
        if battery.charge - kwh < energy.to_finish(battery.home, there, me.task):
            if energy.charger[task] != NONE:
                minutes, kwh = self.shortcut(battery, task, energy.charger_place(task))
                energy.set_out(battery, task, kwh)
                on = energy.stops.on_minutes[task]
                return (yield from self.by_charger(me, task, minutes, on))
            if me.task == NONE:  # the only known way home may be the planned one
                there = graph.destination[task]
                minutes, kwh = self.shortcut(battery, task, there)
        battery.use(kwh)
        battery.stand_at(there)
        me.place, me.due = there, self.env.now + minutes
        if minutes or me.task != NONE:
            yield self.env.timeout(minutes)
        return there

    def shortcut(self, battery: Battery, task: int, place: int) -> tuple[float, float]:
        """The minutes and kWh from where `task` begins to `place`: direct, or along the task."""
        graph, energy = self.graph, self.energy
        origin, destination = graph.origin[task], graph.destination[task]
        direct, onward = graph.travel(np.array([origin, destination]), np.array([place, place]))
        along = graph.end[task] - graph.start[task] + drivable(onward)
        along_kwh = energy.task_kwh[task] + energy.between(battery.home, destination, place)
        direct_kwh = energy.between(battery.home, origin, place)
        if direct <= along and direct_kwh <= along_kwh:
            return float(direct), direct_kwh
        return float(along), along_kwh

    def by_charger(self, me: _Vehicle, task: int, there: float, on: float) -> Journey:
        """The planned way from the charger after `task`: to the next task, or else home."""
        energy = self.energy
        yield from self.call_at_charger(me, task, energy.stops[task], there, on)
        me.battery.use(energy.on_kwh[task])
        if (after := energy.following[task]) != NONE:
            return self.graph.origin[after]
        return energy.garage(me.battery.home, energy.charger_place(task))

    def call_at_charger(
        self, me: _Vehicle, task: int, stop: Any, there: float, on: float
    ) -> Process:
        """A vehicle that has what it needs leaves the queue when its next task is due."""
        env, battery = self.env, me.battery
        going_on = me.task != NONE
        due = self.release[me.task] - on if going_on else np.inf
        yield env.timeout(there)
        if minutes_charging(stop, battery.charge, due - env.now):
            with self.chargers[stop.charger].request() as plug:
                may_leave = going_on and not minutes_charging(stop, battery.charge, 0.0)
                yield plug | env.timeout(due - env.now) if may_leave else plug
                if plug.triggered:
                    minutes = minutes_charging(
                        stop, battery.charge, due - self.record(me, "plug", task)
                    )
                    yield env.timeout(minutes)
                    battery.charge += stop.rate * minutes
                    self.record(me, "unplug", task)
        yield env.timeout(on)

    def wait(self, me: _Vehicle, place: int, kind: int) -> Process:
        """Stand at `place` until the next task can start, or until given a late vehicle's work."""
        env = self.env
        if me.task != NONE:
            self.record(me, "ready", me.task)
        self.waiting[me] = place, kind
        until = self.leaving_time(me.task)
        if self.operations.swap_after is not None:
            me.call, arrival, self.arrival = env.event(), self.arrival, env.event()
            arrival.succeed()
            yield me.call if me.task == NONE else me.call | env.timeout(max(0, until - env.now))
        elif me.task != NONE:
            yield env.timeout(max(0, until - env.now))
        self.waiting.pop(me, None)

    def leaving_time(self, task: int) -> float:
        """A task that its own delay will cancel is given up at the cutoff."""
        return np.inf if task == NONE else min(self.release[task], self.cutoff[task] + 1e-6)

    def await_orders(self, me: _Vehicle) -> Process:
        """Wait until its next task can start, though a dispatcher may change which that is."""
        env = self.env
        while not me.relieved:
            if me.task != NONE and me.place not in (NONE, self.graph.origin[me.task]):
                yield from self.run_empty(me, self.approach[me.task])
                continue
            me.due, me.call = -np.inf, env.event()
            self.waiting[me] = me.place, NONE
            if me.task == NONE:
                yield me.call
            else:
                if me.last != NONE:
                    self.record(me, "ready", me.task)
                yield me.call | env.timeout(max(0, self.leaving_time(me.task) - env.now))
            called, me.call = me.call.triggered, None
            del self.waiting[me]
            if not called:
                return

    def dispatch(self, room: ControlRoom) -> Process:
        every, result = self.operations.dispatch_every, self.result
        now = first_decision(self.graph.start, every)
        seen = Seen(np.empty(len(self.graph), TIMES), np.empty(len(self.fleet), WHEREABOUTS))
        while any(each.task != NONE for each in self.fleet):
            yield self.env.timeout(max(0, now + HAIR - self.env.now))
            cancelled = result.incidents["cancel"][:, self.s]
            starts = np.where(cancelled, np.inf, result.starts[:, self.s])
            ends = np.where(cancelled, np.inf, result.ends[:, self.s])
            look(now + HAIR, starts, ends, self.gate, seen)
            seen.fleet[:] = [(v.last, v.place, v.due, v.pinned) for v in self.fleet]
            self.obey(room.decide(now, seen))
            now += every

    def obey(self, orders: Orders) -> None:
        if not orders.changed.any():
            return
        assert self.result.dispatched is not None
        self.result.dispatched.following[:, self.s] = orders.following
        self.result.dispatched.changes[:, self.s] += orders.changed
        self.following = orders.following.tolist()
        self.release = np.maximum(self.release, orders.not_before)
        for vehicle, task in zip(self.fleet, orders.next.tolist(), strict=True):
            later = task
            while later != NONE:
                if orders.changed[later]:
                    self.record(vehicle, "change", later)
                later = self.following[later]
            if task != vehicle.task:
                self.assign(vehicle, task)
                if vehicle.call is not None:
                    vehicle.call.succeed()

    def assign(self, vehicle: _Vehicle, task: int) -> None:
        vehicle.task = task
        if task != NONE and self.operations.swap_after is not None:
            self.env.process(self.swap_if_late(vehicle, task))
        if task != NONE and self.operations.spares:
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
                if where == here
                and (other.task == NONE or self.release[other.task] > self.env.now)
                and self.energy.can_swap(late.battery, task, other.battery, other.task)
            }
            if room:
                other = max(room, key=lambda each: room[each])
                del self.waiting[other]
                self.record(other, "swap", task)
                self.assign(late, other.task)
                other.task = task
                late.battery.home, other.battery.home = other.battery.home, late.battery.home
                assert other.call is not None
                other.call.succeed()
                return
            yield self.arrival

    def relieve_if_late(self, late: _Vehicle, task: int) -> Process:
        """A spare takes over the rest of the late vehicle's day."""
        energy = self.energy

        def can_be_relieved() -> bool:
            battery = late.battery
            return self.missing(late, task) and energy.can_run(battery, NONE, battery.home)

        yield from self.overdue(task, self.operations.spare_after)
        if not can_be_relieved():
            return
        full = energy.full(task)
        standby = yield self.spares.get(lambda each: energy.can_relieve(each or full, task))
        if not can_be_relieved():
            self.spares.put(standby)
            return
        late.task = NONE
        late.relieved = True
        spare = _Vehicle(NONE, task, standby or full)
        spare.battery.use(energy.to_relieve(spare.battery, task))
        spare.battery.home = energy.home[task]
        spare.last, spare.place, spare.pinned = late.last, self.graph.origin[task], True
        spare.due = self.env.now + self.operations.spare_minutes
        self.vehicles.append(spare)
        self.fleet[self.fleet.index(late)] = spare
        self.record(spare, "spare", task)
        self.env.process(self.vehicle(spare, self.operations.spare_minutes))
