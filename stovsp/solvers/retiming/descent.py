"""The best whole shifts at given weights, by steepest descent.

The cost is L-convex, so shifts are optimal once no set of them gains from one more minute. The set
that gains most is one side of a minimum cut.
"""

import numpy as np
from ortools.graph.python.max_flow import SimpleMaxFlow

from stovsp.solvers.retiming.problem import ShiftProblem
from stovsp.solvers.retiming.terms import RULE, SQUEEZE

# Capacities are whole numbers: all costs together, then a minute of a squeeze, and one of a rule.
_COSTS, _SQUEEZE, _RULE = 2.0**35, 2.0**36, 2.0**43


def descend(problem: ShiftProblem, weights: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """`shifts` may break rules. The result breaks them by as little as any shifts can."""
    score = problem.score(shifts, weights)
    while True:
        tried = shifts + _best_set(problem, weights, shifts)
        tried -= tried[0]
        found = problem.score(tried, weights)
        if (*found[:2], found[2] + 1e-11 * abs(found[2]) + 1e-9) >= score:
            return shifts
        shifts, score = tried, found


def _best_set(problem: ShiftProblem, weights: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Nodes on the source's side get the minute. After the shifts come the sets of tasks."""
    terms, nodes = problem.terms, problem.size
    lateness = sum(each.rate * each.observed.sum() for each in problem.chains)
    scale = _COSTS / max(lateness + weights.sum(), 1e-9)
    role, over = terms["role"], shifts[terms["a"]] - shifts[terms["b"]] - terms["most"]
    price = np.select([role == RULE, role == SQUEEZE], [_RULE, _SQUEEZE], scale * weights)
    tails, heads, capacities = ([each[over == 0]] for each in (terms["a"], terms["b"], price))
    payers = [terms["a"][over > 0], terms["b"][over > 0]]
    costs = [price[over > 0], -price[over > 0]]
    for chains in problem.chains:
        parent, member, weight = chains.causes(shifts)
        tasks = len(chains.variable)
        node = np.append(chains.variable, nodes + np.arange(len(parent) - tasks))
        nodes += len(parent) - tasks
        tails += [node[parent[tasks:]], node[member[tasks:]]]
        heads += [node[tasks:]] * 2
        capacities += [np.full(len(parent) - tasks, _RULE)] * 2
        payers.append(node)
        costs.append(scale * weight)
    own = np.bincount(np.concatenate(payers), np.concatenate(costs), nodes)
    source, sink, every = nodes, nodes + 1, np.arange(nodes)
    tails += [np.where(own < 0, source, every), np.array([source])]
    heads += [np.where(own < 0, every, sink), np.array([sink])]
    capacities += [np.abs(own), np.zeros(1)]
    flow = SimpleMaxFlow()
    flow.add_arcs_with_capacity(
        np.concatenate(tails).astype(np.int32),
        np.concatenate(heads).astype(np.int32),
        np.rint(np.concatenate(capacities)).astype(np.int64),
    )
    status = flow.solve(source, sink)
    assert status == flow.OPTIMAL, status
    return np.isin(np.arange(problem.size), flow.get_source_side_min_cut()).astype(np.int64)
