"""Delays that the user states, for want of history: 'mean=5% spread=10% shared=30% early=yes'."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from stovsp.delays.lines import DelayLine, Share
from stovsp.delays.source import Use
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, Scenarios, make_scenarios

_SKEW = 0.6  # σ of the log-normal shape: a run ends very late more often than very early
_AMOUNTS = ("mean", "spread", "shared", "early", "scale", "slow", "minutes")


class Assumption(DelayLine):
    """One line. It changes only what it names, for the tasks that it names."""

    mean: Share = Field(0, ge=-0.5, le=1)  # shares of run time
    spread: Share = Field(0, ge=0, le=1)
    shared: Share = Field(0, ge=0, le=1)  # of the variance, common to the whole day
    early: bool = True


def parse_assumptions(lines: Sequence[str]) -> list[Assumption]:
    return [Assumption.from_line(line, "assume") for line in lines]


def certain_minutes(day: Day) -> np.ndarray:
    """What the `minutes` and `slow` of the day's assumptions add to each run, in every scenario."""
    return _certain(day, _by_task(day, day.rules.assume))


def shared_share(day: Day) -> float:
    """The part of the assumed variance that the whole day has in common, on average over tasks."""
    return float(_by_task(day, day.rules.assume)["shared"].mean())


def _by_task(day: Day, lines: Sequence[str]) -> dict[str, np.ndarray]:
    """Each amount for each task, from the last line that gives it one."""
    unset = Assumption()
    amounts = {key: np.full(len(day.tasks), float(getattr(unset, key))) for key in _AMOUNTS}
    for line in parse_assumptions(lines):
        chosen = line.chosen(day, "assume")
        for key in line.model_fields_set & amounts.keys():
            amounts[key][chosen] = getattr(line, key)
    return amounts


def _certain(day: Day, amounts: dict[str, np.ndarray]) -> np.ndarray:
    return amounts["slow"] * day.tasks.length + amounts["minutes"]


@dataclass(frozen=True)
class AssumedDelays:
    lines: Sequence[str]

    def draw(self, day: Day, count: int, rng: np.random.Generator, use: Use) -> Scenarios:
        tasks = day.tasks
        amounts = _by_task(day, self.lines)
        mean, spread, shared, early, scale = (
            amounts[key][:, None] for key in ("mean", "spread", "shared", "early", "scale")
        )
        shape = np.exp(_SKEW * ndtri((np.arange(count) + 0.5) / count))
        shape = (shape - shape.mean()) / (shape.std() or 1)
        own, common = rng.permuted(np.tile(shape, (len(tasks), 1)), axis=1), rng.permutation(shape)
        share = mean + spread * (np.sqrt(shared) * common + np.sqrt(1 - shared) * own)
        delays = tasks.length[:, None] * np.where(early, share, np.maximum(share, 0))
        delays = scale * delays + _certain(day, amounts)[:, None]
        kind = Kind.ASSUMED_PLANNING if use is Use.PLANNING else Kind.ASSUMED_FRESH
        return make_scenarios(kind, run_delay=delays)
