"""The figures by which a schedule is judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stovsp.problem.blocks import known_cost
from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import TaskGraph
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.overnight import overnight_figures
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import as_run
from stovsp.problem.timetable import cancel_costs
from stovsp.problem.usage import usage
from stovsp.simulation.charging import run_charging
from stovsp.simulation.control_room import Dispatched, Dispatcher
from stovsp.simulation.kernel import mean_lateness, propagate, starts_before
from stovsp.simulation.simulator import INCIDENTS, Event, simulate
from stovsp.simulation.waits import Waits, ends_with_waits

ENGINES = ("simpy", "kernel")
PERCENTILES = (5, 50, 95)


@dataclass(frozen=True, eq=False)
class Performance:
    """How a schedule ran. Arrays are tasks × scenarios, and `lowest` vehicles × scenarios."""

    graph: TaskGraph
    schedule: Schedule
    scenarios: Scenarios
    starts: np.ndarray
    ends: np.ndarray
    operations: Operations = QUIET
    incidents: Mapping[str, np.ndarray] = field(default_factory=dict)
    lowest: np.ndarray | None = None  # charge above the reserve
    dispatched: Dispatched | None = None
    waits: Waits | None = None

    @cached_property
    def lateness(self) -> np.ndarray:
        return np.maximum(self.ends - self.graph.end[:, None], 0) * self.scenarios.observed

    @cached_property
    def knock_on(self) -> np.ndarray:
        return np.maximum(self.starts - (self.graph.start[:, None] + self.scenarios.start_delay), 0)

    @cached_property
    def on_time(self) -> np.ndarray:
        graph, rules = self.graph, self.graph.rules
        at_start = rules.on_time_at == "start"
        late = self.starts - graph.start[:, None] if at_start else self.ends - graph.end[:, None]
        ran = self.scenarios.observed & ~self.incidents.get("cancel", np.False_)
        return (late <= rules.on_time_minutes + ROUNDING) & ran

    @cached_property
    def charging(self) -> dict[str, np.ndarray]:
        """By scenario. Charging's delay is what the day would be spared if no one waited for it."""
        if self.lowest is None or (garages := self.graph.garages) is None:
            return {}
        homes, reached = garages.tables.homes, (self.lowest <= ROUNDING).sum(axis=0)
        reserve = homes["reserve"][self.graph.stops["home"][self.schedule.first]]
        full = (homes["room"] + homes["reserve"])[np.isfinite(homes["room"])].max()
        found = {
            "lowest_charge_kwh": (self.lowest + reserve[:, None]).min(axis=0, initial=full),
            "reserve_chance": reached > 0,
            "vehicles_at_reserve": reached,
        }
        if not self.operations.active:
            ends, _ = run_charging(
                self.graph, self.schedule, self.scenarios, needed=False, waits=self.waits
            )
            spared = self.lateness - replace(self, ends=ends).lateness
            found["charging_delay_minutes"] = spared.sum(axis=0)
        return {name: values.astype(float) for name, values in found.items()}

    @cached_property
    def as_dispatched(self) -> dict[str, np.ndarray]:
        """By scenario: what the day came to use, its `changes`, and the `cost` that they added."""
        if self.dispatched is None:
            return {}
        # Each change is priced as it is ordered, and a vehicle that gets no work is still paid for.
        rules = self.graph.rules.changed({"change_cost": 0, "vehicle_cost": 0})
        graph, planned = replace(self.graph, rules=rules, run_as=None), self.schedule
        days, which = np.unique(self.dispatched.following, axis=1, return_inverse=True)
        schedules = [_relinked(planned, following.copy()) for following in days.T]
        used = [usage(graph, each) | {"cost": known_cost(graph, each)} for each in schedules]
        found = {name: np.array([each[name] for each in used])[which.ravel()] for name in used[0]}
        # What no change has touched stays the timetable's, and needs no interval.
        as_planned = usage(graph, planned) | {"vehicles": found["vehicles"], "cost": np.nan}
        found = {name: each for name, each in found.items() if (each != as_planned[name]).any()}
        changes = self.dispatched.changes.sum(axis=0)
        cost = found["cost"] - known_cost(graph, planned) + self.dispatched.change_cost * changes
        return found | {"changes": changes, "cost": cost}

    def by_scenario(self) -> dict[str, np.ndarray]:
        delay = self.lateness.sum(axis=0)
        seen = np.maximum(self.scenarios.observed.sum(axis=0), 1)
        counts = {kind: where.sum(axis=0) for kind, where in self.incidents.items()}
        cost = known_cost(self.graph, self.schedule) + self.graph.rules.delay_cost * delay
        cost += self.operations.spares * self.operations.standby_cost
        cost += sum(self._price_of(kind) @ where for kind, where in self.incidents.items())
        cost += self.graph.rules.reserve_cost * self.charging.get("vehicles_at_reserve", 0)
        cost += self.as_dispatched.get("cost", 0)
        return (
            self.as_dispatched
            | {
                "cost": cost,
                "delay_minutes": delay,
                "knock_on_minutes": self.knock_on.sum(axis=0),
                "on_time_share": self.on_time.sum(axis=0) / seen,
            }
            | {INCIDENTS[kind]: count for kind, count in counts.items()}
            | self.charging
        )

    def _price_of(self, incident: str) -> np.ndarray:
        """At each task."""
        price = getattr(self.operations, f"{incident}_cost")
        if incident == "cancel":
            return cancel_costs(self.graph.leeway.tasks, price)
        return np.full(len(self.graph), float(price))

    def percentiles(self) -> dict[str, dict[str, float]]:
        totals = self.by_scenario()
        return {
            name: {str(level): float(np.percentile(totals[name], level)) for level in PERCENTILES}
            for name in ("delay_minutes", "knock_on_minutes")
        }

    def figures(self) -> dict[str, float]:
        means = {name: float(values.mean()) for name, values in self.by_scenario().items()}
        per_task = {"cost_per_task": means["cost"] / len(self.graph)}
        planned = usage(self.graph, self.schedule) | overnight_figures(self.graph, self.schedule)
        return means | per_task | {name: means.get(name, planned[name]) for name in planned}


def _relinked(schedule: Schedule, following: np.ndarray) -> Schedule:
    kept = (
        None if schedule.pulls_in is None else schedule.pulls_in & (following == schedule.following)
    )
    return replace(schedule, following=following, pulls_in=kept)


def run_schedule(
    graph: TaskGraph,
    schedule: Schedule,
    scenarios: Scenarios,
    engine: str = "kernel",
    log: list[Event] | None = None,
    operations: Operations = QUIET,
    seed: int = 0,
    dispatcher: Dispatcher | None = None,
    *,
    waits: Waits | None = None,
) -> Performance:
    """A log, or any operation but a dispatcher, needs SimPy whatever the `engine`."""
    assert (dispatcher is None) == (operations.dispatch is None)
    assert not (waits and operations.active), "a control room knows nothing of the waits"
    graph = as_run(graph, schedule)
    electric = bool(graph.garages and graph.garages.electric)
    if engine == "kernel" and log is None and not operations.needs_simpy:
        if dispatcher:
            starts, ends, dispatched = dispatcher.replay(schedule, scenarios)
            return Performance(
                graph, schedule, scenarios, starts, ends, operations, dispatched=dispatched
            )
        if electric:
            ends, lowest = run_charging(graph, schedule, scenarios, waits=waits)
        elif waits:
            ends, lowest = ends_with_waits(graph, schedule, scenarios, waits), None
        else:
            return Performance(graph, schedule, scenarios, *propagate(graph, schedule, scenarios))
        starts = starts_before(graph, scenarios, ends)
        return Performance(graph, schedule, scenarios, starts, ends, lowest=lowest, waits=waits)
    ran = simulate(graph, schedule, scenarios, log, operations, seed, dispatcher, waits=waits)
    incidents = ran.incidents if operations.needs_simpy else {}
    charge = ran.lowest if electric else None
    return Performance(
        graph,
        schedule,
        scenarios,
        ran.starts,
        ran.ends,
        operations,
        incidents,
        charge,
        ran.dispatched,
        waits,
    )


def delay_and_reserve(
    graph: TaskGraph, schedule: Schedule, scenarios: Scenarios
) -> tuple[float, float]:
    """Mean lateness, and the mean cost of reaching the reserve. It is all that a search needs."""
    if not (graph.garages and graph.garages.electric):
        return mean_lateness(graph, schedule, scenarios), 0.0
    graph = as_run(graph, schedule)
    ends, lowest = run_charging(graph, schedule, scenarios)
    late = (np.maximum(ends - graph.end[:, None], 0) * scenarios.observed).sum()
    reached = graph.rules.reserve_cost * (lowest <= ROUNDING).sum()
    return float(late / len(scenarios)), float(reached / len(scenarios))
