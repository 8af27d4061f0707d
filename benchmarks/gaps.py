"""How far above the proven lower bound each policy ends, on the planning scenarios."""

import numpy as np

import stovsp
from benchmarks.common import WORKERS, publish
from stovsp.policy.planner import Planner
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.workers.pool import Workers

MODEL = stovsp.read_model("city")


def _gaps(days, number):
    day = days[number]
    proof = Planner("exact", MODEL)(PreparedDay(day))[0]
    schedules = [
        Planner("learned", MODEL)(PreparedDay(day))[0].schedule,
        Planner("polished", MODEL)(PreparedDay(day))[0].schedule,
        proof.schedule,
    ]
    costs = [run_schedule(day.graph, each, day.scenarios).figures()["cost"] for each in schedules]
    return [*(100 * (cost / proof.lower_bound - 1) for cost in costs), proof.stopped]


def main():
    rows = []
    for size, count in ((25, 100), (50, 60), (100, 24)):
        with Workers(WORKERS).sharing(stovsp.generate(size, count, 50, seed=100)) as run:
            *gaps, stopped = np.array(run(_gaps, range(count))).T
        cells = [f"{gap.mean():z.3f}% ± {gap.std(ddof=1) / np.sqrt(count):.3f}" for gap in gaps]
        rows.append([size, count, *cells, int(stopped.sum())])
    publish("gaps", ["tasks", "days", "learned", "polished", "exact", "days stopped early"], rows)


if __name__ == "__main__":
    main()
