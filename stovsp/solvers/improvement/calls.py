"""Labelling along one vehicle's tasks for its cheapest garage and calls at chargers, compiled."""

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.range import time_to_charge, way_after, way_out
from stovsp.problem.schedule import NONE
from stovsp.solvers.improvement.fleet_use import MARGIN, Fleet, crowded_minutes
from stovsp.solvers.improvement.moves import (
    CROWDED,
    EMPTY,
    FLAT,
    PAID,
    PLACES,
    Setting,
    State,
    inlined,
    lean,
)

# One way of getting to a task: what it has cost, the charge left, and how it came about.
LABEL = np.dtype([("cost", "f8"), ("charge", "f8"), ("before", "i8"), ("charger", "i8")])
LABELS = 8


@lean
def propose(
    setting: Setting,
    state: State,
    fleet: Fleet,
    penalty: np.ndarray,
    row: int,
    wanted: int,
    budget: float,
) -> float:
    """Fill in `tried` with the cheapest home and chargers, and return what they surely cost."""
    tables, tasks, run = fleet.tables, setting.tasks, state.runs[row, : state.length[row]]
    rate = setting.terms.deadhead_cost + fleet.tie
    rate += penalty[EMPTY] * (state.used[EMPTY] > setting.limits[EMPTY])
    pull_rate = rate + setting.terms.hour_cost / 60
    pull_rate += penalty[PAID] * (state.used[PAID] > setting.limits[PAID])
    only = 0 <= wanted < len(tables.homes) and tables.homes[wanted].kind == tasks[run[0]].kind
    for h, home in enumerate(tables.homes):
        more = 0.0
        for at, u in enumerate(run):
            if at == 0 or state.pulls_in[run[at - 1]]:
                more += tables.out[home.depot, u].minutes - tasks[u].out_minutes
            if at == len(run) - 1 or state.pulls_in[u]:
                more += tables.back[home.depot, u].minutes - tasks[u].in_minutes
        fleet.pulls[h] = pull_rate * more * tables.has_depot
        for group in (home.row, home.type):
            fleet.pulls[h] += penalty[PLACES] * (fleet.counts[group] >= tables.most[group])
        if home.kind != tasks[run[0]].kind or (only and h != wanted):
            fleet.pulls[h] = np.inf
    # With a margin, a shortfall is not a real one, and so the budget is no limit on it.
    best, found = np.inf if fleet.own[row, MARGIN] else budget + 1e-9, False
    while True:
        h = 0
        for other in range(len(fleet.pulls)):
            h = other if fleet.pulls[other] < fleet.pulls[h] else h
        base, fleet.pulls[h] = fleet.pulls[h], np.inf
        if not base < best:
            return (0.0 if fleet.own[row, MARGIN] else best) if found else np.inf
        cost = base + _label(setting, state, fleet, penalty, row, h, rate, best - base)
        best, found = min(best, cost), found or cost < best


@lean
def _label(
    setting: Setting,
    state: State,
    fleet: Fleet,
    penalty: np.ndarray,
    row: int,
    h: int,
    rate: float,
    budget: float,
) -> float:
    """The least cost of detours, crowding and shortfall from home `h`, if it is within `budget`."""
    tables, tasks, labels, home = fleet.tables, setting.tasks, fleet.labels, fleet.tables.homes[h]
    run, per_km, short = state.runs[row, : state.length[row]], home.per_km, penalty[FLAT]
    top_up = fleet.tried[len(tasks) + run[0]]
    if home.room == np.inf:
        top_up.charger = NONE
        for u in run:
            fleet.tried[u].home, fleet.tried[u].charger = h, NONE
        return 0.0
    out = tables.out[home.depot, run[0]]
    count = offer(labels, 0, 0, 0.0, home.room - per_km * out.km, NONE, NONE, short)
    for charger in range(len(tables.rate) * tables.tops_up):
        way = way_out(tables, home.depot, run[0], charger)
        cost = rate * max(way.to_minutes + way.on_minutes - out.minutes, 0.0) + fleet.tie
        if way.on_km < out.km and per_km * way.to_km <= home.room and cost < budget:
            minutes = per_km * way.to_km / tables.rate[charger]
            arrive = tasks[run[0]].start - way.on_minutes - minutes
            cost += penalty[CROWDED] * crowded_minutes(fleet, charger, arrive, minutes)
            charge = home.room - per_km * way.on_km
            count = offer(labels, 0, count, cost, charge, NONE, charger, short)
    for at, u in enumerate(run):
        v, made = run[at + 1] if at + 1 < len(run) else NONE, 0
        ends, straight = v == NONE or state.pulls_in[u], 0.0
        for charger in range(NONE, len(tables.rate) if v != NONE or tables.has_depot else 0):
            way = way_after(tables, tasks, home.depot, u, v, charger, ends, state.travel[u])
            driven, window, extra = way.to_minutes + way.on_minutes, 0.0, 0.0
            if charger == NONE:
                straight = driven
            else:
                window = time_to_charge(tasks, u, v, way)
                if window <= 0 or (not ends and driven > setting.terms.max_deadhead + ROUNDING):
                    continue
                extra = rate * max(driven - straight, 0.0) + fleet.tie
            for i in range(count if extra < budget else 0):
                charge = labels[at, i].charge - per_km * (tables.km[u] + way.to_km)
                cost, charge = (
                    labels[at, i].cost + extra + short * max(-charge, 0.0),
                    max(charge, 0.0),
                )
                if charger != NONE and cost < budget:
                    minutes = min(window, (home.room - charge) / tables.rate[charger])
                    counted = min(minutes, max(window - fleet.own[row, MARGIN], 0.0))
                    charge += tables.rate[charger] * counted
                    arrive = tasks[u].end + tasks[u].turn + way.to_minutes
                    cost += penalty[CROWDED] * crowded_minutes(fleet, charger, arrive, minutes)
                charge -= per_km * (way.on_km + way.out_km)
                cost, charge = cost + short * max(-charge, 0.0), max(charge, 0.0)
                if cost < budget:
                    worth = short * (v != NONE)
                    made = offer(labels, at + 1, made, cost, charge, i, charger, worth)
        count = made
        if not count:
            return np.inf
    i = 0
    for at in range(len(run), 0, -1):
        stop = fleet.tried[run[at - 1]]
        stop.home, stop.charger, i = h, labels[at, i].charger, labels[at, i].before
    top_up.charger = labels[0, i].charger
    return labels[len(run), 0].cost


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
