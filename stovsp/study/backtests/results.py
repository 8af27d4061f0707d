"""What a back-test found: its table by day, the savings, and how the forecasts held."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binom

from stovsp.errors import InputError
from stovsp.learning.intervals import Estimate, paired_difference
from stovsp.policy.policies import BASELINES
from stovsp.problem.rules import HELD
from stovsp.problem.scenarios import Kind
from stovsp.simulation.metrics import PERCENTILES
from stovsp.study.backtests.walk import Refit
from stovsp.study.comparison import Comparison, Cover, Section, daily
from stovsp.study.contrast import DELAY_FIGURES
from stovsp.study.figures import FIGURES, worsened

log = logging.getLogger(__name__)

KNOCK_ON = "knock_on_minutes"
FOR_INTERVALS = "knock_on_for_intervals"
FORECASTS = [f"forecast_{level}" for level in PERCENTILES]
_FIRST_INTERVAL = 7  # days, before which a running interval is too wide to draw


@dataclass(frozen=True)
class Saving:
    """The knock-on minutes a day by which the first policy is below `rival`, and the price.

    `worse` names the figures whose mean is worse than the rival's. `days_worse` counts, for each
    figure, the days on which it was.
    """

    rival: str
    minutes: Estimate
    percent: Estimate | None  # of the rival's knock-on, if it had any
    days_better: int
    days_worse: dict[str, int]
    worse: list[str]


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
    faults: Sequence[str] = ()

    @property
    def policy(self) -> str:
        return str(self.table["policy"].iloc[0])

    @cached_property
    def sections(self) -> dict[Kind, Section]:
        """A policy that has no schedule for some day has no means."""
        figures, found = [name for name in FIGURES if name in self.table], {}
        for kind, rows in self.table.groupby("scored_on", sort=False):
            means = {
                str(policy): {name: float(own[name].mean()) for name in figures}
                for policy, own in rows.groupby("policy", sort=False)
                if own["possible"].all()
            }
            days, fewest = rows["date"].nunique(), int(rows["scenarios"].min())
            in_blocks = any(each["blocks"] > each["vehicles"] for each in means.values())
            found[Kind(str(kind))] = Section(
                Kind(str(kind)), days, fewest, means, [], Cover.DAYS, in_blocks
            )
        return found

    def by_date(self, kind: Kind, column: str = KNOCK_ON) -> pd.DataFrame:
        """A row for each date, and a column for each policy."""
        rows = self.table[self.table["scored_on"] == kind]
        return rows.pivot(index="date", columns="policy", values=column)

    def best_baseline(self, kind: Kind) -> str | None:
        """Chosen in hindsight, by its knock-on, which can only count against the first policy."""
        means = self.sections[kind].means
        rivals = [p for p in (*BASELINES, "search") if p in means.keys() - {self.policy, "current"}]
        return min(rivals, key=lambda policy: means[policy][KNOCK_ON], default=None)

    def saving(self, kind: Kind, rival: str | None) -> Saving | None:
        section = self.sections[kind]
        if rival == self.policy or rival is None or rival not in section.means:
            return None
        judged, days_worse = (*DELAY_FIGURES, *HELD), {}
        for name in judged:
            days = self.by_date(kind, name)
            gap = (days[self.policy] - days[rival]) * (-1 if name == "on_time_share" else 1)
            days_worse[name] = int((gap > 5e-5).sum())
        days, values = self.by_date(kind), self.by_date(kind, FOR_INTERVALS)
        saved = paired_difference(
            values[rival].to_numpy(), values[self.policy].to_numpy(), serial=True
        )
        theirs = section.means[rival][KNOCK_ON]
        return Saving(
            rival,
            saved,
            saved.scaled(100 / theirs) if theirs else None,
            int((days[rival] - days[self.policy] > 5e-5).sum()),
            days_worse,
            worsened(judged, section.means[rival], section.means[self.policy]),
        )

    def running(self, kind: Kind, rival: str) -> pd.DataFrame:
        """The minutes `saved` up to each date, and half the width of the interval by then."""
        days, values = self.by_date(kind), self.by_date(kind, FOR_INTERVALS)
        ours, theirs, halves = values[self.policy].to_numpy(), values[rival].to_numpy(), []
        for count in range(1, len(days) + 1):
            gap = paired_difference(theirs[:count], ours[:count], serial=True)
            shown = count >= min(_FIRST_INTERVAL, len(days))
            halves.append(count * (gap.high - gap.mean) if shown and gap.high is not None else None)
        saved = (days[rival] - days[self.policy]).cumsum()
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
    table = Comparison(scores).by_day()
    table.insert(0, "date", table.pop("day"))
    table["model"] = [refit.period.name for refit in refits for _ in refit.scores]
    table[FORECASTS] = [score.forecast or [np.nan] * len(FORECASTS) for score in scores]
    table[FOR_INTERVALS] = np.nan
    for rows in table.groupby(["scored_on", "policy"]).groups.values():
        if all(scores[i].figures for i in rows):
            table.loc[rows, FOR_INTERVALS] = daily([scores[i] for i in rows], KNOCK_ON)
    faults = {score.policy: score.fault for score in reversed(scores) if score.fault}
    left_out = [f"`{policy}` is left out of the means: {why}." for policy, why in faults.items()]
    return Results(table.round(6), left_out)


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
    shares = ["on_time_share", "cost_per_task"]
    ways = dict.fromkeys([n for n in ("tasks", *FIGURES, FOR_INTERVALS) if n in rows], "sum")
    ways |= dict.fromkeys(ways.keys() & {"headway_change"}, "max")
    ways |= {"longest_block_hours": "max", "scenarios": "min", "possible": "all"}
    weighted = shared.assign(**{name: shared[name] * shared["tasks"] for name in shares})
    table = weighted.groupby(keys, sort=False).agg(ways).reset_index()
    table[shares] = table[shares].div(table["tasks"], axis=0)
    return Results(table.assign(**dict.fromkeys(FORECASTS, np.nan)))
