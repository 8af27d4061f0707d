"""Run a study file and write its results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from stovsp.api.backtests import backtest_study
from stovsp.api.inputs import PathLike
from stovsp.api.models import Progress
from stovsp.api.study_files import StudyResult, save_schedule, versions, write_results
from stovsp.guard import guarded
from stovsp.report.comparison import comparison_dict, price
from stovsp.report.studies.finding import finding
from stovsp.report.studies.page import study_page
from stovsp.sources.files.documents import FORMAT, write_model
from stovsp.sources.files.shipped import copy_shipped
from stovsp.sources.files.writer import check_writable, sole_writer
from stovsp.study.figures import KNOCK_ON
from stovsp.study.repeats import timetable_key
from stovsp.study.store import Store
from stovsp.study.studies.design import Cell, Study, cells, read_study
from stovsp.study.studies.findings import frontier, generalisation_rate, results_table
from stovsp.study.studies.running import CellResult, Runner
from stovsp.study.studies.steps import Point, Steps, beside, sweeps
from stovsp.workers.pool import Workers


def init(folder: PathLike) -> list[Path]:
    """Write the sample data and the commented studies into `folder`, and return their paths."""
    return copy_shipped(Path(folder))


@guarded
def run_study(
    file: PathLike,
    out: PathLike | None = None,
    *,
    seed: int | None = None,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Run the study in the TOML `file`, and return its `results`, `summary` and `report`.

    They are written in `out`, by default `out/` and the file's name, where finished parts are
    reused. `seed` overrides the file's. See `help(stovsp)` for the rest.
    """
    path = Path(file)
    folder = Path("out", path.stem) if out is None else Path(out)
    study = read_study(path, seed)
    todo = cells(study, str(path))
    check_writable(folder / "report.html")
    runner = Runner(
        path.parent,
        Store(folder / "cells"),
        Workers(workers, cluster),
        progress or (lambda *_: None),
    )
    with sole_writer(folder):
        if study.backtest:
            return backtest_study(todo, runner, folder)
        return _run_cells(study, todo, runner, path, folder)


def _run_cells(
    study: Study, todo: Sequence[Cell], runner: Runner, path: Path, folder: Path
) -> StudyResult:
    results = [
        runner.run(cell, f"{i} of {len(todo)}: " if len(todo) > 1 else "")
        for i, cell in enumerate(todo, start=1)
    ]
    base = results[0]
    for result in results:
        if result.model and (result is base or result.cell.retrained):
            name = "model" if result is base else result.cell.file_name
            write_model(result.model, folder / "models" / f"{name}.json")
    days, plans = runner.test_days(base.cell, base.model), []
    kept = {(s.day, s.timetable): s for s in base.comparison.scores if s.vehicle_ids}
    for day in days:
        if score := kept.get((day.name, timetable_key(day))):  # else the page says that it has none
            plans.append(save_schedule(day, score, base.model, study.seed, folder))
    summary = _summary(study, results)
    shown = min(plans, key=lambda plan: abs(len(plan.day.tasks) - 100), default=None)
    example = (shown.day, shown.schedule) if shown else None
    page = study_page(results, days, example, summary, path.name, path.read_text("utf-8"))
    return write_results(folder, results_table(results), summary, page)


def _summary(study: Study, results: list[CellResult]) -> dict[str, Any]:
    swept = sweeps(results)
    summary = {
        "format": FORMAT,
        "title": study.title,
        "finding": finding(results).lines,
        "seed": study.seed,
        "settings": study.given(),
        "versions": versions(),
        "frontier": frontier(results),
        "allowances": [_allowance(each) for each in swept if each.with_today],
        "sweeps": [_sweep(each) for each in swept],
        "generalisation_rate": generalisation_rate(results),
        "cells": [
            {"setting": r.cell.setting, "value": r.cell.value, "retrained": r.cell.retrained}
            | ({"fault": r.fault} if r.fault else comparison_dict(r.comparison))
            | ({"bound": [report.to_dict() for report in r.bounds]} if r.bounds else {})
            for r in results
        ],
    }
    return to_jsonable_python(summary)


def _sweep(steps: Steps) -> dict[str, Any]:
    def step(point: Point) -> dict[str, Any]:
        before = steps.before(point) if point.means else None
        return {
            "value": point.value,
            "obstacle": point.result.obstacle,
            "before": before and before.value,
            "saved_by_step": before and point.against(before).saved,
            "saved_since_start": steps.saved(point),
            "saved_against_today": point.against_today and point.against_today.saved,
        }

    start = steps.start and steps.start.value
    return {"setting": steps.setting, "start": start, "steps": list(map(step, steps.points))}


def _allowance(steps: Steps) -> dict[str, Any]:
    """Each step's limit, what the plan uses of it, and the knock-on minutes a day that it saves.

    `saved` is against today, and `bought` against the plan with no allowance on this limit.
    """
    limit, known = steps.limit, steps.with_today
    assert known is not None
    from_zero = steps.start in steps.points and steps.start.amount == 0

    def step(point: Point) -> dict[str, Any]:
        return {
            "allowance": point.result.cell.study.rules.allow[limit],
            "most": steps.most(point),
            "obstacle": point.result.obstacle,
            "used": point.means.get(limit),
            "saved": point.against_today and point.against_today.saved,
            "bought": steps.saved(point) if from_zero else None,
            "worse": price(point.section, known.policy) if point.section else "",
        }

    return {
        "limit": limit,
        "policy": known.policy,
        "beside": beside(steps.points[0].result),
        "today": known.means[known.today][limit],
        "todays_knock_on": known.means[known.today][KNOCK_ON],
        "steps": list(map(step, steps.points)),
        "scored_on": known.scored_on,
        "intervals_cover": known.intervals_cover,
    }
