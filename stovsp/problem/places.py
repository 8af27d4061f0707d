"""Where places lie, and how long an empty run between two of them takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stovsp.compiled import compiled
from stovsp.errors import InputError
from stovsp.problem.rules import Rules

EARTH_KM = 6371.0088


@dataclass(frozen=True, eq=False)
class Places:
    """`points` are (x, y) in minutes, or (lat, lon) if `geographic`. `travel` overrides them."""

    points: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    geographic: bool = False
    travel: Mapping[tuple[str, str], float] = field(default_factory=dict)
    timezones: Mapping[str, str] = field(default_factory=dict)
    km: Mapping[tuple[str, str], float] = field(default_factory=dict)  # of some of `travel`
    berths: Mapping[str, int] = field(default_factory=dict)


def on_sphere(lat_lon: np.ndarray) -> np.ndarray:
    """Rows of (lat, lon) as points in space, in kilometres."""
    lat, lon = np.radians(lat_lon).T
    return EARTH_KM * np.column_stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    )


class Roads(NamedTuple):
    """Places as compiled code sees them. `pairs` are from · places + to, sorted, with `minutes`.

    Where many pairs are listed, all are, so that none has to be searched for.
    """

    points: np.ndarray
    geographic: bool
    pace: float
    pairs: np.ndarray
    minutes: np.ndarray


class TravelTimes:
    """Minutes between numbered places, computed on demand: a large day has too many pairs."""

    def __init__(self, names: Sequence[str], places: Places, rules: Rules) -> None:
        self.number = {name: i for i, name in enumerate(names)}
        points = np.array([places.points.get(name, (np.nan, np.nan)) for name in names])
        geographic, pace = places.geographic and bool(places.points), float(rules.detour)
        if geographic:
            if rules.speed_kmh is None:
                raise InputError("places have lat and lon, so set speed_kmh (--speed-kmh)")
            points, pace = on_sphere(points), pace * (60 / rules.speed_kmh)
        listed = sorted(
            (self.number[a] * len(names) + self.number[b], minutes)
            for (a, b), minutes in places.travel.items()
            if a in self.number and b in self.number
        )
        pairs = np.array([pair for pair, _ in listed], dtype=np.int64)
        minutes = np.array([minutes for _, minutes in listed], dtype=float)
        in_space = np.pad(points.astype(float), ((0, 0), (0, 3 - points.shape[1])))
        self.roads = Roads(np.ascontiguousarray(in_space), geographic, pace, pairs, minutes)
        if 1000 < len(names) ** 2 < min(50 * len(pairs), 5e6):
            every = np.arange(len(names) ** 2)
            self.roads = self.roads._replace(
                pairs=every, minutes=self(*np.divmod(every, len(names)))
            )

    @property
    def longest(self) -> float:
        """No empty run that can be driven takes longer."""
        points, geographic, pace, _, minutes = self.roads
        placed = points[~np.isnan(points[:, 0])]
        across = np.linalg.norm(np.ptp(placed, axis=0)) if placed.size else 0.0
        arc = np.pi / 2 if geographic else 1  # the most by which an arc exceeds its chord
        return float(max(across * arc * pace, minutes.max(initial=0, where=minutes < np.inf)))

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From places `a` to places `b`, broadcast. Infinite where there is no way."""
        a, b = (a, b) if a.shape == b.shape else np.broadcast_arrays(a, b)
        return _travel(self.roads, a.flatten(), b.flatten()).reshape(a.shape)


@compiled(forceinline=True)
def travel_between(roads: Roads, a: int, b: int) -> float:
    if a == b:
        return 0.0
    points, pair = roads.points, a * len(roads.points) + b
    if len(roads.pairs) == len(points) ** 2:
        return roads.minutes[pair]
    if len(roads.pairs):
        at = np.searchsorted(roads.pairs[:-1], pair)
        if roads.pairs[at] == pair:
            return roads.minutes[at]
    x, y = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1]
    distance = np.sqrt(x * x + y * y + (points[a, 2] - points[b, 2]) ** 2)
    if np.isnan(distance):
        return np.inf
    if roads.geographic:
        distance = 2 * EARTH_KM * np.arcsin(min(1.0, distance / (2 * EARTH_KM)))
    return distance * roads.pace


@compiled()
def _travel(roads: Roads, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    minutes = np.empty(len(a))
    for i in range(len(a)):
        minutes[i] = travel_between(roads, a[i], b[i])
    return minutes
