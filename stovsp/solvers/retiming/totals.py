"""The best shifts within limits on totals, which are not about two shifts and so need a price."""

import numpy as np
from ortools.linear_solver.pywraplp import MPSolverParameters, Solver
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stovsp.compiled import search_clock
from stovsp.solvers.retiming.descent import descend
from stovsp.solvers.retiming.problem import ShiftProblem
from stovsp.solvers.retiming.terms import COST, RULE, SQUEEZE

_ROUNDS = 14
_SMALL = 2000  # tasks × scenarios, up to which an integer program closes the last gap
_NODES = 2000


def best_shifts(problem: ShiftProblem, start: np.ndarray, deadline: float = np.inf) -> np.ndarray:
    """They keep every rule and total if any shifts that were met did, `start` among them."""
    own, role = problem.terms["weight"], problem.terms["role"]

    def rank(shifts: np.ndarray) -> tuple[float, ...]:
        rules, squeezes, cost = problem.score(shifts, own)
        return rules, squeezes, problem.over(shifts).clip(min=0).sum(), cost

    shifts = beyond = descend(problem, own, start)
    if not (over := problem.over(shifts) > 0).any() or any(rank(shifts)[:2]):
        return shifts
    # Each price moves by a factor that shrinks whenever it has gone too far.
    unit = np.mean([each.rate * each.due.shape[1] for each in problem.chains]) or 1
    prices, factor = 0.25 * unit * over, np.full(len(over), 4.0)
    best = min(start, 0 * start, shifts, key=rank)
    priced = False  # whether some prices have kept every total; until then, shifts gain nothing
    for number in range(_ROUNDS):
        shifts = descend(problem, own + np.append(prices, 0)[role.clip(min=-1)], shifts)
        was, over = over, problem.over(shifts) > 0
        best, beyond = min(best, shifts, key=rank), shifts if over.any() else beyond
        turned = (over != was) & (number > 0)  # the first prices are only a guess
        factor = np.where(turned | (factor < 4), np.maximum(factor**0.55, 1.02), factor)
        prices = np.where(over, np.maximum(prices * factor, 1e-3 * unit), prices / factor)
        priced |= not over.any()
        settled = factor[prices > 0].max() < 1.05 or (priced and search_clock() > deadline)
        if settled and not any(rank(best)[:3]):
            break
    score = rank(best)
    for part in _parts(problem, best != beyond):
        if search_clock() > deadline:
            break
        if (problem.over(tried := np.where(part, beyond, best)) <= 0).all():
            score, best = min((score, best), (rank(tried), tried), key=lambda pair: pair[0])
    if sum(each.due.size for each in problem.chains) <= _SMALL:
        best = min(best, integer_program(problem, best), key=rank)
    return best


def _parts(problem: ShiftProblem, differ: np.ndarray) -> list[np.ndarray]:
    """The shifts that `differ`, in groups that follow each other on no vehicle."""
    a = np.concatenate([each.variable[:-1][~each.first[1:]] for each in problem.chains])
    b = np.concatenate([each.variable[1:][~each.first[1:]] for each in problem.chains])
    both = differ[a] & differ[b]
    joined = coo_array((np.ones(both.sum()), (a[both], b[both])), (problem.size,) * 2)
    label = connected_components(joined, directed=False)[1]
    return [label == each for each in np.unique(label[differ])[:200]]


def integer_program(problem: ShiftProblem, otherwise: np.ndarray) -> np.ndarray:
    solver = Solver.CreateSolver("SCIP")
    solver.SetSolverSpecificParametersAsString(f"limits/nodes = {_NODES}")
    endless = solver.infinity()
    shift = [solver.IntVar(-endless, endless, "") for _ in range(problem.size)]
    shift[0].SetBounds(0, 0)
    costs, totals = [], [[] for _ in problem.totals]  # type: ignore[var-annotated]
    for a, b, most, weight, role in problem.terms.tolist():
        excess = solver.NumVar(0, 0 if role in (RULE, SQUEEZE) else endless, "")
        solver.Add(excess >= shift[a] - shift[b] - most)
        (costs if role <= RULE else totals[role]).append(excess * (weight if role == COST else 1))
    for parts, most in zip(totals, problem.totals.tolist(), strict=True):
        solver.Add(solver.Sum(parts) <= most)
    for chains in problem.chains:
        before = None
        for s, v in np.ndindex(chains.due.shape[::-1]):
            latest, late = solver.NumVar(-endless, endless, ""), solver.NumVar(0, endless, "")
            solver.Add(latest >= shift[chains.variable[v]] + float(chains.release[v, s]))
            solver.Add(late >= latest - shift[chains.variable[v]] - float(chains.due[v, s]))
            if not chains.first[v]:
                solver.Add(latest >= before)
            before = latest
            costs.append(late * float(chains.rate * chains.observed[v, s]))
    solver.Minimize(solver.Sum(costs))
    parameters = MPSolverParameters()
    parameters.SetDoubleParam(parameters.RELATIVE_MIP_GAP, 0)
    if solver.Solve(parameters) not in (Solver.OPTIMAL, Solver.FEASIBLE):
        return otherwise
    return np.array([round(each.solution_value()) for each in shift])
