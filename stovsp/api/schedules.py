"""Make a day's schedule, and score any schedule."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.delays.replay import is_history
from stovsp.errors import InputError
from stovsp.learning.intervals import Estimate, estimate
from stovsp.policy.plan import plan
from stovsp.policy.prepare import inherit, prepare, scoring_scenarios
from stovsp.problem.day import Day, without_outcomes
from stovsp.problem.scenarios import no_delays
from stovsp.problem.schedule import Schedule, successors
from stovsp.simulation.metrics import ENGINES, NOT_MODELLED, perform
from stovsp.solvers.breaches import Breach, breaches
from stovsp.solvers.fleet import extra_vehicles, make_fleet
from stovsp.solvers.lower_bound import one_call_bound
from stovsp.solvers.naming import named_schedule
from stovsp.sources.schedule_files import read_schedule, schedule_frame
from stovsp.sources.table import Reading
from stovsp.sources.writer import write_tables, write_text

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan:
    """A schedule with the day as its policy saw it: rules inherited, and no outcomes."""

    day: Day
    schedule: Schedule
    policy: str

    def __repr__(self) -> str:
        return f"Plan({self.day.name!r}, {self.policy!r}, {self.schedule.vehicles} vehicles)"

    def to_frame(self) -> pd.DataFrame:
        return schedule_frame(self.day, self.schedule)

    def figure(self) -> "Figure":
        """A Gantt chart, coloured by expected lateness."""
        from stovsp.report.gantt import gantt

        return gantt(self.day, self.schedule)

    def save(self, path: PathLike) -> None:
        """As a workbook if `path` ends in .xlsx, as a page if in .html, and otherwise as CSV."""
        if Path(path).suffix.lower() in (".html", ".htm"):
            from stovsp.report.day_page import day_page

            write_text(Path(path), day_page(self.day, self.schedule, self.policy))
        else:
            write_tables(Path(path), {"schedule": self.to_frame()})


ScheduleLike = Plan | Schedule | pd.DataFrame | PathLike


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`figures` are means over the scenarios named in `scored_on`; `intervals` are 95% ones."""

    day: str
    scored_on: str
    scenarios: int
    unobserved: int
    figures: dict[str, float]
    intervals: dict[str, Estimate]
    breaches: list[Breach]
    notes: list[str]
    events: pd.DataFrame | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.figures | {
            "day": self.day,
            "scored_on": self.scored_on,
            "scenarios": self.scenarios,
            "unobserved": self.unobserved,
            "intervals": {name: [each.low, each.high] for name, each in self.intervals.items()},
            "breaches": [asdict(breach) for breach in self.breaches],
            "notes": self.notes,
        }


def schedule(
    day: DayLike,
    model: ModelLike | None = None,
    policy: str | None = None,
    *,
    rules: RulesLike = None,
    seed: int = 0,
) -> Plan:
    """Plan a day. The policy is `learned` if there is a model, and otherwise `deterministic`."""
    at_least(0, seed=seed)
    trained = as_model(model)
    prepared = without_outcomes(prepare(as_day(day, trained, rules), trained, seed))
    policy = policy or ("learned" if trained else "deterministic")
    if extra_vehicles(prepared) != prepared.rules.extra_vehicles and policy != "current":
        log.warning("vehicles have no price and no limit, so extra_vehicles is taken as 0")
    following = plan(prepared, policy, trained, [seed])[0]
    return Plan(prepared, named_schedule(prepared, following), policy)


def evaluate(
    day: DayLike,
    schedule: ScheduleLike,
    model: ModelLike | None = None,
    *,
    rules: RulesLike = None,
    engine: str = "kernel",
    lower_bound: bool = False,
    events: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Score a schedule as it is, on the day's outcomes if it has any, and list the rules it breaks.

    `events` keeps the simulator's log, and so runs SimPy whatever the `engine`.
    """
    if engine not in ENGINES:
        raise InputError(f"engine = {engine!r}: should be {' or '.join(ENGINES)}")
    at_least(0, seed=seed)
    trained = as_model(model)
    given = inherit(as_day(day, trained, rules), trained)
    scenarios = scoring_scenarios(given, trained, seed) or no_delays(len(given.tasks))
    blocks = as_schedule(schedule, given)
    following = successors(given.tasks, blocks)
    event_log: list[Any] | None = [] if events else None
    performance = perform(given.layout, following, scenarios, engine, event_log)
    figures = performance.figures()
    if lower_bound:
        figures["lower_bound"] = one_call_bound(make_fleet(given), scenarios)
    notes = [NOT_MODELLED]
    if is_history(given) and given.rules.on_time_at == "start":
        notes.append("History models arrivals only, so on time at the start counts knock-on alone.")
    if "assumed" in scenarios.source:
        notes.append("The delays are assumed, not observed.")
    return Evaluation(
        day=given.name,
        scored_on=scenarios.source,
        scenarios=len(scenarios),
        unobserved=int((~scenarios.observed).sum()),
        figures=figures,
        intervals={name: estimate(values) for name, values in performance.by_scenario().items()},
        breaches=breaches(given, blocks),
        notes=notes,
        events=None if event_log is None else _event_frame(given, blocks, event_log),
    )


def as_schedule(schedule: ScheduleLike, day: Day) -> Schedule:
    if isinstance(schedule, Plan | Schedule):
        return schedule.schedule if isinstance(schedule, Plan) else schedule
    source = schedule if isinstance(schedule, pd.DataFrame) else Path(schedule)
    return read_schedule(source, Reading(), day)


def _event_frame(day: Day, blocks: Schedule, events: list[Any]) -> pd.DataFrame:
    ids = day.tasks.ids
    vehicle = {task: name for name, block in blocks.blocks.items() for task in block}
    return pd.DataFrame(
        [(e.scenario + 1, e.time, vehicle[ids[e.vehicle]], e.kind, ids[e.task]) for e in events],
        columns=["scenario", "minutes", "vehicle", "event", "task_id"],
    )
