"""Give a day the rules and scenarios that it takes from a model or an assumption."""

import zlib
from dataclasses import replace

import numpy as np

from stovsp.delays.assumed import draw_assumed
from stovsp.delays.fitted import DelayModel
from stovsp.errors import InputError
from stovsp.policy.model import Model
from stovsp.problem.day import Day
from stovsp.problem.scenarios import Scenarios

# Separate streams of draws, so that nothing is scored on the draws that it was planned on.
PLANNING, TRAINING, VALIDATION, SCORING = range(4)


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


def draw(day: Day, delay_model: DelayModel | None, seed: int, stream: int) -> Scenarios | None:
    """Scenarios from the day's assumption, else from the delay model, if there is either."""
    key = [seed, stream, zlib.crc32(day.tasks.start.tobytes())]
    # Own delays have a long tail, which 200 draws a task miss at a cost of about 7%.
    count = int(np.clip(3e6 // len(day.tasks), 300, 2000))
    count //= 1 if stream == PLANNING else 2
    what = "planning scenarios" if stream == PLANNING else "fresh draws"
    if day.rules.assume:
        # A feed repeats one timetable on many dates, and each must have luck of its own.
        rng = np.random.default_rng([*key, zlib.crc32(str(day.rules.date).encode())])
        return draw_assumed(day, count, rng, f"{what} of assumed delays")
    if delay_model is not None:
        return delay_model.draw(
            day, count, np.random.default_rng(key), f"{what} of the delay model"
        )
    return None


def with_scenarios(day: Day, delay_model: DelayModel | None, seed: int) -> Day:
    if day.scenarios is not None:
        return day
    return replace(day, scenarios=draw(day, delay_model, seed, PLANNING))


def prepare(day: Day, model: Model | None, seed: int) -> Day:
    return with_scenarios(inherit(day, model), model.delay_model if model else None, seed)


def scoring_scenarios(day: Day, model: Model | None, seed: int) -> Scenarios | None:
    """Outcomes; else the day's own planning scenarios; else fresh draws. Call before `prepare`."""
    delay_model = model.delay_model if model else None
    return day.outcomes or day.scenarios or draw(inherit(day, model), delay_model, seed, SCORING)
