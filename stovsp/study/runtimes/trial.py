"""Fit running times on earlier days, and set them against the arrivals of later ones."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stovsp.learning.intervals import Estimate
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.study.runtimes.check import share
from stovsp.study.runtimes.fitting import Aim, fit
from stovsp.study.runtimes.forecast import Window
from stovsp.study.runtimes.trips import line_of, trips_of

RIVALS = ("today", "flat")


@dataclass(frozen=True, eq=False)
class Trial:
    """The `trips` that were observed on so many `days` from `start`.

    `means` is by timetable, "advised" or one of RIVALS, and then by figure of `arrivals`.
    `differences` has the advised figure less each rival's. Its intervals count days, or for a
    single day so many `groups` of routes. `added` is the mean change of a running time.
    `by_line` has each route's share on time, "today" and "advised".
    """

    start: datetime.date
    days: int
    trips: int
    groups: int
    added: float
    means: dict[str, dict[str, float]]
    differences: dict[str, dict[str, Estimate]]
    by_line: pd.DataFrame


def fitted_trips(
    days: Sequence[Day], trips: pd.DataFrame, aim: Aim, start: datetime.date
) -> pd.DataFrame:
    """Every trip from `start` on, with the `change` that the earlier days advise for its day."""
    earlier = trips[trips["date"] < start]
    later = [day for day in days if day.rules.date and day.rules.date >= start]
    fitted = (trips_of(day).assign(change=fit(day, earlier, aim).change) for day in later)
    return pd.concat(fitted, ignore_index=True)


def trial_of(later: pd.DataFrame, window: Window) -> Trial | None:
    """No departure moves, so each trip is taken to arrive just when it did."""
    later = later.assign(flat=later.groupby("date")["change"].transform("mean"))
    if (seen := later.dropna(subset="ran")).empty:
        return None
    changes = {"today": 0 * seen["change"], "advised": seen["change"], "flat": seen["flat"]}
    scores = {name: arrivals(seen["arrived"], each, window) for name, each in changes.items()}
    days, groups = seen["date"].nunique(), route_groups(seen)
    units = seen["date"] if days > 1 else groups
    differences = {
        rival: {
            figure: share(values, units, -np.inf, np.inf)
            for figure, values in (scores["advised"] - scores[rival]).items()
        }
        for rival in RIVALS
    }
    on_time = pd.DataFrame({name: scores[name]["on_time"] for name in ("today", "advised")})
    return Trial(
        start=seen["date"].min(),
        days=days,
        trips=len(seen),
        groups=groups.nunique(),
        added=float(later["change"].mean()),
        means={name: each.mean().to_dict() for name, each in scores.items()},
        differences=differences,
        by_line=on_time.groupby(line_of(seen)).mean(),
    )


def arrivals(arrived: pd.Series, change: pd.Series, window: Window) -> pd.DataFrame:
    """Whether each trip is on time, late or early, and by how many minutes it is `ahead` or `off`.

    Timetables have whole minutes, so a change of 0.3 is one minute more on three trips in ten.
    """

    def judged(late: pd.Series) -> pd.DataFrame:
        figures = {
            "on_time": window.holds(late),
            "late": late > window.late + ROUNDING,
            "early": late < -window.early - ROUNDING,
            "ahead": (-late).clip(lower=0),
            "off": late.abs(),
        }
        return pd.DataFrame(figures).astype(float)

    fewer, part = change // 1, change % 1
    below, above = judged(arrived - fewer), judged(arrived - fewer - 1)
    return below + (above - below).mul(part, axis=0)


def route_groups(trips: pd.DataFrame) -> pd.Series:
    """Routes from one terminal share its streets, so each goes by its commonest origin."""
    usual = trips.groupby("route")["origin"].transform(lambda origins: origins.mode()[0])
    return usual.where(trips["route"] != "", trips["origin"])
