"""Drivers' duties as the rows of TODS `run_events.txt`, where a duty is called a run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from stovsp.drivers.check import Duty
from stovsp.drivers.duties import Duties
from stovsp.drivers.pieces import KINDS, Event
from stovsp.drivers.timeline import timeline
from stovsp.problem.moves import Move

_TYPES = {
    "sign_on": "Sign On", "sign_off": "Sign Off", "trip": "Operator", "pull_out": "Pull-Out",
    "pull_in": "Pull-Back", "empty_run": "Deadhead", "charging": "Charging", "attend": "Layover",
    "rest": "Break", "split": "Unpaid Break", "ride": "Travel", "take_over": "Take Over",
}  # fmt: skip

Key = tuple[str, str, int]  # a task, a kind of event and the second at which it starts


@dataclass(frozen=True)
class Leg:
    """A trip or a move as the written feed has it. What is no trip there has only its stops."""

    origin: str
    destination: str
    trip: str = ""
    block: str = ""


@dataclass(frozen=True)
class RunEvent:
    type: str
    leg: Leg
    start: float
    end: float


def key_of(move: Move) -> Key:
    return move.task, KINDS.get(move.kind, move.kind), round(60 * move.start)


def run_events(
    duties: Duties, duty: Duty, trips: Mapping[str, Leg], moves: Mapping[Key, Leg]
) -> Iterator[RunEvent]:
    """Each event begins at the stop where the one before ended."""
    events = timeline(duties.pieces, duties.rules, duty)
    legs = [_leg(duties, piece, event, trips, moves) for piece, event in events]
    here = began = next(leg.origin for leg in legs if leg)
    for number, ((_, event), leg) in enumerate(zip(events, legs, strict=True)):
        if leg is None:
            ahead = next((each.origin for each in legs[number:] if each), began)
            there = ahead if event.kind in ("ride", "pull_out", "empty_run", "take_over") else here
            leg = Leg(here, there)
        elif leg.origin != here:  # one terminal may have several stops
            yield RunEvent(_TYPES["ride"], Leg(here, leg.origin), event.start, event.start)
        yield RunEvent(_TYPES[event.kind], leg, event.start, event.end)
        here = leg.destination


def _leg(
    duties: Duties, piece: int, event: Event, trips: Mapping[str, Leg], moves: Mapping[Key, Leg]
) -> Leg | None:
    """A piece may begin with the moves that follow the task before it."""
    pieces = duties.pieces
    if event.kind == "trip":
        return trips[pieces.tasks.ids[piece]]
    tasks = pieces.tasks.ids[[piece, *(pieces.following == piece).nonzero()[0]]]
    found = (moves.get((task, event.kind, round(60 * event.start))) for task in tasks)
    return next(filter(None, found), None)
