"""Kernel sum-of-squares minimisation (Rudi, Marteau-Ferey and Bach), with restarts."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist

from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import Space

log = logging.getLogger(__name__)

MOST_DIMENSIONS = 8  # beyond this the candidate is hardly better than the best sample
_SETTINGS = ((1.0, 1e-2), (1.0, 1e-3), (0.25, 1e-2))  # length/√p and γ; no single pair is safe
_SAMPLES, _RESTARTS, _SHRINK = 80, 5, 0.6


@dataclass(frozen=True, eq=False)
class Relaxation:
    """`floor` is ĉ, an estimate of the minimum that often lies above it. `trace` is Tr B."""

    floor: float
    trace: float
    alpha: np.ndarray
    converged: bool


@dataclass(frozen=True)
class Diagnostics:
    """In units of cost. Only a part of the method's error bound can be observed; this is it."""

    candidate: float
    floor: float
    trace: float
    gamma: float
    converged: bool


def matern(points: np.ndarray, length: float) -> np.ndarray:
    """The kernel with ν = 5/2."""
    z = np.sqrt(5) * cdist(points, points) / length
    return (1 + z + z**2 / 3) * np.exp(-z)


def relax(kernel: np.ndarray, values: np.ndarray, gamma: float, tol: float = 1e-4) -> Relaxation:
    """Maximise c − γ·Tr B with values − c = diag(C'BC), by following the dual's barrier path."""
    count = len(values)
    root, identity = cholesky(kernel + 1e-8 * np.eye(count)), np.eye(count)
    alpha, t, last = np.full(count, 1 / count), 1 / count, tol / count
    floor, converged, lower = float(values.min()), False, identity
    for _ in range(300):
        try:
            lower = cholesky(gamma * identity + (root * alpha) @ root.T, lower=True)
            half = solve_triangular(lower, root, lower=True)
            gram = half.T @ half
            slope, hessian = values - t * np.diag(gram), t * gram**2
            unit = 1 / np.sqrt(np.diag(hessian))
            factor = cho_factor(hessian * np.outer(unit, unit))
        except LinAlgError:
            break
        along, across = (unit * cho_solve(factor, unit * side) for side in (slope, np.ones(count)))
        floor = float(along.sum() / across.sum())
        step = along - floor * across
        decrement = np.sqrt(max(step @ hessian @ step, 0) / t)
        if decrement >= 0.25:
            alpha = alpha - step / (1 + decrement)
        elif t > last:
            t = max(t / 5, last)
        elif converged := bool(decrement < 1e-4):
            break
        else:
            alpha = alpha - step
    trace = t * float((solve_triangular(lower, identity, lower=True) ** 2).sum())
    return Relaxation(floor, trace, alpha, converged)


def search_box(
    objective: Callable[[np.ndarray], np.ndarray],
    low: np.ndarray,
    width: float,
    samples: int,
    incumbent: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Diagnostics]:
    """The best point seen in one cube: a sample, the incumbent, or one of three candidates."""
    size = len(low)
    unit = np.vstack([(incumbent - low) / width, rng.random((samples - 1, size))])
    values = objective(low + width * unit)
    least, spread = float(values.min()), float(np.ptp(values))
    if spread == 0:
        return incumbent, Diagnostics(least, least, 0.0, _SETTINGS[0][1], True)
    relaxed = [
        relax(matern(unit, length * np.sqrt(size)), (values - least) / spread, gamma)
        for length, gamma in _SETTINGS
    ]
    candidates = np.clip([each.alpha @ unit for each in relaxed], 0, 1)
    reached = objective(low + width * candidates)
    i = int(reached.argmin())
    if not relaxed[i].converged:
        log.warning("kSoS did not converge; its candidate was kept only if it was the best seen")
    best = np.vstack([unit, candidates])[np.concatenate([values, reached]).argmin()]
    return low + width * best, Diagnostics(
        float(reached[i]),
        least + spread * relaxed[i].floor,
        spread * relaxed[i].trace,
        _SETTINGS[i][1],
        relaxed[i].converged,
    )


def subspace(space: Space, rng: np.random.Generator, lead: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal columns: the direction `lead`, if any, and random ones."""
    directions = rng.standard_normal((space.dimension, min(space.dimension, MOST_DIMENSIONS)))
    if lead is not None and lead.any():
        directions[:, 0] = lead
    return np.linalg.qr(directions)[0]


def on_subspace(
    risk: Risk, space: Space, basis: np.ndarray, lam: float, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    return lambda points: risk(space.weights(points @ basis.T), lam, seed).mean(axis=1)


def ksos_search(
    risk: Risk, space: Space, lam: float, budget: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Restarts in shrinking cubes; then again in a new subspace that keeps the last direction."""
    # With many features, seeing more subspaces pays better than sampling one densely.
    rounds = _RESTARTS * (1 if space.dimension <= MOST_DIMENSIONS else space.dimension // 2)
    samples = int(np.clip(budget / len(risk) / rounds - len(_SETTINGS), 12, _SAMPLES))
    lead, reach = None, 4.0
    while True:
        basis = subspace(space, rng, lead)
        objective = on_subspace(risk, space, basis, lam, new_seed(rng))
        best = np.zeros(basis.shape[1])
        for restart in range(_RESTARTS):
            width = 2 * reach * _SHRINK**restart
            low = np.clip(best - width / 2, -reach, reach - width)
            best = search_box(objective, low, width, samples, best, rng)[0]
            yield space.weights(basis @ best)
        lead = basis @ best
        # Ending near the wall says that the cube was too small.
        space, reach = space.around(space.weights(lead)), max(1.5 * np.abs(best).max(), reach / 2)
