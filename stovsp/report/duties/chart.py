"""Duties as a Gantt chart, in the form that a page's script can search and page through."""

import numpy as np
import plotly.graph_objects as go

from stovsp.drivers.duties import Duties
from stovsp.problem.timetable import Timetable
from stovsp.report.day.gantt import (
    CHANGE,
    CHARGING,
    lateness_marker,
    list_index,
    moments,
    task_index,
)
from stovsp.report.duties.rows import Row, hours_text, place_names, rows_of
from stovsp.report.style import chart, plain
from stovsp.report.trip_words import route_name, trip_name

# Each entry of the key, with its kinds of event, its bars' height and their colour.
_OTHER_WORK = {
    "split": (("split",), 0.08, "#a5a5a5"),
    "rest": (("rest",), 0.3, "#f0569f"),
    "sign on or off": (("sign_on", "sign_off"), 0.4, "#0b4fa8"),
    "driving empty": (("pull_out", "pull_in", "empty_run"), 0.4, "#007a5a"),
    "ride": (("ride",), 0.3, "#555555"),
    "with a standing vehicle": (("charging", "attend", "take_over"), 0.5, CHARGING),
}


def duties_chart(duties: Duties, zone: str, lateness: np.ndarray | None = None) -> go.Figure:
    """Trips are coloured by any expected `lateness`. `zone` names the axis's clock."""
    tasks, names = duties.pieces.tasks, list(duties.by_name)
    places = place_names(tasks)
    rows = [
        (lane, row)
        for lane, duty in enumerate(duties.by_name.values())
        for row in rows_of(duties, duty, places)
    ]
    figure = chart(zone, height=int(np.clip(130 + 20 * len(names), 300, 900)))
    pay = [hours_text(duty.pay) for duty in duties.by_name.values()]

    def bars(name: str, these: list[tuple[int, Row]], width: float, marker: dict) -> None:
        text = [
            f"{_about(duties, row, lateness)}<br>duty {plain(names[lane])}, paid {pay[lane]}"
            for lane, row in these
        ]
        start, end = np.array([(row.event.start, row.event.end) for _, row in these]).T
        figure.add_bar(
            name=name, y=[lane for lane, _ in these], customdata=[row.task for _, row in these],
            base=moments(start), x=(np.maximum(end - start, 0.5) * 60_000).round().tolist(),
            orientation="h", width=width, marker=marker, hovertext=text, hoverinfo="text",
            showlegend=name != "tasks",
        )  # fmt: skip

    for name, (kinds, width, colour) in _OTHER_WORK.items():
        if these := [(lane, row) for lane, row in rows if row.event.kind in kinds]:
            bars(name, these, width, {"color": colour})
    _changes_of_vehicle(figure, duties)
    trips = [(lane, row) for lane, row in rows if row.event.kind == "trip"]
    late = np.zeros(len(tasks)) if lateness is None else lateness
    worst = max(1, float(np.percentile(late, 98)))
    marker = lateness_marker(late[[row.task for _, row in trips]], worst, lateness is not None)
    bars("tasks", trips, 0.72, marker)
    figure.update_layout(barmode="overlay").update_xaxes(type="date", tickformat="%H:%M")
    figure.update_yaxes(showgrid=False, tickfont={"size": 10})
    lists: dict[str, list[list[str]]] = {name: [] for name in names}
    for lane, row in rows:
        lists[names[lane]].append(_listed(tasks, row))
    figure.layout.meta = {
        "block": "duty",
        "owner": "duty",
        "lanes": [[plain(name), "plan", lane, plain(name)] for lane, name in enumerate(names)],
        "tasks": task_index(tasks),
        "vehicles": [plain(name) for name in duties.pieces.vehicle],
        "header": ["start", "end", "what", "from", "to", "id", "vehicle"],
        "lists": list_index(lists),
    }
    return figure


def _listed(tasks: Timetable, row: Row) -> list[str]:
    is_trip = row.event.kind == "trip"
    route = route_name(tasks, row.task) if is_trip else ""
    return [
        row.start,
        row.end,
        f"route {route}" if route else row.what,
        row.origin,
        row.destination if is_trip or row.destination != row.origin else "",
        tasks.ids[row.task] if is_trip else "",
        row.vehicle,
    ]


def _changes_of_vehicle(figure: go.Figure, duties: Duties) -> None:
    changes = [
        (lane, gap.after)
        for lane, duty in enumerate(duties.by_name.values())
        for gap in duty.gaps
        if gap.changes_vehicle
    ]
    if changes:
        lanes, tasks = map(list, zip(*changes, strict=True))
        figure.add_scatter(
            name="takes another vehicle", x=moments(duties.pieces.start[tasks]), y=lanes,
            customdata=tasks, mode="markers", hoverinfo="skip",
            marker={"symbol": "triangle-down", "size": 8, "color": CHANGE},
        )  # fmt: skip


def _about(duties: Duties, row: Row, lateness: np.ndarray | None) -> str:
    if row.event.kind == "trip":
        head = trip_name(duties.pieces.tasks, row.task)
        lines = [f"to {row.destination} at {row.end}"]
        if lateness is not None:
            lines.append(f"expected lateness {lateness[row.task]:.1f} min")
    else:
        head = f"{row.what}, {row.start} to {row.end}"
        lines = [" to ".join(dict.fromkeys([row.origin, row.destination]))]
    lines += [f"vehicle {row.vehicle}"] * bool(row.vehicle)
    return "<br>".join([f"<b>{plain(head)}</b>", *map(plain, lines)])
