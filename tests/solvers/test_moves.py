"""What the search works out move by move, against the same worked out afresh for the whole day."""

from dataclasses import replace

import numpy as np
import pytest

import stovsp
from stovsp.policy.baselines import Tuning, decay
from stovsp.problem.blocks import known_cost
from stovsp.problem.day import Vehicle
from stovsp.problem.naming import named_schedule
from stovsp.problem.resources import Scope
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import as_run, with_stops
from stovsp.problem.usage import Usage
from stovsp.simulation.kernel import delays_of
from stovsp.simulation.metrics import delay_and_reserve
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search import improve
from stovsp.solvers.search.annealing import Best, Round, anneal_round
from stovsp.solvers.search.charging.state import KEPT
from stovsp.solvers.search.setting import QUEUED, Goal, Search, make_setting
from stovsp.solvers.search.vehicles import make_state
from tests.driving import bus_day, used_by, with_batteries, with_garages

COSTS = {"deadhead_cost": 0.5, "hour_cost": 30, "change_cost": 1, "idle_cost": 0.01}
BLOCKS = {"pull_in_after": 60, "max_block_hours": 6, "long_block_hours": 4, "min_turn": 1}


def large_day(name):
    """Blocks of many trips, so that a delay dies out part of the way along one."""
    day = bus_day(3, buses=30, trips=14, scenarios=16, **COSTS, **BLOCKS, allow={"vehicles": "4"})
    fleet = [Vehicle(f"v{i}", "", ["P", "Q", ""][i % 3]) for i in range(30)]
    return {
        "blocks": day.with_rules(chain_blocks=True),
        "quotas": replace(day, vehicles=tuple(fleet)).with_rules(type_vehicles={"": 31}),
        "garages": with_garages(day, places=12).with_rules(max_block_km=90),
        "batteries": with_batteries(with_garages(day, places=12), 150, None).with_rules(
            reserve_cost=5, top_up=True
        ),
        "plugs": with_batteries(day, 150, plugs=2),
    }[name]


def shaken(search, start, moves, seed):
    """The state after so many moves, hot enough that many are taken and limits are passed."""
    graph, setting = search.graph, make_setting(search, start)
    delays, stops = delays_of(search.goal.scenarios), as_run(graph, start).stops
    state, garages = make_state(graph, setting, start, delays, stops)
    cost, penalty = state.cost[0], np.full(search.size, 0.5)
    rng = np.array([seed], np.uint64)
    # With the search's own types, as any other would compile it all again.
    this = Round(moves, 25.0, float(graph.rules.delay_cost), True, 0.5, *[penalty] * 4, rng)
    best = Best(state.following.copy(), state.pulls_in.copy(), stops.copy())
    change = anneal_round(setting, state, garages, delays, this, best)
    schedule = Schedule(graph.ids, state.following.copy(), pulls_in=state.pulls_in.copy())
    if garages:
        schedule = with_stops(graph.garages, schedule, garages.stops[KEPT])
    return setting, state, garages, schedule, change - (state.cost[0] - cost)


@pytest.mark.parametrize("name", ["blocks", "quotas", "garages", "batteries", "plugs"])
@pytest.mark.parametrize("moves", [3000, 60_000])
def test_what_moves_add_up_to_is_what_the_schedule_uses_and_costs(name, moves):
    day = large_day(name)
    prepared, graph = PreparedDay(day), day.graph
    search = Search(graph, prepared.limits, Goal(day.scenarios), free_pull_ins=True)
    setting, state, garages, schedule, delay_cost = shaken(search, prepared.today, moves, moves)
    assert (schedule.following != prepared.today.following).sum() > 40
    stops = garages.stops[KEPT] if garages else graph.stops
    afresh, _ = make_state(graph, setting, schedule, delays_of(day.scenarios), stops)
    for part in (
        ("used", "cost", "late") if name not in ("batteries", "plugs") else ("used", "cost")
    ):
        assert getattr(state, part) == pytest.approx(getattr(afresh, part), abs=1e-6)
    assert state.knock_on[:-2].sum() == pytest.approx(afresh.knock_on.sum())
    if name == "plugs":  # the search books plugs by the minute, and the check queues for them
        assert stops["wait"].any() and state.used[QUEUED] >= 0
        return
    usage = Usage(graph, schedule)
    for limit, slot in search.slots.items():
        over = max(state.used[slot] - setting.most[slot], 0)
        if limit.resource.scope is Scope.LINK:
            assert state.used[slot] == pytest.approx(limit.used(usage) * limit.resource.per)
        else:
            per = limit.resource.per if limit.resource.over else 1
            assert over * per == pytest.approx(limit.excess(usage), abs=1e-3), limit.resource.name
    before, after = (delay_and_reserve(graph, s, day.scenarios) for s in (prepared.today, schedule))
    assert delay_cost == pytest.approx(2 * (after[0] - before[0]) + after[1] - before[1])


def test_the_cost_of_links_is_their_known_cost_and_their_price():
    day = bus_day(5, buses=30, trips=14, **COSTS, depot="D")
    prepared, graph = PreparedDay(day), day.graph
    search = Search(graph, prepared.limits, Goal(day.scenarios), free_pull_ins=False)
    start = prepared.today
    for goal, expected in (
        (search.goal, known_cost(graph, start)),
        (Goal(prices=(prices := decay(prepared, Tuning()))), prices.first[start.first].sum()),
    ):
        if goal.prices:
            expected += prices.last[start.last].sum() + prices.link(graph.links_of(start)).sum()
        setting = make_setting(replace(search, goal=goal), start)
        state, _ = make_state(graph, setting, start, delays_of(day.scenarios), graph.stops)
        assert state.cost[0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["blocks", "quotas", "garages"])
def test_parts_that_each_keep_their_share_keep_the_days_limits(name, monkeypatch):
    monkeypatch.setattr(improve, "LARGE_DAY", 100)
    monkeypatch.setattr(improve, "_PART", 110)
    allow = {"route_changes": "7", "paid_hours": "1%", "vehicles": "1", "deadhead_minutes": "30"}
    day = large_day(name).with_rules(allow=allow, max_block_hours=None, max_block_km=None)
    prepared = PreparedDay(day)
    assert not prepared.breaches(prepared.today)
    search = Search(day.graph, prepared.limits, Goal(day.scenarios, counts_cost=False), True)
    found, again = (improve.improve(search, prepared.today, 1e3, 0, effort=0.1) for _ in range(2))
    assert found.keeps_limits and not prepared.breaches(found.schedule)
    assert found.schedule == again.schedule
    plans = [
        replace(stovsp.schedule(day, policy="current"), schedule=named_schedule(day, s))
        for s in (prepared.today, found.schedule)
    ]
    today, ours = (used_by(day, plan.to_frame()) for plan in plans)
    assert today["route_changes"] < ours["route_changes"] <= today["route_changes"] + 7
    assert ours["paid_hours"] <= 1.01 * today["paid_hours"] + 1e-9
    before, after = (delay_and_reserve(day.graph, p.schedule, day.scenarios)[0] for p in plans)
    assert after < 0.9 * before
