"""A day made ready for planning. What is known of its fleet is worked out once, here."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stovsp.errors import InputError, NoSolutionError
from stovsp.problem.breaches import breaches
from stovsp.problem.check import FAULTS
from stovsp.problem.day import Day
from stovsp.problem.limits import (
    Breach,
    Limit,
    fleet_limits,
    most_allowed,
    rule_limits,
    todays_limits,
)
from stovsp.problem.resources import RESOURCES
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import types_as_run
from stovsp.problem.usage import Usage
from stovsp.solvers.flow.fleet import fleet_network, softened
from stovsp.solvers.flow.problem import FlowProblem, chained, fewest_vehicles, unlimited

_TURN_RULES = ("min_turn", "place_turn", "min_turn_share")
_LINK_RULES = (*_TURN_RULES, "max_layover", "max_deadhead", "route_changes")


@dataclass(frozen=True)
class Shortfall:
    """Today's fleet is `today` vehicles, and the `rules` named make it take `needed`."""

    today: int
    needed: int
    rules: list[str]

    def __str__(self) -> str:
        return (
            f"Today's fleet of {self.today} cannot meet the rules. It takes {self.needed} "
            f"vehicles, {self.needed - self.today} more, because of {' and '.join(self.rules)}. "
            f"extra_vehicles counts from {self.needed}."
        )


@dataclass(frozen=True, eq=False)
class PreparedDay:
    """`day` has all its rules and planning scenarios, and no outcomes.

    If it is the `original` day at other times, that one's schedule and limits are today's.
    """

    day: Day
    original: "PreparedDay | None" = None

    def __post_init__(self) -> None:
        if self.day.outcomes is not None:
            object.__setattr__(self, "day", replace(self.day, outcomes=None))
        day = self.day
        # Or a plan would spread the tasks that need a scarce type over more vehicles than today.
        if day.rules.holds_today and day.type_choice and not day.todays_types and self.today:
            counts = Counter(types_as_run(day.graph, self.today)[self.today.first])
            object.__setattr__(self, "day", replace(day, todays_types=dict(counts)))

    @property
    def has_limit(self) -> bool:
        rules = self.day.rules
        given = (rules.max_vehicles, rules.extra_vehicles, rules.start_vehicles)
        listed = rules.type_vehicles or self.day.vehicles or self._places is not None
        return any(x is not None for x in given) or bool(listed)

    @property
    def _places(self) -> int | None:
        places = [depot.vehicles for depot in self.day.depots]
        return sum(filter(None, places)) if places and None not in places else None

    @property
    def extra_vehicles(self) -> int | None:
        """With no price on a vehicle and no limit, every task would get its own: take 0 then."""
        rules = self.day.rules
        if rules.holds_today and rules.extra_vehicles is None:
            return max(int(most_allowed(self.todays_limits, "vehicles")) - self.current.vehicles, 0)
        unbounded = rules.vehicle_cost == 0 and not (self.has_limit or rules.fewest_vehicles)
        return 0 if unbounded else rules.extra_vehicles

    @cached_property
    def today(self) -> Schedule | None:
        """What plans are set against. Blocks that are not vehicles run whole on the fewest."""
        if self.original:
            return self.original.today
        day = self.day
        if day.today and day.rules.chain_blocks:
            return chained(day.graph, day.today)
        return day.today

    @property
    def current(self) -> Schedule:
        """As `today`, for whatever cannot do without it."""
        if self.today is None:
            raise InputError(
                f"{self.day.name}: has no current schedule. Give the tasks a current_vehicle "
                "column, or import a feed that has block_ids"
            )
        return self.today

    def operators(self, policy: str) -> Schedule:
        """The schedule of `planned` or `current`. They differ only in history that has both."""
        day = self.day
        if policy == "planned" and not day.tasks.has_planned:
            raise InputError(
                f"{day.name}: has no planned blocks. Give the tasks a planned_block column, or "
                "import records that have a block_id, or with --feed"
            )
        if policy == "current" and day.tasks.has_planned and day.current:
            return day.current
        return self.current

    @cached_property
    def todays_limits(self) -> list[Limit]:
        if self.original:
            return self.original.todays_limits
        return todays_limits(self.day, self.current) if self.day.rules.holds_today else []

    @cached_property
    def quotas(self) -> list[Limit]:
        return fleet_limits(self.day, max(self.extra_vehicles or 0, 0))

    @cached_property
    def limits(self) -> list[Limit]:
        """Every limit that a plan must keep."""
        caps = [
            Limit(RESOURCES["vehicles"], cap, why.split()[0], f"{{used}} vehicles, but {why}")
            for why, cap in self.caps.items()
        ]
        return [*rule_limits(self.day.graph), *caps, *self.quotas, *self.todays_limits]

    @property
    def free_pull_ins(self) -> bool:
        """Whether a plan may end a block where no long gap does. An aircraft has no garage."""
        return self.day.rules.chain_blocks or self.day.rules.ends_blocks

    @cached_property
    def _uncapped(self) -> FlowProblem:
        return unlimited(self.day.graph, fleet_network(self.day.graph, self.quotas))

    @cached_property
    def fewest(self) -> Schedule:
        """Upper limits never raise the fewest vehicles, so it keeps them if any schedule does."""
        graph, soft = self.day.graph, softened(self._uncapped.network)
        tolls = 8.0 * ~graph.may_begin, 8.0 * ~graph.may_finish
        return fewest_vehicles(unlimited(graph, soft), *tolls)

    @property
    def _base_fleet(self) -> int:
        return max(self.today.vehicles if self.today else 0, self.fewest.vehicles)

    @property
    def caps(self) -> dict[str, int]:
        """Each cap on the whole fleet, under the words that explain it."""
        if self.original:
            return self.original.caps
        caps, extra, rules = {}, self.extra_vehicles, self.day.rules
        if rules.max_vehicles is not None:
            caps[f"max_vehicles is {rules.max_vehicles}"] = rules.max_vehicles
        if self._places is not None:
            caps[f"depots has places for {self._places}"] = self._places
        if (choice := self.day.type_choice) and choice.most.keys() >= set(choice.names):
            most = sum(choice.most[name] for name in choice.names)
            source = "vehicles has" if choice.listed else "type_vehicles allows"
            caps[f"{source} {most} of the types {', '.join(map(repr, choice.names))}"] = most
        if extra is not None and not (rules.holds_today and rules.extra_vehicles is None):
            cap = max(self._base_fleet + extra, 0)
            caps[f"extra_vehicles = {extra} allows {cap}"] = cap
        return caps

    @cached_property
    def flow(self) -> FlowProblem:
        """Raises NoSolutionError if the rules and limits cannot be met."""
        day, graph, flow = self.day, self.day.graph, self._uncapped
        self.refuse_forced_faults()
        unhindered = graph.may_begin.all() and graph.may_finish.all()
        if unhindered and not self.has_limit and self.extra_vehicles is None:
            return flow
        first, last, count = self.fewest.first, self.fewest.last, self.fewest.vehicles
        for task in np.union1d(first[~graph.may_begin[first]], last[~graph.may_finish[last]]):
            home = "a garage" if day.depots else f"the depot {day.rules.depot!r}"
            also = (
                "from where the fleet is"
                if graph.from_state
                else f"and also get from and to {home}"
            )
            raise NoSolutionError(f"{day.name}: no vehicle can do task {graph.ids[task]} {also}")
        needed = f"{day.name}: {'1 vehicle is' if count == 1 else f'{count} vehicles are'} needed"
        if faults := [b for each in self.quotas for b in each.breaches(Usage(graph, self.fewest))]:
            raise NoSolutionError(f"{needed}: {'; '.join(fault.detail for fault in faults)}")
        for limit in (limit for limit, cap in self.caps.items() if cap < count):
            raise NoSolutionError(f"{needed}, but {limit}")
        held = max(min(most_allowed(self.limits, "vehicles"), len(graph)), count)
        return replace(flow, start=self.fewest).capped(int(held))

    def refuse_forced_faults(self) -> None:
        day, graph = self.day, self.day.graph
        forced = graph.links_of(Schedule(graph.ids, graph.forced_next))
        for u, v, bits in zip(forced.tail, forced.head, graph.faults(forced).tolist(), strict=True):
            if not bits:
                continue
            rule = list(FAULTS)[bits.bit_length() - 1]
            rule = "the timetable" if bits < 4 else "the vehicle types" if bits >> 3 == 1 else rule
            pair = f"{graph.ids[u]} → {graph.ids[v]}"
            if (graph.ids[u], graph.ids[v]) in day.forced:
                rule = "the timetable" if bits < 8 else rule
                raise NoSolutionError(f"{day.name}: the forced connection {pair} breaks {rule}")
            hint = " round_trip_recovery holds layover over two trips." * (rule == "min_turn")
            raise NoSolutionError(
                f"{day.name}: through_running and {rule} cannot both be kept, as riders stay on "
                f"for {pair}. --drop-practice through_running lets that go.{hint}"
            )

    def breaches(self, schedule: Schedule) -> list[Breach]:
        """Every rule and limit that `schedule` breaks."""
        return breaches(self.day, schedule, self.limits)

    @cached_property
    def shortfall(self) -> Shortfall | None:
        """Set where `extra_vehicles` counts from more vehicles than the operator has."""
        if self.extra_vehicles is None or self.today is None or self.day.rules.holds_today:
            return None
        rules = self.day.rules
        given = rules.model_dump(include=set(_LINK_RULES), exclude_defaults=True)

        def without(*names: str) -> PreparedDay:
            defaults = {name: type(rules).model_fields[name].default for name in names}
            return PreparedDay(self.day.with_rules(**defaults))

        # A longer turn also keeps blocks from sharing a bus, which would inflate today's fleet.
        today = (without(*_TURN_RULES) if given.keys() & _TURN_RULES else self).today
        if today is None or self._base_fleet <= today.vehicles:
            return None
        causes = [name for name in given if without(name)._base_fleet < self._base_fleet]
        broken = dict.fromkeys(
            each.rule for each in breaches(self.day, today, rule_limits(self.day.graph))
        )
        return Shortfall(today.vehicles, self._base_fleet, causes or list(broken or given))
