"""What vehicles do between their tasks: pull-outs, empty runs, charging and pull-ins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run

_SECOND = 1 / 60

# A garage or a charger and its place, or else a task's "origin" or "destination" and its id.
Spot = tuple[str, str]


class NoTimeError(InputError):
    """A vehicle cannot make the moves that its schedule asks for."""


@dataclass(frozen=True)
class Move:
    """What a vehicle does before or after `task`, in that task's block."""

    kind: str
    task: str
    spots: tuple[Spot, Spot]
    start: float
    minutes: float


def moves(day: Day, schedule: Schedule) -> Iterator[Move]:
    """A vehicle leaves its garage as late as it can, and anywhere else as soon as it can.

    It keeps a task's stands at its end stops as far as there is time, unless it goes to charge.
    All times are the timetable's, so a task that leaves late may overlap what comes before it.
    """
    graph = as_run(day.graph, schedule)
    ends = block_ends(day.graph, schedule)
    tasks = day.tasks
    links = graph.links_of(schedule)
    travel = np.zeros(len(tasks))
    travel[links.tail] = links.travel
    late = schedule.late
    for run in schedule.runs:
        home = day.rules.depot if schedule.depot is None else schedule.depot[run[0]]
        garage = ("garage", home or "")
        found: list[Move] = []
        for u in run:
            name = tasks.ids[u]
            v = schedule.following[u]
            before = schedule.preceding[u]
            if home and (before == NONE or ends[before]):
                back = found[-1].start + found[-1].minutes if found else -np.inf
                found += _pull_out(day, graph, garage, u, back)
            here = ("destination", name)
            place = tasks.destination[u]
            now = graph.end[u]
            left = graph.pull_in[u] if ends[u] else travel[u]
            if schedule.charge_at is not None and (call := schedule.charge_at[u]):
                to, arrive, minutes = graph.stops[u][["to_minutes", "plug_in", "minutes"]].item()
                if call != place:
                    there = garage if call == home else ("charger", call)
                    kind = "pull-back" if ends[u] and there == garage else "deadhead"
                    found += [
                        Move(kind, name, (here, there), arrive - graph.stops[u]["wait"] - to, to)
                    ]
                    here, place = there, call
                found += [Move("charging", name, (here, here), arrive, minutes)] * int(minutes > 0)
                now, left = arrive + minutes, left - to
            elif graph.stand_after[u]:
                due = np.inf if v == NONE else graph.start[v] - graph.pull_out[v] * ends[u]
                now += np.clip(due - now - left, 0, graph.stand_after[u])
            if ends[u] and home and here != garage:
                found += [Move("pull-back", name, (here, garage), now, left)]
            elif not ends[u] and (place != tasks.origin[v] or here[0] != "destination"):
                found += [Move("deadhead", name, (here, ("origin", tasks.ids[v])), now, left)]
        trips = [(graph.start[u], graph.end[u], tasks.ids[u]) for u in run]
        # Each task that leaves late begins a stretch of the day that is checked by itself.
        stretch = dict(zip(tasks.ids[run], np.cumsum(late[run]).tolist(), strict=True))
        spans = trips + [(m.start, m.start + m.minutes, m.task) for m in found]
        for number in dict.fromkeys(stretch.values()):
            _check_times(day.name, [span for span in spans if stretch[span[2]] == number])
        yield from found


def _pull_out(day: Day, graph: TaskGraph, garage: Spot, u: int, back: float) -> list[Move]:
    """The vehicle is `back` in the garage from any earlier block."""
    name = day.tasks.ids[u]
    out = graph.pull_out[u]
    origin = ("origin", name)
    top_up = graph.stops[len(graph) + u] if graph.garages else None
    if not graph.garages or top_up is None or not top_up["minutes"]:
        latest = graph.start[u] - out
        leaves = min(max(latest - graph.stand_before[u], back), latest)
        return [Move("pull-out", name, (garage, origin), leaves, out)]
    place = graph.garages.chargers[top_up["charger"]].place
    there = origin if place == day.tasks.origin[u] else ("charger", place)
    to, arrive, minutes = top_up[["to_minutes", "plug_in", "minutes"]].item()
    return [
        Move("pull-out", name, (garage, there), arrive - top_up["wait"] - to, to),
        Move("charging", name, (there, there), arrive, minutes),
        *[Move("deadhead", name, (there, origin), arrive + minutes, out - to)] * (there != origin),
    ]


def _check_times(day: str, spans: list[tuple[float, float, str]]) -> None:
    """One vehicle's trips and moves, each as its start, its end and its task, must not overlap."""
    free = -np.inf
    for start, end, task in sorted(spans):
        if start < free - _SECOND or not np.isfinite(start + end):
            raise NoTimeError(
                f"{day}: the vehicle of task {task!r} has no way or no time for its empty runs. "
                "`stovsp evaluate` lists the rules that the schedule breaks"
            )
        free = end
