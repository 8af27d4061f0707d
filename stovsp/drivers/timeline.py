"""All that a driver does in a duty, in order."""

from collections.abc import Iterator
from dataclasses import replace

from stovsp.drivers.check import ROUNDING, Duty
from stovsp.drivers.pieces import Event, Pieces
from stovsp.drivers.work_rules import WorkRules


def timeline(pieces: Pieces, rules: WorkRules, duty: Duty) -> list[tuple[int, Event]]:
    """Each event with the piece that it belongs to or follows. Short waits are left out.

    Besides a vehicle's work, the kinds are "sign_on", "rest", "split", "ride", "take_over" and
    "sign_off".
    """
    return [
        (piece, event)
        for piece, event in _events(pieces, rules, duty)
        if event.kind in ("trip", "sign_on", "sign_off") or event.end > event.start + ROUNDING
    ]


def local_times(pieces: Pieces, piece: int, event: Event) -> tuple[float, float]:
    """The start and end of one of a `timeline`, each on the clock of its place."""
    tasks = pieces.tasks
    leaving, arrived = tasks.start_offset[piece], tasks.end_offset[piece]
    before = event.start < tasks.end[piece] or event.kind == "sign_on"
    return (
        event.start + (leaving if before else arrived),
        event.end + (leaving if before and event.kind != "trip" else arrived),
    )


def _events(pieces: Pieces, rules: WorkRules, duty: Duty) -> Iterator[tuple[int, Event]]:
    first, last = duty.pieces[0], duty.pieces[-1]
    began, ended = pieces.places[pieces.origin[first]], pieces.places[pieces.destination[last]]
    yield first, Event("sign_on", duty.start, pieces.start[first], began, began)
    yield from ((first, event) for event in pieces.events[first])
    for gap in duty.gaps:
        here = pieces.places[pieces.destination[gap.before]]
        there = pieces.places[pieces.origin[gap.after]]
        free = Event(gap.kind, gap.start, gap.start + gap.free, here, here)
        if gap.kind:
            yield gap.before, free
        ride = Event("ride", free.end, free.end + gap.ride, here, there)
        yield gap.before, ride
        yield gap.after, Event("take_over", ride.end, ride.end + gap.taking_over, there, there)
        yield from ((gap.after, event) for event in pieces.events[gap.after])
    home = began if rules.end_where_started else ended
    back = Event("ride", pieces.end[last], pieces.end[last] + duty.ride_back, ended, home)
    yield last, back
    yield last, replace(back, kind="sign_off", start=back.end, end=duty.end, origin=home)
