"""A study's page, in a real browser."""

import json

import pandas as pd
import pytest

import stovsp
from benchmarks.browser import CHROMIUM, opened
from stovsp.report.backtests.page import _running_chart
from tests.studies import SMALL, SWEEP, study_file

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or STOVSP_CHROMIUM")
HOSTILE = "</script><b>x</b>"


def test_a_study_page_answers_first_and_needs_no_network(tmp_path):
    text = f"title = '{HOSTILE}'\n{SMALL}{SWEEP}[bound]\nbudget = 50"
    result = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out")
    with opened(result.report) as (page, faults):
        assert page.locator("h1").inner_text() == HOSTILE
        assert page.locator(".answer").inner_text() == result.summary["finding"][0]
        assert page.locator(".chart svg.main-svg").count() >= 10
        assert page.locator("h2").last.inner_text() == "For specialists"
        assert page.locator("h3").last.inner_text().startswith("Appendix")
        chart = page.locator(".opening .chart").bounding_box()
        assert chart["y"] + chart["height"] < 900
        assert page.locator(".terms li:visible, .meaning:visible").count() == 0
        page.locator("dfn", has_text="knock-on").first.click()
        assert page.locator(".meaning").inner_text().startswith("Knock-on delay is")
        assert page.evaluate("document.documentElement.scrollWidth") <= 1100
        assert faults == []


def test_a_back_test_too_short_for_a_band_draws_its_interval_as_a_bar():
    dates = ["2026-03-10", "2026-03-11", "2026-03-12"]
    running = pd.DataFrame({"saved": [4.0, 9.0, 10.0], "half": [None, None, 25.0]}, dates)
    drawn = _running_chart(running, [])
    assert drawn.data[-1].error_y.array == (None, None, 25.0)
    assert "NaN" not in json.dumps(drawn.to_plotly_json())  # which no browser would read
