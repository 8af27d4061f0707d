"""Archives of GTFS-Realtime trip updates. The timetable is `TRIPS` in `updates.py`."""

import gzip
import shutil

import numpy as np
import pytest

import stovsp
from stovsp import InputError
from tests.helpers import blocks_of
from tests.sources.test_history import replayed
from tests.sources.updates import (
    archive,
    arrives,
    at,
    leaves,
    snapshot,
    town_feed,
    update,
)

OBSERVED = "kept, with an observed arrival"
ESTIMATED = "kept, with an arrival estimated in its last minutes"
PREDICTED = "kept, but unobserved: its arrival was only predicted"
LATER = snapshot("23:00")
MORNING = (
    snapshot("8:10", update("t1", leaves("8:01"), arrives("8:35"))),
    snapshot("8:51", update("t1", arrives("8:50")), update("t2", leaves("8:50"), arrives("9:15"))),
    snapshot("9:21", update("t2", arrives("9:20"))),
)


def imported(folder, *snapshots, **options):
    return stovsp.import_history(archive(folder, *snapshots), feed=town_feed(folder), **options)


def delays(history):
    return {
        (day.name[5:], task): delay
        for day in history.days
        if day.outcomes
        for task, delay in replayed(day).items()
    }


def accounted_for(history):
    tasks = sum(len(day.tasks) for day in history.days)
    return tasks + history.tally.skipped.total() == history.tally.rows


def stop(sequence, event="arrival", **fields):
    return {"stop_sequence": sequence, event: fields}


def test_a_late_bus_passes_its_delay_on(tmp_path):
    history = imported(tmp_path, *MORNING)
    (day,) = history.days
    assert replayed(day) == {"t1": 20, "t2": 10} and blocks_of(day.current) == {("t1", "t2")}
    assert history.summary[0]["knock_on_minutes"] == 10
    assert day.outcomes.run_delay[:, 0].tolist() == [20, 0]


@pytest.mark.parametrize(
    ("moment", "said", "note", "delay"),
    [
        ("8:37", update("t1", arrives("8:36")), OBSERVED, 6),
        ("8:37", update("t1", stop(40, delay=360)), OBSERVED, 6),
        ("8:37", update("t1", arrives("8:36", delay=60)), OBSERVED, 6),
        ("8:37", update("t1", {"stop_id": "B", "arrival": {"time": at("8:36")}}), OBSERVED, 6),
        ("8:37", update("t1", stop(40, "departure", time=at("8:36"))), OBSERVED, 6),
        ("8:35", update("t1", arrives("8:36")), ESTIMATED, 6),
        ("8:34", update("t1", stop(30, time=at("8:33"))), ESTIMATED, 6),
        ("8:35", update("t1", delay=360), ESTIMATED, 6),
        ("8:20", update("t1", arrives("8:36")), PREDICTED, None),
        ("8:22", update("t1", stop(20, time=at("8:21"))), PREDICTED, None),
        ("8:10", update("t1", delay=360), PREDICTED, None),
        ("8:37", update("t1", arrives("8:36"), timestamp=at("8:10")), PREDICTED, None),
        ("8:37", update("t1", arrives("8:36", uncertainty=240)), PREDICTED, None),
        ("8:37", update("t1", {"stop_sequence": 40, "schedule_relationship": "SKIPPED"}),
         "kept, but unobserved: its last stop was skipped", None),
        ("8:37", update("t1", {"stop_sequence": 40, "schedule_relationship": "NO_DATA"}),
         "kept, but unobserved: no time for its last stop", None),
        ("8:37", update("t1", arrives("8:36"), about={"schedule_relationship": "REPLACEMENT"}),
         "kept, but unobserved: it was rerouted", None),
        ("8:37", update("t1", stop(40, time=1000 * at("8:36"))), OBSERVED, 6),
    ],
    ids=[
        "past time", "past delay", "time before delay", "by stop id", "departure alone",
        "a minute ahead", "last stop but one", "trip's delay near the end", "far ahead", "half way",
        "trip's delay early on", "vehicle fell silent", "uncertain", "skipped", "no data",
        "replaced", "milliseconds",
    ],
)  # fmt: skip
def test_a_prediction_is_not_an_observation(moment, said, note, delay, tmp_path):
    history = imported(tmp_path, snapshot(moment, said), LATER)
    assert history.tally.notes == {note: 1}
    assert list(delays(history).values()) == ([] if delay is None else [delay])


def test_an_arrival_due_after_the_archive_ends_is_a_prediction(tmp_path):
    history = imported(tmp_path, snapshot("8:35", update("t1", arrives("8:36"))))
    assert history.tally.notes == {PREDICTED: 1}


def test_a_stale_repeat_does_not_undo_an_observation(tmp_path):
    seen = snapshot("8:37", update("t1", arrives("8:36")))
    history = imported(tmp_path, seen, snapshot("8:45", update("t1", delay=900)))
    assert delays(history) == {("05-25", "t1"): 6}


def test_every_trip_is_kept_or_counted_with_its_reason(tmp_path, caplog):
    others = snapshot(
        "9:00",
        update("t3", about={"schedule_relationship": "CANCELED"}),
        update("loop", arrives("10:30")),
        update("extra", about={"schedule_relationship": "ADDED"}),
        update("old-id", arrives("8:59")),
        update("often", arrives("8:59")),
    )
    history = imported(tmp_path, *MORNING, others)
    assert history.tally.skipped == {
        "cancelled": 1,
        "listed only before it was due to start": 1,
        "added, with no timetable": 1,
        "not among the feed's trips": 1,
        "unusable: a run by frequency, or a copy, with no start_time": 1,
        "not in the archive": 2,
    }
    assert accounted_for(history) and "trip 'old-id' on 2026-05-25" in caplog.text


def test_a_trip_missed_between_two_of_one_bus_keeps_its_day_whole(tmp_path):
    history = imported(tmp_path, *MORNING[:1], snapshot("9:56", update("t3", arrives("9:55"))))
    assert blocks_of(history.days[0].current) == {("t1", "t2", "t3")}
    assert delays(history) == {("05-25", "t3"): 5}


@pytest.mark.parametrize("date", [None, "20260525", "20260526"])
def test_a_trip_after_midnight_belongs_to_the_day_before(date, tmp_path):
    moment, about = at("1:24", "2026-05-26"), {"start_date": date}
    history = imported(
        tmp_path, snapshot(moment, update("owl", stop(40, time=moment), about=about))
    )
    assert delays(history) == {("05-25", "owl"): 4}


def test_times_count_from_noon_less_twelve_hours_when_clocks_change(tmp_path):
    moment = at("0:44", "2026-03-08")  # the feed's 1:40 is 0:40 on the wall that night
    history = imported(tmp_path, snapshot(moment, update("dawn", stop(40, time=moment))))
    assert delays(history) == {("03-08", "dawn"): 4}


def test_runs_by_frequency_copies_and_trips_with_no_id(tmp_path):
    copy = {"trip_id": "again", "start_date": "20260525", "start_time": "12:20:00"}
    unnamed = {"route_id": "R1", "direction_id": 1, "start_time": "08:40:00"}
    said = (
        update("often", arrives("12:31"), bus="1", about={"start_time": "12:00:00"}),
        update("often", arrives("13:02"), bus="2", about={"start_time": "12:30:00"}),
        update("t1", arrives("12:53"), bus="3", about={"schedule_relationship": "DUPLICATED"},
               trip_properties=copy),
        update("", arrives("9:14"), bus="4", about=unnamed),
    )  # fmt: skip
    (day,) = imported(tmp_path, snapshot("13:05", *said)).days
    assert list(zip(day.tasks.start, replayed(day).values(), strict=True)) == [
        (520, 4), (720, 1), (740, 3), (750, 2),
    ]  # fmt: skip


def test_the_start_of_a_loop_is_not_taken_for_its_end(tmp_path):
    def at_a(clock):
        return snapshot(clock, update("loop", {"stop_id": "A", "arrival": {"time": at(clock)}}))

    assert delays(imported(tmp_path, at_a("10:01"), LATER)) == {}
    shutil.rmtree(tmp_path / "updates")
    assert delays(imported(tmp_path, at_a("10:01"), at_a("10:33"))) == {("05-25", "loop"): 3}


def test_blocks_stand_in_for_vehicles_that_are_not_named(tmp_path, caplog):
    said = update("t1", arrives("8:50"), bus=""), update("t2", arrives("9:20"), bus="")
    history = imported(tmp_path, snapshot("9:21", *said))
    assert history.summary[0]["knock_on_minutes"] == 10 and "blocks stand in" in caplog.text


@pytest.mark.parametrize("form", ["zip", "gztar", "gz", "backwards"])
def test_an_archive_is_the_same_however_it_is_packed(form, tmp_path):
    folder = archive(tmp_path, *(MORNING[::-1] if form == "backwards" else MORNING))
    (folder / ".DS_Store").write_text("x")
    if form == "gz":
        for path in list(folder.glob("*.pb")):
            path.rename(f"{path}.gz").write_bytes(gzip.compress(MORNING[int(path.stem)]))
    elif form != "backwards":
        folder = shutil.make_archive(str(folder), form, folder)
    history = stovsp.import_history(folder, feed=town_feed(tmp_path))
    assert (replayed(history.days[0]), history.tally.damaged) == ({"t1": 20, "t2": 10}, [])


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>503 Service Unavailable</html>", MORNING[1][:-9], snapshot(0)],
    ids=["empty", "web page", "cut short", "no timestamp"],
)
def test_a_damaged_file_is_named_and_skipped(content, tmp_path, caplog):
    history = imported(tmp_path, content, *MORNING)
    assert replayed(history.days[0]) == {"t1": 20, "t2": 10}
    assert len(history.tally.damaged) == 1 and "0.pb: " in caplog.text


def test_an_archive_that_is_cut_short_gives_what_it_has(tmp_path):
    path = tmp_path / "updates.tar"
    shutil.make_archive(str(tmp_path / "updates"), "tar", archive(tmp_path, *MORNING))
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(MORNING[2]) + 20])
    history = stovsp.import_history(path, feed=town_feed(tmp_path))
    assert replayed(history.days[0]) == {"t1": 20} and "2.pb" in history.tally.damaged[0]


def test_the_feed_is_asked_for_and_a_wrong_one_is_told_by_its_dates(tmp_path):
    folder = archive(tmp_path, snapshot(at("8:37", "2025-03-17"), update("t1", delay=0)))
    with pytest.raises(InputError, match="--feed"):
        stovsp.import_history(folder)
    with pytest.raises(InputError, match=r"not in the feed's timetable.*2026-01-01"):
        stovsp.import_history(folder, feed=town_feed(tmp_path))


@pytest.mark.parametrize("seed", range(5))
def test_a_simulated_bus_is_recovered_from_noisy_predictions(seed, tmp_path):
    rng, free, truth, snapshots = np.random.default_rng(seed), 0, {}, []
    for trip, start in (("t1", at("8:00")), ("t2", at("8:40")), ("t3", at("9:20"))):
        left = max(start, free)
        free = left + 1800 + int(rng.integers(-120, 1200))
        truth[trip] = (free - start - 1800) / 60
        for now in range(left - 600, free + 90, 90):
            guess = free if now >= free else max(free + int(rng.normal(0, 300)), now + 1)
            stops = stop(10, "departure", time=left), stop(40, time=guess)
            snapshots.append(snapshot(now, update(trip, *stops[now > left + 200 :])))
    history = imported(tmp_path, *(snapshots[i] for i in rng.permutation(len(snapshots))))
    assert replayed(history.days[0]) == pytest.approx(truth)


@pytest.mark.parametrize("seed", range(4))
def test_flipped_bytes_never_stop_an_import(seed, tmp_path):
    rng, broken = np.random.default_rng(seed), []
    about = {"start_date": "20260525", "start_time": "12:30:00", "route_id": "R1"}
    sound = (*MORNING, snapshot("13:05", update("often", stop(30, delay=60), about=about)))
    for i in range(400):
        content = bytearray(sound[i % len(sound)])
        for place in rng.integers(len(content), size=rng.integers(1, 4)):
            content[place] = rng.integers(256)
        broken.append(bytes(content))
    history = imported(tmp_path, *broken, *MORNING, out=tmp_path / "days")
    assert history.tally.damaged and accounted_for(history)
    assert stovsp.read_day(tmp_path / "days" / "2026-05-25").tasks.start.min() <= 480
