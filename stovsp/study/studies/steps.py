"""What each step of a sweep buys: its plan set against other plans on the same days and delays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any

from stovsp.learning.intervals import Estimate
from stovsp.policy.planner import OPERATORS
from stovsp.problem.limits import moved_limit
from stovsp.study.contrast import Contrast, keeps_timetable
from stovsp.study.studies.design import ALLOW, Study
from stovsp.study.studies.running import CellResult
from stovsp.study.table import Section

FLEET = "rules.extra_vehicles"
_FROM_ZERO = (FLEET, ALLOW, "rules.retime", "operations.spares")  # where 0 means as things are
_ELECTRIC = (
    "rules.battery_kwh", "rules.kwh_per_km", "rules.reserve_", "rules.charger_",
    "rules.overnight_kw", "rules.type_vehicles", "days.depots", "days.chargers",
    "days.vehicle_types",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Point:
    """One value of a setting. It has no `means` where its first policy found no schedule."""

    value: Any
    result: CellResult

    @property
    def section(self) -> Section | None:
        return self.result.comparison.main

    @property
    def means(self) -> dict[str, float]:
        return self.section.means.get(self.result.policy, {}) if self.section else {}

    @property
    def amount(self) -> float | None:
        if self.result.cell.setting.startswith(ALLOW):
            return float(str(self.value).rstrip("%"))
        return float(self.value) if type(self.value) in (int, float) else None

    @property
    def against_today(self) -> Contrast | None:
        return self.section.rivals.get(self.section.today) if self.section else None

    @property
    def keeps_timetable(self) -> bool:
        """`fewest_vehicles` has shown that it does."""
        if self.result.cell.study.rules.fewest_vehicles or not self.means:
            return True
        tasks = fmean(score.tasks for score in self.result.comparison.scores)
        return keeps_timetable(self.means, tasks, self.against_today)

    def against(self, other: "Point") -> Contrast:
        """Both must have a schedule."""
        assert self.section is not None and other.section is not None
        ours, theirs = self.section, other.section
        return Contrast(ours.cards[ours.policy], theirs.cards[theirs.policy])


@dataclass(frozen=True, eq=False)
class Steps:
    """A sweep. Its `start` is the point that stands for no change, or else the study as written.

    Where that has no schedule, the start is the first point that has one.
    """

    setting: str
    points: list[Point]
    start: Point | None

    @property
    def electric(self) -> bool:
        """Whether the sweep is of the batteries, the chargers or the mix of the fleet."""
        charged = any("reserve_chance" in point.means for point in self.points)
        return charged and self.setting.startswith(_ELECTRIC)

    @property
    def of_drivers(self) -> bool:
        """Whether the sweep is of the work rules, so that duties and pay are its answer."""
        return self.setting.startswith("rules.work_rule")

    @property
    def limit(self) -> str:
        """The figure that the sweep allows more of, if any."""
        if self.setting.startswith(ALLOW):
            return self.setting.removeprefix(ALLOW)
        return "vehicles" if self.setting == FLEET else ""

    @property
    def with_today(self) -> Section | None:
        """For a sweep of an allowance that sets a plan against today, a section that has it."""
        policy = next((p.result.policy for p in self.points if p.result.policy), "current")
        if not self.setting.startswith(ALLOW) or policy in OPERATORS:
            return None
        sections = (point.section for point in self.points)
        return next((each for each in sections if each and each.today in each.cards), None)

    def most(self, point: Point) -> float:
        """The limit that a point's allowance gives, in a sweep `with_today`."""
        assert self.with_today is not None
        today = self.with_today.means[self.with_today.today][self.limit]
        return moved_limit(self.limit, today, point.result.cell.study.rules.allow[self.limit])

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
        return point.against(self.start).saved if point.means and self.start else None


def sweeps(results: Sequence[CellResult]) -> list[Steps]:
    def sweep(result: CellResult) -> object:
        return result.cell.setting, result.cell.retrained, beside(result)

    return [_steps(results[0], list(points)) for _, points in groupby(results[1:], sweep)]


def beside(point: CellResult) -> dict[str, str]:
    """The allowances that a sweep of another one holds fixed."""
    setting, allow = point.cell.setting, point.cell.study.rules.allow
    return {k: v for k, v in allow.items() if setting.startswith(ALLOW) and ALLOW + k != setting}


def _steps(base: CellResult, results: list[CellResult]) -> Steps:
    setting = results[0].cell.setting
    points = [Point(result.cell.value, result) for result in results]
    written = Point(_value(base.cell.study, setting), base)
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
