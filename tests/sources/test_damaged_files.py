"""Whatever is wrong with a file, the user gets a result or one of the package's two errors."""

import gzip
import io
import json
import math
import random
import re
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

import stovsp
from stovsp import InputError, NoSolutionError
from stovsp.cli.options import pairs
from stovsp.learning.requirements import parse_requirement
from stovsp.problem.limits import moved_limit
from stovsp.problem.rules import Rules
from stovsp.sources.files.times import parse_date
from tests.helpers import schedule_of, worked_example, write_files

DAY = {
    "tasks": "task_id,start,end,origin,destination,route,min_turn,current_vehicle\n"
    "A,8:00,9:00,P,Q,1,5,x\nB,9:20,10:00,Q,P,1,,x\nC,9:30,10:30,P,Q,2,,y\n",
    "places": "place,x,y\nP,0,0\nQ,3,4\nD,1,1\n",
    "travel": "from,to,minutes\nP,Q,7\nQ,P,6\n",
    "delays": "scenario,task_id,run_delay,leave_delay\n1,A,12,1\n1,B,3,0\n1,C,-2,0\n",
    "outcomes": "scenario,task_id,run_delay\n1,A,2\n1,C,9\n",
    "connections": "from,to,rule\nA,B,forced\nA,C,forbidden\n",
    "vehicles": "vehicle,vehicle_type,place\nx,,P\ny,,\n",
    "day": 'format = 1\nvehicle_cost = 100\ndepot = "D"\nmax_vehicles = 3\ndate = 2025-05-22\n'
    "[place_turn]\nP = 2\n",
}
LOCAL_DAY = {
    "tasks": "task_id,start,end,origin,destination,date\n"
    "A,8:00,10:30,SEA,BOI,2025-05-22\nB,2025-05-22 11:20,11:50,BOI,Hub,2025-05-22\n",
    "places": "place,lat,lon,timezone\nSEA,47,-122,\nHub,45,-122,America/Los_Angeles\n",
    "day": 'clock = "local"\nspeed_kmh = 30\nassume = ["mean=5% spread=10%"]\n',
}
GARAGED_DAY = {
    "tasks": "task_id,start,end,origin,destination,km,shift_earlier,shift_later\n"
    "A,8:00,9:00,P,Q,20,2,2\nB,9:20,10:00,Q,P,20,,1\n",
    "travel": "from,to,minutes,km\nD,P,5,2\nP,D,5,2\nD,Q,7,3\nQ,D,6,3\n",
    "transfers": "from,to,spare_minutes\nA,B,4\n",
    "depots": "place,vehicles,vehicle_type\nD,2,e\nP,,\n",
    "chargers": "place,kw,plugs\nQ,150,1\n",
    "vehicle_types": "vehicle_type,battery_kwh,kwh_per_km,reserve_kwh\ne,100,1.2,10\n",
    "plan": "vehicle,task_id,block,shift_minutes,depot,vehicle_type,charge_at\n"
    "1,A,x,-1,D,e,Q\n1,B,x,1,D,e,\n",
}
HISTORY = {
    "flights": "FlightDate,Tail_Number,Origin,Dest,CRSDepTime,CRSArrTime,DepTime,ArrDelay\n"
    "2024-09-01,N1,SEA,BOI,0700,0930,0710,20\n2024-09-01,N1,BOI,SEA,1010,1040,1030,18\n",
    "plain": "task_id,vehicle,origin,destination,start,end,actual_end,min_turn\n"
    "A,1,P,Q,8:00,9:00,9:05,5\nB,1,Q,P,9:10,10:00,10:02,5\n",
    "tides": "service_date,vehicle_id,trip_start_stop_id,trip_end_stop_id,schedule_trip_start,"
    "schedule_trip_end,actual_trip_end\n"
    "2025-05-22,7,P,Q,2025-05-22T08:00:00Z,2025-05-22T08:30:00Z,2025-05-22T08:34:00Z\n"
    "2025-05-22,7,Q,P,2025-05-22T08:40:00Z,2025-05-22T09:10:00Z,NA\n",
}
ODD_CELLS = [
    *("", "NA", "nan", "inf", "-1", "0", "1e308", "1e-320", "999999", "9" * 30, "1,5", "true"),
    *("A", "P", "é", "²", '"', '""', "\0", "[]", "{}", "25:61", "-0:30", "9999:00", "=1+1"),
    *("0001-01-01", "9999-12-31", "2025-02-30", "1/2/3", "2025-05-22T08:00+99:99"),
]


def damaged_text(text, rng):
    lines = text.splitlines(keepends=True)
    at, kind = rng.randrange(len(lines)), rng.randrange(10)
    if kind < 7:
        cell = rng.choice(list(re.finditer(r"[^,=\s]+", text)))
        return text[: cell.start()] + rng.choice(ODD_CELLS) + text[cell.end() :]
    if kind == 7:
        return "".join(lines[:at] + [lines[at]] * rng.choice([0, 2]) + lines[at + 1 :])
    return damaged_bytes(text.encode(), rng)


def damaged_bytes(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + (rng.randbytes(1) + data[at + 1 :] if rng.random() < 0.7 else b"")


def assert_fails_cleanly(use, inputs):
    refused, escaped = 0, []
    for given in inputs:
        try:
            use(given)
        except (InputError, NoSolutionError):
            refused += 1
        except Exception as error:
            escaped.append((error, given))
    assert escaped == []
    assert refused


@pytest.mark.parametrize(
    ("files", "name"),
    [pytest.param(DAY, name, id=name) for name in DAY]
    + [pytest.param(LOCAL_DAY, name, id=f"local {name}") for name in LOCAL_DAY],
)
def test_day_files(files, name, tmp_path):
    def use(text):
        day = stovsp.read_day(write_files(tmp_path, **{name: text}))
        plan = stovsp.schedule(day, policy="decay")
        json.dumps(stovsp.evaluate(day, plan).to_dict(), allow_nan=False)

    write_files(tmp_path, **files)
    use(files[name])
    assert_fails_cleanly(use, (damaged_text(files[name], random.Random(i)) for i in range(30)))


@pytest.mark.parametrize("name", GARAGED_DAY)
def test_the_files_of_a_day_with_garages_and_shifts(name, tmp_path):
    def use(text):
        day = stovsp.read_day(write_files(tmp_path, **{name: text}))
        json.dumps(stovsp.evaluate(day, tmp_path / "plan.csv").to_dict(), allow_nan=False)

    write_files(tmp_path, **GARAGED_DAY)
    use(GARAGED_DAY[name])
    texts = (damaged_text(GARAGED_DAY[name], random.Random(i)) for i in range(12))
    assert_fails_cleanly(use, texts)


def mistyped(text, rng):
    """With a few of its words and signs dropped, doubled or replaced."""
    parts = re.findall(r"\w+|\W", text)
    for at in rng.choices(range(len(parts)), k=rng.randint(1, 3)):
        odd = rng.choice([*ODD_CELLS, *"%=<>*.,:-+ '٣", "1" * 5000, " " * 5000, "a" * 5000])
        parts[at] = rng.choice(["", parts[at] * 2, parts[at] + odd, odd])
    return "".join(parts)


def assumed(text):
    day = replace(worked_example(assume=[text]), scenarios=None)
    return stovsp.evaluate(day, schedule_of("AB")).figures["cost"]


def allowed(text):
    ((name, amount),) = Rules.parse({"allow": pairs("allow", [text])}, "test").allow.items()
    return moved_limit(name, 10.0, amount)


def timed(text):
    times = {"start": [text], "end": [text]}
    frame = pd.DataFrame({"task_id": "A", "origin": "P", "destination": "Q"} | times)
    return stovsp.read_day(frame).tasks.start[0]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (assumed, "mean=5% spread=0.1 shared=20% early=false hours=0:30-9"),
        (allowed, "paid_hours=+2.5%"),
        (allowed, "vehicles=-1"),
        (lambda text: parse_requirement(text, ["cost"], ["decay"]).number, "cost <= 1.02 * decay"),
        (lambda text: parse_date(text, "test").toordinal(), "Thu, 22nd May 2025"),
        (timed, "2025-05-22T08:00:30.5+02:00"),
        (timed, "22/05/25 1:05 p.m."),
    ],
)
def test_what_is_typed(read, text):
    def use(typed):
        assert math.isfinite(read(typed))

    use(text)
    assert_fails_cleanly(use, (mistyped(text, random.Random(i)) for i in range(40)))


@pytest.mark.parametrize("kind", HISTORY)
def test_history_files(kind, tmp_path):
    def use(text):
        stovsp.import_history(write_files(tmp_path, records=text) / "records.csv")

    use(HISTORY[kind])
    assert_fails_cleanly(use, (damaged_text(HISTORY[kind], random.Random(i)) for i in range(60)))


def test_schedule_files(tmp_path):
    def use(text):
        stovsp.evaluate(worked_example(), write_files(tmp_path, blocks=text) / "blocks.csv")

    text = "vehicle,task_id\n1,A\n1,B\n"
    assert_fails_cleanly(use, (damaged_text(text, random.Random(i)) for i in range(30)))


@pytest.mark.parametrize("suffix", ["gz", "zip", "xlsx"])
def test_packed_files(suffix, tmp_path):
    packed, path = io.BytesIO(), tmp_path / f"tasks.{suffix}"
    if suffix == "gz":
        packed.write(gzip.compress(DAY["tasks"].encode(), mtime=0))
    elif suffix == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo("tasks.csv"), DAY["tasks"], zipfile.ZIP_DEFLATED)
    else:
        pd.read_csv(io.StringIO(DAY["tasks"])).to_excel(packed, index=False)

    def use(data):
        path.write_bytes(data)
        stovsp.read_day(path)

    use(packed.getvalue())
    assert_fails_cleanly(
        use, (damaged_bytes(packed.getvalue(), random.Random(i)) for i in range(60))
    )


def test_model_files(history_model, tmp_path):
    day, path = worked_example(clock="local"), tmp_path / "model.json"
    day = stovsp.Day("bare", day.tasks, day.rules, day.places)

    def use(seed):
        rng, document = random.Random(seed), history_model.model_dump(mode="json")
        inside = document
        while inside and isinstance(inside, dict | list):
            parent = inside
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            inside = parent[key] if rng.random() < 0.9 else None
        parent[key] = rng.choice([None, -1, 0, 1e308, -1e308, 1e-320, float("nan"), "x", [], {}])
        path.write_text(json.dumps(document))
        for policy in ("learned", "decay", "buffer"):
            stovsp.schedule(day, path, policy)
        json.dumps(stovsp.evaluate(day, schedule_of("AB"), path).to_dict(), allow_nan=False)

    assert_fails_cleanly(use, range(150))


def test_a_model_with_an_absurd_delay_is_refused(history_model, tmp_path):
    document = history_model.model_dump(mode="json")
    document["delay_model"]["mean"]["constant"] = 1e308
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"model\.json.*constant"):
        stovsp.read_model(tmp_path / "model.json")
