"""Make a day's schedule, and score any schedule."""

import logging
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.compiled import search_clock
from stovsp.delays.replay import is_history
from stovsp.errors import InputError
from stovsp.learning.intervals import Estimate, estimate
from stovsp.policy import explanation
from stovsp.policy.explanation import Explanation
from stovsp.policy.model import Model
from stovsp.policy.planner import Planner, default_policy
from stovsp.policy.prepare import fresh_draws, inherit, prepare, scoring_scenarios
from stovsp.policy.result import Interrupted, Stage
from stovsp.policy.season import Start, in_season
from stovsp.problem.blocks import known_cost
from stovsp.problem.day import Day
from stovsp.problem.limits import Breach
from stovsp.problem.naming import named_schedule
from stovsp.problem.operations import Operations
from stovsp.problem.scenarios import Scenarios, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.simulation.metrics import ENGINES, NOT_MODELLED, run_schedule
from stovsp.solvers.exact import columns
from stovsp.solvers.flow.pairwise import one_call_bound
from stovsp.solvers.prepared import PreparedDay, Shortfall
from stovsp.solvers.retiming.shifts import fewest_shifts
from stovsp.sources.files.day_reader import stored_rules
from stovsp.sources.files.schedule_files import read_schedule, schedule_frame
from stovsp.sources.files.table import Reading
from stovsp.sources.files.writer import write_tables, write_text
from stovsp.study.today import AgainstToday, against_today

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan:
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

    @property
    def day(self) -> Day:
        return self.prepared.day

    @cached_property
    def against_today(self) -> AgainstToday | None:
        """On fresh draws where the day has a source of them, and else on its planning scenarios."""
        planned = self.day.scenarios or no_delays(len(self.day.tasks))
        fresh = self.fresh() if self.fresh and planned.source.drawn else None
        return against_today(self.prepared, self.schedule, fresh or planned)

    @cached_property
    def needed_shifts(self) -> dict[str, int]:
        """The fewest minutes, by task, without which these blocks could not be run."""
        if self.schedule.shift is None:
            return {}
        shift = fewest_shifts(self.prepared, self.schedule)
        return {task: int(by) for task, by in zip(self.day.tasks.ids, shift, strict=True) if by}

    def rules_for(self, day: DayLike) -> dict[str, Any]:
        """The plan's rules, less those that the caller has since set on `day`."""
        ours, theirs = self.day.rules.given(), day.rules.given() if isinstance(day, Day) else {}
        ours = {key: value for key, value in ours.items() if key != "date"}
        return {
            k: v for k, v in ours.items() if k not in theirs or theirs[k] == self.replaced.get(k)
        }

    def __repr__(self) -> str:
        return f"Plan({self.day.name!r}, {self.policy!r}, {self.schedule.vehicles} vehicles)"

    def to_frame(self) -> pd.DataFrame:
        return schedule_frame(self.day, self.schedule)

    def figure(self) -> "Figure":
        """A Gantt chart, coloured by expected lateness."""
        from stovsp.report.day.gantt import gantt

        return gantt(self.day, self.schedule)

    def save(self, path: PathLike) -> None:
        """As a workbook if `path` ends in .xlsx, as a page if in .html, and otherwise as CSV."""
        if Path(path).suffix.lower() in (".html", ".htm"):
            from stovsp.report.day.page import day_page

            write_text(
                Path(path), day_page(self.prepared, self.schedule, self.policy, self.against_today)
            )
        else:
            write_tables(Path(path), {"schedule": self.to_frame()})


ScheduleLike: TypeAlias = Plan | Schedule | pd.DataFrame | PathLike


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`figures` are means over the scenarios named in `scored_on`; `intervals` are 95% ones.

    `percentiles` has the day's total delay at 5, 50 and 95 percent of the scenarios.
    """

    day: str
    scored_on: str
    scenarios: int
    unobserved: int
    figures: dict[str, float]
    intervals: dict[str, Estimate]
    breaches: list[Breach]
    notes: list[str]
    events: pd.DataFrame | None = None
    shortfall: Shortfall | None = None
    percentiles: dict[str, dict[str, float]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return self.figures | {
            "day": self.day,
            "scored_on": self.scored_on,
            "scenarios": self.scenarios,
            "unobserved": self.unobserved,
            "intervals": {name: [each.low, each.high] for name, each in self.intervals.items()},
            "percentiles": self.percentiles,
            "breaches": [asdict(breach) for breach in self.breaches],
            "notes": self.notes,
            "fleet_shortfall": self.shortfall and asdict(self.shortfall),
        }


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
    if implied and name != "current" and not prepared.day.rules.holds_today:
        log.warning("vehicles have no price and no limit, so extra_vehicles is taken as 0")
    planner, interrupted = Planner(name, trained, polish, time_limit), False
    name, began = planner.named_for([prepared.day]), search_clock()
    try:
        result = (
            in_season(planner, prepared, start, seed) if start else planner(prepared, [seed])[0]
        )
    except Interrupted as stop:
        result, interrupted = stop.result, True
        log.warning("interrupted: the plan is the best found so far")
    if time_limit and (took := search_clock() - began) > 1.25 * time_limit + 2:
        log.warning(
            "planning took %.0f seconds. The time limit leaves out what any plan needs: the first "
            "flow, the first shifts, and the rounds of search that it takes to keep the rules",
            took,
        )
    replaced = replaced_rules(day, rules)
    named = named_schedule(prepared.day, result.schedule)
    bound, planned = result.lower_bound, prepared.day.scenarios
    if bound is not None and planned and _pulls_in_for_less(prepared.day, named):
        bound = one_call_bound(prepared.flow, planned, any_pull_in=True)
    fresh = partial(fresh_draws, prepared.day, trained, seed)
    return Plan(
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
    )


def evaluate(
    day: DayLike,
    schedule: ScheduleLike,
    model: ModelLike | None = None,
    *,
    rules: RulesLike = None,
    engine: str = "kernel",
    operations: RulesLike = None,
    lower_bound: bool = False,
    time_limit: float = 30,
    events: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Score a schedule, and return its `figures` (means a day) and the `breaches` of the rules.

    It is scored on the day's outcomes, else its planning scenarios, else fresh draws. A plan brings
    its own rules, unless `rules` or `day.with_rules` set others. `events` keeps the simulator's
    log; it and `operations` run SimPy whatever the `engine`. `lower_bound` proves a cost that no
    schedule beats, in `time_limit` seconds.
    """
    if engine not in ENGINES:
        raise InputError(f"engine = {engine!r}: should be {' or '.join(ENGINES)}")
    at_least(0, seed=seed, time_limit=time_limit)
    control = Operations.parse(operations or {}, "operations")
    if lower_bound and control.active:
        raise InputError("the lower bound does not hold with spares, swaps or other operations on")
    trained = as_model(model)
    carried = schedule.rules_for(day) if isinstance(schedule, Plan) else {}
    given = inherit(as_day(day, trained, carried | dict(rules or {})), trained)
    same = isinstance(schedule, Plan) and day is schedule.day and given.rules == day.rules
    prepared = schedule.prepared if isinstance(schedule, Plan) and same else PreparedDay(given)
    scenarios = scoring_scenarios(given, trained, seed) or no_delays(len(given.tasks))
    blocks = as_schedule(schedule, given)
    if lower_bound and (given.leeway.any or blocks.shift is not None):
        raise InputError("the lower bound is for a fixed timetable, and does not hold with shifts")
    event_log: list[Any] | None = [] if events else None
    performance = run_schedule(given.graph, blocks, scenarios, engine, event_log, control, seed)
    figures = performance.figures()
    if lower_bound and _pulls_in_for_less(given, blocks):
        figures["lower_bound"] = one_call_bound(prepared.flow, scenarios, any_pull_in=True)
    elif lower_bound:
        proof = columns.lower_bound(prepared.flow, scenarios, time_limit)
        figures["lower_bound"] = proof.bound
        if proof.stopped:
            log.warning("the lower bound stopped at its limit of time or size: valid, but looser")
    notes = [
        NOT_MODELLED,
        *["Intervals cover only the luck of these scenarios."] * (len(scenarios) > 1),
    ]
    if is_history(given) and given.rules.on_time_at == "start":
        notes.append("History models arrivals only, so on time at the start counts knock-on alone.")
    if scenarios.source.assumed:
        notes.append("The delays are assumed, not observed.")
    return Evaluation(
        day=given.name,
        scored_on=str(scenarios.source),
        scenarios=len(scenarios),
        unobserved=int((~scenarios.observed).sum()),
        figures=figures,
        intervals={name: estimate(values) for name, values in performance.by_scenario().items()},
        breaches=prepared.breaches(blocks),
        notes=notes,
        events=None if event_log is None else _event_frame(blocks, event_log),
        shortfall=prepared.shortfall,
        percentiles=performance.percentiles(),
    )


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
    planner = Planner("learned", trained, seconds=time_limit)
    return explanation.explain(prepared, str(task), planner, alternatives, seed)


def replaced_rules(day: DayLike, rules: RulesLike) -> dict[str, Any]:
    """The day's own value of each rule that `rules` overrides."""
    own = stored_rules(Path(day)) if isinstance(day, str | os.PathLike) else {}
    own = day.rules.given() if isinstance(day, Day) else own
    return {key: own.get(key) for key in rules or ()}


def as_schedule(schedule: ScheduleLike, day: Day) -> Schedule:
    if isinstance(schedule, Plan | Schedule):
        return (schedule.schedule if isinstance(schedule, Plan) else schedule).on(day.tasks)
    source = schedule if isinstance(schedule, pd.DataFrame) else Path(schedule)
    return read_schedule(source, Reading(), day)


def _pulls_in_for_less(day: Day, schedule: Schedule) -> bool:
    """Column generation bounds only the schedules whose blocks end at long gaps."""
    return known_cost(day.graph, schedule) < known_cost(day.graph, replace(schedule, pulls_in=None))


def _event_frame(schedule: Schedule, events: list[Any]) -> pd.DataFrame:
    vehicles = [*(() if schedule.vehicle_ids is None else schedule.vehicle_ids), "spare"]
    rows = [
        (e.scenario + 1, e.time, vehicles[e.vehicle], e.kind, schedule.task_ids[e.task])
        for e in events
    ]
    return pd.DataFrame(rows, columns=["scenario", "minutes", "vehicle", "event", "task_id"])
