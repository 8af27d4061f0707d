"""The lines of a Gantt chart: a plan's blocks, each under the one of today's that it replaces."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.naming import todays_block_ids
from stovsp.problem.schedule import NONE, Schedule, unused_name


@dataclass(frozen=True)
class Lane:
    """One block. Lanes of one `pair` are drawn together, and an unchanged block has just one.

    `vehicle` is the one that runs it in the plan.
    """

    name: str
    side: Literal["today", "plan", "unchanged"]
    pair: int
    tasks: list[int]
    vehicle: str = ""


@dataclass(frozen=True, eq=False)
class Lanes:
    """The arrays have an entry for each bar: a task is drawn once in the plan, and maybe today.

    Only `task_shift`, the plan's, has one for each task.
    """

    lanes: list[Lane]
    task_shift: np.ndarray

    @cached_property
    def task(self) -> np.ndarray:
        return np.concatenate([lane.tasks for lane in self.lanes])

    @cached_property
    def row(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lanes)), [len(lane.tasks) for lane in self.lanes])

    @cached_property
    def is_today(self) -> np.ndarray:
        return np.array([lane.side == "today" for lane in self.lanes])[self.row]

    @cached_property
    def shift(self) -> np.ndarray:
        return np.where(self.is_today, 0, self.task_shift[self.task])

    @cached_property
    def before(self) -> np.ndarray:
        """The task before, in the same block."""
        return np.concatenate([[NONE, *lane.tasks[:-1]] for lane in self.lanes])

    @cached_property
    def planned(self) -> np.ndarray:
        """Each task's bar in the plan."""
        bars = np.flatnonzero(~self.is_today)
        return bars[np.argsort(self.task[bars])]

    @cached_property
    def twin(self) -> np.ndarray:
        """The same task's bar on the other side, or this bar if there is none."""
        twin, today = self.planned[self.task], np.flatnonzero(self.is_today)
        twin[twin[today]] = today
        return twin

    @cached_property
    def moved(self) -> np.ndarray:
        pair = np.array([lane.pair for lane in self.lanes])[self.row]
        return pair != pair[self.twin]

    def name_at(self, bar: int) -> str:
        return self.lanes[self.row[bar]].name


def lanes_of(day: Day, schedule: Schedule, with_today: bool) -> Lanes:
    """In the order of the blocks' first tasks."""
    runs = schedule.cut_at(None if schedule.block_ids is None else schedule.pulls_in)
    plan, today = dict(zip(schedule.blocks, runs, strict=True)), {}
    shift = np.zeros(len(day.tasks), int) if schedule.shift is None else schedule.shift
    calls = np.zeros(len(shift), bool)
    for places in (schedule.charge_at, schedule.top_up_at):
        calls |= places is not None and places != ""
    if with_today and day.today:
        names, taken = todays_block_ids(day), set[str]()
        blocks = day.today.cut_at(block_ends(day.graph, day.today))
        today = {unused_name(names[run[0]] or "no block", taken): run for run in blocks}
    block_of = {task: name for name, run in today.items() for task in run}
    free, pairs = set(today) - set(plan), list[tuple[str | None, str | None]]()
    for name, run in plan.items():
        # A block with a new name replaces the one of today's that it begins as.
        mates = (block_of[task] for task in run if block_of.get(task) in free)
        mate = name if name in today else next(mates, None)
        free -= {mate}
        pairs.append((mate, name))
    pairs += [(name, None) for name in today if name in free]

    vehicle_of = {task: schedule.vehicle_names[run[0]] for run in schedule.runs for task in run}

    def planned(name: str, side: Literal["plan", "unchanged"]) -> Lane:
        return Lane(name, side, 0, plan[name], vehicle_of[plan[name][0]])

    def drawn(old: str | None, new: str | None) -> list[Lane]:
        if (
            old is not None
            and old == new
            and today[old] == plan[old]
            and not shift[plan[old]].any()
            and not calls[plan[old]].any()
        ):
            return [planned(old, "unchanged")]
        return [
            *([] if old is None else [Lane(old, "today", 0, today[old])]),
            *([] if new is None else [planned(new, "plan")]),
        ]

    groups = sorted(
        (drawn(*pair) for pair in pairs),
        key=lambda group: min(lane.tasks[0] for lane in group),
    )
    return Lanes([replace(lane, pair=i) for i, group in enumerate(groups) for lane in group], shift)
