"""Back-test on history, and write what was found."""

import datetime
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from stovsp.api.inputs import DaysLike, PathLike, RulesLike, as_days, as_paths, at_least, whose
from stovsp.api.models import Progress
from stovsp.api.study_files import StudyResult, save_schedule, versions, write_results
from stovsp.errors import InputError, NoSolutionError
from stovsp.guard import guarded
from stovsp.policy.model import Training
from stovsp.problem.operations import Operations
from stovsp.report.backtests import words
from stovsp.report.backtests.page import backtest_page, sweep_part
from stovsp.report.page import Part
from stovsp.sources.files.documents import FORMAT, write_model
from stovsp.sources.files.reader import reading_errors
from stovsp.sources.files.times import parse_date
from stovsp.sources.files.writer import check_writable, sole_writer
from stovsp.study.backtests.periods import Calendar, periods
from stovsp.study.backtests.record import claim
from stovsp.study.backtests.results import Results, gather, pooled
from stovsp.study.backtests.walk import Backtest, Refit
from stovsp.study.contrast import Contrast
from stovsp.study.figures import KNOCK_ON
from stovsp.study.store import Store
from stovsp.study.studies.days import named_days
from stovsp.study.studies.design import Cell, value_label
from stovsp.study.studies.running import Runner
from stovsp.study.table import FOR_INTERVALS, Section
from stovsp.workers.pool import Workers


@guarded
def backtest(
    days: DaysLike,
    start: datetime.date | str,
    out: PathLike = "out/backtest",
    *,
    until: datetime.date | str | None = None,
    refit_every: int = 14,
    window: int | None = None,
    policies: Sequence[str] = (),
    rules: RulesLike = None,
    operations: RulesLike = None,
    budget: int | None = None,
    context: Sequence[str] = (),
    time_limit: float | None = None,
    overwrite: bool = False,
    name: str | None = None,
    seed: int = 0,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Plan each of `days` from the date `start` with a model of earlier days, and replay the plan.

    - `until`: the last date to test; by default the last there is.
    - `refit_every`: the calendar days for which one model, and its tuned baselines, serve.
    - `window`: the calendar days before a refit that it learns from; by default all.
    - `policies`: the first is set against the rest; by default "learned" against all that apply.
    - `budget`: the most oracle calls in each refit. `time_limit`: the seconds for each search.
    - `context`: what the models learn from besides, as in `train`.
    - `operations`: under which the plans run. Each refit also trains any dispatcher.
    - `overwrite`: go on even if `out` holds a back-test with other settings or other records.
    - `name`: whose records these are, for the page's title. By default, their operator or folder.

    Returns `results` (a row for each date, kind of scoring and policy), `summary`, and the path of
    the `report`. They are written in `out`, with the models and schedules, and finished parts
    there are reused. See `help(stovsp)` for the rest.
    """
    at_least(0, seed=seed, time_limit=time_limit)
    dates = {"from": start, "until": until}
    given = {k: parse_date(v, k) if isinstance(v, str) else v for k, v in dates.items()}
    calendar = Calendar.parse(given | {"refit_every": refit_every, "window": window}, "backtest")
    control = Operations.parse(operations or {}, "operations")
    training = Training.parse({"budget": budget, "context": context, "seed": seed}, "backtest")
    training = training.with_dispatch_of(control)
    folder, named = Path(out), [policies] if isinstance(policies, str) else list(policies)
    check_writable(folder / "report.html")
    store = Store(folder / "cells")
    parts = periods(as_days(days, None, rules), calendar)
    if budget is None and all(day.rules.holds_today for part in parts for day in part.days):
        training = training.changed({"method": "delays"})  # such plans use no weights
    test = Backtest(training, named, seed, time_limit, store, Workers(workers, cluster), control)
    test.check(parts)
    settings: dict[str, Any] = {"backtest": calendar.given(), "training": training.given()}
    settings |= {"policies": named, "time_limit": time_limit}
    settings |= {"operations": control.given()} if control.active else {}
    name = name or whose(days, [day for part in parts for day in part.days])
    with sole_writer(folder):
        claim(store, settings, parts, overwrite)
        refits = test.run(parts, progress or (lambda *_: None))
        results = gather(refits)
        title = f"Back-test{f' of {name}' * bool(name)}, {words.span(results)}"
        return _write_backtest(folder, refits, results, title, settings, seed)


def pool_backtests(folders: PathLike | Iterable[PathLike]) -> dict[str, Any]:
    """Sum by date the finished back-tests of several operations, which are in `folders`.

    Returns the `finding` and `scored_on` of a back-test's summary, for the `dates` that all have.
    """
    tables = {}
    for folder in as_paths(folders):
        with reading_errors(path := (folder / "results.csv").resolve()):
            table = tables[str(path.parent)] = pd.read_csv(path)
        if FOR_INTERVALS[KNOCK_ON] not in table:
            raise InputError(f"{path}: is not the table of a back-test")
    results = pooled(tables)
    dates = sorted(set(results.table["date"]))
    finding = words.finding(results).lines
    summary = {"finding": finding, "scored_on": _scored_on(results), "dates": dates}
    return to_jsonable_python(summary)


def backtest_study(cells: Sequence[Cell], runner: Runner, folder: Path) -> StudyResult:
    """A study with a table `[backtest]`. Each point of a sweep is a whole back-test."""

    def run(cell: Cell) -> list[Refit]:
        study = cell.study
        assert study.backtest is not None
        label = f"{cells.index(cell) + 1} of {len(cells)}, " if len(cells) > 1 else ""
        test = Backtest(
            study.training_settings, study.policies, study.seed, study.time_limit, runner.store,
            runner.workers, study.operations,
        )  # fmt: skip
        parts = periods(named_days(study, runner.folder, None), study.backtest)
        return test.run(parts, lambda stage, done: runner.progress(label + stage, done))

    study, refits, sweeps, points = cells[0].study, run(cells[0]), [], []
    for setting, swept in groupby(cells[1:], lambda cell: cell.setting):
        rows: list[tuple[str, Section | str]] = []
        for cell in swept:
            value, point = value_label(cell.value), {"setting": setting, "value": cell.value}
            try:
                found = run(cell)
            except NoSolutionError as error:
                rows.append((value, str(error)))
                points.append(point | {"fault": str(error)})
                continue
            title, results = f"{study.title}: {setting} = {value}", gather(found)
            where = folder / "points" / cell.file_name
            _write_backtest(where, found, results, title, cell.study.given(), study.seed)
            rows.append((value, list(results.sections.values())[-1]))
            points.append(point | {"scored_on": _scored_on(results)})
        sweeps.append(sweep_part(setting, rows))
    return _write_backtest(
        folder, refits, gather(refits), study.title, study.given(), study.seed, sweeps, points
    )


def _write_backtest(
    folder: Path,
    refits: Sequence[Refit],
    results: Results,
    title: str,
    settings: dict[str, Any],
    seed: int,
    more: Sequence[Part] = (),
    points: Sequence[dict[str, Any]] = (),
) -> StudyResult:
    """`more` are further parts for the page, and `points` the summaries of a sweep."""
    outdated = _written_before(folder)
    for refit in refits:
        model, kept = refit.model(), {s.day: s for s in refit.scores if s.vehicle_ids}
        write_model(model, folder / "models" / f"{refit.period.name}.json")
        for day in refit.period.days:
            save_schedule(replace(day), kept[day.name], model, seed, folder)
    finding, control = words.finding(results).lines, Operations(**settings.get("operations", {}))
    summary = {"format": FORMAT, "title": title, "finding": finding, "seed": seed}
    summary |= {"settings": settings, "versions": versions(), **_summary(refits, results, control)}
    summary = to_jsonable_python(summary | ({"points": points} if points else {}))
    written = write_results(folder, results.table, summary, backtest_page(results, summary, more))
    for path in outdated - _written_before(folder):
        path.unlink(missing_ok=True)
    return written


def _written_before(folder: Path) -> set[Path]:
    """The models and schedules that the summary in `folder` lists. No other file is ours."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        summary = json.loads((folder / "summary.json").read_bytes())
        names = [f"models/{refit['from']}.json" for refit in summary["refits"]]
        names += [f"schedules/{date}.csv" for date in summary["dates"]]
        return {folder / name for name in names if re.fullmatch(r"\w+/[\d-]+\.\w+", name)}
    return set()


def _summary(refits: Sequence[Refit], results: Results, control: Operations) -> dict[str, Any]:
    parts = [refit.period for refit in refits]
    return {
        "policy": results.policy,
        "rules": parts[0].days[0].rules.in_force(),
        "scored_on": _scored_on(results),
        "forecast": results.calibration and asdict(results.calibration),
        "refits": [
            {"from": part.name, "until": part.days[-1].name, "days": len(part.days)}
            | {"earlier_from": part.earlier[0].name, "earlier_until": part.earlier[-1].name}
            | {"earlier_days": len(part.earlier)}
            for part in parts
        ],
        "dates": [day.name for part in parts for day in part.days],
        "notes": words.notes(results, parts, control),
    }


def _scored_on(results: Results) -> dict[str, Any]:
    return {
        str(kind): {
            "days": section.days,
            "means": section.means,
            "best_baseline": results.best_baseline(kind),
            "savings": {rival: _saving(rival, each) for rival, each in section.rivals.items()},
        }
        for kind, section in results.sections.items()
    }


def _saving(rival: str, contrast: Contrast) -> dict[str, Any]:
    percent = contrast.percent(KNOCK_ON)
    return {
        "rival": rival,
        "minutes": contrast.saved,
        "percent": percent and percent.scaled(-1),
        "days_better": contrast.days_better(KNOCK_ON),
        "days_worse": {name: contrast.days_worse(name) for name in contrast.judged},
        "worse": contrast.worse,
    }
