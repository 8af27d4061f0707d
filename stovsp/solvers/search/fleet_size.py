"""The best schedule within garages, ranges and plugs: first the fleet, and then all else.

No single move takes a vehicle away. So column generation settles the fleet of a small day, and on
a large one the search is asked for one size after another.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from stovsp.compiled import search_clock
from stovsp.problem.graph import Links, TaskGraph
from stovsp.problem.limits import Limit
from stovsp.problem.resources import RESOURCES
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.solvers.exact.diving import dive, suits_diving
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.cooling import Improved
from stovsp.solvers.search.improve import improve
from stovsp.solvers.search.pull_ins import with_fewer_pull_ins
from stovsp.solvers.search.setting import SMALL_DAY, Goal, Search

_FLEET_SHARE = 0.55  # of the time, at most
_EFFORT = 25  # times a search's usual number of moves, on a day of 100 tasks or more
_MIXING_TOLLS = (0.02, 0.3, 3.0)  # in vehicles


def within_range(
    prepared: PreparedDay,
    start: Schedule,
    prices: Prices,
    scenarios: Scenarios | None,
    deadline: float,
    seed: int,
    effort: float,
) -> Improved:
    """`start` is the cheapest at `prices` if range were no limit.

    The prices settle the fleet, and also the rest unless there are `scenarios`. `effort` scales
    the number of moves.
    """
    graph = prepared.day.graph
    goal = Goal(scenarios) if scenarios else Goal(prices=prices)
    search = Search(graph, prepared.limits, goal, graph.rules.in_blocks)
    effort = range_effort(graph, effort, simulates=bool(scenarios))
    fleet, dived = smallest_fleet(prepared, start, prices, deadline, seed, effort)
    if fleet.interrupted:
        return fleet
    effort /= 5 if dived and not scenarios else 1
    seconds = 0.98 * (deadline - search_clock())
    found = improve(search, fleet.schedule, seconds, seed, effort)
    schedule = with_fewer_pull_ins(search, found.schedule)
    return replace(found, schedule=schedule, stopped=found.stopped or fleet.stopped)


def range_effort(graph: TaskGraph, effort: float, simulates: bool) -> float:
    effort *= float(np.clip(_EFFORT * (len(graph) / 100) ** 2, 0.5, _EFFORT))
    return effort / (10 if simulates and len(graph) > SMALL_DAY else 1)


def smallest_fleet(
    prepared: PreparedDay,
    start: Schedule,
    prices: Prices,
    deadline: float,
    seed: int,
    effort: float,
) -> tuple[Improved, bool]:
    """With whether a dive found it, which leaves a search little to gain at these prices."""
    graph, began, dived = prepared.day.graph, search_clock(), None
    if suits_diving(graph):
        dived = dive(prepared.flow, prices, (deadline - began) / 2).schedule
    if dived and not prepared.breaches(dived):
        return Improved(dived, keeps_limits=True), True
    # Up to the size that is asked for, a vehicle is free.
    free = replace(prices, first=prices.first - prices.first.min())
    goal = Goal(prices=free, any_will_do=True)
    sizing = Search(graph, prepared.limits, goal, graph.rules.in_blocks)
    known = _with_types_apart(prepared, prices) if prepared.day.type_choice else None
    return _fewest(sizing, dived or start, known, (began, deadline), seed, effort), False


def _with_types_apart(prepared: PreparedDay, prices: Prices) -> Schedule | None:
    """The first flow that keeps every limit, as tasks that allow unlike types get dearer to link.

    A search would take long to gather the tasks that need a scarce type on few vehicles.
    """
    types, vehicle = prepared.day.graph.types, max(float(prices.first.mean()), 1.0)

    def with_toll(toll: float, links: Links) -> np.ndarray:
        return prices.link(links) + toll * (types[links.tail] != types[links.head])

    for share in _MIXING_TOLLS:
        tolled = replace(prices, link=partial(with_toll, share * vehicle))
        if not prepared.breaches(schedule := prepared.flow.cheapest(tolled).schedule):
            return schedule
    return None


def _fewest(
    search: Search,
    start: Schedule,
    known: Schedule | None,
    span: tuple[float, float],
    seed: int,
    effort: float,
) -> Improved:
    """Bisection between the fleet of `start`, and that of one that is `known` or found to do."""

    def left(share: float) -> float:
        return span[0] + share * (span[1] - span[0]) - search_clock()

    if known:
        best = Improved(known, keeps_limits=True)
    else:
        best = improve(search, start, max(left(0.3), 1), seed, effort / 10)
    stopped = best.stopped
    if not best.keeps_limits and not best.interrupted:
        best = improve(search, best.schedule, left(0.9), seed, effort)
        stopped |= best.stopped
    too_few = start.vehicles - 1
    while best.keeps_limits and not best.interrupted and left(_FLEET_SHARE) > 0:
        gap = best.schedule.vehicles - too_few
        if gap <= 1:
            break
        size = too_few + (gap + 1) // 2
        fewer = replace(search, limits=[*search.limits, Limit(RESOURCES["vehicles"], size, "")])
        tried = improve(fewer, start, left(_FLEET_SHARE) / np.ceil(np.log2(gap)), seed, effort / 2)
        stopped |= tried.stopped
        if tried.keeps_limits:
            best = tried
        else:
            too_few, start = size, tried.schedule
            best = replace(best, interrupted=tried.interrupted)
    return replace(best, stopped=stopped)
