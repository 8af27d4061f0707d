"""The delays that tasks have of their own."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from stovsp.errors import InputError

DELAYS = ("start_delay", "run_delay", "leave_delay", "approach_delay")
STORED = (*DELAYS, "turn_delay", "gate_delay")


class Kind(StrEnum):
    """What a set of scenarios is. Each value is how results name it."""

    NO_DELAYS = "the timetable, with no delays"
    PLANNING = "planning scenarios"
    OUTCOMES = "outcomes"
    REPLAY = "replay"
    CROSS_REPLAY = "cross-replay"
    MODEL_PLANNING = "planning scenarios of the delay model"
    MODEL_FRESH = "fresh draws of the delay model"
    ASSUMED_PLANNING = "planning scenarios of assumed delays"
    ASSUMED_FRESH = "fresh draws of assumed delays"
    MILD = "assumed delays, mild"
    MIDDLE = "assumed delays, middle"
    SEVERE = "assumed delays, severe"

    @property
    def assumed(self) -> bool:
        return self in (Kind.ASSUMED_PLANNING, Kind.ASSUMED_FRESH, *SEVERITIES)

    @property
    def drawn(self) -> bool:
        """From a source of delays, where the others came with the days."""
        return self.assumed or self in (Kind.MODEL_PLANNING, Kind.MODEL_FRESH)


SEVERITIES = {Kind.MILD: 0.5, Kind.MIDDLE: 1.0, Kind.SEVERE: 2.0}  # times the assumed delays


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Minutes, as arrays of tasks × scenarios.

    A task that is not `observed` has no delay of its own, and its lateness is not counted.
    `turn_delay` is 0 but in history, where it is negative for a turn made in less than `min_turn`,
    and positive where other work held the vehicle.
    `gate_delay` is the part of `run_delay` that passes before the task leaves. It changes no time,
    and says only how soon a control room knows of the delay.
    """

    start_delay: np.ndarray
    run_delay: np.ndarray
    leave_delay: np.ndarray
    approach_delay: np.ndarray
    observed: np.ndarray
    source: Kind
    turn_delay: np.ndarray
    gate_delay: np.ndarray

    def __post_init__(self) -> None:
        if any(delays.shape != self.observed.shape for delays in self.delays):
            raise InputError("all four delays need a value for each task and scenario")

    def __len__(self) -> int:
        return self.observed.shape[1]

    @property
    def delays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.start_delay, self.run_delay, self.leave_delay, self.approach_delay

    def scaled(self, factor: float | np.ndarray, source: Kind) -> "Scenarios":
        """Every delay times `factor`, a number or a column with one for each task."""
        delays = {name: getattr(self, name) * factor for name in STORED}
        return make_scenarios(source, self.observed, **delays)

    def some(self, which: slice) -> "Scenarios":
        arrays = {name: getattr(self, name)[:, which] for name in (*STORED, "observed")}
        return make_scenarios(self.source, **arrays)

    def of_tasks(self, tasks: np.ndarray) -> "Scenarios":
        given = {name: getattr(self, name)[tasks] for name in STORED}
        some = {name: each for name, each in given.items() if name == "run_delay" or each.any()}
        return make_scenarios(self.source, self.observed[tasks], **some)

    def own_end_delay(self, length: np.ndarray) -> np.ndarray:
        """How late each task ends when its vehicle is ready for it. Negative is early."""
        return self.start_delay + np.maximum(self.run_delay, -length[:, None])


def make_scenarios(
    source: Kind, observed: np.ndarray | None = None, **delays: np.ndarray
) -> Scenarios:
    """Scenarios from any of the four delays; the others are 0."""
    shape = next(iter(delays.values())).shape
    zero = np.zeros(shape)
    arrays = {name: np.ascontiguousarray(delays.get(name, zero), dtype=float) for name in STORED}
    seen = np.ones(shape, dtype=bool) if observed is None else np.ascontiguousarray(observed)
    return Scenarios(**arrays, observed=seen, source=source)


def no_delays(tasks: int) -> Scenarios:
    return make_scenarios(Kind.NO_DELAYS, run_delay=np.zeros((tasks, 1)))
