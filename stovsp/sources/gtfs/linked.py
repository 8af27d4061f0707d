"""Blocks from linked trips: transfers of type 4 or 5, which say that one vehicle runs both."""

from collections import Counter

import numpy as np
import pandas as pd

from stovsp.problem.schedule import unused_name
from stovsp.sources.files.table import Table
from stovsp.sources.gtfs.feed import Feed


def read_links(feed: Feed) -> Table:
    table = feed.table("transfers")
    return table.where(np.isin(table.floats("transfer_type"), (4, 5)))


def linked(links: Table, tasks: pd.DataFrame) -> dict[str, str]:
    """The task that follows each. Vehicles that couple, or go on next day, make no one block."""
    start, end = (dict(zip(tasks["task_id"], tasks[c], strict=True)) for c in ("start", "end"))
    rows = zip(links["from_trip_id"], links["to_trip_id"], strict=True)
    pairs = {(a, b) for a, b in rows if a != b and end.get(a, np.inf) <= start.get(b, -np.inf)}
    tails, heads = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    return {a: b for a, b in pairs if tails[a] == heads[b] == 1}


def linked_blocks(feed: Feed, links: Table, tasks: pd.DataFrame) -> list[str]:
    """The block of each of a day's `tasks`. By the reference, a link overrules a `block_id`.

    A chain of links joins the block that its trips have. If they have none, or several, it is a
    block of its own, named after its first trip.
    """
    block = dict(zip(tasks["task_id"], tasks["block_id"], strict=True))
    following = linked(links, tasks)
    rows = zip(links["from_trip_id"], links["to_trip_id"], strict=True)
    running = set(tasks["trip_id"])
    unused = np.array([{a, b} <= running and following.get(a) != b for a, b in rows], dtype=bool)
    why = "link(s) that do not lead from one trip to one later trip, not used"
    feed.notes.count(links, unused, "from_trip_id", why)
    taken = set(block.values())
    for first in sorted(following.keys() - set(following.values())):
        chain = [first]
        while chain[-1] in following:
            chain.append(following[chain[-1]])
        had = {block[task] for task in chain} - {""}
        if len(had) > 1:
            why = "chain(s) of linked trips taken out of their differing blocks"
            feed.notes.add(why, f"from trip {first!r}")
        block |= dict.fromkeys(chain, had.pop() if len(had) == 1 else unused_name(first, taken))
    return list(block.values())
