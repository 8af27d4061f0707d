"""What refills the fleet, against a night worked by hand and a linear program by the hour."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

import stovsp
from stovsp.problem.garages import Depot
from stovsp.problem.overnight import Overnight, overnight
from stovsp.problem.schedule import assigned
from tests.helpers import task, tiny_day


def day_of(hours, kwh, **rules):
    """Each bus runs one trip, between these hours, that takes so much energy."""
    rows = [
        task(f"t{i}", 60 * out, 60 * back, km=used, current_vehicle=f"bus{i}")
        for i, ((out, back), used) in enumerate(zip(hours, kwh, strict=True))
    ]
    return tiny_day(*rows, battery_kwh=500, kwh_per_km=1, **rules)


def test_a_night_worked_by_hand():
    """Two buses need 400 kWh between 22:00 and 6:00. The third has 2 hours for its 150."""
    day = day_of([(6, 22), (6, 22), (1, 23)], [200, 200, 150], depot="X")
    # 100 kWh go to the third, and 500 kWh over 8 hours take 62.5 kW.
    assert overnight(day.graph, day.current) == [Overnight("X", 3, 550, 50, 2, 63, 150, 1)]
    plan = stovsp.schedule(day, policy="current", rules={"overnight_kw": 75})
    assert plan.overnight[["plugs", "peak_kw", "not_refilled"]].to_numpy().tolist() == [[1, 75, 0]]
    assert stovsp.evaluate(day, plan).figures["overnight_kwh"] == 550


def test_each_garage_refills_its_own_vehicles_with_their_runs_to_and_from_it():
    day = day_of([(6, 22), (6, 22)], [100, 200], points={"X": (0, 0), "Far": (60, 0)})
    day = replace(day, depots=(Depot("X"), Depot("Far")))
    schedule = assigned(day.tasks.ids, day.tasks.ids, depot=["Far", "X"])
    found = [(each.garage, each.kwh, each.peak_kw) for each in overnight(day.graph, schedule)]
    assert found == [("Far", 220, 37), ("X", 200, 25)]  # over 6 hours, and over 8


@pytest.mark.parametrize("seed", range(5))
def test_the_peak_is_that_of_a_linear_program(seed):
    rng, buses = np.random.default_rng(seed), 7
    out = rng.integers(4, 16, buses)
    back, kwh = out + rng.integers(2, 19, buses), rng.integers(50, 300, buses)
    day = day_of(zip(out, back, strict=True), kwh, depot="X")
    away = [{hour % 24 for hour in range(a, b)} for a, b in zip(out, back, strict=True)]
    best = linprog(
        [0] * 24 * buses + [1],
        A_ub=np.hstack([np.tile(np.eye(24), buses), -np.ones((24, 1))]),
        b_ub=np.zeros(24),
        A_eq=np.hstack([np.repeat(np.eye(buses), 24, axis=1), np.zeros((buses, 1))]),
        b_eq=kwh,
        bounds=[(0, 50 * (hour not in own)) for own in away for hour in range(24)] + [(0, None)],
    )
    (found,) = overnight(day.graph, day.current)
    assert best.fun - 0.01 <= found.peak_kw < best.fun + 1.01
    assert found.plugs == np.ceil(best.fun / 50 - 1e-6)
