"""Re-planning with garages and batteries, checked by code that shares nothing with it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.problem.garages import Depot
from tests.driving import bus_day, with_batteries, with_garages
from tests.helpers import schedule_of, task, tiny_day, travel_minutes


def lowest_charge(day, frame):
    """Of one vehicle, which charges for as long as its timetable allows."""
    tasks, garage = day.tasks, frame["depot"].iloc[0] if "depot" in frame else day.rules.depot
    run = frame["task_id"].map(tasks.index).tolist()
    charge = lowest = day.rules.battery_kwh - travel_minutes(day, garage, tasks.origin[run[0]])
    for u, v, call in zip(run, [*run[1:], None], frame["charge_at"], strict=True):
        here, there = tasks.destination[u], garage if v is None else tasks.origin[v]
        to, on = travel_minutes(day, here, call or here), travel_minutes(day, call or here, there)
        charge -= tasks.columns["km"][u] + to
        lowest = min(lowest, charge)
        if call:
            window = np.inf if v is None else tasks.start[v] - tasks.end[u] - to - on
            charge = min(charge + max(window, 0), day.rules.battery_kwh)
        charge -= on
    return min(lowest, charge)


@pytest.mark.parametrize("seed", range(3))
def test_no_bus_runs_flat_or_changes_its_garage(seed):
    # Today's buses charge whenever they stand at P, and have little to spare at the worst.
    day = with_batteries(with_garages(bus_day(seed, buses=6, trips=6)), plugs=None)
    tasks = day.tasks
    morning = pd.DataFrame({"vehicle": tasks.current_vehicle, "task_id": tasks.ids})
    morning["charge_at"] = np.where(tasks.destination == "P", "P", "")
    morning["depot"] = np.where(np.isin(tasks.current_vehicle, ["bus1", "bus2"]), "E", "D")
    day = day.with_rules(battery_kwh=1000)
    spare = min(lowest_charge(day, rows) for _, rows in morning.groupby("vehicle"))
    day, out = day.with_rules(battery_kwh=1002 - spare), "bus0"
    homes = dict(zip(morning["vehicle"], morning["depot"], strict=True))
    plan = stovsp.replan(day, morning, "7:30", out_of_service=out, stress="hours=7-8 minutes=25")
    assert len(plan.orders) and not plan.found.past_limits
    frame = plan.to_frame()
    for vehicle, rows in frame[frame["vehicle"] != ""].groupby("vehicle"):
        assert set(rows["depot"]) == {homes[vehicle]}
        assert vehicle == out or lowest_charge(day, rows) >= -1e-6


@pytest.mark.parametrize(("kwh", "first"), [(100, ("A", "D")), (75, ("A", "B"))])
def test_a_swap_needs_the_charge_for_it(kwh, first):
    # With B, the other bus would drive 50 + 30 km. With D it drives 50 + 10.
    rows = [("A", 0, 60, 10), ("B", 70, 105, 30), ("C", 0, 50, 50), ("D", 100, 140, 10)]
    day = tiny_day(*(task(n, a, b, km=km) for n, a, b, km in rows), battery_kwh=kwh, kwh_per_km=1)
    day = replace(day, depots=(Depot("X"),))
    status = {"task_id": ["A"], "actual_start": [40]}
    plan = stovsp.replan(day, schedule_of("AB", "CD"), 45, pd.DataFrame(status))
    assert plan.schedule.blocks["V1"] == first


def test_a_dispatcher_refuses_batteries_by_name():
    day = with_batteries(bus_day(0))
    with pytest.raises(stovsp.InputError, match="dispatch does not simulate batteries"):
        stovsp.evaluate(day, day.current, operations={"dispatch": "forecast"})
