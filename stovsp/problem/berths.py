"""How many vehicles lay over at a place at once.

The most are there just as one of them is about to leave, so only departures need be counted.
"""

from typing import NamedTuple

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.schedule import Schedule


class Departures(NamedTuple):
    """The day's departures, by place and then by `time`, each with the `room` that its place has.

    A layover before task v is counted at those after it begins, from `first[v]` to `last[v]`.
    """

    place: np.ndarray
    time: np.ndarray
    room: np.ndarray
    first: np.ndarray
    last: np.ndarray


def departures(graph: TaskGraph) -> Departures:
    order = np.lexsort((graph.start, graph.origin))
    place, time = graph.origin[order], graph.start[order]
    keys = _keys(graph, place, time)
    return Departures(
        place=place,
        time=time,
        room=np.full(len(order), np.inf) if graph.berths is None else graph.berths[place],
        first=np.searchsorted(place, graph.origin),
        last=np.searchsorted(keys, _keys(graph, graph.origin, graph.start), "right") - 1,
    )


def _keys(graph: TaskGraph, place: np.ndarray, time: np.ndarray) -> np.ndarray:
    """They rise with the place, and then with the time."""
    dawn = graph.start.min() - 1
    return place * (graph.start.max() + 2 - dawn) + np.clip(time - dawn, 0, None)


def laying_over(
    graph: TaskGraph, schedule: Schedule, among: np.ndarray | None = None
) -> np.ndarray:
    """The vehicles that wait inside a block at each of the `departures`: all, or `among` some."""
    leaving, links = departures(graph), graph.links_of(schedule)
    inside = ~block_ends(graph, schedule)[links.tail]
    arrives = graph.end[links.tail] + drivable(links.travel) + ROUNDING
    counted = (
        inside
        & (arrives < graph.start[links.head])
        & (True if among is None else among[links.head])
    )
    heads = links.head[counted]
    keys = _keys(graph, leaving.place, leaving.time)
    since = np.searchsorted(keys, _keys(graph, graph.origin[heads], arrives[counted]), "right")
    size = len(graph) + 1
    steps = np.bincount(since, minlength=size) - np.bincount(
        leaving.last[heads] + 1, minlength=size
    )
    return np.cumsum(steps)[:-1]


def most_at_once(graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    """By place."""
    most = np.zeros(len(graph.travel.number), int)
    np.maximum.at(most, np.sort(graph.origin), laying_over(graph, schedule))
    return most
