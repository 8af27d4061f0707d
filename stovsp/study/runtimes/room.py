"""How far running times may change, with every departure, block and practice as it is today."""

import logging
from dataclasses import dataclass

import numpy as np

from stovsp.problem.berths import departures, laying_over
from stovsp.problem.blocks import block_ends, blocks_of
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.limits import moved_limit
from stovsp.problem.resources import BREAKS, LONG_HOURS, RESOURCES, SHORT_HOURS, UNBROKEN_HOURS
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.shifts import whole
from stovsp.problem.stops import as_run
from stovsp.problem.usage import Usage

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Total:
    """The minutes by which these `tasks` end `past` some level may rise by `spare` in all."""

    tasks: np.ndarray
    past: np.ndarray
    spare: float

    def rise(self, changes: np.ndarray) -> np.ndarray:
        """By task, and by each of `changes`."""
        past = self.past[:, None]
        return np.maximum(past + changes, 0) - np.maximum(past, 0)


class Room:
    """Each task may change by `least` to `most` whole minutes, while the `totals` allow.

    No change within these breaks a rule, or makes a figure that `like_today` holds any worse.
    """

    def __init__(self, day: Day, today: Schedule) -> None:
        self.day, self.today, self.graph = day, today, as_run(day.graph, today)
        self.ends = block_ends(day.graph, today)
        self.layover = layovers(day.graph, today)
        self.least = np.minimum(-whole(day.tasks.length - 1), 0)
        self.most = np.where(day.tasks.length > 0, np.iinfo(int).max, 0)
        self.totals: list[Total] = []
        self._keep_connections()
        self._keep_transfers()
        self._keep_block_lengths()
        if "breaks" in day.rules.kept or day.rules.limit:
            for minutes in BREAKS:
                self._keep_breaks(minutes)

    def _adds(self, tasks: np.ndarray, most: np.ndarray | float) -> None:
        np.minimum.at(self.most, tasks, whole(np.maximum(most, 0)))

    def _cuts(self, tasks: np.ndarray, most: np.ndarray | float) -> None:
        np.maximum.at(self.least, tasks, -whole(np.maximum(most, 0)))

    def _add_total(self, name: str, tasks: np.ndarray, past: np.ndarray) -> None:
        rules, used = self.day.rules, Usage(self.day.graph, self.today).figure(RESOURCES[name])
        most = rules.limit.get(name, moved_limit(name, used, rules.allowance(name)))
        if most < used - ROUNDING:
            log.warning("%s is held at today's, as running times cannot lower it", name)
        self.totals.append(Total(tasks, past, 60 * max(most - used, 0)))

    def _keep_connections(self) -> None:
        graph, rules = self.graph, self.day.rules
        forced = np.flatnonzero(graph.forced_next >= 0)
        self._adds(forced, graph.spare(graph.links(forced, graph.forced_next[forced])))
        links = graph.links_of(self.today)
        u, v, inside = links.tail, links.head, ~self.ends[links.tail]
        gap = graph.start[v] - graph.end[u]
        self._adds(u, graph.spare(links))
        self._adds(u[~inside], graph.garage_slack(u, v)[~inside])
        if rules.max_layover is not None:
            self._cuts(u, rules.max_layover - gap + drivable(links.travel))
        if rules.pull_in_after is not None:  # no gap may come to end a block, or cease to
            over = gap - rules.pull_in_after
            self._adds(u[over > ROUNDING], over[over > ROUNDING] - 4 * ROUNDING)
            self._cuts(u[inside], -over[inside])
        if rules.round_trip_recovery:
            spare = (self.layover[u] + self.layover[v] - rules.round_trip_recovery) / 2
            both = ~np.isnan(spare)
            self._adds(u[both], spare[both])
            self._adds(v[both], spare[both])
        if graph.garages:
            charging = np.flatnonzero(graph.stops["charger"][: len(graph)] != NONE)
            self._adds(charging, 0)
            self._cuts(charging, 0)

    def _keep_transfers(self) -> None:
        """A listed transfer may be on the way, where a shorter trip also leaves sooner."""
        leeway = self.day.leeway
        before, after, spare = leeway.pairs(self.day.transfers)
        self._adds(before, spare - spare // 2)
        self._cuts(after, spare // 2)
        if "meets" in self.day.rules.kept:
            self._adds(leeway.meets.before, leeway.meets.most)

    def _keep_block_lengths(self) -> None:
        rules, blocks = self.day.rules, blocks_of(self.day.graph, self.today)
        last, minutes = np.array([run[-1] for run in blocks.runs]), 60 * blocks.hours
        self._add_total("paid_hours", last, minutes)
        counted = "block_lengths" in rules.kept or rules.limit
        levels = [blocks.hours.max(), rules.max_block_hours, rules.long_block_hours]
        for hours in filter(None, [*levels, *(LONG_HOURS if counted else ())]):
            under = ~blocks.longer_than(hours)
            self._adds(last[under], 60 * hours - minutes[under])
        for hours in SHORT_HOURS if counted else ():
            over = minutes >= 60 * hours - ROUNDING
            self._cuts(last[over], minutes[over] - 60 * hours)

    def _keep_breaks(self, minutes: int) -> None:
        """Every layover of so many minutes stays one, and the spells between grow no longer."""
        rests = self.layover >= minutes - ROUNDING
        self._adds(np.flatnonzero(rests), self.layover[rests] - minutes)
        spells = self.today.cut_at(self.ends | rests)
        first, last = (np.array([spell[at] for spell in spells]) for at in (0, -1))
        past = self.graph.end[last] - self.graph.start[first] - 60 * UNBROKEN_HOURS
        self._adds(last[past <= ROUNDING], -past[past <= ROUNDING])
        self._add_total(f"hours_without_{minutes}_minute_layover", last, past)

    def share_berths(self, wanted: np.ndarray, order: np.ndarray) -> None:
        """A shorter trip waits longer at its end. In this `order`, cuts take the berths left."""
        graph = self.graph
        if not graph.limits_berths:
            return
        leaving = departures(graph)
        free = leaving.room - laying_over(graph, self.today)
        for u in order[(wanted[order] < 0) & ~np.isnan(self.layover[order])].tolist():
            v = self.today.following[u]
            arrives = graph.start[v] - self.layover[u] + ROUNDING
            there = np.arange(leaving.first[v], leaving.last[v] + 1)
            sooner = arrives - leaving.time[there]
            full = (sooner >= 0) & (free[there] < 1)
            cut = min(-wanted[u], -self.least[u], *np.floor(sooner[full]))
            self.least[u] = -cut
            free[there] -= (sooner >= 0) & (sooner < cut)


def layovers(graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    """What a block leaves after each task, less any empty run. It is NaN after its last."""
    links = graph.links_of(schedule)
    links = links[~block_ends(graph, schedule)[links.tail]]
    found = np.full(len(graph), np.nan)
    found[links.tail] = graph.start[links.head] - graph.end[links.tail] - drivable(links.travel)
    return found
