"""Write a feed again, with the rows of some files edited and the bytes of the others kept."""

import csv
import datetime
import io
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from stovsp.sources.files.reader import EmptyTableError, Form, clean, from_header, reading_errors
from stovsp.sources.files.table import check_tables
from stovsp.sources.files.writer import atomic
from stovsp.sources.gtfs.feed import Feed

Row = dict[str, str]
Edit = Callable[[Iterator[Row]], Iterable[Row]]
Edits = dict[str, tuple[tuple[str, ...], Edit]]  # by file: the columns it must have, and its edit


def read_id(cell: str) -> str:
    """As the importer reads it, where a stray byte is replaced and not kept."""
    return clean(cell.encode(errors="surrogateescape").decode(errors="replace"))


def date_text(ordinal: int) -> str:
    return f"{datetime.date.fromordinal(ordinal):%Y%m%d}"


def time_text(minutes: float) -> str:
    seconds = round(60 * minutes)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def write_feed(feed: Feed, out: Path, edits: Edits) -> None:
    edited = {feed.member(name) or f"{name}.txt": name for name in edits}
    with atomic(out) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in {**feed.members, **edited}:
            entry = zipfile.ZipInfo(member)  # with no date, so the same input gives the same bytes
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = 0o644 << 16
            with (
                reading_errors(f"{feed.path}/{member}", feed.reading.encoding),
                feed.members.get(member, io.BytesIO)() as source,
                archive.open(entry, "w") as target,
            ):
                if name := edited.get(member):
                    _rewrite(feed, name, source, target, *edits[name])
                else:
                    shutil.copyfileobj(source, target)


def _rewrite(
    feed: Feed, name: str, source: IO[bytes], target: IO[bytes], needed: tuple[str, ...], edit: Edit
) -> None:
    """Rows are found as the importer finds them, and written as the reference asks."""
    # Bytes that do not fit the encoding go out as they came in.
    old, new = (
        io.TextIOWrapper(stream, feed.reading.encoding, "surrogateescape", newline="")
        for stream in (source, target)
    )
    form = feed.form(name) if feed.member(name) else Form(needed)
    faults: list[str] = []
    try:
        rows = from_header(old, f"{feed.path}/{name}.txt", [form], feed.reading, faults)[0]
    except EmptyTableError:
        rows = iter([[]])
    top = next(rows)
    names = zip(form.names(top, feed.reading), top, strict=True)
    header = [ours or theirs.strip() for ours, theirs in names]
    # Columns that are not ours may share a name, or have none.
    keys = [f"{column}\n{i}" if column in header[:i] else column for i, column in enumerate(header)]
    added = [column for column in needed if column not in header]
    csv.writer(new).writerow([*header, *added])
    blank = dict.fromkeys(keys, "")
    csv.DictWriter(new, [*keys, *added]).writerows(
        edit(blank | dict(zip(keys, row, strict=False)) for row in rows if any(row))
    )
    new.detach()
    check_tables(faults=faults)
