"""Both kinds of page, in a real browser."""

import pytest

import stovsp
from benchmarks.browser import CHROMIUM, opened
from tests.helpers import task, tiny_day
from tests.studies import SMALL, SWEEP, study_file

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or STOVSP_CHROMIUM")
HOSTILE = "</script><b>x</b>"
BARS = ".chart .barlayer .trace:last-child .point path"


@pytest.fixture
def day_page(tmp_path):
    where = {"origin": "<i>P</i>", "route": "<a href='x'>r</a>", "current_vehicle": "<u>v</u>"}
    rows = [
        task(HOSTILE, 480, 600, **where),
        task("=1+1", 605, 700, **where),
        task("C", 900, 960, **where),
    ]
    day = tiny_day(*rows, delays={"run_delay": {HOSTILE: [0, 20]}}, name="<img src=x>")
    stovsp.schedule(day, policy="buffer").save(tmp_path / "day.html")
    return tmp_path / "day.html"


def test_hovering_shows_users_text_as_text(day_page):
    with opened(day_page) as (page, faults):
        page.locator(BARS).first.hover(force=True)
        label = page.locator(".hovertext").text_content()
        assert HOSTILE in label and "<i>P</i> 8:00" in label and "lateness 10.0" in label
        assert f"{HOSTILE} → =1+1" in page.locator("table").nth(1).inner_text()
        assert page.locator("h1").inner_text() == "Schedule for <img src=x>"
        assert page.locator("main b, body i, body u, body img, .chart a[href='x']").count() == 0
        assert faults == []


def test_dragging_zooms_the_gantt_chart(day_page):
    with opened(day_page) as (page, faults):
        before = page.locator(BARS).first.bounding_box()
        middle = before["y"] + before["height"] / 2
        page.mouse.move(before["x"] + 1, middle)
        page.mouse.down()
        page.mouse.move(before["x"] + before["width"], middle, steps=5)
        page.mouse.up()
        page.wait_for_function("document.querySelector('.chart').layout.xaxis.autorange === false")
        assert page.locator(BARS).first.bounding_box()["width"] > 3 * before["width"]
        assert faults == []


@pytest.mark.parametrize("width", [1100, 380])
def test_a_study_page_needs_no_network_and_fits_the_screen(tmp_path, width):
    text = f"title = '{HOSTILE}'\n{SMALL}{SWEEP}[bound]\nbudget = 50"
    result = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out")
    with opened(result.report, width) as (page, faults):
        assert page.locator("h1").inner_text() == HOSTILE
        assert page.locator(".lead").inner_text() == " ".join(result.summary["finding"])
        assert page.locator(".chart svg.main-svg").count() >= 10
        assert page.locator("h2").last.inner_text().startswith("Appendix")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert faults == []
