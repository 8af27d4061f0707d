"""The best schedule within garages, ranges and plugs: first the fleet, and then all else.

No single move takes a vehicle away. So column generation settles the fleet of a small day, and on
a large one the search is asked for one size after another.
"""

from dataclasses import replace

import numpy as np

from stovsp.compiled import search_clock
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
    graph, began = prepared.day.graph, search_clock()
    goal = Goal(scenarios) if scenarios else Goal(prices=prices)
    search = Search(graph, prepared.limits, goal, graph.rules.in_blocks)
    effort *= float(np.clip(_EFFORT * (len(graph) / 100) ** 2, 0.5, _EFFORT))
    effort /= 10 if scenarios and len(graph) > SMALL_DAY else 1
    dived = None
    if suits_diving(graph):
        dived = dive(prepared.flow, prices, (deadline - began) / 2).schedule
    if dived and not prepared.breaches(dived):
        fleet = Improved(dived, keeps_limits=True)
        effort /= 1 if scenarios else 5
    else:
        # Up to the size that is asked for, a vehicle is free.
        free = replace(prices, first=prices.first - prices.first.min())
        sizing = replace(search, goal=Goal(prices=free, any_will_do=True))
        fleet = _fewest(sizing, dived or start, (began, deadline), seed, effort)
    if fleet.interrupted:
        return fleet
    seconds = 0.98 * (deadline - search_clock())
    found = improve(search, fleet.schedule, seconds, seed, effort)
    schedule = with_fewer_pull_ins(search, found.schedule)
    return replace(found, schedule=schedule, stopped=found.stopped or fleet.stopped)


def _fewest(
    search: Search, start: Schedule, span: tuple[float, float], seed: int, effort: float
) -> Improved:
    """Any schedule within the limits, and then bisection between its fleet and that of `start`."""

    def left(share: float) -> float:
        return span[0] + share * (span[1] - span[0]) - search_clock()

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
