import numpy as np
import pytest

from examples.one_machine import Jobs
from stovsp.learning.radius import closed_walks, cone_radius


def residual(tasks, links, used, source):
    """Nodes are out_i = i, in_j = tasks + j and one hub. Sink arcs have θ = 0."""
    hub = 2 * tasks
    tails, heads = {i for i, _ in used}, {j for _, j in used}
    arcs = [(i, tasks + j, theta, (i, j) in used) for (i, j), theta in links.items()]
    arcs += [(i, hub, 0.0, i not in tails) for i in range(tasks)]
    arcs += [(hub, tasks + j, source, j not in heads) for j in range(tasks)]
    edges = [(b, a, theta) if taken else (a, b, -theta) for a, b, theta, taken in arcs]
    return *map(np.array, zip(*edges, strict=True)), np.ones(len(edges), dtype=bool)


def four_tasks(source=-10.0, last=-1.0):
    links = {(0, 2): -1.0, (0, 3): -2.0, (1, 2): -3.0, (1, 3): last}
    return residual(4, links, {(0, 2), (1, 3)}, source)


def test_closed_walks():
    assert closed_walks(*four_tasks()).tolist() == [np.inf, np.inf, 9, 3, 10, 18, 12, 6, 13]


@pytest.mark.parametrize(
    ("graph", "radius"),
    [
        (residual(2, {(0, 1): -1.0}, {(0, 1)}, -5.0), 2.309401),  # 4/√3
        (four_tasks(), 1.5),  # swapping successors changes four arcs and loses 3
        (four_tasks(source=-3.5), 1.443376),  # an extra vehicle changes three and loses 2.5
        (four_tasks(last=-4.0), 0),
        (four_tasks(last=-4.0 + 1e-12), 0),
        (residual(2, {}, set(), -5.0), np.inf),
    ],
)
def test_radius(graph, radius):
    assert cone_radius(*graph) == (pytest.approx(radius, abs=1e-6) if radius else 0)


def test_the_nearest_cycle_may_lie_off_the_convex_hull():
    # 1.75/√3 = 1.0104 and 3.03/√9 = 1.01, and the chord between them passes below (4, 2).
    edges, first = [], 0
    for length, cost in ((3, 1.75), (4, 2.0), (9, 3.03)):
        edges += [(first + i, first + (i + 1) % length, cost / length) for i in range(length)]
        first += length
    graph = *map(np.array, zip(*edges, strict=True)), np.ones(16, dtype=bool)
    assert cone_radius(*graph) == pytest.approx(1)


def test_a_long_cycle_with_a_limit_edge_that_counts_no_coordinate():
    nodes = np.arange(101)
    assert cone_radius(nodes, np.roll(nodes, -1), 1.0 * (nodes > 0), nodes > 0) == pytest.approx(10)


def test_radius_of_a_sort():
    jobs = Jobs(3, np.random.default_rng(0))
    assert jobs.radius(np.array([0.3, 1, 0.1])) == pytest.approx(0.141421, abs=1e-6)
