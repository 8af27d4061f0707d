"""CMA-ES on the perturbed risk."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np

from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import Space

_POPULATION = 14
_WIDEST = 100.0


def evolve(
    rank: Callable[[np.ndarray], np.ndarray], space: Space, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The favourite weights after each generation. `rank` scores rows of weights, low first."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it misses matplotlib, which only its own plots need
        import cma

    # Any number as cma's seed would reset NumPy's global state, and 0 would mean the clock.
    options = {
        "seed": np.nan,
        "randn": lambda *shape: rng.standard_normal(shape),
        "popsize": _POPULATION,
        "verbose": -9,
    }
    size = space.dimension
    strategy = cma.CMAEvolutionStrategy(np.zeros(max(size, 2)), 1.0, options)
    while True:
        points = strategy.ask()
        inside = np.array(points)[:, :size]
        values = rank(space.weights(inside))
        if np.ptp(values) == 0:  # a plateau says nothing of where to go, only to look further
            strategy.sigma = min(1.5 * strategy.sigma, _WIDEST)
        else:
            strategy.tell(points, values.tolist())
        yield space.weights(np.asarray(strategy.result.xfavorite)[:size])


def cma_search(
    risk: Risk, space: Space, lam: float, budget: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Each generation shares one new draw of noise, so the search cannot fit a single draw."""
    return evolve(lambda weights: risk(weights, lam, new_seed(rng)).mean(axis=1), space, rng)
