"""The even headways of a timetable, which riders remember as clock-face times."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product

import numpy as np

from stovsp.problem.timetable import Timetable

_CLOCK_FACE = (600, 900, 1200, 1800)  # seconds; so is any whole number of hours
_HOUR = 3600


def even_headways(tasks: Timetable) -> list[tuple[str, str]]:
    """The two departures on either side of each.

    A route may leave a place in two directions, or take two branches in turn. So its departures
    are read both together and by destination.
    """
    lines = defaultdict[tuple[str, ...], list[int]](list)
    for u in np.flatnonzero(tasks.route != "").tolist():
        lines[tasks.route[u], tasks.origin[u]].append(u)
        lines[tasks.route[u], tasks.origin[u], tasks.destination[u]].append(u)
    seconds, pairs = np.rint(60 * tasks.start).astype(int).tolist(), set[tuple[int, int]]()
    for line in lines.values():
        moments = [list(alike) for _, alike in groupby(line, seconds.__getitem__)]
        gaps = [seconds[those[0]] - seconds[these[0]] for these, those in pairwise(moments)]
        for at in set(_even(gaps)):
            pairs.update(product(moments[at], moments[at + 1]))
    return [(tasks.ids[u], tasks.ids[v]) for u, v in sorted(pairs)]


def _even(gaps: Sequence[int]) -> Iterator[int]:
    """The positions of the gaps that are part of a pattern."""
    for at, (first, second) in enumerate(pairwise(gaps)):
        if first == second and _is_clock_face(first):
            yield from (at, at + 1)
        # Other gaps are often equal twice by chance.
        if list(gaps[at : at + 3]) == [first] * 3:
            yield from range(at, at + 3)
        # As 7, 8, 7, 8, which is how a timetable writes eight departures an hour.
        if list(gaps[at : at + 4]) == [first, second] * 2 and _is_clock_face(first + second):
            yield from range(at, at + 4)


def _is_clock_face(gap: int) -> bool:
    return gap in _CLOCK_FACE or gap % _HOUR == 0
