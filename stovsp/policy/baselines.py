"""The simpler ways of planning that a learned policy has to beat."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic import Field

from stovsp.problem.day import planning_scenarios
from stovsp.problem.graph import Links, TaskGraph, drivable
from stovsp.problem.schedule import Schedule
from stovsp.problem.settings import Settings
from stovsp.solvers.flow.pairwise import passed_on
from stovsp.solvers.flow.search import Prices, scramble
from stovsp.solvers.prepared import PreparedDay

_TIE = 1e-6  # the price of an empty minute when all else is equal, as a share of delay_cost


class Tuning(Settings):
    """The baselines' settings. With no `buffer_cost`, a minute short costs `delay_cost`."""

    buffer_minutes: float = Field(60, ge=0)
    buffer_cost: float | None = Field(None, ge=0)
    decay_cost: float = Field(200, ge=0)
    decay_minutes: float = Field(25, gt=0)
    percentile: float = Field(85, ge=0, le=100)


def known_plus(graph: TaskGraph, extra: Callable[[Links], np.ndarray], seed: int = 0) -> Prices:
    """Known costs plus `extra` (0 or more). Ties go to less empty running, then by `seed`."""
    tie = _TIE * (graph.rules.delay_cost or 1)

    def link(links: Links) -> np.ndarray:
        price = scramble(links, seed)
        price += links.travel
        price *= tie
        price += graph.known_cost(links)
        price += extra(links)
        return price

    return Prices(graph.first_cost, graph.last_cost, link, far=0)


def deterministic(prepared: PreparedDay, seed: int = 0) -> tuple[Schedule, Prices]:
    """Fewest vehicles; then least known cost and empty running; then first in, first out."""
    graph = prepared.day.graph
    flow = replace(prepared.flow, start=prepared.fewest).capped(prepared.fewest.vehicles)
    span = max(graph.start.max() - graph.end.min(), 1)
    costs = graph.rules.model_dump(include={"idle_cost", "route_change_cost", "change_cost"})
    empty = 1e-3 * min((cost for cost in costs.values() if cost), default=1e3)

    def link(links: Links) -> np.ndarray:
        # Many schedules idle as long in all; the squares sum to least for first in, first out.
        fifo = (links.idle / span) ** 2 + 1e-3 / span**2 * scramble(links, seed)
        return graph.known_cost(links) + empty * (links.travel + 1e-2 * fifo)

    rate = graph.rules.deadhead_cost + empty
    first, last = (rate * np.nan_to_num(run, posinf=0) for run in (graph.pull_out, graph.pull_in))
    # Where more vehicles wait than tasks remain, those that came last finish their day.
    free = graph.end + graph.turn
    last += empty * 1e-2 * 3 * (free.max() - free) / span
    schedule = flow.cheapest(Prices(first, last, link, far=0)).schedule
    # For a search that has no cap on vehicles, one of them outweighs all else.
    first = graph.first_cost + empty * (drivable(graph.pull_out) + 1e5)
    last = graph.last_cost + empty * drivable(graph.pull_in)
    return schedule, Prices(first, last, link, far=0, empty=empty)


def buffer(prepared: PreparedDay, tuning: Tuning, seed: int = 0) -> Prices:
    day = prepared.day
    rate = day.rules.delay_cost if tuning.buffer_cost is None else tuning.buffer_cost
    target = tuning.buffer_minutes
    return known_plus(day.graph, lambda links: rate * np.maximum(target - links.idle, 0), seed)


def decay(prepared: PreparedDay, tuning: Tuning, seed: int = 0) -> Prices:
    graph, height, tau = prepared.day.graph, tuning.decay_cost, tuning.decay_minutes
    return known_plus(graph, lambda links: height * np.exp(-links.idle / tau), seed)


def percentile(prepared: PreparedDay, tuning: Tuning, seed: int = 0) -> Prices:
    day, graph = prepared.day, prepared.day.graph
    own = planning_scenarios(day, "the policy 'percentile'").own_end_delay(day.tasks.length)
    padding = np.maximum(np.percentile(own, tuning.percentile, axis=1), 0)
    high = 2 * max(graph.first_cost.max() + graph.last_cost.max(), 10 * day.rules.delay_cost, 1)
    limited = prepared.has_limit or prepared.extra_vehicles is not None

    def given_up(links: Links) -> np.ndarray:
        short = np.maximum(padding[links.tail] - links.idle - 1e-6, 0)
        return high * (short if limited else short > 0)

    return known_plus(graph, given_up, seed)


def expected_delay(prepared: PreparedDay, tuning: Tuning, seed: int = 0) -> Prices:
    day = prepared.day
    scenarios = planning_scenarios(day, "the policy 'expected-delay'")
    passed = passed_on(day.graph, scenarios, np.zeros_like(scenarios.run_delay))
    return known_plus(day.graph, lambda links: day.rules.delay_cost * passed(links), seed)


PRICED = {
    "buffer": buffer,
    "decay": decay,
    "percentile": percentile,
    "expected-delay": expected_delay,
}
