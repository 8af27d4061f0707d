"""Running times from history: those that today's vehicles allow, and those that a target needs."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.study.runtimes.advice import Target, advise, with_advice
from stovsp.study.runtimes.check import Check, check_later, first_checked
from stovsp.study.runtimes.cost import Cost, cost_of, representative
from stovsp.study.runtimes.fitting import Aim, Fit, fit
from stovsp.study.runtimes.trial import Trial, fitted_trips, trial_of
from stovsp.study.runtimes.trips import at_places_of, trips_of


@dataclass(frozen=True, eq=False)
class Review:
    """`fit` serves the `aim` on one day, and `trial` is its check on later days.

    `bands` have what the `target` needs, with their own `check` and `cost`, and `trips` carry that.
    Both come from all the days.
    """

    trips: pd.DataFrame
    aim: Aim
    fit: Fit
    trial: Trial | None
    target: Target
    bands: pd.DataFrame
    check: Check | None
    cost: Cost | None


def review(
    days: Sequence[Day],
    target: Target,
    aim: Aim,
    check_from: datetime.date | None,
    timetable: Day | None,
) -> Review:
    trips, usual = pd.concat(map(trips_of, days), ignore_index=True), representative(days)
    start = first_checked(trips, check_from)
    past = at_places_of(timetable, trips, days) if timetable else trips
    fitted = fit(timetable or usual, past, aim)
    if timetable and not fitted.known.any():
        raise InputError(
            f"{timetable.name}: no trip has the route, origin and destination of one that was "
            "observed. Import the history with --feed, so that both name places alike"
        )
    bands = advise(trips, target)
    return Review(
        trips=with_advice(trips, bands),
        aim=aim,
        fit=fitted,
        trial=trial_of(fitted_trips(days, trips, aim, start), aim.window) if start else None,
        target=target,
        bands=bands,
        check=check_later(trips, target, start) if start else None,
        cost=cost_of(usual, bands) if bands["running_time"].notna().any() else None,
    )
