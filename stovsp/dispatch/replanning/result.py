"""Read a schedule, a forecast and the orders off the board."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stovsp.dispatch.board import NOBODY
from stovsp.dispatch.exchange import Room
from stovsp.dispatch.limits import set_stops
from stovsp.dispatch.outlook import RUN
from stovsp.dispatch.pricing import after_notice
from stovsp.dispatch.replanning.situation import Situation
from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import drivable
from stovsp.problem.naming import named_after
from stovsp.problem.schedule import NONE, Schedule, assigned


@dataclass(frozen=True, eq=False)
class Forecast:
    """For each task, if nothing more goes wrong. One with no `vehicle` has "", and no times."""

    vehicle: np.ndarray
    begun: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    knock_on: np.ndarray


@dataclass(frozen=True)
class Order:
    """The `vehicle` takes `task` after the task `after`, if any, and then so many `tasks` in all.

    Orders with one number are one `change`: the first commits to the rest. `covered` of the tasks
    had no vehicle, and the others start `minutes_saved` less late.
    """

    change: int
    vehicle: str
    task: int
    after: int
    tasks: int
    decide_by: float
    minutes_saved: float
    covered: int


def forecast_of(situation: Situation, room: Room) -> Forecast:
    tasks, fleet = room.work.tasks, room.board.fleet
    nodes = room.board.nodes[: len(tasks)]
    runs = (nodes["vehicle"] != NONE) & (fleet["kind"][nodes["vehicle"]] != NOBODY)
    last = fleet["last"][nodes["vehicle"]]
    begun = runs & (np.arange(len(tasks)) <= last) & (last < len(tasks))
    length = np.maximum(tasks["end"] - tasks["start"] + room.outlook.draws[RUN, :, 0], 0)
    starts = np.where(begun, nodes["starts"], nodes["ends"] - length)
    names = np.array([*situation.names, ""], object)
    return Forecast(
        vehicle=names[np.where(runs, nodes["vehicle"], NONE)],
        begun=begun,
        starts=np.where(runs, starts, np.nan),
        ends=np.where(runs, nodes["ends"], np.nan),
        knock_on=np.where(runs & ~begun, nodes["knock_on"], 0.0).round(6),
    )


def orders_of(situation: Situation, room: Room, before: Forecast, after: Forecast) -> list[Order]:
    """In the order in which they must be decided."""
    nodes, count = room.board.nodes, room.board.tasks
    tails = _new_connections(situation, room, after)
    heads = nodes["after"][tails]
    # Orders go together where one takes a vehicle from the task that another must then cover.
    pairs = np.append(tails, nodes["before"][heads]), len(nodes) + np.tile(heads, 2)
    links = coo_array((np.ones(2 * len(heads)), pairs), shape=(2 * len(nodes),) * 2)
    group = connected_components(links, directed=False)[1]
    old_next = dict(zip(nodes["before"][:count].tolist(), range(count), strict=True))
    changed, changes = set(heads.tolist()), defaultdict(list)
    for u, v in zip(tails.tolist(), heads.tolist(), strict=True):
        if not after.vehicle[v]:
            continue
        run = [v]
        while nodes["after"][run[-1]] != NONE and nodes["after"][run[-1]] not in changed:
            run.append(nodes["after"][run[-1]])
        order = Order(
            change=0,
            vehicle=after.vehicle[v],
            task=v,
            after=u if u < count else NONE,
            tasks=len(run),
            decide_by=_decide_by(situation, room, u, v, old_next.get(u, NONE), before, after),
            minutes_saved=float((before.knock_on[run] - after.knock_on[run]).sum()),
            covered=int((before.vehicle[run] == "").sum()),
        )
        changes[group[u]].append(order)
    soonest_first = sorted(changes.values(), key=lambda own: min(o.decide_by for o in own))
    return [
        replace(order, change=number, decide_by=max(order.decide_by, situation.now))
        for number, own in enumerate(soonest_first, start=1)
        for order in sorted(own, key=lambda each: (each.decide_by, each.task))
    ]


def _new_connections(situation: Situation, room: Room, after: Forecast) -> np.ndarray:
    """The nodes that they lead from. One past a cancelled task counts if it needs an empty run."""
    nodes, tasks, planned = room.board.nodes, room.work.tasks, situation.schedule.following
    tails = np.flatnonzero(nodes["after"] != NONE)
    heads = nodes["after"][tails]
    real = np.minimum(tails, len(tasks) - 1)
    skips = (
        (tails < len(tasks)) & (planned[real] != NONE) & situation.status.cancelled[planned[real]]
    )
    skips &= (tasks["destination"][real] != tasks["origin"][heads]) & ~after.begun[heads]
    return tails[(nodes["before"][heads] != tails) | skips]


def _decide_by(
    situation: Situation, room: Room, u: int, v: int, old: int, before: Forecast, after: Forecast
) -> float:
    """In time for the notice and the way there, and before it sets off for its `old` task."""
    graph, vehicle = situation.day.graph, int(room.board.nodes["vehicle"][v])
    place = graph.destination[u] if u < len(graph) else room.board.fleet["place"][vehicle]

    def way_to(task: int) -> float:
        known = place != NONE
        return float(drivable(graph.travel(np.array(place), graph.origin[task]))) if known else 0.0

    notice = after_notice(room.work, room.board, vehicle, v, 0.0)
    latest = after.starts[v] - max(notice, way_to(v))
    if old not in (NONE, v) and before.vehicle[old]:
        latest = min(latest, before.starts[old] - way_to(old))
    return float(latest)


def schedule_of(situation: Situation, room: Room, forecast: Forecast) -> Schedule:
    """Of the tasks that have a vehicle. The others are `cancelled`, beside any that were before."""
    day, planned = situation.day, situation.schedule
    runs = forecast.vehicle != ""
    cancelled = (*planned.cancelled, *day.tasks.ids[~runs])
    columns = {"shift": planned.shift} if planned.shift is not None else {}
    columns |= _garage_columns(situation, room)
    kept = {name: values[runs] for name, values in columns.items()}
    running = day.without(cancelled)
    schedule = assigned(running.tasks.ids, forecast.vehicle[runs], **kept)
    same = room.board.nodes["after"][: len(runs)] == planned.following
    if planned.pulls_in is not None:
        schedule = replace(schedule, pulls_in=(planned.pulls_in & same)[runs])
    links = running.graph.moved(schedule.shift).links_of(schedule)
    late = np.full(len(running.tasks), "", object)
    # A connection that the schedule itself had too tight stays a breach of its own.
    excused = (planned.late | ~same[planned.preceding] | (planned.preceding == NONE))[runs]
    late[links.head[(running.graph.spare(links) < -ROUNDING) & np.isfinite(links.idle)]] = "yes"
    late[~excused] = ""
    schedule = replace(schedule, leaves_late=late if late.any() else None, cancelled=cancelled)
    return named_after(day, schedule, planned)


def _garage_columns(situation: Situation, room: Room) -> dict[str, np.ndarray]:
    garages, board = situation.day.graph.garages, room.board
    if garages is None:
        return {}
    stops, count = room.limits.stops, board.tasks
    first = np.zeros(count, bool)
    for vehicle, run in enumerate(board.runs()[: len(situation.names)]):
        if run:
            set_stops(room.work, board, room.limits, vehicle, np.array(run))
            first[run[0]] = True
    chargers = np.array([*(each.place for each in garages.chargers), ""], object)
    columns = {
        "depot": np.array(garages.places, object)[stops["home"][:count]],
        "vehicle_type": np.array(garages.types, object)[stops["home"][:count]],
        "charge_at": chargers[stops["charger"][:count]],
        "top_up_at": chargers[np.where(first, stops["charger"][count:], NONE)],
    }
    given = situation.schedule.columns
    return {name: values for name, values in columns.items() if name in given}
