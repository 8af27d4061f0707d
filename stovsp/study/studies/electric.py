"""What each step of a sweep needs in buses, on days with batteries."""

from collections.abc import Sequence

from stovsp.study.studies.step_words import label
from stovsp.study.studies.steps import Point, Steps

_RULES = ("battery_kwh", "kwh_per_km", "reserve_", "charger_", "type_vehicles")
_FILES = ("days.depots", "days.chargers", "days.vehicle_types")


def is_electric(steps: Steps) -> bool:
    """Whether the sweep is of the batteries, the chargers or the mix of the fleet."""
    charged = any("reserve_chance" in point.means for point in steps.points)
    return charged and steps.setting.removeprefix("rules.").startswith((*_RULES, *_FILES))


def changed(steps: Steps, base: Point) -> list[Point]:
    """A sweep's points, but for the one that is the study as written."""
    return [point for point in steps.points if point is not steps.start or not base.means]


def buses_needed(base: Point, swept: Sequence[Steps]) -> list[str]:
    """The study as written, and then a line for each sweep."""
    lines = [" ".join(_step(each, point) for point in changed(each, base)) for each in swept]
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


def _fleet(point: Point) -> str:
    return f"{point.means['vehicles']:.4g} vehicle{'s' * (point.means['vehicles'] != 1)}"


def _delay(point: Point) -> str:
    if not (minutes := round(point.means.get("charging_delay_minutes", 0))):
        return "no delay from charging"
    return f"{minutes:,} minute{'s' * (minutes > 1)} a day of delay from charging"


def _step(steps: Steps, point: Point) -> str:
    found = f"{_fleet(point)}, and {_delay(point)}" if point.means else "no schedule"
    return f"With {label(steps, point)}: {found}."
