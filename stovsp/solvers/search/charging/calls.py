"""Labelling along one vehicle's tasks for its cheapest garage and calls at chargers, compiled."""

from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import inlined, inner
from stovsp.problem.check import ROUNDING
from stovsp.problem.range import task_kwh, time_to_charge, unsuited_tasks, way_after, way_out
from stovsp.problem.schedule import NONE
from stovsp.solvers.search.charging.state import (
    TRIED,
    GarageState,
    crowded_minutes,
    wait_for_plug,
)
from stovsp.solvers.search.moves import State
from stovsp.solvers.search.setting import (
    EMPTY,
    FLAT,
    HURRIED,
    PAID,
    PLACES,
    QUEUED,
    TYPES,
    UNSUITED,
    Setting,
)

# One way of getting to a task: what it has cost, the charge left, and how it came about.
LABEL = np.dtype([("cost", "f8"), ("charge", "f8"), ("before", "i8"), ("charger", "i8")])
LABELS = 8


class Rates(NamedTuple):
    """What labelling pays for an `empty` minute, a kWh `flat`, and a `crowded` minute."""

    empty: float
    flat: float
    crowded: float
    budget: float  # a dearer label is dropped


@inner
def choose_calls(
    setting: Setting,
    state: State,
    garages: GarageState,
    penalty: np.ndarray,
    row: int,
    wanted: int,
    budget: float,
) -> float:
    """Give the TRIED stops the cheapest home, or the one `wanted`, and the cheapest chargers.

    Returns what they surely cost, or infinity if that is above the `budget`.
    """
    rate = setting.terms.deadhead_cost + garages.tie
    rate += penalty[EMPTY] * (state.used[EMPTY] > setting.most[EMPTY])
    _price_homes(setting, state, garages, penalty, row, rate, wanted)
    # With a margin, a shortfall is not a real one, and so the budget is no limit on it.
    cautious, costs = garages.vehicles[row].margin > 0, garages.home_costs
    best, found = np.inf if cautious else budget + 1e-9, False
    while True:
        h = 0
        for other in range(len(costs)):
            h = other if costs[other] < costs[h] else h
        base, costs[h] = costs[h], np.inf
        if not base < best:
            return (0.0 if cautious else best) if found else np.inf
        rates = Rates(rate, penalty[FLAT], penalty[QUEUED], best - base)
        cost = base + _label(setting, state, garages, row, h, rates)
        best, found = min(best, cost), found or cost < best


@inlined
def _price_homes(
    setting: Setting,
    state: State,
    garages: GarageState,
    penalty: np.ndarray,
    row: int,
    rate: float,
    wanted: int,
) -> None:
    """By their pulls beyond the nearest garage's, their places, their types, and time lacking."""
    tables, tasks, run = garages.tables, setting.tasks, state.runs[row, : state.length[row]]
    rate += setting.terms.hour_cost / 60 + penalty[PAID] * (state.used[PAID] > setting.most[PAID])
    kind = tasks[run[0]].kind
    only = 0 <= wanted < len(tables.homes) and tables.homes[wanted].kind == kind
    for h, home in enumerate(tables.homes):
        if home.kind != kind or (only and h != wanted):
            garages.home_costs[h] = np.inf
            continue
        more, hurried = tables.out[home.depot, run[0]].minutes - tasks[run[0]].out_minutes, 0.0
        for at, u in enumerate(run):
            v = run[at + 1] if at + 1 < len(run) else NONE
            if tables.has_depot and (v == NONE or state.pulls_in[u]):
                way = way_after(tables, tasks, home.depot, u, v, NONE, True, 0.0)
                more += way.on_minutes - tasks[u].in_minutes
                more += 0.0 if v == NONE else way.out_minutes - tasks[v].out_minutes
                hurried += max(-time_to_charge(tasks, u, v, way), 0.0)
        cost = rate * more * tables.has_depot + penalty[HURRIED] * hurried
        cost += penalty[UNSUITED] * unsuited_tasks(home, tasks, run)
        for slot, group in ((PLACES, home.row), (TYPES, home.type)):
            cost += penalty[slot] * (garages.counts[group] >= tables.most[group])
        garages.home_costs[h] = cost


@inner
def _label(
    setting: Setting, state: State, garages: GarageState, row: int, h: int, rates: Rates
) -> float:
    """The least cost of detours, crowding and shortfall from home `h`, if it is within budget."""
    run, home = state.runs[row, : state.length[row]], garages.tables.homes[h]
    top_up = garages.stops[TRIED, len(setting.tasks) + run[0]]
    if home.room == np.inf:
        top_up.charger = NONE
        for u in run:
            (
                garages.stops[TRIED, u].home,
                garages.stops[TRIED, u].charger,
                garages.stops[TRIED, u].wait,
            ) = h, NONE, 0.0
        return 0.0
    count = _first_labels(setting, garages, home, run[0], rates)
    for at in range(len(run)):
        count = _extend(setting, state, garages, row, at, count, home, rates)
        if not count:
            return np.inf
    i = 0
    for at in range(len(run), 0, -1):
        u, label = run[at - 1], garages.labels[at, i]
        stop, v = garages.stops[TRIED, u], run[at] if at < len(run) else NONE
        stop.home, stop.charger, stop.wait, i = h, label.charger, 0.0, label.before
        if stop.charger != NONE:
            ends, task = v == NONE or state.pulls_in[u], setting.tasks[u]
            way = way_after(
                garages.tables, setting.tasks, home.depot, u, v, stop.charger, ends, 0.0
            )
            window = time_to_charge(setting.tasks, u, v, way)
            arrival = task.end + task.turn + way.to_minutes
            stop.wait = wait_for_plug(garages, stop.charger, arrival, window)
    top_up.charger, top_up.wait = garages.labels[0, i].charger, 0.0
    return garages.labels[len(run), 0].cost


@inlined
def _first_labels(setting: Setting, garages: GarageState, home: Any, v: int, rates: Rates) -> int:
    """Straight from the garage to the first task, or by way of a top-up."""
    tables, labels, out = garages.tables, garages.labels, garages.tables.out[home.depot, v]
    count = offer(labels, 0, 0, 0.0, home.room - home.per_km * out.km, NONE, NONE, rates.flat)
    for charger in range(len(tables.rate) * tables.tops_up):
        way = way_out(tables, home.depot, v, charger)
        cost = rates.empty * max(way.to_minutes + way.on_minutes - out.minutes, 0.0) + garages.tie
        if way.on_km < out.km and home.per_km * way.to_km <= home.room and cost < rates.budget:
            minutes = home.per_km * way.to_km / tables.rate[charger]
            arrival = setting.tasks[v].start - way.on_minutes - minutes
            cost += rates.crowded * crowded_minutes(garages, charger, arrival, minutes)
            charge = home.room - home.per_km * way.on_km
            count = offer(labels, 0, count, cost, charge, NONE, charger, rates.flat)
    return count


@inlined
def _extend(
    setting: Setting,
    state: State,
    garages: GarageState,
    row: int,
    at: int,
    count: int,
    home: Any,
    rates: Rates,
) -> int:
    """Take the `count` labels at a position on to the next, by each charger or by none."""
    tables, tasks, labels = garages.tables, setting.tasks, garages.labels
    u = state.runs[row, at]
    v = state.runs[row, at + 1] if at + 1 < state.length[row] else NONE
    ends, margin = v == NONE or state.pulls_in[u], garages.vehicles[row].margin
    made, straight = 0, 0.0
    for charger in range(NONE, len(tables.rate) if v != NONE or tables.has_depot else 0):
        way = way_after(tables, tasks, home.depot, u, v, charger, ends, state.travel[u])
        driven, begin = way.to_minutes + way.on_minutes, tasks[u].end + tasks[u].turn
        window = detour = 0.0
        if charger == NONE:
            straight = driven
        else:
            window = time_to_charge(tasks, u, v, way)
            detour = rates.empty * max(driven - straight, 0.0) + garages.tie
            too_far = not ends and driven > setting.terms.max_deadhead + ROUNDING
            if window <= 0 or too_far or detour >= rates.budget:
                continue
            wait = wait_for_plug(garages, charger, begin + way.to_minutes, window)
            begin += way.to_minutes + wait
            window -= wait
        for i in range(count):
            charge = labels[at, i].charge - task_kwh(tables, home, u) - home.per_km * way.to_km
            cost = labels[at, i].cost + detour + rates.flat * max(-charge, 0.0)
            charge = max(charge, 0.0)
            if charger != NONE and cost < rates.budget:
                minutes = min(window, (home.room - charge) / tables.rate[charger])
                charge += tables.rate[charger] * min(minutes, max(window - margin, 0.0))
                cost += rates.crowded * crowded_minutes(garages, charger, begin, minutes)
            charge -= home.per_km * (way.on_km + way.out_km)
            cost += rates.flat * max(-charge, 0.0)
            if cost < rates.budget:
                worth = rates.flat * (v != NONE)
                made = offer(labels, at + 1, made, cost, max(charge, 0.0), i, charger, worth)
    return made


@inlined
def offer(
    labels: np.ndarray,
    at: int,
    count: int,
    cost: float,
    charge: float,
    before: int,
    charger: int,
    worth: float,
) -> int:
    """Keep the labels that no other beats, where a kWh is `worth` so much at most."""
    kept = 0
    for i in range(count):
        if labels[at, i].cost + worth * max(charge - labels[at, i].charge, 0.0) <= cost:
            return count
    for i in range(count):
        if cost + worth * max(labels[at, i].charge - charge, 0.0) > labels[at, i].cost:
            labels[at, kept] = labels[at, i]
            kept += 1
    if kept == labels.shape[1]:  # the new one takes the place of the one most like it
        place = 0
        for i in range(kept):
            if abs(labels[at, i].charge - charge) < abs(labels[at, place].charge - charge):
                place = i
    else:
        place, kept = kept, kept + 1
    new = labels[at, place]
    new.cost, new.charge, new.before, new.charger = cost, charge, before, charger
    return kept
