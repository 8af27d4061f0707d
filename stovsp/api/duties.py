"""Cut a schedule into drivers' duties, or check an operator's own."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.api.schedules import Plan, ScheduleLike, as_schedule
from stovsp.drivers.delay_costs import cut_for_day
from stovsp.drivers.duties import Duties, check_duties
from stovsp.drivers.on_the_day import OnTheDay, run_vehicles
from stovsp.drivers.pieces import Pieces, cut_pieces, warn_of_no_garage
from stovsp.drivers.search import Effort
from stovsp.errors import InputError
from stovsp.guard import FromFiles, guarded
from stovsp.learning.intervals import Estimate
from stovsp.policy.prepare import fresh_draws, inherit, prepare, scoring_scenarios
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.report.duties import tables
from stovsp.report.duties.cards import cards_sheet
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.files.duty_files import duties_frame, read_duties, read_work_rules
from stovsp.sources.files.table import Reading
from stovsp.sources.files.writer import write_tables, write_text

log = logging.getLogger(__name__)

_SECONDS = 60


@dataclass(frozen=True, eq=False, repr=False)
class DutyPlan(FromFiles):
    """The duties that cover one schedule of a day. They are scored on any `scenarios`."""

    day: Day
    schedule: Schedule
    duties: Duties
    scenarios: Scenarios | None = None

    def __repr__(self) -> str:
        return f"DutyPlan({self.day.name!r}, {len(self.duties)} duties)"

    @cached_property
    def on_the_day(self) -> OnTheDay | None:
        if self.scenarios is None:
            return None
        running = run_vehicles(self.day, self.schedule, self.duties.pieces, self.scenarios)
        return OnTheDay(self.duties, running)

    @cached_property
    def figures(self) -> dict[str, float]:
        return tables.figures(self.duties) | tables.figures_on_the_day(self.on_the_day)

    @property
    def intervals(self) -> dict[str, Estimate]:
        """The 95% intervals of the figures on the day."""
        return tables.estimates_on_the_day(self.on_the_day)

    @cached_property
    def by_duty(self) -> pd.DataFrame:
        planned, day = tables.by_duty(self.duties), self.on_the_day
        return planned.merge(tables.by_duty_on_the_day(day), on="duty") if day else planned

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
            "scored_on": str(self.scenarios.source) if self.scenarios else None,
            "intervals": {name: [each.low, each.high] for name, each in self.intervals.items()},
            "lower_bound": self.lower_bound,
            "ended_by": self.ended_by,
            "breaches": self.breaches.to_dict("records"),
        }

    @guarded
    def save(self, path: PathLike) -> None:
        """As a workbook if `path` ends in .xlsx, as a page if in .html, and otherwise as CSV.

        After the duties, a workbook has each one's figures, its card, and any breaches.
        """
        suffix = Path(path).suffix.lower()
        if suffix in (".html", ".htm"):
            from stovsp.report.duties.page import duties_page

            write_text(Path(path), duties_page(self.day, self.duties, self.on_the_day))
            return
        sheets = {"duties": self.to_frame()}
        if suffix == ".xlsx":
            sheets |= {"by duty": self.by_duty, "cards": cards_sheet(self.day.name, self.duties)}
            sheets |= {"breaches": self.breaches} if len(self.breaches) else {}
        write_tables(Path(path), sheets)


DutiesLike: TypeAlias = DutyPlan | pd.DataFrame | PathLike


@guarded
def duties(
    day: DayLike,
    schedule: ScheduleLike | None = None,
    work_rules: PathLike | None = None,
    *,
    model: ModelLike | None = None,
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
    - `model`: its delays, or the day's own or assumed ones, give the figures on the day. The work
      rules `knock_on_cost` and `breach_cost` cut the duties against them.
    - `check`: duties to score as they are, with no search. `start`: duties to improve on.
    - `effort`: a fixed amount of search, so that the result repeats. 20 is a fair one.
    - `time_limit`: in seconds. With neither that nor an effort, it is 60.

    Ctrl-C returns the best duties so far. The result has `figures`, `by_duty`, `breaches`,
    `lower_bound`, `to_frame()` and `save(path)`. See `help(stovsp)` for the rest.
    """
    at_least(0, seed=seed, time_limit=time_limit, effort=effort)
    if check is not None and start is not None:
        raise InputError("give duties to check, or duties to start from, but not both")
    if check is not None and (effort, time_limit) != (None, None):
        raise InputError(
            "duties that are checked are not searched, so give no effort or time_limit"
        )
    trained = as_model(model)
    own = dict(rules or {}) | ({"work_rules": work_rules} if work_rules else {})
    carried = schedule.rules_for(day) if isinstance(schedule, Plan) else {}
    reading = Reading(encoding, columns or {}, date_order)
    read = inherit(as_day(day, trained, carried | own, reading), trained)
    agreement = read_work_rules(read.rules, encoding)
    blocks = PreparedDay(read).today if schedule is None else as_schedule(schedule, read, reading)
    if blocks is None:
        raise InputError(f"{read.name}: its tasks have no current_vehicle, so give a schedule")
    pieces = cut_pieces(read, blocks, agreement)
    warn_of_no_garage(read, pieces)
    given = read_runs(start if check is None else check, pieces, reading)
    reading.check_columns()
    scoring = scoring_scenarios(read, trained, seed)
    if scoring and scoring is read.scenarios and scoring.source.drawn:  # as a plan's day has
        scoring = fresh_draws(read, trained, seed) or scoring
    if check is not None:
        return DutyPlan(read, blocks, check_duties(pieces, agreement, given), scoring)
    if broken := sum(
        bool(d.breaches) for d in check_duties(pieces, agreement, given).by_name.values()
    ):
        log.warning("%d of the duties to start from break a rule, and are cut anew", broken)
    if effort is None and "duty_effort" in read.rules.model_fields_set:
        effort = read.rules.duty_effort
    cut = cut_for_day(
        prepare(read, trained, seed),
        blocks,
        pieces,
        agreement,
        _effort(effort, time_limit, seed),
        start=given.values(),
        progress=progress,
    )
    plan = DutyPlan(read, blocks, cut, scoring)
    if plan.ended_by == "interrupt":
        log.warning("interrupted: the duties are the best found so far")
    return plan


def read_runs(given: DutiesLike | None, pieces: Pieces, reading: Reading) -> dict[str, list[int]]:
    if given is None:
        return {}
    source = given.to_frame() if isinstance(given, DutyPlan) else given
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    return read_duties(source, reading, pieces.tasks)


def _effort(sweeps: float | None, seconds: float | None, seed: int) -> Effort:
    if sweeps is None:
        return Effort(seconds=_SECONDS if seconds is None else seconds, seed=seed)
    return Effort(sweeps, np.inf if seconds is None else seconds, seed)
