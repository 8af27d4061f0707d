"""The parts that suggested changes add to a day's page."""

from collections.abc import Sequence

from stovsp.problem.day import Day
from stovsp.problem.limits import Breach
from stovsp.report.page import Item, Part
from stovsp.report.suggestions.chart import savings_chart
from stovsp.report.suggestions.words import (
    accepted_in_words,
    change_in_words,
    effects_in_words,
    minutes_in_words,
)
from stovsp.study.suggestions.changes import Change
from stovsp.study.today import AgainstToday

_BREACHES_SHOWN = 20
_CHART = "The saving so far, with the connections changed above each point"


def suggestions_part(
    day: Day,
    changes: Sequence[Change],
    accepted: Sequence[int],
    summary: Sequence[str],
    best_first: Sequence[AgainstToday],
) -> Part:
    """`best_first` has the first change, then the first two together, and so on."""
    if not changes:
        return Part("Suggested changes", summary)
    header = ["change", "what to do", "knock-on minutes saved", "what else it moves"]
    rows = [
        [
            f"{change.number}{'' if change.number in accepted else ' (not taken)'}: {headline}",
            "\n".join(steps),
            minutes_in_words(change.saves["knock_on_minutes"]),
            "\n".join(effects_in_words(day, change)),
        ]
        for change in changes
        for headline, *steps in [change_in_words(day, change)]
    ]
    about = [[*c.shifts, *(task for side in c.sides for task in side.gives)] for c in changes]
    taken = f"The plan on this page takes {accepted_in_words(accepted, len(changes))}."
    items = [Item(_CHART, savings_chart(best_first))] if len(changes) > 1 else []
    items.append(Item(table=(header, rows), row_tasks=about))
    return Part("Suggested changes", [*summary, taken], items, ["Click a row to see its trips."])


def breaches_part(breaches: Sequence[Breach]) -> Part:
    text = f"Today's schedule has {len(breaches):,} such breach(es). No change adds one."
    rows = [[each.rule, each.detail] for each in breaches[:_BREACHES_SHOWN]]
    notes = [f"These are the first {len(rows)}."] * (len(rows) < len(breaches))
    return Part("Rules that today breaks", [text], [Item(table=(["rule", "where"], rows))], notes)
