"""Does it pay to train the morning's weights with a dispatcher in the loop?

From the trained weights, two searches of the same length go on: one as before, and one on the cost
of the day as `forecast` dispatches it. Both are then tested with that dispatcher.
"""

import logging
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from benchmarks.common import WORKERS, publish
from benchmarks.dispatch import AIRLINES, HOURS, KNOCK_ON, ratio, scores, trained
from stovsp.delays.source import Use
from stovsp.learning.risk import Risk
from stovsp.learning.space import make_space
from stovsp.learning.training import minimise
from stovsp.policy.dispatchers import dispatcher_for
from stovsp.policy.instance import DayInstance, make_instance
from stovsp.policy.training_days import training_days
from stovsp.problem.operations import Operations
from stovsp.workers.pool import Workers

FORECAST = Operations(dispatch="forecast")
CALLS, DRAWS = 2000, 8


@dataclass(frozen=True, eq=False)
class Dispatched(DayInstance):
    def cost(self, solution):
        day, dispatcher = self.day, dispatcher_for(self.day, None, FORECAST, 0)
        schedule = self.schedule(solution)
        starts, ends, dispatched = dispatcher.replay(schedule, self.scoring)
        late = np.maximum(ends - day.tasks.end[:, None], 0).sum() * day.rules.delay_cost
        on_the_day = (late + dispatcher.change_cost * dispatched.changes.sum()) / starts.shape[1]
        return (self.known[solution].sum() + on_the_day) / len(day.tasks)


def instances(airline):
    """Each day meets a few fresh draws, which unlike those of training have gate delays."""
    model, made = airline.model, []
    days = [day.with_rules(**airline.rules) for day in airline.known]
    data = training_days(days, model.training.settings)
    for number, day in enumerate(data.days):
        draws = model.delay_model.draw(day, DRAWS, np.random.default_rng(number), Use.SCORING)
        one = make_instance(day, draws, model.unit)
        made.append(one.with_features(model.names, model.unit, model.baselines.decay_minutes))
        made[-1].scale_features(model.scales)
    return made, data.scoring


def searched(model, days):
    with Workers(WORKERS).sharing(days) as run:
        risk = Risk(run, days, range(len(days)))
        space = make_space(risk, model.weights, model.box, model.step, 0, CALLS / 6)
        *_, best = minimise("cma", risk, space, model.training.lam, CALLS, np.random.default_rng(0))
    return model.with_weights(best.weights)


def main():
    logging.disable(logging.WARNING)
    tables = {}
    for name in AIRLINES:
        airline = trained(name)
        days, many_draws = instances(airline)
        ways = {
            "plain": [one.scored_on(draws) for one, draws in zip(days, many_draws, strict=True)],
            "loop": [Dispatched(*(getattr(one, f.name) for f in fields(one))) for one in days],
        }
        models = {way: searched(airline.model, own) for way, own in ways.items()}
        tables[name.title()] = pd.concat(
            scores(replace(airline, model=model), airline.tested, ["forecast"]).assign(way=way)
            for way, model in models.items()
        )
    tables["pooled"] = pd.concat(tables.values())
    rows = [
        [
            name,
            *(ratio(table, "loop", "plain", f, ".3f") for f in (KNOCK_ON, "with_changes", HOURS)),
        ]
        for name, table in tables.items()
    ]
    publish(
        "morning", ["in the loop, as a share of without", "knock-on", "with changes", "hours"], rows
    )


if __name__ == "__main__":
    main()
