"""Duties as a user meets them, on a day that is worked by hand."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import stovsp
from stovsp.drivers.work_rules import WorkRules
from stovsp.sources.files.day_writer import write_days
from tests.helpers import run_cli, task, tiny_day, write_files
from tests.studies import ROOT

STORED = ROOT / "tests" / "fixtures" / "format-1-duties"
DAY, DUTIES = STORED / "day", STORED / "duties.csv"


@pytest.fixture
def day(tmp_path):
    return shutil.copytree(DAY, tmp_path / "day")


def table(**duties):
    rows = [(duty, task) for duty, tasks in duties.items() for task in tasks.split()]
    return pd.DataFrame(rows, columns=["duty", "task_id"])


def test_the_stored_day_and_duties_give_the_cost_worked_by_hand():
    # 5:35 to 13:50 is 495, less 30 of unpaid rest. Half of 45 of overtime, a duty and a change.
    cost = 465 + 22.5 + 100 + 7
    checked, cut = stovsp.duties(DAY, check=DUTIES), stovsp.duties(DAY)
    assert checked.figures["cost"] == cut.figures["cost"] == cut.lower_bound == cost
    assert checked.figures["driving_hours"] == 6.5
    assert checked.breaches.empty
    stored = pd.read_csv(DUTIES, dtype=str, keep_default_na=False)
    assert cut.to_frame()[stored.columns].values.tolist() == stored.values.tolist()


def test_a_day_keeps_its_reliefs_when_it_is_written(tmp_path):
    day = stovsp.read_day(DAY)
    again = stovsp.read_day(write_days([day], tmp_path, overwrite=False)[0])
    assert (again.reliefs, again.driver_travel) == (day.reliefs, day.driver_travel)
    assert again.rules.work_rule == {"duty_cost": 100}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"max_spread": 494}, "a spread of 495 minutes, over 494"),
        ({"max_work": 464}, "465 minutes of work, over 464"),
        ({"max_driving": 389}, "390 minutes of driving"),
        ({"max_vehicle_changes": 0}, "1 change(s) of vehicle"),
        ({"max_driving_without_break": 259}, "260 minutes of driving without a full break"),
        ({"max_without_meal": 299}, "300 minutes without a meal"),
        ({"rested_from": 360, "first_rest_within": 154, "max_work": 500}, "not the rest"),
        ({"more_rest": 56, "more_rest_over": 400}, "55 minutes of rest"),
        ({"max_splits": 0, "split_from": 40}, "1 split(s)"),
    ],
)
def test_each_broken_rule_is_listed(changes, words):
    breaches = stovsp.duties(DAY, check=DUTIES, rules={"work_rule": changes}).breaches
    assert list(breaches["rule"]) == [next(iter(changes))]
    assert words in breaches["breach"][0]


def test_reliefs_travel_and_tasks_with_no_driver_are_checked():
    own = table(x="a1", y="a2 b2", z="a3 a4")
    breaches = stovsp.duties(DAY, check=own).breaches
    assert list(breaches["rule"]) == ["reliefs", "driver_travel", "uncovered"]
    assert "after task a1 at Far" in breaches["breach"][0]
    assert "task b1" in breaches["breach"][2]


def test_a_driver_stays_with_a_vehicle_that_may_not_be_left():
    plan = stovsp.duties(DAY, check=DUTIES, rules={"work_rule": {"max_unattended": 10}})
    attending = plan.to_frame().query("event == 'attend'")
    assert attending[["start", "end", "origin"]].values.tolist() == [["8:10", "8:40", "Hub"]]
    assert plan.figures["unpaid_rest_hours"] == 0


def test_an_empty_run_and_charging_are_work(tmp_path):
    write_files(
        tmp_path,
        tasks="task_id,start,end,origin,destination,km\na,6:00,7:00,X,Y,60\nb,9:00,10:00,X,X,60\n",
        travel="from,to,minutes,km\nY,C,10,5\nC,X,15,5\nY,X,20,8\n",
        chargers="place,kw\nC,120\n",
    )
    blocks = pd.DataFrame({"vehicle": "V", "task_id": ["a", "b"], "charge_at": ["C", ""]})
    rules = {"battery_kwh": 100, "kwh_per_km": 1, "pull_minutes": 0}
    plan = stovsp.duties(tmp_path, blocks, "austria", rules=rules)
    events = ["sign_on", "trip", "empty_run", "charging", "empty_run", "rest", "trip", "sign_off"]
    assert list(plan.to_frame()["event"]) == events
    assert plan.figures["driving_hours"] * 60 == pytest.approx(145)


@pytest.mark.parametrize(
    ("there", "gap", "is_work", "broken"),
    [
        ("X", 34, True, ["max_without_meal"]),  # 29 minutes are free
        ("X", 35, True, []),
        ("X", 30, False, []),
        ("Y", 6, True, ["driver_travel", "max_without_meal"]),  # a ride of 2, and then 5
        ("Y", 2, False, ["max_without_meal"]),
    ],
)
def test_taking_over_a_vehicle_may_be_work(tmp_path, there, gap, is_work, broken):
    write_files(
        tmp_path,
        tasks="task_id,start,end,origin,destination,current_vehicle\n"
        f"a,6:00,8:00,X,X,1\nb,8:{gap:02},11:00,{there},Y,2\n",
        driver_travel="from,to,minutes\nX,Y,2\nY,X,2\n",
    )
    changes = {"change_is_work": is_work, "max_without_meal": 200, "max_driving_without_break": 400}
    rules = {"pull_minutes": 0, "work_rule": changes}
    plan = stovsp.duties(tmp_path, None, "generic", check=table(x="a b"), rules=rules)
    assert list(plan.breaches["rule"]) == broken


def test_a_bus_with_no_time_for_the_garage_stays_out(tmp_path, caplog):
    write_files(
        tmp_path,
        tasks="task_id,start,end,origin,destination\na,6:00,7:00,Far,X\nb,7:15,8:00,Y,Y\n",
        travel="from,to,minutes\nX,Y,5\nFar,Y,45\n",
    )
    blocks = pd.DataFrame({"vehicle": "V", "task_id": ["a", "b"], "block": ["1", "2"]})
    work = stovsp.duties(tmp_path, blocks, "austria").to_frame()
    assert list(work["event"][1:-1]) == ["pull_out", "trip", "empty_run", "trip", "pull_in"]
    assert "'Far' and at 'Y', which are 45 minutes apart" in caplog.text


def test_what_would_have_no_effect_is_named(caplog):
    day = tiny_day(task("a", 360, 420, current_vehicle="V"))
    calls = pd.DataFrame({"vehicle": ["V"], "task_id": "a", "charge_at": "X"})
    rules = {"work_rule": {"max_unpaid": "none", "first_rest_within": 60}}
    stovsp.duties(day, calls, "generic", rules=rules)
    assert "first_rest_within has no effect, as rested_from is not set" in caplog.text
    assert "unpaid_margin" not in caplog.text  # the user took away what it needs
    assert "1 call(s) at chargers are left out" in caplog.text
    with pytest.raises(stovsp.InputError, match="no effort"):
        stovsp.duties(DAY, check=DUTIES, effort=1)


def test_the_command_writes_duties_that_it_reads_back(tmp_path):
    out = tmp_path / "duties.xlsx"
    cut = run_cli("duties", DAY, "--work-rules", "generic", "--out", out, "--json")
    checked = run_cli("duties", DAY, "--work-rules", "generic", "--check", out, "--json")
    assert json.loads(cut.out)["cost"] == json.loads(checked.out)["cost"]
    assert "No rule is broken" in run_cli("duties", DAY, "--check", DUTIES).out


def test_work_that_no_duty_can_cover_exits_with_3(tmp_path):
    out = tmp_path / "duties.csv"
    for rule in ("max_driving_without_break", "max_work"):
        outcome = run_cli("duties", DAY, "--work-rule", f"{rule}=125", "--out", out)
        assert outcome.code == 3
        assert "vehicle A from 5:50 at Yard to 8:10 at Hub (tasks a1 to a2)" in outcome.err
        assert f"({rule})" in outcome.err
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("reliefs.csv", "place\nHub\nHob\n", "reliefs.csv, row 3: place 'Hob'"),
        ("reliefs.csv", "place,change_minutes\nHub,-1\n", "row 2: change_minutes '-1'"),
        ("driver_travel.csv", "from,to,minutes\nHub,Moon,5\n", "row 2: to 'Moon'"),
        ("agreement.toml", "max_wrk = 5", "did you mean 'max_work'"),
        ("agreement.toml", "max_work = -5", "agreement.toml: max_work = -5"),
        ("agreement.toml", "driving_breaks = ['often']", "such as '2x20'"),
        ("agreement.toml", "max_driving_without_break = 200", "set driving_breaks too"),
        ("day.toml", "depot = 'Yard'", "--work-rules"),
        ("mine.csv", "duty,task_id\n1,a1\n2,a1\n", "mine.csv, row 3: task_id 'a1'"),
        ("mine.csv", "duty,task_id\n1,zz\n", "mine.csv, row 2: task_id 'zz'"),
    ],
)
def test_bad_input_exits_with_2(day, name, text, words):
    shutil.copy(DUTIES, day / "mine.csv")
    (day / name).write_text(text)
    outcome = run_cli("duties", day, "--check", day / "mine.csv")
    assert outcome.code == 2
    assert words in outcome.err


def test_every_work_rule_is_documented():
    text = (ROOT / "docs" / "duties.md").read_text("utf-8")
    assert [name for name in WorkRules.model_fields if f"`{name}`" not in text] == []


@pytest.mark.skipif("STOVSP_REAL_DATA" not in os.environ, reason="STOVSP_REAL_DATA is not set")
def test_both_checks_give_the_published_cost(tmp_path):
    from benchmarks.duty_instances import checked_cost, read_instance, write_day

    folder = Path(os.environ["STOVSP_REAL_DATA"], "duties")
    instance = read_instance(folder / "realistic_30_11.json.gz")
    best = pd.read_csv(folder / "realistic_30_11-best.csv", dtype=str)
    best["task_id"] = best["tour"] + "-" + best["start"]
    plan = stovsp.duties(write_day(instance, tmp_path / "day"), None, "austria", check=best)
    assert plan.figures["cost"] == checked_cost(instance, best) == 48731
    assert plan.breaches.empty
