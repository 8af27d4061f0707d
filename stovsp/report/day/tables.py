"""The tables of a day's page. Each row names trips, and leads to them in the chart."""

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.schedule import NONE, Schedule
from stovsp.report.day.gantt import block_word
from stovsp.report.day.lanes import lanes_of
from stovsp.report.page import Item, Part
from stovsp.report.trip_words import end_place, end_time, shift_in_words, trip_name
from stovsp.report.words import counted
from stovsp.simulation.metrics import Performance
from stovsp.study.today import AgainstToday

_ROWS = 10
_MOVED_ROWS = 20
_VISIBLE = 0.05  # minutes; less would be written as 0.0


def _largest(minutes: np.ndarray) -> np.ndarray:
    order = np.argsort(-minutes, kind="stable")[:_ROWS]
    return order[minutes[order] >= _VISIBLE]


def fragile_part(day: Day, run: Performance) -> Part:
    tasks, links = day.tasks, run.graph.links_of(run.schedule)
    block = {task: name for name, block in run.schedule.blocks.items() for task in block}
    passed, chance = run.knock_on.mean(axis=1), (run.knock_on > 1e-6).mean(axis=1)
    worst = links[_largest(passed[links.head])]
    if not len(worst):
        return Part("Most fragile connections", ["No connection is expected to pass on delay."])
    header = [
        "trip held up",
        "after",
        block_word(day, run.schedule),
        "idle minutes",
        "expected knock-on, minutes",
        "chance of any",
    ]
    rows = [
        [
            trip_name(tasks, v, run.schedule.shift),
            trip_name(tasks, u, run.schedule.shift),
            block[tasks.ids[v]],
            f"{idle:z.0f}",
            f"{passed[v]:.1f}",
            f"{chance[v]:.0%}",
        ]
        for u, v, idle in zip(worst.tail, worst.head, worst.idle, strict=True)
    ]
    pairs = [[tasks.ids[u], tasks.ids[v]] for u, v in zip(worst.tail, worst.head, strict=True)]
    text = "Where a late vehicle is expected to hold up its next trip the longest, in the plan."
    return Part("Most fragile connections", [text], [Item(table=(header, rows), row_tasks=pairs)])


def moved_part(day: Day, schedule: Schedule) -> Part | None:
    tasks, shift = day.tasks, schedule.shift
    if shift is None or not shift.any():
        return None
    block = {task: name for name, block in schedule.blocks.items() for task in block}
    moved = np.argsort(-np.abs(shift), kind="stable")[: np.count_nonzero(shift)]
    shown, furthest = np.sort(moved[:_MOVED_ROWS]), int(np.abs(shift).max())
    header = ["trip, old → new time", "arrives", block_word(day, schedule), "moves"]
    rows = [
        [
            trip_name(tasks, v, shift),
            f"{end_time(tasks, v, shift)} at {end_place(tasks, v)}",
            block[tasks.ids[v]],
            shift_in_words(shift[v]),
        ]
        for v in shown
    ]
    text = (
        f"The plan moves {len(moved):,} of {counted(len(tasks), 'trip')}: {(shift < 0).sum():,} "
        f"earlier and {(shift > 0).sum():,} later, by {counted(furthest, 'minute')} at "
        "most. A moved trip is taken to keep its own delay, and is late against its new times."
    )
    rest = (
        f"These are the first {len(shown)} of those that move most. The chart marks every moved "
        "trip, and the schedule file has each one's shift_minutes."
    )
    item = Item(table=(header, rows), row_tasks=[[tasks.ids[v]] for v in shown])
    return Part("Moved trips", [text], [item], [rest] * (len(shown) < len(moved)))


def dropped_part(day: Day, schedule: Schedule) -> Part | None:
    """`day` is the whole day."""
    if not schedule.cancelled:
        return None
    tasks = day.tasks
    rows = [
        [trip_name(tasks, v), f"{end_time(tasks, v)} at {end_place(tasks, v)}", tasks.ids[v]]
        for v in sorted(tasks.index[task] for task in schedule.cancelled)
    ]
    text = (
        "No vehicle runs these, so the chart leaves them out. In the figures, each counts as a "
        "cancellation, has its cost, and is not on time."
    )
    return Part("Dropped trips", [text], [Item(table=(["trip", "due", "id"], rows))])


def late_part(day: Day, schedule: Schedule) -> Part | None:
    if not len(late := np.flatnonzero(schedule.late)):
        return None
    tasks, shift, before = day.tasks, schedule.shift, schedule.preceding
    block = {task: name for name, block in schedule.blocks.items() for task in block}
    rows = [
        [
            trip_name(tasks, v, shift),
            "nothing: it comes first" if before[v] == NONE else trip_name(tasks, before[v], shift),
            block[tasks.ids[v]],
        ]
        for v in late.tolist()
    ]
    text = "Their vehicles cannot be there in time. The chart shows them at their timetabled times."
    table = ["trip", "after", block_word(day, schedule)], rows
    item = Item(table=table, row_tasks=[[tasks.ids[v]] for v in late])
    return Part("Trips that leave late", [text], [item])


def changes_part(day: Day, plan: Performance, today: Performance, contrast: AgainstToday) -> Part:
    tasks, lanes = day.tasks, lanes_of(day, plan.schedule, with_today=True)
    old, new = lanes.before[lanes.twin[lanes.planned]], lanes.before[lanes.planned]
    # Rounded as they are written, so that no gain reads "6.3" and "6.3".
    before, after = (run.knock_on.mean(axis=1).round(1) for run in (today, plan))

    def named(task: int) -> str:
        return (
            "nothing: it comes first" if task == NONE else trip_name(tasks, task, lanes.task_shift)
        )

    def table(caption: str, chosen: np.ndarray) -> list[Item]:
        header = ["trip", "follows today", "follows in the plan"]
        rows = [
            [named(v), named(old[v]), "the same" if old[v] == new[v] else named(new[v])]
            for v in chosen
        ]
        if day.scenarios:
            header += ["knock-on today, minutes", "in the plan"]
            for row, v in zip(rows, chosen, strict=True):
                row += [f"{before[v]:.1f}", f"{after[v]:.1f}"]
        about = [[tasks.ids[v]] for v in chosen]
        return [Item(caption, table=(header, rows), row_tasks=about)] if rows else []

    text = [f"{contrast.changed:,} of today's {contrast.connections:,} connections change."]
    if not day.scenarios:
        items = table("The day's first changes", np.flatnonzero(old != new)[:_ROWS])
        return Part("What changed", text, items)
    gain, loss = ((minutes >= _VISIBLE).sum() for minutes in (before - after, after - before))
    text.append(f"Knock-on delay falls on {gain:,} of the trips, and rises on {loss:,}.")
    items = [
        *table("The trips that gain most", _largest(before - after)),
        *table("The trips that lose most", _largest(after - before)),
    ]
    return Part("What changed", text, items)
