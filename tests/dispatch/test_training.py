"""Training dispatchers, and using them in comparisons, back-tests and `replan`."""

import numpy as np
import pytest

import stovsp
from stovsp.dispatch.pricing import Weights
from stovsp.policy.dispatch_training import _instances
from stovsp.policy.model import Training
from stovsp.workers.pool import Workers
from tests.studies import ROOT

LEARNED = {"dispatch": "learned"}


@pytest.fixture(scope="module")
def days():
    flights = ROOT / "data" / "samples" / "flights.csv"
    return stovsp.import_history(flights, rules={"min_turn": 35, "extra_vehicles": 0}).days


@pytest.fixture(scope="module")
def model(days):
    return stovsp.train(days[:4], budget=100, dispatch="learned")


def test_the_cost_that_is_trained_is_the_one_that_is_scored(days, model):
    # On a day of the fit, the beliefs are another fit's, so this takes the dispatcher without any.
    settings = Training.parse({"operations": LEARNED}, "test")
    (instance,) = _instances(model, days[5:6], settings, Workers())
    weights = Weights(**model.dispatchers.weights["forecast"])
    plan = stovsp.schedule(days[5], model)
    found = stovsp.evaluate(days[5], plan, model, operations={"dispatch": "forecast"}).figures
    expected = found["knock_on_minutes"] + 10 * found["changes"]
    assert instance.perturbed_cost(np.array(weights), 0.0, 0) == pytest.approx(expected)
    noisy = {instance.perturbed_cost(np.array(weights), 30.0, seed) for seed in range(5)}
    assert len(noisy) > 1


def test_the_morning_s_weights_are_those_of_a_model_with_no_dispatcher(days, model):
    plain = stovsp.train(days[:4], budget=100)
    assert model.model_copy(update={"dispatchers": None}).features == plain.features
    assert set(model.dispatchers.weights) == {"forecast", "scenarios", "learned"}
    assert "dispatchers" not in plain.model_dump()


def test_the_flown_rotations_get_no_second_control_room(days, model):
    policies = ["learned", "current"]
    alone, dispatched = (
        stovsp.compare(days[4:], model, policies, operations=given).by_day()
        for given in (None, LEARNED)
    )
    flown = "scored_on == 'replay' and policy == 'current'"
    knock_on = [each.query(flown)["knock_on_minutes"].tolist() for each in (alone, dispatched)]
    assert knock_on[0] == pytest.approx(knock_on[1])
    assert not dispatched.query(flown)["changes"].any()
    assert dispatched.query("scored_on == 'cross-replay' and policy == 'current'")["changes"].any()


def test_a_back_test_trains_and_runs_the_dispatcher(days, tmp_path):
    given = {"budget": 60, "policies": ["learned", "current"], "operations": LEARNED}
    result = stovsp.backtest(days[:6], days[4].name, tmp_path, **given)
    assert "A dispatcher then changed" in " ".join(result.summary["finding"])
    assert stovsp.read_model(tmp_path / "models" / f"{days[4].name}.json").dispatchers
    with pytest.raises(stovsp.InputError, match="dispatch was learned and is now not set"):
        stovsp.backtest(days[:6], days[4].name, tmp_path, **given | {"operations": None})


def test_replan_uses_a_model_s_learned_dispatcher(days, model):
    day, plan = days[5], stovsp.schedule(days[5], model)
    now = float(np.median(day.tasks.start))
    assert stovsp.replan(day, plan, now, model=model).schedule == plan.schedule
    late = stovsp.replan(day, plan, now, model=model, stress="hours=9-13 minutes=90")
    before, after = (side["knock_on_minutes"] for side in late.figures.values())
    assert late.policy == "learned" and after < before
