"""Advice on running times from earlier days of real records, checked on later ones."""

from datetime import date

import numpy as np

import stovsp
from benchmarks.backtest import AIRLINES, RULES
from benchmarks.common import publish, real_data
from stovsp.report.runtimes.fitted import spent_table
from stovsp.report.words import with_interval
from stovsp.study.runtimes.check import share
from stovsp.study.runtimes.fitting import Aim, fit
from stovsp.study.runtimes.forecast import Window
from stovsp.study.runtimes.trial import arrivals, fitted_trips, route_groups

MONDAY, WEDNESDAY, MARCH = date(2026, 8, 17), date(2026, 8, 19), date(2008, 3, 1)
STRICT = Window(early=1, late=5)


def vilnius():
    days = stovsp.import_history(
        real_data() / "bus" / "vilnius-trips-performed.csv.gz",
        feed=real_data() / "gtfs" / "vilnius.zip",
        whole_timetable=True,
    ).days
    days = [day for day in days if MONDAY <= day.rules.date <= WEDNESDAY]
    review = stovsp.runtimes(days, check_from=WEDNESDAY).review
    trips, aim = review.trips, review.aim
    later = fitted_trips(days, trips, aim, WEDNESDAY)
    change, length = later["change"], later["timetabled"]

    def advised(aim):
        return fitted_trips(days, trips, aim, WEDNESDAY)["change"]

    half = advised(Aim(aim.window, change.sum() // 2))
    changes = {
        "today": 0 * change,
        "advised": change,
        "flat, the same total": 0 * change + change.mean(),
        "the same total, in proportion to running time": length * change.sum() / length.sum(),
        "advised, with `--add-minutes` at half that total": half,
        "flat, that half": 0 * change + half.mean(),
        "advised, with `--early-minutes 1`": advised(Aim(STRICT)),
    }
    seen = later.dropna(subset="ran")
    groups = route_groups(seen)
    scores = {n: arrivals(seen["arrived"], c[seen.index], aim.window) for n, c in changes.items()}
    rows = []
    for name, score in scores.items():
        lead = share(scores["advised"]["on_time"] - score["on_time"], groups, -1).scaled(100)
        strict = arrivals(seen["arrived"], changes[name][seen.index], STRICT)["on_time"]
        rows.append(
            [
                name,
                f"{changes[name].sum() / 60:+z.0f}",
                *(f"{score[figure].mean():.1%}" for figure in ("on_time", "late", "early")),
                "" if name == "advised" else with_interval(lead, "+.1f"),
                f"{strict.mean():.1%}",
            ]
        )
    corner = f"{len(seen):,} observed trips, in {groups.nunique()} groups of routes"
    header = [corner, "hours added", "on time", "late", "early", "the advice leads by, points"]
    publish("runtimes-vilnius", [*header, "1 early to 5 late"], rows)
    fitted = fit(days[-1], trips[trips["date"] < WEDNESDAY], aim)
    publish("runtimes-spent", *spent_table(fitted))
    held = np.count_nonzero(fitted.change != fitted.wanted)
    print(f"{np.count_nonzero(fitted.change):,} trips change, and the limits hold back {held:,}")


def trial_row(name, trial):
    today, flat, advised = (trial.means[times] for times in ("today", "flat", "advised"))
    leads = (trial.differences[rival]["on_time"].scaled(100) for rival in ("today", "flat"))
    return [
        f"{name}, {trial.days} days",
        f"{trial.added:+z.1f}",
        " / ".join(f"{each['on_time']:.1%}" for each in (today, flat, advised)),
        *(with_interval(lead, "+.1f") for lead in leads),
        *(f"{today[figure]:.1%} → {advised[figure]:.1%}" for figure in ("late", "early")),
    ]


def capmetro():
    days = stovsp.import_history(real_data() / "bus" / "capmetro-trips-performed.csv.gz").days
    return trial_row("capmetro", stovsp.runtimes(days).review.trial)


def airline(name):
    records = real_data() / "flights-2008" / f"{name}.csv.gz"
    days = stovsp.import_history(records, rules=RULES).days
    review = stovsp.runtimes(days, check_from=MARCH).review
    check, cost = review.check.shares, review.cost
    needed = [
        name,
        *(f"{check[n].today.mean:.1%} → {check[n].advised.mean:.1%}" for n in ("on_time", "early")),
        *(needs.vehicles for needs in (cost.today, cost.running, cost.both)),
    ]
    return trial_row(name, review.trial), needed


def main():
    vilnius()
    fitted, needed = zip(*map(airline, AIRLINES), strict=True)
    header = ["", "minutes added to a trip", "on time: today / flat / advised"]
    leads = ["lead over today, points", "over flat"]
    publish("runtimes-flights", [*header, *leads, "late", "early"], [*fitted, capmetro()])
    header = ["", "not late", "early", "aircraft, re-blocked", "with needed running times"]
    publish("runtimes-needed", [*header, "and layovers"], needed)


if __name__ == "__main__":
    main()
