"""Run a search within a budget, choose λ on validation days, and fit on all days."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stovsp.learning.evolution import cma_search
from stovsp.learning.gradient import gradient_search, imitation_search
from stovsp.learning.ksos import ksos_search
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import Space
from stovsp.learning.terms import ErrorTerms, error_terms

# Called as search(risk, space, λ, budget, rng). Yields its favourite weights after each step.
Search = Callable[[Risk, Space, float, int, np.random.Generator], Iterator[np.ndarray]]
METHODS: dict[str, Search] = {
    "cma": cma_search,
    "gradient": gradient_search,
    "ksos": ksos_search,
    "imitation": imitation_search,
}

_SELECTION_SHARE = 0.4  # of the budget, spent on choosing λ
_CHECKS = 40  # most times that a search's favourite is scored


@dataclass(frozen=True, eq=False)
class Step:
    """The best weights after `calls` oracle calls, and their perturbed risk."""

    calls: int
    risk: float
    weights: np.ndarray
    lam: float


Watch = Callable[[str, Step], None]


@dataclass(frozen=True, eq=False)
class Fit:
    """`curve` is that of the last search. `validation` maps each λ tried to its held-out cost."""

    weights: np.ndarray
    lam: float
    curve: list[Step]
    validation: dict[float, float]
    terms: ErrorTerms | None
    validated: np.ndarray  # the weights before the validation days joined the others


def minimise(
    method: str, risk: Risk, space: Space, lam: float, budget: int, rng: np.random.Generator
) -> Iterator[Step]:
    """Search for `budget` oracle calls, or one step. Favourites are scored on one fixed noise."""
    seed, began = new_seed(rng), risk.calls
    draws = -(-8 // len(risk))

    def scored(weights: np.ndarray) -> Step:
        value = float(risk(weights, lam, seed, draws).mean())
        return Step(risk.calls - began, value, weights, lam)

    best = scored(space.centre)
    yield best
    scoring, before = best.calls, risk.calls
    for weights in METHODS[method](risk, space, lam, budget, rng):
        spent = risk.calls - began
        last = spent + risk.calls - before + 2 * scoring > budget  # another step would not fit
        if last or spent >= best.calls + budget / _CHECKS:
            step = scored(weights)
            # Imitation answers to its targets, so a cheaper start must not hold it back.
            kept = step if step.risk <= best.risk or method == "imitation" else best
            best = Step(step.calls, kept.risk, kept.weights, lam)
            yield best
        if last:
            return
        before = risk.calls


def fit(
    whole: Risk,
    part: Risk,
    validation: Risk,
    space: Space,
    lams: Sequence[float],
    method: str,
    budget: int,
    rng: np.random.Generator,
    watch: Watch,
) -> Fit:
    """Try each λ on `part`, keep the best on `validation`, and go on from there on `whole`."""
    spent = 0

    def run(stage: str, risk: Risk, start: Space, lam: float, calls: float) -> list[Step]:
        nonlocal spent
        steps = []
        for step in minimise(
            method, risk, start, lam, max(int(calls), 1), np.random.default_rng(seed)
        ):
            steps.append(Step(spent + step.calls, step.risk, step.weights, lam))
            watch(stage, steps[-1])
        spent = steps[-1].calls
        return steps

    seed = new_seed(rng)  # one for all λ, so that luck does not choose among them
    share = _SELECTION_SHARE * budget / len(lams)
    tried = np.array([run("choosing λ", part, space, lam, share)[-1].weights for lam in lams])
    held_out = validation(tried, 0.0, 0).mean(axis=1)
    chosen = int(held_out.argmin())
    lam, seed = lams[chosen], new_seed(rng)
    curve = run("fitting", whole, space.around(tried[chosen], 0.7), lam, budget - spent)
    weights, terms = curve[-1].weights, None
    if hasattr(whole.instances[0], "lower_bound"):
        terms = error_terms(part, validation, tried[chosen], [*tried, weights], lam, seed, draws=4)
    return Fit(
        weights, lam, curve, dict(zip(lams, held_out.tolist(), strict=True)), terms, tried[chosen]
    )


def hold_out(sizes: Sequence[int], rng: np.random.Generator) -> list[int]:
    """About a quarter of three or more days, one at random from each band of sizes."""
    order, count = np.argsort(sizes, kind="stable"), max(1, round(len(sizes) / 4))
    return [int(rng.choice(alike)) for alike in np.array_split(order, count)]
