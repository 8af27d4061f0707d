"""The cheapest rest of the day that exchanges can reach, and on a small day the cheapest of all."""

import numpy as np

from stovsp.compiled import compiled, inner
from stovsp.dispatch.board import NOBODY
from stovsp.dispatch.exchange import (
    NOTHING,
    ONE_TASK,
    REST_OF_DAY,
    ROUND_TRIP,
    Room,
    forecast_all,
    gain_of,
    make_exchange,
    price_exchange,
)
from stovsp.dispatch.limits import BREACH
from stovsp.dispatch.matching import compiled_matching, oracle_matching
from stovsp.dispatch.pricing import Moment
from stovsp.dispatch.replanning.cover import cover
from stovsp.dispatch.replanning.exact import is_small, solve_exactly
from stovsp.problem.check import ROUNDING
from stovsp.problem.schedule import NONE

# What the focus's vehicle gives up, and what each of the others does.
_STRETCHES = np.array(
    [
        (REST_OF_DAY, REST_OF_DAY),
        (ROUND_TRIP, ROUND_TRIP),
        (ROUND_TRIP, NOTHING),
        (ONE_TASK, ONE_TASK),
        (ONE_TASK, NOTHING),
    ]
)
_FOCI = 6  # tasks of a vehicle that is only late, at which an exchange is tried
_PASSES = 4


def search(room: Room, moment: Moment) -> Room:
    """Returns a room whose board has the new plan."""
    forecast_all(room, moment)
    if is_small(room):
        solve_exactly(room, moment)
        forecast_all(room, moment)
        return room
    starts = [room]
    if _lacks_vehicles(room):
        starts.append(room._replace(board=room.board.copy()))
        cover(starts[-1], moment)
    totals = []
    for start in starts:
        _improve(start, moment)
        totals.append(start.board.fleet["price"].sum())
    best = starts[int(np.argmin(totals))]
    assert sum(map(len, best.board.runs())) == (room.board.nodes["vehicle"] != NONE).sum()
    forecast_all(best, moment)
    return best


def _lacks_vehicles(room: Room) -> bool:
    """Some task has no vehicle, or one that is far too late for it."""
    nodes, fleet = room.board.nodes, room.board.fleet
    first = nodes["after"][fleet["last"]]
    waiting = (fleet["kind"] == NOBODY) | (nodes["knock_on"][first] > 60)
    return bool((waiting & (first != NONE)).any())


def _troubled(room: Room) -> np.ndarray:
    """The vehicles that are late, changed or past a limit, and those that hold dropped tasks."""
    board = room.board
    nodes, fleet = board.nodes[: board.tasks], board.fleet
    after = board.nodes["after"]
    linked = np.flatnonzero(after != NONE)
    amiss = nodes["knock_on"] > ROUNDING
    amiss[after[linked]] |= nodes["before"][after[linked]] != linked
    held = nodes["vehicle"] != NONE
    troubled = np.bincount(nodes["vehicle"][held], amiss[held], len(fleet)) > 0
    troubled |= (fleet["kind"] == NOBODY) | (fleet["price"] >= BREACH)
    found = np.flatnonzero(troubled & ~fleet["fixed"] & (after[fleet["last"]] != NONE))
    return found[np.argsort(-fleet["price"][found], kind="stable")]


def _improve(room: Room, moment: Moment) -> None:
    """The worst off go first, and each makes its best exchange until none is left that pays."""
    forecast_all(room, moment)
    for _ in range(_PASSES):
        made = 0
        for vehicle in _troubled(room).tolist():
            while (best := _best_exchange(room, moment, vehicle))[0] != NONE:
                count = price_exchange(room, moment, *best)
                if not make_exchange(room, moment, oracle_matching(room.prices[:count, :count])):
                    break
                made += 1
        if not made:
            return


@compiled()
def _best_exchange(room: Room, moment: Moment, vehicle: int) -> tuple[int, int, int]:
    """Its focus, or NONE, and what each side gives up."""
    nodes, me = room.board.nodes, room.board.fleet[vehicle]
    everywhere = me.kind == NOBODY or me.price >= BREACH
    best, best_focus, best_way, tried = ROUNDING, NONE, 0, 0
    u = me.last
    while nodes[u].after != NONE and (everywhere or tried < _FOCI):
        focus = nodes[u].after
        if everywhere or _is_amiss(room, u, focus):
            tried += 1
            for way in range(len(_STRETCHES)):
                count = price_exchange(room, moment, focus, _STRETCHES[way, 0], _STRETCHES[way, 1])
                gain = gain_of(room.prices, compiled_matching(room.prices, count)) if count else 0.0
                if gain > best:
                    best, best_focus, best_way = gain, focus, way
        u = focus
    return best_focus, _STRETCHES[best_way, 0], _STRETCHES[best_way, 1]


@inner
def _is_amiss(room: Room, u: int, v: int) -> bool:
    """It is changed or late, or it is what makes the next task late."""
    nodes, after = room.board.nodes, room.board.nodes[v].after
    late = nodes[v].knock_on > ROUNDING or (after != NONE and nodes[after].knock_on > ROUNDING)
    return late or nodes[v].before != u
