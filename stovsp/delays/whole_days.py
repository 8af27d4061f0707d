"""Make the operator's schedule keep the day's rules, with each vehicle's day whole if it can be.

Everything here goes by the timetable and the vehicle ids. No actual time comes in.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule, unused_name
from stovsp.problem.timetable import PLANNED_BLOCK, Timetable, clock_text, make_timetable

OVERLAP = "two tasks at once on the timetable"
NO_TIME = "no time to get to the next task"
NO_WAY = "no known way to the next task"
OTHER_TYPE = "the next task needs another type of vehicle"
HELD = "a task held for its vehicle"
SHORT_TURN = "a turn shorter than min_turn"


class Bridge(NamedTuple):
    """How a vehicle got from where one task ended to where its next began.

    It took `minutes`, and cannot be done in less than `least`. A way that is not `shared` is open
    only to the connections that the operator made over it.
    """

    kind: str
    minutes: float
    least: float = 0.0
    shared: bool = False


Bridges = Callable[[Timetable, int, int], Bridge | None]


@dataclass(frozen=True, eq=False)
class WholeDays:
    """`joins` counts what vehicles were kept whole across, and `splits` why others were not.

    Task `i` of `day` was task `order[i]`, and starts `held[i]` minutes later than it did.
    """

    day: Day
    order: np.ndarray
    held: np.ndarray
    joins: Counter[str]
    splits: Counter[str]


def whole_days(day: Day, bridges: Bridges | None = None) -> WholeDays:
    """`bridges` says how a vehicle may have gone from one task to a later one that is elsewhere.

    Planned blocks are made whole in the same way, and the counts are of the vehicles as run.
    """
    tasks = day.tasks
    start = tasks.start.copy()
    # Beside planned blocks, a swap made on the day must not move the timetable that plans see.
    run = _joined(day, day.current, tasks.current_vehicle, bridges, not tasks.has_planned)
    columns, crossed, holds = {"current_vehicle": run.vehicle}, run.crossed, run.holds
    if tasks.has_planned:
        planned = _joined(day, day.today, tasks.todays_vehicle, bridges, True)
        columns[PLANNED_BLOCK] = planned.vehicle
        crossed, holds = crossed | planned.crossed, planned.holds
    for u, v in holds:
        start[v] = tasks.end[u]
    day = _with_ways(day, crossed, start)
    moved, order = _rebuilt(tasks, start, columns)
    day, short = _with_short_turns(replace(day, tasks=moved))
    joins = run.joins + Counter({SHORT_TURN: short})
    return WholeDays(day, order, (start - tasks.start)[order], joins, run.splits)


@dataclass(frozen=True, eq=False)
class _Joined:
    """Each task's `vehicle` after any splits, and the links that need a bridge or a hold."""

    vehicle: np.ndarray
    crossed: dict[tuple[int, int], Bridge] = field(default_factory=dict)
    holds: list[tuple[int, int]] = field(default_factory=list)
    joins: Counter[str] = field(default_factory=Counter)
    splits: Counter[str] = field(default_factory=Counter)


def _joined(
    day: Day, schedule: Schedule | None, given: np.ndarray, bridges: Bridges | None, may_hold: bool
) -> _Joined:
    tasks, found, names = day.tasks, _Joined(given.copy()), set(given)
    vehicle = found.vehicle
    for run in schedule.runs if schedule else []:
        ends = [run[0]]  # of the parts so far, the one used last coming first
        for v in run[1:]:
            ways = {u: _way(day, u, v, bridges, may_hold) for u in ends}
            # A stray task in the records then costs one part, and the day goes on around it.
            u = min(ends, key=lambda u: _PREFERRED.index(type(ways[u])))
            if isinstance(way := ways[u], str):
                vehicle[v] = unused_name(vehicle[run[0]], names)
                found.splits[way] += 1
            else:
                ends.remove(u)
                vehicle[v] = vehicle[u]
                if way:
                    found.crossed[u, v] = way
                    found.joins[way.kind] += 1
                elif tasks.start[v] < tasks.end[u] - ROUNDING:
                    found.holds.append((u, v))
                    found.joins[HELD] += 1
            ends.insert(0, v)
    return found


_PREFERRED = (type(None), Bridge, str)


def _way(day: Day, u: int, v: int, bridges: Bridges | None, may_hold: bool) -> Bridge | str | None:
    """None if `v` can follow `u` as the day stands; else a bridge, or why there is none."""
    tasks = day.tasks
    gap = tasks.start[v] - tasks.end[u] + ROUNDING
    here = tasks.destination[u] == tasks.origin[v]
    if tasks.vehicle_type[u] != tasks.vehicle_type[v]:
        return OTHER_TYPE
    if here or gap < 0:
        can_wait = may_hold and tasks.end[u] < tasks.end[v]
        return None if here and (gap >= 0 or can_wait) else OVERLAP
    known = day.graph.links(np.array([u]), np.array([v])).travel[0]
    if np.isfinite(known):
        return None if known <= gap else NO_TIME
    bridge = bridges(tasks, u, v) if bridges else None
    return NO_WAY if bridge is None else bridge if bridge.least <= gap else NO_TIME


def _with_ways(day: Day, crossed: dict[tuple[int, int], Bridge], start: np.ndarray) -> Day:
    """Add the empty runs, and forbid the connections over them that nothing shows to be possible.

    A shared way is open to any connection that allows as long for it as one of the operator's did.
    """
    tasks = day.tasks
    travel = dict(day.places.travel)
    forbidden = list(day.forbidden)
    by_places = defaultdict(list)
    for u, v in crossed:
        by_places[tasks.destination[u], tasks.origin[v]].append((u, v))
    for (a, b), own in by_places.items():
        gaps = {(u, v): max(start[v] - tasks.end[u], 0) for u, v in own}
        # The run gives way before the turn does, as a shorter turn is open to every connection.
        room = {
            link: max(gap - day.graph.turn[link[0]], crossed[link].least)
            for link, gap in gaps.items()
        }
        minutes = min(min(crossed[link].minutes, room[link], gaps[link]) for link in own)
        enough = min((gaps[link] for link in own if crossed[link].shared), default=np.inf)
        tails, heads = np.flatnonzero(tasks.destination == a), np.flatnonzero(tasks.origin == b)
        gap = start[heads] - tasks.end[tails, None] + ROUNDING
        i, j = np.nonzero((gap >= minutes) & (gap < enough))
        others = (link for link in zip(tails[i], heads[j], strict=True) if link not in gaps)
        forbidden += [(tasks.ids[u], tasks.ids[v]) for u, v in others]
        travel[a, b] = float(minutes)
    return replace(day, places=replace(day.places, travel=travel), forbidden=tuple(forbidden))


def _rebuilt(
    tasks: Timetable, start: np.ndarray, vehicles: dict[str, np.ndarray]
) -> tuple[Timetable, np.ndarray]:
    columns = {**vars(tasks), **tasks.columns, **vehicles, "start": start}
    names = {*Timetable.__dataclass_fields__, *tasks.columns} - {"ids", "columns"}
    columns = {name: values for name, values in columns.items() if name in names}
    if (held := start > tasks.start).any():
        local = map(clock_text, tasks.start + tasks.start_offset)
        columns["held_from"] = np.where(held, list(local), "")
    return make_timetable(columns | {"task_id": tasks.ids})


def _with_short_turns(day: Day) -> tuple[Day, int]:
    """Allow each turn that the operator planned shorter than the rule."""
    turn, count = day.tasks.min_turn.copy(), 0
    for schedule in filter(None, (day.today, day.current)):
        links = day.graph.links_of(schedule)
        short = links[links.idle < 0]
        allowed = np.maximum(short.idle + day.graph.turn[short.tail], 0)
        turn[short.tail], count = np.fmin(turn[short.tail], allowed), len(short)
    return replace(day, tasks=replace(day.tasks, min_turn=turn)), count
