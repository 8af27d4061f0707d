"""Today's practices: found, counted, kept, relaxed and set by hand."""

from dataclasses import replace
from itertools import pairwise

import pytest

import stovsp
from stovsp.solvers.search import improve
from stovsp.sources.files.day_writer import write_days
from tests import practices
from tests.driving import bus_day
from tests.helpers import run_cli, schedule_of, task, tiny_day

LINE = {"W": (-20, 0), "HUB": (0, 0), "E": (20, 0)}


def buses(seed, **rules):
    return bus_day(seed, buses=9, trips=14, pull_in_after=60, **rules)


def planned(day, **rules):
    return stovsp.schedule(day, rules=rules)


def todays_table(day):
    return stovsp.schedule(day, policy="current").to_frame()


def crosstown(buses=3, gap=2, **columns):
    """Each bus runs route 1 from W to the hub, goes on as route 2 to E, and comes back as 3."""
    rows = []
    for bus in range(buses):
        at, own = 360 + 30 * bus, {"current_vehicle": f"bus{bus}"}
        rows += [
            task(f"in{bus}", at, at + 20, "W", "HUB", route="1", **own, **columns),
            task(
                f"on{bus}",
                at + 20 + gap,
                at + 40 + gap,
                "HUB",
                "E",
                route="2",
                headsign="Mall",
                **own,
            ),
            task(f"back{bus}", at + 42 + gap, at + 80 + gap, "E", "W", route="3", **own),
        ]
    delays = {"run_delay": {"in0": [0, 25]}}
    return tiny_day(*rows, points=LINE, pull_in_after=60, delays=delays)


@pytest.mark.parametrize(
    ("day", "count"),
    [
        (crosstown(), 3),  # and not at E, where the bus turns back
        (crosstown(gap=8), 0),
        (crosstown(buses=2), 0),
        (crosstown(buses=2, gap=8, headsign="Mall via Downtown"), 2),
        (crosstown(buses=2, gap=30, through_to="on1"), 1),
    ],
)
def test_riders_stay_on_where_the_trips_or_the_signs_say_so(day, count):
    found = stovsp.check(day)["practices"]
    assert [(a[:2], b[:2]) for a, b in found["through_running"]] == [("in", "on")] * count
    assert found["route_pairs"] == ["1>2", "2>3"]


def test_the_figures_of_a_block_worked_by_hand():
    # Layovers of 10 and 20 minutes, the second less an empty run of 7, in a block of 9 hours 20.
    rows = task("A", 0, 250), task("B", 260, 400, "X", "Y"), task("C", 420, 540)
    travel = {("Y", "X"): 7}
    day = tiny_day(*(r | {"current_vehicle": "1"} for r in rows), travel=travel, pull_in_after=60)
    found = stovsp.evaluate(day, day.current).figures
    assert found["hours_without_5_minute_layover"] == pytest.approx(10 / 60)
    assert found["hours_without_15_minute_layover"] == pytest.approx(5)
    assert (found["blocks_over_8_hours"], found["blocks_over_10_hours"]) == (1, 0)
    short = stovsp.evaluate(day, day.current, rules={"round_trip_recovery": 25}).breaches
    assert [each.detail for each in short] == ["A to C: its round trips lack 2 minutes of layover"]


@pytest.mark.parametrize("seed", [0, 2])
def test_what_no_worse_spends_is_said_and_like_today_spends_none_of_it(seed):
    day = buses(seed, allow={"route_changes": 8})
    today, free = todays_table(day), planned(day)
    figures = stovsp.evaluate(day, free).figures
    counted = practices.counts(day, free.to_frame())
    assert {name: figures[name] for name in counted} == pytest.approx(counted, abs=1e-4)
    spent = practices.spent(day, free.to_frame(), today)
    names = {"new_interlining" if " " in name else name for name in spent}
    assert names and names == set(free.against_today.worse) - {"route_changes"}
    held = planned(day, like_today=True)
    assert not practices.spent(day, held.to_frame(), today)
    found = held.against_today
    assert found.worse == [] and found.plan["delay_minutes"] < found.today["delay_minutes"]


def test_the_parts_of_a_large_day_keep_the_practices_too(monkeypatch):
    monkeypatch.setattr(improve, "LARGE_DAY", 100)
    monkeypatch.setattr(improve, "_PART", 100)
    day = bus_day(1, buses=24, trips=12, pull_in_after=60)
    plan = stovsp.schedule(day, rules={"like_today": True})
    assert plan.against_today.changed and not practices.spent(
        day, plan.to_frame(), todays_table(day)
    )


def test_a_practice_can_be_relaxed_or_dropped():
    day = buses(0, like_today=True)
    today, more = todays_table(day), {"route_changes": 8}
    two = planned(day, allow=more | {"interlining": 2})
    assert 0 < two.against_today.plan["new_interlining"] <= 2
    free = planned(day, allow=more, drop_practice="interlining")
    assert set(practices.spent(day, free.to_frame(), today)) == {"new pairs of routes"}


@pytest.mark.parametrize("most", [0, 4])
def test_no_more_connections_differ_than_max_changes(most):
    day = buses(2)
    ours = practices.connections(day, planned(day, max_changes=most).to_frame())
    theirs = practices.connections(day, todays_table(day))
    assert most // 2 <= max(len(ours - theirs), len(theirs - ours)) <= most


def test_practices_set_by_hand_need_no_current_schedule():
    day = buses(1)
    bare = replace(day, tasks=replace(day.tasks, current_vehicle=0 * day.tasks.current_vehicle))
    rules = {"route_pairs": ["PQ>QR"], "berths": {"Q": 3}, "round_trip_recovery": 6}
    rules["limit"] = {"blocks_over_8_hours": 1}
    frame = stovsp.schedule(bare, policy="decay", rules=rules).to_frame()
    blocks = [block for each in practices.blocks_in(day, frame) for block in each]
    assert practices.route_pairs(day, frame, frame) <= {("PQ", "QR")}
    assert practices.most_at_once(blocks)["Q"] <= 3
    assert practices.counts(day, frame)["blocks_over_8_hours"] <= 1
    for block in blocks:
        layovers = [practices.layover(a, b) for a, b in pairwise(block)]
        assert all(sum(both) >= 6 - 0.01 for both in pairwise(layovers))


def test_check_writes_the_practices_as_a_day_that_today_s_schedule_passes(tmp_path):
    (folder,) = write_days([crosstown()], tmp_path / "days", overwrite=False)
    assert "riders stay on" in run_cli("check", folder, "--out", tmp_path / "out").out
    edited = stovsp.read_day(tmp_path / "out" / "day")
    assert stovsp.evaluate(edited, edited.current).breaches == []
    blocks = ["in0", "on1", "back1"], ["on0", "back0"], ["in1", "on2", "back2"], ["in2"]
    broken = {each.rule for each in stovsp.evaluate(edited, schedule_of(*blocks)).breaches}
    assert {"forced", "berths"} <= broken


@pytest.mark.parametrize(
    ("day", "rules", "words"),
    [
        (crosstown(), {"min_turn": 3}, "through_running and min_turn cannot both be kept"),
        (buses(0), {"max_block_hours": 3}, "both .*practice.* and max_block_hours"),
    ],
)
def test_a_practice_and_a_rule_that_clash_are_both_named(day, rules, words):
    with pytest.raises(stovsp.NoSolutionError, match=words):
        planned(day, like_today=True, **rules)


def test_the_command_exits_3_and_blames_a_practice_only_if_it_takes_vehicles(tmp_path):
    """With a longer turn, each bus could still go on, but only with the other's route."""
    rows = [
        task("A", 0, 60, route="1", current_vehicle="one"),
        task("B", 62, 90, route="1", current_vehicle="one"),
        task("C", 0, 50, route="2", current_vehicle="two"),
        task("D", 70, 90, route="2", current_vehicle="two"),
    ]
    day = tiny_day(*rows, delays={"run_delay": {"A": 5}}, pull_in_after=60, like_today=True)
    (folder,) = write_days([day], tmp_path, overwrite=False)
    clash, beyond_help = (
        run_cli("schedule", folder, "--min-turn", minutes, "--out", tmp_path / "s.csv")
        for minutes in (5, 30)
    )
    assert clash.code == 3 and "both the practice interlining and min_turn" in clash.err
    assert beyond_help.code == 3 and "min_turn" in beyond_help.err
    assert "practice" not in beyond_help.err


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"drop_practice": "brakes"}, "did you mean 'breaks'"),
        ({"limit": {"blocks_over_9_hours": 1}}, "unknown figure"),
        ({"route_pairs": ["1-2"]}, "two routes"),
        ({"berths": {"HUBB": 1}}, "did you mean 'HUB'"),
    ],
)
def test_a_slip_is_named(rules, words):
    with pytest.raises(stovsp.InputError, match=words):
        stovsp.check(crosstown(), rules=rules)
