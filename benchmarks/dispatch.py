"""Dispatchers on three airlines in 2008: trained on January and February, tested on the rest."""

import datetime
import logging
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

import stovsp
from benchmarks.common import ROOT, WORKERS, publish, real_data
from stovsp.delays.fitted import fit_delay_model
from stovsp.dispatch.dispatcher import DayDispatcher
from stovsp.dispatch.outlook import RUN, START, no_draws
from stovsp.dispatch.pricing import Moment, Weights
from stovsp.dispatch.replanning.search import search
from stovsp.learning.intervals import serial_estimate
from stovsp.policy.model import Model
from stovsp.problem.schedule import NONE, Schedule
from stovsp.study.store import Store
from stovsp.workers.pool import Workers

AIRLINES = ("alaska", "frontier", "hawaiian")
TEST_FROM = datetime.date(2008, 3, 1)
HOUR_COSTS = (0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30)
SWAP_AFTER = (0, 5, 10, 20)
MOST_HOURS = 1.005  # of those flown, on the training days
KNOCK_ON, HOURS = "knock_on_minutes", "paid_hours"
FLOWN, EAGER = "as flown", " at half the price"
RIVALS = ("forecast", "scenarios", "hindsight")


@dataclass(frozen=True)
class Airline:
    """All but the `tested` days' outcomes is settled on the `known` days."""

    known: list
    tested: list
    model: Model
    rules: dict
    swap_after: float = 0


def history(name, min_turn=30):
    """The days of January and February, and the rest."""
    folder = real_data() / "flights-2008"
    rules = {"min_turn": min_turn, "extra_vehicles": 0}
    days = stovsp.import_history(folder / f"{name}.csv.gz", rules=rules, types=folder / "types.csv")
    known = [day for day in days.days if day.rules.date < TEST_FROM]
    return known, days.days[len(known) :]


@cache
def trained(name):
    known, tested = history(name)

    def train():
        return stovsp.train(known, rules={"hour_cost": 4}, dispatch="learned", workers=WORKERS)

    model = Store(ROOT / "out" / "dispatch").kept(name, [], Model, train)
    return settled(Airline(known, tested, model, {}))


def settled(airline):
    """With the lowest price on hours that holds them to those flown, and the best `swap_after`."""
    some = airline.known[::3]

    def priced(price):
        return replace(airline, rules=airline.rules | {"hour_cost": price})

    def holds(price):
        hours = scores(priced(price), some, [FLOWN, "forecast"]).groupby("way")[HOURS].sum()
        return hours["forecast"] <= MOST_HOURS * hours[FLOWN]

    airline = priced(HOUR_COSTS[bisect_left(HOUR_COSTS[:-1], True, key=holds)])
    tried = [scores(replace(airline, swap_after=t), some, ["swap_after"]) for t in SWAP_AFTER]
    best = np.argmin([each["with_changes"].sum() for each in tried])
    return replace(airline, swap_after=SWAP_AFTER[best])


def scores(airline, days, ways):
    """A row for each day and way of running it."""
    with Workers(WORKERS).sharing((airline, days, ways)) as run:
        table = pd.DataFrame([row for rows in run(_score, range(len(days))) for row in rows])
    return table.assign(with_changes=table[KNOCK_ON] + 10 * table["changes"])


def _score(shared, number):
    airline, days, ways = shared
    day, model = days[number].with_rules(**airline.rules), airline.model
    plan = cache(lambda policy: stovsp.schedule(day, model, policy).schedule)
    rows = []
    for way in ways:
        policy, _, how = way.removesuffix(EAGER).rpartition(" + ")
        schedule = day.current if FLOWN in way else plan(policy or "learned")
        operations = {"dispatch": how} if how in ("forecast", "scenarios", "learned") else {}
        operations |= {"swap_after": airline.swap_after} if how == "swap_after" else {}
        run = with_hindsight(day, schedule) if how == "hindsight" else schedule
        rules = {"change_cost": 10} if way.endswith(EAGER) else {}
        figures = stovsp.evaluate(day, run, model, rules=rules, operations=operations).figures
        # A swap changes two connections, or one where the other aircraft's day was over.
        changes = figures.get("changes", 2 * figures.get("swaps", 0))
        changes += (run.preceding != schedule.preceding).sum()
        connections = (schedule.following != NONE).sum()
        about = {"date": day.name, "way": way, "changes": changes, "connections": connections}
        rows.append(figures | about)
    return rows


def with_hindsight(day, schedule):
    """The search of `replan`, before the day begins, told every delay that is to come."""
    room = DayDispatcher(day, no_draws(day), Weights(forecast=1.0), 15.0).morning(schedule)
    room.outlook.draws[START, :, 0] = day.outcomes.start_delay[:, 0]
    room.outlook.draws[RUN, :, 0] = day.outcomes.run_delay[:, 0]
    room.work.tasks["turn"] += day.outcomes.turn_delay[:, 0]
    board = search(room, Moment(-np.inf, np.inf, room.work.change)).board
    return Schedule(schedule.task_ids, board.nodes["after"][: board.tasks].copy())


def ratio(table, way, rival, figure=KNOCK_ON, form=".2f"):
    """Of the sums over dates. The interval allows for runs of bad days."""
    by_date = table.pivot_table(figure, "date", "way", "sum")
    share = by_date[way].sum() / by_date[rival].sum()
    error = serial_estimate((by_date[way] - share * by_date[rival]) / by_date[rival].mean())
    return f"{share:{form}} ({share + error.low:{form}} to {share + error.high:{form}})"


def publish_ways(name, tables, labels):
    pooled = pd.concat(tables.values())
    sums, days = pooled.groupby("way").sum(numeric_only=True), pooled["date"].nunique()
    minutes = [t[t["way"] == FLOWN][KNOCK_ON].sum() / days for t in (*tables.values(), pooled)]
    rows = [["as flown, minutes a day", *(f"{each:,.0f}" for each in minutes), "", ""]]
    for way, label in labels.items():
        own = sums.loc[way]
        changed = f"{own['changes'] / days:.1f} ({own['changes'] / own['connections']:.1%})"
        hours = "" if way == "swap_after" else f"{own[HOURS] / sums.loc[FLOWN, HOURS] - 1:+.1%}"
        shares = [ratio(table, way, FLOWN) for table in (*tables.values(), pooled)]
        rows.append([label, *shares, changed, hours])
    header = ["share of the flown knock-on", *map(str.title, tables), "pooled"]
    publish(name, [*header, "connections changed a day", "hours"], rows)


def publish_costs(tables):
    rows = []
    for name, table in (tables | {"pooled": pd.concat(tables.values())}).items():
        own = table[table["way"] == "learned"].set_index("date")
        flown = table[table["way"] == FLOWN].set_index("date")
        worse = (own.groupby("date")[KNOCK_ON].sum() > flown.groupby("date")[KNOCK_ON].sum()).sum()
        rows.append(
            [
                name.title(),
                *(ratio(table, "learned", r, "with_changes", ".3f") for r in RIVALS),
                f"{own['changes'].sum() / own['connections'].sum():.1%}",
                f"{own[HOURS].sum() / flown[HOURS].sum() - 1:+.1%}",
                f"{own['delay_minutes'].sum() / flown['delay_minutes'].sum() - 1:+.1%}",
                f"{own['deadhead_minutes'].mean() - flown['deadhead_minutes'].mean():+.0f}",
                f"{(own['vehicles'] > flown['vehicles']).sum()}",
                f"{worse} of {own.index.nunique()}",
            ]
        )
    header = [
        "learned",
        "knock-on and changes, of forecast's",
        "of scenarios'",
        "of the search that knows the day",
        "connections changed",
    ]
    header += ["hours", "all minutes late", "ferry minutes an airline's day"]
    publish("dispatch-costs", [*header, "days with more aircraft", "days with more knock-on"], rows)


def cautious(name):
    """45-minute turns and an hour's notice. The weights stay, and the delays are fitted anew."""
    known, tested = history(name, min_turn=45)
    model = trained(name).model.model_copy(update={"delay_model": fit_delay_model(known)})
    return settled(Airline(known, tested, model, {"notice_minutes": 60}))


def main():
    logging.disable(logging.WARNING)
    labels = {
        "alone": "the morning's plan alone",
        "swap_after": "with `swap_after`",
        "forecast": "with `forecast`",
        "scenarios": "with `scenarios`",
        "learned": "with `learned`",
        f"learned{EAGER}": "the same, where a change costs five minutes",
        "hindsight": "with a search that knows the whole day",
        "deterministic + alone": "a plan that ignores delay, alone",
        "deterministic + learned": "the same, with `learned`",
        f"{FLOWN} + learned": "the flown rotations, with `learned`",
    }
    tables = {a: scores(trained(a), trained(a).tested, [FLOWN, *labels]) for a in AIRLINES}
    print({a: (trained(a).rules, trained(a).swap_after) for a in AIRLINES})
    publish_ways("dispatch", tables, labels)
    publish_costs(tables)
    labels = {way: labels[way] for way in ("alone", "learned")}
    airlines = {name: cautious(name) for name in AIRLINES}
    tables = {name: scores(a, a.tested, [FLOWN, *labels]) for name, a in airlines.items()}
    publish_ways("dispatch-cautious", tables, labels)


if __name__ == "__main__":
    main()
