"""A page is a list of parts, put into one HTML file that needs no network."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import jinja2
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from stovsp.report.words import KeyFigure, Table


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


@dataclass(frozen=True, eq=False)
class Part:
    """`terms` explain the words that the page first uses here. `render` fills them in."""

    title: str
    text: Sequence[str] = ()
    items: Sequence[Item] = ()
    notes: Sequence[str] = ()
    terms: Sequence[str] = ()
    key_figures: Sequence[KeyFigure] = ()

    @property
    def words(self) -> str:
        tables = [item.table for item in self.items if item.table]
        cells = [cell for header, rows in tables for row in (header, *rows) for cell in row]
        captions = [item.caption for item in self.items]
        return "\n".join([self.title, *self.text, *captions, *cells, *self.notes])


def _numeric(column: int, rows: Sequence[Sequence[str]]) -> bool:
    return column > 0 and any(
        re.fullmatch(r"[-+\d.,%() to–/→]*\d[%*]?\)?", row[column]) for row in rows
    )


def render(
    title: str,
    lead: Sequence[str],
    parts: Sequence[Part | None],
    verdict: Sequence[str] = (),
    opening: Part | None = None,
    closing: Sequence[Part | None] = (),
    terms: Mapping[str, str] | None = None,
) -> str:
    """The headline is `lead` as a paragraph, and then a line for each of `verdict`.

    `opening` goes right under it, and the `closing` parts last, as those for specialists. `terms`
    has an explanation for each pattern, which is shown where the pattern first matches.
    """
    unexplained = dict(terms or {})

    def explained(part: Part, *above: str) -> Part:
        words = "\n".join([*above, part.words])
        met = [pattern for pattern in unexplained if re.search(pattern, words, re.IGNORECASE)]
        return replace(part, terms=[unexplained.pop(pattern) for pattern in met])

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stovsp.report"), autoescape=True, trim_blocks=True
    )
    environment.tests["numeric"] = _numeric
    return environment.get_template("page.html").render(
        title=title,
        lead=lead,
        verdict=verdict,
        opening=explained(opening or Part(""), *lead, *verdict),
        parts=[explained(part) for part in parts if part],
        closing=[explained(part) for part in closing if part],
        plotly=get_plotlyjs(),
    )
