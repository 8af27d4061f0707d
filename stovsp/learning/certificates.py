"""Upper confidence bounds on a mean, from one value for each independent day."""

from typing import Literal

import numpy as np
from scipy.special import logsumexp, stdtrit

Test = Literal["betting", "bernstein", "student"]

_STAKES = np.arange(1, 11)[:, None] / 10


def upper_bound(values: np.ndarray, low: float, high: float, delta: float, test: str) -> float:
    """Holds with probability 1 − delta for the mean of values clipped to [low, high].

    The range must be fixed before the values are seen. Student's is only approximate, and clips
    nothing; betting needs `high` alone.
    """
    count = len(values)
    if test == "betting":
        return _betting(np.minimum(values, high), high, delta)
    if count < 2:
        return high
    if test == "student":
        return float(values.mean() + student_margin(values.std(ddof=1), count, delta))
    values, log = np.clip(values, low, high), np.log(2 / delta)
    spread = values.std(ddof=1) * np.sqrt(2 * log / count)
    return float(values.mean() + spread + 7 * (high - low) * log / (3 * (count - 1)))


def student_margin(deviation: np.ndarray, count: int, delta: float) -> np.ndarray:
    return stdtrit(count - 1, 1 - delta) * deviation / np.sqrt(count)


def _betting(values: np.ndarray, high: float, delta: float) -> float:
    """The least mean against which betting on these values would multiply a stake by 1/delta."""
    rooms, counts = np.unique(high - values, return_counts=True)
    below, above = float(values.mean()), high
    for _ in range(40):
        middle = (below + above) / 2
        if middle >= high:
            break
        with np.errstate(divide="ignore"):
            wealth = np.log(1 - _STAKES + _STAKES * rooms / (high - middle)) @ counts
        if logsumexp(wealth) >= np.log(len(_STAKES) / delta):
            above = middle
        else:
            below = middle
    return above


def days_to_pass(
    values: np.ndarray, low: float, high: float, delta: float, test: str
) -> int | None:
    """About how many days like these would bring the bound down to 0. None if no number would."""
    if np.minimum(values, high).mean() >= 0:
        return None
    ordered = np.sort(values)

    def passes(count: int) -> bool:
        like = ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)]
        return upper_bound(like, low, high, delta, test) <= 0

    few, many = 1, 2
    while not passes(many):
        few, many = many, 2 * many
        if many > 2**20:
            return None
    while many - few > 1:
        middle = (few + many) // 2
        few, many = (few, middle) if passes(middle) else (middle, many)
    return many
