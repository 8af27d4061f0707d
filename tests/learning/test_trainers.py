import numpy as np
import pytest

import stovsp
from examples import one_machine
from tests.learning.toys import choices, two_tasks

TRUTH, START = np.array([1.0, -1, 0.5]), [-1, 1, 0]


def regret(days, weights):
    costs = [day.cost(day.oracle()(day.base + day.features @ weights)) for day in days]
    return np.mean(costs) - np.mean([day.lower_bound() for day in days])


@pytest.mark.parametrize("method", ["cma", "gradient", "ksos", "imitation"])
def test_each_method_mends_a_poor_start(method):
    known, fresh = choices(30, TRUTH, 0), choices(300, TRUTH, 1)
    weights = stovsp.learn(known, START, lam=0.3, step=1, method=method, budget=8000)
    assert regret(fresh, weights) < 0.1 * regret(fresh, START)


@pytest.mark.parametrize("method", ["cma", "gradient", "ksos", "imitation"])
def test_a_seed_repeats_and_weights_stay_in_the_box(method):
    first, second = (
        stovsp.learn(
            choices(8, TRUTH, 0), [0, 0, 0], lam=0.3, step=1, box=0.2, method=method, budget=300
        )
        for _ in range(2)
    )
    assert first.tolist() == second.tolist()
    assert 0 < np.abs(first).max() <= 0.2


def test_without_known_prices_weights_cannot_grow_to_escape_the_noise():
    weights = stovsp.learn([two_tasks()], [0, 3, 4, 0, 0], lam=5, step=1, budget=500)
    assert np.linalg.norm(weights) == pytest.approx(5)


def test_without_known_prices_a_start_at_zero_is_left():
    days = choices(30, TRUTH, 0)
    for day in days:
        day.costs, day.base = day.costs - day.base, np.zeros(6)
    weights = stovsp.learn(days, [0, 0, 0], lam=0.1, step=1, budget=3000)
    assert regret(days, weights) < 0.1 * regret(days, np.zeros(3))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"method": "cmaes"}, "did you mean 'cma'"),
        ({"start": [0]}, "features"),
        ({"lam": -1}, "lam"),
    ],
)
def test_bad_arguments(change, words):
    with pytest.raises(stovsp.InputError, match=words):
        stovsp.learn(choices(2, TRUTH, 0), **{"start": START, "lam": 1, "step": 1} | change)


def test_one_machine_cost():
    jobs = one_machine.Jobs(2, np.random.default_rng(0))
    jobs.release, jobs.length = np.array([0.0, 2]), np.array([10.0, 1])
    # The long job first ends them at 10 and 11. Waiting for the short one ends them at 3 and 13.
    costs = [jobs.cost(jobs.oracle()(np.array(prices))) for prices in ([0, 1], [1, 0])]
    assert costs == [10.5, 8]


def test_one_machine_example():
    mean = {key: np.mean(costs) for key, costs in one_machine.run(budget=6000, days=24).items()}
    assert mean[8, "optimum"] <= mean[8, "learned"] <= 1.03 * mean[8, "optimum"]
    assert mean[100, "learned"] < min(mean[100, "shortest first"], mean[100, "earliest release"])
