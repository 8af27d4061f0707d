"""Decide what each training day is planned on, scored on and validated on."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stovsp.delays.fitted import DelayModel, fit_delay_model
from stovsp.delays.source import Use
from stovsp.errors import InputError
from stovsp.policy.budget import sample_days
from stovsp.policy.model import Training
from stovsp.policy.prepare import draw, with_scenarios
from stovsp.policy.signals import delay_unit
from stovsp.policy.training_parts import training_parts
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.scenarios import Scenarios

log = logging.getLogger(__name__)

_ENOUGH_OUTCOMES = 200  # real outcomes, from which they train better than a model's draws
_FOLDS = 10
_SIMULATED = 20


@dataclass(frozen=True, eq=False)
class TrainingDays:
    """`days` are those of the given `numbers`, or `in_parts` of them.

    The delay model has seen all that were given. With one or two days none can be held out, so
    `fresh` has other scenarios for each.
    """

    numbers: list[int]
    days: list[Day]
    scoring: list[Scenarios]
    fresh: list[Scenarios]
    delay_model: DelayModel | None
    in_parts: bool = False

    @cached_property
    def unit(self) -> float:
        return delay_unit(
            planning_scenarios(day, "training").own_end_delay(day.tasks.length) for day in self.days
        )


def history_among(days: Sequence[Day]) -> list[Day]:
    """Those that a delay model learns from."""
    return [day for day in days if day.scenarios is None and day.outcomes and not day.rules.assume]


def training_days(
    days: Sequence[Day],
    settings: Training,
    delay_model: DelayModel | None = None,
    validating: bool = True,
    tick: Callable[[float], None] = lambda done: None,
    may_cut: bool = False,
) -> TrainingDays:
    """`delay_model` serves bare timetables where there is no history among the days.

    If it `may_cut` very large days, the sample is of their parts.
    """
    tick(0)
    history = history_among(days)
    delay_model = fit_delay_model(history, settings.context) if history else delay_model
    if len(history) == 1:
        log.warning("with one day of history, the delay model has seen the day that it plans")
    # The safety test is foreseen from real outcomes, so it wants all the days that fit.
    alike = all(day.scenarios is None and len(day.outcomes or ()) < 2 for day in days)
    drawn = alike and settings.score != "outcomes" and not settings.require
    numbers = sample_days(days, settings.budget, drawn)
    rng = np.random.default_rng(settings.seed)
    cut = [(n, part) for n in numbers for part in (training_parts(days[n], rng) if may_cut else ())]
    sample = [days[number] for number in numbers]
    if in_parts := len(cut) > len(numbers):
        cut = [cut[i] for i in sample_days([part for _, part in cut], settings.budget, True)]
        numbers, sample = [number for number, _ in cut], [part for _, part in cut]
    wholes, days = [days[number] for number in numbers], sample

    # A day must not be planned on a fit that has seen its own delays.
    folds = min(len(history), _FOLDS)
    fold_of = {day: i % folds for i, day in enumerate(history)} if folds > 1 else {}
    blind: dict[int | None, DelayModel | None] = {None: delay_model}
    prepared: list[Day] = []
    for whole, day in zip(wholes, days, strict=True):
        tick(len(prepared) / len(days))
        if (fold := fold_of.get(whole)) not in blind:
            others = [other for other in history if fold_of[other] != fold]
            blind[fold] = fit_delay_model(others, settings.context)
        prepared.append(with_scenarios(day, blind[fold], settings.seed))

    few = sum(len(day.outcomes or ()) for day in wholes if day in history) < _ENOUGH_OUTCOMES
    scoring, fresh = [], []
    for day, planned in zip(days, prepared, strict=True):
        own = day.outcomes or planning_scenarios(planned, "training")
        drawn = day.scenarios is None and (not day.outcomes or (few and settings.score is None))
        if settings.score == "outcomes" and not day.outcomes:
            raise InputError(f"{day.name}: --score outcomes, but the day has no outcomes.csv")
        if drawn or settings.score == "draws":
            uses = Use.TRAINING, Use.VALIDATION
            pair = [draw(day, delay_model, settings.seed, use) for use in uses]
        elif validating and len(days) < 3 and len(own) > 1:
            pair = [own.some(slice(0, None, 2)), own.some(slice(1, None, 2))]
        else:
            pair = [own, own]
        if pair[0] is None or pair[1] is None:
            raise InputError(f"{day.name}: --score draws needs history or assumed delays")
        scoring.append(pair[0])
        fresh += [pair[1]] if len(days) < 3 else []
    if settings.simulated is not None:  # SimPy is a thousand times slower, so it gets a sample
        scoring, fresh = ([s.some(slice(_SIMULATED)) for s in sets] for sets in (scoring, fresh))
    return TrainingDays(numbers, prepared, scoring, fresh, delay_model, in_parts)
