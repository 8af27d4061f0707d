"""One round of simulated annealing, at one temperature, compiled.

Limits may be broken on the way. Each has a penalty that rises while it is, and falls while it is
not, so that it settles near what the limit is really worth. A move is judged in steps of rising
expense, and dropped as soon as all that it might still save could not make up for its cost.
"""

from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import inlined, inner, lean
from stovsp.problem.schedule import NONE
from stovsp.simulation.kernel import Delays
from stovsp.solvers.search.charging.calls import choose_calls
from stovsp.solvers.search.charging.state import (
    KEPT,
    GarageState,
    commit_stops,
    simulate_vehicle,
)
from stovsp.solvers.search.moves import (
    ADD,
    REMOVE,
    Move,
    State,
    added_delay,
    commit,
    count_layovers,
    lay_joints,
    relink,
    sides,
    splice,
    sum_knock_on,
    trial_row,
)
from stovsp.solvers.search.proposals import alone, below, choose_pull_ins, propose_move, uniform
from stovsp.solvers.search.setting import BERTHS, PLACES, QUEUED, TYPES, Setting
from stovsp.solvers.search.vehicles import count_vehicle, measure_vehicle

_NEW_CALLS_SHARE = 0.04  # of the moves, where vehicles have garages
_ADAPTING = 0.02  # the share by which a penalty changes at a time, at most


class Round(NamedTuple):
    """So many `moves` at one `temperature`. A minute of mean lateness costs `delay_rate`.

    Each slot's `penalty` stays between `lowest` and `highest`, and its limit is broken for about
    `broken_share` of the time. `severity` weighs broken limits, to choose the least bad schedule.
    """

    moves: int
    temperature: float
    delay_rate: float
    free_pull_ins: bool
    broken_share: float
    penalty: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    severity: np.ndarray
    rng: np.ndarray


class Best(NamedTuple):
    """The best schedule that a round has met."""

    following: np.ndarray
    pulls_in: np.ndarray
    stops: np.ndarray


@lean
def anneal_round(
    setting: Setting, state: State, garages: Any, delays: Delays, this: Round, best: Best
) -> float:
    """`best` begins as the state's schedule. Returns the change in cost, with that of delay."""
    period = 100 + len(state.following) // 8
    cost = least_cost = 0.0
    least_excess = _weighted_excess(setting, state, this.severity)
    for number in range(this.moves):
        if number % period == 0:
            _adapt_penalties(setting, state, this)
        move, joints = _draw_move(setting, state, garages, this)
        change = (
            _try_move(setting, state, garages, delays, this, move, joints) if joints else np.inf
        )
        if change == np.inf:
            continue
        cost += change
        excess = _weighted_excess(setting, state, this.severity)
        if excess < least_excess - 1e-9 or (excess <= least_excess + 1e-9 and cost < least_cost):
            least_cost, least_excess = cost, excess
            _remember(state, garages, best)
    return cost


@inlined
def _draw_move(setting: Setting, state: State, garages: Any, this: Round) -> tuple[Move, int]:
    """With the number of its joints, which is 0 if it is no move."""
    if garages is not None and uniform(this.rng) < _NEW_CALLS_SHARE:
        move = alone(state.vehicle[below(len(state.late), this.rng)], 0)
        return move, lay_joints(setting, state, move)
    move = propose_move(setting, state, this.free_pull_ins, this.rng)
    joints = 0 if move.ours.vehicle == NONE else lay_joints(setting, state, move)
    if this.free_pull_ins:
        choose_pull_ins(setting, state, move, joints, this.rng)
    same = sides(move) == 1 and state.joints[0].pulls_in == state.joints[1].pulls_in
    return move, 0 if same else joints


@inlined
def _try_move(
    setting: Setting,
    state: State,
    garages: Any,
    delays: Delays,
    this: Round,
    move: Move,
    joints: int,
) -> float:
    """Returns the change in cost if the move is taken, and else infinity with nothing changed."""
    # The Metropolis rule, with its random number drawn first: what cost and penalty may come to.
    threshold = _weighted_excess(setting, state, this.penalty)
    threshold -= this.temperature * np.log(1 - uniform(this.rng))
    cost = relink(setting, state, joints, ADD)
    at_stake = this.delay_rate * _of_both(state.knock_on, move)
    room = threshold - cost + at_stake - _weighted_excess(setting, state, this.penalty)
    room += _most_saved(setting, state, garages, this.penalty, move)
    if room >= 0 and _replace_vehicles(setting, state, garages, this, move, room):
        if garages is not None:
            cost += _added_by_garages(state, garages, move)
        room = threshold - cost - _weighted_excess(setting, state, this.penalty)
        freed = this.penalty[BERTHS] * state.used[BERTHS]  # if the move left no place crowded
        if room + at_stake + freed >= 0:
            delay = _delay_cost(setting, state, garages, delays, this, move, np.False_)
            if delay <= room + freed and _finds_berths(setting, state, this, joints, room - delay):
                delay = _delay_cost(setting, state, garages, delays, this, move, np.True_)
                _keep(state, garages, move, cost)
                return cost + delay
        _restore_vehicles(state, garages, move, sides(move))
    relink(setting, state, joints, REMOVE)
    return np.inf


@inlined
def _finds_berths(setting: Setting, state: State, this: Round, joints: int, room: float) -> bool:
    """Count the move's layovers, unless the penalty that they add is more than `room`."""
    before = state.used[BERTHS]
    count_layovers(setting, state, joints, ADD)
    if this.penalty[BERTHS] * (state.used[BERTHS] - before) <= room:
        return True
    count_layovers(setting, state, joints, REMOVE)
    return False


@inlined
def _most_saved(
    setting: Setting, state: State, garages: Any, penalty: np.ndarray, move: Move
) -> float:
    """Of penalties and cost, if the move's vehicles came to use nothing beyond their links."""
    saved = 0.0
    for slot in range(len(penalty)):
        over = state.used[slot] - setting.most[slot]
        if over > 0:
            theirs = over if slot == BERTHS else _of_both(state.own[:, slot], move)
            if garages is not None:
                theirs += sides(move) * (slot == PLACES or slot == TYPES)  # noqa: SIM109
                theirs += _of_both(garages.vehicles["plugged"], move) * (slot == QUEUED)
            saved += penalty[slot] * min(over, theirs)
    if garages is not None:
        saved += _of_both(garages.vehicles["cost"], move)
    return saved


@inner
def _replace_vehicles(
    setting: Setting, state: State, garages: Any, this: Round, move: Move, budget: float
) -> bool:
    """Count the new vehicles in place of the old, unless garages and calls pass the `budget`."""
    splice(state, move)
    for side in range(sides(move)):
        count_vehicle(state, garages, move[side].vehicle, REMOVE)
    for side in range(sides(move)):
        row = trial_row(state, side)
        if garages is not None and state.length[row]:
            home = _margin_and_home(garages, move, side, row, this.rng)
            budget -= choose_calls(setting, state, garages, this.penalty, row, home, budget)
            if budget == -np.inf:
                _restore_vehicles(state, garages, move, side)
                return False
        measure_vehicle(setting, state, garages, row)
        count_vehicle(state, garages, row, ADD)
    return True


@inlined
def _margin_and_home(garages: GarageState, move: Move, side: int, row: int, rng: np.ndarray) -> int:
    """A vehicle alone tries another margin, and now and then a home that is not the cheapest."""
    if sides(move) == 2:
        garages.vehicles[row].margin = garages.vehicles[move[side].vehicle].margin
        return NONE
    garages.vehicles[row].margin = garages.mean_margin * max(-np.log(1 - uniform(rng)) - 0.3, 0.0)
    return below(4 * len(garages.home_costs), rng)


@inner
def _restore_vehicles(state: State, garages: Any, move: Move, counted: int) -> None:
    for side in range(counted):
        count_vehicle(state, garages, trial_row(state, side), REMOVE)
    for side in range(sides(move)):
        count_vehicle(state, garages, move[side].vehicle, ADD)


@inlined
def _added_by_garages(state: State, garages: GarageState, move: Move) -> float:
    added = -_of_both(garages.vehicles["cost"], move)
    for side in range(sides(move)):
        added += garages.vehicles[trial_row(state, side)].cost
    return added


@inlined
def _delay_cost(
    setting: Setting,
    state: State,
    garages: Any,
    delays: Delays,
    this: Round,
    move: Move,
    keep: bool,
) -> float:
    """Of the lateness that the move adds. To `keep` it is to bring the state's times up to date."""
    if not this.delay_rate:
        return 0.0
    if garages is not None and garages.electric:
        added = -_of_both(state.knock_on, move)
        for side in range(sides(move)):
            if not keep:
                simulate_vehicle(setting, state, garages, delays, trial_row(state, side))
            added += state.knock_on[trial_row(state, side)]
        return this.delay_rate * added
    added = added_delay(setting, state, delays, move, keep)
    for side in range(sides(move) * keep):
        sum_knock_on(state, trial_row(state, side))
    return this.delay_rate * added


@inlined
def _keep(state: State, garages: Any, move: Move, cost: float) -> None:
    if garages is not None:
        commit_stops(state, garages, move)
    commit(state, move)
    state.cost[0] += cost


@inlined
def _of_both(by_row: np.ndarray, move: Move) -> float:
    return by_row[move.ours.vehicle] + by_row[move.theirs.vehicle] * (sides(move) - 1)


@inlined
def _weighted_excess(setting: Setting, state: State, weights: np.ndarray) -> float:
    total = 0.0
    for slot in range(len(weights)):
        total += weights[slot] * max(state.used[slot] - setting.most[slot], 0.0)
    return total


@inlined
def _adapt_penalties(setting: Setting, state: State, this: Round) -> None:
    for slot in range(len(this.penalty)):
        broken = state.used[slot] > setting.most[slot]
        penalty = this.penalty[slot] * (1 + _ADAPTING * (broken - this.broken_share))
        this.penalty[slot] = min(max(penalty, this.lowest[slot]), this.highest[slot])


@inlined
def _remember(state: State, garages: Any, best: Best) -> None:
    for u in range(len(best.following)):
        best.following[u], best.pulls_in[u] = state.following[u], state.pulls_in[u]
    if garages is not None:
        for u in range(len(best.stops)):
            best.stops[u].home, best.stops[u].charger = (
                garages.stops[KEPT, u].home,
                garages.stops[KEPT, u].charger,
            )
