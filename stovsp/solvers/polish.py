"""Improve a schedule on its true cost: cut its blocks, and re-match the pieces by the oracle."""

import logging
import time
from dataclasses import replace

import numpy as np
from numba import njit

from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, chains
from stovsp.simulation.kernel import (
    Delays,
    Tasks,
    drive,
    mean_lateness,
    perform,
    task_arrays,
    total_late,
    travel_after,
)
from stovsp.simulation.metrics import known_cost
from stovsp.solvers.fleet import Fleet
from stovsp.solvers.lower_bound import own_costs, pairwise_prices
from stovsp.solvers.oracle import Oracle
from stovsp.solvers.search import Prices

log = logging.getLogger(__name__)

_BLOCKS = 100  # re-matched in one move; the work grows with its square
_SHAKEN_TASKS = 1200  # over the day's tasks: how often a local optimum is shaken and regained
_IDLE_SWEEPS = 3  # in a row with next to no gain, after which the search ends
_NO_GAIN = 1e-5  # of the cost


def shrinkage(vehicles: int, scenarios: int) -> float:
    """The weight of the policy's prices against the sampled cost.

    The more vehicles there are to choose among, and the fewer scenarios, the more of a sampled
    gain is luck. Small fleets have too little choice to fit noise.
    """
    choice = 8 * max(vehicles - 16, 0) ** 0.5
    return choice / (choice + scenarios)


def polish(
    fleet: Fleet,
    scenarios: Scenarios,
    following: np.ndarray,
    prior: Prices | None,
    seconds: float,
    seed: int = 0,
    quiet: bool = False,
    thorough: bool = True,
) -> np.ndarray:
    """`following` must keep the rules and limits, as every move does. `prior` guards against noise.

    If `thorough`, small days are also shaken out of their local optima.
    """
    rng, deadline = np.random.default_rng(seed), time.monotonic() + seconds
    vehicles = int(np.count_nonzero(following == NONE))
    shrink = shrinkage(vehicles, len(scenarios)) if prior else 0

    def descend(start: np.ndarray, shake: float = 0.0) -> _Mover:
        mover = _Mover(fleet, scenarios, start, prior, shrink)
        if shake:
            mover.sweep(0.5, shake, rng, deadline)
        idle, sweeps, least = 0, 0, _NO_GAIN * abs(mover.objective())
        while idle < _IDLE_SWEEPS and time.monotonic() < deadline:
            # Two sweeps in three cut each block at a time of its own, which opens other exchanges.
            gain = mover.sweep((0, 0.5, 1.0)[sweeps % 3], 0.0, rng, deadline)
            idle, sweeps = idle + 1 if gain <= least else 0, sweeps + 1
        return mover

    tried = [descend(following)]
    if thorough and not shrink and (shakes := min(_SHAKEN_TASKS // len(following), 18)):
        # One cut seldom changes the fleet, so also start from schedules with other fleets.
        prices = prior or pairwise_prices(fleet.layout, scenarios)
        others = (
            fleet.cheapest(replace(prices, first=by * prices.first)).following
            for by in (0.2, 0.5, 5)
        )
        fleets = {np.count_nonzero(other == NONE): other for other in others}
        tried += [descend(other) for size, other in fleets.items() if size != vehicles]
        knock_on = (
            tried[0].objective()
            - own_costs(fleet.layout, scenarios).sum()
            - known_cost(fleet.layout, tried[0].following)
        )
        for shake in range(shakes):
            size = (0.5, 2, 6)[shake % 3] * max(knock_on, 1e-9) / len(following)
            tried = [min(tried, key=_Mover.objective)]
            tried.append(descend(tried[0].following, size))
    if time.monotonic() >= deadline and not quiet:
        log.warning("polishing stopped at its time limit, so another run may differ")
    return min(tried, key=_Mover.objective).following


class _Mover:
    """Holds the schedule, and each task's actual end in every scenario."""

    def __init__(
        self,
        fleet: Fleet,
        scenarios: Scenarios,
        following: np.ndarray,
        prior: Prices | None,
        shrink: float,
    ) -> None:
        self.fleet, self.scenarios, self.prior, self.shrink = fleet, scenarios, prior, shrink
        self.following = following.copy()
        self.ends, self.alone = np.empty((2, *scenarios.observed.shape))
        self._refresh(np.array([block[0] for block in chains(following)]))

    def objective(self) -> float:
        """The cost on the scenarios."""
        layout = self.fleet.layout
        late = mean_lateness(layout, self.following, self.scenarios, self.travel)
        return known_cost(layout, self.following) + layout.rules.delay_cost * late

    def sweep(
        self, jitter: float, shake: float, rng: np.random.Generator, deadline: float
    ) -> float:
        """Move the cut through the day. Prices get noise of size `shake`."""
        vehicles, gain = len(self.first), 0.0
        stride = max(min(vehicles, _BLOCKS) // 4, 1)
        for at in range(int(rng.integers(stride)), len(self.following), stride):
            if time.monotonic() < deadline:
                gain += self.move(at, jitter * vehicles, shake, rng)
        return gain

    def _refresh(self, firsts: np.ndarray) -> None:
        self.first, self.block = _blocks(self.following)
        self.travel = travel_after(self.fleet.layout, self.following)
        _run(
            firsts,
            self.following,
            self.travel,
            task_arrays(self.fleet.layout),
            self.scenarios.delays,
            self.ends,
        )

    def move(self, at: int, jitter: float, shake: float, rng: np.random.Generator) -> float:
        """Cut blocks near the task `at`, re-match the pieces, and return the gain."""
        layout, following, scenarios = self.fleet.layout, self.following, self.scenarios
        count = len(self.first)
        cut = at + jitter * rng.standard_normal(count)
        before = np.arange(len(layout)) < cut[self.block]
        chosen = np.zeros(count, dtype=bool)
        chosen[rng.permutation(count)[:_BLOCKS]] = True
        moving = chosen[self.block]
        tails = np.flatnonzero(moving & before & ((following == NONE) | ~before[following]))
        heads = np.concatenate([following[tails], self.first[chosen & ~before[self.first]]])
        heads = np.sort(heads[heads != NONE])
        if not len(tails) or not len(heads):
            return 0.0
        links = layout.links_between(tails, heads)
        now = following[links.tail] == links.head
        if now.all():
            return 0.0

        cut_up = following.copy()
        cut_up[tails] = NONE
        first, piece = _blocks(cut_up)
        last = np.empty_like(first)
        last[piece[cut_up == NONE]] = np.flatnonzero(cut_up == NONE)
        arrays = following, self.travel, task_arrays(layout), scenarios.delays
        _run(heads, *arrays, self.alone)
        added = _added_lateness(
            links.tail, links.head, links.travel, *arrays, scenarios.observed, self.ends, self.alone
        )
        true = layout.known_cost(links) + layout.rules.delay_cost * added
        true += shake * rng.standard_normal(len(true)) if shake else 0
        prices = np.concatenate([layout.first_cost[first], layout.last_cost[last], true])
        if self.prior and self.shrink:
            prior = np.concatenate(
                [self.prior.first[first], self.prior.last[last], self.prior.link(links)]
            )
            prices += self.shrink * (prior - prices)
        used = Oracle(
            self.fleet.network.of_pieces(first, last), piece[links.tail], piece[links.head]
        )(prices)
        was = np.concatenate([np.isin(first, self.first), following[last] == NONE, now])
        gain = float(prices[was].sum() - prices[used].sum())
        if gain <= 1e-9 * np.abs(prices).max():
            return 0.0
        joined = links[used[2 * len(first) :]]
        cut_up[joined.tail], self.following = joined.head, cut_up
        self._refresh(first[used[: len(first)] & moving[first]])
        return gain


@njit(cache=True)
def _blocks(following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's first task, and each task's block."""
    first, block, count = np.empty_like(following), np.full_like(following, NONE), 0
    for task, after in enumerate(following):
        if block[task] == NONE:
            first[count], block[task] = task, count
            count += 1
        if after != NONE:
            block[after] = block[task]
    return first[:count], block


@njit(cache=True)
def _run(
    firsts: np.ndarray,
    following: np.ndarray,
    travel: np.ndarray,
    tasks: Tasks,
    delays: Delays,
    ends: np.ndarray,
) -> None:
    """Fill in `ends` from each of `firsts` on, as if a vehicle began its day there."""
    for u in firsts:
        ends[u] = -np.inf
        while True:
            perform(ends[u], u, tasks, delays)
            v = following[u]
            if v == NONE:
                break
            for s in range(ends.shape[1]):
                ends[v, s] = ends[u, s]
            drive(ends[v], u, v, travel[u], tasks, delays)
            u = v


@njit(cache=True)
def _added_lateness(
    tail: np.ndarray,
    head: np.ndarray,
    run: np.ndarray,
    following: np.ndarray,
    travel: np.ndarray,
    tasks: Tasks,
    delays: Delays,
    observed: np.ndarray,
    ends: np.ndarray,
    alone: np.ndarray,
) -> np.ndarray:
    """What each link adds to the mean lateness of its head and all tasks after it."""
    added, clock = np.zeros(len(tail)), np.empty(ends.shape[1])
    for i in range(len(tail)):
        u, v, minutes = tail[i], head[i], run[i]
        for s in range(len(clock)):
            clock[s] = ends[u, s]
        while v != NONE:
            drive(clock, u, v, minutes, tasks, delays)
            perform(clock, v, tasks, delays)
            behind = 0
            for s in range(len(clock)):
                behind += clock[s] > alone[v, s]
            if not behind:
                break
            end = tasks[1][v]
            added[i] += total_late(clock, end, observed[v]) - total_late(alone[v], end, observed[v])
            u, v, minutes = v, following[v], travel[v]
    return added / len(clock)
