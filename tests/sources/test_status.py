"""Status tables, and moments such as `--at`."""

import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from stovsp.problem.schedule import assigned
from stovsp.sources.files.moments import moment_text, read_moment
from stovsp.sources.files.status import read_status
from stovsp.sources.files.table import Reading
from tests.helpers import write_files

COLUMNS = ["task_id", "start", "end", "origin", "destination"]
SEATTLE = ZoneInfo("America/Los_Angeles")


def day_of(*rows, **rules):
    return stovsp.read_day(pd.DataFrame([r.split() for r in rows], columns=COLUMNS), rules=rules)


def buses(**rules):
    rows = "a 7:00 7:40 P Q", "b 8:00 8:40 Q P", "c 23:50 24:30 P Q", "d 25:00 25:30 Q P"
    return day_of(*rows, **{"date": "2026-03-16"} | rules)


def flights(date="2024-09-13"):
    """The one clock is Boise's, an hour ahead of Seattle's."""
    return day_of("out 7:00 9:30 SEA BOI", "back 10:10 10:40 BOI SEA", clock="local", date=date)


def status_of(day, source, at=2000):
    schedule = assigned(day.tasks.ids, ["V1"] * len(day.tasks))
    return read_status(source, day, schedule, at, Reading(), ["V1", "V2"])


@pytest.fixture
def read(tmp_path):
    def from_text(text, day=None, at=2000):
        return status_of(day or buses(), write_files(tmp_path, now=text) / "now.csv", at)

    return from_text


def test_every_column(read):
    status = read(
        "Task ID;Actual start;Actual end;Expected start;Expected end;Canceled;Vehicle;Note\n"
        "b;;;8:15;8:55;;;\na;7:05;7:50:30;;;no;V2;\nd;;;;;yes;;\n;;;;;;;written by Ann\n"
    )
    nan = np.nan
    assert status.listed.tolist() == [True, True, False, True]
    np.testing.assert_equal(status.actual_start, [425, nan, nan, nan])
    np.testing.assert_equal(status.actual_end, [470.5, nan, nan, nan])
    np.testing.assert_equal(status.expected_start, [nan, 495, nan, nan])
    np.testing.assert_equal(status.expected_end, [nan, 535, nan, nan])
    assert status.cancelled.tolist() == [False, False, False, True]
    assert status.vehicle.tolist() == ["V2", "", "", ""]


@pytest.mark.parametrize("day", [buses, flights])
def test_a_header_alone_reports_nothing(day, read):
    assert not read("task_id,actual_start\n", day()).listed.any()
    assert not status_of(day(), pd.DataFrame(columns=["task_id"])).listed.any()


@pytest.mark.parametrize(
    ("task", "text", "rules", "minutes"),
    [
        ("c", "0:10", {}, 1450),
        ("c", "24:10", {}, 1450),
        ("c", "12:10 AM", {}, 1450),
        ("c", "2026-03-17T00:10:00-05:00", {}, 1450),
        ("c", "2026-03-17 00:10", {"date": None}, 1450),
        ("c", "0010", {"time_unit": "hhmm"}, 1450),
        ("c", "1450", {"time_unit": "minutes"}, 1450),
        ("d", "23:59", {}, 1439),
        ("a", "21:00", {}, 1260),
        ("a", "2026-03-17 07:00", {}, 1860),
    ],
)
def test_spellings_of_a_time(task, text, rules, minutes, read):
    status = read(f"task_id,expected_start\n{task},{text}\n", buses(**rules))
    assert np.nanmax(status.expected_start) == minutes


@pytest.mark.parametrize(
    "value",
    [
        datetime.time(7, 5),
        pd.Timestamp("2024-09-13 07:05"),
        pd.Timestamp("2024-09-13 14:05", tz="UTC"),
        pd.Timedelta(minutes=425),
    ],
)
def test_values_of_a_frame_on_local_clocks(value):
    frame = pd.DataFrame({"task_id": ["out", "back"], "actual_start": [value, None]})
    status = status_of(flights(), frame.assign(expected_end=["9:35", "10:45"], cancelled=False))
    np.testing.assert_equal(status.actual_start, [8 * 60 + 5, np.nan])
    assert status.expected_end.tolist() == [9 * 60 + 35, 11 * 60 + 45]


def test_a_delay_across_a_change_of_clocks(read):
    day = day_of("x 0:30 1:30 SEA PDX", clock="local", date="2024-03-10")
    assert read("task_id,actual_end\nx,3:10\n", day).actual_end[0] - day.tasks.end[0] == 40
    assert moment_text(130, day, "PDX") == "3:10"


def test_a_timetable_of_timestamps_keeps_its_offsets(read):
    day = day_of("x 2024-09-13T07:00-07:00 2024-09-13T09:30-06:00 P Q")
    assert read("task_id,actual_end\nx,9:40\n", day).actual_end[0] - day.tasks.end[0] == 10
    assert moment_text(day.tasks.end[0], day, "Q") == "9:30"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("aa,7:05,,,,", "task_id 'aa' is no task of day; did you mean 'a'"),
        (",7:05,,,,", "task_id '' is empty"),
        ("b,,,,,", "task_id 'b' is already in row 2"),
        ("a,7:05,,,,V9", "vehicle 'V9' is no known vehicle"),
        ("a,7:25,7:20,,,", "actual_end '7:20' is before the actual_start '7:25'"),
        ("a,7:25,,7:20,,", "expected_end '7:20' is before the actual_start '7:25'"),
        ("a,7:31,,,,", "actual_start '7:31' is after now, which is 7:30"),
        ("a,7:05,,,yes,", "actual_start '7:05' shows that the task has left"),
        ("a,,,,maybe,", "cancelled 'maybe' should be yes"),
        ("a,soon,,,,", "actual_start 'soon' is not a time"),
        ("a,,,745,,", "expected_end '745' may be minutes or HHMM"),
        ("a,7:05,,745,,", "expected_end '745' is a number among clock times"),
        ("a,2026-03-15 07:00,,,,", "actual_start '2026-03-15 07:00' is 24 hours before"),
    ],
)
def test_a_fault_names_its_row_and_value(row, message, read):
    header = "task_id,actual_start,actual_end,expected_end,cancelled,vehicle\n"
    with pytest.raises(InputError, match=f"now.csv, row 3: {message}"):
        read(f"{header}b,,,,,\n{row}\n", at=450)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("task_id,actual_strat,cancelled\na,7:05,\n", "did you mean 'actual_start'"),
        ("task_id,left\na,7:05\n", "taken not to have left"),
        ("task_id,actual_start\na,2026-03-16T07:05Z\n", "a time in UTC"),
    ],
)
def test_likely_slips_are_told(text, warning, read, caplog):
    read(text)
    assert warning in caplog.text


@pytest.mark.parametrize(
    "value",
    [
        "7:30 SEA",
        "7:30 am sea",
        "8:30 BOI",
        "7:30 America/Los_Angeles",
        "14:30 UTC",
        "2024-09-13T07:30-07:00",
        datetime.datetime(2024, 9, 13, 7, 30, tzinfo=SEATTLE),
        datetime.time(7, 30, tzinfo=SEATTLE),
        510,
    ],
)
def test_a_moment_on_local_clocks(value):
    assert read_moment(value, flights(), "at") == 8 * 60 + 30


@pytest.mark.parametrize(
    ("value", "rules", "minutes"),
    [
        ("7:30", {}, 450),
        ("7:30 P", {}, 450),
        (datetime.time(7, 30), {}, 450),
        ("0730", {"time_unit": "hhmm"}, 450),
        (730, {"time_unit": "hhmm"}, 450),
        ("0:20", {}, 1460),
        ("2026-03-16 0:20", {}, 20),
        ("5:00", {}, 300),
    ],
)
def test_a_moment_on_one_clock(value, rules, minutes):
    assert read_moment(value, buses(**rules), "at") == minutes


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("7:30", "needs a place or a time zone, as in '7:30 SEA' or '7:30 America/Los_Angeles'"),
        (datetime.datetime(2024, 9, 13, 7, 30), "needs a place or a time zone"),
        ("7:30 SAE", "neither a time zone.*did you mean 'SEA'"),
        ("730 SEA", "two ways"),
        ("noon", "is not a time"),
        ("2024-09-13 SEA", "is not a time"),
        ("2024-09-14 7:30 SEA", "not within the day 2024-09-13"),
        (float("nan"), "not within the day"),
    ],
)
def test_a_bad_moment(value, message):
    with pytest.raises(InputError, match=f"at = .*{message}"):
        read_moment(value, flights(), "at")


def test_the_local_time_at_a_place():
    day = flights()
    assert [moment_text(510, day, place) for place in ("SEA", "BOI")] == ["7:30", "8:30"]
    assert moment_text(30, day, "SEA") == "23:30 the day before"
    assert moment_text(1460.2, buses(), "P") == "24:20"
