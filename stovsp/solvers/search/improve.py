"""The best schedule found within limits that no flow can hold: on blocks, range and totals."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from stovsp.compiled import search_clock
from stovsp.problem.blocks import block_ends
from stovsp.problem.garages import PLENTY
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import housed
from stovsp.problem.usage import Usage
from stovsp.solvers.search.cooling import Effort, Improved, anneal
from stovsp.solvers.search.parts import Part, parts_of, with_part
from stovsp.solvers.search.setting import Search

_THREADS = 2
LARGE_DAY = 2000  # tasks, beyond which a day is improved part by part
_PART = 700  # tasks
_PART_ROUNDS = 12
# Each sweep over the parts: its share of the effort, and how far from hot to cold it begins.
_SWEEPS = ((0.1, 0.3), (0.3, 0.3), (0.3, 0.4), (0.3, 0.5))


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
    """A part's new schedule is never worse than its old, so each second keeps what it gains."""
    graph, deadline = search.graph, search_clock() + effort.seconds
    bare = replace(start, pulls_in=block_ends(graph, start), vehicle_ids=None, block_ids=None)
    schedule, found, interrupted = housed(graph, bare), list[Improved](), False
    try:
        for number, (share, begin) in enumerate(_SWEEPS):
            to_come = sum(each for each, _ in _SWEEPS[number:])
            parts = list(parts_of(search, schedule, _PART, rng))
            turns = -(-len(parts) // _THREADS)
            seconds = (deadline - search_clock()) * share / to_come / turns
            each = Effort(effort.moves * share / len(parts), seconds, _PART_ROUNDS, 1, begin)
            results = pool.map(partial(_anneal_part, each, deadline), parts, rng.spawn(len(parts)))
            for part, result in zip(parts, results, strict=True):
                schedule = with_part(graph, schedule, part, result.schedule)
                found.append(result)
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
        stopped=any(each.stopped for each in found),
        interrupted=interrupted,
    )


def _anneal_part(effort: Effort, deadline: float, part: Part, rng: np.random.Generator) -> Improved:
    seconds = min(effort.seconds, deadline - search_clock())
    if seconds <= 0:
        return Improved(part.start, False, stopped=True)
    return anneal(part.search, part.start, replace(effort, seconds=seconds), rng)
