"""The least delay within today's limits. No price plays a part: only the day's delays do."""

import logging
from dataclasses import replace

import numpy as np

from stovsp.compiled import search_clock
from stovsp.errors import NoSolutionError
from stovsp.learning.intervals import paired_difference
from stovsp.policy.checks import clash_over_fleet
from stovsp.policy.result import Result
from stovsp.problem.blocks import block_ends
from stovsp.problem.breaches import breaches
from stovsp.problem.day import planning_scenarios
from stovsp.problem.graph import Links, TaskGraph
from stovsp.problem.limits import most_allowed
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.kernel import mean_lateness
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.exact.bounds import QUICK_FLOW, least_delay
from stovsp.solvers.flow.pairwise import order_is_open
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.improve import improve
from stovsp.solvers.search.setting import Goal, Search

log = logging.getLogger(__name__)

_BOUND_SECONDS = 5e-4  # for each task: about what the lower bound takes


def no_worse(
    prepared: PreparedDay, start: Schedule | None, deadline: float, seed: int, effort: float
) -> Result:
    """With full `effort`, the result is today's own schedule unless it surely beats that."""
    graph, planned = prepared.day.graph, planning_scenarios(prepared.day, "no_worse")
    try:
        start = _within_fleet(prepared, start or prepared.current)
    except NoSolutionError as error:
        if "through_running" in str(error) or not (clash := clash_over_fleet(prepared)):
            raise
        raise NoSolutionError(f"{error}.{clash}") from None
    goal = Goal(searched_and_kept_back(planned)[0], counts_cost=False)
    search = Search(graph, prepared.limits, goal, prepared.free_pull_ins)
    bounded = len(graph) <= QUICK_FLOW and effort == 1 and not graph.garages
    seconds = (deadline - search_clock()) * (0.92 if bounded else 0.98)
    found = improve(search, start, seconds, seed, effort)
    if effort == 1:
        found = replace(found, schedule=or_today(prepared, found.schedule, found.stopped))
    result = Result(start).searched(found)
    in_time = deadline - search_clock() > len(graph) * _BOUND_SECONDS and not found.interrupted
    if not (bounded and in_time and found.keeps_limits) or order_is_open(graph):
        return result
    least = min(least_delay(prepared, found.worth), mean_lateness(graph, found.schedule, planned))
    return replace(result, least_delay=least)


def or_today(prepared: PreparedDay, schedule: Schedule, stopped: bool) -> Schedule:
    """Today's schedule stays, if it keeps the rules, unless `schedule` is shown to beat it."""
    day = prepared.day
    scenarios = searched_and_kept_back(planning_scenarios(day, "no_worse"))
    if prepared.breaches(prepared.current) or _beats(prepared, schedule, *scenarios):
        return schedule
    why = "the time limit came before any gain" if stopped else "nothing can be gained"
    log.warning("%s: %s within the limits, so the plan is today's", day.name, why)
    return prepared.current


def searched_and_kept_back(scenarios: Scenarios) -> tuple[Scenarios, Scenarios | None]:
    """A day's own scenarios define its cost. Of drawn ones, a fifth is kept to test a gain on."""
    if not scenarios.source.drawn:
        return scenarios, None
    cut = len(scenarios) // 5
    return scenarios.some(slice(cut, None)), scenarios.some(slice(cut))


def _within_fleet(prepared: PreparedDay, today: Schedule) -> Schedule:
    """`today`; or the schedule nearest to it that keeps the rules of connections and fleet."""
    day, graph = prepared.day, prepared.day.graph
    most = int(most_allowed(prepared.todays_limits, "vehicles"))
    fleet = most_allowed(prepared.limits, "vehicles")
    if today.vehicles <= fleet and not breaches(day, today, prepared.quotas):
        return today
    prepared.refuse_forced_faults()
    if (least := prepared.fewest.vehicles) > most:
        raise NoSolutionError(
            f"{day.name}: vehicles: the limit is {most}, and the least possible is {least}"
        )
    nearest = prepared.flow.cheapest(nearest_prices(graph, today)).schedule
    kept = block_ends(graph, today) & (nearest.following == today.following)
    return replace(nearest, pulls_in=kept)


def nearest_prices(graph: TaskGraph, today: Schedule) -> Prices:
    """They count the changes to today's schedule, and what its limits count."""

    def link(links: Links) -> np.ndarray:
        uses = graph.uses(links)
        between = uses.paid - (graph.end - graph.start)[links.head]
        return uses.changes + uses.route_changes + (uses.empty + 0.1 * between) / 10

    first, last = (1.0 * (each != NONE) for each in (today.preceding, today.following))
    return Prices(first, last, link, far=0)


def _beats(
    prepared: PreparedDay, schedule: Schedule, searched: Scenarios, kept_back: Scenarios | None
) -> bool:
    ours, theirs = (
        run_schedule(prepared.day.graph, each, kept_back or searched).by_scenario()
        for each in (schedule, prepared.current)
    )
    delay, knock_on = (
        paired_difference(ours[k], theirs[k]) for k in ("delay_minutes", "knock_on_minutes")
    )
    if kept_back is None or delay.high is None:
        return delay.mean < -1e-9
    return delay.high < 0 and knock_on.mean <= 0
