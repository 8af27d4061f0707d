"""Run a study's cells. Each finished part is kept under a hash of all that went into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stovsp.errors import NoSolutionError
from stovsp.learning.bound_report import BoundReport
from stovsp.policy.assessment import assess_model
from stovsp.policy.misfit import warn_of_misfit
from stovsp.policy.model import Model
from stovsp.policy.training import train
from stovsp.problem.day import Day
from stovsp.sources.files.documents import read_model
from stovsp.study.comparison import Comparison, compare
from stovsp.study.scoring import Trial
from stovsp.study.store import Store
from stovsp.study.studies.days import content_hash, foreseen, located, study_days
from stovsp.study.studies.design import Cell, Study
from stovsp.workers.pool import Workers

Progress = Callable[[str, float], None]

_OF_DAYS = {"days", "split", "city", "rules", "seed"}


@dataclass(frozen=True, eq=False)
class CellResult:
    """With a `fault`, no model could be made, and the comparison is empty."""

    cell: Cell
    model: Model | None
    comparison: Comparison
    fault: str = ""
    bounds: Sequence[BoundReport] = ()  # one for each repeat

    @property
    def policy(self) -> str:
        """The one that is set against the rest."""
        return next((score.policy for score in self.comparison.scores), "")

    @property
    def obstacle(self) -> str:
        """Why that policy has no schedule for some test day, if it has none."""
        ours = (score for score in self.comparison.scores if score.policy == self.policy)
        return self.fault or next((score.fault for score in ours if score.fault), "")


@dataclass(frozen=True)
class Runner:
    """`folder` holds the study file, and `store` the finished parts."""

    folder: Path
    store: Store
    workers: Workers
    progress: Progress
    _models: dict[str, Model] = field(default_factory=dict)

    def run(self, cell: Cell, label: str) -> CellResult:
        try:
            model = self._model(cell, label)
        except NoSolutionError as error:
            if not cell.setting:
                raise
            return CellResult(cell, None, Comparison([]), str(error))
        study = cell.study
        inputs = [
            self._inputs(study, {*_OF_DAYS, "stress", "policies", "operations", "time_limit"}),
            model and model.model_dump(mode="json"),
            cell.retrained,
        ]

        def score() -> Comparison:
            self.progress(f"{label}comparing", 0)
            days = self.test_days(cell, model)
            trial = Trial(
                days, model, study.policies, study.seed, study.operations,
                time_limit=study.time_limit,
            )  # fmt: skip
            return compare(
                trial if cell.retrained else replace(trial, stress=study.stress), self.workers
            )

        comparison = self.store.kept("scores", inputs, Comparison, score)
        possible = model and study.bound and all(each.figures for each in comparison.scores)
        repeats = range(study.bound.repeats if study.bound and possible else 0)
        return CellResult(
            cell, model, comparison, "", [self._bound_report(cell, r, label) for r in repeats]
        )

    def _bound_report(self, cell: Cell, repeat: int, label: str) -> BoundReport:
        """Repeats train on other days, and share the test days."""
        study, trained_as = (
            cell.study,
            cell.trained_as.changed({"seed": cell.trained_as.seed + 1000 * repeat}),
        )
        model, settings = self._model(replace(cell, trained_as=trained_as), label), study.bound
        assert model is not None and settings is not None
        inputs = [
            self._inputs(study, {*_OF_DAYS, "bound", "stress"}),
            model.model_dump(mode="json"),
        ]

        def measure() -> BoundReport:
            self.progress(f"{label}error terms", 0)
            known, fresh = self._days(cell, trained_as, False, model), self.test_days(cell, model)
            return assess_model(model, known, fresh, settings, study.seed, self.workers)

        return self.store.kept("trust", inputs, BoundReport, measure)

    def test_days(self, cell: Cell, model: Model | None) -> list[Day]:
        days = self._days(cell, cell.study, True, model)
        for day in days:
            warn_of_misfit(day, model)
        return days

    def _days(self, cell: Cell, study: Study, testing: bool, model: Model | None) -> list[Day]:
        days = study_days(study, self.folder, testing, model)
        return [foreseen(day, study.stress, study.seed) for day in days] if cell.retrained else days

    def _model(self, cell: Cell, label: str) -> Model | None:
        study = cell.trained_as
        if study.model:
            path = Path("city") if study.model == "city" else located(self.folder, study.model)
            return self._distinct(read_model(path))
        if study.split.train == 0 and "learned" not in study.policies:
            return None
        inputs = self._inputs(study, {*_OF_DAYS, "training", *["stress"] * cell.retrained})
        inputs["split"].pop("test")
        inputs["days"].pop("test_tasks")
        settings = study.training_settings
        inputs["operations"] = settings.operations.given()

        def watch(stage: str, done: float, so_far: Model | None) -> None:
            self.progress(label + stage, done)

        model = self.store.kept(
            "model",
            inputs,
            Model,
            lambda: train(self._days(cell, study, False, None), settings, self.workers, watch),
        )
        return self._distinct(model)

    def _distinct(self, model: Model) -> Model:
        """Points with the same model share one object, so a misfit is told once."""
        return self._models.setdefault(model.model_dump_json(), model)

    def _inputs(self, study: Study, keys: set[str]) -> dict[str, Any]:
        inputs = study.model_dump(mode="json", include=keys)
        # A rule set to its default still overrides a day's own, so only those given count.
        return inputs | {"rules": study.rules.given(), "files": content_hash(study, self.folder)}
