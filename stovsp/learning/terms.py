"""Four measured terms that add up to a policy's gap to a lower bound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stovsp.learning.intervals import Estimate, estimate, unpaired_difference
from stovsp.learning.risk import Risk

_ADVICE = {
    "smoothing": "Less noise would help most: train with a smaller λ.",
    "generalisation": "More training days would help most.",
    "optimisation": "A longer search would help most: train with a larger budget.",
    "limits": "The limits cost most: the search that keeps them ends well above the flow.",
    "remainder": "Better features would help most, though part of the remainder is slack in the "
    "lower bound, which no policy can win.",
}


@dataclass(frozen=True)
class ErrorTerms:
    """`terms` sum to `total`, the held-out cost `cost` less the lower bound.

    `net` holds the same terms with each day's own lower bound taken off its cost first. That
    removes most of the luck of which days fell in which sample, so the advice rests on it.
    """

    cost: float
    total: Estimate
    terms: dict[str, Estimate]
    net: dict[str, Estimate]

    @property
    def advice(self) -> str:
        # Noise that matters shows as a smoothing term far from 0, usually below it.
        # A term whose interval is clear of 0 goes before any that could be chance.
        size = {
            name: (term.sign == sign, sign * term.mean)
            for name, term in self.net.items()
            for sign in [-1 if name == "smoothing" and term.mean < 0 else 1]
        }
        return _ADVICE[max(size, key=lambda name: size[name])]

    def repaired(self, own: np.ndarray, deployed: np.ndarray, floor: np.ndarray) -> "ErrorTerms":
        """With a fifth term, where the oracle's `own` solution is not the one `deployed`."""
        term = {"limits": estimate(deployed - own)}
        total = estimate(deployed - floor)
        return ErrorTerms(float(deployed.mean()), total, self.terms | term, self.net | term)


def error_terms(
    train: Risk,
    test: Risk,
    weights: np.ndarray,
    rivals: Sequence[np.ndarray],
    lam: float,
    seed: int,
    draws: int = 8,
    base_lam: float = 0.0,
    floors: tuple[np.ndarray, np.ndarray] | None = None,
) -> ErrorTerms:
    """`rivals` are other searches' weights; the best on `train` sets the optimisation term.

    The policy is deployed with noise `base_lam`. `floors` are the lower bounds of the training
    and test days, where better ones are known than the instances' own.
    """
    train_floor, floor = floors or (train.lower_bounds(), test.lower_bounds())
    deployed, smoothed = test(weights, base_lam, seed, draws), test(weights, lam, seed, draws)
    trained = train(np.array([weights, *rivals]), lam, seed, draws)
    own, best = trained[0], trained[trained.mean(axis=1).argmin()]
    terms = {
        "smoothing": estimate(deployed - smoothed),
        "generalisation": unpaired_difference(smoothed, own),
        "optimisation": estimate(own - best),
        "remainder": unpaired_difference(best, floor),
    }
    net = terms | {
        "generalisation": unpaired_difference(smoothed - floor, own - train_floor),
        "remainder": estimate(best - train_floor),
    }
    return ErrorTerms(float(deployed.mean()), estimate(deployed - floor), terms, net)
