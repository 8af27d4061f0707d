"""Intervals cover a known truth, say what they cover, and count a day once."""

import datetime
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import stovsp
from stovsp.delays.fitted import DelayModel, Effects
from stovsp.learning.intervals import Estimate, both_roles, estimate, serial_estimate
from stovsp.policy.prepare import fresh_draws, prepare
from stovsp.problem.scenarios import Kind
from stovsp.report.comparison import COMPARED
from stovsp.study.comparison import Comparison, Cover
from stovsp.study.repeats import distinct_days
from stovsp.study.scoring import Score
from tests.helpers import run_cli, task, tiny_day
from tests.studies import ROOT

POLICIES = ["current", "deterministic"]
RESIDUALS = (-2, -1, 0, 0, 1, 3, 8, 30)


def dated(number, **more):
    """Today each task has a vehicle, and `deterministic` runs all four on one, 2 minutes apart."""
    rows = [task(name, 62 * i, 62 * i + 60, current_vehicle=name) for i, name in enumerate("ABCD")]
    return tiny_day(*rows, date=datetime.date(2026, 3, number), name=f"day{number}", **more)


def late(number, minutes):
    return dated(number, outcomes={"run_delay": {"A": [minutes, minutes]}})


def true_knock_on():
    """Of the four tasks on one vehicle, over every way that the first three can run."""
    carried = total = 0
    for own in np.meshgrid(*[RESIDUALS] * 3):
        carried = np.maximum(carried + own - 2, 0)
        total += carried
    return total.mean()


@pytest.fixture(scope="module")
def model(city_model):
    flat = {"mean": Effects(constant=0), "spread": Effects(constant=1)}
    known = DelayModel(**flat, residuals=RESIDUALS, observations=8, days=())
    return city_model.model_copy(update={"delay_model": known})


def coverage(intervals, truth):
    return np.mean([each.low <= truth <= each.high for each in intervals])


def knock_on(result):
    return result.sections[-1].rivals["deterministic"].difference("knock_on_minutes")


def scored(kind, table):
    """A comparison in which the first policy is worse by `table`, of days × scenarios."""
    return Comparison(
        [
            Score(
                kind,
                str(day),
                str(day),
                policy,
                1,
                len(row),
                dict.fromkeys(COMPARED, values.mean()),
                paired=dict.fromkeys(COMPARED, values),
            )
            for day, row in enumerate(table)
            for policy, values in zip(POLICIES, (row, 0 * row), strict=True)
        ]
    )


def test_coverage_on_independent_days():
    rng = np.random.default_rng(0)
    tables = 3 + rng.normal(size=(400, 5, 1)) + rng.normal(size=(400, 5, 10))
    assert 0.92 < coverage([knock_on(scored(Kind.OUTCOMES, t)) for t in tables], 3) < 0.98


@pytest.mark.parametrize("days", [2, 3, 8])
def test_coverage_in_cross_replay(days):
    # Most of the doubt lies in the delays, which every day but the lender meets.
    rng, others, intervals = np.random.default_rng(0), ~np.eye(days, dtype=bool), []
    for _ in range(300):
        timetable, delays = rng.normal(size=(days, 1)), 3 * rng.normal(size=days)
        table = 3 + timetable + delays + rng.normal(size=(days, days))
        intervals.append(knock_on(scored(Kind.CROSS_REPLAY, table[others].reshape(days, -1))))
    assert coverage(intervals, 3) > 0.92


@pytest.mark.parametrize("dates", [1, 3])
def test_coverage_on_draws_for_one_timetable(model, dates):
    days = [dated(number + 1) for number in range(dates)]
    results = [stovsp.compare(days, model, POLICIES, seed=seed) for seed in range(80)]
    intervals = [knock_on(result) for result in results]
    assert coverage(intervals, -true_knock_on()) >= 0.88  # three standard errors below 95%
    assert all(0 < each.high - each.low < true_knock_on() / 3 for each in intervals)
    told = results[0].to_dict()
    assert told["sections"][0]["intervals_cover"] == "only the luck of draws on one timetable"
    assert "The intervals cover only the luck of draws on one timetable." in told["notes"]


def test_evaluate_is_not_too_sure_on_stratified_draws(model):
    day = dated(1)
    plan = stovsp.schedule(day, policy="deterministic")
    results = [stovsp.evaluate(day, plan, model, seed=seed) for seed in range(100)]
    assert coverage([r.intervals["knock_on_minutes"] for r in results], true_knock_on()) >= 0.95


def test_dates_share_their_planning_scenarios_but_not_their_luck(model):
    one, two = dated(1), dated(2)
    assert (
        prepare(one, model, 0).scenarios.run_delay == prepare(two, model, 0).scenarios.run_delay
    ).all()
    assert (fresh_draws(one, model, 0).run_delay != fresh_draws(two, model, 0).run_delay).any()


def test_real_days_on_one_timetable_cover_how_days_differ():
    result = stovsp.compare([late(1, 10), late(2, 20)], None, POLICIES)
    assert result.sections[0].intervals_cover is Cover.DAYS
    assert "The intervals cover how days differ." in result.notes


def test_a_difference_that_never_varies_gives_no_verdict():
    result = stovsp.compare([late(number, 10) for number in (1, 2, 3)], None, POLICIES)
    assert result.sections[0].days == 3
    for each in result.to_dict()["sections"][0]["differences"]:
        assert each["difference"]["low"] is None
        assert each["verdict"] == "a difference that never varies gives no interval"


def test_a_narrow_interval_is_written_with_enough_digits():
    assert Estimate(-0.0135, -0.0148, -0.0122).interval("+.2f") == "-0.015 to -0.012"
    assert Estimate(0, 0, 0).interval() == "0.00 to 0.00"


def test_only_the_name_may_differ_in_a_repeat(caplog):
    day = late(1, 10)
    others = [late(2, 10), late(1, 11), day.with_rules(min_turn=1)]
    assert distinct_days([day, *others, replace(late(1, 10), name="copy")]) == [day, *others]
    assert caplog.messages == ["copy is the same day as day1, and counts once"]


def test_a_folder_given_twice_counts_once(tmp_path):
    day = ROOT / "tests" / "fixtures" / "format-1" / "day"
    copy = shutil.copytree(day, tmp_path / "copy")
    options = ["--policy", "decay", "--policy", "current", "--workers", "1", "--json"]
    once, thrice = (run_cli("compare", *days, *options) for days in ([day], [day, day, copy]))
    assert thrice.json == once.json
    assert thrice.err.count("counts once") == 2


def test_training_and_the_bound_count_a_day_once(city_days):
    train, test = city_days[:2], city_days[2:4]
    once, twice = (stovsp.train(train * n, budget=30, lam=0.1) for n in (1, 2))
    assert (once.weights == twice.weights).all()
    report = stovsp.bound(once, train * 2, test * 2, budget=10, time_limit=0)
    assert (report.train_days, report.test_days) == (2, 2)


def test_a_study_counts_a_day_once(tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "day", tmp_path / "day")
    (tmp_path / "study.toml").write_text(
        'policies = ["decay", "current"]\ndays.folders = ["day", "day"]\nsplit.train = 0\n'
    )
    summary = stovsp.run_study(tmp_path / "study.toml", tmp_path / "out").summary
    assert summary["cells"][0]["sections"][0]["days"] == 1


def spells(rng, days, alike):
    """Each day keeps the share `alike` of the day before."""
    return lfilter([1], [1, -alike], rng.standard_t(4, days + 50))[50:]


@pytest.mark.parametrize(("days", "alike"), [(14, 0), (14, 0.3), (60, 0), (60, 0.5), (365, 0.7)])
def test_coverage_when_neighbouring_days_are_alike(days, alike):
    rng = np.random.default_rng(0)
    series = [3 + spells(rng, days, alike) for _ in range(1000)]
    assert 0.91 < coverage(map(serial_estimate, series), 3) < 0.99
    if alike >= 0.5:
        assert coverage(map(estimate, series), 3) < 0.8


@pytest.mark.parametrize("every", [1, 14])
def test_coverage_when_alike_days_lend_to_their_neighbours(every):
    rng, days, intervals = np.random.default_rng(0), 56, []
    lenders = [(i // every * every + np.arange(14)) % days for i in range(days)]
    lenders = [each[each != i] for i, each in enumerate(lenders)]
    for _ in range(400):
        timetable, delays = spells(rng, days, 0.5), 3 * spells(rng, days, 0.5)
        rows = 3 + timetable[:, None] + delays[np.array(lenders)] + rng.normal(size=(days, 13))
        intervals.append(serial_estimate(both_roles(rows, lenders)))
        assert intervals[-1].mean == pytest.approx(rows.mean())
    assert 0.91 < coverage(intervals, 3) < 0.99
