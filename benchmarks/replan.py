"""How long one call of `replan` takes in a running program, and a back-test with a dispatcher."""

import logging
import resource
import sys
import tempfile

import numpy as np
import pandas as pd

import stovsp
from benchmarks.common import WORKERS, publish, real_data, timed
from benchmarks.dispatch import history, trained
from stovsp.delays.assumed import AssumedDelays
from stovsp.delays.source import Use
from stovsp.problem.timetable import clock_text
from stovsp.simulation.kernel import propagate


def status_at(day, schedule, outcomes, now):
    """What a control room would know by then."""
    starts, ends = (each[:, 0] for each in propagate(day.graph, schedule, outcomes))
    tasks, left = day.tasks, starts + outcomes.gate_delay[:, 0]

    def column(times, offset):
        return [
            clock_text(t + ahead) if t <= now else ""
            for t, ahead in zip(times, offset, strict=True)
        ]

    frame = pd.DataFrame(
        {
            "task_id": tasks.ids,
            "actual_start": column(left, tasks.start_offset),
            "actual_end": column(np.maximum(ends, left), tasks.end_offset),
        }
    )
    return frame[np.minimum(tasks.start, left) <= now]


def row(label, day, schedule, at, status, model=None, **given):
    def call():
        return stovsp.replan(day, schedule, at, status, model, **given)

    call()
    seconds, plan = timed(call, repeats=3)
    before, after = plan.figures.values()
    knock_on = f"{before['knock_on_minutes']:,.0f} to {after['knock_on_minutes']:,.0f}"
    lacking = f"{before['tasks_without_vehicle']} to {after['tasks_without_vehicle']}"
    return [label, f"{len(day.tasks):,}", len(plan.orders), knock_on, lacking, f"{seconds:.2f}"]


def flights():
    """Alaska and Frontier together, at noon on the coast."""
    folder = real_data() / "flights-2008"
    files = [folder / "alaska.csv.gz", folder / "frontier.csv.gz"]
    rules = {"min_turn": 30, "extra_vehicles": 0, "date": "2008-02-14"}
    (day,) = stovsp.import_history(files, rules=rules, types=folder / "types.csv").days
    schedule, now = stovsp.schedule(day, policy="decay").schedule, float(np.median(day.tasks.start))
    status = status_at(day, schedule, day.outcomes, now)
    yield row("two airlines, `forecast`", day, schedule, now, status)
    yield row("the same, `learned`", day, schedule, now, status, trained("alaska").model)


def buses():
    (day,) = stovsp.import_gtfs(real_data() / "gtfs" / "vilnius.zip", "2026-08-18").days
    schedule, now = stovsp.schedule(day, policy="current").schedule, 450.0
    delays = AssumedDelays(["mean=5% spread=15%"]).draw(
        day, 50, np.random.default_rng(0), Use.SCORING
    )
    status = status_at(day, schedule, delays.some(slice(1)), now)
    route = pd.Series(day.tasks.route).mode()[0]
    running = (day.tasks.route == route) & (day.tasks.start < now) & (day.tasks.end > now)
    trouble = {
        "out_of_service": schedule.vehicle_ids[running][:2].tolist(),
        "stress": f"route={route} hours=7-10 minutes=10",
    }
    yield row("Vilnius at 7:30", day, schedule, now, status)
    yield row("with two buses out and a road closed", day, schedule, now, status, **trouble)
    many = schedule.vehicle_ids[schedule.first][::18].tolist()
    yield row(f"with {len(many)} buses out", day, schedule, now, status, out_of_service=many)
    limits = {"max_overrun": 30, "cancel_cost": 200}
    yield row(
        "two out, a road closed, `max_overrun` and `cancel_cost`",
        day,
        schedule,
        now,
        status,
        rules=limits,
        **trouble,
    )


def backtest():
    known, tested = history("alaska")
    with tempfile.TemporaryDirectory() as out:
        seconds, result = timed(
            stovsp.backtest,
            known + tested,
            tested[0].rules.date,
            out,
            rules={"hour_cost": 4},
            operations={"dispatch": "learned"},
            workers=WORKERS,
        )
    print(*result.summary["finding"], sep="\n")
    peaks = [
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    ]
    flown = result.summary["scored_on"]["replay"]["savings"]["current"]["percent"]
    saved = f"{flown['mean']:.0f}% ({flown['low']:.0f} to {flown['high']:.0f})"
    header = ["back-test", "refits", "less knock-on than flown", "minutes", "largest process, GB"]
    cells = len(result.summary["refits"]), saved, f"{seconds / 60:.1f}", f"{max(peaks) / 1e6:.1f}"
    publish("replan-backtest", header, [["Alaska, March and April", *cells]])


def main(parts):
    logging.disable(logging.WARNING)
    if "backtest" in parts:  # first, so that the memory is its own
        backtest()
    if "calls" in parts:
        header = ["day", "tasks", "orders", "knock-on minutes", "tasks with no vehicle", "seconds"]
        publish("replan", header, [*buses(), *flights()])


if __name__ == "__main__":
    main(sys.argv[1:] or ["backtest", "calls"])
