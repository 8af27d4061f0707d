"""Dispatchers in the simulator: by hand, against the compiled twin, and blind to the future."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import stovsp
from stovsp.delays.shared import Shared
from stovsp.dispatch.dispatcher import DayDispatcher
from stovsp.dispatch.matching import compiled_matching, oracle_matching
from stovsp.dispatch.outlook import RUN, make_beliefs
from stovsp.dispatch.pricing import Weights
from stovsp.problem.operations import Operations
from stovsp.problem.scenarios import STORED, Kind, make_scenarios
from stovsp.simulation.control_room import TIMES, WHEREABOUTS, Seen
from stovsp.simulation.metrics import run_schedule
from stovsp.simulation.simulator import Event
from tests.helpers import random_day, schedule_of, task, tiny_day

TASKS = task("A", 0, 60), task("B", 70, 100), task("C", 0, 50), task("D", 120, 150)
PLAN = schedule_of("AB", "CD")
ON = Operations(dispatch="learned")
EVERY_FEATURE = Weights(0.5, 0.6, -0.1, -0.1, -0.1, 0.3, 0.2, 0.2)
KINDS_OF_DAY = [
    {},
    {"depot": "D", "hour_cost": 30, "pull_in_after": 40},
    {"types": ("a", "b"), "min_turn": 4, "notice_minutes": 0},
    {"max_overrun": 25, "keep_end_places": True},
]


@pytest.mark.parametrize("engine", ["kernel", "simpy"])
@pytest.mark.parametrize(
    ("at_gate", "knock_on", "changes"),
    [
        # A is seen to leave at 40, and at 45 V2 is given B.
        (40, 0, 2),
        # A is only ever seen to be overdue. At 90 V2 could start B at 100, which saves nothing.
        (0, 30, 0),
    ],
)
def test_a_dispatcher_acts_on_a_delay_once_it_is_known(at_gate, knock_on, changes, engine):
    day = tiny_day(*TASKS, delays={"run_delay": {"A": [40]}, "gate_delay": {"A": [at_gate]}})
    found = stovsp.evaluate(day, PLAN, operations={"dispatch": "forecast"}, engine=engine).figures
    assert (found["knock_on_minutes"], found["changes"]) == (knock_on, changes)
    assert found["cost"] == pytest.approx(2000 + 2 * (40 + knock_on) + 20 * changes)


def case(seed):
    """A random day with a schedule, outcomes with every kind of delay, and a dispatcher."""
    day = random_day(seed, 40, 20, span=400, **KINDS_OF_DAY[seed % len(KINDS_OF_DAY)])
    rng = np.random.default_rng(seed)
    delays = {name: rng.normal(1, 4, (40, 3)) for name in STORED}
    delays["gate_delay"] = rng.exponential(25, (40, 3)) * (rng.random((40, 3)) < 0.3)
    delays["run_delay"] += delays["gate_delay"]
    delays["turn_delay"] = np.abs(delays["turn_delay"])
    shared = [Shared(by="day", share=0.2), Shared(by="origin", hours=4, share=0.2)]
    beliefs = make_beliefs(day, day.scenarios, shared, [-0.5, 0.0, 0.8])
    dispatcher = DayDispatcher(day, beliefs, EVERY_FEATURE, 15.0)
    return day, stovsp.schedule(day).schedule, make_scenarios(Kind.OUTCOMES, **delays), dispatcher


@pytest.mark.parametrize("seed", range(8))
def test_the_compiled_twin_equals_simpy_and_the_oracle(seed):
    day, schedule, outcomes, dispatcher = case(seed)
    twin, simpy = (
        run_schedule(day.graph, schedule, outcomes, engine, None, ON, 0, dispatcher)
        for engine in ("kernel", "simpy")
    )
    assert twin.dispatched.changes.any()
    assert np.array_equal(twin.dispatched.following, simpy.dispatched.following)
    assert np.array_equal(twin.dispatched.changes, simpy.dispatched.changes)
    np.testing.assert_allclose([twin.starts, twin.ends], [simpy.starts, simpy.ends], atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_no_decision_depends_on_a_delay_that_is_not_yet_known(seed):
    day, schedule, outcomes, dispatcher = case(seed)
    busiest = dispatcher.replay(schedule, outcomes)[2].changes.sum(axis=0).argmax()
    outcomes, rng = outcomes.some(slice(busiest, busiest + 1)), np.random.default_rng(seed)

    def decisions(scenarios):
        log: list[Event] = []
        ran = run_schedule(day.graph, schedule, scenarios, "simpy", log, ON, 0, dispatcher)
        return ran, [(round(e.time), e.vehicle, e.task) for e in log if e.kind == "change"]

    ran, made = decisions(outcomes)
    for now in sorted({time for time, *_ in made})[::2]:
        # What has not come about is made later still, and what has not begun is anything at all.
        more = rng.exponential(30, (4, 40, 1))
        waiting, under_way = ran.starts > now + 1e-3, ran.ends > now + 1e-3
        at_gate = under_way & (ran.starts + outcomes.gate_delay > now + 1e-3)
        changed = replace(
            outcomes,
            start_delay=outcomes.start_delay + waiting * more[0],
            gate_delay=outcomes.gate_delay + at_gate * more[1],
            run_delay=np.where(waiting, more[2] - 20, outcomes.run_delay + under_way * more[2]),
            turn_delay=outcomes.turn_delay + under_way * more[3],
            leave_delay=outcomes.leave_delay + under_way * more[3],
        )
        later = decisions(changed)[1]
        assert [d for d in later if d[0] <= now] == [d for d in made if d[0] <= now]
    assert made


@pytest.mark.parametrize("seed", range(4))
def test_a_dispatcher_works_beside_spares_breakdowns_and_cancellations(seed):
    day, schedule, outcomes, dispatcher = case(seed)
    given = {"spares": 1, "spare_minutes": 5, "breakdown_chance": 0.1, "cancel_after": 40}
    log: list[Event] = []
    ran = run_schedule(
        day.graph, schedule, outcomes, "simpy", log, ON.changed(given), 0, dispatcher
    )
    assert ran.dispatched.changes.any() and ran.incidents["spare"].any()
    for s in range(len(outcomes)):
        own = [e for e in log if e.scenario == s]
        assert sorted(e.task for e in own if e.kind in ("start", "cancel")) == list(range(40))
        for vehicle in schedule.first:
            kinds = [e.kind for e in own if e.vehicle == vehicle and e.kind in ("start", "end")]
            assert kinds == ["start", "end"] * (len(kinds) // 2)


def test_draws_follow_the_shock_that_the_day_has_shown():
    # With half the variance shared, nine tasks at one deviation put the shock at 4.5 / 5.
    rows = [task(f"t{k}", 100 * k, 100 * k + 10) for k in range(10)]
    normal = 10 * np.random.default_rng(0).standard_normal(20_000)
    day = tiny_day(*rows, delays={"run_delay": {row["task_id"]: normal for row in rows}})
    beliefs = make_beliefs(day, day.scenarios, [Shared(by="day", share=0.5)], ())
    room = DayDispatcher(day, beliefs, Weights(expected=1.0), 15.0).control_room(
        schedule_of(day.tasks.ids)
    )
    times = [(100 * k, 100 * k, 100 * k + 20) for k in range(9)] + [(np.nan,) * 3]
    room.decide(880.0, Seen(np.array(times, TIMES), np.array([(8, 0, 950, False)], WHEREABOUTS)))
    assert room.room.outlook.draws[RUN, 9, 1:].mean() == pytest.approx(9, abs=0.3)


@pytest.mark.parametrize("seed", range(10))
def test_both_matchings_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    prices = np.where(rng.random((6, 6)) < 0.3, np.inf, rng.normal(3, 10, (6, 6)))
    np.fill_diagonal(prices, 0)
    best = min(permutations(range(6)), key=lambda each: prices[range(6), each].sum())
    assert tuple(oracle_matching(prices)) == tuple(compiled_matching(prices, 6)) == best


@pytest.mark.parametrize(
    ("operations", "words"),
    [
        ({"dispatch": "forecast", "swap_after": 5}, "give only one"),
        ({"dispatch": "learned"}, "needs a model"),
        ({"dispatch": "oracle"}, "forecast"),
    ],
)
def test_what_cannot_be_dispatched_is_refused_by_name(operations, words):
    day = tiny_day(*TASKS, delays={"run_delay": {"A": [40]}})
    with pytest.raises(stovsp.InputError, match=words):
        stovsp.evaluate(day, PLAN, operations=operations)
