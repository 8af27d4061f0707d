"""However a spreadsheet saved the tasks, the schedule is that of the clean file."""

import datetime
import re

import openpyxl
import pytest

import stovsp
from stovsp import InputError
from tests.helpers import HEADER, read_rows, run_cli, write_files

CLEAN = """task_id,start,end,origin,destination,min_turn
A,0:30,12:00,Café,Q,2.5
B,12:02,13:00,Q,Café,0
C,12:03,13:15,Q,Café,0
D,13:15,25:15,Café,Q,0
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def with_times(spell):
    return re.sub(r"(\d+):(\d\d)", lambda m: spell(int(m[1]), int(m[2])), CLEAN)


def twelve_hour(h, m):
    return f"{h % 12 or 12}:{m:02} {'AM' if h < 12 else 'PM'}" if h < 24 else f"{h}:{m}"


def scheduled(path, *options):
    out = path.with_name("schedule.csv")
    result = run_cli("schedule", path, "--out", out, *options)
    assert result.code == 0, result.err
    return read_rows(out)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return scheduled(write_files(tmp_path_factory.mktemp("clean"), tasks=CLEAN) / "tasks.csv")


def test_the_clean_file(clean):
    # A's turn of 2.5 minutes misses B and makes C.
    vehicle = {row["task_id"]: row["vehicle"] for row in clean}
    assert vehicle["A"] == vehicle["C"] != vehicle["B"]
    assert vehicle["D"] in (vehicle["B"], vehicle["C"])


FORMS = {
    "semicolons and decimal commas": (CLEAN.replace(",", ";").replace(".", ","), ""),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";"), ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "byte-order mark": ("\ufeff" + CLEAN, ""),
    "Windows line ends": (CLEAN.replace("\n", "\r\n"), ""),
    "old Mac line ends": (CLEAN.replace("\n", "\r"), ""),
    "header case": (CLEAN.replace("task_id,start,end", "Task ID, START ,End"), ""),
    "spaces": (CLEAN.replace(",", " , "), ""),
    "all quoted": ("\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS), ""),
    "title": ("Timetable, spring 2025\n,,,\n\n" + CLEAN, ""),
    "empty rows": (CLEAN.replace("\n", "\n\n,,,,,\n"), ""),
    "empty columns": (CLEAN.replace("\n", ",,\n"), ""),
    "rows in any order": ("\n".join(map(",".join, [ROWS[0], *ROWS[:0:-1]])), ""),
    "columns in any order": ("\n".join(",".join(row[::-1]) for row in ROWS), ""),
    "seconds": (with_times(lambda h, m: f"{h:02}:{m:02}:00"), ""),
    "AM and PM": (with_times(twelve_hour), ""),
    "minutes": (with_times(lambda h, m: str(60 * h + m)), ""),
    "HHMM": (with_times(lambda h, m: f"{h:02}{m:02}"), "--time-unit hhmm"),
    "ISO stamps": (with_times(lambda h, m: f"2025-05-{22 + h // 24}T{h % 24:02}:{m:02}"), ""),
    "US stamps": (with_times(lambda h, m: f"5/{22 + h // 24}/2025 {twelve_hour(h % 24, m)}"), ""),
    "Latin-1": (CLEAN.encode("latin-1"), "--encoding latin-1"),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), "--encoding utf-16"),
    "other headers": (
        CLEAN.replace("task_id,start", "Trip,Departure"),
        "--column task_id=Trip --column start=Departure",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, clean, tmp_path):
    text, options = FORMS[form]
    assert scheduled(write_files(tmp_path, tasks=text) / "tasks.csv", *options.split()) == clean


@pytest.mark.parametrize(
    "cell",
    [
        lambda h, m: datetime.timedelta(hours=h, minutes=m),
        lambda h, m: datetime.time(h, m) if h < 24 else datetime.datetime(1900, 1, 1, h - 24, m),
        lambda h, m: datetime.datetime(2025, 5, 22 + h // 24, h % 24, m),
    ],
    ids=["durations", "times", "timestamps"],
)
def test_workbooks(cell, clean, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on another sheet"])
    sheet = book.create_sheet("Trips")
    for row in (["Timetable"], [], ROWS[0]):
        sheet.append(row)
    for name, start, end, *places, turn in ROWS[1:]:
        times = [cell(*map(int, time.split(":"))) for time in (start, end)]
        sheet.append([name, *times, *places, float(turn)])
    book.save(tmp_path / "tasks.xlsx")
    assert scheduled(tmp_path / "tasks.xlsx") == clean


def dated(folder, date, **options):
    tasks = HEADER.replace("\n", ",date\n") + f'A,8:00,9:00,P,Q,"{date}"\n'
    return stovsp.read_day(write_files(folder, tasks=tasks), **options).rules.date


@pytest.mark.parametrize(
    "date",
    ["2025-05-22", "20250522", "5/22/2025", "22/05/25", "22.05.2025", "22-May-25", "May 22, 2025"],
)
def test_date_spellings(date, tmp_path):
    assert dated(tmp_path, date) == datetime.date(2025, 5, 22)


def test_an_ambiguous_date_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="--date-order"):
        dated(tmp_path, "01/02/2025")
    assert dated(tmp_path, "01/02/2025", date_order="dmy") == datetime.date(2025, 2, 1)
    assert dated(tmp_path, "01/02/2025", date_order="mdy") == datetime.date(2025, 1, 2)
