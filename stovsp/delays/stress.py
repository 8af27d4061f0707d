"""What if things were worse: delays scaled, or minutes added, for some tasks or all."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from stovsp.errors import InputError, nearest
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.settings import Settings


class Stress(Settings):
    """Applies to the tasks on `route`, starting within `hours` and touching `place`, where set."""

    scale: float = Field(1, ge=0, le=100)  # times every own delay
    slow: float = Field(0, ge=-1, le=100)  # share of run time added
    minutes: float = Field(0, ge=-1440, le=1440)  # added to every run
    route: str | None = None
    hours: tuple[float, float] | None = None
    place: str | None = None

    def apply(self, day: Day, scenarios: Scenarios) -> Scenarios:
        if (self.scale, self.slow, self.minutes) == (1, 0, 0):
            return scenarios
        tasks = day.tasks
        chosen = tasks.during(*self.hours) if self.hours else np.ones(len(tasks), dtype=bool)
        for key, name, columns in (
            ("route", self.route, [tasks.route]),
            ("place", self.place, [tasks.origin, tasks.destination]),
        ):
            if name is not None:
                if name not in (known := set(np.concatenate(columns))):
                    raise InputError(
                        f"{day.name}: stress.{key} = {name!r} has no task{nearest(name, known)}"
                    )
                chosen &= np.logical_or.reduce([column == name for column in columns])
        scaled = scenarios.scaled(np.where(chosen, self.scale, 1.0)[:, None], scenarios.source)
        added = (chosen * (self.slow * tasks.length + self.minutes))[:, None] * scenarios.observed
        return replace(scaled, run_delay=scaled.run_delay + added)

    def foreseen(self, day: Day) -> Day:
        """The day with this stress in what policies see, and in its outcomes."""
        return replace(
            day,
            scenarios=day.scenarios and self.apply(day, day.scenarios),
            outcomes=day.outcomes and self.apply(day, day.outcomes),
        )
