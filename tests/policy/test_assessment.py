import numpy as np
import pytest

import stovsp
from stovsp import InputError
from tests.helpers import task, tiny_day


@pytest.fixture(scope="module")
def fresh():
    return stovsp.generate(12, 6, 20, 30, seed=9)


@pytest.fixture(scope="module")
def report(city_model, city_days, fresh):
    return stovsp.bound(city_model, city_days, fresh, baseline="buffer", budget=100)


def mean_figure(days, model, policy, name):
    scores = [
        stovsp.evaluate(day, stovsp.schedule(day, model, policy), model, lower_bound=True)
        for day in days
    ]
    return np.mean([s.figures[name] / len(d.tasks) for s, d in zip(scores, days, strict=True)])


def test_the_gap_is_what_evaluate_reports(report, city_model, fresh):
    cost, floor = (mean_figure(fresh, city_model, "learned", n) for n in ("cost", "lower_bound"))
    assert report.measured.cost == pytest.approx(cost)
    assert report.measured.total.mean == pytest.approx(cost - floor)
    assert floor <= cost


def test_the_optimisation_term_is_what_a_longer_search_gains(city_model, city_days, fresh):
    # With weights this small the flow all but ignores delay, which a search must put right.
    blind = city_model.with_weights(0.01 * city_model.weights, lam=0.0)
    cost, trained = (mean_figure(city_days, m, "learned", "cost") for m in (blind, city_model))
    floor = mean_figure(city_days, blind, "learned", "lower_bound")
    terms = stovsp.bound(blind, city_days, fresh, budget=1500).measured.terms
    assert 0.5 * (cost - trained) < terms["optimisation"].mean <= cost - floor + 1e-9


def test_under_todays_limits_it_is_the_plan_that_is_assessed(city_model):
    # Today's is the only schedule with no change of route, and the flow would make two.
    rows = [task("A", 0, 60), task("B", 60, 90), task("C", 0, 50), task("D", 80, 99)]
    rows = [
        row | dict.fromkeys(("route", "current_vehicle"), "1122"[i]) for i, row in enumerate(rows)
    ]
    day = tiny_day(*rows, delays={"run_delay": {"A": 20}}, no_worse=True)
    report = stovsp.bound(city_model, [day], [day], budget=20)
    assert (report.certificates[1].claim, report.certificates[1].mean) == (
        "cost less that of current",
        0,
    )
    assert report.measured.terms["limits"].mean == pytest.approx(2 * 20 / 4)
    why = stovsp.explain(day, "A", city_model)
    assert (why.choices[0].task, why.cheapest, why.decided_by) == ("B", "D", "limit")
    assert why.limits == ["route_changes"]


def test_certificates_are_for_the_cost_and_the_saving(report, city_model, fresh):
    ours, theirs = (
        np.array([mean_figure([day], city_model, policy, "cost") for day in fresh])
        for policy in ("learned", "buffer")
    )
    cost, saving = report.certificates
    assert "buffer" in saving.claim
    capped = np.clip(ours - theirs, saving.low, saving.high)
    assert (cost.mean, saving.mean) == pytest.approx((ours.mean(), capped.mean()))
    assert all(each.mean < each.bound <= each.high for each in report.certificates)


def test_ranges_do_not_depend_on_the_test_days(report, city_model, city_days, fresh):
    other = stovsp.bound(city_model, city_days, fresh[:1], baseline="buffer", budget=100)
    assert [(c.low, c.high) for c in other.certificates] == [
        (c.low, c.high) for c in report.certificates
    ]


def test_the_papers_quantities(report):
    paper, optimisation = report.theory, report.measured.terms["optimisation"].mean
    assert 0 <= paper.tied_share <= paper.flip <= 1
    assert abs(report.measured.terms["smoothing"].mean) <= paper.bias_bound
    assert all(b.ratio > 1 and b.days_needed > 4 for b in paper.uniform.values())
    total = 2 * paper.cap * (paper.flip + paper.uniform["net"].ratio) + optimisation
    assert paper.total_estimate == pytest.approx(total)


def test_without_noise_there_is_no_bias_and_no_uniform_bound(city_days, fresh):
    model = stovsp.train(city_days, lam=0, budget=50)
    report = stovsp.bound(model, city_days, fresh, budget=50)
    assert (report.measured.terms["smoothing"].mean, report.theory.flip) == (0, 0)
    assert (report.theory.uniform, report.theory.total_estimate) == ({}, None)


def test_history(history_model, history_days):
    measured = stovsp.bound(history_model, history_days[:3], history_days[3:], budget=50).measured
    assert sum(t.mean for t in measured.terms.values()) == pytest.approx(measured.total.mean)
    assert measured.total.mean >= -1e-9


def test_days_already_seen_are_no_guarantee(city_model, city_days, caplog):
    stovsp.bound(city_model, city_days, city_days[:2], budget=50)
    assert "has seen 2 test day(s)" in caplog.text


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"epsilon": 1e9}, "at most the model's λ"),
        ({"baseline": "bufer"}, "did you mean 'buffer'"),
        ({"confidence": 95}, "confidence"),
        ({"certificate": "normal"}, "betting"),
    ],
)
def test_bad_settings(city_model, city_days, fresh, settings, words):
    with pytest.raises(InputError, match=words):
        stovsp.bound(city_model, city_days, fresh, **settings)
