"""A sweep's steps in words that need no knowledge of the study file."""

import json
from collections.abc import Mapping
from typing import Any

from stovsp.learning.intervals import Estimate
from stovsp.problem.rules import HELD
from stovsp.study.contrast import DELAY_FIGURES
from stovsp.study.figures import FIGURES, changes, moved_in_words, worsened
from stovsp.study.studies.design import ALLOW
from stovsp.study.studies.steps import FLEET, KNOCK_ON, Point, Steps

UNSURE = "too wide to be sure"
_JUDGED = (*DELAY_FIGURES, *HELD, "cancellations", "reserve_chance", "charging_delay_minutes")
_WELCOME = ("vehicles", "on_time_share", "cancellations", "reserve_chance")
# What a setting is about, one value of it, and its being 0 or unset. "(s)" marks a plural,
# and {key} the place or type in a setting such as `rules.charger_kw.HUB`.
_SETTINGS = {
    "rules.retime": ("moving trips", "trips moved by up to {} minute(s)", "no trip moved"),
    "rules.max_vehicles": ("the fleet", "at most {} vehicle(s)", "no limit on the fleet"),
    "rules.battery_kwh": ("the battery", "a battery of {} kWh", "no battery"),
    "rules.kwh_per_km": ("the use of energy", "{} kWh a km", ""),
    "rules.reserve_kwh": ("the reserve", "a reserve of {} kWh", "no reserve"),
    "rules.charger_kw.": ("the charger at {key}", "{} kW at {key}", "no charger at {key}"),
    "rules.charger_plugs.": ("the plugs at {key}", "{} plug(s) at {key}", "no plug at {key}"),
    "rules.type_vehicles.": ("{key} vehicles", "at most {} {key} vehicle(s)", "no {key} vehicle"),
    "operations.spares": ("spare vehicles", "{} spare vehicle(s)", "no spare vehicle"),
    "operations.swap_after": ("swapping vehicles", "swaps after {} minute(s)", "no swaps"),
    "days.test_tasks": ("the size of a day", "days of {} trip(s)", ""),
    "split.train": ("the days to learn from", "{} day(s) to learn from", ""),
}


def value_label(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {value_label(each)}" for key, each in value.items())
    return value if isinstance(value, str) else json.dumps(value, default=str)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def subject(steps: Steps) -> str:
    """What a sweep changes."""
    setting, foreseen = steps.setting, steps.points[0].result.cell.retrained
    if setting.startswith("stress"):
        what = "the size of delays" if setting == "stress.scale" else "disruption"
        return f"{what}, {'known in advance' if foreseen else 'as a surprise'}"
    if setting.startswith(ALLOW):
        return f"the limit on {FIGURES[setting.removeprefix(ALLOW)][0]}"
    what = "the fleet" if setting == FLEET else _phrases(setting)[0] or _key(setting)
    return what + ", learning afresh at each step" * foreseen


def label(steps: Steps, point: Point) -> str:
    """A phrase that can follow "the plan with"."""
    setting, value = steps.setting, point.value
    if setting == FLEET or setting.startswith(ALLOW):
        return _beyond_today(setting, point)
    if setting.startswith("stress"):
        stress = point.result.cell.study.stress
        return _stress(stress.model_dump(exclude_defaults=True))
    what, some, none = _phrases(setting)
    if what and value is None and setting not in _SETTINGS:  # a table may give it
        return f"{what} as in the day's files"
    if none and (value is None or (value == 0 and setting != "operations.swap_after")):
        return none
    if some and point.amount is not None:
        return some.replace("{}", f"{value:,g}").replace("(s)", "s" * (value != 1))
    if value in (None, {}, []):
        return f"{_key(setting)} left unset"
    return f"{_key(setting)} at {f'{value:g}' if isinstance(value, float) else value_label(value)}"


def negligible(saved: Estimate) -> bool:
    """It would be written as 0.0, and even its interval reaches no whole minute."""
    return abs(saved.mean) < 0.05 and abs(saved.high or 0) < 0.5


def minutes(saved: Estimate) -> str:
    """For a table, whose text says what the minutes are of."""
    if negligible(saved):
        return "No change"
    size, form = _size(saved)
    doubt = size.interval(form) + f", {UNSURE}" * (size.low is not None and not size.sign)
    return f"{'Saves' if saved.mean >= 0 else 'Adds'} {size.mean:{form}} minutes ({doubt})"


def would_save(saved: Estimate) -> str:
    if negligible(saved):
        return "would make no difference to knock-on delay"
    size, form = _size(saved)
    amount = f"{'save' if saved.mean >= 0 else 'add'} {size.mean:{form}}"
    return f"would {amount} minutes of knock-on delay a day ({sureness(size, form)})"


def sureness(size: Estimate, form: str, unit: str = "") -> str:
    if size.low is None:
        return "too few different days for an interval"
    return f"95% interval {size.interval(form)}{unit}" + f", {UNSURE}" * (not size.sign)


def cost_change(percent: Estimate) -> str:
    """`percent` is below 0 for a fall."""
    size = percent.scaled(-1 if percent.mean < 0 else 1)
    form = "z.1f" if size.mean >= 1 else "z.2f"
    way = "less" if percent.mean <= 0 else "more"
    return f"{size.mean:{form}}% {way} ({sureness(size, form, '%')})"


def worse_figures(before: Mapping[str, float], after: Mapping[str, float], *but: str) -> str:
    names = [name for name in _JUDGED if name in before and name in after and name not in but]
    return changes(worsened(names, before, after), before, after)


def side_effects(steps: Steps, point: Point, other: Point) -> str:
    """All but knock-on that changes between two plans. What a step buys more of is no fault."""
    before, after = other.means, point.means
    if before == after:
        return ""
    bought = "vehicles" if steps.setting == FLEET else steps.setting.removeprefix(ALLOW)
    welcome = [name for name in _WELCOME if name in before and name in after and name != bought]
    better = changes(worsened(welcome, after, before), before, after)
    worse = worse_figures(before, after, KNOCK_ON, bought)
    lines = [f"Better: {better}." * bool(better), f"Worse: {worse}." * bool(worse)]
    lines.append(moved_in_words(after))
    if _priced(steps) and (fall := point.saves(other, "cost_per_task")).mean:
        percent = fall.scaled(-100 / (before["cost_per_task"] or 1))
        what = "cost of each trip" if steps.setting.startswith("days") else "total cost"
        lines.append(f"The {what} is {cost_change(percent)}.")
    elif not worse and not lines[-1]:
        lines.append("No other figure gets worse.")
    return " ".join(filter(None, lines))


def _priced(steps: Steps) -> bool:
    """Cost says nothing where the thing that is swept has no price, or limits rule instead."""
    held = steps.points[0].result.cell.study.rules.holds_today
    return not (held or steps.setting.startswith((FLEET, "stress", "rules.retime")))


def _size(saved: Estimate) -> tuple[Estimate, str]:
    size = saved.scaled(1 if saved.mean >= 0 else -1)
    return size, "z,.0f" if size.mean >= 20 else "z.1f"


def _phrases(setting: str) -> list[str]:
    key = "".join(setting.split(".", 2)[2:])
    found = _SETTINGS.get(setting.removesuffix(key), ("", "", ""))
    return [phrase.replace("{key}", key) for phrase in found]


def _key(setting: str) -> str:
    return " ".join(setting.split(".")[1:] or [setting]).replace("_", " ")


def _beyond_today(setting: str, point: Point) -> str:
    noun = "vehicles" if setting == FLEET else FIGURES[setting.removeprefix(ALLOW)][0]
    noun = noun.replace("longest block, hours", "hours in the longest block")
    if point.value is None and setting == FLEET:
        return "no limit on the fleet"
    text = str(point.value or 0)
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
