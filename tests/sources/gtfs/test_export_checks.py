"""An export checks what it publishes, and plans keep the trips' stands at their end stops."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from stovsp.problem.stretch import stretched
from stovsp.problem.timetable import clock_text
from tests.sources.gtfs.feeds import MONDAY, WEEK, day_of, feed, rows_of, seconds, trip, zipped
from tests.sources.gtfs.test_tods import runs_of, validated


def standing(name, arrives, leaves, ends, stays, stops="AB", block=""):
    calls = (
        f"{name},{arrives}:00,{leaves}:00,{stops[0]},1\n{name},{ends}:00,{stays}:00,{stops[1]},2\n"
    )
    return f"R1,WK,{name},{block}\n", calls


def one_bus(*tasks, **columns):
    return pd.DataFrame({"vehicle": "V", "task_id": tasks, "date": MONDAY, **columns})


def overlaps(path):
    """From first arrival to last departure, in a feed whose trips all run on the same dates."""
    times, blocks = defaultdict(list), defaultdict(list)
    for part in ("", "_supplement"):
        for row in rows_of(path, f"stop_times{part}"):
            times[row["trip_id"]] += seconds(row["arrival_time"]), seconds(row["departure_time"])
        for row in rows_of(path, f"trips{part}"):
            blocks[row["block_id"]].append((min(own := times[row["trip_id"]]), max(own)))
    return [(a, b) for each in blocks.values() for a, b in pairwise(sorted(each)) if b[0] < a[1]]


STANDS = (
    standing("t1", "07:57", "08:00", "08:30", "08:36"),
    standing("t2", "08:33", "08:35", "09:05", "09:10", "BA"),
)


@pytest.mark.parametrize(("rules", "vehicles"), [({}, 2), ({"retime": 1}, 2), ({"retime": 2}, 1)])
def test_a_plan_keeps_the_stands(tmp_path, rules, vehicles):
    """The trips are 5 minutes apart, and stand for 6 and 2."""
    path = zipped(tmp_path, feed(*STANDS))
    stovsp.import_gtfs(path, MONDAY, out=tmp_path / "day", rules={"depot": "C"})
    plan = stovsp.schedule(tmp_path / "day", rules=rules)
    assert plan.schedule.vehicles == vehicles
    stovsp.export_tods(path, plan, tmp_path / "new.zip", season=True)
    assert overlaps(tmp_path / "new.zip") == []
    (breach,) = stovsp.evaluate(tmp_path / "day", one_bus("t1", "t2")).breaches
    assert "a layover of 5 minutes, where 8 are needed" in breach.detail


@pytest.mark.parametrize("seed", range(3))
def test_no_plan_needs_a_stand_cut(tmp_path, caplog, seed):
    rng = np.random.default_rng(seed)
    times = rng.integers([360, 0, 15, 0], [480, 6, 30, 6], (14, 4)).cumsum(axis=1)
    trips = [
        standing(f"t{i}", *map(clock_text, own), rng.choice(["AB", "BA"]))
        for i, own in enumerate(times)
    ]
    path = zipped(tmp_path, feed(*trips))
    plan = stovsp.schedule(day_of(path, rules={"retime": seed}))
    stovsp.export_tods(path, plan, tmp_path / "new.zip", season=True)
    assert plan.schedule.vehicles < len(trips) and "stand" not in caplog.text
    assert overlaps(tmp_path / "new.zip") == []


def test_a_late_bus_does_not_stand(tmp_path):
    path = zipped(tmp_path, feed(STANDS[0], trip("t2", "08:40", "09:10", "BA")))
    stovsp.import_gtfs(path, MONDAY, out=tmp_path / "day")
    (tmp_path / "day" / "delays.csv").write_text("scenario,task_id,run_delay\n1,t1,12\n1,t2,0\n")
    assert stovsp.evaluate(tmp_path / "day", one_bus("t1", "t2")).figures["knock_on_minutes"] == 2


def test_stands_are_cut_to_a_schedule_that_has_no_time_for_them(tmp_path, caplog):
    path, out = zipped(tmp_path, feed(*STANDS)), tmp_path / "new.zip"
    stovsp.export_gtfs(path, one_bus("t1", "t2"), out, season=True)
    calls = [(r["arrival_time"][:5], r["departure_time"][:5]) for r in rows_of(out, "stop_times")]
    assert calls == [("07:57", "08:00"), ("08:30", "08:35"), ("08:35", "08:35"), ("09:05", "09:10")]
    assert "stand there for less time: 't1' and 't2' in block 'V'" in caplog.text


@pytest.mark.parametrize(("count", "kept"), [(3, [4, 4, 4]), (30, [0] * 30)])
def test_layovers_that_a_feed_writes_as_stands_do_not_bind_a_plan(tmp_path, count, kept):
    """Each trip arrives at its first stop a minute after the one before has ended."""
    times = [[clock_text(300 + 30 * i + t) for t in (-4, 0, 25, 25)] for i in range(count)]
    trips = [standing(f"t{i}", *t, "AB"[:: (-1) ** i], "X") for i, t in enumerate(times)]
    assert list(day_of(zipped(tmp_path, feed(*trips))).graph.stand_before) == kept


def test_todays_blocks_may_share_a_stand(tmp_path, caplog):
    shared = "08:30", "08:40"
    first = standing("t1", "08:00", "08:00", *shared, block="X")
    path = zipped(tmp_path, feed(first, standing("t2", *shared, "09:00", "09:00", "BA", "X")))
    plan = stovsp.schedule(day_of(path), policy="current")
    assert stovsp.evaluate(plan.day, plan).breaches == []
    stovsp.export_gtfs(path, plan, tmp_path / "new.zip")
    assert rows_of(tmp_path / "new.zip", "stop_times") == rows_of(path, "stop_times")
    assert caplog.text == ""


FIRST = trip("t1", "08:00", "08:30")


@pytest.mark.parametrize(
    ("trips", "words"),
    [
        ([trip("t2", "08:45", "09:15", "BA")], "'t2' starts at 8:45, not 8:40"),
        ([trip("t2", "08:40", "09:10", "BA", route="R3")], "(bus and tram)"),
        ([trip("t2", "08:40", "09:10", "BA", route="R2")], "'t2' is on route R2, not R1"),
        ([trip("t2", "08:40", "09:10", "CA")], "'t2' starts at C, not B"),
        ([trip("t2", "08:40", "09:10", "BA"), trip("t3", "10:00", "10:30")], "first 't3'"),
    ],
)
def test_a_feed_that_has_changed_is_named(tmp_path, caplog, trips, words):
    path = zipped(tmp_path, feed(FIRST, trip("t2", "08:40", "09:10", "BA")))
    plan = stovsp.schedule(day_of(path))
    stovsp.export_gtfs(path, plan, tmp_path / "new.zip")
    assert caplog.text == ""
    stovsp.export_gtfs(zipped(tmp_path, feed(FIRST, *trips)), plan, tmp_path / "new.zip")
    assert words in caplog.text


@pytest.mark.parametrize("change", [{"shift_minutes": [6, -5]}, {"advised_minutes": [41, None]}])
def test_trips_that_would_overlap_are_refused(tmp_path, change):
    path = zipped(tmp_path, feed())
    with pytest.raises(InputError, match="one vehicle cannot run 't1' and 't2' in block 'V'"):
        stovsp.export_gtfs(path, one_bus("t1", "t2", **change), tmp_path / "new.zip")
    assert not (tmp_path / "new.zip").exists()


def test_runs_and_duties_follow_advised_running_times(tmp_path):
    path, out = zipped(tmp_path, feed(FIRST, STANDS[1])), tmp_path / "tods.zip"
    day = day_of(path, rules={"depot": "A", "work_rules": "generic"})
    advised = stretched(day, np.array([2, 7]))
    schedule, duties = one_bus("t1", "t2", advised_minutes=[32, 37]), one_bus("t1", "t2")
    duties = duties.assign(duty="D")[["duty", "task_id"]]
    with pytest.raises(
        InputError, match=r"'t1' runs 8:00 to 8:30, and would be written as .* 8:32"
    ):
        stovsp.export_tods(path, schedule, out, days=day, duties=duties)
    stovsp.export_tods(path, schedule, out, days=advised, duties=duties, season=True)
    driven = [r["end_time"] for r in rows_of(out, "run_events") if r["event_type"] == "Operator"]
    assert driven == [r["arrival_time"] for r in rows_of(out, "stop_times")[1::2]]
    assert driven == ["08:32:00", "09:12:00"]
    assert runs_of(out)[-1] == ("V", "pull-back", "A 09:17:00", "garage_A 09:17:00")


def test_a_run_before_midnight_has_a_block_a_vehicle_and_its_true_time(tmp_path, caplog):
    """The clocks go forward on 8 March, whose times count from 23:00 on the 7th."""
    texts = feed(
        trip("early", "00:05", "00:35"),
        trip("late", "23:40", "24:10"),
        agency="agency_id,agency_name,agency_timezone\nN,North,America/New_York\n",
        calendar=WEEK + "WK,1,1,1,1,1,1,1,20260307,20260309\n",
    )
    path, out = zipped(tmp_path, texts), tmp_path / "tods.zip"
    (tmp_path / "travel.csv").write_text("from,to,minutes\nC,A,20\nB,C,10\n")
    rules = {"depot": "C", "work_rules": "generic"}
    day = day_of(path, "2026-03-07", rules=rules, travel=tmp_path / "travel.csv")
    schedule = one_bus("early", "late", block=["E", "L"], date="2026-03-07")
    duties = pd.DataFrame({"duty": ["1", "2"], "task_id": ["early", "late"]})
    stovsp.export_tods(path, schedule, out, days=day, duties=duties, season=True)
    assert validated(out) == []
    assert [run for run in runs_of(out) if run[0] == "E_eve"] == [
        ("E_eve", "pull-out", "garage_C 23:45:00", "A 24:05:00"),
        ("E_eve", "pull-out", "garage_C 22:45:00", "A 23:05:00"),
    ]
    assigned = [row for row in rows_of(out, "vehicle_assignments") if row["block_id"] == "E_eve"]
    assert [(r["date"][-2:], r["service_id"][-2:]) for r in assigned] == [
        ("06", "06"),
        ("07", "07"),
        ("08", "06"),
    ]
    pull_outs = [r for r in rows_of(out, "run_events") if r["block_id"] == "E_eve"]
    assert [r["start_time"] for r in pull_outs] == ["23:45:00", "22:45:00"]
    assert "due out before they are back from the date before" in caplog.text


def test_empty_runs_are_of_their_vehicles_mode(tmp_path):
    path = zipped(tmp_path, feed(FIRST, trip("tram", "09:00", "09:30", route="R3")))
    out = tmp_path / "tods.zip"
    stovsp.export_tods(path, stovsp.schedule(day_of(path, rules={"depot": "C"})), out)
    routes = {
        r["route_id"]: r["agency_id"] + r["route_type"] for r in rows_of(out, "routes_supplement")
    }
    kinds = {
        (r["trip_id"].split("_")[0], routes[r["route_id"]])
        for r in rows_of(out, "trips_supplement")
    }
    assert kinds == {("t1", "N3"), ("tram", "S0")}
