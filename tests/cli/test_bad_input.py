"""Bad input exits 2, says where and what, and writes nothing."""

import pytest

from tests.helpers import HEADER, run_cli, write_files

A = HEADER + "A,1:00,2:00,P,Q\n"
DELAYS = "scenario,task_id,run_delay\nwet,A,12\n"


def assert_refused(folder, arguments, words):
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    result = run_cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert [word for word in words if word not in result.err] == [], result.err
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("tasks", "", ["empty"]),
        ("tasks", HEADER, ["no tasks"]),
        ("tasks", A + "B,3:00,2:40,R,S", ["row 3", "2:40"]),
        ("tasks", A + "A,3:00,4:00,R,S", ["row 3", "'A'", "row 2"]),
        ("tasks", A + "B,3:75,4:00,R,S", ["row 3", "3:75"]),
        ("tasks", A + "B,3:00,4:00,,S", ["row 3", "origin"]),
        ("tasks", A + "B,3:00,4:00,Main St, north,S", ["row 3"]),
        ("tasks", "Title\n\n" + A + "\nB,noon,4:00,R,S", ["row 6", "noon"]),
        ("tasks", HEADER + "A,900,1030,P,Q\nB,1030,1415,R,S", ["minutes", "HHMM", "time_unit"]),
        ("tasks", "task_id,start,origin,destination\nA,1:00,P,Q", ["end", "--column"]),
        ("tasks", (A + "B,3:00,4:00,Café,S").encode("latin-1"), ["--encoding"]),
        *(
            ("delays", DELAYS + f"wet,B,{value}", ["row 3", "'B'", "'wet'", f"'{value}'"])
            for value in ("", "NaN", "inf", "late")
        ),
        ("delays", DELAYS, ["'B'", "'wet'"]),
        ("delays", DELAYS + "wet,B,1\nwet,Z,1", ["row 4", "'Z'"]),
        ("delays", DELAYS + "wet,B,1\nwet,B,2", ["row 4", "'B'"]),
        ("delays", "scenario,task_id,run_dealy\n1,A,1\n1,B,1", ["run_dealy"]),
        ("outcomes", DELAYS + "wet,B,inf", ["row 3", "'B'", "'wet'"]),
        ("travel", "from,to,minutes\nQ,R,-4", ["row 2", "-4"]),
        ("places", "place,x,y\nP,1,east", ["row 2", "east"]),
        ("places", "place,lat,lon\nP,91,0", ["row 2", "91"]),
        ("connections", "from,to,rule\nA,Z,forced", ["row 2", "'Z'"]),
        ("vehicles", "vehicle\n7\n7", ["row 3", "'7'"]),
        ("day", "vehicle_cost = -5", ["vehicle_cost", "-5"]),
        ("day", "vehicle_cots = 5", ["vehicle_cots"]),
        ("day", "format = 2", ["format", "2"]),
        ("day", "vehicle_cost = ", ["TOML"]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_faults_in_a_day(name, text, words, example_folder, tmp_path):
    write_files(example_folder, **{name: text})
    arguments = "schedule", example_folder, "--out", tmp_path / "new" / "s.csv"
    assert_refused(tmp_path, arguments, ["day.toml" if name == "day" else f"{name}.csv", *words])


def test_all_faults_are_told_at_once(example_folder, tmp_path):
    write_files(example_folder, tasks=A + "B,x,y,R,S", travel="from,to,minutes\nQ,R,z", day="q = 1")
    arguments = "schedule", example_folder, "--out", tmp_path / "s.csv"
    assert_refused(tmp_path, arguments, ["'x'", "'y'", "'z'", "'q'"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("schedule nowhere --out old.csv", ["nowhere"]),
        ("schedule example --out old.csv --delay-cost -1", ["delay_cost", "-1"]),
        ("schedule example --out old.csv --policy bufer", ["bufer", "buffer"]),
        ("schedule example --out old.csv --model old.csv", ["old.csv"]),
        ("schedule example --out old.csv --model none.json", ["none.json"]),
        ("schedule example --out old.csv --encoding klingon", ["klingon"]),
        ("schedule example --out old.csv --depot Garage", ["Garage"]),
        ("schedule example --out old.csv --start-vehicles P", ["NAME=VALUE"]),
        ("schedule example --out old.csv --report old.csv/page.html", ["page.html"]),
        ("schedule example --out example", ["example"]),
        ("schedule example --out new/s.csv --policy bufer", ["bufer"]),
        ("evaluate example old.csv", ["old.csv", "'B'"]),
        ("evaluate example old.csv --column vehicle=task_id", ["old.csv"]),
        ("train example --out old.csv --workers 0", ["workers"]),
        ("train example --out old.csv/model.json", ["model.json"]),
        ("compare example --workers 1 --policy current", ["current_vehicle"]),
        ("generate --tasks 0 --out days", ["tasks"]),
        ("generate --tasks 3 --out old.csv", ["old.csv"]),
        ("import history old.csv --out days", ["old.csv"]),
        ("import history none.zip --out days", ["none.zip"]),
    ],
)
def test_faults_in_a_command(command, words, example_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, old="vehicle,task_id\n1,A\n"))
    assert_refused(tmp_path, command.split(), words)
