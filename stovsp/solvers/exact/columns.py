"""Lower bounds and exact schedules by column generation."""

import copy
from dataclasses import dataclass, replace

import numpy as np
from ortools.linear_solver.pywraplp import Solver

from stovsp.compiled import search_clock
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.solvers.exact.master import Master
from stovsp.solvers.exact.pricing import Priced, Pricer
from stovsp.solvers.flow.network import RETURN
from stovsp.solvers.flow.pairwise import any_order_bound, order_is_open, own_costs, pairwise_prices
from stovsp.solvers.flow.problem import FlowProblem
from stovsp.solvers.polishing.polish import polish

MOST_TASKS = 2000  # beyond this no round of pricing would finish, so none is begun
_SMOOTHING = 0.8  # duals stay this near those of the best bound, or they swing for many rounds
_EFFORT = 2e8  # nodes × scenarios in a round of pricing, about half a second
_MOST_COLUMNS = 30_000


@dataclass(frozen=True, eq=False)
class Proof:
    """No schedule costs less than `bound`, even if the search was `stopped` early."""

    schedule: Schedule
    bound: float
    stopped: bool


def lower_bound(flow: FlowProblem, scenarios: Scenarios, seconds: float) -> Proof:
    """The better of the one-call bound and the Lagrangian bound of any pricing round."""
    return _in_any_order(_solve(flow, scenarios, None, seconds, integer=False), flow, scenarios)


def exact(flow: FlowProblem, scenarios: Scenarios, start: Schedule | None, seconds: float) -> Proof:
    """The best schedule on these scenarios, or the best found in the time and a bound."""
    return _in_any_order(_solve(flow, scenarios, start, seconds, integer=True), flow, scenarios)


def _in_any_order(proof: Proof, flow: FlowProblem, scenarios: Scenarios) -> Proof:
    if order_is_open(flow.graph):
        return replace(proof, bound=any_order_bound(flow.graph, scenarios))
    return proof


def _solve(
    flow: FlowProblem,
    scenarios: Scenarios,
    start: Schedule | None,
    seconds: float,
    integer: bool,
) -> Proof:
    graph, deadline = flow.graph, search_clock() + seconds
    own, relaxed = own_costs(graph, scenarios), flow.cheapest(pairwise_prices(graph, scenarios))
    bound, schedule = own.sum() + relaxed.price, relaxed.schedule if start is None else start
    if integer or len(graph) <= MOST_TASKS:
        schedule = polish(
            flow, scenarios, schedule, None, seconds / 3, quiet=True, thorough=integer
        )
    if len(graph) > MOST_TASKS or search_clock() >= deadline:
        return Proof(schedule, float(bound), True)
    assert relaxed.potential is not None
    out, into, of_fleet = np.split(relaxed.potential, [len(graph), 2 * len(graph)])
    search = _Search(flow, scenarios, schedule, bound, np.concatenate([own + into - out, of_fleet]))
    settled = search.generate(deadline - integer * seconds / 4)
    if integer and not search.closed:
        settled = search.branch(deadline) if settled else search.solve_integer(deadline)
    return Proof(search.schedule, float(min(search.bound, search.cost)), not settled)


class _Search:
    """Holds the best schedule with its `cost`, and the best `bound` with the duals that gave it."""

    def __init__(
        self,
        flow: FlowProblem,
        scenarios: Scenarios,
        schedule: Schedule,
        bound: float,
        duals: np.ndarray,
    ) -> None:
        self.graph, self.network = flow.graph, flow.network
        self.pricer, self.effort = (
            Pricer(self.graph, scenarios),
            int(_EFFORT / (len(scenarios) + 20)),
        )
        self.schedule, self.bound, self.centre = schedule, bound, duals
        self.costs = {block: self.pricer.cost(block) for block in map(tuple, schedule.runs)}
        self.cost = sum(self.costs.values())
        self.tolerance = 1e-9 * max(self.cost, 1e-6)
        # No optimum has more vehicles than the best schedule's cost would pay for.
        spare, each = (
            self.cost - own_costs(self.graph, scenarios).sum(),
            self.graph.rules.vehicle_cost,
        )
        affordable = spare / each + 1e-6 if each else np.inf
        self.vehicles = int(min(self.network.limits[RETURN, 2], affordable))
        self.fewest, self.relaxed_vehicles, self.branched = 0, 0.0, False

    @property
    def closed(self) -> bool:
        return self.cost - self.bound <= 100 * self.tolerance

    def generate(self, deadline: float) -> bool:
        """Whether the linear program was solved before the deadline."""
        master, smoothing, effort = self._master(integer=False), _SMOOTHING, self.effort // 10
        while not self.closed:
            left = deadline - search_clock()
            if left <= 0 or master.solve(left) != Solver.OPTIMAL:
                return False
            self.relaxed_vehicles = master.vehicles
            if master.value - self.bound <= 100 * self.tolerance:
                break
            duals = smoothing * self.centre + (1 - smoothing) * master.duals()
            priced = self._price(duals, effort)
            if (bound := self._lagrangian(duals, priced.least)) > self.bound:
                self.bound, self.centre = bound, duals
            new = [block for block in priced.blocks if block not in self.costs]
            for block in new:
                self.costs[block] = self.pricer.cost(block)
                master.add(block, self.costs[block])
            if not new and not priced.complete:
                if effort == 10 * self.effort:
                    return False
                effort = min(4 * effort, 10 * self.effort)
            elif not new and not smoothing:
                break
            else:
                smoothing = _SMOOTHING if new else max(smoothing - 0.2, 0) * (smoothing > 0.3)
        return True

    def branch(self, deadline: float) -> bool:
        """Most of the linear program's gap is a fraction of a vehicle, so solve on each side."""
        below = int(self.relaxed_vehicles)
        if not 1e-6 < self.relaxed_vehicles - below < 1 - 1e-6 or below >= self.vehicles:
            return self.solve_integer(deadline)
        sides = [copy.copy(self), copy.copy(self)]
        sides[0].vehicles, sides[1].fewest = below, below + 1
        for side in sides:
            side.costs, side.branched = dict(self.costs), True
            side.generate((search_clock() + deadline) / 2)
        settled = True
        for side in sorted(sides, key=lambda side: side.bound):
            side.schedule, side.cost = self.schedule, self.cost
            settled &= side.closed or side.solve_integer(deadline)
            self.schedule, self.cost = side.schedule, side.cost
        self.bound = min(side.bound for side in sides)
        return settled

    def solve_integer(self, deadline: float) -> bool:
        """Solve the integer master. With every block that could improve in it, that is a proof."""
        settled = False
        for _ in range(2):
            # A better schedule's blocks have reduced costs that sum to less than this.
            least = self._price(self.centre, self.effort)
            room = self.cost - self._lagrangian(self.centre, least.least) + self.tolerance
            near = self._price(self.centre, self.effort // 2, room)
            whole = near.complete and len(near.blocks) <= _MOST_COLUMNS
            blocks = {*map(tuple, self.schedule.runs), *(near.blocks if whole else self.costs)}
            self.costs = {b: self.costs.get(b) or self.pricer.cost(b) for b in sorted(blocks)}
            master = self._master(integer=True)
            status = master.solve(deadline - search_clock())
            better = (
                status in (Solver.OPTIMAL, Solver.FEASIBLE)
                and master.value < self.cost - self.tolerance
            )
            if better:
                after = np.full(len(self.graph), NONE)
                for block in master.chosen():
                    after[list(block[:-1])] = block[1:]
                self.schedule, self.cost = Schedule(self.graph.ids, after), master.value
            settled = status == Solver.OPTIMAL
            self.bound = self.cost if whole and settled else self.bound
            if self.closed or not (better and settled):
                break
        return settled

    def _master(self, integer: bool) -> Master:
        master = Master(self.network, integer)
        if self.branched:
            master.hold_fleet(self.fewest, self.vehicles, 2 * self.cost)
        for block, cost in self.costs.items():
            master.add(block, cost)
        return master

    def _price(self, duals: np.ndarray, effort: int, below: float | None = None) -> Priced:
        network, (of_tasks, of_fleet) = self.network, np.split(duals, [len(self.graph)])
        first = np.where(
            network.begin == NONE, np.inf, self.graph.first_cost + of_fleet[network.begin]
        )
        last = np.where(
            network.finish == NONE, np.inf, self.graph.last_cost - of_fleet[network.finish]
        )
        return self.pricer(of_tasks, first, last, effort, below)

    def _lagrangian(self, duals: np.ndarray, least: np.ndarray) -> float:
        """Valid for any duals, as each task begins one block at most."""
        of_tasks, of_fleet = np.split(duals, [len(self.graph)])
        source, target, capacity, _ = self.network.limits.T
        reduced = of_fleet[source] - of_fleet[target]
        edges = np.minimum(reduced, 0) @ np.minimum(capacity, self.vehicles)
        edges += max(reduced[RETURN], 0) * self.fewest
        return float(of_tasks.sum() + edges + np.sort(least)[: self.vehicles].sum())
