"""Improve a schedule on its true cost: cut its blocks, and re-match the pieces by the oracle."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle, takewhile

import numpy as np

from stovsp.compiled import compiled, search_clock
from stovsp.problem.blocks import known_cost
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.kernel import (
    Delays,
    delays_of,
    lateness,
    mean_lateness,
    run_from,
    step,
    travel_after,
)
from stovsp.solvers.flow.oracle import Oracle
from stovsp.solvers.flow.pairwise import own_costs, pairwise_prices
from stovsp.solvers.flow.problem import FlowProblem
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.polishing.denoise import denoised

log = logging.getLogger(__name__)

_BLOCKS = 100  # re-matched in one move; the work grows with its square
_SHAKEN_TASKS = 1200  # over the day's tasks: how often a local optimum is shaken and regained
_IDLE_SWEEPS = 3  # in a row with next to no gain, after which the search ends
_NO_GAIN = 1e-5  # of the cost
_AFTER_DENOISING = 0.75  # of the shrinkage is still needed
_SEARCHED_TASKS = 2000  # beyond this, one descent takes all the time there is
_FIRST_PRICES = ((1.05, 1.1, 1.2, 1.35, 1.6, 2, 5), (0.95, 0.9, 0.8, 0.65, 0.5, 0.2))  # factors
_COOLED_TASKS = 16_000  # over the day's tasks: the sweeps in which noise fades, up to 40


def shrinkage(vehicles: int, scenarios: int) -> float:
    """The weight of the policy's prices against the sampled cost.

    The more vehicles there are to choose among, and the fewer scenarios, the more of a sampled
    gain is luck. Small fleets have too little choice to fit noise.
    """
    choice = 8 * max(vehicles - 16, 0) ** 0.5
    return choice / (choice + scenarios)


def polish(
    flow: FlowProblem,
    scenarios: Scenarios,
    schedule: Schedule,
    prior: Prices | None,
    seconds: float,
    seed: int = 0,
    quiet: bool = False,
    thorough: bool = True,
) -> Schedule:
    """`schedule` must keep the rules and limits, as every move does. `prior` guards against noise.

    If `thorough`, other fleet sizes are tried too, and the best is shaken out of its local optimum.
    """
    rng, deadline = np.random.default_rng(seed), search_clock() + seconds
    graph, shrink = flow.graph, shrinkage(schedule.vehicles, len(scenarios)) if prior else 0
    if shrink and (smooth := denoised(scenarios)):
        scenarios, shrink = smooth, _AFTER_DENOISING * shrink

    def descend(start: Schedule, shakes: Iterable[float] = ()) -> _Mover:
        # Two sweeps in three cut each block at a time of its own, which opens other exchanges.
        mover, jitters = _Mover(flow, scenarios, start, prior, shrink), (0, 0.5, 1.0)
        for shake, jitter in zip(shakes, cycle(jitters[1:] + jitters[:1])):
            mover.sweep(jitter, shake, rng, deadline)
        idle, least = 0, _NO_GAIN * abs(mover.objective())
        for jitter in cycle(jitters):
            idle = idle + 1 if mover.sweep(jitter, 0.0, rng, deadline) <= least else 0
            if idle == _IDLE_SWEEPS:
                break
        return mover

    best = descend(schedule)
    if thorough and len(graph) <= _SEARCHED_TASKS:
        # One cut seldom changes the fleet, so also start from schedules with other fleets.
        # A small fleet can afford every distinct start, and a large one only one of each size.
        def kind(some: Schedule) -> int | bytes:
            return some.vehicles if shrink else some.following.tobytes()

        prices, seen = prior or pairwise_prices(graph, scenarios), {kind(schedule)}
        for factors in _FIRST_PRICES:
            for by in takewhile(lambda _: search_clock() < deadline, factors):
                start = flow.cheapest(replace(prices, first=by * prices.first)).schedule
                if kind(start) in seen:
                    continue
                seen.add(kind(start))
                if (other := descend(start)).objective() < best.objective():
                    best = other
                elif shrink:
                    break
        knock_on = (
            best.objective() - own_costs(graph, scenarios).sum() - known_cost(graph, best.schedule)
        )
        size = max(knock_on, 1e-9) / len(graph)
        # A hard shake would let a shrunk cost wander, so that one is cooled slowly instead.
        kicks = [[(0.5, 2, 6)[i % 3]] for i in range(min(_SHAKEN_TASKS // len(graph), 18))]
        cooling = np.geomspace(0.3, 0.03, min(_COOLED_TASKS // len(graph), 40))
        for shakes in [cooling] if shrink else kicks:
            other = descend(best.schedule, np.multiply(size, shakes))
            best = min(best, other, key=_Mover.objective)
    if search_clock() >= deadline and not quiet:
        log.warning("polishing stopped at its time limit, so another run may differ")
    return best.schedule


class _Mover:
    """Holds the schedule, and each task's actual end in every scenario."""

    def __init__(
        self,
        flow: FlowProblem,
        scenarios: Scenarios,
        schedule: Schedule,
        prior: Prices | None,
        shrink: float,
    ) -> None:
        self.flow, self.scenarios, self.prior, self.shrink = flow, scenarios, prior, shrink
        self.delays = delays_of(scenarios)
        self.ends, self.alone = np.empty((2, *scenarios.observed.shape))
        self._take(schedule, schedule.first)

    def objective(self) -> float:
        """The cost on the scenarios."""
        graph = self.flow.graph
        late = mean_lateness(graph, self.schedule, self.scenarios)
        return known_cost(graph, self.schedule) + graph.rules.delay_cost * late

    def sweep(
        self, jitter: float, shake: float, rng: np.random.Generator, deadline: float
    ) -> float:
        """Move the cut through the day. Prices get noise of size `shake`."""
        vehicles, gain = len(self.first), 0.0
        stride = max(min(vehicles, _BLOCKS) // 4, 1)
        for at in range(int(rng.integers(stride)), len(self.block), stride):
            if search_clock() < deadline:
                gain += self.move(at, jitter * vehicles, shake, rng)
        return gain

    def _take(self, schedule: Schedule, changed: np.ndarray) -> None:
        """`changed` has the first task of each vehicle whose ends are out of date."""
        self.schedule, self.travel = schedule, travel_after(self.flow.graph, schedule)
        self.first, self.block = _blocks(schedule.following)
        tasks = self.flow.graph.tasks
        run_from(changed, schedule.following, self.travel, tasks, self.delays, self.ends)

    def move(self, at: int, jitter: float, shake: float, rng: np.random.Generator) -> float:
        """Cut blocks near the task `at`, re-match the pieces, and return the gain."""
        graph, following = self.flow.graph, self.schedule.following
        count = len(self.first)
        cut = at + jitter * rng.standard_normal(count)
        before = np.arange(len(graph)) < cut[self.block]
        chosen = np.zeros(count, dtype=bool)
        chosen[rng.permutation(count)[:_BLOCKS]] = True
        moving = chosen[self.block]
        tails = np.flatnonzero(moving & before & ((following == NONE) | ~before[following]))
        heads = np.concatenate([following[tails], self.first[chosen & ~before[self.first]]])
        heads = np.sort(heads[heads != NONE])
        if not len(tails) or not len(heads):
            return 0.0
        links = graph.links_between(tails, heads)
        now = following[links.tail] == links.head
        if now.all():
            return 0.0

        cut_up = following.copy()
        cut_up[tails] = NONE
        first, piece = _blocks(cut_up)
        last = np.empty_like(first)
        last[piece[cut_up == NONE]] = np.flatnonzero(cut_up == NONE)
        arrays = following, self.travel, graph.tasks, self.delays
        run_from(heads, *arrays, self.alone)
        added = _added_lateness(
            links.tail, links.head, links.travel, *arrays, self.ends, self.alone
        )
        true = graph.known_cost(links) + graph.rules.delay_cost * added
        true += shake * rng.standard_normal(len(true)) if shake else 0
        prices = np.concatenate([graph.first_cost[first], graph.last_cost[last], true])
        if self.prior and self.shrink:
            prior = np.concatenate(
                [self.prior.first[first], self.prior.last[last], self.prior.link(links)]
            )
            prices += self.shrink * (prior - prices)
        used = Oracle(
            self.flow.network.of_pieces(first, last), piece[links.tail], piece[links.head]
        )(prices)
        was = np.concatenate([np.isin(first, self.first), following[last] == NONE, now])
        gain = float(prices[was].sum() - prices[used].sum())
        if gain <= 1e-9 * np.abs(prices).max():
            return 0.0
        joined = links[used[2 * len(first) :]]
        cut_up[joined.tail] = joined.head
        self._take(Schedule(graph.ids, cut_up), first[used[: len(first)] & moving[first]])
        return gain


@compiled()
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


@compiled()
def _added_lateness(
    tail: np.ndarray,
    head: np.ndarray,
    run: np.ndarray,
    following: np.ndarray,
    travel: np.ndarray,
    tasks: np.ndarray,
    delays: Delays,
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
            late, behind = step(clock, u, v, minutes, tasks, delays), 0
            for s in range(len(clock)):
                behind += clock[s] > alone[v, s]
            if not behind:
                break
            added[i] += late - lateness(alone[v], tasks[v].end, delays.observed[v])
            u, v, minutes = v, following[v], travel[v]
    return added / len(clock)
