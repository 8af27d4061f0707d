"""Make days from a GTFS feed."""

import datetime
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stovsp.errors import InputError, nearest
from stovsp.problem.check import UNRUNNABLE
from stovsp.problem.day import Day
from stovsp.problem.places import Places
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import unused_name
from stovsp.problem.timetable import STANDS, make_timetable
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.files.day_reader import check_day, rules_from
from stovsp.sources.files.day_tables import FORMS, read_places
from stovsp.sources.files.reader import read_table
from stovsp.sources.files.table import Reading, check_tables
from stovsp.sources.gtfs.distances import trip_km
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.linked import linked, linked_blocks, read_links
from stovsp.sources.gtfs.patterns import by_pattern
from stovsp.sources.gtfs.sites import Beside, read_sites
from stovsp.sources.gtfs.terminals import Points, terminals
from stovsp.sources.gtfs.transfers import read_timed_transfers
from stovsp.sources.gtfs.trips import Filters, frequencies, operator_of, read_trips, runs

log = logging.getLogger(__name__)

TERMINAL_METRES = 150.0
PULL_IN_AFTER = 60
ROADS = {"speed_kmh": 30, "detour": 1.3}
_UNLOADING = 2  # minutes of a layover that a feed may leave out of the stand
_ENOUGH_LAYOVERS = 20  # to show how a feed writes them
_DEFAULTS = {
    **ROADS,
    "on_time_minutes": 5,
    "pull_in_after": PULL_IN_AFTER,
    "chain_blocks": True,
}


@dataclass(frozen=True, eq=False)
class Timetables:
    """`summary` has a row for each day, and `notes` counts what was mended or skipped."""

    days: list[Day]
    summary: list[dict[str, Any]]
    notes: dict[str, int]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary)


def import_gtfs(
    feed: Feed,
    dates: Sequence[datetime.date],
    overrides: Mapping[str, Any],
    *,
    filters: Filters,
    terminal_metres: float,
    beside: Beside,
    patterns: bool = False,
) -> Timetables:
    """Dates without service are left out, unless all are. Files may name stops or terminals.

    With `patterns`, the first of the dates that run the same trips stands for them all.
    """
    path = feed.path
    rules = rules_from(overrides, "options", feed.reading).inheriting(_DEFAULTS)
    services = {date: feed.services(date) for date in dates}
    trips, calls = read_trips(feed, set().union(*services.values()), filters)
    if trips.empty:
        when = f"on {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}"
        which = "no usable trip" + " of those chosen" * (filters != Filters())
        raise InputError(
            "; ".join([f"{path}: has {which} {when}", feed.coverage(), *feed.notes.lines()])
        )
    rules = rules.inheriting(operator_of(feed, set(trips["route_id"])))
    spans = frequencies(feed)
    transfers = read_timed_transfers(feed, trips, calls)
    terminal, points, names = terminals(feed, busiest(trips), terminal_metres)
    if rules.depot and rules.depot not in points:
        # A depot keeps its own name, whichever terminal it lies beside.
        home, there, _ = terminals(feed, [rules.depot], 0)
        if not there and not beside.travel:
            raise InputError(
                f"{path}: has no stop {rules.depot!r} for the depot{nearest(rules.depot, names)}"
            )
        points |= {rules.depot: there[home[rules.depot]]} if there else {}
    listed = _travel(beside.travel, feed.reading)
    sites = read_sites(feed, beside, busiest(trips), terminal_metres, set(chain(*listed.travel)))
    places = _between(listed, terminal | sites.place_of, points | sites.points)
    trips["km"] = trip_km(feed, trips, calls, rules.detour)
    for column in ("origin", "destination"):
        trips[column] = trips[column].map(terminal)
        trips[f"{column}_name"] = [names.get(place, "") for place in trips[column]]
    links = read_links(feed)
    block_ids = set(feed.table("trips")["block_id"]) - {""}
    days, summary = [], []
    alike = by_pattern(services, trips)
    served = sorted(date for group in alike for date in group)
    for group in alike if patterns else [[date] for date in served]:
        today = trips[trips["service_id"].isin(services[group[0]])]
        tasks = runs(today, spans, f"{path}, {group[0]}")
        tasks.loc[tasks["task_id"] != tasks["trip_id"], "block_id"] = ""  # runs overlap
        tasks["block_id"] = linked_blocks(feed, links, tasks)
        in_seat = linked(links.where(links.floats("transfer_type") == 4), tasks)
        tasks["through_to"] = [in_seat.get(task, "") for task in tasks["task_id"]]
        day = _day(feed, tasks, rules.changed({"date": group[0]}), places, **sites.parts)
        day = replace(day, used_blocks=tuple(sorted(block_ids - set(tasks["block_id"]))))
        days.append(replace(day, transfers=transfers.among(tasks)) if transfers else day)
        summary.append(_summary(days[-1], len(set(tasks["block_id"]) - {""})))
        if transfers:
            summary[-1]["transfers"] = len(days[-1].transfers)
        if patterns:
            summary[-1]["dates"] = [str(date) for date in group]
    if len(served) < len(dates):
        feed.notes.skipped["date(s) without service, left out"] = len(dates) - len(served)
    if feed.notes.skipped:
        log.warning("%s: %s", path, "; ".join(feed.notes.lines()))
    return Timetables(days, summary, dict(feed.notes.skipped))


def todays_links(feed: Feed, tasks: pd.DataFrame) -> set[tuple[str, str]]:
    """Which of `tasks` follow each other in the feed's blocks, as the default rules split them."""
    terminal, points, _ = terminals(feed, busiest(tasks), TERMINAL_METRES)
    ends = {column: tasks[column].map(terminal) for column in ("origin", "destination")}
    rules = Rules().inheriting(_DEFAULTS)
    today = _day(feed, tasks.assign(**ends), rules, Places(points, True)).current
    return {link for block in today.blocks.values() for link in pairwise(block)} if today else set()


def busiest(trips: pd.DataFrame) -> list[str]:
    used = Counter([*trips["origin"], *trips["destination"]])
    return sorted(used, key=lambda stop: (-used[stop], stop))


def _travel(path: Path | None, reading: Reading) -> Places:
    if path is None:
        return Places()
    table = read_table(path, FORMS["travel"], reading)
    listed = read_places(None, table)
    check_tables(table)
    return listed


def _between(listed: Places, place_of: Mapping[str, str], points: Points) -> Places:
    # Where two rows fall on one pair of terminals, the longer holds.
    minutes, km = (
        {
            (place_of.get(a, a), place_of.get(b, b)): value
            for (a, b), value in sorted(values.items(), key=lambda item: item[1])
        }
        for values in (listed.travel, listed.km)
    )
    return Places(points, True, minutes, km=km)


def _day(feed: Feed, tasks: pd.DataFrame, rules: Rules, places: Places, **parts: Any) -> Day:
    tasks = tasks.sort_values("task_id")  # so that the order of the feed's rows does not matter
    columns = {name: tasks[name].to_numpy() for name in (*FORMS["tasks"].required, "trip_id")}
    for name in tasks.filter(["origin_name", "destination_name", "km"]):
        columns[name] = tasks[name].to_numpy()
    for name in (name for name in tasks.filter(["headsign", "through_to"]) if any(tasks[name])):
        columns[name] = tasks[name].to_numpy()
    columns |= {name: tasks[name].to_numpy() for name in STANDS if tasks[name].any()}
    columns["route"] = tasks["route_id"].to_numpy()
    columns["current_vehicle"] = tasks["block_id"].to_numpy()
    routes = feed.table("routes")
    short, long = routes["route_short_name"], routes["route_long_name"]
    shown = columns["route"]
    for column, given in (
        ("route_name", np.where(short == "", long, short)),
        ("route_long_name", long),
    ):
        named = dict(zip(routes["route_id"], given, strict=True))
        names = np.array([named.get(route, "") for route in columns["route"]], dtype=object)
        if ((names := np.where(names == "", shown, names)) != shown).any():
            columns[column] = shown = names
    if tasks["mode"].nunique() > 1:
        columns["vehicle_type"] = tasks["mode"].to_numpy()
    day = Day(str(rules.date), make_timetable(columns)[0], rules, places, **parts)
    check_day(day)
    return _without_layover_in_stands(feed, _with_blocks_split(feed, day))


def _with_blocks_split(feed: Feed, day: Day) -> Day:
    """A block goes on in its first part that can take the next trip, or else in a new part."""
    graph, tasks = day.graph, day.tasks
    if day.current is None:
        return day
    faulty = graph.faults(graph.links_of(day.current)) & UNRUNNABLE
    vehicle = tasks.current_vehicle.copy()
    taken = set(tasks.current_vehicle)
    for block in day.current.runs if faulty.any() else ():
        name = tasks.current_vehicle[block[0]]
        lasts = [block[0]]
        for v in block[1:]:
            options = graph.links(np.array(lasts), np.full(len(lasts), v))
            fits = graph.faults(options) & UNRUNNABLE == 0
            if fits.any():
                part = fits.argmax()
                vehicle[v] = vehicle[lasts[part]]
                lasts[part] = v
            else:
                overlap = tasks.start[v] < tasks.end[lasts[-1]]
                where = "trips overlap" if overlap else "the next trip cannot be reached"
                example = f"block {name!r} before trip {tasks.ids[v]!r}"
                feed.notes.add(f"block split(s) where {where}", example)
                vehicle[v] = unused_name(name, taken)
                lasts.append(v)
    return replace(day, tasks=replace(tasks, current_vehicle=vehicle))


def _without_layover_in_stands(feed: Feed, day: Day) -> Day:
    """Plans keep a trip's stands at its end stops, but for any part that is only today's layover.

    That is what today's blocks have no time for. Some feeds write every layover as a stand.
    """
    tasks = day.tasks
    if day.current is None or tasks.columns.keys().isdisjoint(STANDS):
        return day
    before, after = map(tasks.stands, STANDS)
    links = day.graph.links_of(day.current)
    stands = after[links.tail] + before[links.head]
    rest = tasks.start[links.head] - tasks.end[links.tail] - links.travel - stands
    filled = (stands > 0) & (rest <= np.minimum(stands, _UNLOADING))
    if filled.sum() >= max(_ENOUGH_LAYOVERS, np.count_nonzero(stands) / 2):
        why = "layover(s) written as a stand at an end stop, so plans do not keep any stand"
        feed.notes.add(why, f"before trip {tasks.ids[links.head[filled][0]]!r}", int(filled.sum()))
        before[:] = after[:] = 0
    else:
        short = np.clip(-rest, 0, stands)
        cut = np.minimum(short, before[links.head])
        before[links.head] -= cut
        after[links.tail] -= short - cut
    columns = {name: each for name, each in tasks.columns.items() if name not in STANDS}
    for name, minutes in zip(STANDS, (before, after), strict=True):
        if minutes.any():
            columns[name] = minutes.round(7).astype(object)
    return replace(day, tasks=replace(tasks, columns=columns))


def _summary(day: Day, blocks: int) -> dict[str, Any]:
    tasks = day.tasks
    today = PreparedDay(day).today
    return {
        "day": day.name,
        "trips": len(tasks),
        "routes": len(set(tasks.route)),
        "terminals": len({*tasks.origin, *tasks.destination}),
        "blocks": blocks,
        "blocks_after_splits": len(set(tasks.current_vehicle) - {""}),
        "current_fleet": today and today.vehicles,
    }
