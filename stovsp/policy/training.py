"""Train a model on days."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stovsp.dispatch.dispatcher import refuse_batteries
from stovsp.errors import InputError
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.safety import split_days
from stovsp.learning.space import make_space
from stovsp.learning.training import Step, fit, hold_out
from stovsp.policy.budget import TUNING_SHARE, default_budget
from stovsp.policy.dispatch_training import with_dispatchers
from stovsp.policy.instance import DayInstance
from stovsp.policy.model import Model, Training
from stovsp.policy.planner import Planner
from stovsp.policy.requirements import check_requirements, make_safe
from stovsp.policy.training_days import training_days
from stovsp.policy.untrained import Watch, during, make_instances, only_delays, untrained
from stovsp.policy.verdict import verdict
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.workers.pool import Workers

_NOISE_LEVELS = (0.02, 0.1, 0.5)  # noise on an arc that λ is chosen among, in first steps
_SPACE_SHARE = 0.15  # of the budget, at most, to find the directions that matter
_CHECKING = 22  # calls a day to validate λ and measure the error terms
_TEACHER = "polished"
_SHARES = (0, 0.03, 0.08, 0.3, 1)  # of the time: choosing days, preparing, tuning and the search


def train(
    days: Sequence[Day],
    settings: Training,
    workers: Workers,
    watch: Watch,
    targets: Sequence[Schedule] = (),
) -> Model:
    """`targets` has a schedule to imitate for each day, if the user gave them."""
    if not days:
        raise InputError("training needs at least one day")
    if settings.operations.dispatch:
        # Training the morning's weights with a dispatcher in the loop was not found to pay.
        given = settings.operations.given()
        morning = {key: value for key, value in given.items() if not key.startswith("dispatch")}
        if settings.require:
            raise InputError("require is tested with no dispatcher, so give it without dispatch")
        for day in days:
            refuse_batteries(day)
        first, then = during(watch, 0, 0.5), during(watch, 0.5, 1)
        model = train(days, settings.changed({"operations": morning}), workers, first, targets)
        return with_dispatchers(
            model, days, settings, workers, lambda stage, done: then(stage, done, model)
        )
    if (targets or settings.imitate) and settings.method != "imitation":
        raise InputError("schedules to imitate need --method imitation")
    if settings.method == "delays":
        watch("fitting the delay model", 0, None)
        return only_delays(days, settings)
    rng, safety_days = np.random.default_rng(settings.seed), []
    if settings.require:
        candidate, safety = split_days(len(days), rng)
        check_requirements(days, len(safety), settings)
        safety_days = [days[i] for i in safety]
        days, targets = [days[i] for i in candidate], targets and [targets[i] for i in candidate]
    choosing, preparing, tuning, watch = (during(watch, *span) for span in pairwise(_SHARES))
    data = training_days(
        days,
        settings,
        tick=lambda done: choosing("choosing days", done, None),
        may_cut=not (targets or safety_days),
    )
    targets = targets and [targets[number] for number in data.numbers]
    instances = make_instances(data, settings, targets, preparing)
    budget = settings.budget or default_budget(instances)
    model, instances, spent = untrained(
        days, data, instances, settings, int(TUNING_SHARE * budget), workers, tuning
    )
    budget -= spent + 2 * len(instances)  # a day's fewest vehicles, and its reference
    if settings.method == "imitation" and not targets:
        teacher = settings.imitate or _TEACHER
        watch(f"planning with {teacher}", 0, None)
        policy = Planner(teacher, model.with_weights(starting_weights(model)[-3]))
        with workers.sharing((instances, policy)) as run:
            taught = run(_teach, range(len(instances)))
        instances = [one.imitating(each) for one, each in zip(instances, taught, strict=True)]
    if not safety_days:
        return _search(model, instances, data.fresh, budget, workers, watch, rng)

    def search(calls: int) -> Model:
        # Weights that have not passed the test must not be kept by an interrupt.
        def quiet(stage: str, done: float, so_far: Model | None) -> None:
            watch(stage, done, None)

        return _search(model, instances, data.fresh, calls, workers, quiet, rng)

    held = [days[number] for number in data.numbers]
    return make_safe(search, model, instances, held, safety_days, budget, workers, watch, rng)


def _teach(shared: tuple[list[DayInstance], Planner], day: int) -> Schedule:
    instances, teacher = shared
    return teacher(instances[day].prepared)[0].schedule


def _search(
    model: Model,
    instances: list[DayInstance],
    fresh: Sequence[Scenarios],
    budget: int,
    workers: Workers,
    watch: Watch,
    rng: np.random.Generator,
) -> Model:
    settings, count = model.training.settings, len(instances)
    held_out = [] if fresh else hold_out([len(one.day.tasks) for one in instances], rng)
    instances = instances + [one.scored_on(f) for one, f in zip(instances, fresh, strict=False)]
    with workers.sharing(instances) as run:
        whole = Risk(run, instances, range(count))
        part = whole.on([day for day in whole.days if day not in held_out])
        validation = whole.on(held_out or range(count, 2 * count))
        starts = starting_weights(model)
        start = starts[part(starts, 0.0, 0).mean(axis=1).argmin()]
        calls = int(_SPACE_SHARE * budget)
        space = make_space(part, start, model.box, model.step, new_seed(rng), calls)
        budget = max(budget - part.calls - _CHECKING * count, 1)
        root = float(np.sqrt(np.median(whole.arcs)))
        lams = [float(f"{level * model.step * root:.2g}") for level in _NOISE_LEVELS]
        best: Step | None = None

        def note(stage: str, step: Step) -> None:
            nonlocal best
            # A search that has only begun must not displace the end of the one before.
            if best is None or stage == "fitting" or step.risk <= best.risk:
                best = step
            so_far = model.with_weights(best.weights, lam=best.lam, interrupted=True)
            watch(stage, min(step.calls / budget, 1), so_far)

        lams = lams if settings.lam is None else [settings.lam]
        found = fit(whole, part, validation, space, lams, settings.method, budget, rng, note)
    unseen = [instances[day] for day in validation.days]
    return model.with_weights(
        found.weights,
        verdict=verdict(model.with_weights(found.validated), unseen, workers),
        lam=found.lam,
        curve=tuple((step.calls, step.risk) for step in found.curve),
        validation=tuple(found.validation.items()),
        # The lower bound does not hold once a control room can undo delay.
        error_terms=None if settings.operations.active else found.terms,
    )


def starting_weights(model: Model) -> np.ndarray:
    """The two strongest baselines as weights, and blends that lie between them."""
    tuning = model.baselines
    decay = tuning.decay_cost / tuning.decay_minutes / model.rate
    blends = [
        {"short_idle": decay},
        {"passed_on": 1.0},
        {"short_idle": decay / 2, "passed_on": 0.5},
    ]
    blends += [
        {"passed_on": 1 - part, "made_late": part, "made_late_further": part, "tight_somewhat": c}
        for part in (0.0, 0.5)
        for c in (0.03, 0.1, 0.3)
    ]
    blends += [{"passed_on": 0.2, "made_late": 0.3, "long_tail": c} for c in (0.5, 1, 2)]
    rows = np.array([[blend.get(name, 0.0) for name in model.names] for blend in blends])
    return np.clip(rows * model.scales, -model.box, model.box)
