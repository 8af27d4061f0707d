"""A schedule that changes in place, and the move by which it does, compiled."""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import compiled, inlined, inner
from stovsp.problem.check import (
    ROUNDING,
    Use,
    end_use,
    link_cost,
    link_faults,
    link_use,
    must_pull_in,
)
from stovsp.problem.places import travel_between
from stovsp.problem.schedule import NONE
from stovsp.simulation.kernel import Delays, step
from stovsp.solvers.search.setting import BERTHS, Setting

# NumPy's scalars, here and for flags: numba compiles a function anew for each plain constant.
ADD, REMOVE = np.int64(1), np.int64(-1)
_SAME = 1e-3  # minutes: a vehicle this near its old times changes nothing further on

# A link that a move makes (sign 1) or breaks (−1). NONE stands for either end of a day.
JOINT = np.dtype(
    [("u", "i8"), ("v", "i8"), ("sign", "i8"), ("travel", "f8"), ("pulls_in", "?")], True
)


class Stretch(NamedTuple):
    """A vehicle's tasks from position `begin` up to `end`. There may be none."""

    vehicle: int
    begin: int
    end: int


class Move(NamedTuple):
    """Two vehicles trade stretches of their day, and each is a *side* of the move.

    A vehicle's move with itself begins or drops a pull-in before `begin`. At position 0, it keeps
    its tasks and chooses its garage and chargers anew.
    """

    ours: Stretch
    theirs: Stretch


class State(NamedTuple):
    """Each vehicle has a *row*, and two *trial rows* hold the vehicles of the move being tried.

    A vehicle with no tasks is not in use.
    """

    runs: np.ndarray  # rows × positions
    length: np.ndarray
    vehicle: np.ndarray  # this and the next four are by task
    position: np.ndarray
    following: np.ndarray
    pulls_in: np.ndarray
    travel: np.ndarray
    used: np.ndarray  # by slot
    own: np.ndarray  # rows × slots: what a vehicle uses beyond its links
    counts: np.ndarray  # by group of a quota
    laying_over: np.ndarray  # the vehicles at each of the setting's departures
    ends: np.ndarray  # tasks × scenarios, with a row more for a clock
    late: np.ndarray  # by task, summed over scenarios
    late_alone: np.ndarray  # the same, if its vehicle were always ready
    knock_on: np.ndarray  # by row: its mean lateness beyond that
    cost: np.ndarray  # one number: all but that of delay
    joints: np.ndarray  # of the move being tried


@inlined
def sides(move: Move) -> int:
    return 1 if move.ours.vehicle == move.theirs.vehicle else 2


@inlined
def trial_row(state: State, side: int) -> int:
    return len(state.length) - 2 + side


@inlined
def task_at(state: State, row: int, position: int) -> int:
    return state.runs[row, position] if 0 <= position < state.length[row] else NONE


@inlined
def joining(setting: Setting, u: int, v: int) -> float:
    """The empty run from `u` to `v`, or −1 if the rules do not let one follow the other."""
    if u == NONE or v == NONE:
        may_begin = v == NONE or setting.first[v] < np.inf
        may_finish = u == NONE or setting.last[u] < np.inf
        return 0.0 if may_begin and may_finish else -1.0
    a, b = setting.tasks[u], setting.tasks[v]
    if v <= u or b.start < a.end - 1:
        return -1.0
    travel = travel_between(setting.roads, a.destination, b.origin)
    return -1.0 if link_faults(setting.tasks, setting.terms, u, v, travel) else travel


@inner
def lay_joints(setting: Setting, state: State, move: Move) -> int:
    """Fill in `state.joints`, made ones first, and count them. 0 if the rules forbid the move.

    A joint that is made pulls in only if it must; the caller may then choose otherwise.
    """
    count = 0
    for sign in (1, -1):
        for side in range(sides(move)):
            own = move[side]
            middle = move[1 - side] if sign > 0 else own
            size = middle.end - middle.begin
            if state.length[own.vehicle] - (own.end - own.begin) + size > state.runs.shape[1]:
                return 0
            before = task_at(state, own.vehicle, own.begin - 1)
            after = task_at(state, own.vehicle, own.end)
            for half in range(2 if size else 1):
                joint = state.joints[count]
                joint.u = u = state.runs[middle.vehicle, middle.end - 1] if half else before
                joint.v = v = (
                    after if half or not size else state.runs[middle.vehicle, middle.begin]
                )
                joint.sign = sign
                count += 1
                if sign < 0:
                    joint.travel, joint.pulls_in = state.travel[u], state.pulls_in[u]
                    continue
                joint.travel = joining(setting, u, v)
                if joint.travel < 0:
                    return 0
                linked = u != NONE and v != NONE
                tasks = setting.tasks
                joint.pulls_in = linked and must_pull_in(tasks[u], tasks[v], setting.terms)
    return count


@inner
def relink(setting: Setting, state: State, count: int, way: int) -> float:
    """Make the joints (`way` ADD) or take them back (REMOVE). Returns the change in their cost."""
    change = 0.0
    for i in range(count):
        joint = state.joints[i]
        u, v, sign = joint.u, joint.v, joint.sign * way
        if u != NONE and sign > 0:
            state.following[u], state.travel[u], state.pulls_in[u] = v, joint.travel, joint.pulls_in
        if u != NONE and v != NONE:
            change += sign * _count_link(setting, state, i, sign)
        elif u != v:
            change += sign * _count_end(setting, state, max(u, v), v == NONE, sign)
    return change


@inner
def count_layovers(setting: Setting, state: State, count: int, way: int) -> None:
    """As `relink`, for berths. It takes longer, so only a move that has passed all else asks."""
    leaving = setting.departures
    for joint in state.joints[: count if len(leaving.time) else 0]:
        if joint.u == NONE or joint.v == NONE or joint.pulls_in:
            continue
        arrives, sign = setting.tasks[joint.u].end + joint.travel + ROUNDING, joint.sign * way
        at = leaving.last[joint.v]
        while at >= leaving.first[joint.v] and leaving.time[at] > arrives:
            state.used[BERTHS] += sign * (state.laying_over[at] + (sign > 0) > leaving.room[at])
            state.laying_over[at] += sign
            at -= 1


@inlined
def _count_link(setting: Setting, state: State, i: int, sign: int) -> float:
    """Add joint `i` to what is used, or take it out. Returns its cost."""
    joint, terms = state.joints[i], setting.terms
    a, b = setting.tasks[joint.u], setting.tasks[joint.v]
    use = link_use(a, b, joint.v, terms, joint.travel, joint.pulls_in)
    cost = link_cost(use, terms)
    if joint.pulls_in and not must_pull_in(a, b, terms):
        # A pull-in is no way to dodge the price of a route change or an empty run.
        cost = max(cost, link_cost(link_use(a, b, joint.v, terms, joint.travel, False), terms))
    return cost + _count(setting, state, use, sign) + _extra(setting, joint.u, joint.v)


@inlined
def _count_end(setting: Setting, state: State, task: int, finishing: bool, sign: int) -> float:
    """As `_count_link`, for the beginning of a vehicle's day, or its `finishing`."""
    toll = _count(setting, state, end_use(setting.tasks[task], setting.terms, finishing), sign)
    for quota in range(len(setting.group_of)):
        number = setting.group_of[quota, int(finishing), task]
        while number != NONE:
            group = setting.groups[number]
            beyond = state.counts[number] + (sign > 0) > group.most
            state.counts[number] += sign
            state.used[group.slot] += sign * (beyond and group.pool == NONE)
            number = group.pool if beyond else NONE
    return toll + (setting.last[task] if finishing else setting.first[task])


@inlined
def _count(setting: Setting, state: State, use: Use, sign: int) -> float:
    """Returns the toll on it."""
    toll = 0.0
    for slot, amount in enumerate(use):
        state.used[slot] += sign * amount
        toll += setting.toll[slot] * amount
    return toll


@inlined
def _extra(setting: Setting, u: int, v: int) -> float:
    if not len(setting.extra):
        return 0.0
    low, high = setting.offset[u], setting.offset[u + 1]
    while low < high:
        middle = (low + high) // 2
        if setting.head[middle] == v:
            return setting.extra[middle]
        low, high = (middle + 1, high) if setting.head[middle] < v else (low, middle)
    return setting.beyond[u]


@inner
def splice(state: State, move: Move) -> None:
    """Write the vehicles' new runs in the trial rows."""
    for side in range(sides(move)):
        own, row, size = move[side], trial_row(state, side), 0
        head = Stretch(own.vehicle, 0, own.begin)
        tail = Stretch(own.vehicle, own.end, state.length[own.vehicle])
        for piece in (head, move[1 - side], tail):
            for at in range(piece.begin, piece.end):
                state.runs[row, size] = state.runs[piece.vehicle, at]
                size += 1
        state.length[row] = size


@inner
def added_delay(setting: Setting, state: State, delays: Delays, move: Move, keep: bool) -> float:
    """What a spliced move adds to mean lateness. To `keep` it is to bring `ends` up to date."""
    clock, total = state.ends[len(state.late)], 0.0
    for side in range(2 if sides(move) == 2 else 0):
        row, at, taken = trial_row(state, side), move[side].begin, move[1 - side]
        rejoin, differs = at + taken.end - taken.begin, False
        while at < state.length[row]:
            u, v = task_at(state, row, at - 1), state.runs[row, at]
            for s in range(0 if differs or u == NONE else len(clock)):
                clock[s] = state.ends[u, s]
            late = step(clock, u, v, state.travel[u], setting.tasks, delays)
            total += late - state.late[v]
            differs = _apart(clock, state.ends[v]) > (0 if keep else _SAME * len(clock))
            at += 1
            if keep:
                state.late[v] = late
                for s in range(len(clock)):
                    state.ends[v, s] = clock[s]
            if not differs:  # as before from here, up to the next joint
                at = rejoin if at <= rejoin else state.length[row]
    return total / len(clock)


@compiled(_nrt=False, nogil=True, fastmath=True)
def _apart(these: np.ndarray, those: np.ndarray) -> float:
    total = 0.0
    for s in range(len(these)):
        total += abs(these[s] - those[s])
    return total


@inlined
def sum_knock_on(state: State, row: int) -> None:
    total = 0.0
    for task in state.runs[row, : state.length[row]]:
        total += state.late[task] - state.late_alone[task]
    state.knock_on[row] = total / state.ends.shape[1]


@inner
def commit(state: State, move: Move) -> None:
    """The trial rows take the place of the old."""
    for side in range(sides(move)):
        vehicle, row = move[side].vehicle, trial_row(state, side)
        state.length[vehicle], state.knock_on[vehicle] = state.length[row], state.knock_on[row]
        for slot in range(len(state.used)):
            state.own[vehicle, slot] = state.own[row, slot]
        for at in range(state.length[row]):
            task = state.runs[vehicle, at] = state.runs[row, at]
            state.vehicle[task], state.position[task] = vehicle, at
