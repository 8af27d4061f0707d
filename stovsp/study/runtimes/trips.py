"""Days of history as one table of trips, each with the time that it took."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.places import on_sphere
from stovsp.simulation.kernel import propagate
from stovsp.sources.gtfs.days import TERMINAL_METRES
from stovsp.study.repeats import distinct_days
from stovsp.study.runtimes.room import layovers

log = logging.getLogger(__name__)

PATTERN = ["route", "direction", "origin", "destination"]
DAY_TYPES = {"weekdays": range(5), "saturdays": (5,), "sundays": (6,), "weekends": (5, 6)}


def recorded_days(days: Sequence[Day], only: str | None) -> list[Day]:
    """Those of the type `only` on which some trip was observed, in order of date."""
    if only is not None and only not in DAY_TYPES:
        raise InputError(f"only = {only!r}: should be one of {', '.join(DAY_TYPES)}")
    kept = []
    for day in distinct_days(days):
        if day.outcomes is not None and len(day.outcomes) > 1:
            raise InputError(
                f"{day.name}: has {len(day.outcomes)} outcomes, and running times need the one "
                "that happened. Make the days with `import history`"
            )
        if day.rules.date is None:
            raise InputError(
                f"{day.name}: has no date. Put `date = YYYY-MM-DD` in day.toml, or make the days "
                "with `import history` from records that have dates"
            )
        if only is None or day.rules.date.weekday() in DAY_TYPES[only]:
            kept.append(day)
    seen = [day for day in kept if day.outcomes and day.outcomes.observed.any()]
    if not seen:
        raise InputError(
            f"none of the {only or 'days'} given has actual times. Running times come from "
            "records of how trips ran: see `import history`"
        )
    if blank := [day.name for day in kept if day not in seen]:
        log.warning("left out %d day(s) with no actual times, first %s", len(blank), blank[0])
    if len(limits := {day.rules.on_time_minutes for day in seen}) > 1:
        listed = ", ".join(f"{limit:g}" for limit in sorted(limits))
        raise InputError(f"the days differ in on_time_minutes ({listed}): give --on-time-minutes")
    if any(day.rules.on_time_at == "start" for day in seen):
        log.warning("on_time_at = start has no effect: a running time is judged at the trip's end")
    return sorted(seen, key=lambda day: (day.rules.date, day.name))


def at_places_of(day: Day, trips: pd.DataFrame, days: Sequence[Day]) -> pd.DataFrame:
    """The `trips` of `days`, with each terminal under the name that `day` has for it.

    An import names a terminal after one of its stops, and another import may pick another.
    """
    own = day.places.points if day.places.geographic else {}
    placed = (each.places.points for each in days if each.places.geographic)
    others = {name: at for points in placed for name, at in points.items() if name not in own}
    if not (own and others):
        return trips
    tree, names = KDTree(on_sphere(np.array([*own.values()]))), list(own)
    km, nearest = tree.query(on_sphere(np.array([*others.values()])))
    near = zip(others, nearest, km <= 2 * TERMINAL_METRES / 1000, strict=True)
    renamed = {name: names[i] for name, i, is_near in near if is_near}
    return trips.replace({"origin": renamed, "destination": renamed})


def line_of(trips: pd.DataFrame) -> pd.Series:
    """Each trip's route in words, or its leg where it has none."""
    legs = trips["origin"] + " → " + trips["destination"]
    return ("route " + trips["route"]).where(trips["route"] != "", legs)


def timetable_of(day: Day) -> pd.DataFrame:
    """A row for each task, in the day's order.

    A `held` trip's start was moved by the import, so its timetabled time is not the real one.
    """
    tasks, blank = day.tasks, np.full(len(day.tasks), "")
    return pd.DataFrame(
        {
            "date": day.rules.date,
            "task_id": tasks.ids,
            "route": tasks.route,
            "direction": tasks.columns.get("direction_id", blank).astype(str),
            "origin": tasks.origin,
            "destination": tasks.destination,
            "leaves": tasks.start + tasks.start_offset,
            "timetabled": tasks.length,
            "turn": day.graph.turn,
            "held": tasks.columns.get("held_from", blank) != "",
        }
    ).round(6)  # so that a sum of seconds is never taken for more than its whole minute


def trips_of(day: Day) -> pd.DataFrame:
    """The timetable, with how each trip ran. What is not known is NaN.

    `ran` is the observed running time: from when the trip was both due and had its vehicle, to
    when it arrived. `arrived` is how late that was, knock-on delay and all. `layover` is what
    today's block leaves before its next trip, less any empty run.
    """
    trips, outcome = timetable_of(day), day.outcomes
    assert outcome is not None
    own = arrived = outcome.own_end_delay(day.tasks.length)[:, 0]
    if day.current:
        arrived = propagate(day.graph, day.current, outcome)[1][:, 0] - day.tasks.end
    seen = outcome.observed[:, 0] & ~trips["held"]
    return trips.assign(
        ran=np.where(seen, day.tasks.length + own, np.nan),
        arrived=np.where(seen, arrived, np.nan),
        layover=layovers(day.graph, day.today) if day.today else np.nan,
    ).round(6)
