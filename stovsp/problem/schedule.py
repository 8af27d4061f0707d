"""Which vehicle does which task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.timetable import Timetable

NONE = -1  # no task before, or after
_BLANK = {"block_ids": None, "shift": 0} | dict.fromkeys(
    ("depot", "vehicle_type", "charge_at", "top_up_at", "leaves_late"), ""
)


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """Arrays have an entry for each of `task_ids`, and each vehicle's tasks rise in that order.

    `following` is the vehicle's next task. `pulls_in` marks the tasks after which it goes back to
    the garage in between; a long gap ends a block whatever this says. The ids are None until the
    schedule is named, and `block_ids` stays so where the day is not planned in blocks.
    `shift` is the whole minutes by which each task moves, or None where nothing is retimed.
    `depot` and `vehicle_type` are the vehicle's, and `charge_at` names any charger after the task.
    `top_up_at` names any charger on the way out to a vehicle's first task.

    A day that is planned again may need two more. `leaves_late` is "yes" for a task that its
    vehicle takes though it cannot be there in time. `cancelled` has the ids of the day's tasks that
    no vehicle runs. They are not among `task_ids`, so the arrays fit `day.without(cancelled)`.
    """

    task_ids: np.ndarray
    following: np.ndarray
    vehicle_ids: np.ndarray | None = None
    pulls_in: np.ndarray | None = None
    block_ids: np.ndarray | None = None
    shift: np.ndarray | None = None
    depot: np.ndarray | None = None
    vehicle_type: np.ndarray | None = None
    charge_at: np.ndarray | None = None
    top_up_at: np.ndarray | None = None
    leaves_late: np.ndarray | None = None
    cancelled: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.following.setflags(write=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schedule):
            return False
        return self._rows() == other._rows() and set(self.cancelled) == set(other.cancelled)

    def __repr__(self) -> str:
        dropped = f", {len(self.cancelled)} cancelled" if self.cancelled else ""
        return f"Schedule({len(self.task_ids)} tasks, {self.vehicles} vehicles{dropped})"

    @cached_property
    def preceding(self) -> np.ndarray:
        return predecessors(self.following)

    @cached_property
    def first(self) -> np.ndarray:
        """The task with which each vehicle begins."""
        return np.flatnonzero(self.preceding == NONE)

    @property
    def vehicles(self) -> int:
        return len(self.first)

    @cached_property
    def runs(self) -> list[list[int]]:
        """Each vehicle's tasks in order."""
        after, runs = self.following.tolist(), [[task] for task in self.first.tolist()]
        for run in runs:
            while after[run[-1]] != NONE:
                run.append(after[run[-1]])
        return runs

    @property
    def last(self) -> np.ndarray:
        return np.array([run[-1] for run in self.runs])

    @property
    def late(self) -> np.ndarray:
        """Which tasks are marked `leaves_late`."""
        if self.leaves_late is None:
            return np.zeros(len(self.task_ids), bool)
        return self.leaves_late != ""

    @property
    def replanned(self) -> bool:
        """Whether it drops tasks or lets them leave late, as no morning's plan does."""
        return bool(self.cancelled) or bool(self.late.any())

    def cut_at(self, ends: np.ndarray | None) -> list[list[int]]:
        """The vehicles' runs, each cut after the tasks that `ends` marks."""
        following = self.following if ends is None else np.where(ends, NONE, self.following)
        return Schedule(self.task_ids, following).runs

    @property
    def vehicle_names(self) -> np.ndarray:
        """Read at the first task of a run. A vehicle with no name goes by that task."""
        return self.task_ids if self.vehicle_ids is None else self.vehicle_ids

    @property
    def blocks(self) -> dict[str, tuple[str, ...]]:
        """The task ids under each block's id, or under each vehicle's if blocks have none."""
        taken: set[str] = set()
        names, runs = (
            (self.vehicle_names, self.runs)
            if self.block_ids is None
            else (self.block_ids, self.cut_at(self.pulls_in))
        )
        return {unused_name(names[run[0]], taken): tuple(self.task_ids[run]) for run in runs}

    @property
    def columns(self) -> dict[str, list[Any]]:
        """What it says of each task besides its vehicle, as `assigned` takes it."""
        return {n: getattr(self, n).tolist() for n in _BLANK if getattr(self, n) is not None}

    def of_tasks(self, tasks: np.ndarray) -> "Schedule":
        """The schedule of some whole vehicles, whose `tasks` these are (rising)."""
        after = self.following[tasks]
        following = np.where(after == NONE, NONE, np.searchsorted(tasks, after))
        arrays = {name: getattr(self, name) for name in ("pulls_in", *_BLANK)}
        own = {name: each[tasks] for name, each in arrays.items() if each is not None}
        return Schedule(self.task_ids[tasks], following, **own)

    def _rows(self) -> dict[str, dict[str, Any]]:
        """Each task's vehicle and columns."""
        vehicles = self.vehicle_names
        columns = self.columns.items()
        return {
            self.task_ids[u]: _BLANK | {"vehicle": vehicles[run[0]]} | {n: c[u] for n, c in columns}
            for run in self.runs
            for u in run
        }

    def on(self, tasks: Timetable) -> "Schedule":
        """The same schedule in the order of `tasks`. It must run or drop each, and no other."""
        if self.task_ids is tasks.ids and not self.cancelled:
            return self
        rows = self._rows()
        for task in (task for task in rows if task not in tasks.index):
            raise InputError(
                f"vehicle {rows[task]['vehicle']} has task {task!r}, which the day lacks"
            )
        for task in self.cancelled:
            if task not in tasks.index:
                raise InputError(f"the schedule cancels task {task!r}, which the day lacks")
            if task in rows:
                raise InputError(f"task {task!r} is cancelled, and also has a vehicle")
        running = tasks.ids[tasks.others(self.cancelled)] if self.cancelled else tasks.ids
        if missing := [task for task in running if task not in rows]:
            raise InputError(
                f"the schedule leaves out {len(missing)} task(s), first {missing[0]!r}"
            )
        columns = {n: [rows[task][n] for task in running] for n in ("vehicle", *self.columns)}
        cancelled = tuple(task for task in tasks.ids if task not in rows)
        return replace(assigned(running, columns.pop("vehicle"), **columns), cancelled=cancelled)


def assigned(
    task_ids: np.ndarray,
    vehicle_ids: Sequence[str] | np.ndarray,
    block_ids: Sequence[str] | np.ndarray | None = None,
    **columns: Sequence[Any] | np.ndarray,
) -> Schedule:
    """The schedule in which each task has the vehicle, and all else, that stands beside it."""
    for task in (task for task, count in Counter(task_ids).items() if count > 1):
        raise InputError(f"task {task!r} is in the schedule twice")
    following, latest = np.full(len(task_ids), NONE), dict[str, int]()
    for task, vehicle in enumerate(vehicle_ids):
        if vehicle in latest:
            following[latest[vehicle]] = task
        latest[vehicle] = task
    blocks = None if block_ids is None else np.array(block_ids, dtype=object)
    pulls_in = None if blocks is None else blocks != blocks[following]
    vehicles = np.array(vehicle_ids, dtype=object)
    return Schedule(task_ids, following, vehicles, pulls_in, blocks, **as_arrays(columns))


def as_arrays(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {n: np.array(each, int if n == "shift" else object) for n, each in columns.items()}


def predecessors(following: np.ndarray) -> np.ndarray:
    before = np.full(len(following), NONE)
    linked = np.flatnonzero(following != NONE)
    before[following[linked]] = linked
    return before


def operators_schedule(task_ids: np.ndarray, vehicles: np.ndarray) -> Schedule | None:
    """From a column of the tasks. A task with a blank there has a vehicle to itself."""
    if not (named := set(vehicles) - {""}):
        return None
    pairs = zip(task_ids, vehicles, strict=True)
    return assigned(task_ids, [name or unused_name(f"for {task}", named) for task, name in pairs])


def unused_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, or else the first of `wanted~2`, `wanted~3`… that is free. It is then taken."""
    name, copy = wanted, 1
    while name in taken:
        copy += 1
        name = f"{wanted}~{copy}"
    taken.add(name)
    return name
