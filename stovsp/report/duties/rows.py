"""A duty's events as a driver reads them, for its card and for the chart."""

from collections.abc import Iterator
from dataclasses import dataclass

from stovsp.drivers.check import Duty
from stovsp.drivers.duties import Duties
from stovsp.drivers.pieces import WITH_A_VEHICLE, Event
from stovsp.drivers.timeline import local_times, timeline
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.report.trip_words import end_place, start_place

_WORDS = {"pull_out": "pull-out", "pull_in": "pull-in", "attend": "stay with the vehicle"}


@dataclass(frozen=True)
class Row:
    """`task` is that of the event's piece. The rest is text, with local times and places' names."""

    task: int
    event: Event
    what: str
    vehicle: str
    start: str
    end: str
    origin: str
    destination: str


def place_names(tasks: Timetable) -> dict[str, str]:
    names = {tasks.origin[u]: start_place(tasks, u) for u in range(len(tasks))}
    names |= {tasks.destination[u]: end_place(tasks, u) for u in range(len(tasks))}
    return names | {"": "garage"}


def rows_of(duties: Duties, duty: Duty, names: dict[str, str]) -> Iterator[Row]:
    pieces = duties.pieces
    for task, event in timeline(pieces, duties.rules, duty):
        start, end = local_times(pieces, task, event)
        yield Row(
            task=task,
            event=event,
            what=_WORDS.get(event.kind, event.kind.replace("_", " ")),
            vehicle=pieces.vehicle[task] if event.kind in WITH_A_VEHICLE else "",
            start=clock_text(round(start)),
            end=clock_text(round(end)),
            origin=names.get(event.origin, event.origin),
            destination=names.get(event.destination, event.destination),
        )


def hours_text(minutes: float) -> str:
    """A length of time, as "7:45"."""
    return "{}:{:02}".format(*divmod(round(minutes), 60))
