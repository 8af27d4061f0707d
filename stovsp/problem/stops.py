"""The block check for garages, distance and charge."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stovsp.compiled import compiled
from stovsp.errors import InputError, nearest
from stovsp.problem.check import ROUNDING
from stovsp.problem.garages import PLENTY, Garages
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.range import FAR, STOP, walk
from stovsp.problem.schedule import NONE, Schedule


def as_run(graph: TaskGraph, schedule: Schedule) -> TaskGraph:
    """The day as `schedule` runs it: at its times, from its garages, by way of its chargers."""
    graph, garages = graph.moved(schedule.shift), graph.garages
    if garages is None or graph.run_as is schedule:
        return graph
    links, ends, tables = graph.links_of(schedule), schedule.following == NONE, garages.tables
    ends[links.tail] = graph.uses(links, schedule.pulls_in).blocks
    stops, travel = np.zeros(2 * len(graph), STOP), np.zeros(len(graph))
    after, before = np.split(stops, 2)
    after["home"] = _homes(graph, schedule, ends)
    after["charger"] = _chargers(garages, schedule, "charge_at")
    before["charger"] = _chargers(garages, schedule, "top_up_at")
    before["charger"][(schedule.preceding != NONE) | (not tables.has_depot)] = NONE
    travel[links.tail] = drivable(links.travel)
    _walk_in_queues(graph, schedule, ends, travel, stops)
    legs, depot = after["to_minutes"] + after["on_minutes"], tables.homes["depot"][after["home"]]
    out = tables.out["minutes"][depot, np.arange(len(graph))]
    out[schedule.first] = (before["to_minutes"] + before["on_minutes"])[schedule.first]
    back = legs - np.where(schedule.following == NONE, 0, out[schedule.following])
    pull_in = np.where(ends & tables.has_depot, back, graph.pull_in)
    via = np.where((after["charger"] != NONE) & ~(ends & tables.has_depot), legs, np.nan)
    out, pull_in, via = (np.where(each >= FAR, np.inf, each) for each in (out, pull_in, via))
    own = {"pull_out": out, "pull_in": pull_in, "via": via, "ends": ends, "stops": stops}
    return replace(graph, **own, run_as=schedule)


def _walk_in_queues(
    graph: TaskGraph, schedule: Schedule, ends: np.ndarray, travel: np.ndarray, stops: np.ndarray
) -> None:
    """Plugs go to vehicles as they arrive. Each pass gets the waits right up to a later time."""
    assert graph.garages is not None
    tables, runs = graph.garages.tables, [np.array(run) for run in schedule.runs]
    limited = np.flatnonzero(tables.plugs < PLENTY)
    queues = [(np.flatnonzero(stops["charger"] == c), tables.plugs[c]) for c in limited]
    for passes in range(len(stops)):
        for run in runs:
            walk(tables, graph.tasks, run, ends, travel, stops)
        if not passes:
            unhindered = stops["flat"].copy()
        if not sum(_queue(stops, *each) for each in queues):
            break
    stops["queued"] = stops["flat"] - unhindered


@compiled()
def _queue(stops: np.ndarray, calls: np.ndarray, plugs: int) -> bool:
    """Set the `wait` of these `calls` at one charger, and say whether any changed."""
    arrivals = np.array([stops[call].plug_in - stops[call].wait for call in calls])
    free = np.full(min(plugs, len(calls)), -np.inf)
    changed = False
    for k in np.argsort(arrivals, kind="mergesort"):
        stop, plug = stops[calls[k]], free.argmin()
        has, wants = stop.window + stop.wait, stop.minutes + stop.wait
        wait = max(min(free[plug] - arrivals[k], has), 0.0) if wants > ROUNDING else 0.0
        wait = wait if wait > ROUNDING else 0.0
        changed |= abs(wait - stop.wait) > ROUNDING / 100
        minutes = min(stop.minutes, has - wait)
        if minutes > 0:
            free[plug] = arrivals[k] + wait + minutes
        stop.wait = wait
    return changed


def housed(graph: TaskGraph, schedule: Schedule) -> Schedule:
    """`schedule`, with a garage and a type for each vehicle that lacked them."""
    if graph.garages is None:
        return schedule
    return with_stops(graph.garages, schedule, as_run(graph, schedule).stops)


def types_as_run(graph: TaskGraph, schedule: Schedule) -> np.ndarray:
    """That of each task's vehicle: the one that is chosen, or else the task's own."""
    if not (graph.garages and graph.garages.choice):
        return graph.leeway.tasks.vehicle_type
    homes = as_run(graph, schedule).stops["home"][: len(graph)]
    return np.array(graph.garages.types, object)[homes]


def with_stops(garages: Garages, schedule: Schedule, stops: np.ndarray) -> Schedule:
    def named(names: list[str], numbers: np.ndarray, wanted: bool) -> np.ndarray | None:
        return np.array([*names, ""], dtype=object)[numbers] if wanted else None

    (after, before), chargers = np.split(stops, 2), [each.place for each in garages.chargers]
    top_ups = np.where(schedule.preceding == NONE, before["charger"], NONE)
    tops_up = garages.tables.tops_up or schedule.top_up_at is not None
    return replace(
        schedule,
        depot=named(garages.places, after["home"], garages.tables.has_depot),
        vehicle_type=named(garages.types, after["home"], garages.chooses_types),
        charge_at=named(chargers, after["charger"], garages.electric),
        top_up_at=named(chargers, top_ups, garages.electric and tops_up),
    )


def _chargers(garages: Garages, schedule: Schedule, column: str) -> np.ndarray | int:
    if (places := getattr(schedule, column)) is None:
        return NONE
    number = {each.place: i for i, each in enumerate(garages.chargers)}
    for place in set(places) - {"", *number}:
        raise InputError(f"{column} {place!r}: has no charger{nearest(place, number)}")
    return np.array([number.get(place, NONE) for place in places])


def _homes(graph: TaskGraph, schedule: Schedule, ends: np.ndarray) -> np.ndarray:
    """What the schedule does not say is chosen for the least empty running within the limits."""
    assert graph.garages is not None
    garages, tables, first = graph.garages, graph.garages.tables, schedule.first
    vehicle = np.empty(len(graph), int)
    for number, run in enumerate(schedule.runs):
        vehicle[run] = number
    begins = (schedule.preceding == NONE) | ends[schedule.preceding]
    pulls = tables.out["minutes"] * begins + tables.back["minutes"] * ends
    after = schedule.following
    there_and_back = tables.back["minutes"] + tables.out["minutes"][:, after]
    too_far = graph.garage_slack(np.arange(len(graph)), after, there_and_back) < -ROUNDING
    pulls += FAR * (too_far & ends & (after != NONE) & tables.has_depot)
    cost = np.array([np.bincount(vehicle, each) for each in pulls]).T[:, tables.homes["depot"]]
    cost += 1e-3 * np.isfinite(tables.homes["room"]) + 1e2 * FAR * (
        tables.homes["kind"] != graph.kind[first, None]
    )
    if garages.choice:
        unsuited = [np.bincount(vehicle, graph.types & bit == 0) for bit in tables.homes["bit"]]
        cost += 1e2 * FAR * (np.transpose(unsuited) > 0) + np.transpose(unsuited)
        cost += 1e-4 * (np.array(garages.types) != "")
    types = _types_given(garages, schedule)
    for given, names in ((schedule.depot, garages.places), (types, garages.types)):
        if given is not None:
            said = given[first, None]
            cost += 1e4 * FAR * ((said != "") & (said != np.array(names, dtype=object)))
    best = cost.argmin(axis=1)
    if (garages.counts(best) > tables.most).any():
        best = _within_places(garages, cost - cost.min(axis=1, keepdims=True))
    return best[vehicle]


def _types_given(garages: Garages, schedule: Schedule) -> np.ndarray | None:
    """By the schedule itself, or else by the day's list of vehicles."""
    listed = garages.choice.listed if garages.choice else {}
    if schedule.vehicle_type is not None or schedule.vehicle_ids is None or not listed:
        return schedule.vehicle_type
    return np.array([listed.get(name, "") for name in schedule.vehicle_ids], object)


def _within_places(garages: Garages, cost: np.ndarray) -> np.ndarray:
    """A place too many costs less than a home that is wrong or out of reach."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import eye_array, hstack, kron

    (vehicles, homes), most = cost.shape, garages.tables.most
    takes = np.array([garages.counts(np.array([home])) for home in range(homes)]).T
    once = hstack([kron(eye_array(vehicles), np.ones((1, homes))), np.zeros((vehicles, len(most)))])
    places = hstack([kron(np.ones((1, vehicles)), takes), -eye_array(len(most))])
    found = milp(
        np.append(np.minimum(cost, 10 * FAR), np.full(len(most), FAR / 2)),
        integrality=1,
        constraints=[LinearConstraint(once, 1, 1), LinearConstraint(places, ub=most)],
        options={"mip_rel_gap": 0},
    )
    return found.x[: cost.size].reshape(cost.shape).argmax(axis=1)


def stop_faults(graph: TaskGraph, schedule: Schedule) -> Iterator[tuple[str, str]]:
    """Each garage, type or call that a schedule cannot have, as the rule and the words for it."""
    if (garages := graph.garages) is None:
        return
    stops, ids, tables = as_run(graph, schedule).stops, graph.ids, garages.tables
    for run in schedule.runs:
        home, span = stops["home"][run[0]], f"{ids[run[0]]} to {ids[run[-1]]}"
        for rule, given, own in (
            ("depot", schedule.depot, garages.places[home]),
            ("vehicle_type", schedule.vehicle_type, garages.types[home]),
        ):
            if given is not None and (other := set(given[run]) - {"", own}):
                yield rule, f"{span}: one vehicle cannot have {' and '.join(sorted({*other, own}))}"
        if tables.homes["kind"][home] != graph.kind[run[0]]:
            yield "depots", f"{span}: {garages.places[home]} has no vehicle of this type"
    for u in () if schedule.top_up_at is None else np.flatnonzero(schedule.top_up_at != ""):
        if schedule.preceding[u] != NONE:
            yield "top_up", f"{ids[u]}: only a vehicle's first task can have a top_up_at"
        elif not tables.tops_up:
            yield "top_up", f"{ids[u]}: a top-up needs the rule top_up, and a garage"
    for u in np.flatnonzero((stops["charger"] != NONE) & (stops["window"] < -ROUNDING)):
        place = garages.chargers[stops["charger"][u]].place
        yield "charge_at", f"{ids[u]}: no time to call at {place} before the next task"


def plugs_in_use(stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times at which the number changes among these stops, and what it is from then on."""
    used = stops[stops["minutes"] > 2 * ROUNDING]
    times = np.append(used["plug_in"] + used["minutes"] - ROUNDING, used["plug_in"])
    order = np.argsort(times, kind="stable")
    return times[order], np.cumsum(np.repeat([-1, 1], len(used))[order])
