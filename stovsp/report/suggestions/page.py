"""The page of suggested changes: a day's page that opens with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stovsp.problem.day import Day
from stovsp.problem.limits import Breach
from stovsp.problem.schedule import Schedule
from stovsp.report.day.first_screen import against_today_in_words
from stovsp.report.day.page import day_contents
from stovsp.report.day.words import day_in_words
from stovsp.report.page import Item, Part, Ticks, render_page
from stovsp.report.suggestions.chart import savings_chart
from stovsp.report.suggestions.words import (
    accepted_in_words,
    change_in_words,
    effects_in_words,
    minutes_in_words,
)
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.suggestions.changes import Change
from stovsp.study.today import AgainstToday

_BREACHES_SHOWN = 20
_CHART = "The saving so far, with the connections changed above each point"


@dataclass(frozen=True, eq=False)
class Offer:
    """`best_first` has the first change, then the first two together, and so on.

    `command` is the command line that found the changes, without `--accept`, if one did.
    """

    changes: Sequence[Change]
    accepted: Sequence[int]
    summary: Sequence[str]
    best_first: Sequence[AgainstToday]
    breaches: Sequence[Breach]
    command: str


def suggestions_page(
    prepared: PreparedDay, schedule: Schedule, together: AgainstToday, offer: Offer
) -> str:
    """`schedule` takes the changes that are accepted, which do this `together`."""
    day, count = prepared.day, len(offer.changes)
    first, parts = day_contents(prepared, schedule, "", together)
    if offer.accepted:
        subject = f"taking {accepted_in_words(offer.accepted, count)}"
        answer = against_today_in_words(day, together, subject)
    else:
        why = "is taken" if count else "was found that saves delay"
        answer = f"No change {why}, so today's schedule stands."
    first = replace(first, title=f"Suggested changes for {day_in_words(day)}", answer=answer)
    if count > 1 and first.chart:
        parts.insert(0, Part("Schedule", items=[first.chart]))
        first = replace(first, chart=Item(_CHART, savings_chart(offer.best_first)))
    return render_page(first, [_changes(day, offer), _breaches(offer.breaches), *parts])


def _changes(day: Day, offer: Offer) -> Part:
    changes, accepted, summary = offer.changes, offer.accepted, offer.summary
    if not changes:
        return Part("Suggested changes", summary)
    header = ["change", "what to do", "knock-on minutes saved", "what else it moves"]
    rows = [
        [
            f"{change.number}: {headline}",
            "\n".join(steps),
            minutes_in_words(change.saves["knock_on_minutes"]),
            "\n".join(effects_in_words(day, change)),
        ]
        for change in changes
        for headline, *steps in [change_in_words(day, change)]
    ]
    about = [[*c.shifts, *(task for side in c.sides for task in side.gives)] for c in changes]
    taken = f"The plan on this page takes {accepted_in_words(accepted, len(changes))}."
    how = "Tick the changes that you want, and click a row to see its trips."
    item = Item(table=(header, rows), row_tasks=about, ticks=_ticks(offer))
    return Part("Suggested changes", [" ".join(summary), f"{taken} {how}"], [item])


def _ticks(offer: Offer) -> Ticks:
    if offer.command:
        caption = "This command writes the schedule with the ticked changes:"
        return Ticks(offer.accepted, caption, f"{offer.command} --accept ")
    caption = "This writes the schedule with the ticked changes, as the option --accept does:"
    return Ticks(offer.accepted, caption, "suggestions.accept([", ']).save("accepted.csv")')


def _breaches(breaches: Sequence[Breach]) -> Part | None:
    if not breaches:
        return None
    text = f"Today's schedule has {len(breaches):,} such breach(es). No change adds one."
    rows = [[each.rule, each.detail] for each in breaches[:_BREACHES_SHOWN]]
    notes = [f"These are the first {len(rows)}."] * (len(rows) < len(breaches))
    return Part("Rules that today breaks", [text], [Item(table=(["rule", "where"], rows))], notes)
