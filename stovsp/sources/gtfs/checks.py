"""What an export checks before it writes: that its schedules fit the feed, and their blocks."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.check import ROUNDING
from stovsp.problem.places import on_sphere
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.times import nearest_wrap
from stovsp.sources.gtfs.block_ids import Named
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.patterns import Blocking, Dated
from stovsp.sources.gtfs.terminals import Points, stop_points

log = logging.getLogger(__name__)

_SECOND = 1 / 60
_ELSEWHERE_KM = 1.0  # further than the stops of one terminal lie apart
_NAMED = 5
_REPLAN = "Export to the feed that you imported, or import this one and plan again"


def some(things: Sequence[str]) -> str:
    return "; ".join(things[:_NAMED]) + "; …" * (len(things) > _NAMED)


def check_fit(feed: Feed, blockings: Sequence[Blocking]) -> None:
    """A schedule's times and places are only shown, but any day's would go into the TODS runs."""
    points = stop_points(feed.table("stops"))
    for blocking in blockings:
        tasks = blocking.as_written.set_index("task_id")
        for dated in blocking.schedules:
            if dated.day is not None:
                _check_day(feed, dated, tasks)
            shown = dated.shown[dated.shown.index.isin(dated.schedule.task_ids)]
            trips = tasks.loc[shown.index]
            if _shifted_already(shown, trips):
                log.warning(
                    "%s already has the start times that %s shows, and its trips are moved from "
                    "there. If it is an earlier export, use the feed that you imported",
                    *(feed.path, dated.name),
                )
            elif other := dict(_differences(shown, trips, points)):
                log.warning(
                    "%s may be for another version of %s, as %d trip(s) differ: %s. %s",
                    *(dated.name, feed.path, len(other), some([*other.values()]), _REPLAN),
                )


def _check_day(feed: Feed, dated: Dated, tasks: pd.DataFrame) -> None:
    assert dated.day is not None
    own = dated.day.moved(dated.schedule.shift).tasks
    trips = tasks.loc[own.ids]
    off = np.maximum(np.abs(own.start - trips["leaves"]), np.abs(own.end - trips["arrives"]))
    if len(wrong := np.flatnonzero(off > 1.5 * _SECOND)):
        first, trip = wrong[0], trips.iloc[wrong[0]]
        advised = "With advised running times, give the advised day and its own schedule. "
        raise InputError(
            f"{dated.day.name}: {len(wrong)} trip(s) have other times than {dated.name} gives them "
            f"in {feed.path}, so the runs beside them would be false: {own.ids[first]!r} runs "
            f"{_span(own.start[first], own.end[first])}, and would be written as "
            f"{_span(trip['leaves'], trip['arrives'])}. {advised}{_REPLAN}"
        )


def _span(start: float, end: float) -> str:
    return f"{clock_text(start)} to {clock_text(end)}"


def _differ(shown: pd.Series, times: pd.Series) -> pd.Series:
    """A spreadsheet may have dropped the seconds, or the hours beyond 24."""
    return np.abs(nearest_wrap(shown - times)) > 1 - ROUNDING


def _shifted_already(shown: pd.DataFrame, trips: pd.DataFrame) -> bool:
    same = (shown["start"] - trips["start"]).abs() < _SECOND
    return bool((moved := trips["retimed"] != 0).any() and same[moved].all())


def _differences(
    shown: pd.DataFrame, trips: pd.DataFrame, points: Points
) -> Iterator[tuple[str, str]]:
    """Each trip that is not as the schedule shows it, and how."""
    known = shown["route"].isin(trips["route_id"])  # or else the column may hold names
    for task in shown.index[known & (shown["route"] != trips["route_id"])]:
        yield task, f"{task!r} is on route {trips['route_id'][task]}, not {shown['route'][task]}"
    yield from _elsewhere(shown, trips, points)
    yield from _other_times(shown, trips)


def _other_times(shown: pd.DataFrame, trips: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Shifts and running times that were typed in by hand leave the feed's times showing."""
    for side, written, verb in (("end", "arrives", "ends"), ("start", "leaves", "starts")):
        other = _differ(shown[side], trips[written]) & _differ(shown[side], trips[side])
        for task in shown.index[other]:
            ours, theirs = clock_text(trips[written][task]), clock_text(shown[side][task])
            yield task, f"{task!r} {verb} at {ours}, not {theirs}"


def _elsewhere(
    shown: pd.DataFrame, trips: pd.DataFrame, points: Points
) -> Iterator[tuple[str, str]]:
    for side, verb in (("destination", "ends"), ("origin", "starts")):
        pairs = pd.DataFrame({"place": shown[side], "stop": trips[side]})
        for (place, stop), tasks in pairs.groupby(["place", "stop"]).groups.items():
            if place in points and stop in points:
                here, there = on_sphere(np.array([points[place], points[stop]]))
                if np.linalg.norm(here - there) > _ELSEWHERE_KM:
                    yield from ((task, f"{task!r} {verb} at {stop}, not {place}") for task in tasks)


def check_overlaps(named: Sequence[Named]) -> int:
    """Refuses trips that overlap anew in a block. Returns how many do so as they leave late."""
    inherited, late = [], []
    for each in named:
        excused = each.blocking.late
        for block, trips in each.written_blocks.items():
            busy_until = accumulate((trip.arrives for trip in trips), max)
            for (a, b), busy in zip(pairwise(trips), busy_until, strict=False):
                if b.task_id in excused and b.leaves < busy - ROUNDING:
                    late.append(b.task_id)
                elif b.leaves < a.arrives - ROUNDING and _as_in_the_feed(a, b):
                    inherited.append(_pair(block, a, b))
                elif b.leaves < a.arrives - ROUNDING and a.task_id not in excused:
                    name = next(s.name for s in each.blocking.schedules if b.task_id in s.tasks)
                    raise InputError(
                        f"{name}: one vehicle cannot run {_pair(block, a, b)}, which go from "
                        f"{_span(a.leaves, a.arrives)} and from {_span(b.leaves, b.arrives)}. "
                        "Mend the schedule, or if the feed has changed, import it and plan again"
                    )
    if inherited := list(dict.fromkeys(inherited)):
        log.warning(
            "%d pair(s) of trips overlap in their block, as they do in the feed: %s",
            *(len(inherited), some(inherited)),
        )
    if late:
        log.warning(
            "%d trip(s) marked leaves_late start before an earlier trip of their block ends, "
            "first %r. They keep their times and blocks, so a GTFS validator will report them",
            *(len(late), late[0]),
        )
    return len(late)


def warn_of_mixed_modes(named: Sequence[Named]) -> None:
    mixed = {
        f"{_pair(block, a, b)} ({a.mode} and {b.mode})": None
        for each in named
        for block, trips in each.written_blocks.items()
        for a, b in pairwise(trips)
        if a.mode != b.mode and not (a.block_id and a.block_id == b.block_id)
    }
    if mixed:
        log.warning(
            "%d pair(s) of trips would share a vehicle, but are of two modes in the feed: %s",
            *(len(mixed), some([*mixed])),
        )


def _pair(block: str, a: Any, b: Any) -> str:
    return f"{a.task_id!r} and {b.task_id!r} in block {block!r}"


def _as_in_the_feed(a: Any, b: Any) -> bool:
    """Whether they are in one block there too, and no further apart."""
    nearer = b.leaves - a.arrives < b.start - a.end - ROUNDING
    return bool(a.block_id) and a.block_id == b.block_id and not nearer


def with_stands_cut(named: Sequence[Named]) -> list[Named]:
    """A trip's stand at an end stop is cut short where it would overlap the trip beside it.

    Validators count the stands as part of a trip, though no rider boards or leaves by them.
    """
    found, pairs = [], {}
    for each in named:
        before, after = {}, {}
        for block, trips in each.written_blocks.items():
            for a, b in pairwise(trips):
                gap = b.leaves - a.arrives
                short = a.stand_after + b.stand_before - gap
                if gap > -ROUNDING and short > ROUNDING and not _as_in_the_feed(a, b):
                    before[b.task_id] = min(short, b.stand_before)
                    after[a.task_id] = short - before[b.task_id]
                    pairs[a.task_id, b.task_id] = _pair(block, a, b)
        ids = each.blocking.tasks["task_id"]
        tasks = each.blocking.tasks.assign(
            cut_before=[round(before.get(task, 0.0), 6) for task in ids],
            cut_after=[round(after.get(task, 0.0), 6) for task in ids],
        )
        found.append(replace(each, blocking=replace(each.blocking, tasks=tasks)))
    if pairs:
        log.warning(
            "%d pair(s) of trips would overlap while they stand at their end stops, so they stand "
            "there for less time: %s",
            *(len(pairs), some([*pairs.values()])),
        )
    return found
