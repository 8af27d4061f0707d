"""Days that repeat each other, and so tell less than their number suggests."""

import hashlib
import logging
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from stovsp.policy.model import Model
from stovsp.policy.prepare import inherit
from stovsp.problem.day import Day

log = logging.getLogger(__name__)


def distinct_days(days: Iterable[Day]) -> list[Day]:
    """Leave out each day that differs from an earlier one in nothing but its name."""
    kept: dict[Hashable, Day] = {}
    for day in days:
        if (key := _content(replace(day, name=""))) in kept:
            log.warning("%s is the same day as %s, and counts once", day.name, kept[key].name)
        kept.setdefault(key, day)
    return list(kept.values())


def planning_key(day: Day, model: Model | None) -> Hashable:
    """All that bears on a plan. A date does so only by its weekday, where a model learned that."""
    context = model.training.settings.context if model else ()
    weekday = day.rules.date.weekday() if "weekday" in context and day.rules.date else None
    columns = {k: v for k, v in day.tasks.columns.items() if k != "date" or k in context}
    # A rule that is left unset is the model's, and one that is set to its default is not.
    undated = inherit(day, model).with_rules(date=None)
    tasks = replace(day.tasks, columns=columns)
    return weekday, _content(replace(undated, name="", tasks=tasks, outcomes=None))


def content_key(day: Day) -> str:
    """Of all that a day holds but its name. It is the same in every process."""
    return hashlib.sha256(repr(_content(replace(day, name=""))).encode()).hexdigest()[:16]


def timetable_key(day: Day) -> str:
    return hashlib.sha256(day.tasks.start.tobytes() + day.tasks.end.tobytes()).hexdigest()[:16]


def _content(value: Any) -> Hashable:
    if is_dataclass(value):
        return tuple(_content(getattr(value, each.name)) for each in fields(value) if each.compare)
    if isinstance(value, Mapping):
        return tuple(sorted((repr(key), _content(each)) for key, each in value.items()))
    if isinstance(value, np.ndarray) and value.dtype != object:
        return hashlib.sha256(value.tobytes()).digest()
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)
