"""The TIDES table `stop_visits`, cut down to the two ends of each trip."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import Reading, Table, check_tables, first_alike
from stovsp.sources.files.tally import Tally
from stovsp.sources.files.times import read_times, service_dates
from stovsp.sources.files.unread import Slips
from stovsp.sources.history.records import tides_cells

PERFORMED = "trip_id_performed"
KEY = ["ordinal", PERFORMED]
_TIMES = ("schedule_arrival_time", "schedule_departure_time")
_ACTUAL = ("actual_arrival_time", "actual_departure_time")


def _status(table: Table) -> np.ndarray:
    return table.convert("schedule_relationship", lambda text: text.lower()[:4], object)


def _rows_needed(table: Table) -> np.ndarray:
    """The rows that say where each trip began and ended, and one that shows it to have run.

    Picking from parts of a table, and then from what was picked, gives the same rows.
    """
    frame = pd.DataFrame({"rank": _rank(table), "order": _order(table), "ran": _ran(table)})
    frame["trip"] = first_alike(table["date"], table[PERFORMED])
    best = frame[frame["rank"] == frame.groupby("trip")["rank"].transform("max")]
    order = best.groupby("trip")["order"]
    # A visit may be there twice, so all that tie for an end are kept.
    inside = (best["order"] > order.transform("min")) & (best["order"] < order.transform("max"))
    picked = best[~inside], frame[frame["ran"]].groupby("trip").head(1)
    return np.isin(frame.index, np.concatenate([part.index for part in picked]))


def _rank(table: Table) -> np.ndarray:
    """A trip's ends are sought among its timetabled visits first, and its added ones last."""
    timed = ~(table.blank(_TIMES[0]) & table.blank(_TIMES[1]))
    return np.where(np.isin(_status(table), ("adde", "unsc")), 0, 1 + timed)


def _order(table: Table) -> np.ndarray:
    column = "trip_stop_sequence" if "trip_stop_sequence" in table else "scheduled_stop_sequence"
    if column not in table:
        raise InputError(
            f"{table.name}: stop visits need the column trip_stop_sequence. "
            "Name another with --column trip_stop_sequence=HEADER"
        )
    order = table.floats(column)
    if column == "trip_stop_sequence" and np.isnan(order).any():
        raise InputError(f"{table.cite(int(np.isnan(order).argmax()), column)} is not a number")
    return order


def _ran(table: Table) -> np.ndarray:
    return ~np.isin(_status(table), ("skip", "canc"))


FORM = Form(
    ("date", PERFORMED, "actual_arrival_time"),
    (
        "trip_stop_sequence", "scheduled_stop_sequence", "stop_id", "vehicle", *_TIMES,
        "actual_departure_time", "schedule_relationship", "route", "direction_id",
    ),
    {
        "service_date": "date",
        "vehicle_id": "vehicle",
        "route_id": "route",
        "stop_sequence": "scheduled_stop_sequence",  # its name in drafts of the standard
    },
    slips_only=Slips.SPELLING,
    keep_rows=_rows_needed,
)  # fmt: skip


def visit_rows(
    table: Table, reading: Reading, context: Sequence[str], tally: Tally
) -> pd.DataFrame:
    """The rows of one file that `trip_ends` needs."""
    ordinal = service_dates(table, "date", reading.date_order)
    check_tables(table)
    nameless = np.isnan(ordinal) | table.blank(PERFORMED)
    counted = nameless & (first_alike(table["date"], table[PERFORMED]) == np.arange(len(table)))
    tally.rows += int(counted.sum())
    tally.count(table, counted & np.isnan(ordinal), "date", "unusable: no date")
    tally.count(table, counted & ~np.isnan(ordinal), PERFORMED, "unusable: no trip id")
    frame = pd.DataFrame(
        tides_cells(table, FORM, context) | {"status": _status(table)}, dtype=object
    )
    frame = frame.assign(
        rank=_rank(table),
        ordinal=ordinal,
        order=_order(table),
        sequence=table.floats("scheduled_stop_sequence"),
        ran=_ran(table),
        arrived=_instants(table, _ACTUAL[0], ordinal, reading),
        left=_instants(table, _ACTUAL[1], ordinal, reading),
        file=table.name,
        row=table.rows,
    )
    return frame[~nameless]


def _instants(table: Table, column: str, ordinal: np.ndarray, reading: Reading) -> np.ndarray:
    (moments,) = read_times(table, (column,), "minutes", reading.date_order)
    return moments.since(ordinal) - np.nan_to_num(moments.offset)


def trip_ends(parts: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each trip's first and last timetabled visit, by `KEY`, with the times `due` and `actual`."""
    frame = pd.concat(parts, ignore_index=True)
    trips = frame.groupby(KEY)
    frame["ran"] = trips["ran"].transform("any")
    frame = frame[frame["rank"] == trips["rank"].transform("max")]
    # A visit with no number is on a detour, if the trip has any with one.
    frame = frame[frame["order"].notna() | frame.groupby(KEY)["order"].transform("count").eq(0)]
    frame = frame.assign(order=frame["order"].fillna(frame["row"]))
    ends = []
    # Of two records of one visit, a trip leaves with the later and arrives with the earlier.
    for side, by, rising in (
        (1, ["order", "left", "arrived"], [True, False, False]),
        (0, ["order", "arrived", "left"], [False, True, True]),
    ):
        end = frame.sort_values(by, ascending=rising).drop_duplicates(KEY)
        end = end.set_index(KEY).sort_index()
        own, other = end[_TIMES[side]], end[_TIMES[1 - side]]
        # A time at a stop that was skipped, or whose data is missing, was filled in afterwards.
        actual = end[_ACTUAL[side]].where(~end["status"].isin(("skip", "canc", "miss")), "")
        ends.append(end.assign(due=own.where(own != "", other), actual=actual))
    return ends[0], ends[1]
