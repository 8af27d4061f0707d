"""Trips as performed: a plain table, or the TIDES table `trips_performed`."""

import logging
from collections.abc import Sequence
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.rules import Rules
from stovsp.sources.files.clocks import place_zone
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import RowFilter, Tally
from stovsp.sources.files.times import DAY, Moments, nearest_wrap, read_times, service_dates
from stovsp.sources.gtfs.modes import mode_named
from stovsp.sources.history.records import (
    LONGEST_DELAY,
    UNDATED,
    flagged,
    local_offsets,
    records,
    text_or_blank,
    vehicle_ids,
)
from stovsp.sources.history.service_clock import in_zones, on_service_clock

log = logging.getLogger(__name__)

FORM = Form(
    ("start", "end", "origin", "destination", "vehicle", "actual_end"),
    (
        "task_id", "date", "actual_start", "route", "vehicle_type", "min_turn", "cancelled",
        "diverted", "trip_type", "schedule_relationship", "route_type", "trip_id_scheduled",
        "trip_id_performed", "direction_id", "block_id",
    ),
    {
        "current_vehicle": "vehicle",
        "vehicle_id": "vehicle",
        "planned_block": "block_id",
        "scheduled_start": "start",
        "scheduled_end": "end",
        "service_date": "date",
        "trip_id": "task_id",
        "in_service": "trip_type",
        "ntd_mode": "route_type",
        "route_id": "route",
        "trip_start_stop_id": "origin",
        "trip_end_stop_id": "destination",
        "schedule_trip_start": "start",
        "schedule_trip_end": "end",
        "actual_trip_start": "actual_start",
        "actual_trip_end": "actual_end",
    },
    # The rest of TIDES' `trips_performed`.
    for_people=("route_type_agency", "shape_id", "pattern_id", "operator_id"),
)  # fmt: skip
_IN_SERVICE = ("in service", "in passenger service", "true", "yes", "1")
_STANDING = ("layover", "on a layover")
_ADDED = ("added", "duplicated", "new")
_MOST_EARLY = 180  # minutes
_LONGEST_WAIT = 90  # minutes


def trip_records(
    table: Table,
    reading: Reading,
    rules: Rules,
    zone: ZoneInfo | None,
    context: Sequence[str],
    tally: Tally,
) -> pd.DataFrame:
    rows = RowFilter(table, tally)
    columns = ("start", "end", "actual_start", "actual_end")
    moments = read_times(table, columns, rules.time_unit, reading.date_order)
    if rules.clock == "local":
        zones = [[place_zone(place, {}) for place in table[c]] for c in ("origin", "destination")]
        moments = [in_zones(*pair) for pair in zip(moments, zones * 2, strict=True)]
    if "date" in table:
        date = service_dates(table, "date", reading.date_order)
    else:
        date = in_zones(moments[0], [None if rules.clock == "local" else zone] * len(table)).date
    if "date" not in table and np.isnan(date).all():
        date = np.full(len(table), float(rules.date.toordinal() if rules.date else UNDATED))

    status = table.convert("schedule_relationship", _words, object)
    kind = table.convert("trip_type", _words, object)
    cancelled = np.isin(status, ("canceled", "cancelled", "deleted"))
    rows.skip(cancelled, "schedule_relationship", "cancelled")
    rows.skip(flagged(table, "cancelled"), "cancelled", "cancelled")
    empty = rows.kept & ~np.isin(kind, _IN_SERVICE) & ~table.blank("trip_type")
    rows.skip(empty, "trip_type", "not in service")
    rows.skip(np.isnan(date), "date" if "date" in table else "start", "unusable: no date")
    in_service = rows.kept.copy()
    trip = np.where(empty | (status == "duplicated"), "", text_or_blank(table, "trip_id_scheduled"))
    moments[:2] = (_from_other_parts(moment, date, trip) for moment in moments[:2])
    unplanned = np.isin(status, (*_ADDED, "unscheduled"))
    if "trip_id_scheduled" in table:
        unplanned |= table.blank("trip_id_scheduled")
    for column, moment in zip(columns[:2], moments, strict=False):
        unread = np.isnan(moment.minutes)
        rows.skip(unread & unplanned & table.blank(column), column, "not in the timetable")
        rows.skip(unread, column, "unusable: no scheduled time")
    # `NA` may be a place, but not in a table that uses it for missing times.
    writes_na = "trip_id_performed" in table or any(
        (table.blank(column) & (table[column] != "")).any() for column in columns
    )
    for column in ("origin", "destination"):
        missing = table.blank(column) if writes_na else table[column] == ""
        rows.skip(missing, column, "unusable: no place")

    offsets = {}
    if rules.clock == "local":
        if (date == UNDATED).any():
            raise InputError(f"{table.name}: local times need a date column, or --date")
        start, end, left, arrived = (moment.since(date) for moment in moments)
        offsets["start_offset"] = local_offsets(rows, "origin", date, start)
        offsets["end_offset"] = local_offsets(rows, "destination", date, end)
    else:
        start, end, left, arrived = on_service_clock(moments, date, zone)
    length = end - offsets.get("end_offset", 0) - start + offsets.get("start_offset", 0)
    past_midnight = (length < -DAY / 2) & np.isnan(moments[1].date)
    end, length = end + DAY * past_midnight, length + DAY * past_midnight
    rows.skip(length < 0, "end", "unusable: ends before it starts")
    rows.skip(np.abs(start - DAY) > 2 * DAY, "start", "unusable: far from its date")
    departure_delay, arrival_delay = (
        np.where(np.isnan(moment.date), nearest_wrap(delay), delay)
        for moment, delay in zip(moments[2:], (left - start, arrived - end), strict=True)
    )
    _drop_doubtful(rows, moments, length, departure_delay, arrival_delay)
    # A part has the whole trip's times, so it was never due where the rest was called off.
    begins, ends = (
        pd.MultiIndex.from_arrays([date, trip, end, table[c]]) for c in ("origin", "destination")
    )
    cut = ends.isin(begins[cancelled & (trip != "")]) & (table["origin"] != table["destination"])
    rows.doubt(cut, "actual_end", "the end of a trip that was cut short")
    arrival_delay[cut] = np.nan
    empty &= ~np.isin(kind, _STANDING) & np.isfinite(date) & (length >= 0)
    # A trip that makes no task still kept its vehicle from the next.
    vehicle = vehicle_ids(table, "vehicle")
    other = in_service & ~rows.kept & (vehicle != "") & np.isfinite(arrived)
    if "trip_id_performed" in table and rules.clock != "local":
        bare = rows.kept & np.isnan(moments[0].date) & (vehicle != "")
        _warn_of_nights(table.name, date[bare], vehicle[bare], start[bare], end[bare])
    turn = table.floats("min_turn")
    further = {name: table[name] for name in context}
    if (direction := text_or_blank(table, "direction_id")).any():
        further["direction_id"] = direction
    ids = table["origin"] + "-" + table["destination"]
    for column in ("trip_id_performed", "task_id", "trip_id_scheduled"):
        ids = np.where(table.blank(column), ids, table[column])
    return records(
        rows.kept | empty | other,
        date=date,
        task_id=ids,
        _trip=trip,
        _empty=empty | other,
        _ended=np.where(other, arrived, np.nan),
        _added=np.isin(status, _ADDED),
        diverted=flagged(table, "diverted"),
        _mode=np.where(
            table.blank("route_type"), "", table.convert("route_type", mode_named, object)
        ),
        start=start,
        end=end,
        **offsets,
        origin=table["origin"],
        destination=table["destination"],
        route=text_or_blank(table, "route"),
        vehicle_type=text_or_blank(table, "vehicle_type"),
        min_turn=np.where(turn >= 0, turn, np.nan),
        current_vehicle=vehicle,
        planned_block=text_or_blank(table, "block_id"),
        departure_delay=departure_delay,
        arrival_delay=arrival_delay,
        **further,
    )


def _warn_of_nights(
    name: str, date: np.ndarray, vehicle: np.ndarray, start: np.ndarray, end: np.ndarray
) -> None:
    """Where a vehicle's first trip of a service date would follow well on its last."""
    days = pd.DataFrame({"start": start, "end": end}).groupby([date, vehicle])
    if count := (days["start"].min() + DAY - days["end"].max()).between(0, _LONGEST_WAIT).sum():
        log.warning(
            "%s: %d vehicle(s) seem to run on after midnight, but clock times such as 0:20 are "
            "taken for the morning of the service date. Give --feed, or write 24:20 or the date",
            *(name, count),
        )


def _words(text: str) -> str:
    return " ".join(text.lower().replace("_", " ").replace("-", " ").split())


def _from_other_parts(moment: Moments, date: np.ndarray, trip: np.ndarray) -> Moments:
    """A part with no scheduled time takes its trip's, if the other parts agree on one."""
    if not (lacking := np.isnan(moment.minutes) & (trip != "")).any():
        return moment
    by_trip = pd.DataFrame(vars(moment)).groupby([date, trip], dropna=False)
    lacking &= by_trip["minutes"].transform("nunique").to_numpy() == 1
    theirs = by_trip.transform("first")
    return Moments(*(np.where(lacking, theirs[name], own) for name, own in vars(moment).items()))


def _drop_doubtful(
    rows: RowFilter,
    moments: list[Moments],
    length: np.ndarray,
    departure: np.ndarray,
    arrival: np.ndarray,
) -> None:
    """Blank, in place, the delays that cannot be believed. No actual time may cost a task."""
    midnight = [moment.minutes == 0 for moment in moments[2:]]
    both = midnight[0] & midnight[1] & (length > 0)
    counted = np.zeros(len(length), dtype=bool)

    def drop(bad: np.ndarray, column: str, why: str, *delays: np.ndarray) -> None:
        rows.doubt(bad & ~counted, column, why)
        counted[bad] = True
        for delay in delays:
            delay[bad] = np.nan

    for side, column, delay in ((1, "actual_end", arrival), (0, "actual_start", departure)):
        drop(np.isnan(delay) & ~rows.table.blank(column), column, "not a time")
        stand_in = both | (midnight[side] & (np.abs(delay) > 120))
        drop(stand_in, column, "midnight standing in for no reading", delay)
        drop(np.abs(delay) > LONGEST_DELAY, column, "days away from the timetable", delay)
        drop(delay < -_MOST_EARLY, column, "hours before the timetable", delay)
    took = length + arrival - departure
    drop(took < -1e-6, "actual_end", "arrived before it left", departure, arrival)
    drop((took < 1e-6) & (length > 5), "actual_end", "took no time", departure, arrival)
