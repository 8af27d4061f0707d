"""What each step of a sweep needs in buses, on days with batteries."""

from collections.abc import Sequence

from stovsp.learning.intervals import Estimate
from stovsp.report.page import Item
from stovsp.report.studies.charts import savings_chart
from stovsp.report.studies.labels import label
from stovsp.report.words import Table, capital, counted, figures_table, joined
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import Point, Steps

_COLUMNS = (
    "vehicles", "electric_vehicles", "charging_delay_minutes", "reserve_chance", "on_time_share",
    "empty_km",
)  # fmt: skip
_ABSENT = "no schedule"


def buses_needed(written: CellResult, swept: Sequence[Steps]) -> list[str]:
    """The study as `written`, and then a line for each sweep."""
    base = Point(None, written)
    lines = [joined(*(_step(each, point) for point in _changed(each, base))) for each in swept]
    if "charging_delay_minutes" in (means := base.means):
        given = [label(s, s.start) for s in swept if s.start and s.start.value is not None]
        listed = " and ".join(filter(None, (", ".join(given[:-1]), *given[-1:])))
        plan = f"With {listed}, the plan" if given else "The plan"
        electric = means["electric_vehicles"]
        share = "all" if electric == means["vehicles"] else f"{electric:.4g} of them"
        chance = f"{means['reserve_chance']:.0%}"
        lines[:0] = [
            f"{plan} needs {_fleet(base)}, {share} electric.",
            f"It has {_delay(base)}, and a {chance} chance that some vehicle reaches its reserve.",
        ]
    return list(filter(None, lines))


def fleet_chart(written: CellResult, swept: Sequence[Steps]) -> Item | None:
    base = Point(None, written)
    steps = [(label(s, p), p) for s in swept if s.electric for p in _changed(s, base)]
    rows = [
        (name, Estimate(point.means["vehicles"]) if point.means else _ABSENT)
        for name, point in [("no change", base), *steps]
    ]
    caption = "The vehicles that the plan needs, with one thing changed at a time."
    return Item(caption, savings_chart(rows, 1)) if steps else None


def fleet_table(steps: Steps) -> Table:
    """Each step's fleet and charging."""
    plans = [(capital(label(steps, point)), point.means) for point in steps.points]
    header, rows = figures_table("step", _COLUMNS, plans)
    return header, [[name, vehicles or _ABSENT, *rest] for name, vehicles, *rest in rows]


def _changed(steps: Steps, base: Point) -> list[Point]:
    """A sweep's points, but for the one that is the study as written."""
    return [point for point in steps.points if point is not steps.start or not base.means]


def _fleet(point: Point) -> str:
    return counted(point.means["vehicles"], "vehicle", ".4g")


def _delay(point: Point) -> str:
    minutes = round(point.means.get("charging_delay_minutes", 0))
    return f"{counted(minutes, 'minute') + ' a day of' if minutes else 'no'} delay from charging"


def _step(steps: Steps, point: Point) -> str:
    found = f"{_fleet(point)}, and {_delay(point)}" if point.means else _ABSENT
    return f"With {label(steps, point)}: {found}."
