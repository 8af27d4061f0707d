"""Planning from a given state of the fleet, against enumeration."""

import math
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

import stovsp
from stovsp.policy.planner import Planner
from stovsp.problem.fleet_state import VehicleState, starting_from
from stovsp.problem.garages import Charger
from stovsp.solvers.prepared import PreparedDay
from tests.helpers import may_follow, random_day, task, tiny_day, travel_minutes


def planned(day, fleet, policy="deterministic"):
    started = starting_from(day, fleet)
    schedule = Planner(policy)(PreparedDay(started))[0].schedule
    return started.without_anchors(schedule)


def empty_minutes(day, fleet, owners):
    """Infinite if the vehicles cannot run the tasks that they are given."""
    total, tasks = 0.0, day.tasks
    for vehicle in fleet:
        run = [u for u, owner in enumerate(owners) if owner == vehicle.id]
        places = [vehicle.place, *tasks.destination[run]]
        legs = [travel_minutes(day, a, b) for a, b in zip(places, tasks.origin[run], strict=False)]
        late = run and vehicle.ready + legs[0] > tasks.start[run[0]] + 1e-9
        if late or not all(may_follow(day, u, v) for u, v in pairwise(run)):
            return math.inf
        total += sum(legs)
    return total


@pytest.mark.parametrize("seed", range(12))
def test_the_plan_is_the_best_that_these_vehicles_can_run(seed):
    rng, day = np.random.default_rng(seed), random_day(seed, 5, deadhead_cost=1)
    fleet = [
        VehicleState(f"v{n}", str(rng.choice(list("PQR"))), float(rng.integers(-30, 60)))
        for n in range(3)
    ]
    ids = [each.id for each in fleet]
    best = min(empty_minutes(day, fleet, owners) for owners in product(ids, repeat=5))
    if best == math.inf:
        with pytest.raises(stovsp.NoSolutionError, match="from where the fleet is"):
            planned(day, fleet)
    else:
        owners = planned(day, fleet).on(day.tasks).vehicle_ids
        assert empty_minutes(day, fleet, owners) == pytest.approx(best)


def test_a_vehicle_takes_only_what_its_charge_allows():
    rows = task("long", 60, 120, "H", km=70), task("short", 60, 120, "H", km=20)
    day = tiny_day(*rows, points={"H": (0, 0)}, depot="H", battery_kwh=100, kwh_per_km=1)
    for low, high in ("ab", "ba"):
        fleet = [
            VehicleState(low, "H", 50, charge_kwh=30),
            VehicleState(high, "H", 50, charge_kwh=75),
        ]
        assert planned(day, sorted(fleet, key=str)).blocks == {low: ("short",), high: ("long",)}
    fleet = [VehicleState(name, "H", 10, charge_kwh=30) for name in "ab"]
    with pytest.raises(stovsp.NoSolutionError, match="battery"):
        planned(day, fleet)
    schedule = planned(replace(day, chargers=(Charger("H", 60),)), fleet)
    assert dict(zip(schedule.task_ids, schedule.top_up_at, strict=True)) == {
        "long": "H",
        "short": "",
    }


@pytest.mark.parametrize("policy", ["decay", "exact"])
def test_delay_is_weighed_from_the_state_too(policy):
    rows = task("A", 60, 120), task("B", 125, 180)
    day = tiny_day(*rows, delays={"run_delay": {"A": 20}})
    fleet = [VehicleState("early", "X", 0), VehicleState("later", "X", 70)]
    assert planned(day, fleet, policy).blocks == {"early": ("A",), "later": ("B",)}


@pytest.mark.parametrize(
    ("rules", "place", "words"),
    [({"max_block_hours": 8}, "X", "max_block_hours needs the whole day"), ({}, "Y", "no known")],
)
def test_what_a_state_cannot_hold_is_named(rules, place, words):
    with pytest.raises(stovsp.InputError, match=words):
        starting_from(tiny_day(task("A", 60, 120), **rules), [VehicleState("v", place, 0)])
