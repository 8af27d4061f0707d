"""The practices that today's schedule shows: through-running, interlining and berths."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.problem.berths import most_at_once
from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import Links, TaskGraph
from stovsp.problem.schedule import NONE, Schedule, predecessors
from stovsp.problem.timetable import Timetable

log = logging.getLogger(__name__)

_SHORT_GAP = 5.0  # minutes that riders will sit through
_SIGNED_GAP = 15.0  # the same, where the headsign tells them that the bus goes on
_NEAR = 2.0  # minutes between two stops that are one place to a rider
_REGULAR = 3  # trips, fewer than which show no habit


@dataclass(frozen=True)
class Practices:
    """By name, so that they hold for the same day at other times, or with fewer tasks."""

    through: tuple[tuple[str, str], ...]
    route_pairs: frozenset[tuple[str, str]]
    berths: Mapping[str, int]


def find_practices(graph: TaskGraph, tasks: Timetable, today: Schedule) -> Practices:
    links = graph.links_of(today)
    gap = graph.start[links.head] - graph.end[links.tail]
    close = links[gap <= graph.terms.pull_in_after + ROUNDING]
    pairs = zip(tasks.route[close.tail], tasks.route[close.head], strict=True)
    through = close[_riders_stay_on(graph, tasks, close)]
    most = most_at_once(graph, today)
    return Practices(
        through=tuple(zip(tasks.ids[through.tail], tasks.ids[through.head], strict=True)),
        route_pairs=frozenset((a, b) for a, b in pairs if a != b),
        berths={
            place: int(most[graph.travel.number[place]]) for place in sorted(set(tasks.origin))
        },
    )


def _riders_stay_on(graph: TaskGraph, tasks: Timetable, links: Links) -> np.ndarray:
    u, v, blank = links.tail, links.head, np.full(len(tasks), "", object)
    linked = tasks.columns.get("through_to", blank)[u] == tasks.ids[v]
    signs = np.array(
        [str(sign).casefold() for sign in tasks.columns.get("headsign", blank)], object
    )
    gap = np.where(links.travel <= _NEAR, graph.start[v] - graph.end[u] - ROUNDING, np.inf)
    onward = ~_turns_back(graph, u, v)
    # As "Mall via Downtown", which ends downtown and is followed by "Mall".
    beyond = [a.partition(" via ") for a in signs[u]]
    signed = [
        bool(via) and b.startswith(to) for (to, via, _), b in zip(beyond, signs[v], strict=True)
    ]
    arrives = list(zip(tasks.route, signs, tasks.destination, strict=True))
    short = np.flatnonzero(onward & (gap <= _SHORT_GAP)).tolist()
    ways = {i: (arrives[u[i]], arrives[v[i]]) for i in short}
    arrivals, going = Counter(arrives), Counter(ways.values())
    usual = np.zeros(len(links), bool)
    usual[short] = [
        going[way] >= max(arrivals[way[0]] / 2 + 0.5, _REGULAR) for way in ways.values()
    ]
    return linked | usual | (np.array(signed, bool) & onward & (gap <= _SIGNED_GAP))


def _turns_back(graph: TaskGraph, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Task `v` ends nearer to where `u` began than one of the two is long, or repeats its loop."""
    began, between, ends = graph.origin[u], graph.destination[u], graph.destination[v]
    first, second = graph.travel(began, between), graph.travel(between, ends)
    across, longer = graph.travel(began, ends), np.maximum(first, second)
    back = (across <= _NEAR) | (np.isfinite(longer) & (across < longer - ROUNDING))
    return np.where((first <= _NEAR) | (second <= _NEAR), graph.route[u] == graph.route[v], back)


def with_practices(
    graph: TaskGraph, found: Practices | None, berths: Mapping[str, int]
) -> TaskGraph:
    """What is set by hand comes before what is `found`. A practice kept exactly becomes a rule."""
    rules, tasks = graph.rules, graph.leeway.tasks
    pairs = found.route_pairs if found else None
    if rules.route_pairs is not None:
        pairs = frozenset(_route_pair(text, set(tasks.route)) for text in rules.route_pairs)
    graph = replace(
        graph,
        counts_practices=found is not None,
        interlines=None if pairs is None else _as_table(pairs, tasks),
        berths=_berths(graph, found, berths),
        limits_berths=bool(berths or rules.berths or (found and "berths" in rules.kept)),
    )
    through, index = graph.through_next.copy(), tasks.index
    for a, b in found.through if found else ():
        if a in index and b in index:
            through[index[a]] = index[b]
    forced = graph.forced_next
    if rules.keeps_exactly("through_runs_cut"):
        free = (forced == NONE) & (graph.forced_previous[through] == NONE)
        forced = np.where(free, through, forced)
    return replace(
        graph, through_next=through, forced_next=forced, forced_previous=predecessors(forced)
    )


def _route_pair(text: str, routes: set[str]) -> tuple[str, str]:
    first, second = (name.strip() for name in text.split(">"))
    # A season has routes that do not run every day, so only a pair with neither is a slip.
    if routes.isdisjoint((first, second)):
        log.warning("route_pairs: %r names no route of this day%s", text, nearest(first, routes))
    return first, second


def _as_table(pairs: frozenset[tuple[str, str]], tasks: Timetable) -> np.ndarray:
    number = {route: i for i, route in enumerate(np.unique(tasks.route))}
    table = np.eye(len(number), dtype=bool)
    for a, b in pairs:
        if a in number and b in number:
            table[number[a], number[b]] = True
    return table


def _berths(
    graph: TaskGraph, found: Practices | None, by_hand: Mapping[str, int]
) -> np.ndarray | None:
    rules, number = graph.rules, graph.travel.number
    for place in rules.berths.keys() - number.keys():
        raise InputError(f"berths: no task is at {place!r}{nearest(place, number)}")
    given: dict[str, float] = {**by_hand, **rules.berths}
    if found and ("berths" in rules.kept or not given):
        allowance = rules.allowance("vehicles_over_berths")
        given = {
            place: (moved(most, allowance) + 1e-9) // 1 for place, most in found.berths.items()
        } | given
    return np.array([given.get(place, np.inf) for place in number], float) if given else None


def moved(today: float, allowance: str) -> float:
    """By an amount, or by a share such as 2%."""
    amount = float(allowance.rstrip("%")) * (today / 100 if allowance.endswith("%") else 1)
    return today + amount
