"""Train a model, and see how it compares."""

from collections.abc import Callable, Sequence
from pathlib import Path

from stovsp.api.inputs import DaysLike, ModelLike, PathLike, RulesLike, as_days, as_model, at_least
from stovsp.policy import training
from stovsp.policy.model import Model, Training
from stovsp.sources import documents
from stovsp.sources.writer import check_writable
from stovsp.study import comparison
from stovsp.study.comparison import Comparison
from stovsp.study.scoring import Trial
from stovsp.workers.pool import Workers

Progress = Callable[[str, float], None]


def read_model(path: PathLike) -> Model:
    return documents.read_model(Path(path))


def train(
    days: DaysLike,
    *,
    out: PathLike | None = None,
    rules: RulesLike = None,
    method: str = "cma",
    lam: float | None = None,
    budget: int | None = None,
    score: str | None = None,
    context: Sequence[str] = (),
    seed: int = 0,
    workers: int = 1,
    progress: Progress | None = None,
) -> Model:
    """Learn arc weights, tune the baselines and, from history, fit the delay model.

    `lam` is the noise λ, chosen on validation days if not given. `budget` counts oracle calls.
    On KeyboardInterrupt the best model so far goes to `out` before the interrupt goes on.
    """
    given = {"method": method, "lam": lam, "budget": budget, "score": score, "context": context}
    settings = Training.parse(given | {"seed": seed}, "train")
    if out is not None:
        check_writable(Path(out))
    best: Model | None = None

    def watch(stage: str, done: float, so_far: Model | None) -> None:
        nonlocal best
        best = so_far or best
        if progress:
            progress(stage, done)

    try:
        model = training.train(as_days(days, None, rules), settings, Workers(workers), watch)
    except KeyboardInterrupt:
        if out is None or best is None:
            raise
        documents.write_model(best, Path(out))
        raise KeyboardInterrupt(f"the best model so far is in {out}") from None
    if out is not None:
        documents.write_model(model, Path(out))
    return model


def compare(
    days: DaysLike,
    model: ModelLike | None = None,
    policies: Sequence[str] = (),
    *,
    rules: RulesLike = None,
    seed: int = 0,
    workers: int = 1,
) -> Comparison:
    """Set the first policy against each other one, day by day. By default: all that apply."""
    at_least(0, seed=seed)
    trained = as_model(model)
    trial = Trial(as_days(days, trained, rules), trained, policies, seed)
    return comparison.compare(trial, Workers(workers))
