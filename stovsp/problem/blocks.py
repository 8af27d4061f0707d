"""A schedule's blocks, and what it is known to cost."""

from dataclasses import dataclass

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import TaskGraph
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run


@dataclass(frozen=True, eq=False)
class Blocks:
    """A schedule's outings from the garage: each one's tasks, and when it pulls out and in."""

    runs: list[list[int]]
    pull_out: np.ndarray
    pull_in: np.ndarray

    @property
    def hours(self) -> np.ndarray:
        return (self.pull_in - self.pull_out) / 60

    def longer_than(self, hours: float) -> np.ndarray:
        return self.pull_in - self.pull_out > 60 * hours + ROUNDING


def block_ends(graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    """Which tasks end a block."""
    if graph.run_as is schedule and graph.ends is not None:
        return graph.ends.copy()
    graph = graph.moved(schedule.shift)
    links, ends = graph.links_of(schedule), schedule.following == NONE
    ends[links.tail] = graph.uses(links, schedule.pulls_in).blocks
    return ends


def blocks_of(graph: TaskGraph, schedule: Schedule) -> Blocks:
    graph = as_run(graph, schedule)
    runs = schedule.cut_at(block_ends(graph, schedule))
    first, last = [run[0] for run in runs], [run[-1] for run in runs]
    pull_out, pull_in = graph.start - graph.out_minutes, graph.end + graph.in_minutes
    return Blocks(runs, pull_out[first], pull_in[last])


def counted_ends(graph: TaskGraph, schedule: Schedule) -> np.ndarray | None:
    """The ends of blocks across which nothing is counted: none, for a day not planned in blocks."""
    in_blocks = graph.rules.in_blocks or schedule.block_ids is not None
    return block_ends(graph, schedule) if in_blocks else None


def known_cost(graph: TaskGraph, schedule: Schedule) -> float:
    graph = as_run(graph, schedule)
    moved = 0 if schedule.shift is None else np.abs(schedule.shift).sum()
    between = graph.known_cost(graph.links_of(schedule), counted_ends(graph, schedule))
    ends = graph.first_cost[schedule.first].sum() + graph.last_cost[schedule.last].sum()
    return float(ends + between.sum() + graph.rules.shift_cost * moved)
