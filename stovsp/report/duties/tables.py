"""The figures of a day's duties, of each one, and the rules that they break."""

from collections import Counter

import numpy as np
import pandas as pd

from stovsp.drivers.breaches import breach_words
from stovsp.drivers.duties import Duties
from stovsp.drivers.on_the_day import OnTheDay
from stovsp.learning.intervals import Estimate, estimate
from stovsp.problem.timetable import clock_text

_MINUTES = ("pay", "work", "driving", "spread", "overtime", "unpaid_rest", "rides")
_COUNTS = ("vehicle_changes", "splits")


def figures(duties: Duties) -> dict[str, float]:
    """`guarantee_hours` are paid and not worked, in duties that are short of the guarantee."""
    least = duties.rules.guaranteed_pay
    return {
        "duties": len(duties),
        "cost": duties.total("cost"),
        **{f"{name.removesuffix('s')}_hours": duties.total(name) / 60 for name in _MINUTES},
        "guarantee_hours": sum(max(least - d.work, 0) for d in duties.by_name.values()) / 60,
        **{name: int(duties.total(name)) for name in _COUNTS},
    }


def by_duty(duties: Duties) -> pd.DataFrame:
    pieces, tasks = duties.pieces, duties.pieces.tasks
    return pd.DataFrame(
        {
            "duty": name,
            "sign_on": clock_text(duty.start + tasks.start_offset[duty.pieces[0]]),
            "sign_off": clock_text(duty.end + tasks.end_offset[duty.pieces[-1]]),
            "tasks": len(duty.pieces),
            "vehicles": ", ".join(dict.fromkeys(pieces.vehicle[list(duty.pieces)])),
            **{f"{n.removesuffix('s')}_minutes": round(getattr(duty, n), 2) for n in _MINUTES},
            **{n: int(getattr(duty, n)) for n in _COUNTS},
            "cost": round(duty.cost, 2),
        }
        for name, duty in duties.by_name.items()
    )


def estimates_on_the_day(day: OnTheDay | None) -> dict[str, Estimate]:
    """`knock_on_minutes` is the whole day's, and so includes that from reliefs."""
    if day is None:
        return {}
    by_scenario = {
        "knock_on_minutes": day.run.knock_on.sum(axis=0),
        "relief_knock_on_minutes": day.relief_knock_on,
        "pay_hours_on_the_day": day.table("pay").sum(axis=1) / 60,
        "overtime_hours_on_the_day": day.table("overtime").sum(axis=1) / 60,
        "breach_chance": day.breaks_rules.mean(axis=1),
    }
    return {name: estimate(values) for name, values in by_scenario.items()}


def figures_on_the_day(day: OnTheDay | None) -> dict[str, float]:
    return {name: each.mean for name, each in estimates_on_the_day(day).items()}


def by_duty_on_the_day(day: OnTheDay) -> pd.DataFrame:
    counts = [
        Counter(rule for rules in own for rule in sorted(rules))
        for own in zip(*day.broken, strict=True)
    ]
    return pd.DataFrame(
        {
            "duty": list(day.duties.by_name),
            "pay_minutes_on_the_day": day.table("pay").mean(axis=0).round(2),
            "overtime_minutes_on_the_day": day.table("overtime").mean(axis=0).round(2),
            "breach_chance": np.round(day.breaks_rules.mean(axis=0), 3),
            "likeliest_breach": [max(each, key=each.__getitem__, default="") for each in counts],
        }
    )


def breaches(duties: Duties) -> pd.DataFrame:
    pieces = duties.pieces
    rows = [
        (name, breach.rule, f"duty {name} has {breach_words(pieces, breach)}")
        for name, duty in duties.by_name.items()
        for breach in duty.breaches
    ]
    rows += [
        ("", "uncovered", f"task {t} has no driver") for t in pieces.tasks.ids[duties.uncovered]
    ]
    return pd.DataFrame(rows, columns=["duty", "rule", "breach"])
