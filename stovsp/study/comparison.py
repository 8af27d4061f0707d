"""Policies side by side, on the same days and scenarios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from stovsp.errors import InputError
from stovsp.policy.model import Model
from stovsp.policy.planner import Planner, default_policy, operators_policies
from stovsp.policy.prepare import inherit
from stovsp.policy.season import shares_shifts
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind
from stovsp.study.prices import Prices, distinct_prices
from stovsp.study.scoring import Score, Trial, planned_alike, score_days
from stovsp.study.table import Cover, Section, score_table, sections_of, without_samples
from stovsp.workers.pool import Workers


@dataclass(frozen=True, eq=False)
class Comparison:
    """The `scores`, and what a reader must know of how they came about."""

    scores: Sequence[Score]
    days_seen: int | None = None  # that the model was trained on, where there is a model
    days_repeated: int = 0  # that take an earlier day's plans
    holds_today: bool = False
    retimed: bool = False
    shares_shifts: bool = False
    prices: Sequence[Prices] = ()

    @cached_property
    def table(self) -> pd.DataFrame:
        return score_table(self.scores)

    def by_day(self) -> pd.DataFrame:
        return without_samples(self.table)

    @cached_property
    def sections(self) -> list[Section]:
        named_blocks = any("block_ids" in score.columns for score in self.scores)
        return [
            replace(
                each, in_blocks=each.in_blocks or named_blocks, intervals_cover=self._cover(each)
            )
            for each in (sections_of(self.table) if self.scores else ())
        ]

    @property
    def main(self) -> Section | None:
        """The one to headline: cross-replay for history, and the middle of three assumptions."""
        preferred = [s for s in self.sections if s.scored_on in (Kind.CROSS_REPLAY, Kind.MIDDLE)]
        return next(iter(preferred or self.sections), None)

    def _cover(self, section: Section) -> Cover:
        kind = section.scored_on
        timetables = {score.timetable for score in self.scores if score.scored_on is kind}
        lone = section.days == 1 and section.scenarios > 1 and kind is not Kind.CROSS_REPLAY
        return Cover.DRAWS if lone or (kind.drawn and len(timetables) == 1) else Cover.DAYS


def default_policies(days: Sequence[Day], model: Model | None) -> list[str]:
    retimed = ["even", "unshifted"] * any(day.leeway.any for day in days)
    own = operators_policies(days)
    if all(day.rules.holds_today for day in days):  # each rival would be the same long search
        return [default_policy(days[0].rules, model), *retimed, *(own or ["current"])]
    policies = ["learned"] if model else []
    policies += ["decay", "buffer", "deterministic"]
    drawn = model is not None and model.delay_model is not None
    if drawn or all(day.scenarios or inherit(day, model).rules.assume for day in days):
        policies += ["expected-delay", "percentile"]
    return policies + retimed + own


def compare(trial: Trial, workers: Workers) -> Comparison:
    days, model = trial.days, trial.model
    if not days:
        raise InputError("a comparison needs at least one day")
    asked = trial.policies or default_policies(days, model)
    policies = list(dict.fromkeys(Planner(name, model).named_for(days) for name in asked))
    return Comparison(
        score_days(replace(trial, policies=policies), workers),
        days_seen=sum(map(model.has_seen, days)) if model else None,
        days_repeated=len(days) - len(planned_alike(trial)),
        holds_today=any(day.rules.holds_today for day in days),
        retimed=any(day.leeway.any for day in days),
        shares_shifts=shares_shifts(days),
        prices=distinct_prices((inherit(day, model) for day in days), trial.operations),
    )
