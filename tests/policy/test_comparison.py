import datetime

import pytest

import stovsp
from tests.helpers import task, tiny_day
from tests.studies import ROOT


def day_with(delay, number):
    """`deterministic` passes A's delay to B, and `decay` takes a second vehicle at 20 instead.

    So per task, `decay` costs (20 − 2·delay) / 2 more.
    """
    outcomes = {"run_delay": {"A": [delay, delay]}}
    rows, date = (task("A", 0, 60), task("B", 60, 90)), datetime.date(2026, 3, 1 + number)
    return tiny_day(*rows, outcomes=outcomes, vehicle_cost=20, date=date)


def difference(delays):
    days = [day_with(delay, number) for number, delay in enumerate(delays)]
    result = stovsp.compare(days, policies=["decay", "deterministic"])
    return result.to_dict()["sections"][0]["differences"][0]


@pytest.mark.parametrize(
    ("delays", "verdict"),
    [
        ([30, 31, 32], "decay is better"),
        ([1, 2, 3], "deterministic is better"),
        ([2, 30, 31], "no difference shown"),
        ([10, 10, 10], "no difference shown"),
        ([30], "one day gives no interval"),
    ],
)
def test_verdicts(delays, verdict):
    assert difference(delays)["verdict"] == verdict


def test_a_verdict_names_the_fleet_that_paid_for_it():
    assert difference([30, 31, 32])["verdict_with_fleet"] == (
        "decay is better, but with 2 vehicles against 1"
    )
    assert difference([1, 2, 3])["verdict_with_fleet"] == (
        "deterministic is better, with 1 vehicle against 2"
    )


def test_the_interval_is_student_s_on_paired_days():
    # Differences −20, −21, −22: mean −21, standard error 1/√3, and t = 4.303 at 2 degrees.
    gap = difference([30, 31, 32])["difference"]
    assert (gap["low"], gap["high"]) == pytest.approx((-21 - 2.484, -21 + 2.484), abs=1e-3)


def test_history_is_shown_in_replay_and_cross_replay(history_days, history_model):
    result = stovsp.compare(history_days[3:], history_model)
    replay, cross = result.sections
    assert (replay.scored_on, cross.scored_on) == ("replay", "cross-replay")
    own = [stovsp.evaluate(day, day.current).figures["delay_minutes"] for day in history_days[3:]]
    # The two days have one timetable, so cross-replay only swaps their delays.
    for section in (replay, cross):
        assert section.means["current"]["delay_minutes"] == pytest.approx(sum(own) / 2)
    assert not any("trained on" in note for note in result.notes)


def test_days_that_the_model_has_seen_are_pointed_out(city_days, city_model):
    notes = stovsp.compare(city_days[:2], city_model, ["learned", "decay"]).notes
    assert any("trained on 2" in note for note in notes)


def test_workers_do_not_change_a_comparison(city_days, city_model):
    one, two = (stovsp.compare(city_days, city_model, workers=n).to_dict() for n in (1, 2))
    assert one == two


def test_days_that_only_lend_each_other_delays_give_no_narrower_interval():
    # With one timetable, cross-replay holds the very outcomes of replay, and must say the same.
    days = stovsp.import_history(ROOT / "data" / "samples" / "town-history.csv").days[:5]
    days = [day.with_rules(max_vehicles=10) for day in days]
    replay, cross = stovsp.compare(days, None, ["decay", "current"]).to_dict()["sections"]
    for ours, theirs in zip(cross["differences"], replay["differences"], strict=True):
        assert ours["difference"] == pytest.approx(theirs["difference"])
