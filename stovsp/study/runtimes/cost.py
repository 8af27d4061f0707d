"""What advised times would take in vehicles and paid hours, on one representative day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stovsp.policy.baselines import known_plus
from stovsp.problem.day import Day
from stovsp.problem.rules import ConnectionRules, Rules
from stovsp.problem.schedule import Schedule
from stovsp.problem.usage import usage
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.runtimes.advice import with_advice
from stovsp.study.runtimes.trips import trips_of

_KEPT = {*ConnectionRules.model_fields, "pull_in_after", "pull_minutes", "clock"}


@dataclass(frozen=True)
class Needs:
    """`trip_hours` are the timetabled running times, added up."""

    vehicles: int
    paid_hours: float
    trip_hours: float


@dataclass(frozen=True)
class Cost:
    """The `day` blocked afresh: with `today`'s times, the advised `running` times, and `both` those
    and the advised layovers. `operated` is the operator's own schedule."""

    day: str
    trips: int
    longer: int
    shorter: int
    unadvised: int
    operated: Needs | None
    today: Needs
    running: Needs
    both: Needs


def representative(days: Sequence[Day]) -> Day:
    """The day of the median trip, by size of day, so that scraps of days count for little."""
    by_size = sorted(days, key=lambda day: len(day.tasks))
    trips = np.cumsum([len(day.tasks) for day in by_size])
    size = len(by_size[np.searchsorted(trips, trips[-1] / 2, "right")].tasks)
    return [day for day in days if len(day.tasks) == size][-1]


def cost_of(day: Day, bands: pd.DataFrame) -> Cost:
    """Every departure stays where it is, and a trip with no advice keeps its times."""
    trips, tasks = with_advice(trips_of(day), bands), day.tasks
    change = (trips["running_time"] - trips["timetabled"]).to_numpy()
    end, turn = tasks.end + np.nan_to_num(change), day.graph.turn
    operated = PreparedDay(day).today
    return Cost(
        day=day.name,
        trips=len(tasks),
        longer=int((change > 0).sum()),
        shorter=int((change < 0).sum()),
        unadvised=int(np.isnan(change).sum()),
        operated=_needs(day, operated) if operated else None,
        today=_reblocked(day, tasks.end, turn),
        running=_reblocked(day, end, turn),
        both=_reblocked(day, end, turn + trips["recovery"].fillna(0).to_numpy()),
    )


def _reblocked(day: Day, end: np.ndarray, turn: np.ndarray) -> Needs:
    """The fewest vehicles, and with those the fewest paid hours.

    Limits on the fleet and forced connections are lifted, as longer times may not fit them.
    """
    rules = Rules(**day.rules.model_dump(include=_KEPT), hour_cost=60)
    tasks = replace(day.tasks, end=end, min_turn=turn)
    prepared = PreparedDay(Day(day.name, tasks, rules, day.places, forbidden=day.forbidden))
    flow = replace(prepared.flow, start=prepared.fewest).capped(prepared.fewest.vehicles)
    prices = known_plus(prepared.day.graph, lambda links: np.zeros(len(links)))
    return _needs(prepared.day, flow.cheapest(prices).schedule)


def _needs(day: Day, schedule: Schedule) -> Needs:
    paid = usage(day.graph, schedule)["paid_hours"]
    return Needs(schedule.vehicles, paid, float(day.tasks.length.sum() / 60))
