"""The flow network of a day, and one call of OR-Tools on it.

Each task has an *out* node that supplies a unit and an *in* node that takes one. A connection
joins two of them. A vehicle's last task sends its unit into the fleet nodes, and a first task
draws its unit from them, so every fleet limit is the capacity of an edge between fleet nodes.
"""

from dataclasses import dataclass, replace

import numpy as np
from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

from stovsp.problem.schedule import NONE

SOURCE, SINK, SPARE = 0, 1, 2  # the first fleet nodes
RETURN = 0  # the row of `limits` that joins sink to source, which every vehicle passes


@dataclass(frozen=True, eq=False)
class Network:
    """Nodes are numbered: out nodes, in nodes, fleet nodes.

    `begin` and `finish` give each task's fleet node, or NONE where a vehicle may not begin or
    finish with it. `limits` has a row (from, to, capacity, price) for each edge between fleet
    nodes. Only the search for a first schedule prices these, to go beyond a limit at a cost.
    """

    begin: np.ndarray
    finish: np.ndarray
    limits: np.ndarray
    fleet_nodes: int

    @property
    def tasks(self) -> int:
        return len(self.begin)

    @property
    def nodes(self) -> int:
        return 2 * self.tasks + self.fleet_nodes

    def of_pieces(self, first: np.ndarray, last: np.ndarray) -> "Network":
        """The same limits, where each 'task' is a run of tasks from `first` to `last`."""
        return replace(self, begin=self.begin[first], finish=self.finish[last])

    def edges(self, tail: np.ndarray, head: np.ndarray) -> "Edges":
        """In the order of a price vector: first tasks, last tasks, these links; then limits."""
        n = self.tasks
        task, fleet = np.arange(n), 2 * n
        source = [fleet + np.maximum(self.begin, 0), task, tail, fleet + self.limits[:, 0]]
        target = [n + task, fleet + np.maximum(self.finish, 0), n + head, fleet + self.limits[:, 1]]
        # A capacity of 2 never binds, so a link in use has a reduced cost of exactly 0.
        capacity = [2 * (self.begin != NONE), 2 * (self.finish != NONE), np.full(len(tail), 2)]
        return Edges(
            np.concatenate(source),
            np.concatenate(target),
            np.concatenate([*capacity, self.limits[:, 2]]),
        )


@dataclass(frozen=True, eq=False)
class Edges:
    source: np.ndarray
    target: np.ndarray
    capacity: np.ndarray


def integer_scale(network: Network, largest: float) -> float:
    """What to multiply prices by before rounding, since OR-Tools truncates floats silently.

    Rounding all of a schedule's arcs then moves it by less than 2⁻³⁰ of the largest price. Above
    2,000 tasks, 64-bit headroom leaves that true of each arc and not of their sum.
    """
    size = network.nodes.bit_length()
    return 2.0 ** min(30 + size, 54 - size) / max(largest, 1e-200)


class CostRangeError(OverflowError):
    """The costs fit in 64 bits, but their sum along a long chain of dear links does not."""


def min_cost_flow(network: Network, edges: Edges, cost: np.ndarray) -> np.ndarray | None:
    """The flow on each edge at these integer costs, or None if no flow serves every task."""
    solver = SimpleMinCostFlow()
    arcs = solver.add_arcs_with_capacity_and_unit_cost(
        edges.source.astype(np.int32), edges.target.astype(np.int32), edges.capacity, cost
    )
    supply = np.repeat([1, -1, 0], [network.tasks, network.tasks, network.fleet_nodes])
    solver.set_nodes_supplies(np.arange(network.nodes, dtype=np.int32), supply)
    status = solver.solve()
    if status == solver.INFEASIBLE:
        return None
    if status == solver.BAD_COST_RANGE:
        raise CostRangeError
    if status != solver.OPTIMAL:
        raise RuntimeError(f"OR-Tools min-cost flow ended with status {status}")
    return solver.flows(arcs)
