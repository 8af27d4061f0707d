"""The limits on a vehicle's whole day that re-planning holds: its blocks, charge, type and end.

A day in progress may be past a limit already, so each is a penalty that outweighs all else.
"""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import inner, lean
from stovsp.dispatch.board import NOBODY, Board
from stovsp.dispatch.work import Work, is_elsewhere, pulls_in
from stovsp.problem.blocks import blocks_of
from stovsp.problem.check import ROUNDING
from stovsp.problem.garages import make_garages
from stovsp.problem.graph import TaskGraph
from stovsp.problem.places import Places, travel_between
from stovsp.problem.range import STOP, GarageTables, time_to_charge, unsuited_tasks, walk, way_after
from stovsp.problem.schedule import NONE, Schedule

BREACH = 1e6  # for passing a limit, and again for each hour, km or kWh by which it is passed

# A task that begins a block has the `latest` time for that to end, and others have NaN. A `charger`
# is planned after it, with this `wait` for a plug, and a `top_up` before it.
PLANNED = np.dtype([("latest", "f8"), ("charger", "i8"), ("top_up", "i8"), ("wait", "f8")])


class Limits(NamedTuple):
    """No task may start more than `latest_start` late. The last three are room for `walk`."""

    any: bool
    planned: np.ndarray
    longest_block: float
    longest_km: float
    latest_start: float
    garaged: bool
    tables: GarageTables
    stops: np.ndarray
    pulls_in: np.ndarray
    travel: np.ndarray


def make_limits(graph: TaskGraph, schedule: Schedule, latest_start: float | None = None) -> Limits:
    """`graph` is the day as `schedule` runs it."""
    rules, tasks = graph.rules, len(graph)
    planned = np.zeros(tasks, PLANNED)
    planned["latest"] = np.nan
    for block in blocks_of(graph, schedule).runs:
        planned["latest"][block[0]] = graph.end[block[-1]] + _or_inf(rules.max_overrun)
    if graph.garages:
        planned["charger"], planned["top_up"] = np.split(graph.stops["charger"], 2)
        planned["wait"] = graph.stops["wait"][:tasks]
    # Compiled code needs tables of the same kind on a day that has no garages.
    plain = rules.model_copy(update={"battery_kwh": None, "max_block_km": None})
    garages = graph.garages or make_garages(graph.leeway.tasks, Places(), plain, graph.travel)
    given = rules.max_overrun, rules.max_block_hours, latest_start, graph.garages
    return Limits(
        any=any(each is not None for each in given) or rules.keep_end_places or bool(rules.end_at),
        planned=planned,
        longest_block=60.0 * _or_inf(rules.max_block_hours),
        longest_km=_or_inf(rules.max_block_km),
        latest_start=_or_inf(latest_start),
        garaged=graph.garages is not None,
        tables=garages.tables,
        stops=np.zeros(2 * tasks, STOP),
        pulls_in=np.zeros(tasks, bool),
        travel=np.zeros(tasks),
    )


def _or_inf(limit: float | None) -> float:
    return np.inf if limit is None else float(limit)


@inner
def penalty(
    work: Work, board: Board, limits: Limits, vehicle: int, run: np.ndarray, times: np.ndarray
) -> float:
    """For `run`, the vehicle's whole day, whose tasks to come start and end at these `times`."""
    me, tasks = board.fleet[vehicle], work.tasks
    if me.kind == NOBODY:
        return 0.0
    place = tasks[run[-1]].destination if len(run) else me.place
    total = 1.0 * (me.end_at != NONE and is_elsewhere(place, me.end_at))
    latest, began, overrun = me.latest, 0.0, 0.0
    for at, v in enumerate(run):
        if at == 0 or pulls_in(work, run[at - 1], v):
            began = tasks[v].start - work.pulls[0, me.depot, v]
            # A block of the schedule brings its own driver. Other work falls to the one before.
            if not np.isnan(limits.planned[v].latest):
                latest = limits.planned[v].latest
            elif at == 0 and me.begun == 0:
                overrun = max(me.earliest - tasks[v].start, 0.0)
        if at >= me.begun:
            overrun = max(overrun, times[1, v] - latest)
            total += _over(times[0, v] - tasks[v].start - limits.latest_start, 60.0)
            if at + 1 == len(run) or pulls_in(work, v, run[at + 1]):
                length = tasks[v].end + work.pulls[1, me.depot, v] - began
                total += _over(length - limits.longest_block, 60.0)
    total += _over(overrun, 60.0) + 100 * _unsuited(tasks, me.types, run, me.begun)
    if limits.garaged and len(run):
        total += _range_penalty(work, board, limits, vehicle, run)
    return BREACH * total


@inner
def _unsuited(tasks: np.ndarray, types: int, run: np.ndarray, begun: int) -> int:
    """The tasks to come that the vehicle will not do for. Each task narrows a spare's `types`."""
    count = 0
    for at, v in enumerate(run):
        if types & tasks[v].types:
            types &= tasks[v].types
        else:
            count += at >= begun
    return count


@inner
def _over(excess: float, unit: float) -> float:
    return 1 + min(excess / unit, 100.0) if excess > ROUNDING else 0.0


@inner
def _range_penalty(
    work: Work, board: Board, limits: Limits, vehicle: int, run: np.ndarray
) -> float:
    set_stops(work, board, limits, vehicle, run)
    walked = walk(limits.tables, work.tasks, run, limits.pulls_in, limits.travel, limits.stops)
    # No delay and no other limit is worth a bus that stops on the road.
    total = 100 * _over(walked.flat, 10.0) + _over(walked.hurried, 60.0)
    for v in run:
        total += _over(limits.stops[v].block_km - limits.longest_km, 10.0)
    return total


@lean
def set_stops(work: Work, board: Board, limits: Limits, vehicle: int, run: np.ndarray) -> None:
    """A vehicle keeps its garage. A call at a charger stays with its task, if there is time."""
    tasks, tables, home = work.tasks, limits.tables, board.fleet[vehicle].home
    for each, offered in enumerate(tables.homes):  # a spare is of whatever type its work needs
        suits = board.fleet[vehicle].home == NONE and offered.kind == tasks[run[0]].kind
        suits = suits and (offered.bit & board.fleet[vehicle].types) != 0
        suits = suits and not unsuited_tasks(offered, tasks, run)
        if suits and (home == NONE or offered.depot == board.fleet[vehicle].depot):
            home = each
    home = max(home, 0)
    limits.stops[len(tasks) + run[0]].charger = limits.planned[run[0]].top_up
    for at, u in enumerate(run):
        v = run[at + 1] if at + 1 < len(run) else NONE
        stop, planned = limits.stops[u], limits.planned[u]
        limits.pulls_in[u] = ends = v == NONE or pulls_in(work, u, v)
        minutes = travel_between(work.roads, tasks[u].destination, tasks[v].origin)
        limits.travel[u] = minutes if v != NONE and minutes < np.inf else 0.0
        stop.home, stop.charger, stop.wait = home, planned.charger, planned.wait
        if planned.charger != NONE and v != work.facts[u].planned_next:
            depot = tables.homes[home].depot
            way = way_after(tables, tasks, depot, u, v, planned.charger, ends, limits.travel[u])
            if time_to_charge(tasks, u, v, way) < planned.wait:
                stop.charger, stop.wait = NONE, 0.0
