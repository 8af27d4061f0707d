"""The search within today's limits: what it saves, and how it scales."""

import json
import logging
import os
import sys
import tempfile
from pathlib import Path

import stovsp
from benchmarks.common import publish, real_data, timed
from benchmarks.scale import command, enlarged
from stovsp.delays.fitted import fit_delay_model
from stovsp.delays.source import Use
from stovsp.policy.prepare import draw, with_scenarios
from stovsp.problem.blocks import blocks_of
from stovsp.study.today import against_today
from tests.blocks import HELD, every_plan, of_frame, operated_day, todays, within

ASSUME = "mean=6% spread=12%"
LONG = 9  # hours
FEEDS = {"Michigan": ("umich.zip", "2022-01-10"), "Redding": ("raba_redding.zip", "2025-05-22")}


def bus_day(name):
    feed, date = FEEDS[name]
    return stovsp.import_gtfs(real_data() / "gtfs" / feed, date, rules={"assume": [ASSUME]}).days[0]


def cpu_seconds():
    """Of this process's threads and of the workers and commands that it has waited for."""
    return sum(os.times()[:4])


def clocked(function, *arguments, **keywords):
    """Wall seconds, CPU seconds and the result."""
    began = cpu_seconds()
    seconds, result = timed(function, *arguments, **keywords)
    return seconds, cpu_seconds() - began, result


def share(contrast):
    """Knock-on as a share of today's, with its interval."""
    change = contrast.differences["knock_on_minutes"].scaled(1 / contrast.today["knock_on_minutes"])
    ends = f" ({1 + change.low:.3f} to {1 + change.high:.3f})" if change.low is not None else ""
    return f"{1 + change.mean:.3f}{ends}"


def savings():
    rows = []
    for name, rules in (
        ("Michigan", {}),
        ("Michigan", {"long_block_hours": LONG}),
        ("Redding", {}),
    ):
        day = bus_day(name).with_rules(no_worse=True, **rules)
        seconds, cpu, plan = clocked(stovsp.schedule, day)
        contrast = plan.against_today
        held = f" with `--long-block-hours {LONG}`" * bool(rules)
        for label, figures, schedule in (
            (f"{name} today", contrast.today, plan.prepared.today),
            (f"{name}, the plan{held}", contrast.plan, plan.schedule),
        ):
            cells = [f"{figures[k]:,.0f}" for k in ("knock_on_minutes", "delay_minutes")]
            row = [label, *cells, *(f"{round(figures[k], 1):g}" for k in HELD)]
            row.append(blocks_of(day.graph, schedule).longer_than(LONG).sum())
            ours = [
                share(contrast),
                f"{plan.least_delay:,.0f}" if plan.least_delay else "",
                contrast.changed,
                f"{seconds:.0f} s",
                f"{cpu:.0f} s",
            ]
            if schedule is plan.schedule or not rules:
                rows.append(row + (ours if schedule is plan.schedule else [""] * len(ours)))
    header = ["", "knock-on", "delay", "vehicles", "paid hours", "blocks", "route changes"]
    header += ["empty minutes", "longest block", f"blocks over {LONG} hours"]
    header += ["share of today's knock-on", "bound on delay"]
    publish("no-worse", [*header, "connections changed", "wall time", "CPU time"], rows)


def tiny_days(count=200):
    found = gains = broken = 0
    logging.disable(logging.WARNING)  # many have nothing to gain, and the table counts them
    for seed in range(1000, 1000 + count):
        day = operated_day(seed, types=("", "", "long")[: 1 + seed % 3])
        today, plan = todays(day), stovsp.schedule(day, rules={"no_worse": True})
        ours = of_frame(day, plan.to_frame())
        best = min(each["delay_minutes"] for each in every_plan(day) if within(each, today))
        found, broken = (
            found + (ours["delay_minutes"] <= best + 1e-3),
            broken + (not within(ours, today)),
        )
        gains += best < today["delay_minutes"] - 1e-3
    logging.disable(logging.NOTSET)
    header = ["days of 8 trips", "with something to gain", "optimum found", "a limit broken"]
    publish("no-worse-tiny", header, [[count, gains, found, broken]])


def scaling():
    rows, (feed, date) = [], FEEDS["Michigan"]
    with tempfile.TemporaryDirectory() as name:
        for copies in (1, 10):
            source = enlarged(real_data() / "gtfs" / feed, Path(name, f"feed{copies}"), copies)
            day, out = Path(name, f"day{copies}"), Path(name, "out.json")
            stovsp.import_gtfs(source, date, rules={"assume": [ASSUME]}, out=day)
            options = "--no-worse", "--time-limit", 6 * copies, "--json"
            seconds, cpu, (_, memory) = clocked(
                command, "schedule", day, *options, "--out", f"{day}.csv", stdout=out
            )
            against = json.loads(out.read_text("utf-8"))["against_today"]
            left = against["plan"]["knock_on_minutes"] / against["today"]["knock_on_minutes"]
            rows.append(
                [
                    f"Michigan × {copies}",
                    f"{6 * copies} s",
                    f"{left:.3f}",
                    f"{seconds:.0f} s",
                    f"{cpu:.0f} s",
                    f"{memory:,.0f} MB",
                ]
            )
    header = [
        "day",
        "time limit",
        "share of today's knock-on",
        "wall time",
        "CPU time",
        "peak memory",
    ]
    publish("no-worse-scale", header, rows)


def vilnius_day(**rules):
    """The feed's 18 August, and the delay model of the three days of records before it."""
    past = stovsp.import_history(real_data() / "bus" / "vilnius-trips-performed.csv.gz").days[:3]
    day = stovsp.import_gtfs(real_data() / "gtfs" / "vilnius.zip", "2026-08-18", rules=rules).days[
        0
    ]
    return day, fit_delay_model(past)


def vilnius():
    day, delays = vilnius_day(no_worse=True)
    rows, runs = [], [(60, seed, {}) for seed in range(5)]
    for limit, seed, rules in [*runs, (15, 0, {}), (60, 0, {"retime": 2})]:
        drawn = with_scenarios(day.with_rules(**rules), delays, seed)
        seconds, _, plan = clocked(stovsp.schedule, drawn, time_limit=limit, seed=seed)
        planned = against_today(plan.prepared, plan.schedule, drawn.scenarios)
        fresh = against_today(plan.prepared, plan.schedule, draw(day, delays, seed, Use.SCORING))
        options = f"`--time-limit {limit}" + " --retime 2" * bool(rules) + "`"
        shares = share(planned).split()[0], share(fresh)
        rows.append([options, seed, *shares, fresh.changed, f"{seconds:.0f} s"])
        print(rows[-1], fresh.worse, fresh.long_blocks, file=sys.stderr)
    header = ["`--no-worse` and", "seed", "share of today's knock-on, as planned", "on fresh draws"]
    publish("no-worse-vilnius", [*header, "connections changed", "wall time"], rows)


if __name__ == "__main__":
    for part in (tiny_days, savings, scaling, vilnius):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
