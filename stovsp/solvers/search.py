"""The cheapest schedule of a day of any size, without holding all its links at once."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stovsp.problem.connections import Layout, Links, link_blocks
from stovsp.problem.schedule import NONE
from stovsp.solvers.network import Network
from stovsp.solvers.oracle import Oracle, following_from
from stovsp.solvers.potentials import Shortlist, reduced_costs

log = logging.getLogger(__name__)

_ALL_AT_ONCE = 400  # tasks, up to which every link is simply priced and held
_KEEP = 30  # links out of and into each task that one pass over the day adds
_TOLERANCE = 2.0**-34  # of the largest price


@dataclass(frozen=True, eq=False)
class Prices:
    """Of beginning a vehicle's day with each task, of finishing with it, and of any links."""

    first: np.ndarray
    last: np.ndarray
    link: Callable[[Links], np.ndarray]

    def vector(self, links: Links) -> np.ndarray:
        return np.concatenate([self.first, self.last, self.link(links)])


@dataclass(frozen=True, eq=False)
class Solution:
    """`potential` is a head start for a search at like prices. `optimal` is False on a timeout."""

    following: np.ndarray
    price: float
    potential: np.ndarray | None = None
    optimal: bool = True


def search(
    layout: Layout,
    network: Network,
    prices: Prices,
    start: Solution,
    time_limit: float | None = None,
) -> Solution:
    """Solve on a few links, price the rest in blocks, add the best, and repeat until none helps.

    `start` is any schedule within the limits.
    """
    n, began = len(layout), time.monotonic()
    keys = link_keys(start.following)
    potential, proven = start.potential, n <= _ALL_AT_ONCE
    if proven:
        keys = np.concatenate([block.tail * n + block.head for block in link_blocks(layout)])
    elif potential is None:
        keys = np.union1d(keys, spread_of_links(layout))
    else:
        keys = np.union1d(keys, promising_links(layout, prices, potential, _KEEP)[0])
    following = start.following
    while True:
        links = layout.links(keys // n, keys % n)
        vector = prices.vector(links)
        feasible = np.searchsorted(keys, link_keys(following))
        oracle = Oracle(network, links.tail, links.head, feasible, potential)
        used = oracle(vector)
        following, potential = following_from(links.tail, links.head, used), oracle.potential
        assert potential is not None
        if not proven:
            if time_limit is not None and time.monotonic() - began > time_limit:
                log.warning("the oracle stopped at its time limit; a cheaper schedule may exist")
                break
            entering, lowest = promising_links(layout, prices, potential, _KEEP)
            grown = np.union1d(keys, entering)
            proven = lowest >= -_TOLERANCE * np.abs(vector).max() or len(grown) == len(keys)
            keys = grown
        if proven:
            break
    return Solution(following, float(vector[used].sum()), potential, proven)


def link_keys(following: np.ndarray) -> np.ndarray:
    """A schedule's links as sorted numbers, tail · tasks + head."""
    tail = np.flatnonzero(following != NONE)
    return tail * len(following) + following[tail]


def promising_links(
    layout: Layout, prices: Prices, potential: np.ndarray, keep: int
) -> tuple[np.ndarray, float]:
    """One pass over the day: the keys of each task's best links, and the lowest reduced cost."""
    n = len(layout)
    shortlist, lowest = Shortlist(n, keep), 0.0
    for block in link_blocks(layout):
        reduced = reduced_costs(block.tail, block.head, prices.link(block), potential, n)
        shortlist.offer(block.tail, block.head, reduced, block.tail * n + block.head)
        lowest = min(lowest, reduced.min(initial=0))
    return shortlist.chosen(), lowest


def spread_of_links(layout: Layout) -> np.ndarray:
    """Links of every length, short ones most often, whose optimum gives fair first potentials."""
    n = len(layout)
    shortlist = Shortlist(n, 12)
    for block in link_blocks(layout):
        value = (block.idle + 1) * scramble(block, 0)
        shortlist.offer(block.tail, block.head, value, block.tail * n + block.head)
    return shortlist.chosen()


def scramble(links: Links, seed: int) -> np.ndarray:
    """A number in [0, 1) for each link that looks random, but is the same in any block."""
    mixed = (links.tail * 1_000_003 + links.head + (seed % 2**20 << 40)).view(np.uint64)
    for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(odd)
        mixed ^= mixed >> np.uint64(32)
    return (mixed >> np.uint64(11)).view(np.int64) * 2.0**-53
