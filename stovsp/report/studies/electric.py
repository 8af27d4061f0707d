"""What each step of a sweep needs in buses, on days with batteries."""

from collections.abc import Mapping, Sequence

from stovsp.learning.intervals import Estimate
from stovsp.report.contrast import worse_in_words
from stovsp.report.page import Item
from stovsp.report.studies.charts import savings_chart
from stovsp.report.studies.labels import label
from stovsp.report.words import (
    Table,
    capital,
    charging_in_words,
    counted,
    figures_table,
    joined,
    listed,
    upset_by_charging,
)
from stovsp.study.figures import KNOCK_ON
from stovsp.study.studies.running import CellResult
from stovsp.study.studies.steps import Point, Steps

_COLUMNS = (
    "vehicles", "electric_vehicles", "knock_on_minutes", "charging_delay_minutes",
    "vehicles_at_reserve", "overnight_peak_kw",
)  # fmt: skip
_ABSENT = "no schedule"
_UPSET = "cannot keep its timetable"


def buses_needed(written: CellResult, swept: Sequence[Steps]) -> list[str]:
    """The study as `written`, and then a line for each sweep."""
    base = Point(None, written)
    lines = [joined(*(_step(each, point) for point in _changed(each, base))) for each in swept]
    if not base.keeps_timetable:
        lines.insert(0, upset_by_charging(base.means))
    elif "charging_delay_minutes" in (means := base.means):
        given = [label(s, s.start) for s in swept if s.start and s.start.value is not None]
        plan = f"With {listed(given)}, the plan" if given else "The plan"
        electric = means["electric_vehicles"]
        share = "all" if electric == means["vehicles"] else f"{electric:.4g} of them"
        aim = ", to have no more knock-on than today" * written.cell.study.rules.fewest_vehicles
        lines[:0] = [
            f"{plan} needs {_fleet(base)}, {share} electric{aim}.",
            joined(charging_in_words(means), _overnight(means)),
            _against_today(base),
        ]
    return list(filter(None, lines))


def _against_today(point: Point) -> str:
    if not (today := point.against_today):
        return ""
    ours, theirs = today.ours.means, today.theirs.means
    fleet = counted(theirs["vehicles"], "vehicle", ".4g")
    worse = worse_in_words(today, but=["charging_delay_minutes", "reserve_chance"], brief=True)
    return joined(
        f"The plan has {ours[KNOCK_ON]:,.0f} minutes of knock-on a day. Today's schedule, which "
        f"never charges, has {theirs[KNOCK_ON]:,.0f} with {fleet}.",
        worse,
    )


def _overnight(means: Mapping[str, float]) -> str:
    if "overnight_kwh" not in means:
        return ""
    text = (
        f"A night's refill takes {means['overnight_kwh']:,.0f} kWh, "
        f"{counted(means['overnight_plugs'], 'plug', '.4g')} and a peak of "
        f"{means['overnight_peak_kw']:,.0f} kW"
    )
    short = means["vehicles_not_refilled"]
    return text + f", and leaves {counted(short, 'vehicle', '.4g')} short" * bool(short) + "."


def fleet_chart(written: CellResult, swept: Sequence[Steps]) -> Item | None:
    base = Point(None, written)
    steps = [(label(s, p), p) for s in swept if s.electric for p in _changed(s, base)]
    rows = [
        (name, _unquoted(point) or Estimate(point.means["vehicles"]))
        for name, point in [("no change", base), *steps]
    ]
    caption = "The vehicles that the plan needs, with one thing changed at a time."
    return Item(caption, savings_chart(rows, 1)) if steps else None


def fleet_table(steps: Steps) -> Table:
    """Each step's fleet and charging."""
    plans = [(capital(label(steps, point)), point.means) for point in steps.points]
    header, rows = figures_table("step", _COLUMNS, plans)
    for row, point in zip(rows, steps.points, strict=True):
        row[1] = _unquoted(point) or row[1]
    return header, rows


def _unquoted(point: Point) -> str:
    """Why a step has no fleet to quote, if it has none."""
    return _ABSENT if not point.means else "" if point.keeps_timetable else _UPSET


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
    found = found if point.keeps_timetable else f"the plan {_UPSET}, with {_delay(point)}"
    return f"With {label(steps, point)}: {found}."
