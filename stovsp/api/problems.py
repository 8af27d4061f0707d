"""Learn weights for a problem of your own."""

from collections.abc import Sequence

import numpy as np

from stovsp.api.inputs import at_least
from stovsp.errors import InputError, nearest
from stovsp.learning.protocol import Instance
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import make_space
from stovsp.learning.training import METHODS, minimise
from stovsp.workers.pool import Workers


def learn(
    instances: Sequence[Instance],
    start: Sequence[float],
    *,
    lam: float,
    step: float,
    box: float = 1e3,
    method: str = "cma",
    budget: int = 20_000,
    seed: int = 0,
    workers: int = 1,
) -> np.ndarray:
    """Return the weights, within ±`box`, that minimise the mean cost of `instances`.

    An instance has `base`, `features`, `oracle()` and `cost(solution)`; see docs/api.md.
    The search begins at the weights `start`. `lam` is the noise on prices, and `step` a change in
    one price that alters a few decisions. `method` and `budget` are as for `train`.
    """
    at_least(0, lam=lam, seed=seed)
    at_least(1e-300, step=step, box=box)
    at_least(1, instances=len(instances), budget=budget)
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}{nearest(method, METHODS)}")
    weights, rng = np.array(start, dtype=float), np.random.default_rng(seed)
    for number, instance in enumerate(instances):
        if instance.features.shape != (wanted := (len(instance.base), len(weights))):
            raise InputError(
                f"instance {number}: features are {instance.features.shape}, not {wanted}"
            )
        if not all(np.isfinite(each).all() for each in (instance.base, instance.features, weights)):
            raise InputError(f"instance {number}: base, features and start must all be finite")
        if method == "imitation" and getattr(instance, "target", None) is None:
            raise InputError(f"instance {number}: imitation needs a `target` solution")
    with Workers(workers).sharing(instances) as run:
        risk = Risk(run, instances, range(len(instances)))
        space = make_space(risk, weights, box, step, new_seed(rng))
        *_, last = minimise(method, risk, space, lam, budget, rng)
    return last.weights
