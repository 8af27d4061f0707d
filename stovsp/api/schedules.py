"""Make a day's schedule, and explain it."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.compiled import search_clock
from stovsp.errors import InputError
from stovsp.guard import FromFiles, guarded
from stovsp.policy import explanation
from stovsp.policy.explanation import Explanation
from stovsp.policy.model import Model
from stovsp.policy.planner import OPERATORS, Planner, default_policy
from stovsp.policy.prepare import fresh_draws, prepare
from stovsp.policy.result import Interrupted, Stage
from stovsp.policy.season import Start, in_season
from stovsp.problem.blocks import known_cost
from stovsp.problem.day import Day
from stovsp.problem.naming import named_schedule
from stovsp.problem.overnight import Overnight, overnight
from stovsp.problem.scenarios import Scenarios, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.report.words import upset_by_charging
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.flow.pairwise import one_call_bound
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.retiming.shifts import fewest_shifts
from stovsp.sources.files.day_reader import stored_rules
from stovsp.sources.files.schedule_files import read_schedule, schedule_frame
from stovsp.sources.files.table import Reading
from stovsp.sources.files.writer import write_tables, write_text
from stovsp.study.contrast import keeps_timetable
from stovsp.study.staffing import Staffing, refuse_work_rules, staffing_of, within_todays_duties
from stovsp.study.today import AgainstToday, against_today

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan(FromFiles):
    """A schedule with the day as its policy saw it: rules inherited, and no outcomes."""

    prepared: PreparedDay
    schedule: Schedule
    policy: str
    lower_bound: float | None = None  # on the planning scenarios, from the policy `exact`
    replaced: dict[str, Any] = field(default_factory=dict)  # the day's values that `rules` overrode
    fresh: Callable[[], Scenarios | None] | None = None  # draws that the policy has not seen
    least_delay: float | None = None  # a lower bound on the planning scenarios, under `no_worse`
    interrupted: bool = False
    stages: tuple[Stage, ...] = ()
    worth: dict[str, float] = field(default_factory=dict)  # minutes saved by one more of a total
    staffing: Staffing | None = None  # cuts its duties and today's, given work rules

    @property
    def day(self) -> Day:
        return self.prepared.day

    @cached_property
    def against_today(self) -> AgainstToday | None:
        """On fresh draws where the day has a source of them, and else on its planning scenarios.

        None if the plan drops tasks, since it would then seem to save their hours and their delay.
        """
        if self.schedule.cancelled:
            return None
        planned = self.day.scenarios or no_delays(len(self.day.tasks))
        fresh = self.fresh() if self.fresh and planned.source.drawn else None
        return against_today(self.prepared, self.schedule, fresh or planned, self.staffing)

    @cached_property
    def needed_shifts(self) -> dict[str, int]:
        """The fewest minutes, by task, without which these blocks could not be run."""
        if self.schedule.shift is None or self.schedule.replanned:
            return {}
        shift = fewest_shifts(self.prepared, self.schedule)
        return {task: int(by) for task, by in zip(self.day.tasks.ids, shift, strict=True) if by}

    @property
    def overnight(self) -> pd.DataFrame:
        """For each garage, the energy, plugs and power that refill its vehicles in the night."""
        garages = overnight(self.day.without(self.schedule.cancelled).graph, self.schedule)
        return pd.DataFrame(garages, columns=[each.name for each in fields(Overnight)])

    def rules_for(self, day: DayLike) -> dict[str, Any]:
        """The plan's rules, less those that the caller has since set on `day`."""
        ours, theirs = self.day.rules.given(), day.rules.given() if isinstance(day, Day) else {}
        ours = {key: value for key, value in ours.items() if key != "date"}
        return {
            k: v for k, v in ours.items() if k not in theirs or theirs[k] == self.replaced.get(k)
        }

    def __repr__(self) -> str:
        return f"Plan({self.day.name!r}, {self.policy!r}, {self.schedule.vehicles} vehicles)"

    def to_frame(self, times: str = "clock") -> pd.DataFrame:
        """A row for each task. `times` is "clock", "minutes" or "timedelta", as for a day."""
        return schedule_frame(self.day, self.schedule, times)

    def figure(self) -> "Figure":
        """A Gantt chart, coloured by expected lateness."""
        from stovsp.report.day.gantt import gantt

        return gantt(self.day.without(self.schedule.cancelled), self.schedule)

    @guarded
    def save(self, path: PathLike) -> None:
        """As a workbook if `path` ends in .xlsx, as a page if in .html, and otherwise as CSV.

        After the schedule, a workbook has the summary, the blocks, the changes and the routes.
        """
        suffix = Path(path).suffix.lower()
        if suffix in (".html", ".htm"):
            from stovsp.report.day.page import day_page
            from stovsp.report.duties.page import duties_parts

            drivers = duties_parts(self.day, self.staffing, self.schedule) if self.staffing else ()
            page = day_page(self.prepared, self.schedule, self.policy, self.against_today, drivers)
            write_text(Path(path), page)
        elif suffix == ".xlsx":
            from stovsp.report.workbook.sheets import plan_sheets

            sheets = plan_sheets(self.prepared, self.schedule, self.policy, self.against_today)
            write_tables(Path(path), {"schedule": self.to_frame(), **sheets})
        else:
            write_tables(Path(path), {"schedule": self.to_frame()})


ScheduleLike: TypeAlias = Plan | Schedule | pd.DataFrame | PathLike


def schedule(
    day: DayLike,
    model: ModelLike | None = None,
    policy: str | None = None,
    *,
    rules: RulesLike = None,
    polish: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
) -> Plan:
    """Plan a day, and return a plan with `to_frame()`, `figure()` and `save(path)`.

    `policy` is by default `learned` with a `model`, and `deterministic` without. `polish` improves
    its schedule on the simulated cost. `time_limit` is in seconds: 60 by default for a search, and
    none for the oracle. Under the rule `no_worse`, Ctrl-C returns the best plan so far. The plan's
    `against_today` sets it beside the current schedule.
    """
    return make_plan(day, as_model(model), policy, rules, polish, time_limit, seed)


@guarded
def make_plan(
    day: DayLike,
    trained: Model | None,
    policy: str | None,
    rules: RulesLike,
    polish: bool,
    time_limit: float | None,
    seed: int,
    start: Start | None = None,
) -> Plan:
    """`start` has the shifts that the day shares with others."""
    at_least(0, seed=seed, time_limit=time_limit)
    prepared = PreparedDay(prepare(as_day(day, trained, rules), trained, seed))
    name = policy or default_policy(prepared.day.rules, trained)
    implied = prepared.extra_vehicles != prepared.day.rules.extra_vehicles
    if implied and name not in OPERATORS and not prepared.day.rules.holds_today:
        log.warning("vehicles have no price and no limit, so extra_vehicles is taken as 0")
    planner, interrupted = Planner(name, trained, polish, time_limit), False
    staffing = staffing_of(prepared, seed)
    name, began = planner.named_for([prepared.day]), search_clock()
    try:
        result = (
            in_season(planner, prepared, start, seed) if start else planner(prepared, [seed])[0]
        )
    except Interrupted as stop:
        result, interrupted = stop.result, True
    if time_limit and (took := search_clock() - began) > 1.25 * time_limit + 2:
        log.warning(
            "planning took %.0f seconds. The time limit leaves out what any plan needs: the first "
            "flow, the first shifts, and the rounds of search that it takes to keep the rules",
            took,
        )
    if name not in OPERATORS and not interrupted:
        again = None if start else lambda nearer: planner(nearer, [seed])[0]
        try:
            result = within_todays_duties(staffing, result, again)
        except Interrupted:
            interrupted = True
    if interrupted:
        uncut = ", and its duties are not cut" * bool(staffing)
        log.warning("interrupted: the plan is the best found so far%s", uncut)
    replaced = replaced_rules(day, rules)
    named = named_schedule(prepared.day, result.schedule)
    bound, planned = result.lower_bound, prepared.day.scenarios
    if bound is not None and planned and pulls_in_for_less(prepared.day, named):
        bound = one_call_bound(prepared.flow, planned, any_pull_in=True)
    fresh = partial(fresh_draws, prepared.day, trained, seed)
    plan = Plan(
        prepared,
        named,
        name,
        lower_bound=bound,
        replaced=replaced,
        fresh=fresh,
        least_delay=result.least_delay,
        interrupted=interrupted,
        stages=result.stages,
        worth=result.worth,
        staffing=None if interrupted else staffing,
    )
    _warn_if_charging_upsets(plan)
    return plan


def _warn_if_charging_upsets(plan: Plan) -> None:
    day = plan.day
    if day.scenarios is None or plan.schedule.charge_at is None or day.rules.fewest_vehicles:
        return
    charging = run_schedule(day.graph, plan.schedule, day.scenarios).charging
    means, tasks = {name: each.mean() for name, each in charging.items()}, len(day.tasks)
    # The comparison with today takes longer, so it is made only where it could matter.
    if not (
        keeps_timetable(means, tasks, None) or keeps_timetable(means, tasks, plan.against_today)
    ):
        log.warning("%s", upset_by_charging(means))


def explain(
    day: DayLike,
    task: str,
    model: ModelLike,
    *,
    alternatives: int = 3,
    rules: RulesLike = None,
    time_limit: float | None = None,
    seed: int = 0,
) -> Explanation:
    """Say why the plan that `schedule` makes with this model follows `task` (an id) as it does.

    Returns `choices`, the one made and the next best `alternatives` with what each does to the
    day's cost, and `by_feature`, which splits the price of the one made. It was `decided_by` its
    "price", by a "limit" among `limits`, or by the "delay" that a search simulated.
    """
    at_least(0, alternatives=alternatives, seed=seed, time_limit=time_limit)
    trained = as_model(model)
    if trained is None:
        raise InputError("explain needs a model (--model)")
    prepared = PreparedDay(prepare(as_day(day, trained, rules), trained, seed))
    refuse_work_rules("explain", prepared.day)
    planner = Planner("learned", trained, seconds=time_limit)
    return explanation.explain(prepared, str(task), planner, alternatives, seed)


def replaced_rules(day: DayLike, rules: RulesLike) -> dict[str, Any]:
    """The day's own value of each rule that `rules` overrides."""
    own = stored_rules(Path(day)) if isinstance(day, str | os.PathLike) else {}
    own = day.rules.given() if isinstance(day, Day) else own
    return {key: own.get(key) for key in rules or ()}


def as_schedule(schedule: ScheduleLike, day: Day, reading: Reading | None = None) -> Schedule:
    if isinstance(schedule, Plan | Schedule):
        return (schedule.schedule if isinstance(schedule, Plan) else schedule).on(day.tasks)
    source = schedule if isinstance(schedule, pd.DataFrame) else Path(schedule)
    return read_schedule(source, reading or Reading(), day)


def pulls_in_for_less(day: Day, schedule: Schedule) -> bool:
    """Column generation bounds only the schedules whose blocks end at long gaps."""
    return known_cost(day.graph, schedule) < known_cost(day.graph, replace(schedule, pulls_in=None))
