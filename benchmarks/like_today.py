"""What is left of the saving when today's practices are kept, and what each of them costs."""

import logging
import resource
import sys
from itertools import pairwise

import stovsp
from benchmarks.common import publish, real_data, timed
from benchmarks.no_worse import ASSUME, bus_day, share
from tests import practices

LIKE_TODAY = {"like_today": True}
RUNS = {
    "`--no-worse`": {"no_worse": True},
    "`--like-today`": LIKE_TODAY,
    "`--no-worse --max-changes 20`": {"max_changes": 20},
    "`--like-today --max-changes 20`": LIKE_TODAY | {"max_changes": 20},
}


def row(label, day, rules, seconds=None):
    """Practices are counted from the schedule's table, by code that the search does not share."""
    took, plan = timed(stovsp.schedule, day, rules=rules, time_limit=seconds)
    frame, today = plan.to_frame(), stovsp.schedule(day, policy="current").to_frame()
    spent = practices.spent(day, frame, today)
    worse = "; ".join(f"{name.replace('_', ' ')} +{more:.3g}" for name, more in spent.items())
    contrast = plan.against_today
    cells = [label, share(contrast), f"{contrast.changed:,}", worse or "none", f"{took:.0f}"]
    return cells, {"today": today, label: frame}


def unheld(day, frame):
    """Figures that no practice holds, and that a union might ask about."""
    blocks = [block for each in practices.blocks_in(day, frame) for block in each]
    layovers = [[practices.layover(a, b) for a, b in pairwise(block)] for block in blocks]
    early = [
        (b["start"] - block[0]["start"] < 60 or block[-1]["end"] - a["end"] < 90)
        for block in blocks
        for a, b in pairwise(block)
        if practices.layover(a, b) >= 15
    ]
    return [
        sum(minutes < 1 for each in layovers for minutes in each),
        f"{sum(early)} of {len(early)}",
        sum(len({trip["route"] for trip in block}) > 2 for block in blocks),
        sum(block[0]["origin"] != block[-1]["destination"] for block in blocks),
    ]


HEADER = ["share of today's knock-on", "connections changed", "practices that are worse", "seconds"]


def michigan():
    day, rows, frames = bus_day("Michigan"), [], {}
    for label, rules in RUNS.items():
        cells, made = row(label, day, rules)
        rows.append(cells)
        frames |= made
    publish("like-today", ["Michigan", *HEADER], rows)
    header = ["Michigan", "layovers under a minute", "breaks at a block's very start or end"]
    header += ["blocks with over two routes", "blocks that end elsewhere than they begin"]
    rows = [[label, *unheld(day, frames[label])] for label in ("today", "`--like-today`")]
    publish("like-today-unheld", header, rows)


def vilnius():
    feed = real_data() / "gtfs" / "vilnius.zip"
    (day,) = stovsp.import_gtfs(feed, "2026-08-18", rules={"assume": [ASSUME]}).days
    cells = row("`--like-today`", day, LIKE_TODAY)[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    publish("like-today-vilnius", ["Vilnius", *HEADER, "GB"], [[*cells, f"{peak:.1f}"]])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in (vilnius, michigan):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
