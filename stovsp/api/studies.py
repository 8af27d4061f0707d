"""Run a study file and write its results."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from stovsp.api.backtests import backtest_study
from stovsp.api.inputs import PathLike
from stovsp.api.models import Progress
from stovsp.api.study_files import StudyResult, save_schedule, versions, write_results
from stovsp.report.studies.page import study_page
from stovsp.sources.files.documents import FORMAT, write_model
from stovsp.sources.files.guard import guarding_inputs
from stovsp.sources.files.shipped import copy_shipped
from stovsp.sources.files.writer import check_writable
from stovsp.study.repeats import timetable_key
from stovsp.study.store import Store
from stovsp.study.studies.design import Study, cells, read_study
from stovsp.study.studies.findings import finding, generalisation_rate, results_table
from stovsp.study.studies.frontier import frontier, purchases
from stovsp.study.studies.running import CellResult, Runner
from stovsp.study.studies.step_words import value_label
from stovsp.study.studies.steps import sweeps
from stovsp.workers.pool import Workers


def init(folder: PathLike) -> list[Path]:
    """Write the sample data and the commented studies into `folder`, and return their paths."""
    return copy_shipped(Path(folder))


@guarding_inputs()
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
    if study.backtest:
        return backtest_study(todo, runner, folder)
    results = [
        runner.run(cell, f"{i} of {len(todo)}: " if len(todo) > 1 else "")
        for i, cell in enumerate(todo, start=1)
    ]
    base = results[0]
    for result in results:
        if result.model and (result is base or result.cell.retrained):
            name = f"{result.cell.setting}={value_label(result.cell.value)}"
            name = "model" if result is base else re.sub(r"[^\w.=-]+", "_", name)[:120]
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
    fleet, rate = frontier(results), generalisation_rate(results)
    summary = {
        "format": FORMAT,
        "title": study.title,
        "finding": finding(results).lines,
        "seed": study.seed,
        "settings": study.given(),
        "versions": versions(),
        "frontier": fleet and asdict(fleet),
        "allowances": [asdict(each) for each in purchases(results)],
        "sweeps": [each.to_dict() for each in sweeps(results)],
        "generalisation_rate": rate and asdict(rate),
        "cells": [
            {"setting": r.cell.setting, "value": r.cell.value, "retrained": r.cell.retrained}
            | ({"fault": r.fault} if r.fault else r.comparison.to_dict())
            | ({"bound": [report.to_dict() for report in r.bounds]} if r.bounds else {})
            for r in results
        ],
    }
    return to_jsonable_python(summary)
