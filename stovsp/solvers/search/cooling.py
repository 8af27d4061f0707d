"""Simulated annealing of one day, round after round from hot to cold."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from stovsp.compiled import search_clock
from stovsp.problem.resources import Scope
from stovsp.problem.scenarios import no_delays
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import as_run, with_stops
from stovsp.problem.usage import Usage
from stovsp.simulation.kernel import delays_of, mean_lateness
from stovsp.simulation.metrics import delay_and_reserve
from stovsp.solvers.flow.pairwise import own_lateness
from stovsp.solvers.search.annealing import Best, Round, anneal_round
from stovsp.solvers.search.charging.state import KEPT
from stovsp.solvers.search.setting import (
    BERTHS,
    FLAT,
    QUEUED,
    SMALL_DAY,
    VEHICLES,
    Search,
    delay_rate,
    make_setting,
)
from stovsp.solvers.search.vehicles import make_state, sample_of

_ROUND_MOVES = 500_000  # at most
_HEAT = 0.6, 0.02  # at the start and the end, in what a link typically costs
_SAMPLE = 48, 256  # scenarios in a round, at the start and the end
_BROKEN = 0.55, 0.15  # the share of the time that each limit is broken, at the start and the end
_SHORTFALL = 100, 1000  # the highest penalty on a kWh or a plug's minute, over its lowest
_STUCK = 100  # times its usual size, at which a penalty has failed to bring a chain back
_RAISED = 5  # times its usual size: the least that such a penalty then falls to
_OVERTIME = 5  # rounds past the time limit, rather than leave a day with no schedule
_MEETINGS = 8  # times that the chain behind takes up the schedule of the one ahead


@dataclass(frozen=True, eq=False)
class Improved:
    """`schedule` keeps the limits if any met did.

    `worth` has the minutes of delay that one more of each limited total would save, roughly.
    """

    schedule: Schedule
    keeps_limits: bool
    worth: dict[str, float] = field(default_factory=dict)
    stopped: bool = False  # the time limit cut the search short
    interrupted: bool = False


@dataclass(frozen=True)
class Effort:
    """So many `moves` by each of the `chains`, in at least so many `rounds`, within `seconds`.

    It begins at this share of the way from hot to cold.
    """

    moves: float
    seconds: float
    rounds: int = 80
    chains: int = 2  # whatever the cores, so that a result repeats on any machine
    begin: float = 0.0


@dataclass(frozen=True, eq=False)
class _Chain:
    """Where a run of annealing stands, and the `best` schedule of its last round."""

    schedule: Schedule
    stops: np.ndarray
    margins: np.ndarray | None
    penalty: np.ndarray
    lowest: np.ndarray
    best: Schedule
    excess: float  # how badly `best` breaks the limits
    cost: float

    def rank(self) -> tuple[float, float]:
        return self.excess, self.cost


def anneal(
    search: Search,
    start: Schedule,
    effort: Effort,
    rng: np.random.Generator,
    each: Callable[..., Iterable[Any]] = map,
) -> Improved:
    """`each` maps a function over the chains, and may do so in threads."""
    deadline = search_clock() + effort.seconds
    annealer, goal = _Annealer(search, start), search.goal
    best = annealer.first_chain(start)
    chains = [best] * effort.chains
    moves = int(
        min(effort.moves / effort.rounds, _ROUND_MOVES / (10 if search.graph.garages else 1))
    )
    began = search_clock()
    done = float(deadline - began < 0.01)
    made = overtime = 0
    stopped, interrupted = bool(done), False

    def finished() -> bool:
        if not best.excess:
            return done == 1 or goal.any_will_do
        insists = goal.counts_cost and not goal.any_will_do
        return done == 1 and (overtime == _OVERTIME or not insists)

    try:
        while not finished():
            cooled = effort.begin + (1 - effort.begin) * done
            advance = partial(annealer.advance, moves, cooled, best.excess > 0)
            chains = list(each(advance, chains, rng.spawn(effort.chains)))
            best = min(best, *chains, key=_Chain.rank)
            chains = [annealer.unstuck(chain, best) for chain in chains]
            made += moves
            overtime += done == 1
            # Short of time, it cools by the clock, and so still ends cold.
            by_clock = ((search_clock() - began) / max(deadline - began, 1e-9) - 0.1) / 0.88
            before, done = done, min(max(made / effort.moves, by_clock), 1)
            stopped = stopped or bool(done > made / effort.moves)
            if int(done * _MEETINGS) > int(before * _MEETINGS):
                chains = [min(chains, key=_Chain.rank)] * effort.chains
    except KeyboardInterrupt:
        interrupted = True
    return Improved(best.best, not best.excess, annealer.worth(best), stopped, interrupted)


class _Annealer:
    """The scale of a day's costs and penalties, and a round at any point of the cooling."""

    def __init__(self, search: Search, start: Schedule) -> None:
        graph = search.graph
        self.search, self.setting = search, make_setting(search, start)
        self.scenarios = search.goal.scenarios or no_delays(len(graph))
        self.quiet = delays_of(no_delays(len(graph)))
        self.typical = typical_link_cost(search, start)
        self.scores: dict[bytes, tuple[float, float]] = {}
        # One of anything that is counted weighs as much as ten of anything that is measured.
        self.unit, kept = np.full(search.size, 0.1), np.ones(search.size, bool)
        usage = Usage(graph, start)
        for limit, slot in search.slots.items():
            self.unit[slot] = 1 if limit.resource.whole else 0.1
            kept[slot] &= not limit.excess(usage)
        # A battery that no longer runs flat may well do so by queueing.
        kept[QUEUED] &= kept[FLAT]
        # A limit that holds at the start never gives way to one that may be out of reach.
        self.severity = self.unit * np.where(kept, 1e3, 1)
        first = self.setting.first
        dearest = max(self.typical, first[np.isfinite(first)].max(initial=0))
        self.lowest, self.highest = 0.03 * self.typical * self.unit, 1e3 * dearest * self.severity
        # A vehicle too many soon has a full day's work, and no move takes it away again.
        fleet = [VEHICLES, *(slot for limit, slot in search.slots.items() if limit.quota)]
        fleet += [BERTHS] * (BERTHS in search.slots.values())  # nor does one clear a crowd
        fixed = [slot for slot in fleet if kept[slot] and len(graph) > SMALL_DAY]
        self.lowest[fixed] = self.highest[fixed]

    def first_chain(self, start: Schedule) -> _Chain:
        graph = self.search.graph
        stops = as_run(graph, start).stops
        penalty = np.maximum(3 * self.typical * self.unit, self.lowest)
        return _Chain(start, stops, None, penalty, self.lowest, start, *self._score(start))

    def advance(
        self, moves: int, cooled: float, unmet: bool, chain: _Chain, rng: np.random.Generator
    ) -> _Chain:
        """A round on a new sample of scenarios. Limits still `unmet` are pressed harder."""
        graph, setting = self.search.graph, self.setting
        size = 8 * round(_between(_SAMPLE, cooled**2) / 8)
        delays = sample_of(self.scenarios, np.sort(rng.permutation(len(self.scenarios))[:size]))
        state, garages = make_state(
            graph, setting, chain.schedule, delays, chain.stops, chain.margins
        )
        urgency = unmet * np.clip((cooled - 0.5) / 0.4, 0, 1)
        this = Round(
            moves=moves,
            temperature=self.typical * _between(_HEAT, cooled),
            delay_rate=delay_rate(graph) if self.search.goal.scenarios else 0.0,
            free_pull_ins=self.search.free_pull_ins,
            broken_share=_BROKEN[0] + (_BROKEN[1] - _BROKEN[0]) * cooled,
            penalty=chain.penalty.copy(),
            lowest=_between((chain.lowest, self.highest), urgency),
            highest=self._ceilings(cooled, urgency),
            severity=self.severity,
            rng=rng.integers(2**63, size=1, dtype=np.uint64),
        )
        met = Best(state.following.copy(), state.pulls_in.copy(), chain.stops.copy())
        anneal_round(setting, state, garages, delays, this, met)
        best = Schedule(graph.ids, met.following, pulls_in=met.pulls_in)
        now = Schedule(graph.ids, state.following, pulls_in=state.pulls_in)
        stops, margins = chain.stops, None
        if garages and graph.garages:
            best = with_stops(graph.garages, best, met.stops)
            stops, margins = garages.stops[KEPT], garages.vehicles["margin"][state.vehicle]
        # A small day's rounds often end with a best met before, and scoring is much of their time.
        choices = met.following, met.pulls_in, met.stops["home"], met.stops["charger"]
        key = hashlib.sha256(b"".join(each.tobytes() for each in choices)).digest()
        if key not in self.scores:
            self.scores[key] = self._score(best)
        return _Chain(now, stops, margins, this.penalty, chain.lowest, best, *self.scores[key])

    def unstuck(self, chain: _Chain, best: _Chain) -> _Chain:
        """Back within the limits, if the chain has passed one that no penalty brings it back to.

        Some moves use up a total in ways that no single move undoes. From then on, that limit's
        penalty stays higher.
        """
        scale = self.typical * self.unit
        stuck = chain.penalty > _STUCK * np.maximum(scale, chain.lowest)
        stuck[[FLAT, QUEUED]] = False
        if best.excess or not stuck.any():
            return chain
        back = best if chain.excess else chain
        lowest = np.where(stuck, np.maximum(2 * chain.lowest, _RAISED * scale), chain.lowest)
        lowest = np.minimum(lowest, self.highest)
        return replace(
            back,
            schedule=back.best,
            stops=as_run(self.search.graph, back.best).stops,
            penalty=np.where(stuck, 3 * lowest, chain.penalty),
            lowest=lowest,
        )

    def worth(self, chain: _Chain) -> dict[str, float]:
        minutes = chain.penalty / delay_rate(self.search.graph)
        return {
            limit.resource.name: float(
                minutes[slot] * (1 if limit.resource.whole else limit.resource.per)
            )
            for limit, slot in self.search.slots.items()
            if limit.resource.scope is Scope.LINK or limit.resource.over is not None
            if slot != VEHICLES and self.lowest[slot] < self.highest[slot]
        }

    def _ceilings(self, cooled: float, urgency: float) -> np.ndarray:
        """Among many vehicles some battery is always short, so its penalty rises by the clock.

        Left to itself it would soon be so high that no task could move.
        """
        highest, slots = self.highest.copy(), [FLAT, QUEUED]
        level = self.lowest[slots] * _between(_SHORTFALL, cooled)
        highest[slots] = _between((level, highest[slots]), urgency**3)
        return highest

    def _score(self, schedule: Schedule) -> tuple[float, float]:
        """Its excess by the check that every plan must pass, and its cost on all the scenarios."""
        search = self.search
        usage = Usage(search.graph, schedule)
        state, _ = make_state(search.graph, self.setting, schedule, self.quiet, usage.graph.stops)
        # Only the search knows what room a part of a day is left at the berths.
        excess = sum(
            self.severity[slot] * (state.used[slot] if slot == BERTHS else each.excess(usage))
            for each, slot in search.slots.items()
        )
        cost = float(state.cost[0])
        if search.goal.scenarios:
            late, reserve = delay_and_reserve(usage.graph, schedule, search.goal.scenarios)
            cost += delay_rate(search.graph) * late + reserve
        return round(excess, 6), cost


def _between(ends: tuple[Any, Any], share: float) -> Any:
    """On a geometric scale."""
    return ends[0] * (ends[1] / ends[0]) ** share


def typical_link_cost(search: Search, start: Schedule) -> float:
    graph, goal = search.graph, search.goal
    rate, links = delay_rate(graph), graph.links_of(start)
    if goal.scenarios is None:
        assert goal.prices is not None
        return float(max(np.abs(goal.prices.link(links)).sum() / max(len(links), 1), 1e-3 * rate))
    own = own_lateness(graph, goal.scenarios).sum()
    knock_on = mean_lateness(graph, start, goal.scenarios) - own
    return rate * float(max(knock_on / max(len(links), 1), 0.02 * own / len(graph), 1e-3))
