"""Turn files of history into days, and say what became of every row."""

import datetime
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stovsp.delays.split import Split, split_history
from stovsp.delays.whole_days import SHORT_TURN, Bridges
from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.places import Places
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import unused_name
from stovsp.problem.sizes import check_size
from stovsp.problem.timetable import PLANNED_BLOCK, make_timetable
from stovsp.sources.files.clocks import on_one_clock, place_zone, zone_named
from stovsp.sources.files.day_reader import rules_from, warn_of_spellings
from stovsp.sources.files.reader import plain_name
from stovsp.sources.files.table import Reading, check_tables
from stovsp.sources.files.tally import Tally
from stovsp.sources.gtfs.days import PULL_IN_AFTER, ROADS
from stovsp.sources.gtfs.trips import operator_of
from stovsp.sources.history import blocks, bridges, fleet, flights, trips
from stovsp.sources.history.gather import history_tables
from stovsp.sources.history.parts import whole_trips
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.records import RECORD_COLUMNS, UNDATED, marked
from stovsp.sources.history.sources import Records, name_of

log = logging.getLogger(__name__)

_FLIGHTS = {"vehicle_cost": 0, "on_time_minutes": 15}
_BUSES = {"on_time_minutes": 5, "pull_in_after": PULL_IN_AFTER}
_ADDED = "a trip added to the timetable, kept as a task"
_SAME_ROW = ["date", "start", "end", "task_id", "current_vehicle", "origin", "destination"]


@dataclass(frozen=True, eq=False)
class History:
    """`summary` has a row for each day. `achieved_turn` is the median turn of late vehicles.

    `joins` counts what vehicles' days were kept whole across, and `splits` why others were split.
    `aircraft` says whether the vehicles are aircraft, and `types` has the most of each on one day.
    """

    days: list[Day]
    summary: list[dict[str, Any]]
    tally: Tally
    achieved_turn: float | None
    joins: Counter[str]
    splits: Counter[str]
    aircraft: bool = False
    types: Counter[str] = field(default_factory=Counter)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary)


def import_history(
    records: Sequence[Records],
    overrides: Mapping[str, Any],
    reading: Reading,
    *,
    carriers: Sequence[str] = (),
    timezone: str | None = None,
    context: Sequence[str] = (),
    feed: Path | None = None,
    types: Path | pd.DataFrame | None = None,
    aircraft: bool = False,
    whole_timetable: bool = False,
) -> History:
    """`context` names further columns to keep, and `feed` is the records' GTFS feed.

    `types` is a table of each vehicle's type. Records on local clocks are always of `aircraft`.
    """
    given = rules_from(overrides, "options", reading)
    if aircraft and feed:
        raise InputError("--feed is for the records of buses, so it does not go with --aircraft")
    if whole_timetable and not feed:
        raise InputError(
            "--whole-timetable takes the trips from a GTFS feed. Give that with --feed"
        )
    type_of = None if types is None else fleet.read_types(types, reading)
    tally = Tally()
    context = [plain_name(name) for name in context]
    zone = zone_named(timezone) if timezone else None
    if timezone and not zone:
        raise InputError(f"--timezone {timezone}: is not a time zone, such as America/Chicago")
    forms = [replace(f, required=(*f.required, *context)) for f in (trips.FORM, flights.FORM)]
    frames = []
    local_clocks = set()
    planned = Planned(feed, reading, zone) if feed else None
    zone = planned.zone if planned else zone
    for table, form in history_tables(records, forms, reading, planned, context, tally):
        tally.rows += len(table)
        if form is forms[1]:
            frames.append(flights.flight_records(table, reading, carriers, context, tally))
        else:
            frames.append(trips.trip_records(table, reading, given, zone, context, tally))
            if not zone and any(time.endswith(("Z", "+00:00")) for time in table["start"][:50]):
                log.warning(
                    "%s: times are in UTC; give --timezone for local hours of the day", table.name
                )
        local_clocks.add(form is forms[1] or given.clock == "local")
        check_tables(table)
    if not frames:
        raise _nothing_usable(records, tally)
    if len(local_clocks) > 1:
        raise InputError("these files mix flights and other trips; import them separately")
    if True in local_clocks:
        rules = given.inheriting(_FLIGHTS | {"clock": "local"})
    else:
        rules = given.inheriting(_FLIGHTS if aircraft else _BUSES | (ROADS if planned else {}))
    # Only on request, since it changes the plans for records of several carriers.
    by_type = aircraft or type_of is not None
    aircraft = aircraft or rules.clock == "local"
    frame = pd.concat(frames, ignore_index=True).fillna({"direction_id": ""})
    frame, empty_runs = frame[~marked(frame, "_empty")], frame[marked(frame, "_empty")]
    ended = empty_runs.get("_ended", pd.Series(np.nan, empty_runs.index)).notna()
    empty_runs, other_trips = empty_runs[~ended], empty_runs[ended]
    frame = _without_lost_diversions(_without_repeats(frame, tally), tally)
    if given.date and (other := frame["date"] != given.date.toordinal()).any():
        tally.skipped["of other dates"] += int(other.sum())
        frame = frame[~other]
    if frame.empty:
        raise _nothing_usable(records, tally)
    if planned:
        rules = rules.inheriting(operator_of(planned.feed, set(frame["route"])))
    elif len(airlines := set(frame.get("_carrier", ())) - {""}) == 1:
        rules = rules.inheriting({"operator": f"airline {airlines.pop()}"})
    frame = _with_modes_as_types(frame)
    if type_of is not None:
        frame = fleet.with_types(frame, type_of)
    frame = fleet.with_carriers_as_types(frame)
    if aircraft and "clock" not in rules.model_fields_set and not zone:
        _warn_of_zones(frame)
    warn_of_spellings(name_of(records[0]), frame)
    by_date = {ordinal: whole_trips(rows, tally) for ordinal, rows in frame.groupby("date")}
    in_feed = {}
    if whole_timetable and planned:
        in_feed = blocks.feed_days(planned, by_date, overrides)
        by_date = {
            ordinal: blocks.on_whole_timetable(rows, in_feed[ordinal], planned, tally)
            for ordinal, rows in by_date.items()
        }
    _warn_of_losses(tally)
    if aircraft and type_of is None and frame["vehicle_type"].nunique() == 1:
        by_date = {ordinal: rows.drop(columns="vehicle_type") for ordinal, rows in by_date.items()}
    elif aircraft and type_of is None:
        log.warning("each carrier or type keeps its own aircraft; --carrier picks one carrier")

    splits, summary = [], []
    for ordinal, rows in by_date.items():
        runs = empty_runs[empty_runs["date"] == ordinal].drop_duplicates(_SAME_ROW)
        ways = bridges.by_air if aircraft else partial(bridges.by_road, runs)
        if aircraft:
            rows = rows.drop(columns=PLANNED_BLOCK, errors="ignore")
        rows = blocks.with_planned_blocks(rows, planned, tally)
        split = _day(int(ordinal), rows, ways, rules, planned, _other_work(other_trips, ordinal))
        if whole := in_feed.get(ordinal):
            day = replace(split.day, transfers=whole.transfers, used_blocks=whole.used_blocks)
            split = replace(split, day=day)
        if aircraft:
            split = replace(split, day=fleet.with_overnight_places(split.day, by_type))
        splits.append(split)
        summary.append(_summary(split, rows))
    days = [split.day for split in splits]
    turns = [turn for split in splits for turn in split.turns]
    return History(
        days,
        summary,
        tally,
        achieved_turn=float(np.median(turns)) if turns else None,
        joins=sum((split.joins for split in splits), Counter()),
        splits=sum((split.splits for split in splits), Counter()),
        aircraft=aircraft,
        types=fleet.vehicles_by_type(days),
    )


def _warn_of_zones(frame: pd.DataFrame) -> None:
    """Airlines write local times, which on one clock would give flights the wrong length."""
    zones = {place_zone(place, {}) for place in {*frame["origin"], *frame["destination"]}}
    if None not in zones and len(zones) > 1:
        log.warning(
            "these airports lie in several time zones, and all times are read on one clock. "
            "Give --clock local if they are local times, or --clock single if they are not"
        )


def _warn_of_losses(tally: Tally) -> None:
    if doubts := "; ".join(tally.lines(tally.doubted)):
        log.warning("left out the actual time of some rows: %s", doubts)
    if reasons := "; ".join(tally.lines()):
        log.warning(
            "left out %d of %d %s: %s", tally.skipped.total(), tally.rows, tally.unit, reasons
        )


def _nothing_usable(records: Sequence[Records], tally: Tally) -> InputError:
    reasons = "; ".join(tally.lines()) or "there are no rows"
    return InputError(f"{', '.join(map(name_of, records))}: no usable row: {reasons}")


def _without_repeats(frame: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    # One order, whatever the file's, so that ties and the names of twin tasks do not depend on it.
    frame = _with_ties_by_place(frame.sort_values(_SAME_ROW))
    if "_trip" in frame:  # rows of one trip and vehicle may each hold some of its actual times
        alike = frame.groupby(_SAME_ROW, dropna=False)
        frame["departure_delay"] = alike["departure_delay"].transform("min")
        frame["arrival_delay"] = alike["arrival_delay"].transform("max")
    repeated = frame.duplicated(["date", "task_id", "start", "origin", "current_vehicle"])
    tally.skipped += Counter({"unusable: the same row again": int(repeated.sum())})
    return frame[~repeated]


def _with_ties_by_place(frame: pd.DataFrame) -> pd.DataFrame:
    """Where a vehicle has two tasks at the same times, their ids are not to say how it is split."""
    tie = ["date", "start", "end", "current_vehicle"]
    numbered = frame.reset_index(drop=True)
    slots = numbered.sort_values(tie, kind="stable").index
    by_place = numbered.sort_values([*tie, "origin", "destination"], kind="stable").index
    return frame.iloc[by_place[np.argsort(slots)]]


def _without_lost_diversions(frame: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """Keep a diverted task that got there: the file says so, or its vehicle next left there."""
    in_order = frame.assign(start=frame["start"] - frame.get("start_offset", 0))
    by_vehicle = in_order.sort_values("start", kind="stable").groupby(["date", "current_vehicle"])
    following = by_vehicle["origin"].shift(-1).reindex(frame.index)
    arrived = (following == frame["destination"]) & (frame["current_vehicle"] != "")
    lost = marked(frame, "diverted") & ~arrived
    tally.skipped += Counter({"diverted": int(lost.sum())})
    return frame[~lost].drop(columns="diverted", errors="ignore")


def _with_modes_as_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Where there are several modes, each is a type for the tasks that have none of their own."""
    if "_mode" not in frame or (mode := frame["_mode"].mask(frame["_mode"] == "")).nunique() < 2:
        return frame
    for name in ("route", "current_vehicle"):
        usual = mode.groupby(frame[name]).transform("first")
        mode = mode.mask(mode.isna() & (frame[name] != ""), usual)
    own = frame["vehicle_type"]
    return frame.assign(vehicle_type=own.mask(own == "", mode.mask(mode.isna(), "bus")))


def _other_work(trips: pd.DataFrame, ordinal: Any) -> dict[str, list[float]]:
    """When each vehicle ended that date's trips which make no task."""
    by_vehicle = trips[trips["date"] == ordinal].groupby("current_vehicle")
    return {vehicle: own["_ended"].tolist() for vehicle, own in by_vehicle}


def _day(
    ordinal: int,
    rows: pd.DataFrame,
    ways: Bridges,
    rules: Rules,
    planned: Planned | None,
    other_work: dict[str, list[float]],
) -> Split:
    name = "day"
    if ordinal != UNDATED:
        name = datetime.date.fromordinal(ordinal).isoformat()
        rules = rules.changed({"date": name})
    if PLANNED_BLOCK in rows:
        rules = rules.inheriting({"chain_blocks": True})
    check_size(name, len(rows))
    columns = {c: rows[c].to_numpy() for c in rows.columns if c not in RECORD_COLUMNS}
    taken: set[str] = set()
    columns["task_id"] = np.array([unused_name(t, taken) for t in rows["task_id"]], dtype=object)
    if rules.clock == "local":
        columns |= on_one_clock(
            *(columns[c] for c in ("start", "end", "start_offset", "end_offset"))
        )
    tasks, order = make_timetable(columns)
    departure, arrival = (rows[c].to_numpy()[order] for c in ("departure_delay", "arrival_delay"))
    split = split_history(
        Day(name, tasks, rules, planned.places(tasks, rules.depot) if planned else Places()),
        departure,
        arrival,
        ways,
        {} if rules.clock == "local" else other_work,
    )
    day = split.day
    split.joins[_ADDED] = int(marked(rows, "_added").sum())
    split.splits["no vehicle id"] = int((rows["current_vehicle"] == "").sum()) if day.current else 0
    return split


def _summary(split: Split, rows: pd.DataFrame) -> dict[str, Any]:
    day = split.day
    delay = rows["arrival_delay"].dropna()
    return {
        "day": day.name,
        "tasks": len(rows),
        "unobserved": len(rows) - len(delay),
        "real_vehicles": len(set(rows["current_vehicle"]) - {""}),
        "modelled_vehicles": day.current.vehicles if day.current else 0,
        "lowered_turns": split.joins[SHORT_TURN],
        "mean_arrival_delay": float(delay.mean()) if len(delay) else None,
        "knock_on_minutes": float(split.knock_on_minutes),
    } | ({"planned_blocks": day.today.vehicles} if day.tasks.has_planned and day.today else {})
