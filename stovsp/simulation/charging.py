"""The compiled recursion for vehicles that call at chargers. It equals the SimPy model.

A late vehicle gives up charging time before it gives up its departure, but not the charge that the
rest of its day needs. Plugs go to vehicles in the order that they arrive.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import compiled, inlined, lean
from stovsp.problem.check import ROUNDING
from stovsp.problem.garages import PLENTY
from stovsp.problem.graph import TaskGraph
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run
from stovsp.simulation.kernel import Delays, delays_of, perform, starts_before, step, travel_after
from stovsp.simulation.waits import Waits

CLOCK, CHARGE, LOWEST = range(3)  # what is known of one vehicle, in each scenario
ARRIVES, PLUG_FREE, UNPLUGS = range(3)  # and of each call at a charger


class Charged(NamedTuple):
    """When each task ends, and each vehicle's lowest charge above its reserve, by scenario."""

    ends: np.ndarray
    lowest: np.ndarray


def run_charging(
    graph: TaskGraph,
    schedule: Schedule,
    scenarios: Scenarios,
    needed: bool = True,
    waits: Waits | None = None,
) -> Charged:
    """`graph` is the day as `schedule` runs it. If charge is not `needed`, no one waits for it."""
    assert graph.garages is not None
    stops, count, plugs = graph.stops.copy(), len(scenarios), graph.garages.tables.plugs
    stops["need"] = stops["need"] if needed else -np.inf
    calling = stops["charger"] != NONE
    number, calls = np.cumsum(calling) - 1, np.full((3, calling.sum(), count), -np.inf)
    found = Charged(np.empty((len(graph), count)), np.empty((schedule.vehicles, count)))
    travel, delays, state = (
        travel_after(graph, schedule),
        delays_of(scenarios),
        np.empty((3, count)),
    )
    soonest = np.full_like(found.ends, -np.inf)
    # Each pass gets the queues and the waits right up to a later time of day.
    for _ in range(calling.sum() + 1 + (len(graph) if waits else 0)):
        found.ends[:] = soonest
        for run, lowest in zip(schedule.runs, found.lowest, strict=True):
            arrays = state, found.ends, number, calls
            run_vehicle(np.array(run), graph.tasks, travel, stops, delays, *arrays)
            lowest[:] = state[LOWEST]
        limited = np.flatnonzero(plugs < PLENTY) if needed else ()
        queues = [(np.flatnonzero(stops["charger"][calling] == c), plugs[c]) for c in limited]
        changed = sum(_queue(calls, *each) for each in queues)
        if waits:
            before, soonest = soonest, waits.soonest_ends(graph, scenarios, found.ends)
            changed += not np.array_equal(before, soonest)
        if not changed:
            break
    return found


def with_charging_as_turns(graph: TaskGraph, schedule: Schedule, scenarios: Scenarios) -> Scenarios:
    """Each call at a charger as a longer turn, so that the plain recursion gives the same times.

    Where a call holds up no task, it counts for its detour and the least that it must charge.
    """
    if schedule.charge_at is None or not (graph.garages and graph.garages.electric):
        return scenarios
    direct, graph = travel_after(graph, schedule), as_run(graph, schedule)
    u = np.flatnonzero((schedule.charge_at != "") & (schedule.following != NONE))
    v, stops = schedule.following[u], graph.stops[u]
    ends = run_charging(graph, schedule, scenarios).ends
    starts = starts_before(graph, scenarios, ends)[v]
    run = np.maximum(direct[u, None] + scenarios.leave_delay[u] + scenarios.approach_delay[v], 0)
    run *= (graph.destination[u] != graph.origin[v])[:, None]
    longest = starts - (ends[u] + graph.turn[u, None] + scenarios.turn_delay[u] + run)
    least = least_call_minutes(stops, direct[u])
    held_up = starts > graph.start[v, None] + scenarios.start_delay[v] + ROUNDING
    turns = scenarios.turn_delay.copy()
    turns[u] += np.where(held_up, longest, np.minimum(least[:, None], longest))
    return replace(scenarios, turn_delay=turns)


def least_call_minutes(stops: np.ndarray, direct: np.ndarray) -> np.ndarray:
    """What each call adds to the `direct` way, if the vehicle takes only the charge it needs."""
    lacking = np.maximum(stops["need"] - stops["charge"] + stops["to_kwh"], 0)
    charging = np.divide(lacking, stops["rate"], out=np.zeros(len(stops)), where=stops["rate"] > 0)
    return stops["to_minutes"] + stops["on_minutes"] - direct + charging


@lean
def run_vehicle(
    run: np.ndarray,
    tasks: np.ndarray,
    travel: np.ndarray,
    stops: np.ndarray,
    delays: Delays,
    state: np.ndarray,
    ends: np.ndarray,
    number: np.ndarray,
    calls: np.ndarray,
) -> float:
    """Returns lateness, summed over scenarios. With no rows of `ends`, plugs are always free.

    `ends` comes with the soonest that each task may end, and the lateness leaves that out.
    """
    clock, u, spent, total, kept = state[CLOCK], NONE, 0.0, 0.0, len(ends) > 0
    for s in range(len(clock)):
        state[CHARGE, s] = state[LOWEST, s] = stops[run[0]].room
    call = len(tasks) + run[0]
    for s in range(len(clock) * (stops[call].charger != NONE)):
        stop, row = stops[call], number[call] if kept else NONE
        due = tasks[run[0]].start + delays.start[run[0], s] - stop.on_minutes
        leaves = _call(stop, stop.plug_in - stop.wait, due, stop.to_kwh, state, calls, row, s)
        clock[s] = leaves + stop.on_minutes
    for at, v in enumerate(run):
        if stops[call].charger == NONE:
            total += step(clock, u, v, travel[u], tasks, delays)
        else:
            total += perform(clock, v, tasks, delays)
        for s in range(len(clock) * kept):
            clock[s] = ends[v, s] = max(clock[s], ends[v, s])
        u, call, stop, after = v, v, stops[v], run[at + 1] if at + 1 < len(run) else NONE
        spent += stop.out_kwh + stop.task_kwh + stop.to_kwh
        if stop.charger != NONE:
            for s in range(len(clock)):
                traffic = delays.leave[u, s] + (delays.approach[after, s] if after != NONE else 0.0)
                there, on = legs_in_traffic(stop, traffic)
                due = np.inf if after == NONE else tasks[after].start + delays.start[after, s] - on
                arrives = clock[s] + tasks[u].turn + delays.turn[u, s] + there
                row = number[u] if kept else NONE
                clock[s] = _call(stop, arrives, due, spent, state, calls, row, s) + on
            spent = 0.0
        spent += stop.on_kwh
    for s in range(len(clock)):
        state[LOWEST, s] = min(state[LOWEST, s], state[CHARGE, s] - spent)
    return total


@inlined
def _call(
    stop: Any,
    arrives: float,
    due: float,
    spent: float,
    state: np.ndarray,
    calls: np.ndarray,
    row: int,
    s: int,
) -> float:
    """Returns when the vehicle leaves the charger. With no `row` of `calls`, a plug is free."""
    begins = arrives if row == NONE else max(arrives, calls[PLUG_FREE, row, s])
    charge = state[CHARGE, s] - spent
    minutes = minutes_charging(stop, charge, due - begins)
    state[LOWEST, s] = min(state[LOWEST, s], charge)
    state[CHARGE, s] = charge + stop.rate * minutes
    if row != NONE:
        calls[ARRIVES, row, s] = arrives
        calls[UNPLUGS, row, s] = begins + minutes if minutes else -np.inf
    return begins + minutes if minutes else arrives


@compiled(_nrt=False, nogil=True, forceinline=True)
def legs_in_traffic(stop: Any, traffic: float) -> tuple[float, float]:
    """The minutes to a charger and on from it. Traffic falls on the first leg that is driven."""
    if stop.to_minutes > 0:
        return max(stop.to_minutes + traffic, 0.0), stop.on_minutes
    return 0.0, max(stop.on_minutes + traffic, 0.0) if stop.on_minutes > 0 else 0.0


@compiled(_nrt=False, nogil=True, forceinline=True)
def minutes_charging(stop: Any, charge: float, left: float) -> float:
    """The time that is `left`, up to a full battery, and at least what the vehicle needs."""
    if not stop.rate:
        return 0.0
    minutes = max(min(left, (stop.room - charge) / stop.rate), (stop.need - charge) / stop.rate)
    return minutes if minutes > ROUNDING / 100 else 0.0


@compiled()
def _queue(calls: np.ndarray, these: np.ndarray, plugs: int) -> bool:
    """Work out when a plug is free for each of `these` calls, and say whether that changed."""
    changed, free = False, np.empty(min(plugs, len(these)))
    for s in range(calls.shape[2]):
        free[:] = -np.inf
        for call in these[np.argsort(calls[ARRIVES, :, s][these], kind="mergesort")]:
            plug = free.argmin()
            arrives, before = calls[ARRIVES, call, s], calls[PLUG_FREE, call, s]
            changed |= abs(max(free[plug], arrives) - max(before, arrives)) > 1e-9
            calls[PLUG_FREE, call, s] = free[plug]
            free[plug] = max(free[plug], calls[UNPLUGS, call, s])
    return changed
