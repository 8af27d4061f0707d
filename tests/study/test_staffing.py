"""Work rules as a rule of the day, on blocks that are worked by hand."""

import pytest

import stovsp
from stovsp.study.contrast import Contrast, Scorecard
from stovsp.study.staffing import Staffing
from tests.helpers import blocks_of, run_cli, write_files
from tests.studies import study_file

HEADER = "task_id,start,end,origin,destination,route,current_vehicle\n"


def pair(place, last="9:25"):
    """If its two buses trade their second trips, C is spared A's delay, and one drives A and D."""
    trips = ("A", "7:00,8:00", 1), ("C", "8:05,9:00", 1), ("B", "6:50,7:15", 2)
    return "".join(
        f"{name}{place},{times},{place},{place},{place},{place}{bus}\n"
        for name, times, bus in (*trips, ("D", f"8:25,{last}", 2))
    )


def write_day(folder, tasks, **late):
    delays = "".join(f"1,{row.split(',')[0]},{late.get(row[:2], 0)}\n" for row in tasks.split())
    write_files(folder, tasks=HEADER + tasks, delays=f"scenario,task_id,run_delay\n{delays}")
    (folder / "day.toml").write_text("format = 1\npull_minutes = 0\nwork_rules = 'union.toml'\n")
    (folder / "union.toml").write_text(
        "format = 1\nmax_driving = 115\nmax_vehicle_changes = 0\nduty_cost = 500\n"
    )
    return folder


@pytest.fixture
def day(tmp_path):
    """After the trade, A and D are 120 minutes of driving, and need a driver each."""
    return write_day(tmp_path / "day", pair("X"), AX=20)


def test_a_plan_is_shown_with_its_duties_and_pay_beside_todays(day, tmp_path):
    done = run_cli("schedule", day, "--no-worse", "--out", tmp_path / "plan.xlsx")
    assert "Worse: duties from 2.0 to 3.0" in done.out
    assert "differ by up to 0.0 duties and 0.0 hours of pay" in done.out
    assert "Drivers, fuel" not in done.out
    against = stovsp.schedule(stovsp.read_day(day), rules={"no_worse": True}).against_today
    assert against.today["duty_pay_hours"] * 60 == pytest.approx(120 + 155)
    assert against.plan["duty_pay_hours"] * 60 == pytest.approx(60 + 60 + 130)
    assert run_cli("evaluate", day, tmp_path / "plan.xlsx", "--json").json["duties"] == 3
    assert (
        "Drivers, fuel"
        in run_cli("evaluate", day, tmp_path / "plan.xlsx", "--work-rules", "none").out
    )


@pytest.mark.parametrize(
    ("rules", "traded"),
    [
        ({}, False),
        ({"work_rule": {"max_driving": 120}}, True),
        ({"allow": {"duties": "1"}}, True),
        ({"work_rules": "none"}, True),
    ],
)
def test_like_today_takes_no_trade_that_needs_another_driver(day, rules, traded):
    rules = rules | {"like_today": True}
    assert (("AX", "DX") in blocks_of(stovsp.schedule(day, rules=rules))) == traded
    means = stovsp.compare([day], rules=rules).sections[0].means
    assert means["search"]["knock_on_minutes"] == (0 if traded else 15)


def test_it_keeps_what_it_can_with_fewer_changes(tmp_path, caplog):
    day = write_day(tmp_path, pair("X") + pair("Y", "9:20") + pair("Z"), AX=10, AY=20, AZ=10)
    plan = stovsp.schedule(day, rules={"like_today": True})
    assert {("AX", "CX"), ("AY", "DY"), ("AZ", "CZ")} < blocks_of(plan)
    assert "duties from 6.0 to 8.0" in caplog.text and "max_changes = 2" in caplog.text
    assert plan.against_today.worse == [] and plan.day.rules.max_changes is None


def test_blocks_with_no_legal_duties_break_the_rules(day):
    rules = {"work_rule": {"max_driving": 50}}
    plan = stovsp.schedule(day, policy="current", rules=rules)
    (breach,) = stovsp.evaluate(day, plan).breaches
    assert breach.rule == "work_rules" and "max_driving" in breach.detail
    with pytest.raises(stovsp.NoSolutionError, match="max_driving"):
        stovsp.schedule(day, rules=rules | {"like_today": True})


def test_an_interrupt_while_duties_are_cut_keeps_the_blocks(day, monkeypatch, caplog):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Staffing, "_cut", interrupted)
    plan = stovsp.schedule(day, rules={"like_today": True})
    assert plan.interrupted and "duties" not in plan.against_today.plan
    assert "its duties are not cut" in caplog.text


@pytest.mark.parametrize(("duties", "worse"), [(81, []), (81.5, ["duties"])])
def test_a_rise_within_the_noise_of_todays_cuts_is_not_worse(duties, worse):
    ours = Scorecard({"duties": duties, "duties_noise": 9}, {})
    assert Contrast(ours, Scorecard({"duties": 80, "duties_noise": 1}, {})).worse == worse


def test_a_study_sweeps_a_work_rule_and_notices_a_changed_agreement(day, tmp_path):
    text = """
    policies = ["current"]
    days.folders = "day"
    split.train = 0
    rules.work_rules = "day/union.toml"
    sweep = [{setting = "work_rule.max_driving", values = [60, 90, 115]}]
    """

    def duties():
        results = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out").results
        return results["duties"].tolist()

    assert duties() == [2, 4, 3, 2]
    (day / "union.toml").write_text("format = 1\nmax_spread = 100\n")
    assert duties() == [4, 4, 4, 4]


def test_other_commands_refuse_work_rules_by_name(day, tmp_path):
    out, plan = tmp_path / "out.csv", tmp_path / "plan.csv"
    stovsp.schedule(day, policy="current").save(plan)
    for command, *rest in (
        ("suggest", day, "--out", out),
        ("replan", day, plan, "--at", "7:30", "--out", out),
        ("train", day, "--out", tmp_path / "model.json"),
        ("explain", day, "AX", "--model", "city"),
        ("bound", "city", "--train", day, "--test", day),
        ("runtimes", day, "--out", out),
    ):
        done = run_cli(command, *rest)
        assert done.code == 2 and f"{command} knows nothing of drivers' duties" in done.err, done
    assert "max_wrok" in run_cli("check", day, "--work-rule", "max_wrok=1").err
    alone = run_cli("check", day / "tasks.csv", "--work-rule", "max_work=1")
    assert "work_rule needs work_rules" in alone.err


def test_a_sweep_of_a_work_rule_answers_in_duties_and_pay(day, tmp_path):
    text = f"""
        policies = ["current"]
        days.folders = "{day.name}"
        split.train = 0
        sweep = [{{setting = "work_rule.max_driving", values = [10, 60]}}]
    """
    result = stovsp.run_study(study_file(tmp_path, text), tmp_path / "out")
    answer = "The rule max_driving at 60 would need 4.0 duties against 2.0, and "
    assert result.summary["finding"][0].startswith(answer)
    assert "no legal duty was found" in result.report.read_text("utf-8")
