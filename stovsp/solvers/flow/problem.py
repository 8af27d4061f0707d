"""A day's connections and fleet limits as one flow problem."""

from dataclasses import dataclass, replace

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import Links, TaskGraph
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.type_choice import common_types
from stovsp.solvers.flow.network import RETURN, SINK, SOURCE, Network
from stovsp.solvers.flow.search import Prices, Solution, search


@dataclass(frozen=True, eq=False)
class FlowProblem:
    """`start` is some schedule within the limits, from which every search can begin."""

    graph: TaskGraph
    network: Network
    start: Schedule

    def cheapest(
        self, prices: Prices, near: Solution | None = None, seconds: float | None = None
    ) -> Solution:
        """`near` is a solution at nearly the same prices."""
        return search(self.graph, self.network, prices, near or Solution(self.start), seconds)

    @property
    def most(self) -> int:
        """The most vehicles in all."""
        return int(self.network.limits[RETURN, 2])

    def capped(self, vehicles: int) -> "FlowProblem":
        limits = self.network.limits.copy()
        limits[RETURN, 2] = vehicles
        return replace(self, network=replace(self.network, limits=limits))


def unlimited(graph: TaskGraph, network: Network | None = None) -> FlowProblem:
    """A problem in which each task may have a vehicle to itself."""
    n = len(graph)
    free = Network(np.full(n, SOURCE), np.full(n, SINK), np.array([[SINK, SOURCE, n, 0]]), 2)
    return FlowProblem(graph, network or free, Schedule(graph.ids, np.full(n, NONE)))


def fewest_vehicles(flow: FlowProblem, first: np.ndarray, last: np.ndarray) -> Schedule:
    """`first` and `last` are tolls, counted in vehicles, on beginning and finishing with a task."""
    graph = flow.graph
    # The slight price on idling only guides the search: all of it sums to less than a vehicle.
    slight = 0.5 / len(graph) / max(graph.start.max() - graph.end.min(), 1) ** 2
    return flow.cheapest(Prices(1 + first, last, lambda links: slight * links.idle**2, 0)).schedule


def chained(graph: TaskGraph, blocks: Schedule) -> Schedule:
    """`blocks`, each run whole, on the fewest vehicles."""
    first, last = blocks.first, blocks.last
    common = common_types(graph.types, blocks.runs)
    pieces = replace(
        graph.of_pieces(first, last), types=np.where(common, common, graph.types[first])
    )
    if graph.has_depot:  # a vehicle must have the time to get there and back between them
        tail, head = np.ogrid[: len(pieces), : len(pieces)]
        in_time = pieces.start[head] >= (pieces.end + pieces.turn)[tail] - ROUNDING
        hurried = in_time & (pieces.garage_slack(tail, head) < -ROUNDING)
        pieces = replace(pieces, forbidden=np.flatnonzero(hurried))
    chains = _roomiest(pieces)
    while ((types := _narrowed(pieces.types, chains)) != pieces.types).any():
        pieces = replace(pieces, types=types)
        chains = _roomiest(pieces)
    after, following = chains.following, blocks.following.copy()
    following[last[after != NONE]] = first[after[after != NONE]]
    return Schedule(graph.ids, following, pulls_in=blocks.following == NONE)


def _roomiest(pieces: TaskGraph) -> Schedule:
    """A feed does not say which block follows which, so grant the operator the roomiest way."""
    flow, none = unlimited(pieces), np.zeros(len(pieces))
    fewest = fewest_vehicles(flow, none, none)

    def price(links: Links) -> np.ndarray:
        # Blocks that need the same types go together, so that few vehicles must be of those.
        unlike = pieces.types[links.tail] != pieces.types[links.head]
        return np.exp(-links.idle / 25) + 1e-3 * links.travel + 2.0 * unlike

    capped = replace(flow, start=fewest).capped(fewest.vehicles)
    return capped.cheapest(Prices(none, none, price)).schedule


def _narrowed(types: np.ndarray, chains: Schedule) -> np.ndarray:
    """Where a chain comes to need two types, the piece before is held to those needed so far."""
    types = types.copy()
    for run in chains.runs:
        so_far = np.bitwise_and.accumulate(types[run])
        if not so_far[-1]:
            last_fit = np.count_nonzero(so_far) - 1
            types[run[last_fit]] = so_far[last_fit]
    return types
