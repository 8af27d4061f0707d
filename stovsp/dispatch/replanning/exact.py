"""Where few tasks are left: price every set of them on every vehicle, and choose the best split."""

import numpy as np

from stovsp.compiled import compiled
from stovsp.dispatch.board import NOBODY, add_tasks
from stovsp.dispatch.exchange import Room, run_price
from stovsp.dispatch.outlook import draw_for
from stovsp.dispatch.pricing import Moment
from stovsp.problem.schedule import NONE

_MOST_STEPS = 1e8  # of the choice among splits, which has 3ᵗᵃˢᵏˢ for each vehicle
_TIE = 1e-7  # minutes, for each task that gets another vehicle


def _open(room: Room) -> tuple[np.ndarray, list[int]]:
    """The tasks that are still open, and the vehicles that may take them."""
    fleet, runs = room.board.fleet, room.board.runs()
    free = np.flatnonzero(~fleet["fixed"])
    tasks = np.sort([v for i in free for v in runs[i][fleet["begun"][i] :]]).astype(np.int64)
    holders = free[fleet["kind"][free] == NOBODY].tolist()
    return tasks, [i for i in free.tolist() if i not in holders[1:]]


def is_small(room: Room) -> bool:
    tasks, vehicles = _open(room)
    return len(tasks) < 20 and len(vehicles) * 3.0 ** len(tasks) <= _MOST_STEPS


def solve_exactly(room: Room, moment: Moment) -> None:
    board, (tasks, vehicles) = room.board, _open(room)
    runs, fleet = board.runs(), board.fleet
    sets = _best_split(room, moment, tasks, np.array(vehicles))
    for i in np.flatnonzero(~fleet["fixed"]).tolist():
        chosen = sets[vehicles.index(i)] if i in vehicles else 0
        own = [v for bit, v in enumerate(tasks.tolist()) if chosen >> bit & 1]
        board.give(i, runs[i][: fleet["begun"][i]] + own)


@compiled()
def _best_split(room: Room, moment: Moment, tasks: np.ndarray, vehicles: np.ndarray) -> np.ndarray:
    """For each vehicle, a bit for each of the tasks that it is to take."""
    board, sets = room.board, 1 << len(tasks)
    for vehicle in range(len(board.fleet)):
        draw_for(room.work, board, room.outlook, vehicle, moment.now)
    # The least price at which the vehicles so far run each set, and the last one's part of it.
    least, part = np.full(sets, np.inf), np.zeros((len(vehicles), sets), np.int64)
    least[0], price = 0.0, np.empty(sets)
    for row, vehicle in enumerate(vehicles):
        me, first = board.fleet[vehicle], board.nodes[len(board.run) + vehicle].after
        begun = add_tasks(board, 0, first if me.begun else NONE, me.last)
        for chosen in range(sets):
            count, moved = begun, 0
            for bit, v in enumerate(tasks):
                if chosen >> bit & 1:
                    board.run[count] = v
                    count += 1
                    moved += board.nodes[v].holder != vehicle
            run, columns = board.run[:count], len(room.outlook.clock)
            price[chosen] = run_price(room, moment, vehicle, run, columns) + _TIE * moved
        for whole in range(sets - 1, -1, -1):
            least[whole] += price[0]
            own = whole
            while own:
                if price[own] + least[whole ^ own] < least[whole]:
                    least[whole], part[row, whole] = price[own] + least[whole ^ own], own
                own = (own - 1) & whole
    split, left = np.zeros(len(vehicles), np.int64), sets - 1
    for row in range(len(vehicles) - 1, -1, -1):
        split[row] = part[row, left]
        left ^= split[row]
    return split
