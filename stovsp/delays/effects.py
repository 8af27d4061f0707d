"""What a task's time, places, route and context add to a figure, and how that is fitted."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from stovsp.delays.context import as_numbers, as_text
from stovsp.errors import InputError
from stovsp.problem.day import Day, context_column
from stovsp.problem.settings import Settings

CONTEXT = "context."
_SWEEPS = 8
_NUMERALS = np.array([str(n) for n in range(24)], dtype=object)

Amount = Annotated[float, Field(ge=-1e8, le=1e8)]


class Effects(Settings):
    """A sum: a constant, a term for each category met in the fit, and a slope for each number."""

    constant: Amount
    levels: dict[str, dict[str, Amount]] = Field({})
    slopes: dict[str, tuple[float, Amount]] = Field({})  # centre, slope

    def at(self, day: Day) -> np.ndarray:
        total = np.full(len(day.tasks), self.constant)
        for name, effect in self.levels.items():
            total += [effect.get(level, 0.0) for level in factor(day, name)]
        for name, (centre, slope) in self.slopes.items():
            numbers = as_numbers(factor(day, name))
            if numbers is None:
                raise InputError(f"{day.name}: {name} was a number in training, but not here")
            total += slope * (numbers - centre)
        return total


def factor(day: Day, name: str) -> np.ndarray:
    """Each task's category, as text."""
    tasks = day.tasks
    match name:
        case "origin" | "destination" | "route":
            return getattr(tasks, name)
        case "hour":
            return _NUMERALS[tasks.hour]
        case "period":
            return _NUMERALS[tasks.hour // 3 * 3]
        case "leg":
            return tasks.origin + ">" + tasks.destination
        case "route_period":
            return tasks.route + "@" + factor(day, "period")
        case "line":  # a route in one direction, between the same two ends
            return tasks.route + "@" + factor(day, "leg")
        case "week_hour":  # a weekend has no rush hour. A day with no date is a weekday
            weekend = day.rules.date is not None and day.rules.date.weekday() >= 5
            return "weekend " * weekend + factor(day, "hour")
        case "line_hour":
            return factor(day, "line") + "@" + factor(day, "week_hour")
        case "length":  # in classes, each about 1.4 times as long as the one before
            return _NUMERALS[np.rint(2 * np.log2(np.clip(tasks.length, 1, 2000))).astype(int)]
        case "task":  # an id that is only a row number may be another task tomorrow
            return tasks.ids + "@" + tasks.origin
    if name.startswith(CONTEXT):
        return as_text(context_column(day, name.removeprefix(CONTEXT)))
    raise InputError(f"the delay model has an unknown factor {name!r}")


@dataclass(frozen=True, eq=False)
class Column:
    """A factor over all the records: `labels[code]`. A numeric context also has `numbers`."""

    labels: np.ndarray
    code: np.ndarray
    numbers: np.ndarray | None


def coded(name: str, text: np.ndarray) -> Column:
    code, labels = pd.factorize(text)
    numbers = as_numbers(labels) if name.startswith(CONTEXT) else None
    return Column(labels, code, None if numbers is None else numbers[code])


def fit_centre(
    values: np.ndarray, weights: np.ndarray, columns: dict[str, Column], day: np.ndarray
) -> tuple[Effects, np.ndarray]:
    """Effects that add up to a typical value, and each record's fit as if it had been left out.

    One six-hour delay says little about its leg, so the largest errors are clipped (Huber's loss).
    A jam that the line also met in that hour of other days is no such error. Neighbouring trips
    share their luck, so `line_hour` leaves out a record's whole `day`.
    """
    terms = _Terms(columns, weights)
    fitted = np.full(len(values), constant := float(np.median(values)))
    for _ in range(_SWEEPS):
        limit = np.percentile(np.abs(values - fitted), 85)
        usual = terms.on_other_days("line_hour", values - fitted, day)
        low, high = np.minimum(usual, 0) - limit, np.maximum(usual, 0) + limit
        target = fitted + np.clip(values - fitted, low, high)
        shift = np.average(target - fitted, weights=weights)
        constant, fitted = constant + shift, fitted + shift
        for name in terms.columns:
            fitted += terms.step(name, target - fitted, 1.0)
    leverage, residual = np.minimum(terms.leverage(but="line_hour"), 0.5), target - fitted
    unseen = fitted - residual * leverage / (1 - leverage)
    return terms.effects(constant), unseen - terms.from_own_day("line_hour", residual, day)


def fit_ratio(
    values: np.ndarray, weights: np.ndarray, columns: dict[str, Column]
) -> tuple[Effects, np.ndarray]:
    """Effects that add up to the log of `values` (0 or more) over their mean, and that ratio."""
    terms = _Terms(columns, weights)
    ratio = np.ones(len(values))
    constant = 0.0
    if (mean := np.average(values, weights=weights)) > 1e-9:
        values = values / mean
        for _ in range(_SWEEPS // 2):
            for name in terms.columns:
                ratio *= np.exp(terms.step(name, values - ratio, ratio, most=1))
            scale = np.average(ratio, weights=weights)
            constant, ratio = constant - np.log(scale), ratio / scale
    return terms.effects(constant), ratio


class _Terms:
    """Backfitting. Each factor is shrunk as far as its levels fail to differ beyond chance."""

    def __init__(self, columns: dict[str, Column], weights: np.ndarray) -> None:
        self.columns = {name: each for name, each in columns.items() if len(each.labels) > 1}
        self.weights = weights
        self.priors: dict[str, float] = {}
        self.levels: dict[str, np.ndarray] = {}
        self.slopes: dict[str, tuple[float, float]] = {}

    def step(
        self, name: str, residual: np.ndarray, gain: np.ndarray | float, most: float = np.inf
    ) -> np.ndarray | float:
        """A Newton step on one factor, where the fit moves by `gain` times the change returned."""
        column = self.columns[name]
        gradient, curvature = self.weights * residual, self.weights * gain
        if column.numbers is not None:
            centre, slope = self.slopes.get(name, (float(column.numbers.mean()), 0.0))
            centred = column.numbers - centre
            if not (ridge := centred.var()):
                return 0.0
            change = (centred @ gradient - ridge * slope) / (centred**2 @ curvature + ridge)
            change = np.clip(change, *np.array([-most, most]) / np.abs(centred).max())
            self.slopes[name] = centre, float(slope + change)
            return change * centred
        if name not in self.priors:
            self.priors[name] = _prior_count(residual / gain, curvature, column.code)
        if (prior := self.priors[name]) == np.inf:
            return 0.0
        effect = self.levels.setdefault(name, np.zeros(len(column.labels)))
        change = np.bincount(column.code, gradient) - prior * effect
        change = np.clip(change / (np.bincount(column.code, curvature) + prior), -most, most)
        effect += change
        return change[column.code]

    def leverage(self, but: str) -> np.ndarray:
        """Roughly, the share of each record's own value in its fit."""
        total = np.zeros(len(self.weights))
        for name in (name for name in self.levels if name != but):
            code = self.columns[name].code
            total += self.weights / (np.bincount(code, self.weights) + self.priors[name])[code]
        return total

    def from_own_day(self, name: str, residual: np.ndarray, day: np.ndarray) -> np.ndarray | float:
        """What the records of its own day add to each record's effect of one factor."""
        if name not in self.levels:
            return 0.0
        mass = self._by_day(name, self.weights, day)[1]
        return self._by_day(name, self.weights * residual, day)[0] / (mass + self.priors[name])

    def on_other_days(self, name: str, residual: np.ndarray, day: np.ndarray) -> np.ndarray | float:
        """The mean residual of each record's level, leaving out its day. 0 if no other has it."""
        if name not in self.columns:
            return 0.0
        mass = self._by_day(name, self.weights, day)[1]
        return self._by_day(name, self.weights * residual, day)[1] / np.maximum(mass, 1e-6)

    def _by_day(self, name: str, values: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, ...]:
        """Sums over each record's level: on its own day, and on the others."""
        code = self.columns[name].code
        both = pd.factorize(code * (day.max() + 1) + day)[0]
        own = np.bincount(both, values)[both]
        return own, np.bincount(code, values)[code] - own

    def effects(self, constant: float) -> Effects:
        levels = {}
        for name, effect in self.levels.items():
            pairs = zip(self.columns[name].labels, effect.round(3).tolist(), strict=True)
            levels[name] = dict(sorted(pair for pair in pairs if pair[1]))
        return Effects(constant=float(constant), levels=levels, slopes=self.slopes)


def _prior_count(values: np.ndarray, weights: np.ndarray, code: np.ndarray) -> float:
    """Variance within levels over variance between them, by one-way analysis of variance."""
    centred = values - np.average(values, weights=weights)
    mass, squares = np.bincount(code, weights), np.bincount(code, weights**2)
    total, fitted = mass.sum(), (squares / mass).sum()
    if total - fitted < 0.05 * total:  # hardly any level was met twice
        return np.inf
    between = (np.bincount(code, weights * centred) ** 2 / mass).sum()
    within = (weights @ centred**2 - between) / (total - fitted)
    signal = (between - (fitted - squares.sum() / total) * within) / (total - mass @ mass / total)
    return max(within / signal, 2) * squares.sum() / total if signal > 1e-12 else np.inf
