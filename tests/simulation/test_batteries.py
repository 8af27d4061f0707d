"""Swaps, spares and cancellations on days with batteries. A km takes a kWh throughout."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import stovsp
from stovsp.problem.garages import Charger, Depot, VehicleType
from stovsp.problem.operations import Operations
from stovsp.problem.scenarios import Kind, make_scenarios
from stovsp.simulation.metrics import run_schedule
from tests.helpers import random_day, schedule_of, task, tiny_day
from tests.policy.test_garages import electric_day


def electric(*rows, late, **rest):
    delays = {"run_delay": {name: [minutes] for name, minutes in late.items()}}
    return tiny_day(*rows, delays=delays, battery_kwh=100, kwh_per_km=1, speed_kmh=60, **rest)


def ran(day, blocks, calls=None, types=None, **operations):
    schedule = schedule_of(*blocks).on(day.tasks)
    for column, values in {"charge_at": calls, "vehicle_type": types}.items():
        if values:
            named = np.array([values.get(name, "") for name in day.tasks.ids], dtype=object)
            schedule = replace(schedule, **{column: named})
    result = stovsp.evaluate(day, schedule, operations=operations, events=True)
    assert result.breaches == []
    starts = result.events[result.events["event"] == "start"]
    return result.figures, dict(zip(starts["task_id"], starts["minutes"].round(6), strict=True))


def two_buses(a, b, c, d):
    """A runs 40 minutes over. The other bus stands idle between C and D, as B falls due."""
    times = {"A": (0, 60, a), "B": (70, 100, b), "C": (0, 50, c), "D": (120, 150, d)}
    rows = [task(name, start, end, km=km) for name, (start, end, km) in times.items()]
    return electric(*rows, late={"A": 40})


@pytest.mark.parametrize(
    ("km", "swaps", "lowest"),
    [
        ((10, 50, 50, 20), 1, 0),  # the bus that ran C has just enough for B
        ((10, 51, 50, 20), 0, 30),  # and now has not
        ((80, 10, 10, 21), 0, 10),  # the late bus could not run D
    ],
)
def test_buses_swap_only_if_each_can_finish_the_others_day(km, swaps, lowest):
    figures, starts = ran(two_buses(*km), ["AB", "CD"], swap_after=0)
    assert (figures["swaps"], starts["B"]) == (swaps, 70 if swaps else 100)
    assert figures["lowest_charge_kwh"] == pytest.approx(lowest)


def test_a_battery_bus_does_not_take_a_diesels_work():
    day = replace(two_buses(10, 200, 50, 20), vehicle_types=(VehicleType("diesel"),))
    day = replace(day, vehicle_types=(*day.vehicle_types, VehicleType("electric", 100)))
    types = {"A": "diesel", "B": "diesel", "C": "electric", "D": "electric"}
    assert ran(day, ["AB", "CD"], types=types, swap_after=0)[0]["swaps"] == 0


def test_a_bus_whose_day_is_done_pays_for_the_way_home_once():
    # It drives 10 from the garage, 40 on C, 40 on B in the late bus's place, and 10 back.
    rows = task("A", 0, 60, km=10), task("B", 70, 100, km=40), task("C", 0, 50, km=40)
    day = electric(*rows, late={"A": 40}, points={"X": (0, 0), "G": (10, 0)})
    figures, starts = ran(replace(day, depots=(Depot("G"),)), ["AB", "C"], swap_after=0)
    assert (starts["B"], figures["lowest_charge_kwh"]) == (70, pytest.approx(0))


@pytest.mark.parametrize(("km", "start_of_d", "lowest"), [(20, 130, 0), (21, 170, 10)])
def test_a_relieved_bus_is_a_spare_with_the_charge_that_it_has_left(km, start_of_d, lowest):
    # The full spare runs B, and A's bus then stands by with 20 kWh. C is 50 minutes late for D.
    rows = [task("A", 0, 60, km=80), task("B", 70, 100, km=10)]
    rows += [task("C", 60, 120, km=69), task("D", 130, 160, km=km)]
    day = electric(*rows, late={"A": 40, "C": 50})
    figures, starts = ran(day, ["AB", "CD"], spares=1, spare_after=0)
    assert (starts["B"], starts["D"]) == (70, start_of_d)
    assert figures["lowest_charge_kwh"] == pytest.approx(lowest)


def test_a_cancelled_trip_does_not_cancel_the_charge_that_follows_it():
    # B is dropped at 100 with 20 kWh left. C takes 90, so the bus charges until C is due.
    rows = task("A", 0, 60, km=80), task("B", 70, 100, km=10), task("C", 175, 200, km=90)
    day = replace(electric(*rows, late={"A": 40}), chargers=(Charger("X", 70),))
    figures, starts = ran(day, ["ABC"], calls={"B": "X"}, cancel_after=20)
    assert (figures["cancellations"], starts["C"]) == (1, 175)
    assert figures["lowest_charge_kwh"] == pytest.approx(10)


def test_the_empty_run_past_a_cancelled_trip_takes_charge():
    rows = task("A", 0, 60, km=30), task("B", 70, 100, "X", "Y", km=25)
    rows += (task("C", 200, 230, "Y", km=30),)
    day = electric(*rows, late={"A": 40}, points={"X": (0, 0), "Y": (20, 0)})
    assert ran(day, ["ABC"], cancel_after=20)[0]["lowest_charge_kwh"] == pytest.approx(20)


OPERATIONS = [
    {"swap_after": 0},
    {"spares": 1, "spare_after": 0},
    {"cancel_after": 5},
    {"swap_after": 2, "spares": 2, "spare_after": 4, "cancel_after": 25, "breakdown_chance": 0.2},
]


def test_no_operation_takes_a_bus_below_its_reserve():
    acted = Counter()
    for seed in range(6):
        day = electric_day(seed, 16, plugs=1, battery_kwh=90, reserve_kwh=5, top_up=seed % 2 == 0)
        schedule = stovsp.schedule(day).schedule
        delays = np.random.default_rng(seed).exponential(40, (16, 25))
        outcomes = make_scenarios(Kind.OUTCOMES, run_delay=delays)
        for operations in OPERATIONS:
            run = run_schedule(day.graph, schedule, outcomes, operations=Operations(**operations))
            assert run.lowest.min() >= -1e-5
            acted.update({kind: where.sum() for kind, where in run.incidents.items()})
    assert min(acted[kind] for kind in ("swap", "spare", "cancel")) > 20


@pytest.mark.parametrize("operations", OPERATIONS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_a_battery_too_large_to_matter_changes_nothing(seed, operations):
    day = random_day(seed, tasks=16, min_turn=2)
    day = replace(day, tasks=replace(day.tasks, columns={"km": np.full(16, 50.0)}))
    schedule = stovsp.schedule(day).schedule
    plain, charged = (
        stovsp.evaluate(day, schedule, rules=rules, operations=operations, events=True).events
        for rules in ({}, {"battery_kwh": 1e5, "kwh_per_km": 1})
    )
    assert plain.equals(charged)
