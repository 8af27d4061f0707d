"""An agreement on drivers' work, as data. Times are in minutes, and a limit of None is no limit."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from stovsp.problem.settings import Settings

Minutes = Annotated[float, Field(ge=0, le=10_000)]
Limit = Annotated[float, Field(gt=0, le=10_000)]
Count = Annotated[int, Field(ge=0, le=1000)]
Price = Annotated[float, Field(ge=0, le=1e6)]

_MOST_PATTERNS = 4
_PATTERN = re.compile(r"([1-6])x(\d{1,4}(?:\.\d+)?)")
# Each rule means nothing without the one beside it.
_NEEDS = {
    "max_driving_without_break": "driving_breaks",
    "more_rest_over": "more_rest",
    "more_rest": "more_rest_over",
    "max_unpaid_centred": "centred_margin",
    "centred_margin": "max_unpaid_centred",
    "overtime_premium": "overtime_after",
}
# Each rule has no effect without one of those beside it, which a user may mean to take away.
_IDLE_WITHOUT = {
    "driving_breaks": ("max_driving_without_break",),
    "first_rest_within": ("rested_from", "max_unpaid"),
    "shortest_unpaid": ("max_unpaid", "max_unpaid_centred"),
    "unpaid_margin": ("max_unpaid", "max_unpaid_centred"),
    "split_cost": ("split_from",),
    "max_splits": ("split_from",),
}


class WorkRules(Settings):
    """docs/duties.md defines each rule, and the shipped files explain them in comments."""

    max_spread: Limit | None = None
    max_work: Limit | None = None
    max_driving: Limit | None = None
    max_vehicle_changes: Count | None = None

    max_driving_without_break: Limit | None = None
    driving_breaks: tuple[str, ...] = ()

    shortest_rest: Limit = 15
    meal_rest: Limit = 30
    first_rest_within: Limit | None = None
    rested_from: Limit | None = None
    more_rest_over: Limit | None = None
    more_rest: Minutes = 0
    max_without_meal: Limit | None = None
    rest_anywhere: bool = False

    max_unpaid: Minutes = 0
    unpaid_margin: Minutes = 0
    shortest_unpaid: Minutes = 0
    max_unpaid_centred: Minutes | None = None
    centred_margin: Minutes | None = None

    split_from: Limit | None = None
    max_splits: Count | None = None

    sign_on_minutes: Minutes = 0
    sign_off_minutes: Minutes = 0
    change_minutes: Minutes = 0
    change_is_work: bool = False
    max_unattended: Minutes | None = None
    end_where_started: bool = False

    guaranteed_pay: Minutes = 0
    overtime_after: Minutes | None = None
    overtime_premium: float = Field(0, ge=0, le=100)

    pay_cost: Price = 1
    duty_cost: Price = 0
    spread_cost: Price = 0
    ride_cost: Price = 0
    vehicle_change_cost: Price = 0
    split_cost: Price = 0
    knock_on_cost: Price = 0
    breach_cost: Price = 0

    @model_validator(mode="before")
    @classmethod
    def _lifted(cls, values: Any) -> Any:
        """TOML and the command line have no None, so the word "none" takes a rule away."""
        if not isinstance(values, dict):
            return values
        lifted = {key for key in cls.model_fields if str(values.get(key, "")).lower() == "none"}
        return {key: value for key, value in values.items() if key not in lifted}

    @field_validator("driving_breaks", mode="before")
    @classmethod
    def _patterns(cls, given: Any) -> list[str]:
        listed = given if isinstance(given, list | tuple) else str(given).split(",")
        texts = [re.sub("[×*]", "x", str(each).lower()).replace(" ", "") for each in listed]
        if len(texts) > _MOST_PATTERNS or not all(map(_PATTERN.fullmatch, texts)):
            raise ValueError(
                f"should be up to {_MOST_PATTERNS} patterns, such as '2x20' for two breaks of "
                "20 minutes, each of 1 to 6 breaks"
            )
        return texts

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for rule, needed in _NEEDS.items():
            if getattr(self, rule) and getattr(self, needed) in (None, ()):
                raise ValueError(f"{rule} is set, so set {needed} too")
        for smaller, larger in (
            ("shortest_rest", "meal_rest"),
            ("meal_rest", "split_from"),
            ("max_unpaid", "max_unpaid_centred"),
        ):
            low, high = getattr(self, smaller), getattr(self, larger)
            if high is not None and high < low:
                raise ValueError(f"{larger} = {high:g}: should be at least {smaller}, {low:g}")
        return self

    @property
    def break_patterns(self) -> list[tuple[int, float]]:
        """The ways to break a spell of driving: so many gaps, each of at least so many minutes."""
        parts = (text.split("x") for text in self.driving_breaks)
        return [(int(count), float(minutes)) for count, minutes in parts]

    def idle(self) -> dict[str, str]:
        """The rules that are set and have no effect, each with one that would give it some."""
        return {
            rule: needs[0]
            for rule, needs in _IDLE_WITHOUT.items()
            if getattr(self, rule) != WorkRules.model_fields[rule].default
            and not any(getattr(self, needed) for needed in needs)
        }

    def limit(self, name: str) -> float:
        """The rule of this name, which is infinite where it is not set."""
        value = getattr(self, name)
        return float("inf") if value is None else float(value)
