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


@pytest.mark.parametrize(("rule", "named"), [("no_worse", "no_worse"), ("retime", "retiming")])
def test_rules_that_it_cannot_keep_are_named(rule, named):
    with pytest.raises(InputError, match=f"fewest_vehicles cannot be combined with {named}"):
        stovsp.schedule(two_buses(**{rule: 1}))
