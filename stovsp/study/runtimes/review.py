"""Running times from history: the advice, its check on later days, and its cost."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from stovsp.problem.day import Day
from stovsp.simulation.metrics import run_schedule
from stovsp.study.runtimes.advice import Target, advise, with_advice
from stovsp.study.runtimes.check import Check, check_later
from stovsp.study.runtimes.cost import Cost, cost_of, representative
from stovsp.study.runtimes.trips import trips_of


@dataclass(frozen=True, eq=False)
class Review:
    """`trips` carry the advice of `bands`, which comes from all the days.

    `as_run` is the share of observed trips that really arrived on time, knock-on delay and all.
    """

    target: Target
    trips: pd.DataFrame
    bands: pd.DataFrame
    check: Check | None
    cost: Cost | None
    as_run: float | None


def review(days: Sequence[Day], on_time: float, check_from: datetime.date | None) -> Review:
    target = Target(on_time, days[0].rules.on_time_minutes)
    trips = pd.concat(map(trips_of, days), ignore_index=True)
    check, bands = check_later(trips, target, check_from), advise(trips, target)
    cost = cost_of(representative(days), bands) if bands["running_time"].notna().any() else None
    return Review(target, with_advice(trips, bands), bands, check, cost, _as_run(days, target))


def _as_run(days: Sequence[Day], target: Target) -> float | None:
    met = seen = 0
    for day in days:
        if day.current is None or day.outcomes is None:
            return None
        late = run_schedule(day.graph, day.current, day.outcomes).lateness[day.outcomes.observed]
        met, seen = met + int((late.round(6) <= target.minutes).sum()), seen + len(late)
    return met / seen
