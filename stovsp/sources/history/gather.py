"""Sort the files of an import by kind, and bring those of buses to a row for each trip."""

import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stovsp.errors import InputError
from stovsp.sources.files.reader import Form, read_one_of, read_table, reading_errors
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.history import tides, visits
from stovsp.sources.history.planned import BY_BLOCK, Planned
from stovsp.sources.history.realtime import realtime_tables
from stovsp.sources.history.snapshots import TARS, message_type

log = logging.getLogger(__name__)

_TABLE = r".*\.(csv|tsv|txt|xls[xm]?|ods)(\.gz|\.zip)?"
_SNAPSHOT = r".*\.(pb|pbf|bin|protobuf|gtfsrt)(\.gz)?"
_NAMED = 20  # damaged files in the log


def history_tables(
    paths: Sequence[Path],
    forms: Sequence[Form],
    reading: Reading,
    planned: Planned | None,
    context: Sequence[str],
    tally: Tally,
) -> Iterator[tuple[Table, Form]]:
    """Each table with its form, which is one of `forms`. The first of those is for bus trips."""
    found = {path: _tides_files(path) for path in paths if path.is_dir()}
    archives = [p for p in paths if not found.get(p) and _is_archive(p, planned is not None)]
    files = [file for p in paths if p not in archives for file in found.get(p, [p])]
    kinds = {file: _kind(file, reading) for file in files}
    joined = planned is not None or visits.FORM in kinds.values()
    if archives or joined:
        tally.unit = "trips"
    performed = []
    parts = []
    columns = set[str]()
    for file in files:
        if not (joined and kinds[file]):
            table, form = read_one_of(file, forms, reading)
            yield (_at_terminals(table, planned) if form is forms[0] else table), form
            continue
        form = visits.FORM if kinds[file] is visits.FORM else tides.FORM
        table = read_table(file, replace(form, optional=(*form.optional, *context)), reading)
        columns |= set(table.cells)
        if form is visits.FORM:
            parts.append(visits.visit_rows(table, reading, context, tally))
        else:
            performed.append(table)
    if (columns or archives) and (lacking := [name for name in context if name not in columns]):
        raise InputError(f"--keep {lacking[0]}: these records have no such column")
    for table in tides.tides_tables(performed, parts, planned, reading, context, tally):
        yield _at_terminals(table, planned), forms[0]
    if archives:
        message_type()
        if planned is None:
            raise InputError(
                f"{archives[0]}: is taken for an archive of GTFS-Realtime trip updates, which "
                "needs its GTFS feed. Give that with --feed"
            )
        for table in realtime_tables(archives, planned, tally):
            yield _at_terminals(table, planned), forms[0]
    _warn(tally)


def _tides_files(folder: Path) -> list[Path]:
    name = re.compile(rf"(?i)(?!\.).*(stop.?visits|trips.?performed){_TABLE}")
    with reading_errors(folder):
        return sorted(path for path in folder.iterdir() if name.fullmatch(path.name))


def _is_archive(path: Path, with_feed: bool) -> bool:
    name = path.name.lower()
    if name.endswith(".zip") and path.is_file():
        with suppress(OSError, zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(path) as z:
            inside = [each.lower() for each in z.namelist()]
            if with_feed:
                return not any(each.endswith(".csv") for each in inside)
            return any(re.fullmatch(_SNAPSHOT, each) for each in inside)
    if path.is_dir() or not path.is_file():
        return path.is_dir()
    known = name.endswith(TARS) or re.fullmatch(_SNAPSHOT, name)
    return bool(known or (with_feed and not re.fullmatch(_TABLE, name)))


def _kind(path: Path, reading: Reading) -> Form | None:
    """Which TIDES table a file's header shows it to be, if any. A pipe can be read only once."""
    kinds = (visits.FORM, tides.FORM)
    headers = [replace(form, most_rows=0) for form in kinds]
    with suppress(InputError):
        if path.is_file():
            return kinds[headers.index(read_one_of(path, headers, reading)[1])]
    return None


def _at_terminals(table: Table, planned: Planned | None) -> Table:
    if planned is None:
        return table
    ends = {column: planned.at_terminals(table[column]) for column in ("origin", "destination")}
    return replace(table, cells=table.cells | ends)


def _warn(tally: Tally) -> None:
    for line in tally.damaged[:_NAMED]:
        log.warning("skipped %s", line)
    if len(tally.damaged) > _NAMED:
        log.warning("and %d more damaged files, which --json names", len(tally.damaged) - _NAMED)
    if tally.notes[BY_BLOCK]:
        log.warning(
            "%d trip(s) have no vehicle id, so their blocks stand in for vehicles. Delay that "
            "passes from one block to the next is not seen",
            tally.notes[BY_BLOCK],
        )
