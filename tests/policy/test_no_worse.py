import numpy as np
import pytest

import stovsp
from stovsp import InputError, NoSolutionError
from stovsp.solvers.search import cooling
from tests.blocks import every_plan, of_frame, operated_day, todays, within
from tests.helpers import blocks_of, run_cli, task, tiny_day, write_files

ALLOWANCES = [{}, {}, {"vehicles": 1, "blocks": 1, "paid_hours": 0.5}, {"route_changes": 1}]
# A runs 20 minutes over, which B inherits. The other bus is free, and D leaves later.
CROSSED = """task_id,start,end,origin,destination,route,current_vehicle
A,7:00,8:00,X,X,1,one
B,8:00,9:00,X,X,1,one
C,7:00,7:50,X,X,1,two
D,8:30,9:00,X,X,1,two
"""


@pytest.fixture
def crossed(tmp_path):
    delays = "scenario,task_id,run_delay\n1,A,20\n1,B,0\n1,C,0\n1,D,0\n"
    return write_files(tmp_path / "day", tasks=CROSSED, delays=delays, day="pull_in_after = 60")


def test_the_search_finds_the_optimum_and_never_breaks_a_limit():
    optimal = gains = 0
    for seed in range(20):
        day, allow = (
            operated_day(seed, types=("", "", "long")[: 1 + seed % 3]),
            ALLOWANCES[seed % 4],
        )
        today, plan = todays(day), stovsp.schedule(day, rules={"no_worse": True, "allow": allow})
        ours = of_frame(day, plan.to_frame())
        best = min(
            each["delay_minutes"] for each in every_plan(day) if within(each, today, **allow)
        )
        assert within(ours, today, **allow) and plan.least_delay <= best + 1e-6
        optimal += ours["delay_minutes"] <= best + 1e-3
        gains += best < today["delay_minutes"] - 1e-3
    assert optimal >= 19 and gains >= 8


def test_two_buses_trade_their_second_trips(crossed, tmp_path):
    result = run_cli("schedule", crossed, "--no-worse", "--out", tmp_path / "s.csv", "--json").json
    against = result["against_today"]
    assert (against["today"]["knock_on_minutes"], against["plan"]["knock_on_minutes"]) == (20, 0)
    assert (result["least_delay"], against["worse"], against["changed"]) == (20, [], 2)
    again = stovsp.evaluate(crossed, tmp_path / "s.csv", rules={"no_worse": True})
    assert again.breaches == [] and again.figures["paid_hours"] == pytest.approx(2 * (2 + 1 / 3))


def test_with_nothing_to_gain_the_plan_is_todays(crossed, caplog):
    (crossed / "delays.csv").write_text("scenario,task_id,run_delay\n1,A,0\n1,B,9\n1,C,0\n1,D,0\n")
    plan = stovsp.schedule(crossed, rules={"no_worse": True})
    assert plan.schedule.blocks == {"one": ("A", "B"), "two": ("C", "D")}
    assert "nothing can be gained" in caplog.text


@pytest.mark.parametrize(
    ("allow", "words"),
    [
        ("vehicles=-1", "vehicles: the limit is 1, and the least possible is 2"),
        # Only a pull-in between C and D saves anything, and that is a block more.
        ("paid_hours=-10%", "paid_hours: the limit is 4.2, and the least found is 4.67"),
    ],
)
def test_a_limit_out_of_reach_exits_3_with_the_least_value(crossed, tmp_path, allow, words):
    result = run_cli("schedule", crossed, "--allow", allow, "--out", tmp_path / "s.csv")
    assert result.code == 3 and words in result.err and not (tmp_path / "s.csv").exists()


@pytest.mark.parametrize(
    ("allow", "words"),
    [({"paid_hour": 1}, "did you mean 'paid_hours'"), ({"blocks": "a few"}, "'a few'")],
)
def test_a_bad_allowance_is_named(crossed, allow, words):
    with pytest.raises(InputError, match=words):
        stovsp.schedule(crossed, rules={"allow": allow})


def test_it_needs_a_current_schedule_and_scenarios():
    with pytest.raises(InputError, match="no current schedule"):
        stovsp.schedule(tiny_day(task("A", 0, 9), delays={"run_delay": {"A": 1}}, no_worse=True))
    with pytest.raises(InputError, match="needs planning scenarios"):
        stovsp.schedule(tiny_day(task("A", 0, 9, current_vehicle="x"), no_worse=True))


def test_a_schedule_beyond_todays_limits_is_a_breach(crossed):
    apart = stovsp.schedule(crossed, policy="decay", rules={"vehicle_cost": 1})
    found = stovsp.evaluate(crossed, apart, rules={"no_worse": True}).breaches
    assert f"vehicles is {apart.schedule.vehicles}, and the limit is 2" in [b.detail for b in found]


@pytest.mark.parametrize("seed", range(4))
def test_a_day_that_today_breaks_is_mended_or_refused(seed):
    day = operated_day(seed).with_rules(
        min_turn=8, allow={"paid_hours": "30%", "deadhead_minutes": 30}
    )
    today = todays(day)
    allow = {"paid_hours": 0.3 * today["paid_hours"], "deadhead_minutes": 30}
    if any(within(each, today, **allow) for each in every_plan(day)):
        assert within(of_frame(day, stovsp.schedule(day).to_frame()), today, **allow)
    else:
        with pytest.raises(NoSolutionError, match="the limit is"):
            stovsp.schedule(day)


def test_aircraft_begin_and_end_where_they_do_today(history_days, history_model):
    day = history_days[4]
    plan = stovsp.schedule(day, history_model, rules={"no_worse": True})
    ours, today = of_frame(day, plan.to_frame()), todays(day)
    assert within(ours, today) and (ours["begin"], ours["end"]) == (today["begin"], today["end"])
    assert set(plan.to_frame()["vehicle"]) == {"N0", "N1"}


@pytest.mark.parametrize("seed", range(6))
def test_aircraft_reach_the_optimum_that_keeps_their_airports(seed):
    day = operated_day(seed, 8, travel=None, pull_in_after=None)
    today, ours = (
        todays(day),
        of_frame(day, stovsp.schedule(day, rules={"no_worse": True}).to_frame()),
    )

    def keeps(each):
        return (
            within(each, today) and each["begin"] <= today["begin"] and each["end"] <= today["end"]
        )

    best = min(each["delay_minutes"] for each in every_plan(day) if keeps(each))
    assert keeps(ours) and ours["delay_minutes"] == pytest.approx(best, abs=1e-3)


def test_the_days_own_fleet_limits_hold_too():
    day = operated_day(3)
    rules = {"allow": {"vehicles": 3, "blocks": 3, "paid_hours": 3}}
    free = stovsp.schedule(day, rules=rules).schedule.vehicles
    held = stovsp.schedule(day, rules=rules | {"type_vehicles": {"": free - 1}})
    assert held.schedule.vehicles == free - 1


def test_ctrl_c_keeps_the_best_so_far(crossed, tmp_path, monkeypatch):
    rounds, real = [], cooling.anneal_round

    def run_round(*arguments):
        rounds.append(None)
        if len(rounds) > 20:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(cooling, "anneal_round", run_round)
    result = run_cli("schedule", crossed, "--no-worse", "--out", tmp_path / "s.csv")
    assert result.code == 130 and "best found so far" in result.err
    assert stovsp.evaluate(crossed, tmp_path / "s.csv").figures["knock_on_minutes"] == 0


def test_no_time_leaves_todays_schedule_and_a_seed_repeats(crossed):
    assert blocks_of(stovsp.schedule(crossed, rules={"no_worse": True}, time_limit=0)) == {
        ("A", "B"),
        ("C", "D"),
    }
    day = operated_day(1, 30, no_worse=True)
    assert stovsp.schedule(day).schedule == stovsp.schedule(day).schedule


def test_compare_sets_the_search_against_today(crossed):
    frame = stovsp.compare(crossed, rules={"no_worse": True}).to_frame()
    assert frame["policy"].tolist() == ["search", "current"]
    assert np.allclose(frame[["knock_on_minutes", "blocks"]], [[0, 2], [20, 2]])


def test_the_count_of_long_blocks_is_held_at_the_optimum():
    optimal = binding = 0
    for seed in range(16):
        day = operated_day(seed, long_block_hours=1 + seed % 4 / 4, allow={"paid_hours": 2})
        today, plans = todays(day), list(every_plan(day))
        ours = of_frame(day, stovsp.schedule(day).to_frame())
        best, free = (
            min(each["delay_minutes"] for each in plans if within(each, today | more, paid_hours=2))
            for more in ({}, {"long_blocks": 8})
        )
        assert within(ours, today, paid_hours=2)
        optimal, binding = optimal + (ours["delay_minutes"] <= best + 1e-3), binding + (free < best)
    assert optimal >= 15 and binding >= 1


@pytest.mark.parametrize("seed", range(3))
def test_retiming_and_suggestions_hold_it_too(seed):
    day = operated_day(seed, 26, long_block_hours=1.5, retime=6, allow={"paid_hours": 3})
    for plan in (stovsp.schedule(day), stovsp.suggest(day).accept()):
        ours = of_frame(day.moved(plan.schedule.shift), plan.to_frame())
        assert within(ours, todays(day), paid_hours=3)


def test_more_long_blocks_are_told_and_can_be_prevented(tmp_path):
    """Blocks of 11, 6 and 6 hours. B is spared A's delay only in a second block of over 8."""
    rows = "A,6:00,9:00,X,X,1,a\nB,9:00,12:00,X,X,1,a\nC,3:00,8:30,X,X,1,b\nD,9:25,9:30,X,X,1,b\n"
    delays = "scenario,task_id,run_delay\n1,A,20\n" + "".join(f"1,{t},0\n" for t in "BCDE")
    tasks = CROSSED.splitlines(True)[0] + rows + "E,6:00,17:00,Y,Y,2,c\n"
    day = write_files(tmp_path / "day", tasks=tasks, delays=delays, day="pull_in_after = 60")
    command = "schedule", day, "--no-worse", "--out", tmp_path / "s.csv"
    said = run_cli(*command).out
    assert "Blocks of over 8 hours rise from 1 to 2" in said and "Nothing is worse" not in said
    said = run_cli("compare", day, "--no-worse", "--workers", 1).out
    assert "Worse than today: " in said and "blocks over 8 hours from 1 to 2" in said
    assert "Blocks of over 8 hours rise from 1 to 2" in said
    broken = stovsp.evaluate(day, tmp_path / "s.csv", rules={"long_block_hours": 8}).breaches
    assert [each.detail for each in broken] == ["long_blocks is 2, and the limit is 1"]
    assert "The plan is today's" in run_cli(*command, "--long-block-hours", 8).out
