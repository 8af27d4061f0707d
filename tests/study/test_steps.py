"""What each step of a sweep buys, on a day worked by hand."""

import html

import pytest
from scipy.stats import ttest_1samp

import stovsp
from tests.helpers import write_files
from tests.studies import SMALL, study_file

# One bus runs A and B with no layover, so B waits as long as A is late. A second bus ends that.
TASKS = (
    "task_id,start,end,origin,destination,current_vehicle\nA,7:00,8:00,X,X,1\nB,8:00,9:00,X,X,1\n"
)
LATE = [9, 10, 14]
STUDY = """
policies = ["expected-delay", "current"]
days.folders = "days"
split.train = 0
rules = {vehicle_cost = 0, extra_vehicles = 0}
"""


def run(folder, setting, values, study=STUDY):
    for number, late in enumerate(LATE):
        delays = f"scenario,task_id,run_delay\n1,A,{late}\n1,B,0\n"
        write_files(folder / "days" / f"d{number}", tasks=TASKS, delays=delays, outcomes=delays)
    text = f"{study}sweep = [{{setting = '{setting}', values = {values}}}]"
    return stovsp.run_study(study_file(folder, text), folder / "out")


def test_one_more_vehicle_is_the_headline_with_its_paired_interval(tmp_path):
    result = run(tmp_path, "extra_vehicles", [2, -1, 0, 1])
    low, high = ttest_1samp(LATE, 0).confidence_interval()
    assert result.summary["finding"][0] == (
        f"One more vehicle would save 11.0 minutes of knock-on delay a day (95% interval {low:.1f} "
        f"to {high:.1f}), against the plan with today's fleet."
    )
    assert "blocks from 1 to 2" in result.summary["finding"][1].split("Worse")[1]
    two, fewer, _, one = result.summary["sweeps"][0]["steps"]
    assert one["saved_by_step"] == pytest.approx({"mean": 11, "low": low, "high": high})
    assert (two["before"], two["saved_by_step"]["mean"]) == (1, 0)
    assert two["saved_since_start"] == one["saved_by_step"]
    assert fewer["obstacle"] and fewer["saved_by_step"] is None


def test_a_step_that_costs_nothing_still_tells_of_the_vehicle_that_today_lacks(tmp_path):
    """The study allows a second bus from the start, so a spare has nothing left to mend."""
    result = run(
        tmp_path, "operations.spares", [0, 1], STUDY.replace("vehicles = 0", "vehicles = 1")
    )
    answer, warning = result.summary["finding"][:2]
    assert answer.startswith("1 spare vehicle would make no difference")
    assert "Against today's schedule" in warning and "with 2 vehicles against 1." in warning
    page = html.unescape(result.report.read_text("utf-8"))
    assert f'<span class="verdict">{warning}</span>' in page
    assert "<h1>Study of days (study.toml)</h1>" in page
    assert "2 for each minute that a trip ends late. Vehicles have no price." in page


def test_each_minute_of_retiming_opens_a_layover_of_two(tmp_path):
    result = run(tmp_path, "rules.retime", [0, 1, 3])
    steps = result.summary["sweeps"][0]["steps"]
    assert [step["saved_by_step"]["mean"] for step in steps] == [0, 2, 4]
    answer, price = result.summary["finding"][:2]
    assert answer.startswith("Trips moved by up to 1 minute would save 2.0 minutes")
    assert "It moves 2 tasks by 2 minutes in all" in price


def test_a_sweep_that_leaves_out_the_start_begins_from_the_study_as_written(tmp_path):
    sweep = run(tmp_path, "stress.scale", [3, 2]).summary["sweeps"][0]
    assert sweep["start"] == 1
    assert [(s["before"], s["saved_by_step"]["mean"]) for s in sweep["steps"]] == [
        (2, -11),
        (1, -11),
    ]


def test_a_sweep_with_no_schedule_at_any_step_says_so(tmp_path):
    finding = run(tmp_path, "extra_vehicles", [-1]).summary["finding"]
    assert finding[0] == "No schedule was found with one fewer vehicle."


def test_a_sweep_of_the_days_leaves_the_comparison_as_the_answer(tmp_path):
    text = SMALL + "[[sweep]]\nsetting = 'split.test'\nvalues = [2, 4]"
    summary = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out").summary
    assert summary["finding"][0].startswith("Against “deterministic” (ignores delay), “learned”")
    assert "other methods tried" in summary["finding"][2]
    assert all(step["saved_by_step"]["low"] < 0 for step in summary["sweeps"][0]["steps"])


def test_a_lower_price_is_no_saving(tmp_path):
    result = run(tmp_path, "delay_cost", [1, 2])
    assert "total cost" not in " ".join(result.summary["finding"][:2])
    assert "<dt>cost per task" not in result.report.read_text("utf-8")
