"""Tasks that allow several types of vehicle, against an enumeration of blocks and their types."""

import math
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import stovsp
from stovsp.errors import InputError, NoSolutionError
from stovsp.problem.day import Vehicle
from stovsp.solvers.prepared import PreparedDay
from tests.driving import bus_day
from tests.helpers import (
    all_schedules,
    random_day,
    read_rows,
    reference_cost,
    reference_deadhead,
    run_cli,
    schedule_of,
    task,
    tiny_day,
    write_files,
)

TYPES = ("30", "40", "60")
CELLS = ("30", "40", "60", "40|60", "30|40", "*", "*")


def retyped(day, cells):
    return replace(day, tasks=replace(day.tasks, vehicle_type=np.array(cells, object)))


def will_do(day, run):
    """The types that do for all these tasks."""
    cells = [day.tasks.vehicle_type[u] for u in run]
    return [t for t in TYPES if all(cell == "*" or t in cell.split("|") for cell in cells)]


def within(most, types):
    return all(count <= most.get(name, math.inf) for name, count in Counter(types).items())


def typed_schedules(day):
    for blocks in all_schedules(retyped(day, [""] * len(day.tasks))):
        ways = product(*(will_do(day, block) for block in blocks))
        if any(within(day.rules.type_vehicles, types) for types in ways):
            yield blocks


def types_of(day, schedule):
    """Each vehicle's one type, which must do for all its tasks."""
    running, types = day.without(schedule.cancelled), {}
    for run in schedule.runs:
        (name,) = set(schedule.vehicle_type[run])
        assert {name or each for each in TYPES} <= set(will_do(running, run))
        types[schedule.vehicle_ids[run[0]]] = name
    return types


def mixed_day(seed, **rules):
    """Today's buses are of three types, and each trip allows its bus's type and often others."""
    day, rng = bus_day(seed, buses=9, trips=6, **rules), np.random.default_rng(seed)
    own = [TYPES[int(name[3:]) % 3] for name in day.tasks.current_vehicle]
    return retyped(day, [str(rng.choice([name, f"{name}|40", "*", "*"])) for name in own])


@pytest.mark.parametrize("most", [{}, {"30": 1, "40": 2, "60": 1}], ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_tiny_days_equal_enumeration(seed, most):
    day = random_day(seed, 7, types=CELLS, span=400, deadhead_cost=1, type_vehicles=most)
    day = replace(day, scenarios=None)
    costs = [1000 * len(each) + reference_deadhead(day, each) for each in typed_schedules(day)]
    if not costs:
        with pytest.raises(NoSolutionError, match="type"):
            stovsp.schedule(day, time_limit=0.3)
        return
    plan = stovsp.schedule(day)
    assert within(most, types_of(day, plan.schedule).values())
    result = stovsp.evaluate(day, plan)
    assert (result.figures["cost"], result.breaches) == (pytest.approx(min(costs)), [])


@pytest.mark.parametrize("seed", range(3))
def test_under_delay_the_plan_is_the_best_of_all(seed):
    day = random_day(seed, 6, types=CELLS, span=400, deadhead_cost=1)
    best = min(reference_cost(day, each, day.scenarios) for each in typed_schedules(day))
    plan = stovsp.schedule(day, policy="exact")
    assert reference_cost(day, plan.schedule.runs, day.scenarios) == pytest.approx(best)
    assert plan.lower_bound <= best + 1e-6
    types_of(day, stovsp.schedule(day, "city").schedule)


def in_a_row(*cells, **rest):
    rows = [task("ABC"[i], 60 * i, 60 * i + 30, vehicle_type=c) for i, c in enumerate(cells)]
    return tiny_day(*rows, **rest)


def test_a_whole_day_needs_one_type_though_each_two_tasks_share_one():
    day = in_a_row("40", "*", "60")
    (breach,) = stovsp.evaluate(day, schedule_of("ABC")).breaches
    assert breach.rule == "vehicle_type" and breach.detail.startswith("A to C")
    assert stovsp.schedule(day).schedule.vehicles == 2


def test_todays_blocks_are_chained_only_where_one_type_does_for_all():
    day = in_a_row("40", "*", "60", chain_blocks=True)
    day = replace(day, tasks=replace(day.tasks, current_vehicle=day.tasks.ids))
    prepared = PreparedDay(day)
    assert prepared.today.vehicles == 2 and prepared.breaches(prepared.today) == []


def test_listed_vehicles_have_their_own_types():
    day = in_a_row("40|60", "*", "60|30", vehicles=[Vehicle("V1", "40"), Vehicle("long", "60")])
    assert types_of(day, stovsp.schedule(day).schedule) == {"long": "60"}
    assert [b.rule for b in stovsp.evaluate(day, schedule_of("ABC")).breaches] == ["vehicle_type"]
    with pytest.raises(InputError, match=r"vehicle_type .* starting places of vehicles\.csv"):
        stovsp.schedule(replace(day, vehicles=(Vehicle("V1", "60", "X"),)))


def test_a_blank_is_a_type_of_its_own_until_a_rule_says_otherwise(tmp_path):
    header = "task_id,start,end,origin,destination,route,current_vehicle,vehicle_type\n"
    rows = "A,8:00,9:00,X,X,12,bus,{}\nB,9:00,10:00,X,X,14,bus,\n"
    marked = write_files(tmp_path / "marked", tasks=header + rows.format("40ft"))
    plain, out = write_files(tmp_path / "plain", tasks=header + rows.format("")), tmp_path / "s.csv"
    as_stored = run_cli("schedule", marked, "--out", out, "--json")
    assert as_stored.json["vehicles"] == 2 and "--default-type '*'" in as_stored.err
    for day, *option in ((marked, "--default-type", "*"), (plain, "--route-types", "12=40ft")):
        assert run_cli("schedule", day, *option, "--out", out, "--json").json["vehicles"] == 1
        assert [row["vehicle_type"] for row in read_rows(out)] == ["40ft", "40ft"]
        assert run_cli("evaluate", day, out, *option, "--json").json["breaches"] == []


def test_a_type_of_bus_is_still_a_bus_and_no_tram():
    modes = {"A": "bus", "B": "bus", "C": "tram"}
    rows = [
        task(t, 60 * i, 60 * i + 9, route=t, vehicle_type=modes[t]) for i, t in enumerate(modes)
    ]
    plan = stovsp.schedule(tiny_day(*rows, route_types={"A": "60ft"}))
    assert plan.schedule.vehicle_type.tolist() == ["60ft", "60ft", "tram"]


def test_no_worse_needs_no_more_of_a_type_than_today():
    """To trade B for D would spare B the delay of A, but both buses would have to be long."""
    rows = [
        task("A", 0, 60, route="long", current_vehicle="1"),
        task("B", 60, 90, route="long", current_vehicle="1"),
        task("C", 0, 40, route="other", current_vehicle="2"),
        task("D", 80, 90, route="other", current_vehicle="2"),
    ]
    rules = {"route_types": {"long": "60ft"}, "allow": {"route_changes": "2"}}
    day = tiny_day(*rows, delays={"run_delay": {"A": 15}}, **rules)
    assert stovsp.schedule(day).against_today.changed == 0
    more = stovsp.schedule(day, rules={"type_vehicles": {"60ft": 2}})
    assert more.against_today.changed == 2 and set(more.schedule.vehicle_type) == {"60ft"}


@pytest.mark.parametrize("seed", range(2))
def test_plans_within_todays_limits_and_suggestions_keep_the_types(seed):
    day = mixed_day(seed, no_worse=True, type_vehicles=dict.fromkeys(TYPES, 3))
    for plan in (stovsp.schedule(day, time_limit=0.3), stovsp.suggest(day).accept()):
        assert plan.against_today.changed
        assert within(day.rules.type_vehicles, types_of(day, plan.schedule).values())


@pytest.mark.parametrize("seed", range(3))
def test_on_the_day_each_vehicle_keeps_its_type(seed):
    day = mixed_day(seed, type_vehicles=dict.fromkeys(TYPES, 3))
    morning = stovsp.schedule(day, policy="current")
    had = types_of(day, morning.schedule)
    plan = stovsp.replan(day, morning, "7:30", out_of_service="bus0", stress="hours=7-8 minutes=25")
    assert len(plan.orders) and types_of(day, plan.schedule).items() <= had.items()


def test_tasks_that_need_a_scarce_type_are_gathered_with_no_time_to_search(monkeypatch):
    monkeypatch.setattr("stovsp.solvers.exact.diving._MOST_TASKS", 0)
    day = bus_day(0, buses=20, trips=8, type_vehicles={"60": 4})
    scarce = np.isin(day.tasks.current_vehicle, ["bus0", "bus1", "bus2", "bus3"])
    day = retyped(day, np.where(scarce, "60", "*"))
    schedule = stovsp.schedule(day, time_limit=0.01).schedule
    assert schedule.vehicles <= 20 and within({"60": 4}, types_of(day, schedule).values())
