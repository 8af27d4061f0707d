"""The page for a back-test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from stovsp.policy.planner import OPERATORS
from stovsp.problem.scenarios import Kind
from stovsp.report.backtests import words
from stovsp.report.comparison import means_table, savings_table, sweep_table
from stovsp.report.contrast import contrast_table, long_blocks_in_words
from stovsp.report.key_figures import also_worse, key_figures
from stovsp.report.page import FirstScreen, Item, Part, render_page
from stovsp.report.style import BLUE, RED, add_line, chart, dotted, look
from stovsp.report.terms import policy_legend
from stovsp.report.words import counted, filled, joined, quoted, rules_in_words, versions_in_words
from stovsp.study.backtests.results import FORECASTS, RIVALS, Results
from stovsp.study.figures import FIGURES, KNOCK_ON
from stovsp.study.table import Section

_BAND = "rgba(0, 114, 178, 0.16)"
_BANDS = "The band, or in a short test the bar, is the 95% interval."
_WORST = 5


def backtest_page(results: Results, summary: dict[str, Any], more: Sequence[Part] = ()) -> str:
    """`more` parts go after the back-test's own."""
    found, rivals = words.finding(results), words.rivals_in_order(results)
    refits = [refit["from"] for refit in summary["refits"][1:]]
    parts = [
        _both_tests(results, rivals[0], found) if rivals else None,
        _running(results, rivals, refits, found.rivals),
        _worst(results),
        _forecasts(results),
        *more,
    ]
    first = FirstScreen(summary["title"], found.answer, notes=[joined(*found.basis)])
    if rivals:
        contrast = results.sections[Kind.REPLAY].rivals[rivals[0]]
        long_blocks = long_blocks_in_words(contrast) if rivals[0] in OPERATORS else []
        worse = joined(also_worse(contrast), *long_blocks, words.worse_days(contrast))
        caption = f"Minutes of knock-on delay saved against “{rivals[0]}” by each date. {_BANDS}"
        replayed = results.sections[Kind.REPLAY].rivals
        ahead = [
            line
            for rival, line in zip(rivals[1:], found.rivals, strict=True)
            if rival not in OPERATORS and replayed[rival].saved.mean < 0
        ]
        first = replace(
            first,
            key_figures=key_figures(contrast, against=rivals[0]),
            chart=Item(caption, _running_chart(results.running(Kind.REPLAY, rivals[0]), refits)),
            notes=[worse, *ahead, joined("Key figures are means a day.", *first.notes)],
            warnings=[found.other_test] * found.tests_disagree,
        )
    return render_page(first, parts, [_comparison(results, summary["notes"]), _refits(summary)])


def _both_tests(results: Results, rival: str, found: words.Finding) -> Part:
    """Every figure that is judged, so that none gets worse unseen."""
    items = []
    for kind, section in results.sections.items():
        if contrast := section.rivals.get(rival):
            header, rows = contrast_table(contrast, rival)
            header[2], by_label = results.policy, {FIGURES[n].label: n for n in contrast.judged}
            for row in rows:
                row.insert(-1, str(contrast.days_worse(by_label[row[0]])))
            header.insert(-1, "days worse")
            caption = f"Means a day in {kind}, over {counted(section.days, 'day')}"
            items.append(Item(caption, table=filled((header, rows))))
    text = "The verdict rests on replay, as that is what would have happened on those very days."
    return Part(f"Against “{rival}”, in figures", [joined(text, found.other_test)], items)


def sweep_part(setting: str, points: Sequence[tuple[str, Section | str]]) -> Part:
    """A row for each value of `setting`, each of which had a back-test, or a reason why not."""
    table, notes = sweep_table(setting, points, KNOCK_ON, RIVALS)
    kinds = dict.fromkeys(each.scored_on for _, each in points if isinstance(each, Section))
    text = "Each value has a back-test of its own, whose page is in the folder “points”."
    caption = f"Scored on {' or '.join(kinds) or 'nothing'}"
    return Part(f"Sweep of {setting}", [text], [Item(caption, table=table)], notes)


def _running(
    results: Results, rivals: Sequence[str], refits: Sequence[str], text: Sequence[str]
) -> Part | None:
    """All but the one that opens the page."""
    items = [
        Item(
            f"Against “{rival}”, {kind}",
            _running_chart(results.running(kind, rival), refits),
            half=True,
        )
        for rival in rivals
        for kind, section in results.sections.items()
        if rival in section.rivals and (rival, kind) != (rivals[0], Kind.REPLAY)
    ]
    note = (
        f"The charts have the minutes of knock-on delay that “{results.policy}” had saved by each "
        f"date. {_BANDS} Dotted lines mark the refits."
    )
    return Part("The running saving, against each rival", text, items, [note]) if items else None


def _running_chart(running: pd.DataFrame, refits: Sequence[str]) -> go.Figure:
    drawn, known = _by_date("minutes saved so far", len(running), 280), running.dropna()
    _add_band(drawn, known["saved"] - known["half"], known["saved"] + known["half"], "95% interval")
    mode = "lines" if len(running) > 14 else "lines+markers"
    add_line(drawn, "saved", running.index, running["saved"].round(1), look("learned"), mode=mode)
    if len(known) == 1:  # a band needs two dates
        halves = [None] * (len(running) - 1) + known["half"].round(1).tolist()
        drawn.update_traces(error_y={"array": halves, "color": BLUE}, selector={"name": "saved"})
    drawn.add_hline(0, line={"color": "#222", "width": 1})
    for date in refits if len(refits) <= 30 else ():
        drawn.add_vline(date, line=dotted())
    return drawn.update_layout(showlegend=False)


def _by_date(y: str, days: int, height: int) -> go.Figure:
    ticks = {"dtick": 86_400_000} if days < 7 else {"nticks": 7}  # never two in one day
    drawn = chart("", y, height)
    return drawn.update_xaxes(type="date", tickformat="%-d %b", hoverformat="%a %-d %b %Y", **ticks)


def _add_band(drawn: go.Figure, low: pd.Series, high: pd.Series, name: str) -> None:
    edge = {"mode": "lines", "line": {"width": 0, "color": BLUE}, "name": name}
    drawn.add_scatter(x=list(high.index), y=high.round(1).tolist(), showlegend=False, **edge)
    drawn.add_scatter(
        x=list(low.index), y=low.round(1).tolist(), fill="tonexty", fillcolor=_BAND, **edge
    )


def _comparison(results: Results, notes: Sequence[str]) -> Part:
    items = []
    for kind, section in results.sections.items():
        caption = f"Means per day in {kind}, over {counted(section.days, 'day')}"
        items.append(Item(caption, table=means_table(section)))
        if section.rivals:
            table = savings_table(section, KNOCK_ON, count_days=True)
            items.append(Item(f"What “{results.policy}” saves in knock-on, {kind}", table=table))
    text = (
        "All policies meet the same days and the same delays. The baselines were tuned on the same "
        "earlier days as the model, and the best of them is picked in hindsight."
    )
    legend = policy_legend(results.sections[Kind.REPLAY].means)
    return Part("Every policy", [text], items, [legend, *map(quoted, notes)])


def _worst(results: Results) -> Part:
    replay, ours = results.sections[Kind.REPLAY], results.policy
    days = pd.DataFrame({policy: card.by_day[KNOCK_ON] for policy, card in replay.cards.items()})
    wanted = (replay.today, results.best_baseline(Kind.REPLAY))
    rivals = [rival for rival in wanted if rival and rival in replay.rivals]
    forecasts = results.forecasts[FORECASTS]

    def item(caption: str, dates: Sequence[str]) -> Item:
        rows = [
            [f"{pd.Timestamp(date):%a} {date}"]
            + [f"{days.at[date, policy]:,.0f}" for policy in (ours, *rivals)]
            + [_band(forecasts, date)]
            for date in dates
        ]
        return Item(caption, table=(["date", ours, *rivals, "90% band"], rows), half=True)

    items = [item("The most knock-on", days[ours].nlargest(_WORST).index)]
    for rival in rivals:
        lost = (days[ours] - days[rival]).nlargest(_WORST)
        if (lost >= 0.5).any():
            items.append(item(f"The most lost to “{rival}”", lost[lost >= 0.5].index))
    text = "Minutes of knock-on in replay. The band is what the model had forecast for the plan."
    return Part("The worst days", [text], items)


def _band(forecasts: pd.DataFrame, date: str) -> str:
    if date not in forecasts.index:
        return ""
    low, _, high = forecasts.loc[date]
    return f"{low:,.0f} to {high:,.0f}"


def _forecasts(results: Results) -> Part | None:
    if (found := results.calibration) is None:
        return None
    days = results.forecasts
    (low, middle, high), seen = (days[name] for name in FORECASTS), days[KNOCK_ON]
    drawn = _by_date("knock-on minutes in the day", len(days), 360)
    _add_band(drawn, low, high, "90% band")
    add_line(drawn, "median forecast", days.index, middle.round(1), {"color": BLUE}, mode="lines")
    inside, size = seen.between(low, high), 7 if len(days) < 100 else 4
    for name, chosen, marker in (
        ("outcome", inside, {"color": "#222", "size": size}),
        ("outside the band", ~inside, {"color": RED, "size": size + 2, "symbol": "diamond"}),
    ):
        add_line(drawn, name, days.index[chosen], seen[chosen].round(1), marker, mode="markers")
    drawn.update_yaxes(rangemode="tozero").update_layout(legend_traceorder="normal")
    text = (
        "For each plan, the model forecast the day's knock-on from the earlier days alone. "
        f"{words.calibration_in_words(found)} A true band would hold {found.fewest} to "
        f"{found.most} of them, if days were independent."
    )
    return Part("Forecast against outcome", [text], [Item(chart=drawn)])


def _refits(summary: dict[str, Any]) -> Part:
    rows = [
        [
            f"{each['from']} to {each['until']}",
            str(each["days"]),
            f"{each['earlier_from']} to {each['earlier_until']}",
            str(each["earlier_days"]),
        ]
        for each in summary["refits"]
    ]
    text = (
        "Each row is one model, kept in the folder “models” under its first date. Rules on the "
        f"first day: {rules_in_words(summary['rules'])}."
    )
    table = ["planned", "days", "could learn from", "days"], rows
    note = f"Made with seed {summary['seed']}, and {versions_in_words(summary)}."
    return Part("The refits", [text], [Item(table=table)], [note])
