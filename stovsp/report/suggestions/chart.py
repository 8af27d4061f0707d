"""The saving against the number of suggested changes that are taken."""

from collections.abc import Sequence

import plotly.graph_objects as go

from stovsp.report.style import BLUE, add_line, chart
from stovsp.report.suggestions.words import minutes_in_words
from stovsp.report.words import counted
from stovsp.study.figures import KNOCK_ON
from stovsp.study.today import AgainstToday

_LABELS = 12  # the most that a phone has room for


def savings_chart(best_first: Sequence[AgainstToday]) -> go.Figure:
    """It starts from today's schedule. Points are labelled with the connections changed."""
    figure = chart("changes taken, best first", "knock-on minutes saved", height=300)
    counts = range(1, len(best_first) + 1)
    step = -(-len(best_first) // _LABELS)
    labels = [f"{each.changed:,}" * (n % step == 0) for n, each in enumerate(best_first, start=1)]
    add_line(
        figure,
        "saved",
        [0, *counts],
        [0, *(each.saved.mean for each in best_first)],
        {"color": BLUE, "size": 7},
        mode="lines+markers+text",
        text=["", *labels],
        textposition="top center",
        cliponaxis=False,
        hovertext=["Today's schedule", *map(_in_words, counts, best_first)],
        hoverinfo="text",
    )
    figure.update_xaxes(tick0=0, dtick=step)
    return figure.update_layout(showlegend=False, margin={"t": 24})


def _in_words(count: int, together: AgainstToday) -> str:
    today = together.today[KNOCK_ON]
    share = f"<br>{together.saved.mean / today:.1%} of today's knock-on" if today else ""
    return (
        f"{counted(count, 'change')}, {counted(together.changed, 'connection')}<br>"
        f"Minutes saved: {minutes_in_words(together.saved)}{share}"
    )
