"""The fewest vehicles with no more knock-on than today's schedule has.

The least fleet that fits the timetable has no time to spare, least of all for charging. So fleets
from that size upwards are searched for their least delay, until one is as punctual as today.
"""

from dataclasses import dataclass, replace

import numpy as np

from stovsp.compiled import search_clock
from stovsp.errors import InputError, NoSolutionError
from stovsp.learning.intervals import paired_difference
from stovsp.policy.no_worse import nearest_prices, searched_and_kept_back
from stovsp.policy.result import Result, Stage
from stovsp.problem.day import planning_scenarios
from stovsp.problem.limits import Limit, most_allowed
from stovsp.problem.resources import RESOURCES
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.cooling import Improved
from stovsp.solvers.search.fleet_size import range_effort, smallest_fleet
from stovsp.solvers.search.improve import improve
from stovsp.solvers.search.pull_ins import with_fewer_pull_ins
from stovsp.solvers.search.setting import Goal, Search, delay_rate

_SIZING = 0.8  # of the time. Once some fleet keeps the limits, sizing takes about half of that
_TRIAL, _LAST = 0.1, 0.1  # of the time, for each size and for the last search
_DELAY_FIRST = 10  # times its own price, so that other costs only choose among punctual plans


def fewest_vehicles(
    prepared: PreparedDay, prices: Prices, seconds: float, seed: int, effort: float
) -> Result:
    """`prices` give the first schedule, unless today's limits call for one near to today's."""
    day, began = prepared.day, search_clock()
    if day.leeway.any:
        raise InputError(f"{day.name}: fewest_vehicles cannot be combined with retiming")
    searched, kept_back = searched_and_kept_back(planning_scenarios(day, "fewest_vehicles"))
    effort = range_effort(day.graph, effort, simulates=True)
    trials = _Trials(prepared, searched, kept_back or searched, seed, effort)
    today = trials.knock_on(prepared.current)

    flow = replace(prepared.flow, start=prepared.fewest).capped(prepared.fewest.vehicles)
    prices = nearest_prices(day.graph, prepared.current) if day.rules.holds_today else prices
    start = Result(flow.cheapest(prices).schedule, (Stage.PRICE, Stage.FLOW), prices)
    least = Improved(start.schedule, keeps_limits=False)
    if not day.rules.holds_today:
        deadline = began + _SIZING * seconds
        least, _ = smallest_fleet(prepared, start.schedule, prices, deadline, seed, effort)
    if least.interrupted:
        raise KeyboardInterrupt
    deadline = began + (1 - _LAST) * seconds
    best = trials.smallest(least, start.schedule, today, _TRIAL * seconds, deadline)
    if best.keeps_limits:
        left = max(began + seconds - search_clock(), 0)
        cheaper = trials.search(best.schedule, best.schedule.vehicles, left, delay_weight=1)
        if trials.passes(cheaper, today):
            best = replace(cheaper, stopped=cheaper.stopped or best.stopped)
    return start.searched(replace(best, worth={}))


@dataclass(frozen=True, eq=False)
class _Trials:
    """Plans are `searched` on some scenarios, and `judged` on others if the day can spare any."""

    prepared: PreparedDay
    searched: Scenarios
    judged: Scenarios
    seed: int
    effort: float

    def smallest(
        self, least: Improved, flow: Schedule, today: np.ndarray, seconds: float, deadline: float
    ) -> Improved:
        """Ever larger steps up from the `least` fleet, and then bisection while there is time.

        Each search begins from a fleet that was too small, as it adds a vehicle far more easily
        than it takes one away. The result breaks a limit only if every plan that was tried does.
        No fleet is smaller than that of the `flow`.
        """
        day, size = self.prepared.day, least.schedule.vehicles
        most = int(min(most_allowed(self.prepared.limits, "vehicles"), len(day.tasks)))
        current = self.prepared.current
        if today_will_do := not self.prepared.breaches(current):
            most = current.vehicles
        size, step, stopped = min(size, most), max(size // 16, 1), least.stopped
        too_few, short = size - 1, least.schedule
        while not self.passes(best := self.search(short, size, seconds), today):
            if size >= most and today_will_do:
                best = Improved(current, keeps_limits=True, stopped=best.stopped)
                break
            if size >= most and not best.keeps_limits:
                return best
            if size >= most:
                raise NoSolutionError(
                    f"{day.name}: fewest_vehicles: today's schedule has {today.mean():,.0f} "
                    f"minutes of knock-on. With up to {most} vehicles, the least found is "
                    f"{self.knock_on(best.schedule).mean():,.0f}, which is not surely as little"
                )
            too_few, short = size, best.schedule
            size, step, stopped = min(size + step, most), 2 * step, stopped or best.stopped
        if least.stopped and short is least.schedule:  # so a smaller fleet may yet keep the limits
            too_few, short = flow.vehicles - 1, flow
        while (gap := best.schedule.vehicles - too_few) > 1 and search_clock() < deadline:
            size = too_few + gap // 2
            tried = self.search(short, size, seconds)
            stopped |= tried.stopped
            if self.passes(tried, today):
                best = tried
            else:
                too_few, short = size, tried.schedule
        return replace(best, stopped=stopped or best.stopped or gap > 1)

    def search(
        self, start: Schedule, size: int, seconds: float, delay_weight: float = _DELAY_FIRST
    ) -> Improved:
        """Up to this `size`, a vehicle is free."""
        day = self.prepared.day
        prices = {"vehicle_cost": 0, "delay_cost": delay_weight * delay_rate(day.graph)}
        graph = replace(day.graph, rules=day.rules.changed(prices))
        limits = [*self.prepared.limits, Limit(RESOURCES["vehicles"], size, "")]
        search = Search(graph, limits, Goal(self.searched), self._free_pull_ins)
        found = improve(search, start, seconds, self.seed, self.effort)
        if found.interrupted:
            raise KeyboardInterrupt
        return replace(found, schedule=with_fewer_pull_ins(search, found.schedule))

    @property
    def _free_pull_ins(self) -> bool:
        rules = self.prepared.day.rules
        return self.prepared.free_pull_ins if rules.holds_today else rules.in_blocks

    def knock_on(self, schedule: Schedule) -> np.ndarray:
        """By scenario."""
        return run_schedule(self.prepared.day.graph, schedule, self.judged).knock_on.sum(axis=0)

    def passes(self, found: Improved, today: np.ndarray) -> bool:
        """On drawn scenarios, the whole interval of the difference must be at or below 0."""
        if not found.keeps_limits:
            return False
        more = paired_difference(self.knock_on(found.schedule), today)
        drawn = self.judged is not self.searched
        return (more.high if drawn and more.high is not None else more.mean) <= 1e-9
