"""Limits on how many vehicles begin or finish at a place, or are of a type."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from stovsp.problem.schedule import NONE, Schedule


@dataclass(frozen=True, eq=False)
class Quota:
    """Each task is in a `group`, and at `most` so many vehicles may begin with a task of each.

    With `finishing`, it is their last tasks that count. Those too many for a group count in its
    `pool`, if it has one. Pools are further groups, and come last.
    """

    names: list[str]
    group: np.ndarray
    most: np.ndarray
    pool: np.ndarray
    finishing: bool

    def counts(self, schedule: Schedule) -> np.ndarray:
        ends = schedule.last if self.finishing else schedule.first
        counts = np.bincount(self.group[ends], minlength=len(self.most))
        pooled = self.pool != NONE
        np.add.at(counts, self.pool[pooled], np.maximum(counts - self.most, 0)[pooled])
        return counts

    def beyond(self, schedule: Schedule) -> np.ndarray:
        """The vehicles too many in each group that has no pool."""
        return np.maximum(self.counts(schedule) - self.most, 0) * (self.pool == NONE)


def make_quota(
    keys: Iterable[str],
    most: Mapping[str, int],
    finishing: bool = False,
    pools: Mapping[str, str] | None = None,
) -> Quota:
    """`keys` names each task's group, and `pools` that of a group. One not in `most` has 0."""
    number: dict[str, int] = {}
    group = np.array([number.setdefault(key, len(number)) for key in keys])
    pool = [number.setdefault(pools[k], len(number)) if pools else NONE for k in list(number)]
    pool += [NONE] * (len(number) - len(pool))
    names, sizes = list(number), Counter(most)
    return Quota(names, group, np.array([sizes[k] for k in names]), np.array(pool), finishing)
