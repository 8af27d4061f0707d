import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import safety as validation
from stovsp import NoSolutionError
from stovsp.learning.safety import Limit, SafetyTest, select_candidate, split_days
from stovsp.learning.space import Space
from tests.learning.toys import TWENTY

UNIT, SHARE = Limit("unit", 0, 1), Limit("share", -0.1, 0.9)


@pytest.mark.parametrize(("test", "extra"), [("student", 0), ("betting", np.log(20) / 40)])
def test_doubled_prediction(test, extra):
    predicted = SafetyTest([UNIT], 40, 0.05, test).predicted(TWENTY[:, None])
    assert predicted == pytest.approx([0.377307 + extra], abs=1e-6)


@pytest.mark.parametrize("scale", [1, -1, 1e12])
def test_no_cost_crosses_the_barrier(scale):
    excess = np.array([0.5, 0.1, -1, -1])[:, None, None] * np.ones((4, 5, 1))
    costs = scale * np.array([1.0, 2, 4, 3])
    order = SafetyTest([UNIT], 40, 0.05, "student").rank(costs, excess).argsort()
    assert order.tolist() == [*([3, 2] if scale > 0 else [2, 3]), 1, 0]


def test_the_candidate_is_the_cheapest_that_is_expected_to_pass():
    def measure(weights):  # cheapest at (3, 1), but the first weight may be at most 2
        excess = np.repeat(weights[:, None, :1] - 2, 5, axis=1)
        return ((weights - [3, 1]) ** 2).sum(axis=1), excess

    test, space = SafetyTest([UNIT], 40, 0.05, "student"), Space(np.full(2, 4.0), np.eye(2), 9, 1)
    best = select_candidate(measure, test, space, 50, np.random.default_rng(0), lambda done: None)
    assert best[0] <= 2
    assert best == pytest.approx([2, 1], abs=0.05)


def test_days_are_split_40_to_60():
    candidate, safety = split_days(50, np.random.default_rng(0))
    assert (len(safety), sorted(candidate + safety)) == (30, list(range(50)))


def test_41_flawless_days_pass_and_40_are_refused():
    enough = SafetyTest([SHARE], 41, 0.05)
    enough.refuse_hopeless()
    assert enough.run(np.full((41, 1), -0.1))[0].bound <= 0
    # 60% of 68 days rounds to 41, and of 67 to 40.
    with pytest.raises(NoSolutionError, match=r"41 safety days \(68 days in all\).* 40"):
        SafetyTest([SHARE], 40, 0.05).refuse_hopeless()


def test_a_failure_names_each_failed_requirement_and_no_other():
    # The betting bound of these values is 0.442903, and their mean 0.3.
    limits = {"loose": 0.5, "near": 0.4, "far": 0.2}
    test = SafetyTest([Limit(name, -at, 1 - at) for name, at in limits.items()], 20, 0.05)
    with pytest.raises(NoSolutionError) as failure:
        test.run(TWENTY[:, None] - list(limits.values()))
    near, far = str(failure.value).splitlines()
    assert all(words in near for words in ("'near'", "by 0.0429", "would settle it"))
    assert all(words in far for words in ("'far'", "by 0.2429", "no number of days"))


@pytest.fixture(scope="module")
def pool():
    return validation.pool(60)


def outcomes(pool, limit, days, test, count=100):
    """How many of `count` whole procedures return a policy, and how many a violator."""
    at = validation.limits(pool[1])[limit]
    chosen = validation.trials(*pool, at, days, test, count, np.random.default_rng(0))
    chosen = chosen[chosen >= 0]
    return len(chosen), np.count_nonzero(pool[1].mean(axis=1)[chosen] > at)


@pytest.mark.parametrize("limit", ["binding", "unreachable"])
@pytest.mark.parametrize("days", [20, 1000])
def test_the_promise_holds(pool, limit, days):
    assert outcomes(pool, limit, days, "betting")[1] <= binom.ppf(0.999, 100, 0.05)


def test_it_is_not_kept_by_returning_nothing(pool):
    assert outcomes(pool, "binding", 3000, "betting", 40)[0] >= 20


def test_without_a_safety_test_it_is_broken(pool):
    assert outcomes(pool, "unreachable", 20, "none")[1] > binom.ppf(0.999, 100, 0.05)
