"""Join some stretches of work into duties by column generation, on the master that blocks use."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np
from ortools.linear_solver.pywraplp import Solver

from stovsp.drivers.pricing import Column, Pricer, Problem, Run
from stovsp.solvers.exact.master import Master

_ADDED = 60  # columns in a round
_SMOOTHING = 0.5
_MOST_COLUMNS = 10_000  # in a proof
_MOST_ROUNDS = 300
_SURE = 0.7  # a share at which a dive fixes a column without a second look
_SOLVE_WORK = 300  # what a round takes besides its columns, in columns
_TOLERANCE = 1e-3
# SCIP would take Ctrl-C for itself. A limit on nodes, unlike one on time, repeats. Presolving would
# remove the count of duties, and cuts take long over thousands of columns.
_PROOF = """
misc/catchctrlc = FALSE
limits/nodes = 500
presolving/maxrounds = 0
presolving/maxrestarts = 0
separating/maxrounds = 0
separating/maxroundsroot = 0
"""


class Repair:
    """`known` are legal duties of these stretches, with their costs.

    A stretch that no duty covers costs the `penalty`. `seconds_left` is asked between steps.
    """

    def __init__(
        self,
        problem: Problem,
        stretches: Sequence[Run],
        known: Mapping[Column, float],
        penalty: float,
        seconds_left: Callable[[], float],
    ) -> None:
        self.stretches, self.penalty, self.seconds_left = stretches, penalty, seconds_left
        self.pricer = Pricer(problem, stretches)
        self.costs = dict(known)
        self.master = self._master(self.costs, integer=False)
        self.taken = np.zeros(len(stretches), bool)
        self.duals = np.zeros(len(stretches))
        self.value = np.inf
        self.work = 0.0  # in step with the time taken, but the same on any machine
        self.most_work = np.inf
        self.root = self.value, self.duals  # those that gave the bound

    def suggest(self, duals: np.ndarray) -> None:
        """Begin with the duties that are cheap at duals which may be near the right ones."""
        self.duals = duals
        self._add(self.pricer.cheapest(duals, 2 * _ADDED), duals)

    def generate(self, rounds: int = _MOST_ROUNDS, fineness: int = 1) -> bool:
        """Add duties until the quick search finds no more. Says whether the master is solved."""
        for _ in range(rounds):
            if not self._solve():
                return False
            latest = self.master.duals()
            # Duals swing from round to round, and those between give better duties.
            for duals in (_SMOOTHING * self.duals + (1 - _SMOOTHING) * latest, latest):
                self.duals = duals
                found = self.pricer.cheapest(np.where(self.taken, -np.inf, duals), _ADDED, fineness)
                if self._add(found, duals):
                    break
            else:
                return True
        return self._solve()

    def dive(self, to_beat: float) -> list[Run] | None:
        """Fix the likeliest duties, generate more, and so on. None once it cannot win."""
        while self.value < to_beat + _TOLERANCE:
            fixed = self.master.fix_likeliest(_SURE)
            if not fixed:
                return self._runs(self.master.chosen())
            self.taken[list(chain(*fixed))] = True
            if not self.generate(rounds=5):
                break
        return None

    def bound(self) -> float | None:
        """The least cost of any fractions of duties, if every duty can be searched in the time."""
        while self.generate(fineness=3):
            duals = self.master.duals()
            found = self.pricer.every(duals, -1e-4, 5 * _ADDED)
            if found is None:
                break
            if not self._add(found, duals):
                self.root = self.value, duals
                return self.value + len(duals) * min([*found.values(), -1e-4])
        return None

    def best(self, to_beat: float) -> tuple[list[Run] | None, bool]:
        """After `bound`: the best duties that cost at most `to_beat`, and whether that is proved.

        No duty among them has a reduced cost above the gap, so all that can matter are listed.
        """
        value, duals = self.root
        room = to_beat - value + _TOLERANCE * len(duals)
        found = self.pricer.every(duals, room, _MOST_COLUMNS + 1)
        if found is None or len(found) > _MOST_COLUMNS:
            return None, False
        costs = {column: self._cost(column, found, duals) for column in found}
        whole = self._master(costs, integer=True)
        solver = whole.solver
        # Most of the gap is a fraction of a duty, so a branch on their number closes it.
        count = solver.IntVar(0, len(self.stretches), "")
        solver.Add(solver.Sum(whole.columns.values()) == count)
        solver.SetSolverSpecificParametersAsString(_PROOF)
        status = whole.solve(self.seconds_left() / 2)
        if status > Solver.FEASIBLE:
            return None, False
        return self._runs(whole.chosen()), status == Solver.OPTIMAL

    def _master(self, costs: Mapping[Column, float], integer: bool) -> Master:
        master = Master(len(self.stretches), integer)
        master.allow_uncovered(self.penalty)
        for column, cost in costs.items():
            master.add(column, cost)
        return master

    def _solve(self) -> bool:
        left = self.seconds_left()
        if left <= 0 or self.work > self.most_work:
            return False
        self.work += len(self.stretches) * (_SOLVE_WORK + len(self.costs))
        if self.master.solve(left) != Solver.OPTIMAL:
            return False
        self.value = self.master.value
        return True

    def _add(self, found: Mapping[Column, float], duals: np.ndarray) -> bool:
        """Says whether any was new."""
        new = [column for column in found if column not in self.costs]
        for column in new:
            self.costs[column] = self._cost(column, found, duals)
            self.master.add(column, self.costs[column])
        return bool(new)

    @staticmethod
    def _cost(column: Column, reduced: Mapping[Column, float], duals: np.ndarray) -> float:
        return reduced[column] + sum(map(duals.item, column))

    def _runs(self, columns: list[Column]) -> list[Run]:
        """A stretch that is left uncovered stands by itself."""
        left = sorted(set(range(len(self.stretches))).difference(*columns))
        whole = [*columns, *((stretch,) for stretch in left)]
        return [tuple(chain(*(self.stretches[s] for s in column))) for column in whole]
