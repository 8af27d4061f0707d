"""A table of text cells that knows its file and rows, and gathers what is wrong with them."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from stovsp.errors import InputError, nearest

log = logging.getLogger(__name__)

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "null"})
_YES = frozenset({"yes", "y", "true", "x", "1", "1.0"})
_NO = MISSING | {"no", "n", "false", "0", "0.0"}
_SHOWN = 10  # rows named for each kind of fault
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True)
class Reading:
    """How to read users' tables. `columns` maps our name for a column to the file's.

    Several tables share it, so it gathers their `headers`, and which of `columns` were `found`.
    Each table that it has `seen` is there as its name and its header.
    """

    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    headers: set[str] = field(default_factory=set, compare=False)
    found: set[str] = field(default_factory=set, compare=False)
    seen: set[tuple[str, ...]] = field(default_factory=set, compare=False)

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order {self.date_order}: should be dmy or mdy")

    def check_columns(self) -> None:
        """Once all is read, one of `columns` that no table had is a slip."""
        for ours, theirs in self.columns.items():
            if ours not in self.found:
                fault = (
                    f"no table that has the column {theirs!r} takes one named {ours!r}"
                    if theirs.casefold() in map(str.casefold, self.headers)
                    else f"there is no column {theirs!r}{nearest(theirs, self.headers)}"
                )
                raise InputError(f"--column {ours}={theirs}: {fault}")


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` are numbered as a spreadsheet shows them. A faulty cell is noted and read as NaN."""

    name: str
    cells: dict[str, np.ndarray]
    rows: np.ndarray
    separator: str = ","
    faults: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def __getitem__(self, column: str) -> np.ndarray:
        """An absent column is blank."""
        return self.cells[column] if column in self else np.full(len(self), "", dtype=object)

    def where(self, keep: np.ndarray) -> "Table":
        cells = {column: values[keep] for column, values in self.cells.items()}
        return Table(self.name, cells, self.rows[keep], self.separator, self.faults)

    def cite(self, i: int, column: str) -> str:
        return f"{self.name}, row {self.rows[i]}: {column} {self[column][i][:60]!r}"

    def fault(self, bad: np.ndarray, column: str, reason: str | Callable[[int], str]) -> None:
        found = np.flatnonzero(bad)
        for i in found[:_SHOWN]:
            self.faults.append(
                f"{self.cite(i, column)} {reason(i) if callable(reason) else reason}"
            )
        if len(found) > _SHOWN:
            self.faults.append(f"{self.name}: and {len(found) - _SHOWN:,} more rows like that")

    def filled(self, column: str) -> np.ndarray:
        self.fault(self[column] == "", column, "is empty")
        return self[column]

    def needs_rows(self, what: str) -> None:
        if not len(self):
            self.faults.append(f"{self.name}: has a header but no {what}")

    def unique(self, *columns: str) -> None:
        first = first_alike(*(self[column] for column in columns))

        def earlier(i: int) -> str:
            rest = "".join(f"with {c} {self[c][i]!r} " for c in columns[1:])
            return f"{rest}is already in row {self.rows[first[i]]}"

        self.fault((first < np.arange(len(self))) & (self[columns[0]] != ""), columns[0], earlier)

    def lookup(self, key: str, column: str) -> dict[str, str]:
        """The cells of `column` by those of `key`. Of rows with the same key, the last holds."""
        return dict(zip(self[key], self[column], strict=True))

    def convert(self, column: str, read: Callable[[str], Any], dtype: Any = float) -> np.ndarray:
        """`read` of every cell, called once for each distinct text."""
        codes, texts = pd.factorize(self[column])
        return np.array([read(text) for text in texts], dtype=dtype)[codes]

    def among(self, column: str, texts: Container[str]) -> np.ndarray:
        return self.convert(column, texts.__contains__, bool)

    def blank(self, column: str) -> np.ndarray:
        return self.convert(column, lambda text: text.casefold() in MISSING, bool)

    def flags(self, column: str, checked: bool = True) -> np.ndarray:
        """Where a cell says yes. If `checked`, one that is not yes, no or blank is a fault."""
        words = self.convert(column, str.casefold, object)
        if checked:
            self.fault(~np.isin(words, [*_YES, *_NO]), column, "should be yes, no or blank")
        return np.isin(words, [*_YES])

    def floats(self, column: str) -> np.ndarray:
        """NaN where a cell is no finite number. Decimal commas are read as such."""
        try:
            values = self[column].astype(float)
        except ValueError:
            commas = [text for text in set(self[column]) if re.fullmatch(r"[-+−]?\d*,\d+", text)]
            decimal = self.separator == ";" or not all(map(_GROUPED.fullmatch, commas))
            # 1,234 with no other comma to tell by, or 1.234 beside decimal commas.
            doubtful = ("." if decimal else ",") if commas else None
            self.fault(
                self.convert(
                    column, lambda t: (m := _GROUPED.fullmatch(t)) and m[1] == doubtful, bool
                ),
                column,
                "may hold a decimal mark or a thousands separator; "
                "write one decimal mark, no other",
            )
            values = self.convert(column, _number)
        return np.where(np.isfinite(values), values, np.nan)

    def numbers(
        self,
        column: str,
        low: float,
        high: float,
        optional: bool = False,
        about: Callable[[int], str] = lambda i: "",
    ) -> np.ndarray:
        values = self.floats(column)
        unread = np.isnan(values) & ~(self.blank(column) if optional else False)
        self.fault(unread, column, lambda i: f"is not a finite number{about(i)}")
        outside = (values < low) | (values > high)
        self.fault(outside, column, lambda i: f"should be from {low:g} to {high:g}{about(i)}")
        return values


def check_tables(*tables: Table, faults: Iterable[str] = ()) -> None:
    """Raises any `faults` and those of the tables, all together."""
    if found := dict.fromkeys(chain(faults, *(table.faults for table in tables))):
        raise InputError("\n".join(found))


def first_alike(*columns: np.ndarray) -> np.ndarray:
    """For each row, the first that has the same cells in all of `columns`."""
    rows = pd.Series(np.arange(len(columns[0])))
    return rows.groupby(list(columns), sort=False).transform("first").to_numpy()


def warn_of_alike(source: str, what: str, names: Iterable[str]) -> None:
    """Of names that are probably meant to be one."""
    narrow = {name: unicodedata.normalize("NFKC", name) for name in names}
    plain = {name: "".join(each.split()).casefold() for name, each in narrow.items()}
    count = Counter(plain.values())
    if alike := sorted((key, name) for name, key in plain.items() if count[key] > 1):
        wide = any(narrow[name] != name for _, name in alike)
        how = "case, spaces or the form of a character" if wide else "case or spaces"
        log.warning(
            "%s: these %s differ only in %s, and are kept apart: %s",
            *(source, what, how, ", ".join(repr(name) for _, name in alike[:8])),
        )


def _number(text: str) -> float:
    text = re.sub(r"(?<=\d)[ \u00a0\u202f'](?=\d{3})", "", text.replace("−", "-"))
    if "," in text and "." in text:  # whichever comes first groups the thousands
        text = text.replace(min(",.", key=text.index), "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan
