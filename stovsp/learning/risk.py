"""The perturbed risk: the mean cost of the oracle's answer when noise is added to every price."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from stovsp.learning.protocol import Instance, prices_at
from stovsp.workers.pool import Run

# Called as observe(instance, solution, noise), the noise being standard normal.
Observe = Callable[[Any, np.ndarray, np.ndarray], Any]

_JOBS = 8  # a round is cut into at least this many, however many workers there are


@dataclass(frozen=True, eq=False)
class _Job:
    day: int
    weights: np.ndarray
    lam: float
    seed: int
    draws: Sequence[int]
    observe: Observe


def observe_cost(instance: Instance, solution: np.ndarray, noise: np.ndarray) -> float:
    return instance.cost(solution)


class Risk:
    """Costs on the instances numbered `days`, which the workers behind `run` already hold.

    Every arc gets noise of size λ/√d. A draw depends on the seed and the day alone, so all the
    weights of one call meet the same noise. `calls` counts oracle calls.
    """

    def __init__(self, run: Run, instances: Sequence[Any], days: Sequence[int]) -> None:
        self.run, self.instances, self.days, self.calls = run, instances, list(days), 0

    @cached_property
    def arcs(self) -> np.ndarray:
        return np.array([len(self.instances[day].base) for day in self.days])

    def __len__(self) -> int:
        return len(self.days)

    def on(self, days: Sequence[int]) -> Self:
        return type(self)(self.run, self.instances, days)

    def __call__(self, weights: np.ndarray, lam: float, seed: int, draws: int = 1) -> np.ndarray:
        """The mean cost over draws, for each row of `weights` (if it has rows) and each day."""
        costs = self.sample(np.atleast_2d(weights), lam, seed, draws if lam else 1).mean(axis=2)
        return costs if weights.ndim == 2 else costs[0]

    def sample(
        self,
        weights: np.ndarray,
        lam: float,
        seed: int,
        draws: int,
        observe: Observe = observe_cost,
    ) -> np.ndarray:
        """What `observe` sees, as weights × days × draws (× its own shape)."""
        pieces = -(-_JOBS // len(self))
        rows = np.array_split(weights, min(pieces, len(weights)))
        columns = np.array_split(np.arange(draws), min(draws, pieces) if len(weights) == 1 else 1)
        order = np.argsort(-self.arcs, kind="stable")  # long jobs first, so workers end together
        jobs = [
            _Job(self.days[i], some, lam, seed, these.tolist(), observe)
            for i in order
            for some in rows
            for these in columns
        ]
        results = iter(self.run(_sample, jobs))
        self.calls += len(weights) * len(self) * draws
        by_day = [
            np.concatenate([np.concatenate([next(results) for _ in columns], axis=1) for _ in rows])
            for _ in order
        ]
        return np.stack([by_day[i] for i in np.argsort(order)], axis=1)

    def lower_bounds(self) -> np.ndarray:
        return np.array(self.run(_lower_bound, self.days))


class SequenceRisk(Risk):
    """For a day of many choices, where each one's prices depend on the choices before.

    An instance then runs the day itself, as `perturbed_cost(weights, λ, seed)`, and puts noise of
    size λ on every price. `calls` counts such days.
    """

    def __call__(self, weights: np.ndarray, lam: float, seed: int, draws: int = 1) -> np.ndarray:
        rows, draws = np.atleast_2d(weights), draws if lam else 1
        jobs = [_Job(day, rows, lam, seed, range(draws), observe_cost) for day in self.days]
        self.calls += len(rows) * len(self) * draws
        costs = np.transpose(self.run(_run_days, jobs))
        return costs if weights.ndim == 2 else costs[0]


def _run_days(instances: Sequence[Any], job: _Job) -> np.ndarray:
    seeds = np.random.default_rng([job.seed, job.day]).integers(2**31, size=len(job.draws))
    cost = instances[job.day].perturbed_cost
    return np.mean([[cost(each, job.lam, int(seed)) for each in job.weights] for seed in seeds], 0)


def _sample(instances: Sequence[Instance], job: _Job) -> np.ndarray:
    instance = instances[job.day]
    # A new oracle for each job, so that no result depends on what a worker did before.
    oracle, arcs = instance.oracle(), len(instance.base)
    seen = []
    for draw in job.draws:
        rng = np.random.default_rng([job.seed, job.day, draw])
        noise = rng.standard_normal(arcs, dtype=np.float32) if job.lam else np.zeros(arcs)
        shift = job.lam / np.sqrt(arcs) * noise
        solutions = (oracle(prices_at(instance, weights) + shift) for weights in job.weights)
        seen.append([job.observe(instance, solution, noise) for solution in solutions])
    return np.array(seen, dtype=float).swapaxes(0, 1)


def _lower_bound(instances: Sequence[Any], day: int) -> float:
    return instances[day].lower_bound()


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
