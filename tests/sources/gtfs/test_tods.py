"""TODS files, against runs worked by hand and against the standard's validator."""

import json
import subprocess
import sys
from itertools import pairwise

import pytest

import stovsp
from tests.helpers import run_cli
from tests.sources.gtfs.feeds import MONDAY, contents, feed, rows_of, seconds, trip, zipped

TABLES = {
    "depots": "place,lat,lon\nYard,0.01,10\nC,,\n",
    "chargers": "place,kw,lat,lon\nB,60,,\nPlug,120,0.01,10.01\nYard,60,,\n",
    "travel": "from,to,minutes,km\nYard,A,5,2\nA,Yard,5,2\nA,Plug,3,1\nPlug,B,10,9\n"
    "B,A,15,10\nA,C,20,20\nC,A,20,20\nB,Yard,16,11\nYard,B,16,11\n",
}
TRIPS = [
    trip("t1", "08:00", "08:30", "AB"),
    trip("t2", "08:40", "09:10", "BA"),
    trip("t3", "09:30", "09:50", "BA"),
    trip("t4", "14:00", "14:30", "AB"),
    trip("t5", "14:50", "15:20", "AB"),
    trip("n1", "00:10", "00:40", "AA"),
]
PLAN = """vehicle,block,task_id,depot,charge_at,shift_minutes
V1,P,t1,Yard,B,-2
V1,P,t2,Yard,Plug,
V1,P,t3,Yard,Yard,
V1,Q,t4,Yard,,
V1,Q,t5,Yard,,1
V2,N,n1,C,,
"""


def validated(path):
    done = subprocess.run(
        [sys.executable, "-c", "from tods_validate.cli import main; main()", "validate", path,
         "--format", "json"], capture_output=True, text=True, check=False,
    )  # fmt: skip
    return json.loads(done.stdout)["findings"]


def runs_of(path):
    calls = rows_of(path, "stop_times_supplement")
    return [
        (
            row["block_id"],
            row["TODS_trip_type"],
            *(
                f"{c['stop_id']} {c['arrival_time']}"
                for c in calls
                if c["trip_id"] == row["trip_id"]
            ),
        )
        for row in rows_of(path, "trips_supplement")
    ]


@pytest.fixture
def folder(tmp_path):
    texts = feed(*TRIPS)
    texts["stop_times"] = texts["stop_times"].replace("00:40:00,A,2", "00:40:00,A,3")
    texts["stop_times"] += "n1,00:25:00,00:25:00,B,2\n"
    for name, text in (TABLES | {"plan": PLAN}).items():
        (tmp_path / f"{name}.csv").write_text(text)
    files = {name: tmp_path / f"{name}.csv" for name in TABLES}
    stovsp.import_gtfs(
        zipped(tmp_path, texts), MONDAY, out=tmp_path / "day", rules={"detour": 1}, **files
    )
    return tmp_path


def export(folder, *options, battery=("--battery-kwh", 100, "--kwh-per-km", 1)):
    paths = (folder / name for name in ("feed.zip", "day", "plan.csv"))
    out = "--out", folder / "tods.zip"
    return run_cli("export", "tods", *paths, *out, "--date", MONDAY, *battery, *options)


@pytest.mark.parametrize(("options", "dates"), [((), 1), (("--until", "2026-05-31"), 5)])
def test_the_runs_follow_the_plan_and_pass_the_validator(folder, options, dates):
    assert export(folder, *options).code == 0
    out = folder / "tods.zip"
    assert validated(out) == []
    # A trip uses 11.12 kWh. It lacks 2 + 11.12 - 12 + 11.12 + 1 at Plug, and 9 + 11.12 + 2 at Yard.
    assert runs_of(out) == [
        ("N_eve", "pull-out", "garage_C 23:50:00", "A 24:10:00"),
        ("N", "pull-back", "A 00:40:00", "garage_C 01:00:00"),
        ("P", "pull-out", "garage_Yard 07:53:00", "A 07:58:00"),
        ("P", "charging", "B 08:28:00", "B 08:40:00"),
        ("P", "deadhead", "A 09:10:00", "charger_Plug 09:13:00"),
        ("P", "charging", "charger_Plug 09:13:00", "charger_Plug 09:19:37"),
        ("P", "deadhead", "charger_Plug 09:19:37", "B 09:29:37"),
        ("P", "pull-back", "A 09:50:00", "garage_Yard 09:55:00"),
        ("P", "charging", "garage_Yard 09:55:00", "garage_Yard 10:17:07"),
        ("Q", "pull-out", "garage_Yard 13:55:00", "A 14:00:00"),
        ("Q", "deadhead", "B 14:30:00", "A 14:45:00"),
        ("Q", "pull-back", "B 15:21:00", "garage_Yard 15:37:00"),
    ]
    served = [row["date"] for row in rows_of(out, "calendar_dates_supplement")]
    assert (len(served), served[0], served[dates]) == (2 * dates, "20260524", "20260525")
    assigned = {
        (r["date"], r["block_id"], r["vehicle_id"]) for r in rows_of(out, "vehicle_assignments")
    }
    assert {row[1:] for row in assigned} == {("P", "V1"), ("Q", "V1"), ("N", "V2"), ("N_eve", "V2")}
    assert len(assigned) == 4 * dates
    until = dict(zip(["until"], options[1:], strict=False))
    stovsp.export_gtfs(
        folder / "feed.zip", folder / "plan.csv", folder / "g.zip", date=MONDAY, **until
    )
    assert contents(folder / "g.zip").items() < contents(out).items()


def test_a_plan_brings_its_day_and_each_block_is_one_unbroken_path(tmp_path):
    path, out = zipped(tmp_path, feed(*TRIPS[:5])), tmp_path / "tods.zip"
    plan = stovsp.schedule(stovsp.import_gtfs(path, MONDAY, rules={"depot": "C"}).days[0])
    counts = stovsp.export_tods(path, plan, out, season=True)
    assert counts["pull_outs"] == counts["pull_ins"] == len(plan.schedule.blocks) > 1
    assert validated(out) == []
    block = {
        r["trip_id"]: r["block_id"] for n in ("", "_supplement") for r in rows_of(out, f"trips{n}")
    }
    calls = rows_of(out, "stop_times") + rows_of(out, "stop_times_supplement")
    for name in plan.schedule.blocks:
        own = [
            (seconds(c["arrival_time"]), c["stop_id"]) for c in calls if block[c["trip_id"]] == name
        ]
        trips = sorted(zip(own[::2], own[1::2], strict=True))
        assert trips[0][0][1] == trips[-1][1][1] == "garage_C"
        assert all(a[1] == b[1] and a[0] <= b[0] for (_, a), (b, _) in pairwise(trips))


def test_what_cannot_be_told_truly_is_refused(folder):
    assert "has a column charge_at, and day has no batteries" in export(folder, battery=()).err
    (folder / "plan.csv").write_text(PLAN.replace("t5,Yard,,1", "t5,Yard,,-10"))
    assert "no time for its empty runs" in export(folder).err
    (folder / "plan.csv").write_text(PLAN.replace("V2,N,n1,C,,\n", ""))
    assert "none of the 1 day(s) given has just its tasks" in export(folder).err
    assert not (folder / "tods.zip").exists()


def test_a_top_up_is_three_moves(folder):
    plan = PLAN.replace("shift_minutes", "shift_minutes,top_up_at").replace("B,-2", "B,-2,B")
    (folder / "plan.csv").write_text(plan)
    assert export(folder, "--top-up").code == 0 and validated(folder / "tods.zip") == []
    assert [run[1:] for run in runs_of(folder / "tods.zip")[2:5]] == [
        ("pull-out", "garage_Yard 07:16:00", "charger_B 07:32:00"),
        ("charging", "charger_B 07:32:00", "charger_B 07:43:00"),
        ("deadhead", "charger_B 07:43:00", "A 07:58:00"),
    ]


def test_a_plan_whose_garage_is_too_far_for_a_long_gap_is_exported_as_one_block(tmp_path):
    trips = trip("t1", "06:00", "07:00", "BA"), trip("t2", "08:05", "09:00", "AB")
    source = zipped(tmp_path, feed(*trips))
    (tmp_path / "depots.csv").write_text("place,lat,lon\nYard,0.01,10\n")
    (tmp_path / "travel.csv").write_text("from,to,minutes\nYard,A,45\nA,Yard,45\n")
    tables = {name: tmp_path / f"{name}.csv" for name in ("depots", "travel")}
    plan = stovsp.schedule(stovsp.import_gtfs(source, MONDAY, **tables).days[0])
    stovsp.export_tods(source, plan, tmp_path / "tods.zip")
    assert [kind for _, kind, *_ in runs_of(tmp_path / "tods.zip")] == ["pull-out", "pull-back"]


@pytest.mark.parametrize("options", [(), ("--until", "2026-05-31")])
def test_duties_become_run_events_that_pass_the_validator(folder, options):
    (folder / "duties.csv").write_text("duty,task_id\nE,t1\nE,t2\nE,t3\nL,t4\nL,t5\nN,n1\n")
    given = "--work-rules", "generic", "--duties", folder / "duties.csv"
    assert "duties: 3." in export(folder, *given, *options).out
    out = folder / "tods.zip"
    assert validated(out) == []
    events = rows_of(out, "run_events")
    late = [row for row in events if row["run_id"] == "L"]
    assert [(row["event_type"], row["end_location"], row["end_time"]) for row in late] == [
        ("Sign On", "garage_Yard", "13:55:00"),
        ("Pull-Out", "A", "14:00:00"),
        ("Operator", "B", "14:30:00"),
        ("Deadhead", "A", "14:45:00"),
        ("Operator", "B", "15:21:00"),
        ("Pull-Back", "garage_Yard", "15:37:00"),
        ("Sign Off", "garage_Yard", "15:42:00"),
    ]
    # Every move has a driver, but for the charging in the garage.
    trips = [row["trip_id"] for row in events if row["trip_id"]]
    assert len(trips) == len(set(trips)) == len(TRIPS) + len(runs_of(out)) - 1
    (folder / "duties.csv").write_text("duty,task_id\nE,t1\n")
    assert "has no driver" in export(folder, *given).err


def test_work_rules_alone_have_the_duties_cut_though_the_day_has_no_garage(tmp_path):
    path, out = zipped(tmp_path, feed(*TRIPS[:5])), tmp_path / "tods.zip"
    day = stovsp.import_gtfs(path, MONDAY, rules={"work_rules": "generic"}).days[0]
    counts = stovsp.export_tods(path, plan := stovsp.schedule(day), out)
    assert counts["duties"] == stovsp.duties(day, plan).figures["duties"]
    assert validated(out) == []
    assert sum(row["event_type"] == "Operator" for row in rows_of(out, "run_events")) == 5
