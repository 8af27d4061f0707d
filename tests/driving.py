"""Vehicles on the road, written out again without any of the package's own arithmetic.

A minute of driving is a km and a kWh, and a minute of charging gives one.
"""

import heapq
import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stovsp.problem.garages import Charger, Depot
from tests.helpers import may_follow, task, tiny_day, travel_minutes, turn_minutes

POINTS = {"P": (0, 0), "Q": (9, 0), "R": (0, 7), "D": (4, 3), "E": (14, 12)}


def bus_day(seed, buses=4, trips=5, scenarios=8, **rules):
    """Each bus shuttles on one of three routes, with tight and slack layovers, and now a break."""
    rng, rows = np.random.default_rng(seed), []
    for bus in range(buses):
        ends, now = ["PQ", "PR", "QR"][bus % 3], 360 + int(rng.integers(90))
        for trip in range(trips):
            length = int(rng.integers(20, 40))
            row = task(f"t{bus}-{trip}", now, now + length, ends[trip % 2], ends[1 - trip % 2])
            rows.append(row | {"route": ends, "current_vehicle": f"bus{bus}", "km": length / 2})
            now += length + int(rng.choice([1, 2, 6, 15, 30, 70], p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.1]))
    delays = {"run_delay": {row["task_id"]: rng.exponential(7, scenarios) - 2 for row in rows}}
    return tiny_day(*rows, points=POINTS, delays=delays, name=f"buses-{seed}", **rules)


def with_garages(day, places=None):
    return replace(day, depots=(Depot("D", places), Depot("E")))


def with_batteries(day, kwh=70, plugs=1):
    day = day.with_rules(battery_kwh=kwh, kwh_per_km=1)
    day = day if day.depots else day.with_rules(depot="D")
    return replace(day, chargers=(Charger("P", 60, plugs), Charger("D", 60)))


def drive(day, run, garage, calls, top_up="", ends=()):
    """One vehicle's day. At a charger it yields what it asks, and is sent the minutes it gets.

    Returns the empty minutes before each task and after the last, or None if it breaks a rule.
    """
    tasks, full, reserve = day.tasks, day.rules.battery_kwh or 1e9, day.rules.reserve_kwh
    to = travel_minutes(day, garage, top_up or garage)
    on = travel_minutes(day, top_up or garage, tasks.origin[run[0]])
    empty, charge, leaves = [to + on], full - to, tasks.start[run[0]] - on
    if charge < reserve:
        return None
    charge += (yield top_up, leaves - to, leaves, to) if top_up else 0
    charge -= on
    for (u, v), call in zip(pairwise([*run, None]), calls, strict=True):
        here, due = tasks.destination[u], math.inf if v is None else tasks.start[v]
        way = [call or here, *[garage] * (v is None or u in ends)]
        way += [] if v is None else [tasks.origin[v]]
        to = travel_minutes(day, here, way[0])
        on = sum(travel_minutes(day, a, b) for a, b in pairwise(way))
        arrives = tasks.end[u] + turn_minutes(day, u) + to
        charge -= tasks.columns["km"][u] + to
        if min(charge - reserve, due - on - arrives) < -1e-6:
            return None
        charge += (yield call, arrives, due - on, full - charge) if call else 0
        charge -= on
        empty.append(to + on)
    return empty if charge >= reserve - 1e-6 else None


def drive_together(day, vehicles):
    """`vehicles` has the arguments of `drive` for each. Plugs go to whoever comes first."""
    drivers, results, asked = [drive(day, *each) for each in vehicles], {}, []
    free = {each.place: [-math.inf] * (each.plugs or len(drivers)) for each in day.chargers}

    def go_on(number, minutes):
        try:
            place, arrives, leaves, wanted = drivers[number].send(minutes)
            heapq.heappush(asked, (arrives, number, place, leaves, wanted))
        except StopIteration as done:
            results[number] = done.value

    for number in range(len(drivers)):
        go_on(number, None)
    while asked:
        arrives, number, place, leaves, wanted = heapq.heappop(asked)
        begins = max(arrives, free[place][0])
        minutes = max(min(leaves - begins, wanted), 0)
        if minutes > 1e-6:
            heapq.heapreplace(free[place], begins + minutes)
        go_on(number, minutes)
    return [results[number] for number in range(len(drivers))]


def used_by(day, frame):
    """The figures of a schedule as its file gives it, once it is sure that it can be driven."""
    frame = frame.assign(task=frame["task_id"].map(day.tasks.index)).sort_values("task")
    assert frame["task"].tolist() == list(range(len(day.tasks)))
    if "shift_minutes" in frame:
        assert frame["shift_minutes"].abs().max() <= (day.rules.retime or 0)
        day = day.moved(frame["shift_minutes"].to_numpy())
    vehicles = [_vehicle(day, own) for _, own in frame.groupby("vehicle")]
    assert all(may_follow(day, u, v) for run, *_ in vehicles for u, v in pairwise(run))
    if vehicles[0][1]:
        assert None not in drive_together(day, vehicles)
    homes = Counter(garage for _, garage, *_ in vehicles)
    assert all(homes[each.place] <= (each.vehicles or math.inf) for each in day.depots)
    blocks = [block for vehicle in vehicles for block in _blocks(day, *vehicle)]
    return {
        "vehicles": len(vehicles),
        "blocks": len(blocks),
        "paid_hours": sum(hours for hours, _, _ in blocks),
        "longest_block_hours": max(hours for hours, _, _ in blocks),
        "route_changes": sum(changes for _, changes, _ in blocks),
        "deadhead_minutes": sum(empty for _, _, empty in blocks),
    }


def _vehicle(day, rows):
    def column(name, blank=""):
        return rows[name].fillna("").tolist() if name in rows else [blank] * len(rows)

    run, blocks = rows["task"].tolist(), column("block")
    ends = {u for u, (a, b) in zip(run, pairwise(blocks), strict=False) if a != b}
    (garage,) = set(column("depot", day.rules.depot))
    return run, garage, column("charge_at"), column("top_up_at")[0], ends


def _blocks(day, run, garage, calls, top_up, ends):
    """Each block's hours, changes of route and empty minutes."""
    tasks, call, block = day.tasks, dict(zip(run, calls, strict=True)), []

    def minutes(*places):
        return sum(travel_minutes(day, a, b) for a, b in pairwise(filter(None, places)))

    for u in run:
        block.append(u)
        if u in ends or u == run[-1]:
            pulls = minutes(garage, top_up * (block[0] == run[0]), tasks.origin[block[0]])
            pulls += minutes(tasks.destination[u], call[u], garage)
            links = list(pairwise(block))
            empty = sum(minutes(tasks.destination[a], call[a], tasks.origin[b]) for a, b in links)
            paid = tasks.end[u] - tasks.start[block[0]]
            paid += pulls if garage else 2 * day.rules.pull_minutes
            yield paid / 60, sum(tasks.route[a] != tasks.route[b] for a, b in links), empty + pulls
            block = []
