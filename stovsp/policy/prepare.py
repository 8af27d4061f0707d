"""Give a day the rules and scenarios that it takes from a model or an assumption."""

import zlib
from dataclasses import replace

import numpy as np

from stovsp.delays.assumed import AssumedDelays
from stovsp.delays.source import DelaySource, Use
from stovsp.errors import InputError
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.stretch import added_minutes, against_longer, stretched


def inherit(day: Day, model: Model | None) -> Day:
    if model is None:
        return day
    rules = day.rules.inheriting(model.rules)
    if rules.clock != day.rules.clock:
        raise InputError(
            f"{day.name}: the model reads times on a {rules.clock} clock, and this day was not "
            "read so. Pass the model to read_day, or set the clock"
        )
    return replace(day, rules=rules)


def delay_source(day: Day, learned: DelaySource | None) -> DelaySource | None:
    """What the user assumes of a day comes before what was `learned` from history."""
    return AssumedDelays(day.rules.assume) if day.rules.assume else learned


def draw(day: Day, learned: DelaySource | None, seed: int, use: Use) -> Scenarios | None:
    """Scenarios from the day's source of delays, if it has one."""
    if (source := delay_source(day, learned)) is None:
        return None
    key = [seed, use, zlib.crc32(day.tasks.start.tobytes())]
    # A feed repeats one timetable on many dates, and each is scored on luck of its own. A delay
    # model plans and trains without the date, so that stored days give the plans that they gave.
    if day.rules.assume or (use is Use.SCORING and day.rules.date):
        key.append(zlib.crc32(str(day.rules.date).encode()))
    # Own delays have a long tail, which 200 draws a task miss at a cost of about 7%.
    count = int(np.clip(3e6 // len(day.tasks), 300, 2000))
    count //= 1 if use is Use.PLANNING else 2
    return draw_from(source, day, count, np.random.default_rng(key), use)


def draw_from(
    source: DelaySource, day: Day, count: int, rng: np.random.Generator, use: Use
) -> Scenarios:
    """A source knows the times that were published, and advice makes no trip quicker or slower."""
    if not (added := added_minutes(day.tasks)).any():
        return source.draw(day, count, rng, use)
    return against_longer(source.draw(stretched(day, -added), count, rng, use), added)


def with_scenarios(day: Day, learned: DelaySource | None, seed: int) -> Day:
    if day.scenarios is not None:
        return day
    return replace(day, scenarios=draw(day, learned, seed, Use.PLANNING))


def prepare(day: Day, model: Model | None, seed: int) -> Day:
    return with_scenarios(inherit(day, model), model.delay_model if model else None, seed)


def fresh_draws(day: Day, model: Model | None, seed: int) -> Scenarios | None:
    """Draws that no plan and no training has seen, if the day has a source of delays."""
    return draw(inherit(day, model), model.delay_model if model else None, seed, Use.SCORING)


def scoring_scenarios(day: Day, model: Model | None, seed: int) -> Scenarios | None:
    """Outcomes; else the day's own planning scenarios; else fresh draws. Call before `prepare`."""
    return day.outcomes or day.scenarios or fresh_draws(day, model, seed)
