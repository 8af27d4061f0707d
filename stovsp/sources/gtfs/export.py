"""Write schedules into a feed as `block_id`s and stop times, leaving every other date as it was."""

import datetime
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from stovsp.sources.gtfs.block_ids import Trip, name_blocks
from stovsp.sources.gtfs.checks import (
    check_fit,
    check_overlaps,
    warn_of_mixed_modes,
    with_stands_cut,
)
from stovsp.sources.gtfs.copies import Copy, Service, make_copies, unchanged, with_services
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.patterns import Blocking, Dated, blockings
from stovsp.sources.gtfs.references import Changes, fixed_services, following_edits
from stovsp.sources.gtfs.rewrite import Edits, Row, date_text, read_id, write_feed
from stovsp.sources.gtfs.tods import Supplement

log = logging.getLogger(__name__)


def export_gtfs(
    feed: Feed,
    schedules: Sequence[Dated],
    season: Sequence[datetime.date] | None,
    out: Path,
    tods: Supplement | None = None,
) -> dict[str, int]:
    """Each schedule holds on the dates of `season` that run its trips, or else on its own date.

    A lone schedule with no season gives its date whole services of its own.
    """
    lone = season is None and len(schedules) == 1
    dates = season or sorted({each.date for each in schedules})
    planned, unplanned = blockings(feed, schedules, dates)
    if unplanned:
        log.warning(
            "%d date(s) run other trips than any schedule, and keep their blocks: first %s",
            len(unplanned),
            unplanned[0],
        )
    check_fit(feed, planned)
    trips = _trips(feed, dates[-1])
    named = name_blocks(feed, planned, trips, spare=not lone)
    overlapping = check_overlaps(named)
    warn_of_mixed_modes(named)
    named = with_stands_cut(named)
    copies = make_copies(named, trips, frozenset(date.toordinal() for date in dates), lone)
    ids = feed.service_ids() | {trip.service for trip in trips.values()}
    copies, services = with_services(copies, trips, fixed_services(feed), ids)
    changed = {name: each for name, each in copies.items() if each != unchanged(name, trips[name])}
    changes = Changes(feed, copies, named, [])
    edits = Edits()
    if changed or any(each.parted for each in named):
        edits = following_edits(changes) | _calendar_edits(feed, services)
    if changed:
        edits["trips"] = ("block_id",), partial(_trip_rows, trips, changed)
    write_feed(feed, out, edits | (tods.edits(named, copies) if tods else {}))
    if changes.dropped:
        log.warning(
            "%d transfer(s) of type 4 or 5 are left out, as the new blocks part their trips",
            len(changes.dropped),
        )
    counts = {
        "blocks": sum(len(each.blocks) for each in planned),
        "trips": len({task for each in planned for task in _running(each)}),
        "trips_copied": sum(copy.id != name for name, each in copies.items() for copy in each),
    }
    if any(each.schedule.shift is not None or each.advised for each in schedules):
        counts["trips_moved"] = len({task for each in planned for task in each.with_new_times})
    if cancelled := sum(len(each.cancelled) for each in planned):
        counts["trips_cancelled"] = cancelled
    if late := sum(len(each.late) for each in planned):
        counts |= {"trips_leaving_late": late, "trips_overlapping": overlapping}
    if lone:
        return counts
    scheduled = {trip for each in planned for trip in each.tasks["trip_id"]}
    own = [copy for name, each in copies.items() for copy in each if copy.id == name]
    return counts | {
        "patterns": len(planned),
        "dates": sum(len(each.dates) for each in planned),
        "dates_without_schedule": len(unplanned),
        "trips_kept": sum([copy.id for copy in copies[name]] == [name] for name in scheduled),
        "trips_on_new_service": sum(copy.service != trips[copy.id].service for copy in own),
        "services_added": len(services.keys() - ids),
        "blocks_renamed": sum(each.renamed for each in named),
    }


def _running(blocking: Blocking) -> set[str]:
    return set(blocking.tasks["task_id"]) - blocking.cancelled


def _trips(feed: Feed, horizon: datetime.date) -> dict[str, Trip]:
    """Where an id is repeated its first row holds, as in the importer."""
    table = feed.table("trips")
    dates_of = cache(partial(feed.dates_of, horizon=horizon))
    trips: dict[str, Trip] = {}
    columns = table["trip_id"], table["service_id"], table["block_id"]
    for name, service, block in zip(*columns, strict=True):
        if name:
            trips.setdefault(name, Trip(service, block, dates_of(service)))
    return trips


def _trip_rows(
    trips: Mapping[str, Trip], changed: Mapping[str, list[Copy]], rows: Iterator[Row]
) -> Iterator[Row]:
    added = []
    first_rows = dict[str, Row]()
    for row in rows:
        if (name := read_id(row["trip_id"])) not in changed:
            yield row
            continue
        repeated = first_rows.setdefault(name, row) is not row
        trip = trips[name]
        for copy in changed[name]:
            cells = (
                ("trip_id", copy.id, name),
                ("service_id", copy.service, trip.service),
                ("block_id", copy.block, trip.block),
            )
            new = {column: value for column, value, old in cells if value != old}
            if repeated and new:
                continue
            if copy.id == name:
                yield row | new
            else:
                added.append(row | new)
    yield from added


def _calendar_edits(feed: Feed, services: Mapping[str, Service]) -> Edits:
    """A service cut from another has its rows, and an exception for each date that it lacks."""
    cut_from = defaultdict(list)
    for name, service in services.items():
        cut_from[service.base].append(name)
    weekly = set(feed.weekly.service)
    ordinal = dict(zip(feed.exceptions.text, feed.exceptions.date, strict=True))

    def inherited(rows: Iterator[Row]) -> Iterator[Row]:
        seen = set()  # a row that the feed repeats is inherited once
        for row in rows:
            base = read_id(row["service_id"])
            date = ordinal.get(read_id(row.get("date", "")))
            heirs = () if tuple(row.values()) in seen else cut_from.get(base, ())
            seen.add(tuple(row.values()))
            for name in dict.fromkeys([base, *heirs]):
                if name not in services or date not in services[name].dates:
                    yield row if name == base else row | {"service_id": name}

    def exceptions(rows: Iterator[Row]) -> Iterator[Row]:
        yield from inherited(rows)
        for name, service in services.items():
            if service.base is None or service.base in weekly:
                kind = "1" if service.base is None else "2"
                for date in sorted(service.dates):
                    yield {"service_id": name, "date": date_text(date), "exception_type": kind}

    edits = Edits()
    if services:
        edits["calendar_dates"] = ("service_id", "date", "exception_type"), exceptions
    if any(each.base in weekly and each.base != name for name, each in services.items()):
        edits["calendar"] = (), inherited
    return edits
