"""The delay model's forecasts of later days, beside those of designs that lack one of its parts."""

from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from unittest.mock import patch

import numpy as np

import stovsp
from benchmarks.common import cpu_timed, publish, real_data
from stovsp.delays import fitted, recency
from stovsp.delays.records import own_delays
from stovsp.delays.source import Use
from stovsp.learning.intervals import paired_difference
from stovsp.policy.planner import Planner
from stovsp.policy.prepare import with_scenarios
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.backtests.periods import Calendar, periods

AIRLINES = ("alaska", "frontier", "hawaiian")
RULES = {"min_turn": 30, "extra_vehicles": 0}
FEBRUARY = Calendar.parse({"from": date(2008, 2, 1), "until": date(2008, 2, 29)}, "benchmark")
DRAWS = 1000
OURS = "the delay model"


def designs(days):
    model = fitted.fit_delay_model(days)

    def sharing(keep, **change):
        shared = tuple(each.model_copy(update=change) for each in model.shared if keep(each))
        return model.model_copy(update={"shared": shared})

    def refitted(module, **constants):
        with patch.multiple(module, **constants):
            return fitted.fit_delay_model(days)

    return {
        OURS: model,
        "independent tasks": sharing(lambda _: False),
        "only the day is shared": sharing(lambda each: each.by == "day"),
        "all but the day is shared": sharing(lambda each: each.by != "day"),
        "shared luck has no skew": sharing(lambda _: True, skew=0),
        "overruns are not fitted apart": refitted(fitted, _OVERRUNS=0),
        "old days count in full": refitted(recency, HALF_LIVES=(1e6,)),
        "a half-life of 7 days": refitted(recency, HALF_LIVES=(7.0,)),
        "fitted to the last 14 days": fitted.fit_delay_model(days[-14:]),
        "fitted to the last 3 days": fitted.fit_delay_model(days[-3:]),
    }


def crps(draws, outcome):
    """The continuous ranked probability score along the last axis, in the outcome's units."""
    draws, count = np.sort(draws), draws.shape[-1]
    apart = draws @ (2 * np.arange(count) - count + 1) / (count * (count - 1))
    return np.abs(draws - outcome).mean(axis=-1) - apart


def forecasts(days):
    """For each design, a row a day: the scores of its knock-on and of its tasks, and the side of
    the 90% band on which it fell. All designs forecast one plan, made without the day's delays."""
    rows = defaultdict(list)
    for period in periods(days, FEBRUARY):
        models = designs(period.earlier)
        for day in period.days:
            prepared = PreparedDay(with_scenarios(replace(day), models[OURS], 0))
            plan = Planner("expected-delay", None)(prepared, [0])[0].schedule

            def knock_on(scenarios, graph=prepared.day.graph, plan=plan):
                return run_schedule(graph, plan, scenarios).by_scenario()["knock_on_minutes"]

            outcome, (task, own) = knock_on(day.outcomes), own_delays(day)
            for name, model in models.items():
                rng = np.random.default_rng(day.rules.date.toordinal())
                drawn = model.draw(day, DRAWS, rng, Use.SCORING)
                totals = knock_on(drawn)
                side = np.searchsorted(np.percentile(totals, [5, 95]), outcome[0]) - 1
                by_task = crps(drawn.run_delay[task], own[:, None]).mean()
                rows[name].append([crps(totals, outcome), by_task, side])
    return {name: np.array(each).T for name, each in rows.items()}


def band(sides):
    return f"{np.mean(sides == 0):.0%} ({(sides > 0).sum()} above, {(sides < 0).sum()} below)"


def against_ours(found, name, score):
    """Each airline counts alike. Days are averaged over them, as one storm can reach them all."""
    theirs, ours = (
        np.mean([each[n][score] / each[OURS][score].mean() for each in found.values()], axis=0)
        for n in (name, OURS)
    )
    change = paired_difference(theirs, ours, serial=True).scaled(100)
    return "" if name == OURS else f"{change.mean:+.1f}% ({change.interval('+.1f')})"


def publish_fit_times(days):
    """Longer histories are these days over again, under earlier dates."""
    rows, last = [], days[-1].rules.date
    for count in (36, 365, 3650):
        history = [
            replace(day, rules=day.rules.model_copy(update={"date": last - timedelta(age)}))
            for age, day in zip(range(count), np.resize(days, count), strict=True)
        ]
        seconds, model = cpu_timed(fitted.fit_delay_model, history)
        rows.append([f"{count:,}", len(model.days), f"{model.observations:,}", f"{seconds:.2f} s"])
    publish("delay_model-time", ["days given", "days used", "records", "CPU time"], rows)


def main():
    history = {}
    for airline in AIRLINES:
        days = stovsp.import_history(
            real_data() / "flights-2008" / f"{airline}.csv.gz", rules=RULES
        )
        history[airline] = [day for day in days.days if day.rules.date <= FEBRUARY.until]
    found = {airline: forecasts(days) for airline, days in history.items()}
    rows = [
        [name, against_ours(found, name, 0), against_ours(found, name, 1)]
        + [band(each[name][2]) for each in found.values()]
        for name in found[AIRLINES[0]]
    ]
    scores = ["score of a day's knock-on", "score of a task's delay"]
    publish("delay_model", ["design", *scores, *(f"in the band, {a}" for a in AIRLINES)], rows)
    publish_fit_times(history["alaska"])


if __name__ == "__main__":
    main()
