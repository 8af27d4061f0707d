"""The best schedule found within limits that no flow can hold: on blocks, range and totals."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from stovsp.compiled import search_clock
from stovsp.problem.blocks import block_ends
from stovsp.problem.garages import PLENTY
from stovsp.problem.resources import Scope
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import housed
from stovsp.problem.usage import Usage
from stovsp.simulation.metrics import delay_and_reserve
from stovsp.solvers.search.cooling import Effort, Improved, anneal, typical_link_cost
from stovsp.solvers.search.parts import Part, parts_of, with_part
from stovsp.solvers.search.setting import NO_USE, Search

_THREADS = 2
LARGE_DAY = 2000  # tasks, beyond which a day may be improved part by part
_PART = 700  # tasks
_PART_ROUNDS = 10
_TRIAL = 0.1  # of the effort, for the whole of a large day
_TOLL = {True: 5.0, False: 0.07}  # on a count and on a minute, in what a link typically costs
# Each sweep over the parts: how far from hot to cold it begins, and the share of the toll in it.
_SWEEPS = (*[(0.3, 1.0)] * 4, (0.3, 0.5), (0.45, 0.0))


def improve(
    search: Search, start: Schedule, seconds: float, seed: int, effort: float = 1.0
) -> Improved:
    """`start` must keep the rules of connections, but need not keep the limits.

    `effort` scales the number of moves. If `seconds` is too short for them, it makes fewer.
    """
    graph, rng = search.graph, np.random.default_rng(seed)
    moves = effort * max(len(graph) * np.clip(200 * start.vehicles, 2000, 7000), 100_000)
    shared_plugs = graph.garages and (graph.garages.tables.plugs < PLENTY).any()
    with ThreadPoolExecutor(_THREADS) as pool:
        if len(graph) <= LARGE_DAY or search.goal.scenarios is None or shared_plugs:
            return anneal(search, start, Effort(moves, seconds), rng, pool.map)
        return _LargeDay(search, start, Effort(moves, seconds), rng, pool).improved()


class _LargeDay:
    """Parts gain where the limits leave little room, and the whole day where they leave much."""

    def __init__(
        self,
        search: Search,
        start: Schedule,
        effort: Effort,
        rng: np.random.Generator,
        pool: ThreadPoolExecutor,
    ) -> None:
        self.search, self.start, self.effort, self.rng, self.pool = search, start, effort, rng, pool
        self.deadline = search_clock() + effort.seconds
        self.typical = typical_link_cost(search, start)

    def improved(self) -> Improved:
        """One sweep over parts, a short trial of the whole, and then the way that gained more."""
        steps = [self._sweep(self.start, 0)]
        if self._goes_on(steps[-1]):
            steps.append(self._whole(steps[-1].schedule, _TRIAL, _PART_ROUNDS))
        if self._goes_on(steps[-1]) and self._whole_pays(*steps):
            steps.append(self._whole(steps[-1].schedule, 1, self.effort.rounds))
        else:
            for number in range(1, len(_SWEEPS)):
                if self._goes_on(steps[-1]):
                    steps.append(self._sweep(steps[-1].schedule, number))
        stopped = any(each.stopped for each in steps) or search_clock() > self.deadline
        return replace(steps[-1], stopped=stopped)

    def _goes_on(self, last: Improved) -> bool:
        return not last.interrupted and search_clock() < self.deadline

    def _whole_pays(self, swept: Improved, trial: Improved) -> bool:
        """The trial came second, when the easiest gains were gone, so half as much will do."""
        graph, scenarios = self.search.graph, self.search.goal.scenarios
        assert scenarios is not None
        schedules = self.start, swept.schedule, trial.schedule
        before, between, after = (delay_and_reserve(graph, s, scenarios)[0] for s in schedules)
        return trial.keeps_limits and between - after > max((before - between) / 2, 0)

    def _whole(self, start: Schedule, share: float, rounds: int) -> Improved:
        """With this `share` of the moves, and of the time that is left."""
        effort = Effort(share * self.effort.moves, share * (self.deadline - search_clock()), rounds)
        return anneal(self.search, start, effort, self.rng, self.pool.map)

    def _sweep(self, start: Schedule, number: int) -> Improved:
        """Each part once. What a part gains is kept, even if the sweep is cut short."""
        graph, (begin, toll) = self.search.graph, _SWEEPS[number]
        bare = replace(start, pulls_in=block_ends(graph, start), vehicle_ids=None, block_ids=None)
        schedule, found, interrupted = housed(graph, bare), list[Improved](), False
        try:
            tolled = _tolled(self.search, toll * self.typical)
            parts = sorted(parts_of(tolled, schedule, _PART, self.rng), key=lambda p: -p.share)
            moves = _THREADS * self.effort.moves / len(_SWEEPS)
            seconds = _THREADS * (self.deadline - search_clock()) / (len(_SWEEPS) - number)
            each = partial(
                _anneal_part, Effort(moves, seconds, _PART_ROUNDS, 1, begin), self.deadline
            )
            results = self.pool.map(each, parts, self.rng.spawn(len(parts)))
            for part, result in zip(parts, results, strict=True):
                schedule = with_part(graph, schedule, part, result.schedule)
                found.append(result)
        except KeyboardInterrupt:
            self.pool.shutdown(cancel_futures=True)
            interrupted = True
        usage = Usage(graph, schedule)
        worths = [result.worth for result in found if result.worth] or [{}]
        return Improved(
            schedule,
            keeps_limits=not any(limit.excess(usage) for limit in self.search.slots),
            worth={name: float(np.median([w[name] for w in worths])) for name in worths[0]},
            stopped=any(result.stopped for result in found),
            interrupted=interrupted,
        )


def _tolled(search: Search, typical: float) -> Search:
    """A toll on each limited total makes a part give up what another could put to better use."""
    totals = [each.resource for each in search.limits if each.resource.scope is Scope.LINK]
    tolls = {
        each.measure: _TOLL[each.whole] * typical for each in totals if each.name != "vehicles"
    }
    return replace(search, goal=replace(search.goal, toll=NO_USE._replace(**tolls)))


def _anneal_part(effort: Effort, deadline: float, part: Part, rng: np.random.Generator) -> Improved:
    seconds = min(effort.seconds * part.share, deadline - search_clock())
    if seconds <= 0:
        return Improved(part.start, False, stopped=True)
    return anneal(
        part.search,
        part.start,
        replace(effort, moves=effort.moves * part.share, seconds=seconds),
        rng,
    )
