"""The page for a study."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stovsp.delays.replay import is_history
from stovsp.policy.features import describe
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind
from stovsp.problem.schedule import Schedule
from stovsp.report import comparison as words
from stovsp.report.bound.parts import appendix_part, bound_part
from stovsp.report.day.gantt import block_word, gantt
from stovsp.report.day.overnight import overnight_part
from stovsp.report.page import Item, Part, render_page
from stovsp.report.studies import charts
from stovsp.report.studies.answer import beside_today, first_screen, steps_part
from stovsp.report.studies.electric import fleet_chart
from stovsp.report.studies.finding import finding
from stovsp.report.terms import policy_legend
from stovsp.report.words import counted, quoted, rules_in_words, versions_in_words
from stovsp.study.comparison import Comparison
from stovsp.study.figures import COST, FIGURES, KNOCK_ON
from stovsp.study.studies.design import value_label
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import FLEET, Steps, sweeps
from stovsp.study.table import Section


def study_page(
    results: Sequence[CellResult],
    days: Sequence[Day],
    example: tuple[Day, Schedule] | None,
    summary: dict[str, Any],
    file_name: str,
    file_text: str,
) -> str:
    base = results[0]
    command = f"stovsp study {file_name} --seed {summary['seed']}"
    rules = []
    if example:
        rules = [f"Rules on {example[0].name}: {rules_in_words(example[0].rules.in_force())}."]
    found, swept = finding(results), sweeps(results)
    parts = [
        *(steps_part(steps, found.sweep) for steps in swept),
        beside_today(base, found.more),
        example and overnight_part(*example),
        example and _example(*example),
    ]
    closing = [
        _comparison(base.comparison),
        *(_sweep(steps) for steps in swept if not steps.electric),
        _spread(base.comparison),
        _calibration(base.model, days),
        bound_part(results),
        _model(base.model),
        Part(
            "How to reproduce this",
            [f"Made with {versions_in_words(summary)}.", *rules],
            [Item(code=command), Item(file_name, code=file_text)],
        ),
        appendix_part(results),
    ]
    return render_page(first_screen(base, found, fleet_chart(base, swept)), parts, closing)


def _comparison(comparison: Comparison) -> Part:
    # Within today's limits, delay is all that counts.
    figures = [KNOCK_ON] if comparison.holds_today else words.COMPARED
    items, main = [], comparison.main
    for section in sorted(comparison.sections, key=lambda section: section is not main):
        caption = f"Means per day. Scored on {words.heading(section)}"
        items.append(Item(caption, table=words.means_table(section)))
        for figure in figures if section.rivals else ():
            caption = (
                f"What “{section.policy}” saves in {FIGURES[figure].label}, {section.scored_on}"
            )
            shown = charts.rivals_chart(section, figure) if section is main else None
            items.append(Item(caption, shown, words.savings_table(section, figure)))
    text = [
        "All policies meet the same days and the same delays. Differences are paired, with "
        "95% intervals.",
        policy_legend(dict.fromkeys(score.policy for score in comparison.scores)),
    ]
    if main and main.scored_on is Kind.OUTCOMES:
        text[0] += " Outcomes are scenarios of delay that no policy saw while it planned."
    notes = [f"“{name}”: {words.price(main, name)}" for name in main.against_today] if main else []
    notes += map(quoted, words.notes(comparison))
    return Part("Comparison", text, items, notes)


def _sweep(steps: Steps) -> Part:
    points: list[tuple[str, Section | str]] = [
        (value_label(p.value), p.section if p.section and p.means else p.result.obstacle)
        for p in steps.points
    ]
    table, notes = words.sweep_table(steps.setting, points, COST)
    first = next((point.result.policy for point in steps.points if point.result.policy), "")
    scored_on = next(
        (point.section.scored_on for point in steps.points if point.section), "nothing"
    )
    items = [Item("Punctuality", charts.sweep_chart(steps, "on_time_share"), half=True)]
    if steps.setting == FLEET or steps.with_today:
        items.append(Item("Knock-on delay", charts.sweep_chart(steps, KNOCK_ON), half=True))
    else:
        items.append(Item("Cost per task", charts.sweep_chart(steps, COST, first), half=True))
    if any("duties" in point.means for point in steps.points if point.means):
        items.append(Item("Duties", charts.sweep_chart(steps, "duties"), half=True))
        items.append(Item("Drivers' pay", charts.sweep_chart(steps, "duty_pay_hours"), half=True))
    items.append(Item(f"The {first} policy at each point", table=table))
    retrained = steps.points[0].result.cell.retrained
    how = "retrained at each point" if retrained else "held fixed"
    title = f"Sweep of {steps.setting}" + ", retrained" * retrained
    text = f"All else is as above, with the model {how}. Scored on {scored_on}."
    return Part("Fleet frontier" if steps.setting == FLEET else title, [text], items, notes)


def _spread(comparison: Comparison) -> Part | None:
    section = comparison.main
    if section is None or not section.means:
        return None
    scores = [score for score in comparison.scores if score.scored_on == section.scored_on]
    # Days of very different sizes would show the spread of sizes, not of delays.
    largest = max(score.tasks for score in scores)
    alike = [score for score in scores if score.tasks > 0.7 * largest]
    delays = {p: np.concatenate([s.delays for s in alike if s.policy == p]) for p in section.means}
    rows = []
    for policy, values in delays.items():
        high = np.percentile(values, 95)
        figures = (values.mean(), np.median(values), high, values[values >= high].mean())
        rows.append([policy, *(f"{figure:,.0f}" for figure in figures)])
    count = len(next(iter(delays.values())))
    text = f"Total delay in {count:,} simulated days ({section.scored_on})"
    text += f", from the test days of about {largest:,} tasks." if len(alike) < len(scores) else "."
    if count < 100:
        text += " That is too few to pin down the 95th percentile."
    header = ["policy", "mean", "median", "95th percentile", "mean beyond it"]
    return Part(
        "Good days and bad days",
        [text],
        [
            Item("", charts.spread_chart(delays), half=True),
            Item("Minutes of delay in a day", table=(header, rows), half=True),
        ],
    )


def _calibration(model: Model | None, days: Sequence[Day]) -> Part | None:
    real = [day for day in days if is_history(day) and model and not model.has_seen(day)]
    if not (model and model.delay_model and real):
        return None
    text = (
        f"Own delays that the model predicted for {counted(len(real), 'day')} that it never saw, "
        "against those observed. Points above the line mean worse days than predicted."
    )
    chart = charts.calibration_chart(model.delay_model, real)
    return Part("Can the delay model be believed?", [text], [Item(chart=chart)])


def _model(model: Model | None) -> Part | None:
    if model is None:
        return None
    record = model.training
    text = (
        f"Trained by {record.settings.method} on {counted(len(record.days), 'day')}, scored on "
        f"{record.scored_on}, with noise λ = {record.lam:g}. A weight is what a feature of typical "
        "size adds to the price of a connection. Features overlap, so one weight says little alone."
    )
    items = [Item("Largest weights", charts.weights_chart(model), half=True)]
    if record.curve:
        items.append(
            Item("Training curve, after λ was chosen", charts.training_chart(model), half=True)
        )
    top = sorted(model.features, key=lambda feature: -abs(feature.weight))[:6]
    rows = [[each.name, f"{each.weight:+.2f}", describe(each.name)] for each in top]
    items.append(
        Item("What the largest weights mean", table=(["feature", "weight", "meaning"], rows))
    )
    return Part("The model", [text], items)


def _example(day: Day, schedule: Schedule) -> Part:
    text = (
        f"{day.name}: {len(day.tasks):,} tasks on {schedule.vehicles} vehicles. Each row is "
        f"a {block_word(day, schedule)} of the plan. Tap or point at a bar for its details."
    )
    return Part("One test day", [text], [Item(chart=gantt(day, schedule))])
