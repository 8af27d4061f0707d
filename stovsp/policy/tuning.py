"""Tune the baselines on the days, and by the cost, that the learned policy is trained on."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from stovsp.policy.baselines import PRICED, Tuning
from stovsp.policy.instance import DayInstance
from stovsp.workers.pool import Run

_REFINEMENTS = 3
_LEVELS = (85, 0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99)
_GRIDS, _REFINING = 2 * 15 + len(_LEVELS), 2 * 9  # calls of the oracle for a day


def tune_baselines(
    run: Run,
    days: Sequence[int],
    unit: float,
    delay_cost: float,
    calls: int,
    tick: Callable[[float], None],
) -> tuple[Tuning, int]:
    """A grid for each, refined around its best point, and the oracle calls that this took.

    `run` holds the instances numbered `days`. To keep within `calls`, fewer of them are used, and
    then fewer refinements. The first grids are always tried on one day.
    """
    refinements = int(np.clip((calls - _GRIDS) // _REFINING, 0, _REFINEMENTS))
    each = _GRIDS + refinements * _REFINING
    bands = np.array_split(np.asarray(days), int(np.clip(calls // each, 1, len(days))))
    days = [int(alike[len(alike) // 2]) for alike in bands]

    def best(policy: str, tried: list[Tuning]) -> Tuning:
        jobs = [(day, policy, tried[half::2]) for day in days for half in (0, 1)]
        costs, results = np.zeros(len(tried)), run(_costs, jobs)
        for half in (0, 1):
            costs[half::2] = np.sum(results[half::2], axis=0)
        return tried[int(costs.argmin())]

    def search(policy: str, start: Tuning, minutes: str, cost: str) -> Tuning:
        for done in range(1 + refinements):
            tick((done + (policy == "decay") * (1 + refinements)) / (2 * refinements + 3))
            ratio = 2.0 ** (0.5**done)
            steps = (0, -1, 1) if done else (0, -1, 1, -2, 2)
            # A wider penalty wants a lower rate, so the grid follows that valley.
            grid = [
                {
                    minutes: ratio**i * getattr(start, minutes),
                    cost: ratio ** (2 * j - i) * getattr(start, cost),
                }
                for i, j in product(steps, (0, -1, 1))
            ]
            start = best(policy, [start.changed(point) for point in grid])
        return start

    tuning = search("buffer", first_guess(unit, delay_cost), "buffer_minutes", "buffer_cost")
    tuning = search("decay", tuning, "decay_minutes", "decay_cost")
    tuning = best("percentile", [tuning.changed({"percentile": level}) for level in _LEVELS])
    return tuning, each * len(days)


def first_guess(unit: float, delay_cost: float) -> Tuning:
    rate = delay_cost or 1
    return Tuning(
        buffer_minutes=2 * unit,
        buffer_cost=rate / 2,
        decay_minutes=unit,
        decay_cost=3 * unit * rate,
    )


def _costs(instances: Sequence[DayInstance], job: tuple[int, str, list[Tuning]]) -> list[float]:
    day, policy, tried = job
    instance = instances[day]
    oracle, prices = instance.oracle(), PRICED[policy]
    return [
        instance.cost(oracle(prices(instance.prepared, t).vector(instance.links))) for t in tried
    ]
