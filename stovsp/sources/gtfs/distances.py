"""How far each trip of a feed goes: along its shape, or else from stop to stop.

`shape_dist_traveled` is not read, as it is optional and has no fixed unit.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from stovsp.problem.places import on_sphere
from stovsp.sources.gtfs.feed import Feed
from stovsp.sources.gtfs.terminals import positions, stop_points

_GUIDES = 12  # stops that say which part of a shape a trip uses
_END_KM = 0.1  # how much nearer another part must be, for a trip not to use a shape to its end
_ASTRAY_KM = 1.0


def trip_km(feed: Feed, trips: pd.DataFrame, calls: pd.DataFrame, detour: float) -> pd.Series:
    """NaN where neither the shape nor the stops tell. Trips that go one way are measured once."""
    stops = stop_points(feed.table("stops"))
    number = {stop: i for i, stop in enumerate(stops)}
    points = on_sphere(np.reshape([*stops.values()], (-1, 2)))
    shapes = _shapes(feed, set(trips["shape_id"]) - {""})
    calls = calls.assign(stop=calls["stop_id"].map(number)).dropna(subset="stop")
    called = calls["stop"].to_numpy(int)
    shape_of = trips["shape_id"].to_dict()
    known: dict[tuple[str, bytes], float] = {}
    km = {}
    for trip, rows in calls.groupby("trip_id").indices.items():
        shape = shape_of.get(trip, "")
        if (way := (shape, called[rows].tobytes())) not in known:
            path = points[called[rows]]
            known[way] = _along(shapes[shape], path) if shape in shapes else np.nan
            if np.isnan(known[way]) and shape in shapes:  # one shape may serve both directions
                known[way] = _along(shapes[shape][::-1], path)
            if np.isnan(known[way]):
                known[way] = _steps(path).sum() * detour or np.nan
                if shape:
                    why = "shape(s) missing or away from their stops, so km is from the stops"
                    feed.notes.add(why, f"shape {shape!r} of trip {trip!r}")
        km[trip] = known[way]
    return pd.Series(km, dtype=float).reindex(trips.index).round(3)


def _shapes(feed: Feed, wanted: set[str]) -> dict[str, np.ndarray]:
    if not wanted:
        return {}
    form = replace(feed.form("shapes"), keep_rows=lambda part: part.among("shape_id", wanted))
    table = feed.table("shapes", form)
    lat_lon, placed = positions(table, "shape_pt")
    order = np.argsort(table.floats("shape_pt_sequence"), kind="stable")
    order = order[placed[order]]
    points = on_sphere(lat_lon[order])
    ids = pd.Series(table["shape_id"][order])
    return {name: points[rows] for name, rows in ids.groupby(ids).indices.items() if len(rows) > 1}


def _steps(path: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(path, axis=0), axis=1)


def _along(shape: np.ndarray, stops: np.ndarray) -> float:
    """The km of `shape` from the first stop to the last, or NaN if they do not follow it.

    A shape may pass a stop twice, so the stops are laid on it in order, as near as can be.
    """
    if len(stops) < 2:
        return np.nan
    stops = stops[np.linspace(0, len(stops) - 1, min(len(stops), _GUIDES)).round().astype(int)]
    stops, shape = stops - shape[0], shape - shape[0]
    begin = shape[:-1]
    step = np.diff(shape, axis=0)
    length = _steps(shape)
    ahead = stops @ step.T - (begin * step).sum(axis=1)  # stops × segments, as all that follow
    share = np.clip(ahead / np.maximum(length**2, 1e-12), 0, 1)
    apart = (stops**2).sum(axis=1)[:, None] - 2 * stops @ begin.T + (begin**2).sum(axis=1)
    off = np.sqrt(np.maximum(apart - 2 * share * ahead + (share * length) ** 2, 0))
    at = np.cumsum(length) - (1 - share) * length
    cost = off.copy()
    # Of two passes that are as near, the one at the shape's end is meant, and else the shorter way.
    cost[0] -= 1e-3 * at[0] + _END_KM * (at[0] < _END_KM)
    cost[-1] += 1e-3 * at[-1] - _END_KM * (at[-1] > length.sum() - _END_KM)
    alongside = np.where(at[:-1] <= at[1:] + _END_KM, 0, np.inf)  # two stops on one segment
    for i in range(1, len(stops)):
        before = np.append(np.inf, np.minimum.accumulate(cost[i - 1, :-1]))
        cost[i] += np.minimum(before, cost[i - 1] + alongside[i - 1])
    first = last = int(cost[-1].argmin())
    for i in reversed(range(len(stops) - 1)):
        first = int(np.append(cost[i, :first], cost[i, first] + alongside[i, first]).argmin())
    km = at[-1, last] - at[0, first]
    ends = off[0, first] + off[-1, last]
    follows = ends < _ASTRAY_KM and km + ends > 0.9 * _steps(stops).sum() and km > 0
    return float(km) if follows and cost[-1, last] < np.inf else np.nan
