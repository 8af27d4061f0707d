"""Importers go on past a bad row, and count it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stovsp.sources.files.table import Table


@dataclass
class Tally:
    """Rows counted by what was wrong with them, with the first of each kind as an example.

    `unit` is what `rows` counts. `notes` counts what is to be said of those that were not left out,
    and `damaged` names each file that was skipped, with the reason.
    `doubted` rows are kept, without an actual time that cannot be believed.
    """

    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    doubted: Counter[str] = field(default_factory=Counter)
    unit: str = "rows"
    notes: Counter[str] = field(default_factory=Counter)
    damaged: list[str] = field(default_factory=list)

    def add(self, why: str, example: str, count: int = 1) -> None:
        self.skipped[why] += count
        self.examples.setdefault(why, example)

    def count(self, table: Table, bad: np.ndarray, column: str, why: str) -> None:
        if bad.any():
            self.add(why, table.cite(int(bad.argmax()), column), int(bad.sum()))

    def lines(self, counts: Counter[str] | None = None) -> list[str]:
        return [
            f"{count:,} {why}" + (f" (first: {self.examples[why]})" if why in self.examples else "")
            for why, count in (self.skipped if counts is None else counts).items()
        ]


class RowFilter:
    """Marks which rows of a table are still `kept`, and tallies each under its first fault."""

    def __init__(self, table: Table, tally: Tally) -> None:
        self.table = table
        self.tally = tally
        self.kept = np.ones(len(table), dtype=bool)

    def skip(self, bad: np.ndarray, column: str, why: str) -> None:
        self.tally.count(self.table, bad & self.kept, column, why)
        self.kept &= ~bad

    def doubt(self, bad: np.ndarray, column: str, why: str) -> None:
        if (bad := bad & self.kept).any():
            self.tally.doubted[why] += int(bad.sum())
            self.tally.examples.setdefault(why, self.table.cite(int(bad.argmax()), column))
