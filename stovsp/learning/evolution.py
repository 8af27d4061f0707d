"""CMA-ES on the perturbed risk."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np

from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import Space

_POPULATION = 14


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
        # Among equals prefer the short step, or a flat risk would let the search drift away.
        order = np.lexsort((np.linalg.norm(inside, axis=1), values))
        strategy.tell(points, np.argsort(order).astype(float).tolist())
        yield space.weights(np.asarray(strategy.result.xfavorite)[:size])


def cma_search(
    risk: Risk, space: Space, lam: float, budget: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Each generation shares one new draw of noise, so the search cannot fit a single draw."""
    return evolve(lambda weights: risk(weights, lam, new_seed(rng)).mean(axis=1), space, rng)
