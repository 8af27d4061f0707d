"""Duties on days when vehicles run late: a task waits for its driver, and breaks get shorter.

A driver leaves as soon as the vehicle can, and so a late arrival comes out of the break. The break
still ends when it was to end, as waiting for a late vehicle is no rest.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stovsp.drivers.check import Duty, check_duty
from stovsp.drivers.duties import Duties
from stovsp.drivers.pieces import DRIVEN, Event, Pieces
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.metrics import Performance, run_schedule
from stovsp.simulation.waits import Waits

_FEWEST_SCENARIOS = 20  # in which duties are checked


@dataclass(frozen=True, eq=False)
class Running:
    """How the vehicles run if none waits for a driver, and what that means for the `pieces`."""

    pieces: Pieces
    alone: Performance

    @cached_property
    def lead(self) -> np.ndarray:
        """The minutes from the start of each piece to that of its task."""
        return np.maximum(self.pieces.tasks.start - self.pieces.start, 0)

    @cached_property
    def traffic(self) -> np.ndarray:
        """The delay of any empty run that ends a piece within its block, by scenario."""
        pieces, scenarios = self.pieces, self.alone.scenarios
        delay = scenarios.leave_delay + scenarios.approach_delay[pieces.following]
        runs_on = (self._driving_on > 0) & (pieces.following != NONE)
        return np.maximum(delay, -self._driving_on[:, None]) * runs_on[:, None]

    @cached_property
    def trail(self) -> np.ndarray:
        """The minutes from the end of each task until its driver can leave, by scenario.

        A late driver need not stay for the charging or the layover that the piece ends with.
        """
        return self._driving_on[:, None] + self.traffic

    @cached_property
    def longer(self) -> np.ndarray:
        """How much longer than planned each piece's driving takes, by scenario."""
        return (
            self.alone.ends - self.alone.starts - self.pieces.tasks.length[:, None] + self.traffic
        )

    @cached_property
    def _driving_on(self) -> np.ndarray:
        return np.array([_driving_after_trip(events) for events in self.pieces.events], float)

    def handover(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The minutes that a driver needs between each two pieces: to ride and to change."""
        minutes = self.pieces.between(before, after).needed
        return np.where(np.isinf(minutes), 0, minutes)  # the check lists a ride that has no way

    def waits(self, duties: Duties) -> Waits:
        """Each task waits for its driver's task before, unless its vehicle does so anyway."""
        following = duties.following
        before = np.flatnonzero((following != NONE) & (following != self.alone.schedule.following))
        after = following[before]
        waits_for, minutes = np.full(len(following), NONE), np.zeros_like(self.trail)
        waits_for[after] = before
        between = self.handover(before, after) + self.lead[after]
        minutes[after] = self.trail[before] + between[:, None]
        return Waits(waits_for, minutes)


def run_vehicles(day: Day, schedule: Schedule, pieces: Pieces, scenarios: Scenarios) -> Running:
    """`day` and `scenarios` also have any tasks that the schedule cancels."""
    if schedule.cancelled:
        scenarios = scenarios.of_tasks(day.tasks.others(schedule.cancelled))
    graph = day.without(schedule.cancelled).graph
    return Running(pieces, run_schedule(graph, schedule, scenarios))


def _driving_after_trip(events: list[Event]) -> float:
    trip = [event.kind for event in events].index("trip")
    return sum(event.end - event.start for event in events[trip + 1 :] if event.kind in DRIVEN)


@dataclass(frozen=True, eq=False)
class OnTheDay:
    """`duties` in the scenarios of `running`.

    Checking a duty is slow, so they are checked in only as many scenarios as `most_checks` allows.
    """

    duties: Duties
    running: Running
    engine: str = "kernel"
    most_checks: int = 20_000

    @cached_property
    def run(self) -> Performance:
        """How the vehicles run when they wait for their drivers."""
        alone, waits = self.running.alone, self.running.waits(self.duties)
        return run_schedule(alone.graph, alone.schedule, alone.scenarios, self.engine, waits=waits)

    @cached_property
    def relief_knock_on(self) -> np.ndarray:
        """The knock-on that waiting for drivers adds to the day, in each scenario."""
        return (self.run.knock_on - self.running.alone.knock_on).sum(axis=0)

    @cached_property
    def worked(self) -> list[list[Duty]]:
        """In each of the first scenarios, every duty as it was worked."""
        count = max(self.most_checks // max(len(self.duties), 1), _FEWEST_SCENARIOS)
        rules, runs = self.duties.rules, self.duties.runs
        days = map(self._pieces_as_worked, range(min(count, len(self.run.scenarios))))
        return [[check_duty(pieces, rules, run) for run in runs] for pieces in days]

    def table(self, name: str) -> np.ndarray:
        """One of a duty's figures as it was worked, as scenarios × duties."""
        return np.array([[getattr(duty, name) for duty in day] for day in self.worked], float)

    @cached_property
    def broken(self) -> list[list[set[str]]]:
        """The rules that each duty breaks in each scenario. One that is planned so always does."""
        planned = [{each.rule for each in duty.breaches} for duty in self.duties.by_name.values()]
        return [
            [
                own | {each.rule for each in duty.breaches}
                for own, duty in zip(planned, day, strict=True)
            ]
            for day in self.worked
        ]

    @cached_property
    def breaks_rules(self) -> np.ndarray:
        """As scenarios × duties."""
        return np.array([[bool(rules) for rules in day] for day in self.broken])

    @property
    def cost(self) -> float:
        """The mean cost of the duties as worked, with the prices of knock-on and of breaches."""
        rules = self.duties.rules
        worked = self.table("cost") + rules.breach_cost * self.breaks_rules
        return float(worked.sum(axis=1).mean() + rules.knock_on_cost * self.relief_knock_on.mean())

    def _pieces_as_worked(self, s: int) -> Pieces:
        """No piece begins or ends early, and none begins before its driver can be there."""
        running, run, pieces = self.running, self.run, self.duties.pieces
        free = run.ends[:, s] + running.trail[:, s]
        end = np.maximum(pieces.end, free)
        before = np.flatnonzero(self.duties.following != NONE)
        after, start = self.duties.following[before], pieces.start.copy()
        start[after] = np.maximum(start[after], end[before] + running.handover(before, after))
        driving = pieces.driving + running.longer[:, s]
        attend = np.clip(end - free, 0, pieces.attend)
        return replace(pieces, start=start, end=end, driving=driving, attend=attend)
