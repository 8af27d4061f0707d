"""The oracle against other solvers, and on large days against holding the full graph."""

import networkx as nx
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

import stovsp
from benchmarks.common import publish, timed
from stovsp.policy.features import learned_prices
from stovsp.policy.planner import model_signals
from stovsp.problem.graph import all_links
from stovsp.solvers.flow.network import integer_scale
from stovsp.solvers.flow.oracle import Oracle
from stovsp.solvers.prepared import PreparedDay

MODEL = stovsp.read_model("city")


def priced(day):
    fleet = PreparedDay(day).flow
    signals = model_signals(MODEL, PreparedDay(day))
    return fleet, learned_prices(day, signals, MODEL.names, MODEL.weights / MODEL.scales)


def ours(network, links, prices):
    return prices[Oracle(network, links.tail, links.head)(prices)].sum()


def highs(network, links, prices):
    """A binary variable for each arc, and one arc into and one out of each task."""
    n, arcs = network.tasks, 2 * network.tasks + np.arange(len(links))
    rows = np.concatenate([np.arange(2 * n), links.head, n + links.tail])
    matrix = coo_array((np.ones(len(rows)), (rows, np.concatenate([np.arange(2 * n), arcs, arcs]))))
    constraint = LinearConstraint(matrix, 1, 1)
    return milp(prices, constraints=constraint, integrality=1, bounds=Bounds(0, 1)).fun


def simplex(network, links, prices):
    edges, scale = (
        network.edges(links.tail, links.head),
        integer_scale(network, np.abs(prices).max()),
    )
    cost = np.rint(np.append(prices, network.limits[:, 3]) * scale).astype(np.int64)
    graph = nx.DiGraph()
    graph.add_nodes_from(range(network.tasks), demand=-1)
    graph.add_nodes_from(range(network.tasks, 2 * network.tasks), demand=1)
    graph.add_weighted_edges_from(
        zip(edges.source.tolist(), edges.target.tolist(), cost.tolist(), strict=True)
    )
    return nx.network_simplex(graph)[0] / scale


def full_graph(fleet, prices):
    links = all_links(fleet.graph)
    return ours(fleet.network, links, prices.vector(links))


def main():
    rows = []
    for size in (100, 300):
        seconds = np.zeros(3)
        for day in stovsp.generate(size, 5, seed=100):
            (fleet, prices), links = priced(day), all_links(day.graph)
            given = fleet.network, links, prices.vector(links)
            runs = [
                timed(ours, *given, repeats=9),
                timed(highs, *given),
                timed(simplex, *given),
            ]
            assert np.allclose(
                [value for _, value in runs], runs[0][1], rtol=1e-4
            )  # HiGHS's own gap
            seconds += [each / 5 for each, _ in runs]
        cold, *peers = seconds
        cells = [f"{s * 1e3:,.0f} ms ({s / cold:.0f}×)" for s in peers]
        rows.append([size, f"{cold * 1e3:.1f} ms", *cells])
    publish("oracle", ["tasks", "oracle", "HiGHS", "networkx"], rows)

    rows = []
    for day in stovsp.generate(3000, 3, seed=100):
        fleet, prices = priced(day)
        fast, found = timed(fleet.cheapest, prices, repeats=3)
        slow, price = timed(full_graph, fleet, prices, repeats=3)
        same = abs(found.price / price - 1)
        full = f"{slow:.2f} s ({slow / fast:.1f}×)"
        rows.append([day.name, f"{fast:.2f} s", full, f"{same:.0e}"])
    publish(
        "large-oracle",
        ["day", "in batches", "full graph", "relative difference in price"],
        rows,
    )


if __name__ == "__main__":
    main()
