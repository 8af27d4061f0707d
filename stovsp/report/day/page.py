"""The page for one day's schedule."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.report.contrast import contrast_in_words, contrast_table, moved_in_words
from stovsp.report.day.charging import charging_parts
from stovsp.report.day.gantt import block_word, gantt
from stovsp.report.day.overnight import overnight_part
from stovsp.report.day.tables import changes_part, dropped_part, fragile_part, late_part, moved_part
from stovsp.report.day.words import NO_CURRENT, basis_in_words, size_in_words
from stovsp.report.page import Item, Part, render
from stovsp.report.routes import routes_in_words, routes_table
from stovsp.report.style import add_line, chart, look, plain
from stovsp.report.trip_words import route_name, start_place
from stovsp.report.words import (
    charging_in_words,
    figures_table,
    filled,
    not_modelled,
    rules_in_words,
    transposed,
    upset_by_charging,
)
from stovsp.simulation.metrics import Performance, run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.contrast import keeps_timetable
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
    """`extra` parts stand just above the chart, to which `Item.row_tasks` links their rows."""
    whole, day = prepared.day, prepared.day.without(schedule.cancelled)
    scenarios = whole.scenarios or no_delays(len(whole.tasks))
    runs = {"plan": run_whole_day(whole, schedule, scenarios)}
    today = None if schedule.cancelled else prepared.today  # which runs other trips
    if today:
        runs["today"] = run_schedule(day.graph, today, scenarios)
    lead = [*size_in_words(schedule, policy), *_standing(day, runs["plan"], contrast)]
    if prepared.shortfall:
        lead.append(str(prepared.shortfall))
    changed = contrast and (contrast.changed or contrast.better or contrast.worse)
    parts = [
        _against_today(contrast) if contrast else None,
        _by_route(contrast) if contrast and changed else None,
        *extra,
        dropped_part(whole, schedule),
        late_part(day, schedule),
        _chart(day, schedule, today),
        *charging_parts(day, runs["plan"], runs.get("today")),
        overnight_part(day, schedule),
        moved_part(day, schedule),
        changes_part(day, runs["plan"], runs["today"], contrast) if contrast and changed else None,
        fragile_part(day, runs["plan"]) if day.scenarios else None,
        _punctuality(day, runs) if day.scenarios else None,
        _figures(runs, contrast),
        Part("Rules in force", [rules_in_words(day.rules.in_force())]),
    ]
    figures = runs["plan"].figures()
    moved = moved_in_words(figures)
    verdict = contrast_in_words(contrast) if contrast else [moved] * bool(moved)
    if day.scenarios and figures.get("electric_vehicles"):
        verdict.append(charging_in_words(figures))
    if not keeps_timetable(figures, len(day.tasks), contrast):
        lead.insert(0, upset_by_charging(figures))
    return render(f"Schedule for {day.name}", lead, parts, verdict)


def _standing(day: Day, run: Performance, contrast: AgainstToday | None) -> list[str]:
    """What the headline's figures rest on."""
    alone = [] if contrast or day.today else [NO_CURRENT]
    if not day.scenarios:
        return [*alone, "The day has no delay scenarios, so nothing here says how it holds up."]
    if contrast:
        return [f"Delay is measured on {contrast.scored_on}."]
    figures = run.figures()
    return [
        f"On the {run.scenarios.source}, {figures['on_time_share']:.1%} are on time, with "
        f"{figures['knock_on_minutes']:,.0f} minutes of knock-on delay.",
        *alone,
    ]


def _against_today(contrast: AgainstToday) -> Part:
    basis = basis_in_words(contrast.scenarios, contrast.scored_on)
    notes = [f"{basis} {not_modelled(contrast.judged)}"]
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


def _chart(day: Day, schedule: Schedule, today: Schedule | None) -> Part:
    block = block_word(day, schedule)
    text = [f"Each row is a {block}, with today's above and the plan's below."]
    notes = ["Click a trip for its details. A click on a trip's row in a table shows it here."]
    if day.scenarios:
        notes[0] += f" From here on, delay is measured on the {day.scenarios.source}."
    return Part("Schedule", text if today else [], [Item(chart=gantt(day, schedule, today))], notes)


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
