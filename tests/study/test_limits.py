"""Comparisons and studies within today's limits."""

import pandas as pd
import pytest

import stovsp
from stovsp.policy import no_worse
from tests.helpers import run_cli
from tests.studies import study_file

# Today, bus 1 turns tight after the late A, and bus 2 has time to spare after B. A trade removes
# all 10 minutes of knock-on, for two changes of route. Either way 2 blocks take 320 paid minutes.
TASKS = """task_id,start,end,origin,destination,route,current_vehicle
A,6:00,7:00,X,X,red,1
B,6:00,6:40,X,X,blue,2
C,7:00,8:20,X,X,red,1
D,7:20,8:20,X,X,blue,2
"""
DELAYS = "scenario,task_id,run_delay\n1,A,10\n1,B,0\n1,C,0\n1,D,0\n"
TRADE = {"allow": {"route_changes": 2}}
WORSE = "route changes from 0 to 2; connections between routes that never interline from 0 to 2."
STUDY = """
policies = ["search", "current"]
[days]
folders = "days"
[split]
train = 0
[rules]
no_worse = true
"""


def write_day(folder, date="2026-03-16"):
    day = folder / "days" / date
    day.mkdir(parents=True)
    (day / "tasks.csv").write_text(TASKS)
    (day / "delays.csv").write_text(DELAYS)
    (day / "day.toml").write_text(f"format = 1\npull_in_after = 60\ndate = {date}\n")
    return day


@pytest.fixture
def searches(monkeypatch):
    """The seconds that each search was given."""
    given, real = [], no_worse.improve

    def counted(*arguments):
        given.append(arguments[2])
        return real(*arguments)

    monkeypatch.setattr(no_worse, "improve", counted)
    return given


@pytest.mark.parametrize(("model", "policy"), [(None, "search"), ("city", "learned")])
def test_a_saving_stands_beside_what_got_worse(tmp_path, model, policy):
    table = stovsp.compare(write_day(tmp_path), model, rules=TRADE).to_frame().set_index("policy")
    assert table["knock_on_minutes"].to_dict() == {policy: 0, "current": 10}
    assert table["route_changes"].tolist() == [2, 0]
    assert table["paid_hours"].tolist() == pytest.approx([320 / 60] * 2)
    assert table.loc[policy, "worse_than_current"] == "route_changes, new_interlining"


def test_the_command_shows_every_limit_beside_todays(tmp_path):
    day = write_day(tmp_path)
    out = run_cli("compare", day, "--allow", "route_changes=2", "--workers", "1").out
    for column in ("empty minutes", "route changes", "paid hours", "blocks", "longest block"):
        assert column in out.splitlines()[3]
    assert f"search: Worse than today: {WORSE}" in out
    assert "Nothing is worse" in run_cli("compare", day, "--no-worse", "--workers", "1").out


def test_one_search_serves_like_dates_and_like_policies(tmp_path, searches):
    days = [write_day(tmp_path, date) for date in ("2026-03-16", "2026-03-17")]
    (days[1] / "outcomes.csv").write_text(DELAYS.replace("A,10", "A,25"))
    policies = ["search", "deterministic", "current"]
    table = stovsp.compare(days, None, policies, rules=TRADE, time_limit=7).by_day()
    assert len(searches) == 1 and 0 < searches[0] <= 7
    assert table["policy"].tolist() == ["search", "current"] * 2
    assert table["knock_on_minutes"].tolist() == [0, 10, 5, 25]


def test_a_sweep_says_what_an_allowance_buys(tmp_path, searches):
    write_day(tmp_path)
    sweeps = """
[[sweep]]
setting = "allow.route_changes"
values = [0, 1, 2]
[[sweep]]
setting = "allow.vehicles"
values = [-1, 0]
allow = { route_changes = 2 }
"""
    result = stovsp.run_study(
        study_file(tmp_path, "time_limit = 7" + STUDY + sweeps), tmp_path / "o"
    )
    changes, fleet = result.summary["allowances"]
    assert [step["saved"]["mean"] for step in changes["steps"]] == [0, 0, 10]
    assert [step["used"] for step in fleet["steps"]] == [None, 2]
    assert "the least possible is 2" in fleet["steps"][0]["obstacle"]
    assert (fleet["today"], fleet["beside"]) == (2, {"route_changes": "2"})
    finding = " ".join(result.summary["finding"])
    assert finding.startswith("One more route change would make no difference to knock-on delay")
    assert "nothing to gain" in finding and "No schedule was found with one fewer veh" in finding
    assert "2 more route changes would save 10.0 minutes" in finding
    assert f"Saves 10.0 minutes (no interval). Worse: {WORSE}" in result.report.read_text("utf-8")
    marked = '"name": "current", "type": "scatter", "x": [2.0], "y": [10.0]'  # 2 buses, 10 minutes
    assert marked in result.report.read_text("utf-8")
    assert max(searches) <= 7


def test_a_study_writes_the_schedule_that_it_scored(tmp_path, searches):
    write_day(tmp_path)
    stovsp.run_study(study_file(tmp_path, STUDY + "allow = { route_changes = 2 }"), tmp_path / "o")
    rows = pd.read_csv(tmp_path / "o" / "schedules" / "2026-03-16.csv")
    assert sorted(rows.groupby("block")["task_id"].sum()) == ["AD", "BC"]
    assert len(searches) == 1


def test_limits_out_of_reach_are_the_finding(tmp_path):
    write_day(tmp_path)
    file = study_file(tmp_path, STUDY + "allow = { vehicles = -1 }")
    [finding] = stovsp.run_study(file, tmp_path / "o").summary["finding"]
    assert "No plan was found" in finding and "the least possible is 2" in finding


def test_a_misspelt_limit_is_refused(tmp_path):
    file = study_file(tmp_path, STUDY + '[[sweep]]\nsetting = "allow.paid_hour"\nvalues = [1]')
    with pytest.raises(stovsp.InputError, match="did you mean 'paid_hours'"):
        stovsp.run_study(file, tmp_path / "o")


def test_a_study_names_the_policy_that_ran(tmp_path):
    write_day(tmp_path)
    text = STUDY.replace('"search"', '"decay", "buffer"')
    result = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out")
    assert result.results["policy"].tolist() == ["search", "current"]
