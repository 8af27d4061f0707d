"""Give a schedule's vehicles and blocks their ids."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.new_ids import commonest_style, new_ids
from stovsp.problem.schedule import NONE, Schedule, unused_name
from stovsp.problem.stops import housed, types_as_run
from stovsp.problem.timetable import Timetable


def named_schedule(day: Day, schedule: Schedule) -> Schedule:
    schedule = housed(day.graph, schedule)
    named = replace(schedule, vehicle_ids=_spread(schedule.runs, _vehicle_names(day, schedule)))
    return _with_blocks(day, named, todays_block_ids(day)) if day.rules.in_blocks else named


def named_after(day: Day, schedule: Schedule, earlier: Schedule) -> Schedule:
    """For a schedule that replaces an `earlier` one, and whose vehicles already have their names.

    It has blocks if that one has, and each takes the id of the one that had most of its tasks.
    """
    day = day.without(schedule.cancelled)
    schedule = housed(day.graph, schedule)
    if earlier.block_ids is None:
        return replace(schedule, block_ids=None)
    had = dict(zip(earlier.task_ids, earlier.block_ids, strict=True))
    ids = np.array([had.get(task, "") for task in schedule.task_ids], object)
    return _with_blocks(day, schedule, ids, retired=had.values())


def _with_blocks(
    day: Day, schedule: Schedule, had: np.ndarray, retired: Iterable[str] = ()
) -> Schedule:
    """Each task `had` a block. A new block takes no id that is in use, nor a `retired` one.

    Its id is in the style of the blocks that its tasks come from, or else of most of the day's.
    """
    ends = block_ends(day.graph, schedule)
    blocks = schedule.cut_at(ends)
    names = _inherited(blocks, had)
    taken = {*had, *retired, *day.tasks.todays_vehicle, *day.used_blocks}
    if len(names) < len(blocks) and (usual := commonest_style(dict.fromkeys(had))):
        new = [i for i in range(len(blocks)) if i not in names]
        styles = [commonest_style(had[blocks[i]]) or usual for i in new]
        names |= dict(zip(new, new_ids(styles, taken), strict=True))
    names = _filled(names, len(blocks), "B", taken)
    vehicles = schedule.vehicle_ids
    if day.is_flown and vehicles is not None and set(names.values()) & set(vehicles):
        # Today's ids are tail numbers, and a rotation must not carry another aircraft's.
        used = set[str]()
        names = {i: unused_name(vehicles[block[0]], used) for i, block in enumerate(blocks)}
    return replace(schedule, pulls_in=ends, block_ids=_spread(blocks, names))


def todays_block_ids(day: Day) -> np.ndarray:
    """Each task's block today, or "". Where a long gap cuts block X, the later part is X~2."""
    if day.today is None:
        return day.tasks.todays_vehicle
    blocks, own = day.today.cut_at(block_ends(day.graph, day.today)), day.tasks.todays_vehicle
    taken = set(own)
    names = {
        i: own[u] if day.today.preceding[u] == NONE else unused_name(own[u], taken)
        for i, (u, *_) in enumerate(blocks)
    }
    return _spread(blocks, names)


def _inherited(runs: list[list[int]], today: np.ndarray) -> dict[int, str]:
    """Each of today's names goes to the run that has most of its tasks, the earliest if tied."""
    shared = Counter((i, name) for i, run in enumerate(runs) for name in today[run] if name)
    names: dict[int, str] = {}
    taken = set()
    for (i, name), _ in shared.most_common():
        if i not in names and name not in taken:
            names[i] = name
            taken.add(name)
    return names


def _filled(names: dict[int, str], count: int, prefix: str, taken: set[str]) -> dict[int, str]:
    rest, taken = [i for i in range(count) if i not in names], {*taken, *names.values()}
    return names | {
        i: unused_name(f"{prefix}{number:0{len(str(len(rest)))}}", taken)
        for number, i in enumerate(rest, start=1)
    }


def _spread(runs: list[list[int]], names: dict[int, str]) -> np.ndarray:
    by_task = np.empty(sum(map(len, runs)), dtype=object)
    for i, run in enumerate(runs):
        by_task[run] = names[i]
    return by_task


def _vehicle_names(day: Day, schedule: Schedule) -> dict[int, str]:
    """Ids come from `vehicles.csv` if there is one. The operator's own blocks keep their names."""
    tasks, blocks = day.tasks, schedule.runs
    names: dict[int, str] = {}
    if day.vehicles:
        # Vehicles tied to a place choose first, leaving the others for the blocks that remain.
        types = types_as_run(day.graph, schedule)
        tied = sorted(day.vehicles, key=lambda v: v.place in ("", day.rules.depot))
        for vehicle in tied:
            for i, (first, *_) in enumerate(blocks):
                here = vehicle.place in ("", day.rules.depot, tasks.origin[first])
                if i not in names and here and vehicle.type == types[first]:
                    names[i] = vehicle.id
                    break
    elif day.rules.holds_today and day.is_flown and day.today:
        names = _by_overnight_place(tasks, day.today, blocks)
    elif day.rules.holds_today and not day.rules.chain_blocks:
        # A vehicle is where it spent the night, so it goes by the task that it begins with.
        names = _inherited([block[:1] for block in blocks], tasks.todays_vehicle)
        unused = np.where(
            np.isin(tasks.todays_vehicle, [*names.values()]), "", tasks.todays_vehicle
        )
        names |= _inherited([[] if i in names else run for i, run in enumerate(blocks)], unused)
    else:
        names = _whole(blocks, tasks.todays_vehicle) or _whole(blocks, tasks.current_vehicle)
    prefix = "extra-" if day.vehicles else "V"
    return _filled(names, len(blocks), prefix, {vehicle.id for vehicle in day.vehicles})


def _by_overnight_place(tasks: Timetable, today: Schedule, runs: list[list[int]]) -> dict[int, str]:
    """Each run gets one of today's aircraft of its type that spent the night where it begins.

    That is the one that begins with the same flight, or else the one that has most of its flights.
    """
    own = tasks.todays_vehicle
    starts = list(zip(tasks.origin, tasks.vehicle_type, strict=True))
    waiting = {int(first): own[first] for first in today.first if own[first]}
    names = {i: waiting.pop(run[0]) for i, run in enumerate(runs) if run[0] in waiting}
    for i, run in enumerate(runs):
        there = [first for first in waiting if starts[first] == starts[run[0]]]
        if i not in names and there:
            flown = Counter(own[run])
            names[i] = waiting.pop(max(there, key=lambda first: flown[own[first]]))
    return names


def _whole(runs: list[list[int]], own: np.ndarray) -> dict[int, str]:
    """The operator's names, if every run is made of whole vehicles or blocks of its `own`."""
    sizes, names = Counter(own), {}
    for i, run in enumerate(runs):
        parts = Counter(own[run])
        if "" not in parts and all(sizes[name] == count for name, count in parts.items()):
            names[i] = "+".join(parts)
    return names if len(set(names.values())) == len(runs) else {}
