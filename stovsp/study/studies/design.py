"""A study file, and the cells that its sweeps spell out."""

import copy
import datetime
import json
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from stovsp.delays.stress import Stress
from stovsp.drivers.work_rules import WorkRules
from stovsp.errors import InputError, nearest
from stovsp.policy.assessment import Assessment
from stovsp.policy.model import Training
from stovsp.policy.planner import POLICIES
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.rules import ALLOWED, OF_DUTIES, Rules
from stovsp.problem.settings import Settings
from stovsp.sources.city.settings import City
from stovsp.sources.files.documents import read_document
from stovsp.sources.gtfs.days import TERMINAL_METRES
from stovsp.sources.gtfs.sites import Beside
from stovsp.study.backtests.periods import Calendar

ALLOW = "rules.allow."  # how the full name of an allowance begins
WORK_RULE = "rules.work_rule."

_one_or_more = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Names = Annotated[tuple[str, ...], _one_or_more]
Sizes = Annotated[tuple[Annotated[int, Field(ge=1)], ...], _one_or_more]


class Days(Settings):
    """One source: `tasks` to generate, day `folders`, `history` files, or a `gtfs` feed."""

    tasks: Sizes = ()
    test_tasks: Sizes = ()
    scenarios: int = Field(50, ge=0)
    outcomes: int = Field(200, ge=0)
    folders: Names = ()
    history: Names = ()
    feed: str | None = None
    carriers: Names = ()
    timezone: str | None = None
    keep: Names = ()
    types: str | None = None
    aircraft: bool = False
    gtfs: str | None = None
    dates: Annotated[tuple[datetime.date, ...], _one_or_more] = ()
    routes: Names = ()
    agencies: Names = ()
    modes: Names = ()
    terminal_metres: float = Field(TERMINAL_METRES, ge=0)
    travel: str | None = None
    depots: str | None = None
    chargers: str | None = None
    vehicle_types: str | None = None
    encoding: str = "utf-8"
    columns: dict[str, str] = Field({})
    date_order: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.tasks, self.folders, self.history, self.gtfs))) != 1:
            raise ValueError("give exactly one of tasks, folders, history and gtfs")
        if self.feed and not self.history:
            raise ValueError("feed goes with history; name a timetable alone as gtfs")
        if (self.types or self.aircraft) and not self.history:
            raise ValueError(f"{'types' if self.types else 'aircraft'} goes with history")
        if self.gtfs and not self.dates:
            raise ValueError("a gtfs feed needs dates")
        if self.beside and not self.gtfs:
            raise ValueError(
                f"{next(iter(self.beside))} goes with gtfs; a day's folder has its own"
            )
        return self

    @property
    def name(self) -> str:
        """Whose days these are, as far as the files tell."""
        files = (*self.folders, *self.history, *filter(None, [self.gtfs]))
        names = [Path(file).name.split(".")[0] for file in files]
        return ", ".join(names[:3]) + " and more" * (len(names) > 3) or "the generated city"

    @property
    def beside(self) -> dict[str, str]:
        return {f.name: path for f in fields(Beside) if (path := getattr(self, f.name))}

    @property
    def paths(self) -> tuple[str, ...]:
        single = filter(None, (self.gtfs, self.feed, self.types))
        return (*self.folders, *self.history, *single, *self.beside.values())


class Split(Settings):
    """The first `train` days are trained on, or those before `test_from`. By default, half.

    For generated days, `train` and `test` count the days of each size.
    """

    train: int | None = Field(None, ge=0)
    test: int | None = Field(None, ge=1)
    test_from: datetime.date | None = None


class Sweep(Settings):
    """`allow` moves today's limits at every point of this sweep, and nowhere else."""

    setting: str
    values: tuple[Any, ...] = Field(min_length=1)
    retrain: bool | None = None
    allow: dict[str, str] = Field({})


class Bound(Assessment):
    """Asks for error terms at each cell. `repeats` trains on that many sets of generated days."""

    repeats: int = Field(1, ge=1, le=100)


class Study(Settings):
    title: str = ""
    seed: int = Field(0, ge=0)
    policies: Names = ()
    model: str | None = None
    time_limit: float | None = Field(None, ge=0)
    bound: Bound | None = None
    backtest: Calendar | None = None
    days: Days
    split: Split = Split()
    city: City = City()
    rules: Rules = Rules()
    training: Training = Training()
    stress: Stress = Stress()
    operations: Operations = QUIET
    sweep: Annotated[tuple[Sweep, ...], _one_or_more] = ()

    @model_validator(mode="after")
    def _known_policies(self) -> Self:
        for policy in set(self.policies) - set(POLICIES):
            raise ValueError(f"unknown policy {policy!r}{nearest(policy, POLICIES)}")
        if self.bound and self.bound.repeats > 1 and (self.model or not self.days.tasks):
            raise ValueError("bound.repeats needs generated days, and a model trained in the study")
        return self

    @model_validator(mode="after")
    def _fit_for_backtest(self) -> Self:
        if self.backtest:
            if not (self.days.history or self.days.folders):
                raise ValueError("a back-test needs days.history or days.folders")
            for key in sorted({"model", "split", "bound", "stress"} & self.model_fields_set):
                raise ValueError(
                    f"a back-test trains its own models and replays real days, so it takes no {key}"
                )
        return self

    @property
    def training_settings(self) -> Training:
        """With the study's seed, its dispatcher, and its other operations where SimPy scores."""
        simulated = (
            {"operations": self.operations.given()} if self.training.engine == "simpy" else {}
        )
        training = self.training.changed({"seed": self.seed} | simulated | self.training.given())
        # One model serves every point of a sweep, so it must have each dispatcher that is swept.
        named = [each.get("dispatch") for each in self._swept_operations]
        name = "learned" if "learned" in named else next(filter(None, named), None)
        every = self.operations.model_dump(include={"dispatch_every"})
        return training.with_dispatch_of(Operations(dispatch=name, **every))

    @property
    def _swept_operations(self) -> list[dict[str, Any]]:
        found = [self.operations.given()]
        for sweep in self.sweep:
            if sweep.setting.removeprefix("operations.") == "dispatch":
                found += [{"dispatch": value} for value in sweep.values if value != "none"]
            elif sweep.setting == "operations":
                found += [value for value in sweep.values if isinstance(value, dict)]
        return found


_GROUPS: dict[str, type[Settings]] = {
    "rules": Rules,
    "city": City,
    "days": Days,
    "split": Split,
    "backtest": Calendar,
    "training": Training,
    "stress": Stress,
    "operations": Operations,
}


@dataclass(frozen=True, eq=False)
class Cell:
    """One point of one sweep. Its model is trained as `trained_as` says."""

    setting: str
    value: Any
    study: Study
    trained_as: Study
    retrained: bool = False

    @property
    def file_name(self) -> str:
        return re.sub(r"[^\w.=-]+", "_", f"{self.setting}={value_label(self.value)}")[:120]


def value_label(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {value_label(each)}" for key, each in value.items())
    return value if isinstance(value, str) else json.dumps(value, default=str)


def read_study(path: Path, seed: int | None = None) -> Study:
    document = read_document(path, "TOML") | ({} if seed is None else {"seed": seed})
    study = Study.parse(document, str(path))
    title = f"{'Back-test' if study.backtest else 'Study'} of {study.days.name} ({path.name})"
    return Study.parse({"title": title} | document, str(path))


def cells(study: Study, source: str) -> list[Cell]:
    """The study as it stands, then each sweep with everything else as it stands."""
    found = [Cell("", "", study, study)]
    for sweep in study.sweep:
        setting = _full_name(sweep.setting, source)
        if setting.startswith("backtest") and not study.backtest:
            raise InputError(f"{source}: a sweep of {setting} needs a table [backtest]")
        if study.backtest and sweep.retrain is False:
            raise InputError(f"{source}: a back-test always retrains; leave out retrain = false")
        of_training = setting.startswith(("training", "split.train"))
        retrain = of_training if sweep.retrain is None else sweep.retrain
        if (of_training and not retrain) or (retrain and study.model):
            raise InputError(
                f"{source}: a sweep of {setting} cannot both retrain and hold the model fixed"
            )
        for value in sweep.values:
            settings = table = copy.deepcopy(study.given())
            if sweep.allow:
                settings.setdefault("rules", {})["allow"] = study.rules.allow | sweep.allow
            *tables, key = setting.split(".", 2)
            for name in tables:
                table = table.setdefault(name, {})
            new = value
            if setting == "stress" and isinstance(value, str):
                new = Stress.from_line(value, f"{source}, sweep of stress").given()
            table[key] = table.get(key, {}) | new if not tables and isinstance(new, dict) else new
            swept = Study.parse(settings, f"{source}, sweep of {setting}")
            found.append(Cell(setting, value, swept, swept if retrain else study, retrain))
    return found


def _full_name(setting: str, source: str) -> str:
    """`extra_vehicles` stands for `rules.extra_vehicles`."""
    known = [f"{name}.{key}" for name, group in _GROUPS.items() for key in group.known_keys()]
    if setting.startswith(("allow.", ALLOW)):
        limit = setting.removeprefix("rules.").removeprefix("allow.")
        if limit in OF_DUTIES:
            raise InputError(f"{source}: sweep: allow.{limit} can be set, but not swept")
        if limit not in ALLOWED:
            raise InputError(f"{source}: sweep: unknown limit {limit!r}{nearest(limit, ALLOWED)}")
        return ALLOW + limit
    if setting.startswith(("work_rule.", WORK_RULE)):
        rule, rules = setting.rpartition(".")[2], WorkRules.known_keys()
        if rule not in rules:
            raise InputError(f"{source}: sweep: unknown work rule {rule!r}{nearest(rule, rules)}")
        return WORK_RULE + rule
    if setting in _GROUPS or ".".join(setting.split(".")[:2]) in known:
        return setting
    matches = [name for name in known if name.endswith(f".{setting}")]
    if len(matches) != 1:
        raise InputError(
            f"{source}: sweep: unknown setting {setting!r}{nearest(setting, matches or known)}"
        )
    return matches[0]
