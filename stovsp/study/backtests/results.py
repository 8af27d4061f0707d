"""What a back-test found: its table of scores, the running saving, and how the forecasts held."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binom

from stovsp.errors import InputError
from stovsp.learning.intervals import paired_difference
from stovsp.policy.planner import BASELINES
from stovsp.problem.scenarios import Kind
from stovsp.simulation.metrics import PERCENTILES
from stovsp.study.backtests.walk import Refit
from stovsp.study.figures import FIGURES, KNOCK_ON
from stovsp.study.table import FOR_INTERVALS, Section, score_table, sections_of

log = logging.getLogger(__name__)

RIVALS = (*BASELINES, "search")  # among which the best baseline is picked
FORECASTS = [f"forecast_{level}" for level in PERCENTILES]
_FIRST_INTERVAL = 7  # days, before which a running interval is too wide to draw


@dataclass(frozen=True)
class Calibration:
    """Days by where their knock-on fell against the 90% band.

    A true band holds from `fewest` to `most` of as many independent days, 95 times in 100.
    """

    days: int
    inside: int
    above: int
    below: int
    share_inside: float
    fewest: int
    most: int


@dataclass(frozen=True, eq=False)
class Results:
    """`table` has a row for each date, kind of scoring and policy. The first row's is tested."""

    table: pd.DataFrame
    faults: Mapping[str, str] = field(default_factory=dict)  # why a policy has no schedule

    @property
    def policy(self) -> str:
        return str(self.table["policy"].iloc[0])

    @cached_property
    def sections(self) -> dict[Kind, Section]:
        scores = self.table.drop(columns=["model", *FORECASTS], errors="ignore")
        found = sections_of(scores.rename(columns={"date": "day"}), in_order=True)
        return {section.scored_on: section for section in found}

    def best_baseline(self, kind: Kind) -> str | None:
        return self.sections[kind].strongest(KNOCK_ON, RIVALS)

    def running(self, kind: Kind, rival: str) -> pd.DataFrame:
        """The minutes `saved` up to each date, and half the width of the interval by then."""
        found, halves = self.sections[kind].rivals[rival], []
        ours, theirs = found.ours.samples[KNOCK_ON], found.theirs.samples[KNOCK_ON]
        for count in range(1, len(ours) + 1):
            gap = paired_difference(theirs[:count], ours[:count], serial=True)
            shown = count >= min(_FIRST_INTERVAL, len(ours))
            halves.append(count * (gap.high - gap.mean) if shown and gap.high is not None else None)
        saved = (found.theirs.by_day[KNOCK_ON] - found.ours.by_day[KNOCK_ON]).cumsum()
        return pd.DataFrame({"saved": saved, "half": np.array(halves, dtype=float)})

    @property
    def forecasts(self) -> pd.DataFrame:
        """The first policy's replay on each date that has a forecast."""
        return self.table.dropna(subset=FORECASTS).set_index("date")

    @property
    def calibration(self) -> Calibration | None:
        days = self.forecasts
        if not (count := len(days)):
            return None
        above = int((days[KNOCK_ON] > days[FORECASTS[-1]]).sum())
        below = int((days[KNOCK_ON] < days[FORECASTS[0]]).sum())
        inside, (fewest, most) = count - above - below, binom.interval(0.95, count, 0.9)
        return Calibration(count, inside, above, below, inside / count, int(fewest), int(most))


def gather(refits: Sequence[Refit]) -> Results:
    scores = [score for refit in refits for score in refit.scores]
    table = score_table(scores)
    table.insert(0, "date", table.pop("day"))
    table["model"] = [refit.period.name for refit in refits for _ in refit.scores]
    table[FORECASTS] = [score.forecast or [np.nan] * len(FORECASTS) for score in scores]
    for column in (column for column in FOR_INTERVALS.values() if column in table):
        table[column] = table.pop(column)  # these stand last
    faults = {score.policy: score.fault for score in reversed(scores) if score.fault}
    return Results(table.round(6), faults)


def pooled(tables: Mapping[str, pd.DataFrame]) -> Results:
    """Several operations as one, on the dates and policies that all have.

    They are summed by date, as one storm can reach them all. Forecasts do not add up, and are lost.
    """
    if len(firsts := {name: Results(table).policy for name, table in tables.items()}) == 0:
        raise InputError("pooling needs back-tests, and none was given")
    if len(set(firsts.values())) > 1:
        listed = ", ".join(f"{policy} in {name}" for name, policy in firsts.items())
        raise InputError(f"the back-tests are of different policies: {listed}")
    keys, rows = ["date", "scored_on", "policy"], pd.concat(tables.values(), ignore_index=True)
    shared = rows[rows.groupby(keys)["tasks"].transform("size") == len(tables)]
    if shared.empty:
        raise InputError(f"the back-tests have no date in common: {', '.join(tables)}")
    if lost := sorted(set(rows["date"]) - set(shared["date"])):
        log.warning(
            "%d date(s) that some back-test lacks are left out, from %s", len(lost), lost[0]
        )
    ways = {"tasks": "sum", "scenarios": "min", "possible": "all"}
    ways |= {name: figure.pooled for name, figure in FIGURES.items() if name in rows}
    for name, column in FOR_INTERVALS.items():
        if all(column in table for table in tables.values()):
            ways[column] = ways[name]
    shares = [name for name, way in ways.items() if way == "mean"]
    ways |= dict.fromkeys(shares, "sum")
    weighted = shared.assign(**{name: shared[name] * shared["tasks"] for name in shares})
    table = weighted.groupby(keys, sort=False).agg(ways).reset_index()
    table[shares] = table[shares].div(table["tasks"], axis=0)
    return Results(table.assign(**dict.fromkeys(FORECASTS, np.nan)))
