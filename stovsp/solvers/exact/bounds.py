"""What no schedule can beat, within limits that no flow can hold."""

from collections.abc import Mapping

import numpy as np

from stovsp.problem.check import Use
from stovsp.problem.day import planning_scenarios
from stovsp.problem.graph import Links
from stovsp.problem.limits import most_allowed
from stovsp.problem.resources import RESOURCES, Scope
from stovsp.problem.scenarios import no_delays
from stovsp.solvers.exact.diving import dive, suits_diving
from stovsp.solvers.flow.pairwise import (
    lateness_passed_on,
    one_call_bound,
    order_is_open,
    own_costs,
    own_lateness,
    pairwise_prices,
)
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.setting import NO_USE

QUICK_FLOW = 3000  # tasks; beyond this, an oracle call would take the search's time
# The bound leaves out inherited delay, so a limit is worth less to it than to the search.
_SHARES = (0.0, 0.15)


def rates_of(worth: Mapping[str, float]) -> Use:
    """From the `worth` of a unit of each figure to that of a unit of its measure."""
    rates = {RESOURCES[name].measure: each / RESOURCES[name].per for name, each in worth.items()}
    return NO_USE._replace(**rates)


def least_delay(prepared: PreparedDay, worth: Mapping[str, float]) -> float:
    """Lagrangian: the totals are priced, at shares of their `worth` in minutes, and not limited."""
    graph, scenarios = prepared.day.graph, planning_scenarios(prepared.day, "no_worse")
    passed, everywhere = lateness_passed_on(graph, scenarios), np.ones(len(graph), dtype=bool)
    worth = {name: each for name, each in worth.items() if RESOURCES[name].scope is Scope.LINK}
    allowed = sum(each * most_allowed(prepared.limits, name) for name, each in worth.items())
    rates = rates_of(worth)
    pull = rates.paid + rates.empty * graph.has_depot
    first = rates.blocks + pull * graph.out_minutes + rates.paid * (graph.end - graph.start)

    def bound(share: float) -> float:
        def link(links: Links) -> np.ndarray:
            ways = (None, everywhere) if prepared.free_pull_ins else (None,)
            cheapest = np.min([np.dot(rates, graph.uses(links, ends)) for ends in ways], axis=0)
            return passed(links) + share * cheapest

        relaxed = Prices(share * first, share * pull * graph.in_minutes, link, far=0)
        return prepared.flow.cheapest(relaxed).price - share * allowed

    return float(own_lateness(graph, scenarios).sum() + max(map(bound, _SHARES)))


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
