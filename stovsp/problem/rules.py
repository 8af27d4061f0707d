"""The costs and rules of a day: everything that `day.toml` can set."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from stovsp.problem.settings import Settings

Cost = Annotated[float, Field(ge=0, le=1e18)]
Minutes = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=0, le=10**9)]

FLEET_LIMITS = ("max_vehicles", "extra_vehicles", "start_vehicles", "type_vehicles")
# These describe one day or one file, so a model never hands them on.
OF_ONE_DAY = (*FLEET_LIMITS, "chain_blocks", "date", "time_unit", "context")


class Rules(Settings):
    """Costs are in one currency of your choice, and times in minutes."""

    vehicle_cost: Cost = Field(1000, description="Cost of each vehicle used.")
    delay_cost: Cost = Field(2, description="Cost of each minute that a task ends late.")
    deadhead_cost: Cost = Field(0, description="Cost of each timetabled minute of empty running.")
    idle_cost: Cost = Field(0, description="Cost of each idle minute between two tasks.")
    route_change_cost: Cost = Field(0, description="Cost of each change of route.")
    change_cost: Cost = Field(0, description="Cost of each connection that `current` lacks.")

    min_turn: Minutes = Field(0, description="Least layover after a task, in minutes.")
    place_turn: dict[str, Minutes] = Field({}, description="Least layover at a place.")
    min_turn_share: float = Field(
        0, ge=0, le=10, description="Least layover as a share of the task's run time."
    )
    max_layover: Minutes | None = Field(None, description="Longest wait between two tasks.")
    max_deadhead: Minutes | None = Field(None, description="Longest empty run between two tasks.")
    route_changes: bool = Field(True, description="Whether a vehicle may change route.")
    depot: str | None = Field(None, description="The place where vehicles begin and end the day.")
    speed_kmh: float | None = Field(None, gt=0.01, description="Speed of empty runs (lat, lon).")
    detour: float = Field(1, ge=1, le=100, description="Road distance over straight distance.")

    max_vehicles: Count | None = Field(None, description="Most vehicles in all.")
    extra_vehicles: int | None = Field(
        None, ge=-(10**9), le=10**9, description="Most vehicles beyond the current fleet."
    )
    start_vehicles: dict[str, Count] | None = Field(
        None, description="Most vehicles that may begin at a place (other places: none)."
    )
    type_vehicles: dict[str, Count] = Field({}, description="Most vehicles of a type.")
    chain_blocks: bool = Field(
        False, description="`current_vehicle` names blocks, and one vehicle may run several."
    )

    on_time_minutes: Minutes = Field(15, description="Most minutes late that count as on time.")
    on_time_at: Literal["start", "end"] = Field("end", description="Where punctuality is judged.")
    time_unit: Literal["minutes", "hhmm"] | None = Field(
        None, description="What a time without a colon means."
    )
    date: datetime.date | None = Field(None, description="The day's date, as 2025-05-22.")
    clock: Literal["single", "local"] = Field(
        "single", description="`local`: starts are in the origin's time, ends in the destination's."
    )
    assume: tuple[str, ...] = Field(
        (), description="Assumed delays, such as 'mean=5% spread=10%'. Repeat to refine."
    )
    context: dict[str, float | str] = Field({}, description="Facts about the day, such as weather.")

    def inheritable(self) -> dict[str, Any]:
        """What a model trained under these rules hands to the days that it plans."""
        return {key: value for key, value in self.given().items() if key not in OF_ONE_DAY}

    def inheriting(self, inherited: Mapping[str, Any]) -> "Rules":
        return Rules.parse(dict(inherited) | self.given(), "rules")

    def in_force(self) -> dict[str, Any]:
        """The main costs, and every other rule that differs from its default."""
        always = {"vehicle_cost", "delay_cost", "deadhead_cost", "min_turn", "on_time_minutes"}
        return self.model_dump(mode="json", include=always) | self.model_dump(
            mode="json", exclude_defaults=True
        )
