"""The search for cheap duties: take a few apart, join their work anew, and keep what is better."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np

from stovsp.compiled import search_clock
from stovsp.drivers.check import check_duty
from stovsp.drivers.neighbourhoods import Shapes, cut_up, related_duties, split_before
from stovsp.drivers.pricing import Problem, Run
from stovsp.drivers.repair import Repair
from stovsp.problem.schedule import NONE, Schedule

_MOST_FOR_A_BOUND = 600  # stretches
_TINY = 40
_LEAST_WORK = 2e7  # for the whole day, or about a second
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Effort:
    """The search ends after so many `sweeps` or `seconds`, whichever comes first.

    A sweep is as many trial cuts as the day has chances of a relief. With no limit on seconds, the
    result repeats.
    """

    sweeps: float = np.inf
    seconds: float = np.inf
    seed: int = 0


@dataclass(frozen=True)
class Found:
    """`cost` and `lower_bound` are the `Problem`'s. No legal duty has the `uncovered` work.

    The search was `ended_by` "proof", "effort", "time" or "interrupt", after so many `sweeps`.
    """

    duties: list[Run]
    uncovered: list[Run]
    cost: float
    lower_bound: float | None
    ended_by: str
    sweeps: float


def search(
    problem: Problem,
    effort: Effort,
    start: Iterable[Sequence[int]] = (),
    progress: Callable[[str, float], None] | None = None,
) -> Found:
    """The legal duties of `start` are the first ones, so a legal start is never made dearer."""
    state = _Search(problem, effort, start)
    try:
        ended_by = state.run(progress or (lambda stage, done: None))
    except KeyboardInterrupt:
        ended_by = "interrupt"
    legal = {duty: cost for duty, cost in state.duties.items() if cost < state.penalty}
    cost = sum(legal.values())
    bound = None if state.bound is None else min(state.bound, cost)
    uncovered = sorted(state.duties.keys() - legal.keys())
    return Found(sorted(legal), uncovered, cost, bound, ended_by, state.sweeps)


class _Search:
    """`duties` always hold every piece once. A stretch that is in no legal one costs `penalty`."""

    def __init__(self, problem: Problem, effort: Effort, start: Iterable[Sequence[int]]) -> None:
        self.problem, self.effort = problem, effort
        self.began, self.rng = search_clock(), np.random.default_rng(effort.seed)
        self.reliefs = {stretch[0] for stretch in problem.pieces.stretches}
        first = self._first_duties(start)
        costs = {duty: self._cost(duty) for duty in first}
        dearest = max((cost for cost in costs.values() if cost < np.inf), default=1e6)
        self.penalty = 100 * max(dearest, 1)
        self.duties = {duty: min(cost, self.penalty) for duty, cost in costs.items()}
        self.bound: float | None = None
        self.whole: Repair | None = None
        self.dived = False
        self.unproved = np.inf  # the cost at which a proof last failed
        self.work = 0.0
        self.shapes = Shapes(len(self.reliefs))
        self.sweeps = 0.0
        self.in_vain = 0
        self.visits = np.zeros(len(problem.pieces))
        self.duals = np.zeros(len(problem.pieces))
        for duty, cost in costs.items():
            self._share(duty, cost if cost < np.inf else dearest)

    @property
    def cost(self) -> float:
        return sum(self.duties.values())

    def seconds_left(self) -> float:
        return self.began + self.effort.seconds - search_clock()

    def run(self, progress: Callable[[str, float], None]) -> str:
        small = len(self.reliefs) <= _MOST_FOR_A_BOUND
        patience = len(self.reliefs) // 15 + 1  # repairs in vain, before a proof is tried
        tiny = len(self.reliefs) <= _TINY
        while self.seconds_left() > 0:
            if self.sweeps >= self.effort.sweeps:
                return "effort"
            self._improve()
            due = tiny or self.in_vain % patience == patience - 1
            if small and due and self._prove():
                return "proof"
            by_time = (search_clock() - self.began) / self.effort.seconds
            progress("cutting duties", max(by_time, self.sweeps / self.effort.sweeps))
        return "time"

    def _cost(self, duty: Run) -> float:
        """Infinite for a duty that is not legal."""
        problem = self.problem
        checked = check_duty(problem.pieces, problem.rules, duty)
        if checked.breaches or duty[0] not in self.reliefs:
            return np.inf
        return problem.cost(checked)

    def _first_duties(self, start: Iterable[Sequence[int]]) -> list[Run]:
        """Each driver stays with a block for as long as is legal."""
        pieces = self.problem.pieces
        duties = [duty for duty in map(tuple, start) if self._cost(duty) < np.inf]
        done = np.isin(np.arange(len(pieces)), list(chain(*duties)))
        following = np.where(done | done[pieces.following], NONE, pieces.following)
        for block in Schedule(pieces.tasks.ids, following).runs:
            left = [] if done[block[0]] else split_before(tuple(block), self.reliefs)
            while left:
                latest = pieces.start[left[0][0]] + self.problem.terms.longest
                runs = list(accumulate(s for s in left if pieces.start[s[0]] <= latest))
                while len(runs) > 1 and self._cost(runs[-1]) == np.inf:
                    runs.pop()
                duties.append(runs[-1])
                left = left[len(runs) :]
        return duties

    def _share(self, run: Run, amount: float) -> None:
        """Spread a dual over pieces by their length."""
        pieces, own = self.problem.pieces, list(run)
        length = pieces.end[own] - pieces.start[own] + 1
        self.duals[own] = amount * length / length.sum()

    def _improve(self) -> None:
        """Begin from uncovered work, or else from a duty that has long been left alone."""
        pieces, duties, shape = self.problem.pieces, list(self.duties), self.shapes.choose()
        visits = [self.visits[duty[0]] - 3 * (self.duties[duty] >= self.penalty) for duty in duties]
        seed = int(np.argmin(visits + self.rng.random(len(duties))))
        chosen = related_duties(pieces, duties, seed, shape.duties, self.rng)
        repair = self._repair(chosen, cut_up(pieces, chosen, shape, self.rng))
        self.visits[list(chain(*chosen))] += 1
        self.sweeps += len(repair.stretches) / len(self.reliefs)
        before = self.cost
        if repair.generate():
            for stretch, dual in zip(repair.stretches, repair.duals, strict=True):
                self._share(stretch, dual)
            self._accept(chosen, repair.dive(sum(self.duties[duty] for duty in chosen)))
        self.shapes.record(shape, before - self.cost, repair.work)
        self.work += repair.work
        self.in_vain = 0 if self.cost < before - _TOLERANCE else self.in_vain + 1

    def _solve_whole(self) -> None:
        """Go on with the whole day as one repair. Once its master is solved, bound it and dive.

        It gets as much work as the small repairs have had, as it may be too slow to finish.
        """
        duties = list(self.duties)
        if self.whole is None:
            self.whole = self._repair(duties, [split_before(d, self.reliefs) for d in duties])
        self.whole.most_work = max(self.work, _LEAST_WORK)
        if self.whole.generate(fineness=3):
            self.whole.most_work *= 2
            self.dived = True
            self.bound = self.whole.bound()
            self._accept(duties, self.whole.dive(self.cost))

    def _prove(self) -> bool:
        """Whether the duties are now known to be the best."""
        if not self.dived:
            self._solve_whole()
        if self.whole is None or self.bound is None or self.cost >= self.unproved - _TOLERANCE:
            return False
        best, proved = self.whole.best(self.cost)
        self._accept(list(self.duties), best)
        self.unproved = self.cost
        if proved:
            self.bound = self.cost
        return proved

    def _repair(self, duties: list[Run], parts: list[list[Run]]) -> Repair:
        stretches = list(chain(*parts))
        number = {stretch: i for i, stretch in enumerate(stretches)}
        known = {
            tuple(number[stretch] for stretch in own): self.duties[duty]
            for duty, own in zip(duties, parts, strict=True)
            if self.duties[duty] < self.penalty
        }
        repair = Repair(self.problem, stretches, known, self.penalty, self.seconds_left)
        repair.suggest(np.array([self.duals[list(stretch)].sum() for stretch in stretches]))
        return repair

    def _accept(self, old: list[Run], new: list[Run] | None) -> None:
        if new is None:
            return
        costs = {}
        for duty in new:
            cost = self.duties.get(duty) or self._cost(duty)
            if cost < self.penalty:
                costs[duty] = cost
            else:
                for stretch in split_before(duty, self.reliefs):
                    costs[stretch] = min(self._cost(stretch), self.penalty)
        if sum(costs.values()) <= sum(self.duties[duty] for duty in old) + _TOLERANCE:
            # In one step, so that Ctrl-C finds the duties whole.
            gone = set(old)
            self.duties = {d: cost for d, cost in self.duties.items() if d not in gone} | costs
