"""The linear oracle: the cheapest schedule at given prices, among links held in memory."""

import numpy as np

from stovsp.errors import NoSolutionError
from stovsp.solvers.flow.network import CostRangeError, Edges, Network, integer_scale, min_cost_flow
from stovsp.solvers.flow.potentials import Shortlist, lower_potentials, reduced_costs

_KEEP = 12  # promising links out of and into each task that OR-Tools is first shown
_FEW = 25  # links a task, up to which choosing among them takes longer than showing them all


class Oracle:
    """Maps prices to the arcs used. Both run over first tasks, last tasks, then links.

    OR-Tools sees the links that `potential` (from a solution at like prices) makes promising,
    or else an even sample. Links with a negative reduced cost then join until there is none, so
    the result is the optimum over all links. Each call leaves its potentials for the next. The
    links `feasible` must hold a schedule within the fleet limits.
    """

    def __init__(
        self,
        network: Network,
        tail: np.ndarray,
        head: np.ndarray,
        feasible: np.ndarray | None = None,
        potential: np.ndarray | None = None,
    ) -> None:
        self.network, self.tail, self.head = network, tail, head
        self.feasible, self.potential = feasible, potential
        self._index = np.arange(len(tail))

    def __call__(self, prices: np.ndarray) -> np.ndarray:
        largest = max(prices.max(), -prices.min(), self.network.limits[:, 3].max(initial=0))
        if not np.isfinite(largest):
            raise ValueError("the oracle needs finite prices")
        scale = integer_scale(self.network, float(largest))
        while True:
            try:
                return self._solve(prices, largest, scale)
            except CostRangeError:  # rare, so other days keep the finest rounding
                scale /= 16

    def _solve(self, prices: np.ndarray, largest: float, scale: float) -> np.ndarray:
        network = self.network
        ends = 2 * network.tasks
        cost = np.rint(prices * scale).astype(np.int64)
        limit_cost = np.rint(network.limits[:, 3] * scale).astype(np.int64)
        shown = np.ones(len(self.tail), dtype=bool)
        potential = np.zeros(network.nodes, np.int64)
        if self.feasible is not None and len(self.tail) > _FEW * network.tasks:
            shown[:] = False
            shown[self.feasible] = True
        if self.potential is None:
            shown[:: max(len(self.tail) // (_FEW * network.tasks), 1)] = True
        else:
            # Potentials from far larger prices are no guide, and must not overflow.
            guide = np.clip(self.potential, -8 * largest, 8 * largest)
            potential = np.rint(guide * scale).astype(np.int64)
            if not shown.all():
                shown[self._promising(self._reduced(cost[ends:], potential))] = True

        def shown_edges() -> tuple[np.ndarray, Edges, np.ndarray]:
            links = np.flatnonzero(shown)
            edges = network.edges(self.tail[links], self.head[links])
            return links, edges, np.concatenate([cost[:ends], cost[ends:][links], limit_cost])

        while True:
            links, edges, edge_cost = shown_edges()
            flow = min_cost_flow(network, edges, edge_cost)
            if flow is None:
                raise NoSolutionError("no schedule meets the rules and fleet limits")
            used = np.zeros(len(prices), dtype=bool)
            used[:ends], used[ends + links] = flow[:ends], flow[ends : ends + len(links)]
            limit_flow = flow[ends + len(links) :]
            # New links may only show that the potentials were loose, which needs no new solve.
            trial = potential.copy()
            while lower_potentials(
                edges.source, edges.target, edges.capacity, edge_cost, flow, trial
            ):
                potential = trial.copy()
                reduced = (
                    None if len(links) == len(shown) else self._reduced(cost[ends:], potential)
                )
                if reduced is None or reduced.min() >= 0:
                    self.potential = (potential - potential[ends]) / scale
                    return used
                shown[self._promising(reduced)] = True
                links, edges, edge_cost = shown_edges()
                flow = np.concatenate([used[:ends], used[ends + links], limit_flow])

    def _reduced(self, cost: np.ndarray, potential: np.ndarray) -> np.ndarray:
        return reduced_costs(self.tail, self.head, cost, potential, self.network.tasks)

    def _promising(self, reduced: np.ndarray) -> np.ndarray:
        shortlist = Shortlist(self.network.tasks, _KEEP)
        return shortlist.offer(self.tail, self.head, reduced, self._index).chosen()
