"""The sentence with which training ends, and the names under which plans go."""

import json
from pathlib import Path

import pytest

import stovsp
from stovsp.learning.intervals import Estimate
from stovsp.policy.model import Verdict
from stovsp.report.bound.words import verdict_in_words
from tests.driving import bus_day, with_batteries
from tests.helpers import run_cli

STORED = Path(__file__).parents[1] / "fixtures" / "format-1-verdict" / "model.json"


@pytest.mark.parametrize(
    ("saving", "words"),
    [
        (Estimate(10, 8, 12), "beat the best baseline, decay, by 10% of the cost (95% interval 8."),
        (Estimate(10, -5, 25), "so it may be chance"),
        (Estimate(-10), "did not beat the best baseline, decay, and cost 12% more (with no int"),
        (Estimate(0), "did not beat the best baseline, decay, but cost the same"),
    ],
)
def test_the_sentence(saving, words):
    assert words in verdict_in_words(
        Verdict(baseline="decay", days=3, cost=90, saving=saving), 12, False
    )


def test_the_baseline_is_the_best_on_the_validation_day(city_days, city_model):
    verdict = city_model.training.verdict
    rivals = ["decay", "buffer", "expected-delay"]
    costs = stovsp.compare(city_days, city_model, rivals).by_day()
    best = costs.loc[costs.groupby("day")["cost_per_task"].idxmin()]
    theirs = verdict.cost + verdict.saving.mean
    assert verdict.days == 1 and any(theirs == pytest.approx(c) for c in best["cost_per_task"])


@pytest.mark.parametrize(
    ("rule", "words"), [((), "validation scenarios"), (("--no-worse",), "delays")]
)
def test_train_ends_with_it(tmp_path, rule, words):
    feed = Path(__file__).parents[2] / "data" / "samples" / "town-feed"
    stovsp.import_gtfs(feed, "2026-03-16", rules={"assume": ["mean=6%"]}, out=tmp_path / "day")
    line = "train", tmp_path / "day", "--budget", 20, "--workers", 1, "--out", tmp_path / "m.json"
    assert words in run_cli(*line, *rule).out.splitlines()[-1]


def test_a_stored_verdict_opens_whole():
    model = stovsp.read_model(STORED)
    assert model.model_dump(mode="json") == json.loads(STORED.read_text("utf-8"))
    assert model.training.verdict.days == 1


@pytest.mark.parametrize("asked", [{"policy": "exact"}, {"policy": "decay", "polish": True}])
def test_a_plan_is_named_for_what_ran(asked, caplog):
    for day in (bus_day(0, no_worse=True), with_batteries(bus_day(0))):
        plan = stovsp.schedule(day, **asked)
        assert plan.policy == "search" and not {"exact", "polish"} & set(plan.stages)
    assert caplog.text.count("so the plan is that of 'search'") == 2


def test_a_requirement_is_refused_where_a_search_makes_the_plan(city_days):
    with pytest.raises(stovsp.InputError, match="a limit on blocks"):
        stovsp.train(city_days, rules={"max_block_hours": 20}, require="cost <= 1e6")


def test_a_time_limit_that_cannot_be_kept_is_explained(monkeypatch, caplog):
    monkeypatch.setattr("stovsp.api.schedules.search_clock", iter([0, 30]).__next__)
    stovsp.schedule(bus_day(0), time_limit=3)
    assert "took 30 seconds. The time limit leaves out" in caplog.text
