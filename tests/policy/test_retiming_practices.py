"""Retiming within practices: cases worked by hand, and random days under a separate check."""

import datetime
from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

import stovsp
from stovsp.problem.transfers import Transfer
from stovsp.solvers.retiming.problem import Blocked, make_problem
from stovsp.solvers.retiming.terms import RULE
from tests import riders
from tests.helpers import task, tiny_day

ROOMY = {"paid_hours": 9, "longest_block_hours": 9}


def trip(name, start, end, earlier=0, later=0, bus="1", at="X", to=None, **columns):
    moves = {"shift_earlier": earlier, "shift_later": later}
    return task(name, start, end, at, to, current_vehicle=bus, **moves, **columns)


def late_day(rows, late, **rules):
    """The trips that are `late` run 9 minutes over. No shift adds to a pull-out or pull-in."""
    return tiny_day(*rows, delays={"run_delay": dict.fromkeys(late, 9)}, pull_minutes=0, **rules)


def moves(rows, late="A", **rules):
    plan = stovsp.schedule(late_day(rows, late, **rules), policy="current")
    assert not plan.prepared.breaches(plan.schedule)
    return {t: by for t, by in zip(plan.day.tasks.ids, plan.schedule.shift, strict=True) if by}


def half_hourly():
    """B would leave later, and C and D follow it on its route."""
    others = [trip(n, at, at + 9, 0, 5, bus=n, route="1") for n, at in (("C", 90), ("D", 120))]
    return [trip("A", 0, 60), trip("B", 60, 70, 0, 5, route="1"), *others]


def test_even_departures_move_together():
    assert moves(half_hourly()) == {"B": 5}
    assert moves(half_hourly(), keep_practice=["clock_face"]) == {"B": 5, "C": 5, "D": 5}


def test_an_allowance_lets_some_headways_go():
    rows = [*half_hourly()[:3], trip("D", 120, 129, bus="D", route="1")]
    assert moves(rows, keep_practice=["clock_face"]) == {}
    assert moves(rows, allow={"even_headways_lost": 1}) == {"B": 1}


def test_a_lost_headway_is_counted_and_is_a_breach_with_no_current_schedule():
    rows = [row | {"current_vehicle": ""} for row in half_hourly()]
    free, kept = (late_day(rows, "A", keep_practice=keep) for keep in ([], ["clock_face"]))
    result = stovsp.evaluate(kept, stovsp.schedule(free).schedule)
    assert result.figures["even_headways_lost"] == 1
    assert [each.rule for each in result.breaches] == ["clock_face"]
    for policy in ("deterministic", "even"):
        assert len(set(stovsp.schedule(kept, policy=policy).schedule.shift[1:])) == 1


def test_no_vehicle_is_saved_at_the_cost_of_a_headway():
    rows = [trip("A", 0, 62), trip("B", 60, 70, 0, 5, route="1")]
    rows += [trip(name, at, at + 9, route="1") for name, at in (("C", 90), ("D", 120))]
    days = (late_day(rows, "A", keep_practice=keep) for keep in ([], ["clock_face"]))
    assert [stovsp.schedule(day).schedule.vehicles for day in days] == [1, 2]


def test_a_season_keeps_the_headways_of_each_day():
    rows = [*half_hourly()[:3], trip("D", 120, 129, 0, 2, bus="D", route="1")]
    days = [
        late_day(
            some, "A", keep_practice=["clock_face"], name=str(n), date=datetime.date(2026, 3, n)
        )
        for n, some in ((1, rows[:2]), (2, rows))
    ]
    assert [plan.schedule.shift[1] for plan in stovsp.schedule_season(days).plans] == [2, 2]


def test_riders_keep_two_minutes_at_a_meet():
    rows = [trip("A", 0, 60), trip("B", 60, 80, 0, 9, to="Y", route="1")]
    rows += [trip("C", 160, 180, bus="2", to="Y", route="1")]
    rows += [trip(f"D{at}", at, at + 9, bus="3", at="Y", route="2") for at in (85, 185)]
    assert moves(rows) == {"B": 9}
    assert moves(rows, keep_practice=["meets"]) == {"B": 3}


def test_it_warns_once_of_transfers_that_nothing_protects(caplog):
    day = late_day(half_hourly(), "A")
    stovsp.schedule(day)
    stovsp.schedule(day.with_rules(keep_practice=["meets"]))
    stovsp.schedule(replace(day, transfers=(Transfer("A", "D", 60),)))
    stovsp.schedule(day, policy="unshifted")
    assert caplog.text.count("transfers are not protected") == 1


def test_no_block_becomes_long_or_short():
    rows = trip("A", 0, 60), trip("B", 60, 478, 0, 9)
    assert moves(rows, limit={"blocks_over_8_hours": 0}) == {"B": 2}
    rows = trip("A", 0, 60), trip("B", 60, 70, 0, 9, bus="2"), trip("C", 100, 183, bus="2")
    assert moves(rows, chain_blocks=True) == {"B": 9}
    assert moves(rows, chain_blocks=True, limit={"blocks_under_2_hours": 1}) == {"B": 3}


def test_a_break_stays_only_if_its_block_needs_it():
    limit = {"hours_without_15_minute_layover": 0}
    first = trip("A", 0, 60), trip("B", 60, 120, 0, 9)
    assert moves([*first, trip("C", 137, 300)], limit=limit)["B"] == 2
    # The longer layover after C is break enough, so the one before it may go.
    rows = [*first, trip("C", 137, 200), trip("D", 240, 400)]
    assert moves(rows, limit=limit)["B"] == 9


def test_no_stretch_grows_past_four_hours_or_past_its_length():
    limit = {"hours_without_15_minute_layover": 1}
    assert moves([trip("A", 0, 60), trip("B", 60, 237, 0, 9)], limit=limit) == {"B": 3}
    over = trip("A", 0, 60), trip("B", 60, 250, 0, 9)
    assert moves(over, limit=limit) == {}
    assert moves(over, limit={"blocks_without_15_minute_layover": 1}) == {"B": 9}


@pytest.mark.parametrize("practice", ["block_lengths", "interlining"])
def test_a_gap_that_excuses_something_stays_long(practice):
    rows = trip("A", 0, 60, route="1"), trip("B", 60, 90, 0, 9, route="1")
    rows = *rows, trip("C", 154, 200, route="2")
    rules = {"pull_in_after": 60, "allow": ROOMY}
    assert moves(rows, **rules) == {"B": 9}
    assert moves(rows, keep_practice=[practice], **rules) == {"B": 3}


def test_riders_who_stay_on_wait_no_longer():
    rows = trip("A", 0, 60, through_to="B"), trip("B", 61, 90, 0, 9)
    assert moves(rows, allow=ROOMY) == {"B": 8}
    assert moves(rows, allow=ROOMY, keep_practice=["through_running"]) == {}


def test_a_round_trip_keeps_its_recovery():
    rows = trip("A", 0, 60), trip("B", 60, 90, 0, 9), trip("C", 100, 120), trip("D", 122, 150)
    assert moves(rows, round_trip_recovery=8) == {"B": 4}


def test_layovers_share_no_berth():
    rows = [trip("A", 0, 60, at="Y", to="X"), trip("B", 60, 90, 0, 9, to="Y")]

    def beside(arrives):
        return [*rows, trip("C", 0, arrives, bus="2"), trip("D", 80, 99, bus="2")]

    assert moves(beside(64), berths={"X": 2}) == {"B": 9}
    assert moves(beside(64), berths={"X": 1}) == {"B": 4}
    assert moves(beside(50), berths={"X": 1}) == {}
    assert moves(rows, berths={"X": 0}) == {}


def town(seed):
    """Buses on three routes from a hub, mostly on the clock, and with layovers of every kind."""
    rng, rows = np.random.default_rng(seed), []
    for bus in range(6):
        at, route = int(rng.choice([0, 4, 8])) + 30 * (bus // 3), bus % 3
        usual = rng.choice([0, 2, 5])
        for number in range(2 * int(rng.integers(2, 9))):
            layover = int(usual if rng.random() < 0.7 else rng.choice([0, 1, 4, 5, 6, 15, 16]))
            ends = ("hub", f"end{route}")[:: -1 if number % 2 else 1]
            name = {"route": str(route), "current_vehicle": str(bus)}
            rows.append(task(f"{bus}-{number}", at, at + 30 - layover, *ends, **name))
            at += 30 + int(rng.choice([0, 1, 45, 60], p=[0.86, 0.02, 0.02, 0.1]))
    delays = {"run_delay": {row["task_id"]: rng.exponential(4, 20) for row in rows}}
    return rows, tiny_day(*rows, delays=delays, like_today=True, retime=3, pull_in_after=60)


def counted(rows, shift):
    """The practices of today's blocks at these times, of which more is worse."""
    counts, waits = Counter(), []
    for trips in riders.grouped(rows, "current_vehicle").values():
        times = [[t[side] + shift[t["task_id"]] for side in ("start", "end")] for t in trips]
        blocks = [[times[0]]]
        for (a, b), (before, after) in zip(pairwise(trips), pairwise(times), strict=True):
            if b["start"] - a["end"] > 60:
                counts["short pull-ins"] += after[0] - before[1] <= 60
                blocks.append([])
            else:
                waits.append((b["origin"], before[1], after[0]))
            blocks[-1].append(after)
        for block in blocks:
            counts.update(of_block(block))
    for place, _, moment in waits:
        there = sum(at == place and since < moment <= until for at, since, until in waits)
        counts[place] = max(counts[place], there)
    return counts


def of_block(times):
    minutes = times[-1][1] - times[0][0] + 20
    counts = {("over", hours): minutes > 60 * hours for hours in (8, 10, 12)}
    counts |= {("under", hours): minutes < 60 * hours for hours in (2, 3)}
    for least in (5, 15, 30, 45):
        breaks = [(a[1], b[0]) for a, b in pairwise(times) if b[0] - a[1] >= least]
        edges = [(None, times[0][0]), *breaks, (times[-1][1], None)]
        beyond = sum(max(b[0] - a[1] - 240, 0) for a, b in pairwise(edges))
        counts |= {("minutes", least): beyond, ("blocks", least): beyond > 0}
    return counts


def assert_like_today(rows, plan):
    shift = Counter(dict(zip(plan.day.tasks.ids, plan.schedule.shift.tolist(), strict=True)))
    assert not counted(rows, shift) - counted(rows, Counter())
    for kept, found in (riders.headways_kept(rows, shift), riders.meets_kept(rows, shift)):
        assert kept == found
    assert not plan.prepared.breaches(plan.schedule)


@pytest.mark.parametrize("seed", range(6))
def test_shifts_keep_every_practice_and_losses_are_counted(seed):
    rows, day = town(seed)
    plan = stovsp.schedule(day, policy="current")
    assert_like_today(rows, plan)
    assert plan.schedule.shift.any()
    # Each round begins from shifts that it may keep.
    variable = np.arange(1, len(rows) + 1)
    for schedule in (replace(plan.prepared.current, shift=0 * variable), plan.schedule):
        problem = make_problem([Blocked(plan.prepared, schedule, day.scenarios, variable)])
        excess = problem.excess(np.append(0, schedule.shift))
        assert not excess[problem.terms["role"] == RULE].any()
    anyhow = np.random.default_rng(seed).integers(-3, 4, len(rows))
    shift = dict(zip(day.tasks.ids, anyhow, strict=True))
    for measure, check in (("headways", riders.headways_kept), ("meets", riders.meets_kept)):
        kept, found = check(rows, shift)
        assert day.leeway.used(measure, anyhow) == found - kept


@pytest.mark.parametrize("seed", range(2))
def test_any_choice_of_suggested_shifts_keeps_the_limits(seed):
    day = town(seed)[1].with_rules(allow={"clock_face": 6})
    found = stovsp.suggest(day, changes=20)
    shifting = [change.number for change in found.changes if change.shifts]
    assert shifting
    for numbers in (shifting, *combinations(shifting, 1), *combinations(shifting, 2)):
        plan = found.accept(numbers)
        assert not plan.prepared.breaches(plan.schedule)


def test_new_blocks_with_shifts_are_no_worse_than_either_alone():
    day = town(0)[1]
    both = stovsp.schedule(day)
    alone = stovsp.schedule(day, policy="current"), stovsp.schedule(day, policy="unshifted")
    ours, *theirs = (each.against_today.plan["delay_minutes"] for each in (both, *alone))
    assert ours <= min(theirs) and not both.prepared.breaches(both.schedule)
