"""The result by route, and the sheets of a plan's workbook, on a day worked by hand."""

import json
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import stovsp
from stovsp.api.schedules import Plan, as_schedule
from stovsp.api.season import Season
from stovsp.problem.naming import named_schedule
from stovsp.report.routes import routes_in_words
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.files.writer import write_tables
from tests.helpers import schedule_of, task, tiny_day, worked_example


def plan_of(day, *blocks, **columns):
    schedule = replace(schedule_of(*blocks).on(day.tasks), **columns)
    return Plan(PreparedDay(day), named_schedule(day, schedule), "test")


def crossed(over=(20, 20), routes=("7", "=9", "7", "=9"), names=("",) * 4):
    """A runs 20 over, and holds up C by 15. If D follows A in C's place, it is held up by 5."""
    times = (420, 480), (425, 450), (485, 540), (495, 560)
    rows = [
        task(name, *when, route=route, route_name=shown, current_vehicle=block)
        for name, when, route, shown, block in zip(
            "ABCD", times, routes, names, ["101", "102"] * 2, strict=True
        )
    ]
    return tiny_day(*rows, delays={"run_delay": {"A": over}}, pull_in_after=60)


def sheets_of(plan, path):
    plan.save(path)
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def records(rows, *names):
    return [tuple(row[rows[0].index(name)] for name in names) for row in rows[1:]]


def test_each_route_is_set_against_today():
    against = plan_of(crossed(), "AD", "BC").against_today
    names = ["route", "knock_on_today", "knock_on_plan", "lateness_today", "lateness_plan"]
    assert against.by_route[names].values.tolist() == [["7", 15, 0, 35, 20], ["=9", 0, 5, 0, 5]]
    assert routes_in_words(against) == [
        "Route 7 saves more than the whole plan does: its knock-on falls from 15.0 to 0.0 minutes "
        "a day.",
        "Later than today: route =9 by 5.0 minutes a day.",
    ]
    listed = json.loads(json.dumps(against.to_dict(), allow_nan=False))["by_route"]
    assert [(row["lateness_low"], row["verdict"]) for row in listed] == [
        (None, "better"),
        (None, "worse"),
    ]


def test_a_rise_that_chance_explains_is_not_named():
    # D is held up by 1 minute in one scenario of four, and C is spared 10 or 11 in each.
    against = plan_of(crossed([15, 15, 15, 16]), "AD", "BC").against_today
    assert against.by_route["lateness_difference"].tolist() == [-10.25, 0.25]
    assert routes_in_words(against)[1] == "No route gets later by more than chance explains."


def test_routes_that_share_a_name_are_told_apart():
    against = plan_of(crossed([15], ["bus", "tram"] * 2, ["1"] * 4), "AD", "BC").against_today
    assert routes_in_words(against)[0].startswith("All of the saving is on route 1 [bus], where")


def test_nothing_is_said_with_no_routes_no_delays_or_no_change():
    for day in crossed(routes=[""] * 4), replace(crossed(), scenarios=None):
        against = plan_of(day, "AD", "BC").against_today
        assert against.by_route.empty and not routes_in_words(against)
    assert not routes_in_words(plan_of(crossed(), "AC", "BD").against_today)


def test_the_workbook_hands_over_the_plan(tmp_path, caplog):
    plan = plan_of(crossed(), "AD", "B", "C", shift=np.array([0, -2, 0, 0]))
    path = tmp_path / "p.xlsx"
    sheets = sheets_of(plan, path)
    assert list(sheets) == ["schedule", "summary", "blocks", "changes", "routes"]
    assert ("knock-on minutes", 15, 5, -10, None, "better") in sheets["summary"]
    assert any(str(row[0]).startswith("Worse: vehicles from 2 to 3") for row in sheets["summary"])
    names = "block", "pull_out", "pull_in", "paid_hours", "routes", "change", "pull_in_today"
    assert records(sheets["blocks"], *names) == [
        ("101", "6:50", "9:30", 2.67, "7, =9", "changed", "9:10"),
        ("102", "6:53", "7:38", 0.75, "=9", "changed", "9:30"),
        ("103", "7:55", "9:10", 1.25, "7", "new", None),
    ]
    assert records(sheets["changes"], "change", "task_id", "next_id_today", "next_plan") == [
        ("connection", "A", "C", "route =9, 8:15 from X"),
        ("connection, time", "B", "D", "pull-in"),
    ]
    assert records(sheets["routes"], "route", "verdict") == [("7", "better"), ("=9", "worse")]
    book = openpyxl.load_workbook(path)
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    write_tables(tmp_path / "alone.xlsx", {"schedule": plan.to_frame()})
    assert sheets["schedule"] == list(openpyxl.load_workbook(tmp_path / "alone.xlsx").active.values)
    assert as_schedule(path, plan.day) == plan.schedule
    assert not caplog.records


def test_a_block_that_the_plan_does_without_is_listed(tmp_path):
    rows = [
        task("A", 420, 480, current_vehicle="1"),
        task("B", 430, 600, current_vehicle="2"),
        task("C", 490, 540, current_vehicle="3"),
    ]
    plan = plan_of(tiny_day(*rows, pull_in_after=60), "AC", "B")
    (path,) = Season([plan], [["day"]]).save(tmp_path, ".xlsx")
    sheets = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}
    assert records(sheets["blocks"], "block", "change", "block_today") == [
        ("1", "changed", "1"),
        ("2", "same", "2"),
        (None, "removed", "3"),
    ]
    assert records(sheets["changes"], "change", "task_id") == [("block goes on", "A")]


@pytest.mark.parametrize("rules", [{}, {"clock": "local"}])
def test_a_day_with_no_current_schedule_has_its_own_figures(rules, tmp_path):
    sheets = sheets_of(stovsp.schedule(worked_example(**rules)), tmp_path / "p.xlsx")
    assert list(sheets) == ["schedule", "summary", "blocks"]
    assert ("delay minutes", 21) in sheets["summary"]
    assert records(sheets["blocks"], "vehicle", "start", "end") == [("V1", "1:00", "2:40")]
    assert ("pull_out" in sheets["blocks"][0]) == (not rules)


def test_the_page_has_the_routes(tmp_path):
    plan_of(crossed(routes=["7", "<u>9"] * 2), "AD", "BC").save(tmp_path / "p.html")
    page = (tmp_path / "p.html").read_text("utf-8")
    assert "By route" in page and "Later than today: route &lt;u&gt;9 by 5.0" in page
