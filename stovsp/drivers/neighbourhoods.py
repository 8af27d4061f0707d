"""Which duties to take apart together, and where to cut them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from stovsp.drivers.pieces import Pieces
from stovsp.drivers.pricing import Run
from stovsp.problem.schedule import NONE

_NEAR_PLACE = 10  # minutes of travel
_FEW_DUTIES = 10  # a day with fewer is cut as often as if it had these
_NEAR_TIME = 20
_HEAD_START = 6000.0  # work for each stretch of the day, or about a sweep
_MEMORY = 0.8  # the weight of a shape's earlier results, each time that it is used
_LEAST_SHARE = 0.1  # of the work that the best shape gets


@dataclass(frozen=True)
class Shape:
    """So many `duties` are cut into so many `stretches` in all, mostly around a few `times`."""

    duties: int
    stretches: int
    times: int


# Many duties in few parts are quick to join anew, and few duties in many parts can change most.
SHAPES = (
    Shape(duties=50, stretches=70, times=1),
    Shape(duties=50, stretches=100, times=1),
    Shape(duties=20, stretches=50, times=0),
    Shape(duties=20, stretches=60, times=2),
    Shape(duties=10, stretches=50, times=0),
    Shape(duties=35, stretches=105, times=2),
    Shape(duties=20, stretches=80, times=0),
    Shape(duties=35, stretches=150, times=3),
    Shape(duties=70, stretches=240, times=2),
)


class Shapes:
    """Shares the work between the shapes by what each has lately saved for its work."""

    def __init__(self, stretches: int) -> None:
        self.saved, self.work = np.zeros((2, len(SHAPES)))
        # While the duties are poor, the quick shapes gain as much, so the others join in turn.
        self.turn = np.arange(len(SHAPES)) * _HEAD_START * stretches

    def choose(self) -> Shape:
        return SHAPES[np.argmin(self.turn)]

    def record(self, shape: Shape, saved: float, work: float) -> None:
        i = SHAPES.index(shape)
        self.saved[i] = _MEMORY * self.saved[i] + max(saved, 0)
        self.work[i] = _MEMORY * self.work[i] + work
        rates = self.saved / np.maximum(self.work, 1)
        share = rates[i] / rates.max() if rates.any() else 1
        self.turn[i] += work / max(share, _LEAST_SHARE)


def related_duties(
    pieces: Pieces, duties: Sequence[Run], seed: int, count: int, rng: np.random.Generator
) -> list[Run]:
    """`count` duties, from the one at `seed`. Most share a block, and the rest work nearby."""
    lengths = list(map(len, duties))
    owner = np.empty(len(pieces), int)
    owner[list(chain(*duties))] = np.repeat(np.arange(len(duties)), lengths)
    linked = np.flatnonzero((pieces.following != NONE) & (owner != owner[pieces.following]))
    ours, theirs = owner[linked], owner[pieces.following[linked]]
    away = pieces.travel[pieces.destination[list(duties[seed])]].min(axis=0)[pieces.origin]
    nearness = np.bincount(owner, np.exp(-away / _NEAR_PLACE)) / lengths + 1e-6
    chosen, weight = [seed], nearness / nearness.sum()
    while len(chosen) < min(count, len(duties)):
        weight[theirs[ours == chosen[-1]]] += 1
        weight[ours[theirs == chosen[-1]]] += 1
        weight[chosen] = 0
        chosen.append(int(rng.choice(len(duties), p=weight / weight.sum())))
    return [duties[i] for i in chosen]


def cut_up(
    pieces: Pieces, duties: Sequence[Run], shape: Shape, rng: np.random.Generator
) -> list[list[Run]]:
    """Each duty as stretches. Cuts fall most often at long gaps and at changes of vehicle."""
    pairs = np.array([pair for duty in duties for pair in pairwise(duty)], int).reshape(-1, 2)
    before, after = pairs[~pieces.tied[pairs[:, 0]]].T
    begins, ends = pieces.end[before], pieces.start[after]
    score = rng.random(len(after)) + np.minimum((ends - begins) / 60, 1)
    score += pieces.following[before] != after
    if shape.times and len(after):  # two drivers can trade work only if both are cut at one time
        times = rng.choice(ends, shape.times)[:, None]
        away = np.maximum(pieces.start[before] - times, times - ends).clip(0).min(axis=0)
        score += 2 * np.exp(-away / _NEAR_TIME)
    count = (shape.stretches - shape.duties) * max(len(duties), _FEW_DUTIES) // shape.duties
    cuts = set(after[np.argsort(-score)[:count]].tolist())
    return [split_before(duty, cuts) for duty in duties]


def split_before(run: Run, cuts: set[int]) -> list[Run]:
    at = [0, *(i for i in range(1, len(run)) if run[i] in cuts), len(run)]
    return [run[begin:end] for begin, end in pairwise(at)]
