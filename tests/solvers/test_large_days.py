"""The search in blocks, which skips links unpriced, must agree with the full graph."""

import numpy as np
import pytest

import stovsp
from stovsp.policy.baselines import Tuning, decay
from stovsp.policy.features import FEATURES, learned_prices
from stovsp.policy.signals import make_signals, reference_prices
from stovsp.problem.day import Vehicle
from stovsp.problem.graph import all_links
from stovsp.solvers.flow import search
from stovsp.solvers.flow.oracle import Oracle
from stovsp.solvers.flow.parts import parts
from stovsp.solvers.prepared import PreparedDay
from tests.helpers import random_day, task, tiny_day


def full_graph(fleet, prices):
    links = all_links(fleet.graph)
    vector = prices.vector(links)
    return vector[Oracle(fleet.network, links.tail, links.head)(vector)].sum()


@pytest.mark.parametrize("seed", range(8))
def test_weights_of_any_sign_respect_the_floor_and_reach_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(search, "_ALL_AT_ONCE", 20)
    monkeypatch.setattr(search, "_KEEP", 3)
    day = (
        stovsp.generate(150, scenarios=10, seed=seed)[0]
        if seed % 2
        else random_day(seed, 150, span=900)
    )
    fleet, weights = (
        PreparedDay(day).flow,
        np.random.default_rng(seed).normal(0.2, 1, len(FEATURES)),
    )
    reference = fleet.cheapest(reference_prices(day.graph, day.scenarios, 20)).schedule
    signals = make_signals(day.graph, day.scenarios, 20.0, 25.0, reference)
    prices = learned_prices(day, signals, FEATURES, weights)
    links = all_links(day.graph)
    for step, floor in enumerate(prices.floor.T, start=1):
        far = links[links.idle >= step * prices.far]
        assert (prices.link(far) >= floor[far.tail]).all()
    assert fleet.cheapest(prices).price == pytest.approx(full_graph(fleet, prices), rel=1e-9)


@pytest.mark.parametrize(
    ("rules", "count"),
    [
        ({}, 3),
        ({"route_changes": False}, 6),
        ({"type_vehicles": {"a": 20}}, 3),
        ({"vehicles": tuple(Vehicle(f"{t}{i}", t) for t in "abc" for i in range(15))}, 3),
        (
            {
                "vehicles": tuple(Vehicle(f"{t}{i}", t) for t in "abc" for i in range(15)),
                "extra_vehicles": 1,
            },
            1,
        ),
        ({"max_vehicles": 40}, 1),
        ({"start_vehicles": {"P": 15, "Q": 15, "R": 15}}, 1),
    ],
)
def test_parts_are_those_that_no_link_or_limit_joins(rules, count, monkeypatch):
    monkeypatch.setattr(search, "_ALL_AT_ONCE", 5)
    day = random_day(1, tasks=120, span=900, types=("a", "b", "c"), vehicle_cost=5, **rules)
    fleet, prices = PreparedDay(day).flow, decay(PreparedDay(day), Tuning())
    assert len(parts(day.graph, fleet.network, 5)) == count
    assert fleet.cheapest(prices).price == pytest.approx(full_graph(fleet, prices), rel=1e-9)


def test_a_search_that_stops_early_says_so_and_still_gives_a_schedule(caplog):
    day = stovsp.generate(500, scenarios=2)[0]
    plan = stovsp.schedule(day, policy="decay", time_limit=0)
    assert "stopped at its time limit" in caplog.text
    assert not stovsp.evaluate(day, plan).breaches


def test_a_long_chain_of_dear_links_does_not_overflow_the_solver():
    # One vehicle must change route 1,999 times, and the solver's potentials add those prices up.
    rows = [task(f"t{i}", i / 2, i / 2 + 1 / 3, route="ab"[i % 2]) for i in range(2000)]
    rules = {"vehicle_cost": 0, "route_change_cost": 1, "max_layover": 1, "max_vehicles": 1}
    plan = stovsp.schedule(tiny_day(*rows, **rules))
    assert plan.schedule.runs == [list(range(2000))]
