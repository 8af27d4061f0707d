"""A day that begins from a given state of the fleet, and not from full vehicles in good time.

Each vehicle becomes an *anchor*: a task of no length, at its place and its ready time, that
nothing comes before. Only anchors may begin a vehicle's day, so every solver obeys the state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.problem.check import OUTSIDE
from stovsp.problem.day import Day
from stovsp.problem.garages import Garages
from stovsp.problem.graph import TaskGraph
from stovsp.problem.range import FAR
from stovsp.problem.resources import BLOCK_RULES
from stovsp.problem.scenarios import STORED, Scenarios, make_scenarios
from stovsp.problem.schedule import Schedule, assigned, unused_name
from stovsp.problem.timetable import Timetable, make_timetable

_OF_THE_WHOLE_DAY = ("start_vehicles", "limit", "round_trip_recovery", "berths")


@dataclass(frozen=True)
class VehicleState:
    """It is `ready` for a task at `place`. With no `charge_kwh` it is full.

    With no `garage`, it may end its day at any.
    """

    id: str
    place: str
    ready: float
    type: str = ""
    charge_kwh: float | None = None
    garage: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class StartedDay(Day):
    """`anchors` has the id of the task that stands for each vehicle of the `fleet`."""

    fleet: tuple[VehicleState, ...] = ()
    anchors: tuple[str, ...] = ()

    @cached_property
    def graph(self) -> TaskGraph:
        graph, anchors = super().graph, self._numbers
        is_anchor = np.isin(np.arange(len(graph)), anchors)
        return replace(
            graph,
            forced_previous=np.where(is_anchor, OUTSIDE, graph.forced_previous),
            pull_out=np.where(is_anchor, 0.0, graph.pull_out),
            garages=graph.garages and self._already_out(graph.garages),
        )

    def without_anchors(self, schedule: Schedule) -> Schedule:
        """The real tasks, each with its vehicle's id. A call before the first is a top-up."""
        vehicle = np.empty(len(self.tasks), object)
        ids = dict(zip(self._numbers, (each.id for each in self.fleet), strict=True))
        columns = {name: np.array(each, object) for name, each in schedule.columns.items()}
        for run in schedule.runs:
            vehicle[run] = ids[run[0]]
            if len(run) > 1 and schedule.charge_at is not None and schedule.charge_at[run[0]]:
                top_ups = columns.setdefault("top_up_at", np.full(len(vehicle), "", object))
                top_ups[run[1]] = schedule.charge_at[run[0]]
        real = ~np.isin(self.tasks.ids, self.anchors)
        own = {name: each[real] for name, each in columns.items()}
        return assigned(self.tasks.ids[real], vehicle[real], **own)

    @property
    def _numbers(self) -> list[int]:
        return [self.tasks.index[anchor] for anchor in self.anchors]

    def _already_out(self, garages: Garages) -> Garages:
        tables, homes = garages.tables, garages.tables.homes
        out, spent = tables.out.copy(), tables.spent.copy()
        for vehicle, u in zip(self.fleet, self._numbers, strict=True):
            own = np.array([vehicle.garage in ("", place) for place in garages.places])
            own &= np.array(garages.types) == vehicle.type
            if not own.any():
                raise InputError(
                    f"{self.name}: vehicle {vehicle.id!r}: no garage {vehicle.garage!r} has its "
                    "type. From a state of the fleet, each task and vehicle must name its type"
                )
            out[:, u] = FAR, FAR
            out[homes["depot"][own], u] = 0, 0
            full = (homes["room"] + homes["reserve"])[own][0]
            if vehicle.charge_kwh is not None and np.isfinite(full):
                spent[u] = max(full - vehicle.charge_kwh, 0)
        return replace(garages, tables=tables._replace(out=out, spent=spent, tops_up=False))


def starting_from(day: Day, fleet: Sequence[VehicleState]) -> StartedDay:
    """All the tasks of `day` are still to be run, by the vehicles of `fleet` and no others."""
    given = [rule for rule in (*BLOCK_RULES, *_OF_THE_WHOLE_DAY) if getattr(day.rules, rule)]
    given += ["no_worse"] * day.rules.holds_today + ["route_changes"] * (
        not day.rules.route_changes
    )
    for rule in given:
        raise InputError(f"{day.name}: {rule} needs the whole day, and not a state of the fleet")
    known = day.known_places
    for vehicle in (each for each in fleet if each.place not in known):
        raise InputError(
            f"{day.name}: vehicle {vehicle.id!r} is at {vehicle.place!r}, which is no known place"
            f"{nearest(vehicle.place, known)}"
        )
    taken = set(day.tasks.ids)
    anchors = tuple(unused_name(f"vehicle {each.id}", taken) for each in fleet)
    tasks, rows = _with_anchors(day, fleet, anchors)
    parts = {each.name: getattr(day, each.name) for each in fields(Day)}
    parts.update(tasks=tasks, vehicles=())
    for name in ("scenarios", "outcomes"):
        parts[name] = parts[name] and _undelayed_first(parts[name], len(fleet)).of_tasks(rows)
    return StartedDay(**parts, fleet=tuple(fleet), anchors=anchors)


def _with_anchors(
    day: Day, fleet: Sequence[VehicleState], anchors: Sequence[str]
) -> tuple[Timetable, np.ndarray]:
    """Anchors are the first rows, so that each comes before any task of the same moment."""
    tasks, count = day.tasks, len(fleet)
    own = {
        f.name: getattr(tasks, f.name) for f in fields(tasks) if f.name not in ("ids", "columns")
    }
    own |= {"task_id": tasks.ids, **tasks.columns}
    places, times = [each.place for each in fleet], [each.ready for each in fleet]
    first: dict[str, Sequence[object]] = {"task_id": anchors, "start": times, "end": times}
    first |= {"origin": places, "destination": places, "vehicle_type": [v.type for v in fleet]}
    for name in ("min_turn", "start_offset", "end_offset", "km", "shift_earlier", "shift_later"):
        first[name] = [0] * count
        own.setdefault(name, np.full(len(tasks), "", object))
    columns = {name: [*first.get(name, [""] * count), *values] for name, values in own.items()}
    return make_timetable(columns, day.forced)


def _undelayed_first(scenarios: Scenarios, count: int) -> Scenarios:
    rows = (count, 0), (0, 0)
    delays = {name: np.pad(getattr(scenarios, name), rows) for name in STORED}
    observed = np.pad(scenarios.observed, rows, constant_values=True)
    return make_scenarios(scenarios.source, observed, **delays)
