"""A delay model learned from history: each task's range of delays, and shared shocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, model_serializer

from stovsp.delays.effects import CONTEXT, Amount, Column, Effects, fit_centre, fit_ratio
from stovsp.delays.recency import choose_half_life, day_weights, forecast_error
from stovsp.delays.records import latest_records
from stovsp.delays.shared import Shared, draw_strata, fit_shared
from stovsp.delays.source import Use
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, Scenarios, make_scenarios
from stovsp.problem.settings import Settings

_STRATA = 1000
_OVERRUNS = 0.15  # the share of records that count as one
_LEAST_SPREAD = 0.2
_FACTORS = (
    "length", "period", "week_hour", "origin", "destination", "route", "leg", "line",
    "route_period", "line_hour", "task",
)  # fmt: skip
# Where a line runs too seldom, these only repeat what `task` says, and forecast a little worse.
_OF_LINES = ("week_hour", "line", "line_hour")
_FREQUENT = 1.4  # trips of a line in an hour in which it runs


class Overruns(Settings):
    """Long delays. A task has one with chance exp(`log_chance`), drawn from `minutes`."""

    log_chance: Effects
    minutes: tuple[Amount, ...] = Field(min_length=1)

    def at(self, day: Day, stratum: np.ndarray, strata: int) -> np.ndarray:
        """They fall in each task's highest strata."""
        rounded = np.rint(np.clip(self.log_chance.at(day), -12, 0) * 50) / 50
        logs, which = np.unique(rounded, return_inverse=True)
        chance = np.exp(logs)[:, None]
        longest_first = np.array(self.minutes[::-1])
        above = chance * _integral(longest_first, np.linspace(1, 0, strata + 1) / chance)
        return (-np.diff(above) * strata)[which[:, None], stratum]


class DelayModel(Settings):
    """Own delay = mean + spread · residual + any overrun.

    `residuals` are the means of equally likely strata. The spread is `spread`, times the
    exponential of any `log_spread`. With no `shared`, tasks are independent and always stratified.
    `en_route` has equally likely values of the delay after leaving, if the records had departures.
    They are for a task of one minute, and grow with the square root of its length.
    """

    mean: Effects
    spread: Effects
    residuals: tuple[Amount, ...] = Field(min_length=1)
    observations: int
    days: tuple[str, ...]
    log_spread: Effects | None = None
    overruns: Overruns | None = None
    shared: tuple[Shared, ...] | None = None
    half_life: float | None = Field(None, gt=0)  # days, as a record of the fit
    places: tuple[str, ...] | None = None  # where the tasks of the fit began
    routes: tuple[str, ...] | None = None
    en_route: tuple[Amount, ...] | None = Field(None, min_length=1)

    @model_serializer(mode="wrap")
    def _without_parts_that_are_off(self, serialize: Any) -> dict[str, Any]:
        # A stored study knows its model by these contents.
        return {name: value for name, value in serialize(self).items() if value is not None}

    def draw(self, day: Day, count: int, rng: np.random.Generator, use: Use) -> Scenarios:
        """To plan and train, each task meets every stratum once, so its tail is never missed.

        To validate and score, scenarios are independent of each other, so that intervals hold.
        """
        strata = count
        if self.shared is None:
            stratum = rng.permuted(np.tile(np.arange(count), (len(day.tasks), 1)), axis=1)
        elif use in (Use.PLANNING, Use.TRAINING):
            stratum = draw_strata(self.shared, day, count, rng, None)
        else:
            strata = 4 * _STRATA
            stratum = draw_strata(self.shared, day, count, rng, strata)
        mean, spread = self.moments(day)
        residuals = _strata(np.array(self.residuals), strata)
        delays = mean[:, None] + spread[:, None] * residuals[stratum]
        if self.overruns:
            delays += self.overruns.at(day, stratum, strata)
        kind = Kind.MODEL_PLANNING if use is Use.PLANNING else Kind.MODEL_FRESH
        if self.en_route is None or use is not Use.SCORING:
            return make_scenarios(kind, run_delay=delays)
        en_route = np.sqrt(day.tasks.length)[:, None] * rng.choice(self.en_route, delays.shape)
        at_gate = np.maximum(delays - en_route, 0)
        return make_scenarios(kind, run_delay=delays, gate_delay=at_gate)

    def moments(self, day: Day) -> tuple[np.ndarray, np.ndarray]:
        """Each task's `mean` and spread, which leave overruns out."""
        spread = self.spread.at(day)
        if self.log_spread:
            spread *= np.exp(np.minimum(self.log_spread.at(day), 3))
        return self.mean.at(day), np.maximum(spread, _LEAST_SPREAD)


def fit_delay_model(days: Sequence[Day], context: Sequence[str] = ()) -> DelayModel:
    """Fit to the outcomes of `days`, and to the `context` columns named.

    Later dates count for more. Once the latest days hold 150,000 records, the rest are left out.
    """
    from scipy.special import ndtri

    factors = *(CONTEXT + name for name in context), *_FACTORS
    own, at_gate, day, age, times, columns, names = latest_records(days, factors)

    line_hours = pd.unique(columns["line_hour"].code * len(age) + day)
    if len(own) < _FREQUENT * len(line_hours):
        columns = {name: each for name, each in columns.items() if name not in _OF_LINES}

    def daily(values: np.ndarray) -> np.ndarray:
        return np.bincount(day, values) / np.bincount(day)

    half_life = choose_half_life(age, daily(np.clip(own, *np.percentile(own, [1, 95]))))
    by_day = day_weights(age, half_life)
    weights = by_day[day]

    mean, centre = fit_centre(own, weights, columns, day)
    size = np.abs(own - centre)
    log_spread, spread = fit_ratio(np.minimum(size, np.percentile(size, 95)), weights, columns)
    spread = np.maximum(spread, _LEAST_SPREAD)
    residuals = (own - centre) / spread
    usual = np.minimum(residuals, np.quantile(residuals, 1 - _OVERRUNS))

    latent = ndtri(pd.Series(residuals.round(6)).rank().to_numpy() / (len(own) + 1))
    latent -= np.average(latent, weights=weights)
    latent /= np.sqrt(np.average(latent**2, weights=weights)) or 1
    level = daily(latent)
    drift = forecast_error(age, level, half_life) - np.average(level**2, weights=by_day)
    en_route = (own - at_gate) / np.sqrt(np.maximum(times[1] - times[0], 1))
    return DelayModel(
        mean=mean,
        spread=Effects(constant=1),
        log_spread=log_spread,
        residuals=_pool(usual, weights, _STRATA // 5),
        overruns=_fit_overruns((residuals - usual) * spread, weights, columns),
        shared=fit_shared(latent, day, times, columns, by_day, drift),
        half_life=half_life,
        observations=len(own),
        days=names,
        places=tuple(sorted(columns["origin"].labels)),
        routes=tuple(sorted(filter(None, columns["route"].labels))),
        en_route=_pool(en_route, weights, _STRATA // 20) if at_gate.any() else None,
    )


def _fit_overruns(
    minutes: np.ndarray, weights: np.ndarray, columns: dict[str, Column]
) -> Overruns | None:
    """A group whose overruns are longer is given more of them, which keeps its mean."""
    if not (over := minutes > 1e-6).any():
        return None
    ratio, _ = fit_ratio(np.minimum(minutes, np.percentile(minutes[over], 97)), weights, columns)
    constant = ratio.constant + float(np.log(np.average(over, weights=weights)))
    return Overruns(
        log_chance=ratio.model_copy(update={"constant": constant}),
        minutes=_pool(minutes[over], weights[over], _STRATA // 2),
    )


def _pool(values: np.ndarray, weights: np.ndarray, count: int) -> tuple[float, ...]:
    """The means of `count` equally likely slices of a weighted sample."""
    order = np.argsort(values)
    mass, running = (np.append(0, np.cumsum(v[order])) for v in (weights, weights * values))
    edges = np.interp(np.linspace(0, mass[-1], count + 1), mass, running)
    return tuple((np.diff(edges) * count / mass[-1]).round(3).tolist())


def _strata(ordered: np.ndarray, count: int) -> np.ndarray:
    """The means of `count` equal slices of a sorted sample, which keep its mean exactly."""
    return np.diff(_integral(ordered, np.linspace(0, 1, count + 1))) * count


def _integral(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What the first `shares` of a sample add to its mean."""
    running = np.concatenate([[0], np.cumsum(ordered)]) / len(ordered)
    return np.interp(shares, np.linspace(0, 1, len(running)), running)
