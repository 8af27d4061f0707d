"""TIDES records as they are packed and dated, and the trips and stops that they are taken for."""

import shutil

import numpy as np
import pytest

import stovsp
from tests.helpers import blocks_of, write_files
from tests.sources.gtfs.feeds import TIMES
from tests.sources.test_history import TIDES, imported, replayed
from tests.sources.test_stop_visits import HEADER, T1, T2, is_the_late_morning, visits
from tests.sources.test_trip_updates import MORNING, accounted_for, stop
from tests.sources.updates import archive, arrives, at, leaves, snapshot, town_feed, update

PERFORMED = (
    "service_date,trip_id_performed,trip_id_scheduled,vehicle_id,route_id,schedule_trip_start,"
    "actual_trip_end\n"
)


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    return town_feed(tmp_path_factory.mktemp("town"))


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("TIDES/stop_visits.csv", "package"),
        ("TIDES/stop_visits.csv", "package.zip"),
        ("stop_visits/2026-03-16.csv", "package"),
        ("stop_visits/2026-03-16.csv", "package/stop_visits"),
    ],
)
def test_the_usual_layouts(name, given, tmp_path):
    package = tmp_path / "package"
    (package / name).parent.mkdir(parents=True)
    (package / name).write_text(visits(*T1, *T2))
    (package / "vehicles.csv").write_text("vehicle_id\n7\n")
    (package / "datapackage.json").write_text("{}")
    shutil.make_archive(str(package), "zip", package)
    assert is_the_late_morning(stovsp.import_history(tmp_path / given))


def test_a_zip_of_snapshots_may_have_an_index(feed, tmp_path):
    folder = write_files(archive(tmp_path, *MORNING), index="file\n0.pb\n")
    history = stovsp.import_history(shutil.make_archive(str(folder), "zip", folder), feed=feed)
    assert replayed(history.days[0]) == {"t1": 20, "t2": 10}


def test_clock_times_after_midnight_take_their_day_from_the_feed(feed, tmp_path, caplog):
    text = visits(
        "late,1,7,B,23:50,23:50,,23:50", "late,2,7,A,0:20,0:20,0:27,",
        "owl,1,7,A,0:50,0:50,,0:50", "owl,2,7,B,1:21,1:21,1:25,",
    )  # fmt: skip
    (day,) = imported(tmp_path, text, feed=feed).days
    assert day.tasks.start.tolist() == [1430, 1490] and replayed(day) == {"late": 7, "owl": 4}
    assert "after midnight" not in caplog.text
    imported(tmp_path, text)
    assert "1 vehicle(s)" in caplog.text and "after midnight" in caplog.text


@pytest.mark.parametrize(
    ("date", "left", "arrived"), [("2026-03-08", "0:10", "0:42"), ("2026-11-01", "1:10", "1:42")]
)
def test_the_feeds_times_stand_when_the_clocks_change(date, left, arrived, feed, tmp_path):
    offset = "-06:00"  # the second 1:10 of the autumn's night
    text = (
        f"{HEADER}{date},dawn,1,7,A,,,,{date}T0{left}{offset},\n"
        f"{date},dawn,2,7,B,,,{date}T0{arrived}{offset},,\n"
    )
    end = at(arrived, date, fold=1)
    updates = archive(tmp_path, snapshot(end, update("dawn", stop(40, time=end))))
    for history in imported(tmp_path, text, feed=feed), stovsp.import_history(updates, feed=feed):
        (day,) = history.days
        assert (day.tasks.start[0], day.tasks.end[0], replayed(day)) == (70, 100, {"dawn": 2})


@pytest.mark.parametrize(("hour", "left", "own"), [(9, "9:20", 0), (9, "", 0), (11, "11:20", 20)])
def test_a_trip_that_waited_for_its_bus_to_end_an_added_one(hour, left, own, tmp_path):
    history = imported(
        tmp_path,
        f"{TIDES}2026-03-16,t1,7,A,B,8:00,8:30,8:00,8:30,In service,Scheduled\n"
        f"2026-03-16,extra,7,B,C,,,8:32,{hour}:20,In service,Added\n"
        f"2026-03-16,t3,7,C,A,{hour}:00,{hour}:30,{left},{hour}:50,In service,Scheduled\n",
    )
    (day,) = history.days
    assert day.outcomes.run_delay[:, 0].tolist() == [0, own] and day.current.vehicles == 1
    assert replayed(day) == {"t1": 0, "t3": 20} and accounted_for(history)
    assert history.summary[0]["knock_on_minutes"] == 20 - own


def test_an_archives_added_trip_holds_its_bus_too(feed, tmp_path):
    said = (
        update("t1", arrives("8:30")),
        update("extra", arrives("8:55"), about={"schedule_relationship": "ADDED"}),
        update("t2", leaves("8:55"), arrives("9:25")),
    )
    history = stovsp.import_history(archive(tmp_path, snapshot("9:26", *said)), feed=feed)
    assert history.summary[0]["knock_on_minutes"] == 15 and accounted_for(history)


def test_trips_with_no_vehicle_and_no_block_are_warned_of(feed, tmp_path, caplog):
    imported(tmp_path, PERFORMED + "2026-03-16,p1,dawn,,,,1:45\n", feed=feed)
    assert "1 trip(s) have no vehicle id and no block" in caplog.text


def test_a_block_is_not_lent_a_bus_that_was_elsewhere(feed, tmp_path):
    text = (
        f"{TIDES}2026-03-16,t1,7,,,,,,8:30,,\n2026-03-16,t2,,,,,,,9:10,,\n"
        "2026-03-16,other,7,B,C,8:35,9:05,,9:05,,\n"
    )
    (day,) = imported(tmp_path, text, feed=feed).days
    assert blocks_of(day.current) == {("t1", "other"), ("t2",)}


def test_a_scheduled_trip_is_found_by_its_own_id_or_by_route_and_start(feed, tmp_path, caplog):
    text = PERFORMED + "2026-03-16,t2,new,7,R1,8:00,8:36\n2026-03-16,t3,,7,R1,,14:00\n"
    history = imported(tmp_path, text, feed=feed)
    assert replayed(history.days[0]) == {"t1": 6} and "looks out of date" in caplog.text
    assert history.tally.skipped == {"not in the timetable": 1}


def test_visits_that_break_off_where_the_trip_later_ends(tmp_path):
    calls = ("8:00:00", "A"), ("8:20:00", "B"), ("8:25:00", "C"), ("8:30:00", "B")
    times = TIMES + "".join(f"t1,{t},{t},{stop},{i}\n" for i, (t, stop) in enumerate(calls))
    text = visits("t1,1,7,A,8:00,8:00,,8:00", "t1,2,7,B,8:20,8:20,8:22,8:22")
    (day,) = imported(tmp_path, text, feed=town_feed(tmp_path, stop_times=times)).days
    assert day.tasks.end.tolist() == [510] and day.outcomes is None


@pytest.mark.parametrize("seed", range(4))
def test_no_result_depends_on_the_order_of_ids_files_or_rows(seed, tmp_path):
    """Visits are recorded twice, and a bus may have two trips that start together."""
    rng, rows = np.random.default_rng(seed), []
    for trip, slot in enumerate(rng.permutation(60)[:30]):
        start, places = 480 + 30 * (slot // 6), ("AB"[slot % 2], rng.choice(list("AB")))
        times = start, start + 20 + slot % 2 * rng.integers(2)
        for sequence in (1, 2, rng.integers(1, 3)):
            due = times[sequence - 1]
            real = due + rng.integers(12)
            clocks = ",".join(f"{t // 60}:{t % 60:02}" for t in (due, due, real, real))
            rows.append((trip, sequence, slot % 6 // 2, f"{places[sequence - 1]},{clocks}"))

    def result(folder, trip_ids, bus_ids, order):
        lines = [f"{trip_ids[t]},{s},bus{bus_ids[b]},{rest}" for t, s, b, rest in rows]
        files = {f"stop_visits_{i}": visits(*np.array(lines)[order[i::2]]) for i in range(2)}
        (day,) = stovsp.import_history(write_files(tmp_path / folder, **files)).days
        ours = {str(name): trip for trip, name in enumerate(trip_ids)}
        own = dict(zip(map(ours.get, day.tasks.ids), day.outcomes.run_delay[:, 0], strict=True))
        return own, {tuple(map(ours.get, block)) for block in blocks_of(day.current)}

    shuffled = rng.permutation(30), rng.permutation(3), rng.permutation(len(rows))
    assert result("a", range(30), range(3), np.arange(len(rows))) == result("b", *shuffled)
