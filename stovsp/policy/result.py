"""What the planner gives."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from stovsp.problem.schedule import Schedule
from stovsp.solvers.flow.search import Prices, Solution
from stovsp.solvers.search.cooling import Improved


class Stage(StrEnum):
    """The steps of planning, in their order. The three after the flow each improve on it."""

    PRICE = "price"
    FLOW = "flow"
    POLISH = "polish"
    EXACT = "exact"
    SEARCH = "search"
    RETIME = "retime"
    CHECK = "check"


@dataclass(frozen=True, eq=False)
class Result:
    """A schedule, the `stages` that made it, and its first `flow` with the `prices` of that.

    No schedule within the rules costs less than `lower_bound`, or has fewer minutes of delay than
    `least_delay`, on the planning scenarios. `worth` is from the search, as in `Improved`.
    """

    schedule: Schedule
    stages: tuple[Stage, ...] = ()
    prices: Prices | None = None
    flow: Solution | None = None
    lower_bound: float | None = None
    least_delay: float | None = None
    worth: dict[str, float] = field(default_factory=dict)
    stopped: bool = False  # at a limit of time or size
    interrupted: bool = False

    def after(self, stage: Stage, schedule: Schedule, **found: Any) -> "Result":
        """With what one more stage has found."""
        found["stopped"] = self.stopped or found.get("stopped", False)
        stages = tuple(each for each in Stage if each is stage or each in self.stages)
        return replace(self, schedule=schedule, stages=stages, **found)

    def searched(self, found: Improved) -> "Result":
        return self.after(
            Stage.SEARCH,
            found.schedule,
            worth=found.worth,
            stopped=found.stopped,
            interrupted=found.interrupted,
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search whose best `result` so far keeps every rule."""

    def __init__(self, result: Result) -> None:
        self.result = result
