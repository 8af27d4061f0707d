"""The one reader of tables: delimited text or workbooks, as people save them."""

import csv
import datetime
import gzip
import io
import logging
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.guard import claim
from stovsp.problem.sizes import MAX_DELAYS, MAX_UNPACKED_BYTES
from stovsp.problem.timetable import clock_text
from stovsp.sources.files.rows import checked_rows, split
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.unread import Slips, unread_in_words

log = logging.getLogger(__name__)

_HEADER_WITHIN = 50  # rows
_CHUNK = 20_000
_GUARDED = re.compile(r"'(?='*[=+\-@])")  # what `writer` puts before text that looks like a formula
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")  # how a workbook holds a control character


class EmptyTableError(InputError):
    """The file has not even a header."""


@dataclass(frozen=True)
class Form:
    """A kind of table. Headers match whatever their case, spaces and underscores."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    keep_others: bool = False
    # A warning names each column that is not read, apart from those `for_people`.
    for_people: tuple[str, ...] = ()
    # Where further columns are usual, it names only those that look like a slip for one of ours.
    slips_only: Slips | None = None
    most_rows: int = MAX_DELAYS  # 0 reads the header alone
    # For feeds, which are read as published: stray bytes are let through.
    lenient: bool = False
    # For long tables: picks the rows to keep of each part as it is read.
    keep_rows: Callable[[Table], np.ndarray] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.required, *self.optional

    def names(self, header: Sequence[str], reading: Reading) -> list[str | None]:
        """Our name for each column, or None for one that is not kept."""
        keys = [_key(cell) for cell in header]
        ours = {_key(name): name for name in self.columns}
        mapped = {
            _key(theirs): ours[_key(name)]
            for name, theirs in reading.columns.items()
            if _key(name) in ours and _key(theirs) in keys
        }
        for theirs, name in (*ours.items(), *self.aliases.items()):
            if _key(theirs) in keys and name not in mapped.values():
                mapped.setdefault(_key(theirs), name)
        return [
            mapped.get(key) or (plain_name(cell) if self.keep_others and key not in ours else None)
            for key, cell in zip(keys, header, strict=True)
        ]


@lru_cache(maxsize=4096)  # the search for a header asks for the same few, row after row
def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def plain_name(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_").casefold()


@contextmanager
def reading_errors(name: object, encoding: str = "utf-8") -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name}: is not {encoding} text. Name its encoding, such as --encoding latin-1, "
            "cp1252 or utf-16"
        ) from None
    except (OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, NotImplementedError) as e:
        raise InputError(f"{name}: cannot be read: {getattr(e, 'strerror', None) or e}") from None


def open_archive(path: Path) -> zipfile.ZipFile:
    with reading_errors(path):
        archive = zipfile.ZipFile(path)
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{path}: is locked with a password")
    return archive


def read_table(
    source: Path | pd.DataFrame, form: Form, reading: Reading, role: str = "table"
) -> Table:
    """A file or a frame. Having no name, a frame goes by its `role` in messages."""
    if isinstance(source, Path):
        return read_one_of(source, [form], reading)[0]
    return read_frame(source, f"the {role} frame", [form], reading)[0]


def read_frame(
    frame: pd.DataFrame, name: str, forms: Sequence[Form], reading: Reading
) -> tuple[Table, Form]:
    header = [str(column) for column in frame.columns]
    _, _, form = _find_header(name, {",": [header]}, forms, reading)
    rows = ([_cell_text(cell) for cell in row] for row in frame.itertuples(index=False))
    return _collect(name, chain([header], rows), 0, form, reading, ","), form


def read_one_of(path: Path, forms: Sequence[Form], reading: Reading) -> tuple[Table, Form]:
    """The table in a text, .xlsx, .gz or .zip file, and which of `forms` it has."""
    claim(path, to_write=False)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods"):
        raise InputError(f"{path}: save it as .xlsx or .csv")
    if suffix in (".xlsx", ".xlsm"):
        return _read_workbook(path, forms, reading)
    if suffix == ".zip":
        with open_archive(path) as archive:
            names = archive.namelist()
            inside = [name for name in names if re.fullmatch(r"(?i)(?!__MACOSX).*\.csv", name)]
            if not inside and any(name.lower().endswith("stop_times.txt") for name in names):
                raise InputError(f"{path}: is a GTFS feed; make a day of it with `import gtfs`")
            if len(inside) != 1:
                raise InputError(f"{path}: should hold one .csv file, and holds {len(inside)}")
            return read_stream(lambda: archive.open(inside[0]), str(path), forms, reading)
    opener: Any = gzip.open if suffix == ".gz" else open
    return read_stream(lambda: opener(path, "rb"), str(path), forms, reading)


def read_stream(
    opener: Callable[[], IO[bytes]], name: str, forms: Sequence[Form], reading: Reading
) -> tuple[Table, Form]:
    try:
        "".encode(reading.encoding)
    except LookupError:
        raise InputError(f"--encoding {reading.encoding}: no such encoding") from None
    errors = "replace" if forms[0].lenient else "strict"
    with reading_errors(name, reading.encoding), opener() as stream:
        text = io.TextIOWrapper(stream, reading.encoding, errors, newline="")
        faults: list[str] = []
        rows, separator, at, form = from_header(text, name, forms, reading, faults)
        table = _collect(name, rows, at, form, reading, separator)
    table.faults[:0] = faults
    return table, form


def from_header(
    text: IO[str], name: str, forms: Sequence[Form], reading: Reading, faults: list[str]
) -> tuple[Iterator[list[str]], str, int, Form]:
    """The rows from the header on, their separator, the rows above them, and their form."""
    lines = _bounded(text, name)
    top = [line.removeprefix("\ufeff") for line in islice(lines, _HEADER_WITHIN)]
    splits = {mark: [next(split([line], mark), []) for line in top] for mark in ",;\t|"}
    separator, at, form = _find_header(name, splits, forms, reading)
    rows = checked_rows(chain(top[at:], lines), separator, name, at + 1, faults)
    return rows, separator, at, form


def _bounded(text: IO[str], name: str) -> Iterator[str]:
    """A gzip file does not say how large it unpacks, so count."""
    size = 0
    while block := text.read(1 << 20):
        block += text.readline(1 << 20)
        if (size := size + len(block)) > MAX_UNPACKED_BYTES:
            raise InputError(f"{name}: is longer than the limit of {MAX_UNPACKED_BYTES:,} bytes")
        yield from io.StringIO(block, newline="")


def _find_header(
    name: str, splits: Mapping[str, list[list[str]]], forms: Sequence[Form], reading: Reading
) -> tuple[str, int, Form]:
    """The way of splitting, the row and the form under which the required columns are there."""

    def share_found(way: str, at: int, form: Form) -> float:
        return len({*form.required} & {*form.names(splits[way][at], reading)}) / len(form.required)

    filled = [(way, at) for way, rows in splits.items() for at, row in enumerate(rows) if any(row)]
    if not filled:
        raise EmptyTableError(f"{name}: is empty")
    candidates = [(way, at, form) for way, at in filled for form in forms]
    way, at, form = max(candidates, key=lambda candidate: share_found(*candidate))
    if share_found(way, at, form) < 1:
        header = splits[way][at]
        missing = [column for column in form.required if column not in form.names(header, reading)]
        if any("\0" in cell for cell in header):
            raise UnicodeError
        sought = (f"{reading.columns[c]!r} for {c}" if c in reading.columns else c for c in missing)
        raise InputError(
            f"{name}, row {at + 1}: no column {', '.join(sought)} among "
            f"{', '.join(header)[:200]!r}. Name another with --column {missing[0]}=HEADER"
        )
    return way, at, form


def _collect(
    name: str, rows: Iterator[list[str]], at: int, form: Form, reading: Reading, separator: str
) -> Table:
    header = next(rows)
    names = {i: column for i, column in enumerate(form.names(header, reading)) if column}
    if twice := [column for column in names.values() if list(names.values()).count(column) > 1]:
        raise InputError(f"{name}, row {at + 1}: the column {twice[0]} is there twice")
    _warn_of_unread(name, header, form, reading)
    reading.headers.update(header)
    reading.found.update(
        ours
        for ours, theirs in reading.columns.items()
        for i, column in names.items()
        if (_key(ours), _key(theirs)) == (_key(column), _key(header[i]))
    )
    parts = [Table(name, {}, np.empty(0, int))]
    width = len(header)
    count = held = 0
    while form.most_rows and (chunk := list(islice(rows, _CHUNK))):
        for i, row in enumerate(chunk):
            if len(row) != width or row == header:
                chunk[i] = [""] * width if row == header else (row + [""] * width)[:width]
        count += len(chunk)
        cells = np.array(chunk, dtype=object)
        read = {}
        for i, column in names.items():
            codes, texts = pd.factorize(cells[:, i])
            read[column] = np.array([clean(text) for text in texts], dtype=object)[codes]
        part = Table(name, read, np.arange(count - len(chunk), count) + at + 2, separator)
        part = part.where(np.logical_or.reduce([values != "" for values in read.values()]))
        # Blank rows are not held, but a spreadsheet may save a million of them.
        if (held := held + len(part)) > form.most_rows or count > 2 * form.most_rows + 2**20:
            raise InputError(f"{name}: has more rows than the limit of {form.most_rows:,}")
        if form.keep_rows and len(part):
            part = part.where(form.keep_rows(part))
        parts.append(part)
    columns = {
        column: np.concatenate([part[column] for part in parts]) for column in names.values()
    }
    return Table(name, columns, np.concatenate([part.rows for part in parts]), separator)


def _warn_of_unread(name: str, header: list[str], form: Form, reading: Reading) -> None:
    if (name, *header) in reading.seen:  # a file may be read more than once
        return
    reading.seen.add((name, *header))
    names = form.names(header, reading)
    known = set(map(_key, (*form.columns, *form.aliases, *form.for_people)))
    unread = [
        cell.strip()
        for cell, ours in zip(header, names, strict=True)
        if ours not in form.columns and _key(cell) not in known
    ]
    lacking = [column for column in form.optional if column not in names]
    for words in unread_in_words(unread, lacking, form.columns, form.slips_only):
        log.warning("%s: %s", name, words)


def clean(text: str) -> str:
    """Cells that look the same are the same, however their accents and spaces are stored."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()
    return text[1:] if text[:1] == "'" and _GUARDED.match(text) else text


def _read_workbook(path: Path, forms: Sequence[Form], reading: Reading) -> tuple[Table, Form]:
    import openpyxl

    open_archive(path).close()
    try:
        with warnings.catch_warnings(), path.open("rb") as stream:
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            rows = {sheet.title: _sheet_rows(sheet) for sheet in sheets}
            tops = {title: list(islice(each, _HEADER_WITHIN)) for title, each in rows.items()}
            title, at, form = _find_header(str(path), tops, forms, reading)
            for other in (other for other in tops if other != title):
                with suppress(InputError):
                    _find_header(str(path), {other: tops[other]}, forms, reading)
                    log.warning(
                        "%s: the sheet %r is read, and the sheet %r is left out. To read that "
                        "one, save it as a file of its own",
                        *(path, title, other),
                    )
            if book[title].sheet_state != "visible":
                log.warning("%s: the table is read from the hidden sheet %r", path, title)
            body = chain(tops[title][at:], rows[title])
            return _collect(str(path), body, at, form, reading, "\t"), form
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can raise almost anything
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from None


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()
    for row in sheet.values:
        yield [_ESCAPED.sub(lambda code: chr(int(code[1], 16)), _cell_text(cell)) for cell in row]


def _cell_text(cell: object) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, datetime.datetime) and cell.year <= 1900:
        cell = cell - datetime.datetime(1899, 12, 31)  # how Excel holds 25:15 in a clock format
    if isinstance(cell, datetime.timedelta):
        return clock_text(cell.total_seconds() / 60)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
