"""Each vehicle's day as a list, which a page shows and prints on request."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.schedule import NONE
from stovsp.problem.timetable import clock_text
from stovsp.report.day.lanes import Lanes
from stovsp.report.day.pulls import garage_name, pulls_of
from stovsp.report.trip_words import end_place, place_name, route_name, start_place

HEADER = ["start", "end", "what", "from", "to", "id", "block"]


class _Step(NamedTuple):
    """Times are minutes on the local clock."""

    start: float
    end: float
    what: str
    origin: str
    destination: str = ""
    task_id: str = ""


def vehicle_lists(
    day: Day, lanes: Lanes, graph: TaskGraph, around: np.ndarray, with_pulls: bool
) -> dict[str, list[list[str]]]:
    """The plan's rows under `HEADER`, by vehicle. `graph` is the plan's, as it is run."""
    pulls = pulls_of(day, lanes, around)
    lists: dict[str, list[list[str]]] = defaultdict(list)
    planned = [i for i, lane in enumerate(lanes.lanes) if lane.side != "today"]
    for i in sorted(planned, key=lambda i: lanes.lanes[i].tasks[0]):
        lane = lanes.lanes[i]
        first, last = lane.tasks[0], lane.tasks[-1]
        steps = [
            *_call(day, graph, len(graph) + first),
            *_work(day, lanes, graph, around, range(pulls.opening[i], pulls.closing[i] + 1)),
        ]
        if with_pulls:
            garage, begins = garage_name(day, graph, first) or "garage", steps[0]
            place = steps[-1].destination or steps[-1].origin
            out = _Step(pulls.local_out[i], begins.start, "pull-out", garage, begins.origin)
            back = around["leaves"][pulls.closing[i]] + day.tasks.end_offset[last]
            steps = [out, *steps, _Step(back, pulls.local_in[i], "pull-in", place, garage)]
        block = "" if lane.name == lane.vehicle else lane.name
        lists[lane.vehicle] += [
            [clock_text(round(start)), clock_text(round(end)), *words, block]
            for start, end, *words in steps
        ]
    return lists


def _work(
    day: Day, lanes: Lanes, graph: TaskGraph, around: np.ndarray, bars: range
) -> Iterator[_Step]:
    """A block's tasks, with the calls at chargers and the empty runs that follow them."""
    tasks = day.tasks
    for bar in bars:
        task, shift = int(lanes.task[bar]), lanes.shift[bar]
        route, place = route_name(tasks, task), end_place(tasks, task)
        start = tasks.start[task] + tasks.start_offset[task] + shift
        end = tasks.end[task] + tasks.end_offset[task] + shift
        what = f"route {route}" if route else "flight" if day.is_flown else "trip"
        yield _Step(start, end, what, start_place(tasks, task), place, tasks.ids[task])
        for call in _call(day, graph, task):
            if minutes := around["to"][bar]:
                yield _Step(end, end + minutes, "empty run", place, call.origin)
            yield call
            end, place = call.end, call.origin
        if bar + 1 in bars and (minutes := around["travel"][bar + 1] - around["to"][bar]) >= 0.5:
            onward = start_place(tasks, lanes.task[bar + 1])
            yield _Step(end, end + minutes, "empty run", place, onward)


def _call(day: Day, graph: TaskGraph, number: int) -> Iterator[_Step]:
    """The stop of this `number`, if it is made at a charger."""
    if graph.garages and (stop := graph.stops[number])["charger"] != NONE:
        start = stop["plug_in"] + day.tasks.end_offset[number % len(graph)]
        place = place_name(day.tasks, graph.garages.chargers[stop["charger"]].place)
        what = f"charge {stop['minutes'] * stop['rate']:.0f} kWh"
        yield _Step(start, start + stop["minutes"], what, place)
