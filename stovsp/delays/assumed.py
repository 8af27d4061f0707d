"""Delays that the user states, for want of history: 'mean=5% spread=10% shared=30% early=yes'."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, field_validator
from scipy.special import ndtri

from stovsp.delays.source import Use
from stovsp.errors import InputError, nearest
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, Scenarios, make_scenarios
from stovsp.problem.settings import Settings

_SKEW = 0.6  # σ of the log-normal shape: a run ends very late more often than very early
_PAIR = re.compile(r"""\s*(\w+)\s*=\s*("[^"]*"|'[^']*'|(?:[^\s,;]|,(?=\d))+)[\s,;]*""")


class Assumption(Settings):
    """One line. It changes only what it names, for the `route` and `hours` that it names."""

    mean: float = Field(0, ge=-0.5, le=1)  # shares of run time
    spread: float = Field(0, ge=0, le=1)
    shared: float = Field(0, ge=0, le=1)  # of the variance, common to the whole day
    early: bool = True
    route: str | None = None
    hours: tuple[float, float] | None = None

    @field_validator("mean", "spread", "shared", mode="before")
    @classmethod
    def _share(cls, value: Any) -> float:
        text = str(value).replace(",", ".")
        if not re.fullmatch(r"-?\d*\.?\d+%?", text) or (text[-1] != "%" and float(text) > 1):
            raise ValueError("should be a share, such as 5% or 0.05")
        return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)

    @field_validator("hours", mode="before")
    @classmethod
    def _span(cls, value: Any) -> tuple[float, float]:
        if not (match := re.fullmatch(r"(\d\d?)(?::(\d\d))?-(\d\d?)(?::(\d\d))?", str(value))):
            raise ValueError("should be a span, such as 7-9 or 15:30-18")
        h1, m1, h2, m2 = (int(part or 0) for part in match.groups())
        return h1 + m1 / 60, h2 + m2 / 60


def parse_assumptions(lines: Sequence[str]) -> list[Assumption]:
    parsed = []
    for line in lines:
        if not line.strip() or _PAIR.sub("", line):
            raise InputError(f"assume = {line!r}: should be pairs such as 'mean=5% spread=10%'")
        pairs = {key.lower(): value.strip("\"'") for key, value in _PAIR.findall(line)}
        parsed.append(Assumption.parse(pairs, f"assume = {line!r}"))
    return parsed


@dataclass(frozen=True)
class AssumedDelays:
    lines: Sequence[str]

    def draw(self, day: Day, count: int, rng: np.random.Generator, use: Use) -> Scenarios:
        tasks = day.tasks
        n = len(day.tasks)
        shares = {key: np.zeros(n) for key in ("mean", "spread", "shared")}
        value = shares | {"early": np.ones(n)}
        for line in parse_assumptions(self.lines):
            chosen = tasks.during(*line.hours) if line.hours else np.ones(n, dtype=bool)
            if line.route is not None:
                if line.route not in tasks.route:
                    hint = nearest(line.route, set(tasks.route) - {""})
                    raise InputError(
                        f"{day.name}: assume names route {line.route!r}, not run{hint}"
                    )
                chosen &= tasks.route == line.route
            for key in line.model_fields_set & value.keys():
                value[key][chosen] = getattr(line, key)
        mean, spread, shared, early = (column[:, None] for column in value.values())
        shape = np.exp(_SKEW * ndtri((np.arange(count) + 0.5) / count))
        shape = (shape - shape.mean()) / (shape.std() or 1)
        own, common = rng.permuted(np.tile(shape, (n, 1)), axis=1), rng.permutation(shape)
        share = mean + spread * (np.sqrt(shared) * common + np.sqrt(1 - shared) * own)
        delays = tasks.length[:, None] * np.where(early, share, np.maximum(share, 0))
        kind = Kind.ASSUMED_PLANNING if use is Use.PLANNING else Kind.ASSUMED_FRESH
        return make_scenarios(kind, run_delay=delays)
