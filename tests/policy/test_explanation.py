from dataclasses import replace

import pytest

import stovsp
from tests.helpers import run_cli, task, tiny_day


def test_features_sum_to_the_price_and_no_alternative_is_cheaper():
    day = stovsp.generate(30)[0]
    plan = stovsp.schedule(day, "city")
    first, second = next(iter(plan.schedule.blocks.values()))[:2]
    why = stovsp.explain(day, first, "city")
    made, *others = why.choices
    assert (made.task, made.day_price) == (second, 0)
    assert sum(why.by_feature.values()) == pytest.approx(made.price, abs=1e-3)
    prices = [other.day_price for other in others]
    assert len(prices) == 3 and sorted(prices) == prices and prices[0] >= 0
    # The cost of an alternative is that of the day with it forced.
    forced = stovsp.schedule(replace(day, forced=((first, others[0].task),)), "city")
    costs = [stovsp.evaluate(day, each).figures["cost"] for each in (forced, plan)]
    assert others[0].day_cost == pytest.approx(costs[0] - costs[1], abs=1)


def test_a_current_connection_that_the_rules_forbid_is_shown_as_such():
    rows = [
        task(name, *times, current_vehicle="1") for name, times in (("A", (0, 60)), ("B", (62, 90)))
    ]
    day = tiny_day(*rows, delays={"run_delay": {"A": [0, 5]}}, min_turn=5)
    made, current = stovsp.explain(day, "A", "city").choices
    assert (made.task, current.task, current.current, current.price) == (None, "B", True, None)


def test_the_command(example_folder):
    assert (
        "After A the vehicle does B"
        in run_cli("explain", example_folder, "A", "--model", "city").out
    )
    missing = run_cli("explain", example_folder, "AA", "--model", "city")
    assert missing.code == 2 and "did you mean 'A'" in missing.err
