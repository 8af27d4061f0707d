"""The parts of a day's page for batteries: each vehicle's charge, and each charger's load."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import plotly.graph_objects as go

from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.garages import Charger
from stovsp.problem.graph import drivable
from stovsp.problem.scenarios import Kind
from stovsp.problem.schedule import NONE
from stovsp.problem.stops import plugs_in_use
from stovsp.problem.timetable import clock_text
from stovsp.report.day.gantt import CHARGING, block_word, call_in_words, moments
from stovsp.report.page import Item, Part
from stovsp.report.style import BLUE, RED, chart, dotted, plain
from stovsp.report.trip_words import place_name
from stovsp.report.words import counted, filled
from stovsp.simulation.metrics import Performance

_STRIPS = 15  # vehicles drawn at a time
_HEIGHT = 0.82  # of a strip, for a full battery
_ROWS = 5
_MEANINGS = (
    "A late vehicle has less time to charge. It gives that time up first, down to the charge that "
    "the rest of its day needs, and then it leaves late. So reaching the reserve strands no one: "
    "it means that a vehicle has nothing to spare at some point of the day.",
    "The delay caused by charging is the lateness that the day would be spared if no vehicle had "
    "to wait for charge. The lowest charge is that of the emptiest battery, as a mean over the "
    "scenarios. Energy use is taken as certain.",
)


def charging_parts(day: Day, plan: Performance, today: Performance | None) -> list[Part]:
    garages, stops = plan.graph.garages, plan.graph.stops
    if garages is None or not np.isfinite(stops["room"][plan.schedule.first]).any():
        return []
    parts = [_charge_part(day, plan, today)]
    return [*parts, _chargers_part(day, plan)] if garages.chargers else parts


def charge_line(plan: Performance, run: list[int]) -> Iterator[tuple[float, float, int]]:
    """One vehicle's minutes and kWh above its reserve, by the timetable, with the task at hand."""
    graph, stops = plan.graph, plan.graph.stops
    out, charge = drivable(graph.pull_out), stops["room"][run[0]]
    top_up = stops[len(graph) + run[0]]
    yield graph.start[run[0]] - out[run[0]] - top_up["minutes"], charge, run[0]
    if top_up["charger"] != NONE:
        yield top_up["plug_in"], charge - top_up["to_kwh"], run[0]
        yield top_up["plug_in"] + top_up["minutes"], charge, run[0]
    for u in run:
        stop, v, leaves = stops[u], plan.schedule.following[u], graph.end[u]
        yield graph.start[u], (charge := charge - stop["out_kwh"]), u
        yield leaves, (charge := charge - stop["task_kwh"]), u
        if stop["charger"] != NONE:
            leaves = stop["plug_in"] + stop["minutes"]
            yield stop["plug_in"], (charge := charge - stop["to_kwh"]), u
            yield leaves, (charge := charge + stop["rate"] * stop["minutes"]), u
        if stop["on_kwh"]:
            due = np.inf if v == NONE else graph.start[v]
            yield min(leaves + stop["on_minutes"], due), (charge := charge - stop["on_kwh"]), u


def _charge_part(day: Day, plan: Performance, today: Performance | None) -> Part:
    garages, stops, runs = plan.graph.garages, plan.graph.stops, plan.schedule.runs
    assert garages is not None and plan.lowest is not None
    electric = [i for i, run in enumerate(runs) if np.isfinite(stops["room"][run[0]])]
    lines = {i: np.array(list(charge_line(plan, runs[i]))) for i in electric}
    chance = (plan.lowest <= ROUNDING).mean(axis=1)
    electric.sort(key=lambda i: (lines[i][:, 1].min().round(1), -chance[i]))
    figures, delayed = plan.figures(), plan.scenarios.source is not Kind.NO_DELAYS
    text = [
        f"{len(electric):,} of {counted(len(runs), 'vehicle')} run on a battery, and make "
        f"{counted(int(figures['charging_stops']), 'call')} at a charger. Each strip is one "
        "vehicle's charge by the timetable, from empty to full. Its reserve is the charge that a "
        "plan may not use. Those nearest to it by the timetable come first."
    ]
    for name, side in (("the plan", plan), ("today's schedule", today)):
        if side and (
            flat := sum(side.graph.stops["flat"][r].max() > ROUNDING for r in side.schedule.runs)
        ):
            text.append(
                f"In {name}, {counted(int(flat), 'vehicle')} would fall below the reserve, "
                "so it cannot be run as it is with these batteries."
            )
    block = block_word(day, plan.schedule)
    named = {task: name for name, tasks in plan.schedule.blocks.items() for task in tasks}
    rows, about = [], []
    for i in electric[:_ROWS]:
        run, (time, charge, task) = runs[i], lines[i][lines[i][:, 1].argmin()]
        home = stops["home"][run[0]]
        about.append([day.tasks.ids[int(task)]])
        rows.append(
            {
                "vehicle": plan.schedule.vehicle_names[run[0]],
                block: named[about[-1][0]],
                "garage": place_name(day.tasks, garages.places[home]),
                "type": garages.types[home],
                "calls": str(len(_calls(plan, run))),
                "lowest charge, kWh": f"{charge + garages.tables.homes['reserve'][home]:z.1f}",
                "at": clock_text(round(time)),
                "chance of reaching the reserve": f"{chance[i]:.0%}" * delayed,
            }
        )
    table = filled((list(rows[0]), [list(row.values()) for row in rows]))
    items = [
        Item(chart=_charge_chart(day, plan, [(runs[i], lines[i]) for i in electric])),
        Item("The vehicles nearest to their reserve", table=table, row_tasks=about),
    ]
    return Part("Charge", text, items, _MEANINGS if delayed else ())


def _calls(plan: Performance, run: list[int]) -> list[int]:
    """The numbers of a vehicle's stops at chargers, in order."""
    return [i for i in (len(plan.graph) + run[0], *run) if plan.graph.stops["charger"][i] != NONE]


def _charge_chart(
    day: Day, plan: Performance, lines: list[tuple[list[int], np.ndarray]]
) -> go.Figure:
    """One trace of each kind holds all the strips, as Plotly is slow with many traces."""
    graph, shown = plan.graph, min(len(lines), _STRIPS)
    assert graph.garages is not None
    drawn: dict[str, list[tuple[float, float | None, str]]] = {
        name: [] for name in ("area", "reserve", "charge", "charging")
    }
    for row, (run, line) in enumerate(lines):
        name, first = plain(plan.schedule.vehicle_names[run[0]]), graph.stops[run[0]]
        reserve = graph.garages.tables.homes["reserve"][first["home"]]
        scale, times, kwh = _HEIGHT / (first["room"] + reserve), line[:, 0], line[:, 1] + reserve
        points = [
            (
                time,
                round(max(left, 0) * scale - row, 3),
                f"<b>{name}</b> {left:z.0f} kWh at {clock_text(round(time))}",
            )
            for time, left in zip(times, kwh, strict=True)
        ]
        ends, gap = times[[0, -1]], (times[-1], None, "")
        drawn["area"] += [
            (ends[0], -row, ""),
            *((t, y, "") for t, y, _ in points),
            (ends[1], -row, ""),
            gap,
        ]
        drawn["reserve"] += [*((time, reserve * scale - row, "") for time in ends), gap]
        drawn["charge"] += [*points, gap]
        for call in _calls(plan, run):
            stop, words = graph.stops[call], call_in_words(day, graph, call)
            during = (stop["plug_in"] <= times) & (times <= stop["plug_in"] + stop["minutes"])
            drawn["charging"] += [
                *((t, y, f"{text}<br>{words}") for t, y, text in compress(points, during)),
                gap,
            ]
    figure = chart(height=90 + 46 * shown)
    for name, look in (
        (
            "area",
            {"line": {"width": 0}, "fill": "toself", "fillcolor": "#e3f0f8", "showlegend": False},
        ),
        ("reserve", {"line": dotted(RED)}),
        ("charge", {"line": {"color": BLUE, "width": 1.5}}),
        ("charging", {"line": {"color": CHARGING, "width": 4}}),
    ):
        if drawn[name]:
            x, y, text = zip(*drawn[name], strict=True)
            hover = {"hovertext": text, "hoverinfo": "text"} if any(text) else {"hoverinfo": "skip"}
            figure.add_scatter(
                name=name, x=moments(np.array(x)), y=y, mode="lines", **look, **hover
            )
    pages = {
        f"{top + 1}–{min(top + shown, len(lines))} of {len(lines)}": [0.9 - top - shown, 0.9 - top]
        for top in range(0, len(lines), shown)
    }
    names = [plan.schedule.vehicle_names[run[0]] for run, _ in lines]
    figure.update_yaxes(
        tickvals=[_HEIGHT / 2 - row for row in range(len(lines))],
        ticktext=[plain(name if len(name) < 13 else name[:11] + "…") for name in names],
        range=next(iter(pages.values())), showgrid=False, fixedrange=True,
    )  # fmt: skip
    if len(pages) > 1:
        buttons = [
            {"label": label, "method": "relayout", "args": [{"yaxis.range": span}]}
            for label, span in pages.items()
        ]
        menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": -0.05, "direction": "up"}
        figure.update_layout(updatemenus=[menu | {"bgcolor": "#fff"}])
    return _on_the_clock(figure, plan)


def _on_the_clock(figure: go.Figure, plan: Performance) -> go.Figure:
    """All these charts span the same hours."""
    graph, stops = plan.graph, plan.graph.stops
    after, before = np.split(stops, 2)
    out = graph.start - drivable(graph.pull_out) - before["minutes"]
    done = after["plug_in"] + after["minutes"] + drivable(graph.pull_in)
    span = np.array([out.min() - 10, done.max() + 10])
    return figure.update_xaxes(type="date", tickformat="%H:%M", range=moments(span), tickangle=0)


def _chargers_part(day: Day, plan: Performance) -> Part:
    garages, stops = plan.graph.garages, plan.graph.stops
    assert garages is not None
    charts, rows = [], []
    for number, charger in enumerate(garages.chargers):
        here, name = stops[stops["charger"] == number], place_name(day.tasks, charger.place)
        times, load = plugs_in_use(here)
        given = f"{(here['minutes'] * here['rate']).sum():,.0f}"
        plugs = str(charger.plugs or "no limit")
        rows.append(
            [name, f"{charger.kw:g}", plugs, str(load.max(initial=0)), str(len(here)), given]
        )
        if len(times):
            figure = _on_the_clock(_load_chart(charger, times, load), plan)
            charts.append(Item(f"{name}, {charger.kw:g} kW", figure, half=True))
    header = ["charger", "kW", "plugs", "most in use", "calls", "kWh given"]
    text = "The plugs in use at each charger, by the timetable. A late vehicle may have to queue."
    return Part("Chargers", [text], [Item(table=(header, rows)), *charts, *_call_list(day, plan)])


def _call_list(day: Day, plan: Performance) -> list[Item]:
    graph, rows, about = plan.graph, [], []
    assert graph.garages is not None
    for run in sorted(plan.schedule.runs, key=lambda run: plan.schedule.vehicle_names[run[0]]):
        for call in _calls(plan, run):
            stop, task = graph.stops[call], day.tasks.ids[call % len(graph)]
            about.append([task])
            rows.append(
                [
                    plan.schedule.vehicle_names[run[0]],
                    place_name(day.tasks, graph.garages.chargers[stop["charger"]].place),
                    clock_text(round(stop["plug_in"])),
                    clock_text(round(stop["plug_in"] + stop["minutes"])),
                    f"{stop['minutes'] * stop['rate']:.0f}",
                    f"{'after' if call < len(graph) else 'before'} {task}",
                ]
            )
    table = ["vehicle", "charger", "from", "until", "kWh", "trip"], rows
    caption = "Each vehicle's calls at a charger, by the timetable"
    return [Item(caption, table=table, row_tasks=about, scrolls=True)] if rows else []


def _load_chart(charger: Charger, times: np.ndarray, load: np.ndarray) -> go.Figure:
    figure, top = chart(y="plugs in use", height=170), max(int(load.max()), charger.plugs or 0)
    figure.add_scatter(
        x=moments(np.append(times[0], times)), y=[0, *load.tolist()], mode="lines", fill="tozeroy",
        line={"shape": "hv", "color": CHARGING, "width": 1}, fillcolor=CHARGING,
        hovertemplate="%{y} from %{x|%H:%M}<extra></extra>",
    )  # fmt: skip
    if charger.plugs:
        label = counted(charger.plugs, "plug")
        figure.add_hline(charger.plugs, line=dotted(RED), annotation_text=label)
    return figure.update_yaxes(range=[0, 1.25 * top], dtick=-(-top // 4), fixedrange=True)
