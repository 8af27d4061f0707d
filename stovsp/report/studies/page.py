"""The page for a study."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from stovsp.delays.replay import is_history
from stovsp.policy.features import describe
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Kind
from stovsp.problem.schedule import Schedule
from stovsp.report.bound.parts import appendix_part, bound_part
from stovsp.report.day.gantt import block_word, gantt
from stovsp.report.page import Item, Part, render
from stovsp.report.studies import charts
from stovsp.report.studies.answer import beside_today, opening, steps_part
from stovsp.report.studies.electric import electric_part, fleet_chart
from stovsp.report.terms import TERMS
from stovsp.report.words import FIGURES, counted, differences_table, means_table, rules_in_words
from stovsp.study.comparison import Comparison
from stovsp.study.scoring import COMPARED
from stovsp.study.studies.electric import is_electric
from stovsp.study.studies.findings import finding
from stovsp.study.studies.frontier import purchase
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.step_words import value_label
from stovsp.study.studies.steps import FLEET, Steps, main_section, sweeps

_POLICIES = {
    "learned": "prices connections by weights learned from past days",
    "polished": "improves the learned schedule on its simulated cost",
    "exact": "is the optimum on the planning scenarios, as far as time allows",
    "search": "looks for the least delay within today's limits, with no model",
    "decay": "puts a price on short idle time that fades as it grows",
    "buffer": "aims at a fixed idle time",
    "deterministic": "ignores delays",
    "expected-delay": "prices the delay that one task passes to the next",
    "percentile": "pads run times",
    "even": "moves trips as if all had the same delays",
    "unshifted": "moves no trip",
    "current": "is the operator's own schedule",
}


def study_page(
    results: Sequence[CellResult],
    days: Sequence[Day],
    example: tuple[Day, Schedule] | None,
    summary: dict[str, Any],
    file_name: str,
    file_text: str,
) -> str:
    base = results[0]
    versions = ", ".join(f"{name} {number}" for name, number in summary["versions"].items())
    command = f"stovsp study {file_name} --seed {summary['seed']}"
    rules = []
    if example:
        rules = [f"Rules on {example[0].name}: {rules_in_words(example[0].rules.in_force())}."]
    found, swept = finding(results), sweeps(results)
    parts = [
        *(electric_part(steps) or steps_part(steps, found.sweep) for steps in swept),
        beside_today(base, found.more),
        example and _example(*example),
    ]
    closing = [
        _comparison(base.comparison, base.cell.study.rules.holds_today),
        *(_sweep(steps) for steps in swept if not is_electric(steps)),
        _spread(base.comparison),
        _calibration(base.model, days),
        bound_part(results),
        _model(base.model),
        Part(
            "How to reproduce this",
            [f"Made with {versions}.", *rules],
            [Item(code=command), Item(file_name, code=file_text)],
        ),
        appendix_part(results),
    ]
    lead, verdict = found.answer[:1], found.answer[1:]
    first = opening(base, found, fleet_chart(base, swept))
    return render(summary["title"], lead, parts, verdict, first, closing, TERMS)


def policy_legend(names: Iterable[str]) -> str:
    return f"The policies: {'; '.join(f'“{name}” {_POLICIES[name]}' for name in names)}."


def _comparison(comparison: Comparison, held: bool) -> Part:
    figures = COMPARED[1:] if held else COMPARED  # within today's limits, delay is all that counts
    items, main = [], main_section(comparison.sections)
    for section in sorted(
        comparison.sections, key=lambda s: not main or s.scored_on != main.scored_on
    ):
        items.append(
            Item(f"Means per day. Scored on {section.heading}", table=means_table(section))
        )
        for figure in figures if section.differences else ():
            caption = f"Difference in {FIGURES[figure][0]}, {section.scored_on}"
            shown = charts.differences_chart(section, figure) if len(items) < 3 else None
            items.append(Item(caption, shown, differences_table(section, figure)))
    text = [
        "All policies meet the same days and the same delays. Differences are paired, with "
        "95% intervals.",
        policy_legend(dict.fromkeys(score.policy for score in comparison.scores)),
    ]
    if main and main.scored_on is Kind.OUTCOMES:
        text[0] += " Outcomes are scenarios of delay that no policy saw while it planned."
    notes = [
        *(
            f"“{name}”: {main.worse_in_words(name)}"
            for name in (main.worse if main else ())
            if main
        ),
        *(
            note.replace("`current`", "the current schedule").replace(". the", ". The")
            for note in comparison.notes
        ),
    ]
    return Part("Comparison", text, items, notes)


def _sweep(steps: Steps) -> Part:
    points, limits = [point.result for point in steps.points], purchase(steps)
    cell, rows, notes, scored_on = points[0].cell, [], [], ""
    for point in points:
        section, label = main_section(point.comparison.sections), value_label(point.cell.value)
        costs = [d for d in section.differences if d.figure == COMPARED[0]] if section else []
        if section is None or not set(section.means) - {"current"}:
            rows.append([label, "no plan found" if limits else "impossible", *[""] * 6])
            notes.append(point.fault or point.comparison.notes[-1])
            continue
        # Today's schedule keeps today's fleet, so it is no rival at another.
        costs = [d for d in costs if d.rival != "current" or cell.setting != FLEET]
        scored_on, ours = section.scored_on, means_table(section)[1][0]
        best = max(costs, key=lambda d: d.difference.mean, default=None)
        against = f"{best.percent.mean:+.2f}% ({best.percent.interval('+.2f')})" if best else ""
        verdict = [best.rival, against, best.verdict] if best else ["", "", ""]
        rows.append([label, *ours[1:4], ours[5], *verdict])
        if worse := section.worse_in_words(ours[0]):
            notes.append(f"At {label}: {worse}")
    first = next((s.policy for point in points for s in point.comparison.scores), "")
    header = [
        cell.setting.split(".")[-1],
        "cost per task",
        "vehicles",
        "delay minutes",
        "on time",
        "strongest rival",
        "cost against it",
        "verdict",
    ]
    fleet = cell.setting == FLEET
    how = "retrained at each point" if cell.retrained else "held fixed"
    second = (
        Item(
            "Knock-on delay",
            charts.sweep_chart(points, "knock_on_minutes", None, limits),
            half=True,
        )
        if fleet or limits
        else Item("Cost per task", charts.sweep_chart(points, "cost_per_task", first), half=True)
    )
    return Part(
        "Fleet frontier" if fleet else f"Sweep of {cell.setting}" + ", retrained" * cell.retrained,
        [f"All else is as above, with the model {how}. Scored on {scored_on or 'nothing'}."],
        [
            Item(
                "Punctuality", charts.sweep_chart(points, "on_time_share", None, limits), half=True
            ),
            second,
            Item(f"The {first} policy at each point", table=(header, rows)),
        ],
        notes,
    )


def _spread(comparison: Comparison) -> Part | None:
    section = main_section(comparison.sections)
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
