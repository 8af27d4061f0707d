"""The room under today's limits, which trades and new times share though they are found apart."""

from collections.abc import Sequence

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import drivable
from stovsp.problem.resources import Scope
from stovsp.problem.schedule import Schedule
from stovsp.problem.usage import Usage
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.suggestions.single_blocks import Retiming


class Room:
    """Changes to different blocks add up. Only rises count, so any of them may be left."""

    def __init__(self, prepared: PreparedDay, today: Schedule, retimings: Sequence[Retiming]):
        self._graph = graph = prepared.day.graph
        scopes = Scope.LINK, Scope.BLOCK
        self._limits = [each for each in prepared.limits if each.resource.scope in scopes]
        most = [0 if each.resource.on_each_block else each.most for each in self._limits]
        # A place is fullest as a vehicle leaves, whether that is at today's time or at a new one.
        shift = np.zeros(len(graph))
        for each in retimings:
            shift[each.block] = each.shift
        self._place = np.tile(graph.origin, 2)
        self._time = np.concatenate([graph.start, graph.start + shift])
        if graph.limits_berths and graph.berths is not None:
            most += graph.berths[self._place].tolist()
        self._today = self._used(today)
        self._left = np.maximum(np.array(most) - self._today, 0)

    def take(self, changed: Schedule) -> bool:
        """Set aside what today's schedule with one more change needs, if that much is left."""
        rises = np.maximum(self._used(changed) - self._today, 0)
        fits = bool(np.all(rises <= self._left + ROUNDING / 1000))
        if fits:
            self._left -= rises
        return fits

    def _used(self, schedule: Schedule) -> np.ndarray:
        usage = Usage(self._graph, schedule)
        used = [
            each.excess(usage) if each.resource.on_each_block else each.used(usage)
            for each in self._limits
        ]
        return np.concatenate([used, self._waiting(usage) if self._graph.limits_berths else []])

    def _waiting(self, usage: Usage) -> np.ndarray:
        """The vehicles that lay over at each place and time."""
        graph = usage.graph
        links = graph.links_of(usage.schedule)
        links = links[~block_ends(graph, usage.schedule)[links.tail]]
        leaves = graph.start[links.head]
        arrives = np.minimum(graph.end[links.tail] + drivable(links.travel) + ROUNDING, leaves)
        waiting = np.zeros(len(self._time))
        for place in np.unique(graph.origin[links.head]):
            here, times = graph.origin[links.head] == place, self._time[self._place == place]
            come, gone = (np.searchsorted(np.sort(each[here]), times) for each in (arrives, leaves))
            waiting[self._place == place] = come - gone
        return waiting
