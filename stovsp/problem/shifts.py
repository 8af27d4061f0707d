"""How far tasks may move, and what riders lose when they do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise, product

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.rules import MOVED, Rules
from stovsp.problem.timetable import Timetable


@dataclass(frozen=True)
class Transfer:
    """Riders change from task `before` to task `after`, with so many minutes to `spare`."""

    before: str
    after: str
    spare: float


@dataclass(frozen=True, eq=False)
class Leeway:
    tasks: Timetable
    rules: Rules
    transfers: Sequence[Transfer] = ()

    @cached_property
    def earlier(self) -> np.ndarray:
        most = self._most("shift_earlier")
        if "trip_id" in self.tasks.columns:  # a feed has no times before its day's midnight
            most = np.minimum(most, whole(self.tasks.start).clip(min=0))
        return most

    @cached_property
    def later(self) -> np.ndarray:
        return self._most("shift_later")

    def _most(self, name: str) -> np.ndarray:
        rule = getattr(self.rules, name)
        general = (self.rules.retime or 0) if rule is None else rule
        own = self.tasks.numbers(name)
        return whole(np.where(np.isnan(own), general, own))

    @cached_property
    def any(self) -> bool:
        return bool(self.earlier.any() or self.later.any())

    @cached_property
    def successive(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of departures that follow each other on a route, from one place."""
        tasks, pairs = self.tasks, list[tuple[int, int]]()
        lines: dict[tuple[str, str], list[int]] = {}
        for task in np.flatnonzero(tasks.route != "").tolist():
            lines.setdefault((tasks.route[task], tasks.origin[task]), []).append(task)
        for line in lines.values():
            moments = [list(alike) for _, alike in groupby(line, tasks.start.__getitem__)]
            pairs += [pair for alike in moments for pair in pairwise(alike)]
            pairs += [pair for these, those in pairwise(moments) for pair in product(these, those)]
        before, after = np.array(pairs, np.int64).reshape(-1, 2).T
        return before, after

    def moved(self, shift: np.ndarray) -> dict[str, float]:
        before, after = self.successive
        worst = np.abs(shift[after] - shift[before]).max(initial=0)
        figures = np.count_nonzero(shift), np.abs(shift).sum(), worst
        return dict(zip(MOVED, map(int, figures), strict=True))

    def used(self, measure: str, shift: np.ndarray) -> int:
        """Of a resource of the whole timetable."""
        return int(np.abs(shift).sum()) if measure == "moved" else 0

    def faults(self, shift: np.ndarray) -> list[tuple[str, str]]:
        """Each rule that these shifts break, with the words for it."""
        tasks, rules, ids, found = self.tasks, self.rules, self.tasks.ids, []
        for way, most, by in (("earlier", self.earlier, -shift), ("later", self.later, shift)):
            found += [
                (f"shift_{way}", f"{ids[u]}: {by[u]} minutes {way}, where {most[u]} are allowed")
                for u in np.flatnonzero(by > most)
            ]
        for u, v in zip(*self.successive, strict=True):
            gap, change = tasks.start[v] - tasks.start[u], shift[v] - shift[u]
            where = f"{ids[u]} and {ids[v]}, of route {tasks.route[u]} from {tasks.origin[u]}"
            if gap > ROUNDING >= gap + change:
                found.append(("order", f"{where}: the first no longer leaves first"))
            if rules.headway_change is not None and abs(change) > rules.headway_change:
                found.append(("headway_change", f"{where}: the gap changes by {change:+} minutes"))
        for each in self.transfers:
            lost = shift[tasks.index[each.before]] - shift[tasks.index[each.after]]
            if (short := lost - each.spare) > ROUNDING:
                words = f"{each.before} → {each.after}: riders miss it by {short:.3g} minutes"
                found.append(("transfer", words))
        return found


def whole(minutes: np.ndarray) -> np.ndarray:
    """The whole minutes that fit in these."""
    return np.floor(np.clip(minutes, -1e9, 1e9) + ROUNDING).astype(np.int64)
