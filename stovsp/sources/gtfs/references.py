"""What refers to a trip or a service in a feed, and how its rows follow the trip's copies."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import pandas as pd

from stovsp.errors import InputError
from stovsp.sources.files.times import DAY
from stovsp.sources.gtfs.block_ids import Named
from stovsp.sources.gtfs.copies import Copy
from stovsp.sources.gtfs.feed import TIMES, WINDOWS, Feed
from stovsp.sources.gtfs.rewrite import Edits, Row, read_id, time_text
from stovsp.sources.gtfs.trips import stop_time

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Changes:
    """`copies` are those of every trip of the services that the blocks touch."""

    feed: Feed
    copies: Mapping[str, list[Copy]]
    named: list[Named]
    dropped: list[Row]  # in-seat transfers that the new blocks break

    @cached_property
    def _runs(self) -> pd.DataFrame:
        return pd.concat([each.blocking.tasks for each in self.named])

    @cached_property
    def starts(self) -> dict[str, float]:
        return dict(zip(self._runs["task_id"], self._runs["start"], strict=True))

    @cached_property
    def lengths(self) -> dict[str, float]:
        return dict(zip(self._runs["task_id"], self._runs.eval("end - start"), strict=True))

    @cached_property
    def written(self) -> dict[str, float]:
        """When each trip starts in stop_times.txt, which for one with frequencies is a pattern."""
        starts = self._runs["start"] - self._runs["shift"] + self._runs["retimed"]
        return dict(zip(self._runs["trip_id"], starts, strict=True))

    @cached_property
    def attributed(self) -> dict[str, str]:
        return self.feed.table("attributions").lookup("attribution_id", "trip_id")


# A row, and the copy that stands for each trip that it names, give the new row, or none.
Follow = Callable[[Changes, Row, dict[str, Copy]], Row | None]


def _renamed(changes: Changes, row: Row, copies: dict[str, Copy]) -> Row:
    return row | {key: copy.id for key, copy in copies.items() if copy.id not in changes.copies}


def _stop_time(changes: Changes, row: Row, copies: dict[str, Copy]) -> Row:
    new = _renamed(changes, row, copies)
    copy = copies["trip_id"]
    shift, added, cut_before, cut_after = copy.times
    for column in (*TIMES, *WINDOWS) if any(copy.times) else ():
        if row.get(column) and (minutes := stop_time(read_id(row[column]))) >= 0:
            start = changes.written[read_id(row["trip_id"])]
            minutes += DAY * (minutes < start - DAY / 2)  # a clock that restarts at midnight
            length = changes.lengths[copy.task]
            if column in TIMES and minutes < start:
                minutes = min(minutes + cut_before, start)
            elif column in TIMES and minutes > start + length:
                minutes = max(minutes - cut_after, start + length)
            minutes += added * _share_run(minutes - start, length)
            seconds = round(60 * (minutes + shift))
            if seconds < 0 and (early := round(changes.starts[copy.task] - start - shift)) > 0:
                raise InputError(
                    f"{changes.feed.path}: trip {copy.task!r} cannot move {early} minute(s) "
                    f"earlier, as its {column} {row[column].strip()!r} would fall before "
                    "00:00:00. Change its shift_minutes"
                )
            # A run that leaves at midnight may arrive before it.
            new[column] = time_text(max(seconds, 0) / 60)
    return new


def _share_run(since_start: float, length: float) -> float:
    """A wait at the first stop is no part of the run, and one at the last comes after it all."""
    return min(max(since_start / length, 0), 1) if length else 0


def _frequency(changes: Changes, row: Row, copies: dict[str, Copy]) -> Row | None:
    """A single run has times of its own."""
    return _renamed(changes, row, copies) if copies["trip_id"].task in changes.copies else None


def _attribution(changes: Changes, row: Row, copies: dict[str, Copy]) -> Row:
    copy = copies["trip_id"]
    if (own := row.get("attribution_id", "").strip()) and copy.id not in changes.copies:
        row = row | {"attribution_id": f"{own}_{copy.id}"}
    return _renamed(changes, row, copies)


def _translation(changes: Changes, row: Row, copies: dict[str, Copy]) -> Row | None:
    copy = copies["record_id"]
    if read_id(row["table_name"]) == "frequencies" and copy.task not in changes.copies:
        return None
    if read_id(row["table_name"]) == "attributions" and copy.id not in changes.copies:
        return row | {"record_id": f"{row['record_id'].strip()}_{copy.id}"}
    return _renamed(changes, row, copies)


def _transfer(changes: Changes, row: Row, copies: dict[str, Copy]) -> Row | None:
    """Two copies must meet on some date. Types 4 and 5 also say that one vehicle runs both."""
    before, after = (copies.get(key) for key in ("from_trip_id", "to_trip_id"))
    dates = next(iter(copies.values())).dates
    if before and after:
        wait = changes.starts.get(after.task, DAY) - changes.starts.get(before.task, 0)
        overnight = wait < -DAY / 2
        dates = before.dates & ({d - 1 for d in after.dates} if overnight else after.dates)
        copied = not {before.id, after.id} <= changes.copies.keys()
        if copied and not dates and {before.task, after.task} <= changes.starts.keys():
            return None
    if (kind := row["transfer_type"].strip()) in ("4", "5"):
        link = before.task if before else "", after.task if after else ""
        held = [each.keeps_link(*link) for each in changes.named if each.blocking.dates & dates]
        # Leave to stay on board must be true on every date; a ban is needed if it is on any.
        if held and not (all(held) if kind == "4" else any(held)):
            changes.dropped.append(row)
            return None
    return _renamed(changes, row, copies)


# By file: the columns that name trips, and how a row follows. Any other file with a trip_id, such
# as an operator's own list of timing points, goes as stop times do.
TRIP_REFERENCES: dict[str, tuple[tuple[str, ...], Follow]] = {
    "stop_times": (("trip_id",), _stop_time),
    "frequencies": (("trip_id",), _frequency),
    "transfers": (("from_trip_id", "to_trip_id"), _transfer),
    "attributions": (("trip_id",), _attribution),
    "translations": (("record_id",), _translation),
}
# Fares and booking rules go by a service's dates, so a service that they name keeps them all.
# So does one that a file outside the reference names, as its meaning there is not known.
SERVICE_REFERENCES = {"timeframes": "service_id", "booking_rules": "prior_notice_service_id"}


def fixed_services(feed: Feed) -> set[str]:
    others = [(name, key) for name in feed.others for key in _columns(feed, name, "service_id")]
    columns = [*SERVICE_REFERENCES.items(), *others]
    return {each for name, key in columns for each in feed.table(name)[key]}


def _columns(feed: Feed, name: str, ending: str) -> tuple[str, ...]:
    return tuple(column for column in feed.form(name).required if column.endswith(ending))


def following_edits(changes: Changes) -> Edits:
    """An edit for each file with rows that must follow."""
    feed = changes.feed
    edits = Edits()
    differ = {
        trip
        for trip, copies in changes.copies.items()
        if not copies or any(copy.id != trip or any(copy.times) for copy in copies)
    }
    references = dict(TRIP_REFERENCES)
    for name in feed.others:
        keys = _columns(feed, name, "trip_id")
        references[name] = keys, _stop_time if keys == ("trip_id",) else _renamed
    for name, (keys, follow) in references.items():
        # A link can break where no id changes.
        trips = set(changes.copies) if name == "transfers" else differ
        if name == "translations":
            trips = trips | {own for own, trip in changes.attributed.items() if trip in trips}
        if trips and (name == "stop_times" or any(trips & set(feed.table(name)[k]) for k in keys)):
            edits[name] = (), partial(_followed, changes, keys, follow)
    for name, why in feed.unread.items():
        if re.search(r"(?i)(trip|service)_id", feed.first_line(name)):
            log.warning("%s. The file is kept as it is, and may miss copied trips", why)
    return edits


def _followed(
    changes: Changes, keys: tuple[str, ...], follow: Follow, rows: Iterator[Row]
) -> Iterator[Row]:
    """A row stays in its place under the trip's own id. Those of its copies go at the end."""
    added = defaultdict(list)
    for row in rows:
        trips = {key: trip for key in keys if (trip := _trip(changes, row, key)) in changes.copies}
        if not trips:
            yield row
            continue
        for copies in product(*(changes.copies[trip] for trip in trips.values())):
            if new := follow(changes, row, dict(zip(trips, copies, strict=True))):
                if all(copy.id in changes.copies for copy in copies):
                    yield new
                else:
                    added[copies[0].id].append(new)
    yield from (row for rows in added.values() for row in rows)


def _trip(changes: Changes, row: Row, key: str) -> str:
    """A translation's `record_id` is a key of the table that it names."""
    name = read_id(row.get(key, ""))
    table = read_id(row["table_name"]) if key == "record_id" else "trips"
    if table == "attributions":
        return changes.attributed.get(name, "")
    return name if table in ("trips", "stop_times", "frequencies") else ""
