"""Split delimited text into rows, and tell of any whose cells may lie under the wrong header."""

import csv
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _csv import Reader

log = logging.getLogger(__name__)

_SAMPLE = 1000  # rows that show how many cells the file's rows usually have
_SHOWN = 10
_END = "\0end"  # a last line, which a quote that is never closed takes in


def split(lines: Iterable[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def checked_rows(
    lines: Iterable[str], separator: str, name: str, first: int, faults: list[str]
) -> Iterator[list[str]]:
    """The header, which is row `first`, and the rows below it. Broken ones are added to `faults`.

    A row that may only lack blank cells at its end, or have some to spare, gets a warning.
    """
    rows = _unfused(lines, separator, name, first, faults)
    header, *sample = list(islice(rows, _SAMPLE)) or [[]]
    width = len(header)
    filled = [row for row in sample if any(row)]
    if (
        len(filled) > 1
        and len({len(row) for row in filled}) == 1
        and any(_spills(row, width) for row in filled)
    ):
        width = len(filled[0])  # it is the header that lacks a name, perhaps
    yield header + [""] * (width - len(header))
    odd_rows = 0
    for number, row in enumerate(chain(sample, rows), start=first + 1):
        if len(row) != len(header) and "".join(row).strip():
            if not odd_rows:
                first_odd = number, len(row)
            odd_rows += 1
            if _spills(row, width) and len(faults) < _SHOWN:
                faults.append(
                    f"{name}, row {number}: {len(row)} cells under {len(header)} headers, the last "
                    f"being {row[-1][:60]!r}. Is there a {separator!r} in an unquoted cell?"
                )
        yield row
    if odd_rows and not faults:
        log.warning(
            "%s, row %d: %d cells under %d headers (%d such row(s)). They are read from the left, "
            "so look for a %r too many or too few",
            *(name, *first_odd, len(header), odd_rows, separator),
        )


def _spills(row: list[str], width: int) -> bool:
    return bool("".join(row[width:]).strip())


def _unfused(
    lines: Iterable[str], separator: str, name: str, number: int, faults: list[str]
) -> Iterator[list[str]]:
    """Stops at a stray quote mark, which would make one cell of the rows up to the next mark.

    A cell may hold a line break, so long as its row is whole and its lines do not look like rows.
    """
    reader = split(chain(lines, [_END]), separator)
    line = width = 0
    with suppress(csv.Error):  # the cell outgrew the library's limit
        for row in reader:
            width = width or len(row)
            if row == [_END]:
                return
            if reader.line_num > line + 1:
                parts = separator.join(row).splitlines()
                whole = sum(part.count(separator) >= width - 1 for part in parts)
                if whole > 1 or len(row) < width or _spills(row, width) or _END in row[-1]:
                    break
            number += 1
            line = reader.line_num
            yield row
    faults.append(f'{name}, row {number}: a cell runs on too far. Is a quote mark (") left open?')
