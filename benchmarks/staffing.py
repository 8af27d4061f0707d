"""The drivers that today's blocks and new ones need, and duties that are cut against delay.

Name `blocks`, `delay` or `breaks` to run only those.
"""

import logging
import sys
from dataclasses import replace

import numpy as np

import stovsp
from benchmarks.common import cpu_timed, publish, real_data
from benchmarks.no_worse import bus_day
from benchmarks.vilnius import ratio, route_groups
from stovsp.drivers.on_the_day import OnTheDay, run_vehicles
from stovsp.simulation.metrics import run_schedule
from stovsp.study.figures import FIGURES, NOISE, OF_DRIVERS
from stovsp.study.staffing import staffing_of

GENERIC = {"work_rules": "generic", "duty_effort": 20}
SECONDS = 600  # so that each search for blocks ends by its effort
PRICES = ((0, 0), (0.3, 0), (1, 0), (3, 0), (3, 300))  # of knock-on, and of a breach
LATE_TRIPS = 1000
LENIENT = {  # `generic`, with five minutes' grace on each length of break and each limit
    "shortest_rest": 10,
    "meal_rest": 25,
    "driving_breaks": "1x25, 2x10",
    "max_driving_without_break": 275,
    "max_without_meal": 335,
    "max_driving": 545,
    "max_work": 605,
    "max_spread": 785,
}
HEADER = [FIGURES[name].label for name in OF_DRIVERS]


def drivers(figures):
    """Each mean, with how far the cuts lie apart."""
    return [
        f"{FIGURES[name].text(figures[name])} ({FIGURES[name].text(figures[NOISE[name]])})"
        for name in OF_DRIVERS
    ]


def blocks():
    day = bus_day("Michigan")
    held = stovsp.schedule(day, rules=GENERIC | {"like_today": True}, time_limit=SECONDS)
    free = stovsp.schedule(day, rules={"no_worse": True}, time_limit=SECONDS)
    schedules = {"today": held.prepared.today, "`--no-worse`": free.schedule}
    schedules["`--like-today`"] = held.schedule
    fresh, rows = held.fresh(), []
    for label, schedule in schedules.items():
        knock_on = run_schedule(held.day.graph, schedule, fresh).figures()["knock_on_minutes"]
        rows.append([label, f"{knock_on:,.0f}", *drivers(held.staffing.figures(schedule, fresh))])
    publish("staffing", ["Michigan", "knock-on of the buses alone", *HEADER], rows)


def on_the_day(day, staffing, schedule, scenarios):
    cuts = staffing.cuts(schedule)
    running = run_vehicles(day, schedule, cuts[0].pieces, scenarios)
    return [OnTheDay(cut, running, most_checks=3000) for cut in cuts]


def chance_with_grace(days):
    rules = days[0].duties.rules.changed(LENIENT)
    lenient = [replace(day, duties=replace(day.duties, rules=rules)) for day in days]
    return np.mean([day.breaks_rules.mean() for day in lenient])


def delay():
    held = stovsp.schedule(bus_day("Michigan"), policy="current", rules=GENERIC)
    today, fresh, rows, plain = held.prepared.today, held.fresh(), [], None
    for knock_on, breach in PRICES:
        prices = {"knock_on_cost": knock_on, "breach_cost": breach}
        day = held.day.with_rules(work_rule=prices)
        staffing = staffing_of(replace(held.prepared, day=day), 0)
        seconds, cuts = cpu_timed(staffing.cuts, today)
        figures = staffing.figures(today, fresh)
        plain = plain or figures
        pay, left = (figures[n] / plain[n] for n in ("duty_pay_hours", "relief_knock_on_minutes"))
        shares = [f"{pay - 1:+.1%}", f"{1 - left:.0%}"] if rows else ["", ""]
        days = on_the_day(day, staffing, today, fresh)
        paid = np.mean([each.table("pay").sum(axis=1).mean() for each in days]) / 60
        worked = [f"{chance_with_grace(days):.1%}", f"{paid:,.1f}"]
        rows.append([knock_on, breach, *drivers(figures), *worked, *shares])
        print(rows[-1], f"{seconds / len(cuts):.0f} CPU seconds a cut", flush=True)
    header = ["`knock_on_cost`", "`breach_cost`", *HEADER, "with five minutes' grace"]
    header += ["pay on the day, hours", "more planned pay", "knock-on from reliefs removed"]
    publish("duties-against-delay", header, rows)


def most_delayed(earlier, day):
    """`day` with only the routes that had most knock-on for each trip on the `earlier` one."""
    group = route_groups(earlier)
    knock_on = run_schedule(earlier.graph, earlier.today, earlier.outcomes).knock_on[:, 0]
    trips = np.bincount(group)
    order = np.argsort(-np.bincount(group, knock_on) / trips)
    worst = order[np.cumsum(trips[order]) <= LATE_TRIPS]
    routes = set(earlier.tasks.route[np.isin(group, worst)])
    return day.without(day.tasks.ids[~np.isin(day.tasks.route, list(routes))])


def breaks():
    *earlier, test = stovsp.import_history(
        real_data() / "bus" / "vilnius-trips-performed.csv.gz",
        feed=real_data() / "gtfs" / "vilnius.zip",
        whole_timetable=True,
    ).days[2:]
    model, day = stovsp.train(earlier, method="delays"), most_delayed(earlier[-1], test)
    rules = GENERIC | {"like_today": True, "work_rule": {"knock_on_cost": 1}}
    kept, moved = (
        stovsp.schedule(day, model, rules=rules | more, time_limit=SECONDS)
        for more in ({}, {"drop_practice": ["breaks"]})
    )
    plans = {"today": replace(kept, schedule=kept.prepared.today), "`--like-today`": kept}
    plans["with `--drop-practice breaks`"] = moved
    fresh, group, rows = kept.fresh(), route_groups(day), []
    real = {}
    for label, plan in plans.items():
        days = on_the_day(day, plan.staffing, plan.schedule, day.outcomes)
        real[label] = np.mean([each.run.knock_on for each in days], axis=0)
        broken = f"{np.mean([each.breaks_rules.mean() for each in days]):.1%}"
        knock_on = run_schedule(plan.day.graph, plan.schedule, fresh).figures()["knock_on_minutes"]
        share = f"{real[label].sum():,.0f} minutes"
        share = ratio(real[label], real["today"], group) if rows else share
        figures = drivers(plan.staffing.figures(plan.schedule, fresh))
        rows.append([label, f"{knock_on:,.0f}", *figures, share, broken])
    size = f"{len(day.tasks):,} trips on {len(set(day.tasks.route))} routes"
    header = [size, "knock-on of the buses alone", *HEADER, "all knock-on on the real day"]
    publish("staffing-breaks", [*header, "duties that break a rule on it"], rows)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")  # it tells of any plan that was made again
    for part in (blocks, delay, breaks):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
