"""A day's limits on vehicles by place and by type, as a flow network."""

from collections.abc import Iterable

import numpy as np

from stovsp.problem.graph import TaskGraph
from stovsp.problem.limits import Limit
from stovsp.problem.schedule import NONE
from stovsp.solvers.flow.network import SINK, SOURCE, SPARE, Network


def fleet_network(graph: TaskGraph, quotas: Iterable[Limit]) -> Network:
    """A node for each group. One quota may be on beginning, and one on finishing."""
    n, nodes = len(graph), SPARE + 1
    edges = [(SINK, SOURCE, n)]
    begin, finish = np.full(n, SOURCE), np.full(n, SINK)
    for limit in quotas:
        quota = limit.quota
        assert quota is not None
        groups = range(nodes, nodes + len(quota.most))
        if quota.finishing:
            finish = nodes + quota.group
            edges += [(node, SINK, most) for node, most in zip(groups, quota.most, strict=True)]
        else:
            begin = nodes + quota.group
            edges.append((SOURCE, SPARE, int(limit.most)))
            for node, most, pool in zip(groups, quota.most, quota.pool, strict=True):
                edges += [(SOURCE, node, most), (SPARE if pool == NONE else nodes + pool, node, n)]
        nodes += len(groups)
    return Network(
        np.where(graph.may_begin, begin, NONE),
        np.where(graph.may_finish, finish, NONE),
        np.array([(a, b, min(capacity, n), 0) for a, b, capacity in edges]),
        nodes,
    )


def softened(network: Network) -> Network:
    """The same limits, each of which can be passed at the price of two vehicles."""
    n = network.tasks
    beyond = network.limits[network.limits[:, 2] < n].copy()
    beyond[:, 2:] = n, 2
    return Network(
        np.maximum(network.begin, SOURCE),
        np.where(network.finish == NONE, SINK, network.finish),
        np.vstack([network.limits, beyond]),
        network.fleet_nodes,
    )
