"""Which vehicle does which task."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.timetable import Timetable

NONE = -1  # no task before, or after


@dataclass(frozen=True)
class Schedule:
    """`blocks` maps each vehicle to the ids of its tasks, which it does in timetable order."""

    blocks: Mapping[str, tuple[str, ...]]

    @property
    def vehicles(self) -> int:
        return len(self.blocks)


def successors(tasks: Timetable, schedule: Schedule) -> np.ndarray:
    """The index of each task's next task. This is the form that solvers and simulators use."""
    following = np.full(len(tasks), NONE)
    seen: set[str] = set()
    for vehicle, block in schedule.blocks.items():
        for task in block:
            if task not in tasks.index:
                raise InputError(f"vehicle {vehicle} has task {task!r}, which the day lacks")
            if task in seen:
                raise InputError(f"task {task!r} is in the schedule twice")
            seen.add(task)
        order = sorted(tasks.index[task] for task in block)
        following[order[:-1]] = order[1:]
    if missing := [task for task in tasks.ids if task not in seen]:
        raise InputError(f"the schedule leaves out {len(missing)} task(s), first {missing[0]!r}")
    return following


def predecessors(following: np.ndarray) -> np.ndarray:
    before = np.full(len(following), NONE)
    linked = np.flatnonzero(following != NONE)
    before[following[linked]] = linked
    return before


def first_tasks(following: np.ndarray) -> np.ndarray:
    return np.flatnonzero(predecessors(following) == NONE)


def chains(following: np.ndarray) -> list[list[int]]:
    """Each vehicle's task indices, with vehicles in the order in which they begin."""
    after = following.tolist()
    blocks = [[task] for task in first_tasks(following).tolist()]
    for block in blocks:
        while after[block[-1]] != NONE:
            block.append(after[block[-1]])
    return blocks


def current_schedule(tasks: Timetable) -> Schedule | None:
    """The operator's own schedule. A task with no `current_vehicle` has a vehicle to itself."""
    named = set(tasks.current_vehicle) - {""}
    if not named:
        return None
    blocks: dict[str, list[str]] = {}
    for task, vehicle in zip(tasks.ids, tasks.current_vehicle, strict=True):
        blocks.setdefault(vehicle or unused_name(f"for {task}", named), []).append(task)
    return Schedule({vehicle: tuple(block) for vehicle, block in blocks.items()})


def unused_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, or else the first of `wanted~2`, `wanted~3`… that is free. It is then taken."""
    name, copy = wanted, 1
    while name in taken:
        copy += 1
        name = f"{wanted}~{copy}"
    taken.add(name)
    return name
