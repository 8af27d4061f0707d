"""Training at a city's size: parts of a day, the delay model alone, and progress."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.cli.output import time_left
from stovsp.policy import training_parts as cutting
from stovsp.problem.scenarios import Kind, make_scenarios


def network(date="2026-03-02", seed=0, routes=6):
    """Each route has two buses, which shuttle between its own two ends."""
    rows = [
        (f"{r}-{bus}-{n}", start, start + 25, f"{r}{'AB'[n % 2]}", f"{r}{'BA'[n % 2]}", r, r + bus)
        for r in map(str, range(routes))
        for bus, first in (("x", 400), ("y", 415))
        for n, start in enumerate(range(first, first + 150, 30))
    ]
    columns = ["task_id", "start", "end", "origin", "destination", "route", "current_vehicle"]
    rules = {"date": date, "time_unit": "minutes"}
    day = stovsp.read_day(pd.DataFrame(rows, columns=columns), rules=rules)
    own = np.random.default_rng(seed).exponential(3, (len(rows), 1))
    return replace(day, name=date, outcomes=make_scenarios(Kind.OUTCOMES, run_delay=own))


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(cutting, "LARGEST_WHOLE", 30)
    monkeypatch.setattr(cutting, "_PART", 20)


@pytest.mark.parametrize("seed", range(3))
def test_parts_share_out_the_tasks_by_whole_routes(seed, small_parts):
    day = network()
    parts = cutting.training_parts(day, np.random.default_rng(seed))
    assert sorted(task for part in parts for task in part.tasks.ids) == sorted(day.tasks.ids)
    assert [len(set(part.tasks.route)) for part in parts] == [2, 2, 2]


def test_a_day_whose_fleet_is_limited_stays_whole(small_parts):
    day = network().with_rules(max_vehicles=12)
    assert cutting.training_parts(day, np.random.default_rng(0)) == [day]


def test_weights_come_from_parts_and_delays_from_whole_days(small_parts):
    days, shares = [network("2026-03-02", 0), network("2026-03-03", 1)], []
    model = stovsp.train(days, budget=600, progress=lambda _, done: shares.append(done))
    assert model.training.in_parts
    assert model.delay_model.observations == 120
    assert all(map(model.has_seen, days))
    assert all(a <= b for a, b in pairwise(shares))
    assert shares[-1] > 0.6


def test_the_delay_model_alone_plans_as_a_whole_model_does_within_todays_limits(tmp_path, caplog):
    days = [network("2026-03-02", 0), network("2026-03-03", 1)]
    stovsp.train(days, method="delays", out=tmp_path / "quick.json")
    quick, whole = stovsp.read_model(tmp_path / "quick.json"), stovsp.train(days, budget=50)
    assert quick.delay_model == whole.delay_model
    stovsp.schedule(network("2026-03-04", routes=1), quick, rules={"no_worse": True})
    assert "only delays" not in caplog.text
    stovsp.schedule(network("2026-03-04", routes=1), quick)
    assert "only delays" in caplog.text


def test_the_delay_model_needs_history():
    with pytest.raises(stovsp.InputError, match="needs history"):
        stovsp.train([replace(network(), outcomes=None)], method="delays")


def test_the_time_left():
    assert time_left(60, 0.25) == "about 3 min left"
    assert time_left(60, 0.9) == "under a minute left"
    assert time_left(2, 0.5) == ""
