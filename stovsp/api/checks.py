"""Look a day over before planning it."""

from typing import Any

import numpy as np

from stovsp.api.inputs import DayLike, ModelLike, RulesLike, as_day, as_model
from stovsp.policy.prepare import prepare
from stovsp.problem.graph import link_batches
from stovsp.problem.naming import named_schedule
from stovsp.problem.resources import HELD
from stovsp.problem.timetable import clock_text
from stovsp.problem.usage import usage
from stovsp.solvers.prepared import PreparedDay


def check(
    day: DayLike, model: ModelLike | None = None, *, rules: RulesLike = None
) -> dict[str, Any]:
    """Summarise a sound day: its counts, its fewest vehicles, today's schedule and its rules.

    A faulty day raises InputError, with a line for each fault.
    """
    trained = as_model(model)
    read = prepare(as_day(day, trained, rules), trained, 0)
    tasks, prepared = read.tasks, PreparedDay(read)
    hours, starts = np.unique((tasks.start + tasks.start_offset) // 60, return_counts=True)
    running = np.searchsorted(tasks.start, tasks.start, "right") - np.searchsorted(
        np.sort(tasks.end), tasks.start, "right"
    )
    summary = {
        "day": read.name,
        "tasks": len(tasks),
        "places": len({*tasks.origin, *tasks.destination}),
        "connections": sum(map(len, link_batches(read.graph))),
        "fewest_vehicles": prepared.flow and prepared.fewest.vehicles,
        "most_tasks_at_once": max(int(running.max()), 1),
        "peak_hour": clock_text(60 * hours[starts.argmax()]),
        "peak_hour_starts": int(starts.max()),
        "scenarios": f"{len(read.scenarios)} {read.scenarios.source}" if read.scenarios else "none",
        "outcomes": len(read.outcomes or ()),
    }
    if prepared.today:
        used = usage(read.graph, prepared.today)
        summary |= {f"current_{name}": round(used[name], 2) for name in HELD}
        summary["current_breaches"] = len(prepared.breaches(named_schedule(read, prepared.today)))
    return summary | {"rules": read.rules.in_force()}
