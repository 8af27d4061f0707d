"""The look of all charts, in Okabe and Ito's colours for colour-blind readers."""

import html
from typing import Any

import plotly.graph_objects as go

BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777",
)  # fmt: skip
# Shapes repeat what the colours say, for pages printed in grey.
_POLICIES = {
    "learned": (BLUE, "circle"),
    "decay": (ORANGE, "square"),
    "buffer": (GREEN, "diamond"),
    "deterministic": (RED, "triangle-up"),
    "expected-delay": (PINK, "triangle-down"),
    "percentile": (SKY, "cross"),
    "polished": ("#003f63", "star"),
    "search": ("#7b3294", "hexagon"),
    "planned": ("#555555", "cross"),
    "current": ("#000000", "x"),
}


def look(policy: str) -> dict[str, Any]:
    colour, symbol = _POLICIES.get(policy, (GREY, "star"))
    return {"color": colour, "symbol": symbol, "size": 8}


def dotted(colour: str = GREY) -> dict[str, Any]:
    return {"color": colour, "width": 1, "dash": "dot"}


def plain(text: object) -> str:
    """Plotly reads tags and entities in any label, so users' text is escaped for it."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{")


def chart(x: str = "", y: str = "", height: int = 340) -> go.Figure:
    axis = {"automargin": True, "gridcolor": "#e8e8e8", "zeroline": False, "linecolor": "#999"}
    return go.Figure(
        layout={
            "template": "none",
            "height": height,
            "margin": {"l": 10, "r": 14, "t": 10, "b": 10},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#222"},
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0},
            "xaxis": axis | {"title": {"text": plain(x), "standoff": 8}},
            "yaxis": axis | {"title": {"text": plain(y), "standoff": 8}},
            "hovermode": "closest",
        }
    )


def add_line(
    figure: go.Figure, name: str, x: Any, y: Any, marker: dict[str, Any], **more: Any
) -> None:
    line = {"color": marker["color"], "width": 2, "dash": more.pop("dash", "solid")}
    figure.add_scatter(
        x=list(x),
        y=list(y),
        name=plain(name),
        marker=marker,
        line=line,
        **{"mode": "lines+markers"} | more,
    )
