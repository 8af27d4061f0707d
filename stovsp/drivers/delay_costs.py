"""Cut duties against what delay will cost them.

The search can price a pair of pieces that one driver does in turn, and the minutes that a duty has
to spare at a limit. Each cost is put on one of those, as if no other task waited for its driver.
The chances of breaking each rule are added up, which overstates that of breaking any.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stovsp.compiled import compiled
from stovsp.drivers.check import ROUNDING
from stovsp.drivers.duties import Duties, check_duties, cut_duties
from stovsp.drivers.labelling import Margins
from stovsp.drivers.on_the_day import Running, run_vehicles
from stovsp.drivers.pieces import Pieces
from stovsp.drivers.pricing import Problem
from stovsp.drivers.search import Effort
from stovsp.drivers.work_rules import WorkRules
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.kernel import travel_after

_SCENARIOS = 400  # that a cut is priced on
_LONGEST = 240  # minutes of lateness that are told apart


def prices_delay(rules: WorkRules) -> bool:
    return bool(rules.knock_on_cost or rules.breach_cost)


@dataclass(frozen=True, eq=False)
class DelayCosts:
    """Called with two arrays of pieces, it gives the cost of one driver's doing each pair."""

    running: Running
    rules: WorkRules

    def __call__(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        rules = self.rules
        # Any piece that has none after it ends a duty, so this charges each duty for its last.
        cost = self.latest_sign_off - self._late_sign_off[before]
        cost += rules.pay_cost * self.unpaid_lost(before, after)
        cost += rules.knock_on_cost * self.knock_on(before, after)
        return cost + rules.breach_cost * self.break_lost(before, after)

    @property
    def latest_sign_off(self) -> float:
        """It keeps the cost of a pair from being negative, and each duty must bear it too."""
        return float(self._late_sign_off.max())

    def knock_on(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The mean that waiting for the driver adds to `after`, and to its vehicle's next tasks."""
        running, following = self.running, self.running.alone.schedule.following
        between = running.handover(before, after) + running.lead[after]
        latest, soonest = self._extremes
        tight = (latest[before] + between > soonest[after]) & (following[before] != after)
        found, pairs = np.zeros(len(before)), (before[tight], after[tight], between[tight])
        found[tight] = _knock_on(pairs, self._free, running.alone.starts, self._slack, following)
        return found

    def break_lost(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The chance that the gap falls short of the longest kind of break that it is to be."""
        gap, free = self._gaps(before, after)
        spare = np.full(len(before), np.inf)
        if self.rules.max_driving_without_break:
            for least in sorted(minutes for _, minutes in self.rules.break_patterns):
                spare = np.where(gap >= least - ROUNDING, gap - least, spare)
        if self.rules.max_without_meal or self.rules.rested_from:
            meal = self.rules.meal_rest
            spare = np.minimum(spare, np.where(free >= meal - ROUNDING, free - meal, np.inf))
        return self._later_than[before, _column(spare)]

    def unpaid_lost(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The mean minutes of a split or an unpaid rest that a late arrival turns into work.

        Each gap is taken to be its duty's only rest, and all is lost of one that gets too short.
        """
        rules, (_, free) = self.rules, self._gaps(before, after)
        is_split = free >= rules.limit("split_from") - ROUNDING
        least_rest = max(rules.shortest_unpaid, rules.shortest_rest)
        least = np.where(is_split, rules.limit("split_from"), least_rest)
        most = np.where(is_split, free, rules.max_unpaid)
        too_short = _column(free - least)
        shortened = np.minimum(_column(free - most), too_short)
        lost = self._beyond[before, shortened] - self._beyond[before, too_short]
        lost += self._later_than[before, too_short] * np.minimum(least, most)
        return lost * (free >= least - ROUNDING)

    def _gaps(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The minutes of each, and those that are free."""
        pieces = self.running.pieces
        gap = pieces.start[after] - pieces.end[before]
        return gap, gap - pieces.between(before, after).busy

    @property
    def margins(self) -> Margins:
        rules = self.rules
        return Margins(
            late_end=np.ascontiguousarray(rules.breach_cost * self._later_than),
            overtime=np.ascontiguousarray(rules.pay_cost * rules.overtime_premium * self._beyond),
            spell=rules.breach_cost * self._longer_than(rules.max_driving_without_break),
            driving=rules.breach_cost * self._longer_than(rules.max_driving),
        )

    def _longer_than(self, driving: float | None) -> np.ndarray:
        """The chance that so much `driving` takes more than 0, 1, 2… minutes longer.

        The sample is the day's blocks, laid end to end and cut into parts of about that length.
        """
        if driving is None:
            return np.zeros(1)
        running = self.running
        order = np.concatenate(running.alone.schedule.runs)
        planned = running.pieces.driving[order]
        parts = np.unique((np.cumsum(planned) - planned) // driving, return_index=True)[1]
        longer = np.add.reduceat(running.longer[order], parts)
        longer *= driving / np.maximum(np.add.reduceat(planned, parts), driving / 2)[:, None]
        return np.append([(longer > minutes + ROUNDING).mean() for minutes in range(_LONGEST)], 0)

    @cached_property
    def _free(self) -> np.ndarray:
        """When each piece's driver can leave, by scenario."""
        return self.running.alone.ends + self.running.trail

    @cached_property
    def _extremes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._free.max(axis=1), self.running.alone.starts.min(axis=1)

    @cached_property
    def _lateness(self) -> np.ndarray:
        return np.maximum(self._free - self.running.pieces.end[:, None], 0)

    @cached_property
    def _late_sign_off(self) -> np.ndarray:
        return (self.rules.pay_cost + self.rules.spread_cost) * self._lateness.mean(axis=1)

    @cached_property
    def _later_than(self) -> np.ndarray:
        """The chance that each piece ends more than 0, 1, 2… minutes late."""
        shares = [(self._lateness > minutes + ROUNDING).mean(axis=1) for minutes in range(_LONGEST)]
        return np.transpose([*shares, np.zeros(len(self._lateness))])

    @cached_property
    def _beyond(self) -> np.ndarray:
        """The mean minutes of lateness beyond 0, 1, 2…, as the sum of the chances from there on."""
        return np.cumsum(self._later_than[:, ::-1], axis=1)[:, ::-1]

    @cached_property
    def _slack(self) -> np.ndarray:
        """How much later each task could end, and not hold up its vehicle's next."""
        alone = self.running.alone
        graph, scenarios, following = alone.graph, alone.scenarios, alone.schedule.following
        traffic = scenarios.leave_delay + scenarios.approach_delay[following]
        empty = np.maximum(travel_after(graph, alone.schedule)[:, None] + traffic, 0)
        empty *= (graph.destination != graph.origin[following])[:, None]
        ready = alone.ends + graph.turn[:, None] + scenarios.turn_delay + empty
        return np.maximum(alone.starts[following] - ready, 0)


def _column(minutes: np.ndarray) -> np.ndarray:
    return np.clip(minutes + ROUNDING, 0, _LONGEST).astype(int)


@compiled()
def _knock_on(
    pairs: tuple[np.ndarray, np.ndarray, np.ndarray],
    free: np.ndarray,
    starts: np.ndarray,
    slack: np.ndarray,
    following: np.ndarray,
) -> np.ndarray:
    before, after, between = pairs
    found = np.zeros(len(before))
    for pair in range(len(before)):
        for s in range(free.shape[1]):
            task = after[pair]
            wait = free[before[pair], s] + between[pair] - starts[task, s]
            while wait > 0 and task != NONE:
                found[pair] += wait
                wait -= slack[task, s]
                task = following[task]
    return found / free.shape[1]


def cut_for_day(
    day: Day,
    schedule: Schedule,
    pieces: Pieces,
    rules: WorkRules,
    effort: Effort,
    *,
    start: Iterable[Sequence[int]] = (),
    progress: Callable[[str, float], None] | None = None,
) -> Duties:
    """As `cut_duties`, and against the day's planning scenarios if the `rules` price delay.

    What is then minimised is not the duties' own cost, so that has no lower bound.
    """
    if not prices_delay(rules):
        return cut_duties(Problem(pieces, rules), effort, start=start, progress=progress)
    scenarios = planning_scenarios(day, "a knock_on_cost or breach_cost").some(slice(_SCENARIOS))
    costs = DelayCosts(run_vehicles(day, schedule, pieces, scenarios), rules)
    priced = rules.model_copy(update={"duty_cost": rules.duty_cost + costs.latest_sign_off})
    problem = Problem(pieces, priced, costs, costs.margins)
    cut = cut_duties(problem, effort, start=start, progress=progress)
    assert cut.found is not None
    runs = {name: duty.pieces for name, duty in cut.by_name.items()}
    found = replace(cut.found, lower_bound=None)
    return replace(check_duties(pieces, rules, runs), found=found)
