"""Which headways are even, which routes meet, and the limits on losing them."""

from itertools import accumulate

import numpy as np
import pytest

import stovsp
from stovsp.problem.headways import even_headways
from stovsp.problem.limits import most_allowed, rule_limits
from stovsp.problem.rules import Rules
from stovsp.problem.transfers import Transfer, find_meets
from tests.helpers import task, tiny_day


def line(route, starts, origin="X", destination="Y", minutes=20):
    return [
        task(f"{route}{destination}{at}", at, at + minutes, origin, destination, route=route)
        for at in starts
    ]


@pytest.mark.parametrize(
    ("gaps", "even"),
    [
        ([30, 30, 25, 30], [0, 1]),
        ([120, 120], [0, 1]),
        ([11, 11, 12], []),
        ([9, 11, 11, 11], [1, 2, 3]),
        ([7, 8, 7, 8, 9], [0, 1, 2, 3]),
        ([32, 35, 32, 35], []),
    ],
)
def test_a_headway_is_even_in_a_run(gaps, even):
    tasks = tiny_day(*line("1", accumulate(gaps, initial=0))).tasks
    assert even_headways(tasks) == [(tasks.ids[at], tasks.ids[at + 1]) for at in even]


def test_each_direction_has_its_own_headways_and_branches_share_theirs():
    north, south = line("1", (0, 30, 60)), line("1", (4, 47), destination="Z")
    assert even_headways(tiny_day(*north, *south).tasks) == [("1Y0", "1Y30"), ("1Y30", "1Y60")]
    branches = *line("1", (0, 20)), *line("1", (10,), destination="Z")
    assert even_headways(tiny_day(*branches).tasks) == [("1Y0", "1Z10"), ("1Z10", "1Y20")]


def meets(arrivals, departures, route="2"):
    rows = *line("1", arrivals, minutes=0), *line(route, departures, "Y", "Z")
    return find_meets(tiny_day(*rows).tasks)


def test_routes_meet_where_they_do_so_regularly():
    assert meets((0, 45, 90), (5, 50, 91)) == [
        Transfer("1Y0", "2Z5", 3),
        Transfer("1Y45", "2Z50", 3),
        Transfer("1Y90", "2Z91", 0),
    ]
    assert not meets((0, 45, 90), (5, 52, 91))
    assert not meets((0, 45, 90), (11, 56, 101))
    assert not meets((0, 45, 90), (5, 50, 95), route="1")


def test_an_evenings_pulse_is_a_meet_and_the_days_chances_are_not():
    found = meets((0, 100, 200, 300, 600, 660, 720), (7, 130, 240, 350, 603, 663, 723))
    assert [each.before for each in found] == ["1Y600", "1Y660", "1Y720"]


def test_a_moved_or_shortened_day_is_judged_by_the_published_times():
    day = tiny_day(*line("1", (0, 30, 60)), retime=2)
    moved = day.moved(np.array([0, 1, 0]))
    assert moved.leeway.used("headways", None) == 2
    assert moved.leeway.used("headways", np.array([1, 0, 1])) == 0
    assert day.without(["1Y60"]).leeway.used("headways", np.array([0, 1])) == 1


@pytest.mark.parametrize(
    ("rules", "held"),
    [
        ({"keep_practice": ["clock_face", "meets"]}, False),
        ({"allow": {"meets_broken": 2}}, False),
        ({"keep_practice": ["meets", "breaks"]}, True),
        ({"drop_practice": ["meets"]}, True),
    ],
)
def test_the_timetables_practices_need_no_current_schedule(rules, held):
    assert Rules.parse(rules, "test").holds_today == held


def test_an_allowance_is_a_number_or_a_share_of_those_found():
    def most(amount):
        day = tiny_day(*line("1", range(0, 330, 30)), allow={"clock_face": amount})
        return most_allowed(rule_limits(day.graph), "even_headways_lost")

    assert [most("3"), most("25%")] == [3, 2]
    with pytest.raises(stovsp.InputError, match="even_headways_lost = -1"):
        most("-1")
