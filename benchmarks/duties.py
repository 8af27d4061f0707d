"""Drivers' duties on the instances of Kletzander and Musliu, against the published costs."""

import json
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import publish, real_data
from benchmarks.duty_instances import checked_cost, read_instance, write_day
from benchmarks.no_worse import clocked
from benchmarks.scale import command

# The best known cost, that of their annealing, and the minutes that the whole command may take.
INSTANCES = {
    "10_1": (14_417, 14_417, 1),
    "10_2": (14_572, 14_572, 1),
    "20_6": (30_427, 30_882, 3),
    "30_11": (48_731, 49_642, 3),
    "60_26": (99_403, 102_927, 3),
    "100_46": (164_451, 172_473, 10),
    "250_61": (425_880, 444_123, 10),
}
FOR_FILES = 10  # seconds of those, to start, read and write
HEADER = ["instance", "trips", "best known", "their annealing", "our cost", "against the best"]
HEADER += ["our lower bound", "wall seconds", "CPU seconds", "peak memory"]


def instance_of(name):
    return read_instance(real_data() / "duties" / f"realistic_{name}.json.gz")


def check_published():
    best = pd.read_csv(real_data() / "duties" / "realistic_30_11-best.csv", dtype=str)
    best["task_id"] = best["tour"] + "-" + best["start"]
    cost = checked_cost(instance_of("30_11"), best)
    assert cost == INSTANCES["30_11"][0]
    print(f"The check gives {cost:,.0f} for the published solution of 30_11.", flush=True)


def solved(name, folder):
    (best, annealing, minutes), instance = INSTANCES[name], instance_of(name)
    day, out, figures = write_day(instance, folder / "day"), folder / "out.csv", folder / "out.json"
    options = ["--work-rules", "austria", "--time-limit", 60 * minutes - FOR_FILES, "--out", out]
    seconds, cpu, (_, memory) = clocked(command, "duties", day, *options, "--json", stdout=figures)
    claimed = json.loads(figures.read_text())
    cost = checked_cost(instance, pd.read_csv(out, dtype=str, keep_default_na=False))
    assert cost == claimed["cost"]
    return [
        name,
        f"{len(instance['legs']):,}",
        f"{best:,}",
        f"{annealing / best - 1:+.2%}",
        f"{cost:,.0f}",
        f"{cost / best - 1:+.2%}",
        f"{claimed['lower_bound']:,.0f}" if claimed["lower_bound"] else "",
        f"{seconds:.0f}",
        f"{cpu:.0f}",
        f"{memory:,.0f} MB",
    ]


if __name__ == "__main__":
    check_published()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        solved("10_1", Path(scratch, "compiling"))
        for name in INSTANCES:
            rows.append(solved(name, Path(scratch, name)))
            publish("duties", HEADER, rows)
