"""A cost that no schedule can beat, from one oracle call."""

import numpy as np

from stovsp.problem.connections import Layout
from stovsp.problem.scenarios import Scenarios
from stovsp.solvers.baselines import passed_on
from stovsp.solvers.fleet import Fleet
from stovsp.solvers.search import Prices, Solution


def pairwise_prices(layout: Layout, scenarios: Scenarios) -> tuple[float, Prices]:
    """The cost of own lateness, and prices that add what a task's own delay does to the next.

    Inherited delay is left out, so their sum never exceeds a schedule's true cost.
    """
    own, rate = scenarios.own_end_delay(layout.end - layout.start), layout.rules.delay_cost
    absorbed = np.where(scenarios.observed, np.maximum(-own, 0), 1e12)
    passed = passed_on(layout, scenarios, absorbed)
    unavoidable = rate * (np.maximum(own, 0) * scenarios.observed).mean(axis=1).sum()
    return float(unavoidable), Prices(
        layout.first_cost,
        layout.last_cost,
        lambda links: layout.known_cost(links) + rate * passed(links),
    )


def one_call_bound(fleet: Fleet, scenarios: Scenarios, near: Solution | None = None) -> float:
    unavoidable, prices = pairwise_prices(fleet.layout, scenarios)
    return unavoidable + fleet.cheapest(prices, near).price
