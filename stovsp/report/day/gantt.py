"""One day's schedule as a Gantt chart.

Every trace has a lane's number as `y` and a task's index as `customdata`, and `layout.meta` names
both. That is all that a page's script (templates/gantt.js) needs to search and page through it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import plotly.graph_objects as go

from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.graph import TaskGraph
from stovsp.problem.scenarios import no_delays
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run
from stovsp.problem.timetable import Timetable, clock_text
from stovsp.report.day.lanes import Lanes, lanes_of
from stovsp.report.day.lists import HEADER, vehicle_lists
from stovsp.report.day.pulls import around_bars, bar_starts, garage_name, pulls_of
from stovsp.report.style import chart, plain
from stovsp.report.trip_words import (
    axis_zone,
    end_place,
    end_time,
    place_name,
    route_long_name,
    route_name,
    shift_in_words,
    start_place,
    trip_name,
)
from stovsp.simulation.metrics import run_schedule

# Lightness falls steadily along it, so it reads without colour too.
_LATENESS = [[0, "#bcdcf2"], [0.35, "#f2b134"], [0.7, "#c2491d"], [1, "#4a1010"]]
CHANGE = "#8340d4"
CHARGING = "#4cc417"
_RETIMED = (("leaves earlier", -1, "#0b4fa8"), ("leaves later", 1, "#f0569f"))
_COLOUR_BAR = {
    "title": {"text": "expected lateness, minutes", "side": "right"}, "thickness": 10, "len": 240,
    "lenmode": "pixels", "y": 1, "yanchor": "top", "outlinewidth": 0,
}  # fmt: skip


def gantt(day: Day, schedule: Schedule, today: Schedule | None = None) -> go.Figure:
    """With `today`, a changed block is drawn under today's. The plan's tasks are the last trace."""
    lanes = lanes_of(day, schedule, with_today=today is not None)
    count = len(lanes.lanes)
    figure = chart(axis_zone(day), height=int(np.clip(130 + 20 * count, 300, 900)))
    name = f"moves to another {'aircraft' if day.is_flown else block_word(day, schedule)}"
    _lines(figure, name, day, lanes, lanes.moved, CHANGE, 0.36)
    for name, sign, colour in _RETIMED:
        _lines(figure, name, day, lanes, np.sign(lanes.shift) == sign, colour, -0.52)
    graphs = [as_run(day.graph, each) for each in (schedule, today) if each]
    around = around_bars(lanes, graphs)
    _between_tasks(figure, day, lanes, around)
    with_pulls = block_word(day, schedule) == "block" or day.graph.has_depot
    if with_pulls:
        _pulls(figure, day, lanes, around, graphs)
    _charging(figure, day, lanes, graphs[0])
    _new_connections(figure, day, lanes)
    _tasks(figure, day, lanes, schedule, today)
    every, names = -(-count // 60), [lane.name for lane in lanes.lanes]
    # The margin keeps the zoom buttons clear of the legend on a phone.
    figure.update_layout(barmode="overlay", dragmode="zoom", margin={"t": 54})
    figure.update_xaxes(type="date", tickformat="%H:%M")
    figure.update_yaxes(
        tickvals=list(range(0, count, every)),
        ticktext=[plain(name if len(name) < 13 else name[:11] + "…") for name in names[::every]],
        range=[count - 0.4, -0.6],
        showgrid=False,
        tickfont={"size": 10},
    )
    figure.layout.meta = {
        "block": block_word(day, schedule),
        "owner": "aircraft" if day.is_flown else "vehicle",
        "lanes": [
            [plain(lane.name), lane.side, lane.pair, plain(lane.vehicle)] for lane in lanes.lanes
        ],
        "tasks": task_index(day.tasks, schedule.shift),
        "header": HEADER,
        "lists": list_index(vehicle_lists(day, lanes, graphs[0], around, with_pulls)),
    }
    return figure


def block_word(day: Day, schedule: Schedule) -> str:
    return "rotation" if day.is_flown else "vehicle" if schedule.block_ids is None else "block"


def task_index(tasks: Timetable, shift: np.ndarray | None = None) -> list[list[str]]:
    """The words by which a page finds each task."""
    trip = partial(trip_name, shift=shift)
    names: list[Callable[[Timetable, int], str]] = [
        route_name,
        route_long_name,
        trip,
        start_place,
        end_place,
    ]
    return [
        [plain(task), plain(tasks.route[i]), *(plain(name(tasks, i)) for name in names)]
        for i, task in enumerate(tasks.ids)
    ]


def list_index(lists: dict[str, list[list[str]]]) -> list[list[Any]]:
    """Each name with its rows, escaped as all of a figure's text is."""
    return [[plain(name), [[*map(plain, row)] for row in rows]] for name, rows in lists.items()]


def lateness_marker(lateness: np.ndarray, worst: float, with_scale: bool) -> dict[str, Any]:
    return {
        "color": lateness.round(2).tolist(),
        "colorscale": _LATENESS,
        "cmin": 0,
        "cmax": worst,
        "line": {"color": "white", "width": 0.4},
        "showscale": with_scale,
        "colorbar": _COLOUR_BAR,
    }


def _bars(
    figure: go.Figure,
    name: str,
    lanes: Lanes,
    bars: np.ndarray,
    begin: np.ndarray,
    minutes: np.ndarray,
    width: float,
    text: list[str] | None,
    marker: dict[str, Any],
) -> None:
    if len(bars):
        figure.add_bar(
            name=name, y=lanes.row[bars].tolist(), customdata=lanes.task[bars].tolist(),
            base=moments(begin), x=(minutes * 60_000).round().tolist(), orientation="h",
            width=width, marker=marker, hovertext=text, hoverinfo="text" if text else "skip",
            showlegend="colorscale" not in marker,
        )  # fmt: skip


def _lines(
    figure: go.Figure, name: str, day: Day, lanes: Lanes, marked: np.ndarray, colour: str, at: float
) -> None:
    """A line along each `marked` task, `at` so many rows below its middle."""
    if len(bars := np.flatnonzero(marked)):
        start, length = bar_starts(day, lanes, bars), day.tasks.length[lanes.task[bars]]
        _bars(figure, name, lanes, bars, start, length, 0.16, None, {"color": colour})
        figure.data[-1].offset = at


def _between_tasks(figure: go.Figure, day: Day, lanes: Lanes, around: np.ndarray) -> None:
    bars, calls = np.flatnonzero(lanes.before != NONE), np.flatnonzero(around["to"] > 0)
    before, call = around[bars - 1], around[calls]
    travel = np.maximum(around["travel"][bars] - before["to"], 0)
    free = before["leaves"] + travel
    empty = (
        np.append(bars, calls),
        np.append(before["leaves"], call["leaves"] - call["minutes"] - call["to"]),
        np.append(travel, call["to"]),
    )
    for name, (these, begin, minutes), width, colour in (
        ("idle or layover", (bars, free, bar_starts(day, lanes, bars) - free), 0.08, "#a5a5a5"),
        ("empty run", empty, 0.3, "#555555"),
    ):
        some = minutes > ROUNDING
        text, marker = [f"{name}: {each:.0f} min" for each in minutes[some]], {"color": colour}
        _bars(figure, name, lanes, these[some], begin[some], minutes[some], width, text, marker)


def _charging(figure: go.Figure, day: Day, lanes: Lanes, graph: TaskGraph) -> None:
    calls = np.flatnonzero(graph.stops["minutes"] > 0)
    bars, text = (
        lanes.planned[calls % len(graph)],
        [call_in_words(day, graph, u) for u in calls.tolist()],
    )
    begin, minutes = graph.stops["plug_in"][calls], graph.stops["minutes"][calls]
    _bars(figure, "charging", lanes, bars, begin, minutes, 0.5, text, {"color": CHARGING})


def call_in_words(day: Day, graph: TaskGraph, call: int) -> str:
    assert graph.garages is not None
    stop = graph.stops[call]
    place = place_name(day.tasks, graph.garages.chargers[stop["charger"]].place)
    return (
        f"charges at {plain(place)} from {clock_text(round(stop['plug_in']))}<br>"
        f"{stop['minutes']:.0f} min, {stop['minutes'] * stop['rate']:.0f} kWh"
    )


def _pulls(
    figure: go.Figure, day: Day, lanes: Lanes, around: np.ndarray, graphs: list[TaskGraph]
) -> None:
    pulls = pulls_of(day, lanes, around)
    text = [
        f"<b>{plain(lane.name)}</b> pulls out at {clock_text(round(a))} "
        f"and in at {clock_text(round(b))}<br>{hours:.1f} paid hours"
        + _garage(day, graphs[-(lane.side == "today")], lane.tasks[0])
        for lane, a, b, hours in zip(
            lanes.lanes, pulls.local_out, pulls.local_in, pulls.paid_hours, strict=True
        )
    ]
    bars = np.append(pulls.opening, pulls.closing)
    begin = np.append(pulls.out, around["leaves"][pulls.closing])
    name, minutes = "pull-out or pull-in", np.append(pulls.going, pulls.coming)
    _bars(figure, name, lanes, bars, begin, minutes, 0.4, text * 2, {"color": "#007a5a"})


def _garage(day: Day, graph: TaskGraph, task: int) -> str:
    name = garage_name(day, graph, task)
    return f", garage {plain(name)}" if name else ""


def _new_connections(figure: go.Figure, day: Day, lanes: Lanes) -> None:
    new = (lanes.before != lanes.before[lanes.twin]) & (lanes.before != NONE) & ~lanes.is_today
    if new.any():
        figure.add_scatter(
            name="new connection", x=moments(bar_starts(day, lanes, new)),
            y=lanes.row[new].tolist(), customdata=lanes.task[new].tolist(), mode="markers",
            marker={"symbol": "triangle-down", "size": 8, "color": CHANGE}, hoverinfo="skip",
        )  # fmt: skip


def _tasks(
    figure: go.Figure, day: Day, lanes: Lanes, schedule: Schedule, today: Schedule | None
) -> None:
    tasks, scenarios = day.tasks, day.scenarios or no_delays(len(day.tasks))
    sides = [("today's tasks", today, np.flatnonzero(lanes.is_today), 0.58)] if today else []
    sides.append(("tasks", schedule, lanes.planned, 0.72))
    runs = [run_schedule(day.graph, side[1], scenarios) for side in sides]
    worst = max(1, *(float(np.percentile(run.lateness.mean(axis=1), 98)) for run in runs))
    for (name, _, bars, width), run in zip(sides, runs, strict=True):
        task = lanes.task[bars]
        lateness, knock_on = run.lateness.mean(axis=1)[task], run.knock_on.mean(axis=1)[task]
        text = [_about(day, lanes, bar, block_word(day, schedule)) for bar in bars.tolist()]
        if day.scenarios:
            text = [
                f"{about}<br>expected lateness {late:.1f} min, knock-on {passed:.1f}"
                for about, late, passed in zip(text, lateness, knock_on, strict=True)
            ]
        marker = lateness_marker(lateness, worst, day.scenarios is not None and name == "tasks")
        minutes = np.maximum(tasks.length[task], 0.5)
        _bars(figure, name, lanes, bars, bar_starts(day, lanes, bars), minutes, width, text, marker)


def _about(day: Day, lanes: Lanes, bar: int, block: str) -> str:
    tasks, task, twin = day.tasks, lanes.task[bar], lanes.twin[bar]
    here, there = ("today", "in the plan") if lanes.is_today[bar] else ("in the plan", "today")
    shift = lanes.task_shift
    lines = [
        f"to {end_place(tasks, task)} at {end_time(tasks, task, shift)}",
        f"{tasks.ids[task]}, {block} {lanes.name_at(bar)}" + f" {here}" * int(twin != bar),
    ]
    if lanes.moved[bar]:
        lines[-1] += f", {lanes.name_at(twin)} {there}"
    if (vehicle := lanes.lanes[lanes.row[bar]].vehicle) not in ("", lanes.name_at(bar)):
        lines.append(f"vehicle {vehicle}")
    if shift[task]:
        lines.append(f"in the plan it runs {shift_in_words(shift[task])}")
    if (other := lanes.before[twin]) != lanes.before[bar]:
        follows = "comes first" if other == NONE else f"follows {trip_name(tasks, other, shift)}"
        lines.append(f"{there} it {follows}")
    return "<br>".join([f"<b>{plain(trip_name(tasks, task, shift))}</b>", *map(plain, lines)])


def moments(minutes: np.ndarray) -> list[str]:
    """On a date axis, so that zooming relabels it in clock times. The date is never shown."""
    return (
        (np.datetime64("2000-01-01T00:00:00") + (minutes * 60).astype("timedelta64[s]"))
        .astype(str)
        .tolist()
    )
