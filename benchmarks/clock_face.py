"""What retiming saves when riders keep their clock-face times and meets, and when they do not.

Name feeds to run only those. With `--time-limit=SECONDS` it is a trial, and is not published.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

import stovsp
from benchmarks.common import publish, real_data
from benchmarks.no_worse import ASSUME, FEEDS
from benchmarks.scale import command
from stovsp.study.figures import KNOCK_ON
from tests.riders import headways_kept, meets_kept

DAYS = {"Redding": FEEDS["Redding"], "Vilnius": ("vilnius.zip", "2026-08-18")}
HEADER = ["day", "`--retime 2` and", "share of today's knock-on", "even headways kept"]
HEADER += ["meets kept", "trips moved", "figures worse", "whole command", "peak memory"]


def of_all(kept, found):
    return f"{kept:,} of {found:,} ({kept / found:.0%})" if found else "none found"


def measured(folder, trips, options):
    plan, figures = folder / "plan.csv", folder / "figures.json"
    arguments = folder / "day", "--retime", 2, *options, "--out", plan, "--json"
    seconds, memory = command("schedule", *arguments, stdout=figures)
    against = json.loads(figures.read_text("utf-8"))["against_today"]
    rows = pd.read_csv(plan, dtype={"task_id": str}, index_col="task_id")
    # Today's schedule has no shifts, and is the plan where nothing can be gained.
    shift = dict(rows.get("shift_minutes", pd.Series(0, rows.index)))
    return [
        f"{against['plan'][KNOCK_ON] / against['today'][KNOCK_ON]:.3f}",
        of_all(*headways_kept(trips, shift)),
        of_all(*meets_kept(trips, shift)),
        f"{sum(by != 0 for by in shift.values()):,}",
        len(against["worse"]),
        f"{seconds:.0f} s",
        f"{memory:,.0f} MB",
    ]


def of_feed(name, trial):
    feed, date = DAYS[name]
    with tempfile.TemporaryDirectory() as folder:
        imported = stovsp.import_gtfs(
            real_data() / "gtfs" / feed, date, rules={"assume": [ASSUME]}, out=Path(folder, "day")
        )
        trips = imported.days[0].to_frame().to_dict("records")
        return [
            [name, f"`{way}`", *measured(Path(folder), trips, [way, *trial])]
            for way in ("--like-today", "--no-worse")
        ]


def main():
    trial = [word for word in sys.argv[1:] if word.startswith("--")]
    names = [name for name in DAYS if name in sys.argv] or list(DAYS)
    rows = [row for name in names for row in of_feed(name, trial)]
    if trial or len(names) < len(DAYS):
        print(pd.DataFrame(rows, columns=HEADER).to_string(index=False))
    else:
        publish("clock-face", HEADER, rows)


if __name__ == "__main__":
    main()
