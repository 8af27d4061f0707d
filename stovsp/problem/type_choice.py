"""Which types of vehicle will do for each task, on a day where some task allows several."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.rules import Rules
from stovsp.problem.timetable import Timetable

ANY_TYPE = "*"
MOST_TYPES = 30  # each is a bit of one number
# A feed of several modes has these as its tasks' types. Any type of bus is still a bus.
_MODES = ("bus", "trolleybus", "tram", "metro", "rail", "ferry")


@dataclass(frozen=True, eq=False)
class TypeChoice:
    """The fleet has the types `names`, and "" is a vehicle of no type.

    By task, `allowed` has bit k if type k will do. `most` limits the vehicles of some types, and
    `listed` has the type of each vehicle that the day names.
    """

    names: list[str]
    allowed: np.ndarray
    most: Mapping[str, int]
    listed: Mapping[str, str] = field(default_factory=dict)


def types_in(text: str) -> set[str]:
    """Of a cell such as `40ft|60ft`."""
    return {name.strip() for name in text.split("|")} - {""}


def named_types(tasks: Timetable, rules: Rules) -> set[str]:
    """All that the tasks name, or that a rule names for them."""
    texts = {*tasks.vehicle_type, *rules.route_types.values(), rules.default_type or ""}
    return {name for text in texts for name in types_in(text)} - {ANY_TYPE}


def has_type_choice(tasks: Timetable, rules: Rules) -> bool:
    """Where there is none, each task has just one type, and a blank is a type of its own."""
    lists_several = any("|" in text or text == ANY_TYPE for text in set(tasks.vehicle_type))
    return lists_several or bool(rules.route_types) or rules.default_type is not None


def make_type_choice(
    tasks: Timetable,
    whole_day: Timetable,
    rules: Rules,
    described: Iterable[str],
    listed: Mapping[str, str],
) -> TypeChoice:
    """`whole_day` also has any tasks that were cancelled. The day's tables have `described` some
    types, and `listed` some vehicles with theirs.
    """
    names = _fleet_types(named_types(whole_day, rules), set(described) - {""}, rules, listed)
    if len(names) > MOST_TYPES:
        raise InputError(
            f"vehicle_type: the day names {len(names)} types, and a plan can choose among "
            f"{MOST_TYPES} at most"
        )
    within_mode = defaultdict[str, set[str]](set)
    for route, own in set(zip(whole_day.route, whole_day.vehicle_type, strict=True)):
        if own in _MODES and route in rules.route_types:
            within_mode[own] |= types_in(rules.route_types[route]) - {ANY_TYPE, *_MODES}

    def bits(route: str, own: str) -> int:
        wanted = types_in(rules.route_types.get(route, ""))
        if not wanted or (ANY_TYPE in wanted and own in _MODES):
            wanted = types_in(own) | within_mode[own]
        wanted = wanted or types_in(rules.default_type or "") or {ANY_TYPE}
        return sum(1 << k for k, name in enumerate(names) if name in wanted or ANY_TYPE in wanted)

    pairs = list(zip(tasks.route, tasks.vehicle_type, strict=True))
    of_pair = {pair: bits(*pair) for pair in set(pairs)}
    most = dict(rules.type_vehicles)
    if listed:
        counts = Counter(listed.values())
        most = {name: min(counts[name], most.get(name, counts[name])) for name in names}
    return TypeChoice(names, np.array([of_pair[pair] for pair in pairs]), most, listed)


def _fleet_types(
    asked: set[str], described: set[str], rules: Rules, listed: Mapping[str, str]
) -> list[str]:
    """To mark some tasks is not to list the fleet, so others may run on vehicles of no type."""
    names = asked | described | {*rules.type_vehicles, *listed.values()}
    all_limited = len(names) > 1 and names <= rules.type_vehicles.keys()
    return sorted(names if described or listed or all_limited else {"", *names})


def common_types(allowed: np.ndarray, runs: Sequence[Sequence[int]]) -> np.ndarray:
    """For each run, a bit for each type that does for all its tasks."""
    return np.array([np.bitwise_and.reduce(allowed[list(run)]) for run in runs])
