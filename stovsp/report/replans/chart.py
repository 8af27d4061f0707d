"""The next hours of the vehicles that are out, changed or late: left alone, and in the new plan."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import plotly.graph_objects as go

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.dispatch.replanning.result import Forecast
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.report.day.gantt import moments
from stovsp.report.replans.clock import hub, hub_offset, planned_day
from stovsp.report.style import ORANGE, RED, chart, plain
from stovsp.report.trip_words import end_place, trip_name, zone_in_words
from stovsp.sources.files.moments import moment_text

SHOWN = 8  # vehicles in the first chart
_OUT_FIRST = 3  # more would leave no room for the vehicles that cover for them
_ROW_PIXELS = 20
_NAME_ROWS = 0.75  # a name has a line of its own, which leaves a phone room for the bars
_LONGEST_NAME = 12
_LABELLED = 0.08  # of the chart's width: a shorter bar has no room for its minutes
_HOLLOW = {"color": "white", "line": {"color": RED, "width": 1.5}}
_MOVED = "#8340d4"
_INSIDE = {
    "textposition": "inside",
    "insidetextanchor": "middle",
    "constraintext": "none",
    "textangle": 0,
    "textfont": {"size": 9},
}


@dataclass(frozen=True, eq=False)
class _Row:
    vehicle: str
    side: str
    forecast: Forecast
    tasks: np.ndarray
    y: float


def troubled_vehicles(found: Replanned) -> list[str]:
    """Those that are out, then those with the earliest orders, then the latest first."""
    situation, before, after = found.situation, found.before, found.after
    planned = found.situation.planned_vehicles
    out = [name for name, until in situation.out.items() if until > situation.now]
    changed = [
        name
        for order in sorted(found.orders, key=lambda order: order.task)
        for name in (order.vehicle, planned[order.task])
    ]
    to_come = planned_day(found).tasks.end >= situation.now
    dropping = planned[(after.vehicle == "") & (to_come | (before.vehicle != ""))]
    late = np.nan_to_num(_lateness(planned_day(found), after)) * (after.ends >= situation.now)
    latest = np.argsort(-late, kind="stable")[: int((late >= 1).sum())]
    names = [*out[:_OUT_FIRST], *changed, *out, *dropping, *after.vehicle[latest]]
    return list(dict.fromkeys(names))


def replan_chart(found: Replanned, vehicles: list[str] | None = None) -> go.Figure:
    """By default, of the first of the `troubled_vehicles`."""
    day, now = planned_day(found), found.situation.now
    rows = _rows(found, troubled_vehicles(found)[:SHOWN] if vehicles is None else vehicles)
    depth = rows[-1].y if rows else 0
    window, offset = _window(found, day, rows), hub_offset(day, now)
    figure = chart(zone_in_words(day, hub(day)), height=int(170 + _ROW_PIXELS * depth))
    _out_of_service(figure, found, rows, window, offset)
    _tasks(figure, found, day, rows, window, offset)
    (at,) = moments(np.array([now + offset]))
    figure.add_shape(type="line", x0=at, x1=at, y0=0, y1=1, yref="paper", line={"width": 1.5})
    figure.add_annotation(x=at, y=-1, text="<b>now</b>", showarrow=False, xanchor="left")
    legend = {"font": {"size": 11}, "traceorder": "normal"}
    figure.update_layout(barmode="overlay", legend=legend)
    figure.update_xaxes(type="date", tickformat="%H:%M", tickangle=0, nticks=6)
    figure.update_xaxes(range=moments(np.array(window) + offset))
    labels = _labels(rows)
    figure.update_yaxes(
        tickvals=list(labels),
        ticktext=list(labels.values()),
        range=[depth + 0.7, -1.5],
        showgrid=False,
        tickfont={"size": 10},
    )
    return figure


def _lateness(day: Day, forecast: Forecast) -> np.ndarray:
    """At its start, or at its end for a task that has left."""
    tasks = day.tasks
    return np.where(forecast.begun, forecast.ends - tasks.end, forecast.starts - tasks.start)


def _rows(found: Replanned, vehicles: list[str]) -> list[_Row]:
    before, after, planned = found.before, found.after, found.situation.planned_vehicles
    holder = np.where(before.vehicle == "", planned, before.vehicle)
    rows, y = [], 0.0
    for name in vehicles:
        old, new = holder == name, after.vehicle == name
        sides = [("left alone", before, old), ("new plan", after, new)]
        same = np.array_equal(before.starts[old], after.starts[old], equal_nan=True)
        if same and (old == new).all():
            sides = [("no change", after, new)]
        elif found.situation.out.get(name) == np.inf:
            sides.pop()  # it runs nothing more in either
        if (dropped := old & (after.vehicle == "")).any():
            sides.append(("dropped", after, dropped))
        for side, forecast, own in sides:
            rows.append(_Row(name, side, forecast, np.flatnonzero(own), y))
            y += 1
        y += _NAME_ROWS
    return rows


def _window(found: Replanned, day: Day, rows: list[_Row]) -> tuple[float, float]:
    """A few tasks' length from now, and far enough to show each vehicle's first order."""
    now, length = found.situation.now, float(np.median(day.tasks.length))
    ahead = float(np.clip(5 * length, 120, 600))
    first = {order.vehicle: order.task for order in sorted(found.orders, key=lambda o: -o.task)}
    ends = [found.after.ends[first[row.vehicle]] for row in rows if row.vehicle in first]
    return now - ahead / 5, max([now + ahead, *ends])


def _labels(rows: list[_Row]) -> dict[float, str]:
    labels: dict[float, str] = {}
    half = _LONGEST_NAME // 2 - 1
    for name, own in groupby(rows, key=lambda row: row.vehicle):
        sides = {row.y: row.side for row in own}
        short = name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"
        labels |= {min(sides) - _NAME_ROWS: f"<b>{plain(short)}</b>"} | sides
    return labels


def _bars(
    figure: go.Figure, name: str, y: np.ndarray, begin: np.ndarray, end: np.ndarray, **look: Any
) -> None:
    if len(y):
        figure.add_bar(
            name=name,
            y=y.tolist(),
            base=moments(begin),
            x=(np.maximum(end - begin, 0.5) * 60_000).round().tolist(),
            orientation="h",
            hoverinfo="text" if "hovertext" in look else "skip",
            showlegend=True,
            **look,
        )


def _out_of_service(
    figure: go.Figure,
    found: Replanned,
    rows: list[_Row],
    window: tuple[float, float],
    offset: float,
) -> None:
    now, out = found.situation.now, found.situation.out
    rows = [row for row in rows if out.get(row.vehicle, now) > now and row.side != "dropped"]
    y = np.array([row.y for row in rows])
    until = np.array([min(out[row.vehicle], window[1]) for row in rows]) + offset
    since = np.full(len(rows), now + offset)
    _bars(figure, "out of service", y, since, until, width=1, marker={"color": "#dedede"})


def _tasks(
    figure: go.Figure,
    found: Replanned,
    day: Day,
    rows: list[_Row],
    window: tuple[float, float],
    offset: float,
) -> None:
    tasks, limit = day.tasks, day.rules.on_time_minutes
    bars = [(row, task) for row in rows for task in _within(day, row, window)]
    if not bars:
        return
    y, task = np.array([row.y for row, _ in bars]), np.array([task for _, task in bars])
    is_new = np.array([row.forecast is found.after for row, _ in bars])
    before, after = found.before, found.after
    late = np.where(is_new, _lateness(day, after)[task], _lateness(day, before)[task])
    runs = np.isfinite(late)
    due, due_end = tasks.start[task] + offset, tasks.end[task] + offset
    begin = np.where(runs, np.where(is_new, after.starts[task], before.starts[task]) + offset, due)
    end = np.where(runs, np.where(is_new, after.ends[task], before.ends[task]) + offset, due_end)
    hover = np.array([_about(day, *bar) for bar in bars])
    very_late, is_late = late > limit + ROUNDING, late >= 1
    edge = {"line": {"color": "white", "width": 0.6}}
    kinds = (
        ("on schedule", runs & ~is_late, edge | {"color": "#bcdcf2"}),
        ("late", is_late & ~very_late, edge | {"color": ORANGE}),
        (f"over {limit:g} min late", very_late, edge | {"color": "#b03a00"}),
        ("no vehicle", ~runs, _HOLLOW),
    )
    room = np.minimum(end, window[1] + offset) - np.maximum(begin, window[0] + offset)
    labelled = is_late & (room > _LABELLED * (window[1] - window[0]))
    text = np.where(labelled, [f"+{minutes:.0f}" for minutes in late], "")
    for name, these, marker in kinds:
        labels = _INSIDE | {"text": text[these].tolist(), "hovertext": hover[these].tolist()}
        _bars(figure, name, y[these], begin[these], end[these], width=0.6, marker=marker, **labels)
    moved = is_new & runs & (after.vehicle != before.vehicle)[task]
    thin = {"width": 0.14, "offset": -0.46, "marker": {"color": _MOVED}}
    _bars(figure, "taken over", y[moved], begin[moved], end[moved], **thin)
    thin = {"width": 0.1, "offset": 0.34, "marker": {"color": "#333"}}
    _bars(figure, "timetable", y[runs], due[runs], due_end[runs], **thin)


def _within(day: Day, row: _Row, window: tuple[float, float]) -> list[int]:
    begin = np.fmin(day.tasks.start, row.forecast.starts)[row.tasks]
    end = np.fmax(day.tasks.end, row.forecast.ends)[row.tasks]
    return list(row.tasks[(end >= window[0]) & (begin <= window[1])].tolist())


def _about(day: Day, row: _Row, task: int) -> str:
    tasks, forecast = day.tasks, row.forecast
    times = "no vehicle runs it"
    if forecast.vehicle[task]:
        leaves = moment_text(forecast.starts[task], day, tasks.origin[task])
        arrives = moment_text(forecast.ends[task], day, tasks.destination[task])
        times = f"{'left' if forecast.begun[task] else 'leaves'} {leaves}, arrives {arrives}"
    lines = f"to {end_place(tasks, task)}", times, f"{tasks.ids[task]}, {row.vehicle}, {row.side}"
    return "<br>".join([f"<b>{plain(trip_name(tasks, task))}</b>", *map(plain, lines)])
