import numpy as np
import pytest

from stovsp.delays.replay import cross_replay
from tests.helpers import task, tiny_day


def other_day(factor=1):
    rows = [
        task("F1", 900, 950, "P", "Q"),
        task("F2", 485, 535, "P", "Q"),
        task("F3", 660, 710, "R", "S"),
        task("F4", 721, 770, "S", "R"),
    ]
    own = {f"F{i}": i * factor for i in (1, 2, 3, 4)}
    return tiny_day(*rows, outcomes={"run_delay": own})


@pytest.mark.parametrize(
    ("row", "delay"),
    [
        (task("F1", 480, 530, "P", "Q"), 1),
        (task("new", 700, 750, "S", "R"), 4),
        (task("new", 715, 765, "Y", "Z"), 3),
    ],
    ids=["same task", "same leg", "same hour"],
)
def test_each_other_day_lends_one_scenario(row, delay):
    day = tiny_day(row, outcomes={"run_delay": {row["task_id"]: 99}})
    scenarios = cross_replay(day, [other_day(), other_day(10)], np.random.default_rng(0))
    assert scenarios.run_delay.tolist() == [[delay, 10 * delay]]


def test_an_unobserved_task_lends_nothing():
    day, other = tiny_day(task("F1", 900, 950, "P", "Q")), other_day()
    other.outcomes.observed[other.tasks.index["F1"]] = False
    assert cross_replay(day, [other], np.random.default_rng(0)).run_delay.tolist() == [[2]]
