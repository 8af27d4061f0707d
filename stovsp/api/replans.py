"""Plan the rest of a day again."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.api.schedules import Plan, ScheduleLike, as_schedule, replaced_rules
from stovsp.delays.stress import Stress
from stovsp.dispatch.replanning import replan as replanning
from stovsp.dispatch.replanning.situation import Situation, vehicle_names
from stovsp.errors import InputError, nearest
from stovsp.guard import guarded
from stovsp.policy.dispatchers import beliefs_of, weights_of
from stovsp.policy.model import Model
from stovsp.policy.prepare import inherit
from stovsp.problem.day import Day
from stovsp.problem.naming import named_schedule
from stovsp.problem.operations import OF_REPLAN, Dispatch, Operations
from stovsp.problem.schedule import Schedule
from stovsp.problem.status import Status, nothing_reported
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.files.moments import Moment, read_moment
from stovsp.sources.files.status import read_status
from stovsp.sources.files.table import Reading
from stovsp.sources.files.writer import write_tables, write_text
from stovsp.study import replans
from stovsp.study.staffing import refuse_work_rules

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

log = logging.getLogger(__name__)

OutOfService = str | Sequence[str] | Mapping[str, Moment | None]


@dataclass(frozen=True, eq=False, repr=False)
class Replan(Plan):
    """A whole day's plan, with the `orders` that lead to it from the schedule that was given."""

    found: replanning.Replanned = field(kw_only=True)

    @cached_property
    def orders(self) -> pd.DataFrame:
        return replans.order_table(self.found)

    @cached_property
    def dropped(self) -> pd.DataFrame:
        return replans.dropped_table(self.found)

    @cached_property
    def figures(self) -> dict[str, dict[str, Any]]:
        """Under "before" and "after", if nothing more goes wrong."""
        return replans.figures(self.found)

    def to_frame(self, times: str = "clock") -> pd.DataFrame:
        return super().to_frame(times).join(replans.forecast_table(self.found), on="task_id")

    def to_dict(self) -> dict[str, Any]:
        tables = {"orders": self.orders, "dropped": self.dropped}
        return (
            {"day": self.day.name, "dispatcher": self.policy, **self.figures}
            | {name: table.to_dict("records") for name, table in tables.items()}
            | {"past_limits": self.found.past_limits}
        )

    def figure(self) -> "Figure":
        """The next hours of the vehicles that are out, changed or late, before and after."""
        from stovsp.report.replans.chart import replan_chart

        return replan_chart(self.found)

    @guarded
    def save(self, path: PathLike) -> None:
        """As CSV, as a workbook that also has the orders and the dropped tasks, or as a page."""
        if Path(path).suffix.lower() in (".html", ".htm"):
            from stovsp.report.replans.page import replan_page

            write_text(Path(path), replan_page(self.found, self.policy))
        else:
            sheets = {"schedule": self.to_frame(), "orders": self.orders, "dropped": self.dropped}
            write_tables(Path(path), sheets)


@guarded
def replan(
    day: DayLike,
    schedule: ScheduleLike,
    at: Moment,
    status: PathLike | pd.DataFrame | None = None,
    model: ModelLike | None = None,
    rules: RulesLike = None,
    *,
    out_of_service: OutOfService = (),
    stress: str | Sequence[str] = (),
    operations: RulesLike = None,
    feed: PathLike | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
) -> Replan:
    """Plan again what is left of `schedule` at the time `at`, such as "7:30" or "7:30 SEA".

    - `status`: a table of what has happened, or a GTFS-Realtime snapshot that goes with `feed`.
    - `out_of_service`: vehicles, as ["V03", "V07 until 9:30"] or {"V03": None, "V07": "9:30"}.
    - `stress`: minutes that some tasks will lose, as "route=12 hours=7-9 minutes=10".
    - `operations`: `spares`, `spare_minutes`, `spare_cost`, `cancel_cost`, `cancel_after` and
      `dispatch`. That is by default "learned" if the model has it, and else "forecast".

    `rules` may hold those operations, `out_of_service` and `stress` too. Returns a plan of the
    whole day that also has `orders`, `dropped` and `figures`. See `help(stovsp)` for the rest.
    """
    at_least(0, seed=seed)
    trained, own = as_model(model), dict(rules or {})
    out_of_service, stress = own.pop("out_of_service", out_of_service), own.pop("stress", stress)
    control = _operations(own, operations)
    carried = schedule.rules_for(day) if isinstance(schedule, Plan) else {}
    reading = Reading(encoding, columns or {}, date_order)
    whole = inherit(as_day(day, trained, carried | own, reading), trained)
    refuse_work_rules("replan", whole)
    whole = _without_outcomes(whole)
    planned = as_schedule(schedule, whole, reading)
    running = whole.without(planned.cancelled)
    if planned.vehicle_ids is None:
        planned = named_schedule(running, planned)
    now, names = read_moment(at, whole, "at"), vehicle_names(running, planned, control.spares)
    reported = nothing_reported(len(whole.tasks))
    if status is not None:
        reported = _status(status, feed, whole, planned, now, reading, names)
    elif feed is not None:
        raise InputError("feed goes with a GTFS-Realtime snapshot, given as the status")
    reading.check_columns()
    kept = whole.tasks.others(planned.cancelled)
    situation = Situation(
        day=running,
        schedule=planned,
        now=now,
        status=_of_tasks(reported, kept, whole),
        out=_out_of_service(out_of_service, names, whole, _may_lack_vehicles(schedule, planned)),
        added=_added_minutes(stress, whole)[kept],
        operations=control,
    )
    name = control.dispatch or _best_known(trained)
    weights = weights_of(name, trained)
    if name != "learned":  # its tuning is for decisions that come again and again
        weights = weights._replace(change=1.0)
    beliefs = beliefs_of(running, name, trained.delay_model if trained else None, seed)
    if whole.rules.holds_today:
        log.warning("no_worse holds the morning's plan, and replan does not keep its totals")
    found = replanning.replan(situation, beliefs, weights)
    prepared = PreparedDay(replace(whole, scenarios=None) if whole.scenarios else whole)
    return Replan(prepared, found.schedule, name, replaced=replaced_rules(day, own), found=found)


def _without_outcomes(day: Day) -> Day:
    return day if day.outcomes is None else replace(day, outcomes=None)


def _best_known(model: Model | None) -> Dispatch:
    has_one = model and model.dispatchers and "learned" in model.dispatchers.weights
    return "learned" if has_one else "forecast"


def _operations(rules: dict[str, Any], operations: RulesLike) -> Operations:
    """Takes those that stand among the `rules` out of them."""
    given = {key: rules.pop(key) for key in Operations.model_fields if key in rules}
    control = Operations.parse(given | dict(operations or {}), "operations")
    for key in sorted(control.model_fields_set - set(OF_REPLAN)):
        raise InputError(
            f"{key} is for a simulated day, as in evaluate. replan takes {', '.join(OF_REPLAN)}"
        )
    return control


def _status(
    source: PathLike | pd.DataFrame,
    feed: PathLike | None,
    day: Day,
    schedule: Schedule,
    now: float,
    reading: Reading,
    vehicles: list[str],
) -> Status:
    if isinstance(source, pd.DataFrame):
        return read_status(source, day, schedule, now, reading, vehicles)
    if feed is not None:
        from stovsp.sources.history.live import live_status

        return live_status(Path(source), Path(feed), day, schedule, now, reading, vehicles)
    if Path(source).suffix.lower() in (".pb", ".pbf", ".proto", ".bin"):
        raise InputError(f"{source}: a GTFS-Realtime snapshot needs its GTFS feed (--feed)")
    return read_status(Path(source), day, schedule, now, reading, vehicles)


def _of_tasks(status: Status, kept: np.ndarray, day: Day) -> Status:
    ran = np.isfinite(status.actual_start) | np.isfinite(status.actual_end)
    for task in day.tasks.ids[np.setdiff1d(np.flatnonzero(ran), kept)]:
        raise InputError(
            f"status: {task} has left, but the schedule cancels it. Give it a vehicle there"
        )
    return Status(*(getattr(status, each.name)[kept] for each in fields(status)))


def _may_lack_vehicles(given: ScheduleLike, schedule: Schedule) -> bool:
    """A schedule that was planned again leaves out any vehicle that lost all its work."""
    names = () if schedule.vehicle_ids is None else schedule.vehicle_ids
    spares = any(name.startswith("spare-") for name in names)
    return isinstance(given, Replan) or schedule.replanned or spares


def _out_of_service(
    given: OutOfService, names: list[str], day: Day, may_lack: bool
) -> dict[str, float]:
    """Until when each is out."""
    if isinstance(given, Mapping):
        pairs = [(str(name), until) for name, until in given.items()]
    else:
        texts = [given] if isinstance(given, str) else [str(each) for each in given]
        items = [i for text in texts for i in ([text] if text in names else text.split(","))]
        split = [
            [item]
            if item in names
            else re.split(r"\s+until\s+|\s*[=@]\s*", item.strip(), maxsplit=1)
            for item in items
        ]
        pairs = [(parts[0], parts[1] if parts[1:] else None) for parts in split]
    for name in (name for name, _ in pairs if name not in names):
        fault = f"out_of_service: {name!r} is no vehicle with a task in the schedule"
        if not (may_lack or name in day.tasks.current_vehicle):
            raise InputError(fault + nearest(name, names))
        log.warning("%s, so that changes nothing", fault)
    return {
        name: np.inf if until is None else read_moment(until, day, f"out_of_service {name} until")
        for name, until in pairs
    }


def _added_minutes(lines: str | Sequence[str], day: Day) -> np.ndarray:
    added = np.zeros(len(day.tasks))
    for line in [lines] if isinstance(lines, str) else lines:
        stress = Stress.from_line(line, "stress")
        if stress.scale != 1:
            raise InputError(f"stress = {line!r}: replan takes minutes or slow, and not scale")
        added += stress.added_minutes(day)
    return added
