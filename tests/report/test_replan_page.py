"""The page of a re-plan, on a phone."""

import pytest

import stovsp
from benchmarks.browser import CHROMIUM, opened
from tests.dispatch.test_replan import status
from tests.helpers import HEADER, write_files
from tests.report.test_phones import CUT_OFF

LATE = "<i>V1</i>"


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or STOVSP_CHROMIUM")
def test_the_page_gives_the_orders_and_keeps_names_as_text(tmp_path):
    trips = "A,6:00,7:00,X,X\nB,7:10,7:45,X,X\nC,6:00,6:50,X,X\nD,7:40,8:20,X,X\n"
    day = write_files(tmp_path / "town", tasks=HEADER + trips)
    write_files(tmp_path, plan=f"vehicle,task_id\n{LATE},A\n{LATE},B\nV2,C\nV2,D\n")
    blocks, path = tmp_path / "plan.csv", tmp_path / "page.html"

    stovsp.replan(day, blocks, "9:00").save(path)
    assert "Every task has left" in path.read_text(encoding="utf-8")

    plan = stovsp.replan(day, blocks, "6:45", status(A={"actual_start": "6:40"}))
    plan.save(path)
    with opened(path, 360, 640) as (page, faults):
        assert page.inner_text("h1") == "Re-plan of town at 6:45"
        assert "Decide change 1 by 7:00." in page.inner_text(".lead")
        assert page.locator("#part-1 td:nth-child(2)").all_text_contents() == [
            f"Take B, 7:10 from X to X, in place of {LATE}.",
            "Take D, 7:40 from X to X, in place of V2.",
        ]
        assert LATE in page.locator(".ytick").all_text_contents()
        drawn = page.evaluate("document.querySelector('.chart').data.map(trace => trace.name)")
        assert drawn == [trace.name for trace in plan.figure().data]
        assert page.evaluate(CUT_OFF) == [] and faults == []
