"""Blocks and today's limits, written out again without any of the package's own arithmetic."""

from collections import Counter
from itertools import pairwise, product

import numpy as np

from tests.helpers import all_schedules, may_follow, reference_times, task, tiny_day, travel_minutes

HELD = "vehicles paid_hours blocks route_changes deadhead_minutes longest_block_hours".split()  # noqa: SIM905


def operated_day(seed, tasks=8, types=("",), stretch=1, **rules):
    """A small bus day, with a current schedule that keeps the rules of connections."""
    rng, rows = np.random.default_rng(seed), []
    for i in range(tasks):
        start, (origin, destination) = 5 * int(rng.integers(32)), rng.choice(list("PPQ"), 2)
        end = start + int(rng.choice([15, 25, 40]))
        rows.append(
            task(f"t{i}", stretch * start, stretch * end, str(origin), str(destination))
            | {"route": str(rng.choice(["1", "1", "2"])), "vehicle_type": str(rng.choice(types))}
        )
    delays = {"run_delay": {row["task_id"]: rng.exponential(20, 6) - 5 for row in rows}}
    given = {
        "travel": {("P", "Q"): 8, ("Q", "P"): 8},
        "delays": delays,
        "pull_in_after": 60,
    } | rules
    day, runs = tiny_day(*rows, **given), []
    for v in range(tasks):  # last in, first out: tight, as an operator's blocks are
        free = [run for run in runs if may_follow(day, run[-1], v)]
        if free and rng.random() < 0.9:
            max(free, key=lambda run: day.tasks.end[run[-1]]).append(v)
        else:
            runs.append([v])
    owner = {day.tasks.ids[u]: f"bus{i}" for i, run in enumerate(runs) for u in run}
    return tiny_day(*(row | {"current_vehicle": owner[row["task_id"]]} for row in rows), **given)


def cut(day, run, after=()):
    """One vehicle's blocks: it pulls in at a long gap, and after the tasks listed."""
    blocks, longest = [[run[0]]], day.rules.pull_in_after
    for u, v in pairwise(run):
        far = longest is not None and day.tasks.start[v] - day.tasks.end[u] > longest
        blocks += [[v]] if far or u in after else [[*blocks.pop(), v]]
    return blocks


def figures(day, vehicles):
    """`vehicles` has a list of blocks for each. The day has no depot."""
    tasks, blocks = day.tasks, [block for own in vehicles for block in own]
    hours = [
        (tasks.end[b[-1]] - tasks.start[b[0]] + 2 * day.rules.pull_minutes) / 60 for b in blocks
    ]
    links = [pair for block in blocks for pair in pairwise(block)]
    runs = [[u for block in own for u in block] for own in vehicles]
    found = {
        "vehicles": len(vehicles),
        "paid_hours": sum(hours),
        "blocks": len(blocks),
        "route_changes": sum(tasks.route[u] != tasks.route[v] for u, v in links),
        "deadhead_minutes": sum(
            travel_minutes(day, tasks.destination[u], tasks.origin[v]) for u, v in links
        ),
        "longest_block_hours": max(hours),
        "long_blocks": sum(each > (day.rules.long_block_hours or np.inf) + 1e-9 for each in hours),
        "types": Counter(tasks.vehicle_type[run[0]] for run in runs),
        "begin": Counter(tasks.origin[run[0]] for run in runs),
        "end": Counter(tasks.destination[run[-1]] for run in runs),
        "runnable": all(may_follow(day, u, v) for run in runs for u, v in pairwise(run)),
    }
    if day.scenarios is not None:
        ends = reference_times(day, runs, day.scenarios)[1]
        found["delay_minutes"] = np.maximum(ends - tasks.end[:, None], 0).sum(axis=0).mean()
    return found


def todays(day):
    names = day.tasks.current_vehicle
    return figures(day, [cut(day, np.flatnonzero(names == name).tolist()) for name in set(names)])


def of_frame(day, frame):
    """The figures of a schedule as its file gives it."""
    frame = frame.assign(task=frame["task_id"].map(day.tasks.index)).sort_values("task")
    assert frame["task"].tolist() == list(range(len(day.tasks)))
    return figures(
        day,
        [
            [
                part
                for _, block in own.groupby("block", sort=False)
                for part in cut(day, block["task"].tolist())
            ]
            for _, own in frame.groupby("vehicle")
        ],
    )


def every_plan(day):
    """The figures of every schedule, with every choice of the pull-ins that there is time for."""
    tasks, room = day.tasks, 2 * day.rules.pull_minutes
    for runs in all_schedules(day):
        links = [(u, tasks.start[v] - tasks.end[u]) for run in runs for u, v in pairwise(run)]
        free = [u for u, gap in links if room <= gap <= (day.rules.pull_in_after or 0)]
        for chosen in product((False, True), repeat=len(free)):
            after = {u for u, taken in zip(free, chosen, strict=True) if taken}
            yield figures(day, [cut(day, run, after) for run in runs])


def within(ours, today, **allow):
    spare = max(allow.get("vehicles", 0), 0)
    return (
        ours["runnable"]
        and all(ours[name] <= today[name] + allow.get(name, 0) + 1e-9 for name in HELD)
        and ours["long_blocks"] <= today["long_blocks"]
        and (ours["types"] - today["types"]).total() <= spare
    )
