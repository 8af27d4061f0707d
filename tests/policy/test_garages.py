"""Garages and batteries, against an enumeration that shares no code with the solver."""

import math
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.problem.garages import Charger, Depot, VehicleType
from tests.driving import drive_together
from tests.helpers import (
    HEADER,
    all_schedules,
    blocks_of,
    random_day,
    read_rows,
    run_cli,
    task,
    tiny_day,
    write_files,
)


def electric_day(seed, tasks=6, plugs=None, places=None, **rules):
    """A minute of driving is a km and a kWh, and a minute of charging gives one."""
    rules = {"battery_kwh": 75, "kwh_per_km": 1, "deadhead_cost": 1} | rules
    day = random_day(seed, tasks, span=60 * tasks, **rules)
    km = {"km": np.maximum(day.tasks.length * 0.8, 1)}
    return replace(
        day,
        tasks=replace(day.tasks, columns=km),
        depots=(Depot("D", places), Depot("P")),
        chargers=(Charger("Q", 60, plugs), Charger("D", 60, plugs)),
    )


def cost_if_allowed(day, vehicles):
    """`vehicles` has the tasks, the garage, the calls and the top-up of each."""
    for depot in (each for each in day.depots if each.vehicles is not None):
        if sum(place == depot.place for _, place, *_ in vehicles) > depot.vehicles:
            return math.inf
    driven = drive_together(day, vehicles)
    return math.inf if None in driven else sum(day.rules.vehicle_cost + sum(e) for e in driven)


def best_by_enumeration(day):
    best, ways = math.inf, {}
    for blocks in sorted(all_schedules(day), key=len):
        if day.rules.vehicle_cost * len(blocks) > best:
            break
        for block in (b for b in map(tuple, blocks) if b not in ways):
            top_ups = ["", "Q", "D"] if day.rules.top_up else [""]
            calls = product(["", "Q", "D"], repeat=len(block))
            every = product([block], [d.place for d in day.depots], calls, top_ups)
            alone = {way: cost_if_allowed(day, [way]) for way in every}
            ways[block] = [(way, cost) for way, cost in alone.items() if cost < math.inf]
        for vehicles in product(*(ways[tuple(block)] for block in blocks)):
            if sum(cost for _, cost in vehicles) < best:
                best = min(best, cost_if_allowed(day, [way for way, _ in vehicles]))
    return best


def cost_of(day, plan):
    schedule = plan.schedule
    top_ups = schedule.top_up_at if day.rules.top_up else [""] * len(day.tasks)
    vehicles = [
        (run, depot, schedule.charge_at[run], top_ups[run[0]])
        for run in schedule.runs
        for (depot,) in [set(schedule.depot[run])]
    ]
    return cost_if_allowed(day, vehicles)


@pytest.mark.parametrize("limits", [{}, {"places": 1, "plugs": 1, "reserve_kwh": 5}], ids=str)
@pytest.mark.parametrize("diving", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_tiny_days_equal_enumeration(seed, diving, limits, monkeypatch):
    monkeypatch.setattr("stovsp.solvers.exact.diving._MOST_TASKS", 100 * diving)
    day = replace(electric_day(seed, **limits), scenarios=None)
    plan, best = stovsp.schedule(day), best_by_enumeration(day)
    assert cost_of(day, plan) == pytest.approx(best) and plan.lower_bound <= best + 1e-6
    result = stovsp.evaluate(day, plan)
    assert (result.figures["cost"], result.breaches) == (pytest.approx(best), [])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("top_up", [False, True])
def test_simpy_and_the_recursion_agree_with_queues_at_the_plugs(seed, top_up):
    rules = {"battery_kwh": 65, "reserve_cost": 7, "min_turn": seed % 2, "top_up": top_up}
    day = electric_day(seed, 14, plugs=1, **rules)
    day = replace(day, scenarios=day.scenarios.scaled(2, day.scenarios.source))
    plan = stovsp.schedule(day)
    kernel, simpy = (stovsp.evaluate(day, plan, engine=e).figures for e in ("kernel", "simpy"))
    assert kernel == pytest.approx(simpy) and kernel["charging_stops"] > 1
    assert kernel["lowest_charge_kwh"] >= -1e-6 and plan.lower_bound <= kernel["cost"]


@pytest.fixture
def shuttle(tmp_path):
    """Each trip takes 60 of 100 kWh. Between them there is an hour, and 20 minutes are needed."""
    return write_files(
        tmp_path / "day",
        tasks=HEADER[:-1] + ",km\nA,8:00,9:00,X,X,60\nB,10:00,11:00,X,X,60\n",
        chargers="place,kw,plugs\nX,60,1\n",
        depots="place\nX\n",
        delays="scenario,task_id,run_delay\n1,A,0\n1,B,0\n2,A,30\n2,B,0\n3,A,55\n3,B,0\n",
        day="battery_kwh = 100\nkwh_per_km = 1\n",
    )


@pytest.mark.parametrize("engine", ["kernel", "simpy"])
def test_a_late_bus_charges_less_and_then_leaves_late(shuttle, tmp_path, engine):
    assert run_cli("schedule", shuttle, "--out", tmp_path / "s.csv").code == 0
    first = read_rows(tmp_path / "s.csv")[0]
    told = [first[k] for k in ("depot", "charge_at", "charge_from", "charge_minutes")]
    assert told == ["X", "X", "9:00", "60.0"]
    found = run_cli("evaluate", shuttle, tmp_path / "s.csv", "--engine", engine, "--json").json
    # It ends with 40, 10 and 0 kWh, and in the last scenario leaves 15 minutes late.
    expected = {"lowest_charge_kwh": 50 / 3, "reserve_chance": 1 / 3, "charging_delay_minutes": 5}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["delay_minutes"] == pytest.approx((30 + 55 + 15) / 3)


@pytest.mark.parametrize("engine", ["kernel", "simpy"])
def test_a_bus_waits_for_the_plug_of_one_that_is_late(shuttle, tmp_path, engine):
    rows = "A,8:00,9:00,X,X,60\nB,9:20,11:00,X,X,60\nC,8:00,9:20,X,X,60\nD,9:40,11:00,X,X,60\n"
    delays = "scenario,task_id,run_delay\n1,A,12\n1,B,0\n1,C,0\n1,D,0\n"
    write_files(shuttle, tasks=HEADER[:-1] + ",km\n" + rows, delays=delays)
    write_files(tmp_path, s="vehicle,task_id,charge_at\n1,A,X\n1,B,\n2,C,X\n2,D,\n")
    result = stovsp.evaluate(shuttle, tmp_path / "s.csv", engine=engine)
    assert (result.figures["knock_on_minutes"], result.breaches) == (24, [])


def test_planning_on_delay_counts_the_cost_of_charging(shuttle):
    rules = {"vehicle_cost": 20}  # one bus costs 2 · 5 in delay, and may reach its reserve
    assert stovsp.schedule(shuttle, polish=True, rules=rules).schedule.vehicles == 1
    for dearer in ({"reserve_cost": 60}, {"delay_cost": 5}):
        assert stovsp.schedule(shuttle, rules=rules | dearer).schedule.vehicles == 1
        assert stovsp.schedule(shuttle, polish=True, rules=rules | dearer).schedule.vehicles == 2


def test_a_model_retiming_and_todays_limits_keep_these_rules_too(city_model):
    day = electric_day(1, 10, plugs=1)
    learned = stovsp.schedule(day, city_model)
    assert cost_of(day, learned) < math.inf
    today = replace(day, tasks=replace(day.tasks, current_vehicle=learned.schedule.vehicle_ids))
    allow = dict.fromkeys(("deadhead_minutes", "paid_hours", "longest_block_hours"), "100%")
    for rules in ({"retime": 3}, {"allow": allow}, {"allow": allow, "long_block_hours": 5}):
        plan = stovsp.schedule(today, policy="decay", rules=rules)
        assert not stovsp.evaluate(today, plan).breaches
        assert cost_of(day.moved(plan.schedule.shift), plan) < math.inf


def test_a_vehicle_goes_home_to_its_own_garage_and_the_runs_are_paid():
    day = tiny_day(task("A", 60, 120, "P", "Q"), points={"P": (0, 0), "Q": (30, 0), "N": (-4, 0)})
    near = replace(day, depots=(Depot("N"), Depot("Q"))).with_rules(deadhead_cost=1)
    figures = stovsp.evaluate(near, plan := stovsp.schedule(near)).figures
    assert list(plan.schedule.depot) == ["Q"]
    assert (figures["deadhead_minutes"], figures["paid_hours"]) == (30, 1.5)
    full = replace(near, depots=(Depot("N"), Depot("Q", 0)))
    assert stovsp.evaluate(full, stovsp.schedule(full)).figures["deadhead_minutes"] == 38


def test_the_plan_chooses_types_where_no_task_asks_for_one():
    rows = [task(name, 0, 60, km=km) for name, km in (("short", 40), ("long", 200))]
    types = VehicleType("electric", 100, 1), VehicleType("diesel")
    day = replace(tiny_day(*rows, type_vehicles={"diesel": 1}), vehicle_types=types)
    assert list(stovsp.schedule(day).schedule.vehicle_type) == ["electric", "diesel"]
    with pytest.raises(stovsp.NoSolutionError, match="task long on a full battery"):
        stovsp.schedule(day, rules={"type_vehicles": {"diesel": 0}})


def test_a_block_is_ended_before_it_is_too_far():
    rows = [task(name, at, at + 60, km=50) for name, at in (("A", 0), ("B", 60), ("C", 150))]
    plan = stovsp.schedule(tiny_day(*rows, max_block_km=100))
    assert (plan.schedule.vehicles, blocks_of(plan)) == (1, {("A", "B"), ("C",)})


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"day": "battery_kwh = 50\nkwh_per_km = 1"}, 3, "task A on a full battery"),
        ({"day": "max_block_km = 50"}, 3, "task A alone"),
        (
            {"depots": "place\nX\nG", "travel": "from,to,minutes\nG,X,5\nX,H,5", "day": ""},
            3,
            "G can",
        ),
        ({"depots": "place,vehicles\nX,0"}, 3, "depots"),
        ({"depots": "place,vehicles\nX,1", "chargers": "place,kw\nX,1"}, 3, "battery"),
        ({"depots": "place\nX\nXX"}, 2, "depots.csv, row 3: place 'XX'"),
        ({"depots": "place,vehicles\nX,1.5"}, 2, "depots.csv, row 2: vehicles '1.5'"),
        ({"chargers": "place,kw\nY,60"}, 2, "chargers.csv, row 2: place 'Y'"),
        ({"chargers": "place,kw\nX,-1"}, 2, "chargers.csv, row 2: kw '-1'"),
        ({"vehicle_types": "type,battery_kwh,reserve_kwh\ne,9,9"}, 2, "row 2: reserve_kwh '9'"),
        ({"tasks": HEADER[:-1] + ",km\nA,8:00,9:00,X,X,far\nB,9:00,9:30,X,X,1"}, 2, "row 2: km"),
        ({"day": "battery_kwh = 50"}, 2, "kwh_per_km"),
    ],
)
def test_what_cannot_be_done_is_named(shuttle, tmp_path, files, code, words):
    result = run_cli("schedule", write_files(shuttle, **files), "--out", tmp_path / "s.csv")
    assert result.code == code and words in result.err, result.err


@pytest.mark.parametrize(
    ("rows", "rules"),
    [
        ("1,A,X,\n1,B,X,", {"battery"}),
        ("1,A,X,X\n1,B,G,", {"depot"}),
        ("1,A,G,\n2,B,G,", {"depots"}),
        ("1,A,X,G\n1,B,X,", {"charge_at", "overlap", "battery"}),
    ],
)
def test_a_schedule_files_breaches_are_listed(shuttle, tmp_path, rows, rules):
    write_files(
        shuttle,
        depots="place,vehicles\nX,\nG,1",
        chargers="place,kw\nX,60\nG,60",
        travel="from,to,minutes,km\nG,X,35,1\nX,G,35,1",
    )
    write_files(tmp_path, s="vehicle,task_id,depot,charge_at\n" + rows)
    assert {each.rule for each in stovsp.evaluate(shuttle, tmp_path / "s.csv").breaches} == rules


def test_it_says_that_todays_blocks_would_run_flat(shuttle, tmp_path):
    rows = "A,8:00,9:00,X,X,60,1\nB,10:00,11:00,X,X,60,1\n"
    write_files(shuttle, tasks=HEADER[:-1] + ",km,current_vehicle\n" + rows)
    for battery, flat in ((100, True), (130, False)):
        said = run_cli("schedule", shuttle, "--battery-kwh", battery, "--out", tmp_path / "s.csv")
        assert ("could not be run on these batteries" in said.out) == flat


@pytest.mark.parametrize("limit", [{"max_block_km": 250}, {"max_block_hours": 7.5}])
def test_no_block_ends_for_nothing(limit):
    rows = [task(f"t{i}", 90 * i, 90 * i + 60, km=50) for i in range(10)]
    plan = stovsp.schedule(tiny_day(*rows, **limit))
    sizes = [len(block) for block in sorted(blocks_of(plan))]
    assert max(sizes) <= 5 and all(a + b > 5 for a, b in pairwise(sizes))


@pytest.mark.parametrize("diving", [True, False])
def test_top_ups_equal_enumeration_and_sometimes_pay(diving, monkeypatch, caplog):
    monkeypatch.setattr("stovsp.solvers.exact.diving._MOST_TASKS", 100 * diving)
    saved = []
    for seed in range(8):
        day = replace(electric_day(seed, 4, plugs=1, top_up=True), scenarios=None)
        x, y = day.places.points["Q"]
        far = day.places.points | {"F": (x + 30, y), "G": (x, y + 35)}
        day = replace(day, places=replace(day.places, points=far), depots=(Depot("F"), Depot("G")))
        plan, best = stovsp.schedule(day), best_by_enumeration(day)
        assert cost_of(day, plan) == pytest.approx(best) and plan.lower_bound <= best + 1e-6
        result = stovsp.evaluate(day, plan)
        assert (result.figures["cost"], result.breaches) == (pytest.approx(best), [])
        saved.append(best_by_enumeration(day.with_rules(top_up=False)) - best)
    assert min(saved) > -1e-6 and max(saved) > 1 and "time limit" not in caplog.text


@pytest.fixture
def far_garage(shuttle):
    """A trip takes 90 of 100 kWh, and the garage is 20 away, so each bus must top up at X."""
    return write_files(
        shuttle,
        tasks=HEADER[:-1] + ",km\nA,8:00,9:00,X,X,90\nB,10:00,11:00,X,X,90\n",
        depots="place\nG\n",
        travel="from,to,minutes,km\nG,X,15,20\nX,G,15,20\n",
        delays="scenario,task_id,run_delay\n1,A,50\n1,B,0\n",
    )


@pytest.mark.parametrize("engine", ["kernel", "simpy"])
def test_a_top_up_waits_for_the_plug_of_a_late_bus(far_garage, tmp_path, engine):
    write_files(far_garage, chargers="place,kw,plugs\nX,180,1\n")
    write_files(tmp_path, s="vehicle,task_id,top_up_at,charge_at\n1,A,X,X\n2,B,X,X\n")
    result = stovsp.evaluate(far_garage, tmp_path / "s.csv", engine=engine, rules={"top_up": True})
    # A's bus has the plug from 9:50 to 10:20. B's then takes the 10 kWh that it lacks.
    assert result.figures["knock_on_minutes"] == pytest.approx(20 + 10 / 3)
    assert (result.figures["charging_stops"], result.breaches) == (4, [])


def test_a_top_up_is_planned_only_if_allowed_and_is_read_back(far_garage, tmp_path):
    out = "--out", tmp_path / "s.csv"
    write_files(far_garage, chargers="place,kw,plugs\nX,180,1\n")
    refused = run_cli("schedule", far_garage, *out)
    assert refused.code == 3 and "battery" in refused.err
    assert run_cli("schedule", far_garage, "--top-up", "--retime", 2, *out).code == 0
    assert [row["top_up_at"] for row in read_rows(out[1])] == ["X", ""]
    assert not stovsp.evaluate(far_garage, out[1], rules={"top_up": True, "retime": 2}).breaches
    write_files(tmp_path, s="vehicle,task_id,top_up_at,charge_at\n1,A,X,X\n1,B,X,X\n")
    told = [each.detail for each in stovsp.evaluate(far_garage, out[1]).breaches]
    assert len(told) == 2 and "needs the rule" in told[0] and "first task" in told[1]


def test_a_long_gap_is_no_free_way_round_an_empty_run():
    """A then B, and C then D, drive 5 minutes empty. A then D would go by the garage instead."""
    rows = [
        task("A", 0, 60, "P", "P"), task("C", 0, 90, "Q", "Q"),
        task("B", 100, 300, "Q", "Q"), task("D", 130, 300, "P", "P"),
        task("late1", 500, 700, "R", "R"), task("late2", 730, 930, "R", "R"),
    ]  # fmt: skip
    points = {"P": (0, 0), "Q": (5, 0), "R": (0, 50)}
    plan = stovsp.schedule(tiny_day(*rows, points=points, pull_in_after=60, max_block_hours=6))
    assert {("A", "B"), ("C", "D")} < blocks_of(plan)


def two_buses_at_one_plug(gap):
    """Each comes in with 38 kWh of 100 and needs 62 more, 24 of them to finish its day."""
    times = {"a1": 480, "b1": 482, "a2": 540 + gap, "b2": 542 + gap}
    rows = [task(name, start, start + 60, "H", km=60) for name, start in times.items()]
    day = tiny_day(*rows, points={"H": (0, 0), "G": (2, 0)}, depot="G")
    day = day.with_rules(battery_kwh=100, kwh_per_km=1)
    return replace(day, chargers=(Charger("H", 372, 1),))


def test_a_bus_waits_for_a_plug():
    day = two_buses_at_one_plug(gap=25)
    plan = stovsp.schedule(day)
    calls = plan.to_frame().query("charge_at != ''")
    assert plan.schedule.vehicles == 2 and not stovsp.evaluate(day, plan).breaches
    assert sorted(zip(calls["charge_from"], calls["charge_minutes"], strict=True)) == [
        ("9:00", 10),
        ("9:10", 10),
    ]


def test_a_wait_that_leaves_too_little_charge_is_a_breach_of_the_plugs():
    # The first bus takes its whole 10 minutes, which leaves the second 2, and 12.4 kWh of the 24.
    rows = {
        "vehicle": [1, 1, 2, 2],
        "task_id": ["a1", "a2", "b1", "b2"],
        "charge_at": ["H", ""] * 2,
    }
    (breach,) = stovsp.evaluate(two_buses_at_one_plug(gap=10), pd.DataFrame(rows)).breaches
    assert breach.rule == "plugs" and "b1 to b2" in breach.detail and "11.6 kWh" in breach.detail


def far_from_the_garage(**rules):
    """The gap of 65 minutes is a long one, and the garage is 45 minutes away."""
    travel = {("A", "G"): 45, ("B", "G"): 10, ("A", "B"): 40}
    rows = task("t1", 360, 420, "B", "A", km=10), task("t2", 485, 540, "A", "B", km=10)
    travel |= {(b, a): minutes for (a, b), minutes in travel.items()}
    return tiny_day(*rows, travel=travel, depot="G", pull_in_after=60, speed_kmh=30, **rules)


@pytest.mark.parametrize("rules", [{}, {"battery_kwh": 300, "kwh_per_km": 1}], ids=str)
def test_a_bus_with_no_time_for_its_garage_stays_out(rules):
    day = far_from_the_garage(**rules)
    result = stovsp.evaluate(day, stovsp.schedule(day))
    assert (result.figures["blocks"], result.breaches) == (1, [])
    assert result.figures["paid_hours"] == pytest.approx(200 / 60)
    two_blocks = pd.DataFrame({"vehicle": 1, "block": ["x", "y"], "task_id": ["t1", "t2"]})
    (breach,) = stovsp.evaluate(day, two_blocks).breaches
    assert breach.rule == "garage_time" and "lacks 25 minutes" in breach.detail


def test_a_chosen_pull_in_leaves_time_for_the_turn():
    rows = task("A", 0, 100, "P"), task("B", 112, 212, "P")
    day = tiny_day(*rows, points={"P": (0, 0), "G": (5.5, 0)}, depot="G", max_block_hours=2)
    vehicles = [stovsp.schedule(day.with_rules(min_turn=t)).schedule.vehicles for t in (1, 2)]
    assert vehicles == [1, 2]


def test_retiming_counts_the_delay_from_charging():
    # After A the bus lacks 30 kWh and has 30 minutes, so A's 4 minutes late pass on to B.
    rows = task("A", 60, 120, "H", km=70), task("B", 150, 210, "H", km=60)
    day = tiny_day(*rows, delays={"run_delay": {"A": 4}}, depot="H", battery_kwh=100, kwh_per_km=1)
    day = replace(
        day, chargers=(Charger("H", 60),), places=replace(day.places, points={"H": (0, 0)})
    )
    fixed, moved = (stovsp.schedule(day, rules={"retime": most}) for most in (0, 2))
    knock_on = [stovsp.evaluate(day, plan).figures["knock_on_minutes"] for plan in (fixed, moved)]
    assert knock_on == pytest.approx([4, 0]) and moved.schedule.shift.tolist() == [-2, 2]
