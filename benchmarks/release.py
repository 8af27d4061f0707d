"""Today's speed and plans beside the latest release's. Both are measured in turn."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import ROOT, publish, real_data, timed
from benchmarks.electric import checked, day_folder
from benchmarks.no_worse import ASSUME, FEEDS

RELEASE = "8991a98"
ROUNDS = 2
ELECTRIC = {"D2_S4_C100_02": 55, "D4_S8_C500_13": 60}  # with the seconds for each
PROBE = Path(__file__).with_name("release_probe.py")


def python(tree, *arguments):
    """Runs on the code in `tree`. Returns what was printed, and the CPU seconds taken."""
    settings = {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = os.times()
    printed = subprocess.check_output(
        [sys.executable, "-P", *map(str, arguments)], env=os.environ | settings
    )
    return printed, sum(os.times()[2:4]) - sum(before[2:4])


def schedule(tree, day, *options):
    """What the command says, and its wall seconds."""
    line = "-m", "stovsp", "schedule", day, *options, "--json", "--out", f"{day}.csv"
    seconds, (printed, _) = timed(python, tree, *line)
    return json.loads(printed), seconds


def speed(trees):
    runs = {tree: [] for tree in trees}
    for tree in trees * ROUNDS:
        runs[tree].append(json.loads(python(tree, PROBE)[0]))
    rows = []
    for what in runs[ROOT][0]:
        then, now = (min(run[what] for run in runs[tree]) for tree in trees)
        rows.append([what, f"{then:.3g} s", f"{now:.3g} s", f"{now / then:.2f}"])
    publish("release", ["CPU time of", "the release", "today", "ratio"], rows)


def plans(trees, folder):
    feed, date = FEEDS["Michigan"]
    michigan, city = folder / "michigan", folder / "city"
    # The release imports the day, as it cannot read all that today's import writes.
    options = "--date", date, "--assume", ASSUME, "--out", michigan
    python(trees[0], "-m", "stovsp", "import", "gtfs", real_data() / "gtfs" / feed, *options)
    python(ROOT, "-m", "stovsp", "generate", "--tasks", 3000, "--seed", 100, "--out", city)

    def cost(said):
        return f"{said['cost']:,.1f}"

    def share(said):
        today, plan = (said["against_today"][k]["knock_on_minutes"] for k in ("today", "plan"))
        return f"{plan / today:.3f}"

    cases = [
        ("a city of 3,000 tasks: cost", city, ["--model", "city"], [0], cost),
        ("Michigan, `--no-worse`: share of knock-on", michigan, ["--no-worse"], [1, 2], share),
        ("the same with `--retime 2`", michigan, ["--no-worse", "--retime", 2], [1, 2], share),
    ]
    for name, limit in ELECTRIC.items():
        day = day_folder(name, folder / name)

        def buses(_, name=name, day=day):
            return "{} / {:,.0f}".format(*checked(name, f"{day}.csv"))

        cases.append((f"{name}: buses / empty km", day, ["--time-limit", limit], [1], buses))
    rows = []
    for label, day, options, seeds, figure in cases:
        row, seconds = [label], []
        for tree in trees:
            if day.name != list(ELECTRIC)[-1]:
                schedule(tree, day, *options, "--time-limit", 0.5)  # so that neither compiles
            runs = [schedule(tree, day, *options, "--seed", seed) for seed in seeds]
            row.append(", ".join(figure(said) for said, _ in runs))
            seconds.append(sum(each for _, each in runs) / len(runs))
        rows.append(
            [*row, *(f"{each:.0f} s" for each in seconds), f"{seconds[1] / seconds[0]:.2f}"]
        )
        print(rows[-1], flush=True)
    header = ["", "the release", "today", "its wall time", "today's", "ratio"]
    publish("release-plans", header, rows)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, release = Path(name), Path(name, "release")
        release.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        speed([release, ROOT])
        plans([release, ROOT], folder)


if __name__ == "__main__":
    main()
