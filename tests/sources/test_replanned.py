"""Schedules that drop tasks, let tasks leave late, and have vehicles with new names."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from stovsp.api.schedules import Plan, as_schedule
from stovsp.problem.day import Vehicle
from stovsp.problem.naming import named_after
from stovsp.problem.shifts import Transfer
from stovsp.problem.timetable import cancel_costs
from stovsp.solvers.prepared import PreparedDay
from tests.helpers import run_cli, schedule_of, task, tiny_day

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-1-replanned"
SCHEDULE = FOLDER / "schedule.csv"


@pytest.fixture(scope="module")
def day():
    return stovsp.read_day(FOLDER / "day")


def edited(task_id, /, **cells):
    table = pd.read_csv(SCHEDULE, dtype=str, keep_default_na=False)
    for column, text in cells.items():
        table.loc[table["task_id"] == task_id, column] = text
    return table


def test_all_that_names_a_task_goes_with_it():
    day = tiny_day(
        task("A", 0, 10, cancel_cost=7),
        task("B", 20, 30, "Y"),
        task("C", 40, 50),
        delays={"run_delay": {"A": 1, "B": 2, "C": 3}},
        outcomes={"start_delay": {"C": 4}},
        forced=[("A", "B")],
        forbidden=[("A", "C"), ("B", "C")],
        charger_kw={"X": 50, "Y": 50},
    )
    day = replace(day, transfers=(Transfer("A", "B", 1), Transfer("A", "C", 2)))
    rest = day.without(["B"])
    assert (list(rest.graph.ids), rest.forced, rest.forbidden) == (["A", "C"], (), (("A", "C"),))
    assert rest.scenarios.run_delay.tolist() == [[1], [3]]
    assert rest.outcomes.start_delay.tolist() == [[0], [4]]
    assert rest.transfers == (Transfer("A", "C", 2),)
    assert cancel_costs(rest.tasks, 9).tolist() == [7, 9]
    assert rest.without(["B"]) is rest
    with pytest.raises(InputError, match="every task is cancelled"):
        rest.without("AC")


def test_the_command_tells_of_both():
    out = run_cli("evaluate", FOLDER / "day", SCHEDULE).out
    assert "2 task(s) are cancelled: D, E." in out
    assert "2 task(s) are marked leaves_late, so 2 connection(s)" in out


def test_the_operation_prices_a_task_that_has_no_price_of_its_own(day):
    figures = stovsp.evaluate(day, SCHEDULE, operations={"cancel_cost": 40}).figures
    assert figures["cost"] == 2000 + 2 * 35 + 150 + 40
    # The simulator also gives up C, which would leave 17 minutes late.
    result = stovsp.evaluate(day, SCHEDULE, operations={"cancel_after": 15}, events=True)
    assert result.figures["cancellations"] == 3
    assert set(result.events.query("task_id == 'F'")["vehicle"]) == {"spare-1"}


@pytest.mark.parametrize(("task_id", "rule"), [("B", "overlap"), ("C", "min_turn")])
def test_only_a_marked_task_may_leave_late(day, task_id, rule):
    breaches = stovsp.evaluate(day, edited(task_id, leaves_late="no")).breaches
    assert [each.rule for each in breaches] == [rule]


def test_other_faults_and_the_whole_days_limits_still_count(day):
    fleet = Vehicle("V1", place="P"), Vehicle("V2", place="Q")
    assert not stovsp.evaluate(replace(day, vehicles=fleet), SCHEDULE).breaches
    stricter = replace(day, vehicles=fleet[:1], forbidden=(("A", "B"),))
    breaches = stovsp.evaluate(stricter, SCHEDULE).breaches
    assert [each.rule for each in breaches] == ["forbidden", "vehicles"]


@pytest.mark.parametrize(
    ("task_id", "cells", "words"),
    [
        ("D", {"cancelled": ""}, "row 6: vehicle '' is empty"),
        ("D", {"task_id": "Z"}, "row 6: task_id 'Z' is not a task of this day"),
        ("D", {"task_id": "A"}, "row 6: task_id 'A' is already in row 2"),
        ("B", {"leaves_late": "soon"}, "row 3: leaves_late 'soon' should be yes, no or blank"),
    ],
)
def test_a_faulty_row_is_named(day, task_id, cells, words):
    with pytest.raises(InputError, match=words):
        as_schedule(edited(task_id, **cells), day)


def test_a_row_with_a_vehicle_runs(day, caplog):
    assert as_schedule(edited("F", cancelled="yes"), day).cancelled == ("D", "E")
    assert "row 5: cancelled 'yes' is not obeyed" in caplog.text


def test_a_cancel_cost_is_checked():
    with pytest.raises(InputError, match="row 2: cancel_cost '-1' should be from 0"):
        stovsp.read_day(pd.DataFrame([task("A", "8:00", "9:00", cancel_cost=-1)]))


def test_what_needs_the_whole_timetable_refuses(day):
    with pytest.raises(InputError, match="cancelled or marked leaves_late"):
        stovsp.evaluate(day, SCHEDULE, lower_bound=True)
    with pytest.raises(InputError, match="cancelled or marked leaves_late"):
        stovsp.train([day], imitate=[SCHEDULE])


def test_a_plan_saves_it_in_every_form(day, tmp_path):
    day = replace(day, scenarios=day.outcomes)
    schedule = as_schedule(edited("A").assign(shift_minutes=0, block=[*"XXXY", "", ""]), day)
    plan = Plan(PreparedDay(day), schedule, "forecast")
    for name in ("plan.csv", "plan.xlsx"):
        plan.save(tmp_path / name)
        assert as_schedule(tmp_path / name, day) == schedule
    assert (tmp_path / "plan.csv").read_text().splitlines()[-1] == ",E,,9:40,10:10,0,P,Q,,,,,yes"
    assert (plan.against_today, plan.needed_shifts) == (None, {})
    assert len(plan.figure().data[-1].y) == 4
    plan.save(tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text("utf-8")
    for words in ("It drops 2 trips.", "50.0% are on time", "E, 9:40 from P", "that leave late"):
        assert words in page


def test_blocks_keep_their_ids_and_vehicles_their_names(day):
    day = day.with_rules(pull_in_after=60)
    earlier = replace(schedule_of("ABC", "DE", "F"), block_ids=[*"XXX", "B1", "B1", "Z"])
    named = named_after(day, as_schedule(edited("C", vehicle="spare-2"), day), earlier)
    assert named.blocks == {"X": ("A", "B"), "B1~2": ("C",), "Z": ("F",)}
    assert list(named.vehicle_ids) == ["V1", "V1", "spare-2", "spare-1"]
