"""A sweep's steps in words that need no knowledge of the study file."""

from collections.abc import Mapping
from typing import Any

from stovsp.study.figures import FIGURES
from stovsp.study.studies.design import ALLOW, WORK_RULE, value_label
from stovsp.study.studies.steps import FLEET, Point, Steps

# What a setting is about, one value of it, and its being 0 or unset. "(s)" marks a plural,
# and {key} the place or type in a setting such as `rules.charger_kw.HUB`.
_SETTINGS = {
    "rules.retime": ("moving trips", "trips moved by up to {} minute(s)", "no trip moved"),
    "rules.max_vehicles": ("the fleet", "at most {} vehicle(s)", "no limit on the fleet"),
    "rules.battery_kwh": ("the battery", "a battery of {} kWh", "no battery"),
    "rules.kwh_per_km": ("the use of energy", "{} kWh a km", ""),
    "rules.reserve_kwh": ("the reserve", "a reserve of {} kWh", "no reserve"),
    "rules.overnight_kw": ("the garage's plugs", "overnight plugs of {} kW", ""),
    "rules.charger_kw.": ("the charger at {key}", "{} kW at {key}", "no charger at {key}"),
    "rules.charger_plugs.": ("the plugs at {key}", "{} plug(s) at {key}", "no plug at {key}"),
    "rules.type_vehicles.": ("{key} vehicles", "at most {} {key} vehicle(s)", "no {key} vehicle"),
    "rules.route_types.": ("the vehicle types of route {key}", "", ""),
    "operations.spares": ("spare vehicles", "{} spare vehicle(s)", "no spare vehicle"),
    "operations.swap_after": ("swapping vehicles", "swaps after {} minute(s)", "no swaps"),
    "operations.dispatch": ("the dispatcher", "the {} dispatcher", "no dispatcher"),
    "operations.dispatch_every": ("deciding more often", "a decision every {} minute(s)", ""),
    "rules.max_changes": ("changing today's blocks", "at most {} change(s)", "no limit on changes"),
    "rules.notice_minutes": ("the notice of a change", "{} minute(s) of notice", "no notice"),
    "rules.max_overrun": ("later ends", "blocks that end up to {} minute(s) late", ""),
    "days.test_tasks": ("the size of a day", "days of {} trip(s)", ""),
    "split.train": ("the days to learn from", "{} day(s) to learn from", ""),
}
_ZERO_IS_SET = ("operations.swap_after", "rules.max_changes")


def subject(steps: Steps) -> str:
    """What a sweep changes."""
    setting, foreseen = steps.setting, steps.points[0].result.cell.retrained
    if setting.startswith("stress"):
        what = "the size of delays" if setting == "stress.scale" else "disruption"
        return f"{what}, {'known in advance' if foreseen else 'as a surprise'}"
    if setting.startswith(ALLOW):
        return f"the limit on {FIGURES[steps.limit].label}"
    what = "the fleet" if setting == FLEET else _phrases(setting)[0] or _key(setting)
    return what + ", learning afresh at each step" * foreseen


def label(steps: Steps, point: Point) -> str:
    """A phrase that can follow "the plan with"."""
    setting, value = steps.setting, point.value
    if setting == FLEET and value is None:
        return "no limit on the fleet"
    if steps.limit:
        return _beyond_today(steps.limit, value)
    if setting.startswith("stress"):
        stress = point.result.cell.study.stress
        return _stress(stress.model_dump(exclude_defaults=True))
    what, some, none = _phrases(setting)
    if setting in ("rules.drop_practice", "rules.keep_practice"):
        names = ", ".join(getattr(point.result.cell.study.rules, setting[6:])).replace("_", " ")
        return f"{names or 'no practice'} {'dropped' if 'drop' in setting else 'kept'}"
    if setting.startswith(WORK_RULE):
        rule = setting.removeprefix(WORK_RULE)
        if value is None:
            return "the work rules as they are"
        return f"no rule {rule}" if value == "none" else f"the rule {rule} at {value_label(value)}"
    if setting == "operations.dispatch":
        return none if value in (None, "none") else some.format(value)
    if what and value is None and setting not in _SETTINGS:  # a table may give it
        return f"{what} as in the day's files"
    if none and (value is None or (value == 0 and setting not in _ZERO_IS_SET)):
        return none
    if some and point.amount is not None:
        return some.replace("{}", f"{value:,g}").replace("(s)", "s" * (value != 1))
    if setting.startswith("rules.route_types."):
        return f"{str(value).replace('|', ' or ')} on route {setting.split('.', 2)[2]}"
    if value in (None, {}, []):
        return f"{_key(setting)} left unset"
    return f"{_key(setting)} at {f'{value:g}' if isinstance(value, float) else value_label(value)}"


def _phrases(setting: str) -> list[str]:
    key = "".join(setting.split(".", 2)[2:])
    found = _SETTINGS.get(setting.removesuffix(key), ("", "", ""))
    return [phrase.replace("{key}", key) for phrase in found]


def _key(setting: str) -> str:
    return " ".join(setting.split(".")[1:] or [setting]).replace("_", " ")


def _beyond_today(limit: str, allowance: object) -> str:
    figure, text = FIGURES[limit], str(allowance or 0)
    noun = f"{figure.unit} in the {figure.noun}" if figure.unit else figure.noun
    if not (amount := float(text.rstrip("%"))):
        return "today's fleet" if noun == "vehicles" else f"today's {noun}"
    way = "more" if amount > 0 else "fewer"
    if abs(amount) == 1 and "%" not in text:
        return f"one {way} {noun.replace('hours', 'hour').removesuffix('s')}"
    return f"{abs(amount):g}{'%' * ('%' in text)} {way} {noun}"


def _stress(stress: Mapping[str, Any]) -> str:
    what = []
    if "scale" in stress:
        growth = stress["scale"] - 1
        what.append(f"{abs(growth):.0%} {'longer' if growth > 0 else 'shorter'} delays")
    if slow := stress.get("slow"):
        what.append(f"{abs(slow):.0%} {'slower' if slow > 0 else 'faster'} trips")
    if added := stress.get("minutes"):
        what.append(f"{abs(added):g}-minute {'longer' if added > 0 else 'shorter'} trips")
    if not what:
        return "the usual delays"
    where = [
        f"{at} {stress[k]}" for k, at in (("route", "on route"), ("place", "at")) if k in stress
    ]
    if "hours" in stress:
        first, last = (f"{int(hour)}:{round(hour % 1 * 60):02}" for hour in stress["hours"])
        where.append(f"from {first} to {last}")
    return " ".join([" and ".join(what), *where])
