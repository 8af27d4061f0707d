"""Plan Vilnius' Wednesday blind, from Monday and Tuesday, and replay it on its real delays.

With `--develop`, Monday alone plans Tuesday, and nothing is published. Name `plans`, `delays` or
`train` to run only those.
"""

import logging
import resource
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import t

import stovsp
from benchmarks.common import publish, real_data
from benchmarks.delay_model import crps
from benchmarks.scale import command
from stovsp.delays import fitted
from stovsp.delays.assumed import AssumedDelays
from stovsp.delays.records import own_delays
from stovsp.delays.source import Use
from stovsp.problem.operations import Operations
from stovsp.simulation.metrics import run_schedule
from stovsp.study.whole_day import run_whole_day
from tests import practices
from tests.riders import headways_kept, meets_kept

ASSUME = "mean=5% spread=15%"
LIKE_TODAY = {"like_today": True}
RETIMED = LIKE_TODAY | {"retime": 2}
OURS, GUESSED = "`--like-today --retime 2`", "the same, on assumed delays"
PLANS = {
    OURS: RETIMED,
    GUESSED: RETIMED | {"assume": [ASSUME]},
    "`--like-today`": LIKE_TODAY,
    "`--like-today`, 1% more paid hours": LIKE_TODAY | {"allow": {"paid_hours": "1%"}},
}
PLANNED = "the planned blocks"
DEVELOP = "--develop" in sys.argv


def show(name, header, rows):
    if DEVELOP:
        print(pd.DataFrame(rows, columns=header).to_string(index=False), flush=True)
    else:
        publish(name, header, rows)


def route_groups(day):
    """Each task's group. Routes that share a planned block are in one."""
    route, block = (pd.factorize(each)[0] for each in (day.tasks.route, day.tasks.todays_vehicle))
    shares = coo_array((np.ones(len(route)), (route, block))).tocsr()
    return connected_components(shares @ shares.T)[1][route]


def ratio(ours, theirs, group):
    """Of two sums over tasks, with a 95% interval from leaving out each group in turn."""
    a, b = (np.bincount(group, each.ravel()) for each in (ours, theirs))
    without, count = (a.sum() - a) / (b.sum() - b), len(a)
    half = t.ppf(0.975, count - 1) * np.sqrt((count - 1) * without.var())
    share = a.sum() / b.sum()
    return f"{share:.3f} ({share - half:.3f} to {share + half:.3f})"


def mean_wait(day, ran):
    """Of riders who come at random to a first stop, where a line runs every 15 minutes or less."""
    frame = day.to_frame().assign(left=ran.starts[:, 0])
    gaps = []
    for _, line in frame.groupby(["route", "origin", "destination"]):
        frequent = np.diff(line["start"]) <= 15
        gaps.append(np.diff(np.sort(line["left"]))[frequent])
    gaps = np.concatenate(gaps)
    return gaps @ gaps / (2 * gaps.sum())


def worse(day, plan, today):
    """Practices are counted from the schedule's table, by code that the search does not share."""
    frame = plan.to_frame()
    spent = practices.spent(day, frame, today.to_frame())
    shift = dict(zip(frame["task_id"], frame.get("shift_minutes", 0 * frame.index), strict=True))
    trips = day.to_frame().to_dict("records")
    for name, count in (("even headways", headways_kept), ("meets", meets_kept)):
        kept, found = count(trips, shift)
        spent |= {name: found - kept} if kept < found else {}
    return "; ".join([*spent, *plan.against_today.worse]).replace("_", " ") or "none"


def plans(earlier, day):
    model = stovsp.train(earlier, method="delays")
    today = stovsp.schedule(day, model, policy="planned")
    made = {label: stovsp.schedule(day, model, rules=rules) for label, rules in PLANS.items()}
    schedules = {PLANNED: today.schedule, "the vehicles as run": day.current}
    schedules |= {label: plan.schedule for label, plan in made.items()}
    ran = {label: run_schedule(day.graph, each, day.outcomes) for label, each in schedules.items()}
    dispatch = Operations(dispatch="forecast")
    for label, rules in ((PLANNED, {}), (OURS, {"retime": 2})):
        held = day.with_rules(**LIKE_TODAY, **rules)
        ran[f"{label}, with a dispatcher"] = run_whole_day(
            held, schedules[label], day.outcomes, operations=dispatch, model=model
        )
    group, base = route_groups(day), ran[PLANNED]
    rows = [
        [
            label,
            f"{each.knock_on.sum():,.0f}",
            "" if each is base else ratio(each.knock_on, base.knock_on, group),
            "" if each is base else ratio(each.lateness, base.lateness, group),
            f"{each.figures()['on_time_share']:.1%}",
            f"{mean_wait(day, each):.2f}",
            f"{each.figures()['paid_hours']:,.0f}",
            f"{each.figures().get('changes', 0):.0f}",
        ]
        for label, each in ran.items()
    ]
    header = [day.name, "knock-on", "as a share", "all minutes late, as a share", "on time"]
    show("vilnius", [*header, "riders' wait", "paid hours", "changes on the day"], rows)

    rows = []
    for label, plan in made.items():
        against, shift = plan.against_today, plan.schedule.shift
        claimed = against.plan["knock_on_minutes"] / against.today["knock_on_minutes"]
        moved = "0" if shift is None else f"{np.count_nonzero(shift):,} ({shift.mean():+.2f})"
        rows.append([label, f"{claimed:.3f}", against.changed, moved, worse(day, plan, today)])
    header = ["plan", "share that it claimed", "connections changed", "trips moved (mean shift)"]
    show("vilnius-price", [*header, "totals and practices that are worse"], rows)
    gain = ratio(ran[OURS].knock_on, ran[GUESSED].knock_on, group)
    header = ["groups of routes", "knock-on with the model, as a share of that with assumed delays"]
    show("vilnius-model", header, [[group.max() + 1, gain]])


def delays(earlier, day):
    with patch.object(fitted, "_FREQUENT", np.inf):
        plain = fitted.fit_delay_model(earlier)
    sources = {
        "the delay model": fitted.fit_delay_model(earlier),
        "without lines and hours": plain,
        f"`{ASSUME}`": AssumedDelays((ASSUME,)),
    }
    (task, own), rows, scores = own_delays(day), [], []
    real = run_schedule(day.graph, day.today, day.outcomes).knock_on.sum()
    for label, source in sources.items():
        drawn = source.draw(day, 400, np.random.default_rng(0), Use.SCORING)
        scores.append(crps(drawn.run_delay[task], own[:, None]))
        low, high = np.percentile(drawn.run_delay[task], [5, 95], axis=1)
        totals = run_schedule(day.graph, day.today, drawn).knock_on.sum(axis=0)
        rows.append(
            [
                label,
                f"{scores[-1].mean():.3f}",
                ratio(scores[-1], scores[0], route_groups(day)[task]) if rows else "",
                f"{np.mean(own < low):.1%} and {np.mean(own > high):.1%}",
                "{:,.0f} to {:,.0f}".format(*np.percentile(totals, [5, 95])),
            ]
        )
    header = ["delays from", "score, minutes", "as a share", "trips below and above their 90% band"]
    show("vilnius-delays", [*header, f"90% band for the day's knock-on of {real:,.0f}"], rows)


def training(folders, out):
    rows = []
    for label, options in (("`train`", []), ("`train --method delays`", ["--method", "delays"])):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        seconds, memory = command("train", *folders, *options, "--out", out)
        cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        rows.append([label, f"{seconds:.0f} s", f"{cpu:.0f} s", f"{memory:,.0f} MB"])
    show("vilnius-training", ["command", "time", "CPU time", "largest process"], rows)


def main():
    logging.disable(logging.WARNING)
    parts = [word for word in sys.argv[1:] if word != "--develop"] or ["plans", "delays", "train"]
    with tempfile.TemporaryDirectory() as folder:
        history = stovsp.import_history(
            real_data() / "bus" / "vilnius-trips-performed.csv.gz",
            feed=real_data() / "gtfs" / "vilnius.zip",
            whole_timetable=True,
            out=folder,
        )
        *earlier, day = history.days[2 : 4 if DEVELOP else 5]
        if "delays" in parts:
            delays(earlier, day)
        if "plans" in parts:
            plans(earlier, day)
        if "train" in parts:
            training([Path(folder, each.name) for each in earlier], Path(folder, "model.json"))


if __name__ == "__main__":
    main()
