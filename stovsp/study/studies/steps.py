"""What each step of a sweep buys: its plan set against other plans on the same days and delays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from stovsp.learning.intervals import Estimate, paired_difference, unpaired_difference
from stovsp.problem.scenarios import Kind
from stovsp.study.comparison import Section, daily
from stovsp.study.studies.design import ALLOW, Study
from stovsp.study.studies.running import CellResult

KNOCK_ON = "knock_on_minutes"
FLEET = "rules.extra_vehicles"
_FROM_ZERO = (FLEET, ALLOW, "rules.retime", "operations.spares")  # where 0 means as things are


@dataclass(frozen=True, eq=False)
class Point:
    """One value of a setting. It has no `means` where its first policy found no schedule."""

    value: Any
    result: CellResult
    section: Section | None

    @property
    def means(self) -> dict[str, float]:
        return self.section.means.get(self.result.policy, {}) if self.section else {}

    @property
    def amount(self) -> float | None:
        if self.result.cell.setting.startswith(ALLOW):
            return float(str(self.value).rstrip("%"))
        return float(self.value) if type(self.value) in (int, float) else None

    @property
    def against_today(self) -> Estimate | None:
        """Knock-on minutes saved a day."""
        found = self.section and self.section.difference("current", KNOCK_ON)
        return found.difference.scaled(-1) if found else None

    def saves(self, other: "Point", figure: str = KNOCK_ON) -> Estimate:
        """How much lower `figure` is here. A sweep that changes the days cannot pair them."""
        (days, ours), (other_days, theirs) = self._daily(figure), other._daily(figure)
        paired = days == other_days and len(ours) == len(theirs)
        return (paired_difference if paired else unpaired_difference)(theirs, ours)

    def _daily(self, figure: str) -> tuple[list[str], np.ndarray]:
        assert self.section is not None
        wanted = self.result.policy, self.section.scored_on
        scores = [s for s in self.result.comparison.scores if (s.policy, s.scored_on) == wanted]
        return [score.day for score in scores], daily(scores, figure)


@dataclass(frozen=True, eq=False)
class Steps:
    """A sweep. Its `start` is the point that stands for no change, or else the study as written.

    Where that has no schedule, the start is the first point that has one.
    """

    setting: str
    points: list[Point]
    start: Point | None

    def rise(self, point: Point) -> float:
        """How far a point is above the start, or 0 where they are in no order."""
        if self.start is None or self.start.amount is None or point.amount is None:
            return 0
        return point.amount - self.start.amount

    def before(self, point: Point) -> Point | None:
        """The next point toward the start that has a schedule."""
        rise = self.rise(point)
        between = [p for p in self.points if p.means and rise and 0 < self.rise(p) / rise < 1]
        return max(between, key=lambda p: abs(self.rise(p)), default=self.start)

    def saved(self, point: Point) -> Estimate | None:
        """Knock-on minutes a day, against the start."""
        return point.saves(self.start) if point.means and self.start else None

    def to_dict(self) -> dict[str, Any]:
        def step(point: Point) -> dict[str, Any]:
            before = self.before(point) if point.means else None
            return {
                "value": point.value,
                "obstacle": point.result.obstacle,
                "before": before and before.value,
                "saved_by_step": before and point.saves(before),
                "saved_since_start": self.saved(point),
                "saved_against_today": point.against_today,
            }

        start = self.start and self.start.value
        return {"setting": self.setting, "start": start, "steps": list(map(step, self.points))}


def main_section(sections: Sequence[Section]) -> Section | None:
    """The one to headline: cross-replay for history, and the middle of three assumptions."""
    preferred = [s for s in sections if s.scored_on in (Kind.CROSS_REPLAY, Kind.MIDDLE)]
    return next(iter(preferred or sections), None)


def sweeps(results: Sequence[CellResult]) -> list[Steps]:
    def sweep(result: CellResult) -> object:
        return result.cell.setting, result.cell.retrained, beside(result)

    return [_steps(results[0], list(points)) for _, points in groupby(results[1:], sweep)]


def beside(point: CellResult) -> dict[str, str]:
    """The allowances that a sweep of another one holds fixed."""
    setting, allow = point.cell.setting, point.cell.study.rules.allow
    return {k: v for k, v in allow.items() if setting.startswith(ALLOW) and ALLOW + k != setting}


def _steps(base: CellResult, results: list[CellResult]) -> Steps:
    def point(value: Any, result: CellResult) -> Point:
        return Point(value, result, main_section(result.comparison.sections))

    setting = results[0].cell.setting
    points = [point(result.cell.value, result) for result in results]
    written = point(_value(base.cell.study, setting), base)
    starts = [
        *(p for p in points if p.amount == 0 and setting.startswith(_FROM_ZERO)),
        *(p for p in points if _value(p.result.cell.study, setting) == written.value),
        written,
        *points,
    ]
    return Steps(setting, points, next((p for p in starts if p.means), None))


def _value(study: Study, setting: str) -> Any:
    """A whole table is what differs from its defaults, and a list of one is that one."""
    found: Any = study.model_dump(mode="json", by_alias=True, exclude_defaults="." not in setting)
    for key in setting.split(".", 2):
        found = (found or {}).get(key)
    return found[0] if isinstance(found, list) and len(found) == 1 else found
