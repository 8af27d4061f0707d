"""A bound, and a schedule near it, for a day with garages or batteries, by column generation."""

from dataclasses import dataclass

import numpy as np
from ortools.linear_solver.pywraplp import Solver

from stovsp.compiled import search_clock
from stovsp.problem.garages import PLENTY
from stovsp.problem.graph import TaskGraph, link_batches
from stovsp.problem.range import STOP
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import with_stops
from stovsp.solvers.exact.labelling import Labeller, VehicleDay
from stovsp.solvers.exact.master import Master
from stovsp.solvers.flow.problem import FlowProblem
from stovsp.solvers.flow.search import Prices

_MOST_TASKS, _MOST_WORK = 160, 1e6  # beyond these, the search does better in the time
_ADDED = 60  # columns in a round
_NODES = 200


@dataclass(frozen=True, eq=False)
class Dived:
    """At the prices given, no schedule is below `bound`. A `schedule` may overfill the plugs."""

    bound: float
    schedule: Schedule | None = None


def suits_diving(graph: TaskGraph) -> bool:
    if graph.garages is None or len(graph) > _MOST_TASKS:
        return False
    tables = graph.garages.tables
    return (
        sum(map(len, link_batches(graph))) * len(tables.homes) * (1 + len(tables.rate))
        <= _MOST_WORK
    )


def dive(flow: FlowProblem, prices: Prices, seconds: float, integer: bool = True) -> Dived:
    """Fix the column that the linear program likes most, generate more, and so on to the end."""
    search, deadline = _Search(flow, prices), search_clock() + seconds
    solved = search.generate(deadline)
    bound, master = search.bound, search.master
    if not (integer and solved):
        return Dived(bound)
    while solved and (fixed := master.fix_likeliest()):
        for column in fixed:
            search.taken[list(column.tasks)] = True
        solved = search.generate(deadline)
    best = (master.value, master.chosen()) if solved else (np.inf, [])
    # The dive's early choices may have been poor ones, so choose again among all that it met.
    whole = search.new_master(integer=True)
    whole.solver.SetSolverSpecificParametersAsString(f"limits/nodes = {_NODES}")
    if best[0] > bound + 1e-6 and whole.solve(deadline - search_clock()) <= Solver.FEASIBLE:
        best = min(best, (whole.value, whole.chosen()), key=lambda pair: pair[0])
    return Dived(bound, _schedule(flow.graph, best[1]))


def _schedule(graph: TaskGraph, columns: list[VehicleDay]) -> Schedule | None:
    if sum(len(column.tasks) for column in columns) != len(graph) or graph.garages is None:
        return None
    following, stops = np.full(len(graph), NONE), np.zeros(2 * len(graph), STOP)
    for column in columns:
        tasks = list(column.tasks)
        following[tasks[:-1]] = tasks[1:]
        stops["home"][tasks], stops["charger"][tasks] = column.home, column.chargers
        stops["charger"][len(graph) + tasks[0]] = column.top_up
    return with_stops(graph.garages, Schedule(graph.ids, following), stops)


class _Search:
    def __init__(self, flow: FlowProblem, prices: Prices) -> None:
        self.flow, self.prices, self.labeller = flow, prices, Labeller(flow.graph, prices)
        self.tables, self.bound = self.labeller.tables, -np.inf
        self.costs: dict[VehicleDay, float] = {}
        self.taken = np.zeros(len(flow.graph), bool)
        self.master = self.new_master(integer=False)

    def new_master(self, integer: bool) -> Master:
        master = Master(self.flow.network, integer, np.minimum(self.tables.most, PLENTY))
        if not integer:
            dearest = np.abs(self.prices.first).max() + np.abs(self.labeller.price).max(initial=0)
            master.allow_uncovered(10 * dearest + 1e4 * self.labeller.rate + 1)
        for column in self.costs:
            self._add(master, column)
        return master

    def _add(self, master: Master, column: VehicleDay) -> None:
        home = self.tables.homes[column.home]
        master.add(column.tasks, self.costs[column], column, (home["row"], home["type"]))

    def generate(self, deadline: float) -> bool:
        """Whether the linear program was solved before the deadline."""
        network, master, n = self.flow.network, self.master, len(self.taken)
        while (
            search_clock() < deadline and master.solve(deadline - search_clock()) == Solver.OPTIMAL
        ):
            of_tasks, of_fleet, of_groups = np.split(master.duals(), [n, n + network.fleet_nodes])
            first = np.where(
                network.begin == NONE, np.inf, self.prices.first + of_fleet[network.begin]
            )
            last = np.where(
                network.finish == NONE, np.inf, self.prices.last - of_fleet[network.finish]
            )
            dual, reduced, whole = (
                np.where(self.taken, -np.inf, of_tasks),
                dict[VehicleDay, float](),
                True,
            )
            worth = of_groups[self.tables.homes["row"]] + of_groups[self.tables.homes["type"]]
            for home, of_place in enumerate(worth):
                found, complete = self.labeller(home, dual, first - of_place, last)
                reduced, whole = reduced | found, whole and complete
            if whole and not self.taken.any():
                least = min(reduced.values(), default=0.0) - 1e-5
                self.bound = max(self.bound, master.value + self.flow.most * least)
            new = sorted(
                reduced.keys() - self.costs.keys(), key=lambda d: (reduced[d], d.tasks, d.home)
            )
            if not new:
                return True
            for column in new[:_ADDED]:
                ends = (
                    of_fleet[network.finish[column.tasks[-1]]]
                    - of_fleet[network.begin[column.tasks[0]]]
                )
                credit = of_tasks[list(column.tasks)].sum() + worth[column.home] + ends
                self.costs[column] = reduced[column] + credit
                self._add(master, column)
        return False
