"""Draw a move at random, most often one that joins two tasks that are near, compiled."""

import numpy as np

from stovsp.compiled import inlined, inner
from stovsp.problem.check import may_pull_in
from stovsp.problem.schedule import NONE
from stovsp.solvers.search.moves import Move, State, Stretch, joining, sides, task_at, trial_row
from stovsp.solvers.search.setting import Setting

_PULL_IN_SHARE, _ANY_VEHICLE_SHARE = 0.02, 0.18  # of the moves


@inlined
def uniform(rng: np.ndarray) -> float:
    """On [0, 1), from the top bits of a linear congruential generator whose state is `rng`."""
    rng[0] = rng[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(rng[0] >> np.uint64(11)) * 2.0**-53


@inlined
def below(count: int, rng: np.ndarray) -> int:
    return int(uniform(rng) * count)


@inlined
def alone(vehicle: int, position: int) -> Move:
    """A vehicle's move with itself. With the vehicle NONE, it is no move."""
    return Move(Stretch(vehicle, position, position), Stretch(vehicle, position, position))


@inner
def propose_move(setting: Setting, state: State, free_pull_ins: bool, rng: np.ndarray) -> Move:
    u, kind = below(len(state.late), rng), uniform(rng)
    vehicle, cut = state.vehicle[u], state.position[u] + 1
    near = setting.offset[u + 1] - setting.offset[u]
    if kind < _PULL_IN_SHARE:
        return alone(vehicle if free_pull_ins and cut < state.length[vehicle] else NONE, cut)
    if kind < _PULL_IN_SHARE + _ANY_VEHICLE_SHARE or not near:
        vehicle = below(trial_row(state, 0), rng)  # even one not in use
        return _take_over(
            setting, state, vehicle, _cut_before(setting, state, vehicle, u, rng), u, rng
        )
    v = setting.head[setting.offset[u] + below(near, rng)]
    return _take_over(setting, state, vehicle, cut, v, rng)


@inlined
def _cut_before(setting: Setting, state: State, vehicle: int, task: int, rng: np.ndarray) -> int:
    """How many of its tasks a vehicle keeps, to go on with `task`: mostly as many as it can."""
    cut = 0
    while cut < state.length[vehicle] and state.runs[vehicle, cut] < task:
        cut += 1
    while cut and (joining(setting, state.runs[vehicle, cut - 1], task) < 0 or uniform(rng) < 0.1):
        cut -= 1
    return cut


@inlined
def _take_over(
    setting: Setting, state: State, ours: int, cut: int, task: int, rng: np.ndarray
) -> Move:
    """Our vehicle goes on from its `cut` with `task`: for good, or until the two can trade back."""
    theirs, begin = state.vehicle[task], state.position[task]
    if ours == theirs:
        return alone(NONE, 0)
    before = task_at(state, theirs, begin - 1)
    crosses = joining(setting, before, task_at(state, ours, cut)) >= 0
    if crosses and uniform(rng) < 0.5:
        rest = Stretch(theirs, begin, state.length[theirs])
        return Move(Stretch(ours, cut, state.length[ours]), rest)
    resume = cut
    for end in range(begin + 1, state.length[theirs] + 1):
        last = state.runs[theirs, end - 1]
        while resume < state.length[ours] and joining(setting, last, state.runs[ours, resume]) < 0:
            resume += 1
        if resume > cut and not crosses:
            break
        given = resume + (crosses and resume < state.length[ours] and uniform(rng) < 0.1)
        back = state.runs[ours, given - 1] if given > cut else before
        if joining(setting, back, task_at(state, theirs, end)) >= 0 and uniform(rng) < 0.6:
            return Move(Stretch(ours, cut, given), Stretch(theirs, begin, end))
    return alone(NONE, 0)


@inlined
def choose_pull_ins(
    setting: Setting, state: State, move: Move, count: int, rng: np.ndarray
) -> None:
    """A new joint mostly ends a block where an old one did."""
    for i in range(count):
        joint = state.joints[i]
        u, v = joint.u, joint.v
        if joint.sign < 0 or u == NONE or v == NONE or joint.pulls_in:
            continue
        if may_pull_in(setting.tasks[u], setting.tasks[v], setting.terms):
            before = task_at(state, state.vehicle[v], state.position[v] - 1)
            ended = state.pulls_in[u] or state.following[u] == NONE
            began = before == NONE or state.pulls_in[before]
            chance = 1.0 - ended if sides(move) == 1 else 0.05 + 0.4 * ended + 0.4 * began
            joint.pulls_in = uniform(rng) < chance
