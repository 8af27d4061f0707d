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
from stovsp.solvers.search.cooling import Effort, Improved, anneal, typical_link_cost
from stovsp.solvers.search.parts import Part, parts_of, with_part
from stovsp.solvers.search.setting import NO_USE, Search

_THREADS = 2
LARGE_DAY = 2000  # tasks, beyond which a day is improved part by part
_PART = 700  # tasks
_PART_ROUNDS = 10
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
        return _by_parts(search, start, Effort(_THREADS * moves, seconds), rng, pool)


def _by_parts(
    search: Search,
    start: Schedule,
    effort: Effort,
    rng: np.random.Generator,
    pool: ThreadPoolExecutor,
) -> Improved:
    """Sweep after sweep, each with other parts, and each keeping what it gains."""
    graph, deadline = search.graph, search_clock() + effort.seconds
    bare = replace(start, pulls_in=block_ends(graph, start), vehicle_ids=None, block_ids=None)
    schedule, found, interrupted = housed(graph, bare), list[Improved](), False
    typical = typical_link_cost(search, start)
    try:
        for number, (begin, share) in enumerate(_SWEEPS):
            parts = parts_of(_tolled(search, share * typical), schedule, _PART, rng)
            largest_first = sorted(parts, key=lambda part: -part.share)
            seconds = _THREADS * (deadline - search_clock()) / (len(_SWEEPS) - number)
            sweep = Effort(effort.moves / len(_SWEEPS), seconds, _PART_ROUNDS, 1, begin)
            rngs = rng.spawn(len(largest_first))
            results = pool.map(partial(_anneal_part, sweep, deadline), largest_first, rngs)
            for part, result in zip(largest_first, results, strict=True):
                schedule = with_part(graph, schedule, part, result.schedule)
                found.append(result)
            if search_clock() > deadline:
                break
    except KeyboardInterrupt:
        pool.shutdown(cancel_futures=True)
        interrupted = True
    usage = Usage(graph, schedule)
    latest = [each.worth for each in found if each.worth][-len(found) // len(_SWEEPS) :]
    return Improved(
        schedule,
        keeps_limits=not any(limit.excess(usage) for limit in search.slots),
        worth={k: float(np.median([each[k] for each in latest])) for k in latest[0]}
        if latest
        else {},
        stopped=any(each.stopped for each in found) or search_clock() > deadline,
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
