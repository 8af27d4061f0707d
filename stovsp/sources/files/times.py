"""Times of day, dates and timestamps, in their usual spellings."""

import datetime
import re
from dataclasses import dataclass

import numpy as np

from stovsp.errors import InputError
from stovsp.problem.sizes import MAX_MINUTES
from stovsp.sources.files.table import Table

DAY = 1440
_SERIALS = range(30_000, 70_000)  # a spreadsheet's numbers for the dates from 1982 to 2091
_SERIAL_ZERO = datetime.date(1899, 12, 30).toordinal()
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    r"(?:(\d{4})(\d\d)(\d\d)|(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ])\s*"
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4}))(?:$|t|,?\s+)"
)
_CLOCK = re.compile(
    r"(-?)(\d{1,4})(?:(?:[:h]|\.(?=\d\d\s*[ap]))([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?)?"
    r"\s*(?:([ap])\.?\s?m?\.?)?\s*(z|utc|[-+]\d\d(?::?\d\d)?)?"
)


@dataclass(frozen=True, eq=False)
class Moments:
    """`minutes` after midnight; where a cell gives them, its `date` (an ordinal) and UTC `offset`.

    What a cell lacks is NaN.
    """

    minutes: np.ndarray
    date: np.ndarray
    offset: np.ndarray

    def since(self, date: np.ndarray | float) -> np.ndarray:
        """Minutes on the wall clock since midnight of `date`."""
        return self.minutes + DAY * np.nan_to_num(self.date - date)


def read_times(
    table: Table, columns: tuple[str, ...], unit: str | None, order: str | None, deciding: int = 2
) -> list[Moments]:
    """Whether plain numbers are ambiguous goes by the first `deciding` columns alone."""
    numbers = [table.floats(column) for column in columns]
    if unit is None and len(table):
        _refuse_ambiguous(table, np.concatenate(numbers[:deciding]), columns[:deciding])
    moments = []
    for column, plain in zip(columns, numbers, strict=True):
        if unit == "hhmm":
            plain = np.where(_like_hhmm(plain), plain // 100 * 60 + plain % 100, np.nan)
        clock = table.convert(column, _clock).reshape(-1, 2)
        minutes = np.where(np.isnan(plain), clock[:, 0], plain)
        dates = read_dates(table, column, order)
        date_alone = np.isnan(minutes) & table.convert(column, _is_date, bool)
        minutes = np.where(date_alone & np.isfinite(dates), 0, minutes)
        minutes[np.abs(minutes) > MAX_MINUTES] = np.nan
        moments.append(Moments(minutes, dates, clock[:, 1]))
    return moments


def _like_hhmm(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values < 4800) & (values % 1 == 0) & (values % 100 < 60)


def _refuse_ambiguous(table: Table, values: np.ndarray, columns: tuple[str, ...]) -> None:
    read = values[np.concatenate([~table.blank(name) for name in columns])]
    mixed = np.isnan(read).any()
    read = read[np.isfinite(read)]
    if not len(read):
        return
    if not mixed and _like_hhmm(read).all() and read.max() >= 100:
        doubt = "be minutes or HHMM. Set time_unit (--time-unit) to minutes or hhmm"
    elif read.min() >= _SERIALS.start and read.max() < _SERIALS.stop:
        doubt = (
            "be minutes or a spreadsheet's serial for a date and time. Format the cells as times, "
            "or set time_unit (--time-unit) to minutes"
        )
    elif read.min() >= 0 and read.max() < (2 if mixed else 30) and (read % 1).any():
        doubt = (
            "be minutes, hours or a spreadsheet's fraction of a day. Write times as H:MM, or set "
            "time_unit (--time-unit) to minutes"
        )
    else:
        return
    starts = values[: len(table)]
    side, row = divmod(
        int(np.nanargmax(starts if np.isfinite(starts).any() else values)), len(table)
    )
    raise InputError(f"{table.cite(row, columns[side])} may {doubt}")


def _is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text.lower())) and not text.isdigit()


def clock_minutes(text: str) -> float:
    return _clock(text)[0]


def _clock(text: str) -> tuple[float, float]:
    text = text.lower().replace("−", "-")
    date = _DATE.match(text)
    match = _CLOCK.fullmatch(text[date.end() :] if date else text)
    if not match or not (match[3] or match[5]):
        return np.nan, np.nan
    sign, hours, minutes, seconds, half, zone = match.groups()
    hour = int(hours)
    if half:
        if hour > 12:
            return np.nan, np.nan
        hour = hour % 12 + 12 * (half == "p")
    value = hour * 60 + int(minutes or 0) + float((seconds or "0").replace(",", ".")) / 60
    offset = np.nan if zone is None else 0.0
    if zone and zone[0] in "+-":
        offset = int(zone[0] + "1") * (int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0))
    return -value if sign else value, offset


def read_dates(table: Table, column: str, order: str | None) -> np.ndarray:
    """Ordinals, NaN where a cell has no date. The whole column must settle day or month first."""
    if order:
        return table.convert(column, lambda text: date_ordinal(text, order))
    dmy, mdy = (table.convert(column, lambda t, o=o: date_ordinal(t, o)) for o in ("dmy", "mdy"))  # type: ignore[misc]
    only_dmy = (np.isnan(mdy) > np.isnan(dmy)).any()
    only_mdy = (np.isnan(dmy) > np.isnan(mdy)).any()
    differ = np.abs(dmy - mdy) > 0
    if only_dmy == only_mdy and differ.any():
        raise InputError(
            f"{table.cite(int(differ.argmax()), column)} may have the day or the month first. "
            "Give --date-order dmy or mdy"
        )
    return mdy if only_mdy else dmy


def service_dates(table: Table, column: str, order: str | None) -> np.ndarray:
    """As `read_dates`, for a column of dates alone, where 46083 is a spreadsheet's serial."""
    serial = table.convert(column, lambda t: t[:5] if re.fullmatch(r"\d{5}([.,]0*)?", t) else "nan")
    known = (serial >= _SERIALS.start) & (serial < _SERIALS.stop)
    return np.where(known, serial + _SERIAL_ZERO, read_dates(table, column, order))


def date_ordinal(text: str, order: str) -> float:
    if not (match := _DATE.match(text.lower())):
        return np.nan
    year, month, day, a, mark, b, c = match.groups()
    if not year:
        if len(a) == 4 and a.isdigit():
            year, month, day = a, b, c
        elif a.isalpha() or (b.isdigit() and order == "mdy" and mark != "."):
            month, day, year = a, b, c
        else:
            day, month, year = a, b, c
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        return datetime.date(int(year) + 2000 * (len(year) <= 2), number, int(day)).toordinal()
    except ValueError:
        return np.nan


def parse_date(text: str, source: str, order: str | None = None) -> datetime.date:
    found = {date_ordinal(text.strip(), each) for each in ([order] if order else ["dmy", "mdy"])}
    dates = [datetime.date.fromordinal(int(ordinal)) for ordinal in found if np.isfinite(ordinal)]
    if len(dates) != 1:
        fault = "may have the day or the month first" if dates else "is not a date"
        raise InputError(f"{source}: date {text!r} {fault}; write it as YYYY-MM-DD")
    return dates[0]


def nearest_wrap(minutes: np.ndarray) -> np.ndarray:
    """A difference of two clock readings, taken to be within half a day."""
    return (minutes + DAY / 2) % DAY - DAY / 2
