"""Where riders change: the transfers that a day lists, and the meets that its timetable shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from stovsp.problem.timetable import Timetable

_LONGEST_WAIT = 600  # seconds from an arrival to a departure that is timed to meet it
_TO_CHANGE = 120  # seconds that riders keep, if the timetable gives them so many
_REPEATS = 3  # hours in which a meet at the same minutes is no longer chance

Lines = dict[tuple[str, str, str], list[int]]  # tasks, by route, origin and destination


@dataclass(frozen=True)
class Transfer:
    """Riders change from task `before` to task `after`, with so many minutes to `spare`."""

    before: str
    after: str
    spare: float


def find_meets(tasks: Timetable) -> list[Transfer]:
    """From an arrival to another route's departure, where the two are regularly timed to meet."""
    lines: Lines = defaultdict(list)
    for u in np.flatnonzero(tasks.route != "").tolist():
        lines[tasks.route[u], tasks.origin[u], tasks.destination[u]].append(u)
    start, end = (np.rint(60 * each).astype(np.int64) for each in (tasks.start, tasks.end))
    arriving, leaving = defaultdict(list), defaultdict(list)
    for (route, origin, destination), line in lines.items():
        arriving[destination].append((route, np.array(sorted(line, key=end.__getitem__))))
        leaving[origin].append((route, np.array(line)))
    meets = []
    for place, arrivals in arriving.items():
        for (route, off), (other, on) in product(arrivals, leaving[place]):
            if route == other:
                continue
            for i, j in _timed(end[off], start[on]):
                spare = max(int(start[on[j]] - end[off[i]]) - _TO_CHANGE, 0) / 60
                meets.append(Transfer(tasks.ids[off[i]], tasks.ids[on[j]], spare))
    return meets


def _timed(arrivals: np.ndarray, departures: np.ndarray) -> list[tuple[int, int]]:
    """Positions in these two rising lists of seconds.

    Two lines that usually meet with one wait do so all day. Others may meet for a few hours, as in
    an evening's pulse, and then show it by the same minutes past each hour.
    """
    off, on = _close(arrivals, departures)
    if len(off) < 2:
        return []
    waits = ((departures[on] - arrivals[off]) // 60).tolist()
    usual = max(Counter(waits).values())
    all_day = usual >= 2 and usual > min(len(arrivals), len(departures)) / 2
    minutes = list(zip((departures[on] // 60 % 60).tolist(), waits, strict=True))
    repeats = Counter(minutes)
    pairs = zip(off.tolist(), on.tolist(), minutes, strict=True)
    return [(i, j) for i, j, when in pairs if all_day or repeats[when] >= _REPEATS]


def _close(arrivals: np.ndarray, departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each departure that is the first after an arrival, with the last such arrival."""
    on = np.searchsorted(departures, arrivals)
    off = np.flatnonzero(on < np.append(on[1:], len(departures)))
    off = off[departures[on[off]] - arrivals[off] <= _LONGEST_WAIT]
    return off, on[off]
