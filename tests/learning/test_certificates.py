import numpy as np
import pytest

from stovsp.learning.certificates import days_to_pass, upper_bound
from tests.learning.toys import TWENTY


@pytest.mark.parametrize(
    ("values", "test", "bound"),
    [
        (TWENTY, "student", 0.356100),
        (TWENTY, "bernstein", 0.841146),
        (TWENTY, "betting", 0.442903),
        (np.zeros(20), "student", 0),
        (np.zeros(20), "betting", 0.189291),
        (np.ones(20), "betting", 1),
        (np.zeros(1), "student", 1),  # one day has no deviation to go by
        (np.zeros(1), "bernstein", 1),
    ],
)
def test_bounds(values, test, bound):
    assert upper_bound(values, 0, 1, 0.05, test) == pytest.approx(bound, abs=1e-6)


@pytest.mark.parametrize("test", ["student", "bernstein", "betting"])
def test_bounds_follow_a_change_of_units(test):
    expected = 300 * upper_bound(TWENTY, 0, 1, 0.05, test) - 40
    assert upper_bound(300 * TWENTY - 40, -40, 260, 0.05, test) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("test", "valid"), [("student", False), ("bernstein", True), ("betting", True)]
)
def test_coverage_when_bad_days_are_rare(test, valid):
    # Ten days are all zeros with chance 0.9¹⁰ = 35%, and Student's bound is then 0.
    samples = 1.0 * (np.random.default_rng(0).random((100, 10)) < 0.1)
    missed = np.mean([upper_bound(each, 0, 1, 0.05, test) < 0.1 for each in samples])
    assert (missed <= 0.05) == valid


def test_a_share_of_nine_tenths_needs_41_flawless_days():
    assert days_to_pass(np.array([-0.1]), -0.1, 0.9, 0.05, "betting") == 41


def test_no_number_of_days_passes_a_mean_beyond_the_limit():
    assert days_to_pass(TWENTY - 0.29, -0.29, 0.71, 0.05, "betting") is None
