"""The price of giving a vehicle some tasks for the rest of its day. It is linear in FEATURES."""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import inner, lean
from stovsp.dispatch.board import NOBODY, Board
from stovsp.dispatch.outlook import APPROACH, LEAVE, RUN, START, Outlook
from stovsp.dispatch.work import Work, empty_run, is_elsewhere, pulls_in
from stovsp.problem.check import link_cost, link_use
from stovsp.problem.schedule import NONE

UNBALANCED = 2.5e5  # for each dropped task that leaves a vehicle without its way back
STRANDED = 1e8  # for a day that ends where it may not. A cancellation can leave no other choice


class Weights(NamedTuple):
    """Of the features. Those on changes are multiples of the price of a change.

    A task is *later* if a swap for it could still be ordered at the next decision.
    """

    forecast: float = 0.0  # knock-on if nothing more goes wrong
    expected: float = 0.0  # mean knock-on over the draws
    later_forecast: float = 0.0  # the same two, of later tasks alone
    later_expected: float = 0.0
    swappable: float = 0.0  # mean knock-on of later tasks at which other vehicles stand by
    change: float = 1.0
    early_change: float = 0.0  # a change that could wait for the next decision
    unsure_change: float = 0.0  # such a change, while the late vehicle's task has yet to leave


FEATURES = Weights._fields


class Moment(NamedTuple):
    """Tasks that start after `later` can wait for the next decision. Each change has this price."""

    now: float
    later: float
    change: float


@inner
def day_price(
    work: Work,
    board: Board,
    outlook: Outlook,
    weights: Weights,
    moment: Moment,
    vehicle: int,
    run: np.ndarray,
    columns: int,
) -> float:
    """`run` is its whole day. With one of `columns`, the forecast stands for the draws too.

    It leaves each task's forecast start and end in `outlook.forecast`.
    """
    me, nodes, draws, clock = board.fleet[vehicle], board.nodes, outlook.draws, outlook.clock
    if me.kind == NOBODY:
        return _price_of_dropping(work, run)
    for k in range(columns):
        clock[k] = outlook.ready[vehicle, k]
    u, place, price, cost = me.last, me.place, 0.0, 0.0
    for at in range(me.begun, len(run)):
        v = run[at]
        task, changed = work.tasks[v], nodes[v].before != u
        minutes = empty_run(work, me, u, place, v, changed)
        if minutes == np.inf:
            return np.inf
        call, moves = 0.0, is_elsewhere(place, task.origin)
        if u < len(work.tasks):
            use = link_use(work.tasks[u], task, v, work.terms, minutes, pulls_in(work, u, v))
            cost += link_cost(use, work.terms)
            call = work.facts[u].call_minutes if at > me.begun or np.isnan(me.due) else 0.0
        else:
            cost += _pull_cost(work, work.pulls[0, me.depot, v], task.end - task.start)
            price += me.fee
        soonest = nodes[v].not_before
        if nodes[v].holder != vehicle:
            soonest = max(soonest, after_notice(work, board, vehicle, v, moment.now))
        forecast = drawn = 0.0
        for k in range(columns):
            ready = clock[k] + call
            if moves:
                leaving = draws[LEAVE, u, k] if u < len(work.tasks) else 0.0
                ready += max(minutes + leaving + draws[APPROACH, v, k], 0.0)
            release = task.start + max(draws[START, v, k], draws[START, v, 0])
            knock_on = max(max(ready, soonest) - release, 0.0)
            ends = release + knock_on + max(task.end - task.start + draws[RUN, v, k], 0.0)
            clock[k] = ends + task.turn
            if k:
                drawn += knock_on
            else:
                forecast = knock_on
                outlook.forecast[0, v], outlook.forecast[1, v] = release + knock_on, ends
        expected = drawn / (columns - 1) if columns > 1 else forecast
        price += weights.forecast * forecast + weights.expected * expected
        if task.start > moment.later:
            later = weights.later_expected + weights.swappable * work.facts[v].swappable
            price += weights.later_forecast * forecast + later * expected
        price += changed * moment.change
        u, place = v, task.destination
    if u < len(work.tasks):
        home, last = work.pulls[1, me.depot, u], work.facts[u].planned_next == NONE
        as_planned = last and nodes[u].holder == vehicle
        if not as_planned and (home == np.inf or work.tasks[u].forced_next != NONE):
            price += STRANDED
        cost += _pull_cost(work, home, 0.0)
    return price + cost / work.rate


@lean
def after_notice(work: Work, board: Board, vehicle: int, v: int, now: float) -> float:
    """The soonest that task `v` can leave, if it is given to this vehicle now."""
    me = board.fleet[vehicle]
    pull_out = work.pulls[0, me.depot, v] if me.in_garage else 0.0
    return now + max(work.notice, pull_out if pull_out < np.inf else 0.0)


@inner
def _pull_cost(work: Work, minutes: float, length: float) -> float:
    terms, minutes = work.terms, minutes if minutes < np.inf else 0.0
    return (
        terms.hour_cost / 60 * (minutes + length) + terms.deadhead_cost * minutes * terms.has_depot
    )


@inner
def _price_of_dropping(work: Work, run: np.ndarray) -> float:
    """Tasks go in round trips: as many that leave each place as arrive there."""
    price, unbalanced = 0.0, 0
    for at, v in enumerate(run):
        price += work.facts[v].drop_price
        place, surplus = work.tasks[v].origin, 0
        for other, w in enumerate(run):
            surplus += work.tasks[w].origin == place and other <= at
            surplus -= work.tasks[w].destination == place
            surplus -= work.facts[w].left_at == place != work.tasks[w].destination
        unbalanced += (surplus > 0) - work.facts[v].loose
    return price + UNBALANCED * max(unbalanced, 0)
