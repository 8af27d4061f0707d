"""Duties when vehicles run late, on days that are worked by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.drivers.delay_costs import DelayCosts
from stovsp.drivers.duties import check_duties
from stovsp.drivers.on_the_day import OnTheDay
from stovsp.problem.scenarios import Kind, no_delays
from tests.driving import bus_day
from tests.helpers import task, tiny_day


@pytest.fixture
def agreement(tmp_path):
    path = tmp_path / "agreement.toml"
    path.write_text("format = 1\nchange_minutes = 5\nduty_cost = 100\n")
    return path


def trips(*rows, late=(0, 12), **rules):
    """Each row is a name, whose first letter is its vehicle, a start and an end. a1 runs late."""
    tasks = [task(name, start, end, current_vehicle=name[0]) for name, start, end in rows]
    return tiny_day(*tasks, delays={"run_delay": {"a1": list(late)}}, pull_minutes=0, **rules)


def one_duty(day, agreement, **changes):
    duty = pd.DataFrame({"duty": "D", "task_id": day.tasks.ids})
    return stovsp.duties(day, None, agreement, check=duty, rules={"work_rule": changes})


def test_a_trip_waits_for_its_driver_and_the_driver_works_overtime(agreement):
    day = trips(("a1", 360, 480), ("b1", 490, 540), ("b2", 542, 600))
    plan = one_duty(day, agreement, overtime_after=240, overtime_premium=0.5, max_work=244)
    # On the late day the driver is at bus b by 8:17, so b1 leaves 7 late and b2 leaves 5 late.
    figures = plan.figures
    assert figures["relief_knock_on_minutes"] == figures["knock_on_minutes"] == (7 + 5) / 2
    assert figures["overtime_hours_on_the_day"] * 60 == pytest.approx(5 / 2)
    assert figures["pay_hours_on_the_day"] * 60 == pytest.approx(240 + 7.5 / 2)
    assert figures["breach_chance"] == 0.5 and plan.breaches.empty
    assert plan.by_duty["likeliest_breach"].tolist() == ["max_work"]


def test_a_late_bus_eats_into_the_meal_and_passes_nothing_on(agreement):
    day = trips(("a1", 360, 480), ("a2", 515, 640), late=(-9, 0, 5, 6))
    plan = one_duty(day, agreement, max_without_meal=200, max_unpaid=60)
    # The gap of 35 is still a meal when 5 minutes late. An early bus makes it no longer.
    assert plan.on_the_day.broken == [[set()], [set()], [set()], [{"max_without_meal"}]]
    assert plan.on_the_day.table("pay").ravel().tolist() == [245, 245, 250, 280]
    assert plan.figures["knock_on_minutes"] == 0


@pytest.mark.parametrize(
    "rules",
    [
        {"split_from": 30},
        {"max_unpaid": 60, "shortest_unpaid": 30},
        {"max_unpaid": 32, "shortest_unpaid": 30},
        {"max_unpaid": 20, "shortest_unpaid": 30},
        {},
    ],
)
def test_the_price_of_an_unpaid_gap_is_the_pay_that_lateness_adds(agreement, rules):
    day = trips(("a1", 360, 480), ("a2", 515, 640), late=(-9, 0, 2, 5, 6, 20))
    plan = one_duty(day, agreement, **rules)
    costs = DelayCosts(plan.on_the_day.running, plan.duties.rules)
    added = plan.on_the_day.table("pay").mean() - plan.duties.total("pay")
    assert costs.unpaid_lost(np.array([0]), np.array([1])) == pytest.approx([added])


def test_a_ride_and_a_pull_out_come_between(agreement):
    rows = task("a1", 360, 480, current_vehicle="a"), task("b1", 505, 560, current_vehicle="b")
    day = tiny_day(*rows, delays={"run_delay": {"a1": [3]}}, pull_minutes=10)
    # Bus a is in the garage at 8:13, and the driver takes bus b out at 8:18.
    assert one_duty(day, agreement).figures["relief_knock_on_minutes"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_on_random_days_both_engines_agree_and_no_delay_changes_nothing(seed):
    rules = {"pull_minutes": 2, "work_rule": {"max_without_meal": 120}}
    plan = stovsp.duties(bus_day(seed), None, "generic", effort=1, rules=rules)
    day = plan.on_the_day
    assert plan.figures["vehicle_changes"]
    np.testing.assert_allclose(replace(day, engine="simpy").run.ends, day.run.ends, atol=1e-9)
    punctual = replace(plan, scenarios=no_delays(len(plan.day.tasks))).figures
    assert punctual["relief_knock_on_minutes"] == punctual["breach_chance"] == 0
    assert punctual["pay_hours_on_the_day"] == pytest.approx(punctual["pay_hours"])


def test_the_price_of_a_relief_is_the_knock_on_that_it_alone_causes():
    plan = stovsp.duties(bus_day(1), None, "generic", effort=0, rules={"pull_minutes": 2})
    running, pieces, rules = plan.on_the_day.running, plan.duties.pieces, plan.duties.rules
    before, after = np.nonzero(np.abs(pieces.start - pieces.end[:, None] - 12) < 12)
    simulated = [
        OnTheDay(check_duties(pieces, rules, {"D": pair}), running).relief_knock_on.mean()
        for pair in zip(before, after, strict=True)
    ]
    assert np.count_nonzero(simulated) > 5
    np.testing.assert_allclose(DelayCosts(running, rules).knock_on(before, after), simulated)


@pytest.mark.parametrize(("price", "duties"), [(0, 1), (5, 1), (30, 2)])
def test_a_tight_relief_goes_once_its_knock_on_costs_more_than_a_duty(agreement, price, duties):
    day = trips(("a1", 360, 480), ("b1", 490, 540), ("b2", 542, 600))
    plan = stovsp.duties(day, None, agreement, rules={"work_rule": {"knock_on_cost": price}})
    assert plan.figures["duties"] == duties
    assert plan.figures["cost"] == {1: 340, 2: 430}[duties]
    assert (plan.lower_bound is None) == bool(price)


def test_a_meal_that_is_often_lost_goes_at_a_price(agreement):
    day = trips(("a1", 360, 480), ("a2", 515, 640))
    for price, chance in ((100, 0.5), (200, 0)):
        rules = {"work_rule": {"max_without_meal": 200, "breach_cost": price}}
        assert stovsp.duties(day, None, agreement, rules=rules).figures["breach_chance"] == chance


@pytest.mark.parametrize(
    "limit",
    [
        {"max_spread": 250},
        {"max_work": 250},
        {"max_without_meal": 250},
        {"rested_from": 250},
        {"max_driving": 250},
        {"max_driving_without_break": 250, "driving_breaks": "1x30"},
    ],
)
def test_a_duty_that_passes_a_limit_only_when_late_goes_at_a_price(agreement, limit):
    # One driver has 240 minutes, or 252 on the late day. A second costs 100, and no more pay.
    day = trips(("a0", 240, 360), ("a1", 360, 480))
    for price, chance in ((190, 0.5), (210, 0)):
        rules = {"work_rule": limit | {"breach_cost": price}}
        assert stovsp.duties(day, None, agreement, rules=rules).figures["breach_chance"] == chance


@pytest.mark.parametrize(("premium", "duties"), [(19, 1), (21, 2)])
def test_overtime_that_only_delay_causes_is_priced(agreement, premium, duties):
    day = trips(("a0", 240, 360), ("a1", 360, 480))  # 10 minutes of overtime, on one day in two
    rules = {"work_rule": {"overtime_after": 242, "overtime_premium": premium, "knock_on_cost": 1}}
    assert stovsp.duties(day, None, agreement, rules=rules).figures["duties"] == duties


def test_duties_are_cut_on_one_stream_of_draws_and_scored_on_another(agreement):
    day = replace(trips(("a1", 360, 480), ("b1", 490, 540)), scenarios=None)
    priced = {"work_rule": {"knock_on_cost": 1}}
    with pytest.raises(stovsp.InputError, match="knock_on_cost or breach_cost needs planning"):
        stovsp.duties(day, None, agreement, rules=priced)
    plan = stovsp.schedule(day, policy="current", rules={"assume": ["mean=5% spread=10%"]})
    for given in (day, plan.day):
        assert (
            stovsp.duties(given, plan, agreement, rules=priced).scenarios.source
            is Kind.ASSUMED_FRESH
        )
