"""One shift for each trip over several days, fixed before any of them is planned in full."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stovsp.errors import NoSolutionError
from stovsp.policy.planner import Planner
from stovsp.policy.prepare import prepare
from stovsp.policy.result import Result
from stovsp.policy.retiming import scenarios_needed
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule, as_arrays
from stovsp.solvers.prepared import PreparedDay


@dataclass(frozen=True)
class Start:
    """A day's shifts, with blocks that can run them, in a form that can be stored; or a `fault`."""

    following: Sequence[int] = ()
    pulls_in: Sequence[bool] | None = None
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    fault: str = ""


def season_starts(
    planner: Planner, days: Sequence[Day], weights: Sequence[float], seed: int
) -> list[Start]:
    prepared = [_thinned(planner, day, len(days), seed) for day in days]
    try:
        found = [each.schedule for each in planner.retimer.together(prepared, weights, seed)]
    except NoSolutionError as error:
        return [Start(fault=str(error))] * len(days)
    ends = [None if each.pulls_in is None else each.pulls_in.tolist() for each in found]
    return [Start(s.following.tolist(), e, s.columns) for s, e in zip(found, ends, strict=True)]


def in_season(planner: Planner, prepared: PreparedDay, start: Start, seed: int) -> Result:
    """The day's blocks at the season's times."""
    if start.fault:
        raise NoSolutionError(start.fault)
    schedule = Schedule(
        prepared.day.tasks.ids,
        np.array(start.following),
        pulls_in=None if start.pulls_in is None else np.array(start.pulls_in),
        **as_arrays(start.columns),
    )
    return planner.retimer.keeping_shifts(planner.as_seen(prepared), schedule, seed)


def _thinned(planner: Planner, given: Day, days: int, seed: int) -> PreparedDay:
    """All the days are held at once, and together they need few scenarios each."""
    day = planner.as_seen(PreparedDay(prepare(replace(given), planner.model, seed))).day
    if day.scenarios and (day.scenarios.source.drawn or planner.name == "even"):
        day = replace(day, scenarios=day.scenarios.some(slice(scenarios_needed(day, days))))
    return PreparedDay(day)


def shares_shifts(days: Sequence[Day]) -> bool:
    """Days with no date are separate problems, whatever their tasks are called."""
    dates = {day.rules.date for day in days}
    dated = len(dates) > 1 and None not in dates
    retimed = any(day.leeway.any for day in days)
    return dated and retimed and not any(day.rules.daily_shifts for day in days)
