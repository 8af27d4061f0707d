"""Which event, stop, date and vehicle an archive's times are taken for. See `updates.py`."""

import zipfile

import numpy as np
import pytest

from stovsp.sources.files.table import Reading
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import clock_minutes
from stovsp.sources.history import realtime
from stovsp.sources.history.entities import published_at
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.snapshots import message_type
from tests.sources.gtfs.feeds import TIMES
from tests.sources.test_trip_updates import ESTIMATED, OBSERVED, stop
from tests.sources.updates import TRIPS, arrives, at, position, snapshot, town_feed, update

TUESDAY = "2026-05-26"
TRACKED = ", from its vehicle's positions"
SKIPPED = {"schedule_relationship": "SKIPPED"}
NO_DATA = {"schedule_relationship": "NO_DATA"}
CANCELED = {"schedule_relationship": "CANCELED"}
LATE = snapshot("8:37", update("t1", arrives("8:36")))


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    feed = town_feed(tmp_path_factory.mktemp("town"), feed_info="feed_version\nspring\n")
    return Planned(feed, Reading(), None)


@pytest.fixture
def read(town, monkeypatch):
    """Each trip that ran as (vehicle, minutes late), and the tally. Monday's have no date."""

    def trips(*snapshots, planned=town):
        messages = [message_type().FromString(each) for each in (*snapshots, snapshot("23:00"))]
        monkeypatch.setattr(realtime, "snapshots", lambda *_: messages)
        found, tally = {}, Tally()
        for table in realtime.realtime_tables(["archive"], planned, tally):
            late = table.convert("actual_end", clock_minutes) - table.convert("end", clock_minutes)
            for i, task in enumerate(table["task_id"]):
                name = task if table["date"][i] == "2026-05-25" else f"{task} {table['date'][i]}"
                found[name] = table["vehicle"][i], None if np.isnan(late[i]) else round(late[i], 1)
        return found, tally

    return trips


def fixes(trip, *seen):
    """Snapshots of one bus, from pairs of a time and what its position has."""
    return [snapshot(clock, position(trip, **fields)) for clock, fields in seen]


def stopped(sequence):
    return {"sequence": sequence}


def bound_for(sequence):
    return {"sequence": sequence, "status": "IN_TRANSIT_TO"}


def lon(degrees):
    return {"lon": degrees}


@pytest.mark.parametrize(
    ("seen", "delay", "note"),
    [
        ([("8:35", bound_for(40)), ("8:36", stopped(40)), ("8:39", stopped(40))], 6, OBSERVED),
        ([("8:35", lon(10.097)), ("8:36", lon(10.1)), ("8:45", lon(10.06))], 6, OBSERVED),
        ([("8:33", stopped(30))], 6, ESTIMATED),
        ([("8:33", stopped(30)), ("8:45", stopped(40))], 6, ESTIMATED),
        ([("8:33", bound_for(40)), ("8:44", bound_for(40))], 6, ESTIMATED),
        # The bus covers 0.1 degrees in 30 minutes, and lays over a minute short of the stop.
        ([("8:35", lon(10.1 - 0.1 / 30)), ("8:44", lon(10.1 - 0.1 / 30))], 6, ESTIMATED),
        ([("8:20", stopped(20))], None, None),
        ([("8:33", stopped(30)), ("8:40", stopped(20))], None, None),
        ([("8:01", stopped(40))], None, None),
        ([("8:36", stopped(40) | lon(10.05))], None, None),
    ],
    ids=[
        "first seen standing", "by distance", "last stop but one", "seen again after a gap",
        "never said to stop", "lays over short", "half way", "went on", "signed on at the far end",
        "said to be there, and is not",
    ],
)  # fmt: skip
def test_an_arrival_from_positions(seen, delay, note, read):
    trips, tally = read(*fixes("t1", *seen))
    assert trips == {"t1": ("7", delay)}
    assert note is None or tally.notes == {note + TRACKED: 1}


def test_a_bus_first_seen_at_its_last_stop_may_have_come_sooner(read, caplog):
    trips, _ = read(snapshot("8:38", position("t1", 40, timestamp=at("8:36"))))
    assert trips == {"t1": ("7", 6)} and "1 arrival(s) may be too late" in caplog.text


def test_a_late_start_of_a_loop_is_not_its_end(read):
    setting_out = fixes("loop", ("10:18", lon(10.03)), ("10:20", lon(10)), ("10:30", lon(10.05)))
    assert read(*setting_out)[0] == {"loop": ("7", None)}
    back = fixes("loop", ("10:49", lon(10.003)), ("10:50", lon(10)))
    assert read(*setting_out, *back)[0] == {"loop": ("7", 20)}
    lone = snapshot("10:20", update("loop", {"stop_id": "A", "departure": {"time": at("10:20")}}))
    assert read(lone)[0] == {"loop": ("7", None)}


def test_positions_name_the_vehicles_that_updates_lack(read):
    labelled = {"vehicle": {"id": "7", "label": "Seven"}}
    copy = {"trip_id": "again", "start_time": "12:20:00"}
    duplicated = {"schedule_relationship": "DUPLICATED"}
    trips, tally = read(
        snapshot("8:37", update("t1", arrives("8:36"), bus="")),
        snapshot("8:20", position("t1") | labelled),
        snapshot("9:15", update("t2", arrives("9:14"), bus="", vehicle={"label": "Seven"})),
        snapshot("12:30", position("again", bus="3", about=duplicated)),
        snapshot("12:55", update("t1", arrives("12:53"), bus="", about=duplicated,
                                 trip_properties=copy)),
        snapshot("15:00", position("t1", bus="parked", timestamp=at("8:37"))),
    )  # fmt: skip
    assert trips == {"t1": ("7", 6), "t2": ("7", 4), "again": ("3", 3)}
    assert list(tally.skipped) == ["not in the archive"]


@pytest.mark.parametrize(
    "later",
    [
        update("t1", arrives("8:30"), bus=""),
        update("t1", arrives("8:44"), bus="8"),
        update("t1", arrives("8:36"), bus="8"),
        update("t1", arrives("8:36") | SKIPPED),
        update("t1", about=CANCELED),
        update("t1", stop(40, time=at("8:36", TUESDAY)), about={"start_date": "20260525"}),
        position("t1", 40, bus="8"),
    ],
    ids=["timetable", "next bus", "same time", "skipped", "withdrawn", "a day out", "position"],
)  # fmt: skip
def test_what_is_said_after_an_arrival_does_not_undo_it(later, read):
    assert read(LATE, snapshot("8:45", later))[0] == {"t1": ("7", 6)}


def test_an_arrival_that_creeps_on_through_the_layover_yields_to_the_position(read):
    seen = fixes("t1", ("8:35", bound_for(40)), ("8:36", stopped(40)))
    assert read(*seen, snapshot("8:44", update("t1", arrives("8:44"))))[0] == {"t1": ("7", 6)}


def test_the_bus_that_finishes_a_trip_has_it(read):
    broken_down = [
        snapshot(now, update("t1", arrives("9:30"), bus="9")) for now in ("8:10", "8:50")
    ]
    assert read(*broken_down, LATE)[0] == {"t1": ("7", 6)}


def test_a_trip_that_nothing_tracks_is_unobserved(read, caplog):
    repeated = [snapshot(now, update("t2", arrives("9:10"), bus="")) for now in ("8:50", "9:09")]
    assert read(LATE, *repeated)[0]["t2"] == ("7", None)
    assert "1 trip(s) only repeat the timetable" in caplog.text
    # One that was followed to the end may be on time to the second.
    for sign in update("t2", arrives("9:11"), bus=""), position("t2", 20):
        assert read(LATE, snapshot("9:00", sign), *repeated)[0]["t2"] == ("7", 0)
    for lost in update("t2", arrives("9:11")), update("t2", arrives("9:25"), bus=""):
        assert read(LATE, snapshot("9:00", lost), *repeated)[0]["t2"] == ("7", None)


@pytest.mark.parametrize(
    ("said", "delay"),
    [
        (update("t1", stop(20, delay=360), timestamp=at("8:35")), 6),
        (update("t1", stop(20, delay=360)), None),
        (update("t1", stop(20, delay=360), stop(30) | SKIPPED, timestamp=at("8:35")), 6),
        (update("t1", stop(20, delay=360), stop(30) | NO_DATA, timestamp=at("8:35")), None),
        (update("t1", stop(10, delay=360), timestamp=at("8:35")), None),
        (update("t1", arrives("8:34", uncertainty=30)), 4),
        (update("t1", arrives("8:34"), stop(20, delay=0)), 4),
        (update("t1", arrives("8:34") | {"stop_id": "B2"}), 4),
        (update("t1", arrives("8:34") | {"stop_id": "C"}), None),
        (update("t1", arrives("8:21") | {"stop_id": "M"}), None),
    ],
    ids=[
        "delay holds", "with no timestamp", "over a skipped stop", "but not over no data",
        "arrival at the first stop", "imprecise", "out of order", "another bay", "another stop",
        "numbered otherwise",
    ],
)  # fmt: skip
def test_which_stop_a_time_is_of(said, delay, read):
    assert read(snapshot("8:35", said))[0] == {"t1": ("7", delay)}


def test_ends_that_the_timetable_writes_oddly(read, tmp_path):
    times = TIMES + (
        "t1,8:00:00,8:00:00,A,1\nt1,8:30:00,8:40:00,B,2\n"
        "owl,23:50:00,23:50:00,A,1\nowl,0:20:00,0:20:00,B,2\nowl,,,C,3\n"
    )
    trips, _ = read(
        snapshot("8:41", update("t1", stop(2, "departure", time=at("8:40")))),
        snapshot(at("0:25", TUESDAY), update("owl", stop(2, delay=240))),
        planned=Planned(town_feed(tmp_path, stop_times=times), Reading(), None),
    )
    assert trips == {"t1": ("7", None), "owl": ("7", 4)}


@pytest.mark.parametrize(
    "said",
    [
        update("owl", stop(40, delay=0), bus=""),
        update("owl", stop(40, delay=60)),
        update("owl", about=CANCELED),
    ],
)
def test_tonights_run_is_not_last_nights(said, read):
    ran = update("owl", stop(40, delay=720), about={"start_date": "20260525"})
    tonight = said | {"trip": said["trip"] | {"start_date": "20260526"}}
    trips, _ = read(
        snapshot(at("1:31", TUESDAY), ran),
        snapshot(at("4:00", TUESDAY), tonight),
        snapshot(at("5:00", TUESDAY)),
    )
    assert trips == {"owl": ("7", 12)}


def test_skipped_modified_and_missed_trips(read):
    skips = [stop(sequence) | SKIPPED for sequence in (10, 20, 30, 40)]
    modified = {"modified_trip": {"affected_trip_id": "t2", "start_date": "20260525"}}
    trips, tally = read(
        snapshot("8:01", update("t1", *skips)),
        snapshot("8:20", update("t1", *skips[2:])),
        snapshot("9:15", update("", arrives("9:14"), about=modified)),
    )
    assert trips == {"t2": ("7", None)} and tally.skipped["cancelled"] == 1
    assert tally.notes == {"kept, but unobserved: it was rerouted": 1}
    said = update("t1", arrives("8:36"), bus=""), update("t3", arrives("9:55"), bus="")
    assert list(read(snapshot("9:56", *said))[0]) == ["t1", "t3"]


@pytest.mark.parametrize(
    ("trip", "about", "task"),
    [
        ("new", {"start_time": "08:40:00"}, "t2"),
        ("t1", {"start_time": "08:40:00"}, "t2"),
        ("t2", {"start_time": "08:43:00"}, "t2"),
        ("t2", {"start_time": "15:00:00"}, None),
        ("new", {"start_time": "08:40:00", "direction_id": 0}, None),
        ("new", {}, None),
    ],
    ids=["new id", "id of another", "retimed", "id reused", "other way", "no start"],
)
def test_a_trip_whose_id_has_changed(trip, about, task, read, caplog):
    said = update(trip, arrives("9:14"), bus="", about={"route_id": "R1", **about})
    trips, _ = read(LATE, snapshot("9:15", said, position(trip if trip == "new" else "", bus="7")))
    assert trips == {"t1": ("7", 6)} | ({task: ("7", 4)} if task else {})
    assert ("looks out of date" in caplog.text) == (about.get("start_time") != "08:43:00")


def test_a_renamed_run_by_frequency_takes_the_vehicle_seen_on_its_new_id(read):
    said = update(
        "new", arrives("13:02"), bus="", about={"route_id": "R1", "start_time": "12:30:00"}
    )
    trips, _ = read(snapshot("12:40", position("new", bus="3")), snapshot("13:03", said))
    assert trips == {"often@12:30": ("3", 2)}


def test_the_header(read, caplog):
    said = update("t1", arrives("8:36"), timestamp=1000 * at("8:37"))
    for moment in (1000 * at("8:37"), 0):
        assert published_at(message_type().FromString(snapshot(moment, said))) == at("8:37")
    read(snapshot("8:37", said, feed_version="spring"))
    assert not caplog.text
    read(snapshot("8:37", said, feed_version="summer"))
    assert "its version is 'spring', and the records name 'summer'" in caplog.text


def jumble(rng, buses, trips):
    """Records that contradict each other, and often tie. A seed gives the same under any ids."""
    records = []
    for _ in range(120):
        name = str(rng.choice(["t1", "t2", "t3", "loop", "owl"]))
        clock = TRIPS[name][0]
        due = at("0:00") + 60 * int(clock_minutes(clock))
        now = due + 60 * int(rng.choice([-10, 15, 29, 30, 33, 34]))
        bus, sequence = buses[rng.integers(len(buses))], int(rng.choice([10, 20, 30, 40, 40]))
        about = {"route_id": "R1", "start_time": f"{clock}:00"} if rng.random() < 0.5 else {}
        about["schedule_relationship"] = int(rng.choice([0, 1, 3, 5], p=[0.91, 0.03, 0.04, 0.02]))
        trip = trips[name] if rng.random() < 0.8 else f"old {trips[name]}"
        if rng.random() < 0.4:
            record = position(trip, sequence, int(rng.integers(3)), bus, about=about)
        else:
            call = stop(sequence, delay=60 * int(rng.choice([0, 0, 3, 4])))
            call["schedule_relationship"] = int(rng.random() < 0.05)
            record = update(trip, call, bus=bus, about=about)
        records.append((now, record))
    return records


@pytest.fixture(scope="module")
def renamed_town(tmp_path_factory):
    """The same timetable, with ids that sort the other way and rows in the other order."""
    ids = {name: f"{9 - i}" for i, name in enumerate(sorted(TRIPS))}
    folder, texts = tmp_path_factory.mktemp("renamed"), {}
    with zipfile.ZipFile(town_feed(folder)) as feed:
        for table in ("trips", "stop_times", "frequencies"):
            header, *rows = feed.read(f"{table}.txt").decode().splitlines()
            rows = (",".join(ids.get(cell, cell) for cell in row.split(",")) for row in rows[::-1])
            texts[table] = "\n".join([header, *rows])
    return ids, Planned(town_feed(folder, **texts), Reading(), None)


@pytest.mark.parametrize("seed", range(25))
def test_no_result_depends_on_the_order_of_ids_files_or_entities(seed, read, renamed_town):
    def snapshots(records, order):
        files = {}
        for now, record in (records[i] for i in order):
            files.setdefault(now, []).append(record)
        return [snapshot(now, *each) for now, each in files.items()]

    ids, planned = renamed_town
    records = jumble(np.random.default_rng(seed), ["", "a", "b", "c"], {t: t for t in TRIPS})
    trips, tally = read(*snapshots(records, range(len(records))))
    rng = np.random.default_rng(seed)
    records = jumble(rng, ["", "z", "y", "x"], ids)
    others, other_tally = read(*snapshots(records, rng.permutation(len(records))), planned=planned)
    buses = dict(zip("abc", "zyx", strict=True))
    assert others == {ids[t]: (buses.get(bus, bus), late) for t, (bus, late) in trips.items()}
    assert (tally.notes, tally.skipped) == (other_tally.notes, other_tally.skipped)
