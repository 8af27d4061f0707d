"""Shocks that tasks share, which is what makes a bad day.

A task's latent variable is a sum of shocks: one of its own, and one for each group of tasks that it
is in. Its rank says how far up the task's own range of delays a scenario lies. This copula changes
which delays come together, and leaves each task's chances as they were.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from stovsp.delays.effects import Column, factor
from stovsp.problem.day import Day
from stovsp.problem.settings import Settings

By = Literal["day", "origin", "destination", "leg", "route", "line"]
# The groups that are fitted, each with the hours for which a shock lasts. The whole day is first.
GROUPS: tuple[tuple[By, int | None], ...] = (
    ("day", None), ("origin", 4), ("destination", 4), ("leg", None), ("route", None), ("line", 1),
)  # fmt: skip
_MOST_SHARED = 0.9
_MOST_SKEW = 3.0
_USUAL_DAY = 0.05  # a day's share before any is seen
_USUAL_DAYS = 2  # how many days that counts for
_VALUES = 500
_GRID = 0.01


class Shared(Settings):
    """A draw for each group of tasks alike in `by`, anew every `hours` if given.

    `share` is its part of the latent variance. It has a gamma distribution with this `skew`.
    """

    by: By
    hours: int | None = Field(None, ge=1)
    share: float = Field(gt=0, le=1)
    skew: float = Field(0, ge=0, le=10)

    def groups(self, day: Day) -> np.ndarray:
        alike = np.zeros(len(day.tasks)) if self.by == "day" else factor(day, self.by)
        return _groups(pd.factorize(alike)[0], self.by, self.hours, day.tasks.start, day.tasks.end)

    def values(self) -> np.ndarray:
        """Equally likely, with mean 0."""
        from scipy.special import gammaincinv

        values = gammaincinv(4 / max(self.skew, 0.05) ** 2, (np.arange(_VALUES) + 0.5) / _VALUES)
        return (values - values.mean()) / values.std() * np.sqrt(self.share)


def draw_strata(
    shared: Sequence[Shared], day: Day, count: int, rng: np.random.Generator, strata: int | None
) -> np.ndarray:
    """Tasks × `count` scenarios: in which of `strata` equally likely slices the latent value falls.

    Those scenarios are independent. With None, each task meets each of `count` slices once.
    """
    own = np.sqrt(max(1 - sum(each.share for each in shared), 0.01))
    latent = rng.standard_normal((len(day.tasks), count), dtype=np.float32) * np.float32(own)
    pools = [each.values().astype(np.float32) for each in shared]
    for each, pool in zip(shared, pools, strict=True):
        group = each.groups(day)
        latent += rng.choice(pool, (group.max() + 1, count))[group]
    if strata:
        return np.searchsorted(_quantiles(pools, own, strata), latent)
    ranks = np.empty(latent.shape, dtype=np.intp)
    np.put_along_axis(ranks, latent.argsort(axis=1), np.arange(count), axis=1)
    return ranks


def _quantiles(pools: list[np.ndarray], own: float, strata: int) -> np.ndarray:
    """Those of a normal draw plus one from each pool, by convolution on a grid."""
    first = -round(6 * own / _GRID)
    mass = np.exp(-0.5 * (np.arange(first, 1 - first) * _GRID / own) ** 2)
    for pool in pools:
        steps = np.rint(pool / _GRID).astype(int)
        mass, first = np.convolve(mass, np.bincount(steps - steps.min())), first + steps.min()
    upper = (first + 0.5 + np.arange(len(mass))) * _GRID
    return np.interp(np.arange(1, strata) / strata, np.cumsum(mass) / mass.sum(), upper)


def fit_shared(
    latent: np.ndarray,
    day: np.ndarray,
    times: tuple[np.ndarray, np.ndarray],
    columns: dict[str, Column],
    weights: np.ndarray,
    drift: float,
) -> tuple[Shared, ...]:
    """Match the mean products of `latent` over the pairs and triples of records in each group.

    `latent` has mean 0 and variance 1. `day` numbers each record's day, and `weights` go by day.
    `drift` is the variance that a coming day has beyond a past one's, as the level is unsure.
    """
    from scipy.optimize import nnls

    groups = {GROUPS[0]: day}
    for by, hours in GROUPS[1:]:
        if by in columns and len(columns[by].labels) > 1:
            groups[by, hours] = _both(day, _groups(columns[by].code, by, hours, *times))
    weight = weights[day]
    size = len(groups)
    counts, products = np.zeros((2, size, size)), np.zeros((2, size))
    for i, group in enumerate(groups.values()):
        products[:, i] = _products(latent, group, weight)
        for j, other in enumerate(list(groups.values())[: i + 1]):
            both = _both(group, other) if 0 < j < i else group
            counts[:, i, j] = counts[:, j, i] = _products(np.ones(len(day)), both, weight)
    # A pair's mean product is the sum of the variances that it shares, and so for triples and skew.
    scale = np.sqrt(np.maximum(np.diagonal(counts, axis1=1, axis2=2), 1))
    share, third = (
        nnls(counts[k] / np.outer(scale[k], scale[k]), products[k] / scale[k])[0] / scale[k]
        for k in (0, 1)
    )
    skew = np.minimum(third / np.maximum(share, 1e-6) ** 1.5, _MOST_SKEW)
    # The level was fitted to these same days, so it is nearer to them than to the next.
    days = weights.sum() ** 2 / (weights @ weights)
    share[0] = (days * share[0] + _USUAL_DAYS * _USUAL_DAY) / (days - 1 + _USUAL_DAYS)
    share[0] += max(drift, share[0] / days)
    share *= min(1, _MOST_SHARED / share.sum())
    return tuple(
        Shared(by=by, hours=hours, share=round(part, 4), skew=round(skewness, 2))
        for (by, hours), part, skewness in zip(groups, share.tolist(), skew.tolist(), strict=True)
        if part >= 1e-3
    )


def _groups(
    code: np.ndarray, by: By, hours: int | None, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    if hours is None:
        return code
    return _both(code, pd.factorize((end if by == "destination" else start) // (60 * hours))[0])


def _both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _products(values: np.ndarray, group: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Weighted sums of products over the ordered pairs, and triples, within each group."""
    s1, s2, s3 = (np.bincount(group, v) for v in (values, values**2, values**2 * values))
    weight = np.bincount(group, weights) / np.maximum(np.bincount(group), 1)
    return float(weight @ (s1**2 - s2)), float(weight @ (s1**2 * s1 - 3 * s1 * s2 + 2 * s3))
