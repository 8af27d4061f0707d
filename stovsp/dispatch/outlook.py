"""What may still happen, given what has been seen.

Each array of delays has a first column in which nothing more goes wrong. The others are draws. A
draw of a task's own delay is read from its own range of delays, at a normal score. That score is
moved by the shocks that it shares with the tasks seen so far, and for a task under way it is held
to what has not been ruled out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from stovsp.compiled import inlined, inner
from stovsp.delays.assumed import certain_minutes
from stovsp.delays.shared import Shared
from stovsp.dispatch.board import Board
from stovsp.dispatch.work import Work
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE

DRAWS = 16
START, RUN, LEAVE, APPROACH, SCORE = range(5)  # the layers of `draws`
_STEP = 0.1
_SCORES = np.arange(-32, 33) * _STEP
_LEVELS = ndtr(_SCORES)
_EVEN = (np.arange(DRAWS) + 0.5) / DRAWS
_PASSES = 2  # over the kinds of shock, each fitted to what the others leave


@dataclass(frozen=True, eq=False)
class Beliefs:
    """All that is known of a day's delays in the morning.

    `ranges` has each task's run delay at each normal score. The rows of `groups` number the tasks
    that share a shock, which is so much of the score's variance as `shares` says. `en_route` is
    the range of the delay after leaving, as in the delay model, or empty if that is not known.
    """

    draws: np.ndarray
    ranges: np.ndarray
    groups: np.ndarray
    shares: np.ndarray
    en_route: np.ndarray


def no_draws(day: Day) -> Beliefs:
    """Only what is certain: the minutes that the day's assumptions add to some runs."""
    draws, none = np.zeros((5, len(day.tasks), 1)), np.zeros(0)
    draws[RUN, :, 0] = certain_minutes(day)
    return Beliefs(draws, np.zeros((0, 0)), np.zeros((0, 0), int), none, none)


def make_beliefs(
    day: Day, scenarios: Scenarios, shared: Sequence[Shared], en_route: Sequence[float]
) -> Beliefs:
    tasks = len(day.tasks)
    draws = np.zeros((5, tasks, 1 + DRAWS))
    draws[:SCORE, :, 1:] = [each[:, np.arange(DRAWS) % len(scenarios)] for each in scenarios.delays]
    draws[RUN, :, 0] = certain = certain_minutes(day)
    uncertain = scenarios.run_delay - certain[:, None] * scenarios.source.assumed
    # Each task meets every part of its range, in an order of its own.
    scores = np.tile(ndtri(_EVEN), (tasks, 1))
    draws[SCORE, :, 1:] = np.random.default_rng(0).permuted(scores, axis=1)
    return Beliefs(
        draws=draws,
        ranges=np.ascontiguousarray(np.quantile(uncertain, _LEVELS, axis=1).T),
        groups=np.array([each.groups(day) for each in shared], int).reshape(-1, tasks),
        shares=np.array([each.share for each in shared], float),
        en_route=np.quantile(en_route, _LEVELS) if len(en_route) else np.zeros(0),
    )


class Outlook(NamedTuple):
    """`Beliefs` as the day has changed them. `times` are the TIMES that have been seen.

    `ready` has when each vehicle is free, in each column. Its draws are made when first needed,
    and `drawn` has the time of that. The last entry is for `shocks`, of each kind and group.
    `clock` and `forecast` are room for the times of the vehicle that is being priced, and
    `left_over` for what the shocks leave of each task's score.
    """

    draws: np.ndarray
    ranges: np.ndarray
    groups: np.ndarray
    shares: np.ndarray
    en_route: np.ndarray
    times: np.ndarray
    ready: np.ndarray
    drawn: np.ndarray
    shocks: np.ndarray
    clock: np.ndarray
    forecast: np.ndarray
    left_over: np.ndarray


def make_outlook(beliefs: Beliefs, times: np.ndarray, vehicles: int) -> Outlook:
    _, tasks, columns = beliefs.draws.shape
    return Outlook(
        draws=beliefs.draws.copy(),
        ranges=beliefs.ranges,
        groups=beliefs.groups,
        shares=beliefs.shares,
        en_route=beliefs.en_route,
        times=times,
        ready=np.zeros((vehicles, columns)),
        drawn=np.full(vehicles + 1, np.nan),
        shocks=np.zeros((len(beliefs.shares) + 2, tasks)),
        clock=np.zeros(columns),
        forecast=np.zeros((2, tasks)),
        left_over=np.zeros(tasks),
    )


@inner
def forecast_ready(work: Work, board: Board, outlook: Outlook, vehicle: int, now: float) -> float:
    """When the vehicle is free, if its task has no more delay than is known."""
    u = board.fleet[vehicle].last
    if not np.isnan(board.fleet[vehicle].due):
        return max(board.fleet[vehicle].due, now)
    task, left = work.tasks[u], outlook.times[u].left
    run = max(task.end - task.start + outlook.draws[RUN, u, 0], 0.0)
    return max((now if np.isnan(left) else left) + run, now) + task.turn


@inner
def draw_for(work: Work, board: Board, outlook: Outlook, vehicle: int, now: float) -> None:
    """The draws for one vehicle and the tasks that it has still to run."""
    if len(outlook.clock) == 1 or outlook.drawn[vehicle] == now:
        return
    if outlook.drawn[-1] != now:
        _fit_shocks(work, outlook)
    outlook.drawn[vehicle] = outlook.drawn[-1] = now
    u, draws = board.fleet[vehicle].last, outlook.draws
    for k in range(DRAWS):
        outlook.ready[vehicle, 1 + k] = outlook.ready[vehicle, 0]
    if np.isnan(board.fleet[vehicle].due):
        _draw_under_way(work, outlook, u, now, outlook.ready[vehicle])
    v = board.nodes[u].after
    while v != NONE:
        shock = _shock(outlook, v)
        for k in range(1, 1 + DRAWS):
            own = _at_score(outlook.ranges[v], draws[SCORE, v, k] + shock)
            draws[RUN, v, k] = draws[RUN, v, 0] + own
        v = board.nodes[v].after


@inner
def _draw_under_way(work: Work, outlook: Outlook, u: int, now: float, ready: np.ndarray) -> None:
    task, times = work.tasks[u], outlook.times[u]
    length = task.end - task.start + outlook.draws[RUN, u, 0]
    since, delays, shock = times.began, outlook.ranges[u], _shock(outlook, u)
    least, scale, root = now - since - length, 1.0, np.sqrt(max(task.end - task.start, 1.0))
    if len(outlook.en_route) and np.isnan(times.left):
        least = now - since + root * _at_score(outlook.en_route, 0.0)
    elif len(outlook.en_route):
        since, delays, shock, scale = times.left, outlook.en_route, 0.0, root
        least = now - since - length
    ruled_out = _at_score(_LEVELS, _score_of(delays, least / scale) - shock)
    for k in range(DRAWS):
        score = _score_of(_LEVELS, ruled_out + (1 - ruled_out) * _EVEN[k]) + shock
        ready[1 + k] = since + length + max(scale * _at_score(delays, score), least) + task.turn


@inner
def _fit_shocks(work: Work, outlook: Outlook) -> None:
    """Each group's likeliest shock, given the normal scores of the own delays seen so far."""
    shocks, left_over, kinds = outlook.shocks, outlook.left_over, len(outlook.shares)
    total, count = shocks[kinds], shocks[kinds + 1]
    for v in range(len(left_over)):
        times, task = outlook.times[v], work.tasks[v]
        own = times.ended - times.began - (task.end - task.start) - outlook.draws[RUN, v, 0]
        if np.isnan(own) and len(outlook.en_route):
            usual = np.sqrt(task.end - task.start) * _at_score(outlook.en_route, 0.0)
            own = times.left - times.began + usual
        left_over[v] = np.nan if np.isnan(own) else _score_of(outlook.ranges[v], own)
        for kind in range(kinds):
            shocks[kind, v] = 0.0
    alone = 1.0
    for share in outlook.shares:
        alone = max(alone - share, 0.01)
    for step in range(_PASSES * kinds):
        kind = step % kinds
        group, share = outlook.groups[kind], outlook.shares[kind]
        for v in range(len(left_over)):
            total[v] = count[v] = 0.0
        for v in range(len(left_over)):
            if not np.isnan(left_over[v]):
                left_over[v] += shocks[kind, group[v]]
                total[group[v]] += left_over[v]
                count[group[v]] += 1
        for each in range(len(left_over)):
            shocks[kind, each] = share * total[each] / (share * count[each] + alone)
        for v in range(len(left_over)):
            left_over[v] -= shocks[kind, group[v]]


@inlined
def _shock(outlook: Outlook, v: int) -> float:
    total = 0.0
    for kind in range(len(outlook.shares)):
        total += outlook.shocks[kind, outlook.groups[kind, v]]
    return total


@inlined
def _at_score(values: np.ndarray, score: float) -> float:
    at = min(max((score - _SCORES[0]) / _STEP, 0.0), len(_SCORES) - 1.0)
    below = min(int(at), len(_SCORES) - 2)
    return values[below] + (at - below) * (values[below + 1] - values[below])


@inner
def _score_of(values: np.ndarray, value: float) -> float:
    """The inverse of `_at_score`. Where the range is one value, to see it says nothing."""
    if values[-1] - values[0] < 1e-9:
        return 0.0
    below, above = 0, len(values) - 1
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if values[middle] < value else (below, middle)
    part = (value - values[below]) / max(values[above] - values[below], 1e-12)
    return _SCORES[below] + _STEP * min(max(part, 0.0), 1.0)
