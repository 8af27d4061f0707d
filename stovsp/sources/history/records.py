"""What every kind of history is turned into, and the count of the rows left behind."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stovsp.sources.table import Table

# Beside these a record has the columns of a task. Delays are NaN where they were not observed.
RECORD_COLUMNS = ("date", "departure_delay", "arrival_delay")
LONGEST_DELAY = 3 * 1440  # minutes; a longer one is a slip in the date


@dataclass
class Tally:
    """Every row is either kept or counted under one reason, with the first such row as an example."""

    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def skip(self, table: Table, keep: np.ndarray, bad: np.ndarray, column: str, why: str) -> None:
        """Take the `bad` rows out of `keep`, in place."""
        bad = bad & keep
        if bad.any():
            self.skipped[why] += int(bad.sum())
            self.examples.setdefault(why, table.cite(int(bad.argmax()), column))
            keep &= ~bad

    def lines(self) -> list[str]:
        return [
            f"{count:,} {why}" + (f" (first: {self.examples[why]})" if why in self.examples else "")
            for why, count in self.skipped.items()
        ]


def records(keep: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series(values[keep], dtype=values.dtype) for name, values in columns.items()}
    )


def flagged(table: Table, column: str) -> np.ndarray:
    words = table.convert(column, lambda text: text.lower() in ("true", "yes", "y", "x"), bool)
    return words | (table.floats(column) > 0)


def text_or_blank(table: Table, column: str) -> np.ndarray:
    return np.where(table.blank(column), "", table[column])
