"""The running times that put most trips on time, at today's vehicles and hours."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.sparse import coo_array

from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.problem.stretch import stretched
from stovsp.problem.usage import usage
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.contrast import Contrast, Scorecard
from stovsp.study.runtimes.forecast import Window, forecast
from stovsp.study.runtimes.room import Room, Total, layovers
from stovsp.study.runtimes.trips import timetable_of

_WORTHWHILE = 0.04  # the chance that a change must win, for each width of the window that it spans


@dataclass(frozen=True)
class Aim:
    """Most trips within the `window`, for at most `add_minutes` more running time a day."""

    window: Window
    add_minutes: float | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """The `change` to each running time of `day`, and what was `wanted` with no limit at all.

    `blocks` are the operator's, or the fewest vehicles' if the day has none. The `known` trips are
    those whose route and ends were ever observed.
    """

    day: Day
    blocks: Schedule
    change: np.ndarray
    wanted: np.ndarray
    known: np.ndarray

    @property
    def has_today(self) -> bool:
        return self.day.today is not None

    @property
    def keeps_breaks(self) -> bool:
        return "breaks" in _held_to_today(self.day).rules.kept

    @cached_property
    def advised(self) -> Day:
        return stretched(self.day, self.change)

    @cached_property
    def trips(self) -> pd.DataFrame:
        trips = timetable_of(self.day).assign(change=self.change, wanted=self.wanted)
        return trips.assign(layover=layovers(self.day.graph, self.blocks).round(6))

    @cached_property
    def spent(self) -> Contrast:
        """The same blocks, at the advised times and at today's."""
        day = _held_to_today(self.day)
        advised = replace(stretched(day, self.change), found=day.practices)
        return Contrast(*(Scorecard(usage(d.graph, self.blocks), {}) for d in (advised, day)))


def fit(day: Day, past: pd.DataFrame, aim: Aim) -> Fit:
    """A trip moves only toward its own best time, so none is cut just to pay for another."""
    prepared, trips = PreparedDay(_held_to_today(day)), timetable_of(day)
    blocks = prepared.today or prepared.fewest
    found = forecast(past, trips, aim.window)
    changes = found.changes
    worth = found.chance - _WORTHWHILE * np.abs(changes) / aim.window.width
    worth -= worth[:, changes == 0]
    wanted = changes[worth.argmax(axis=1)] * (found.known & ~trips["held"].to_numpy())
    room = Room(prepared.day, blocks)
    room.share_berths(wanted, np.argsort(-worth.max(axis=1), kind="stable"))
    least, most = wanted.clip(room.least, 0), wanted.clip(0, room.most)
    worth[(changes < least[:, None]) | (changes > most[:, None])] = -np.inf
    totals = room.totals
    if aim.add_minutes is not None:
        totals = [*totals, Total(np.arange(len(trips)), day.tasks.length, aim.add_minutes)]
    return Fit(day, blocks, best_changes(worth, changes, totals), wanted, found.known)


def _held_to_today(day: Day) -> Day:
    """Aircraft have no drivers' breaks or berths to keep."""
    if day.today is None:
        return day
    return day.with_rules(**{"no_worse" if day.stays_overnight else "like_today": True})


def best_changes(worth: np.ndarray, changes: np.ndarray, totals: list[Total]) -> np.ndarray:
    """The one of `changes` for each task, with the most `worth` in all that the totals allow.

    The linear program leaves at most one task for each total between two changes. Those take the
    best up to their mean, which uses no more of any total.
    """
    best = changes[worth.argmax(axis=1)]
    counted = np.unique(np.concatenate([total.tasks for total in totals]))
    row, option = np.nonzero(np.isfinite(worth[counted]))
    task, uses = counted[row], []
    for total in totals:
        rise = np.zeros(worth.shape)
        rise[total.tasks] = total.rise(changes)
        uses.append(rise[task, option])
    solved = linprog(
        -worth[task, option],
        A_ub=np.array(uses),
        b_ub=[total.spare for total in totals],
        A_eq=coo_array((np.ones(len(row)), (row, np.arange(len(row))))),
        b_eq=np.ones(len(counted)),
        method="highs-ds",
    )
    assert solved.success, solved.message
    mean = np.bincount(row, solved.x * changes[option])
    affordable = np.where(changes <= mean[:, None] + ROUNDING, worth[counted], -np.inf)
    best[counted] = changes[affordable.argmax(axis=1)]
    return best
