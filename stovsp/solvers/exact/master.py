"""Column generation's master: choose blocks that cover each task once, within the limits."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from ortools.linear_solver import pywraplp

from stovsp.solvers.exact.pricing import Block
from stovsp.solvers.flow.network import RETURN, SINK, SOURCE, Network


class Master:
    """A row for each task, then a row for each fleet node, where what flows in flows out.

    Where there is no fleet to hold, as for drivers, `network` is just the number of tasks.
    """

    def __init__(self, network: Network | int, integer: bool, places: Iterable[float] = ()) -> None:
        self.integer = integer
        self.network = fleet = None if isinstance(network, int) else network
        self.tasks = network if isinstance(network, int) else network.tasks
        self.solver = solver = pywraplp.Solver.CreateSolver("SCIP" if integer else "GLOP")
        if not integer:  # presolve would throw the last basis away
            solver.SetSolverSpecificParametersAsString("use_preprocessing: false")
        needs = [1] * self.tasks + [0] * (fleet.fleet_nodes if fleet else 0)
        self.rows = [solver.Constraint(need, need) for need in needs]
        self.groups = [self.solver.Constraint(-self.solver.infinity(), float(n)) for n in places]
        self.columns: dict[Any, pywraplp.Variable] = {}
        limits = fleet.limits.tolist() if fleet else []
        self.flows = [solver.Var(0, limit, integer, "") for _, _, limit, _ in limits]
        for flow, (source, target, _, _) in zip(self.flows, limits, strict=True):
            self._join(flow, source, target)

    def hold_fleet(self, fewest: int, most: int, penalty: float) -> None:
        """Leaving the range is priced, as the blocks so far may not make such a fleet."""
        self.flows[RETURN].SetBounds(fewest, most)
        for ends in ((SINK, SOURCE), (SOURCE, SINK)):
            beyond = self.solver.NumVar(0, self.solver.infinity(), "")
            self.solver.Objective().SetCoefficient(beyond, penalty)
            self._join(beyond, *ends)

    def allow_uncovered(self, penalty: float) -> None:
        """For a start with no blocks at all."""
        for row in self.rows[: self.tasks]:
            uncovered = self.solver.NumVar(0, self.solver.infinity(), "")
            self.solver.Objective().SetCoefficient(uncovered, penalty)
            row.SetCoefficient(uncovered, 1)

    def add(self, block: Block, cost: float, key: Any = None, groups: Iterable[int] = ()) -> None:
        """The column is known by any `key`, and takes a place in each of `groups`."""
        solver = self.solver
        column = solver.BoolVar("") if self.integer else solver.NumVar(0, solver.infinity(), "")
        self.columns[key or block] = column
        for group in groups:
            self.groups[group].SetCoefficient(column, 1)
        solver.Objective().SetCoefficient(column, cost)
        for task in block:
            self.rows[task].SetCoefficient(column, 1)
        if self.network:
            self._join(column, self.network.begin[block[0]], self.network.finish[block[-1]])

    def _join(self, column: pywraplp.Variable, source: int, target: int) -> None:
        self.rows[self.tasks + source].SetCoefficient(column, -1)
        self.rows[self.tasks + target].SetCoefficient(column, 1)

    def solve(self, seconds: float) -> int:
        self.solver.SetTimeLimit(int(1000 * min(max(seconds, 0.05), 1e9)))
        parameters = pywraplp.MPSolverParameters()
        if self.integer:
            parameters.SetDoubleParam(parameters.RELATIVE_MIP_GAP, 1e-9)
        return self.solver.Solve(parameters)

    @property
    def value(self) -> float:
        return self.solver.Objective().Value()

    @property
    def vehicles(self) -> float:
        return self.flows[RETURN].solution_value()

    def duals(self) -> np.ndarray:
        return np.array([row.dual_value() for row in (*self.rows, *self.groups)])

    def fix_likeliest(self, sure: float = 0.999) -> list[Any]:
        """One step of a dive: fix the columns whose share is above `sure`, or else the largest.

        Returns them, and so nothing once all that are in use are fixed.
        """
        shares = {key: x.solution_value() for key, x in self.columns.items()}
        free = {k: s for k, s in shares.items() if s >= 1e-6 and self.columns[k].lb() == 0}
        fixed = [key for key, share in free.items() if share > sure]
        if free and not fixed:
            fixed = [max(free, key=free.__getitem__)]
        for key in fixed:
            self.columns[key].SetLb(1)
        return fixed

    def chosen(self) -> list[Any]:
        return [block for block, column in self.columns.items() if column.solution_value() > 0.5]
