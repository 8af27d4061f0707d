from dataclasses import replace

import numpy as np
import pytest

import stovsp
from stovsp import InputError, NoSolutionError
from stovsp.learning.certificates import upper_bound
from stovsp.policy.model import fingerprint

EASY = ("on_time_share >= 0.05", "cost <= 1.5 * buffer")


@pytest.fixture(scope="module", params=[10, 0], ids=["scenarios", "delay model"])
def days(request):
    return stovsp.generate(8, 40, request.param, 1, seed=2)


@pytest.fixture(scope="module")
def few_days():
    return stovsp.generate(8, 10, 10, 5, seed=2)


@pytest.fixture(scope="module")
def model(days):
    return stovsp.train(days, require=EASY, budget=100)


def test_the_guarantees_are_about_the_policy_as_deployed(days, model):
    record = model.training
    safety = [day for day in days if day.name in record.safety_days.values()]
    assert (len(record.days), len(safety)) == (16, 24)
    assert not record.days.keys() & record.safety_days.keys()
    ours, theirs = (
        [stovsp.evaluate(d, stovsp.schedule(d, model, policy), model).figures for d in safety]
        for policy in ("learned", "buffer")
    )
    excesses = (
        [0.05 - day["on_time_share"] for day in ours],
        [a["cost"] - 1.5 * b["cost"] for a, b in zip(ours, theirs, strict=True)],
    )
    for text, found, excess in zip(EASY, record.guarantees, excesses, strict=True):
        limit = found.limit
        assert (limit.text, found.days, found.test) == (text, 24, "betting")
        assert found.mean == pytest.approx(np.mean(excess))
        bound = upper_bound(np.array(excess), limit.low, limit.high, 0.05, "betting")
        assert found.mean < found.bound == pytest.approx(bound)
        assert found.bound <= 0


def test_safety_days_enter_no_fit(days, model):
    others = stovsp.generate(9, 40, 10 * bool(days[0].scenarios), 1, seed=3)
    swapped = [
        replace(other, name=day.name) if fingerprint(day) in model.training.safety_days else day
        for day, other in zip(days, others, strict=True)
    ]
    again = stovsp.train(swapped, require=EASY, budget=100)
    assert again.model_dump(exclude={"training"}) == model.model_dump(exclude={"training"})
    for old, new in zip(model.training.guarantees, again.training.guarantees, strict=True):
        assert old.limit == new.limit
        assert old.mean != new.mean


def test_too_few_days_are_refused_before_any_work(few_days):
    stages = []
    with pytest.raises(NoSolutionError, match=r"41 safety days.* there are 6"):
        stovsp.train(few_days, require="on_time_share >= 0.9", progress=lambda *s: stages.append(s))
    assert not stages


@pytest.mark.parametrize(
    ("change", "text", "words"),
    [
        (list, "on_time_share >= 90", "at most 1"),
        (list, "knock_on <= 4", "did you mean 'knock_on_minutes'"),
        (lambda days: days * 2, "cost <= 1e6", "given twice"),
        (lambda days: [replace(d, outcomes=None) for d in days], "cost <= 1e6", "outcomes"),
    ],
)
def test_unusable_requests(few_days, change, text, words):
    with pytest.raises(InputError, match=words):
        stovsp.train(change(few_days), require=text, budget=100)


def test_an_interrupt_keeps_no_untested_model(few_days, tmp_path):
    def stop(stage, done):
        if stage == "safety test":
            raise KeyboardInterrupt

    settings = {"require": "cost <= 1e6", "certificate": "student", "budget": 100}
    with pytest.raises(KeyboardInterrupt):
        stovsp.train(few_days, out=tmp_path / "model.json", progress=stop, **settings)
    assert not list(tmp_path.iterdir())
