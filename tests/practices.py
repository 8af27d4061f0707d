"""An operator's practices, counted from a schedule's table with none of the package's own code."""

from collections import Counter, defaultdict
from itertools import pairwise

SLIGHT = 1e-6


def blocks_in(day, frame):
    """Each vehicle's blocks, as lists of trips. A trip is a dict of its row and its times."""
    tasks, vehicles = day.tasks, defaultdict(list)
    for row in frame.to_dict("records"):
        k, shift = tasks.index[row["task_id"]], row.get("shift_minutes", 0)
        trip = row | {"start": tasks.start[k] + shift, "end": tasks.end[k] + shift}
        blocks = vehicles[row["vehicle"]]
        if not blocks or blocks[-1][-1]["block"] != row["block"]:
            blocks.append([])
        blocks[-1].append(trip | {"route": tasks.route[k]})
    return list(vehicles.values())


def layover(a, b):
    return b["start"] - a["end"] - b["empty_run_minutes"]


def unbroken_hours(block, minutes):
    """Beyond four, in the stretches between layovers of so many minutes."""
    stretches = [[block[0]]]
    for a, b in pairwise(block):
        if layover(a, b) >= minutes - SLIGHT:
            stretches.append([])
        stretches[-1].append(b)
    return sum(max((each[-1]["end"] - each[0]["start"]) / 60 - 4, 0) for each in stretches)


def most_at_once(blocks):
    events, now, most = [], Counter(), Counter()
    for a, b in (pair for block in blocks for pair in pairwise(block)):
        if layover(a, b) > 0.006:  # the table rounds empty runs
            events += [
                (b["start"] - layover(a, b) + 0.006, 1, b["origin"]),
                (b["start"], -1, b["origin"]),
            ]
    for _, step, place in sorted(events):
        now[place] += step
        most[place] = max(most[place], now[place])
    return most


def counts(day, frame):
    """The figures of breaks and block lengths, on a day whose pull-outs take `pull_minutes`."""
    vehicles = blocks_in(day, frame)
    blocks = [block for each in vehicles for block in each]
    hours = [(b[-1]["end"] - b[0]["start"] + 2 * day.rules.pull_minutes) / 60 for b in blocks]
    found = {
        f"blocks_over_{h}_hours": sum(x > h + SLIGHT for x in hours) for h in (8, 10, 12, 14, 16)
    }
    found |= {f"blocks_under_{h}_hours": sum(x < h - SLIGHT for x in hours) for h in (2, 3)}
    for minutes in (5, 15, 30, 45):
        beyond = [unbroken_hours(block, minutes) for block in blocks]
        found[f"blocks_without_{minutes}_minute_layover"] = sum(x > SLIGHT for x in beyond)
        found[f"hours_without_{minutes}_minute_layover"] = sum(beyond)
    gaps = [b[0]["start"] - a[-1]["end"] for each in vehicles for a, b in pairwise(each)]
    return found | {"short_pull_ins": sum(gap <= day.rules.pull_in_after + SLIGHT for gap in gaps)}


def route_pairs(day, frame, today):
    """Those with no long gap. One whole block of today's after another makes none."""
    own = [block for each in blocks_in(day, today) for block in each]
    firsts, lasts = ({block[at]["task_id"] for block in own} for at in (0, -1))
    runs = [[trip for block in each for trip in block] for each in blocks_in(day, frame)]
    return {
        (a["route"], b["route"])
        for run in runs
        for a, b in pairwise(run)
        if a["route"] != b["route"] and b["start"] - a["end"] <= day.rules.pull_in_after + SLIGHT
        if not (day.rules.chain_blocks and a["task_id"] in lasts and b["task_id"] in firsts)
    }


def connections(day, frame):
    blocks = (block for each in blocks_in(day, frame) for block in each)
    return {(a["task_id"], b["task_id"]) for block in blocks for a, b in pairwise(block)}


def spent(day, frame, today):
    """Each practice that `frame` keeps less well than the table `today`, and by how much."""
    ours, theirs = counts(day, frame), counts(day, today)
    more = {name: ours[name] - theirs[name] for name in ours}
    more["new pairs of routes"] = len(
        route_pairs(day, frame, today) - route_pairs(day, today, today)
    )
    more["through_runs_cut"] = len(set(day.practices.through) - connections(day, frame))
    crowds = (most_at_once([b for v in blocks_in(day, f) for b in v]) for f in (frame, today))
    more["vehicles_over_berths"] = (next(crowds) - next(crowds)).total()
    return {name: amount for name, amount in more.items() if amount > 1e-4}
