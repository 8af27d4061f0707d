"""The fewest vehicles at no more knock-on than today's, against enumeration."""

import pytest

import stovsp
from stovsp.errors import InputError, NoSolutionError
from tests.blocks import operated_day
from tests.helpers import all_schedules, reference_times, task, tiny_day


def knock_on(day, blocks):
    starts = reference_times(day, blocks, day.scenarios)[0]
    return (starts - day.tasks.start[:, None]).sum(axis=0).mean()


@pytest.mark.parametrize("seed", range(6))
def test_tiny_days_equal_enumeration(seed):
    day = operated_day(seed, tasks=7, pull_in_after=None, fewest_vehicles=True)
    today = knock_on(day, day.current.runs) + 1e-9
    fewest = min(len(each) for each in all_schedules(day) if knock_on(day, each) <= today)
    plan = stovsp.schedule(day, "city" if seed % 2 else None, rules={"min_turn": 0})
    assert plan.schedule.vehicles == fewest and knock_on(day, plan.schedule.runs) <= today


def two_buses(**rules):
    """One bus could run both trips, but would begin B 10 minutes late."""
    rows = task("A", 0, 60, current_vehicle="1"), task("B", 60, 90, current_vehicle="2")
    return tiny_day(*rows, delays={"run_delay": {"A": 10}}, fewest_vehicles=True, **rules)


def test_too_small_a_fleet_is_refused_with_both_figures():
    assert stovsp.schedule(two_buses()).schedule.vehicles == 2
    with pytest.raises(NoSolutionError, match=r"fewest_vehicles: .* 0 minutes .* found is 10"):
        stovsp.schedule(two_buses(max_vehicles=1))


def test_a_practice_can_keep_a_vehicle_in_the_fleet():
    """One bus could run both trips on time, but no bus of today's changes route."""
    rows = [task(n, at, at + 30, route=n, current_vehicle=n) for n, at in (("A", 0), ("B", 45))]
    delays = {"run_delay": {"A": 10}}
    day = tiny_day(*rows, delays=delays, pull_in_after=60, fewest_vehicles=True)
    assert stovsp.schedule(day).schedule.vehicles == 1
    assert stovsp.schedule(day, rules={"like_today": True}).schedule.vehicles == 2


def test_retiming_is_refused_by_name():
    with pytest.raises(InputError, match="fewest_vehicles cannot be combined with retiming"):
        stovsp.schedule(two_buses(retime=1))
