import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from tests.sources.gtfs.feeds import (
    DATES,
    HEADWAYS,
    MONDAY,
    check_round_trip,
    contents,
    day_of,
    feed,
    rows_of,
    running,
    trip,
    zipped,
)

CALENDARS = {
    "weekly": {},
    "weekly, and listed too": {"calendar_dates": DATES + "WK,20260525,1\nWK,20260526,2\n"},
    "dates only": {"calendar": None, "calendar_dates": DATES + "WK,20260525,1\nWK,20260526,1\n"},
    "this date only": {"calendar": None, "calendar_dates": DATES + "WK,20260525,1\n"},
}
SPANS = HEADWAYS + "t1,06:00:00,07:00:00,1200\nt3,12:00:00,13:00:00,1800\n"


@pytest.mark.parametrize("routes", [(), ("R1",)])
@pytest.mark.parametrize("spans", [None, SPANS], ids=["timetabled", "frequencies"])
@pytest.mark.parametrize("calendar", CALENDARS)
def test_round_trip(tmp_path, calendar, spans, routes):
    texts = feed(frequencies=spans, shapes=b"\xff\xfe any\r\nbytes", **CALENDARS[calendar])
    path, out = zipped(tmp_path, texts), tmp_path / "new.zip"
    check_round_trip(path, out, routes=routes)
    left = {block for _, block, route, _ in running(out, MONDAY) if route == "R2"}
    assert (left == {"Y"}) == bool(routes)


@pytest.mark.parametrize("second", [MONDAY, "2026-05-26"])
@pytest.mark.parametrize("spans", [None, SPANS], ids=["timetabled", "frequencies"])
def test_exporting_twice(tmp_path, spans, second):
    first = check_round_trip(zipped(tmp_path, feed(frequencies=spans)), tmp_path / "1.zip")
    again = check_round_trip(
        tmp_path / "1.zip", tmp_path / "2.zip", second, rules={"route_changes": False}
    )
    assert again.schedule.vehicles > first.schedule.vehicles


def test_a_feed_without_blocks_gets_the_column(tmp_path):
    trips = "route_id,service_id,trip_id\n" + "".join(f"R1,WK,t{i}\n" for i in (1, 2, 3, 4))
    plan = check_round_trip(zipped(tmp_path, feed(trips=trips)), tmp_path / "new.zip")
    assert plan.schedule.vehicles == 1


def schedule(**vehicles):
    return pd.DataFrame({"task_id": list(vehicles), "vehicle": list(vehicles.values())})


def test_a_new_block_does_not_run_into_one_that_is_kept(tmp_path):
    out = tmp_path / "new.zip"
    stovsp.export_gtfs(zipped(tmp_path, feed()), schedule(t1="Y", t2="Y"), out, date=MONDAY)
    assert sorted(map(len, day_of(out).current.blocks.values())) == [2, 2]


def test_a_repeated_trip_id_adds_no_trip_to_other_dates(tmp_path):
    texts = feed(calendar_dates=DATES + "SUN,20260524,1\n")
    texts["trips"] += trip("t1", "", "", service="SUN")[0]
    path, out = zipped(tmp_path, texts), tmp_path / "new.zip"
    stovsp.export_gtfs(path, stovsp.schedule(day_of(path)), out)
    assert running(out, "2026-05-24") == running(path, "2026-05-24")


def test_transfers_follow_the_copies_unless_the_blocks_part_their_trips(tmp_path):
    transfers = "from_trip_id,to_trip_id,transfer_type\nt3,t4,4\nt3,t4,5\nt1,t2,5\nt2,t3,1\n,,2\n"
    path, out = zipped(tmp_path, feed(transfers=transfers)), tmp_path / "new.zip"
    check_round_trip(path, out)
    *kept, linked, timed = rows_of(out, "transfers")
    copies = [run[0] for run in running(out, MONDAY)]
    assert kept == rows_of(path, "transfers")
    assert [[*linked.values()], [*timed.values()]] == [[*copies[:2], "5"], [*copies[1:3], "1"]]


def test_the_same_input_gives_the_same_bytes(tmp_path):
    path = zipped(tmp_path, feed())
    for name in "ab":
        stovsp.export_gtfs(path, schedule(t1="1"), tmp_path / name, date=MONDAY)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("blocks", "date", "out", "words"),
    [
        (schedule(t9="1"), MONDAY, "new.zip", "'t9'"),
        (schedule(t1="1"), "2026-05-24", "new.zip", "do not run on 2026-05-24"),
        (schedule(t1="1"), None, "new.zip", "--date"),
        (schedule(), MONDAY, "new.zip", "no tasks"),
        (schedule(t1="1"), MONDAY, "feed.zip", "is one of the inputs"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, blocks, date, out, words):
    path = zipped(tmp_path, feed())
    before = contents(path)
    with pytest.raises(InputError, match=words):
        stovsp.export_gtfs(path, blocks, tmp_path / out, date=date)
    assert (list(tmp_path.iterdir()), contents(path)) == ([path], before)
