"""The few trades between today's blocks that save most, in packages that may be taken or left."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack

from stovsp.problem.blocks import blocks_of
from stovsp.problem.check import ROUNDING
from stovsp.problem.resources import Scope
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE
from stovsp.problem.stops import as_run
from stovsp.simulation.kernel import Delays, delays_of
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.charging.state import GarageState
from stovsp.solvers.search.moves import State
from stovsp.solvers.search.setting import Goal, Search, Setting, make_setting
from stovsp.solvers.search.vehicles import make_state
from stovsp.solvers.suggestions.packages import Pool, alone, choose, members, paid_for
from stovsp.solvers.suggestions.trades import (
    NOISE,
    TRADE,
    Layout,
    berths_taken,
    list_trades,
    measure_today,
    savings,
)

_FEW = 50  # of one block's trades: so few are not worth thinning out
_SAMPLE = 96  # scenarios on which trades are first tried
_PER_PAIR = 3  # trades that go on from there, of two blocks and with like effects on the totals
_FINALISTS = 1000, 40  # single trades tried on all scenarios: so many, and so many per change
_CREDIT = 2, 60.0  # what a trade may overspend, for others to pay: of a count, and in minutes
_OWING_PAIRS = 20_000  # of blocks, about. On a large day, only the latest blocks get credit.
BATCHES, ERRORS = 10, 4.0  # on drawn scenarios, a saving must be so many standard errors
LEAST = 0.05  # minutes; a smaller saving would be written as 0.0
_PER_LINK = 1e-4  # minutes, so that of two like trades the simpler wins


@dataclass(frozen=True)
class Trade:
    """Two of today's `blocks`, as lists of tasks. Each hands the other the tasks in its `gives`.

    `links` are the pairs that it makes, where NONE is either end of a vehicle's day.
    """

    blocks: tuple[list[int], list[int]]
    gives: tuple[list[int], list[int]]
    links: list[tuple[int, int]]


@dataclass(frozen=True)
class Package:
    """One trade, or a few on different blocks that keep the limits only together."""

    trades: tuple[Trade, ...]


@dataclass(frozen=True, eq=False)
class Found:
    """`packages`, best first. `possible` trades keep the limits alone, and were weighed against so
    many packages of several that were `combined`."""

    packages: list[Package]
    possible: int
    combined: int


def best_trades(prepared: PreparedDay, scenarios: Scenarios, most: int) -> Found:
    """The best package, and those that save most beside it. No choice of them breaks a limit."""
    goal = Goal(scenarios, counts_cost=False)
    search = Search(prepared.day.graph, prepared.limits, goal, prepared.free_pull_ins)
    setting = make_setting(search, prepared.current)
    state, garages, delays = _as_today(prepared, setting, scenarios.some(slice(_SAMPLE)))
    layout = _layout(prepared, search, setting, state)
    measure_today(setting, state, garages, layout)
    trades, saved, possible = _promising(setting, state, garages, layout, delays)
    pool = Pool(_needs(trades, garages is not None), _adds(trades, layout), saved, trades["links"])

    several = paid_for(pool, layout.room, layout.credit, most)
    single = np.flatnonzero(_fit(trades, layout))[: _FINALISTS[0] + _FINALISTS[1] * most]
    packages = np.vstack([alone(single), several])
    if not len(packages):
        return Found([], possible, 0)

    tried = np.unique(packages[packages != NONE])
    holds = members(packages, len(trades))[:, tried]
    sure = _sure_savings(prepared, setting, scenarios, trades[tried], holds)
    adds, room = _with_berths(setting, state, layout, trades[tried])
    needs = np.where(packages[..., None] == NONE, NONE, pool.needs[packages])
    worth = pool.worth(packages, sure)
    chosen = choose(needs.reshape(len(packages), -1), holds @ adds, worth, room, most)
    best_first = packages[chosen[np.argsort(-sure[chosen], kind="stable")]]
    spelled_out = [
        Package(tuple(_spelled_out(state, layout, trades[k]) for k in package if k != NONE))
        for package in best_first
    ]
    return Found(spelled_out, possible, len(several))


def _as_today(
    prepared: PreparedDay, setting: Setting, some: Scenarios
) -> tuple[State, GarageState | None, Delays]:
    graph, today, delays = prepared.day.graph, prepared.current, delays_of(some)
    return *make_state(graph, setting, today, delays, as_run(graph, today).stops), delays


def _layout(prepared: PreparedDay, search: Search, setting: Setting, state: State) -> Layout:
    blocks = blocks_of(prepared.day.graph, prepared.current).runs
    block = np.zeros(len(state.vehicle), int)
    for number, run in enumerate(blocks):
        block[run] = number
    first, last = ([run[at] for run in blocks] for at in (0, -1))
    credits = {
        slot: _CREDIT[0] if limit.resource.whole else _CREDIT[1]
        for limit, slot in search.slots.items()
        if limit.resource.scope is Scope.LINK or limit.resource.over is not None
    }
    totals = np.array(list(credits), int)
    knock_on = np.bincount(block, state.late - state.late_alone)
    place = np.argsort(np.argsort(-knock_on, kind="stable"))
    return Layout(
        block=block,
        vehicle=state.vehicle[first],
        begin=state.position[first],
        end=state.position[last] + 1,
        used=state.used.copy(),
        counts=state.counts.copy(),
        excess=np.zeros((len(blocks), len(setting.block_limits))),
        is_total=np.isin(np.arange(len(state.used)), totals),
        totals=totals,
        room=np.maximum(setting.most - ROUNDING - state.used, 0)[totals],
        # No payer can give back more than today uses.
        credit=np.minimum(list(credits.values()), state.used[totals]),
        may_owe=place * len(blocks) < _OWING_PAIRS,
        free_pull_ins=prepared.free_pull_ins,
    )


def _promising(
    setting: Setting, state: State, garages: GarageState | None, layout: Layout, delays: Delays
) -> tuple[np.ndarray, np.ndarray, int]:
    """Trades, best first, what each saves on a sample, and how many keep the limits alone."""
    possible, kept, scores = 0, [], []
    for trades in _by_block(setting, state, garages, layout):
        possible += int(_fit(trades, layout).sum())
        saved = _saved(setting, state, delays, trades)
        promising = _best_of_each_pair(trades, saved, layout)
        kept.append(trades[promising])
        scores.append(saved[promising])
    saved = np.concatenate(scores)
    order = np.argsort(-saved, kind="stable")
    return np.concatenate(kept)[order], saved[order], possible


def _by_block(
    setting: Setting, state: State, garages: GarageState | None, layout: Layout
) -> Iterator[np.ndarray]:
    """One block's trades at a time, so that memory does not grow with the square of the day."""
    cuts = int(state.length.max()) + 1
    fits, found = np.zeros((2, cuts, cuts), bool), np.zeros(1, TRADE)
    listed = partial(list_trades, setting, state, garages, layout)
    for block in range(len(layout.vehicle)):
        while (count := listed(block, fits, found)) >= len(found):
            found = np.zeros(2 * count, TRADE)
        yield found[:count]


def _adds(trades: np.ndarray, layout: Layout) -> np.ndarray:
    return np.asfortranarray(trades["adds"][:, : len(layout.totals)])


def _fit(trades: np.ndarray, layout: Layout) -> np.ndarray:
    """Which need no payer."""
    return np.all(_adds(trades, layout) <= layout.room + NOISE, axis=1)


def _needs(trades: np.ndarray, whole_vehicles: bool) -> np.ndarray:
    """A vehicle's charge and its garage bear on all its blocks, so it may be in one trade only."""
    parties = trades["move"][:, :, 0] if whole_vehicles else trades["blocks"]
    between, beyond = trades["between"], parties.max(initial=0) + 1
    return np.hstack([parties, np.where(between == NONE, NONE, beyond + between)])


def _saved(setting: Setting, state: State, delays: Delays, trades: np.ndarray) -> np.ndarray:
    saved = np.zeros(len(trades))
    savings(setting, state, delays, trades, saved)
    return saved - _PER_LINK * trades["links"]


def _best_of_each_pair(trades: np.ndarray, saved: np.ndarray, layout: Layout) -> np.ndarray:
    """Two blocks make one trade at most, so their lesser ones would only crowd out the others.

    A trade is lesser only beside those that raise and lower the same totals.
    """
    if len(trades) <= _FEW:
        return np.arange(len(trades))
    adds, fits = _adds(trades, layout), _fit(trades, layout)
    signs = (adds > NOISE).astype(int) - (adds < -NOISE)
    effect = 2 * (signs @ 3 ** np.arange(signs.shape[1])) + fits
    kind = np.unique(effect, return_inverse=True)[1] * len(layout.vehicle) + trades["blocks"][:, 1]
    order = np.lexsort((-saved, kind))
    rank = np.arange(len(order)) - np.searchsorted(kind[order], kind[order])
    of_use = fits | (saved > 0) | (signs < 0).any(axis=1)
    return order[(rank < _PER_PAIR) & of_use[order]]


def _sure_savings(
    prepared: PreparedDay,
    setting: Setting,
    scenarios: Scenarios,
    trades: np.ndarray,
    holds: csr_array,
) -> np.ndarray:
    """Of each package, which `holds` some `trades`. Among thousands some gain by luck, and get 0.

    A day's own scenarios define its delay, so there every saving counts.
    """

    def saved_in(some: Scenarios) -> np.ndarray:
        state, _, delays = _as_today(prepared, setting, some)
        return holds @ _saved(setting, state, delays, trades)

    if not scenarios.source.drawn:
        saved = saved_in(scenarios)
        return np.where(saved >= LEAST, saved, 0.0)
    size = len(scenarios) // BATCHES
    batches = (scenarios.some(slice(k * size, (k + 1) * size)) for k in range(BATCHES))
    saved = np.array([saved_in(batch) for batch in batches])
    mean, error = saved.mean(axis=0), saved.std(axis=0, ddof=1) / np.sqrt(BATCHES)
    return np.where((mean > ERRORS * error) & (mean >= LEAST), mean, 0.0)


def _with_berths(
    setting: Setting, state: State, layout: Layout, trades: np.ndarray
) -> tuple[csr_array, np.ndarray]:
    """What `trades` add, and the room for it: in each total, and at each departure's berths."""
    adds, leaving = csr_array(_adds(trades, layout)), setting.departures
    if not len(leaving.time):
        return adds, layout.room
    taken = np.zeros((len(trades), len(leaving.time)), np.int16)
    berths_taken(setting, state, layout, trades, taken)
    spare = np.maximum(leaving.room - state.laying_over, 0)
    return hstack([adds, csr_array(taken)], "csr"), np.concatenate([layout.room, spare])


def _spelled_out(state: State, layout: Layout, trade: np.void) -> Trade:
    sides = list(zip(trade["blocks"], trade["move"], strict=True))
    blocks, gives, links = [], [], []
    for (block, (own, a, b)), (_, (other, c, d)) in zip(sides, sides[::-1], strict=True):
        run = state.runs[own, : state.length[own]].tolist()
        blocks.append(run[layout.begin[block] : layout.end[block]])
        gives.append(run[a : min(b, layout.end[block])])
        before, after = [NONE, *run][a], [*run, NONE][b]
        taken = state.runs[other, c:d].tolist()
        links += [(before, taken[0]), (taken[-1], after)] if taken else [(before, after)]
    # Where the vehicles trade the rest of their days, each day still ends as it did.
    made = [(u, v) for u, v in links if u == NONE or state.following[u] != v]
    return Trade((blocks[0], blocks[1]), (gives[0], gives[1]), made)
