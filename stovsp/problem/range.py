"""A vehicle's day from its garage and back, with its distance and its charge, compiled.

Charge is counted in kWh above the reserve.
"""

from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import inlined, lean
from stovsp.problem.places import Roads, travel_between
from stovsp.problem.schedule import NONE

FAR = 1e5  # minutes or km, in place of a way that no file gives
_NO_WAY = 100.0  # kWh or minutes that such a way counts as lacking

LEG = np.dtype([("minutes", "f8"), ("km", "f8")])
# A type of vehicle at a garage. It runs the tasks of one `kind` whose types have its `bit`, and
# has `room` for so much charge. It takes a place in its `row` of the garages, and one among the
# vehicles of its `type`.
HOME = np.dtype(
    [(n, "i8") for n in ("depot", "kind", "bit", "row", "type")]
    + [(n, "f8") for n in ("room", "reserve", "per_km")]
)
# What follows a task. A plan chooses `home` and `charger`, the queue there sets the `wait`, and
# `walk` fills in the rest: the legs `to` the charger and `on` from it, when it is to `plug_in`, its
# `window` from then, and the `minutes` that it charges. `charge` is what it has as the task ends,
# and `need` the least that it may go on with. It is `flat` by so many kWh, of which `queued` are
# for waiting, and `hurried` by the minutes that it lacks to get to its garage and back. A block
# that ends here is `block_km` long, with `pull_minutes` of pulling out and in.
# A day of n tasks has 2n stops: number n + u is the top-up on the way out, if u is a first task.
STOP = np.dtype(
    [("home", "i8"), ("charger", "i8"), ("wait", "f8")]
    + [(n, "f8") for n in ("to_minutes", "on_minutes", "out_kwh", "task_kwh", "to_kwh", "on_kwh")]
    + [(n, "f8") for n in ("plug_in", "window", "minutes", "rate", "room", "charge", "need")]
    + [(n, "f8") for n in ("flat", "queued", "hurried", "block_km", "pull_minutes", "empty_km")]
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
    spent: np.ndarray  # kWh gone before each task, where it stands for a vehicle already out
    roads: Roads  # in km


class Way(NamedTuple):
    """From a task `to` a charger, `on` to the next task or the garage, and `out` of that."""

    to_minutes: float
    to_km: float
    on_minutes: float
    on_km: float
    out_minutes: float
    out_km: float


class Walked(NamedTuple):
    """Minutes beyond the straight way and the nearest garage, and what the vehicle lacks."""

    detour: float
    pulls: float
    flat: float
    hurried: float


@inlined
def unsuited_tasks(home: Any, tasks: np.ndarray, run: np.ndarray) -> int:
    """How many of a vehicle's tasks its type will not do for."""
    count = 0
    for u in run:
        count += not tasks[u].types & home.bit
    return count


@inlined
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


@inlined
def way_out(tables: GarageTables, depot: int, v: int, charger: int) -> Way:
    """From the garage to a vehicle's first task."""
    if charger == NONE:
        return Way(0.0, 0.0, tables.out[depot, v].minutes, tables.out[depot, v].km, 0.0, 0.0)
    to, on = tables.away[depot, charger], tables.on[v, charger]
    return Way(to.minutes, to.km, on.minutes, on.km, 0.0, 0.0)


@inlined
def time_to_charge(tasks: np.ndarray, u: int, v: int, way: Way) -> float:
    if v == NONE:
        return np.inf
    driving = way.to_minutes + way.on_minutes + way.out_minutes
    return tasks[v].start - tasks[u].end - tasks[u].turn - driving


@inlined
def task_kwh(tables: GarageTables, home: Any, u: int) -> float:
    return home.per_km * tables.km[u] + tables.spent[u]


@lean
def walk(
    tables: GarageTables,
    tasks: np.ndarray,
    run: np.ndarray,
    pulls_in: np.ndarray,
    travel: np.ndarray,
    stops: np.ndarray,
) -> Walked:
    """One vehicle's `run`, by the timetable."""
    home, top_up = tables.homes[stops[run[0]].home], stops[len(tasks) + run[0]]
    lead = way_out(tables, home.depot, run[0], top_up.charger)
    charge = _top_up(tables, home, lead, tasks[run[0]].start, top_up)
    block_km, out = lead.to_km + lead.on_km, lead.to_minutes + lead.on_minutes
    out_minutes = out if tables.has_depot else tasks[run[0]].out_minutes
    pulls = out_minutes - tasks[run[0]].out_minutes
    detour = hurried = 0.0
    flat = _NO_WAY * (out >= FAR)
    for at, u in enumerate(run):
        v = run[at + 1] if at + 1 < len(run) else NONE
        stop, task = stops[u], tasks[u]
        ends = v == NONE or pulls_in[u]
        way = way_after(tables, tasks, home.depot, u, v, stop.charger, ends, travel[u])
        back = way.to_minutes + way.on_minutes
        stop.empty_km = way.to_km + way.on_km + way.out_km + block_km * (at == 0)
        stop.out_kwh = home.per_km * lead.on_km * (at == 0)
        stop.task_kwh = task_kwh(tables, home, u)
        stop.plug_in = task.end + task.turn + way.to_minutes + stop.wait
        stop.window = time_to_charge(tasks, u, v, way) - stop.wait
        charge = _after_task(tables, home, way, charge, stop)
        stop.flat += max(top_up.to_kwh - home.room, 0.0) * (at == 0)
        flat += stop.flat + _NO_WAY * (stop.on_minutes >= FAR)
        by_garage = ends and tables.has_depot
        stop.hurried = max(-stop.window, 0.0) * (by_garage and stop.charger == NONE)
        hurried += min(stop.hurried, _NO_WAY)
        detour += 0.0 if by_garage else back - travel[u] * (v != NONE)
        block_km += tables.km[u] + way.to_km + way.on_km
        stop.block_km = block_km if ends else 0.0
        if ends:
            in_minutes = back if tables.has_depot else task.in_minutes
            stop.pull_minutes = out_minutes + in_minutes
            pulls += in_minutes - task.in_minutes
            block_km = way.out_km
        if ends and v != NONE:
            out_minutes = way.out_minutes if tables.has_depot else tasks[v].out_minutes
            pulls += out_minutes - tasks[v].out_minutes
    _needs(run, home.room, top_up, stops)
    return Walked(detour, pulls, flat, hurried)


@inlined
def _top_up(tables: GarageTables, home: Any, lead: Way, start: float, stop: Any) -> float:
    """The vehicle leaves early enough to fill up, if it need not wait. Returns its charge then."""
    stop.to_minutes, stop.on_minutes = lead.to_minutes, lead.on_minutes
    stop.to_kwh, stop.room = home.per_km * lead.to_km, home.room
    stop.rate = stop.minutes = 0.0
    if stop.charger != NONE and home.room < np.inf:
        stop.rate = tables.rate[stop.charger]
        stop.minutes = min(stop.to_kwh, home.room) / stop.rate - stop.wait
    stop.window = stop.minutes
    stop.plug_in = start - lead.on_minutes - stop.minutes
    return home.room - stop.rate * stop.wait


@inlined
def _after_task(tables: GarageTables, home: Any, way: Way, charge: float, stop: Any) -> float:
    """From the `charge` before a task to that before the next. What is lacking is lent."""
    stop.to_minutes, stop.on_minutes = way.to_minutes, way.on_minutes + way.out_minutes
    stop.to_kwh, stop.on_kwh = home.per_km * way.to_km, home.per_km * (way.on_km + way.out_km)
    stop.charge, stop.room = charge - stop.out_kwh - stop.task_kwh, home.room
    arriving = stop.charge - stop.to_kwh
    charge = max(arriving, 0.0)
    stop.rate = stop.minutes = 0.0
    if stop.charger != NONE and home.room < np.inf:
        stop.rate = tables.rate[stop.charger]
        stop.minutes = max(min(stop.window, (home.room - charge) / stop.rate), 0.0)
    charge += stop.rate * stop.minutes - stop.on_kwh
    stop.flat = max(-arriving, 0.0) + max(-charge, 0.0)
    return max(charge, 0.0)


@inlined
def _needs(run: np.ndarray, room: float, top_up: Any, stops: np.ndarray) -> None:
    ahead = 0.0
    for at in range(len(run) - 1, -1, -1):
        stop = stops[run[at]]
        stop.need = min(stop.on_kwh + ahead, room)
        gained = stop.rate * max(stop.window, 0.0) if stop.rate else 0.0
        ahead = stop.task_kwh + stop.to_kwh + max(stop.need - gained, 0.0)
    top_up.need = min(stops[run[0]].out_kwh + ahead, room)
