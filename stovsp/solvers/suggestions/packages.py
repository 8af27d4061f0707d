"""Packages of trades that pay for each other, and the choice among them.

Trades that share no block and no link between blocks add up, in every total. So a trade that
overspends keeps the limits beside one or two *payers*, which give back what it takes. A package
is a row of numbers of trades, its spender first, filled up with NONE.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array, csr_array

from stovsp.problem.schedule import NONE
from stovsp.solvers.suggestions.trades import NOISE

SIZE = 3  # the most trades in a package
_PACKAGES = 1500, 60  # that are enough: so many, and so many more for each change wanted
_SPENDERS = 3000  # the most for which payers are sought
_TRIED, _PAID = 120, 16  # spenders of one block, as it can be in only one change
_CHOICES = 5, 2  # payers kept for a spender, and for a spender with its first payer
_PER_PAYER_LINK = 0.05  # the share of its saving that a package forfeits, so that few links change
_NODES = 2000  # bounds the choice by work and not by time, so that it repeats


@dataclass(frozen=True, eq=False)
class Pool:
    """Trades, best first. Each `adds` to the totals, has `saved` so much, and makes `links`.

    It `needs` its blocks and the links between blocks that it undoes, which are numbered, or NONE.
    """

    needs: np.ndarray
    adds: np.ndarray
    saved: np.ndarray
    links: np.ndarray

    @cached_property
    def giving(self) -> list[np.ndarray]:
        """For each total, the trades that lower it."""
        return [np.flatnonzero(total < -NOISE) for total in self.adds.T]

    def worth(self, packages: np.ndarray, saved: np.ndarray) -> np.ndarray:
        """What `packages` have `saved`, less a share for each link that their payers make."""
        links = members(packages[:, 1:], len(self.links)) @ self.links
        return saved * (1 - _PER_PAYER_LINK) ** links


def members(packages: np.ndarray, trades: int) -> csr_array:
    """Packages × trades."""
    row, at = np.nonzero(packages != NONE)
    return csr_array((np.ones(len(row)), (row, packages[row, at])), (len(packages), trades))


def alone(trades: np.ndarray) -> np.ndarray:
    """Each as a package of one."""
    return np.column_stack([trades, np.full((len(trades), SIZE - 1), NONE)])


def paid_for(pool: Pool, room: np.ndarray, credit: np.ndarray, most: int) -> np.ndarray:
    """Packages for the best spenders. Each takes no more than its share, among `most`, of the room.

    No payer is there only for its own saving. `credit` is the scale of each total.
    """
    can_be_paid = np.array([len(trades) > 0 for trades in pool.giving], bool)
    share = np.where(can_be_paid, room / most, room) + NOISE
    spenders = np.flatnonzero((pool.saved > 0) & (pool.adds > share).any(axis=1))
    tried, paid = Counter[int](), Counter[int]()
    found: dict[frozenset[int], list[int]] = {}
    for spender in spenders.tolist():
        blocks = pool.needs[spender, :2].tolist()
        if any(tried[block] >= _TRIED or paid[block] >= _PAID for block in blocks):
            continue
        packages = list(_with_payers(pool, spender, share, np.maximum(credit, 1)))
        tried.update(blocks)
        paid.update(blocks if packages else ())
        for package in packages:
            found.setdefault(frozenset(package), package + [NONE] * (SIZE - len(package)))
        if len(found) >= _PACKAGES[0] + _PACKAGES[1] * most or tried.total() >= 2 * _SPENDERS:
            break
    return np.array(list(found.values()), np.int64).reshape(-1, SIZE)


def _with_payers(
    pool: Pool, spender: int, share: np.ndarray, scale: np.ndarray
) -> Iterator[list[int]]:
    left = share - pool.adds[spender]
    enough = _paying_all(pool, left)
    for payer in _best_apart(pool, [spender], enough, _CHOICES[0]):
        yield [spender, payer]
    helping = np.unique(np.concatenate([pool.giving[k] for k in np.flatnonzero(left < 0)]))
    owed = ((pool.adds[helping] - left).clip(min=0) / scale).sum(axis=1)
    partly = helping[(owed > 0) & (owed < ((-left).clip(min=0) / scale).sum())]
    for first in _best_apart(pool, [spender], partly, _CHOICES[0]):
        rest = np.setdiff1d(_paying_all(pool, left - pool.adds[first]), enough, assume_unique=True)
        for second in _best_apart(pool, [spender, first], rest, _CHOICES[1]):
            yield [spender, first, second]


def _paying_all(pool: Pool, left: np.ndarray) -> np.ndarray:
    """The trades that add no more than is `left`, which is below 0 in some total."""
    tightest_first = np.argsort(left, kind="stable")
    trades = pool.giving[tightest_first[0]]
    for total in tightest_first:
        trades = trades[pool.adds[trades, total] <= left[total]]
    return trades


def _best_apart(pool: Pool, package: list[int], payers: np.ndarray, count: int) -> Iterator[int]:
    """The best `payers` to join `package`. They share no block, as other changes will take some."""
    toll = _PER_PAYER_LINK * pool.saved[package[0]] * pool.links[payers]
    payers = payers[np.argsort(toll - pool.saved[payers], kind="stable")]
    taken = pool.needs[package]
    for _ in range(count):
        payers = payers[~np.isin(pool.needs[payers], taken[taken != NONE]).any(axis=1)]
        if not len(payers):
            return
        yield int(payers[0])
        taken = pool.needs[payers[0]]


def choose(
    needs: np.ndarray, adds: csr_array, worth: np.ndarray, room: np.ndarray, most: int
) -> np.ndarray:
    """Set packing: the best package that fits, and those worth most beside it, with no need shared.

    Only rises count against `room`, so that no package leans on what another gives back.
    """
    rises = csr_array(adds.multiply(adds > NOISE))
    entries = rises.tocoo()
    too_much = entries.row[entries.data > room[entries.col] + NOISE]
    fitting = np.setdiff1d(np.flatnonzero(worth > 0), too_much)
    if not len(fitting):
        return fitting
    needs, rises, worth = needs[fitting], rises[fitting], worth[fitting]
    package, at = np.nonzero(needs != NONE)
    needing = coo_array((np.ones(len(package)), (needs[package, at], package)))
    taken = milp(
        -worth,
        integrality=np.ones(len(worth)),
        bounds=Bounds(np.arange(len(worth)) == worth.argmax(), 1),
        constraints=[
            LinearConstraint(needing, ub=1),
            LinearConstraint(rises.T, ub=room),
            LinearConstraint(np.ones(len(worth)), ub=most),
        ],
        options={"node_limit": _NODES},
    ).x
    return fitting[taken > 0.5]
