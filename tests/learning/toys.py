"""Problems small enough to list every solution."""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from stovsp.learning.risk import Risk
from stovsp.workers.pool import Workers

TWENTY = np.tile([0.1, 0.2, 0.3, 0.4, 0.5], 4)

# The paper maximises θ·y, and the package minimises prices·y, so prices are −θ.
# The arcs are 1→2, s→1, s→2, 1→t and 2→t.
THETA = np.array([-1.0, -5, -5, 0, 0])
ONE_VEHICLE, TWO_VEHICLES = np.array([[1, 1, 0, 0, 1], [0, 1, 1, 1, 1]])
U = ONE_VEHICLE - TWO_VEHICLES


@dataclass(eq=False)
class Listed:
    base: np.ndarray
    features: np.ndarray
    solutions: np.ndarray
    costs: np.ndarray
    target: np.ndarray | None = None

    def oracle(self):
        return lambda prices: self.solutions[(self.solutions @ prices).argmin()]

    def cost(self, solution):
        return self.costs[(self.solutions == solution).all(axis=1).argmax()]

    def lower_bound(self):
        return self.costs.min()


def two_tasks(costs=(10.0, 20.0)):
    """The weights are θ itself."""
    solutions = np.array([ONE_VEHICLE, TWO_VEHICLES])
    return Listed(np.zeros(5), -np.eye(5), solutions, np.array(costs), ONE_VEHICLE)


def choices(count, truth, seed):
    """Pick one of six options. The true cost is the price under the weights `truth`."""
    rng, made = np.random.default_rng(seed), []
    for _ in range(count):
        base, features = rng.normal(size=6), rng.normal(size=(6, len(truth)))
        costs, options = 10 + base + features @ truth, np.eye(6, dtype=int)
        made.append(Listed(base, features, options, costs, options[costs.argmin()]))
    return made


@contextmanager
def risk_of(instances):
    with Workers(1).sharing(instances) as run:
        yield Risk(run, instances, range(len(instances)))
