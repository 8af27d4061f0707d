"""Everything that comes before the search: instances, tuned baselines and scaled features."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stovsp.delays.fitted import fit_delay_model
from stovsp.delays.records import own_delays
from stovsp.errors import InputError
from stovsp.policy.features import FEATURES, context_features
from stovsp.policy.instance import DayInstance, make_instance
from stovsp.policy.model import Feature, Model, Record, Training, fingerprint
from stovsp.policy.signals import delay_unit
from stovsp.policy.training_days import TrainingDays, history_among
from stovsp.policy.tuning import first_guess, tune_baselines
from stovsp.problem.day import Day
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import Schedule
from stovsp.workers.pool import Workers

log = logging.getLogger(__name__)

# Called as watch(stage, share done, best model so far).
Watch = Callable[[str, float, Model | None], None]

_BOX = 20  # units of delay


def during(watch: Watch, begin: float, end: float) -> Watch:
    """For work that takes the whole from one share done to another."""
    return lambda stage, done, so_far: watch(stage, begin + (end - begin) * done, so_far)


def make_instances(
    data: TrainingDays, settings: Training, targets: Sequence[Schedule], watch: Watch
) -> list[DayInstance]:
    instances: list[DayInstance] = []
    for i, (day, scoring) in enumerate(zip(data.days, data.scoring, strict=True)):
        watch("preparing days", i / len(data.days), None)
        made = make_instance(day, scoring, data.unit, targets[i] if targets else None)
        instances.append(replace(made, simulated=settings.simulated))
    return instances


def untrained(
    given: Sequence[Day],
    data: TrainingDays,
    instances: list[DayInstance],
    settings: Training,
    calls: int,
    workers: Workers,
    watch: Watch,
) -> tuple[Model, list[DayInstance], int]:
    """A model with its features scaled, its weights 0, and its baselines tuned within `calls`.

    Returns it, the instances with their features, and the oracle calls made.
    """
    days, unit, rules = data.days, data.unit, _common_rules(given)
    largest_first = sorted(range(len(days)), key=lambda i: -len(instances[i].links))
    with workers.sharing(instances) as run:
        tuning, spent = tune_baselines(
            run,
            largest_first,
            unit,
            rules.delay_cost,
            calls,
            lambda done: watch("tuning baselines", done, None),
        )
    names = [*FEATURES, *context_features(given, settings.context)]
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
        training=_record(
            given,
            settings,
            scored_on=" and ".join(sorted({scoring.source for scoring in data.scoring})),
            sampled=[day.name for day in days] if data.in_parts or len(days) < len(given) else (),
        ),
    )
    return model, instances, spent


def only_delays(days: Sequence[Day], settings: Training) -> Model:
    """A model that learns its delays alone. It prices a connection by the delay passed on."""
    if not (history := history_among(days)):
        raise InputError(
            "method = delays needs history: days with an outcomes.csv, and with no delays.csv "
            "or assumed delays"
        )
    if settings.require:
        raise InputError("require tests trained weights, so give it with another method")
    delay_model, rules = fit_delay_model(history, settings.context), _common_rules(days)
    unit = delay_unit(own for day in history if len(own := own_delays(day)[1]))
    return Model(
        features=(Feature(name="passed_on", weight=1, scale=1),),
        box=_BOX * unit,
        unit=unit,
        rules=rules.inheritable(),
        baselines=first_guess(unit, rules.delay_cost),
        delay_model=delay_model,
        training=_record(days, settings, scored_on="nothing"),
    )


def _record(
    days: Sequence[Day], settings: Training, scored_on: str, sampled: Sequence[str] = ()
) -> Record:
    return Record(
        settings=settings,
        lam=0,
        days={fingerprint(day): day.name for day in days},
        scored_on=scored_on,
        last_date=max((day.rules.date for day in days if day.rules.date), default=None),
        sampled=tuple(sampled),
    )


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
