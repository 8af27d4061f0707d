from dataclasses import replace

import numpy as np
import pytest

import stovsp
from stovsp.policy.planner import Planner
from stovsp.policy.prepare import prepare, scoring_scenarios
from stovsp.solvers.prepared import PreparedDay
from tests.helpers import blocks_of, worked_example

POLICIES = [
    "learned",
    "deterministic",
    "buffer",
    "decay",
    "percentile",
    "expected-delay",
    "current",
]


class Untouchable:
    def __getattribute__(self, name):
        raise AssertionError(f"a policy read outcomes.{name}")


@pytest.mark.parametrize("policy", POLICIES)
def test_no_policy_reads_the_outcomes(policy, history_days, history_model):
    day = history_days[4]
    blind = stovsp.schedule(replace(day, outcomes=None), history_model, policy)
    guarded = replace(day, outcomes=Untouchable())
    seeing = stovsp.schedule(guarded, history_model, policy)
    assert seeing.day.outcomes is None
    assert blocks_of(seeing) == blocks_of(blind)
    assert len(Planner(policy, history_model)(PreparedDay(prepare(guarded, history_model, 0)))) == 1


def test_draws_for_scoring_are_not_those_planned_on(history_days, history_model):
    day = replace(history_days[4], outcomes=None)
    planning = prepare(day, history_model, 0).scenarios
    scoring = scoring_scenarios(day, history_model, 0)
    assert not np.allclose(planning.run_delay[:, 0], scoring.run_delay[:, 0])
    assert planning.source != scoring.source


def test_a_day_s_own_scenarios_win_over_the_model_s(history_model):
    day = worked_example(clock="local")
    assert prepare(day, history_model, 0).scenarios is day.scenarios


def test_a_model_plans_a_day_of_another_size(city_model):
    (day,) = stovsp.generate(60, scenarios=20, outcomes=100, seed=9)
    learned = stovsp.evaluate(day, stovsp.schedule(day, city_model))
    assert learned.breaches == []
    assert learned.figures["cost"] < stovsp.evaluate(day, stovsp.schedule(day)).figures["cost"]


def test_baselines_take_the_model_s_tuning(city_model):
    # Untuned, the link costs 2·(60 − 6) = 108. With a target of 10 minutes it costs 8.
    tuning = city_model.baselines.changed({"buffer_minutes": 10, "buffer_cost": 2})
    model, day = (
        city_model.model_copy(update={"baselines": tuning}),
        worked_example(vehicle_cost=50),
    )
    assert stovsp.schedule(day, policy="buffer").schedule.vehicles == 2
    assert stovsp.schedule(day, model, "buffer").schedule.vehicles == 1


def test_a_plan_carries_its_rules_unless_the_caller_sets_others(example_folder):
    (example_folder / "day.toml").write_text("vehicle_cost = 700")
    day, rules = stovsp.read_day(example_folder), {"vehicle_cost": 10, "min_turn": 15}
    # The turn keeps A and B apart: two vehicles, and 15 minutes late at 2 a minute.
    for source in (day, example_folder):
        made = stovsp.schedule(source, rules=rules)
        assert stovsp.evaluate(day, made).figures["cost"] == 20 + 30
        assert stovsp.evaluate(example_folder, made).figures["cost"] == 20 + 30
        assert stovsp.evaluate(source, made, rules={"vehicle_cost": 1}).figures["cost"] == 2 + 30
    assert stovsp.evaluate(day.with_rules(vehicle_cost=3), made).figures["cost"] == 6 + 30
