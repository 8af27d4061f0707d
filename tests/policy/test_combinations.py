"""Features in any combination, through every command that plans.

Each gives a plan that a check of its own accepts, or a refusal that names the cause.
"""

import datetime
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.problem.resources import HELD
from stovsp.problem.scenarios import Kind
from stovsp.sources.files.day_writer import write_days
from stovsp.sources.files.documents import write_model
from stovsp.study.backtests.periods import FEWEST_EARLIER
from tests.driving import bus_day, used_by, with_batteries, with_garages
from tests.studies import study_file

FEATURES = {
    "pull_in_after": lambda day: day.with_rules(pull_in_after=45),
    "min_turn": lambda day: day.with_rules(min_turn=1),
    "depots": lambda day: with_garages(day, places=3),
    "battery": lambda day: with_batteries(day, kwh=75),
    "max_block_hours": lambda day: day.with_rules(max_block_hours=3),
    "max_vehicles": lambda day: day.with_rules(max_vehicles=5),
    "forbidden": lambda day: replace(day, forbidden=(("t0-1", "t0-2"),)),
    "no_worse": lambda day: day.with_rules(allow={"route_changes": "2", "blocks": "1"}),
    "retime": lambda day: day.with_rules(retime=2),
    "like_today": lambda day: day.with_rules(like_today=True),
}
# What a refusal may name besides the features themselves.
CAUSES = (*HELD, "vehicles are needed", "plugs", "shifts")


@cache
def model():
    return stovsp.train([bus_day(100 + n) for n in range(3)], budget=60)


def combination(seed):
    """Each feature is in about four days of ten."""
    rng = np.random.default_rng(seed)
    names = [name for name in FEATURES if rng.random() < 0.4]
    day = bus_day(seed, trips=4, date=datetime.date(2026, 3, 2))
    for name in names:
        day = FEATURES[name](day)
    return day, names


def accepted(day, frame):
    """The figures of a plan that keeps every limit of its day."""
    used, rules = used_by(day, frame), day.rules
    assert used["longest_block_hours"] <= (rules.max_block_hours or np.inf) + 1e-6
    assert used["vehicles"] <= (rules.max_vehicles or np.inf)
    if rules.holds_today:
        today = stovsp.check(day.with_rules(max_vehicles=None))
        for name in HELD:
            assert used[name] <= today[f"current_{name}"] + float(rules.allow.get(name, 0)) + 0.01
    return used


def schedule(day, policy=None, polish=False):
    plan = stovsp.schedule(day, model(), policy, polish=polish)
    used = accepted(day, plan.to_frame())
    result = stovsp.evaluate(day, plan)
    assert not result.breaches and plan.stages[-1] == "check"
    if day.rules.in_blocks:
        assert {name: result.figures[name] for name in HELD} == pytest.approx(used)
    assert ("exact" in plan.policy) == ("exact" in plan.stages)
    assert ("polished" in plan.policy) == ("polish" in plan.stages)
    assert ("retime" in plan.stages) == bool(day.rules.retime)
    return plan, result.figures


def other_policies(day):
    schedule(day, "exact")
    schedule(day, "buffer", polish=True)


def season(day):
    later = replace(day, name="later", tasks=replace(day.tasks, end=day.tasks.end - 1))
    days = [day, later.with_rules(date=datetime.date(2026, 3, 3))]
    for each, plan in zip(days, stovsp.schedule_season(days, model()).plans, strict=True):
        accepted(each, plan.to_frame())


def compare(day):
    _, figures = schedule(day)
    row = stovsp.compare(day, model(), ["learned", "current"]).to_frame().iloc[0]
    assert (row["cost"], row["vehicles"]) == pytest.approx((figures["cost"], figures["vehicles"]))


def explain(day):
    plan, _ = schedule(day)
    for u in (1, 6):
        after = plan.schedule.following[u]
        why = stovsp.explain(day, day.tasks.ids[u], model(), alternatives=1)
        assert why.choices[0].task == (None if after < 0 else day.tasks.ids[after])
        assert not why.choices[0].breaks and (why.decided_by == "limit") == bool(why.limits)


def bound(day):
    report = stovsp.bound(model(), [day], [day], budget=10, baseline="current")
    assert report.measured.cost == pytest.approx(schedule(day)[1]["cost_per_task"])
    assert sum(report.to_dict()["terms"].values()) == pytest.approx(report.measured.total.mean)
    assert report.measured.total.mean >= -1e-9


def suggest(day):
    found = stovsp.suggest(day, model())
    held, broken = day.with_rules(no_worse=True), [each.rule for each in found.breaches]
    for numbers in (None, *([n] for n in found.numbered())):
        plan = found.accept(numbers)
        rules = pd.Series([each.rule for each in stovsp.evaluate(held, plan).breaches], dtype=str)
        assert all(count <= broken.count(rule) for rule, count in rules.value_counts().items())
        if not broken:
            accepted(held, plan.to_frame())


def written_as_scored(day, result):
    """The one schedule beside a result keeps the limits, and is the one that its table scored."""
    (path,) = (result.report.parent / "schedules").iterdir()
    used = accepted(day, pd.read_csv(path, keep_default_na=False))
    row = result.results.iloc[0]
    scored = stovsp.evaluate(day, path)
    assert not scored.breaches
    expected = {name: used[name] for name in (HELD if day.rules.in_blocks else ["vehicles"])}
    expected["knock_on_minutes"] = scored.figures["knock_on_minutes"]
    # A table has six decimals.
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def backtest(day):
    """Each scenario happens on a date of its own, and the last date is tested."""
    days = [
        replace(
            day.with_rules(date=datetime.date(2026, 3, 2 + n)),
            name=f"day-{n}",
            scenarios=None,
            outcomes=replace(day.scenarios.some(slice(n, n + 1)), source=Kind.OUTCOMES),
        )
        for n in range(FEWEST_EARLIER + 1)
    ]
    # However short a search is cut, its plan must keep the limits.
    options = {"policies": ["learned", "current"], "budget": 20, "time_limit": 1}
    written_as_scored(days[-1], stovsp.backtest(days, days[-1].rules.date, **options))


def study(day):
    (folder,) = write_days([day], Path("days"), overwrite=False)
    write_model(model(), Path("model.json"))
    text = 'model = "model.json"\npolicies = ["learned", "current"]\n[days]\nfolders = "days"'
    result = stovsp.run_study(study_file(Path(), text))
    if not result.results["possible"].iloc[0]:  # a study goes on where `schedule` would refuse
        stovsp.schedule(folder, model())
        pytest.fail("the study found no plan, though there is one")
    written_as_scored(day, result)


COMMANDS = [other_policies, season, compare, explain, bound, suggest] * 8 + [backtest, study] * 6


@pytest.mark.parametrize(("seed", "command"), list(enumerate(COMMANDS)))
def test_a_plan_is_accepted_or_the_refusal_names_its_cause(seed, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    day, names = combination(seed)
    try:
        command(day)
    except (stovsp.InputError, stovsp.NoSolutionError) as refusal:
        assert any(cause in str(refusal) for cause in (*names, *CAUSES)), refusal
        # Today's own blocks, cut where they must be, would do under any other combination.
        assert {"no_worse", "like_today", "max_vehicles", "retime"} & set(names), refusal
