"""The parts of a study's page that are for the person who decides."""

from collections.abc import Sequence
from dataclasses import replace

from stovsp.learning.intervals import Estimate
from stovsp.report.comparison import shown_figures
from stovsp.report.contrast import (
    contrast_table,
    long_blocks_in_words,
    moved_in_words,
    negligible,
    saves,
    worse_in_words,
)
from stovsp.report.costs import cost_in_words, currency_of
from stovsp.report.key_figures import MAIN, also_worse, key_figures
from stovsp.report.page import FirstScreen, Item, Part
from stovsp.report.studies.charts import rivals_chart, savings_chart, sweep_chart
from stovsp.report.studies.electric import fleet_table
from stovsp.report.studies.finding import Finding, side_effects, would_need
from stovsp.report.studies.labels import label, subject
from stovsp.report.terms import gloss
from stovsp.report.words import KeyFigure, capital, figures_table, filled, joined, transposed
from stovsp.study.figures import COST, FIGURES, KNOCK_ON, OF_DRIVERS
from stovsp.study.studies.design import ALLOW
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import Point, Steps, beside

_IN_MINUTES = "Minutes are of knock-on delay in a day, with the 95% interval in brackets."
_ELECTRIC = ("vehicles", KNOCK_ON, "charging_delay_minutes", "paid_hours")
_WHISKERS = "Black lines are 95% intervals."


def first_screen(base: CellResult, found: Finding, chart: Item | None) -> FirstScreen:
    """`chart` is given where the finding's own would not show the answer."""
    study, prices = base.cell.study, base.comparison.prices
    names = [*(_ELECTRIC if found.electric else MAIN), *[COST] * (found.figure == COST)]
    if found.sweep and found.sweep.of_drivers:
        names = [*OF_DRIVERS]
    notes = []
    if contrast := found.contrast:
        long_blocks = long_blocks_in_words(contrast) if found.against == "today" else []
        moved = moved_in_words(contrast.ours.means)
        notes.append(joined(also_worse(contrast, names), *long_blocks, moved))
    if chart is None and found.sweep:
        chart = _steps_chart(found.sweep)
    elif chart is None and (chart := _rivals_chart(base, found.figure)) and found.rival:
        # The best rival is the next thing to know, so it heads the chart of all of them.
        notes.append(joined(*found.rival[1:], chart.caption))
        chart = replace(chart, caption=found.rival[0])
    shows_cost = COST in names or (found.rival and not study.rules.holds_today)
    notes.append(joined(found.basis, cost_in_words(prices) if shows_cost else ""))
    figures = _key_figures(base, found, names)
    return FirstScreen(study.title, found.answer, figures, chart, notes, found.warnings)


def _key_figures(base: CellResult, found: Finding, names: Sequence[str]) -> list[KeyFigure]:
    means = {} if found.sweep else Point(None, base).means
    figures = [KeyFigure(FIGURES[n].label, FIGURES[n].text(means[n])) for n in names if n in means]
    if found.contrast:
        figures = key_figures(found.contrast, names, found.against)
    cost, currency = FIGURES[COST].label, currency_of(base.comparison.prices)
    return [
        each._replace(label=f"{cost}, {currency}") if currency and each.label == cost else each
        for each in figures
    ]


def steps_part(steps: Steps, charted: Steps | None) -> Part:
    """`charted` is the sweep whose chart opens the page."""
    title, first = f"Step by step: {subject(steps)}", steps.points[0].result
    header = ["step", "what it buys", "against today's schedule"]
    table = filled((header, [_row(steps, point) for point in steps.points]))
    if steps.electric:
        # No chart of knock-on, on which a small battery would seem to gain by its further buses.
        note = (
            "Each step is a search of its own. One that stops at its time limit may use more buses "
            "than are needed, and the intervals leave that out."
        )
        items = [Item(table=fleet_table(steps)), Item(_IN_MINUTES, table=table)]
        return Part(title, [], items, [note])
    items = [Item(table=table)]
    if not (charted and charted.points[0].result is first) and (chart := _steps_chart(steps)):
        items.insert(0, chart)
    text = [_IN_MINUTES] * (not steps.of_drivers)
    against_today = any(p.means and p.against_today for p in steps.points)
    if against_today and not steps.limit:
        text.append("At each step, today's schedule is tested under the same conditions.")
    if moved := ", ".join(f"{FIGURES[name].label} by {by}" for name, by in beside(first).items()):
        text.append(
            f"At every step, these limits are moved too: {moved}. The saving against today's "
            "schedule includes what they buy."
        )
    if steps.setting == f"{ALLOW}vehicles":
        text.append(
            "A further vehicle needs a block of its own, and hours to run it in, so it is used "
            "only as far as the limits on blocks and paid hours leave room."
        )
    note = (
        "The plans come from a search, which can miss a better plan, or miss one at a step that "
        "shows none. The intervals leave that out."
    )
    notes = [note] if first.cell.study.rules.holds_today else []
    return Part(title, text, items, notes)


def beside_today(base: CellResult, more: Sequence[str]) -> Part | None:
    """The rest of the finding, and the plan's figures beside those of today's schedule."""
    section, items = base.comparison.main, []
    if section and not base.obstacle:
        names = shown_figures(section)
        table = transposed(figures_table("", names, [(base.policy, section.means[base.policy])]))
        if today := section.rivals.get(section.stand_in):
            table = filled(contrast_table(today, section.stand_in, names))
            table[0][2] = section.policy
        items.append(Item("An average day", table=table))
    more = list(filter(None, more))
    title = "What else the study found" if more else "The plan in figures"
    return Part(title, more, items) if more or items else None


def _row(steps: Steps, point: Point) -> list[str]:
    name, before = capital(label(steps, point)), steps.before(point)
    if not point.means or before is None:
        return [name, f"No schedule was found ({point.result.obstacle.rstrip('.')}).", ""]
    left = f"{point.means[KNOCK_ON]:,.1f}"
    step, today = f"The starting point, with {left} minutes.", ""
    if steps.of_drivers:
        step = f"It {would_need(point, steps.start or point)}."
    elif point is not steps.start:
        step = f"{saves(point.against(before).saved)} against {label(steps, before)}"
        step = joined(f"{step}, leaving {left}.", side_effects(steps, point, before))
    if against := point.against_today:
        today = joined(
            f"{saves(against.saved)}.", worse_in_words(against, but=[KNOCK_ON], brief=True)
        )
    return [name, step, today]


def _steps_chart(steps: Steps) -> Item | None:
    if steps.start is None:
        return None
    if steps.of_drivers:
        return Item("Hours of drivers' pay at each step", sweep_chart(steps, "duty_pay_hours"))
    saved = [steps.saved(point) for point in steps.points]
    means = [each.mean for each in saved if each]
    way = -1 if any(means) and max(means) <= 0 else 1

    def bar(point: Point, saving: Estimate | None) -> Estimate | str:
        if saving is None:
            return "no schedule"
        if point is steps.start:
            return "the start"
        return "no change" if negligible(saving) else saving.scaled(way)

    rows = [(label(steps, p), bar(p, s)) for p, s in zip(steps.points, saved, strict=True)]
    caption = (
        f"Minutes of knock-on delay {'saved' if way > 0 else 'added'} a day, against the plan "
        f"with {label(steps, steps.start)}. {_WHISKERS}"
    )
    return Item(caption, savings_chart(rows, way))


def _rivals_chart(base: CellResult, figure: str) -> Item | None:
    if not (section := base.comparison.main) or not section.rivals:
        return None
    what = "minutes of knock-on delay a day" if figure == KNOCK_ON else "share of cost"
    caption = (
        f"Bars are the {what} that “{section.policy}” saves against each other policy. {_WHISKERS}"
    )
    return Item(caption, rivals_chart(section, figure, _on_two_lines))


def _on_two_lines(policy: str) -> str:
    return f"{policy}\n({gloss(policy)})"
