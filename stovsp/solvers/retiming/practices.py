"""The terms that keep a schedule within its limits on practices, whatever shifts it gets.

Those limits count blocks, breaks and vehicles, which no term on two shifts can do. So each becomes
something stricter that the schedule meets as it stands: a choice of breaks, or of berths.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from stovsp.problem.berths import most_at_once
from stovsp.problem.blocks import Blocks, block_ends, blocks_of
from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.limits import Limit
from stovsp.problem.resources import BREAKS, UNBROKEN_HOURS, Resource
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.shifts import whole
from stovsp.solvers.retiming.terms import RULE, make_terms

_UNBROKEN = 60 * UNBROKEN_HOURS


@dataclass(frozen=True, eq=False)
class _Standing:
    """A schedule, with its `graph` at the times that it has now."""

    graph: TaskGraph
    schedule: Schedule

    @cached_property
    def blocks(self) -> Blocks:
        return blocks_of(self.graph, self.schedule)

    @cached_property
    def layover(self) -> np.ndarray:
        """After each task that has a next one, as a block's breaks and recovery count it."""
        graph, after = self.graph, self.schedule.following
        travel = drivable(graph.travel(graph.destination, graph.origin[after]))
        return graph.start[after] - graph.end - travel

    def stretches(self, least: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each block, the first and last tasks between its layovers of `least` minutes."""
        for tasks in map(np.array, self.blocks.runs):
            cuts = np.flatnonzero(self.layover[tasks[:-1]] >= least - ROUNDING)
            yield tasks[np.append(0, cuts + 1)], tasks[np.append(cuts, -1)]

    def gaining(self, a: np.ndarray, b: np.ndarray, minutes: np.ndarray) -> np.ndarray:
        """Terms by which tasks `a` move at most so many `minutes` further than tasks `b`."""
        shift = self.schedule.shift
        so_far = 0 if shift is None else shift[a] - shift[b]
        return make_terms(a, b, so_far + whole(minutes), RULE)

    def forgone(self, terms: np.ndarray) -> np.ndarray:
        """The minutes that each term takes from what its two tasks could do without it."""
        leeway = self.graph.leeway
        return (leeway.later[terms["a"]] + leeway.earlier[terms["b"]] - terms["most"]).clip(min=0)


def practice_terms(
    graph: TaskGraph, schedule: Schedule, limits: Sequence[Limit], totals: list[float] | None
) -> np.ndarray:
    """`graph` is the day as `schedule` runs it. If it keeps `limits`, it keeps these terms.

    Hours run without a break are added to the `totals`. With None, each stretch is held alone.
    """
    now, limited = _Standing(graph, schedule), [each.resource for each in limits]
    names = {each.name for each in limited}
    terms = [*_of_lengths(now, limited), _of_long_gaps(now, names)]
    for minutes in BREAKS:
        if held := [each for each in limited if each.measure == f"unbroken_{minutes}"]:
            only_counted = all(each.counts_blocks for each in held)
            terms += _of_breaks(now, minutes, only_counted)
            terms += [] if only_counted else [_of_long_stretches(now, minutes, totals)]
    if "through_runs_cut" in names:
        before = np.flatnonzero(graph.through_next != NONE)
        terms.append(make_terms(graph.through_next[before], before, 0, RULE))
    if "recovery_lacking" in names:
        terms.append(_of_recovery(now))
    if "vehicles_over_berths" in names:
        terms += _of_berths(now)
    every = np.concatenate(terms)
    return every[now.forgone(every) > 0]


def _of_lengths(now: _Standing, limited: Sequence[Resource]) -> Iterator[np.ndarray]:
    """A block that is not counted as long, or as short, does not become so."""
    first, last = (np.array([run[at] for run in now.blocks.runs]) for at in (0, -1))
    minutes = now.blocks.pull_in - now.blocks.pull_out
    ways = {"minutes": (last, first, minutes), "shortness": (first, last, -minutes)}
    for resource in limited:
        level = resource.level(now.graph.rules)
        if resource.measure in ways and level is not None:
            a, b, used = ways[resource.measure]
            room = level * resource.per - used
            yield now.gaining(a, b, room)[room >= -ROUNDING]


def _of_long_gaps(now: _Standing, limited: set[str]) -> np.ndarray:
    """A gap stays over `pull_in_after` where that excuses a pull-in, or a new pair of routes."""
    graph, links = now.graph, now.graph.links_of(now.schedule)
    u, v, rules = links.tail, links.head, graph.rules
    excused = block_ends(graph, now.schedule)[u] & ("short_pull_ins" in limited)
    if graph.interlines is not None and (graph.terms.only_those or "new_interlining" in limited):
        whole_blocks = (graph.current_next[u] == NONE) & (graph.current_previous[v] == NONE)
        new = ~graph.interlines[graph.route[u], graph.route[v]]
        excused |= new & ~(whole_blocks & rules.chain_blocks)
    beyond = graph.start[v] - graph.end[u] - graph.terms.pull_in_after
    return now.gaining(u, v, beyond - 2 * ROUNDING)[excused & (beyond > ROUNDING)]


def _of_breaks(now: _Standing, least: int, only_counted: bool) -> Iterator[np.ndarray]:
    """Where blocks are `only_counted`, one that already runs too long has nothing to lose."""
    for begins, ends in now.stretches(least):
        longest = (now.graph.end[ends] - now.graph.start[begins]).max()
        if not (only_counted and longest > _UNBROKEN + ROUNDING):
            yield _needed_breaks(now, begins, ends, least)


def _of_long_stretches(now: _Standing, least: int, totals: list[float] | None) -> np.ndarray:
    """Of those over four hours, one may grow by what another shrinks while it is over them."""
    begins, ends = map(np.concatenate, zip(*now.stretches(least), strict=True))
    beyond = now.graph.end[ends] - now.graph.start[begins] - _UNBROKEN
    over = beyond > ROUNDING
    if totals is None:
        return now.gaining(ends, begins, 0 * beyond)[over]
    terms = now.gaining(ends, begins, -whole(beyond))[over]
    terms["role"] = len(totals)
    totals.append(float(whole(beyond)[over].sum()))
    return terms


def _needed_breaks(now: _Standing, begins: np.ndarray, ends: np.ndarray, least: int) -> np.ndarray:
    """Of a block whose stretches between breaks have these first and last tasks.

    Stretches may join while they stay within four hours. A shortest path picks the breaks between
    them whose terms forgo least, so a roomy layover is kept before a tight one.
    """
    count, graph = len(begins), now.graph
    breaks = now.gaining(ends[:-1], begins[1:], now.layover[ends[:-1]] - least)
    i, j = np.indices((count, count)).reshape(2, -1)
    room = _UNBROKEN - (graph.end[ends[j]] - graph.start[begins[i]])
    joined = now.gaining(ends[j], begins[i], np.where(room < -ROUNDING, np.inf, room.clip(min=0)))
    possible = (i == j) | ((i < j) & (room >= -ROUNDING))
    cost = np.where(possible, now.forgone(joined) + np.append(now.forgone(breaks), 0)[j], np.inf)
    cost, least_before, since = cost.reshape(count, count), np.zeros(count + 1), []
    for last in range(count):
        ways = least_before[:-1] + cost[:, last]
        since.append(int(ways.argmin()))
        least_before[last + 1] = ways.min()
    kept, last = [], count - 1
    while last >= 0:
        kept += [joined[[since[last] * count + last]], breaks[last : last + 1]]
        last = since[last] - 1
    return np.concatenate(kept)


def _of_recovery(now: _Standing) -> np.ndarray:
    """Two layovers in turn lie between the same two tasks, wherever the trip between them is."""
    pairs = [pair for run in now.blocks.runs for pair in pairwise(run[:-1])]
    u, between = np.array(pairs, np.int64).reshape(-1, 2).T
    spare = now.layover[u] + now.layover[between] - now.graph.terms.recovery
    return now.gaining(u, now.schedule.following[between], spare)


def _of_berths(now: _Standing) -> Iterator[np.ndarray]:
    """A place that is already over its berths gets no fuller."""
    graph, links = now.graph, now.graph.links_of(now.schedule)
    assert graph.berths is not None
    links = links[~block_ends(graph, now.schedule)[links.tail]]
    arrives, leaves = graph.end[links.tail] + drivable(links.travel), graph.start[links.head]
    berths = np.maximum(graph.berths, most_at_once(graph, now.schedule))
    # A layover of no length comes first, as it needs a berth only for that moment.
    order = np.lexsort((leaves, arrives.round(6)))
    for place in np.flatnonzero(np.isfinite(berths)):
        here = order[graph.origin[links.head[order]] == place]
        if berths[place] < len(here):
            first, then = here[_in_turn(arrives[here], leaves[here], int(berths[place]))].T
            room = (arrives[then] - leaves[first]).clip(min=0)
            yield now.gaining(links.head[first], links.tail[then], room)


def _in_turn(arrives: np.ndarray, leaves: np.ndarray, berths: int) -> np.ndarray:
    """Pairs of layovers of which the first must be over before the second begins.

    Each takes the berth that has been free longest, which leaves it most room. One that finds none
    has no length, and is paired with itself so that it gains none.
    """
    free, last, pairs = np.full(berths, -np.inf), [list[int]() for _ in range(berths)], []
    for k in range(len(arrives)):
        if free.min(initial=np.inf) > arrives[k] + ROUNDING:
            pairs.append((k, k))
            continue
        berth = free.argmin()
        pairs += [(before, k) for before in last[berth]]
        # One that ends before it begins does not keep those on either side of it apart.
        last[berth] = [k] if leaves[k] >= arrives[k] - ROUNDING else [*last[berth], k]
        free[berth] = max(free[berth], leaves[k])
    return np.array(pairs, np.int64).reshape(-1, 2)
