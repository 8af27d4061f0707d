"""A vehicle for each trip whose records name none."""

from collections import Counter

import numpy as np
import pandas as pd

from stovsp.sources.files.table import Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.history.records import vehicle_ids

LENT = "kept, with no vehicle id: given the vehicle seen on its block"
BY_BLOCK = "kept, with no vehicle id: its block stands in for the vehicle"
ALONE = "kept, with no vehicle id and no block: it is a vehicle by itself"


def vehicles_or_blocks(
    table: Table, date: np.ndarray, times: tuple[np.ndarray, np.ndarray], tally: Tally
) -> np.ndarray:
    """The table's vehicles, with the blanks filled. `times` are each trip's start and end."""
    named, block = vehicle_ids(table, "vehicle"), table["block_id"]
    vehicle = named.astype(object)
    start, end = times
    for rows in pd.Series(date).groupby(date).indices.values():
        vehicle[rows] = with_vehicles_lent(named[rows], block[rows], start[rows], end[rows])
    lacking = named == ""
    kinds = np.select([vehicle == "", vehicle == "block " + block], [ALONE, BY_BLOCK], LENT)
    tally.notes += Counter(kinds[lacking & np.isfinite(start)].tolist())
    return vehicle


def with_vehicles_lent(
    named: np.ndarray, block: np.ndarray, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """A trip with no vehicle takes one seen on its block that was free, or else the block.

    So the delay that a vehicle brought to it goes on to the trips after it. All are of one date.
    """
    vehicle = named.astype(object)
    order = np.lexsort((end, start))
    lacking = order[(named[order] == "") & (block[order] != "")]
    if not len(lacking):
        return vehicle
    seen = pd.Series(vehicle[order], order, dtype=object).mask(named[order] == "")
    by_block = seen.groupby(block[order])
    before, after = (each.fillna("").sort_index() for each in (by_block.ffill(), by_block.bfill()))
    work = {name: list(own) for name, own in pd.Series(named).groupby(named).indices.items()}
    for trip in lacking:
        vehicle[trip] = f"block {block[trip]}"
        for name in filter(None, (before[trip], after[trip])):
            own = work[name]
            if not ((start[own] < end[trip]) & (end[own] > start[trip])).any():
                vehicle[trip] = name
                own.append(trip)
                break
    return vehicle
