"""Take sampling noise out of each task's delays, by borrowing from the day's other tasks."""

from dataclasses import replace

import numpy as np

from stovsp.problem.scenarios import DELAYS, Scenarios

_BANDS = (0.0, 0.3, 0.6, 0.8, 0.9, 1.0)  # narrower toward the tail, which does the damage
_FEWEST_SCENARIOS, _FEWEST_TASKS = 20, 60


def denoised(scenarios: Scenarios) -> Scenarios | None:
    """Each task's delays keep their order, and so their dependence. None if the sample is small."""
    tasks, count = scenarios.observed.shape
    if count < _FEWEST_SCENARIOS or tasks < _FEWEST_TASKS or not scenarios.observed.all():
        return None
    return replace(
        scenarios,
        source=scenarios.source,
        **{name: _denoised(getattr(scenarios, name)) for name in DELAYS},
    )


def _denoised(delays: np.ndarray) -> np.ndarray:
    """Learn across tasks what one half of the scenarios says of the other's quantiles."""
    count = delays.shape[1]
    one, other = (np.sort(delays[:, half : count - count % 2 : 2], axis=1) for half in (0, 1))
    fit = np.linalg.lstsq(np.vstack([_bands(one), _bands(other)]), np.vstack([other, one]))[0]
    order = np.argsort(delays, axis=1)
    ranked = np.take_along_axis(delays, order, axis=1)
    quantiles = (_bands(ranked) @ fit)[:, np.arange(count) * one.shape[1] // count]
    smooth = np.empty_like(delays)
    np.put_along_axis(smooth, order, quantiles.clip(delays.min(), delays.max()), axis=1)
    return smooth


def _bands(ranked: np.ndarray) -> np.ndarray:
    edges = np.rint(np.multiply(_BANDS[1:-1], ranked.shape[1])).astype(int)
    means = [band.mean(axis=1) for band in np.split(ranked, edges, axis=1)]
    return np.column_stack([np.ones(len(ranked)), *means])
