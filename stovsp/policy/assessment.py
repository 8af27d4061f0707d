"""Measure how far a model falls short of the optimum on fresh days, and why."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from stovsp.errors import InputError, nearest
from stovsp.learning.bound_report import BoundReport, BoundSettings, assess
from stovsp.learning.certificates import Test
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import make_space
from stovsp.policy.budget import default_budget
from stovsp.policy.instance import DayInstance, make_instance
from stovsp.policy.model import Model, fingerprint
from stovsp.policy.planner import BASELINES, Planner, is_flow
from stovsp.policy.prepare import inherit, prepare, scoring_scenarios
from stovsp.policy.training_days import training_days
from stovsp.policy.verdict import plan_cost, strongest_baselines
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.settings import Settings
from stovsp.solvers.exact.columns import lower_bound
from stovsp.solvers.flow.pairwise import one_call_bound
from stovsp.workers.pool import Workers

log = logging.getLogger(__name__)


class Assessment(Settings):
    """`baseline` is by default the cheapest on the training days. `epsilon` is the noise ε₀."""

    baseline: str | None = None
    certificate: Test = "betting"
    confidence: float = Field(0.95, ge=0.5, lt=1)
    epsilon: float = Field(0, ge=0)
    budget: int | None = Field(None, ge=1)
    time_limit: float = Field(120, ge=0)  # seconds for the lower bounds of all days together


def assess_model(
    model: Model,
    train: Sequence[Day],
    test: Sequence[Day],
    settings: Assessment,
    seed: int,
    workers: Workers,
) -> BoundReport:
    record = model.training
    if record.settings.operations.active:
        raise InputError("the lower bound does not hold for a model trained with operations on")
    if any(day.leeway.any for day in (*train, *test)):
        raise InputError("the lower bound is for a fixed timetable, and does not hold with shifts")
    searched = not all(is_flow(inherit(day, model)) for day in (*train, *test))
    if searched and settings.epsilon:
        raise InputError("epsilon is noise on the flow's prices, and here a search makes the plan")
    if settings.epsilon > record.lam:
        raise InputError(
            f"epsilon = {settings.epsilon:g}: should be at most the model's λ, {record.lam:g}"
        )
    if settings.baseline not in (None, *BASELINES):
        raise InputError(
            f"unknown baseline {settings.baseline!r}{nearest(str(settings.baseline), BASELINES)}"
        )
    train = [day for day in train if fingerprint(day) not in record.safety_days]
    if not train or not test:
        raise InputError("the error terms need at least one training day and one test day")
    if seen := [day.name for day in test if model.has_seen(day)]:
        log.warning(
            "the model has seen %d test day(s), first %s: nothing here is a guarantee",
            len(seen),
            seen[0],
        )
    if not all(map(model.has_seen, train)):
        log.warning("some --train days are not the model's own, so generalisation is understated")
    data = training_days(
        [inherit(day, model) for day in train], record.settings, model.delay_model, False
    )
    pairs = list(zip(data.days, data.scoring, strict=True))
    for day in test:
        prepared = prepare(day, model, seed)
        pairs.append(
            (prepared, scoring_scenarios(day, model, seed) or planning_scenarios(prepared, "bound"))
        )
    instances = [model_instance(day, scoring, model) for day, scoring in pairs]
    days = [day for day, _ in pairs]
    count, rng = len(data.days), np.random.default_rng(seed)
    with workers.sharing((instances, model)) as run:
        names = [settings.baseline] if settings.baseline else strongest_baselines(days)
        names = [Planner(name, model).named_for(days) for name in names]
        costs = {
            name: np.array(run(_cost, [(i, name, seed) for i in range(len(pairs))]))
            for name in [*names, *["learned"] * searched]
        }
        proofs = run(_floor, [(i, settings.time_limit / len(pairs)) for i in range(len(pairs))])
    floors, stopped = np.array(proofs).T
    if stopped.any():
        log.warning(
            "%d lower bound(s) hit the time limit: valid, but looser, and a rerun may differ",
            stopped.sum(),
        )
    rival = min(names, key=lambda name: costs[name][:count].mean())
    asked = BoundSettings(
        lam=record.lam,
        budget=settings.budget or default_budget(instances[:count]) // 8,
        base_lam=settings.epsilon,
        delta=1 - settings.confidence,
        test=settings.certificate,
    )
    with workers.sharing(instances) as run:
        every = Risk(run, instances, range(len(instances)))
        known, fresh = every.on(range(count)), every.on(range(count, len(instances)))
        space = make_space(known, model.weights, model.box, model.step, new_seed(rng))
        rivals = {rival: (costs[rival][:count], costs[rival][count:])}
        deployed = (costs["learned"][:count], costs["learned"][count:]) if searched else None
        bounds = floors[:count], floors[count:]
        report = assess(known, fresh, space, asked, rivals, bounds, rng, deployed)
    return replace(report, scored_on=" and ".join(sorted({s.source for _, s in pairs[count:]})))


def model_instance(day: Day, scoring: Scenarios, model: Model) -> DayInstance:
    instance = make_instance(day, scoring, model.unit)
    instance = instance.with_features(model.names, model.unit, model.baselines.decay_minutes)
    instance.scale_features(model.scales)
    return instance


def _cost(shared: tuple[list[DayInstance], Model], job: tuple[int, str, int]) -> float:
    day, name, seed = job
    return plan_cost(Planner(name, shared[1]), shared[0][day], seed)


def _floor(shared: tuple[list[DayInstance], Model], job: tuple[int, float]) -> tuple[float, bool]:
    instance = shared[0][job[0]]
    if not is_flow(instance.day):  # a search may end blocks where column generation does not
        floor = one_call_bound(instance.prepared.flow, instance.scoring, any_pull_in=True)
        return floor / len(instance.day.tasks), False
    proof = lower_bound(instance.prepared.flow, instance.scoring, job[1])
    return proof.bound / len(instance.day.tasks), proof.stopped
