"""Wherever the public functions take a day or a model, a path will do."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from stovsp.errors import InputError
from stovsp.policy.misfit import warn_of_misfit
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.sources.files import day_reader, documents
from stovsp.sources.files.table import Reading
from stovsp.sources.gtfs.days import Timetables
from stovsp.sources.history.days import History

PathLike = str | os.PathLike[str]
DayLike: TypeAlias = Day | pd.DataFrame | PathLike
DaysLike: TypeAlias = DayLike | Iterable[DayLike]
ModelLike = Model | PathLike
RulesLike = Mapping[str, Any] | None


def as_model(model: ModelLike | None) -> Model | None:
    return model if model is None or isinstance(model, Model) else documents.read_model(Path(model))


def as_day(
    day: DayLike, model: Model | None, rules: RulesLike = None, reading: Reading | None = None
) -> Day:
    _refuse_an_import(day)
    if isinstance(day, Day):
        read = day.with_rules(**rules) if rules else day
    elif isinstance(day, pd.DataFrame):
        read = day_reader.make_day("day", {"tasks": day}, rules or {}, reading or Reading(), model)
    else:
        read = day_reader.read_day(Path(day), rules or {}, reading or Reading(), model)
    warn_of_misfit(read, model)
    return read


def as_days(
    days: DaysLike, model: Model | None, rules: RulesLike = None, reading: Reading | None = None
) -> list[Day]:
    _refuse_an_import(days)
    found: list[DayLike] = []
    for day in [days] if isinstance(days, Day | pd.DataFrame | str | os.PathLike) else days:
        found += [day] if isinstance(day, Day | pd.DataFrame) else day_reader.find_days([Path(day)])
    return [as_day(day, model, rules, reading) for day in found]


def _refuse_an_import(given: object) -> None:
    if isinstance(given, History | Timetables):
        raise InputError("that is the result of an import: give its .days, or one of them")


def as_paths(files: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]


def at_least(least: float, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value >= least:
            raise InputError(f"{name} = {value}: should be at least {least}")


def whose(given: DaysLike, days: Sequence[Day]) -> str:
    """For a page's title: the one operator of the `days`, or else the folder that was `given`."""
    if len(operators := {day.rules.operator for day in days}) == 1 and (name := operators.pop()):
        return name
    paths: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        return ""
    return Path(os.path.commonpath([Path(path).resolve() for path in paths])).name
