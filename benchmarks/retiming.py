"""Retiming on real flights and on bus feeds. The flights use the models of `backtest`."""

import json
import sys
import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import stovsp
from benchmarks.backtest import AIRLINES, ALL, RULES, change
from benchmarks.common import ROOT, WORKERS, percent_change, publish, real_data
from benchmarks.no_worse import ASSUME, bus_day, clocked, share
from benchmarks.scale import command, enlarged
from stovsp.problem.rules import MOVED
from stovsp.problem.scenarios import Kind
from stovsp.study.backtests.results import KNOCK_ON, Results, pooled

WAYS = {
    "a shift for each day": ({"daily_shifts": True}, ["learned", "even"]),
    "one shift for the season": ({}, ["learned", "even"]),
    "each day, no aircraft's day longer": (
        {"daily_shifts": True, "stretch_blocks": False},
        ["learned", "current"],
    ),
}


def history(airline):
    path = real_data() / "flights-2008" / f"{airline}.csv.gz"
    return stovsp.import_history(path, rules=RULES).days


def backtests(airline):
    """For each way, its results beside the baselines of the back-test with no retiming."""
    done = ROOT.glob(f"out/backtest/{airline}-*/results.csv")
    table, days = max(done, key=lambda path: path.stat().st_mtime), history(airline)
    models = {
        m.training.last_date: m for m in map(stovsp.read_model, table.parent.glob("models/*"))
    }
    fixed, found = pd.read_csv(table).query("policy != 'learned'"), {}
    for way, (rules, policies) in WAYS.items():
        with (
            patch(
                "stovsp.study.backtests.walk.train", lambda days, *_: models[days[-1].rules.date]
            ),
            tempfile.TemporaryDirectory() as out,
        ):
            results = stovsp.backtest(
                days, fixed["date"].min(), out, until=fixed["date"].max(), policies=policies,
                rules={"retime": 10} | rules, workers=WORKERS,
            ).results  # fmt: skip
        ours = results.query("policy != 'current'").replace({"policy": {"even": "evenly"}})
        found[way] = pd.concat([ours, fixed], ignore_index=True).fillna(dict.fromkeys(MOVED, 0))
    return found


def flights():
    tables, rows = {airline: backtests(airline) for airline in AIRLINES}, []
    for way in WAYS:
        each = {airline: tables[airline][way] for airline in AIRLINES}
        for name, results in [*((a, Results(t)) for a, t in each.items()), (ALL, pooled(each))]:
            means, best = results.sections[Kind.REPLAY].means, results.best_baseline(Kind.REPLAY)
            ours, cross = means["learned"], results.best_baseline(Kind.CROSS_REPLAY)
            rows.append(
                [
                    way,
                    name,
                    change(results, Kind.REPLAY, best),
                    change(results, Kind.CROSS_REPLAY, cross),
                    change(results, Kind.REPLAY, "evenly"),
                    f"{ours['tasks_moved']:,.0f}",
                    f"{ours['minutes_moved']:,.0f}",
                    f"{ours['paid_hours'] / means[best]['paid_hours'] - 1:+.1%}",
                ]
            )
    header = ["shifts", "", "replay", "cross-replay", "replay, against `even`"]
    publish("retiming-flights", [*header, "flights moved", "minutes moved", "aircraft hours"], rows)


def in_the_loop():
    """Train again on January's days at the times that retiming gives them, and test on February."""
    rows, rules = [], {"retime": 10, "daily_shifts": True}
    for airline in AIRLINES[1:]:
        days = [day for day in history(airline) if day.rules.date < date(2008, 3, 1)]
        known, later = days[:31], days[31:]
        plain = stovsp.train(known, budget=2400, workers=WORKERS)
        moved = [d.moved(stovsp.schedule(d, plain, rules=rules).schedule.shift) for d in known]
        again = stovsp.train(moved, budget=2400, workers=WORKERS)
        again = again.model_copy(update={"delay_model": plain.delay_model})
        ours, theirs = (
            stovsp.compare(later, model, ["learned"], rules=rules, workers=WORKERS)
            .by_day()
            .query("scored_on == 'cross-replay'")[KNOCK_ON]
            for model in (again, plain)
        )
        rows.append([airline, percent_change(ours, theirs)])
    publish("retiming-training", ["", "knock-on after training on retimed days"], rows)


def buses():
    rows = []
    for name in ("Michigan", "Redding"):
        for options, policy, rules in (
            ("`--retime 2`", None, {"retime": 2}),
            ("the same with `--policy even`", "even", {"retime": 2}),
            ("the same with `--policy current`", "current", {"retime": 2}),
            ("`--retime 2 --headway-change 1`", None, {"retime": 2, "headway_change": 1}),
            ("`--retime 3 --allow vehicles=-1`", None, {"retime": 3, "allow": {"vehicles": -1}}),
        ):
            day = bus_day(name).with_rules(no_worse=True, **rules)
            try:
                seconds, _, plan = clocked(stovsp.schedule, day, None, policy)
            except stovsp.NoSolutionError:
                rows.append([name, options, "none found", *[""] * 6])
                continue
            against = plan.against_today
            moved = [f"{against.moved.get(figure, 0):,}" for figure in MOVED]
            worse = ", ".join(against.worse) or "nothing"
            cells = plan.schedule.vehicles, *moved, worse, f"{seconds:.0f} s"
            rows.append([name, options, share(against), *cells])
    header = ["day", "`--no-worse` and", "share of today's knock-on", "vehicles", "trips moved"]
    header += ["minutes moved", "worst change of headway", "worse", "time"]
    publish("retiming-buses", header, rows)


def scale():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder, feed = Path(name), real_data() / "gtfs" / "umich.zip"
        out = "--out", folder / "schedule.csv", "--json"
        large = enlarged(feed, folder / "feed", 10)
        stovsp.import_gtfs(large, "2022-01-10", rules={"assume": [ASSUME]}, out=folder / "buses")
        week = pd.read_csv(real_data() / "flights" / "alaska.csv", dtype=str)
        names = ["Tail_Number", "Flight_Number_Reporting_Airline"]
        runs = {"Michigan × 10": (folder / "buses", "--no-worse", "--retime", 2)}
        for copies in (1, 10):
            table = pd.concat(
                week.assign(**{n: f"{i}" + week[n] for n in names}) for i in range(1, copies + 1)
            )
            table.to_csv(folder / "flights.csv", index=False)
            days = folder / f"flights{copies}"
            stovsp.import_history(folder / "flights.csv", rules=RULES, out=days)
            if copies == 1:
                stovsp.train(sorted(days.iterdir())[:4], budget=400, out=folder / "model.json")
            options = "--model", folder / "model.json", "--retime", 10
            runs[f"Alaska, 5 September 2024 × {copies}"] = (days / "2024-09-05", *options)
            command("schedule", folder / "flights1" / "2024-09-05", *options, *out)  # compiles
        for label, arguments in runs.items():
            seconds, memory = command("schedule", *arguments, *out, stdout=folder / "out.json")
            against = json.loads((folder / "out.json").read_text("utf-8"))["against_today"]
            left = against["plan"][KNOCK_ON] / against["today"][KNOCK_ON]
            rows.append([label, f"{left:.2f}", f"{seconds:.0f} s", f"{memory:,.0f} MB"])
    header = ["day", "share of today's knock-on", "whole command", "peak memory"]
    publish("retiming-scale", header, rows)


if __name__ == "__main__":
    for part in (flights, in_the_loop, buses, scale):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
