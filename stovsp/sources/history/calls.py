"""A trip's calls at its stops, and which of them a record is about."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

Point = tuple[float, float]
_METRES_A_DEGREE = 111_195
_EARLY_WEIGHT = 3  # a bus is far more often late than early


@dataclass(frozen=True)
class Calls:
    """A trip's stops in order. Times are in seconds, and NaN at a stop between that has none.

    `terminals` and `points` give the terminal and the position of each stop of the feed.
    """

    stops: list[str]
    sequences: list[float]
    arrivals: list[float]
    departures: list[float]
    terminals: Mapping[str, str]
    points: Mapping[str, Point]

    @property
    def last(self) -> int:
        return len(self.stops) - 1

    @property
    def is_loop(self) -> bool:
        return self.is_bay_of(self.stops[0], self.last)

    @cached_property
    def speed(self) -> float:
        """Metres a second, by straight lines from stop to stop. It is 0 if that is not known."""
        points = [self.points[stop] for stop in self.stops if stop in self.points]
        seconds = self.arrivals[-1] - self.departures[0]
        return sum(metres(a, b) for a, b in pairwise(points)) / seconds if seconds > 0 else 0

    def fitting(self, sequence: float | None, stop: str) -> list[int]:
        """The calls that a stop sequence and a stop id may name. A loop calls at one stop twice."""
        numbered = self.sequences.index(sequence) if sequence in self.sequences else None
        if numbered is not None and stop in ("", self.stops[numbered]):
            return [numbered]
        # Feeds that count their stops otherwise than stop_times.txt still name them rightly.
        if named := [at for at, name in enumerate(self.stops) if name == stop]:
            return named
        if numbered is None:
            return [at for at in (0, self.last) if self.is_bay_of(stop, at)]
        elsewhere = stop in self.terminals and not self.is_bay_of(stop, numbered)
        return [] if elsewhere else [numbered]

    def likeliest(self, calls: list[int], time: float) -> int:
        """Of `calls`, the one that a vehicle which is there at `time` is most likely making."""

        def surprise(at: int) -> float:
            late = time - self.arrivals[at]
            return math.inf if math.isnan(late) else max(late, -_EARLY_WEIGHT * late)

        return min(calls, key=surprise)

    def is_bay_of(self, stop: str, at: int) -> bool:
        return self.terminals.get(stop, stop) == self.terminals.get(self.stops[at], self.stops[at])


def metres(a: Point, b: Point) -> float:
    """Between two nearby points of latitude and longitude."""
    east = ((a[1] - b[1] + 180) % 360 - 180) * math.cos(math.radians(a[0]))
    return _METRES_A_DEGREE * math.hypot(a[0] - b[0], east)
