"""A schedule's advised running times stretch the stop times of the feed."""

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.problem.stretch import stretched
from tests.sources.gtfs.feeds import (
    HEADWAYS,
    MONDAY,
    TIMES,
    TRIPS,
    contents,
    day_of,
    feed,
    rows_of,
    zipped,
)

CALLS = "t,23:38:00,23:40:00,A,1\nt,23:50:00,23:55:00,B,2\nt,,,A,3\nt,24:20:00,24:22:00,C,4\n"


@pytest.fixture
def path(tmp_path):
    return zipped(tmp_path, feed(trips=TRIPS + "R1,WK,t,X\n", stop_times=TIMES + CALLS))


def exported(path, out="new.zip", **columns):
    schedule = pd.DataFrame({"vehicle": ["X"], "task_id": ["t"], "date": MONDAY, **columns})
    counts = stovsp.export_gtfs(path, schedule, path.with_name(out), season=True)
    rows = rows_of(path.with_name(out), "stop_times")
    return counts, [row[time] for row in rows for time in ("arrival_time", "departure_time")]


def test_stop_times_stretch_in_proportion_and_then_shift(path):
    counts, times = exported(path, advised_minutes=50)
    assert times == ["23:38:00", "23:40:00", "23:52:30", "23:58:45", "", "", "24:30:00", "24:32:00"]
    assert counts["trips_moved"] == 1
    _, times = exported(path, advised_minutes=32, shift_minutes=-2)
    assert times == ["23:36:00", "23:38:00", "23:46:00", "23:50:00", "", "", "24:10:00", "24:12:00"]


def test_a_second_export_adds_nothing(path):
    exported(path, advised_minutes=50)
    exported(path.with_name("new.zip"), "again.zip", advised_minutes=50)
    assert contents(path.with_name("again.zip")) == contents(path.with_name("new.zip"))


def test_a_bad_running_time_is_named(path):
    with pytest.raises(stovsp.InputError, match=r"advised_minutes.*-4"):
        exported(path, advised_minutes=-4)


@pytest.mark.parametrize("files", [{}, {"frequencies": HEADWAYS + "t1,06:00:00,07:00:00,1800\n"}])
def test_a_plan_of_an_advised_day_comes_back_on_its_date_alone(tmp_path, files):
    path = zipped(tmp_path, feed(**files))
    day = day_of(path)
    advised = stretched(day, np.resize([4, 0, -3], len(day.tasks)))
    stovsp.export_gtfs(path, stovsp.schedule(advised), tmp_path / "new.zip")
    for date, expected in ((MONDAY, advised), ("2026-05-26", day)):
        back = day_of(tmp_path / "new.zip", date).tasks
        assert (list(back.start), list(back.end)) == (
            list(expected.tasks.start),
            list(expected.tasks.end),
        )
