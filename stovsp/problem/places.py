"""Where places lie, and how long an empty run between two of them takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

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


def on_sphere(lat_lon: np.ndarray) -> np.ndarray:
    """Rows of (lat, lon) as points in space, in kilometres."""
    lat, lon = np.radians(lat_lon).T
    return EARTH_KM * np.column_stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    )


class TravelTimes:
    """Minutes between numbered places, computed on demand: a large day has too many pairs."""

    def __init__(self, names: Sequence[str], places: Places, rules: Rules) -> None:
        self.number = {name: i for i, name in enumerate(names)}
        points = np.array([places.points.get(name, (np.nan, np.nan)) for name in names])
        self._geographic = places.geographic and bool(places.points)
        self._pace = rules.detour
        if self._geographic:
            if rules.speed_kmh is None:
                raise InputError("places have lat and lon, so set speed_kmh (--speed-kmh)")
            points = on_sphere(points)
            self._pace *= 60 / rules.speed_kmh
        self._axes = np.ascontiguousarray(points.T)
        self._unplaced = bool(np.isnan(points).any())
        listed = sorted(
            (self.number[a] * len(names) + self.number[b], minutes)
            for (a, b), minutes in places.travel.items()
            if a in self.number and b in self.number
        )
        self._pairs = np.array([pair for pair, _ in listed], dtype=np.int64)
        self._minutes = np.array([minutes for _, minutes in listed])

    @property
    def longest(self) -> float:
        """No empty run that can be driven takes longer."""
        placed = self._axes[:, ~np.isnan(self._axes[0])]
        across = np.linalg.norm(np.ptp(placed, axis=1)) if placed.size else 0.0
        arc = np.pi / 2 if self._geographic else 1  # the most by which an arc exceeds its chord
        return float(max(across * arc * self._pace, self._minutes.max(initial=0)))

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From places `a` to places `b`, broadcast. Infinite where there is no way."""
        minutes = np.zeros(np.broadcast_shapes(a.shape, b.shape))
        for axis in self._axes:
            step = axis[a] - axis[b]
            step *= step
            minutes += step
        np.sqrt(minutes, out=minutes)
        if self._geographic:
            minutes = 2 * EARTH_KM * np.arcsin(np.minimum(1, minutes / (2 * EARTH_KM)))
        minutes *= self._pace
        if self._unplaced:
            minutes[np.isnan(minutes)] = np.inf
        if len(self._pairs):
            pair = a * len(self.number) + b
            at = np.minimum(np.searchsorted(self._pairs, pair), len(self._pairs) - 1)
            minutes = np.where(self._pairs[at] == pair, self._minutes[at], minutes)
        if self._unplaced or len(self._pairs):
            minutes[a == b] = 0
        return minutes
