"""What a problem must offer so that weights can be learned for it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np


class Instance(Protocol):
    """One day of a problem whose solutions are vectors y of d numbers.

    Weights w price the coordinates at `base + features @ w`. An instance may also have
    `lower_bound()`, a cost that no solution beats; `radius(prices)`, the distance to the nearest
    prices with another optimum; `measures(y)`, named figures for requirements; and `target`, a
    solution to imitate.
    """

    @property
    def base(self) -> np.ndarray:
        """The d prices that do not depend on the weights."""

    @property
    def features(self) -> np.ndarray:
        """A d × p matrix."""

    def oracle(self) -> Callable[[np.ndarray], np.ndarray]:
        """A function from prices to the y with the least prices · y. It may reuse its own work."""

    def cost(self, solution: np.ndarray) -> float:
        """The true cost of a solution, by any means."""


def prices_at(instance: Instance, weights: np.ndarray) -> np.ndarray:
    return instance.base + instance.features @ weights.astype(instance.features.dtype)


def feature_sum(instance: Instance, solution: np.ndarray) -> np.ndarray:
    """Φ'y, for a y that is mostly zeros."""
    used = np.flatnonzero(solution)
    return solution[used].astype(float) @ instance.features[used]
