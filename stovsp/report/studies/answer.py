"""The parts of a study's page that are for the person who decides."""

from collections.abc import Sequence

from stovsp.learning.intervals import Estimate
from stovsp.report.comparison import shown_figures
from stovsp.report.contrast import contrast_table, negligible, saves, worse_in_words
from stovsp.report.page import Item, Part
from stovsp.report.studies.charts import rivals_chart, savings_chart
from stovsp.report.studies.electric import fleet_table
from stovsp.report.studies.finding import Finding, side_effects
from stovsp.report.studies.labels import label, subject
from stovsp.report.terms import plain_name
from stovsp.report.words import capital, figures_table, filled, joined, transposed
from stovsp.study.figures import FIGURES, KNOCK_ON
from stovsp.study.studies.design import ALLOW
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import Point, Steps, beside

_IN_MINUTES = "Minutes are of knock-on delay in a day, with the 95% interval in brackets."
_WHISKERS = "Black lines are 95% intervals."


def opening(base: CellResult, found: Finding, chart: Item | None) -> Part:
    """The one chart under the answer, if no better is given, and what the answer rests on."""
    if chart is None:
        chart = _steps_chart(found.sweep) if found.sweep else _rivals_chart(base, found.figure)
    return Part("", [found.basis] if found.basis else [], [chart] if chart else [])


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
    text, against_today = [_IN_MINUTES], any(p.means and p.against_today for p in steps.points)
    if steps.setting.startswith(("stress", "operations")) and against_today:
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
        table = transposed(figures_table("", names, [("plan", section.means[base.policy])]))
        if today := section.rivals.get(section.stand_in):
            table = filled(contrast_table(today, plain_name(section.stand_in), names))
        items.append(Item("An average day", table=table))
    title = "What else the study found" if more else "The plan in figures"
    return Part(title, more, items) if more or items else None


def _row(steps: Steps, point: Point) -> list[str]:
    name, before = capital(label(steps, point)), steps.before(point)
    if not point.means or before is None:
        return [name, f"No schedule was found ({point.result.obstacle.rstrip('.')}).", ""]
    left = f"{point.means[KNOCK_ON]:,.1f}"
    step, today = f"The starting point, with {left} minutes.", ""
    if point is not steps.start:
        step = f"{saves(point.against(before).saved)} against {label(steps, before)}"
        step = joined(f"{step}, leaving {left}.", side_effects(steps, point, before))
    if against := point.against_today:
        today = joined(f"{saves(against.saved)}.", worse_in_words(against, but=[KNOCK_ON]))
    return [name, step, today]


def _steps_chart(steps: Steps) -> Item | None:
    if steps.start is None:
        return None
    saved = [steps.saved(point) for point in steps.points]
    means = [each.mean for each in saved if each]
    way = -1 if any(means) and max(means) <= 0 else 1

    def bar(point: Point, saving: Estimate | None) -> Estimate | str:
        if saving is None:
            return "no schedule"
        if point is steps.start:
            return "start"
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
    what = "Minutes of knock-on delay a day" if figure == KNOCK_ON else "The share of cost"
    caption = f"{what} that the plan saves against each alternative. {_WHISKERS}"
    return Item(caption, rivals_chart(section, figure, plain_name))
