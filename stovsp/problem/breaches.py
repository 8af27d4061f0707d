"""The check of a schedule: every rule that it breaks, and every limit that it passes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from stovsp.problem.check import FAULTS, TOO_SOON
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.limits import Breach, Limit
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run, stop_faults, types_as_run
from stovsp.problem.usage import Usage

Faults = Iterator[tuple[str, str]]  # each as the rule, and the words for it
# The faults that a task which leaves late makes good, as bits.


def breaches(day: Day, schedule: Schedule, limits: Iterable[Limit]) -> list[Breach]:
    """`limits` are those of `day`, which may also have the tasks that the schedule drops."""
    if (running := day.without(schedule.cancelled)) is not day:
        kept = day.tasks.others(schedule.cancelled)
        return breaches(running, schedule, [_of_tasks(limit, kept) for limit in limits])
    usage = Usage(day.graph, schedule)
    faults = (
        *_of_connections(usage.graph, schedule),
        *stop_faults(usage.graph, schedule),
        *_of_shifts(usage),
        *_of_names(day, schedule),
    )
    over = [breach for limit in limits for breach in limit.breaches(usage)]
    return [Breach(*fault) for fault in faults] + over


def excused_connections(day: Day, schedule: Schedule) -> int:
    """How many are too short on the timetable, and no breach because their task leaves late."""
    graph = as_run(day.without(schedule.cancelled).graph, schedule)
    links = graph.links_of(schedule)
    return int(np.count_nonzero(graph.faults(links)[schedule.late[links.head]] & TOO_SOON))


def _of_tasks(limit: Limit, tasks: np.ndarray) -> Limit:
    if limit.quota is None:
        return limit
    return replace(limit, quota=replace(limit.quota, group=limit.quota.group[tasks]))


def _of_connections(graph: TaskGraph, schedule: Schedule) -> Faults:
    ids, links, places = graph.ids, graph.links_of(schedule), list(graph.travel.number)
    faults, wait = graph.faults(links), links.idle + graph.turn[links.tail]
    needed = graph.least_layover(links)
    faults[schedule.late[links.head]] &= ~TOO_SOON
    for bit, (rule, words) in enumerate(FAULTS.items()):
        for i in np.flatnonzero(faults >> bit & 1):
            u, v = links.tail[i], links.head[i]
            minutes = np.round([wait[i], -wait[i], links.travel[i], needed[i]], 2)
            detail = words.format(
                destination=places[graph.destination[u]],
                origin=places[graph.origin[v]],
                **dict(zip(("wait", "short", "travel", "turn"), minutes, strict=True)),
            )
            yield rule, f"{ids[u]} → {ids[v]}: {detail}"
    forced = graph.forced_next
    for u in np.flatnonzero((forced != NONE) & (forced != schedule.following)):
        yield "forced", f"{ids[u]} → {ids[forced[u]]}: is not made"
    first, last = schedule.first, schedule.last
    lost = np.union1d(first[np.isinf(graph.pull_out[first])], last[np.isinf(graph.pull_in[last])])
    for task in ids[lost]:
        yield "depot", f"{task}: no way to or from the depot"
    if graph.from_state:
        for task in ids[first[~graph.may_begin[first]]]:
            yield "fleet_state", f"{task}: begins the day of a vehicle that is not in the fleet"


def _of_shifts(usage: Usage) -> Faults:
    graph, shift = usage.graph, usage.schedule.shift
    if shift is None:
        return
    yield from graph.leeway.faults(shift)
    for first, *rest in () if graph.rules.stretch_blocks else usage.blocks.runs:
        if rest and (more := shift[rest[-1]] - shift[first]) > 0:
            span = f"{graph.ids[first]} to {graph.ids[rest[-1]]}"
            yield "stretch_blocks", f"{span}: {more} minutes longer"


def _of_names(day: Day, schedule: Schedule) -> Faults:
    """A vehicle of vehicles.csv must be of its own type, and begin where it is."""
    names, tasks = schedule.vehicle_ids, day.tasks
    begins = {} if names is None else {names[u]: u for u in schedule.first}
    types = types_as_run(day.graph, schedule) if day.vehicles else tasks.vehicle_type
    for vehicle in (vehicle for vehicle in day.vehicles if vehicle.id in begins):
        kind, place = types[begins[vehicle.id]], tasks.origin[begins[vehicle.id]]
        if kind != vehicle.type or vehicle.place not in ("", day.rules.depot, place):
            yield (
                "vehicles",
                f"{vehicle.id} is not a vehicle of type {kind!r} that begins at {place}",
            )
