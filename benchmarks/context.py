"""A model that knows the weather and the crowded tasks, against one that does not."""

import numpy as np

import stovsp
from benchmarks.common import WORKERS, percent_change, publish
from examples import one_machine


def main():
    rows = []
    for way, scenarios, outcomes, days in (("features", 50, 200, 24), ("delay model", 0, 1, 40)):
        known, fresh = (
            stovsp.generate(60, count, scenarios, outcomes, seed=seed, city={"context_effect": 1})
            for count, seed in ((days, 1), (100, 2))
        )
        costs = []
        for context in ((), ("weather", "crowded")):
            model = stovsp.train(known, context=context, budget=20_000, workers=WORKERS)
            scores = stovsp.compare(fresh, model, ["learned"], workers=WORKERS).by_day()
            costs.append(scores[scores["scored_on"] != "cross-replay"]["cost_per_task"].to_numpy())
        rows.append([way, *(f"{c.mean():.2f}" for c in costs), percent_change(*costs[::-1])])
    publish("context", ["context enters through", "without", "with", "change"], rows)

    results = one_machine.run()
    rows = [
        [count, name, f"{np.mean(costs):,.1f}", percent_change(results[count, "learned"], costs)]
        for (count, name), costs in results.items()
        if name != "learned"
    ]
    publish("one-machine", ["jobs", "rule", "mean completion time", "learned against it"], rows)


if __name__ == "__main__":
    main()
