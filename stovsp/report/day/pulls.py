"""What a vehicle does around its trips: pull-outs, empty runs, charging and pull-ins."""

from dataclasses import dataclass

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.schedule import NONE
from stovsp.report.day.lanes import Lanes
from stovsp.report.trip_words import place_name

_AROUND = [
    (name, "f8") for name in ("out", "top_up", "travel", "end", "to", "minutes", "leaves", "in")
]


@dataclass(frozen=True, eq=False)
class Pulls:
    """For each lane: its `opening` and `closing` bars, and its minutes `going` and `coming`.

    `out` is on the day's one clock. The pull-out and pull-in allow for any charging on the way.
    """

    opening: np.ndarray
    closing: np.ndarray
    going: np.ndarray
    coming: np.ndarray
    out: np.ndarray
    local_out: np.ndarray
    local_in: np.ndarray
    paid_hours: np.ndarray


def garage_name(day: Day, graph: TaskGraph, task: int) -> str:
    """That of the vehicle that runs `task`. It is empty if the day names none."""
    if not (graph.garages and graph.has_depot):
        return ""
    return place_name(day.tasks, graph.garages.places[graph.stops["home"][task]])


def bar_starts(day: Day, lanes: Lanes, bars: np.ndarray) -> np.ndarray:
    return day.tasks.start[lanes.task[bars]] + lanes.shift[bars]


def around_bars(lanes: Lanes, graphs: list[TaskGraph]) -> np.ndarray:
    """What comes before and after each bar, in the plan's graph or today's, which is the last.

    A vehicle runs `to` any charger, has `minutes` there, and `leaves` it or else its task's end.
    """
    found = np.zeros(len(lanes.task), _AROUND)
    for graph, bars in zip((graphs[0], graphs[-1]), (~lanes.is_today, lanes.is_today), strict=True):
        task, side = lanes.task[bars], found[bars]
        side["out"], side["in"] = graph.out_minutes[task], graph.in_minutes[task]
        side["travel"] = drivable(graph.links(np.roll(task, 1), task).travel)
        side["end"] = side["leaves"] = graph.end[task]
        if graph.garages:
            stops = graph.stops[task]
            side["to"], side["minutes"] = stops["to_minutes"], stops["minutes"]
            side["top_up"] = graph.stops["minutes"][len(graph) + task]
            calls = stops["charger"] != NONE
            side["leaves"][calls] = (stops["plug_in"] + stops["minutes"])[calls]
        found[bars] = side
    return found


def pulls_of(day: Day, lanes: Lanes, around: np.ndarray) -> Pulls:
    opening = np.flatnonzero(lanes.before == NONE)
    closing = np.append(opening[1:], len(lanes.task)) - 1
    top_up, after = around["top_up"][opening], around[closing]
    going = around["out"][opening] + top_up
    coming = after["in"] - after["to"] * day.graph.has_depot
    out = bar_starts(day, lanes, opening) - going
    return Pulls(
        opening=opening,
        closing=closing,
        going=going,
        coming=coming,
        out=out,
        local_out=out + day.tasks.start_offset[lanes.task[opening]],
        local_in=after["leaves"] + coming + day.tasks.end_offset[lanes.task[closing]],
        paid_hours=(after["end"] + after["in"] - out - top_up) / 60,
    )
