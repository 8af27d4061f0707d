"""What could be misread in silence is read rightly, or named."""

import datetime
import re
import shutil
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from stovsp.sources.files.documents import write_model
from stovsp.sources.files.schedule_files import read_schedule
from stovsp.sources.files.table import Reading
from tests.cli.test_bad_input import assert_refused
from tests.helpers import HEADER, blocks_of, run_cli, shuttle_flights, write_files
from tests.sources.gtfs.feeds import MONDAY, feed

ROWS = "A,6:00,7:00,X,Y\nB,7:10,8:00,Y,X\n"
NOTED = HEADER.replace("\n", ",note\n")
HISTORY = "vehicle,start,end,origin,destination,actual_end\n1,6:00,7:00,X,Y,7:05\n"


def read(folder, text, **options):
    return stovsp.read_day(write_files(folder, tasks=text), **options)


@pytest.mark.parametrize(
    "rows",
    [
        'A,6:00,7:00,X,Y,"open\nB,7:10,8:00,Y,X,\n',
        'A,6:00,7:00,X,Y,"open\nB,7:10,8:00,Y,X,shut"\n',
        'A,6:00,7:00,"X,Y,\nB,7:10,8:00,Y",X,\n',
        'A,6:00,7:00,X,Y,"open',
        'A,6:00,7:00,X,Y,"open\n' + "B,7:10,8:00,Y,X,\n" * 10_000,
    ],
    ids=range(5),
)
def test_a_stray_quote_fuses_no_rows(tmp_path, rows):
    with pytest.raises(InputError, match=r"tasks\.csv, row 3: .*quote"):
        read(tmp_path, NOTED + "Z,5:00,5:30,X,X,\n" + rows)


def test_a_cell_may_hold_line_breaks_and_quotes(tmp_path, caplog):
    day = read(tmp_path, NOTED + 'A,6:00,7:00,X,Y,"one, two\nthree"\nB,7:10,8:00,Y,X,12" step\n')
    assert list(day.tasks.columns["note"]) == ["one, two\nthree", '12" step']
    assert not caplog.text


@pytest.mark.parametrize("row", ["B,7:10,8:00,Y, north,X,\n", "B,7:10,8:00,YX,late\n"])
def test_a_row_that_may_be_shifted_is_named(tmp_path, caplog, row):
    read(tmp_path, NOTED + "A,6:00,7:00,X,Y,\n" + row)
    assert re.search(r"tasks\.csv, row 3: [57] cells under 6 headers", caplog.text)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("A,46091.25,46091.2917,X,Y\n", "serial"),
        ("A,6:00,7:00,X,Y\nB,0.2986,0.3333,Y,X\n", "row 3.*fraction of a day"),
        ("A,6:00,46091.2917,X,Y\n", "row 2: end"),
    ],
)
def test_a_spreadsheets_numbers_are_not_taken_for_minutes(tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, HEADER + rows)


def test_a_date_may_be_a_serial(tmp_path):
    text = HEADER.replace("\n", ",Day\n") + "A,6:00,7:00,X,Y,46083\n"
    assert read(tmp_path, text, columns={"date": "Day"}).rules.date == datetime.date(2026, 3, 2)


@pytest.mark.parametrize(("state", "used"), [("visible", "A"), ("hidden", "B")])
def test_the_first_visible_sheet_is_read_and_any_other_is_named(tmp_path, caplog, state, used):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for row in ROWS.split():
        sheet = book.create_sheet(f"Week {row[0]}")
        for line in (HEADER.strip(), row):
            sheet.append(line.split(","))
    book["Week A"].sheet_state = state
    book.save(tmp_path / "weeks.xlsx")
    assert list(stovsp.read_day(tmp_path / "weeks.xlsx").tasks.ids) == [used]
    (message,) = caplog.messages
    assert re.search(f"'Week {used}' is read.*'Week [^{used}]' is left out", message)


@pytest.mark.parametrize("mark", ["\v", "\x01", "\r", "\n", "\uffff", "_x0041_"])
def test_any_id_comes_back_from_a_workbook(tmp_path, mark):
    day = read(tmp_path, HEADER + ROWS.replace("A", f'"A{mark}1"'))
    stovsp.schedule(day).save(tmp_path / "plan.xlsx")
    assert blocks_of(read_schedule(tmp_path / "plan.xlsx", Reading())) == {(f"A{mark}1", "B")}


@pytest.mark.parametrize("rows", [1, 2000])
def test_a_full_disk_gives_one_line_and_no_file(tmp_path, rows):
    pytest.importorskip("resource")
    code = f"""
import pathlib, resource, openpyxl, pandas
from stovsp.sources.files.writer import InputError, write_tables
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
path = pathlib.Path({str(tmp_path / "s.xlsx")!r})
try:
    write_tables(path, dict(s=pandas.DataFrame(range({rows}))))
except InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-Bc", code], capture_output=True, text=True, check=True)
    assert "s.xlsx: cannot be written" in done.stdout
    assert (done.stderr, list(tmp_path.iterdir())) == ("", [])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    delays = "scenario,task_id,run_delay\n1,A,5\n1,B,0\n"
    write_files(tmp_path / "day", tasks=NOTED + ROWS.replace("\n", ",\n"), delays=delays)
    write_files(tmp_path, plan="vehicle,task_id\n1,A\n1,B\n", history=HISTORY)
    write_files(tmp_path / "old", tasks=HISTORY)
    write_files(tmp_path, blocks="vehicle,task_id\n1,t1\n", bus="Bus,task_id\n1,A\n1,B\n")
    (tmp_path / "feed").mkdir()
    for name, text in feed().items():
        (tmp_path / "feed" / f"{name}.txt").write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "schedule day/tasks.csv --out day/tasks.csv",
        "schedule day --out old/../day/delays.csv",
        "suggest day --out day/tasks.csv",
        "evaluate day plan.csv --events plan.csv",
        "compare day --workers 1 --out day/delays.csv",
        "train day --workers 1 --out day/delays.csv",
        "runtimes day --out day/tasks.csv",
        f"export gtfs feed blocks.csv --date {MONDAY} --out blocks.csv",
        f"export gtfs feed blocks.csv --date {MONDAY} --out feed/trips.txt",
        f"export gtfs feed blocks.csv --date {MONDAY} --out feed/agency.txt",
        f"export gtfs feed blocks.csv --date {MONDAY} --out feed/shapes.txt",
        f"export gtfs feed blocks.csv --date {MONDAY} --out day/tasks.csv",
    ],
)
def test_no_output_replaces_an_input(folder, command):
    assert_refused(folder, command.split(), ["is one of the inputs"])


@pytest.mark.parametrize(
    ("out", "call"),
    [
        ("day/delays.csv", lambda out: stovsp.train("day", workers=1, budget=50, out=out)),
        ("day/delays.csv", lambda out: stovsp.schedule("day").save(out)),
        ("day/delays.csv", lambda out: stovsp.compare("day", workers=1).save(out)),
        ("blocks.csv", lambda out: stovsp.export_gtfs("feed", "blocks.csv", out, date=MONDAY)),
        ("plan.csv", lambda out: stovsp.replan("day", out, "5:00").save(out)),
        ("plan.csv", lambda out: stovsp.duties("day", out, "generic", effort=0).save(out)),
        ("history.csv", lambda out: stovsp.schedule(stovsp.import_history(out).days[0]).save(out)),
    ],
)
def test_nor_does_it_from_python(folder, monkeypatch, out, call):
    monkeypatch.chdir(folder)
    before = (folder / out).read_bytes()
    with pytest.raises(stovsp.InputError, match="is one of the inputs"):
        call(out)
    assert (folder / out).read_bytes() == before


def test_a_model_hands_on_the_records_that_it_learned_from(tmp_path, history_days):
    records = write_files(tmp_path, flights=shuttle_flights()) / "flights.csv"
    model = stovsp.train(stovsp.import_history(records).days, method="delays")
    with pytest.raises(InputError, match="is one of the inputs"):
        stovsp.schedule(history_days[0], model).save(records)


def test_an_import_may_add_to_the_days_of_an_earlier_release(tmp_path):
    records = write_files(tmp_path, flights=shuttle_flights()) / "flights.csv"
    stovsp.import_history(records, out=tmp_path / "days")
    day = tmp_path / "days" / "2024-09-01"
    settings, tasks = day / "day.toml", pd.read_csv(day / "tasks.csv", dtype=str)
    settings.write_text(settings.read_text().replace('operator = "airline ZZ"\n', ""))
    tasks.drop(columns="current_vehicle").to_csv(day / "tasks.csv", index=False)
    assert stovsp.read_day(day).rules.operator is None
    stovsp.import_history(records, out=tmp_path / "days")
    assert stovsp.read_day(day).rules.operator == "airline ZZ"
    for edited in (tasks.assign(note="mine"), tasks.assign(current_vehicle="N9")):
        edited.to_csv(day / "tasks.csv", index=False)
        with pytest.raises(InputError, match="would be lost"):
            stovsp.import_history(records, out=tmp_path / "days")


def test_a_result_remembers_its_own_inputs_and_no_others(tmp_path, city_days, city_model):
    write_model(city_model, tmp_path / "model.json")
    model = stovsp.read_model(tmp_path / "model.json")
    assert model == city_model
    mine = write_files(tmp_path, mine=HEADER + ROWS) / "mine.csv"
    plans = (
        stovsp.schedule(stovsp.read_day(mine).with_rules(min_turn=1)),
        stovsp.schedule(city_days[0], model),
    )
    for plan, name in zip(plans, ("mine.csv", "model.json"), strict=True):
        with pytest.raises(InputError, match="is one of the inputs"):
            plan.save(tmp_path / name)
    plans[1].save(mine)
    assert mine.read_text().startswith("vehicle,")


@pytest.mark.parametrize("out", ["day/vehicles.csv", "day/vehicles.xlsx"])
def test_a_result_beside_loose_tasks_may_be_made_again(folder, out):
    run_cli("schedule", "day/tasks.csv", "--out", out)
    write_files(folder / "day", tasks=HEADER + ROWS.replace("B", "C"))
    run_cli("schedule", "day/tasks.csv", "--out", out)
    assert blocks_of(read_schedule(folder / out, Reading())) == {("A", "C")}


def test_nor_does_a_day_that_may_be_overwritten(folder):
    (folder / "old").rename(folder / "day" / "day")
    command = "import history day/day/tasks.csv --out day --overwrite"
    assert_refused(folder, command.split(), ["is one of the inputs"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("schedule day --out s.csv --column start=Not", ["no column 'Not'", "mean 'note'"]),
        ("schedule day --out s.csv --column rout=note", ["'rout'"]),
        ("compare day --column route=Line", ["no column 'Line'"]),
        ("evaluate day plan.csv --column block=Run", ["no column 'Run'"]),
        ("evaluate day bus.csv --column vehicle=Buss", ["no column 'Buss'", "Bus, task_id"]),
        ("import history history.csv --out days --column route=Line", ["no column 'Line'"]),
        (f"import gtfs feed --date {MONDAY} --out days --column block_id=Run", ["no column 'Run'"]),
    ],
)
def test_a_column_option_that_nothing_uses(folder, command, words):
    assert_refused(folder, command.split(), words)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"vehicle_types": "type,Battery capacity (kWh)\nbus,30\n"},
            "'Battery capacity (kWh)' is not read; did you mean 'battery_kwh'? If so, rename it or "
            "give --column 'battery_kwh=Battery capacity (kWh)'",
        ),
        ({"chargers": "place,kw,Connectors\nX,50,1\n"}, "'Connectors' (nearest: plugs)"),
        ({"transfers": "from,to,Spare (min)\nA,B,1\n"}, "did you mean 'spare_minutes'"),
        ({"depots": "place,Max vehicles\nX,1\n"}, "did you mean 'vehicles'"),
        ({"depot": "place,vehicles\nX,1\n"}, "depot.csv: is not read; did you mean 'depots.csv'"),
        ({"tasks": NOTED.replace("note", "Min turn (min)") + ROWS}, "did you mean 'min_turn'"),
        ({"tasks": NOTED.replace("note", "Bus type") + ROWS}, "did you mean 'vehicle_type'"),
        ({"plan": "vehicle,task_id,Garage\n1,A,\n1,B,\n"}, "did you mean 'depot'"),
        ({"plan": "vehicle,task_id,Shift (min)\n1,A,1\n1,B,\n"}, "did you mean 'shift_minutes'"),
        ({"tasks": NOTED.replace("note", "weather") + ROWS, "depots": "place,Notes\nX,\n"}, None),
    ],
)
def test_what_is_not_read_is_named_once(tmp_path, caplog, files, words):
    usual = {"tasks": HEADER + ROWS, "plan": "vehicle,task_id,start\n1,A,6:00\n1,B,7:10\n"}
    read_schedule(write_files(tmp_path, **usual | files) / "plan.csv", Reading())
    stovsp.read_day(tmp_path)
    said = [line for line in caplog.messages if "not read" in line]
    assert [words in line for line in said] == [True] * bool(words)


def test_a_plain_table_of_history_names_all_that_is_not_read(tmp_path, caplog):
    text = HISTORY.replace("\n", ",Cancellation,Weather\n", 1).replace("7:05", "7:05,no,dry")
    stovsp.import_history(write_files(tmp_path, history=text) / "history.csv")
    assert "did you mean 'cancelled'" in caplog.text and "'Weather' (nearest" in caplog.text


def test_in_a_feed_only_a_misspelt_column_is_named(folder, caplog):
    trips = folder / "feed" / "trips.txt"
    header, *rows = trips.read_text().splitlines()
    header = header.replace("block_id", "blok_id") + ",trip_short_name,bikes_allowed"
    trips.write_text("\n".join([header, *(f"{row},," for row in rows)]))
    stovsp.import_gtfs(folder / "feed", MONDAY)
    (said,) = caplog.messages
    assert "'blok_id' is not read; did you mean 'block_id'" in said


def test_a_column_option_may_be_for_the_schedule_alone(folder):
    result = run_cli("evaluate", "day", "bus.csv", "--column", "vehicle=Bus", "--json")
    assert result.json["vehicles"] == 1


@pytest.mark.parametrize(
    ("second", "words"),
    [("A,C", "'A' is forced to have two successors: 'C', and 'B' in row 2"), ("C,B", "predecess")],
)
def test_two_forced_neighbours(tmp_path, second, words):
    write_files(tmp_path, connections=f"from,to,rule\nA,B,forced\n{second},forced\n")
    with pytest.raises(InputError, match=f"row 3: .*{words}"):
        read(tmp_path, HEADER + ROWS + "C,9:00,9:30,Y,X\n")


@pytest.mark.parametrize("other", ["main st", "Main  St", "MainSt"])
@pytest.mark.parametrize("column", ["origin", "vehicle_type", "route", "current_vehicle"])
def test_names_that_differ_only_in_case_or_spaces(tmp_path, caplog, column, other):
    header = f"{column},task_id,start,end,destination,{'x' if column == 'origin' else 'origin'}\n"
    read(tmp_path, f"{header}Main St,A,6:00,7:00,X,Y\n{other},B,7:10,8:00,Y,X\n")
    assert all(word in caplog.text for word in ("case or spaces", "'Main St'", repr(other)))


def test_full_width_digits_in_a_route_and_a_scenario(tmp_path, caplog):
    write_files(tmp_path, outcomes="scenario,task_id,run_delay\n１,A,5\n1,B,0\n")
    header = "route,task_id,start,end,origin,destination\n"
    day = read(tmp_path, f"{header}7,A,6:00,7:00,X,Y\n７,B,7:10,8:00,Y,X\n")
    assert len(day.outcomes) == 2
    said = "differ only in case, spaces or the form of a character, and are kept apart"
    assert f"routes {said}: '7', '７'" in caplog.text
    assert f"scenarios {said}: '1', '１'" in caplog.text


def test_such_names_in_history(tmp_path, caplog):
    write_files(tmp_path, history=HISTORY + "1,7:10,8:00,y,X,8:00\n")
    stovsp.import_history(tmp_path / "history.csv")
    assert "places differ only in case or spaces, and are kept apart: 'Y', 'y'" in caplog.text


def test_a_table_beyond_its_limit_is_refused(tmp_path):
    write_files(tmp_path, vehicle_types="vehicle_type\n" + "\n".join(map(str, range(21))))
    with pytest.raises(InputError, match=r"vehicle_types\.csv: .* limit of 20"):
        read(tmp_path, HEADER + ROWS)


def test_blank_rows_do_not_count_toward_a_limit(tmp_path):
    write_files(tmp_path, depots="place,vehicles\nX,3\n" + ",\n" * 1000)
    assert len(read(tmp_path, HEADER + ROWS).depots) == 1


def test_no_result_takes_the_name_of_a_days_table(folder):
    (folder / "day" / "day.toml").touch()
    assert_refused(folder, ["schedule", "day", "--out", "day/Outcomes.csv"], ["would become one"])
    plan = stovsp.schedule(stovsp.generate(3)[0])
    for name in ("tasks.csv", "day.toml"):
        with pytest.raises(stovsp.InputError, match="would become one"):
            plan.save(folder / "day" / name)


def test_a_bad_assumption_is_refused_at_the_import(folder):
    command = f"import gtfs feed --date {MONDAY} --assume mean=6 --out new"
    assert_refused(folder, command.split(), ["should be a share"])


def test_a_feed_or_an_import_given_for_a_day_is_named(folder):
    shutil.make_archive(folder / "feed", "zip", folder / "feed")
    assert_refused(folder, ["check", "feed.zip"], ["`import gtfs`"])
    with pytest.raises(stovsp.InputError, match=r"give its \.days"):
        stovsp.schedule(stovsp.import_gtfs(folder / "feed", MONDAY))
