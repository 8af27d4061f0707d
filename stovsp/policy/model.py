"""A trained model: all that is needed to plan a day of any size, and how it was made."""

import datetime
import hashlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_serializer

from stovsp.delays.fitted import DelayModel
from stovsp.dispatch.pricing import FEATURES
from stovsp.errors import nearest
from stovsp.learning.certificates import Test
from stovsp.learning.intervals import Estimate
from stovsp.learning.safety import Guarantee
from stovsp.learning.terms import ErrorTerms
from stovsp.policy.baselines import Tuning
from stovsp.policy.features import parse_feature
from stovsp.problem.day import Day
from stovsp.problem.operations import QUIET, Dispatch, Operations
from stovsp.problem.rules import Rules
from stovsp.problem.settings import Settings


class Training(Settings):
    """How to train. `budget` counts oracle calls; by default it falls as the days grow."""

    method: Literal["cma", "gradient", "ksos", "imitation", "delays"] = "cma"
    lam: float | None = Field(None, ge=0, le=1e12)
    budget: int | None = Field(None, ge=1)
    score: Literal["outcomes", "draws"] | None = None
    context: tuple[str, ...] = ()
    imitate: str | None = None
    require: tuple[str, ...] = ()
    confidence: float = Field(0.95, ge=0.5, lt=1)
    certificate: Test = "betting"
    engine: Literal["kernel", "simpy"] = "kernel"
    operations: Operations = QUIET
    seed: int = Field(0, ge=0)

    def with_dispatch_of(self, operations: Operations) -> Self:
        """So that the dispatcher under which plans are to run is trained too."""
        if operations.dispatch is None:
            return self
        wanted = operations.model_dump(include={"dispatch", "dispatch_every"})
        return self.changed({"operations": wanted | self.operations.given()})

    @property
    def simulated(self) -> Operations | None:
        """The operations under which SimPy scores, or None for the recursion."""
        return self.operations if self.engine == "simpy" or self.operations.active else None


class Feature(Settings):
    """Adds delay_cost · weight · value / scale to an arc's price."""

    name: str
    weight: float = Field(ge=-1e9, le=1e9)
    scale: float = Field(gt=1e-12)

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        parse_feature(name)
        return name


class Verdict(Settings):
    """On so many validation `days`, a task's `cost`, and its `saving` over the best `baseline`."""

    baseline: str
    days: int = Field(ge=1)
    cost: float
    saving: Estimate


class Record(Settings):
    """What training did. `curve` has (oracle calls, perturbed cost per task)."""

    settings: Training
    lam: float = Field(ge=0)
    days: dict[str, str]  # fingerprint: name
    safety_days: dict[str, str] = Field({})
    scored_on: str
    last_date: datetime.date | None = None
    curve: tuple[tuple[int, float], ...] = ()
    validation: tuple[tuple[float, float], ...] = ()  # λ, held-out cost per task
    error_terms: ErrorTerms | None = None
    guarantees: tuple[Guarantee, ...] = ()
    interrupted: bool = False
    sampled: tuple[str, ...] = ()  # the days or parts that trained the weights, if not all did
    verdict: Verdict | None = None

    @property
    def in_parts(self) -> bool:
        return not set(self.sampled) <= set(self.days.values())

    @model_serializer(mode="wrap")
    def _as_released(self, serialize: Any) -> dict[str, Any]:
        # A stored study knows its model by these contents.
        return {k: v for k, v in serialize(self).items() if v or k not in ("sampled", "verdict")}


class Dispatchers(Settings):
    """Each dispatcher's `weights`, fitted on so many `days` with decisions `every` so many minutes.

    In the `verdict` on the learned one, a cost is what a day's knock-on and changes add.
    """

    weights: dict[Dispatch, dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]]]
    days: int = Field(ge=1)
    every: float = Field(gt=0)
    lam: float | None = Field(None, ge=0)
    verdict: Verdict | None = None

    @field_validator("weights")
    @classmethod
    def _known(cls, weights: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        for name in (name for each in weights.values() for name in each if name not in FEATURES):
            raise ValueError(f"unknown feature {name!r}{nearest(name, FEATURES)}")
        return weights


class Model(Settings):
    """Weights lie in [−box, box]. `unit` is the minutes in which the features measure slack."""

    format: Literal[1] = 1
    features: tuple[Feature, ...] = Field(min_length=1)
    box: float = Field(gt=0)
    unit: float = Field(ge=0.01, le=1e7)
    rules: dict[str, Any]
    baselines: Tuning
    training: Record
    delay_model: DelayModel | None = None
    dispatchers: Dispatchers | None = None

    @model_serializer(mode="wrap")
    def _as_released(self, serialize: Any) -> dict[str, Any]:
        return {k: v for k, v in serialize(self).items() if v or k != "dispatchers"}

    @field_validator("rules")
    @classmethod
    def _valid(cls, rules: dict[str, Any]) -> dict[str, Any]:
        return Rules.parse(rules, "rules").inheritable()

    def __repr__(self) -> str:
        return f"Model({len(self.features)} features, {len(self.training.days)} training days)"

    @cached_property
    def inputs(self) -> frozenset[Path]:
        """The files that it came from. As it is no field, it is neither stored nor compared."""
        return frozenset()

    def made_from(self, files: Iterable[Path]) -> Self:
        model = self.model_copy()
        vars(model)["inputs"] = frozenset(files)
        return model

    @property
    def only_delays(self) -> bool:
        """Whether its weights and baselines are first guesses, which no training has moved."""
        return self.training.settings.method == "delays"

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def weights(self) -> np.ndarray:
        return np.array([feature.weight for feature in self.features])

    @property
    def scales(self) -> np.ndarray:
        return np.array([feature.scale for feature in self.features])

    @property
    def rate(self) -> float:
        """The cost of a minute's delay in training, or 1 if it was free."""
        return Rules.parse(self.rules, "rules").delay_cost or 1.0

    @property
    def step(self) -> float:
        """The change in an arc's price with which a search begins."""
        return 0.1 * self.unit * self.rate

    def with_weights(self, weights: np.ndarray, **record: Any) -> "Model":
        features = tuple(
            Feature(name=feature.name, weight=weight, scale=feature.scale)
            for feature, weight in zip(self.features, weights.tolist(), strict=True)
        )
        training = self.training.model_copy(update=record)
        return self.model_copy(update={"features": features, "training": training})

    def has_seen(self, day: Day) -> bool:
        return fingerprint(day) in self.training.days | self.training.safety_days


def fingerprint(day: Day) -> str:
    """Tells days apart by their times and delays, whatever their folders are called."""
    digest = hashlib.sha256(str(day.rules.date).encode())
    delays = day.outcomes or day.scenarios
    for values in (day.tasks.start, day.tasks.end, *([delays.run_delay[:, 0]] if delays else [])):
        digest.update(np.rint(values * 100).astype("<i8").tobytes())
    return digest.hexdigest()[:16]
