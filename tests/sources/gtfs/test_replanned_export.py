"""Exports of a schedule that cancels trips, and lets others leave late."""

import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from stovsp.api.schedules import Plan, as_schedule
from stovsp.solvers.prepared import PreparedDay
from tests.helpers import run_cli
from tests.sources.gtfs.feeds import (
    DATES,
    HEADWAYS,
    MONDAY,
    Published,
    day_of,
    feed,
    rows_of,
    trip,
    zipped,
)

TUESDAY = "2026-05-26"
TRIPS = (
    trip("t1", "08:00", "08:30", "AB", "X"),
    trip("t2", "08:20", "08:50", "AB", "Y"),
    trip("t3", "09:00", "09:30", "BA", "X"),
    trip("t4", "10:00", "10:30", "BA", "Y"),
)
LINK = "from_stop_id,to_stop_id,from_trip_id,to_trip_id,transfer_type\nB,B,t1,t3,4\n"
MONDAY_ALONE = {"calendar": None, "calendar_dates": DATES + "WK,20260525,1\n"}


def schedule(late=(), **vehicle_of):
    rows = [(v, t, "yes" * (t in late), "yes" * (not v), MONDAY) for t, v in vehicle_of.items()]
    return pd.DataFrame(rows, columns=["vehicle", "task_id", "leaves_late", "cancelled", "date"])


REPLANNED = schedule(t1="X", t2="X", t3="", t4="spare-1", late=["t2"])


def blocks_on(path, date):
    """Each run's start, in minutes, with its block."""
    return sorted(
        (stops[0][1] // 60, block) for _, block, _, stops in Published(path).running(date)
    )


@pytest.mark.parametrize("files", [{}, MONDAY_ALONE])
@pytest.mark.parametrize("until", [None, MONDAY])
def test_a_cancelled_trip_leaves_its_date_and_no_other(tmp_path, caplog, files, until):
    path, out = zipped(tmp_path, feed(*TRIPS, transfers=LINK, **files)), tmp_path / "out.zip"
    counts = stovsp.export_gtfs(path, REPLANNED, out, until=until)
    last = "Y" if until and not files else "spare-1"  # a season keeps an id that spares a copy
    assert blocks_on(out, MONDAY) == [(480, "X"), (500, "X"), (600, last)]
    assert Published(out).running(TUESDAY) == Published(path).running(TUESDAY)
    assert Published(out).seen(TUESDAY) == Published(path).seen(TUESDAY)
    assert not Published(out).faults()
    keys = "trips", "trips_cancelled", "trips_leaving_late", "trips_overlapping"
    assert [counts[key] for key in keys] == [3, 1, 1, 1]
    assert "before an earlier trip of their block ends, first 't2'" in caplog.text


@pytest.mark.parametrize("files", [{}, MONDAY_ALONE])
@pytest.mark.parametrize("until", [None, MONDAY])
def test_a_cancellation_alone_changes_the_feed(tmp_path, files, until):
    path, out = zipped(tmp_path, feed(*TRIPS, **files)), tmp_path / "out.zip"
    stovsp.export_gtfs(path, schedule(t1="X", t2="Y", t3="", t4="Y"), out, until=until)
    assert blocks_on(out, MONDAY) == [(480, "X"), (500, "Y"), (600, "Y")]
    assert Published(out).running(TUESDAY) == Published(path).running(TUESDAY)
    assert not Published(out).faults()


def test_one_run_of_a_frequency_is_cancelled(tmp_path):
    texts = feed(TRIPS[0], frequencies=HEADWAYS + "t1,08:00:00,10:00:00,3600\n")
    path, out = zipped(tmp_path, texts), tmp_path / "out.zip"
    first, second = day_of(path).tasks.ids
    stovsp.export_gtfs(path, schedule(**{first: "", second: "V"}), out)
    assert blocks_on(out, MONDAY) == [(540, "V")]
    assert blocks_on(out, TUESDAY) == blocks_on(path, TUESDAY)


def test_it_does_not_hold_for_a_season(tmp_path):
    with pytest.raises(InputError, match=f"so it holds on {MONDAY} alone"):
        stovsp.export_gtfs(zipped(tmp_path, feed(*TRIPS)), REPLANNED, tmp_path / "o", season=True)


def test_tods_has_the_runs_of_the_trips_that_are_left(tmp_path):
    path, out = zipped(tmp_path, feed(*TRIPS)), tmp_path / "out.zip"
    (day,) = stovsp.import_gtfs(path, MONDAY, rules={"depot": "C"}, out=tmp_path / "day").days
    plan = Plan(PreparedDay(day), as_schedule(REPLANNED, day), "forecast")
    counts = stovsp.export_tods(path, plan, out)
    assert [counts[key] for key in ("pull_outs", "empty_runs", "pull_ins")] == [2, 1, 2]
    assert {row["vehicle_id"] for row in rows_of(out, "vehicle_assignments")} == {"X", "spare-1"}
    plan.save(tmp_path / "plan.csv")
    said = run_cli(
        "export", "tods", path, tmp_path / "day", tmp_path / "plan.csv", "--out", out
    ).out
    assert "1 cancelled trip(s) are taken off" in said
    assert "1 trip(s) that leave late keep their timetabled times, and 1 of them overlap" in said
    with pytest.raises(InputError, match="one vehicle cannot run 't1' and 't2'"):
        stovsp.export_tods(path, REPLANNED.assign(leaves_late=""), out, days=day)
