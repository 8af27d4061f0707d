"""Choose the `block_id` under which each planned block goes into the feed."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from stovsp.problem.schedule import unused_name
from stovsp.sources.gtfs.days import PULL_IN_AFTER, todays_links
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.linked import linked, read_links
from stovsp.sources.gtfs.patterns import Blocking

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trip:
    """As the feed has it. `dates` are its service's, as ordinals."""

    service: str
    block: str
    dates: frozenset[int]


@dataclass(frozen=True, eq=False)
class Named:
    """A blocking with each task's block id. `moved` tasks are in blocks that are not today's.

    `parted` tasks are linked in the feed, which overrules block ids, and planned in two blocks.
    """

    blocking: Blocking
    block_of: dict[str, str]
    moved: set[str]
    links: set[tuple[str, str]]
    parted: set[tuple[str, str]]
    renamed: int

    @cached_property
    def written_blocks(self) -> dict[str, list[Any]]:
        """The rows of `as_written` under each block id, in order of time."""
        blocks = defaultdict(list)
        rows = self.blocking.as_written.sort_values(["leaves", "arrives"], kind="stable")
        for trip in rows.itertuples():
            if block := self.block_of.get(trip.task_id):
                blocks[block].append(trip)
        return blocks

    def keeps_link(self, before: str, after: str) -> bool:
        """Whether a vehicle that went from one task to the other still does."""
        link = before, after
        return link in self.links or (self.moved.isdisjoint(link) and link not in self.parted)


def name_blocks(
    feed: Feed, blockings: list[Blocking], trips: Mapping[str, Trip], spare: bool
) -> list[Named]:
    """A block keeps its name, unless a block beside it has that, or another would `spare` copies.

    A trip needs a copy for each further id that it has on some date. So each blocking in turn
    takes the ids that its trips already have elsewhere, for as many trips as it can.
    """
    untouched = [_untouched(feed, each, trips) for each in blockings]
    had: dict[str, set[str]] = defaultdict(set)
    planned = Counter[str]()
    for blocking, same in zip(blockings, untouched, strict=True):
        for i, (_, tasks) in enumerate(blocking.blocks):
            for task in tasks:
                planned[task] += len(blocking.dates)
                had[task].update([same[i]] if i in same else ())
    for task in planned.keys() & trips.keys():
        if planned[task] < len(trips[task].dates):
            had[task].add(trips[task].block)
    named = []
    stated = read_links(feed)
    for blocking, same in zip(blockings, untouched, strict=True):
        rest = {i: block for i, block in enumerate(blocking.blocks) if i not in same}
        moved = {task for _, tasks in rest.values() for task in tasks}
        taken = _blocks_left_alone(blocking, trips, moved) | {"", *same.values()}
        ids = _agreeing(rest, had, taken) if spare else {}
        taken |= set(ids.values())
        ids |= {i: unused_name(name, taken) for i, (name, _) in rest.items() if i not in ids}
        renamed = sum(ids[i] != name for i, (name, _) in rest.items())
        ids |= same
        block_of = {task: ids[i] for i, (_, tasks) in enumerate(blocking.blocks) for task in tasks}
        for task, block in block_of.items():
            had[task].add(block)
        links = {link for _, tasks in blocking.blocks for link in pairwise(tasks)}
        pairs = linked(stated, blocking.tasks).items()
        parted = {(a, b) for a, b in pairs if not block_of.get(a) or block_of[a] != block_of.get(b)}
        named.append(Named(blocking, block_of, moved, links, parted, renamed))
    return named


def _untouched(feed: Feed, blocking: Blocking, trips: Mapping[str, Trip]) -> dict[int, str]:
    """The feed's id for each block X, X~2… where these are still all of X and nothing else."""
    same = {}
    touched = set[str]()
    some_have_blocks = any(blocking.tasks["block_id"])
    for i, (name, tasks) in enumerate(blocking.blocks):
        old, *others = olds = {trips[task].block if task in trips else None for task in tasks}
        if old and not others and re.fullmatch(rf"{re.escape(old)}(~\d+)*", name):
            same[i] = old
        elif old == "" and len(tasks) == 1 and some_have_blocks:
            same[i] = ""  # a trip with no block is a block of its own
        else:
            touched.update(filter(None, olds))
    # Parts that run side by side may have traded trips with each other alone.
    ends = blocking.tasks.groupby("block_id")["end"].shift()
    overlapping = set(blocking.tasks["block_id"][blocking.tasks["start"] < ends]) - {""}
    if doubtful := {i: old for i, old in same.items() if old in overlapping - touched}:
        today = todays_links(feed, blocking.tasks)
        touched |= {
            old for i, old in doubtful.items() if set(pairwise(blocking.blocks[i][1])) - today
        }
    touched |= _with_parts_retimed(blocking)
    return {i: old for i, old in same.items() if old not in touched}


def _with_parts_retimed(blocking: Blocking) -> set[str]:
    """The feed's blocks whose parts, under one id, shifts could run together or make overlap."""
    part = {task: i for i, (_, tasks) in enumerate(blocking.blocks) for task in tasks}
    tasks = blocking.tasks.assign(part=blocking.tasks["task_id"].map(part))
    before = tasks.groupby("block_id")[["end", "retimed", "added", "part"]].shift()
    gap = tasks["start"] - before["end"]
    change = tasks["retimed"] - before["retimed"] - before["added"]
    near = np.minimum(gap, gap + change) <= PULL_IN_AFTER
    return set(tasks["block_id"][near & (change != 0) & (tasks["part"] != before["part"])]) - {""}


def _blocks_left_alone(blocking: Blocking, trips: Mapping[str, Trip], moved: set[str]) -> set[str]:
    """Trips outside the schedule keep their blocks, which a new one must not run into."""
    inside = set(blocking.tasks["trip_id"])
    kept = {
        t.block
        for name, t in trips.items()
        if t.service in blocking.services and name not in inside
    }
    if split := (kept - {""}) & {trips[task].block for task in moved if task in trips}:
        log.warning(
            "%d block(s) also have trips that the schedule lacks; those keep their old ids",
            len(split),
        )
    retimed = blocking.with_new_times - moved
    if shared := (kept - {""}) & {trips[task].block for task in retimed if task in trips}:
        log.warning(
            "%d retimed block(s) also have trips that the schedule lacks, which do not move and "
            "may now overlap: first %r",
            len(shared),
            min(shared),
        )
    return kept


def _agreeing(
    blocks: dict[int, tuple[str, list[str]]], had: Mapping[str, set[str]], taken: set[str]
) -> dict[int, str]:
    """The ids under which most tasks need no further copy. A block's own name breaks a tie."""
    gains = Counter[tuple[int, str]]()
    for row, (name, tasks) in enumerate(blocks.values()):
        gains[row, name] += 1
        for block in (block for task in tasks for block in had[task]):
            gains[row, block] += len(blocks) + 1
    ids = sorted({block for _, block in gains} - taken)
    column = {block: c for c, block in enumerate(ids)}
    table = np.zeros((len(blocks), len(ids)))
    for (row, block), gain in gains.items():
        if block in column:
            table[row, column[block]] = gain
    numbers = list(blocks)
    pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return {numbers[row]: ids[c] for row, c in pairs if table[row, c]}
