"""Each route's delay in a plan, set against today's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stovsp.problem.scenarios import Kind
from stovsp.problem.timetable import Timetable
from stovsp.simulation.metrics import Performance
from stovsp.study.contrast import Contrast, Scorecard, direction
from stovsp.study.figures import KNOCK_ON

LATENESS = "delay_minutes"
_COLUMNS = {KNOCK_ON: "knock_on", LATENESS: "lateness"}
_PARTS = "today", "plan", "difference", "low", "high"
_VISIBLE = 0.05  # minutes a day; less would be written as 0.0


@dataclass(frozen=True, eq=False)
class RouteContrast(Contrast):
    """Minutes a day, summed over the `tasks` of one `route`. Those with no route count as one."""

    route: str
    name: str
    tasks: int

    @property
    def verdict(self) -> str:
        """Its lateness is "better" or "worse", or this is empty where chance may explain it."""
        change = self.difference(LATENESS)
        way = direction(change) if abs(change.mean) >= _VISIBLE else 0
        return {1: "worse", -1: "better", 0: ""}[way]


def route_scorecards(tasks: Timetable, run: Performance) -> dict[str, Scorecard]:
    """By route id. There are none for a day with no routes, or with no delays."""
    if not any(tasks.route) or run.scenarios.source is Kind.NO_DELAYS:
        return {}
    cards = {}
    for route in sorted(set(tasks.route)):
        own = tasks.route == route
        sums = {KNOCK_ON: run.knock_on[own].sum(axis=0), LATENESS: run.lateness[own].sum(axis=0)}
        cards[route] = Scorecard({name: float(each.mean()) for name, each in sums.items()}, sums)
    return cards


def route_contrasts(
    tasks: Timetable, plan: dict[str, Scorecard], today: dict[str, Scorecard]
) -> list[RouteContrast]:
    """The route that saves most knock-on comes first."""
    names = dict(zip(tasks.route, tasks.columns.get("route_name", tasks.route), strict=True))
    routes = [
        RouteContrast(
            ours=plan[route],
            theirs=today[route],
            route=route,
            name=str(names[route] or route),
            tasks=int(np.sum(tasks.route == route)),
        )
        for route in plan
    ]
    return sorted(routes, key=lambda each: each.difference(KNOCK_ON).mean)


def route_frame(routes: Sequence[RouteContrast]) -> pd.DataFrame:
    """`low` and `high` bound the 95% interval of a difference, and are NaN where it has none."""
    minutes = [f"{column}_{part}" for column in _COLUMNS.values() for part in _PARTS]
    rows = [[each.route, each.name, each.tasks, *_minutes(each), each.verdict] for each in routes]
    frame = pd.DataFrame(rows, columns=["route", "route_name", "tasks", *minutes, "verdict"])
    return frame.astype(dict.fromkeys(minutes, float))


def _minutes(route: RouteContrast) -> list[float | None]:
    cells: list[float | None] = []
    for name in _COLUMNS:
        change = route.difference(name)
        cells += [route.theirs.means[name], route.ours.means[name]]
        cells += [change.mean, change.low, change.high]
    return cells
