"""Turn a timetable, its places and its rules into the numbers of a `TaskGraph`."""

from collections.abc import Sequence

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.problem.garages import Charger, Depot, VehicleType, chargers_in_force, make_garages
from stovsp.problem.graph import TaskGraph
from stovsp.problem.places import Places, TravelTimes
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import NONE, operators_schedule, predecessors
from stovsp.problem.shifts import Leeway
from stovsp.problem.timetable import Timetable
from stovsp.problem.type_choice import TypeChoice


def make_graph(
    leeway: Leeway,
    places: Places,
    *,
    forced: Sequence[tuple[str, str]],
    forbidden: Sequence[tuple[str, str]],
    depots: Sequence[Depot],
    chargers: Sequence[Charger],
    types: Sequence[VehicleType],
    choice: TypeChoice | None,
) -> TaskGraph:
    """`leeway` brings the tasks and the rules."""
    tasks, rules = leeway.tasks, leeway.rules
    listed = bool(depots)
    depots = depots or ([] if rules.depot is None else [Depot(rules.depot)])
    chargers = chargers_in_force(chargers, rules)
    sites = [each.place for each in depots] + [each.place for each in chargers]
    travel = TravelTimes(
        list(dict.fromkeys([*tasks.origin, *tasks.destination, *sites])), places, rules
    )
    origin = np.array([travel.number[place] for place in tasks.origin])
    destination = np.array([travel.number[place] for place in tasks.destination])
    pull_out = pull_in = np.zeros(len(tasks))
    if depots:
        depot = np.array([[travel.number[each.place]] for each in depots])
        pull_out, pull_in = (
            travel(depot, origin).min(axis=0),
            travel(destination, depot).min(axis=0),
        )
        if not listed and (np.isinf(pull_out).all() or np.isinf(pull_in).all()):
            known = {*places.points, *tasks.origin} - {rules.depot}
            raise InputError(
                f"depot = {rules.depot!r}: neither places.csv nor travel.csv gives a way there "
                f"and back{nearest(str(rules.depot), known)}"
            )
    garages = None
    if listed or types or choice or rules.battery_kwh or rules.max_block_km:
        garages = make_garages(
            tasks,
            places,
            rules,
            travel,
            depots=depots,
            chargers=chargers,
            types=types,
            choice=choice,
        )
    kind = np.unique(tasks.vehicle_type, return_inverse=True)[1]
    current = operators_schedule(tasks.ids, tasks.todays_vehicle)
    current_next = current.following if current else np.full(len(tasks), NONE)
    forced_next = np.full(len(tasks), NONE)
    for u, v in forced:
        forced_next[tasks.index[u]] = tasks.index[v]
    return TaskGraph(
        rules=rules,
        ids=tasks.ids,
        start=tasks.start,
        end=tasks.end,
        turn=_turns(tasks, rules),
        stand_before=tasks.stands("stand_before"),
        stand_after=tasks.stands("stand_after"),
        origin=origin,
        destination=destination,
        kind=np.zeros_like(kind) if choice else kind,
        types=choice.allowed if choice else np.ones_like(kind),
        route=np.unique(tasks.route, return_inverse=True)[1],
        travel=travel,
        pull_out=pull_out,
        pull_in=pull_in,
        current_next=current_next,
        current_previous=predecessors(current_next),
        forced_next=forced_next,
        forced_previous=predecessors(forced_next),
        through_next=np.full(len(tasks), NONE),
        forbidden=np.array(
            sorted(tasks.index[u] * len(tasks) + tasks.index[v] for u, v in forbidden), np.int64
        ),
        leeway=leeway,
        has_depot=bool(depots),
        garages=garages,
    )


def _turns(tasks: Timetable, rules: Rules) -> np.ndarray:
    """A task's own `min_turn` wins; else its place's or the day's, or the share if that is more."""
    by_place = [rules.place_turn.get(place, rules.min_turn) for place in tasks.destination]
    general = np.maximum(by_place, rules.min_turn_share * tasks.length)
    return np.where(np.isnan(tasks.min_turn), general, tasks.min_turn)
