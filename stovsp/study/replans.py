"""A day that was planned again, as tables: its orders, its dropped tasks, and before and after."""

from typing import Any

import numpy as np
import pandas as pd

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.dispatch.replanning.result import Forecast
from stovsp.problem.blocks import block_ends
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.resources import OF_PRACTICES
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.usage import usage
from stovsp.sources.files.moments import moment_text

_ORDERS = (
    "change", "decide_by", "vehicle", "task_id", "route", "place", "due", "leaves", "after_task",
    "instead_of", "tasks", "tasks_covered", "minutes_saved",
)  # fmt: skip
_DROPPED = ("task_id", "route", "origin", "destination", "due", "planned_vehicle", "why")
_USED = ("vehicles", "paid_hours", "deadhead_minutes", "route_changes")


def order_table(found: Replanned) -> pd.DataFrame:
    """Times are local to each order's place."""
    day, rows = _as_planned(found), []
    tasks = day.tasks
    for order in found.orders:
        v, place = order.task, tasks.origin[order.task]
        planned = found.situation.planned_vehicles[v]
        rows.append(
            {
                "change": order.change,
                "decide_by": moment_text(np.floor(order.decide_by + ROUNDING), day, place),
                "vehicle": order.vehicle,
                "task_id": tasks.ids[v],
                "route": tasks.route[v],
                "place": tasks.columns.get("origin_name", tasks.origin)[v] or place,
                "due": moment_text(tasks.start[v], day, place),
                "leaves": moment_text(found.after.starts[v], day, place),
                "after_task": "" if order.after == NONE else tasks.ids[order.after],
                "instead_of": "" if planned == order.vehicle else planned,
                "tasks": order.tasks,
                "tasks_covered": order.covered,
                "minutes_saved": round(order.minutes_saved, 1) + 0.0,
            }
        )
    return pd.DataFrame(rows, columns=_ORDERS)


def dropped_table(found: Replanned) -> pd.DataFrame:
    """The tasks that the schedule ran, and that no vehicle runs now."""
    day, rows = _as_planned(found), []
    tasks, status = day.tasks, found.situation.status
    prices = found.situation.cancel_costs
    for v in np.flatnonzero(found.after.vehicle == ""):
        lacking = "no vehicle" + " that is worth the delay" * bool(np.isfinite(prices[v]))
        why = "dropped to save delay or keep a limit" if found.before.vehicle[v] else lacking
        rows.append(
            {
                "task_id": tasks.ids[v],
                "route": tasks.route[v],
                "origin": tasks.origin[v],
                "destination": tasks.destination[v],
                "due": moment_text(tasks.start[v], day, tasks.origin[v]),
                "planned_vehicle": found.situation.planned_vehicles[v],
                "why": "cancelled in the status" if status.cancelled[v] else why,
            }
        )
    return pd.DataFrame(rows, columns=_DROPPED)


def forecast_table(found: Replanned) -> pd.DataFrame:
    """When each task that runs is expected to start, and how late, under its id."""
    day, after = _as_planned(found), found.after
    runs, tasks = np.flatnonzero(after.vehicle != ""), day.tasks
    late = (after.starts - tasks.start)[runs]
    return pd.DataFrame({"starts_late_minutes": late.round(1) + 0.0}, index=tasks.ids[runs])


def figures(found: Replanned) -> dict[str, dict[str, Any]]:
    """Of the schedule left alone, and of the new one. Delay is of the tasks that have not left.

    A practice is among them where it gets worse.
    """
    sides = {"before": (found.before, found.left_alone), "after": (found.after, found.schedule)}
    before, after = (_figures(found, *side) for side in sides.values())
    kept = [name for name in OF_PRACTICES if after.get(name, 0) <= before.get(name, 0) + ROUNDING]
    return {
        side: {name: value for name, value in each.items() if name not in kept}
        for side, each in zip(sides, (before, after), strict=True)
    }


def _figures(found: Replanned, forecast: Forecast, schedule: Schedule) -> dict[str, Any]:
    day = _as_planned(found)
    to_come = (forecast.vehicle != "") & ~forecast.begun
    late = (forecast.starts - day.tasks.start)[to_come]
    used = usage(found.situation.day.without(schedule.cancelled).graph, schedule)
    return {
        "knock_on_minutes": float(forecast.knock_on.sum()),
        "late_tasks": int((late > day.rules.on_time_minutes + ROUNDING).sum()),
        "latest_start_minutes": float(late.max(initial=0)),
        "tasks_without_vehicle": int((forecast.vehicle == "").sum()),
        "overrun_minutes": _overrun(found, forecast, schedule),
        **{name: used[name] for name in (*_USED, *OF_PRACTICES) if name in used},
    }


def _overrun(found: Replanned, forecast: Forecast, schedule: Schedule) -> float:
    """The most by which a block that is not over ends later than the one that it began as."""
    situation, tasks = found.situation, _as_planned(found).tasks
    planned = situation.schedule
    due = np.empty(len(tasks))
    for block in planned.cut_at(block_ends(situation.day.graph, planned)):
        due[block] = tasks.end[block[-1]]
    number = np.array([tasks.index[task] for task in schedule.task_ids])
    graph, worst = situation.day.without(schedule.cancelled).graph, 0.0
    for block in schedule.cut_at(block_ends(graph, schedule)):
        ends = forecast.ends[number[block]]
        if (ends >= situation.now).any():
            worst = max(worst, np.nanmax(ends) - due[number[block[0]]])
    return float(worst)


def _as_planned(found: Replanned) -> Day:
    return found.situation.day.moved(found.situation.schedule.shift)
