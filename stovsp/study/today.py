"""One day's plan set against today's schedule, on the same scenarios."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from stovsp.problem.blocks import blocks_of
from stovsp.problem.day import Day
from stovsp.problem.rules import MOVED
from stovsp.problem.scenarios import Kind, Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.metrics import Performance, run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.contrast import Contrast, Scorecard
from stovsp.study.figures import BY_CHANCE, LONG_BLOCKS
from stovsp.study.routes import RouteContrast, route_contrasts, route_frame, route_scorecards
from stovsp.study.staffing import Staffing

_AS_THEY_ARE = (
    "scored_on", "scenarios", "today", "plan", "connections", "changed", "moved", "runs_flat",
    "long_blocks", "better", "worse", "noise",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class AgainstToday(Contrast):
    """`today` and `plan` have the figures that are judged, and `moved` those of any retiming.

    `changed` of today's `connections` inside blocks are not in the plan. Today's schedule never
    charges, and so it may be that it `runs_flat`.
    """

    scored_on: Kind
    scenarios: int
    connections: int
    changed: int
    runs_flat: bool
    long_block_hours: float | None
    routes: Sequence[RouteContrast] = ()

    @property
    def today(self) -> dict[str, float]:
        return {name: self.theirs.means[name] for name in self.judged}

    @property
    def plan(self) -> dict[str, float]:
        return {name: self.ours.means[name] for name in self.judged}

    @property
    def moved(self) -> dict[str, float]:
        return {name: self.ours.means[name] for name in MOVED if name in self.ours.means}

    @property
    def long_blocks(self) -> dict[str, float]:
        if not self.long_block_hours:
            return super().long_blocks
        today, plan = (side.means["long_blocks"] for side in (self.theirs, self.ours))
        return {"hours": self.long_block_hours, "today": today, "plan": plan}

    @cached_property
    def by_route(self) -> pd.DataFrame:
        """Each route's knock-on and lateness in minutes a day, from the one that saves most."""
        return route_frame(self.routes)

    def __repr__(self) -> str:
        return f"AgainstToday(better={self.better}, worse={self.worse})"

    def to_dict(self) -> dict[str, Any]:
        differences = {name: asdict(each) for name, each in self.differences.items()}
        routes = self.by_route.astype(object).where(self.by_route.notna(), None)
        more = {"differences": differences, "by_route": routes.to_dict("records")}
        return {name: getattr(self, name) for name in _AS_THEY_ARE} | more


def against_today(
    prepared: PreparedDay,
    schedule: Schedule,
    scenarios: Scenarios,
    staffing: Staffing | None = None,
) -> AgainstToday | None:
    """None if the day has no current schedule."""
    day = prepared.day
    if prepared.today is None or day.today is None:
        return None
    linked = day.today.following != NONE
    ours, our_routes = _scorecards(day, schedule, scenarios)
    theirs, their_routes = _scorecards(day, prepared.today, scenarios)
    if staffing:
        ours = replace(ours, means={**ours.means, **staffing.figures(schedule, scenarios)})
        drivers = staffing.figures(prepared.today, scenarios)
        theirs = replace(theirs, means={**theirs.means, **drivers})
    return AgainstToday(
        ours=ours,
        theirs=theirs,
        routes=route_contrasts(day.tasks, our_routes, their_routes),
        scored_on=scenarios.source,
        scenarios=len(scenarios),
        connections=int(linked.sum()),
        changed=int((linked & (day.today.following != schedule.following)).sum()),
        runs_flat=any(each.rule == "battery" for each in prepared.breaches(prepared.today)),
        long_block_hours=day.rules.long_block_hours,
    )


def _scorecards(
    day: Day, schedule: Schedule, scenarios: Scenarios
) -> tuple[Scorecard, dict[str, Scorecard]]:
    """The day's and each route's, from one run."""
    run = run_schedule(day.graph, schedule, scenarios)
    return _scorecard(day, schedule, run), route_scorecards(day.tasks, run)


def _scorecard(day: Day, schedule: Schedule, run: Performance) -> Scorecard:
    means, values = run.figures() | long_block_counts(day, schedule), run.by_scenario()
    if run.scenarios.source is Kind.NO_DELAYS:
        return Scorecard({name: means[name] for name in means if name not in BY_CHANCE}, {})
    return Scorecard(means, {name: values[name] for name in BY_CHANCE if name in values})


def long_block_counts(day: Day, schedule: Schedule) -> dict[str, float]:
    """For buses, where no rule says what is long."""
    if day.rules.long_block_hours or day.stays_overnight or not day.rules.in_blocks:
        return {}
    blocks = blocks_of(day.graph, schedule)
    return {name: int(blocks.longer_than(hours).sum()) for hours, name in LONG_BLOCKS.items()}
