"""The page for a controller: what to order now, and what it will do to the rest of the day."""

from stovsp.dispatch.replanning.replan import Replanned
from stovsp.report.day.words import day_in_words
from stovsp.report.page import MOST_KEY_FIGURES, FirstScreen, Item, Part, render_page
from stovsp.report.replans import orders, words
from stovsp.report.replans.chart import SHOWN, replan_chart, troubled_vehicles
from stovsp.report.words import counted
from stovsp.study.replans import figures

_MORE_VEHICLES = 40  # in the second chart
_LATE_ROWS = 60


def replan_page(found: Replanned, dispatcher: str) -> str:
    sides, changes = figures(found), orders.changes_of(found)
    vehicles = troubled_vehicles(found)
    key = "A bar has its minutes late: at its start or, once it has left, at its end."
    shown = words.key_figures(sides)
    first = FirstScreen(
        title=words.title(found, day_in_words(found.situation.day)),
        answer=words.finding(found, sides),
        key_figures=shown[:MOST_KEY_FIGURES],
        chart=_chart(found, vehicles),
        notes=[
            key * bool(vehicles),
            words.what_gets_worse(sides) * (len(shown) > MOST_KEY_FIGURES),
        ],
        warnings=[orders.first_deadline(changes)],
    )
    parts = [
        _orders(found, changes),
        _dropped(found),
        _figures(sides),
        _late(found),
        _other_vehicles(found, vehicles[SHOWN:]),
        Part("Notes", words.notes(found, dispatcher, sides)),
    ]
    return render_page(first, parts)


def _chart(found: Replanned, vehicles: list[str]) -> Item | None:
    if not vehicles:
        return None
    which = f"The first {SHOWN} of {len(vehicles):,}" if vehicles[SHOWN:] else "The"
    return Item(f"{which} vehicles that are out, changed or late", replan_chart(found))


def _orders(found: Replanned, changes: list[orders.Change]) -> Part | None:
    if not changes:
        return None
    items = [Item(each.heading, table=orders.instruction_table(found, each)) for each in changes]
    finishes = orders.early_finishes(found)
    notes = [f"Ending early: {'; '.join(finishes)}."] if finishes else []
    return Part("Orders", [words.how_to_give(found)], items, notes)


def _dropped(found: Replanned) -> Part | None:
    table = orders.dropped_rows(found)
    return Part("Tasks that will not run", items=[Item(table=table)]) if table[1] else None


def _figures(sides: words.Sides) -> Part:
    note = "A block is one outing of a vehicle. Its overrun is how long after its plan it ends."
    return Part("Before and after", items=[Item(table=words.figures_table(sides))], notes=[note])


def _late(found: Replanned) -> Part | None:
    header, rows = orders.late_rows(found)
    if not rows:
        return None
    limit = found.situation.day.rules.on_time_minutes
    caption = f"Minutes late at the start, where that is over {limit:g} before or after"
    more = len(rows) - _LATE_ROWS
    notes = [f"The table leaves out {counted(more, 'later task')}."] if more > 0 else []
    return Part("Late tasks", items=[Item(caption, table=(header, rows[:_LATE_ROWS]))], notes=notes)


def _other_vehicles(found: Replanned, vehicles: list[str]) -> Part | None:
    if not vehicles:
        return None
    more = len(vehicles) - _MORE_VEHICLES
    notes = [f"The chart leaves out {counted(more, 'less urgent vehicle')}."] if more > 0 else []
    item = Item(chart=replan_chart(found, vehicles[:_MORE_VEHICLES]))
    return Part("The other vehicles", items=[item], notes=notes)
