"""How far tasks may move, and what riders lose when they do."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.headways import even_headways
from stovsp.problem.rules import MOVED, Rules
from stovsp.problem.schedule import NONE
from stovsp.problem.timetable import Timetable
from stovsp.problem.transfers import Transfer, find_meets

log = logging.getLogger(__name__)


class Pairs(NamedTuple):
    """Each task `before` may move `most` minutes further than the task `after` it."""

    before: np.ndarray
    after: np.ndarray
    most: np.ndarray

    def broken(self, shift: np.ndarray) -> np.ndarray:
        return shift[self.before] - shift[self.after] > self.most


@dataclass(frozen=True, eq=False)
class Leeway:
    """Where `tasks` were moved or cancelled, riders know the `published` ones."""

    tasks: Timetable
    rules: Rules
    transfers: Sequence[Transfer] = ()
    published: Timetable | None = None

    @cached_property
    def earlier(self) -> np.ndarray:
        most = self._most("shift_earlier")
        if "trip_id" in self.tasks.columns:  # a feed has no times before its day's midnight
            arrives = self.tasks.start - self.tasks.stands("stand_before")
            most = np.minimum(most, whole(arrives).clip(min=0))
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

    def pairs(self, transfers: Iterable[Transfer]) -> Pairs:
        index = self.tasks.index
        running = [each for each in transfers if each.before in index and each.after in index]
        before = np.array([index[each.before] for each in running], np.int64)
        after = np.array([index[each.after] for each in running], np.int64)
        return Pairs(before, after, whole(np.array([each.spare for each in running])))

    @cached_property
    def _already(self) -> np.ndarray:
        """The minutes by which each task has moved since it was published."""
        tasks, published = self.tasks, self.published or self.tasks
        own = np.array([published.index.get(task, NONE) for task in tasks.ids])
        return np.rint(tasks.start - published.start[own]).astype(np.int64) * (own != NONE)

    def _as_published(self, transfers: Iterable[Transfer]) -> Pairs:
        before, after, most = self.pairs(transfers)
        return Pairs(before, after, most - self._already[before] + self._already[after])

    @cached_property
    def headways(self) -> tuple[Pairs, Pairs]:
        """An even headway may get neither shorter nor longer."""
        found = even_headways(self.published or self.tasks)
        shorter = self._as_published(Transfer(u, v, 0) for u, v in found)
        return shorter, Pairs(shorter.after, shorter.before, -shorter.most)

    @cached_property
    def meets(self) -> Pairs:
        return self._as_published(find_meets(self.published or self.tasks))

    def holding(self, measure: str) -> tuple[Pairs, ...]:
        """The "headways" or the "meets". Each is lost if its entry in one of these is broken."""
        return self.headways if measure == "headways" else (self.meets,)

    def moved(self, shift: np.ndarray) -> dict[str, float]:
        before, after = self.successive
        worst = np.abs(shift[after] - shift[before]).max(initial=0)
        figures = np.count_nonzero(shift), np.abs(shift).sum(), worst
        return dict(zip(MOVED, map(int, figures), strict=True))

    def used(self, measure: str, shift: np.ndarray | None) -> int:
        """Of a resource of the whole timetable."""
        shift = np.zeros(len(self.tasks), np.int64) if shift is None else shift
        if measure == "moved":
            return int(np.abs(shift).sum())
        if not (shift + self._already).any():
            return 0
        return sum(int(each.broken(shift).sum()) for each in self.holding(measure))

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


def warn_of_transfers(leeways: Iterable[Leeway]) -> None:
    if any(each.any and not each.transfers and "meets" not in each.rules.kept for each in leeways):
        log.warning(
            "transfers are not protected, so a shift may make riders miss one. List them in "
            "transfers.csv, or hold those that the timetable shows with --keep-practice meets"
        )


def whole(minutes: np.ndarray) -> np.ndarray:
    """The whole minutes that fit in these."""
    return np.floor(np.clip(minutes, -1e9, 1e9) + ROUNDING).astype(np.int64)
