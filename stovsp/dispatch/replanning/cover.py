"""Find vehicles for the tasks that have none, by one min-cost flow over the rest of the day.

Taking a vehicle from its work leaves that work without one, and so on until some vehicle has time
to spare. No one exchange sees such a chain, but a flow does. It prices each connection by itself,
so exchanges then mend what it misjudged.
"""

import numpy as np

from stovsp.compiled import compiled, inlined
from stovsp.dispatch.board import NOBODY
from stovsp.dispatch.exchange import Room
from stovsp.dispatch.pricing import Moment
from stovsp.dispatch.work import empty_run, pulls_in, will_do
from stovsp.problem.check import link_cost, link_use
from stovsp.problem.schedule import NONE
from stovsp.solvers.flow.network import SINK, SOURCE, Network
from stovsp.solvers.flow.oracle import Oracle

_KEPT = 6  # new connections into each task
_PASSED_ON = 3.0  # tasks that a late start is taken to make late
_IDLE = 0.01  # the price of an idle minute, which keeps the new connections near ones
_LOOKED_AT = 1500  # tasks before each, on a large day
_NO_VEHICLE = 1e5


def cover(room: Room, moment: Moment) -> None:
    """Change the board's plan, which must have been forecast."""
    board = room.board
    nodes, fleet, runs = board.nodes, board.fleet, board.runs()
    free = np.flatnonzero(~fleet["fixed"])
    working = free[fleet["kind"][free] != NOBODY]
    tasks = np.sort([v for i in free for v in runs[i][fleet["begun"][i] :]])
    tail, head, price = _connections(room, moment, tasks, working)

    # To the flow, each vehicle is one more task, which nothing can come before.
    every = np.append(tasks, fleet["last"][working])
    number = np.zeros(len(nodes), int)
    number[every] = np.arange(len(every))
    may_end = np.append(room.work.tasks["forced_next"][tasks] == NONE, np.ones(len(working), bool))
    network = Network(
        begin=np.where(np.arange(len(every)) < len(tasks), NONE, SOURCE),
        finish=np.where(may_end | (nodes["after"][every] == NONE), SINK, NONE),
        limits=np.array([[SINK, SOURCE, len(working), 0]]),
        fleet_nodes=2,
    )
    ends = 2 * len(every)
    used = Oracle(network, number[tail], number[head])(np.append(np.zeros(ends), price))[ends:]

    after = np.full(len(nodes), NONE)
    after[tail[used]] = head[used]
    for i in free.tolist():
        if fleet["kind"][i] == NOBODY:
            board.give(i, [v for v in runs[i] if after[v] == v])
            continue
        run, task = runs[i][: fleet["begun"][i]], after[fleet["last"][i]]
        while task != NONE:
            run.append(task)
            task = after[task]
        board.give(i, run)


@compiled()
def _connections(
    room: Room, moment: Moment, tasks: np.ndarray, working: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Into each task: the planned one, and the best new ones. One from itself drops it."""
    nodes, fleet = room.board.nodes, room.board.fleet
    size = len(tasks) * (2 * _KEPT + 2)
    tail, head, price = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    best, cheapest, count = np.empty((2, _KEPT), np.int64), np.empty((2, _KEPT)), 0
    for at, v in enumerate(tasks):
        cheapest[:] = np.inf
        first, planned = max(at - _LOOKED_AT, 0), nodes[v].before
        for k in range(first, at + len(working)):
            u = tasks[k] if k < at else fleet[working[k - at]].last
            vehicle = nodes[u].vehicle if k < at else working[k - at]
            # A vehicle whose day ends here takes nothing from another task, so those count apart.
            side = 1 * (nodes[u].after == NONE)
            worst = cheapest[side].argmax()
            if u != planned:
                each = _price(room, moment, vehicle, u, v, cheapest[side, worst])
                if each < cheapest[side, worst]:
                    best[side, worst], cheapest[side, worst] = u, each
        for side in range(2):
            for k in range(_KEPT):
                if cheapest[side, k] < np.inf:
                    tail[count], head[count], price[count] = best[side, k], v, cheapest[side, k]
                    count += 1
        dropped = fleet[nodes[v].vehicle].kind == NOBODY
        if not (dropped and planned >= len(room.work.tasks)):
            each = _price(room, moment, nodes[v].vehicle, planned, v, np.inf)
            tail[count], head[count], price[count] = planned, v, min(each, _NO_VEHICLE)
            count += 1
        if dropped:
            tail[count], head[count], price[count] = v, v, _NO_VEHICLE
            count += 1
    return tail[:count], head[:count], price[:count]


@inlined
def _price(room: Room, moment: Moment, vehicle: int, u: int, v: int, beat: float) -> float:
    """Of running `v` after node `u`, which is now this vehicle's. Infinite if it cannot `beat`."""
    work, me, task = room.work, room.board.fleet[vehicle], room.work.tasks[v]
    changed = room.board.nodes[v].before != u
    if u == me.last:
        place, ready = me.place, room.outlook.ready[vehicle, 0]
    else:
        place, ready = work.tasks[u].destination, room.board.nodes[u].ends + work.tasks[u].turn
        # It will not be as late as forecast if its vehicle, which is far behind, gives it up.
        ready = min(ready, work.tasks[u].end + work.tasks[u].turn + 30)
    price = changed * moment.change + (me.fee if u >= len(work.tasks) else 0.0)
    if price + _PASSED_ON * (ready - task.start) >= beat:
        return np.inf
    if changed and me.kind != NOBODY and not will_do(me, task):
        return np.inf
    minutes = empty_run(work, me, u, place, v, changed)
    if minutes == np.inf:
        return np.inf
    late = max(ready + minutes, moment.now + changed * work.notice) - task.start
    price += _PASSED_ON * max(late, 0.0) + changed * (minutes + _IDLE * max(-late, 0.0))
    if u < len(work.tasks):
        use = link_use(work.tasks[u], task, v, work.terms, minutes, pulls_in(work, u, v))
        price += link_cost(use, work.terms) / work.rate
    return price
