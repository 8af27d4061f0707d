"""Cut a city's day into parts that are small enough to train on.

Weights price a connection by what lies near it, so they carry over from a group of routes to the
whole network. The oracle's time grows much faster than the tasks do.
"""

from dataclasses import replace

import numpy as np

from stovsp.problem.day import Day
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.parts import related_vehicles

LARGEST_WHOLE = 2500  # tasks
_PART = 600


def training_parts(day: Day, rng: np.random.Generator) -> list[Day]:
    """Groups of vehicles that share routes and places, or else the day itself.

    A day stays whole if it has no routes, or a limit on its fleet that parts would have to share.
    """
    shares_fleet = PreparedDay(day.with_rules(extra_vehicles=None)).has_limit
    if len(day.tasks) <= LARGEST_WHOLE or not any(day.tasks.route) or shares_fleet:
        return [day]
    schedule = day.today or PreparedDay(day).fewest
    parts = []
    for number, group in enumerate(related_vehicles(day.graph, schedule, _PART, rng), start=1):
        others = np.ones(len(day.tasks), bool)
        others[np.concatenate([schedule.runs[vehicle] for vehicle in group])] = False
        part = day.without(day.tasks.ids[others])
        parts.append(replace(part, name=f"{day.name} part {number}", found=None, published=None))
    return parts
