"""Charge in the simulator, so that no swap, spare or cancellation leaves a vehicle short of it.

Charge is in kWh above the reserve. It is infinite for a vehicle that has no battery.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stovsp.problem.check import ROUNDING
from stovsp.problem.graph import TaskGraph
from stovsp.problem.places import travel_between
from stovsp.problem.range import FAR, STOP
from stovsp.problem.schedule import NONE, Schedule


@dataclass(eq=False)
class Battery:
    """It counts for the planned vehicle numbered `owner`, and is to end the day at `home`.

    `stands` has each place where the vehicle may come to rest before its next task, with the least
    charge that it will have there. The last is where that task begins.
    """

    owner: int
    home: int
    charge: float
    lowest: float = np.inf
    stands: list[tuple[int, float]] = field(default_factory=list)

    def use(self, kwh: float) -> None:
        self.charge -= kwh
        self.lowest = min(self.lowest, self.charge)

    def stand_at(self, place: int) -> None:
        self.stands = [(place, self.charge)]


class Energy:
    """What a schedule's work takes. On a day with no batteries, only the right type of vehicle."""

    def __init__(self, graph: TaskGraph, schedule: Schedule) -> None:
        self.graph = graph
        self.following = schedule.following.tolist()
        self.owner = {task: i for i, run in enumerate(schedule.runs) for task in run}
        self.garages = graph.garages if graph.garages and graph.garages.electric else None
        stops = graph.stops if self.garages else np.zeros(2 * len(graph), STOP)
        if not self.garages:
            stops["charger"], stops["room"] = NONE, np.inf
        self.types = self.garages.types if self.garages else []
        if graph.garages and graph.garages.choice:
            self.types, stops["home"] = graph.garages.types, graph.stops["home"]
        self.stops: Any = stops.view(np.recarray)
        # Lists, as the simulator reads these for every task, and records are slow to read.
        self.charger, self.home, self.task_kwh, self.on_kwh = (
            stops[name].tolist() for name in ("charger", "home", "task_kwh", "on_kwh")
        )
        gained = stops["rate"] * np.clip(stops["window"], 0, FAR)
        # The least with which a vehicle can begin a task, and run the rest of the day on time.
        self.needed = stops["task_kwh"] + stops["to_kwh"] + np.maximum(stops["need"] - gained, 0)

    def full(self, task: int) -> Battery:
        """A vehicle like the one planned for `task`, at that one's garage."""
        battery = Battery(self.owner[task], self.home[task], self.stops.room[task])
        battery.stand_at(self.garage(battery.home, self.graph.origin[task]))
        return battery

    def garage(self, home: int, otherwise: int) -> int:
        known = self.garages and self.garages.tables.has_depot and self.garages.places[home]
        return self.graph.travel.number[known] if known else otherwise

    def charger_place(self, task: int) -> int:
        assert self.garages is not None
        return self.graph.travel.number[self.garages.chargers[self.charger[task]].place]

    def between(self, home: int, here: int, there: int) -> float:
        """What an empty run takes."""
        if self.garages is None:
            return 0.0
        tables = self.garages.tables
        return tables.homes["per_km"][home] * min(travel_between(tables.roads, here, there), FAR)

    def way_home(self, home: int, place: int) -> float:
        return self.between(home, place, self.garage(home, place))

    def to_finish(self, home: int, place: int, task: int) -> float:
        """The least with which a vehicle at `place` can run `task` and all after it, or go home."""
        return (self.way_home(home, place) if task == NONE else self.needed[task]) - ROUNDING

    def set_out(self, battery: Battery, task: int, kwh: float) -> None:
        """It uses `kwh` to reach the charger after `task`, or with no call the task's end."""
        battery.use(kwh)
        if self.garages is None or (after := self.following[task]) == NONE:
            return
        left = battery.charge
        if self.charger[task] == NONE:
            battery.stand_at(self.graph.destination[task])
        else:
            battery.stands = []
            left = max(left, self.stops.need[task]) if self.stops.rate[task] else left
        battery.stands.append((self.graph.origin[after], left - self.on_kwh[task]))

    def can_run(self, battery: Battery, task: int, home: int) -> bool:
        """Whether it can take over a day that goes on with `task`, if any, and ends at `home`."""
        if battery.charge == np.inf:
            return True
        stands = battery.stands if task == NONE else battery.stands[-1:]
        return all(left >= self.to_finish(home, place, task) for place, left in stands)

    def can_swap(self, one: Battery, task: int, other: Battery, other_task: int) -> bool:
        return (
            self._same_type(one.home, other.home)
            and self.can_run(one, other_task, other.home)
            and self.can_run(other, task, one.home)
        )

    def to_relieve(self, spare: Battery, task: int) -> float:
        """What the run from where a spare stands to the start of `task` takes."""
        return self.between(spare.home, spare.stands[-1][0], self.graph.origin[task])

    def can_relieve(self, spare: Battery, task: int) -> bool:
        return spare.charge == np.inf or (
            self._same_type(spare.home, self.home[task])
            and spare.charge - self.to_relieve(spare, task) >= self.needed[task] - ROUNDING
        )

    def _same_type(self, home: int, other: int) -> bool:
        return not self.types or self.types[home] == self.types[other]
