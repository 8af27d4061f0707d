"""A page is a list of parts, put into one HTML file that needs no network."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from stovsp.report.terms import TERMS
from stovsp.report.words import KeyFigure, Table

MOST_KEY_FIGURES = 6  # that a first screen has room for


@dataclass(frozen=True)
class Ticks:
    """A box on each row of a table. The ticked rows' numbers, from 1, go into a command."""

    ticked: Sequence[int]
    caption: str
    before: str
    after: str = ""


@dataclass(frozen=True, eq=False)
class Item:
    """A caption over one chart, table or listing. `half` items sit two abreast on a wide screen.

    `row_tasks` has, for each row of `table`, the ids of the tasks that the row is about. A click
    on the row shows their blocks in the page's Gantt chart, zoomed to them. A long table that
    `scrolls` does so in a box of its own.
    """

    caption: str = ""
    chart: go.Figure | None = None
    table: Table | None = None
    code: str = ""
    half: bool = False
    row_tasks: Sequence[Sequence[str]] = ()
    scrolls: bool = False
    ticks: Ticks | None = None


@dataclass(frozen=True, eq=False)
class Part:
    title: str
    text: Sequence[str] = ()
    items: Sequence[Item] = ()
    notes: Sequence[str] = ()
    key_figures: Sequence[KeyFigure] = ()

    @property
    def words(self) -> str:
        tables = [item.table for item in self.items if item.table]
        cells = [cell for header, rows in tables for row in (header, *rows) for cell in row]
        captions = [item.caption for item in self.items]
        labels = [figure.label for figure in self.key_figures]
        return "\n".join([self.title, *labels, *self.text, *captions, *cells, *self.notes])


@dataclass(frozen=True, eq=False)
class FirstScreen:
    """What every page opens with, in this order.

    The `title` says whose data it is, and the `answer` is one sentence. A `warning` is rare: it is
    what the reader must know before acting on the answer. The `notes` go under the chart, in small
    print, and say what the figures rest on.
    """

    title: str
    answer: str
    key_figures: Sequence[KeyFigure] = ()
    chart: Item | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def _numeric(column: int, rows: Sequence[Sequence[str]]) -> bool:
    return column > 0 and any(
        re.fullmatch(r"[-+\d.,%() to–/→]*\d[%*]?\)?", row[column]) for row in rows
    )


def render_page(
    first: FirstScreen,
    parts: Sequence[Part | None],
    closing: Sequence[Part | None] = (),
    terms: Mapping[str, str] | None = None,
) -> str:
    """The `closing` parts come last, as those for specialists.

    `terms` adds to `TERMS`, or changes some. A term is explained at a tap on the word itself.
    """
    notes, warnings = (list(filter(None, lines)) for lines in (first.notes, first.warnings))
    charts = [first.chart] if first.chart else []
    opening = Part("", items=charts, notes=notes, key_figures=first.key_figures)
    shown = [part for part in (opening, *parts, *closing) if part]
    words = "\n".join([first.answer, *warnings, *(part.words for part in shown)])
    known = TERMS | dict(terms or {})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stovsp.report"), autoescape=True, trim_blocks=True
    )
    environment.tests["numeric"] = _numeric
    return environment.get_template("page.html").render(
        title=first.title,
        answer=first.answer,
        warnings=warnings,
        opening=opening,
        parts=[part for part in parts if part],
        closing=[part for part in closing if part],
        terms={each: known[each] for each in known if re.search(each, words, re.IGNORECASE)},
        plotly=get_plotlyjs(),
    )
