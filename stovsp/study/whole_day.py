"""The figures of a schedule over all of a day's tasks, those that it drops included."""

from dataclasses import dataclass, field, fields

import numpy as np

from stovsp.policy.dispatchers import dispatcher_for
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.problem.timetable import cancel_costs
from stovsp.simulation.metrics import Performance, run_schedule
from stovsp.simulation.simulator import Event


@dataclass(frozen=True, eq=False)
class WholeDay(Performance):
    """The arrays are of the tasks that run, and the figures are of the whole day.

    `dropped_cost` is what the others cost, and `observed` counts both kinds in each scenario.
    """

    dropped_cost: float = field(kw_only=True)
    observed: np.ndarray = field(kw_only=True)

    def by_scenario(self) -> dict[str, np.ndarray]:
        ran = super().by_scenario()
        dropped = np.full(len(self.scenarios), len(self.schedule.cancelled))
        return ran | {
            "cost": ran["cost"] + self.dropped_cost,
            "on_time_share": self.on_time.sum(axis=0) / np.maximum(self.observed, 1),
            "cancellations": ran.get("cancellations", 0) + dropped,
        }

    def figures(self) -> dict[str, float]:
        figures = super().figures()
        tasks = len(self.graph) + len(self.schedule.cancelled)
        return figures | {"cost_per_task": figures["cost"] / tasks}


def run_whole_day(
    day: Day,
    schedule: Schedule,
    scenarios: Scenarios,
    engine: str = "kernel",
    log: list[Event] | None = None,
    operations: Operations = QUIET,
    seed: int = 0,
    model: Model | None = None,
) -> Performance:
    """As `run_schedule`, where `day` and `scenarios` also have the tasks that are dropped.

    Any dispatcher is the `model`'s.
    """
    kept, running = day.tasks.others(schedule.cancelled), day.without(schedule.cancelled)
    met = scenarios.of_tasks(kept) if schedule.cancelled else scenarios
    dispatcher = dispatcher_for(running, model, operations, seed)
    ran = run_schedule(running.graph, schedule, met, engine, log, operations, seed, dispatcher)
    if not schedule.cancelled:
        return ran
    costs = np.delete(cancel_costs(day.tasks, operations.cancel_cost), kept)
    return WholeDay(
        **{each.name: getattr(ran, each.name) for each in fields(ran)},
        dropped_cost=float(costs.sum()),
        observed=scenarios.observed.sum(axis=0),
    )
