"""A vehicle's day from its garage and back, with its distance and its charge, compiled.

Charge is counted in kWh above the reserve.
"""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import compiled
from stovsp.problem.check import ROUNDING
from stovsp.problem.places import Roads, travel_between
from stovsp.problem.schedule import NONE

FAR = 1e5  # minutes or km, in place of a way that no file gives

LEG = np.dtype([("minutes", "f8"), ("km", "f8")])
# A type of vehicle at a garage. It runs tasks of one `kind`, and has `room` for so much charge.
# It takes a place in its `row` of the garages, and one among the vehicles of its `type`.
HOME = np.dtype(
    [(n, "i8") for n in ("depot", "kind", "row", "type")]
    + [(n, "f8") for n in ("room", "reserve", "per_km")]
)
# What follows a task. A plan chooses `home` and `charger`, and `walk` fills in the rest: the legs
# `to` the charger and `on` from it, when it is to `plug_in`, its `window` and the `minutes`
# that it charges there. `charge` is what it has as the task ends, and `need` the least that it may
# go on with. It is `flat` by so many kWh, and a block that ends here is `block_km` long.
# A day of n tasks has 2n stops: number n + u is the top-up on the way out, if u is a first task.
STOP = np.dtype(
    [("home", "i8"), ("charger", "i8")]
    + [(n, "f8") for n in ("to_minutes", "on_minutes", "out_kwh", "task_kwh", "to_kwh", "on_kwh")]
    + [(n, "f8") for n in ("plug_in", "window", "minutes", "rate", "room", "charge", "need")]
    + [(n, "f8") for n in ("flat", "block_km", "empty_km")]
)


class GarageTables(NamedTuple):
    """Garages and chargers as compiled code sees them. `most` limits each row, then each type."""

    homes: np.ndarray
    most: np.ndarray
    has_depot: bool
    out: np.ndarray  # LEG records: garages × tasks
    back: np.ndarray
    to: np.ndarray  # tasks × chargers
    on: np.ndarray
    home: np.ndarray  # chargers × garages
    away: np.ndarray  # garages × chargers
    tops_up: bool
    rate: np.ndarray  # kWh a minute
    plugs: np.ndarray
    km: np.ndarray  # of each task
    roads: Roads  # in km
    longest_km: float


class Way(NamedTuple):
    """From a task `to` a charger, `on` to the next task or the garage, and `out` of that."""

    to_minutes: float
    to_km: float
    on_minutes: float
    on_km: float
    out_minutes: float
    out_km: float


class Walked(NamedTuple):
    """Minutes beyond the straight way and the nearest garage, and what limits are passed by."""

    detour: float
    pulls: float
    overlong: float
    long_blocks: float
    flat: float


@compiled(_nrt=False, nogil=True, forceinline=True)
def way_after(
    tables: GarageTables,
    tasks: np.ndarray,
    depot: int,
    u: int,
    v: int,
    charger: int,
    ends: bool,
    travel: float,
) -> Way:
    """A block that `ends` does so by way of the garage, if one is known."""
    to_minutes = to_km = on_minutes = on_km = out_minutes = out_km = 0.0
    if charger != NONE:
        to_minutes, to_km = tables.to[u, charger].minutes, tables.to[u, charger].km
    if ends and tables.has_depot:
        leg = tables.back[depot, u] if charger == NONE else tables.home[charger, depot]
        on_minutes, on_km = leg.minutes, leg.km
        if v != NONE:
            out_minutes, out_km = tables.out[depot, v].minutes, tables.out[depot, v].km
    elif v != NONE and charger != NONE:
        on_minutes, on_km = tables.on[v, charger].minutes, tables.on[v, charger].km
    elif v != NONE:
        on_minutes = travel
        on_km = min(travel_between(tables.roads, tasks[u].destination, tasks[v].origin), FAR)
    return Way(to_minutes, to_km, on_minutes, on_km, out_minutes, out_km)


@compiled(_nrt=False, nogil=True, forceinline=True)
def way_out(tables: GarageTables, depot: int, v: int, charger: int) -> Way:
    """From the garage to a vehicle's first task."""
    if charger == NONE:
        return Way(0.0, 0.0, tables.out[depot, v].minutes, tables.out[depot, v].km, 0.0, 0.0)
    to, on = tables.away[depot, charger], tables.on[v, charger]
    return Way(to.minutes, to.km, on.minutes, on.km, 0.0, 0.0)


@compiled(_nrt=False, nogil=True, forceinline=True)
def time_to_charge(tasks: np.ndarray, u: int, v: int, way: Way) -> float:
    if v == NONE:
        return np.inf
    driving = way.to_minutes + way.on_minutes + way.out_minutes
    return tasks[v].start - tasks[u].end - tasks[u].turn - driving


@compiled(_nrt=False, nogil=True)
def walk(
    tables: GarageTables,
    tasks: np.ndarray,
    run: np.ndarray,
    pulls_in: np.ndarray,
    travel: np.ndarray,
    longest: float,
    long: float,
    stops: np.ndarray,
) -> Walked:
    """One vehicle's `run`, by the timetable. `longest` and `long` are minutes of a block."""
    home, first = tables.homes[stops[run[0]].home], run[0]
    top_up = stops[len(tasks) + first]
    lead = way_out(tables, home.depot, first, top_up.charger)
    block_km, out = lead.to_km + lead.on_km, lead.to_minutes + lead.on_minutes
    top_up.to_minutes, top_up.on_minutes = lead.to_minutes, lead.on_minutes
    top_up.to_kwh, top_up.room = home.per_km * lead.to_km, home.room
    top_up.rate = top_up.minutes = 0.0
    if top_up.charger != NONE and home.room < np.inf:  # it leaves early enough to fill up
        top_up.rate = tables.rate[top_up.charger]
        top_up.minutes = min(top_up.to_kwh, home.room) / top_up.rate
    top_up.plug_in = tasks[first].start - lead.on_minutes - top_up.minutes
    pulls = tables.has_depot * (out - tasks[first].out_minutes)
    charge, began = home.room, tasks[first].start - tasks[first].out_minutes - pulls
    detour, overlong, long_blocks, flat = 0.0, 0.0, 0.0, 100.0 * (out >= FAR)
    for at, u in enumerate(run):
        v, stop, task = run[at + 1] if at + 1 < len(run) else NONE, stops[u], tasks[u]
        ends = v == NONE or pulls_in[u]
        way = way_after(tables, tasks, home.depot, u, v, stop.charger, ends, travel[u])
        stop.empty_km = way.to_km + way.on_km + way.out_km + block_km * (at == 0)
        stop.out_kwh, stop.task_kwh = (
            home.per_km * lead.on_km * (at == 0),
            home.per_km * tables.km[u],
        )
        stop.to_kwh, stop.on_kwh = home.per_km * way.to_km, home.per_km * (way.on_km + way.out_km)
        stop.to_minutes, stop.on_minutes = way.to_minutes, way.on_minutes + way.out_minutes
        stop.plug_in, stop.window = (
            task.end + task.turn + way.to_minutes,
            time_to_charge(tasks, u, v, way),
        )
        stop.charge, stop.room = charge - stop.out_kwh - stop.task_kwh, home.room
        charge, stop.rate, stop.minutes = stop.charge - stop.to_kwh, 0.0, 0.0
        stop.flat, charge = max(-charge, 0.0), max(charge, 0.0)
        if stop.charger != NONE and home.room < np.inf:
            stop.rate = tables.rate[stop.charger]
            stop.minutes = max(min(stop.window, (home.room - charge) / stop.rate), 0.0)
        charge += stop.rate * stop.minutes - stop.on_kwh
        stop.flat, charge = stop.flat + max(-charge, 0.0), max(charge, 0.0)
        stop.flat += max(top_up.to_kwh - home.room, 0.0) * (at == 0)
        flat += stop.flat + 100.0 * (stop.on_minutes >= FAR)
        block_km, stop.block_km = block_km + tables.km[u] + way.to_km + way.on_km, 0.0
        back = way.to_minutes + way.on_minutes
        if not (ends and tables.has_depot):
            detour += back - travel[u] * (v != NONE)
        if ends:
            more = tables.has_depot * (back - task.in_minutes)
            minutes = task.end + task.in_minutes + more - began - ROUNDING
            overlong, long_blocks = (
                overlong + max(minutes - longest, 0.0),
                long_blocks + (minutes > long),
            )
            overlong += max(block_km - tables.longest_km - ROUNDING, 0.0)
            stop.block_km, block_km, pulls = block_km, way.out_km, pulls + more
        if ends and v != NONE:
            more = tables.has_depot * (way.out_minutes - tasks[v].out_minutes)
            began, pulls = tasks[v].start - tasks[v].out_minutes - more, pulls + more
    ahead = 0.0
    for at in range(len(run) - 1, -1, -1):
        stop = stops[run[at]]
        stop.need = min(stop.on_kwh + ahead, home.room)
        gained = stop.rate * max(stop.window, 0.0) if stop.rate else 0.0
        ahead = stop.task_kwh + stop.to_kwh + max(stop.need - gained, 0.0)
    top_up.need = min(stops[first].out_kwh + ahead, home.room)
    return Walked(detour, pulls, overlong, long_blocks, flat)
