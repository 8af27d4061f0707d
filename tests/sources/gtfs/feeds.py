"""Made-up feeds, and a reading of feeds that shares nothing with the package."""

import csv
import datetime
import io
import zipfile
from collections import Counter, defaultdict

import stovsp

MONDAY = "2026-05-25"
WEEK = "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
TRIPS = "route_id,service_id,trip_id,block_id\n"
TIMES = "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n"
DATES = "service_id,date,exception_type\n"
HEADWAYS = "trip_id,start_time,end_time,headway_secs\n"
# On the equator 0.001° is 111.2 m. So B is 11.12 km from A, and C twice that.
STOPS = "stop_id,stop_name,stop_lat,stop_lon,parent_station\n"
STOPS += "A,Alder,0,10,\nB,Birch,0,10.1,\nC,Cedar,0,10.2,\n"


def trip(name, start, end, stops="AB", block="", route="R1", service="WK"):
    times = "".join(
        f"{name},{time}:00,{time}:00,{stop},{i}\n"
        for i, (time, stop) in enumerate(zip((start, end), stops, strict=True), start=1)
    )
    return f"{route},{service},{name},{block}\n", times


def feed(*trips, **files):
    """The text of each file. By default, two blocks that one vehicle could run."""
    trips = trips or (
        trip("t1", "08:00", "08:30", "AB", "X"),
        trip("t2", "08:40", "09:10", "BA", "X"),
        trip("t3", "09:20", "09:50", "AB", "Y", route="R2"),
        trip("t4", "23:50", "24:20", "BA", "Y", route="R2"),
    )
    texts = {
        "agency": "agency_id,agency_name\nN,North Lines\nS,South Lines\n",
        "routes": "route_id,agency_id,route_short_name,route_type\n"
        "R1,N,1,3\nR2,S,2,700\nR3,S,3,0\n",
        "stops": STOPS,
        "calendar": WEEK + "WK,1,1,1,1,1,0,0,20260501,20260630\n",
        "trips": TRIPS + "".join(row for row, _ in trips),
        "stop_times": TIMES + "".join(times for _, times in trips),
    }
    return {name: text for name, text in (texts | files).items() if text is not None}


def zipped(folder, texts, inside=""):
    with zipfile.ZipFile(folder / "feed.zip", "w") as archive:
        for name, text in texts.items():
            archive.writestr(f"{inside}{name}.txt", text)
    return folder / "feed.zip"


def day_of(path, date=MONDAY, **options):
    (day,) = stovsp.import_gtfs(path, date, **options).days
    return day


def tasks_of(day):
    tasks = day.tasks
    columns = tasks.origin, tasks.start, tasks.destination, tasks.end
    return dict(zip(tasks.ids, zip(*columns, strict=True), strict=True))


def shape_of(day, schedule):
    """Blocks as places and times, since an exported trip may have a new id."""
    tasks = tasks_of(day)
    return sorted(sorted(tasks[task] for task in block) for block in schedule.blocks.values())


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(path, name):
    text = contents(path).get(f"{name}.txt", b"").decode("utf-8-sig", "replace")
    return list(csv.DictReader(io.StringIO(text, newline=""), skipinitialspace=True))


def seconds(text):
    hours, minutes, rest = map(int, text.split(":"))
    return 3600 * hours + 60 * minutes + rest


def running(path, date):
    """(trip, block, route, stops with their times) for every run on a date, by the reference."""
    date = datetime.date.fromisoformat(str(date))
    stamp, weekday = f"{date:%Y%m%d}", WEEK.split(",")[1 + date.weekday()]
    services = {
        row["service_id"]
        for row in rows_of(path, "calendar")
        if row[weekday] == "1" and row["start_date"] <= stamp <= row["end_date"]
    }
    for row in (row for row in rows_of(path, "calendar_dates") if row["date"] == stamp):
        (services.add if row["exception_type"] == "1" else services.discard)(row["service_id"])
    calls, starts, found = defaultdict(list), defaultdict(list), []
    for row in sorted(rows_of(path, "stop_times"), key=lambda row: int(row["stop_sequence"])):
        if row["departure_time"]:
            calls[row["trip_id"]].append((row["stop_id"], seconds(row["departure_time"])))
    for row in rows_of(path, "frequencies"):
        span = seconds(row["start_time"]), seconds(row["end_time"]), int(row["headway_secs"])
        starts[row["trip_id"]] += range(*span)
    for row in (row for row in rows_of(path, "trips") if row["service_id"] in services):
        name = row["trip_id"]
        for shift in [start - calls[name][0][1] for start in starts[name]] or [0]:
            stops = tuple((stop, time + shift) for stop, time in calls[name])
            found.append((name, row.get("block_id") or "", row["route_id"], stops))
    return sorted(found)


def check_round_trip(path, out, date=MONDAY, around=(-7, -1, 1, 7), **options):
    """Plan a date and export it. Only that date's blocks may differ afterwards."""
    plan = stovsp.schedule(day_of(path, date, **options))
    stovsp.export_gtfs(path, plan, out)
    again = day_of(out, date, **options)
    assert shape_of(again, again.current) == shape_of(plan.day, plan.schedule)
    before, after = running(path, date), running(out, date)
    assert Counter(run[2:] for run in after) == Counter(run[2:] for run in before)
    sizes = Counter(block for _, block, route, _ in after if route in plan.day.tasks.route)
    assert sorted(sizes.values()) == sorted(map(len, plan.schedule.blocks.values()))
    for days in around:
        other = datetime.date.fromisoformat(date) + datetime.timedelta(days)
        assert running(out, other) == running(path, other)
    for name, keys in (("trips", ["trip_id"]), ("calendar_dates", ["service_id", "date"])):
        found = [tuple(row[key] for key in keys) for row in rows_of(out, name)]
        assert len(found) == len(set(found))
    ids = {row["trip_id"] for row in rows_of(out, "trips")}
    assert {r["trip_id"] for n in ("stop_times", "frequencies") for r in rows_of(out, n)} <= ids
    old, new = contents(path), contents(out)
    edited = ("trips", "stop_times", "frequencies", "calendar_dates", "transfers")
    assert all(new[name] == old[name] for name in old if name.removesuffix(".txt") not in edited)
    return plan
