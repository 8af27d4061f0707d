"""Make a day's schedule with a named policy."""

from collections.abc import Sequence

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.policy.features import learned_prices
from stovsp.policy.model import Model
from stovsp.policy.signals import Signals, make_signals
from stovsp.problem.day import Day, planning_scenarios, without_outcomes
from stovsp.solvers.baselines import PRICED, Tuning, deterministic
from stovsp.solvers.fleet import Fleet, current_following, make_fleet
from stovsp.solvers.search import Solution

BASELINES = ("deterministic", *PRICED, "current")
POLICIES = ("learned", *BASELINES)


def check_policy(policy: str, model: Model | None) -> None:
    if policy not in POLICIES:
        raise InputError(f"unknown policy {policy!r}{nearest(policy, POLICIES)}")
    if policy == "learned" and model is None:
        raise InputError("the policy 'learned' needs a model (--model)")


def plan(
    day: Day, policy: str, model: Model | None, seeds: Sequence[int] = (0,)
) -> list[np.ndarray]:
    """Each task's next task, for each way of breaking ties. The day must be prepared."""
    check_policy(policy, model)
    day = without_outcomes(day)
    if policy == "current":
        return [current_following(day)]
    if policy == "deterministic":
        return [deterministic(day, seed) for seed in seeds]
    fleet = make_fleet(day)
    near: Solution | None = None
    if model is not None and policy == "learned":
        signals = model_signals(day, fleet, model)
        weights, near = model.weights / model.scales, signals.reference
        prices = [learned_prices(day, signals, model.names, weights, seed) for seed in seeds]
    else:
        tuning = model.baselines if model else Tuning()
        prices = [PRICED[policy](day, tuning, seed) for seed in seeds]
    return [fleet.cheapest(each, near).following for each in prices]


def model_signals(day: Day, fleet: Fleet, model: Model) -> Signals:
    scenarios = planning_scenarios(day, "the learned policy")
    return make_signals(fleet, scenarios, model.unit, model.baselines.decay_minutes)
