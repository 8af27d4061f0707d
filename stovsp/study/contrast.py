"""One plan set against another. Every command takes "better" and "worse" from here.

A figure that the timetable fixes is worse at any rise. One that varies by chance is worse where
its interval is clear of 0, or at any rise where it has no interval. One that comes from cutting
duties is worse where it rises by more than that search's noise.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stovsp.learning.intervals import Estimate, paired_difference, unpaired_difference
from stovsp.study.figures import FIGURES, JUDGED, KNOCK_ON, LONG_BLOCKS, NOISE, SLIGHT

_CHARGING_DELAY = 0.5  # minutes for each task, beyond which charging upsets a timetable
_SLIGHT_SHARE = 0.001  # a tenth of a point, for a figure that is itself a share


def keeps_timetable(means: Mapping[str, float], tasks: float, today: "Contrast | None") -> bool:
    """Not if waiting for charge makes its `tasks` late, unless it is as punctual as `today`."""
    if today and KNOCK_ON in today.judged and KNOCK_ON not in today.worse:
        return True
    return means.get("charging_delay_minutes", 0) <= _CHARGING_DELAY * tasks


def direction(change: Estimate) -> int:
    """1 for a rise and −1 for a fall. What rounding or chance may explain is 0."""
    return int(np.sign(round(change.mean, 4))) if change.low is None else change.sign


def worsening(name: str, change: Estimate) -> int:
    """1 where this change of a figure is for the worse, and −1 where it is for the better."""
    return -direction(change) if FIGURES[name].more_is_better else direction(change)


@dataclass(frozen=True, eq=False)
class Scorecard:
    """One plan's figures, or one policy's over the days that are the rows of `by_day`.

    `samples` has the values behind each interval. They are independent, unless they are
    `in_order` of time, where neighbours may be alike.
    """

    means: Mapping[str, float]
    samples: Mapping[str, np.ndarray]
    by_day: pd.DataFrame = field(default_factory=pd.DataFrame)
    in_order: bool = False


@dataclass(frozen=True, eq=False)
class Contrast:
    """`ours` against `theirs`. A difference is our figure less theirs."""

    ours: Scorecard
    theirs: Scorecard

    @cached_property
    def differences(self) -> dict[str, Estimate]:
        """Of the figures that have samples. They are paired, unless the days differ."""
        same_days, found = self.ours.by_day.index.equals(self.theirs.by_day.index), {}
        for name in (name for name in self.ours.samples if name in self.theirs.samples):
            ours, theirs = self.ours.samples[name], self.theirs.samples[name]
            if same_days and len(ours) == len(theirs):
                found[name] = paired_difference(ours, theirs, serial=self.ours.in_order)
            else:
                found[name] = unpaired_difference(ours, theirs)
        return found

    def difference(self, name: str) -> Estimate:
        plain = Estimate(self.ours.means[name] - self.theirs.means[name])
        return self.differences.get(name, plain)

    def percent(self, name: str) -> Estimate | None:
        """The difference as a share of their figure, if that is not 0.

        No figure can fall by more than all of it, so the interval ends at −100.
        """
        if not (theirs := self.theirs.means[name]):
            return None
        share = self.difference(name).scaled(100 / theirs)
        return share if share.low is None else replace(share, low=max(share.low, -100.0))

    @cached_property
    def saved(self) -> Estimate:
        """Knock-on minutes a day."""
        return Contrast(self.theirs, self.ours).difference(KNOCK_ON)

    @property
    def judged(self) -> list[str]:
        return [name for name in JUDGED if name in self.ours.means and name in self.theirs.means]

    @property
    def better(self) -> list[str]:
        return [name for name in self.judged if self._worsening(name) < 0]

    @property
    def worse(self) -> list[str]:
        return [name for name in self.judged if self._worsening(name) > 0]

    @property
    def perhaps_worse(self) -> list[str]:
        """The figures whose means are worse, by an amount that chance may explain."""
        plain = {n: Estimate(self.ours.means[n] - self.theirs.means[n]) for n in self.judged}
        adverse = [name for name, change in plain.items() if worsening(name, change) > 0]
        return [name for name in adverse if name not in self.worse]

    def slight(self, name: str) -> bool:
        """Whether the difference is too small to matter.

        However large the operation, a whole vehicle, block or hour matters, as someone pays for it.
        """
        size = abs(self.ours.means[name] - self.theirs.means[name])
        if size >= SLIGHT * abs(self.theirs.means[name]):
            return size < 1e-9
        if FIGURES[name].form.endswith("%"):
            return size < _SLIGHT_SHARE
        return name.endswith("minutes") or size < 0.5

    def notable(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.slight(name)]

    @property
    def noise(self) -> dict[str, float]:
        """Of each figure of drivers: how far apart the cuts of their duties lie."""
        return {name: self.theirs.means[NOISE[name]] for name in NOISE if name in self.judged}

    def _worsening(self, name: str) -> int:
        change = self.difference(name)
        within_noise = name in NOISE and abs(change.mean) <= self.noise[name] + 1e-6
        return 0 if within_noise else worsening(name, change)

    def days_better(self, name: str) -> int:
        return self._daily_worsening(name).count(-1)

    def days_worse(self, name: str) -> int:
        return self._daily_worsening(name).count(1)

    def _daily_worsening(self, name: str) -> Sequence[int]:
        changes = self.ours.by_day[name].to_numpy() - self.theirs.by_day[name].to_numpy()
        return [worsening(name, Estimate(change)) for change in changes]

    @property
    def long_blocks(self) -> dict[str, float]:
        """Each side's count of long blocks, at the `hours` where ours has gained the most."""
        counts = [
            {"hours": hours, "today": self.theirs.means[name], "plan": self.ours.means[name]}
            for hours, name in LONG_BLOCKS.items()
            if name in self.ours.means and name in self.theirs.means
        ]
        return max(counts, key=lambda each: each["plan"] - each["today"], default={})
