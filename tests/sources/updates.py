"""A made-up feed, and GTFS-Realtime snapshots of it."""

import datetime
from zoneinfo import ZoneInfo

from google.transit.gtfs_realtime_pb2 import FeedMessage

from tests.sources.gtfs.feeds import HEADWAYS, MONDAY, STOPS, TIMES, WEEK, feed, zipped

CHICAGO = ZoneInfo("America/Chicago")
# Every trip takes 30 minutes. It passes M after 15, and N after 27.
TRIPS = {
    "t1": ("8:00", "AB", "X"),
    "t2": ("8:40", "BA", "X"),
    "t3": ("9:20", "AB", "X"),
    "loop": ("10:00", "AA", "Y"),
    "owl": ("24:50", "AB", "Z"),
    "dawn": ("1:10", "AB", ""),
    "often": ("12:00", "AB", "F"),
}


def town_feed(folder, **more):
    trips, times = "route_id,service_id,trip_id,block_id,direction_id\n", TIMES
    for name, (start, (a, b), block) in TRIPS.items():
        trips += f"R1,ALL,{name},{block},{int(a == 'B')}\n"
        hours, minutes = map(int, start.split(":"))
        for i, (stop, after) in enumerate(zip((a, "M", "N", b), (0, 15, 27, 30), strict=True), 1):
            time = "{}:{:02}:00".format(*divmod(60 * hours + minutes + after, 60))
            times += f"{name},{time},{time},{stop},{10 * i}\n"
    texts = feed(
        agency="agency_name,agency_timezone\nNorth Lines,America/Chicago\n",
        stops=STOPS + "M,Mill,0,10.05,\nN,Nook,0,10.09,\nB2,Birch bay 2,0,10.1001,\n",
        calendar=WEEK + "ALL,1,1,1,1,1,1,1,20260101,20261231\n",
        frequencies=HEADWAYS + "often,12:00:00,14:00:00,1800\n",
        stop_times=times,
    )
    return zipped(folder, texts | {"trips": trips} | more)


def at(clock, date=MONDAY, fold=0):
    """Seconds since 1970, of a time on Chicago's clocks."""
    local = datetime.datetime.fromisoformat(f"{date} {clock:0>5}")
    return int(local.replace(tzinfo=CHICAGO, fold=fold).timestamp())


def update(trip, *stops, bus="7", about=None, **fields):
    named = {"vehicle": {"id": bus}} if bus else {}
    return {
        "trip": {"trip_id": trip, **(about or {})},
        "stop_time_update": stops,
        **named,
        **fields,
    }


def position(trip, sequence=None, status="STOPPED_AT", bus="7", lon=None, about=None, **fields):
    """The stops lie along the equator: A at 10, M at 10.05, N at 10.09 and B at 10.1."""
    if sequence is not None:
        fields |= {"current_stop_sequence": sequence, "current_status": status}
    if lon is not None:
        fields["position"] = {"latitude": 0, "longitude": lon}
    return {"trip": {"trip_id": trip, **(about or {})}, "vehicle": {"id": bus}, **fields}


def leaves(clock, **event):
    return {"stop_sequence": 10, "departure": {"time": at(clock), **event}}


def arrives(clock, **event):
    return {"stop_sequence": 40, "arrival": {"time": at(clock), **event}}


def snapshot(moment, *records, **header):
    return FeedMessage(
        header={
            "gtfs_realtime_version": "2.0",
            "timestamp": at(moment) if isinstance(moment, str) else moment,
            **header,
        },
        entity=[
            {"id": str(i), "trip_update" if "stop_time_update" in each else "vehicle": each}
            for i, each in enumerate(records)
        ],
    ).SerializeToString()


def archive(folder, *snapshots):
    (folder / "updates").mkdir()
    for i, content in enumerate(snapshots):
        (folder / "updates" / f"{i}.pb").write_bytes(content)
    return folder / "updates"
