"""An exchange: a few vehicles each give up a stretch of their day, and are matched to them anew.

It is built around one task, the *focus*. Every vehicle is priced with every stretch by running its
whole day forward, so the cheapest matching is the best such exchange.
"""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import inlined, inner, lean
from stovsp.dispatch.board import NOBODY, Board, add_tasks
from stovsp.dispatch.limits import Limits, penalty
from stovsp.dispatch.outlook import RUN, START, Outlook, draw_for, forecast_ready
from stovsp.dispatch.pricing import Moment, Weights, day_price
from stovsp.dispatch.work import Work, is_elsewhere, pulls_in, will_do
from stovsp.problem.check import ROUNDING
from stovsp.problem.places import travel_between
from stovsp.problem.schedule import NONE

MOST_VEHICLES = 10
NOTHING, ONE_TASK, ROUND_TRIP, REST_OF_DAY = range(4)  # what a vehicle may give up
_LONGEST_ROUND_TRIP = 6  # tasks
_TIE = 1e-4  # minutes, at most, by which equal prices are told apart
_NOISE = np.random.default_rng(0).standard_normal(4093)

# After the node `cut`, the `vehicle` gives up the tasks `first` to `last`, and keeps the `rest`.
MEMBER = np.dtype(
    [(name, "i8") for name in ("vehicle", "cut", "first", "last", "rest")] + [("rank", "f8")]
)


class Room(NamedTuple):
    """All that a decision reads and writes. Each price gets noise of this `spread`.

    `prices` has what each of `members` would pay for each one's stretch, beyond its own.
    """

    work: Work
    board: Board
    outlook: Outlook
    limits: Limits
    weights: Weights
    members: np.ndarray
    prices: np.ndarray
    spread: float = 0.0
    seed: int = 0


def make_room(work: Work, board: Board, outlook: Outlook, limits: Limits, weights: Weights) -> Room:
    size = MOST_VEHICLES + 1  # one more holds what is dropped
    members, prices = np.zeros(size, MEMBER), np.zeros((size, size))
    return Room(work, board, outlook, limits, weights, members, prices)


@inlined
def run_price(room: Room, moment: Moment, vehicle: int, run: np.ndarray, columns: int) -> float:
    work, board, outlook = room.work, room.board, room.outlook
    price = day_price(work, board, outlook, room.weights, moment, vehicle, run, columns)
    if room.limits.any and price < np.inf:
        price += penalty(work, board, room.limits, vehicle, run, outlook.forecast)
    return price


@lean
def forecast_all(room: Room, moment: Moment) -> None:
    room.outlook.drawn[-1] = np.nan
    for vehicle in range(len(room.board.fleet)):
        room.outlook.drawn[vehicle] = np.nan
        forecast(room, moment, vehicle)


@inner
def forecast(room: Room, moment: Moment, vehicle: int) -> None:
    """Bring the board up to date with what the vehicle is now to do."""
    work, board, outlook = room.work, room.board, room.outlook
    me, first = board.fleet[vehicle], board.nodes[len(board.run) + vehicle].after
    run = board.run[: add_tasks(board, 0, first, NONE)]
    me.begun = 0
    for at, v in enumerate(run):
        board.nodes[v].vehicle, board.nodes[v].knock_on = vehicle, 0.0
        if v == me.last:
            me.begun = at + 1
    outlook.ready[vehicle, 0] = forecast_ready(work, board, outlook, vehicle, moment.now)
    me.price = run_price(room, moment, vehicle, run, np.int64(1))
    for v in run[me.begun :]:
        task, node = work.tasks[v], board.nodes[v]
        own = outlook.draws[START, v, 0] + max(outlook.draws[RUN, v, 0], task.start - task.end)
        node.ends = task.end + own if me.kind == NOBODY else outlook.forecast[1, v]
        node.knock_on = node.ends - task.end - own


@lean
def note_garages(work: Work, board: Board) -> None:
    """A bus is in its garage before its first block, between two, and after its last."""
    for me in board.fleet:
        u, v = me.last, board.nodes[me.last].after
        ended = u < len(work.tasks) and not np.isnan(me.due)
        between = ended and not work.overnight and (v == NONE or pulls_in(work, u, v))
        me.in_garage = me.place == NONE or between


@lean
def price_exchange(room: Room, moment: Moment, focus: int, own: int, others: int) -> int:
    """The focus's vehicle gives up its `own` kind of stretch. Returns the number of members.

    That is 0 if no matching could be cheaper than the plan.
    """
    work, board, members, prices = room.work, room.board, room.members, room.prices
    count, columns = _gather(room, focus, own, others), len(room.outlook.clock)
    for member in members[:count]:
        draw_for(work, board, room.outlook, member.vehicle, moment.now)
    hopeful, step = False, int(moment.now) if room.spread else 0
    for i in range(count):
        row = members[i]
        start = len(board.run) + row.vehicle
        kept = 0 if row.cut == start else add_tasks(board, 0, board.nodes[start].after, row.cut)
        for j in range(count):
            length = add_tasks(board, kept, members[j].first, members[j].last)
            length = add_tasks(board, length, row.rest, NONE)
            prices[i, j] = run_price(room, moment, row.vehicle, board.run[:length], columns)
        stay = prices[i, i]
        for j in range(count):
            key = (row.cut * 7919 + members[j].vehicle * 104729 + focus * 31) % len(_NOISE)
            noise = room.spread * _NOISE[(key * 61 + room.seed + step) % len(_NOISE)]
            moved = prices[i, j] - stay + _TIE * (4 + _NOISE[key]) / 8
            prices[i, j] = 0.0 if i == j else moved + noise * (members[j].first != NONE)
            hopeful |= prices[i, j] < 0
    return count if hopeful else 0


@inner
def _gather(room: Room, focus: int, own: int, others: int) -> int:
    """The focus's vehicle, and those that would do best by a straight swap with it."""
    work, board, members = room.work, room.board, room.members
    late, task = board.nodes[focus].vehicle, work.tasks[focus]
    cut = board.fleet[late].last
    while board.nodes[cut].after != focus:
        cut = board.nodes[cut].after
    if board.fleet[late].fixed or (board.fleet[late].pinned and cut == board.fleet[late].last):
        return 0
    _set_member(work, board, members[0], late, cut, own)
    late_ready, count, nobody = task.start + board.nodes[focus].knock_on, 1, NONE
    for vehicle, me in enumerate(board.fleet):
        if me.kind == NOBODY and nobody == NONE and board.nodes[me.last].after == NONE:
            nobody = vehicle
        if vehicle == late or me.fixed or not will_do(me, task):
            continue
        cut, rank = _best_cut(room, vehicle, focus, late_ready)
        if cut == NONE:
            continue
        slot = count
        if count == MOST_VEHICLES:
            slot = 1
            for other in range(2, count):
                slot = other if members[other].rank >= members[slot].rank else slot
            if members[slot].rank <= rank:
                continue
        count = max(count, slot + 1)
        _set_member(work, board, members[slot], vehicle, cut, others)
        members[slot].rank = rank
    if nobody != NONE:
        _set_member(work, board, members[count], nobody, board.fleet[nobody].last, NOTHING)
    return count + (nobody != NONE)


@inlined
def _best_cut(room: Room, vehicle: int, focus: int, late_ready: float) -> tuple[int, float]:
    """The first point in its day from which it could come to the focus, or NONE.

    With it comes a guess at the knock-on of a straight swap there.
    """
    work, nodes, me = room.work, room.board.nodes, room.board.fleet[vehicle]
    task, u, place, ready = work.tasks[focus], me.last, me.place, room.outlook.ready[vehicle, 0]
    while u < focus or u >= len(work.tasks):
        v = nodes[u].after
        if (v == NONE or v > focus) and not (me.pinned and u == me.last):
            minutes = 0.0
            if is_elsewhere(place, task.origin):
                minutes = (
                    np.inf if work.overnight else travel_between(work.roads, place, task.origin)
                )
            if minutes == np.inf:
                return NONE, 0.0
            rank = minutes + max(ready + minutes - task.start, 0.0)
            if v != NONE:
                rank += max(late_ready + minutes - work.tasks[v].start, 0.0)
            # Among equals, the one whose day would grow least.
            return u, round(rank + 1e-3 * abs(task.start - ready), 6)
        if v == NONE:
            break
        u, place, ready = v, work.tasks[v].destination, nodes[v].ends + work.tasks[v].turn
    return NONE, 0.0


@inner
def _set_member(
    work: Work, board: Board, member: np.void, vehicle: int, cut: int, kind: int
) -> None:
    first = NONE if kind == NOTHING else board.nodes[cut].after
    last, length = first, 1
    while kind > ONE_TASK and last != NONE and board.nodes[last].after != NONE:
        back = work.tasks[last].destination == work.tasks[first].origin
        if kind == ROUND_TRIP and (back or length == _LONGEST_ROUND_TRIP):
            break
        last, length = board.nodes[last].after, length + 1
    member["vehicle"], member["cut"] = vehicle, cut
    member["first"], member["last"] = first, last
    member["rest"] = board.nodes[cut if last == NONE else last].after


@lean
def gain_of(prices: np.ndarray, matching: np.ndarray) -> float:
    """Only the vehicles that trade with the focus's count. Others get an exchange of their own."""
    row, gain = matching[0], -prices[0, matching[0]]
    while row != 0:
        gain -= prices[row, matching[row]]
        row = matching[row]
    return gain


@lean
def make_exchange(room: Room, moment: Moment, matching: np.ndarray) -> bool:
    """Member i takes the stretch of member `matching[i]`. Returns whether that was worth doing."""
    if gain_of(room.prices, matching) < ROUNDING:
        return False
    nodes, members = room.board.nodes, room.members
    for step in range(2):  # every link must be in place before any vehicle is run forward
        row = 0
        while True:
            taker, given = members[row], members[matching[row]]
            if step:
                forecast(room, moment, taker.vehicle)
            elif given.first == NONE:
                nodes[taker.cut].after = taker.rest
            else:
                nodes[taker.cut].after, nodes[given.last].after = given.first, taker.rest
            row = matching[row]
            if row == 0:
                break
    return True
