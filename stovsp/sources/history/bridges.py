"""How a vehicle got from the end of one task to the start of its next, when the two lie apart."""

import numpy as np
import pandas as pd

from stovsp.delays.whole_days import Bridge
from stovsp.problem.places import on_sphere
from stovsp.problem.timetable import Timetable
from stovsp.sources.files.clocks import airport_point

_KM_A_MINUTE = 13.0  # an airliner's cruise
_GROUND_MINUTES = 25.0  # taxiing, climbing and descending
_NEARBY_MINUTES = 10  # a timetable that allows no longer between two stops has them close together
_LONGEST_GUESS = 30.0  # minutes

EMPTY_RUN = "an empty run in the records"
NEARBY = "another bay, or a stop nearby"
MISSING_TRIP = "a trip that is not in the records"
MISSING_FLIGHT = "a flight that is not in the records"
UNKNOWN_RUN = "an empty run that is not in the records"


def by_air(tasks: Timetable, u: int, v: int) -> Bridge:
    """A ferry flight, or flights abroad, which the records leave out."""
    points = [airport_point(tasks.destination[u]), airport_point(tasks.origin[v])]
    if None in points:
        # With no distance to go by, it takes as long as the timetable allows, up to a usual flight.
        return Bridge(MISSING_FLIGHT, float(np.median(tasks.length)))
    a, b = on_sphere(np.array(points))
    cruise = round(float(np.linalg.norm(a - b)) / _KM_A_MINUTE)
    return Bridge(MISSING_FLIGHT, cruise + _GROUND_MINUTES, least=cruise)


def by_road(empty_runs: pd.DataFrame, tasks: Timetable, u: int, v: int) -> Bridge:
    """By the best evidence that the timetable has. `empty_runs` are that date's records of them."""
    end, start = tasks.end[u], tasks.start[v]
    gap = max(start - end, 0)
    own = empty_runs[
        (empty_runs["current_vehicle"] == tasks.current_vehicle[u])
        & (empty_runs["start"] + empty_runs["end"]).between(2 * end, 2 * start)
    ]
    if len(own):
        minutes = min(float((own["end"] - own["start"]).sum()), gap)
        return Bridge(EMPTY_RUN, minutes, least=minutes, shared=True)
    alike = (tasks.origin == tasks.destination[u]) & (tasks.destination == tasks.origin[v])
    if (minutes := tasks.length[alike].min(initial=np.inf)) <= gap:
        return Bridge(MISSING_TRIP, minutes)
    if gap <= _NEARBY_MINUTES:
        return Bridge(NEARBY, 0, shared=True)
    return Bridge(UNKNOWN_RUN, min(gap // 2, _LONGEST_GUESS))
