"""The words that assumptions and stresses share, as in 'route=12 hours=7-9 minutes=10'."""

import re
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from stovsp.errors import InputError, nearest
from stovsp.problem.day import Day
from stovsp.problem.settings import Settings
from stovsp.problem.timetable import Timetable

_PAIR = re.compile(r"""\s*(\w+)\s*=\s*("[^"]*"|'[^']*'|(?:[^\s,;]|,(?=\d))+)[\s,;]*""")
_SPAN = re.compile(r"(\d\d?)(?::(\d\d))?[-–](\d\d?)(?::(\d\d))?")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+%?")
_SHARES = ("mean", "spread", "shared", "slow")
_COLUMNS = {"route": ("route",), "place": ("origin", "destination")}


def _with_decimal_point(value: Any) -> Any:
    return value.replace(",", ".") if isinstance(value, str) else value


def _share(value: Any) -> Any:
    value = _with_decimal_point(value)
    if isinstance(value, str) and value.endswith("%") and _NUMBER.fullmatch(value):
        return float(value[:-1]) / 100
    return value


Share = Annotated[float, BeforeValidator(_share)]


def line_words(line: str) -> dict[str, str]:
    """Raises a ValueError, which a caller puts under the name of its setting."""
    if not line.strip() or _PAIR.sub("", line):
        raise ValueError("should be pairs such as 'route=12 hours=7-9 minutes=10'")
    words = {key.lower(): value.strip("\"'") for key, value in _PAIR.findall(line)}
    for key in (key for key in _SHARES if key in words):
        text = _with_decimal_point(words[key])
        # A bare 5 is far more likely to be 5% than five times over.
        if not _NUMBER.fullmatch(text) or (text[-1] != "%" and float(text) > 1):
            raise ValueError(f"{key} = {words[key]!r}: should be a share, such as 5% or 0.05")
    return words


class DelayLine(Settings):
    """Applies to the tasks on `route`, starting within `hours` and touching `place`, where set."""

    scale: Share = Field(1, ge=0, le=100)  # times every own delay
    slow: Share = Field(0, ge=-1, le=100)  # share of run time added
    minutes: Annotated[float, BeforeValidator(_with_decimal_point)] = Field(0, ge=-1440, le=1440)
    route: str | None = None
    hours: tuple[float, float] | None = None
    place: str | None = None

    @field_validator("hours", mode="before")
    @classmethod
    def _span(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not (match := _SPAN.fullmatch(value)):
            raise ValueError("should be a span, such as 7-9 or 15:30-18")
        h1, m1, h2, m2 = (int(part or 0) for part in match.groups())
        return h1 + m1 / 60, h2 + m2 / 60

    @classmethod
    def from_line(cls, line: str, setting: str | None = None) -> Self:
        """Messages name the `setting` that the line was given for."""
        source = f"{setting or cls.__name__.lower()} = {line!r}"
        try:
            words = line_words(line)
        except ValueError as error:
            raise InputError(f"{source}: {error}") from None
        return cls.parse(words, source)

    def chosen(self, day: Day, setting: str) -> np.ndarray:
        """Which tasks the line applies to."""
        tasks = day.tasks
        chosen = tasks.during(*self.hours) if self.hours else np.ones(len(tasks), dtype=bool)
        for key, columns in _COLUMNS.items():
            if (name := getattr(self, key)) is not None:
                chosen &= _having(tasks, columns, name, f"{day.name}: {setting} names the {key}")
        return chosen


def _having(tasks: Timetable, columns: tuple[str, ...], name: str, source: str) -> np.ndarray:
    """The tasks with this id in one of `columns`, or else with it as the name that riders know."""
    ids = np.array([getattr(tasks, column) for column in columns])
    names = np.array([tasks.columns.get(f"{c}_name", getattr(tasks, c)) for c in columns])
    for known in (ids, names):
        if (found := (known == name).any(axis=0)).any():
            return found
    hint = nearest(name, {*ids.flat, *names.flat} - {""})
    raise InputError(f"{source} {name!r}, which no task has{hint}")
