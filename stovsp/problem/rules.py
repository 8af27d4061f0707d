"""The costs and rules of a day: everything that `day.toml` can set.

Each group is a panel of `--help`. A new group is one class here, added to the bases of `Rules`.
"""

import datetime
import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from stovsp.errors import nearest
from stovsp.problem.resources import (
    BLOCK_RULES,
    BY_HAND,
    HELD,
    OF_PRACTICES,
    PRACTICES,
    RESOURCES,
    Scope,
)
from stovsp.problem.settings import Settings
from stovsp.problem.sizes import MAX_SHIFT

Cost = Annotated[float, Field(ge=0, le=1e18)]
Minutes = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=0, le=10**9)]


OF_DUTIES = ("duties", "duty_pay_hours")  # what `like_today` holds, given work rules
ALLOWED = (*HELD, *OF_PRACTICES, *PRACTICES, *OF_DUTIES)  # what `allow` can move
# The timetable alone shows these, so they need no current schedule.
OF_TIMES = tuple(r for r in RESOURCES.values() if r.practice and r.scope is Scope.DAY)
_NAMES_OF_TIMES = {name for each in OF_TIMES for name in (each.name, each.practice)}


def _known_name(name: str, what: str, known: Sequence[str]) -> str:
    key = re.sub(r"[ -]", "_", name.strip().lower())
    if key not in known:
        raise ValueError(f"unknown {what} {name!r}{nearest(key, known)}")
    return key


def _listed(given: Any) -> list[str]:
    """One item, several, or several in one text with commas."""
    texts = [given] if isinstance(given, str) else given
    return [item.strip() for text in texts for item in str(text).split(",") if item.strip()]


class Costs(Settings, title="Costs, in one currency of your choice"):
    vehicle_cost: Cost = Field(1000, description="Cost of each vehicle used.")
    delay_cost: Cost = Field(2, description="Cost of each minute that a task ends late.")
    deadhead_cost: Cost = Field(0, description="Cost of each timetabled minute of empty running.")
    idle_cost: Cost = Field(0, description="Cost of each idle minute between two tasks.")
    route_change_cost: Cost = Field(0, description="Cost of each change of route.")
    hour_cost: Cost = Field(0, description="Cost of each paid hour, from pull-out to pull-in.")
    change_cost: Cost = Field(0, description="Cost of each connection that `current` lacks.")
    currency: str | None = Field(
        None, min_length=1, max_length=12, description="The money that prices are in, such as EUR."
    )


class ConnectionRules(Settings, title="Which task may follow which"):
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


class BlockRules(Settings, title="Blocks: outings from the garage and back"):
    pull_in_after: Minutes | None = Field(None, description="A longer gap always ends a block.")
    pull_minutes: Minutes = Field(10, description="A pull-out or pull-in where no depot is known.")
    max_block_hours: float | None = Field(None, gt=0, le=1e4, description="The longest block.")


class RangeRules(Settings, title="Range, batteries and chargers"):
    max_block_km: float | None = Field(None, gt=0, le=1e6, description="The longest block, in km.")
    battery_kwh: float | None = Field(None, gt=0, le=1e6, description="Each vehicle's battery.")
    kwh_per_km: float | None = Field(None, gt=0, le=1e4, description="What a vehicle uses.")
    reserve_kwh: float = Field(0, ge=0, le=1e6, description="Charge that is never used.")
    reserve_cost: Cost = Field(0, description="Cost of each vehicle that reaches its reserve.")
    charger_kw: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        {}, description="The power of a charger at a place; 0 takes it away."
    )
    charger_plugs: dict[str, Count] = Field({}, description="The plugs of the charger at a place.")
    overnight_kw: float | None = Field(
        None, gt=0, le=1e6, description="The power of a garage's plug, for the overnight report."
    )
    top_up: bool = Field(
        False, description="Whether a vehicle may charge on the way out to its first task."
    )


class TodayLimits(Settings, title="No worse than today"):
    no_worse: bool = Field(
        False,
        description="Least delay within today's vehicles, paid hours, blocks, route changes, "
        "empty minutes and longest block.",
    )
    allow: dict[str, str] = Field(
        {}, description="Move one of today's limits, as paid_hours=2% or vehicles=-1."
    )
    long_block_hours: float | None = Field(
        None, gt=0, le=1e4, description="Also have no more blocks over this length than today."
    )
    max_changes: Count | None = Field(
        None, description="Most connections that may differ from today's."
    )
    like_today: bool = Field(False, description="As no_worse, and keep today's practices too.")
    keep_practice: tuple[str, ...] = Field(
        (), description=f"Keep one practice: {', '.join(PRACTICES)}."
    )
    drop_practice: tuple[str, ...] = Field((), description="Keep every practice but this one.")

    @field_validator("keep_practice", "drop_practice", mode="before")
    @classmethod
    def _practices(cls, names: Any) -> list[str]:
        return [
            _known_name(name, "practice", PRACTICES) for name in _listed(names) if name != "none"
        ]

    @property
    def kept(self) -> tuple[str, ...]:
        """The practices to keep. To move one's limit is to keep it."""
        moved = {RESOURCES[name].practice if name in RESOURCES else name for name in self.allow}
        asked = PRACTICES if self._keeps_all else {*self.keep_practice, *moved}
        return tuple(name for name in PRACTICES if name in asked and name not in self.drop_practice)

    @property
    def _keeps_all(self) -> bool:
        """Every practice, but for any that is dropped."""
        return self.like_today or bool(self.drop_practice and not self.keep_practice)

    @property
    def holds_duties(self) -> bool:
        """Whether, given work rules, a plan may need no more duties or pay than today's."""
        return self._keeps_all or not self.allow.keys().isdisjoint(OF_DUTIES)

    @property
    def keeps_blocks(self) -> bool:
        """Whether a practice of today's blocks is kept, and not only those of its times."""
        return not _NAMES_OF_TIMES.issuperset(self.kept)

    def allowance(self, name: str) -> str:
        """For the figure of this name: its own, or else that of its practice."""
        return self.allow.get(name, self.allow.get(RESOURCES[name].practice, "0"))

    def keeps_exactly(self, name: str) -> bool:
        """Whether the figure, which is 0 today, must stay so."""
        allowance = self.allowance(name)
        moved = not allowance.endswith("%") and float(allowance) >= 1
        return RESOURCES[name].practice in self.kept and not moved

    @field_validator("allow")
    @classmethod
    def _amounts(cls, allow: dict[str, str]) -> dict[str, str]:
        amounts = {}
        for name, text in allow.items():
            key = _known_name(name, "limit", ALLOWED)
            amounts[key] = text.replace(",", ".").replace("−", "-").replace(" ", "")
            if not re.fullmatch(r"[-+]?\d{0,9}\.?\d{1,9}%?", amounts[key]):
                raise ValueError(f"{name} = {text!r}: should be an amount, such as 2, -1 or 2%")
        return amounts

    @property
    def holds_today(self) -> bool:
        """To move a limit, or to add one, is to ask for the limits too."""
        added = self.long_block_hours is not None or self.max_changes is not None
        named = not _NAMES_OF_TIMES.issuperset((*self.allow, *self.keep_practice))
        return self.no_worse or self._keeps_all or added or named


class PracticeRules(Settings, title="Practices, set by hand"):
    route_pairs: tuple[str, ...] | None = Field(
        None, description="A route that may follow another, as '12>14'. No others then may."
    )
    limit: dict[str, Annotated[float, Field(ge=0, le=1e9)]] = Field(
        {}, description="Most of a figure of breaks or block lengths, as blocks_over_12_hours=5."
    )
    berths: dict[str, Count] = Field({}, description="Most vehicles that lay over at a place.")
    round_trip_recovery: Minutes | None = Field(
        None, description="Least layover after any two trips in turn, taken together."
    )

    @field_validator("route_pairs", mode="before")
    @classmethod
    def _pairs(cls, given: Any) -> list[str] | None:
        pairs = None if given is None else [given] if isinstance(given, str) else list(given)
        for pair in (pair for pair in pairs or () if str(pair).count(">") != 1):
            raise ValueError(f"{pair!r} should be two routes, as '12>14'")
        return pairs

    @field_validator("limit")
    @classmethod
    def _figures(cls, limits: dict[str, float]) -> dict[str, float]:
        return {_known_name(name, "figure", BY_HAND): most for name, most in limits.items()}


MOVED = ("tasks_moved", "minutes_moved", "headway_change")
Shift = Annotated[int, Field(ge=0, le=MAX_SHIFT)]


class Retiming(Settings, title="Retiming: moving tasks by whole minutes"):
    retime: Shift | None = Field(None, description="Most minutes that a task may move either way.")
    shift_earlier: Shift | None = Field(None, description="Most minutes that it may move earlier.")
    shift_later: Shift | None = Field(None, description="Most minutes that it may move later.")
    shift_cost: Cost = Field(0.01, description="Cost of each minute moved.")
    shift_budget: Minutes | None = Field(None, description="Most minutes moved in all, in a day.")
    headway_change: Minutes | None = Field(
        None, description="Most change in the gap between a route's departures from a place."
    )
    stretch_blocks: bool = Field(True, description="Whether shifts may make a block longer.")
    daily_shifts: bool = Field(
        False, description="Give a task a shift for each day, and not one for all the days."
    )


class FleetLimits(Settings, title="The fleet"):
    max_vehicles: Count | None = Field(None, description="Most vehicles in all.")
    fewest_vehicles: bool = Field(
        False, description="The fewest vehicles with no more knock-on than today's schedule."
    )
    extra_vehicles: int | None = Field(
        None, ge=-(10**9), le=10**9, description="Most vehicles beyond the current fleet."
    )
    start_vehicles: dict[str, Count] | None = Field(
        None, description="Most vehicles that may begin at a place (other places: none)."
    )
    type_vehicles: dict[str, Count] = Field({}, description="Most vehicles of a type.")
    route_types: dict[str, str] = Field(
        {}, description="The types of vehicle that will do for a route, as '12=40ft|60ft'."
    )
    default_type: str | None = Field(
        None, description="The types that will do for a task that names none; '*' is any."
    )
    chain_blocks: bool = Field(
        False, description="`current_vehicle` names blocks, and one vehicle may run several."
    )


class Replanning(Settings, title="Re-planning on the day, by `replan` or a dispatcher"):
    notice_minutes: Minutes | None = Field(
        None, description="Least warning that a task gets another vehicle (flights 30, buses 10)."
    )
    max_overrun: Minutes | None = Field(
        None, description="Most minutes later than planned that a block may end."
    )
    keep_end_places: bool = Field(False, description="Each vehicle ends the day where planned.")
    end_at: dict[str, str] = Field({}, description="Where a vehicle must end the day, as V03=SEA.")


class DutyRules(Settings, title="Drivers' duties"):
    work_rules: str | None = Field(None, description="generic, austria, or a .toml file of yours.")
    work_rule: dict[str, float | bool | str] = Field(
        {}, description="Change one of the work rules, as max_work=540."
    )
    duty_effort: float = Field(
        5, ge=0, le=1e4, description="The effort of each cut where schedules are compared."
    )

    @field_validator("work_rules", mode="before")
    @classmethod
    def _lifted(cls, name: Any) -> Any:
        """TOML and the command line have no None, so the word "none" takes the rules away."""
        name = os.fspath(name) if isinstance(name, os.PathLike) else name
        return None if str(name).lower() == "none" else name


class TimeRules(Settings, title="The day, and how its times are read"):
    operator: str | None = Field(None, description="Whose day it is, for the titles of pages.")
    time_unit: Literal["minutes", "hhmm"] | None = Field(
        None, description="What a time without a colon means."
    )
    date: datetime.date | None = Field(None, description="The day's date, as 2025-05-22.")
    clock: Literal["single", "local"] = Field(
        "single", description="`local`: starts are in the origin's time, ends in the destination's."
    )


class DelayRules(Settings, title="How delay is assumed and judged"):
    on_time_minutes: Minutes = Field(15, description="Most minutes late that count as on time.")
    on_time_at: Literal["start", "end"] = Field("end", description="Where punctuality is judged.")
    assume: tuple[str, ...] = Field(
        (), description="Assumed delays, such as 'mean=5% spread=10%'. Repeat to refine."
    )
    context: dict[str, float | str] = Field({}, description="Facts about the day, such as weather.")


# These describe one day or one file, so a model never hands them on. It does hand on its clock,
# as its delays were measured by that.
OF_ONE_DAY = {
    *FleetLimits.model_fields,
    *TodayLimits.model_fields,
    *PracticeRules.model_fields,
    *Retiming.model_fields,
    *RangeRules.model_fields,
    *DutyRules.model_fields,
    *TimeRules.model_fields,
    "context",
    "end_at",
} - {"clock"}


# Fields are listed from the last base to the first.
class Rules(
    DelayRules,
    TimeRules,
    DutyRules,
    Replanning,
    FleetLimits,
    Retiming,
    PracticeRules,
    TodayLimits,
    RangeRules,
    BlockRules,
    ConnectionRules,
    Costs,
):
    """Every group's rules, under flat keys. Times are in minutes."""

    @property
    def in_blocks(self) -> bool:
        """Whether a vehicle's day is planned and counted as blocks, and not as one stretch."""
        return self.holds_today or self.hour_cost > 0 or self.ends_blocks

    @property
    def ends_blocks(self) -> bool:
        return self.pull_in_after is not None or self.limits_blocks

    @property
    def limits_blocks(self) -> bool:
        """Whether a rule that is set by hand needs whole blocks, which no flow can see."""
        given = any(getattr(self, rule) is not None for rule in BLOCK_RULES)
        return given or bool(self.limit or self.round_trip_recovery)

    def changed(self, changes: Mapping[str, Any], source: str = "options") -> Self:
        """`retime` sets the limits both ways, so it replaces any that were given before."""
        both = ("shift_earlier", "shift_later") if "retime" in changes else ()
        kept = {key: value for key, value in self.given().items() if key not in both}
        return self.parse(kept | dict(changes), source)

    def inheritable(self) -> dict[str, Any]:
        """What a model trained under these rules hands to the days that it plans."""
        return {key: value for key, value in self.given().items() if key not in OF_ONE_DAY}

    def inheriting(self, inherited: Mapping[str, Any]) -> "Rules":
        return Rules.parse(dict(inherited) | self.given(), "rules")

    def in_force(self) -> dict[str, Any]:
        """The main costs, and every other rule that differs from its default."""
        always = {"vehicle_cost", "delay_cost", "deadhead_cost", "min_turn", "on_time_minutes"}
        return self.model_dump(mode="json", include=always) | self.model_dump(
            mode="json", exclude_defaults=True, exclude={"operator"}
        )
