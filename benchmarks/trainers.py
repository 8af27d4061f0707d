"""The four trainers from the same poor start, all weights 0, with 20,000 oracle calls each."""

import numpy as np

import stovsp
from benchmarks.city import tuned_baselines
from benchmarks.common import WORKERS, percent_change, publish, save_charts
from stovsp.learning.risk import Risk
from stovsp.learning.space import make_space
from stovsp.learning.training import METHODS, minimise
from stovsp.policy.assessment import model_instance
from stovsp.policy.planner import Planner
from stovsp.report.style import BLUE, GREEN, ORANGE, PINK, add_line, chart
from stovsp.solvers.prepared import PreparedDay
from stovsp.workers.pool import Workers

CALLS, LAMBDA, TEACHER = 20_000, 30.0, "decay"


def main():
    known, fresh = (stovsp.generate([50, 100], n, 50, 200, seed=s) for n, s in ((5, 1), (20, 100)))
    model = tuned_baselines(known)
    instances = [model_instance(day, day.outcomes, model) for day in known + fresh]
    for i, day in enumerate(known):
        instances[i] = instances[i].imitating(Planner(TEACHER, model)(PreparedDay(day))[0].schedule)
    drawn, costs = chart("oracle calls", "cost per task on fresh days", 420), {}
    with Workers(WORKERS).sharing(instances) as run:
        train = Risk(run, instances, range(len(known)))
        test = train.on(range(len(known), len(instances)))
        space = make_space(train, 0 * model.weights, model.box, model.step, 0)
        looks = zip((BLUE, ORANGE, GREEN, PINK), ("circle", "square", "diamond", "x"), strict=True)
        for method, (colour, symbol) in zip(METHODS, looks, strict=True):
            steps = list(minimise(method, train, space, LAMBDA, CALLS, np.random.default_rng(0)))
            curve = test(np.array([step.weights for step in steps]), 0.0, 0)
            costs["the start"], costs[method] = curve[0], curve[-1]
            marker = {"color": colour, "symbol": symbol, "size": 6}
            add_line(drawn, method, [s.calls for s in steps], curve.mean(axis=1).tolist(), marker)
    best = min(costs.values(), key=np.mean)
    rows = [
        [name, f"{cost.mean():.2f}", percent_change(cost, best)] for name, cost in costs.items()
    ]
    publish("trainers", ["trainer", "fresh cost per task", "above the best"], rows)
    save_charts("trainers", {"Four trainers from the same poor start": drawn})


if __name__ == "__main__":
    main()
