"""The summary sheet: a plan's figures beside today's, and what they come to in words."""

import re
import textwrap

import pandas as pd

from stovsp.problem.scenarios import Kind, no_delays
from stovsp.problem.schedule import Schedule
from stovsp.report.contrast import contrast_in_words, contrast_table, moved_in_words
from stovsp.report.day.words import NO_CURRENT, basis_in_words, size_in_words
from stovsp.report.routes import routes_in_words
from stovsp.report.words import (
    Table,
    figures_table,
    filled,
    not_modelled,
    rules_in_words,
    transposed,
)
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.figures import BY_CHANCE, JUDGED
from stovsp.study.today import AgainstToday
from stovsp.study.whole_day import run_whole_day

_LINE = 120  # characters; a longer sentence would run off the screen
_NUMBER = re.compile(r"[-+]?[\d,]+(\.\d+)?%?")


def summary_sheet(
    prepared: PreparedDay, schedule: Schedule, policy: str, contrast: AgainstToday | None
) -> pd.DataFrame:
    table, verdict = _against_today(contrast) if contrast else _alone(prepared, schedule)
    sentences = [
        " ".join([f"Schedule for {prepared.day.name}.", *size_in_words(schedule, policy)]),
        *verdict,
        _breaches(prepared, schedule),
        not_modelled(contrast.judged if contrast else ()),
        f"Rules in force: {rules_in_words(prepared.day.rules.in_force())}",
    ]
    (_, *header), rows = filled(table)
    lines = [line for text in sentences for line in textwrap.wrap(text, _LINE)]
    below = [[line, *[None] * len(header)] for line in (None, *lines)]
    columns = ["figure", *(name or "verdict" for name in header)]
    return pd.DataFrame([*map(_with_numbers, rows), *below], columns=columns, dtype=object)


def _against_today(contrast: AgainstToday) -> tuple[Table, list[str]]:
    basis = basis_in_words(contrast.scenarios, contrast.scored_on)
    words = [*contrast_in_words(contrast), *routes_in_words(contrast), basis]
    return contrast_table(contrast), words


def _alone(prepared: PreparedDay, schedule: Schedule) -> tuple[Table, list[str]]:
    day = prepared.day
    scenarios = day.scenarios or no_delays(len(day.tasks))
    figures = run_whole_day(day, schedule, scenarios).figures()
    unknown = BY_CHANCE if scenarios.source is Kind.NO_DELAYS else ()
    names = [name for name in JUDGED if name in figures and name not in unknown]
    words = [
        moved_in_words(figures),
        "" if day.today else NO_CURRENT,
        basis_in_words(len(scenarios), scenarios.source),
    ]
    return transposed(figures_table("", names, [("plan", figures)])), words


def _breaches(prepared: PreparedDay, schedule: Schedule) -> str:
    if breaches := prepared.breaches(schedule):
        rules = ", ".join(dict.fromkeys(breach.rule for breach in breaches))
        return f"It has {len(breaches):,} breach(es) of the rules, which `evaluate` lists: {rules}."
    return str(prepared.shortfall or "No rule is broken.")


def _with_numbers(row: list[str]) -> list[str | float | None]:
    """The cells as every other report rounds them, but as numbers that a formula can use."""
    label, *cells = row
    unit = ", %" if cells[0].endswith("%") else ""
    values = [
        float(cell.replace(",", "").rstrip("%")) if _NUMBER.fullmatch(cell) else cell or None
        for cell in cells
    ]
    return [label + unit, *values]
