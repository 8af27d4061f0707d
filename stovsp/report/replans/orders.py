"""A re-plan's orders as a controller gives them: change by change, the most urgent first."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.dispatch.replanning.result import Order
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.schedule import NONE
from stovsp.report.replans.clock import hub_time, planned_day
from stovsp.report.trip_words import end_place, route_name, start_place, trip_name
from stovsp.report.words import Table, capital, counted, filled
from stovsp.sources.files.moments import moment_text
from stovsp.study.replans import dropped_table


@dataclass(frozen=True)
class Change:
    """Orders that go together, to be given by the `deadline`: "now", or as "by 7:52"."""

    number: int
    deadline: str
    orders: list[Order]

    @property
    def heading(self) -> str:
        covered = sum(order.covered for order in self.orders)
        saved = round(sum(order.minutes_saved for order in self.orders))
        effects = []
        if covered:
            effects.append(f"covers {counted(covered, 'task')}")
        if saved:
            verb = "saves" if saved > 0 else "adds"
            effects.append(f"{verb} {counted(abs(saved), 'minute')} of knock-on")
        effect = f" It {' and '.join(effects)}." if effects else ""
        size = counted(len(self.orders), "order")
        return f"Change {self.number}: decide {self.deadline} ({size}).{effect}"


def changes_of(found: Replanned) -> list[Change]:
    changes = []
    for number, group in groupby(found.orders, key=lambda order: order.change):
        orders = list(group)
        minute = np.floor(orders[0].decide_by + ROUNDING)
        later = minute > found.situation.now
        deadline = f"by {hub_time(found.situation.day, minute)}" if later else "now"
        changes.append(Change(number, deadline, orders))
    return changes


def first_deadline(changes: list[Change]) -> str:
    if not changes:
        return ""
    first = changes[0].deadline
    count = sum(change.deadline == first for change in changes)
    which = {1: "change 1", 2: "changes 1 and 2"}.get(count, f"changes 1 to {count}")
    following = f" Decide the next {changes[count].deadline}." if changes[count:] else ""
    return f"Decide {which} {first}.{following}"


def instruction_table(found: Replanned, change: Change) -> Table:
    """Each order as a sentence, for the page."""
    day = planned_day(found)
    rows = [
        [
            order.vehicle,
            _instruction(found, day, order),
            _leaves(found, day, order.task),
            "" if order.after == NONE else trip_name(day.tasks, order.after),
        ]
        for order in change.orders
    ]
    return filled((["vehicle", "order", "leaves", "once it has run"], rows))


def brief_table(found: Replanned, orders: list[Order]) -> Table:
    """Each order in short columns, for the terminal."""
    day = planned_day(found)
    tasks = day.tasks
    header = ["vehicle", "takes", "route", "from", "due", "leaves", "tasks", "instead of", "after"]
    rows = [
        [
            order.vehicle,
            tasks.ids[order.task],
            route_name(tasks, order.task),
            start_place(tasks, order.task),
            _due(day, order.task),
            moment_text(found.after.starts[order.task], day, tasks.origin[order.task]),
            str(order.tasks),
            _instead_of(found, order),
            "" if order.after == NONE else tasks.ids[order.after],
        ]
        for order in orders
    ]
    return filled((header, rows))


def dropped_rows(found: Replanned) -> Table:
    day = planned_day(found)
    tasks, rows = day.tasks, []
    for row in dropped_table(found).to_dict("records"):
        task = tasks.index[row["task_id"]]
        places = start_place(tasks, task), end_place(tasks, task)
        names = row["task_id"], route_name(tasks, task)
        rows.append([row["due"], *names, *places, row["planned_vehicle"], row["why"]])
    return filled((["due", "task", "route", "from", "to", "planned on", "why"], rows))


def late_rows(found: Replanned) -> Table:
    """The tasks that will not start on time, left alone or in the new plan, by when each is due."""
    day = planned_day(found)
    tasks, after = day.tasks, found.after
    late = np.fmax(found.before.starts, after.starts) - tasks.start
    listed = (late > day.rules.on_time_minutes + ROUNDING) & ~after.begun
    rows = [
        [
            f"{trip_name(tasks, task)} to {end_place(tasks, task)}",
            after.vehicle[task],
            _minutes_late(found.before.starts[task] - tasks.start[task]),
            _minutes_late(after.starts[task] - tasks.start[task]),
        ]
        for task in np.flatnonzero(listed).tolist()
    ]
    return ["task", "vehicle", "left alone", "new plan"], rows


def early_finishes(found: Replanned) -> list[str]:
    """The vehicles that hand their work over and get none, which no order of their own says."""
    situation, after = found.situation, found.after
    last = {name: task for task, name in enumerate(after.vehicle)}
    finishes = []
    for name in dict.fromkeys(found.before.vehicle[found.before.vehicle != after.vehicle]):
        if name and name not in last:
            finishes.append(f"{name} runs no task")
        elif name and situation.schedule.following[last[name]] != NONE:
            finishes.append(f"{name} finishes after {situation.day.tasks.ids[last[name]]}")
    return finishes


def _instruction(found: Replanned, day: Day, order: Order) -> str:
    tasks, task = day.tasks, order.task
    other, more = _instead_of(found, order), order.tasks - 1
    verb = "take" if other else "go on to"
    if order.after != NONE and tasks.destination[order.after] != tasks.origin[task]:
        verb = f"run empty from {end_place(tasks, order.after)}, then {verb}"
    what = f"{trip_name(tasks, task)} to {end_place(tasks, task)}"
    if route_name(tasks, task):
        what += f" ({tasks.ids[task]})"
    if more:
        what += f", and the next {'task' if more == 1 else f'{more} tasks'} on that block"
    return f"{capital(verb)} {what}{f', in place of {other}' if other else ''}."


def _instead_of(found: Replanned, order: Order) -> str:
    planned = found.situation.schedule.vehicle_ids
    assert planned is not None
    return "" if planned[order.task] == order.vehicle else str(planned[order.task])


def _due(day: Day, task: int) -> str:
    return moment_text(day.tasks.start[task], day, day.tasks.origin[task])


def _leaves(found: Replanned, day: Day, task: int) -> str:
    start = found.after.starts[task]
    late = round(start - day.tasks.start[task])
    time = moment_text(start, day, day.tasks.origin[task])
    return f"{time}\N{NO-BREAK SPACE}(+{late})" if late > 0 else time


def _minutes_late(minutes: float) -> str:
    return "not run" if np.isnan(minutes) else f"{max(minutes, 0):,.0f}"
