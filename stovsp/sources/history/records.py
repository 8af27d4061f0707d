"""What every kind of history is turned into."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stovsp.sources.files.clocks import utc_offsets
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import MISSING, Table
from stovsp.sources.files.tally import RowFilter

# Beside these a record has the columns of a task. Delays are NaN where they were not observed.
# A record may also have the `_trip` that it is all or part of, its `_mode` or `_carrier`, whether
# it was `_added` to the timetable, and whether it is an `_empty` run and so no task. A trip that
# makes no task is marked so too, and has the time at which it `_ended`. No kept column is named so.
RECORD_COLUMNS = (
    "date", "departure_delay", "arrival_delay", "_trip", "_mode", "_carrier", "_added", "_empty",
    "_ended",
)  # fmt: skip
UNDATED = 0
LONGEST_DELAY = 3 * 1440  # minutes; a longer one is a slip in the date
# The Bureau's older files have UNKNOW, with the first letter damaged in some years.
_NO_VEHICLE = re.compile(r"(?i).?nkno.{0,2}|none|unassigned|n?0{4,}|[-?]+")


def records(keep: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series(values[keep], dtype=values.dtype) for name, values in columns.items()}
    )


def local_offsets(
    rows: RowFilter, column: str, date: np.ndarray, minutes: np.ndarray
) -> np.ndarray:
    """Minutes ahead of UTC at each airport of `column`. A row with an unknown one is skipped."""
    found = np.full(len(date), np.nan)
    for ordinal in np.unique(date[rows.kept]):
        today = rows.kept & (date == ordinal)
        found[today] = utc_offsets(rows.table[column][today], minutes[today], ordinal, {})
    rows.skip(np.isnan(found), column, "unusable: unknown airport")
    return found


def marked(frame: pd.DataFrame, column: str) -> pd.Series:
    """Where a flag that only some kinds of record have is set."""
    return frame[column].eq(True) if column in frame else pd.Series(False, frame.index)


def flagged(table: Table, column: str) -> np.ndarray:
    words = table.convert(column, lambda text: text.lower() in ("true", "yes", "y", "x"), bool)
    return words | (table.floats(column) > 0)


def text_or_blank(table: Table, column: str) -> np.ndarray:
    return np.where(table.blank(column), "", table[column])


def vehicle_ids(table: Table, column: str) -> np.ndarray:
    """Blank where the cell only stands in for a vehicle that is not known."""
    return np.where(table.convert(column, is_no_vehicle, bool), "", table[column])


def is_no_vehicle(text: str) -> bool:
    return text.casefold() in MISSING or bool(_NO_VEHICLE.fullmatch(text))


def tides_cells(table: Table, form: Form, context: Sequence[str]) -> dict[str, np.ndarray]:
    """Every column of a TIDES `form`, blank where a value is missing, and those of `context`."""
    cells = {name: text_or_blank(table, name) for name in form.columns}
    cells |= {name: table[name] for name in context}
    return cells | {"vehicle": vehicle_ids(table, "vehicle")}
