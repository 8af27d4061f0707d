"""The cards of a day's duties."""

import openpyxl
import pandas as pd

import stovsp
from tests.helpers import task, tiny_day

NAME = "=<b>1</b>"


def checked_duties():
    rows = [
        task("A", 360, 480, "X", "Y", route="7", current_vehicle="a", origin_name="Hub"),
        task("B", 535, 640, "Y", "X", route="7", current_vehicle="b", destination_name="Hub"),
        task(
            "C",
            400,
            450,
            "X",
            "X",
            route="9",
            current_vehicle="c",
            origin_name="Hub",
            destination_name="Hub",
        ),
    ]
    day = tiny_day(*rows, delays={"run_delay": {"A": [0, 200]}}, pull_minutes=0, name="<i>Town")
    duties = pd.DataFrame({"duty": [NAME, NAME, "D2"], "task_id": list("ABC")})
    return stovsp.duties(day, None, "generic", check=duties)


def test_each_duty_has_a_card_on_a_page_of_its_own_and_the_workbook_reads_back(tmp_path):
    plan = checked_duties()
    plan.save(path := tmp_path / "duties.xlsx")
    sheet = openpyxl.load_workbook(path)["cards"]
    rows = [[cell for cell in row if cell] for row in sheet.iter_rows(min_row=2, values_only=True)]
    assert rows[:8] == [
        [f"Duty {NAME}", "5:50", "10:45", "<i>Town"],
        ["sign on", "5:50", "6:00", "Hub"],
        ["trip", "6:00", "8:00", "Hub", "Y", "a", "7", "A"],
        ["rest", "8:00", "8:50", "Y"],
        ["take over", "8:50", "8:55", "Y", "b"],
        ["trip", "8:55", "10:40", "Y", "Hub", "b", "7", "B"],
        ["sign off", "10:40", "10:45", "Hub"],
        ["pay, hours", "6:00"],
    ]
    (page,) = sheet.row_breaks.brk
    assert sheet.cell(page.id + 1, 1).value == "Duty D2"
    assert stovsp.duties(plan.day, None, "generic", check=path).figures == plan.figures
