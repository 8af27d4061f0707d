"""Breakdowns, and what a control room does about delay. All of it is off by default."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_serializer, model_validator

from stovsp.problem.rules import Cost, Minutes
from stovsp.problem.settings import Settings

Dispatch = Literal["forecast", "scenarios", "learned"]
OF_REPLAN = ("spares", "spare_minutes", "spare_cost", "cancel_cost", "cancel_after", "dispatch")


class Operations(Settings, title="Operations: breakdowns, and what a control room does"):
    """Thresholds are minutes after a task's timetabled start."""

    spares: int = Field(0, ge=0, le=10_000, description="Spare vehicles, shared by all.")
    spare_after: Minutes = Field(
        10, description="Wait for its vehicle after which a task calls one."
    )
    spare_minutes: Minutes = Field(0, description="Time that a spare takes to arrive.")
    spare_cost: Cost = Field(0, description="Cost of each call of a spare.")
    standby_cost: Cost = Field(0, description="Cost of holding a spare for the day.")
    swap_after: Minutes | None = Field(None, description="Wait after which vehicles swap work.")
    swap_cost: Cost = Field(0, description="Cost of a swap.")
    breakdown_chance: float = Field(0, ge=0, le=1, description="Chance of a breakdown on a task.")
    repair_minutes: Minutes = Field(60, description="Time out of service after a breakdown.")
    breakdown_cost: Cost = Field(0, description="Cost of a breakdown.")
    cancel_after: Minutes | None = Field(
        None, description="A task that would start later is cancelled."
    )
    cancel_cost: Cost = Field(1000, description="Cost of a cancelled task.")
    dispatch: Dispatch | None = Field(None, description="The dispatcher that re-plans the day.")
    dispatch_every: float = Field(15, ge=1, le=1440, description="Minutes between its decisions.")

    @field_validator("dispatch", mode="before")
    @classmethod
    def _none(cls, name: Any) -> Any:
        """TOML has no null, and a sweep must be able to switch it off."""
        return None if name == "none" else name

    @model_validator(mode="after")
    def _one_control_room(self) -> Self:
        if self.dispatch and self.swap_after is not None:
            raise ValueError("dispatch and swap_after both swap vehicles, so give only one")
        return self

    @model_serializer(mode="wrap")
    def _as_released(self, serialize: Any) -> dict[str, Any]:
        # A stored study knows its model by these contents.
        unset = {"dispatch", "dispatch_every"} - self.model_fields_set
        return {key: value for key, value in serialize(self).items() if key not in unset}

    @property
    def active(self) -> bool:
        return self.needs_simpy or self.dispatch is not None

    @property
    def needs_simpy(self) -> bool:
        """A dispatcher alone has a compiled twin."""
        thresholds = (self.swap_after, self.cancel_after)
        return bool(self.spares or self.breakdown_chance) or any(t is not None for t in thresholds)


QUIET = Operations()
