"""Every way in which two of today's blocks can trade trips and still be two blocks, compiled."""

from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import inlined, inner, lean
from stovsp.problem.check import ROUNDING, Use, may_pull_in, must_pull_in
from stovsp.problem.resources import RESOURCES
from stovsp.problem.schedule import NONE
from stovsp.simulation.kernel import Delays
from stovsp.solvers.search.charging.state import KEPT, TRIED
from stovsp.solvers.search.moves import (
    ADD,
    REMOVE,
    Move,
    State,
    Stretch,
    added_delay,
    count_layovers,
    joining,
    lay_joints,
    relink,
    splice,
    task_at,
    trial_row,
)
from stovsp.solvers.search.setting import BERTHS, Setting
from stovsp.solvers.search.vehicles import block_excess, measure_block, measure_vehicle

_OF_LINKS = len(Use._fields)
# A day has no more totals than this: those of links, and the figures that are summed over blocks.
_TOTALS = _OF_LINKS + sum(each.over is not None for each in RESOURCES.values())
NOISE = ROUNDING / 100  # a rise that is only rounding, even when many trades add it

# `adds` is to each of the layout's `totals`, and `links` counts those made. `between` has the
# task before each link between two blocks that the trade undoes, and else NONE.
TRADE = np.dtype(
    [
        ("move", "i8", (2, 3)),
        ("blocks", "i8", 2),
        ("between", "i8", 4),
        ("adds", "f8", _TOTALS),
        ("links", "i8"),
    ]
)


class Layout(NamedTuple):
    """Today's blocks. Each takes up the positions from `begin` up to `end` in its `vehicle`.

    `used` and `counts` are those of today's state. `totals` has the slots of the limits on sums,
    and `room` what each may rise by. A trade is listed even if it passes that by the `credit`,
    where one of its blocks `may_owe`.
    """

    block: np.ndarray  # of each task
    vehicle: np.ndarray
    begin: np.ndarray
    end: np.ndarray
    used: np.ndarray
    counts: np.ndarray
    excess: np.ndarray  # blocks × limits on blocks
    is_total: np.ndarray  # by slot
    totals: np.ndarray
    room: np.ndarray
    credit: np.ndarray
    may_owe: np.ndarray
    free_pull_ins: bool


Pair = tuple[int, int]  # of blocks


@lean
def measure_today(setting: Setting, state: State, garages: Any, layout: Layout) -> None:
    """Fill in `layout.excess`. It cannot wait, as a trade being tried changes the empty runs."""
    for block in range(len(layout.vehicle)):
        tasks = Stretch(layout.vehicle[block], layout.begin[block], layout.end[block])
        use = measure_block(setting, state, garages, tasks)
        for k, limit in enumerate(setting.block_limits):
            layout.excess[block, k] = block_excess(use, limit)


@lean
def list_trades(
    setting: Setting,
    state: State,
    garages: Any,
    layout: Layout,
    a: int,
    fits: np.ndarray,
    found: np.ndarray,
) -> int:
    """Put in `found` the trades of block `a` with later blocks. Counts even those with no room.

    `fits` is scratch space, 2 × positions × positions.
    """
    count, x, a0, a1 = 0, layout.vehicle[a], layout.begin[a], layout.end[a]
    for b in range(a + 1, len(layout.vehicle)):
        y, b0, b1 = layout.vehicle[b], layout.begin[b], layout.end[b]
        if x == y:
            continue
        x_end, y_end, pair = state.length[x], state.length[y], (a, b)
        # Whether x can go on with y's task, and y with x's, at each pair of cuts.
        for i in range(a0, a1 + 1):
            for j in range(b0, b1 + 1):
                u, v = task_at(state, x, i - 1), task_at(state, y, j)
                fits[0, i, j] = _fits(setting, layout, pair, u, v)
                u, v = task_at(state, y, j - 1), task_at(state, x, i)
                fits[1, i, j] = _fits(setting, layout, pair, u, v)
        for i in range(a0, a1 + 1):
            for j in range(b0, b1 + 1):
                if i == 0 and j == 0:  # the same as trading what comes after
                    continue
                if fits[0, i, j] and fits[1, i, j]:
                    move = Move(Stretch(x, i, x_end), Stretch(y, j, y_end))
                    trade = found[min(count, len(found) - 1)]
                    count += _note(setting, state, garages, layout, pair, move, trade)
                for i2 in range(i, a1 + 1 if fits[1, i, j] else i + 1):
                    for j2 in range(j, b1 + 1 if fits[0, i, j] else j + 1):
                        back = (i2 == i or fits[0, i2, j2]) and (j2 == j or fits[1, i2, j2])
                        if back and (i2 < x_end or j2 < y_end):
                            move = Move(Stretch(x, i, i2), Stretch(y, j, j2))
                            trade = found[min(count, len(found) - 1)]
                            count += _note(setting, state, garages, layout, pair, move, trade)
    return count


@inlined
def _inside(layout: Layout, pair: Pair, u: int, v: int) -> bool:
    return layout.block[u] in pair and layout.block[v] in pair


@inner
def _fits(setting: Setting, layout: Layout, pair: Pair, u: int, v: int) -> bool:
    """The rules allow the link, and a block ends there just if it leaves or enters the pair."""
    if joining(setting, u, v) < 0:
        return False
    if u == NONE or v == NONE:
        return True
    before, after = setting.tasks[u], setting.tasks[v]
    must = must_pull_in(before, after, setting.terms)
    if _inside(layout, pair, u, v):
        return not must
    return must or (layout.free_pull_ins and may_pull_in(before, after, setting.terms))


@inlined
def _given(layout: Layout, pair: Pair, move: Move, side: int) -> int:
    """How many of its own tasks a block hands over."""
    return min(move[side].end, layout.end[pair[side]]) - move[side].begin


@inlined
def _kept(layout: Layout, pair: Pair, move: Move, side: int) -> int:
    return layout.end[pair[side]] - layout.begin[pair[side]] - _given(layout, pair, move, side)


@inner
def _note(
    setting: Setting, state: State, garages: Any, layout: Layout, pair: Pair, move: Move, trade: Any
) -> bool:
    """Fill in the `trade`, and say whether it keeps every limit, given its credit."""
    gives, takes = _given(layout, pair, move, 0), _given(layout, pair, move, 1)
    ours, theirs = _kept(layout, pair, move, 0), _kept(layout, pair, move, 1)
    if min(ours + takes, theirs + gives, gives + takes, ours + theirs) == 0:
        return False
    count = lay_joints(setting, state, move)
    if not count or not _end_blocks(setting, state, layout, pair, count, trade):
        return False
    relink(setting, state, count, ADD)
    kept = _same_quotas(setting, state, layout, count)
    if kept and (garages is not None or _has_room(state, layout, pair, trade)):
        splice(state, move)
        if garages is not None:
            kept = _no_worse_off(setting, state, garages, layout, move)
        kept = kept and _blocks_keep_limits(setting, state, garages, layout, pair, move)
    kept = kept and _has_room(state, layout, pair, trade) and _has_berths(setting, state, count)
    relink(setting, state, count, REMOVE)
    for slot in range(len(state.used)):  # or rounding would build up
        state.used[slot] = layout.used[slot]
    for side in range(2):
        trade.blocks[side] = pair[side]
        for k in range(3):
            trade.move[side, k] = move[side][k]
    return kept


@inlined
def _end_blocks(
    setting: Setting, state: State, layout: Layout, pair: Pair, count: int, trade: Any
) -> bool:
    """Make the joints end the two blocks where they must, if they can."""
    trade.links = undone = 0
    for k in range(4):
        trade.between[k] = NONE
    for joint in state.joints[:count]:
        u, v = joint.u, joint.v
        if u == NONE or v == NONE:
            continue
        if joint.sign > 0:
            if not _fits(setting, layout, pair, u, v):
                return False
            joint.pulls_in = not _inside(layout, pair, u, v)
            trade.links += 1
        elif joint.pulls_in:
            trade.between[undone] = u
            undone += 1
    return True


@inlined
def _has_room(state: State, layout: Layout, pair: Pair, trade: Any) -> bool:
    may_owe = layout.may_owe[pair[0]] or layout.may_owe[pair[1]]
    for k, slot in enumerate(layout.totals):
        trade.adds[k] = state.used[slot] - layout.used[slot]
        if trade.adds[k] > layout.room[k] + may_owe * layout.credit[k] + NOISE:
            return False
    return True


@inlined
def _has_berths(setting: Setting, state: State, count: int) -> bool:
    """This weeds out most that lack one. `berths_taken` says just where and when they are used."""
    before = state.used[BERTHS]
    count_layovers(setting, state, count, ADD)
    kept = state.used[BERTHS] <= before
    count_layovers(setting, state, count, REMOVE)
    return kept


@inlined
def _same_quotas(setting: Setting, state: State, layout: Layout, count: int) -> bool:
    """As many vehicles begin and end at each place as today."""
    for joint in state.joints[:count]:
        for quota in range(len(setting.group_of)):
            group = setting.group_of[quota, int(joint.v == NONE), max(joint.u, joint.v)]
            if group != NONE and state.counts[group] != layout.counts[group]:
                return False
    return True


@inner
def _no_worse_off(setting: Setting, state: State, garages: Any, layout: Layout, move: Move) -> bool:
    """Each vehicle keeps its garage, and lacks no more of anything. Its pulls join the totals."""
    for side in range(2):
        old, row = move[side].vehicle, trial_row(state, side)
        for task in state.runs[row, : state.length[row]]:
            garages.stops[TRIED, task].home = garages.stops[KEPT, state.runs[old, 0]].home
        measure_vehicle(setting, state, garages, row)
        for slot in range(len(state.used)):
            more = state.own[row, slot] - state.own[old, slot]
            if more > NOISE and not layout.is_total[slot] and slot >= _OF_LINKS:
                return False
            state.used[slot] += more
    return True


@inlined
def _blocks_keep_limits(
    setting: Setting, state: State, garages: Any, layout: Layout, pair: Pair, move: Move
) -> bool:
    """A block that passes a limit today may go on doing so, but by no more.

    What is summed over blocks joins the totals, unless whole vehicles have been measured.
    """
    for side in range(2):
        begin = layout.begin[pair[side]]
        size = _kept(layout, pair, move, side) + _given(layout, pair, move, 1 - side)
        new = measure_block(
            setting, state, garages, Stretch(trial_row(state, side), begin, begin + size)
        )
        for k, limit in enumerate(setting.block_limits):
            more = block_excess(new, limit) - layout.excess[pair[side], k]
            if more > NOISE and not layout.is_total[limit.slot]:
                return False
            if garages is None:
                state.used[limit.slot] += more
    return True


@inlined
def _move_of(trade: Any) -> Move:
    ours, theirs = trade.move[0], trade.move[1]
    return Move(Stretch(ours[0], ours[1], ours[2]), Stretch(theirs[0], theirs[1], theirs[2]))


@lean
def berths_taken(
    setting: Setting, state: State, layout: Layout, trades: np.ndarray, taken: np.ndarray
) -> None:
    """Put in `taken` how many more vehicles lay over at each departure, for each of `trades`."""
    for k, trade in enumerate(trades):
        count = lay_joints(setting, state, _move_of(trade))
        _end_blocks(setting, state, layout, (trade.blocks[0], trade.blocks[1]), count, trade)
        count_layovers(setting, state, count, ADD)
        for at in range(len(state.laying_over)):
            taken[k, at] = state.laying_over[at]
        count_layovers(setting, state, count, REMOVE)
        for at in range(len(state.laying_over)):
            taken[k, at] -= state.laying_over[at]


@lean
def savings(
    setting: Setting, state: State, delays: Delays, trades: np.ndarray, saved: np.ndarray
) -> None:
    """Put in `saved` the mean lateness that each of `trades` saves by itself."""
    for k, trade in enumerate(trades):
        move = _move_of(trade)
        count = lay_joints(setting, state, move)
        relink(setting, state, count, ADD)
        splice(state, move)
        saved[k] = -added_delay(setting, state, delays, move, np.False_)
        relink(setting, state, count, REMOVE)
