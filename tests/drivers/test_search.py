"""The search against enumeration, on tiny days with rules drawn at random."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.drivers.check import check_duty
from stovsp.drivers.duties import cut_duties
from stovsp.drivers.labelling import Margins
from stovsp.drivers.pieces import cut_pieces
from stovsp.drivers.pricing import Pricer, Problem
from stovsp.drivers.search import Effort
from stovsp.problem.rules import Rules
from stovsp.sources.files.duty_files import read_work_rules

CHOICES = {
    "max_unattended": [0, 20],
    "rest_anywhere": [True],
    "change_is_work": [True, False],
    "change_minutes": [10],
    "end_where_started": [True, False],
    "max_vehicle_changes": [0, 1],
    "max_splits": [0],
    "max_work": [400],
    "max_driving": [300],
    "max_spread": [500],
    "max_without_meal": [280],
    "first_rest_within": [150],
    "guaranteed_pay": [0],
    "driving_breaks": ["2x15", "1x45, 3x10"],
}


def random_pieces(seed, buses=3, trips=3):
    rng = np.random.default_rng(seed)
    rows = []
    for bus in range(buses):
        now, place = 300 + 5 * rng.integers(70), rng.choice(list("XYZ"))
        for trip in range(trips):
            end, to = now + 5 * rng.integers(6, 17), rng.choice(list("XYZ"))
            rows.append((f"{bus}-{trip}", now, end, place, to, f"V{bus}"))
            now, place = end + rng.choice([0, 10, 15, 20, 30, 45, 100, 180]), to
    names = ["task_id", "start", "end", "origin", "destination", "current_vehicle"]
    tasks = pd.DataFrame(rows, columns=names)
    used = sorted({*tasks["origin"], *tasks["destination"]})
    rides = [(a, b, 5 * rng.integers(1, 6)) for a in used for b in used if a != b]
    tables = {
        "tasks": tasks,
        "reliefs": pd.DataFrame({"place": used[seed % 2 :]}).assign(sign_on_minutes=15),
        "driver_travel": pd.DataFrame(rides[seed % 3 :], columns=["from", "to", "minutes"]),
    }
    day = stovsp.read_day(tables, rules={"time_unit": "minutes", "pull_minutes": seed % 4 * 5})
    changes = {k: v[rng.integers(len(v))] for k, v in CHOICES.items() if rng.random() < 0.25}
    name = "austria" if rng.random() < 0.6 else "generic"
    rules = read_work_rules(Rules(work_rules=name, work_rule=changes))
    return cut_pieces(day, day.current, rules), rules


def legal_duties(problem):
    pieces, rules, stretches = problem.pieces, problem.rules, problem.pieces.stretches
    found = {}
    for count in range(1, len(stretches) + 1):
        for chosen in combinations(stretches, count):
            run = tuple(sorted(sum(chosen, ())))
            duty = check_duty(pieces, rules, run)
            if not duty.breaches:
                found[run] = problem.cost(duty)
    return found


def least_cost(count, costs):
    @cache
    def least(left):
        fitting = (run for run in costs if run[0] == min(left) and left.issuperset(run))
        return (
            min((costs[r] + least(left - set(r)) for r in fitting), default=np.inf) if left else 0
        )

    return least(frozenset(range(count)))


@pytest.mark.parametrize("seed", range(24))
def test_pricing_and_the_search_equal_enumeration(seed):
    pieces, rules = random_pieces(seed)
    problem = Problem(pieces, rules)
    if seed % 3 == 0:
        rng = np.random.default_rng(seed)
        extra = rng.uniform(-10, 60, (len(pieces),) * 2)
        falling = -np.sort(-rng.uniform(0, 90, (2, len(pieces), 400)))
        margins = Margins(*falling, *falling[:, 0])
        problem = Problem(pieces, rules, lambda before, after: extra[before, after], margins)
    costs, stretches = legal_duties(problem), pieces.stretches
    pricer = Pricer(problem, stretches)
    duals = np.random.default_rng(seed).uniform(0, 600, len(stretches))
    worth = {stretch[0]: dual for stretch, dual in zip(stretches, duals, strict=True)}
    reduced = {run: cost - sum(worth.get(u, 0) for u in run) for run, cost in costs.items()}
    for below in (0, 1e9):
        priced = pricer.every(duals, below, 10**6)
        runs = {sum((stretches[s] for s in column), ()): cost for column, cost in priced.items()}
        assert runs == pytest.approx({run: cost for run, cost in reduced.items() if cost < below})

    least = least_cost(len(pieces), costs)
    if np.isinf(least):
        with pytest.raises(stovsp.NoSolutionError):
            cut_duties(problem, Effort(sweeps=1))
    else:
        found = cut_duties(problem, Effort(sweeps=1)).found
        assert found.ended_by == "proof"
        assert [found.cost, found.lower_bound] == pytest.approx([least, least])


def test_a_fixed_effort_repeats_and_a_start_is_never_made_dearer():
    problem = Problem(*random_pieces(0, buses=30, trips=8))
    first, again = (cut_duties(problem, Effort(sweeps=0.4)) for _ in range(2))
    assert first.runs == again.runs
    assert first.found.ended_by == "effort"
    assert first.found.cost < cut_duties(problem, Effort(seconds=0)).found.cost
    assert cut_duties(problem, Effort(seconds=0), start=first.runs).runs == first.runs
    more = cut_duties(problem, Effort(sweeps=0.2, seed=1), start=first.runs)
    assert more.found.cost <= first.found.cost + 1e-3


def test_ctrl_c_keeps_the_best_so_far():
    def interrupt(stage, done):
        raise KeyboardInterrupt

    problem = Problem(*random_pieces(0, buses=30, trips=8))
    duties = cut_duties(problem, Effort(seconds=60), progress=interrupt)
    assert duties.found.ended_by == "interrupt"
    assert sorted(sum(duties.runs, ())) == list(range(len(problem.pieces)))
    assert not any(duty.breaches for duty in duties.by_name.values())
