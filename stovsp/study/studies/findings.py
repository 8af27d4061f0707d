"""What a study found across its cells: one tidy table, the smallest fleet, and a rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import linregress

from stovsp.learning.intervals import Estimate
from stovsp.study.studies.design import value_label
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import FLEET
from stovsp.study.table import Cover


@dataclass(frozen=True)
class Frontier:
    """`policy` against `today`, the operator's schedule or else the plan that ignores delays.

    `minutes_saved` is knock-on a day. `vehicles_saved` is None if no fleet tried is as punctual as
    today. `at_least` says that the smallest fleet tried still was.
    """

    policy: str
    today: str
    scored_on: str
    fleet: float
    on_time_share: float
    minutes_saved: Estimate
    vehicles_saved: float | None
    at_least: bool
    intervals_cover: Cover


def results_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """A row for each sweep point, set of scenarios, day and policy."""
    frames = []
    for result in results:
        frame = pd.DataFrame({"possible": [False]}) if result.fault else result.comparison.by_day()
        frame.insert(0, "setting", result.cell.setting)
        frame.insert(1, "value", value_label(result.cell.value))
        frames.append(frame)
    return pd.concat(frames, ignore_index=True).round(6)


def generalisation_rate(results: Sequence[CellResult]) -> Estimate | None:
    """The power of the number of training days by which the term's size falls. Theory says −1/2."""
    runs = [report for r in results if r.cell.setting == "split.train" for report in r.bounds]
    sizes = [(t.train_days, abs(t.measured.terms["generalisation"].mean)) for t in runs]
    days, size = np.log(np.array([pair for pair in sizes if pair[1]]).reshape(-1, 2)).T
    if len(set(days)) < 3:
        return None
    line = linregress(days, size)
    half = float(stdtrit(len(days) - 2, 0.975) * line.stderr)
    return Estimate(float(line.slope), float(line.slope - half), float(line.slope + half))


def frontier(results: Sequence[CellResult]) -> Frontier | None:
    points = {r.cell.value: r.comparison.main for r in results if r.cell.setting == FLEET}
    now = points.get(0)
    if not now or (today := now.stand_in) not in now.rivals:
        return None
    policy = now.policy
    theirs = now.means[today]
    enough = {
        extra: section.means[policy]["vehicles"]
        for extra, section in points.items()
        if section and policy in section.means
        if section.means[policy]["on_time_share"] >= theirs["on_time_share"]
    }
    return Frontier(
        policy=policy,
        today=today,
        scored_on=now.scored_on,
        fleet=theirs["vehicles"],
        on_time_share=theirs["on_time_share"],
        minutes_saved=now.rivals[today].saved,
        vehicles_saved=theirs["vehicles"] - min(enough.values()) if enough else None,
        at_least=min(points) in enough and min(points) < 0,
        intervals_cover=now.intervals_cover,
    )
