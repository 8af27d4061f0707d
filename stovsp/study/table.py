"""The table of scores, and its sections, in which policies are set against each other."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from stovsp.learning.intervals import both_roles
from stovsp.policy.planner import OPERATORS
from stovsp.problem.scenarios import Kind
from stovsp.study.contrast import Contrast, Scorecard
from stovsp.study.scoring import SAMPLED, Score

# The columns that hold what each figure's intervals are made from.
FOR_INTERVALS = {name: f"{name.removesuffix('_minutes')}_for_intervals" for name in SAMPLED}
_ABOUT = ["scored_on", "policy", "tasks", "scenarios", "possible"]


class Cover(StrEnum):
    """What varies behind an interval, and so all that it allows for."""

    DAYS = "how days differ"
    DRAWS = "only the luck of draws on one timetable"


@dataclass(frozen=True, eq=False)
class Section:
    """All that was scored on one kind of scenarios. `policy` is set against the rest.

    A policy that fails on any day has no card, as its means could not stand beside the others'.
    """

    scored_on: Kind
    policy: str
    days: int
    scenarios: int
    cards: dict[str, Scorecard]
    in_blocks: bool
    intervals_cover: Cover = Cover.DAYS

    @property
    def means(self) -> dict[str, dict[str, float]]:
        return {policy: dict(card.means) for policy, card in self.cards.items()}

    @cached_property
    def rivals(self) -> dict[str, Contrast]:
        """`policy` against each of the others."""
        ours = self.cards.get(self.policy)
        others = {name: card for name, card in self.cards.items() if name != self.policy}
        return {name: Contrast(ours, card) for name, card in others.items() if ours}

    @property
    def today(self) -> str:
        """The name of today's schedule, whether or not it has a card."""
        return "planned" if "planned" in self.cards else "current"

    @cached_property
    def against_today(self) -> dict[str, Contrast]:
        """Each policy against today's schedule."""
        today = self.cards.get(self.today)
        others = {name: card for name, card in self.cards.items() if name not in OPERATORS}
        return {name: Contrast(card, today) for name, card in others.items() if today}

    @property
    def stand_in(self) -> str:
        """The policy that stands for today: the operator's schedule, or one that ignores delays."""
        return self.today if self.today in self.cards else "deterministic"

    def strongest(self, figure: str, among: Collection[str] | None = None) -> str | None:
        """The rival with the least of `figure`, leaving out the operator's own schedules.

        It is picked in hindsight, which can only count against `policy`.
        """
        methods = self.rivals.keys() - OPERATORS
        rivals = [name for name in among or self.rivals if name in methods]
        return min(rivals, key=lambda name: self.cards[name].means[figure], default=None)


def score_table(scores: Sequence[Score]) -> pd.DataFrame:
    """A row for each set of scenarios, day and policy."""
    rows = [
        {"scored_on": str(s.scored_on), "day": s.day, "policy": s.policy, "tasks": s.tasks}
        | {"scenarios": s.scenarios, "possible": s.figures is not None, **(s.figures or {})}
        for s in scores
    ]
    for kind, policy in dict.fromkeys((score.scored_on, score.policy) for score in scores):
        own = {i: s for i, s in enumerate(scores) if (s.scored_on, s.policy) == (kind, policy)}
        for name in (name for name in SAMPLED if all(name in rows[i] for i in own)):
            for i, value in zip(own, _independent(list(own.values()), name), strict=True):
                rows[i][FOR_INTERVALS[name]] = value
    return pd.DataFrame(rows)


def _independent(scores: Sequence[Score], figure: str) -> Sequence[float] | np.ndarray:
    """For each of one policy's days, what an interval may treat as independent: as a rule its mean.

    A lone day has a value for each scenario. In cross-replay the days lend each other their
    delays, and plain means would make the interval far too narrow. So a day's value is its
    jackknife share of the mean, in both roles.
    """
    count, crossed = len(scores), scores[0].scored_on is Kind.CROSS_REPLAY
    if not crossed and len(scores[0].paired.get(figure, ())) > 1 and count == 1:
        return np.array([scores[0].paired[figure]])
    if not crossed or count < 3:
        return [(score.figures or {})[figure] for score in scores]
    lenders = [np.delete(np.arange(count), number) for number in range(count)]
    if scores[0].lenders:  # named by date; a lender that borrowed nothing counts as a neighbour
        dates = [score.day for score in scores]
        lenders = [np.searchsorted(dates, s.lenders).clip(max=count - 1) for s in scores]
    return both_roles([score.paired[figure] for score in scores], lenders)


def sections_of(table: pd.DataFrame, in_order: bool = False) -> list[Section]:
    """Of a `score_table`. Its days are `in_order` if they are one run of dates."""
    sections = []
    for kind, rows in table.set_index("day").groupby("scored_on", sort=False):
        policies = {str(policy): own for policy, own in rows.groupby("policy", sort=False)}
        cards = {p: _card(own, in_order) for p, own in policies.items() if own["possible"].all()}
        first = next(iter(policies))
        in_blocks = "blocks" in rows and bool((rows["blocks"] > rows["vehicles"]).any())
        days, fewest = len(policies[first]), int(rows["scenarios"].min())
        if rows["possible"].any():
            sections.append(Section(Kind(str(kind)), first, days, fewest, cards, in_blocks))
    return sections


def _card(rows: pd.DataFrame, in_order: bool) -> Scorecard:
    whole = rows.dropna(axis="columns")
    samples = {
        name: np.hstack(whole[column].tolist())
        for name, column in FOR_INTERVALS.items()
        if column in whole
    }
    by_day = without_samples(rows).drop(columns=_ABOUT).dropna(axis="columns", how="all")
    return Scorecard(by_day.mean().to_dict(), samples, by_day, in_order)


def without_samples(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=list(FOR_INTERVALS.values()), errors="ignore")
