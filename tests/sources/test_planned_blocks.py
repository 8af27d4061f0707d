"""Planned blocks beside the vehicles as run, and the whole timetable."""

import random

import pandas as pd
import pytest

import stovsp
from tests.sources.gtfs.feeds import MONDAY, feed, trip, zipped

TIMETABLE = {
    "x1": ("08:00", "08:30", "AB", "X"),
    "y1": ("08:02", "08:32", "AB", "Y"),
    "x2": ("08:35", "09:05", "BA", "X"),
    "y2": ("09:00", "09:30", "BA", "Y"),
    "x3": ("09:10", "09:40", "AB", "X"),
}
# x1 ends 20 minutes late, so the control room gives the rest of block X to the other bus. As
# planned, x2 would have waited 15 minutes and x3 then 10.
SWAPPED = {"x1": ("7", "08:50"), "y1": ("8", ""), "x2": ("8", ""), "y2": ("7", ""), "x3": ("8", "")}
AS_PLANNED = {"x1": ("7", "08:50"), "y1": ("8", ""), "x2": ("7", "09:20"), "x3": ("7", "09:50")}


def records(ran, date=MONDAY):
    rows = [
        {
            "service_date": date,
            "trip_id_performed": name,
            "vehicle_id": bus,
            "route_id": "R1",
            "block_id": block,
            "trip_start_stop_id": stops[0],
            "trip_end_stop_id": stops[1],
            "schedule_trip_start": f"{date}T{start}:00",
            "schedule_trip_end": f"{date}T{end}:00",
            "actual_trip_end": f"{date}T{arrived or end}:00",
        }
        for name, (bus, arrived) in ran.items()
        for start, end, stops, block in [TIMETABLE[name]]
    ]
    return pd.DataFrame(rows)


def imported(folder, frame, with_feed=False, **options):
    frame.to_csv(folder / "trips_performed.csv", index=False)
    if with_feed:
        options["feed"] = zipped(folder, feed(*(trip(k, *v) for k, v in TIMETABLE.items())))
    return stovsp.import_history(folder / "trips_performed.csv", **options)


def knock_on(day, policy):
    return stovsp.evaluate(day, stovsp.schedule(day, policy=policy)).figures["knock_on_minutes"]


@pytest.mark.parametrize("source", ["records", "feed"])
def test_planned_blocks_are_scored_without_the_swap_that_was_made(source, tmp_path):
    frame = records(SWAPPED).drop(columns=["block_id"] * (source == "feed"))
    imported(tmp_path, frame, source == "feed", out=tmp_path / "days")
    day = stovsp.read_day(tmp_path / "days" / MONDAY)
    assert (knock_on(day, "planned"), knock_on(day, "current")) == (25, 0)


def test_todays_limits_are_those_of_the_planned_blocks(tmp_path):
    ran = SWAPPED | {"x3": ("9", "")}  # a third bus, which no plan may count on
    (day,) = imported(tmp_path, records(ran)).days
    plan = stovsp.schedule(day, rules={"like_today": True, "assume": ["mean=10% spread=20%"]})
    assert plan.against_today.today["vehicles"] == 2
    assert plan.schedule.vehicles == 2


def test_a_day_with_no_planned_blocks_refuses_the_policy(tmp_path):
    (day,) = imported(tmp_path, records(SWAPPED).drop(columns="block_id")).days
    with pytest.raises(stovsp.InputError, match="has no planned blocks"):
        stovsp.schedule(day, policy="planned")


def test_delay_passes_through_a_trip_that_the_records_lack(tmp_path):
    ran = {name: seen for name, seen in AS_PLANNED.items() if name != "x2"}
    history = imported(tmp_path, records(ran), True, whole_timetable=True)
    (day,) = history.days
    assert list(day.tasks.ids[~day.outcomes.observed[:, 0]]) == ["x2", "y2"]
    assert day.current.blocks == {"7": ("x1", "x2", "x3"), "8": ("y1", "y2")}
    assert day.outcomes.run_delay[:, 0].tolist() == [20, 0, 0, 0, 0]
    assert history.summary[0]["unobserved"] == 2


@pytest.mark.parametrize("seed", range(6))
def test_the_whole_timetable_that_plans_see_owes_nothing_to_the_records(seed, tmp_path):
    rng = random.Random(seed)
    ran = {name: (rng.choice("789"), "") for name in rng.sample(sorted(TIMETABLE), 3)}
    (day,) = imported(tmp_path, records(ran), True, whole_timetable=True).days
    (published,) = stovsp.import_gtfs(tmp_path / "feed.zip", MONDAY).days
    columns = ["task_id", "start", "end", "origin", "destination"]
    assert day.to_frame()[columns].equals(published.to_frame()[columns])
    assert day.today.blocks == published.current.blocks
    assert not day.places.travel
    assert not day.forbidden


def test_trips_with_other_ids_are_matched_and_others_are_counted(tmp_path):
    frame = records(SWAPPED).replace({"trip_id_performed": {"x1": "renamed", "x3": "extra"}})
    frame.loc[4, "schedule_trip_start"] = f"{MONDAY}T09:12:00"
    history = imported(tmp_path, frame, True, whole_timetable=True)
    assert history.days[0].outcomes.run_delay[0, 0] == 20
    assert history.tally.skipped["not in the feed's timetable for that date"] == 1


def test_the_whole_timetable_needs_a_feed_that_runs_on_the_date(tmp_path):
    with pytest.raises(stovsp.InputError, match="--feed"):
        imported(tmp_path, records(SWAPPED), whole_timetable=True)
    frame = pd.concat([records(SWAPPED), records(SWAPPED, "2026-05-24")])
    with pytest.raises(stovsp.InputError, match="has no trip on 2026-05-24"):
        imported(tmp_path, frame, True, whole_timetable=True)


def test_a_backtest_leads_with_the_planned_blocks(tmp_path):
    dates = ["2026-05-25", "2026-05-26", "2026-05-27"]
    days = imported(tmp_path, pd.concat([records(SWAPPED, date) for date in dates])).days
    test = stovsp.backtest(days, dates[2], tmp_path / "out", rules={"no_worse": True}, budget=50)
    replayed = test.results.set_index("policy")["knock_on_minutes"]
    assert replayed.to_dict() == {"learned": 0, "planned": 25, "current": 0}
    assert "“planned”" in test.summary["finding"][0]
