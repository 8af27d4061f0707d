"""Tasks that wait for something besides their vehicle, such as a driver from another one."""

from dataclasses import dataclass

import numpy as np

from stovsp.compiled import compiled
from stovsp.problem.graph import TaskGraph
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.kernel import Delays, delays_of, step, travel_after


@dataclass(frozen=True, eq=False)
class Waits:
    """Task `v` starts no sooner than `minutes[v]` after the task `after[v]` ends, unless NONE.

    `minutes` is tasks × scenarios, and never negative. A task waits only for an earlier one in the
    day's order, so that no two can wait for each other.
    """

    after: np.ndarray
    minutes: np.ndarray

    def __post_init__(self) -> None:
        assert (self.after < np.arange(len(self.after))).all()

    def soonest_ends(self, graph: TaskGraph, scenarios: Scenarios, ends: np.ndarray) -> np.ndarray:
        """How soon each task can end, if those that it waits for have these `ends`."""
        run = np.maximum((graph.end - graph.start)[:, None] + scenarios.run_delay, 0)
        return np.where(self.after[:, None] == NONE, -np.inf, ends[self.after] + self.minutes + run)


def ends_with_waits(
    graph: TaskGraph, schedule: Schedule, scenarios: Scenarios, waits: Waits
) -> np.ndarray:
    """The recursion, as tasks × scenarios. `graph` is the day as `schedule` runs it."""
    ends, travel = np.empty_like(scenarios.run_delay), travel_after(graph, schedule)
    delays, other = delays_of(scenarios), (waits.after, waits.minutes)
    _run_in_order(schedule.preceding, other, travel, graph.tasks, delays, ends)
    return ends


@compiled()
def _run_in_order(
    preceding: np.ndarray,
    waits: tuple[np.ndarray, np.ndarray],
    travel: np.ndarray,
    tasks: np.ndarray,
    delays: Delays,
    ends: np.ndarray,
) -> None:
    """Task by task, and not vehicle by vehicle, as a delay may now pass from one to another."""
    after, minutes = waits
    for v in range(len(tasks)):
        u, clock = preceding[v], ends[v]
        for s in range(len(clock) * (u != NONE)):
            clock[s] = ends[u, s]
        step(clock, u, v, travel[u], tasks, delays)
        for s in range(len(clock) * (after[v] != NONE)):
            run = max(0.0, tasks[v].end - tasks[v].start + delays.run[v, s])
            clock[s] = max(clock[s], ends[after[v], s] + minutes[v, s] + run)
