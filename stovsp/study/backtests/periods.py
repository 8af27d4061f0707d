"""Cut history into periods, each with the earlier days that its model may learn from."""

import datetime
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from stovsp.delays.replay import is_history
from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.settings import Settings
from stovsp.study.repeats import distinct_days

log = logging.getLogger(__name__)

FEWEST_EARLIER = 2  # with one, the delay model would have seen the day that training plans
_FEWEST_LENDING, _MOST_LENDING = 14, 28  # days that lend each other their delays


class Calendar(Settings):
    """The dates to test. `refit_every` and `window` count calendar days, with records or not."""

    start: datetime.date = Field(alias="from")
    until: datetime.date | None = None
    refit_every: int = Field(14, ge=1, le=36500)
    window: int | None = Field(None, ge=FEWEST_EARLIER, le=36500)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.until and self.until < self.start:
            raise ValueError(f"until = {self.until} is before from = {self.start}")
        return self


@dataclass(frozen=True, eq=False)
class Batch:
    """`days` lend each other their delays in cross-replay, and also borrow those of `lenders`."""

    days: list[Day]
    lenders: list[Day]


@dataclass(frozen=True, eq=False)
class Period:
    """One model learns from `earlier`, and plans the days of `batches`. Days are named by date."""

    earlier: list[Day]
    batches: list[Batch]

    @property
    def days(self) -> list[Day]:
        return [day for batch in self.batches for day in batch.days]

    @property
    def name(self) -> str:
        return self.batches[0].days[0].name


def periods(days: Sequence[Day], calendar: Calendar) -> list[Period]:
    """Any fault of the days or dates is raised here, before the work begins.

    A day never borrows delays that its model has learned from, as that would flatter the model.
    """
    dated, start = _by_date(days), calendar.start
    tested = [date for date in dated if start <= date <= (calendar.until or date)]
    if not tested:
        asked = f"from {start}" + (f" until {calendar.until}" if calendar.until else " on")
        raise InputError(f"no day to test {asked}: the days run from {min(dated)} to {max(dated)}")
    _need_outcomes([dated[date] for date in tested])
    past = [date for date in dated if date < start and _within(date, tested[0], calendar)]
    if blank := [date for date in past if not _observed(dated[date])]:
        log.warning("%s: no outcomes, so left out of training", _some([dated[d] for d in blank]))
    usable = [date for date in past if date not in blank] + tested
    if odd := [dated[date] for date in usable if not is_history(dated[date])]:
        raise InputError(
            f"{_some(odd)}: a back-test needs the one outcome that happened, and no delays.csv. "
            "For days with scenarios of their own, use `train` and `compare`"
        )
    named = {date: replace(dated[date], name=date.isoformat()) for date in usable}
    found, left = [], [named[date] for date in tested]
    for _, group in groupby(tested, lambda date: (date - start).days // calendar.refit_every):
        first, *rest = group
        earlier = [day for date, day in named.items() if _within(date, first, calendar)]
        if len(earlier) < FEWEST_EARLIER:
            where = f"the {calendar.window} days " if calendar.window else "the time "
            wider = ", or widen the window" if calendar.window else ""
            raise InputError(
                f"{where}before {first} has {len(earlier)} day(s) with outcomes, and training "
                f"needs at least {FEWEST_EARLIER}. Begin later{wider}"
            )
        count, batches = 1 + len(rest), []
        for size in map(len, np.array_split(range(count), -(-count // _MOST_LENDING))):
            batches.append(Batch(left[:size], left[size:_FEWEST_LENDING]))
            left = left[size:]
        found.append(Period(earlier, batches))
    return found


def _within(date: datetime.date, refit: datetime.date, calendar: Calendar) -> bool:
    return 0 < (refit - date).days <= (calendar.window or np.inf)


def _by_date(days: Sequence[Day]) -> dict[datetime.date, Day]:
    if not days:
        raise InputError("a back-test needs days of history, and none was given")
    if undated := [day for day in days if day.rules.date is None]:
        raise InputError(
            f"{_some(undated)}: no date, and a back-test goes by dates. Put `date = YYYY-MM-DD` "
            "in day.toml, or make the days with `import history` from records that have dates"
        )
    days = distinct_days(days)
    date, count = Counter(day.rules.date for day in days).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{count} different days have the date {date} "
            f"({_some([day for day in days if day.rules.date == date])}). "
            "Back-test one operation at a time"
        )
    return dict(sorted((day.rules.date, day) for day in days if day.rules.date))


def _observed(day: Day) -> bool:
    return day.outcomes is not None and bool(day.outcomes.observed.any())


def _need_outcomes(days: Sequence[Day]) -> None:
    if blank := [day for day in days if not _observed(day)]:
        raise InputError(
            f"{_some(blank)}: no outcomes, so there is nothing to replay. Import records that have "
            "actual times, leave those days out, or end the back-test before them with `until`"
        )


def _some(days: Sequence[Day]) -> str:
    more = f" and {len(days) - 3} more" if len(days) > 3 else ""
    return ", ".join(day.name for day in days[:3]) + more
