"""What the vehicles of a search use of garages, batteries and plugs, compiled."""

from typing import NamedTuple

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.garages import PLENTY
from stovsp.problem.range import GarageTables, walk
from stovsp.problem.schedule import NONE
from stovsp.simulation.charging import LOWEST, run_vehicle
from stovsp.simulation.kernel import Delays
from stovsp.solvers.improvement.moves import (
    CROWDED,
    EMPTY,
    FLAT,
    LONG,
    OVERLONG,
    PAID,
    PLACES,
    Setting,
    State,
    inlined,
    lean,
)

# Of a vehicle, after what it adds to each of `used`: its further cost, its lateness with any price
# on reaching the reserve, and how late its charging expects it to be.
COST, LATE, MARGIN = PLACES + 1, PLACES + 2, PLACES + 3


class Fleet(NamedTuple):
    """What a search knows of garages and charging. It changes in place, as `State` does."""

    tables: GarageTables
    stops: np.ndarray  # by task
    tried: np.ndarray  # the same, for the move being tried
    own: np.ndarray  # rows of `State.runs` × the entries up to MARGIN
    counts: np.ndarray  # against `tables.most`
    load: np.ndarray  # chargers × minutes since `dawn`
    dawn: float
    labels: np.ndarray  # positions × LABELS
    pulls: np.ndarray  # by home
    vehicle: np.ndarray  # the state of one, by scenario
    no_ends: np.ndarray
    no_calls: np.ndarray
    electric: bool
    reserve_minutes: float  # of delay, that reaching the reserve is as bad as
    margin: float  # the mean of the margins tried
    tie: float  # the cost of a call, and of an empty minute, where they have no other


@lean
def load_fleet(setting: Setting, state: State, fleet: Fleet, delays: Delays) -> None:
    """Work out the rest of a blank fleet from the homes and chargers in its `stops`."""
    for row in range(len(state.length) - 2):
        measure(setting, state, fleet, row, fleet.stops)
        enter(state, fleet, row, fleet.stops, 1)
        simulate(setting, state, fleet, delays, row, fleet.stops)


@inlined
def stop_at(state: State, row: int, at: int) -> int:
    """The stop after each of a vehicle's tasks, and then its top-up."""
    if at < state.length[row]:
        return state.runs[row, at]
    return len(state.following) + state.runs[row, 0]


@lean
def simulate(
    setting: Setting, state: State, fleet: Fleet, delays: Delays, row: int, stops: np.ndarray
) -> None:
    run, vehicle, total = state.runs[row, : state.length[row]], fleet.vehicle, 0.0
    if len(run) and fleet.electric:
        total = run_vehicle(
            run, setting.tasks, state.travel, stops, delays, vehicle, fleet.no_ends,
            state.position, fleet.no_calls,
        )  # fmt: skip
        for s in range(vehicle.shape[1]):
            total += fleet.reserve_minutes * (vehicle[LOWEST, s] <= ROUNDING)
    fleet.own[row, LATE] = total / vehicle.shape[1]


@lean
def measure(setting: Setting, state: State, fleet: Fleet, row: int, stops: np.ndarray) -> None:
    run, own, terms = state.runs[row, : state.length[row]], fleet.own, setting.terms
    for k in range(COST + 1):
        own[row, k] = 0.0
    if not len(run):
        return
    found = walk(
        fleet.tables,
        setting.tasks,
        run,
        state.pulls_in,
        state.travel,
        setting.longest,
        setting.long,
        stops,
    )
    own[row, PAID], own[row, EMPTY] = found.pulls, found.pulls + found.detour
    own[row, OVERLONG], own[row, FLAT] = found.overlong - state.overlong[row], found.flat
    own[row, LONG], own[row, PLACES] = found.long_blocks - state.long[row], 2
    own[row, COST] = (terms.deadhead_cost + fleet.tie) * own[row, EMPTY]
    own[row, COST] += terms.hour_cost / 60 * found.pulls - terms.idle_cost * found.detour
    for at in range(len(run) + 1):
        stop = stops[stop_at(state, row, at)]
        if stop.charger != NONE:
            own[row, CROWDED] += stop.minutes + 2
            own[row, COST] += fleet.tie


@lean
def enter(state: State, fleet: Fleet, row: int, stops: np.ndarray, sign: int) -> None:
    """Add a vehicle to what is used, or take it out."""
    tables, used = fleet.tables, state.used
    if not state.length[row]:
        return
    for k in (PAID, EMPTY, LONG, OVERLONG, FLAT):
        used[k] += sign * fleet.own[row, k]
    home = tables.homes[stops[state.runs[row, 0]].home]
    for group in (home.row, home.type):
        used[PLACES] += sign * (fleet.counts[group] + (sign > 0) > tables.most[group])
        fleet.counts[group] += sign
    for at in range(state.length[row] + 1):
        stop = stops[stop_at(state, row, at)]
        if stop.charger != NONE and tables.plugs[stop.charger] < PLENTY:
            for minute in _minutes(fleet, stop.plug_in, stop.minutes):
                crowded = fleet.load[stop.charger, minute] + (sign > 0) > tables.plugs[stop.charger]
                used[CROWDED] += sign * crowded
                fleet.load[stop.charger, minute] += sign


@inlined
def _minutes(fleet: Fleet, arrive: float, minutes: float) -> range:
    """Each minute that a plug is in use for any part of."""
    last = min(np.ceil(arrive + minutes - fleet.dawn - ROUNDING), fleet.load.shape[1])
    return range(max(int(arrive - fleet.dawn + ROUNDING / 2), 0), int(last) * (minutes > ROUNDING))


@inlined
def crowded_minutes(fleet: Fleet, charger: int, arrive: float, minutes: float) -> int:
    """The minutes of a call in which every plug is taken."""
    count = 0
    if fleet.tables.plugs[charger] < PLENTY:
        for minute in _minutes(fleet, arrive, minutes):
            count += fleet.load[charger, minute] >= fleet.tables.plugs[charger]
    return count
