"""Train a model on days."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from stovsp.errors import InputError
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.space import make_space
from stovsp.learning.training import Step, fit, hold_out
from stovsp.policy.features import FEATURES, context_features
from stovsp.policy.instance import DayInstance, make_instance
from stovsp.policy.model import Feature, Model, Record, Training, fingerprint
from stovsp.policy.signals import delay_unit
from stovsp.policy.training_days import TrainingDays, training_days
from stovsp.policy.tuning import tune_baselines
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.rules import Rules
from stovsp.workers.pool import Workers

log = logging.getLogger(__name__)

# Called as watch(stage, share done, best model so far).
Watch = Callable[[str, float, Model | None], None]

_NOISE_LEVELS = (0.002, 0.01, 0.05)  # noise on an arc that λ is chosen among, in units of delay
_STEP = 0.1  # the first steps of a search, likewise
_BOX = 20  # units of delay
_WORK = 200  # seconds of one core that the default budget aims at


def train(days: Sequence[Day], settings: Training, workers: Workers, watch: Watch) -> Model:
    if not days:
        raise InputError("training needs at least one day")
    rng = np.random.default_rng(settings.seed)
    data = training_days(days, settings)
    model, instances = _untrained(days, data, settings, workers, watch)
    count = len(instances)
    budget = settings.budget or default_budget(instances)
    held_out = hold_out([len(day.tasks) for day in days]) if not data.fresh else []
    instances += [one.scored_on(fresh) for one, fresh in zip(instances, data.fresh, strict=False)]
    with workers.sharing(instances) as run:
        whole = Risk(run, instances, range(count))
        part = whole.on([day for day in whole.days if day not in held_out])
        validation = whole.on(held_out or range(count, 2 * count))
        starts = starting_weights(model, days[0].rules.delay_cost)
        start = starts[part(starts, 0.0, 0).mean(axis=1).argmin()]
        minute = model.unit * (days[0].rules.delay_cost or 1)
        space = make_space(part, start, model.box, _STEP * minute, new_seed(rng))
        root = float(np.sqrt(np.median(whole.arcs)))
        lams = [float(f"{level * minute * root:.2g}") for level in _NOISE_LEVELS]
        best: Step | None = None

        def note(stage: str, step: Step) -> None:
            nonlocal best
            # Risks compare only within one search, so an unfinished one must first prove itself.
            if best is None or stage == "fitting" or step.risk <= best.risk or step.lam == best.lam:
                best = step
            so_far = model.with_weights(best.weights, lam=best.lam, interrupted=True)
            watch(stage, min(step.calls / budget, 1), so_far)

        lams = lams if settings.lam is None else [settings.lam]
        found = fit(whole, part, validation, space, lams, settings.method, budget, rng, note)
    return model.with_weights(
        found.weights,
        settings=settings.changed({"budget": budget}),
        lam=found.lam,
        curve=tuple((step.calls, step.risk) for step in found.curve),
        validation=tuple(found.validation.items()),
        error_terms=found.terms,
    )


def default_budget(instances: Sequence[DayInstance]) -> int:
    """From the days' sizes and never from a clock, so that a run can be repeated exactly."""
    seconds = np.mean(
        [
            1e-4 + len(one.day.tasks) * (1.2e-5 + 1.5e-9 * len(one.scoring)) + 5e-8 * len(one.links)
            for one in instances
        ]
    )
    generations = np.clip(_WORK / seconds / (14 * len(instances)), 10, 400)
    return int(round(generations * 14 * len(instances), -2))


def starting_weights(model: Model, delay_cost: float) -> np.ndarray:
    """The two strongest baselines as weights, and blends that lie between them."""
    tuning = model.baselines
    decay = tuning.decay_cost / tuning.decay_minutes / (delay_cost or 1)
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
    rows = np.array([[blend.get(name, 0.0) for name in model.names] for blend in blends])
    return np.clip(rows * model.scales, -model.box, model.box)


def _untrained(
    given: Sequence[Day], data: TrainingDays, settings: Training, workers: Workers, watch: Watch
) -> tuple[Model, list[DayInstance]]:
    """A model with its baselines tuned, its features scaled and its weights 0."""
    days, rules = data.days, _common_rules(given)
    unit = delay_unit(
        [planning_scenarios(day, "training").own_end_delay(day.tasks.length) for day in days]
    )
    instances = []
    for day, scoring in zip(days, data.scoring, strict=True):
        watch("preparing days", len(instances) / len(days), None)
        instances.append(make_instance(day, scoring, unit))
    with workers.sharing(instances) as run:
        tuning = tune_baselines(
            run,
            len(days),
            unit,
            rules.delay_cost,
            lambda done: watch("tuning baselines", done, None),
        )
    names = [*FEATURES, *context_features(days, settings.context)]
    instances = [one.with_features(names, unit, tuning.decay_minutes) for one in instances]
    scales = _scales(instances)
    for instance in instances:
        instance.scale_features(scales)
    model = Model(
        features=tuple(
            Feature(name=name, weight=0, scale=scale)
            for name, scale in zip(names, scales.tolist(), strict=True)
        ),
        box=_BOX * unit,
        unit=unit,
        rules=rules.inheritable(),
        baselines=tuning,
        delay_model=data.delay_model,
        training=Record(
            settings=settings,
            lam=0,
            days={fingerprint(day): day.name for day in given},
            scored_on=" and ".join(sorted({scoring.source for scoring in data.scoring})),
            last_date=max((day.rules.date for day in days if day.rules.date), default=None),
        ),
    )
    return model, instances


def _scales(instances: Sequence[DayInstance]) -> np.ndarray:
    """Each feature's typical size on the arcs that a schedule might really use."""
    rows = []
    for one in instances:
        ends = 2 * len(one.day.tasks)
        rows += [one.features[:ends], one.features[ends + one.feasible]]
    values = np.concatenate(rows).astype(float)
    size = np.sqrt((values**2).sum(axis=0) / np.maximum(np.count_nonzero(values, axis=0), 1))
    return np.where(size > 1e-3, size, 1.0)


def _common_rules(days: Sequence[Day]) -> Rules:
    """The model keeps one set of rules: the last day's."""
    rules = days[-1].rules
    for day in days:
        keys = {*day.rules.inheritable(), *rules.inheritable()}
        if differ := sorted(key for key in keys if getattr(day.rules, key) != getattr(rules, key)):
            log.warning(
                "%s and %s differ in %s; the model keeps the rules of %s",
                day.name, days[-1].name, ", ".join(differ), days[-1].name,
            )  # fmt: skip
            break
    return rules
