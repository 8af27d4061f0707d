"""Service patterns, which are the dates that run the same trips, and their planned blocks."""

import datetime
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from stovsp.drivers.duties import Duties
from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.moves import Move, moves
from stovsp.problem.schedule import Schedule
from stovsp.problem.timetable import make_timetable
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.trips import Filters, Spans, frequencies, read_trips, runs

log = logging.getLogger(__name__)

_MOST_DATES = 40_000  # a feed with no end in sight often runs to 2099
_PLACED = ["task_id", "start", "end", "origin", "destination"]


@dataclass(frozen=True, eq=False)
class Dated:
    """A schedule, the date that it was made for, and what messages call it.

    It has `shown` each task's times and places, and `advised` are the running times that replace
    the feed's. The `day` and any `duties` are needed only for TODS.
    """

    name: str
    date: datetime.date
    schedule: Schedule
    shown: pd.DataFrame
    advised: Mapping[str, float]
    day: Day | None = None
    duties: Duties | None = None

    @cached_property
    def moves(self) -> list[Move]:
        assert self.day is not None
        return list(moves(self.day, self.schedule))

    @cached_property
    def tasks(self) -> set[str]:
        return {*self.schedule.task_ids, *self.schedule.cancelled}


@dataclass(frozen=True, eq=False)
class Blocking:
    """The blocks for some `dates` (ordinals), each as its name and its tasks in order.

    `tasks` has every run of the trips that they touch, and `services` all that run on any date.
    Its times are the feed's. `retimed` is the part of a run's `shift` that the schedule asks for,
    and `added` the minutes by which it is to take longer. `cut_before` and `cut_after` come off
    its stands at the end stops.
    """

    dates: frozenset[int]
    services: set[str]
    tasks: pd.DataFrame
    blocks: list[tuple[str, list[str]]]
    schedules: list[Dated]

    @cached_property
    def as_written(self) -> pd.DataFrame:
        """`tasks`, with the times at which each `leaves` and `arrives` in the new feed."""
        tasks = self.tasks
        return tasks.assign(
            leaves=tasks["start"] + tasks["retimed"],
            arrives=tasks["end"] + tasks["retimed"] + tasks["added"],
        )

    @cached_property
    def cancelled(self) -> set[str]:
        """Those of `tasks` that do not run on these dates."""
        return {task for each in self.schedules for task in each.schedule.cancelled}

    @cached_property
    def with_new_times(self) -> set[str]:
        return set(self.tasks["task_id"][self.tasks[["retimed", "added"]].any(axis=1)])

    @cached_property
    def late(self) -> set[str]:
        """Those that their vehicles cannot reach in time."""
        schedules = (each.schedule for each in self.schedules)
        return {task for each in schedules for task in each.task_ids[each.late]}


def season_dates(
    feed: Feed, first: datetime.date | None, last: datetime.date | None
) -> list[datetime.date]:
    """Every date from `first` to `last`. An end that is not given is the feed's own."""
    if not (first and last) and not feed.span:
        raise InputError(f"{feed.path}: {feed.coverage()}")
    first = first or feed.span[0]
    last = last or max(feed.span[1], first)
    if not 0 <= (last - first).days < _MOST_DATES:
        raise InputError(
            f"{first} to {last}: should run forward, for at most {_MOST_DATES:,} dates. "
            "Set the ends with --date and --until"
        )
    return [first + datetime.timedelta(days=i) for i in range((last - first).days + 1)]


def by_pattern(
    services: Mapping[datetime.date, set[str]], trips: pd.DataFrame
) -> list[list[datetime.date]]:
    """The dates that run the same of `trips`, in order, less those that run none."""
    used = set(trips["service_id"])
    groups = defaultdict(list)
    for date in sorted(services):
        if running := frozenset(services[date] & used):
            groups[running].append(date)
    return list(groups.values())


def blockings(
    feed: Feed, schedules: Sequence[Dated], dates: Sequence[datetime.date]
) -> tuple[list[Blocking], list[datetime.date]]:
    """The blocks of each of `dates` that runs a schedule's trips, and the dates that have none.

    Where a pattern has schedules of several dates, each holds until the next.
    """
    own: dict[datetime.date, list[Dated]] = defaultdict(list)
    for each in schedules:
        own[each.date].append(each)
    services = {date: feed.services(date) for date in {*dates, *own}}
    trips, _ = read_trips(feed, set().union(*services.values()), Filters())
    spans = frequencies(feed)
    running = {date: trips[trips["service_id"].isin(services[date])] for date in own}
    tasks = {date: _tasks(feed, own[date], running[date], spans) for date in own}
    for date in own:
        _warn_of_trips_lacking(feed, own[date], running[date], tasks[date])
    if any(tasks[date]["trip_id"].nunique() < len(running[date]) for date in own):
        # Schedules of some routes hold whatever the other routes run.
        trips = trips[trips["route_id"].isin({r for t in tasks.values() for r in t["route_id"]})]
    held = defaultdict(list)
    unplanned = list[datetime.date]()
    asked = set(dates)
    for pattern in by_pattern(services, trips):
        latest = next((date for date in pattern if date in own), None)
        for date in pattern:
            latest = date if date in own else latest
            if date in asked and latest:
                held[latest].append(date)
            elif date in asked:
                unplanned.append(date)
    if not held:
        raise InputError(f"no date from {dates[0]} to {dates[-1]} runs the trips of a schedule")
    for each in (each for each in schedules if each.date not in held):
        log.warning("%s is not used: it holds on none of the dates asked for", each.name)
    found = []
    for date, group in held.items():
        for each in (each for each in own[date] if each.schedule.replanned and group != [date]):
            raise InputError(
                f"{each.name} has trips that are cancelled or marked leaves_late, so it holds on "
                f"{date} alone. Export it without --season or --until"
            )
        order = {task: i for i, task in enumerate(tasks[date]["task_id"])}
        blocks = [
            (name, sorted(block, key=order.__getitem__))
            for each in own[date]
            for name, block in each.schedule.blocks.items()
        ]
        ordinals = frozenset(each.toordinal() for each in group)
        on_any = {service for each in group for service in services[each]}
        found.append(Blocking(ordinals, on_any, tasks[date], blocks, own[date]))
    return sorted(found, key=lambda each: (-len(each.dates), min(each.dates))), sorted(unplanned)


def _warn_of_trips_lacking(
    feed: Feed, schedules: list[Dated], running: pd.DataFrame, tasks: pd.DataFrame
) -> None:
    """A day may be of some routes, but it has all their trips."""
    of_routes = running.index[running["route_id"].isin(tasks["route_id"])]
    planned = set[str]().union(*(each.tasks for each in schedules))
    if lacking := {*of_routes.difference(tasks["trip_id"]), *tasks["task_id"]} - planned:
        log.warning(
            "%s: %d trip(s) of the routes of %s are not in it, and are not planned: first %r. If "
            "the feed has changed, import it and plan again",
            *(feed.path, len(lacking), schedules[0].name, min(lacking)),
        )


def _tasks(feed: Feed, schedules: list[Dated], running: pd.DataFrame, spans: Spans) -> pd.DataFrame:
    """The runs, in order of time, of each trip that the schedules of one date touch."""
    owner: dict[str, Dated] = {}
    for each in schedules:
        if not len(each.schedule.task_ids):
            raise InputError(f"{each.name} has no tasks")
        for task in (*each.schedule.task_ids, *each.schedule.cancelled):
            if owner.setdefault(task, each) is not each:
                raise InputError(
                    f"{owner[task].name} and {each.name} both have task {task!r} on {each.date}; "
                    "give one of them"
                )
    wanted = {*owner, *(task.rpartition("@")[0] for task in owner)}
    tasks = runs(running[running.index.isin(wanted)], spans, str(feed.path))
    if unknown := sorted(owner.keys() - set(tasks["task_id"])):
        each = owner[unknown[0]]
        raise InputError(
            f"{feed.path}: {len(unknown)} task(s) of {each.name} do not run on {each.date}, first "
            f"{unknown[0]!r}; {feed.coverage()}"
        )
    shifts = {
        task: minutes
        for each in schedules
        if each.schedule.shift is not None
        for task, minutes in zip(each.schedule.task_ids, each.schedule.shift, strict=True)
    }
    tasks["retimed"] = [shifts.get(task, 0) for task in tasks["task_id"]]
    tasks["shift"] += tasks["retimed"]
    advised = {task: minutes for each in schedules for task, minutes in each.advised.items()}
    added = tasks["task_id"].map(advised).astype(float) - (tasks["end"] - tasks["start"])
    tasks["added"] = (60 * added.fillna(0)).round() / 60
    tasks = tasks.assign(cut_before=0.0, cut_after=0.0).sort_values("task_id")
    return tasks.iloc[make_timetable(dict(tasks[_PLACED]))[1]]
