"""Try advice from earlier days on the trips of later ones."""

import datetime
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.learning.intervals import Estimate, serial_estimate
from stovsp.problem.check import ROUNDING
from stovsp.study.runtimes.advice import Target, advise, with_advice
from stovsp.study.runtimes.bands import FEWEST_DAYS


@dataclass(frozen=True)
class Shares:
    """Of the same `trips`, under today's timetable and under the advice."""

    trips: int
    today: Estimate
    advised: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Check:
    """Of the `observed` trips from `start` on, those with advice, which ran on so many `days`.

    `shares` has "on_time", "early", and, where trips have a next one in their block, "ready".
    """

    start: datetime.date
    earlier_days: int
    days: int
    observed: int
    shares: dict[str, Shares]
    minutes_today: float
    minutes_advised: float


def first_checked(trips: pd.DataFrame, start: datetime.date | None) -> datetime.date | None:
    """By default the last third of the dates are. A single date leaves none to check."""
    dates = sorted(set(trips["date"]))
    if start is None:
        earlier = min(max(len(dates) - len(dates) // 3, FEWEST_DAYS), len(dates) - 1)
        return dates[earlier] if earlier else None
    earlier = sum(date < start for date in dates)
    if not 0 < earlier < len(dates):
        raise InputError(
            f"a check from {start} needs an earlier day and a later one, and has "
            f"{earlier} and {len(dates) - earlier}: the days run from {dates[0]} to {dates[-1]}"
        )
    return start


def check_later(trips: pd.DataFrame, target: Target, start: datetime.date) -> Check | None:
    """None if no later trip gets advice."""
    earlier = trips["date"][trips["date"] < start].nunique()
    if earlier < FEWEST_DAYS:
        return None
    seen = later_trips(trips, target, start)
    if (later := seen.dropna(subset="running_time")).empty:
        return None
    ran, today, advised = later["ran"], later["timetabled"], later["running_time"]
    late, linked = target.minutes + ROUNDING, later["layover"].notna()
    met = {
        "on_time": (ran <= today + late, ran <= advised + late),
        "early": (ran < today - late, ran < advised - late),
        "ready": (
            (ran + later["turn"] <= today + later["layover"] + ROUNDING)[linked],
            (ran <= advised + later["recovery"] + ROUNDING)[linked],
        ),
    }
    shares = {name: _shares(*pair, later["date"]) for name, pair in met.items() if len(pair[0])}
    minutes = float(today.mean()), float(advised.mean())
    return Check(start, earlier, later["date"].nunique(), len(seen), shares, *minutes)


def later_trips(trips: pd.DataFrame, target: Target, start: datetime.date) -> pd.DataFrame:
    """Those observed from `start` on, with the advice of the days before it."""
    earlier = trips["date"] < start
    return with_advice(trips[~earlier].dropna(subset="ran"), advise(trips[earlier], target))


def _shares(today: pd.Series, advised: pd.Series, dates: pd.Series) -> Shares:
    gain = advised.astype(int) - today.astype(int)
    return Shares(len(today), share(today, dates), share(advised, dates), share(gain, dates, -1))


def share(values: pd.Series, dates: pd.Series, least: float = 0, most: float = 1) -> Estimate:
    """The mean over trips. A day's trips share its luck, so the interval counts days.

    Each day stands for what it adds to the ratio of the two totals (the delta method).
    """
    days, mean = values.groupby(dates).agg(["sum", "size"]), float(values.mean())
    added = (days["sum"] - mean * days["size"]) / days["size"].mean()
    found = serial_estimate(mean + added.to_numpy())
    # Days that never differed cannot show a share to be certain.
    if found.low is None or found.high is None or np.ptp(added) < 1e-12:
        return Estimate(mean)
    return Estimate(mean, max(found.low, least), min(found.high, most))
