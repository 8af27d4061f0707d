"""The parts of a study's page that are for the person who decides."""

from collections.abc import Sequence

from stovsp.learning.intervals import Estimate
from stovsp.report.page import Item, Part
from stovsp.report.studies.charts import savings_chart
from stovsp.report.words import FIGURES, Table, means_table
from stovsp.study.studies import step_words as words
from stovsp.study.studies.design import ALLOW
from stovsp.study.studies.findings import Finding, plain_name
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.step_words import capital
from stovsp.study.studies.steps import KNOCK_ON, Point, Steps, beside, main_section

IN_MINUTES = "Minutes are of knock-on delay in a day, with the 95% interval in brackets."
_WHISKERS = "Black lines are 95% intervals."


def opening(base: CellResult, found: Finding, chart: Item | None) -> Part:
    """The one chart under the answer, if no better is given, and what the answer rests on."""
    if chart is None:
        chart = _steps_chart(found.sweep) if found.sweep else _rivals_chart(base, found.figure)
    return Part("", [found.basis] if found.basis else [], [chart] if chart else [])


def steps_table(steps: Steps) -> Table:
    """What each step buys, without the columns that no step fills."""
    header = ["step", "what it buys", "against today's schedule"]
    rows = [_row(steps, point) for point in steps.points]
    kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return [header[i] for i in kept], [[row[i] for i in kept] for row in rows]


def steps_part(steps: Steps, charted: Steps | None) -> Part:
    """`charted` is the sweep whose chart opens the page."""
    items = [Item(table=steps_table(steps))]
    first = steps.points[0].result
    if not (charted and charted.points[0].result is first) and (chart := _steps_chart(steps)):
        items.insert(0, chart)
    text, against_today = [IN_MINUTES], any(p.means and p.against_today for p in steps.points)
    if steps.setting.startswith(("stress", "operations")) and against_today:
        text.append("At each step, today's schedule is tested under the same conditions.")
    if moved := ", ".join(f"{FIGURES[name][0]} by {by}" for name, by in beside(first).items()):
        text.append(
            f"At every step, these limits are moved too: {moved}. The saving against today's "
            "schedule includes what they buy."
        )
    if steps.setting == f"{ALLOW}vehicles":
        text.append(
            "A further vehicle needs a block of its own, and hours to run it in, so it is used "
            "only as far as the limits on blocks and paid hours leave room."
        )
    luck = (
        "The plans come from a search, which can miss a better plan, or miss one at a step that "
        "shows none. The intervals leave that out."
    )
    notes = [luck] if first.cell.study.rules.holds_today else []
    return Part(f"Step by step: {words.subject(steps)}", text, items, notes)


def beside_today(base: CellResult, more: Sequence[str]) -> Part | None:
    """The rest of the finding, and the plan's figures beside those of today's schedule."""
    section, items = main_section(base.comparison.sections), []
    if section and not base.obstacle:
        header, rows = means_table(section)
        shown = {row[0]: row[1:] for row in rows}
        today = [name for name in ("current", "deterministic") if name in shown][:1]
        names = list(dict.fromkeys([*today, base.policy]))
        titles = [plain_name(name) if name in today else "the plan" for name in names]
        lines = [list(line) for line in zip(header[1:], *map(shown.get, names), strict=True)]
        items.append(Item("An average day", table=(["", *titles], lines)))
    title = "What else the study found" if more else "The plan in figures"
    return Part(title, more, items) if more or items else None


def _row(steps: Steps, point: Point) -> list[str]:
    name, before = capital(words.label(steps, point)), steps.before(point)
    if not point.means or before is None:
        return [name, f"No schedule was found ({point.result.obstacle.rstrip('.')}).", ""]
    left = f"{point.means[KNOCK_ON]:,.1f}"
    step, today = f"The starting point, with {left} minutes.", ""
    if point is not steps.start:
        step = f"{words.minutes(point.saves(before))} against {words.label(steps, before)}"
        step += f", leaving {left}. {words.side_effects(steps, point, before)}"
    if point.section and (saved := point.against_today):
        worse = words.worse_figures(point.section.means["current"], point.means, KNOCK_ON)
        today = f"{words.minutes(saved)}." + f" Worse: {worse}." * bool(worse)
    return [name, step.strip(), today]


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
        return "no change" if words.negligible(saving) else saving.scaled(way)

    rows = [(words.label(steps, p), bar(p, s)) for p, s in zip(steps.points, saved, strict=True)]
    caption = (
        f"Minutes of knock-on delay {'saved' if way > 0 else 'added'} a day, against the plan "
        f"with {words.label(steps, steps.start)}. {_WHISKERS}"
    )
    return Item(caption, savings_chart(rows, way))


def _rivals_chart(base: CellResult, figure: str) -> Item | None:
    section = main_section(base.comparison.sections)
    gaps = [d for d in section.differences if d.figure == figure] if section else []
    if not gaps:
        return None
    delay = figure == KNOCK_ON
    rows = [(plain_name(d.rival), (d.difference if delay else d.percent).scaled(-1)) for d in gaps]
    rows.sort(key=lambda row: -row[1].mean)
    what = "Minutes of knock-on delay a day" if delay else "The share of cost"
    caption = f"{what} that the plan saves against each alternative. {_WHISKERS}"
    return Item(caption, savings_chart(rows, 1, "" if delay else "%"))
