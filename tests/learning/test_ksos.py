import numpy as np
import pytest

from stovsp.learning.ksos import matern, relax, search_box, subspace
from stovsp.learning.space import Space


def test_identity_kernel():
    found = relax(np.eye(3), np.array([0, 0.5, 1]), 0.1, tol=1e-6)
    assert found.converged
    assert [found.floor, found.trace, *found.alpha] == pytest.approx(
        [0, 1.5, 1.2, -0.1, -0.1], abs=1e-4
    )


def test_parabola():
    points = np.linspace(0, 1, 5)
    kernel = matern(points[:, None], 0.5)
    found = relax(kernel, (points - 0.4) ** 2, 0.05, tol=1e-6)
    assert found.converged
    assert kernel[0, 1] == pytest.approx(0.828649, abs=1e-6)
    assert [found.floor, found.trace, found.floor - 0.05 * found.trace] == pytest.approx(
        [0.006775, 0.7189, -0.029168], abs=1e-4
    )
    assert found.alpha @ points == pytest.approx(0.413, abs=5e-4)


def test_on_a_bowl_the_candidate_beats_every_sample():
    seen = []

    def bowl(points):
        seen.append(7 + 100 * ((points - [0.5, -1]) ** 2).sum(axis=1))
        return seen[-1]

    best, report = search_box(bowl, np.full(2, -2.0), 4, 60, np.zeros(2), np.random.default_rng(0))
    assert best == pytest.approx([0.5, -1], abs=0.1)
    assert max(report.candidate, report.floor) <= seen[0].min()


def test_a_flat_objective_keeps_the_incumbent():
    best, report = search_box(
        lambda p: np.full(len(p), 3.0), np.zeros(2), 1, 10, np.ones(2), np.random.default_rng(0)
    )
    assert (best.tolist(), report.floor) == ([1, 1], 3)


@pytest.mark.parametrize(("features", "kept"), [(3, 3), (8, 8), (20, 8)])
def test_many_features_are_searched_on_a_subspace(features, kept):
    basis = subspace(Space(np.zeros(features), np.eye(features), 1, 1), np.random.default_rng(0))
    assert basis.T @ basis == pytest.approx(np.eye(kept))
