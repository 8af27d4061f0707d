"""Each trip's chance of arriving on time, for every running time that it could be given."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from stovsp.problem.check import ROUNDING
from stovsp.study.runtimes.trips import PATTERN

_NEAR = 60.0  # minutes between two departures, over which a past trip's weight falls by e
_FAR = 0.05  # the weight that it keeps, however far off its departure
_NETWORK = 2.0  # the weight of all the other routes together
_SAME_TRIP = 10.0  # minutes by which a departure may have moved, and still be the same trip
_BLUR = 0.1  # of the window's width, so that a few records do not place a trip at its very edge
_MOST_CHANGE = 120  # minutes
_STEPS = 40  # in which delays are counted, across the window's width


@dataclass(frozen=True)
class Window:
    """A trip is on time if it arrives at most so many minutes `early` or `late`."""

    early: float
    late: float

    @property
    def width(self) -> float:
        return max(self.early + self.late, 1)

    def holds(self, minutes_late: pd.Series) -> pd.Series:
        return minutes_late.between(-self.early - ROUNDING, self.late + ROUNDING)


@dataclass(frozen=True, eq=False)
class Forecast:
    """`chance` is by trip, and by each of `changes` to its running time, which rise by a minute.

    A trip is `known` if some trip of its route and ends was observed.
    """

    changes: np.ndarray
    chance: np.ndarray
    known: np.ndarray


def forecast(past: pd.DataFrame, trips: pd.DataFrame, window: Window) -> Forecast:
    """A trip's own delay is like those of its pattern's past trips, and most like the nearest."""
    past = past.dropna(subset="ran")
    # A day from a feed names no directions, and its ends must then tell them apart.
    directed = trips["direction"].any() and past["direction"].any()
    keys = [key for key in PATTERN if directed or key != "direction"]
    past_rows, seen = past.groupby(keys).indices, past[["leaves", "timetabled", "ran"]].to_numpy()
    changes = _changes(past, keys, window)
    step = window.width / _STEPS
    reach = int((changes[-1] + 2 * window.width) / step)
    delays = step * np.arange(-reach, reach + 1)

    def column(delay: np.ndarray) -> np.ndarray:
        return np.rint(delay / step).clip(-reach, reach).astype(int) + reach

    network = np.bincount(column(seen[:, 2] - seen[:, 1]), minlength=len(delays))
    weights = np.tile(_NETWORK * network / max(len(past), 1), (len(trips), 1))
    known = np.zeros(len(trips), bool)
    timetable = trips[["leaves", "timetabled"]].to_numpy()
    for pattern, rows in trips.groupby(keys).indices.items():
        if pattern not in past_rows:
            continue
        left, timetabled, ran = seen[past_rows[pattern]].T
        departures, departure = np.unique(left, return_inverse=True)
        apart = np.abs(timetable[rows, :1] - departures)
        # Time that a trip has been given since must not be given again.
        now = timetable[rows[apart.argmin(axis=0)], 1][departure]
        due = np.where(apart.min(axis=0)[departure] <= _SAME_TRIP, now, timetabled)
        counts = np.zeros((len(departures), len(delays)))
        np.add.at(counts, (departure, column(ran - due)), 1)
        weights[rows] += (np.exp(-apart / _NEAR) + _FAR) @ counts
        known[rows] = True
    late, blur = delays[:, None] - changes, _BLUR * window.width
    last = window.width - window.early
    on_time = expit((last - late) / blur) - expit((-window.early - late) / blur)
    total = np.maximum(weights.sum(axis=1, keepdims=True), _NETWORK)
    return Forecast(changes, weights @ on_time / total, known)


def _changes(past: pd.DataFrame, keys: list[str], window: Window) -> np.ndarray:
    """Far enough either way for the pattern that is furthest from its timetable."""
    miss = (past["ran"] - past["timetabled"]).abs().groupby([past[key] for key in keys])
    furthest = miss.quantile(0.9).to_numpy().max(initial=0)
    most = int(min(furthest + window.width, _MOST_CHANGE))
    return np.arange(-most, most + 1)
