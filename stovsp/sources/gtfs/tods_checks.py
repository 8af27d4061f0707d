"""Whether the vehicles of a TODS export can be everywhere that it puts them."""

import datetime
import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from stovsp.problem.moves import Move
from stovsp.problem.schedule import unused_name
from stovsp.sources.files.times import DAY
from stovsp.sources.gtfs.block_ids import Named
from stovsp.sources.gtfs.checks import some
from stovsp.sources.gtfs.run_events import Leg

log = logging.getLogger(__name__)

_SECOND = 1 / 60


class When(NamedTuple):
    """The service `dates` on which something is written, at times so many minutes `later`."""

    dates: frozenset[int]
    later: float


class Run(NamedTuple):
    """A move as it is written."""

    move: Move
    when: When
    leg: Leg


def vehicles_of(named: Named) -> dict[str, str]:
    """Each task's vehicle. Those of two schedules for one date are kept apart."""
    found: dict[str, str] = {}
    taken: set[str] = set()
    for schedule in (dated.schedule for dated in named.blocking.schedules):
        for run in schedule.runs:
            name = unused_name(schedule.vehicle_names[run[0]], taken)
            found |= dict.fromkeys(schedule.task_ids[run], name)
    return found


def warn_of_overlapping_runs(named: Named, runs: Sequence[Run]) -> None:
    """A trip lasts from its first arrival to its last departure, as validators take it."""
    overlapping = [
        f"{leg.trip!r} and {trip.task_id!r}"
        for move, _, leg in runs
        for trip in named.written_blocks.get(leg.block, ())
        if move.start < trip.arrives + trip.stand_after - trip.cut_after - _SECOND
        and move.start + move.minutes > trip.leaves - trip.stand_before + trip.cut_before + _SECOND
    ]
    if overlapping:
        log.warning(
            "%d run(s) overlap a trip of their block, counting its stands at the end stops: %s",
            *(len(overlapping), some(overlapping)),
        )


def warn_of_nights(named: Sequence[Named]) -> None:
    """Each date is planned alone, so a vehicle may be due out before it is back from the last."""
    out = [_hours_out(each) for each in named]
    on = sorted((date, i) for i, each in enumerate(named) for date in each.blocking.dates)
    nights: dict[tuple[int, int], int] = {}
    for (eve, before), (date, after) in pairwise(on):
        if date == eve + 1:
            nights.setdefault((before, after), date)
    clashes = [
        f"{vehicle!r} on {datetime.date.fromordinal(date)}"
        for (before, after), date in nights.items()
        for vehicle in sorted(out[before].keys() & out[after].keys())
        if out[before][vehicle][1] - DAY > out[after][vehicle][0] + _SECOND
    ]
    if clashes:
        log.warning(
            "%d vehicle(s) are due out before they are back from the date before, so give one of "
            "the two blocks to another: %s",
            *(len(clashes), some(clashes)),
        )


def _hours_out(named: Named) -> dict[str, tuple[float, float]]:
    """When each vehicle first sets off, and when it last arrives."""
    vehicle_of = vehicles_of(named)
    times: dict[str, list[float]] = defaultdict(list)
    for trip in named.blocking.as_written.itertuples():
        if trip.task_id in vehicle_of:
            times[vehicle_of[trip.task_id]] += trip.leaves, trip.arrives
    for move in (move for dated in named.blocking.schedules for move in dated.moves):
        if move.kind != "charging":
            times[vehicle_of[move.task]] += move.start, move.start + move.minutes
    return {vehicle: (min(each), max(each)) for vehicle, each in times.items()}
