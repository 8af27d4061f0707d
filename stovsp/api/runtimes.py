"""Running times and layovers that would meet an on-time target."""

import datetime
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stovsp.api.inputs import DaysLike, PathLike, RulesLike, as_days
from stovsp.errors import InputError
from stovsp.problem.timetable import clock_text
from stovsp.report.runtimes import words
from stovsp.sources.files.times import parse_date
from stovsp.sources.files.writer import write_tables, write_text
from stovsp.study.runtimes.review import Review, review
from stovsp.study.runtimes.trips import recorded_days


@dataclass(frozen=True, eq=False)
class RunningTimes:
    review: Review

    def __repr__(self) -> str:
        return f"RunningTimes({len(self.review.bands)} bands)"

    @property
    def summary(self) -> list[str]:
        return words.finding(self.review)

    @property
    def notes(self) -> list[str]:
        check, cost = self.review.check, self.review.cost
        notes = words.method_notes(self.review) + (words.check_notes(check) if check else [])
        return notes + (words.cost_notes(cost) if cost else [])

    def to_frame(self) -> pd.DataFrame:
        """A row for each route, direction, pair of ends and time band."""
        bands = words.in_order(self.review.bands)
        return bands.round(1).assign(
            **{edge: bands[edge].map(clock_text) for edge in ("from", "until")},
            on_time_today=bands["on_time_today"].round(3),
        )

    def to_dict(self) -> dict[str, Any]:
        found, table = self.review, self.to_frame()
        return {
            "on_time": found.target.share,
            "on_time_minutes": found.target.minutes,
            "summary": self.summary,
            "check": found.check and asdict(found.check) | {"start": str(found.check.start)},
            "cost": found.cost and asdict(found.cost),
            "bands": table.astype(object).where(table.notna(), None).to_dict("records"),
            "notes": self.notes,
        }

    def save(self, path: PathLike) -> None:
        """As a workbook if `path` ends in .xlsx, as a page if in .html, and otherwise as CSV."""
        if Path(path).suffix.lower() in (".html", ".htm"):
            from stovsp.report.runtimes.page import runtimes_page

            return write_text(Path(path), runtimes_page(self.review))
        found, sheets = self.review, {"running times": self.to_frame()}
        if found.check:
            header, rows = words.check_table(found.check, found.target)
            sheets["check"] = pd.DataFrame(rows, columns=header)
        if found.cost:
            sheets["cost"] = words.cost_frame(found.cost).round(1)
        notes = pd.DataFrame({"note": self.summary + self.notes})
        return write_tables(Path(path), sheets | {"notes": notes})


def runtimes(
    days: DaysLike,
    on_time: float = 0.9,
    *,
    check_from: datetime.date | str | None = None,
    only: str | None = None,
    rules: RulesLike = None,
) -> RunningTimes:
    """From `days` of history, advise a running time and layover by route, direction and time band.

    - `on_time`: the share of trips that should arrive within the rule `on_time_minutes`.
    - `check_from`: the first date on which advice from the earlier days is checked; by default
      the last third of the dates is. The advice that is returned comes from all the days.
    - `only`: "weekdays", "saturdays", "sundays" or "weekends".

    The result has `summary`, `notes`, `to_frame()`, `to_dict()` with the check and the cost in
    vehicles and paid hours, and `save(path)` as .csv, .xlsx or .html.
    """
    if not 0.5 <= on_time < 1:
        raise InputError(f"on_time = {on_time}: should be a share from 0.5 to below 1, such as 0.9")
    start = None if check_from is None else parse_date(str(check_from), "check_from")
    return RunningTimes(review(recorded_days(as_days(days, None, rules), only), on_time, start))
