"""What the vehicles of a search use of garages, batteries and plugs, compiled."""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import inlined, inner
from stovsp.problem.check import ROUNDING
from stovsp.problem.garages import PLENTY
from stovsp.problem.range import GarageTables, unsuited_tasks, walk
from stovsp.problem.schedule import NONE
from stovsp.simulation.charging import LOWEST, run_vehicle
from stovsp.simulation.kernel import Delays
from stovsp.solvers.search.moves import Move, State, sides, trial_row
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

# Of a vehicle: the `cost` of its garage and calls, the minutes that it is `plugged` in, and the
# `margin` by which it expects to be late at a charger.
VEHICLE = np.dtype([("cost", "f8"), ("plugged", "f8"), ("margin", "f8")])
KEPT, TRIED = 0, 1  # the versions of the stops: the schedule's, and those of the trial rows


class GarageState(NamedTuple):
    """It changes in place, as `State` does. QUEUED counts the minutes that plugs lack."""

    tables: GarageTables
    stops: np.ndarray  # versions × stops
    vehicles: np.ndarray  # VEHICLE records, by row
    counts: np.ndarray  # against `tables.most`
    load: np.ndarray  # chargers × minutes since `dawn`
    dawn: float
    labels: np.ndarray  # positions × LABELS
    home_costs: np.ndarray
    simulated: np.ndarray  # the state of one vehicle, by scenario
    no_ends: np.ndarray
    no_calls: np.ndarray
    electric: bool
    reserve_minutes: float  # of delay, that reaching the reserve is as bad as
    mean_margin: float
    tie: float  # the cost of a call, and of an empty minute, where they have no other


@inlined
def version(state: State, row: int) -> int:
    return TRIED if row >= trial_row(state, 0) else KEPT


@inlined
def stop_at(state: State, row: int, at: int) -> int:
    """The stop after each of a vehicle's tasks, and then its top-up."""
    if at < state.length[row]:
        return state.runs[row, at]
    return len(state.following) + state.runs[row, 0]


@inner
def walk_vehicle(setting: Setting, state: State, garages: GarageState, row: int) -> None:
    """Fill in its stops, what it adds to the slots, and what it costs."""
    vehicle, stops, terms = garages.vehicles[row], garages.stops[version(state, row)], setting.terms
    vehicle.cost = vehicle.plugged = 0.0
    if not state.length[row]:
        return
    run = state.runs[row, : state.length[row]]
    found = walk(garages.tables, setting.tasks, run, state.pulls_in, state.travel, stops)
    state.own[row, PAID], state.own[row, EMPTY] = found.pulls, found.pulls + found.detour
    state.own[row, FLAT], state.own[row, HURRIED] = found.flat, found.hurried
    home = garages.tables.homes[stops[run[0]].home]
    state.own[row, UNSUITED] = unsuited_tasks(home, setting.tasks, run)
    vehicle.cost = (terms.deadhead_cost + garages.tie) * state.own[row, EMPTY]
    vehicle.cost += terms.hour_cost / 60 * found.pulls - terms.idle_cost * found.detour
    for at in range(len(run) + 1):
        stop = stops[stop_at(state, row, at)]
        if stop.charger != NONE:
            vehicle.plugged += stop.minutes + 2  # plugs are counted by whole minutes
            vehicle.cost += garages.tie


@inner
def occupy(state: State, garages: GarageState, row: int, sign: int) -> None:
    """Give a vehicle its place in a garage and its plugs, or take them back."""
    tables, stops = garages.tables, garages.stops[version(state, row)]
    if not state.length[row]:
        return
    home = tables.homes[stops[state.runs[row, 0]].home]
    for slot, group in ((PLACES, home.row), (TYPES, home.type)):
        state.used[slot] += sign * (garages.counts[group] + (sign > 0) > tables.most[group])
        garages.counts[group] += sign
    for at in range(state.length[row] + 1):
        stop = stops[stop_at(state, row, at)]
        if stop.charger != NONE and tables.plugs[stop.charger] < PLENTY:
            load, plugs = garages.load[stop.charger], tables.plugs[stop.charger]
            for minute in _minutes(garages, stop.plug_in, stop.minutes):
                state.used[QUEUED] += sign * (load[minute] + (sign > 0) > plugs)
                load[minute] += sign


@inlined
def _minutes(garages: GarageState, begin: float, minutes: float) -> range:
    """Each minute that a plug is in use for any part of."""
    first = max(int(begin - garages.dawn + ROUNDING / 2), 0)
    last = min(np.ceil(begin + minutes - garages.dawn - ROUNDING), garages.load.shape[1])
    return range(first, int(last) * (minutes > ROUNDING))


@inlined
def crowded_minutes(garages: GarageState, charger: int, begin: float, minutes: float) -> int:
    """The minutes of a call in which every plug is taken."""
    count = 0
    if garages.tables.plugs[charger] < PLENTY:
        for minute in _minutes(garages, begin, minutes):
            count += garages.load[charger, minute] >= garages.tables.plugs[charger]
    return count


@inlined
def wait_for_plug(garages: GarageState, charger: int, arrival: float, window: float) -> float:
    """Until the first minute with a free plug. If none comes in time, the call is a crowded one."""
    if garages.tables.plugs[charger] < PLENTY:
        for minute in _minutes(garages, arrival, min(window, garages.load.shape[1])):
            if garages.load[charger, minute] < garages.tables.plugs[charger]:
                return max(garages.dawn + minute - arrival, 0.0)
    return 0.0


@inner
def simulate_vehicle(
    setting: Setting, state: State, garages: GarageState, delays: Delays, row: int
) -> None:
    """Its `knock_on` with charging, if no one queues, and with the price of its reserve."""
    run, simulated, total = state.runs[row, : state.length[row]], garages.simulated, 0.0
    if len(run):
        total = run_vehicle(
            run, setting.tasks, state.travel, garages.stops[version(state, row)], delays, simulated,
            garages.no_ends, state.position, garages.no_calls,
        )  # fmt: skip
        for s in range(simulated.shape[1]):
            total += garages.reserve_minutes * (simulated[LOWEST, s] <= ROUNDING)
    for task in run:
        total -= state.late_alone[task]
    state.knock_on[row] = total / simulated.shape[1]


@inner
def commit_stops(state: State, garages: GarageState, move: Move) -> None:
    for side in range(sides(move)):
        row = trial_row(state, side)
        garages.vehicles[move[side].vehicle] = garages.vehicles[row]
        for at in range(state.length[row] + (state.length[row] > 0)):
            stop = stop_at(state, row, at)
            garages.stops[KEPT, stop] = garages.stops[TRIED, stop]
