import pytest

import stovsp
from stovsp import InputError
from tests.helpers import (
    all_schedules,
    blocks_of,
    random_day,
    reference_deadhead,
    task,
    tiny_day,
    worked_example,
)

POLICIES = ["deterministic", "buffer", "decay", "percentile", "expected-delay"]


def vehicles(day, policy):
    return stovsp.schedule(day, policy=policy).schedule.vehicles


@pytest.mark.parametrize("seed", range(12))
def test_deterministic_takes_fewest_vehicles_then_least_empty_running(seed):
    day = random_day(seed, tasks=7, vehicle_cost=1, depot="D" if seed % 2 else None)
    found = [[day.tasks.index[t] for t in block] for block in blocks_of(stovsp.schedule(day))]
    best = min((len(s), reference_deadhead(day, s)) for s in all_schedules(day))
    assert (len(found), reference_deadhead(day, found)) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_deterministic_is_first_in_first_out(seed):
    day = tiny_day(task("A", 0, 20), task("B", 5, 10), task("C", 30, 90), task("D", 40, 50))
    assert blocks_of(stovsp.schedule(day, seed=seed)) == {("B", "C"), ("A", "D")}


def test_the_vehicle_that_has_waited_longest_goes_first():
    day = tiny_day(task("A", 0, 20), task("B", 5, 10), task("C", 30, 90))
    assert blocks_of(stovsp.schedule(day)) == {("B", "C"), ("A",)}


@pytest.mark.parametrize(
    ("policy", "price"),
    [
        ("buffer", 2 * (60 - 6)),  # the worked example's link has 6 idle minutes
        ("decay", 157.33),  # 200·exp(−6/25)
        ("expected-delay", 2 * (12 - 6)),
    ],
)
def test_a_link_is_made_when_it_is_cheaper_than_a_vehicle(policy, price):
    assert vehicles(worked_example(vehicle_cost=price + 0.1), policy) == 1
    assert vehicles(worked_example(vehicle_cost=price - 0.1), policy) == 2


@pytest.mark.parametrize(("vehicle_cost", "expected"), [(9.1, 1), (8.9, 2)])
def test_expected_delay_counts_traffic_and_the_next_task_s_own_wait(vehicle_cost, expected):
    # A is ready 12 + 5 − 6 = 11 minutes into B, which waits 2 anyway: 9 in one scenario of two.
    delays = {"run_delay": {"A": [12, 0]}, "leave_delay": {"A": [5, 0]}, "start_delay": {"B": 2}}
    rows = task("A", 60, 120, "Q"), task("B", 130, 160, "R")
    day = tiny_day(*rows, travel={("Q", "R"): 4}, delays=delays, vehicle_cost=vehicle_cost)
    assert vehicles(day, "expected-delay") == expected


@pytest.mark.parametrize(
    ("idle", "rules", "expected"), [(85, {}, 1), (84, {}, 2), (84, {"max_vehicles": 1}, 1)]
)
def test_percentile_pads_run_times_unless_the_fleet_forbids(idle, rules, expected):
    delays = {"run_delay": {"A": list(range(101))}}  # the 85th percentile is 85
    day = tiny_day(task("A", 0, 60), task("B", 60 + idle, 200), delays=delays, **rules)
    assert vehicles(day, "percentile") == expected


def test_current_is_kept_as_it_is_even_where_it_overlaps():
    rows = task("A", 0, 60, current_vehicle="7"), task("B", 50, 90, current_vehicle="7")
    assert stovsp.schedule(tiny_day(*rows), policy="current").schedule.blocks == {"7": ("A", "B")}


@pytest.mark.parametrize("policy", ["percentile", "expected-delay", "current", "learned", "best"])
def test_a_policy_that_lacks_what_it_needs_is_bad_input(policy):
    with pytest.raises(InputError, match=policy):
        stovsp.schedule(tiny_day(task("A", 0, 1)), policy=policy)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([(480, 540), (540, 600)], {("A", "B")}),
        ([(480, 480), (480, 480)], {("A", "B")}),
        ([(480, 540), (480, 540)], {("A",), ("B",)}),
        ([(480, 540)], {("A",)}),
    ],
    ids=["back to back", "zero length", "no connection", "one task"],
)
def test_edge_days(policy, times, expected):
    rows = [task(name, *span) for name, span in zip("AB", times, strict=False)]
    day = tiny_day(*rows, delays={"run_delay": {"A": 0}})
    assert blocks_of(stovsp.schedule(day, policy=policy)) == expected
