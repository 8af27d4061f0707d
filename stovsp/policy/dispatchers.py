"""The three dispatchers. Each is some weights on the same features, and what it believes."""

import logging
import zlib

import numpy as np

from stovsp.delays.assumed import shared_share
from stovsp.delays.fitted import DelayModel
from stovsp.delays.shared import Shared
from stovsp.delays.source import Use
from stovsp.dispatch.dispatcher import DayDispatcher
from stovsp.dispatch.outlook import Beliefs, make_beliefs, no_draws
from stovsp.dispatch.pricing import Weights
from stovsp.errors import InputError
from stovsp.policy.model import Model
from stovsp.policy.prepare import delay_source, draw_from
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.operations import Dispatch, Operations

log = logging.getLogger(__name__)

# Untuned, each waits as long as it can.
BASELINES: dict[Dispatch, Weights] = {
    "forecast": Weights(forecast=1.0, early_change=100.0),
    "scenarios": Weights(expected=1.0, early_change=100.0),
}
_DRAWS = 200  # from which each task's range of delays is read


def weights_of(name: Dispatch, model: Model | None) -> Weights:
    fitted = model.dispatchers.weights if model and model.dispatchers else {}
    if name in fitted:
        return Weights(**fitted[name])
    if name == "learned":
        raise InputError(
            "the dispatcher 'learned' needs a model from `stovsp train DAYS --dispatch learned`"
        )
    return BASELINES[name]


def beliefs_of(day: Day, name: Dispatch, learned: DelayModel | None, seed: int) -> Beliefs:
    """From the day's own planning scenarios, else its assumptions, else the delay model."""
    if name == "forecast":
        return no_draws(day)
    source = delay_source(day, learned)
    if source is None or (day.scenarios and not day.scenarios.source.drawn):
        return make_beliefs(day, planning_scenarios(day, f"the dispatcher {name!r}"), (), ())
    rng = np.random.default_rng([seed, zlib.crc32(day.tasks.start.tobytes())])
    scenarios = draw_from(source, day, _DRAWS, rng, Use.PLANNING)
    if isinstance(source, DelayModel):
        return make_beliefs(day, scenarios, source.shared or (), source.en_route or ())
    share = shared_share(day)
    return make_beliefs(day, scenarios, [Shared(by="day", share=share)] if share else (), ())


def dispatcher_for(
    day: Day, model: Model | None, operations: Operations, seed: int
) -> DayDispatcher | None:
    """None unless the operations ask for one. `day` has the rules that it inherits."""
    if (name := operations.dispatch) is None:
        return None
    weights, fitted = weights_of(name, model), model.dispatchers if model else None
    if fitted and fitted.every != operations.dispatch_every:
        log.warning("the model's dispatchers were fitted with dispatch_every = %g", fitted.every)
    beliefs = beliefs_of(day, name, model.delay_model if model else None, seed)
    return DayDispatcher(day, beliefs, weights, float(operations.dispatch_every))
