"""Score any schedule."""

import logging
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, RulesLike, as_day, as_model, at_least
from stovsp.api.schedules import Plan, ScheduleLike, as_schedule, pulls_in_for_less
from stovsp.delays.replay import is_history
from stovsp.errors import InputError
from stovsp.learning.intervals import Estimate, estimate
from stovsp.policy.prepare import inherit, prepare, scoring_scenarios
from stovsp.problem.breaches import excused_connections
from stovsp.problem.day import Day
from stovsp.problem.limits import Breach
from stovsp.problem.operations import Operations
from stovsp.problem.scenarios import Kind, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.problem.stretch import added_minutes
from stovsp.report.words import not_modelled
from stovsp.simulation.metrics import ENGINES
from stovsp.solvers.exact import columns
from stovsp.solvers.flow.pairwise import one_call_bound
from stovsp.solvers.prepared import PreparedDay, Shortfall
from stovsp.study.staffing import staffing_of
from stovsp.study.whole_day import run_whole_day

log = logging.getLogger(__name__)

_LISTED = 20  # dropped tasks that a note names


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
    log. It runs SimPy whatever the `engine`, and so do all `operations` but a dispatcher.
    `lower_bound` proves a cost that no schedule beats, in `time_limit` seconds. A task that the
    schedule drops counts among the `cancellations`, costs its `cancel_cost`, and is not on time.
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
    if lower_bound and blocks.replanned:
        raise InputError(
            "the lower bound is for schedules that keep the timetable, and does not hold with "
            "tasks that are cancelled or marked leaves_late"
        )
    event_log: list[Any] | None = [] if events else None
    performance = run_whole_day(given, blocks, scenarios, engine, event_log, control, seed, trained)
    figures, breaches = performance.figures(), prepared.breaches(blocks)
    if isinstance(schedule, Plan) and same:
        staffing = schedule.staffing
    else:
        drawn = prepare(given, trained, seed) if given.rules.work_rules else given
        staffing = staffing_of(PreparedDay(drawn), seed)
    if staffing:
        figures |= staffing.figures(blocks, None if control.active else scenarios)
        if fault := staffing.fault(blocks):
            breaches = [*breaches, Breach("work_rules", fault)]
    if lower_bound and pulls_in_for_less(given, blocks):
        figures["lower_bound"] = one_call_bound(prepared.flow, scenarios, any_pull_in=True)
    elif lower_bound:
        proof = columns.lower_bound(prepared.flow, scenarios, time_limit)
        figures["lower_bound"] = proof.bound
        if proof.stopped:
            log.warning("the lower bound stopped at its limit of time or size: valid, but looser")
    notes = [
        *_replanning_notes(given, blocks),
        not_modelled(figures),
        *["Intervals cover only the luck of these scenarios."] * (len(scenarios) > 1),
    ]
    if is_history(given) and given.rules.on_time_at == "start":
        notes.append("History models arrivals only, so on time at the start counts knock-on alone.")
    if control.dispatch in ("scenarios", "learned") and scenarios.source is Kind.PLANNING:
        notes.append("The dispatcher's draws come from these same scenarios, which flatters it.")
    if scenarios.source.assumed:
        notes.append("The delays are assumed, not observed.")
    if added_minutes(given.tasks).any():
        notes.append("Running times are as advised, which moves lateness on paper and saves none.")
    return Evaluation(
        day=given.name,
        scored_on=str(scenarios.source),
        scenarios=len(scenarios),
        unobserved=int((~scenarios.observed).sum()),
        figures=figures,
        intervals={name: estimate(values) for name, values in performance.by_scenario().items()},
        breaches=breaches,
        notes=notes,
        events=None if event_log is None else _event_frame(blocks, event_log),
        shortfall=prepared.shortfall,
        percentiles=performance.percentiles(),
    )


def _replanning_notes(day: Day, schedule: Schedule) -> list[str]:
    notes = []
    if dropped := schedule.cancelled:
        more = f" and {len(dropped) - _LISTED:,} more" if dropped[_LISTED:] else ""
        notes.append(
            f"{len(dropped):,} task(s) are cancelled: {', '.join(dropped[:_LISTED])}{more}."
        )
    if late := int(schedule.late.sum()):
        notes.append(
            f"{late:,} task(s) are marked leaves_late, so {excused_connections(day, schedule):,} "
            "connection(s) that are too short on the timetable count as delay, not as breaches."
        )
    return notes


def _event_frame(schedule: Schedule, events: list[Any]) -> pd.DataFrame:
    vehicles = [*(() if schedule.vehicle_ids is None else schedule.vehicle_ids), "spare"]
    rows = [
        (e.scenario + 1, e.time, vehicles[e.vehicle], e.kind, schedule.task_ids[e.task])
        for e in events
    ]
    return pd.DataFrame(rows, columns=["scenario", "minutes", "vehicle", "event", "task_id"])
