"""The blocks that were planned, beside the vehicles as run, and the trips that records lack."""

import datetime
import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.timetable import PLANNED_BLOCK
from stovsp.sources.files.tally import Tally
from stovsp.sources.gtfs.days import TERMINAL_METRES, import_gtfs
from stovsp.sources.gtfs.sites import Beside
from stovsp.sources.gtfs.trips import Filters
from stovsp.sources.history.lending import with_vehicles_lent
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.records import UNDATED

log = logging.getLogger(__name__)

NO_BLOCK = "kept, with no planned block: it stays with its vehicle's other such trips"
NOT_RECORDED = "added from the feed, unobserved: the records lack the trip"
NOT_IN_FEED = "not in the feed's timetable for that date"
OTHER_END = "with no arrival: it ended at another place than the feed's trip"
_RUN = ["route", "origin", "start"]  # tells trips apart where ids do not


def with_planned_blocks(rows: pd.DataFrame, planned: Planned | None, tally: Tally) -> pd.DataFrame:
    """One date's records, with a planned block for every trip, or else with no such column.

    Where most trips have none, the blocks would stand for too little of the day to be its rival.
    """
    if PLANNED_BLOCK not in rows:
        return rows
    block = rows[PLANNED_BLOCK].fillna("")
    if planned:
        # A copy of a trip has its id, and the runs of one by frequency overlap.
        known = rows["task_id"].isin(planned.trips.keys() - planned.by_headway) & ~rows["_added"]
        asked = rows["task_id"][known & (block == "")]
        block.update(asked.map(lambda task: planned.trips[task].block))
    lacking = block == ""
    if lacking.mean() > 0.5:
        return rows.drop(columns=PLANNED_BLOCK)
    tally.notes += Counter({NO_BLOCK: int(lacking.sum())})
    extra = lacking & (rows["current_vehicle"] != "")
    return rows.assign(**{PLANNED_BLOCK: block.mask(extra, "extra " + rows["current_vehicle"])})


def feed_days(
    planned: Planned, ordinals: Iterable[Any], rules: Mapping[str, Any]
) -> dict[int, Day]:
    """The day that `import gtfs` makes of each date."""
    if UNDATED in (ordinals := sorted(map(int, ordinals))):
        raise InputError("--whole-timetable needs the records' dates: a date column, or --date")
    dates = list(map(datetime.date.fromordinal, ordinals))
    found = import_gtfs(
        planned.feed,
        dates,
        rules,
        filters=Filters(),
        terminal_metres=TERMINAL_METRES,
        beside=Beside(),
    )
    days = {day.rules.date.toordinal(): day for day in found.days if day.rules.date}
    for date in (date for date in dates if date.toordinal() not in days):
        raise InputError(
            f"{planned.feed.path}: has no trip on {date}, a date of the records; "
            f"{planned.feed.coverage()}. Import each period with its own feed"
        )
    return days


def on_whole_timetable(
    rows: pd.DataFrame, day: Day, planned: Planned, tally: Tally
) -> pd.DataFrame:
    """A row for each trip of the feed's `day`, with what that date's `rows` saw of it."""
    trips = day.to_frame()
    for column in ("origin", "destination"):
        trips[column] = planned.at_terminals(trips[column].to_numpy())
    trips[PLANNED_BLOCK] = day.tasks.current_vehicle
    trips = trips.drop(columns="current_vehicle", errors="ignore")
    seen = _matched(rows, trips).reindex(trips.index)
    recorded = seen["task_id"].notna()
    tally.skipped += Counter({NOT_IN_FEED: len(rows) - int(recorded.sum())})
    if recorded.sum() < len(rows) / 2:
        log.warning(
            "%s: most recorded trips are not in the feed, which looks out of date", day.name
        )

    further = [name for name in rows if name not in trips]
    text = [name for name in further if rows[name].dtype == object or rows[name].dtype == "str"]
    trips = trips.join(seen[further].fillna(dict.fromkeys(text, "")))
    for delay, due, place in (
        ("departure_delay", "start", "origin"),
        ("arrival_delay", "end", "destination"),
    ):
        trips[delay] = (seen[due] + seen[delay] - trips[due]).where(seen[place] == trips[place])
    elsewhere = seen["arrival_delay"].notna() & trips["arrival_delay"].isna()
    tally.notes += Counter({NOT_RECORDED: int((~recorded).sum()), OTHER_END: int(elsewhere.sum())})
    if not any(trips[PLANNED_BLOCK]):
        trips[PLANNED_BLOCK] = seen.get(PLANNED_BLOCK, "")
    trips = trips.fillna({PLANNED_BLOCK: ""}).assign(_added=False)
    columns = (
        trips[name].to_numpy() for name in ("current_vehicle", PLANNED_BLOCK, "start", "end")
    )
    return trips.assign(current_vehicle=with_vehicles_lent(*columns))


def _matched(rows: pd.DataFrame, trips: pd.DataFrame) -> pd.DataFrame:
    """The `rows` that are of a trip, under its label: by id, or else by route, place and time."""
    rows = rows[~rows["_added"]].sort_values(["start", "task_id", "current_vehicle"])
    trip = rows["task_id"].map(pd.Series(trips.index, trips["task_id"]))
    free = trips[~trips.index.isin(trip)].drop_duplicates(_RUN, keep=False)
    by_run = pd.Series(free.index, pd.MultiIndex.from_frame(free[_RUN]), dtype=float)
    alike = by_run.reindex(pd.MultiIndex.from_frame(rows[_RUN])).to_numpy()
    trip = trip.astype(float).fillna(pd.Series(alike, rows.index))
    first = trip.notna() & ~trip.duplicated()
    return rows[first].set_axis(trip[first].astype(int))
