"""The few trades between today's blocks that save most, each of which may be taken or left."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from stovsp.problem.blocks import blocks_of
from stovsp.problem.check import ROUNDING
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE
from stovsp.problem.stops import as_run
from stovsp.simulation.kernel import Delays, delays_of
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.charging.state import GarageState
from stovsp.solvers.search.moves import State
from stovsp.solvers.search.setting import Goal, Search, Setting, make_setting
from stovsp.solvers.search.vehicles import make_state
from stovsp.solvers.suggestions.trades import TOTALS, TRADE, Layout, list_trades, savings

_FEW = 50  # of one block's trades: so few are not worth thinning out
_SAMPLE = 96  # scenarios on which trades are first tried
_PER_PAIR = 4  # trades of two blocks that go on from there, with and without use of an allowance
_FINALISTS = 1000, 40  # trades tried on all scenarios: so many, and so many more for each wanted
BATCHES, ERRORS = 10, 4.0  # on drawn scenarios, a saving must be so many standard errors
LEAST = 0.05  # minutes; a smaller saving would be written as 0.0
_PER_LINK = 1e-4  # minutes, so that of two like trades the simpler wins
_NODES = 2000  # bounds the choice by work and not by time, so that it repeats


@dataclass(frozen=True)
class Trade:
    """Two of today's `blocks`, as lists of tasks. Each hands the other the tasks in its `gives`.

    `links` are the pairs that it makes, where NONE is either end of a vehicle's day.
    """

    blocks: tuple[list[int], list[int]]
    gives: tuple[list[int], list[int]]
    links: list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Found:
    """`trades`, best first, out of those `possible`."""

    trades: list[Trade]
    possible: int


def best_trades(prepared: PreparedDay, scenarios: Scenarios, most: int) -> Found:
    """The best trade, and those that save most beside it. No choice of them breaks a limit."""
    goal = Goal(scenarios, counts_cost=False)
    search = Search(prepared.day.graph, prepared.limits, goal, prepared.free_pull_ins)
    setting = make_setting(search, prepared.current)
    state, garages, delays = _as_today(prepared, setting, scenarios.some(slice(_SAMPLE)))
    layout = _layout(prepared, setting, state)
    possible, kept, scores = 0, [], []
    for trades in _by_block(setting, state, garages, layout):
        possible += len(trades)
        saved = _saved(setting, state, delays, trades)
        promising = _best_of_each_pair(trades, saved, layout.room)
        kept.append(trades[promising])
        scores.append(saved[promising])
    order = np.argsort(-np.concatenate(scores), kind="stable")
    trades = np.concatenate(kept)[order[: _FINALISTS[0] + _FINALISTS[1] * most]]
    saved = _sure_savings(prepared, setting, scenarios, trades)
    trades, saved = trades[saved >= LEAST], saved[saved >= LEAST]
    # A vehicle's charge and its garage bear on all its blocks, so it may be in one trade only.
    parties = trades["move"][:, :, 0] if garages else trades["blocks"]
    chosen = choose(trades, parties, saved, layout.room, most) if len(trades) else []
    return Found([_spelled_out(state, layout, trades[k]) for k in chosen], possible)


def _as_today(
    prepared: PreparedDay, setting: Setting, some: Scenarios
) -> tuple[State, GarageState | None, Delays]:
    graph, today, delays = prepared.day.graph, prepared.current, delays_of(some)
    return *make_state(graph, setting, today, delays, as_run(graph, today).stops), delays


def _layout(prepared: PreparedDay, setting: Setting, state: State) -> Layout:
    blocks = blocks_of(prepared.day.graph, prepared.current).runs
    block = np.zeros(len(state.vehicle), int)
    for number, run in enumerate(blocks):
        block[run] = number
    first, last = ([run[at] for run in blocks] for at in (0, -1))
    return Layout(
        block=block,
        vehicle=state.vehicle[first],
        begin=state.position[first],
        end=state.position[last] + 1,
        used=state.used.copy(),
        counts=state.counts.copy(),
        room=np.maximum(setting.most - ROUNDING - state.used, 0)[:TOTALS],
        free_pull_ins=prepared.free_pull_ins,
    )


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


def _saved(setting: Setting, state: State, delays: Delays, trades: np.ndarray) -> np.ndarray:
    saved = np.zeros(len(trades))
    savings(setting, state, delays, np.array(trades["move"], order="C"), saved)
    return saved - _PER_LINK * trades["links"]


def _best_of_each_pair(trades: np.ndarray, saved: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Two blocks make one trade at most, so their lesser ones would only crowd out the others."""
    if len(trades) <= _FEW:
        return np.arange(len(trades))
    kind = 2 * trades["blocks"][:, 1] + (trades["adds"][:, np.isfinite(room)] > ROUNDING).any(
        axis=1
    )
    order = np.lexsort((-saved, kind))
    return order[np.arange(len(order)) - np.searchsorted(kind[order], kind[order]) < _PER_PAIR]


def _sure_savings(
    prepared: PreparedDay, setting: Setting, scenarios: Scenarios, trades: np.ndarray
) -> np.ndarray:
    """Among thousands of trades some gain by luck alone, and they count as 0.

    A day's own scenarios define its delay, so there every saving counts.
    """

    def saved_in(some: Scenarios) -> np.ndarray:
        state, _, delays = _as_today(prepared, setting, some)
        return _saved(setting, state, delays, trades)

    if not scenarios.source.drawn:
        return saved_in(scenarios)
    size = len(scenarios) // BATCHES
    batches = (scenarios.some(slice(k * size, (k + 1) * size)) for k in range(BATCHES))
    saved = np.array([saved_in(batch) for batch in batches])
    mean, error = saved.mean(axis=0), saved.std(axis=0, ddof=1) / np.sqrt(BATCHES)
    return np.where(mean > ERRORS * error, mean, 0.0)


def choose(
    trades: np.ndarray, parties: np.ndarray, saved: np.ndarray, room: np.ndarray, most: int
) -> list[int]:
    """Set packing: none of the `parties`, and no link between blocks, is in two trades.

    Only rises count against `room`, so that no trade leans on what another gives back.
    """
    between, beyond = trades["between"], parties.max() + 1
    needs = np.hstack([parties, np.where(between == NONE, NONE, beyond + between)])
    trade, slot = np.nonzero(needs != NONE)
    rises = np.where(trades["adds"] > ROUNDING / 100, trades["adds"], 0.0)
    taken = milp(
        -saved,
        integrality=np.ones(len(saved)),
        bounds=Bounds(np.arange(len(saved)) == saved.argmax(), 1),
        constraints=[
            LinearConstraint(coo_array((np.ones(len(trade)), (needs[trade, slot], trade))), ub=1),
            LinearConstraint(np.vstack([rises.T, np.ones(len(saved))]), ub=[*room, most]),
        ],
        options={"node_limit": _NODES},
    ).x
    return [k for k in np.argsort(-saved, kind="stable").tolist() if taken[k] > 0.5]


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
