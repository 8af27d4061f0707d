"""Cut a schedule into drivers' duties, or check an operator's own."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stovsp.api.inputs import DayLike, PathLike, RulesLike, as_day, at_least
from stovsp.api.schedules import Plan, ScheduleLike, as_schedule
from stovsp.drivers.duties import Duties, check_duties, cut_duties
from stovsp.drivers.pieces import Pieces, cut_pieces
from stovsp.drivers.search import Effort
from stovsp.errors import InputError
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.report.duties import tables
from stovsp.sources.files.day_reader import find_days
from stovsp.sources.files.duty_files import duties_frame, read_duties, read_work_rules
from stovsp.sources.files.table import Reading
from stovsp.sources.files.writer import write_tables

log = logging.getLogger(__name__)

_SECONDS = 60


@dataclass(frozen=True, eq=False, repr=False)
class DutyPlan:
    """The duties that cover one schedule of a day."""

    day: Day
    schedule: Schedule
    duties: Duties

    def __repr__(self) -> str:
        return f"DutyPlan({self.day.name!r}, {len(self.duties)} duties)"

    @cached_property
    def figures(self) -> dict[str, float]:
        return tables.figures(self.duties)

    @cached_property
    def by_duty(self) -> pd.DataFrame:
        return tables.by_duty(self.duties)

    @cached_property
    def breaches(self) -> pd.DataFrame:
        """A row for each rule that a duty breaks, and for each task with no driver."""
        return tables.breaches(self.duties)

    @property
    def lower_bound(self) -> float | None:
        """No legal duties cost less. Only a small day has one."""
        return self.duties.found.lower_bound if self.duties.found else None

    @property
    def ended_by(self) -> str | None:
        """What ended the search: "proof", "effort", "time" or "interrupt"."""
        return self.duties.found.ended_by if self.duties.found else None

    def to_frame(self) -> pd.DataFrame:
        return duties_frame(self.duties)

    def to_dict(self) -> dict[str, Any]:
        return {
            "day": self.day.name,
            **self.figures,
            "lower_bound": self.lower_bound,
            "ended_by": self.ended_by,
            "breaches": self.breaches.to_dict("records"),
        }

    def save(self, path: PathLike) -> None:
        """As CSV, or as a workbook that also has each duty's figures and any breaches."""
        sheets = {"duties": self.to_frame(), "by duty": self.by_duty}
        if len(self.breaches):
            sheets["breaches"] = self.breaches
        write_tables(Path(path), sheets)


DutiesLike: TypeAlias = DutyPlan | pd.DataFrame | PathLike


def duties(
    day: DayLike,
    schedule: ScheduleLike | None = None,
    work_rules: PathLike | None = None,
    *,
    check: DutiesLike | None = None,
    start: DutiesLike | None = None,
    rules: RulesLike = None,
    time_limit: float | None = None,
    effort: float | None = None,
    seed: int = 0,
    progress: Callable[[str, float], None] | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> DutyPlan:
    """Cut the blocks of `schedule`, or else today's, into legal duties at the least cost.

    - `work_rules`: "generic", "austria" or a TOML file. The rule `work_rule` changes some of them.
    - `check`: duties to score as they are, with no search. `start`: duties to improve on.
    - `effort`: a fixed amount of search, so that the result repeats. 20 is a fair one.
    - `time_limit`: in seconds. With neither that nor an effort, it is 60.

    Ctrl-C returns the best duties so far. The result has `figures`, `by_duty`, `breaches`,
    `lower_bound`, `to_frame()` and `save(path)`. See `help(stovsp)` for the rest.
    """
    at_least(0, seed=seed, time_limit=time_limit, effort=effort)
    if check is not None and start is not None:
        raise InputError("give duties to check, or duties to start from, but not both")
    own = dict(rules or {})
    if named := work_rules or own.get("work_rules"):
        own["work_rules"] = os.fspath(named)
    carried = schedule.rules_for(day) if isinstance(schedule, Plan) else {}
    reading = Reading(encoding, columns or {}, date_order)
    read = as_day(day, None, carried | own, reading)
    agreement = read_work_rules(read.rules, Path() if named else _folder(day), encoding)
    blocks = read.current if schedule is None else as_schedule(schedule, read, reading)
    if blocks is None:
        raise InputError(f"{read.name}: its tasks have no current_vehicle, so give a schedule")
    pieces = cut_pieces(read, blocks, agreement)
    given = _runs(start if check is None else check, pieces, reading)
    reading.check_columns()
    if check is not None:
        return DutyPlan(read, blocks, check_duties(pieces, agreement, given))
    if broken := sum(
        bool(d.breaches) for d in check_duties(pieces, agreement, given).by_name.values()
    ):
        log.warning("%d of the duties to start from break a rule, and are cut anew", broken)
    cut = cut_duties(
        pieces,
        agreement,
        _effort(effort, time_limit, seed),
        start=given.values(),
        progress=progress,
    )
    plan = DutyPlan(read, blocks, cut)
    if plan.ended_by == "interrupt":
        log.warning("interrupted: the duties are the best found so far")
    return plan


def _folder(day: DayLike) -> Path:
    """Where a file that `day.toml` names is looked for."""
    return find_days([Path(day)])[0] if isinstance(day, str | os.PathLike) else Path()


def _runs(given: DutiesLike | None, pieces: Pieces, reading: Reading) -> dict[str, list[int]]:
    if given is None:
        return {}
    source = given.to_frame() if isinstance(given, DutyPlan) else given
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    return read_duties(source, reading, pieces.tasks)


def _effort(sweeps: float | None, seconds: float | None, seed: int) -> Effort:
    if sweeps is None:
        return Effort(seconds=_SECONDS if seconds is None else seconds, seed=seed)
    return Effort(sweeps, np.inf if seconds is None else seconds, seed)
