"""Which duties to take apart together, and where to cut them."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from stovsp.drivers.pricing import Problem, Run
from stovsp.problem.schedule import NONE


def related_duties(
    problem: Problem, duties: Sequence[Run], seed: int, count: int, rng: np.random.Generator
) -> list[int]:
    """`count` duties, beginning with `seed`. Each could take over work from one before it."""
    pieces = problem.pieces
    owner = np.empty(len(pieces), int)
    owner[list(chain(*duties))] = np.repeat(np.arange(len(duties)), list(map(len, duties)))
    linked = np.flatnonzero(pieces.following != NONE)
    ours, theirs = owner[linked], owner[pieces.following[linked]]
    chosen, weight = [seed], np.full(len(duties), 1 / len(duties))
    while len(chosen) < min(count, len(duties)):
        weight[theirs[ours == chosen[-1]]] += 1
        weight[ours[theirs == chosen[-1]]] += 1
        weight[chosen] = 0
        chosen.append(int(rng.choice(len(duties), p=weight / weight.sum())))
    return chosen


def cut_up(
    problem: Problem, duties: Sequence[Run], most: int, rng: np.random.Generator
) -> list[list[Run]]:
    """Each duty as stretches, about `most` in all. Long gaps and changes are cut first."""
    pieces = problem.pieces
    pairs = np.array([pair for duty in duties for pair in pairwise(duty)], int).reshape(-1, 2)
    before, after = pairs[~pieces.tied[pairs[:, 0]]].T
    gap = pieces.start[after] - pieces.end[before]
    keenness = rng.random(len(gap)) + (pieces.following[before] != after) + np.minimum(gap / 60, 1)
    cuts = set(after[np.argsort(-keenness)[: max(most - len(duties), 0)]].tolist())
    return [split_before(duty, cuts) for duty in duties]


def split_before(run: Run, cuts: set[int]) -> list[Run]:
    at = [0, *(i for i in range(1, len(run)) if run[i] in cuts), len(run)]
    return [run[begin:end] for begin, end in pairwise(at)]
