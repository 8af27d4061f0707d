"""Let any policy move tasks: the best shifts for its blocks, then its blocks for those shifts."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from stovsp.compiled import search_clock
from stovsp.errors import NoSolutionError
from stovsp.policy.baselines import known_plus
from stovsp.policy.no_worse import nearest_prices, or_today, searched_and_kept_back
from stovsp.policy.result import Interrupted, Result, Stage
from stovsp.problem.blocks import known_cost
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, Scenarios, make_scenarios, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.simulation.metrics import delay_and_reserve, run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.retiming.problem import Blocked
from stovsp.solvers.retiming.shifts import retimed, shared_variables
from stovsp.solvers.retiming.squeeze import squeezed
from stovsp.solvers.search.setting import delay_rate

log = logging.getLogger(__name__)

ROUNDS = 3
_TRUSTED = 0.1  # of knock-on
_DRAWS = 6e5  # tasks × drawn scenarios that the shifts are fitted to

# It plans a day at fixed times, given its seeds and a schedule to begin from.
Blocking = Callable[[PreparedDay, Sequence[int], Schedule | None], list[Result]]


@dataclass(frozen=True)
class Rounds:
    first: Blocking
    later: Blocking


@dataclass(frozen=True)
class Retimer:
    """Shifts that are `free` change the day, so no round of blocks deserves more time than another.

    `within_practices` they change little, and the first round must do what a plan with no shifts
    would. If it `keeps_today`, the operator's blocks stay, and rules that they break get no worse.
    """

    free: Rounds
    within_practices: Rounds
    seconds: float
    keeps_today: bool

    def together(
        self, days: Sequence[PreparedDay], weights: Sequence[float], seed: int
    ) -> list[Result]:
        """Each day has blocks of its own, and a task has the same shift on all of them."""
        deadline = search_clock() + self.seconds * len(days)
        variables = shared_variables([each.day for each in days])
        samples = [_sample(each.day, len(days)) for each in days]

        def shifted(results: Sequence[Result]) -> tuple[float, list[Result]]:
            parts = zip(
                days, (r.schedule for r in results), samples, variables, weights, strict=True
            )
            found = retimed([Blocked(*each, self.keeps_today) for each in parts], deadline)
            moved = [_retimed(*pair) for pair in zip(results, found, strict=True)]
            if self.keeps_today:
                return 0.0, moved
            if any(map(PreparedDay.breaches, days, found)):
                return np.inf, moved
            cost = float(np.dot(weights, list(map(_cost, days, found, samples))))
            return cost, [each.after(Stage.CHECK, each.schedule) for each in moved]

        least, best, stopped = np.inf, list[Result](), False
        try:
            # Today's blocks go first, so that no search leaves their shifts short of time.
            todays = [shifted(each) for each in self._todays(days)]
            starts = [self._starts(each, seed, len(days) == 1) for each in days]
            tried = [*todays, *map(shifted, zip(*starts, strict=True))]
            least, best = min(tried, key=lambda pair: pair[0])
            for _ in range(0 if self.keeps_today else ROUNDS - 1):
                if stopped := search_clock() > deadline:
                    break
                cost, again = shifted(
                    [self.reblocked(*p, seed) for p in zip(days, best, strict=True)]
                )
                stopped = any(each.stopped for each in again)
                if cost >= least - 1e-9:
                    break
                least, best = cost, again
        except KeyboardInterrupt as stop:
            if len(days) > 1 or least == np.inf:
                raise stop if len(days) == 1 else KeyboardInterrupt from None
            raise Interrupted(best[0]) from None
        if least == np.inf:
            raise _no_shifts(days, best)
        for cost, kept in todays:
            if 0 < cost - least < np.dot(weights, list(map(_doubt, days, kept, samples))):
                log.warning("new blocks would add too little to trust, so today's blocks stay")
                best = kept
        best = [replace(each, stopped=each.stopped or stopped) for each in best]
        if not self.keeps_today and len(days) == 1 and days[0].day.rules.holds_today:
            return [replace(best[0], schedule=or_today(days[0], best[0].schedule, best[0].stopped))]
        return best

    def reblocked(self, prepared: PreparedDay, start: Result, seed: int) -> Result:
        """The policy's blocks at the times of `start`, or else those that it has."""
        if not self.keeps_today:
            shift = start.schedule.shift
            moved = PreparedDay(prepared.day.moved(shift), prepared)
            with suppress(NoSolutionError):
                blocks = self._rounds(prepared.day).later
                found = blocks(moved, [seed], replace(start.schedule, shift=None))[0]
                found = replace(found, stopped=found.stopped or start.stopped)
                return _retimed(found, replace(found.schedule, shift=shift))
        return start

    def keeping_shifts(self, prepared: PreparedDay, schedule: Schedule, seed: int) -> Result:
        """The better of `schedule` and the policy's blocks at its times."""
        start = Result(schedule, (Stage.RETIME,))
        found, scenarios = self.reblocked(prepared, start, seed), _sample(prepared.day, 0)
        ours, theirs = (_cost(prepared, each, scenarios) for each in (found.schedule, schedule))
        better = ours < theirs and not prepared.breaches(found.schedule)
        return found if better else replace(found, schedule=schedule)

    def _rounds(self, day: Day) -> Rounds:
        return self.within_practices if _keeps_practices(day) else self.free

    def _todays(self, days: Sequence[PreparedDay]) -> list[tuple[Result, ...]]:
        """A search may spend the room in the limits that today's blocks would use better."""
        if self.keeps_today or not all(_keeps_practices(each.day) for each in days):
            return []
        if any(each.breaches(each.current) for each in days):
            return []
        return [tuple(Result(each.current) for each in days)]

    def _starts(self, prepared: PreparedDay, seed: int, alone: bool) -> list[Result]:
        """The policy's blocks, and any that need shifts, which on several days come last."""
        day = prepared.day
        try:
            plain = self._rounds(day).first(prepared, [seed], None)[0]
        except NoSolutionError as error:
            return [self._only_by_shifts(prepared, seed, error)]
        if alone and plain.prices and not day.graph.garages:
            with suppress(NoSolutionError):
                tighter = squeezed(prepared, plain.prices, day.rules.shift_cost)
                return [plain, Result(tighter, (Stage.PRICE, Stage.FLOW))]
        return [plain]

    def _only_by_shifts(self, prepared: PreparedDay, seed: int, error: Exception) -> Result:
        graph, held = prepared.day.graph, prepared.day.rules.holds_today
        prices = known_plus(graph, lambda links: 0 * links.idle)
        try:
            start = squeezed(
                prepared, nearest_prices(graph, prepared.current) if held else prices, 1
            )
        except NoSolutionError:
            raise NoSolutionError(
                f"{str(error).rstrip('.')}, with no shift. No shifts were found that would do."
            ) from None
        if held and start.shift is not None and not start.shift.any():
            variable = np.arange(1, len(graph) + 1)
            start = retimed([Blocked(prepared, start, _sample(prepared.day, 1), variable)])[0]
        return self.reblocked(prepared, Result(start, (Stage.PRICE, Stage.FLOW)), seed)


def _keeps_practices(day: Day) -> bool:
    return day.rules.holds_today and bool(day.rules.kept)


def _doubt(prepared: PreparedDay, todays: Result, scenarios: Scenarios) -> float:
    """The cost that new blocks must save beyond `todays`, retimed, where delays are only drawn.

    Hundreds of trades fit the errors of a delay model, and on real days such small gains are lost.
    """
    graph = prepared.day.graph
    if not scenarios.source.drawn or graph.rules.max_changes is not None:
        return 0.0
    knock_on = run_schedule(graph, todays.schedule, scenarios).knock_on.sum(axis=0).mean()
    return float(_TRUSTED * delay_rate(graph) * knock_on)


def _retimed(result: Result, schedule: Schedule) -> Result:
    """A bound for fixed times no longer holds."""
    return result.after(Stage.RETIME, schedule, lower_bound=None, least_delay=None)


def _no_shifts(days: Sequence[PreparedDay], results: Sequence[Result]) -> NoSolutionError:
    pairs = zip(days, results, strict=True)
    name, breach = next((d.day.name, b) for d, each in pairs for b in d.breaches(each.schedule))
    advice = " One shift serves all the days; try --daily-shifts." * (len(days) > 1)
    return NoSolutionError(
        f"{name}: no shifts were found that keep {breach.rule}: {breach.detail}.{advice}"
    )


def evenly(day: Day) -> Day:
    """Exponential delays, whose mean is a tenth of the typical task's length."""
    count = int(np.clip(_DRAWS // len(day.tasks), 100, 500))
    levels = -np.log((np.arange(count) + 0.5) / count) * max(np.median(day.tasks.length) / 10, 0.1)
    delays = np.random.default_rng(0).permuted(np.tile(levels, (len(day.tasks), 1)), axis=1)
    return replace(day, scenarios=make_scenarios(Kind.PLANNING, run_delay=delays))


def _sample(day: Day, days: int) -> Scenarios:
    """A day's own scenarios, or a share of the drawn ones that is enough for so many `days`."""
    scenarios = day.scenarios or no_delays(len(day.tasks))
    if day.rules.holds_today:
        scenarios = searched_and_kept_back(scenarios)[0]
    if not (days and scenarios.source.drawn):
        return scenarios
    return scenarios.some(slice(scenarios_needed(day, days)))


def scenarios_needed(day: Day, days: int) -> int:
    return int(max(_DRAWS / len(day.tasks), 200) / days**0.5) + 10


def _cost(prepared: PreparedDay, schedule: Schedule, scenarios: Scenarios) -> float:
    graph = prepared.day.graph
    late, reserve = delay_and_reserve(graph, schedule, scenarios)
    if not graph.rules.holds_today:
        return known_cost(graph, schedule) + graph.rules.delay_cost * late + reserve
    moved = 0 if schedule.shift is None else np.abs(schedule.shift).sum()
    return float(delay_rate(graph) * late + graph.rules.shift_cost * moved + reserve)
