"""Split a large day into parts that can be improved apart, each within its share of the limits.

Annealing keeps a limit only now and then, and among hundreds of vehicles it next to never keeps
them all at once. Among a few dozen it often does.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array

from stovsp.problem.berths import Departures, departures, laying_over
from stovsp.problem.graph import TaskGraph
from stovsp.problem.limits import Limit
from stovsp.problem.quotas import Quota
from stovsp.problem.resources import Scope
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import housed
from stovsp.problem.usage import Usage
from stovsp.simulation.kernel import propagate
from stovsp.solvers.search.setting import Search

_EVEN = 0.2  # of what is shared out, the part that goes by size
_WEIGHED_ON = 64  # scenarios


@dataclass(frozen=True, eq=False)
class Part:
    """Some vehicles' `tasks` as a day of their own. If each part keeps its limits, the day does."""

    tasks: np.ndarray
    search: Search
    start: Schedule
    share: float


def parts_of(
    search: Search, schedule: Schedule, size: int, rng: np.random.Generator
) -> Iterator[Part]:
    """Parts of about `size` tasks. Each has a `share` of what the day has to spare."""
    graph, scenarios = search.graph, search.goal.scenarios
    assert scenarios is not None
    whole, taken = Usage(graph, schedule), 0.0
    weight = _weights(graph, schedule, scenarios)
    groups = related_vehicles(graph, schedule, size, rng)
    every = [np.sort(np.concatenate([schedule.runs[each] for each in group])) for group in groups]
    for tasks, leaving in zip(every, _shared_berths(graph, schedule, every), strict=True):
        share = _Share(taken, min(taken + weight[tasks].sum() + 1e-9, 1))
        taken = share.end
        start = schedule.of_tasks(tasks)
        smaller = graph.of_tasks(tasks)
        own = Usage(smaller, start)
        limits = [_shared(limit, tasks, whole, own, share) for limit in search.limits]
        smaller = _with_places(smaller, whole, own, share)
        goal = replace(search.goal, scenarios=scenarios.of_tasks(tasks))
        part = Search(smaller, limits, goal, search.free_pull_ins, leaving)
        yield Part(tasks, part, start, share.of(1))


def _shared_berths(
    graph: TaskGraph, schedule: Schedule, parts: list[np.ndarray]
) -> list[Departures | None]:
    """Each part keeps the berths that it uses. Spare ones go to the part most often there."""
    if not graph.limits_berths:
        return [None] * len(parts)
    leaving, shared = departures(graph), list[Departures | None]()
    spare, places = leaving.room - laying_over(graph, schedule), len(graph.travel.number)
    busiest = np.argmax([np.bincount(graph.origin[t], minlength=places) for t in parts], axis=0)
    for number, tasks in enumerate(parts):
        own = laying_over(graph, schedule, np.isin(np.arange(len(graph)), tasks))
        room = own + np.where((busiest[leaving.place] == number) | np.isinf(spare), spare, 0)
        first, last = leaving.first[tasks], leaving.last[tasks]
        shared.append(leaving._replace(room=room.clip(min=0), first=first, last=last))
    return shared


def _weights(graph: TaskGraph, schedule: Schedule, scenarios: Scenarios) -> np.ndarray:
    """Each task's share of the day: mostly that of its knock-on, as the gains lie there."""
    some = scenarios.some(slice(_WEIGHED_ON))
    starts = propagate(graph, schedule, some)[0]
    knock_on = (starts - graph.start[:, None] - some.start_delay).mean(axis=1).clip(1e-9)
    return _EVEN / len(graph) + (1 - _EVEN) * knock_on / knock_on.sum()


def with_part(graph: TaskGraph, schedule: Schedule, part: Part, found: Schedule) -> Schedule:
    """`schedule`, which has all its columns, with `found` in the place of that part."""
    found = housed(part.search.graph, found)
    changed = {"following": np.append(part.tasks, NONE)[found.following]}
    changed |= {name: getattr(found, name) for name in ("pulls_in", *found.columns)}
    merged = {name: getattr(schedule, name).copy() for name in changed}
    for name, values in changed.items():
        merged[name][part.tasks] = values
    return Schedule(graph.ids, **merged)


def related_vehicles(
    graph: TaskGraph, schedule: Schedule, size: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Groups of vehicles that call at the same places and run the same routes, a little at random.

    Only such vehicles can trade tasks with no empty running and no change of route.
    """
    lengths = np.array([len(run) for run in schedule.runs])
    order = np.concatenate(schedule.runs)
    vehicle = np.repeat(np.arange(len(lengths)), lengths)
    likeness = np.zeros((len(lengths),) * 2, np.float32)
    for key in (graph.origin, graph.route):
        calls = coo_array((1 / lengths[vehicle], (vehicle, key[order]))).tocsr().sqrt()
        likeness += (calls @ calls.T).toarray()
    free = np.ones(len(lengths), bool)
    for left in range(max(round(len(graph) / size), 1), 0, -1):
        wanted = lengths[free].sum() / left
        group, pull = list[int](), rng.random(len(lengths)) * 1e-6
        while free.any() and (lengths[group].sum() < wanted or left == 1):
            group.append(int(np.where(free, pull * rng.uniform(0.5, 1, len(pull)), -1).argmax()))
            free[group[-1]] = False
            pull += likeness[group[-1]]
        yield from [group] * bool(group)


@dataclass(frozen=True)
class _Share:
    """From one fraction of the day to another, so that whole shares add up to the whole."""

    begin: float
    end: float

    def of(self, amount: float) -> float:
        return amount * (self.end - self.begin)

    def of_count(self, count: np.ndarray | float) -> np.ndarray:
        return (np.floor(count * self.end) - np.floor(count * self.begin)).astype(np.int64)


def _shared(limit: Limit, tasks: np.ndarray, whole: Usage, own: Usage, share: _Share) -> Limit:
    """What the part uses, and its share of what is left."""
    resource, left = limit.resource, limit.most - limit.used(whole)
    if limit.quota:
        limit = replace(limit, quota=_shared_quota(limit.quota, tasks, whole, own, share))
    elif resource.scope is not Scope.LINK and resource.over is None:
        return limit
    more = share.of_count(math.floor(left)) if resource.whole else share.of(left)
    return replace(limit, most=float(limit.used(own) + more))


def _shared_quota(
    quota: Quota, tasks: np.ndarray, whole: Usage, own: Usage, share: _Share
) -> Quota:
    smaller = replace(quota, group=quota.group[tasks])
    left = np.maximum(quota.most - quota.counts(whole.schedule), 0)
    most = smaller.counts(own.schedule) + share.of_count(left)
    return replace(smaller, most=np.minimum(most, quota.most))


def _with_places(graph: TaskGraph, whole: Usage, own: Usage, share: _Share) -> TaskGraph:
    if (garages := graph.garages) is None:
        return graph
    everyone, ours = (garages.counts(u.graph.stops["home"][u.schedule.first]) for u in (whole, own))
    most = ours + share.of_count(garages.tables.most - everyone)
    return replace(graph, garages=replace(garages, tables=garages.tables._replace(most=most)))
