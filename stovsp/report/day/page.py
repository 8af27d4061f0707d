"""The page for one day's schedule."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.report.contrast import contrast_table
from stovsp.report.day.charging import charging_parts
from stovsp.report.day.first_screen import first_screen
from stovsp.report.day.overnight import overnight_part
from stovsp.report.day.tables import changes_part, dropped_part, fragile_part, late_part, moved_part
from stovsp.report.day.words import basis_in_words
from stovsp.report.page import FirstScreen, Item, Part, render_page
from stovsp.report.routes import routes_in_words, routes_table
from stovsp.report.style import add_line, chart, look, plain
from stovsp.report.trip_words import route_name, start_place
from stovsp.report.words import (
    figures_table,
    filled,
    not_modelled,
    rules_in_words,
    transposed,
)
from stovsp.simulation.metrics import Performance, run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.figures import DELAY_FIGURES, FIGURES
from stovsp.study.today import AgainstToday
from stovsp.study.whole_day import run_whole_day

_ROWS = 15
_LOOKS = {"plan": look("learned"), "today": look("current")}


def day_page(
    prepared: PreparedDay,
    schedule: Schedule,
    policy: str,
    contrast: AgainstToday | None,
    extra: Sequence[Part] = (),
) -> str:
    """`extra` parts follow the table that sets the plan against today."""
    first, (against, *parts) = day_contents(prepared, schedule, policy, contrast)
    return render_page(first, [against, *extra, *parts])


def day_contents(
    prepared: PreparedDay, schedule: Schedule, policy: str, contrast: AgainstToday | None
) -> tuple[FirstScreen, list[Part | None]]:
    whole, day = prepared.day, prepared.day.without(schedule.cancelled)
    scenarios = whole.scenarios or no_delays(len(whole.tasks))
    runs = {"plan": run_whole_day(whole, schedule, scenarios)}
    if prepared.today and not schedule.cancelled:  # else it runs other trips
        runs["today"] = run_schedule(day.graph, prepared.today, scenarios)
    changed = contrast and (contrast.changed or contrast.better or contrast.worse)
    return first_screen(prepared, runs["plan"], policy, contrast), [
        _against_today(day, contrast) if contrast else None,
        _by_route(contrast) if contrast and changed else None,
        dropped_part(whole, schedule),
        late_part(day, schedule),
        *charging_parts(day, runs["plan"], runs.get("today")),
        overnight_part(day, schedule),
        moved_part(day, schedule),
        changes_part(day, runs["plan"], runs["today"], contrast) if contrast and changed else None,
        fragile_part(day, runs["plan"]) if day.scenarios else None,
        _punctuality(day, runs) if day.scenarios else None,
        _figures(runs, contrast),
        Part("Rules in force", [rules_in_words(day.rules.in_force())]),
    ]


def _against_today(day: Day, contrast: AgainstToday) -> Part:
    basis = basis_in_words(contrast.scenarios, contrast.scored_on)
    notes = [f"{basis} {not_modelled(contrast.judged)}"]
    if day.scenarios and day.scenarios.source is not contrast.scored_on:
        notes.append(
            "The chart's colours, and the figures of single trips, are measured on the "
            f"{day.scenarios.source}."
        )
    return Part("The plan against today", [], [Item(table=filled(contrast_table(contrast)))], notes)


def _by_route(contrast: AgainstToday) -> Part | None:
    """Of many routes, those that save most, and every one that gets later."""
    routes = contrast.routes
    if len(routes) < 2:
        return None
    shown = [each for i, each in enumerate(routes) if i < _ROWS or each.verdict == "worse"]
    notes = [
        "Figures are minutes a day, added up over a route's trips. Lateness is at the end of a "
        "trip, and the last columns are about it."
    ]
    if len(shown) < len(routes):
        notes.append(
            f"These are the {_ROWS} routes that save most, and all that get later. The plan's "
            f"workbook has all {len(routes):,}."
        )
    return Part("By route", routes_in_words(contrast), [Item(table=routes_table(shown))], notes)


def _figures(runs: dict[str, Performance], contrast: AgainstToday | None) -> Part:
    """Those that the page has not yet given."""
    figures = {name: run.figures() for name, run in reversed(runs.items())}
    scenarios = runs["plan"].scenarios
    left_out = {*(contrast.today if contrast else ())}
    if scenarios.source is Kind.NO_DELAYS:
        left_out.update(DELAY_FIGURES)
    shared = set.intersection(*map(set, figures.values())) - left_out
    names = [name for name in FIGURES if name in shared]
    text = [basis_in_words(len(scenarios), scenarios.source)]
    if not contrast:
        text.append(not_modelled(["duties"] * bool(runs["plan"].graph.rules.work_rules)))
    note = (
        "The vehicle span adds up each vehicle's day from its start to its end, breaks included. "
        "It is not the paid hours, and the headline does not judge it."
    )
    table = Item(table=transposed(figures_table("", names, figures.items())))
    return Part("Other figures" if contrast else "Figures", text, [table], [note])


def _punctuality(day: Day, runs: dict[str, Performance]) -> Part:
    tasks = day.tasks
    shares = pd.DataFrame({name: run.on_time.mean(axis=1) for name, run in runs.items()})
    by_hour = chart("hour in which the trip starts", "on time")
    hourly = shares.groupby((tasks.start + tasks.start_offset) // 60).mean()
    for name in runs:
        add_line(by_hour, name, hourly.index.tolist(), hourly[name].tolist(), _LOOKS[name])
    items = [Item("By hour", by_hour.update_yaxes(tickformat=".1~%"), half=True)]
    kind, group = ("route", route_name) if any(tasks.route) else ("origin", start_place)
    groups = np.array([group(tasks, task) for task in range(len(tasks))])
    if len(set(groups)) < len(tasks):
        means = shares.groupby(groups).mean().sort_values(next(iter(runs))).head(_ROWS)
        by_route, labels = chart("on time"), [plain(name) for name in means.index]
        for name in runs:
            marker = _LOOKS[name]
            add_line(by_route, name, means[name].tolist(), labels, marker, mode="markers")
        by_route.update_xaxes(tickformat=".1~%").update_yaxes(
            type="category", autorange="reversed", dtick=1
        )
        items.append(Item(f"By {kind}, least punctual first", by_route, half=True))
    rules = day.rules
    text = f"On time is at most {rules.on_time_minutes:g} minutes late at the {rules.on_time_at}."
    dropped = "These charts leave out the trips that are dropped."
    return Part("Punctuality", [text], items, [dropped] * bool(runs["plan"].schedule.cancelled))
