"""A live snapshot as a status. The timetable is `TRIPS` in `updates.py`."""

import numpy as np
import pytest

import stovsp
from stovsp import InputError
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.table import Reading
from stovsp.sources.files.times import clock_minutes
from stovsp.sources.history.live import live_status
from tests.sources.gtfs.feeds import MONDAY
from tests.sources.updates import arrives, at, leaves, position, snapshot, town_feed, update

TIMES = ("actual_start", "expected_start", "actual_end", "expected_end")
SKIPPED, NO_DATA = {"schedule_relationship": 1}, {"schedule_relationship": 2}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    feed = town_feed(tmp_path_factory.mktemp("town"))
    return feed, stovsp.import_gtfs(feed, MONDAY).days[0]


@pytest.fixture
def live(town, tmp_path):
    """What the status says of each listed task, as "left 8:01, ends 8:35, by X"."""
    feed, day = town

    def read(now, *updates, content=None):
        path = tmp_path / "live.pb"
        path.write_bytes(snapshot(now, *updates) if content is None else content)
        status = live_status(path, feed, day, day.current, clock_minutes(now), Reading(), "XYZ")
        said = {}
        for i in np.flatnonzero(status.listed):
            times = (getattr(status, name)[i] for name in TIMES)
            pairs = zip(("left", "leaves", "ended", "ends"), times, strict=True)
            words = [f"{word} {clock_text(time)}" for word, time in pairs if np.isfinite(time)]
            words += ["cancelled"] if status.cancelled[i] else []
            words += [f"by {status.vehicle[i]}"] if status.vehicle[i] else []
            said[day.tasks.ids[i]] = ", ".join(words)
        return said

    return read


def at_mill(minutes_late):
    return {"stop_id": "M", "arrival": {"delay": 60 * minutes_late}}


@pytest.mark.parametrize(
    ("now", "stops", "said"),
    [
        ("7:55", [leaves("8:04")], "leaves 8:04, ends 8:34"),
        ("8:10", [leaves("8:01"), arrives("8:35")], "left 8:01, ends 8:35"),
        ("8:35", [leaves("8:01"), arrives("8:35")], "left 8:01, ended 8:35"),
        ("8:40", [arrives("8:35")], "left 8:05, ended 8:35"),
        ("8:40", [arrives("8:35", uncertainty=30)], "left 8:05, ended 8:35"),
        ("8:40", [arrives("8:35", uncertainty=240)], "left 8:05, ends 8:35"),
        ("8:10", [leaves("8:05", uncertainty=240)], "leaves 8:05, ends 8:35"),
        ("8:18", [at_mill(6)], "left 8:06, ends 8:36"),
        ("8:18", [at_mill(20)], "left 8:18, ends 8:50"),
        ("7:50", [at_mill(6)], "leaves 8:06, ends 8:36"),
        ("8:18", [at_mill(6), arrives("8:30") | SKIPPED], "left 8:06, ends 8:36"),
        ("8:18", [leaves("8:00") | SKIPPED, at_mill(6)], "left 8:06, ends 8:36"),
        ("8:18", [leaves("8:00") | NO_DATA], None),
        ("8:18", [], None),
    ],
)
def test_how_far_a_trip_has_got(now, stops, said, live):
    assert live(now, update("t1", *stops)).get("t1") == said


def test_a_delay_for_the_whole_trip(live):
    assert live("8:03", update("t1", delay=300)) == {"t1": "leaves 8:05, ends 8:35"}


@pytest.mark.parametrize(("bus", "said"), [("7", "leaves 8:50"), ("8", "left 8:45")])
def test_a_trip_waits_for_its_bus(bus, said, live):
    found = live("8:45", update("t1", arrives("8:50")), update("t2", arrives("9:20"), bus=bus))
    assert found["t2"] == f"{said}, ends 9:20"


def test_runs_by_frequency_and_after_midnight(live):
    run = update("often", at_mill(2), about={"start_time": "12:30:00"})
    assert live("12:40", run) == {"often@12:30": "left 12:32, ends 13:02"}
    night = snapshot(at("1:00", "2026-05-26"), update("owl", at_mill(3)))
    assert live("25:00", content=night) == {"owl": "left 24:53, ends 25:23"}


def test_cancelled_and_foreign_trips(live, caplog):
    found = live(
        "8:10",
        update("t2", about={"schedule_relationship": 3}),
        update("t3", at_mill(1), about={"start_date": "20260526"}),
        update("ghost", at_mill(1)),
    )
    assert found == {"t2": "cancelled"}
    assert "left out 2 trip(s): 1 not among the feed's trips" in caplog.text
    assert "1 of another date (first: trip 't3' on 2026-05-26)" in caplog.text


def test_vehicle_ids_count_only_if_they_are_the_schedules(live):
    taken = update("t1", leaves("8:01"), bus="Y")
    others = [update(trip, at_mill(0), bus=trip) for trip in ("t3", "loop")]
    assert live("8:10", taken, others[0])["t1"].endswith("by Y")
    assert "by" not in live("8:10", taken, *others)["t1"]


@pytest.mark.parametrize(
    ("now", "said", "status"),
    [
        ("8:20", [position("t1", 20, bus="Y")], "left 8:05, ends 8:35, by Y"),
        ("8:36", [position("t1", 40)], "left 8:06, ended 8:36"),
        ("8:07", [position("t1", 10)], "leaves 8:07, ends 8:37"),
        ("8:07", [position("t1", 10), update("t1", leaves("8:02"), bus="")],
         "leaves 8:07, ends 8:37"),
        ("8:20", [position("t1", 20, bus="Y"), update("t1", arrives("8:40"), bus="")],
         "left 8:10, ends 8:40, by Y"),
        ("8:20", [update("new", at_mill(4), about={"route_id": "R1", "start_time": "08:00:00"})],
         "left 8:04, ends 8:34"),
        ("8:40", [update("t1", arrives("8:35"), timestamp=at("8:10"))], "left 8:05, ends 8:35"),
    ],
    ids=["on its way", "at the end", "at the start", "held", "vehicle", "new id", "silent"],
)  # fmt: skip
def test_positions_and_changed_ids(now, said, status, live):
    assert live(now, *said) == live(now, *said[::-1]) == {"t1": status}


def test_a_trip_that_repeats_the_timetable_has_not_been_seen_to_leave(live, caplog):
    found = live("8:45", update("t1", arrives("8:50")), update("t2", leaves("8:40"), bus=""))
    assert list(found) == ["t1"] and "1 that only repeat the timetable" in caplog.text


def test_a_snapshot_of_another_moment(live, caplog):
    content = snapshot("8:12", update("t1", leaves("8:11")))
    assert live("8:10", content=content) == {"t1": "leaves 8:11, ends 8:41"}
    assert live("9:00", content=content) == {"t1": "left 8:11, ends 8:41"}
    assert "48 minutes before now" in caplog.text
    with pytest.raises(InputError, match="42 minutes after now, which is 7:30"):
        live("7:30", content=content)


def test_a_damaged_snapshot(live):
    with pytest.raises(InputError, match=r"live\.pb: is cut short"):
        live("8:10", content=snapshot("8:10", update("t1", leaves("8:01")))[:-3])
