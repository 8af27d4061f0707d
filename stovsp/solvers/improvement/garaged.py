"""The best schedule within garages, ranges and plugs: first the fleet, and then all else.

No single move takes a vehicle away. So column generation settles the fleet of a small day, and on
a large one the search is asked for one size after another.
"""

from dataclasses import replace

import numpy as np

from stovsp.compiled import search_clock
from stovsp.errors import NoSolutionError
from stovsp.problem.range import FAR
from stovsp.problem.scenarios import no_delays
from stovsp.problem.schedule import Schedule
from stovsp.solvers.exact.diving import dive, suits_diving
from stovsp.solvers.flow.pairwise import one_call_bound, order_is_open, own_costs, pairwise_prices
from stovsp.solvers.improvement.reblock import Reblocked, reblock
from stovsp.solvers.improvement.setting import SMALL_DAY, Goal
from stovsp.solvers.prepared import PreparedDay

_FLEET_SHARE = 0.55  # of the time, at most
_EFFORT = 25  # times a search's usual number of moves, on a day of 100 tasks or more


def within_range(
    prepared: PreparedDay, start: Schedule, goal: Goal, seconds: float, seed: int
) -> Reblocked:
    """`start` is the policy's schedule if range were no limit, and `goal` has its prices."""
    graph, limits, began = prepared.day.graph, prepared.search_limits(start), search_clock()
    assert goal.prices is not None
    effort = float(np.clip(_EFFORT * (len(graph) / 100) ** 2, 0.5, _EFFORT))
    effort /= 10 if goal.scenarios and len(graph) > SMALL_DAY else 1
    # Up to the size that is asked for, a vehicle is free.
    free = replace(goal.prices, first=goal.prices.first - goal.prices.first.min())
    stopped = False

    def left(share: float) -> float:
        return began + share * seconds - search_clock()

    def run(schedule: Schedule, most: int, aim: Goal, time: float, work: float) -> Reblocked:
        nonlocal stopped
        held = replace(limits, most={**limits.most, "vehicles": most})
        found = reblock(graph, schedule, held, aim, graph.rules.in_blocks, time, seed, work)
        stopped |= found.stopped
        return replace(found, stopped=stopped)

    def attempt(schedule: Schedule, most: int, time: float, work: float) -> Reblocked:
        return run(schedule, most, Goal(None, free, True, any_will_do=True), time, work)

    most = int(limits.most["vehicles"])
    dived = dive(prepared.flow, goal.prices, left(0.5)).schedule if suits_diving(graph) else None
    if dived and not prepared.breaches(dived):
        return run(dived, most, goal, left(0.98), effort / (1 if goal.scenarios else 5))
    start = dived or start
    best = attempt(start, most, max(left(0.3), 1), effort / 10)
    if not best.keeps_limits and not best.interrupted:
        best = attempt(best.schedule, most, left(0.9), effort)
    low = failed = best
    too_few = start.vehicles - 1
    while best.keeps_limits and best.schedule.vehicles > too_few + 1 and left(_FLEET_SHARE) > 0:
        gap = best.schedule.vehicles - too_few
        size = too_few + (gap + 1) // 2
        share = left(_FLEET_SHARE) / np.ceil(np.log2(gap))
        low = attempt(start if failed.keeps_limits else failed.schedule, size, share, effort / 2)
        if low.keeps_limits:
            best = low
        else:
            too_few, failed = size, low
        if low.interrupted:
            return replace(best, interrupted=True)
    if best.interrupted:
        return best
    return run(best.schedule, most, goal, left(0.98), effort)


def range_bound(prepared: PreparedDay, seconds: float) -> float | None:
    """A cost on the planning scenarios that no schedule within the rules can beat."""
    graph, flow = prepared.day.graph, prepared.flow
    if graph.rules.idle_cost:  # a detour could then pay
        return None
    scenarios = prepared.day.scenarios or no_delays(len(graph))
    bound = one_call_bound(flow, scenarios, any_pull_in=True)
    # Labelling ends no block by choice, and keeps the order of the tasks.
    if suits_diving(graph) and not graph.rules.in_blocks and not order_is_open(graph):
        priced = dive(flow, pairwise_prices(graph, scenarios), seconds, integer=False).bound
        bound = max(bound, priced + own_costs(graph, scenarios).sum())
    return float(bound)


def refuse_out_of_range(prepared: PreparedDay) -> None:
    """Raises NoSolutionError for what no schedule could get round."""
    day, graph = prepared.day, prepared.day.graph
    if (garages := graph.garages) is None:
        return
    tables, homes = garages.tables, garages.tables.homes
    for place, depot in zip(garages.places, homes["depot"], strict=True):
        for legs, way in (
            (tables.out, "from it to any task"),
            (tables.back, "to it from any task"),
        ):
            if legs["minutes"][depot].min() >= FAR:
                raise NoSolutionError(
                    f"{day.name}: the garage {place} cannot be reached: no file gives a way {way}"
                )
    suits = homes["kind"][:, None] == graph.kind
    for task in np.flatnonzero(~suits.any(axis=0)):
        raise NoSolutionError(
            f"{day.name}: depots: no garage has a place for a vehicle that could run task "
            f"{graph.ids[task]}"
            + f", of type {day.tasks.vehicle_type[task]!r}"
            * any(day.tasks.vehicle_type)
        )
    out, back = (legs["km"][homes["depot"]] for legs in (tables.out, tables.back))
    least = _least(suits, out + tables.km + back)
    for task in np.flatnonzero(least > tables.longest_km + 1e-6):
        raise NoSolutionError(
            f"{day.name}: max_block_km: the limit is {tables.longest_km:g}, and task "
            f"{graph.ids[task]} alone takes {least[task]:.1f}, with pull-out and pull-in"
        )
    before, after = (legs["km"].min(axis=1, initial=np.inf) for legs in (tables.on, tables.to))
    needs = homes["per_km"][:, None] * (
        np.minimum(out, before) + tables.km + np.minimum(back, after)
    )
    short = _least(suits, needs - homes["room"][:, None])
    for task in np.flatnonzero(short > 1e-6):
        raise NoSolutionError(
            f"{day.name}: no vehicle can run task {graph.ids[task]} on a full battery: from and to "
            f"the nearest garage or charger, it is {short[task]:.1f} kWh short"
        )


def _least(suits: np.ndarray, by_home: np.ndarray) -> np.ndarray:
    return np.where(suits, by_home, np.inf).min(axis=0)
