"""One scheduled trip may be several rows, as when one bus relieves another. It is one task.

Which rows join, their places and their vehicle go by the timetable alone.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from stovsp.sources.files.tally import Tally

JOINED = "joined to another part of the same trip"
_LONGEST_DWELL = 15  # minutes between two parts that each have times of their own

Row = dict[str, Any]


def whole_trips(frame: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """`frame` holds one date's records, in order of start."""
    if "_trip" not in frame:
        return frame
    named = frame["_trip"].fillna("") != ""
    several = frame[named & frame.duplicated("_trip", keep=False)]
    if several.empty:
        return frame
    others = frame.drop(several.index)
    joined = []
    for _, rows in several.groupby("_trip"):
        joined += [_joined(parts, others) for parts in _runs(rows.to_dict("records"))]
    tally.skipped += Counter({JOINED: len(several) - len(joined)})
    return pd.concat([others, pd.DataFrame(joined).astype(frame.dtypes)], ignore_index=True)


def _runs(rows: list[Row]) -> list[list[Row]]:
    """A trip that runs by frequency has the same id on every run."""
    runs: list[list[Row]] = []
    for row in rows:
        if run := next((run for run in runs if _belongs(row, run)), None):
            run.append(row)
        else:
            runs.append([row])
    return runs


def _belongs(row: Row, run: list[Row]) -> bool:
    same_origin = [part for part in run if part["origin"] == row["origin"]]
    if any(part["_added"] != row["_added"] for part in same_origin):
        return False  # a second bus over the same way
    if any(row["start"] == part["start"] or row["end"] == part["end"] for part in run):
        return True
    goes_on = row["origin"] == run[-1]["destination"] and not same_origin
    return goes_on and row["start"] <= run[-1]["end"] + _LONGEST_DWELL


def _joined(parts: list[Row], others: pd.DataFrame) -> Row:
    if len(parts) == 1:
        return parts[0]
    reached = {part["destination"] for part in parts}
    first = min(
        parts,
        # Parts of a loop each begin where another ends; the terminus is where other trips begin.
        key=lambda p: (
            p["start"],
            p["origin"] in reached,
            -(others["origin"] == p["origin"]).sum(),
        ),
    )
    onward = {part["origin"] for part in parts} - {first["origin"]}
    last = min(
        parts,
        key=lambda p: (-p["end"], p["destination"] in onward, p["origin"] not in onward,
                       *_doubts(p, others)),
    )  # fmt: skip
    left = list(_seen(parts, "start", "departure_delay"))
    began = _seen([p for p in parts if p["origin"] == first["origin"]], "start", "departure_delay")
    ends = [part for part in parts if part["destination"] == last["destination"]]
    arrived = max(_seen(ends, "end", "arrival_delay"), default=np.nan)
    if arrived < max(left, default=-np.inf):  # a part set out after it, so that was not the end
        arrived = np.nan
    # The vehicle that ends the trip carries its delay on.
    whole = last | {
        name: first[name] for name in ("start", "start_offset", "origin") if name in first
    }
    return whole | {
        "_added": all(part["_added"] for part in parts),
        "departure_delay": min(began, default=np.nan) - first["start"],
        "arrival_delay": arrived - last["end"],
    }


def _seen(parts: list[Row], due: str, delay: str) -> Iterator[float]:
    return (part[due] + part[delay] for part in parts if np.isfinite(part[delay]))


def _doubts(part: Row, others: pd.DataFrame) -> tuple[bool, bool, float]:
    """Against this part's vehicle having ended the trip: unknown, busy, or slow to go on."""
    own = others[others["current_vehicle"] == part["current_vehicle"]]
    busy = (own["start"] < part["end"]) & (own["end"] > part["start"])
    later = own["start"][own["start"] >= part["end"]]
    return not part["current_vehicle"], bool(busy.any()), min(later, default=np.inf)
