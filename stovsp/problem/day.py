"""A day: tasks, places, rules and scenarios."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.guard import FromFiles
from stovsp.problem.garages import Charger, Depot, VehicleType
from stovsp.problem.graph import TaskGraph, all_links
from stovsp.problem.numbering import make_graph
from stovsp.problem.places import Places
from stovsp.problem.practices import Practices, find_practices, moved, with_practices
from stovsp.problem.reliefs import Relief, Ride
from stovsp.problem.rules import Rules
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule, operators_schedule
from stovsp.problem.shifts import Leeway
from stovsp.problem.timetable import Timetable
from stovsp.problem.transfers import Transfer
from stovsp.problem.type_choice import TypeChoice, has_type_choice, make_type_choice

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True)
class Vehicle:
    """A real vehicle. A blank type is a type; a blank place means that it may begin anywhere."""

    id: str
    type: str = ""
    place: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Day(FromFiles):
    """One day's work. Policies see `scenarios`; `outcomes` are for scoring alone."""

    name: str
    tasks: Timetable
    rules: Rules = field(default_factory=Rules)
    places: Places = field(default_factory=Places)
    scenarios: Scenarios | None = None
    outcomes: Scenarios | None = None
    forced: tuple[tuple[str, str], ...] = ()
    forbidden: tuple[tuple[str, str], ...] = ()
    vehicles: tuple[Vehicle, ...] = ()
    transfers: tuple[Transfer, ...] = ()
    depots: tuple[Depot, ...] = ()
    chargers: tuple[Charger, ...] = ()
    vehicle_types: tuple[VehicleType, ...] = ()
    found: Practices | None = None  # in the day that this one was made from
    published: Timetable | None = None  # that day's tasks, before any was moved or cancelled
    # Ids that no new block may take. They bear on names alone, and so do not tell days apart.
    used_blocks: tuple[str, ...] = field(default=(), compare=False)
    reliefs: tuple[Relief, ...] = ()
    driver_travel: tuple[Ride, ...] = ()
    # Today's vehicles of each type, where the plan chooses types. It follows from the rest.
    todays_types: Mapping[str, int] | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"Day({self.name!r}, {len(self.tasks)} tasks)"

    @cached_property
    def graph(self) -> TaskGraph:
        return with_practices(self._plain_graph, self.practices, self.places.berths)

    @cached_property
    def practices(self) -> Practices | None:
        """Today's. They are counted for buses that are planned in blocks, and wherever kept."""
        counted = self.rules.in_blocks and (self.rules.keeps_blocks or not self.stays_overnight)
        if self.found or not (counted and self.today):
            return self.found
        return find_practices(self._plain_graph, self.tasks, self.today)

    @property
    def stays_overnight(self) -> bool:
        """An aircraft begins tomorrow where it ends today. A bus goes back to its garage."""
        rules, has_depot = self.rules, bool(self.depots) or self.rules.depot is not None
        garaged = rules.pull_in_after is not None or rules.chain_blocks or has_depot
        placed = rules.clock == "local" or rules.start_vehicles is not None
        return not garaged and (placed or not (self.places.points or self.places.travel))

    @property
    def is_flown(self) -> bool:
        """Aircraft keep local clocks and have no garage. Each flies one rotation a day."""
        return self.rules.clock == "local" and self.stays_overnight

    @cached_property
    def _plain_graph(self) -> TaskGraph:
        known = self.known_places
        for place in self.rules.charger_kw.keys() - known:
            raise InputError(f"charger_kw: {place!r} is no known place{nearest(place, known)}")
        return make_graph(
            self.leeway,
            self.places,
            forced=self.forced,
            forbidden=self.forbidden,
            depots=self.depots,
            chargers=self.chargers,
            types=self.vehicle_types,
            choice=self.type_choice,
        )

    @cached_property
    def type_choice(self) -> TypeChoice | None:
        """None unless some task allows several types, or a rule sets them."""
        whole_day, rules = self.published or self.tasks, self.rules
        if not has_type_choice(whole_day, rules):
            return None
        self._refuse_types_at_places()
        described = [each.name for each in self.vehicle_types]
        described += [each.vehicle_type for each in self.depots]
        listed = {each.id: each.type for each in self.vehicles}
        choice = make_type_choice(self.tasks, whole_day, rules, described, listed)
        if not (rules.holds_today and self.todays_types):
            return choice
        fleet = sum(self.todays_types.values())
        spare = max(int(moved(fleet, rules.allowance("vehicles"))) - fleet, 0)
        today = {name: self.todays_types.get(name, 0) + spare for name in choice.names if name}
        return replace(choice, most=today | dict(choice.most))

    def _refuse_types_at_places(self) -> None:
        """A limit by place counts first and last tasks, which must then tell the vehicle's type."""
        rules = self.rules
        placed = rules.clock == "local" or rules.start_vehicles is not None
        if any(each.place not in ("", rules.depot) for each in self.vehicles):
            what = "the starting places of vehicles.csv"
        elif rules.holds_today and placed and self.stays_overnight:
            what = "no_worse for vehicles that stay overnight where they end"
        else:
            return
        raise InputError(
            f"a choice of vehicle_type (several types, '*', route_types or default_type) cannot "
            f"be combined with {what}. Give each task one type"
        )

    @property
    def kinds(self) -> np.ndarray:
        """The type that each task fixes for its vehicle. It is blank where the plan chooses."""
        types = self.tasks.vehicle_type
        return np.full_like(types, "") if self.type_choice else types

    @property
    def known_places(self) -> set[str]:
        listed = (place for pair in self.places.travel for place in pair)
        return {*self.tasks.origin, *self.tasks.destination, *self.places.points, *listed}

    @cached_property
    def leeway(self) -> Leeway:
        return Leeway(self.tasks, self.rules, self.transfers, self.published)

    @cached_property
    def current(self) -> Schedule | None:
        """The operator's own schedule, if the tasks have a `current_vehicle`."""
        return operators_schedule(self.tasks.ids, self.tasks.current_vehicle)

    @cached_property
    def today(self) -> Schedule | None:
        """What plans are set against: the blocks in `planned_block` if any, or else `current`."""
        if not self.tasks.has_planned:
            return self.current
        return operators_schedule(self.tasks.ids, self.tasks.todays_vehicle)

    def moved(self, shift: np.ndarray | None) -> "Day":
        """This day with each task's times moved by its `shift`, and in the same order."""
        if shift is None:
            return self
        tasks = self.tasks
        moved = replace(tasks, start=tasks.start + shift, end=tasks.end + shift)
        return replace(self, tasks=moved, found=self.practices, published=self.published or tasks)

    def without(self, task_ids: Iterable[str]) -> "Day":
        """This day less some tasks, and less all that names them. The others keep their order.

        An id that it lacks is passed over, so a day that is already without them stays as it is.
        """
        gone = {task for task in task_ids if task in self.tasks.index}
        if not gone:
            return self
        kept = self.tasks.others(gone)
        if not len(kept):
            raise InputError(f"{self.name}: every task is cancelled, and a day needs at least one")
        rest = replace(
            self,
            tasks=self.tasks.of_tasks(kept),
            found=self.practices,
            published=self.published or self.tasks,
            scenarios=self.scenarios and self.scenarios.of_tasks(kept),
            outcomes=self.outcomes and self.outcomes.of_tasks(kept),
            forced=tuple(pair for pair in self.forced if gone.isdisjoint(pair)),
            forbidden=tuple(pair for pair in self.forbidden if gone.isdisjoint(pair)),
            transfers=tuple(t for t in self.transfers if gone.isdisjoint((t.before, t.after))),
        )
        # A rule for a place that only those tasks knew would now pass for a misspelling.
        if self.rules.berths:
            used = {*rest.tasks.origin, *rest.tasks.destination}
            rest = rest.with_rules(berths={p: n for p, n in self.rules.berths.items() if p in used})
        chargers = self.rules.charger_kw
        if lost := chargers.keys() & (self.known_places - rest.known_places):
            return rest.with_rules(
                charger_kw={p: kw for p, kw in chargers.items() if p not in lost}
            )
        return rest

    def with_rules(self, **rules: Any) -> "Day":
        """This day with some settings of `day.toml` changed."""
        changed = self.rules.changed(rules)
        if changed.clock != self.rules.clock:
            raise InputError("the clock says how times are read, so set it when reading the day")
        return replace(self, rules=changed)

    def to_frame(self, times: str = "minutes") -> "pd.DataFrame":
        """The tasks. `start` and `end` count from midnight, as the timetable gives them.

        `times` is "minutes" for floats, "clock" for text such as 25:10, or "timedelta".
        """
        import pandas as pd

        tasks = self.tasks
        frame = pd.DataFrame(
            {
                "task_id": tasks.ids,
                **tasks.local_times(times),
                "origin": tasks.origin,
                "destination": tasks.destination,
            }
        )
        for name in ("route", "vehicle_type", "current_vehicle"):
            if any(getattr(tasks, name)):
                frame[name] = getattr(tasks, name)
        if not np.isnan(tasks.min_turn).all():
            frame["min_turn"] = tasks.min_turn
        return frame.assign(**tasks.columns)

    def to_networkx(self) -> "nx.DiGraph":
        """The task DAG: a node for each task id, and an edge for each allowed connection.

        Nodes have `start`, `end`, `origin` and `destination`; edges `idle`, `travel` and `cost`.
        """
        import networkx as nx

        tasks, links = self.tasks, all_links(self.graph)
        dag = nx.DiGraph(name=self.name)
        for task, start, end, origin, destination in zip(
            tasks.ids, tasks.start, tasks.end, tasks.origin, tasks.destination, strict=True
        ):
            dag.add_node(task, start=start, end=end, origin=origin, destination=destination)
        cost = self.graph.known_cost(links)
        for u, v, idle, travel, known in zip(
            links.tail, links.head, links.idle, links.travel, cost, strict=True
        ):
            dag.add_edge(tasks.ids[u], tasks.ids[v], idle=idle, travel=travel, cost=known)
        return dag


def planning_scenarios(day: Day, needed_by: str) -> Scenarios:
    if day.scenarios is None:
        raise InputError(
            f"{day.name}: {needed_by} needs planning scenarios. Add delays.csv, give a --model "
            "trained on history, or state delays with --assume 'mean=5% spread=10%'"
        )
    return day.scenarios


def context_column(day: Day, name: str) -> np.ndarray:
    """A value for each task: a column of the tasks, else the day's own `[context]` entry."""
    tasks = day.tasks
    known: Mapping[str, Any] = {
        **({"weekday": f"{day.rules.date:%A}"} if day.rules.date else {}),
        **day.rules.context,
        "route": tasks.route,
        "vehicle_type": tasks.vehicle_type,
        **tasks.columns,
    }
    if name not in known:
        raise InputError(
            f"{day.name}: the context {name!r} is neither a column of the tasks nor in "
            f"[context] (--context {name}=…){nearest(name, known)}"
        )
    return np.broadcast_to(np.asarray(known[name], dtype=object), len(tasks))
