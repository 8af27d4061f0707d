"""The parts of a study's page that say how far its model can be trusted."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import plotly.graph_objects as go

from stovsp.learning.bound_report import BoundReport
from stovsp.report.bound.words import (
    certificate_in_words,
    gap_in_words,
    guarantee_in_words,
    split_in_words,
    terms_table,
    theory_table,
)
from stovsp.report.page import Item, Part
from stovsp.report.style import BLUE, GREY, ORANGE, add_line, chart, plain
from stovsp.study.studies.design import value_label
from stovsp.study.studies.findings import generalisation_rate
from stovsp.study.studies.running import CellResult

_MEANING = (
    "Smoothing is the effect of training with noise, generalisation that of having few days, and "
    "optimisation that of stopping the search. The remainder is what the features cannot express, "
    "with the slack in the lower bound. Any term for limits is what it costs to keep them. "
    "The net columns take each day's own bound off first, which "
    "removes the luck of which days were drawn."
)
_AXES = {
    "training.lam": "noise λ",
    "split.train": "training days",
    "training.budget": "oracle calls",
}
_BESIDE = {
    "smoothing": "bound, osc · V(λ)",
    "generalisation": "uniform bound",
    "optimisation": "kSoS diagnostic (no bound)",
    "remainder": "gap to the lower bound",
}


def bound_part(results: Sequence[CellResult]) -> Part | None:
    base = results[0]
    if base.model is None:
        return None
    record = base.model.training
    text, terms = [guarantee_in_words(each) for each in record.guarantees], record.error_terms
    if base.bounds:
        terms = base.bounds[0].measured
        report = base.bounds[0]
        text = [f"{gap_in_words(report)} {terms.advice}", *text]
        text += [*map(certificate_in_words, report.certificates), split_in_words(report)]
    elif terms:
        text.append(
            f"On the validation days the model is at most {terms.total.mean:,.2f} a task above the "
            "best possible. These terms are optimistic, because those days also chose λ. Few days "
            "make the intervals wide; a [bound] table in the study measures on the test days."
        )
        text.append(terms.advice)
    items = [Item(table=terms_table(terms))] if terms else []
    notes = [_MEANING] if terms else []
    if rate := generalisation_rate(results):
        notes.append(
            f"The size of the generalisation term goes as the number of training days to the power "
            f"{rate.mean:.2f} (95% interval {rate.interval()}); the theory has −0.5."
        )
    for setting, group in groupby((r for r in results[1:] if r.bounds), lambda r: r.cell.setting):
        points, axis = list(group), _AXES.get(setting, setting)
        items += [
            Item(f"{term.capitalize()} against {axis}", _term_chart(points, term, axis), half=True)
            for term in _BESIDE
        ]
    return Part("How far the model can be trusted", text, items, notes) if text else None


def appendix_part(results: Sequence[CellResult]) -> Part | None:
    if not results[0].bounds:
        return None
    text = (
        "These bounds hold for any cost and any weights, which is why they are far above the "
        "measured terms. A vacuous one says no more than that cost lies between 0 and its cap."
    )
    return Part(
        "Appendix: worst-case theory", [text], [Item(table=theory_table(results[0].bounds[0]))]
    )


def _beside(report: BoundReport, term: str) -> float:
    theory = report.theory
    return {
        "smoothing": theory.bias_bound,
        "generalisation": theory.cap * theory.uniform["net"].ratio if theory.uniform else np.nan,
        "optimisation": abs(theory.ksos.candidate - theory.ksos.floor),
        "remainder": report.measured.total.mean,
    }[term]


def _term_chart(points: Sequence[CellResult], term: str, axis: str) -> go.Figure:
    values = [point.cell.value for point in points]
    positive = all(isinstance(value, int | float) and value > 0 for value in values)
    x = values if positive else [plain(value_label(value)) for value in values]
    drawn = chart(axis, "size, in cost per task", height=290)
    lines = [
        ("measured", BLUE, "circle", lambda t: t.measured.terms[term].mean),
        ("measured, net", ORANGE, "square", lambda t: t.measured.net[term].mean),
        (_BESIDE[term], GREY, "x", lambda t: _beside(t, term)),
    ]
    for name, colour, symbol, size in lines:
        if name != "measured, net" or term in ("generalisation", "remainder"):
            y = [float(np.mean([abs(size(report)) for report in point.bounds])) for point in points]
            marker = {"color": colour, "symbol": symbol, "size": 7}
            shown = [value if value > 1e-9 else None for value in y]
            add_line(drawn, name, x, shown, marker, dash="dot" if colour == GREY else "solid")
    drawn.update_xaxes(type="log" if positive else "category", tickvals=x)
    return drawn.update_yaxes(type="log", dtick=1, exponentformat="none")
