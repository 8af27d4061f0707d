"""Which task may follow which, and what that is known to cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import compiled
from stovsp.problem.check import (
    NEIGHBOURS,
    OUTSIDE,
    ROUNDING,
    TASK,
    Terms,
    Use,
    check_links,
    cost_links,
    link_faults,
    use_links,
)
from stovsp.problem.garages import Garages
from stovsp.problem.places import TravelTimes
from stovsp.problem.range import STOP
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.shifts import Leeway

_OF_THE_END = ("end", "turn", "stand_after", "destination", "pull_in")
_OF_THE_START = ("start", "stand_before", "origin", "pull_out")
_BY_TASK = ("ids", "kind", "types", "route", *_OF_THE_START, *_OF_THE_END)
_BATCH_PAIRS = 100_000  # pairs of tasks looked at in one go, few enough to stay in cache


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of tasks, `tail` then `head`, with the minutes of empty running and of idling."""

    tail: np.ndarray
    head: np.ndarray
    travel: np.ndarray
    idle: np.ndarray

    def __len__(self) -> int:
        return len(self.tail)

    def __getitem__(self, which: np.ndarray) -> "Links":
        return Links(self.tail[which], self.head[which], self.travel[which], self.idle[which])


class Screen(NamedTuple):
    """Drops a link that idles k · `far` minutes if `of_tail[u, k − 1]` reaches `of_head[v]`."""

    far: float
    of_tail: np.ndarray
    of_head: np.ndarray


def joined(batches: Sequence[Links]) -> Links:
    columns = zip(*((b.tail, b.head, b.travel, b.idle) for b in batches), strict=True)
    return Links(*(np.concatenate(column) for column in columns))


@dataclass(frozen=True, eq=False)
class TaskGraph:
    """A timetable under its rules, as numbers. Places, types and routes are numbered.

    Tasks are in the timetable's order, which a `shift` of their times does not change. With
    several garages, `pull_out` and `pull_in` are those of the nearest. A graph that is `run_as` one
    schedule has that one's instead, with its `stops`, the tasks with which a block `ends`, and
    its runs `via` a charger (or NaN). Tasks that are forced to follow OUTSIDE stand for vehicles
    that are already out. Where there are any, no other task can begin a vehicle's day.
    Where practices are counted, it has the `through_next` of each task, the `interlines` of routes
    and the `berths` of each place. `kind` and `types` are as in TASK.
    """

    rules: Rules
    ids: np.ndarray
    start: np.ndarray
    end: np.ndarray
    turn: np.ndarray
    stand_before: np.ndarray
    stand_after: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    kind: np.ndarray
    types: np.ndarray
    route: np.ndarray
    travel: TravelTimes
    pull_out: np.ndarray
    pull_in: np.ndarray
    current_next: np.ndarray
    current_previous: np.ndarray
    forced_next: np.ndarray
    forced_previous: np.ndarray
    through_next: np.ndarray
    forbidden: np.ndarray  # sorted: tail · tasks + head
    leeway: Leeway
    has_depot: bool = False
    garages: Garages | None = None
    shift: np.ndarray | None = None
    interlines: np.ndarray | None = None
    berths: np.ndarray | None = None
    limits_berths: bool = False
    counts_practices: bool = False
    run_as: Schedule | None = None
    ends: np.ndarray | None = None
    via: np.ndarray | None = None
    stops: np.ndarray = field(default_factory=lambda: np.zeros(0, STOP))

    def __len__(self) -> int:
        return len(self.start)

    def moved(self, shift: np.ndarray | None) -> "TaskGraph":
        """With the timetable's times moved by `shift`, if there is one."""
        if shift is None or shift is self.shift:
            return self
        tasks = self.leeway.tasks
        return replace(self, start=tasks.start + shift, end=tasks.end + shift, shift=shift)

    @property
    def out_minutes(self) -> np.ndarray:
        """The paid minutes of pulling out to each task."""
        return self._paid(self.pull_out)

    @property
    def in_minutes(self) -> np.ndarray:
        return self._paid(self.pull_in)

    def _paid(self, run: np.ndarray) -> np.ndarray:
        known = self.has_depot
        return drivable(run) if known else np.full(len(self), float(self.rules.pull_minutes))

    def garage_slack(
        self, tail: np.ndarray, head: np.ndarray, pulls: np.ndarray | None = None
    ) -> np.ndarray:
        """As `check.garage_slack`, for arrays. `pulls` are minutes to other garages and back."""
        pulls = self.in_minutes[tail] + self.out_minutes[head] if pulls is None else pulls
        return self.start[head] - self.end[tail] - self.turn[tail] - pulls

    @cached_property
    def tasks(self) -> np.ndarray:
        """The arrays above as TASK records."""
        records = np.empty(len(self), TASK)
        for name in TASK.names or ():
            records[name] = getattr(self, name)
        return records

    @cached_property
    def terms(self) -> Terms:
        rules = self.rules
        return Terms(
            max_layover=np.inf if rules.max_layover is None else rules.max_layover,
            max_deadhead=np.inf if rules.max_deadhead is None else rules.max_deadhead,
            route_changes=rules.route_changes,
            chain_blocks=rules.chain_blocks,
            pull_in_after=np.inf if rules.pull_in_after is None else rules.pull_in_after,
            has_depot=self.has_depot,
            hour_cost=float(rules.hour_cost),
            deadhead_cost=float(rules.deadhead_cost),
            idle_cost=float(rules.idle_cost),
            route_change_cost=float(rules.route_change_cost),
            change_cost=float(rules.change_cost * (self.current_next != NONE).any()),
            forbidden=self.forbidden,
            interlines=np.zeros((0, 0), bool) if self.interlines is None else self.interlines,
            only_those=rules.route_pairs is not None or rules.keeps_exactly("new_interlining"),
            layovers=self.counts_practices or rules.limits_blocks,
            recovery=float(rules.round_trip_recovery or 0),
        )

    def links(self, tail: np.ndarray, head: np.ndarray) -> Links:
        """These pairs, whether or not the rules allow them."""
        travel = self.travel(self.destination[tail], self.origin[head])
        if self.via is not None:
            travel = np.where(np.isnan(self.via[tail]), travel, self.via[tail])
        idle = self.start[head] - (self.end[tail] + self.turn[tail]) - travel
        return Links(tail, head, travel, idle)

    def least_layover(self, links: Links) -> np.ndarray:
        """The turn, or the two tasks' stands at their end stops if those are longer.

        A late vehicle does not stand, so only the turn passes delay on.
        """
        stands = self.stand_after[links.tail] + self.stand_before[links.head]
        return np.maximum(self.turn[links.tail], stands)

    def spare(self, links: Links) -> np.ndarray:
        """The minutes by which the timetable could bring each pair of tasks closer."""
        return links.idle - (self.least_layover(links) - self.turn[links.tail])

    def links_of(self, schedule: Schedule) -> Links:
        tail = np.flatnonzero(schedule.following != NONE)
        return self.links(tail, schedule.following[tail])

    def of_tasks(self, tasks: np.ndarray) -> "TaskGraph":
        """A smaller day, of these `tasks` (rising). They must not part a forced connection."""
        number = np.append(np.full(len(self), OUTSIDE), [OUTSIDE, NONE])  # which both index it
        number[tasks] = np.arange(len(tasks))
        tail, head = (number[each] for each in np.divmod(self.forbidden, len(self)))
        own = {name: getattr(self, name)[tasks] for name in (*_BY_TASK, *NEIGHBOURS)}
        return replace(
            self,
            **own | {name: number[own[name]] for name in NEIGHBOURS},
            forbidden=(tail * len(tasks) + head)[(tail >= 0) & (head >= 0)],
            garages=self.garages and self.garages.of_tasks(tasks),
        )

    def of_pieces(self, first: np.ndarray, last: np.ndarray) -> "TaskGraph":
        """Runs of tasks, each from `first` (rising) to `last`, as tasks under no rule but time."""
        ending = {name: getattr(self, name)[last] for name in _OF_THE_END}
        free: dict[str, Any] = dict.fromkeys(NEIGHBOURS, np.full(len(first), NONE))
        plain = replace(self, rules=Rules(), forbidden=self.forbidden[:0], garages=None)
        return replace(plain.of_tasks(first), **ending, **free)

    @property
    def from_state(self) -> bool:
        return bool((self.forced_previous == OUTSIDE).any())

    @property
    def may_begin(self) -> np.ndarray:
        if self.from_state:
            return self.forced_previous == OUTSIDE
        return (self.forced_previous == NONE) & np.isfinite(self.pull_out)

    @property
    def may_finish(self) -> np.ndarray:
        return (self.forced_next == NONE) & np.isfinite(self.pull_in)

    @cached_property
    def first_cost(self) -> np.ndarray:
        """The known cost of beginning a vehicle's day with each task."""
        rules, hours = self.rules, (self.out_minutes + self.end - self.start) / 60
        return (
            rules.vehicle_cost
            + rules.deadhead_cost * drivable(self.pull_out)
            + rules.hour_cost * hours
        )

    @cached_property
    def last_cost(self) -> np.ndarray:
        return (
            self.rules.deadhead_cost * drivable(self.pull_in)
            + self.rules.hour_cost * self.in_minutes / 60
        )

    def known_cost(self, links: Links, pulls_in: np.ndarray | None = None) -> np.ndarray:
        """A block ends at a long gap, and after each task that `pulls_in` marks."""
        t = self.terms
        if not any((t.hour_cost, t.deadhead_cost, t.idle_cost, t.route_change_cost, t.change_cost)):
            return np.zeros(len(links))
        return cost_links(self.tasks, t, *self._checked(links, pulls_in))

    def uses(self, links: Links, pulls_in: np.ndarray | None = None) -> Use:
        """Each field is an array, with an entry for each link."""
        return Use(*use_links(self.tasks, self.terms, *self._checked(links, pulls_in)))

    def _checked(self, links: Links, pulls_in: np.ndarray | None) -> tuple[np.ndarray, ...]:
        ends = np.zeros(len(self), dtype=bool) if pulls_in is None else pulls_in
        return links.tail, links.head, links.travel, ends

    def faults(self, links: Links) -> np.ndarray:
        """For each link, a bit for each rule that it breaks."""
        return check_links(self.tasks, self.terms, links.tail, links.head, links.travel)

    def links_between(
        self, tails: np.ndarray, heads: np.ndarray, screen: Screen | None = None
    ) -> Links:
        """Every connection from one of `tails` to one of `heads`, grouped by tail."""
        sources, row = _distinct(self.destination[tails])
        targets, column = _distinct(self.origin[heads])
        travel = self.travel(sources[:, None], targets[None, :])
        screen = screen or Screen(np.inf, np.zeros((1, 1)), self.start)
        return Links(*_allowed(tails, heads, row, column, travel, self.tasks, self.terms, screen))


def drivable(minutes: np.ndarray) -> np.ndarray:
    """A given schedule is scored as it is, so a run that no file covers takes no time."""
    return np.where(np.isfinite(minutes), minutes, 0.0)


def link_batches(
    graph: TaskGraph, tasks: np.ndarray | None = None, screen: Screen | None = None
) -> Iterator[Links]:
    """All connections among `tasks` (by default the whole day), a few tails at a time."""
    tasks = np.arange(len(graph)) if tasks is None else tasks
    starts, at, longest = np.maximum.accumulate(graph.start[tasks]), 0, graph.travel.longest
    while at < len(tasks):
        tails = tasks[at : at + max(32, _BATCH_PAIRS // (len(tasks) - at))]
        soonest = np.searchsorted(starts, graph.end[tails].min() - ROUNDING)
        heads = tasks[max(at, int(soonest)) :]
        if screen:
            idle = graph.start[heads] - (graph.end[tails] + graph.turn[tails]).max() - longest
            steps = np.append(-np.inf, screen.of_tail[tails].min(axis=0))
            step = np.searchsorted(screen.far * np.arange(1, len(steps)), idle)
            heads = heads[screen.of_head[heads] > steps[step]]
        yield graph.links_between(tails, heads, screen)
        at += len(tails)


def all_links(graph: TaskGraph) -> Links:
    return joined(list(link_batches(graph)))


@compiled()
def _distinct(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, but unsorted and in linear time."""
    slot = np.full(places.max() + 1 if len(places) else 0, -1)
    distinct, inverse, count = np.empty_like(places), np.empty_like(places), 0
    for i, place in enumerate(places):
        if slot[place] < 0:
            slot[place], distinct[count] = count, place
            count += 1
        inverse[i] = slot[place]
    return distinct[:count], inverse


@compiled()
def _allowed(
    tails: np.ndarray,
    heads: np.ndarray,
    row: np.ndarray,
    column: np.ndarray,
    travel: np.ndarray,
    tasks: np.ndarray,
    terms: Terms,
    screen: Screen,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    far, of_tail, of_head = screen
    most, steps = len(tails) * len(heads), of_tail.shape[1]
    per_step = (1 + 1e-12) / far if far else np.inf
    tail, head = np.empty(most, np.int64), np.empty(most, np.int64)
    run, idle, count = np.empty(most), np.empty(most), 0
    starts, wanted = np.array([tasks[v].start for v in heads]), of_head[heads]
    for i, u in enumerate(tails):
        free, runs, floors = tasks[u].end + tasks[u].turn, travel[row[i]], of_tail[u]
        for j, v in enumerate(heads):
            minutes = runs[np.uint64(column[j])]
            spare = starts[j] - free - minutes
            if spare < -ROUNDING:  # most pairs end here, before the full check
                continue
            if spare > far and floors[int(min(spare * per_step, steps)) - 1] >= wanted[j]:
                continue
            if link_faults(tasks, terms, u, v, minutes):
                continue
            tail[count], head[count], run[count], idle[count] = u, v, minutes, spare
            count += 1
    return tail[:count].copy(), head[:count].copy(), run[:count].copy(), idle[:count].copy()
