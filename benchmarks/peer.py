"""The published 20-feature model, trained as its authors did: by imitating solved days.

Only the oracle, the simulator and the loss are shared with stovsp's own policy.
"""

from dataclasses import replace

import numpy as np

import stovsp
from stovsp.learning.gradient import fenchel_young
from stovsp.policy.instance import make_instance
from stovsp.policy.planner import Planner
from stovsp.solvers.prepared import PreparedDay

THRESHOLDS = np.array([-100, -50, -20, -10, 0, 10, 50, 200, 500])
SOURCE_SLACK = 1000  # a first or last arc has all the slack it could want


def instance(day):
    one = make_instance(day, day.scenarios, 25.0)
    links, n, scenarios = one.links, len(day.tasks), day.scenarios
    begins = day.tasks.start[:, None] + scenarios.start_delay
    ends = day.tasks.end[:, None] + scenarios.own_end_delay(day.tasks.length)
    slack = np.sort(
        (begins[links.head] - ends[links.tail] - links.travel[:, None]).astype(np.float32)
    )
    at = np.arange(1, 10) / 10 * (slack.shape[1] - 1)
    low, part = at.astype(int), (at % 1).astype(np.float32)
    features = np.zeros((2 * n + len(links), 20), np.float32)
    features[:n, 1] = day.rules.vehicle_cost
    features[: 2 * n, 2:11] = SOURCE_SLACK
    features[2 * n :, 0] = links.travel
    features[2 * n :, 2:11] = slack[:, low] * (1 - part) + slack[:, low + 1] * part
    features[2 * n :, 11:] = np.stack([(slack <= t).mean(axis=1) for t in THRESHOLDS], axis=1)
    return replace(one, base=0 * one.base, features=features)


def train(model, size, scenarios, days=24, epochs=40):
    """Adam on the Fenchel-Young loss. The epoch that costs least on the training days is kept."""
    known = [
        instance(day).imitating(Planner("polished", model)(PreparedDay(day))[0].schedule)
        for day in stovsp.generate(size, days, scenarios, seed=7)
    ]
    scale = np.concatenate([one.features for one in known]).std(axis=0) + 1e-6
    known = [replace(one, features=one.features / scale) for one in known]
    rng, (weights, mean, square) = np.random.default_rng(0), np.zeros((3, 20))
    tried = []
    for epoch in range(epochs):
        for one in known:
            gradient = fenchel_young(one, weights, 0.1 * np.sqrt(len(one.base)), 3, rng)[1]
            mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
            weights = weights - 0.03 * (1 - epoch / epochs) * mean / (np.sqrt(square) + 1e-9)
        tried.append((np.mean([one.cost(solve(one, weights)) for one in known]), epoch, weights))
    return min(tried)[2] / scale


def solve(one, weights):
    return one.oracle()((one.features @ weights.astype(np.float32)).astype(float))
