"""`replan` on cases worked by hand, and against enumeration."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.problem.day import Vehicle
from stovsp.problem.garages import Depot
from tests.helpers import (
    HEADER,
    read_rows,
    run_cli,
    schedule_of,
    task,
    tiny_day,
    travel_minutes,
    write_files,
)

# V1 runs A then B, and V2 runs C then D. All are at one place.
TASKS = task("A", 0, 60), task("B", 70, 105), task("C", 0, 50), task("D", 100, 140)
PLAN = schedule_of("AB", "CD")


def status(**rows):
    """As `status(A={"actual_start": 40})`, in minutes."""
    return pd.DataFrame([{"task_id": name, **row} for name, row in rows.items()])


def work(plan):
    return {name: "".join(tasks) for name, tasks in plan.schedule.blocks.items()}


def shuttle(vehicles=2, trips=8, **rest):
    """Each bus runs P to Q and back, 25 minutes a trip and one every 30. Bus k is 10·k behind."""
    rows, blocks = [], []
    for bus in range(vehicles):
        blocks.append([f"{'abc'[bus]}{trip}" for trip in range(trips)])
        for trip, name in enumerate(blocks[-1]):
            start = 360 + 10 * bus + 30 * trip
            own = rest.get("columns", {}).get(name, {})
            rows.append(task(name, start, start + 25, *("PQ", "QP")[trip % 2], route="1", **own))
    rest.pop("columns", None)
    travel = {("P", "Q"): 20, ("Q", "P"): 20}
    return tiny_day(*rows, travel=travel, **rest), schedule_of(*blocks)


def test_a_late_vehicle_swaps_with_one_that_is_waiting():
    # A left at 40 and is in at 100, which would start B 30 late. V2 is free, and D is due at 100.
    plan = stovsp.replan(tiny_day(*TASKS), PLAN, 45, status(A={"actual_start": 40}))
    assert work(plan) == {"V1": "AD", "V2": "CB"}
    orders = plan.orders[["change", "vehicle", "task_id", "decide_by", "minutes_saved"]]
    assert orders.values.tolist() == [[1, "V2", "B", "1:00", 30], [1, "V1", "D", "1:30", 0]]
    assert [side["knock_on_minutes"] for side in plan.figures.values()] == [30, 0]


@pytest.mark.parametrize(
    ("rules", "swaps"),
    [
        ({"change_cost": 29}, True),  # two changes, against 30 minutes at 2
        ({"change_cost": 31}, False),
        ({"notice_minutes": 34}, True),  # B leaves at 79, which saves 21 for 20
        ({"notice_minutes": 36}, False),
    ],
)
def test_a_swap_is_made_only_where_it_pays_and_is_allowed(rules, swaps):
    plan = stovsp.replan(tiny_day(*TASKS), PLAN, 45, status(A={"actual_start": 40}), rules=rules)
    assert bool(len(plan.orders)) == swaps and not plan.schedule.cancelled


@pytest.mark.parametrize(("limit", "first"), [(35, "AD"), (34, "A")])
def test_a_block_ends_no_later_than_its_limit(limit, first):
    # V1 was to end at 105, and with D it ends at 140. Or V2 runs both, and ends 5 minutes late.
    late = status(A={"actual_start": 40})
    plan = stovsp.replan(tiny_day(*TASKS), PLAN, 45, late, rules={"max_overrun": limit})
    assert work(plan)["V1"] == first and not plan.schedule.cancelled


@pytest.mark.parametrize(
    "day",
    [
        tiny_day(*TASKS, forced=[("A", "B")]),
        tiny_day(*TASKS, forbidden=[("C", "B")]),
        tiny_day(*TASKS[:2], *(row | {"vehicle_type": "tram"} for row in TASKS[2:])),
    ],
)
def test_types_and_forced_connections_hold(day):
    assert stovsp.replan(day, PLAN, 45, status(A={"actual_start": 40})).schedule == PLAN


@pytest.mark.parametrize("rules", [{"keep_end_places": True}, {"end_at": {"V1": "Y"}}])
def test_an_aircraft_ends_the_day_where_it_must(rules):
    day = tiny_day(TASKS[0], task("B", 70, 100, "X", "Y"), *TASKS[2:])
    late = status(A={"actual_start": 40})
    assert len(stovsp.replan(day, PLAN, 45, late).orders) == 2
    assert stovsp.replan(day, PLAN, 45, late, rules=rules).schedule == PLAN


def test_nothing_changes_where_nothing_is_late():
    # A swap would save paid hours here, and that is no reason to call the drivers.
    day = tiny_day(*TASKS[:3], task("D", 60, 65), hour_cost=1e5)
    for reported in (None, status(A={"actual_start": 5})):
        plan = stovsp.replan(day, PLAN, 30, reported)
        assert work(plan) == {"V1": "AB", "V2": "CD"}


def test_an_expected_start_is_a_delay_of_its_own_only_if_the_vehicle_does_not_explain_it():
    day, left = tiny_day(*TASKS, time_unit="minutes"), {"actual_start": 40}
    explained = stovsp.replan(day, PLAN, 45, status(A=left, B={"expected_start": 100}))
    held = stovsp.replan(day, PLAN, 45, status(A=left, B={"expected_start": 110}))
    assert (len(explained.orders), len(held.orders)) == (2, 0)


def test_a_closed_road_is_written_as_a_stress_or_as_an_assumption():
    day = tiny_day(TASKS[0] | {"route": "12"}, *TASKS[1:])
    line = "route=12 hours=0-1 minutes=40"
    assert work(stovsp.replan(day, PLAN, 10, stress=line)) == {"V1": "AD", "V2": "CB"}
    assert work(stovsp.replan(day, PLAN, 10, rules={"assume": [line]})) == {"V1": "AD", "V2": "CB"}


def test_a_spare_takes_the_work_of_a_vehicle_that_is_out():
    day, planned = shuttle()
    plan = stovsp.replan(day, planned, "6:40", out_of_service="V1", operations={"spares": 1})
    assert plan.schedule.blocks["spare-1"] == tuple(f"a{trip}" for trip in range(2, 8))
    assert plan.figures["after"]["knock_on_minutes"] == 0 and len(plan.orders) == 1


def test_a_listed_vehicle_with_no_work_is_a_spare_of_its_own_type():
    fleet = [Vehicle("V1"), Vehicle("V2"), Vehicle("tram-1", "tram"), Vehicle("bus-9")]
    day, planned = shuttle()
    day = stovsp.Day(day.name, day.tasks, day.rules, day.places, vehicles=tuple(fleet))
    plan = stovsp.replan(day, planned, "6:40", out_of_service="V1")
    assert set(plan.schedule.blocks) == {"V1", "V2", "bus-9"}


def test_with_no_price_on_dropping_every_trip_runs_and_the_result_is_a_schedule(tmp_path):
    day, planned = shuttle(3, 12)
    plan = stovsp.replan(day, planned, "6:40", out_of_service=["V1"])
    assert not plan.schedule.cancelled and plan.schedule.blocks["V1"] == ("a0", "a1")
    plan.save(tmp_path / "new.csv")
    scored = stovsp.evaluate(day, tmp_path / "new.csv")
    assert not scored.breaches
    assert scored.figures["knock_on_minutes"] == plan.figures["after"]["knock_on_minutes"]
    again = stovsp.replan(day, tmp_path / "new.csv", "7:40", out_of_service=["V1"])
    assert again.figures["after"]["knock_on_minutes"] <= scored.figures["knock_on_minutes"]


@pytest.mark.parametrize("trips", [6, 14])  # few enough to solve exactly, and too many
def test_the_trips_that_matter_least_are_dropped_in_round_trips(trips):
    dear = {f"a{trip}": {"cancel_cost": 500} for trip in range(trips)}
    day, planned = shuttle(2, trips, columns=dear)
    plan = stovsp.replan(day, planned, "6:41", rules={"out_of_service": "V1", "cancel_cost": 40})
    dropped = plan.dropped
    assert sorted(dropped["task_id"]) == sorted(f"b{trip}" for trip in range(2, trips))
    assert sorted(dropped["origin"]) == sorted(dropped["destination"])
    assert stovsp.evaluate(day, plan).figures["cancellations"] == trips - 2


def test_a_limit_on_overruns_drops_what_cannot_be_run_in_time():
    day, planned = shuttle(3, 12, max_overrun=15)
    plan = stovsp.replan(day, planned, "6:40", out_of_service="V1")
    assert 0 < len(plan.dropped) <= 10 and plan.figures["after"]["overrun_minutes"] <= 15
    assert not plan.found.past_limits


def test_a_vehicle_that_comes_back_goes_on_with_its_work():
    day, planned = shuttle()
    plan = stovsp.replan(
        day, planned, "6:40", out_of_service="V1 until 8:00", operations={"cancel_cost": 40}
    )
    assert plan.schedule.cancelled == ("a2", "a3") and plan.schedule.blocks["V1"][2] == "a4"


def test_a_cancelled_flight_takes_its_return_with_it():
    rows = [task(f"f{k}", 100 * k, 100 * k + 60, *("PQ", "QP")[k % 2]) for k in range(6)]
    planned = schedule_of([row["task_id"] for row in rows])
    plan = stovsp.replan(tiny_day(*rows), planned, 150, status(f2={"cancelled": "yes"}))
    assert plan.dropped[["task_id", "why"]].values.tolist() == [
        ["f2", "cancelled in the status"],
        ["f3", "no vehicle"],
    ]


def test_the_empty_run_past_a_cancelled_trip_is_an_order():
    day, planned = shuttle()
    plan = stovsp.replan(day, planned, "6:40", status(a2={"cancelled": "yes"}))
    assert plan.orders[["vehicle", "task_id", "after_task"]].values.tolist() == [["V1", "a3", "a1"]]


LINE = task("A", 420, 450), task("B", 460, 490), task("C", 500, 530), task("D", 420, 450)
SPARE = {"spares": 1}


def test_the_connection_over_a_cancelled_task_keeps_the_rules():
    day = tiny_day(*LINE, forbidden=[("A", "C")])
    plan = stovsp.replan(day, schedule_of("ABC", "D"), "7:10", status(B={"cancelled": "yes"}))
    assert work(plan) == {"V1": "A", "V2": "DC"}


def test_a_forced_connection_does_not_wait_for_a_vehicle_that_is_away():
    day, away = tiny_day(*LINE[:3], forced=[("A", "B")]), "V1 until 14:00"
    plan = stovsp.replan(day, schedule_of("ABC"), "7:10", out_of_service=away, operations=SPARE)
    assert work(plan) == {"V1": "A", "spare-1": "BC"}


def test_a_spare_comes_from_the_nearest_garage_with_room():
    travel = {pair: far for g, far in (("G", 60), ("H", 10)) for pair in ((g, "X"), ("X", g))}
    day = replace(tiny_day(*LINE[:3], travel=travel), depots=(Depot("G", 5), Depot("H", 5)))
    morning = stovsp.schedule(tiny_day(*LINE[:3])).to_frame().assign(depot="H")
    plan = stovsp.replan(day, morning, "7:25", out_of_service="V1", operations=SPARE)
    assert set(plan.schedule.depot) == {"H"} and plan.figures["after"]["knock_on_minutes"] == 0


def test_the_only_vehicle_may_be_out_and_the_day_planned_again_twice():
    given = {"out_of_service": "V1", "operations": SPARE}
    plan = stovsp.replan(tiny_day(*LINE[:3]), schedule_of("ABC"), "6:00", **given)
    assert work(stovsp.replan(plan.day, plan, "6:30", **given)) == {"spare-1": "ABC"}


def test_cancel_after_goes_by_the_start():
    given = {"stress": "hours=8-9 minutes=20", "operations": {"cancel_after": 15}}
    assert not stovsp.replan(
        tiny_day(*LINE[:3]), schedule_of("ABC"), "7:10", **given
    ).schedule.cancelled


def test_a_vehicle_that_took_another_s_task_goes_on_with_that_day():
    reported = status(B={"actual_start": 70, "vehicle": "V2"})
    assert work(stovsp.replan(tiny_day(*TASKS), PLAN, 75, reported)) == {"V1": "AD", "V2": "CB"}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"out_of_service": "V3"}, "'V3' is no vehicle"),
        ({"status": status(Z={"actual_start": 1})}, "row 2.*'Z'"),
        ({"status": status(A={"actual_start": 30, "actual_end": 20})}, "row 2"),
        ({"status": status(A={"expected_end": 99}, B={"actual_start": 70})}, "A has not left"),
        ({"operations": {"swap_after": 5}}, "swap_after is for a simulated day"),
        ({"operations": {"dispatch": "learned"}}, "train DAYS --dispatch learned"),
        ({"rules": {"end_at": {"V1": "Z"}}}, "end_at: no task is at 'Z'"),
    ],
)
def test_bad_input_is_named(given, words):
    with pytest.raises(stovsp.InputError, match=words):
        stovsp.replan(tiny_day(*TASKS), PLAN, 75, **given)


def random_case(seed):
    """Three vehicles, each on a first task that ends late, with two more to come."""
    rng = np.random.default_rng(seed)
    rows, blocks, ends = [], [], {}
    for vehicle in range(3):
        blocks.append([f"v{vehicle}t{k}" for k in range(3)])
        start = float(rng.uniform(0, 5))
        for name in blocks[-1]:
            end = start + float(rng.uniform(20, 40))
            rows.append(task(name, start, end, *map(str, rng.choice(list("PQ"), 2))))
            ends[name], start = end, end + float(rng.uniform(8, 25))
    day = tiny_day(*rows, travel={("P", "Q"): 7, ("Q", "P"): 7}, pull_minutes=0, change_cost=6)
    late = {block[0]: round(ends[block[0]] + rng.exponential(30)) for block in blocks}
    return day, blocks, late


def cost_of(day, blocks, planned, late, now):
    """Knock-on at 2 a minute and changes at 6, with none of the package's own arithmetic."""
    tasks, cost = day.tasks, 0.0
    before = {v: u for block in planned for u, v in pairwise(block)}
    for block, own in zip(blocks, planned, strict=True):
        clock = late[block[0]]
        for a, b in pairwise(block):
            u, v = tasks.index[a], tasks.index[b]
            ready = clock + travel_minutes(day, tasks.destination[u], tasks.origin[v])
            start = max(ready, tasks.start[v], now + 10 * (b not in own))
            cost += 2 * (start - tasks.start[v]) + 6 * (before[b] != a)
            clock = start + tasks.length[v]
    return cost


@pytest.mark.parametrize("seed", range(12))
def test_on_a_tiny_day_it_equals_enumeration(seed):
    day, planned, late = random_case(seed)
    starts = dict(zip(day.tasks.ids, day.tasks.start, strict=True))
    reported = status(**{t: {"actual_start": starts[t], "expected_end": late[t]} for t in late})
    out = ["V3"] * (seed % 3 == 0)
    plan = stovsp.replan(day, schedule_of(*planned), 20, reported, out_of_service=out)
    to_come = [name for name in day.tasks.ids if name not in late]
    every = [
        [
            [own[0], *(t for t, k in zip(to_come, who, strict=True) if k == i)]
            for i, own in enumerate(planned)
        ]
        for who in product(range(3 - len(out)), repeat=len(to_come))
    ]
    found = [plan.schedule.blocks[f"V{i + 1}"] for i in range(3)]
    least = min(cost_of(day, blocks, planned, late, 20) for blocks in every)
    assert cost_of(day, found, planned, late, 20) == pytest.approx(least, abs=0.05)


def test_the_command_lists_its_orders_and_writes_a_schedule_that_evaluate_takes(tmp_path):
    folder = write_files(
        tmp_path / "day",
        tasks=HEADER + "A,6:00,7:00,X,X\nB,7:10,7:45,X,X\nC,6:00,6:50,X,X\nD,7:40,8:20,X,X\n",
    )
    write_files(
        tmp_path,
        plan="vehicle,task_id\nV1,A\nV1,B\nV2,C\nV2,D\n",
        status="Task ID;Actual start\nA;400\n",
    )
    given = folder, tmp_path / "plan.csv", "--at", "6:45", "--status", tmp_path / "status.csv"
    result = run_cli("replan", *given, "--out", tmp_path / "new.csv")
    assert "With 1 change (2 orders), knock-on goes from 30 to 0 minutes." in result.out
    rows = [(row["vehicle"], row["task_id"]) for row in read_rows(tmp_path / "new.csv")]
    assert sorted(rows) == [("V1", "A"), ("V1", "D"), ("V2", "B"), ("V2", "C")]
    assert run_cli("evaluate", folder, tmp_path / "new.csv", "--json").json["breaches"] == []
    assert run_cli("replan", *given, "--out", tmp_path / "plan.csv").code == 2
