"""Look a day over before planning it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model
from stovsp.errors import InputError
from stovsp.guard import guarded
from stovsp.policy.prepare import prepare
from stovsp.problem.day import Day
from stovsp.problem.graph import link_batches
from stovsp.problem.naming import named_schedule
from stovsp.problem.resources import BY_HAND, HELD
from stovsp.problem.timetable import clock_text
from stovsp.problem.usage import usage
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.files.day_writer import write_days
from stovsp.study.staffing import staffing_of

_UP = 0.0005  # so that a limit which is rounded still lets today pass


@guarded
def check(
    day: DayLike,
    model: ModelLike | None = None,
    *,
    rules: RulesLike = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Summarise a sound day: its counts, its fewest vehicles, today's schedule and its rules.

    For buses it also has today's `practices`. In the folder `out` it writes a copy of the day with
    those set by hand, to be edited.
    A faulty day raises InputError, with a line for each fault.
    """
    trained = as_model(model)
    given = as_day(day, trained, rules)
    read = prepare(given, trained, 0)
    tasks, prepared = read.tasks, PreparedDay(read)
    staffing_of(prepared, 0)  # for any fault in the work rules
    hours, starts = np.unique((tasks.start + tasks.start_offset) // 60, return_counts=True)
    running = np.searchsorted(tasks.start, tasks.start, "right") - np.searchsorted(
        np.sort(tasks.end), tasks.start, "right"
    )
    summary: dict[str, Any] = {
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
    if found := read.practices:
        summary["practices"] = {
            "through_running": [list(pair) for pair in found.through],
            "route_pairs": sorted(f"{a}>{b}" for a, b in found.route_pairs),
            "berths": dict(found.berths),
            "limit": {
                name: round(used[name] + _UP, 3) if used[name] % 1 else used[name]
                for name in BY_HAND
            },
        }
    if out is not None:
        if not found:
            raise InputError(f"{read.name}: has no blocks of today's from which to take practices")
        write_days([_by_hand(given, summary["practices"])], Path(out), overwrite)
    return summary | {"rules": read.rules.in_force()}


def _by_hand(day: Day, practices: dict[str, Any]) -> Day:
    forced = dict([*practices["through_running"], *day.forced])
    places = replace(day.places, berths=practices["berths"] | dict(day.places.berths))
    rules = {name: practices[name] for name in ("route_pairs", "limit")} | day.rules.given()
    return replace(day, forced=tuple(forced.items()), places=places).with_rules(**rules)
