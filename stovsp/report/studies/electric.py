"""What a study's page adds for sweeps of batteries, chargers or the mix of the fleet."""

from collections.abc import Sequence

from stovsp.learning.intervals import Estimate
from stovsp.report.page import Item, Part
from stovsp.report.studies.answer import IN_MINUTES, steps_table
from stovsp.report.studies.charts import savings_chart
from stovsp.report.words import FIGURES
from stovsp.study.studies.electric import changed, is_electric
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.step_words import capital, label, subject
from stovsp.study.studies.steps import Point, Steps, main_section

_COLUMNS = (
    "vehicles",
    "electric_vehicles",
    "charging_delay_minutes",
    "reserve_chance",
    "on_time_share",
    "empty_km",
)
_ABSENT = "no schedule"


def fleet_chart(result: CellResult, swept: Sequence[Steps]) -> Item | None:
    """The vehicles that each step needs. `result` is of the study as written."""
    if not (electric := list(filter(is_electric, swept))):
        return None
    base = Point(None, result, main_section(result.comparison.sections))
    steps = [(label(s, p), p) for s in electric for p in changed(s, base)]
    rows = [
        (name, Estimate(point.means["vehicles"]) if point.means else _ABSENT)
        for name, point in [("no change", base), *steps]
    ]
    caption = "The vehicles that the plan needs, with one thing changed at a time."
    return Item(caption, savings_chart(rows, 1)) if steps else None


def electric_part(steps: Steps) -> Part | None:
    """Each step's fleet and charging, and then what it buys."""
    if not is_electric(steps):
        return None
    rows = []
    for point in steps.points:
        means = point.means
        cells = [f"{means[name]:{FIGURES[name][1]}}" if name in means else "" for name in _COLUMNS]
        rows.append([capital(label(steps, point)), cells[0] or _ABSENT, *cells[1:]])
    table = Item(table=(["step", *(FIGURES[name][0] for name in _COLUMNS)], rows))
    luck = (
        "Each step is a search of its own. One that stops at its time limit may use more buses "
        "than are needed, and the intervals leave that out."
    )
    # No chart of knock-on, on which a small battery would seem to gain by the buses that it needs.
    items = [table, Item(IN_MINUTES, table=steps_table(steps))]
    return Part(f"Step by step: {subject(steps)}", [], items, [luck])
