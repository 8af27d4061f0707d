"""The one clock on which a control room reads now, its deadlines and its chart."""

from collections import Counter

import numpy as np

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.problem.day import Day
from stovsp.sources.files.moments import moment_text


def planned_day(found: Replanned) -> Day:
    """With the times of the schedule, which may have moved some tasks."""
    return found.situation.day.moved(found.situation.schedule.shift)


def hub(day: Day) -> str:
    """The place with the most departures, whose clock is used where places differ."""
    return str(Counter(day.tasks.origin.tolist()).most_common(1)[0][0])


def hub_time(day: Day, minutes: float) -> str:
    place = hub(day)
    text = moment_text(minutes, day, place)
    return f"{text} {place} time" if day.rules.clock == "local" else text


def hub_offset(day: Day, minutes: float) -> float:
    """How far the hub's clock is ahead of the day's, around the time `minutes`."""
    tasks = day.tasks
    there = np.flatnonzero(tasks.origin == hub(day))
    return float(tasks.start_offset[there[np.abs(tasks.start[there] - minutes).argmin()]])
