"""The SimPy model that defines a schedule's cost: a process for each vehicle."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import simpy

from stovsp.problem.connections import Layout
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, first_tasks
from stovsp.simulation.kernel import travel_after


@dataclass(frozen=True)
class Event:
    """`vehicle` is the index of its first task. `kind` is ready, start or end."""

    scenario: int
    time: float
    vehicle: int
    kind: str
    task: int


def simulate(
    layout: Layout, following: np.ndarray, scenarios: Scenarios, log: list[Event] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Actual starts and ends, as tasks × scenarios. Events are added to `log` in time order."""
    starts, ends = np.empty_like(scenarios.run_delay), np.empty_like(scenarios.run_delay)
    travel = travel_after(layout, following)

    def vehicle(env: simpy.Environment, s: int, task: int) -> Generator[simpy.Event, None, None]:
        start_delay, run_delay, leave_delay, approach_delay = (d[:, s] for d in scenarios.delays)
        name = task

        def record(kind: str) -> float:
            if log is not None:
                log.append(Event(s, env.now, name, kind, task))
            return env.now

        while True:
            yield env.timeout(max(0, layout.start[task] + start_delay[task] - env.now))
            starts[task, s] = record("start")
            yield env.timeout(max(0, layout.end[task] - layout.start[task] + run_delay[task]))
            ends[task, s] = record("end")
            done, task = task, int(following[task])
            if task == NONE:
                return
            yield env.timeout(layout.turn[done])
            if layout.destination[done] != layout.origin[task]:
                yield env.timeout(max(0, travel[done] + leave_delay[done] + approach_delay[task]))
            record("ready")

    for s in range(len(scenarios)):
        env = simpy.Environment((layout.start + scenarios.start_delay[:, s]).min())
        for first in first_tasks(following).tolist():
            env.process(vehicle(env, s, first))
        env.run()
    return starts, ends
