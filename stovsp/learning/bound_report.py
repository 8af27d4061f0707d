"""How far frozen weights can be trusted: measured terms, certificates and the paper's bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from stovsp.learning import theory
from stovsp.learning.certificates import upper_bound
from stovsp.learning.ksos import Diagnostics, on_subspace, search_box, subspace
from stovsp.learning.protocol import prices_at
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import Space
from stovsp.learning.terms import ErrorTerms, error_terms
from stovsp.learning.training import minimise

_RADIUS_DAYS = 50


@dataclass(frozen=True)
class Certificate:
    """The mean of `claim`, with each day's value kept in [low, high], is at most `bound`."""

    claim: str
    mean: float
    bound: float
    low: float
    high: float
    confidence: float
    test: str


@dataclass(frozen=True)
class UniformBound:
    """`ratio` is Δ/osc, and vacuous above 1."""

    ratio: float
    days_needed: float


@dataclass(frozen=True)
class Theory:
    """None stands for infinite, or for not computed. With λ = 0 there is no `uniform` bound."""

    cap: float
    radius_days: int
    median_radius: float | None
    tied_share: float | None
    flip: float
    weak_moment: float | None
    bias_bound: float
    uniform: dict[str, UniformBound]
    ksos: Diagnostics
    total_estimate: float | None


@dataclass(frozen=True)
class BoundReport:
    measured: ErrorTerms
    theory: Theory
    certificates: list[Certificate]
    train_days: int
    test_days: int
    lam: float
    base_lam: float
    scored_on: str = ""

    def to_dict(self) -> dict[str, Any]:
        """`total` and `terms` are plain numbers, and the terms add up to the total."""
        measured, rest = self.measured, to_jsonable_python(self, exclude={"measured"})
        every = measured.terms | {"total": measured.total}
        return {
            "total": measured.total.mean,
            "terms": {name: term.mean for name, term in measured.terms.items()},
            "intervals": {name: [term.low, term.high] for name, term in every.items()},
            "net_terms": to_jsonable_python(measured.net),
            "cost": measured.cost,
            "advice": measured.advice,
        } | rest


@dataclass(frozen=True)
class BoundSettings:
    """`base_lam` is the noise ε₀ with which the policy is deployed. `budget` is for the search."""

    lam: float
    budget: int
    base_lam: float = 0.0
    delta: float = 0.05
    test: str = "betting"


def assess(
    train: Risk,
    test: Risk,
    space: Space,
    asked: BoundSettings,
    rivals: dict[str, tuple[np.ndarray, np.ndarray]],
    floors: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
    deployed: tuple[np.ndarray, np.ndarray] | None = None,
) -> BoundReport:
    """The weights are `space.centre`. `rivals` and `floors` have values for train and test days.

    So has `deployed`: the costs of the solutions in use, if they are not the oracle's own.
    """
    weights, lam = space.centre, asked.lam
    *_, searched = minimise("cma", train, space.around(weights, 0.5), lam, asked.budget, rng)
    basis = subspace(space, rng)
    objective, origin = on_subspace(train, space, basis, lam, new_seed(rng)), np.zeros(len(basis.T))
    point, ksos = search_box(objective, origin - 1, 2.0, 30, origin, rng)
    others = [searched.weights, space.weights(basis @ point)]
    seed = new_seed(rng)
    measured = error_terms(train, test, weights, others, lam, seed, 8, asked.base_lam, floors)

    # Every range comes from the training days, so it is fixed before the test days are seen.
    seen, fresh = (risk(weights, asked.base_lam, seed) for risk in (train, test))
    if deployed:
        measured = measured.repaired(fresh, deployed[1], floors[1])
        seen, fresh = deployed
    cap = 1.5 * float(seen.max()) or 1.0

    def certify(claim: str, values: np.ndarray, low: float, high: float) -> Certificate:
        values = values if asked.test == "student" else np.clip(values, low, high)
        bound = upper_bound(values, low, high, asked.delta, asked.test)
        return Certificate(
            claim, float(values.mean()), bound, low, high, 1 - asked.delta, asked.test
        )

    certificates = [certify("cost", fresh, 0.0, cap)]
    for name, (before, after) in rivals.items():
        reach = max(2 * float(np.abs(seen - before).max()), 0.005 * cap)
        certificates.append(certify(f"cost less that of {name}", fresh - after, -reach, reach))
    paper = _theory(train, test, space, asked, cap, measured, ksos, seed)
    return BoundReport(measured, paper, certificates, len(train), len(test), lam, asked.base_lam)


def _theory(
    train: Risk,
    test: Risk,
    space: Space,
    asked: BoundSettings,
    cap: float,
    measured: ErrorTerms,
    ksos: Diagnostics,
    seed: int,
) -> Theory:
    days = test.days[:: -(-len(test) // _RADIUS_DAYS)]
    arcs = test.on(days).arcs

    def radii_at(noise: float) -> np.ndarray:
        return np.array(
            test.run(_radius, [(day, space.centre, noise, seed) for day in days]), float
        )

    radii = radii_at(0.0)
    known = ~np.isnan(radii)
    flip = theory.flip_bound(np.where(known, radii, 0), arcs, asked.lam)
    smoothed = radii_at(asked.base_lam) if asked.base_lam else radii
    moment = theory.weak_moment(smoothed[known], arcs[known]) if known.any() else np.inf
    median = float(np.median(radii[known])) if known.any() else np.inf
    count, uniform, total = len(space.centre), {}, None
    if asked.lam:
        capacity = theory.Capacity(
            arcs=int(max(train.arcs.max(), test.arcs.max())),
            features=count,
            norm=max(test.run(_spectral_norm, train.days + test.days)),
            radius=space.box * np.sqrt(count),
            entropy=theory.BOX_ENTROPY * space.box * count,
            lam=asked.lam,
            delta=asked.delta,
        )
        for name in ("published", "chaining", "net"):
            bound = getattr(capacity, name)
            uniform[name] = UniformBound(bound(len(train)), theory.days_until_useful(bound))
        optimisation = measured.terms["optimisation"].mean
        total = theory.theorem_total(cap, flip, uniform["net"].ratio, optimisation)
    return Theory(
        cap=cap,
        radius_days=int(known.sum()),
        median_radius=median if np.isfinite(median) else None,
        tied_share=float((radii[known] == 0).mean()) if known.any() else None,
        flip=flip,
        weak_moment=moment if np.isfinite(moment) else None,
        bias_bound=cap * flip,
        uniform=uniform,
        ksos=ksos,
        total_estimate=total,
    )


def _radius(instances: Sequence[Any], job: tuple[int, np.ndarray, float, int]) -> float | None:
    day, weights, lam, seed = job
    instance, prices = instances[day], prices_at(instances[day], weights)
    noise = np.random.default_rng([seed, day]).standard_normal(len(prices)) / np.sqrt(len(prices))
    return instance.radius(prices + lam * noise) if hasattr(instance, "radius") else None


def _spectral_norm(instances: Sequence[Any], day: int) -> float:
    features = instances[day].features
    return float(np.sqrt(np.linalg.eigvalsh((features.T @ features).astype(float))[-1]))
