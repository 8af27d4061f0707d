"""Write files whole or not at all, and keep users' text from being run as a formula."""

import gc
import os
import re
import shutil
import sqlite3
import sys
import traceback
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from stovsp.errors import InputError
from stovsp.guard import claim
from stovsp.sources.files.day_tables import day_role

PAGES = "pages"  # in the `attrs` of a sheet: the rows that each head a printed page
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?$)'*[=+\-@]")  # a negative number is no formula
_LOCKED = "cannot be replaced. If it is open in another program, such as Excel, close it"
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]")  # which XML cannot hold as they are


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, for a file that takes its place on success."""
    with scratch_beside(path) as scratch:
        _refuse_a_name_that_is_read(path)
        yield scratch
        try:
            os.replace(scratch, path)
        except PermissionError:  # Windows locks an open file, and the work must not be lost
            kept = scratch.rename(path.with_stem(f"{path.stem}-{scratch.name[1:9]}"))
            raise InputError(f"{path}: {_LOCKED}. The result is in {kept}") from None


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    claim(path, to_write=True)
    path = path.absolute()
    scratch = path.parent / f".{uuid.uuid4().hex[:8]}.{path.name}"
    new = [folder for folder in path.parents if not os.path.exists(folder)]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        if os.path.isdir(scratch):
            shutil.rmtree(scratch)
        elif os.path.exists(scratch):
            scratch.unlink()
        for folder in new:
            with suppress(OSError):  # as it is, once the output lies in it
                folder.rmdir()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_tables(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    """A workbook if `path` ends in .xlsx, and otherwise the first table as CSV."""
    with atomic(path) as scratch:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(scratch, sheets)
        else:
            write_csv(scratch, next(iter(sheets.values())))


def _refuse_a_name_that_is_read(path: Path) -> None:
    """The folder of a day or a feed is read by the names of its files, whoever reads it next."""
    role, suffix = day_role(path), path.suffix.lower()
    if not (role or suffix == ".txt") or not os.path.isdir(path.parent):
        return
    beside = list(path.parent.iterdir())
    roles = set(map(day_role, beside))
    # Beside loose tasks, vehicles.csv may well be an earlier schedule.
    replaces = "tasks" in roles and role != "vehicles" and path.exists()
    if role and ("day" in roles or replaces):
        whose = "day"
    elif not role and {"trips.txt", "stop_times.txt"} <= {each.name.lower() for each in beside}:
        whose = "feed"
    else:
        return
    raise InputError(
        f"{path}: is one of the inputs of the {whose} in that folder, or would become one. "
        "Name another file for the output"
    )


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """An apostrophe goes before text such as `=1+1`, and the reader takes it off again."""
    text = {
        column: frame[column].map({cell: _guarded(cell) for cell in frame[column].unique()})
        for column in frame.columns
        if not pd.api.types.is_numeric_dtype(frame[column])
    }
    frame.assign(**text).rename(columns=_guarded).to_csv(path, index=False, lineterminator="\n")


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.worksheets[0])
    for title, frame in sheets.items():
        sheet = book.create_sheet(title)
        for c, column in enumerate(frame.columns, start=1):
            values = [column, *frame[column].tolist()]
            for r, value in enumerate(values, start=1):
                cell = sheet.cell(r, c)
                if isinstance(value, str):
                    value = _guarded(value) if value[:1] == "'" else value
                    cell.value = _CONTROL.sub(lambda m: f"_x{ord(m[0]):04X}_", str(value))
                    cell.data_type = "s"
                elif not pd.isna(value):
                    cell.value = value
            top = sheet.cell(1, c)
            top.font = Font(bold=True)
            width = max(len(str(value)) for value in values[:200]) + 2
            sheet.column_dimensions[top.column_letter].width = min(width, 60)
        sheet.freeze_panes = "A2"
        if PAGES in frame.attrs:
            _paginate(sheet, frame.attrs[PAGES])
    try:
        book.save(path)
    except OSError as error:
        # openpyxl leaves its files open, and each would print the same error again as it closes.
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
        traceback.clear_frames(error.__traceback__)
        gc.collect()
        sys.unraisablehook = hook
        raise


def _paginate(sheet: Any, heads: list[int]) -> None:
    from openpyxl.styles import Font, PatternFill
    from openpyxl.worksheet.pagebreak import Break

    for head in heads:
        for column in range(1, len(sheet.column_dimensions) + 1):
            cell = sheet.cell(head + 2, column)
            cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="DDE8F0")
    for head in heads[1:]:
        sheet.row_breaks.append(Break(id=head + 1))
    sheet.print_title_rows = "1:1"
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.fitToHeight = 0


def check_writable(path: Path) -> None:
    """Fail now, and not after the work whose result belongs at `path`."""
    with scratch_beside(path) as scratch:
        _refuse_a_name_that_is_read(path)
        scratch.touch()
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file")
        check_unlocked(path)


def check_unlocked(path: Path) -> None:
    try:
        if path.is_file():
            path.open("r+b").close()
    except PermissionError:
        raise InputError(f"{path}: {_LOCKED}") from None


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Refuses a second long run into `folder`, whose results would replace those of the first.

    SQLite's lock works on every system, is not passed on to workers, and ends with its process.
    """
    new, path = not folder.exists(), folder / ".lock"
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            raise InputError(
                f"{folder}: another run is writing there. Wait for it, or choose another --out"
            ) from None
        try:
            yield
        except InputError:
            if new and list(folder.iterdir()) == [path]:  # a refused run leaves nothing behind
                lock.close()
                shutil.rmtree(folder, ignore_errors=True)
            raise
