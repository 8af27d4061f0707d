"""Train a model, and see how it compares."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from stovsp.api.comparisons import ComparisonResult
from stovsp.api.inputs import DaysLike, ModelLike, PathLike, RulesLike, as_days, as_model, at_least
from stovsp.api.schedules import ScheduleLike, as_schedule
from stovsp.errors import InputError
from stovsp.guard import files_read, guarded
from stovsp.learning.bound_report import BoundReport
from stovsp.policy import training
from stovsp.policy.assessment import Assessment, assess_model
from stovsp.policy.model import Model, Training
from stovsp.problem.operations import Operations
from stovsp.sources.files import documents
from stovsp.sources.files.writer import check_writable
from stovsp.study import comparison
from stovsp.study.repeats import distinct_days, timetable_key
from stovsp.study.scoring import Trial
from stovsp.study.staffing import refuse_work_rules
from stovsp.workers.pool import Workers

log = logging.getLogger(__name__)

Progress = Callable[[str, float], None]


def read_model(path: PathLike) -> Model:
    """Return the model stored at `path`, or for "city" the one shipped for the benchmark city."""
    return documents.read_model(Path(path))


@guarded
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
    imitate: str | Sequence[ScheduleLike] | None = None,
    require: str | Sequence[str] = (),
    confidence: float = 0.95,
    certificate: str = "betting",
    engine: str = "kernel",
    operations: RulesLike = None,
    dispatch: str | None = None,
    seed: int = 0,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Model:
    """Return a model of `days`: weights, tuned baselines and, from history, a delay model.

    - `method`: "cma", "gradient", "ksos", or "imitation" of `imitate`, which is a policy's name or
      a schedule for each day. "delays" fits the delay model alone, in seconds.
    - `lam`: the noise λ on prices, in units of cost; by default chosen on validation days.
    - `budget`: the most oracle calls; by default it falls as the days grow.
    - `score`: train on the days' "outcomes", or on "draws" of the delay model.
    - `context`: columns of the tasks, or entries of a day's context, to learn from.
    - `require`: limits such as "on_time_share >= 0.9", tested by `certificate` at `confidence`.
      If one fails, NoSolutionError is raised and nothing is written.
    - `engine`: "kernel", or the far slower "simpy", which any other `operations` imply.
    - `dispatch`: the operation of that name. With it, the dispatchers "forecast" and "scenarios"
      are tuned too, and with "learned" that one's weights are learned.

    On KeyboardInterrupt, the best model so far goes to `out`. See `help(stovsp)` for the rest.
    """
    given: dict[str, object] = {
        "method": method,
        "lam": lam,
        "budget": budget,
        "score": score,
        "context": context,
    }
    given |= {"confidence": confidence, "certificate": certificate, "seed": seed}
    given["operations"] = dict(operations or {}) | ({"dispatch": dispatch} if dispatch else {})
    given["engine"] = engine
    given["require"] = [require] if isinstance(require, str) else require
    given["imitate"] = imitate if isinstance(imitate, str) else None
    settings, read, targets = Training.parse(given, "train"), as_days(days, None, rules), []
    refuse_work_rules("train", *read)
    if imitate is not None and not isinstance(imitate, str):
        if len(imitate) != len(read):
            raise InputError(f"there are {len(imitate)} schedules to imitate for {len(read)} days")
        pairs = zip(read, imitate, strict=True)
        targets = [as_schedule(each, day) for day, each in pairs]
        for day in (day for day, each in zip(read, targets, strict=True) if each.replanned):
            raise InputError(
                f"{day.name}: the schedule to imitate has tasks that are cancelled or marked "
                "leaves_late, which no plan can have. Give the morning's schedule"
            )
    elif not settings.require:  # a safety test refuses a day given twice
        read = distinct_days(read)
    if out is not None:
        check_writable(Path(out))
    best: Model | None = None

    def watch(stage: str, done: float, so_far: Model | None) -> None:
        nonlocal best
        best = so_far or best
        if progress:
            progress(stage, done)

    try:
        model = training.train(read, settings, Workers(workers, cluster), watch, targets)
    except KeyboardInterrupt:
        if out is None or best is None:
            raise
        documents.write_model(best, Path(out))
        raise KeyboardInterrupt(f"the best model so far is in {out}") from None
    if out is not None:
        documents.write_model(model, Path(out))
    return model.made_from(files_read())


@guarded
def compare(
    days: DaysLike,
    model: ModelLike | None = None,
    policies: Sequence[str] = (),
    *,
    rules: RulesLike = None,
    operations: RulesLike = None,
    time_limit: float | None = None,
    seed: int = 0,
    workers: int = 1,
) -> ComparisonResult:
    """Plan and score `days` with each of `policies`, by default all that apply to the `model`.

    The result sets the first policy against each other one, with 95% intervals. Its `to_frame()`
    has a row for each policy, and `by_day()` for each day too. `time_limit` is the seconds for
    each search, 60 by default. See `help(stovsp)` for the rest.
    """
    at_least(0, seed=seed, time_limit=time_limit)
    trained = as_model(model)
    trial = Trial(
        distinct_days(as_days(days, trained, rules)),
        trained,
        policies,
        seed,
        Operations.parse(operations or {}, "operations"),
        time_limit=time_limit,
    )
    return ComparisonResult(comparison.compare(trial, Workers(workers)))


def bound(
    model: ModelLike,
    train: DaysLike,
    test: DaysLike,
    *,
    rules: RulesLike = None,
    baseline: str | None = None,
    certificate: str = "betting",
    confidence: float = 0.95,
    epsilon: float = 0.0,
    budget: int | None = None,
    time_limit: float = 120,
    seed: int = 0,
    workers: int = 1,
) -> BoundReport:
    """Split the gap between the `model`'s cost per task and a proven lower bound into four terms.

    Where limits make a search follow the flow, the cost is that of the plan that `schedule` makes,
    and a fifth term, "limits", is what it adds to the flow's.

    `train` are the days that it was trained on, and `test` fresh ones. Its saving over `baseline`,
    by default the strongest, is certified by `certificate` at `confidence`. `epsilon` is the noise
    on prices when it is deployed, `budget` the oracle calls of a new search, and `time_limit` the
    seconds for all lower bounds. See `help(stovsp)` for the rest. The result has `to_dict()`.
    """
    at_least(0, seed=seed)
    given = {"baseline": baseline, "certificate": certificate, "confidence": confidence}
    settings = Assessment.parse(
        given | {"epsilon": epsilon, "budget": budget, "time_limit": time_limit}, "bound"
    )
    trained = model if isinstance(model, Model) else read_model(model)
    known, fresh = (distinct_days(as_days(days, trained, rules)) for days in (train, test))
    refuse_work_rules("bound", *known, *fresh)
    if len(fresh) > 1 and len(set(map(timetable_key, fresh))) == 1:
        log.warning("the test days share one timetable, so the intervals hold for it alone")
    return assess_model(trained, known, fresh, settings, seed, Workers(workers))
