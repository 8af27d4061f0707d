"""A limit on a resource, and those that a day's rules and today's schedule set."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.practices import moved
from stovsp.problem.quotas import Quota, make_quota
from stovsp.problem.resources import RESOURCES, Resource
from stovsp.problem.rules import OF_TIMES
from stovsp.problem.schedule import Schedule
from stovsp.problem.usage import Amounts, Usage, in_use

TODAY = "no_worse"  # the rule behind every limit that today's schedule sets
_TOLERANCE = 1e-6  # of a resource's measure
_QUOTA = RESOURCES["quota"]


@dataclass(frozen=True)
class Breach:
    rule: str
    detail: str


@dataclass(frozen=True, eq=False)
class Limit:
    """The `rule` allows at `most` so much of a resource: in each block, or else in all.

    With `words`, it is broken once as a whole, and else by each block, vehicle or place.
    """

    resource: Resource
    most: float
    rule: str
    words: str = ""
    quota: Quota | None = None

    def amounts(self, usage: Usage) -> Amounts:
        return Amounts(self.quota.beyond(usage.schedule)) if self.quota else usage.of(self.resource)

    def used(self, usage: Usage) -> float:
        return self.resource.figure(self.amounts(usage).used)

    def excess(self, usage: Usage) -> float:
        """In the unit of the resource's measure. It is 0 if the limit is kept."""
        return self._excess(self.amounts(usage).used)

    def _excess(self, amounts: np.ndarray) -> float:
        used = amounts if self.resource.on_each_block else amounts.sum()
        over = (used - self.most) * self.resource.per
        return float(np.sum(over * (over > 2 * _TOLERANCE)))

    def breaches(self, usage: Usage) -> list[Breach]:
        amounts, about = self.amounts(usage)
        if not self._excess(amounts):
            return []
        if self.words:
            used, names = self.resource.figure(amounts), self.quota.names if self.quota else ()
            many = ", ".join(f"{n} {name}" for n, name in zip(amounts, names, strict=False) if n)
            numbers = {"used": used, "limit": self.most, "over": used - self.most}
            rounded = {name: f"{round(value, 2):g}" for name, value in numbers.items()}
            return [Breach(self.rule, self.words.format(**rounded, too_many=many))]
        least = self.most + _TOLERANCE / self.resource.per if self.resource.on_each_block else 0
        words = self.resource.words
        return [
            Breach(self.rule, words.format(used=amounts[k], limit=self.most, **about(k)))
            for k in np.flatnonzero(amounts > least).tolist()
        ]


def most_allowed(limits: Iterable[Limit], name: str) -> float:
    """Of the resource with this name, by the tightest of `limits`."""
    return min((each.most for each in limits if each.resource.name == name), default=np.inf)


def rule_limits(graph: TaskGraph) -> list[Limit]:
    """Those that a setting gives, and those that come with garages and batteries."""
    limits = [
        Limit(each, most, each.rule)
        for each in RESOURCES.values()
        if each.rule and (most := getattr(graph.rules, each.rule)) is not None
    ]
    rules, garages = graph.rules, graph.garages
    for name, most in rules.limit.items():
        limits.append(Limit(RESOURCES[name], most, "limit", _whole_words(name)))
    if rules.round_trip_recovery:
        limits.append(Limit(RESOURCES["recovery_lacking"], 0, "round_trip_recovery"))
    if graph.limits_berths:
        limits.append(Limit(RESOURCES["vehicles_over_berths"], 0, "berths"))
    limits += [_of_times(graph, each) for each in OF_TIMES if each.practice in rules.kept]
    applies = {
        "garage_time": graph.has_depot,
        "battery": garages and garages.electric,
        "plugs": garages and garages.electric,
        "vehicle_type": garages and garages.choice,
        "depots": garages and garages.depots,
        "type_vehicles": garages and garages.chooses_types,
    }
    return limits + [Limit(RESOURCES[name], 0, name) for name in applies if applies[name]]


def _of_times(graph: TaskGraph, resource: Resource) -> Limit:
    """The timetable itself loses none, so a share is one of all that it has."""
    allowance = graph.rules.allowance(resource.name)
    most = float(allowance.rstrip("%"))
    if most < 0:
        raise InputError(f"allow {resource.name} = {allowance}: no plan can have fewer than none")
    if allowance.endswith("%"):
        most *= len(graph.leeway.holding(resource.measure)[0].before) / 100
    return Limit(resource, math.floor(most + 1e-9), resource.practice, _whole_words(resource.name))


def _whole_words(name: str) -> str:
    return f"{name} is {{used}}, and the limit is {{limit}}"


def fleet_limits(day: Day, spare: int) -> list[Limit]:
    """The day's own limits by place and by type. `spare` vehicles may begin beyond them."""
    rules, tasks, limits = day.rules, day.tasks, []
    if day.vehicles and rules.start_vehicles not in (None, Counter(v.place for v in day.vehicles)):
        raise InputError(
            f"{day.name}: give vehicles.csv or start_vehicles, not both, unless they agree"
        )
    if rules.start_vehicles is not None and not day.vehicles:
        most = {f"at {place}": count for place, count in rules.start_vehicles.items()}
        words = "more begin than start_vehicles allows (too many: {too_many})"
        quota = make_quota("at " + tasks.origin, most)
        limits.append(Limit(_QUOTA, spare, "start_vehicles", words, quota))
    if day.type_choice:  # its limits by type are among those of the garages
        return limits
    kinds = [f"of type {kind!r}" for kind in tasks.vehicle_type]
    if day.vehicles:
        # Vehicles that are tied to no place are the pool of their type.
        keys = [f"{kind} at {place}" for kind, place in zip(kinds, tasks.origin, strict=True)]
        most = Counter(
            f"of type {each.type!r}" + f" at {each.place}" * (each.place not in ("", rules.depot))
            for each in day.vehicles
        )
        words = "more begin than vehicles.csv has in the right places (too many: {too_many})"
        quota = make_quota(keys, most, pools=dict(zip(keys, kinds, strict=True)))
        limits.append(Limit(_QUOTA, spare, "vehicles", words, quota))
    if rules.type_vehicles.keys() & set(tasks.vehicle_type):
        most = dict.fromkeys(kinds, len(tasks))
        most |= {f"of type {kind!r}": count for kind, count in rules.type_vehicles.items()}
        words = "more vehicles than type_vehicles allows (too many: {too_many})"
        limits.append(Limit(_QUOTA, 0, "type_vehicles", words, make_quota(kinds, most, True)))
    return limits


def todays_limits(day: Day, today: Schedule) -> list[Limit]:
    """What `no_worse` and the practices take from today's schedule, as `allow` moves it."""
    usage, rules = Usage(day.graph, today), day.rules
    # Berths are held place by place, and a limit that is set by hand stands in for today's.
    elsewhere = {"vehicles_over_berths", *rules.limit, *(each.name for each in OF_TIMES)}
    limits = [
        Limit(
            each,
            moved_limit(each.name, usage.figure(each), rules.allowance(each.name)),
            each.practice or TODAY,
            _whole_words(each.name),
        )
        for each in in_use(day.graph)
        if each.held or (each.practice in rules.kept and each.name not in elsewhere)
    ]
    spare = max(most_allowed(limits, "vehicles") - today.vehicles, 0)
    tasks, kinds = day.tasks, day.kinds
    groups = [("of a type", kinds, False)]
    if day.stays_overnight:
        groups = [
            ("begin the day at a place", kinds + "\t" + tasks.origin, False),
            ("end the day at a place", kinds + "\t" + tasks.destination, True),
        ]
    for words, keys, finishing in groups:
        quota = make_quota(keys, Counter(keys[today.last if finishing else today.first]), finishing)
        limits.append(Limit(_QUOTA, spare, TODAY, f"vehicles: {{over}} too many {words}", quota))
    return limits


def moved_limit(name: str, today: float, allowance: str) -> float:
    most = moved(today, allowance)
    return math.floor(most + 1e-9) if RESOURCES[name].whole else most
