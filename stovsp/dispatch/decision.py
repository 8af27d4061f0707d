"""One decision of a dispatcher: an exchange for each task that is about to be late, in turn."""

import numpy as np

from stovsp.compiled import compiled, inner, lean
from stovsp.dispatch.board import count_from_here
from stovsp.dispatch.exchange import (
    REST_OF_DAY,
    ROUND_TRIP,
    Room,
    forecast_all,
    make_exchange,
    note_garages,
    price_exchange,
)
from stovsp.dispatch.matching import compiled_matching, oracle_matching
from stovsp.dispatch.pricing import Moment, after_notice
from stovsp.problem.check import ROUNDING
from stovsp.problem.schedule import NONE

_HORIZON = 120.0  # minutes beyond the notice, for which a task is looked at
_GIVES_UP = 720.0  # minutes after the last task is due, so that any weights let the day end
_WORTH_A_LOOK = 0.5  # of the price of a change, in knock-on


def decide(room: Room, whereabouts: np.ndarray, now: float, every: float) -> np.ndarray:
    """Change the board's plan. Returns which tasks have a new connection."""
    changed, step = np.zeros(room.board.tasks, int), 0
    take_stock(room, whereabouts, now)
    while True:
        step, count, moment = next_exchange(room, now, every, step)
        if not count:
            break
        make_exchange(room, moment, oracle_matching(room.prices[:count, :count]))
    give_orders(room, now, changed)
    return changed > 0


@compiled(no_cpython_wrapper=True)
def decide_compiled(
    room: Room, whereabouts: np.ndarray, now: float, every: float, changes: np.ndarray
) -> None:
    """`decide` for compiled callers alone, with no call of OR-Tools. It adds to `changes`."""
    step = np.int64(0)  # a literal would have `next_exchange` compiled twice
    take_stock(room, whereabouts, now)
    while True:
        step, count, moment = next_exchange(room, now, every, step)
        if not count:
            break
        make_exchange(room, moment, compiled_matching(room.prices, count))
    give_orders(room, now, changes)


@lean
def take_stock(room: Room, whereabouts: np.ndarray, now: float) -> None:
    board = room.board
    for vehicle, seen in enumerate(whereabouts):
        me = board.fleet[vehicle]
        me.last = len(board.run) + vehicle if seen.last == NONE else seen.last
        me.place, me.due, me.pinned = seen.place, seen.due, seen.pinned
    note_garages(room.work, board)
    forecast_all(room, Moment(now, np.inf, 0.0))


@lean
def next_exchange(room: Room, now: float, every: float, step: int) -> tuple[int, int, Moment]:
    """Price the next that has any hope. Returns the step to go on from, and its members.

    Each task has two steps. Only limits call for the second, in which a vehicle comes back to its
    own work after a round trip.
    """
    work, weights = room.work, room.weights
    later = now + work.notice + every
    while step < 2 * len(work.tasks):
        focus = step // 2
        stretch = ROUND_TRIP if step % 2 else REST_OF_DAY
        step += 1 if room.limits.any else 2
        start = work.tasks[focus].start
        if start > later + _HORIZON or now > work.tasks[-1].start + _GIVES_UP:
            break
        if not _at_risk(room, focus):
            continue
        factor = weights.change
        if start > later:
            factor += weights.early_change + weights.unsure_change * _yet_to_leave(room, focus)
        moment = Moment(now, later, work.change * max(factor, 0.0))
        count = price_exchange(room, moment, focus, stretch, stretch)
        if count > 0:
            return step, count, moment
    return step, 0, Moment(now, later, 0.0)


@inner
def _at_risk(room: Room, v: int) -> bool:
    """It is forecast to be late or, for one who sees draws, it follows a task that runs late."""
    node = room.board.nodes[v]
    me = room.board.fleet[node.vehicle]
    if me.last < len(room.work.tasks) and v <= me.last:
        return False
    if node.knock_on > ROUNDING:
        return len(room.outlook.clock) > 1 or me.price > _WORTH_A_LOOK * room.work.change
    if len(room.outlook.clock) == 1 or not np.isnan(me.due) or node.before != me.last:
        return False
    task, ready = room.work.tasks[me.last], room.outlook.ready[node.vehicle, 0]
    late = ready - task.turn - task.end
    return late > ROUNDING and ready + late + room.work.change > room.work.tasks[v].start


@inner
def _yet_to_leave(room: Room, v: int) -> bool:
    before = room.board.nodes[v].before
    return before < len(room.work.tasks) and np.isnan(room.outlook.times[before].left)


@lean
def give_orders(room: Room, now: float, changes: np.ndarray) -> None:
    nodes = room.board.nodes
    for u in range(len(nodes)):
        v = nodes[u].after
        if v != NONE:
            changes[v] += nodes[v].before != u
            if nodes[v].holder != nodes[v].vehicle:
                soonest = after_notice(room.work, room.board, nodes[v].vehicle, v, now)
                nodes[v].not_before = max(nodes[v].not_before, soonest)
    count_from_here(room.board)
