"""What pages say first, of figures that are made up so that the answer is known."""

import json

import numpy as np
import pandas as pd
import pytest

from stovsp.report.backtests.page import _running_chart, backtest_page
from stovsp.report.backtests.words import finding
from stovsp.report.comparison import savings_table
from stovsp.report.contrast import price_in_words, worse_in_words
from stovsp.report.key_figures import also_worse, key_figures
from stovsp.report.studies.charts import savings_chart
from stovsp.study.backtests.results import FORECASTS, Results
from stovsp.study.contrast import Contrast, Scorecard
from stovsp.study.figures import FIGURES, HELD, KNOCK_ON


def contrast(**figures):
    """Each figure is theirs and then ours: a number, or a list with one for each day."""

    def card(side):
        values = {name: np.array(pair[side], float) for name, pair in figures.items()}
        means = {name: each.mean() for name, each in values.items()}
        return Scorecard(means, {name: each for name, each in values.items() if each.ndim})

    return Contrast(card(1), card(0))


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({"vehicles": (14, 14)}, "Nothing is worse."),
        ({"vehicles": (13.9, 13.95)}, "No figure is worse by as much as 0.5%."),
        (
            {"vehicles": (500, 501), "paid_hours": (180.17, 180.21)},
            "Worse: vehicles from 500 to 501.",
        ),
        ({KNOCK_ON: ([10, 50, 90], [90, 40, 60])}, "Nothing is clearly worse."),
    ],
)
def test_what_is_slight_is_left_out_and_never_denied(figures, said):
    assert price_in_words(contrast(**figures), than="") == [said]


def test_all_that_is_worse_is_a_key_figure_or_is_named_under_them():
    found = contrast(
        knock_on_minutes=(200, 100),
        on_time_share=(0.8, 0.9),
        **{name: (10, 11 + number) for number, name in enumerate(HELD)},
    )
    figures = key_figures(found)
    assert figures[0] == ("knock-on minutes", "100", "200", "better", "−50%", "today")
    shown = [each.label for each in figures if each.verdict == "worse"]
    for label in (FIGURES[name].label for name in HELD):
        assert (label in shown) != (f"{label} from" in also_worse(found))


def test_many_practices_that_get_worse_are_named_and_not_listed():
    longer = {f"blocks_over_{hours}_hours": (10, 11) for hours in (8, 10, 12)}
    found = contrast(paid_hours=(140, 154), new_interlining=(0, 9), **longer)
    assert worse_in_words(found, brief=True) == (
        "Worse: paid hours from 140.0 to 154.0; the practices of interlining and block lengths."
    )


def test_no_whisker_passes_a_saving_of_everything():
    share = contrast(knock_on_minutes=([10, 50, 300], [0, 5, 4])).percent(KNOCK_ON)
    bar = savings_chart([("rival", share.scaled(-1))], 1, "%").data[0]
    assert bar.x[0] + bar.error_x.array[0] == pytest.approx(100)
    assert bar.x[0] - bar.error_x.arrayminus[0] == pytest.approx(-share.high)


def test_a_back_test_has_one_verdict_where_its_two_tests_disagree():
    """The plan adds 20 minutes in replay, saves 30 in cross-replay, and takes 5 more hours."""
    rows = [
        {"date": f"2026-02-{day + 1:02}", "scored_on": kind, "policy": policy, "tasks": 9}
        | {"scenarios": 1, "possible": True, "vehicles": 4, "paid_hours": hours}
        | {"route_changes": 0, "on_time_share": 0.9, **dict.fromkeys(FORECASTS, np.nan)}
        | dict.fromkeys([KNOCK_ON, "knock_on_for_intervals"], minutes)
        for day in range(10)
        for kind, change in (("replay", 20), ("cross-replay", -30))
        for policy, minutes, hours in (
            ("learned", 100 + change + (-1) ** day, 55),
            ("current", 100, 50),
        )
    ]
    results = Results(pd.DataFrame(rows))
    found = finding(results)
    assert found.answer.startswith("In replay of 10 days, “learned” loses to “current”")
    assert found.other_test.startswith("In cross-replay it would save 30 minutes")
    assert "hindsight" in found.other_test and "in replay: knock-on" in found.price
    saved = [savings_table(each, KNOCK_ON)[1][0][1] for each in results.sections.values()]
    assert saved == ["-20.0", "30.0"]
    summary = {"title": "", "refits": [], "notes": [], "rules": {}, "seed": 0, "versions": {}}
    page = backtest_page(results, summary)
    assert '<span class="verdict">In cross-replay it would save 30' in page
    cells = ("50.0", "55.0", "+5.0", "", "10")  # and worse on all ten days
    assert "paid hours</td>" + "".join(f'<td class="figure">{c}</td>' for c in cells) in page


def test_a_back_test_too_short_for_a_band_draws_its_interval_as_a_bar():
    dates = ["2026-03-10", "2026-03-11", "2026-03-12"]
    running = pd.DataFrame({"saved": [4.0, 9.0, 10.0], "half": [None, None, 25.0]}, dates)
    drawn = _running_chart(running, [])
    assert drawn.data[-1].error_y.array == (None, None, 25.0)
    assert "NaN" not in json.dumps(drawn.to_plotly_json())  # which no browser would read
