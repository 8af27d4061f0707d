"""The day as a control room holds it: the plan as it stands, and where each vehicle is.

A *node* is a task, or the beginning of a vehicle's day: on a day of n tasks, node n + i is that of
vehicle i. The plan is the node that comes `after` each. Tasks that are dropped belong to NOBODY,
which is a kind of vehicle that runs nothing.
"""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import inner, lean
from stovsp.problem.schedule import NONE

ANY, NOBODY = -1, -2  # the kind of a spare, and that of a holder of dropped tasks
EVERY_TYPE = -1  # as bits

# Changes count from the node that a task came `before`, and the vehicle that was its `holder`. If
# nothing more goes wrong, it starts with `knock_on` and `ends` as forecast. `starts` is for
# the tasks that had left when a day is planned again.
NODE = np.dtype(
    [(name, "i8") for name in ("after", "vehicle", "before", "holder")]
    + [(name, "f8") for name in ("not_before", "knock_on", "starts", "ends")]
)
# `last`, `place`, `due` and `pinned` are as in WHEREABOUTS, with `last` as a node. So many tasks
# have `begun`, and the rest of its day has this `price`. A `fixed` vehicle keeps the work that it
# has. `fee` is the price of giving it any. Its `home` is a garage and type, at the row `depot`.
# It runs the tasks of its `kind` that share a bit with its `types`.
VEHICLE = np.dtype(
    [(name, "i8") for name in ("last", "place", "begun", "kind", "types", "home", "depot")]
    + [("end_at", "i8")]
    + [(name, "f8") for name in ("due", "price", "fee", "earliest", "latest")]
    + [(name, "?") for name in ("pinned", "fixed", "in_garage")]
)


class Board(NamedTuple):
    """`run` is room for one vehicle's tasks."""

    nodes: np.ndarray
    fleet: np.ndarray
    run: np.ndarray

    @property
    def tasks(self) -> int:
        return len(self.run)

    def copy(self) -> "Board":
        return Board(self.nodes.copy(), self.fleet.copy(), self.run)

    def runs(self) -> list[list[int]]:
        """Each vehicle's tasks in order."""
        after = self.nodes["after"].tolist()
        runs: list[list[int]] = [[] for _ in self.fleet]
        for number, run in enumerate(runs):
            task = after[self.tasks + number]
            while task != NONE:
                run.append(task)
                task = after[task]
        return runs

    def give(self, vehicle: int, run: list[int]) -> None:
        """Make `run` the vehicle's whole day."""
        self.nodes["after"][[self.tasks + vehicle, *run]] = [*run, NONE]
        self.nodes["vehicle"][run] = vehicle


def make_board(tasks: int, runs: list[list[int]], fleet: np.ndarray) -> Board:
    """Before the day begins. Vehicles beyond those of `runs` have no work."""
    nodes = np.zeros(tasks + len(fleet), NODE)
    nodes["after"] = nodes["vehicle"] = nodes["before"] = NONE
    nodes["not_before"] = -np.inf
    fleet["last"] = tasks + np.arange(len(fleet))
    board = Board(nodes, fleet, np.empty(tasks, np.int64))
    for vehicle, run in enumerate(runs):
        board.give(vehicle, run)
    count_from_here(board)
    return board


@lean
def count_from_here(board: Board) -> None:
    """Changes are from now on changes to the plan as it stands."""
    nodes = board.nodes
    for u in range(len(nodes)):
        if nodes[u].after != NONE:
            nodes[nodes[u].after].before = u
        nodes[u].holder = nodes[u].vehicle


@inner
def add_tasks(board: Board, count: int, first: int, last: int) -> int:
    """Add the tasks from `first` to `last`, or to the day's end, to the `count` in `run`."""
    task = first
    while task != NONE:
        board.run[count] = task
        count += 1
        task = NONE if task == last else board.nodes[task].after
    return count
