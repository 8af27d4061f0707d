"""A GTFS feed, zipped or not, and the services that run on each date."""

import datetime
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.guard import claim
from stovsp.sources.files.reader import (
    EmptyTableError,
    Form,
    open_archive,
    read_stream,
    reading_errors,
)
from stovsp.sources.files.table import Reading, Table, check_tables
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import read_dates
from stovsp.sources.files.unread import Slips

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
TIMES = ("arrival_time", "departure_time")
WINDOWS = ("start_pickup_drop_off_window", "end_pickup_drop_off_window")  # of GTFS-Flex
_COLUMNS = {
    "trips": (
        ("trip_id", "service_id"),
        ("route_id", "block_id", "direction_id", "shape_id", "trip_headsign"),
    ),
    "stop_times": (
        ("trip_id", "stop_id"),
        ("stop_sequence", *TIMES, *WINDOWS, "pickup_type", "drop_off_type"),
    ),
    "stops": (("stop_id",), ("stop_name", "stop_lat", "stop_lon", "parent_station")),
    "shapes": (("shape_id", "shape_pt_lat", "shape_pt_lon"), ("shape_pt_sequence",)),
    "routes": (("route_id",), ("agency_id", "route_short_name", "route_long_name", "route_type")),
    "agency": (("agency_name",), ("agency_id", "agency_timezone")),
    "calendar": (("service_id",), (*WEEKDAYS, "start_date", "end_date")),
    "calendar_dates": (("service_id", "date"), ("exception_type",)),
    "transfers": (
        ("transfer_type",),
        (
            *(f"{end}_{kind}_id" for end in ("from", "to") for kind in ("stop", "route", "trip")),
            "min_transfer_time",
        ),
    ),
    "frequencies": (("trip_id", "start_time", "end_time", "headway_secs"), ()),
    "attributions": (("trip_id",), ("attribution_id",)),
    "translations": (("table_name", "record_id"), ()),
    "timeframes": (("service_id",), ()),
    "booking_rules": (("prior_notice_service_id",), ()),
}
_published = partial(Form, lenient=True, slips_only=Slips.SPELLING)
_FORMS = {name: _published(*columns) for name, columns in _COLUMNS.items()}
_KEYS = {"stops": "stop_id", "routes": "route_id", "calendar": "service_id"}


class Weekly(NamedTuple):
    """The rows of calendar.txt. Dates are ordinals or NaN, and `runs` is rows × weekdays."""

    service: np.ndarray
    first: np.ndarray
    last: np.ndarray
    runs: np.ndarray


class Exceptions(NamedTuple):
    """The rows of calendar_dates.txt, each with its `date` as an ordinal and as `text`."""

    service: np.ndarray
    date: np.ndarray
    text: np.ndarray
    removed: np.ndarray


@dataclass(frozen=True, eq=False)
class Feed:
    """`members` opens each file by its name. `notes` counts what was mended or skipped."""

    path: Path
    members: Mapping[str, Callable[[], IO[bytes]]]
    reading: Reading
    notes: Tally
    unread: dict[str, str] = field(default_factory=dict)  # why, by file

    def member(self, name: str) -> str | None:
        return next((each for each in self.members if each.lower() == f"{name}.txt"), None)

    def table(self, name: str, form: Form | None = None) -> Table:
        """Only trips and stop times must be there; any other file that is not is empty."""
        member = self.member(name)
        try:
            if member is None:
                raise InputError(f"{self.path}: has no {name}.txt, so it is no GTFS feed")
            forms = [form or self.form(name)]
            table, _ = read_stream(
                self.members[member], f"{self.path}/{member}", forms, self.reading
            )
        except InputError as error:
            if name in ("trips", "stop_times"):
                raise
            if member and name not in self.unread and not isinstance(error, EmptyTableError):
                self.unread[name] = str(error)
                self.notes.add("file(s) left unread", str(error))
            return Table(f"{self.path}/{name}.txt", {}, np.zeros(0, dtype=int))
        check_tables(table)
        if key := _KEYS.get(name):
            rows = pd.DataFrame(table.cells, dtype=object)
            twice = (rows.duplicated(key) & ~rows.duplicated()).to_numpy()
            why = f"row(s) of {name}.txt that use an id again with other values"
            self.notes.skipped.pop(why, None)  # a file may be read more than once
            self.notes.count(table, twice, key, why)
        return table

    def form(self, name: str) -> Form:
        """Any other file is of interest only for the columns that name trips or services."""
        if name in _FORMS:
            return _FORMS[name]
        words = dict.fromkeys(re.findall(r"\w+", self.first_line(name).lower()))
        named = tuple(word for word in words if word.endswith(("trip_id", "service_id")))
        return _published(named or ("trip_id",), TIMES)

    def first_line(self, name: str) -> str:
        with reading_errors(f"{self.path}/{name}.txt"), self.members[str(self.member(name))]() as f:
            return f.readline(1 << 16).decode(self.reading.encoding, "replace")

    @cached_property
    def others(self) -> list[str]:
        """The text files besides those that have a meaning here."""
        names = {member.lower() for member in self.members if "/" not in member}
        return sorted({name[:-4] for name in names if name.endswith(".txt")} - _FORMS.keys())

    @cached_property
    def weekly(self) -> Weekly:
        table = self.table("calendar")
        first = read_dates(table, "start_date", self.reading.date_order)
        last = read_dates(table, "end_date", self.reading.date_order)
        undated = np.isnan(first + last)
        self.notes.count(table, undated, "service_id", "service(s) without dates, skipped")
        for day in WEEKDAYS:
            odd = ~np.isin(table.floats(day), (0, 1)) & (table[day] != "")
            self.notes.count(table, odd, day, "weekday(s) neither 0 nor 1, taken as 0")
        runs = np.column_stack([table.floats(day) == 1 for day in WEEKDAYS])
        return Weekly(table["service_id"], first, last, runs)

    @cached_property
    def exceptions(self) -> Exceptions:
        table = self.table("calendar_dates")
        dates = read_dates(table, "date", self.reading.date_order)
        undated = np.isnan(dates)
        self.notes.count(table, undated, "date", "calendar exception(s) without a date, skipped")
        kind = table.floats("exception_type")
        odd = ~np.isin(kind, (1, 2)) & ("exception_type" in table)
        self.notes.count(table, odd, "exception_type", "exception(s) neither 1 nor 2, taken as 1")
        return Exceptions(table["service_id"], dates, table["date"], kind == 2)

    def services(self, date: datetime.date) -> set[str]:
        weekly, changes = self.weekly, self.exceptions
        day = date.toordinal()
        runs = (weekly.first <= day) & (day <= weekly.last) & weekly.runs[:, date.weekday()]
        today = changes.date == day
        regular = set(weekly.service[runs]) - set(changes.service[today & changes.removed])
        return regular | set(changes.service[today & ~changes.removed])

    def service_ids(self) -> set[str]:
        return {*self.weekly.service, *self.exceptions.service}

    def dates_of(self, service: str, horizon: datetime.date) -> frozenset[int]:
        """Its dates as ordinals: all up to `horizon`, and at least one of any that come later."""
        services, first, last, runs = self.weekly
        changed, dates, _, removed = self.exceptions
        own = (changed == service) & np.isfinite(dates)
        weeks = int((own & removed).sum()) + 1  # enough to outlast its exceptions
        regular: set[int] = set()
        for row in np.flatnonzero((services == service) & np.isfinite(first + last)):
            end = min(last[row], max(first[row], horizon.toordinal()) + 7 * weeks)
            days = np.arange(int(first[row]), int(end) + 1)
            regular.update(days[runs[row, (days - 1) % 7]].tolist())
        off, on = (set(dates[own & which].astype(int).tolist()) for which in (removed, ~removed))
        return frozenset(regular - off | on)

    @cached_property
    def span(self) -> list[datetime.date]:
        """The first and the last date of the calendars, if they have any."""
        weekly, changes = self.weekly, self.exceptions
        known = np.concatenate([weekly.first, weekly.last, changes.date[~changes.removed]])
        ends = (np.nanmin, np.nanmax) if np.isfinite(known).any() else ()
        return [datetime.date.fromordinal(int(end(known))) for end in ends]

    def coverage(self) -> str:
        if not self.span:
            return "it has no calendar.txt or calendar_dates.txt with dates"
        return "it covers {} to {}".format(*self.span)


def _open(path: Path) -> IO[bytes]:
    claim(path, to_write=False)
    return path.open("rb")


def open_feed(path: Path, reading: Reading) -> Feed:
    """The feed is wherever trips.txt lies, since many are zipped inside a folder."""
    if path.is_dir():
        with reading_errors(path):
            files = [file for file in (*path.glob("*"), *path.glob("*/*")) if file.is_file()]
        named = {file.relative_to(path).as_posix(): partial(_open, file) for file in sorted(files)}
    else:
        claim(path, to_write=False)
        archive = open_archive(path)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        named = {name.replace("\\", "/"): partial(archive.open, name) for name in names}
    openers = {PurePosixPath(name): opener for name, opener in named.items()}
    homes = sorted(
        (len(name.parts), name.parent) for name in openers if name.name.lower() == "trips.txt"
    )
    if len(homes) > 1 and homes[0][0] == homes[1][0]:
        raise InputError(
            f"{path}: holds several feeds, in {homes[0][1]} and {homes[1][1]}; name one"
        )
    home = homes[0][1] if homes else None
    members = {name.name: opener for name, opener in openers.items() if name.parent == home}
    if home and not path.is_dir():  # a folder may also hold the user's own days and plans
        inside = {name.relative_to(home): name for name in openers if home in name.parents}
        members |= {
            str(name): openers[full] for name, full in inside.items() if ".." not in name.parts
        }
    return Feed(path, members, reading, Tally())
