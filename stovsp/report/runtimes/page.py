"""The page of advice on running times."""

from collections.abc import Iterator

import pandas as pd
import plotly.graph_objects as go

from stovsp.problem.timetable import clock_text
from stovsp.report.page import Item, Part, render
from stovsp.report.runtimes import words
from stovsp.report.runtimes.words import band_name, minutes, pattern_name
from stovsp.report.style import BLUE, GREY, ORANGE, add_line, chart
from stovsp.report.words import Table
from stovsp.study.runtimes.review import Review
from stovsp.study.runtimes.trips import PATTERN

_LISTED, _DRAWN, _MOST_DOTS = 10, 4, 1500


def runtimes_page(review: Review) -> str:
    bands, parts = words.in_order(review.bands), [_most_short(review)]
    if check := review.check:
        item = Item(table=words.check_table(check, review.target))
        parts.append(Part("The check on later days", [], [item], words.check_notes(check)))
    if cost := review.cost:
        item = Item(table=words.cost_table(cost))
        parts.append(Part("What it would cost", [], [item], words.cost_notes(cost)))
    key = (
        "In the tables below, times are minutes. “Seen” counts observed trips, and “50%/90%” are "
        "percentiles of their running times. “Today” and “advised” are timetabled running times. A "
        "layover is given as today's median → the advised least."
    )
    parts += [Part("How to read it", [*words.method_notes(review), key]), *_routes(bands)]
    lead, *verdict = words.finding(review)
    return render("Running times", [lead], parts, verdict)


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
        drawn, "advised", hours, advised["running_time"].repeat(2), {"color": BLUE}, mode="lines"
    )
    first, last = int(bands["from"].min() // 60), int(bands["until"].max() // 60)
    ticks = list(range(first, last + 2, 1 + (last - first) // 6))
    drawn.update_traces(hovertemplate="%{y} minutes")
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

    return ["leaving", "seen", "50%/90%", "today", "advised", "layover"], [
        [
            band_name(band),
            f"{band['observed']:,}",
            pair(band["p50"], band["p90"], "/"),
            words.timetabled(band),
            words.advised(band),
            pair(band["timetabled_layover"], band["layover"], "→"),
        ]
        for band in bands.to_dict("records")
    ]
