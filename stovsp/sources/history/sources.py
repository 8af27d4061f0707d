"""Sort what an import is given into tables and archives of snapshots."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from stovsp.guard import claim
from stovsp.sources.files.reader import Form, open_archive, read_frame, read_one_of, read_stream
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.history.snapshots import TARS, is_hidden

Records: TypeAlias = Path | pd.DataFrame

_TABLE = re.compile(r"(?i).*\.(csv|tsv|txt|xls[xm]?|ods)(\.gz|\.zip)?")
_TEXT = re.compile(r"(?i).*\.(csv|tsv|txt)")
_SNAPSHOT = re.compile(r"(?i).*\.(pb|pbf|bin|protobuf|gtfsrt)(\.gz)?")
_NOTE = re.compile(r"(?i)(.*/)?(readme|licen[cs]e).*|.*\.(md|json|html?|pdf|log)")
_TIDES = re.compile(r"(?i)stop.?visits|trips.?performed")


@dataclass(frozen=True)
class Source:
    """A table, to be `read` as one of some forms. A pipe can be read only `once`."""

    read: Callable[[Sequence[Form], Reading], tuple[Table, Form]]
    once: bool = False


def name_of(records: Records) -> str:
    return str(records) if isinstance(records, Path) else "the history frame"


def sorted_out(given: Sequence[Records], with_feed: bool) -> tuple[list[Source], list[Path]]:
    """The tables, and the archives. Snapshots often have no suffix, but always need a feed."""
    tables: list[Source] = []
    archives: list[Path] = []
    for each in given:
        if isinstance(each, pd.DataFrame):
            name = name_of(each) + f" {len(tables) + 1}" * (len(given) > 1)
            # A notebook often has the date or the trip as the index.
            levels = [level for level in each.index.names if level and level not in each]
            tables.append(Source(partial(read_frame, each.reset_index(levels), name)))
        elif found := _tables_in(each, with_feed):
            tables += found
        else:
            archives.append(each)
    return tables, archives


def _tables_in(path: Path, with_feed: bool) -> list[Source]:
    """An archive has none."""
    if path.is_dir():
        return [_file(path / name) for name in _tables_of_folder(path)]
    if names := _zipped(path):
        tables = _of_tides(names, _TEXT)
        if len(tables) > 1 or (tables and len(names) > 1):
            return [Source(partial(_read_member, path, name)) for name in tables]
        if any(_is_snapshot(name, with_feed) for name in names):
            return []
        tables = [name for name in names if name.lower().endswith(".csv")]
        if len(tables) > 1:
            return [Source(partial(_read_member, path, name)) for name in tables]
    elif path.is_file() and _is_snapshot(path.name, with_feed):
        return []
    return [_file(path)]


def _file(path: Path) -> Source:
    return Source(partial(read_one_of, path), once=not path.is_file())


def _tables_of_folder(folder: Path) -> list[str]:
    """Those of TIDES, if it has any. Any others count only where it has no snapshots."""
    tables, snapshots = [], False
    for name in _files_in(folder):
        inside = _zipped(folder / name) if name.lower().endswith(".zip") else []
        # Without a feed too, or the index of such an archive would be taken for the records.
        if any(_is_snapshot(each, with_feed=True) for each in inside or [name]):
            snapshots = True
        elif (inside or _TABLE.fullmatch(name)) and not _NOTE.fullmatch(name):
            tables.append(name)
    return _of_tides(tables, _TABLE) or ([] if snapshots else sorted(tables))


def _files_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(name)]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        yield from (prefix + name for name in files if not is_hidden(name))


def _of_tides(names: Iterable[str], suffixes: re.Pattern[str]) -> list[str]:
    """The tables that are named for one of TIDES, or lie in a folder that is.

    Only the least deep count, so that a folder of old copies is not read beside them.
    """
    depths = {
        name: named.index(True)
        for name in names
        if suffixes.fullmatch(name)
        and True in (named := [bool(_TIDES.search(part)) for part in name.split("/")])
    }
    least = min(depths.values(), default=0)
    return sorted(name for name, depth in depths.items() if depth == least)


def _zipped(path: Path) -> list[str]:
    """The files in a zip. The table reader says what is wrong with one that cannot be opened."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with suppress(OSError, zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(path) as z:
            return sorted(n for n in z.namelist() if not (n.endswith("/") or is_hidden(n)))
    return []


def _is_snapshot(name: str, with_feed: bool) -> bool:
    if name.lower().endswith(TARS) or _SNAPSHOT.fullmatch(name):
        return True
    return with_feed and not (_TABLE.fullmatch(name) or _NOTE.fullmatch(name))


def _read_member(
    path: Path, name: str, forms: Sequence[Form], reading: Reading
) -> tuple[Table, Form]:
    claim(path, to_write=False)
    with open_archive(path) as archive:
        return read_stream(partial(archive.open, name), f"{path}/{name}", forms, reading)
