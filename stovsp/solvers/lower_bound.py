"""A cost that no schedule can beat, from one oracle call."""

import numpy as np

from stovsp.problem.connections import Layout
from stovsp.problem.scenarios import Scenarios
from stovsp.solvers.baselines import passed_on
from stovsp.solvers.fleet import Fleet
from stovsp.solvers.search import Prices, Solution


def own_costs(layout: Layout, scenarios: Scenarios) -> np.ndarray:
    """What each task's lateness costs even if its vehicle is always ready."""
    own = scenarios.own_end_delay(layout.end - layout.start)
    return layout.rules.delay_cost * (np.maximum(own, 0) * scenarios.observed).mean(axis=1)


def pairwise_prices(layout: Layout, scenarios: Scenarios) -> Prices:
    """Known costs, and the lateness that a task's own delay adds to the next.

    Inherited delay is left out, so with `own_costs` they never exceed a schedule's true cost.
    """
    own, rate = scenarios.own_end_delay(layout.end - layout.start), layout.rules.delay_cost
    passed = passed_on(layout, scenarios, np.where(scenarios.observed, np.maximum(-own, 0), 1e12))
    return Prices(
        layout.first_cost,
        layout.last_cost,
        lambda links: layout.known_cost(links) + rate * passed(links),
        far=0,
    )


def one_call_bound(fleet: Fleet, scenarios: Scenarios, near: Solution | None = None) -> float:
    relaxed = fleet.cheapest(pairwise_prices(fleet.layout, scenarios), near)
    return float(own_costs(fleet.layout, scenarios).sum() + relaxed.price)
