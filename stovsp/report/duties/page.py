"""The page of a day's duties, and their part on the page of a schedule."""

from stovsp.drivers.duties import Duties
from stovsp.drivers.on_the_day import OnTheDay
from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.report.day.words import day_in_words
from stovsp.report.duties import tables, words
from stovsp.report.duties.chart import duties_chart
from stovsp.report.duties.rows import hours_text
from stovsp.report.page import FirstScreen, Item, Part, render_page
from stovsp.report.trip_words import axis_zone
from stovsp.report.words import KeyFigure, rules_in_words
from stovsp.study.staffing import Staffing

_ROWS = 15
_CHART = "Each row is a duty. Click a bar for its details."
_TERMS = {
    "dut(y|ies)": "A duty is one driver's day.",
    "knock-on": "Knock-on is the minutes that trips leave late as they wait for a bus or a driver.",
    "relief": "At a relief, a vehicle passes from one driver to another.",
    "spread": "The spread runs from sign-on to sign-off.",
    "split": "A split is a long unpaid gap in a duty.",
}


def duties_page(day: Day, duties: Duties, on_the_day: OnTheDay | None) -> str:
    figures = tables.figures(duties) | tables.figures_on_the_day(on_the_day)
    breaches = tables.breaches(duties)
    lateness = on_the_day.run.lateness.mean(axis=1) if on_the_day else None
    first = FirstScreen(
        title=f"Drivers' duties for {day_in_words(day)}",
        answer=words.answer(figures, len(breaches)),
        key_figures=_key(figures),
        chart=Item(_CHART, duties_chart(duties, axis_zone(day), lateness)),
        notes=[words.basis(on_the_day)] if on_the_day else [],
    )
    broken = Item(table=(["breach", "rule"], breaches[["breach", "rule"]].values.tolist()))
    notes = [words.search_note(duties)] if duties.found else []
    rules = duties.rules.model_dump(mode="json", exclude_defaults=True)
    parts = [
        Part("Rules that are broken", items=[broken]) if len(breaches) else None,
        _late_days(on_the_day) if on_the_day else None,
        Part(
            "Figures", items=[Item(table=(["", "in all"], words.figure_rows(figures)))], notes=notes
        ),
        Part("Work rules in force", [rules_in_words(rules)]),
    ]
    return render_page(first, parts, terms=_TERMS)


def _key(figures: dict[str, float]) -> list[KeyFigure]:
    shown = {"duties": f"{figures['duties']:,}", "hours of pay": f"{figures['pay_hours']:,.1f}"}
    if "breach_chance" in figures:
        shown["knock-on minutes from reliefs"] = f"{figures['relief_knock_on_minutes']:,.0f}"
        shown["overtime hours on the day"] = f"{figures['overtime_hours_on_the_day']:,.1f}"
        shown["chance that a duty breaks a rule"] = f"{figures['breach_chance']:.0%}"
    else:
        shown["hours of overtime"] = f"{figures['overtime_hours']:,.1f}"
        shown["changes of vehicle"] = f"{figures['vehicle_changes']:,}"
    return [KeyFigure(label, value) for label, value in shown.items()]


def _late_days(day: OnTheDay) -> Part:
    tasks = day.duties.pieces.tasks
    risks = tables.by_duty_on_the_day(day).query("breach_chance > 0")
    risks = risks.sort_values("breach_chance", ascending=False, kind="stable").head(_ROWS)
    duties = [day.duties.by_name[name] for name in risks["duty"]]
    rows = [
        [row.duty, f"{row.breach_chance:.0%}", row.likeliest_breach, hours_text(duty.pay),
         hours_text(row.pay_minutes_on_the_day)]
        for row, duty in zip(risks.itertuples(), duties, strict=True)
    ]  # fmt: skip
    header = ["duty", "chance of a breach", "likeliest rule", "pay", "pay on the day"]
    items = [Item(table=(["", "mean", "95% interval"], words.rows_on_the_day(day)))]
    if rows:
        of_rows = [tasks.ids[list(duty.pieces)].tolist() for duty in duties]
        items.append(Item("The duties most at risk", table=(header, rows), row_tasks=of_rows))
    return Part("When vehicles run late", [], items, words.notes_on_the_day(day))


def duties_parts(day: Day, staffing: Staffing, schedule: Schedule) -> list[Part]:
    """For the page of a schedule."""
    if not (cuts := staffing.cuts(schedule)):
        return [Part("Drivers' duties", [f"There are none, as {staffing.fault(schedule)}."])]
    best = min(cuts, key=lambda cut: cut.total("cost"))
    text = words.finding("The cheapest cut of the plan", tables.figures(best))
    return [Part("Drivers' duties", [text], [Item(chart=duties_chart(best, axis_zone(day)))])]
