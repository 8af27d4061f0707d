"""The page of advice on running times."""

import math
from collections.abc import Iterator

import pandas as pd
import plotly.graph_objects as go

from stovsp.problem.timetable import clock_text
from stovsp.report.key_figures import also_worse
from stovsp.report.page import FirstScreen, Item, Part, render_page
from stovsp.report.runtimes import fitted, words
from stovsp.report.runtimes.words import band_name, minutes, pattern_name
from stovsp.report.style import BLUE, GREY, ORANGE, add_line, chart, plain
from stovsp.report.words import Table
from stovsp.study.runtimes.review import Review
from stovsp.study.runtimes.trips import PATTERN

_LISTED, _DRAWN, _MOST_DOTS = 10, 4, 1500


def runtimes_page(review: Review, name: str) -> str:
    fit, trial, dates = review.fit, review.trial, review.trips["date"]
    span = " to ".join(dict.fromkeys(map(str, (dates.min(), dates.max()))))
    lines = fitted.by_line(fit).head(_LISTED)
    first = FirstScreen(
        f"Running times{f' of {name}' * bool(name)}, {span}",
        fitted.answer(review),
        fitted.key_figures(review),
        _opening_chart(review, lines) if len(lines) else None,
        [also_worse(fit.spent, fitted.SPENT, room=0), fitted.ON_PAPER],
    )
    spent = Item(table=fitted.spent_table(fit), half=True)
    text = [fitted.spent_in_words(fit)]
    parts: list[Part | None] = [Part("What it spends", text, [spent], fitted.spent_notes(fit))]
    if len(lines):
        text = [f"These change most on {fit.day.name}. Any shares are those of the later days."]
        item = Item(table=fitted.lines_table(review, _LISTED))
        parts.append(Part("Where the minutes go", text, [item]))
    text = [*fitted.verdict(review), fitted.records_in_words(review)]
    if trial:
        item = Item(table=fitted.trial_table(trial, review.aim.window))
        parts.append(Part("The check on later days", text, [item], fitted.trial_notes(trial)))
    else:
        parts.append(Part("The records", text))
    return render_page(first, [*parts, *_for_the_target(review)], terms=fitted.terms(review))


def _opening_chart(review: Review, lines: pd.DataFrame) -> Item:
    """The routes are those that change most, which is known before any is scored."""
    shares = review.trial.by_line.reindex(lines.index).dropna() if review.trial else lines[:0]
    names = [plain(name) for name in (shares if len(shares) else lines).index]
    height = 110 + 24 * len(names)
    if len(shares):
        caption = "On time on the later days, where running times change most"
        drawn = chart("trips neither early nor late", "", height)
        for name, colour, symbol in (("today", ORANGE, "diamond"), ("advised", BLUE, "circle")):
            marker = {"color": colour, "symbol": symbol, "size": 10}
            add_line(drawn, name, shares[name].round(3), names, marker, mode="markers")
        drawn.update_xaxes(tickformat=".0%", range=[shares.min().min() - 0.05, 1.02])
    else:
        caption = "Where running times change most"
        drawn = chart("minutes a day", "", height).update_layout(barmode="stack", showlegend=True)
        for name, colour in (("added", BLUE), ("cut", ORANGE)):
            drawn.add_bar(x=list(lines[name]), y=names, name=name, marker_color=colour)
        drawn.update_traces(orientation="h")
    return Item(caption, drawn.update_yaxes(type="category", range=[len(names) - 0.5, -0.5]))


def _for_the_target(review: Review) -> Iterator[Part | None]:
    items, notes = [], []
    if check := review.check:
        items.append(Item(table=words.check_table(check, review.target)))
        notes += words.check_notes(check)
    if cost := review.cost:
        items.append(Item(table=words.cost_table(cost)))
        notes += words.cost_notes(cost)
    yield Part(words.heading(review.target), words.finding(review), items, notes)
    if not cost:
        return
    yield _most_short(review)
    key = (
        "In the tables below, times are minutes. “Seen” counts observed trips, and “50%/90%” are "
        "percentiles of their running times. “Today” and “needed” are timetabled running times. A "
        "layover is given as today's median → the least needed."
    )
    yield Part("How to read the bands", [*words.method_notes(review), key])
    yield from _routes(words.in_order(review.bands))


def _most_short(review: Review) -> Part | None:
    if (short := words.most_short(review.bands, review.target, _LISTED)).empty:
        return None
    items = [Item(table=words.short_table(short))]
    for _, band in short.drop_duplicates(PATTERN).head(_DRAWN).iterrows():
        trips, bands = (
            table[(table[PATTERN] == band[PATTERN]).all(axis=1)]
            for table in (review.trips, review.bands)
        )
        items.append(Item(pattern_name(band), _through_the_day(trips, bands), half=True))
    text = (
        "The bands with the most late trips beyond what the target allows. Running times are in "
        "minutes."
    )
    note = "The charts leave out the slowest and the fastest 1% of trips."
    return Part("Where time is most short", [text], items, [*words.starred(short), note])


def _through_the_day(trips: pd.DataFrame, bands: pd.DataFrame) -> go.Figure:
    drawn = chart("timetabled departure", "minutes", 300)
    seen = trips[trips["ran"].between(*trips["ran"].quantile([0.01, 0.99]))]
    seen = seen.sample(min(len(seen), _MOST_DOTS), random_state=0)
    dot = {"color": GREY, "size": 4, "opacity": 0.45}
    add_line(drawn, "observed", seen["leaves"] / 60, seen["ran"].round(1), dot, mode="markers")
    today = trips[~trips["held"]].groupby("leaves")["timetabled"].median()
    mark = {"color": ORANGE, "size": 6, "symbol": "diamond"}
    add_line(drawn, "today", today.index / 60, today, mark, mode="markers")
    advised = bands.dropna(subset="running_time")
    hours = advised[["from", "until"]].to_numpy().ravel() / 60
    add_line(
        drawn, "needed", hours, advised["running_time"].repeat(2), {"color": BLUE}, mode="lines"
    )
    first, last = int(bands["from"].min() // 60), math.ceil(bands["until"].max() / 60)
    ticks = list(range(first, last + 1, 1 + (last - first) // 6))
    margin = 0.04 * (last - first)
    drawn.update_traces(hovertemplate="%{y} minutes")
    drawn.update_xaxes(range=[first - margin, last + margin])  # so that some tick is in sight
    return drawn.update_xaxes(tickvals=ticks, ticktext=[clock_text(60 * hour) for hour in ticks])


def _routes(bands: pd.DataFrame) -> Iterator[Part]:
    """A part for each route, or for each origin where trips have no route."""
    titles = ("Route " + bands["route"]).where(bands["route"] != "", "From " + bands["origin"])
    for title, own in bands.groupby(titles, sort=False):
        items, thin = [], []
        for _, rows in own.groupby(PATTERN, sort=False):
            name = pattern_name(rows.iloc[0], route=False)
            if rows["running_time"].notna().any():
                items.append(Item(name, table=_bands_table(rows), half=True))
            else:
                thin.append(f"{name} ({rows['observed'].sum()} seen)")
        notes = [f"Too little was observed: {'; '.join(thin)}."] * bool(thin)
        yield Part(str(title), [], items, words.starred(own) + notes)


def _bands_table(bands: pd.DataFrame) -> Table:
    def pair(first: float, second: float, between: str) -> str:
        return f"{minutes(first)}{between}{minutes(second)}".removesuffix(between)

    return ["leaving", "seen", "50%/90%", "today", "needed", "layover"], [
        [
            band_name(band),
            f"{band['observed']:,}",
            pair(band["p50"], band["p90"], "/"),
            words.timetabled(band),
            words.needed(band),
            pair(band["timetabled_layover"], band["layover"], "→"),
        ]
        for band in bands.to_dict("records")
    ]
