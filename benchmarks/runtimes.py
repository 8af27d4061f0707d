"""Advice on running times from earlier days of real records, checked on later ones."""

import math
from datetime import date

import stovsp
from benchmarks.backtest import AIRLINES, RULES
from benchmarks.common import publish, real_data
from stovsp.study.runtimes.check import later_trips, share
from stovsp.study.runtimes.trips import PATTERN

FEBRUARY, MARCH = date(2008, 2, 1), date(2008, 3, 1)


def reviews():
    for airline in AIRLINES:
        days = stovsp.import_history(
            real_data() / "flights-2008" / f"{airline}.csv.gz", rules=RULES
        )
        winter = [day for day in days.days if day.rules.date < MARCH]
        yield airline, stovsp.runtimes(winter, check_from=FEBRUARY).review
    buses = stovsp.import_history(real_data() / "bus" / "capmetro-trips-performed.csv.gz")
    yield "capmetro", stovsp.runtimes(buses.days).review


def check_rows(name, review):
    check, target = review.check, review.target
    trips = review.trips.drop(columns=["running_time", "recovery"])
    earlier = trips[trips["date"] < check.start].dropna(subset="ran")
    later = later_trips(trips, target, check.start).dropna(subset="running_time")
    flat = math.ceil(target.within(earlier["ran"] - earlier["timetabled"]) - target.minutes)
    label = f"{name}: {len(later):,} of {check.observed:,} trips, on {check.days} days"
    for times, minutes in {
        "today": later["timetabled"],
        "advised": later["running_time"],
        f"flat, {flat:+} min": later["timetabled"] + flat,
    }.items():
        late = (later["ran"] - minutes).round(6)
        met = share(late <= target.minutes, later["date"]).scaled(100)
        on_time, early = f"{met.mean:.1f}% ({met.interval('.1f')})", (late < -target.minutes).mean()
        groups = (late <= target.minutes).groupby([later[name] for name in PATTERN])
        poor = groups.mean()[groups.size() >= target.fewest] < 0.8
        cells = f"{early:.1%}", f"{minutes.mean():.1f}", f"{poor.sum()} of {len(poor)}"
        yield [label * (times == "today"), times, on_time, *cells]


def main():
    found = dict(reviews())
    rows = [row for name, review in found.items() for row in check_rows(name, review)]
    header = [
        "later trips",
        "times",
        "on time",
        "early",
        "mean minutes",
        "groups under 80% on time",
    ]
    publish("runtimes-check", header, rows)
    rows = []
    for name, review in found.items():
        cost = review.cost
        needs = cost.operated, cost.today, cost.running, cost.both
        rows.append([name, cost.day, *(f"{n.vehicles}; {n.paid_hours:,.0f} h" for n in needs)])
    header = ["", "day", "as operated", "re-blocked", "with advised running times", "and layovers"]
    publish("runtimes-cost", header, rows)


if __name__ == "__main__":
    main()
