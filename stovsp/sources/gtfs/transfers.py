"""The pairs of tasks between which transfers.txt promises riders a change."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from stovsp.problem.transfers import Transfer
from stovsp.sources.files.tally import RowFilter
from stovsp.sources.gtfs.feed import Feed

LONGEST_SPARE = 30  # minutes; a longer wait is no timed transfer, unless a row names both trips
_NAMES = ["stop", "route", "trip"]
# Added up over a row's two sides, these give the order in which the reference lets rows overrule.
_ROUTE, _TRIP = 1, 3


@dataclass(frozen=True, eq=False)
class TimedTransfers:
    """`rows` are those of transfers.txt, in which a number stands for what each side names.

    `arrivals` and `departures` have a trip's call once for each side that names it.
    """

    rows: pd.DataFrame
    arrivals: pd.DataFrame
    departures: pd.DataFrame

    def among(self, tasks: pd.DataFrame) -> tuple[Transfer, ...]:
        """From each arrival to the first departure of each line that a row promises."""
        tasks = tasks.sort_values("task_id")
        runs = tasks[["trip_id", "shift"]].assign(task=np.arange(len(tasks)))
        off, on = (_of_runs(calls, runs) for calls in (self.arrivals, self.departures))
        on = on.sort_values(["time", "task"])
        asked = off.merge(self.rows[self.rows["promise"]], on="from")
        asked = asked.merge(on[["to", "line"]].drop_duplicates(), on="to")
        # At a timed transfer the vehicle waits for riders who are still on their way.
        asked["ready"] = asked["time"] + asked["needs"].where(~asked["timed"], 0)
        pairs = pd.merge_asof(
            asked.sort_values("ready"), on, left_on="ready", right_on="time", by=["to", "line"],
            direction="forward", suffixes=("", "_on"),
        ).dropna(subset="task_on")  # fmt: skip
        pairs["spare"] = (pairs["time_on"] - pairs["time"] - pairs["needs"]).clip(lower=0) / 60
        pairs = pairs[
            ((pairs["spare"] <= LONGEST_SPARE) | (pairs["rank"] == 2 * _TRIP))
            & ((pairs["route"] != pairs["route_on"]) | pairs["names_both"])
            & (pairs["task"] != pairs["task_on"])
        ]
        spare = pairs[~self._overruled(pairs)].groupby(["task", "task_on"])["spare"].min()
        ids = tasks["task_id"].to_numpy()
        before, after = (ids[spare.index.get_level_values(i).astype(int)] for i in (0, 1))
        return tuple(map(Transfer, before, after, spare.round(4).tolist()))

    def _overruled(self, pairs: pd.DataFrame) -> np.ndarray:
        """Whether a more specific row is about the same two calls."""
        rivals = pairs[["call", "call_on"]].astype(int).reset_index(names="pair")
        rivals = rivals.merge(self.arrivals[["call", "from", "exact"]], on="call")
        leaving = self.departures[["call", "to", "exact"]].add_suffix("_on")
        rivals = rivals.merge(leaving, on="call_on").rename(columns={"to_on": "to"})
        rivals = rivals.merge(self.rows[["from", "to", "rank"]], on=["from", "to"])
        best = _specific(rivals).groupby(rivals["pair"]).max()
        return (_specific(pairs) < best.reindex(pairs.index)).to_numpy(bool)


def _specific(rows: pd.DataFrame) -> pd.Series:
    """Of rows that are otherwise alike, one that names a stop overrules one for its station."""
    return 3 * rows["rank"] + rows["exact"] + rows["exact_on"]


def _of_runs(calls: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """In whole seconds, so that a transfer with nothing to spare is not lost to rounding."""
    calls = calls.merge(runs, on="trip_id")
    seconds = np.rint(60 * (calls["time"] + calls["shift"]))
    return calls.assign(time=seconds).drop(columns=["trip_id", "shift"])


def read_timed_transfers(
    feed: Feed, trips: pd.DataFrame, calls: pd.DataFrame
) -> TimedTransfers | None:
    """None if the feed promises no transfer."""
    table = feed.table("transfers")
    kind = np.where(table["transfer_type"] == "", 0, table.floats("transfer_type"))
    usable = RowFilter(table, feed.notes)
    usable.kept &= ~np.isin(kind, (4, 5))  # these are about staying on board
    usable.skip(~np.isin(kind, range(4)), "transfer_type", "transfer(s) of no type, skipped")
    needs = table.floats("min_transfer_time")
    needs = np.where(needs % 1 == 0, needs, np.nan)  # 1,200 would be read as 1.2 seconds
    unread = usable.kept & ~table.blank("min_transfer_time") & ~(needs >= 0)
    feed.notes.count(
        table, unread, "min_transfer_time", "transfer time(s) not in whole seconds, taken as 0"
    )
    rows = pd.DataFrame({"needs": np.fmax(needs, 0), "timed": kind == 1})
    sides = {}
    ranks = []
    for end in ("from", "to"):
        stop, route, trip = (table[f"{end}_{name}_id"] for name in _NAMES)
        nowhere = (kind == 1) & (stop == "") & (trip == "")
        usable.skip(nowhere, f"{end}_stop_id", "timed transfer(s) without a stop, skipped")
        named = {"stop": stop, "route": np.where(trip == "", route, ""), "trip": trip}
        side = pd.DataFrame(named, dtype=object)
        rows[end] = side[end] = side.groupby(_NAMES).ngroup()
        sides[end] = side[(stop != "") | (trip != "")].drop_duplicates()
        ranks.append(np.select([trip != "", route != ""], [_TRIP, _ROUTE]))
    rows["rank"] = sum(ranks)
    rows["names_both"] = np.minimum(*ranks) > 0
    # Between stops or routes, type 2 only says how long the walk is.
    rows["promise"] = (kind == 1) | ((kind == 2) & (rows["rank"] >= _TRIP + _ROUTE))
    if not (rows := rows[usable.kept])["promise"].any():
        return None
    station = feed.table("stops").lookup("stop_id", "parent_station")
    lines = trips.assign(
        route=trips.groupby("route_id").ngroup(),
        line=trips.groupby(["route_id", "destination"]).ngroup(),
    )[["route_id", "route", "line"]]
    arrivals, departures = (
        _named(calls.rename(columns={time: "time"}), lines, sides[end], station)
        for end, time in (("from", "off"), ("to", "on"))
    )
    return TimedTransfers(rows, arrivals.drop(columns="line"), departures)


def _named(
    calls: pd.DataFrame, lines: pd.DataFrame, sides: pd.DataFrame, station: dict[str, str]
) -> pd.DataFrame:
    """Each call, once for each of `sides` that names it. With no stop, that is a trip's end."""
    named = set(sides["stop"]) - {""}
    named |= {stop for stop, up in station.items() if up in named}
    calls = calls[calls["time"].notna() & (calls["stop_id"].isin(named) | calls["outer"])]
    calls = calls.join(lines, on="trip_id", how="inner").reset_index(names="call")
    stop = calls["stop_id"]
    found = []
    parent = stop.map({stop: up for stop, up in station.items() if up})
    places = (1, stop), (0, parent), (0, pd.Series("", calls.index).where(calls["outer"]))
    scopes = ("", ""), (calls["route_id"], ""), ("", calls["trip_id"])
    for (exact, place), (route, trip) in product(places, scopes):
        keys = pd.DataFrame({"stop": place, "route": route, "trip": trip}, dtype=object).dropna()
        hits = keys.reset_index().merge(sides, on=_NAMES).set_index("index").drop(columns=_NAMES)
        found.append(hits.assign(exact=exact))
    return pd.concat(found).join(calls[["call", "trip_id", "time", "route", "line"]])
