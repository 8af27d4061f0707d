import pytest

import stovsp
from tests.sources.gtfs.feeds import check_round_trip, day_of, running

# The date, its trips, its blocks, and the most blocks that are out at once.
FEEDS = {
    "raba_redding": ("2025-05-22", 202, 16, 15),
    "umich": ("2022-01-10", 1460, 88, 40),
    "usf_bullrunner": ("2015-01-01", 607, 0, 0),
    "atb_nord": ("2019-01-02", 832, 0, 0),
    "sao_paulo": ("2008-01-01", 7948, 0, 0),
}


@pytest.mark.parametrize("name", FEEDS)
def test_counts(real_data, name):
    date, trips, blocks, at_once = FEEDS[name]
    (summary,) = stovsp.import_gtfs(real_data / "gtfs" / f"{name}.zip", date).summary
    assert (summary["trips"], summary["blocks"]) == (trips, blocks)
    assert (summary["current_fleet"] or 0) >= at_once


@pytest.mark.parametrize("name", [name for name in FEEDS if name != "sao_paulo"])
def test_a_valid_schedule_with_no_more_vehicles_than_now(real_data, name):
    date, trips, blocks, _ = FEEDS[name]
    day = day_of(real_data / "gtfs" / f"{name}.zip", date)
    plan = stovsp.schedule(day)
    assert (len(plan.to_frame()), stovsp.evaluate(day, plan).breaches) == (trips, [])
    if blocks:
        assert plan.schedule.vehicles <= stovsp.schedule(day, policy="current").schedule.vehicles


@pytest.mark.parametrize("name", ["raba_redding", "umich", "usf_bullrunner"])
def test_round_trip(real_data, tmp_path, name):
    date, trips, *_ = FEEDS[name]
    check_round_trip(real_data / "gtfs" / f"{name}.zip", tmp_path / "new.zip", date, (-1, 1, 7))
    assert len(running(tmp_path / "new.zip", date)) == trips


def test_every_row_of_bus_history_is_kept_or_counted(real_data):
    history = stovsp.import_history(real_data / "bus" / "capmetro-trips-performed.csv.gz")
    kept = sum(len(day.tasks) for day in history.days)
    assert kept + history.tally.skipped.total() == history.tally.rows == 8206
    assert kept > 8206 / 2
