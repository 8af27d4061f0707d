"""What if things were worse: delays scaled, or minutes added, for some tasks or all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import model_validator

from stovsp.delays.lines import DelayLine, line_words
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios

_OF_DRAWS = ("mean", "spread", "shared", "early")


class Stress(DelayLine):
    """A change to the delays that a day already has. It may be given as a table or as a line."""

    @model_validator(mode="before")
    @classmethod
    def _table_or_line(cls, values: Any) -> Any:
        values = line_words(values) if isinstance(values, str) else values
        for key in (key for key in _OF_DRAWS if isinstance(values, Mapping) and key in values):
            raise ValueError(
                f"{key} says how delays are drawn, so it belongs in assume. To make them worse, "
                "give slow (a share of run time), minutes or scale"
            )
        return values

    def added_minutes(self, day: Day) -> np.ndarray:
        """What `slow` and `minutes` add to each task's run."""
        return self.chosen(day, "stress") * (self.slow * day.tasks.length + self.minutes)

    def apply(self, day: Day, scenarios: Scenarios) -> Scenarios:
        if (self.scale, self.slow, self.minutes) == (1, 0, 0):
            return scenarios
        scale = np.where(self.chosen(day, "stress"), self.scale, 1.0)
        scaled = scenarios.scaled(scale[:, None], scenarios.source)
        added = self.added_minutes(day)[:, None] * scenarios.observed
        return replace(scaled, run_delay=scaled.run_delay + added)

    def foreseen(self, day: Day) -> Day:
        """The day with this stress in what policies see, and in its outcomes."""
        return replace(
            day,
            scenarios=day.scenarios and self.apply(day, day.scenarios),
            outcomes=day.outcomes and self.apply(day, day.outcomes),
        )
