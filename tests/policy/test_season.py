"""Which days of a season share a plan, and what becomes of the plans when a day fails."""

from dataclasses import fields, replace
from pathlib import Path

import pytest

import stovsp
from stovsp.problem.day import Day, Vehicle
from stovsp.problem.garages import Charger, Depot, VehicleType
from stovsp.problem.places import Places
from stovsp.problem.practices import Practices
from stovsp.problem.reliefs import Relief, Ride
from stovsp.problem.shifts import Transfer
from stovsp.study.repeats import planning_key
from tests.helpers import HEADER, read_rows, run_cli, task, tiny_day, write_files

TWO_AT_ONCE = HEADER + "a,6:00,7:00,X,X\nb,6:00,7:00,X,X\n"


def shuttle(name, date, **rules):
    """Each trip takes 60 of 100 kWh, so one bus runs both only if it charges between them."""
    trips = task("A", 0, 60, km=60, date=date), task("B", 120, 180, km=60, date=date)
    return tiny_day(*trips, name=name, date=date, battery_kwh=100, kwh_per_km=1, **rules)


def test_dates_whose_chargers_differ_have_their_own_plans():
    plugged = (Charger("X", 60),)
    days = [
        replace(shuttle("mon", "2026-03-16"), chargers=plugged),
        shuttle("tue", "2026-03-17"),
        replace(shuttle("wed", "2026-03-18"), chargers=plugged),
    ]
    season = stovsp.schedule_season(days)
    assert season.days == [["mon", "wed"], ["tue"]]
    assert season.to_frame()["vehicles"].tolist() == [1, 2]
    assert stovsp.evaluate(days[1], season.plans[1]).breaches == []


def test_all_of_a_day_but_its_name_and_outcomes_tells_it_apart():
    day = shuttle("mon", "2026-03-16")
    other = tiny_day(task("A", 0, 50), delays={"run_delay": {"A": 1}}, min_turn=1)
    changes = {
        "name": "tue",
        "outcomes": other.scenarios,
        "tasks": other.tasks,
        "rules": other.rules,
        "scenarios": other.scenarios,
        "places": Places(km={("X", "Y"): 1}),
        "forced": (("A", "B"),),
        "forbidden": (("A", "B"),),
        "vehicles": (Vehicle("1"),),
        "transfers": (Transfer("A", "B", 1),),
        "depots": (Depot("X"),),
        "chargers": (Charger("X", 60),),
        "vehicle_types": (VehicleType("diesel"),),
        "found": Practices((("A", "B"),), frozenset(), {}),
        "published": other.tasks,
        "used_blocks": ("7",),
        "reliefs": (Relief("X"),),
        "driver_travel": (Ride("X", "Y", 5),),
        "todays_types": {"40ft": 1},
        "inputs": frozenset([Path("tasks.csv")]),
    }
    assert changes.keys() == {each.name for each in fields(Day)}
    keys = {part: planning_key(replace(day, **{part: new}), None) for part, new in changes.items()}
    alike = [part for part in keys if keys[part] == planning_key(day, None)]
    assert alike == ["name", "outcomes", "used_blocks", "todays_types", "inputs"]


def test_a_rule_set_to_its_default_differs_from_one_left_to_the_model():
    model = stovsp.read_model("city").model_copy(update={"rules": {"min_turn": 30}})
    trips = task("A", 0, 60), task("B", 70, 90)
    days = [tiny_day(*trips, name="left"), tiny_day(*trips, name="set", min_turn=0)]
    season = stovsp.schedule_season(days, model, "deterministic")
    assert season.to_frame()["vehicles"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ("max_vehicles = 1", 3, "tue: 2 vehicles are needed"),
        ("no_worse = true", 2, "tue: "),
    ],
)
def test_a_day_that_fails_is_named_and_the_others_are_written(tmp_path, rule, code, words):
    for name, text in {"mon": "", "tue": rule, "wed": "min_turn = 5"}.items():
        write_files(tmp_path / "days" / name, tasks=TWO_AT_ONCE, day=f"format = 1\n{text}\n")
    result = run_cli("schedule", tmp_path / "days", "--out", tmp_path / "plans")
    assert result.code == code and words in result.err
    assert sorted(path.name for path in (tmp_path / "plans").iterdir()) == ["mon.csv", "wed.csv"]
    assert len(read_rows(tmp_path / "plans" / "wed.csv")) == 2


def test_the_error_holds_the_plans_of_the_other_days():
    days = [shuttle("mon", "2026-03-16", max_vehicles=1), shuttle("tue", "2026-03-17")]
    with pytest.raises(stovsp.NoSolutionError, match=r"^mon: ") as caught:
        stovsp.schedule_season(days, time_limit=1)
    assert caught.value.season.days == [["tue"]]
