"""Running times that put more trips on time, and those that an on-time target would need."""

import datetime
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stovsp.api.inputs import DayLike, DaysLike, PathLike, RulesLike, as_day, as_days, whose
from stovsp.errors import InputError
from stovsp.guard import FromFiles, guarded
from stovsp.problem.day import Day
from stovsp.problem.sizes import MAX_MINUTES
from stovsp.problem.timetable import clock_text
from stovsp.report.runtimes import fitted, words
from stovsp.sources.files.day_writer import write_days
from stovsp.sources.files.times import parse_date
from stovsp.sources.files.writer import write_tables, write_text
from stovsp.study.runtimes.advice import Target
from stovsp.study.runtimes.fitting import Aim
from stovsp.study.runtimes.forecast import Window
from stovsp.study.runtimes.review import Review, review
from stovsp.study.runtimes.trial import Trial
from stovsp.study.runtimes.trips import PATTERN, recorded_days
from stovsp.study.staffing import refuse_work_rules


@dataclass(frozen=True, eq=False)
class RunningTimes(FromFiles):
    review: Review
    name: str = ""

    def __repr__(self) -> str:
        return f"RunningTimes({len(self.review.bands)} bands)"

    @property
    def summary(self) -> list[str]:
        return fitted.finding(self.review) + words.finding(self.review)

    @property
    def notes(self) -> list[str]:
        trial, check, cost = self.review.trial, self.review.check, self.review.cost
        notes = fitted.spent_notes(self.review.fit) + (fitted.trial_notes(trial) if trial else [])
        notes += words.method_notes(self.review) + (words.check_notes(check) if check else [])
        return notes + (words.cost_notes(cost) if cost else [])

    @property
    def day(self) -> Day:
        """The day with the advised running times, to plan and export like any other."""
        return self.review.fit.advised

    @property
    def trips(self) -> pd.DataFrame:
        """A row for each trip of `day`, with its running time and layover today and as advised."""
        trips = self.review.fit.trips
        return (
            trips[["task_id", *PATTERN]]
            .assign(
                start=trips["leaves"].map(clock_text),
                timetabled=trips["timetabled"],
                advised=trips["timetabled"] + trips["change"],
                change=trips["change"],
                change_wanted=trips["wanted"],
                timetabled_layover=trips["layover"],
                advised_layover=trips["layover"] - trips["change"],
            )
            .round(2)
        )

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
            "early_minutes": found.aim.window.early,
            "summary": self.summary,
            "advised": _advised(found),
            "check": found.check and asdict(found.check) | {"start": str(found.check.start)},
            "cost": found.cost and asdict(found.cost),
            "bands": table.astype(object).where(table.notna(), None).to_dict("records"),
            "notes": self.notes,
        }

    @guarded
    def save(self, path: PathLike) -> None:
        """As a workbook if `path` ends in .xlsx, as a page if in .html, and otherwise as CSV."""
        if Path(path).suffix.lower() in (".html", ".htm"):
            from stovsp.report.runtimes.page import runtimes_page

            return write_text(Path(path), runtimes_page(self.review, self.name))
        found, sheets = self.review, {"running times": self.to_frame()}
        sheets["advised trips"] = self.trips
        tables = {"advice spends": fitted.spent_table(found.fit)}
        if found.trial:
            tables["advice checked"] = fitted.trial_table(found.trial, found.aim.window)
        if found.check:
            tables["check"] = words.check_table(found.check, found.target)
        sheets |= {name: pd.DataFrame(rows, columns=top) for name, (top, rows) in tables.items()}
        if found.cost:
            sheets["cost"] = words.cost_frame(found.cost).round(1)
        notes = pd.DataFrame({"note": self.summary + self.notes})
        return write_tables(Path(path), sheets | {"notes": notes})

    @guarded
    def save_day(self, path: PathLike, overwrite: bool = False) -> None:
        """Write `day` as a folder."""
        write_days([self.day], Path(path), overwrite, nested=False)


def _advised(found: Review) -> dict[str, Any]:
    fit, trial = found.fit, found.trial
    return {
        "day": fit.day.name,
        "minutes_added": int(fit.change.clip(min=0).sum()),
        "minutes_cut": int(-fit.change.clip(max=0).sum()),
        "today": fit.spent.theirs.means,
        "figures": fit.spent.ours.means,
        "worse": fit.spent.worse,
        "check": trial and asdict(trial) | _as_json(trial),
    }


def _as_json(trial: Trial) -> dict[str, Any]:
    return {"start": str(trial.start), "by_line": trial.by_line.to_dict("index")}


@guarded
def runtimes(
    days: DaysLike,
    on_time: float = 0.9,
    *,
    check_from: datetime.date | str | None = None,
    only: str | None = None,
    rules: RulesLike = None,
    timetable: DayLike | None = None,
    early_minutes: float | None = None,
    add_minutes: float | None = None,
    name: str | None = None,
) -> RunningTimes:
    """From `days` of history, advise the running times that put most trips on time.

    The advice moves no departure, and keeps today's vehicles, hours and practices.

    - `timetable`: the day to advise on. By default it is one of `days`, of middling size.
    - `early_minutes`: how early a trip may be and count as on time; by default `on_time_minutes`.
    - `add_minutes`: the most that a day's running times may grow in all. With 0, minutes only move
      from trips that run early to those that run late.
    - `on_time`: a share of trips to have at most `on_time_minutes` late. The result also says what
      that would need, by route, direction and time band, with no limit on vehicles.
    - `check_from`: the first date on which advice from the earlier days is checked; by default
      the last third of the dates is. The advice that is returned comes from all the days.
    - `only`: "weekdays", "saturdays", "sundays" or "weekends".
    - `name`: whose records these are, for the page's title. By default, their operator or folder.

    The result has `summary`, `notes`, the advised `day` and its `trips`, `save_day(path)`,
    `to_frame()` with the bands, `to_dict()`, and `save(path)` as .csv, .xlsx or .html.
    """
    if not 0.5 <= on_time < 1:
        raise InputError(f"on_time = {on_time}: should be a share from 0.5 to below 1, such as 0.9")
    for option, minutes in {"early_minutes": early_minutes, "add_minutes": add_minutes}.items():
        if minutes is not None and not 0 <= minutes <= MAX_MINUTES:
            raise InputError(f"{option} = {minutes}: should be from 0 to {MAX_MINUTES:,.0f}")
    start = None if check_from is None else parse_date(str(check_from), "check_from")
    read = as_days(days, None, rules)
    day = None if timetable is None else as_day(timetable, None, rules)
    refuse_work_rules("runtimes", *read, *([] if day is None else [day]))
    recorded = recorded_days(read, only)
    late = recorded[0].rules.on_time_minutes
    aim = Aim(Window(late if early_minutes is None else early_minutes, late), add_minutes)
    name = name or whose(days, read)
    return RunningTimes(review(recorded, Target(on_time, late), aim, start, day), name)
