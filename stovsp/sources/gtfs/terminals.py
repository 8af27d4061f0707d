"""Group the stops where trips begin and end into terminals."""

from collections.abc import Collection

import numpy as np
from scipy.spatial import KDTree

from stovsp.problem.places import on_sphere
from stovsp.sources.files.table import Table
from stovsp.sources.gtfs.feed import Feed

Points = dict[str, tuple[float, float]]


def positions(table: Table, prefix: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (lat, lon), and which of them are real. Feeds write 0,0 for an unknown one."""
    lat, lon = table.floats(f"{prefix}_lat"), table.floats(f"{prefix}_lon")
    placed = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    return np.column_stack([lat, lon]), placed


def stop_points(stops: Table) -> Points:
    lat_lon, placed = positions(stops, "stop")
    return dict(zip(stops["stop_id"][placed], map(tuple, lat_lon[placed].tolist()), strict=True))


def terminals(
    feed: Feed, used: Collection[str], metres: float
) -> tuple[dict[str, str], Points, dict[str, str]]:
    """The terminal of each stop in `used`, and each terminal's position and name.

    A stop belongs to its parent station. Stations then gather round those first in `used`, so a
    line of stops each near the next does not run together.
    """
    table = feed.table("stops")
    garbled = table.convert("stop_name", lambda name: "\ufffd" in name, bool)
    feed.notes.count(table, garbled, "stop_name", "stop name(s) garbled; give their --encoding")
    position = stop_points(table)
    parents = zip(table["stop_id"], table["parent_station"], strict=True)
    parent = {stop: up for stop, up in parents if up not in ("", "0")}
    station = {stop: parent.get(parent.get(stop, stop), parent.get(stop, stop)) for stop in used}
    for stop, up in station.items():
        if stop in position:
            position.setdefault(up, position[stop])
    stations = [name for name in dict.fromkeys(station.values()) if name in position]
    if lost := [name for name in dict.fromkeys(station.values()) if name not in position]:
        why = "terminal(s) without a position, which no empty run can reach"
        feed.notes.skipped[why], feed.notes.examples[why] = len(lost), f"stop {lost[0]!r}"
    centre: dict[str, str] = {}
    if stations:
        points = on_sphere(np.array([position[name] for name in stations]))
        neighbours = KDTree(points).query_ball_point(points, metres / 1000)
        for name, near in zip(stations, neighbours, strict=True):
            if name not in centre:
                centre |= {stations[i]: name for i in near if stations[i] not in centre}
    terminal = {stop: centre.get(up, up) for stop, up in station.items()}
    centres = {name: position[name] for name in centre.values()}
    return terminal, centres, table.lookup("stop_id", "stop_name")
