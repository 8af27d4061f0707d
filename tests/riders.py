"""Even headways and meets, found again without any of the package's code.

A trip is a row with `task_id`, `route`, `origin`, `destination`, and `start` and `end` in minutes.
`shift` has the minutes by which each trip moves, under its id.
"""

from collections import Counter, defaultdict
from itertools import groupby, pairwise


def grouped(trips, *columns):
    groups = defaultdict(list)
    for trip in trips:
        if trip.get("route"):
            groups[tuple(trip[column] for column in columns)].append(trip)
    return groups


def between(earlier, later):
    return round(later - earlier, 4)


def on_the_clock(gap):
    return gap in (10, 15, 20, 30) or gap % 60 == 0


def runs(values):
    """Each run of equal values, as the value and its positions."""
    for value, run in groupby(range(len(values)), values.__getitem__):
        yield value, list(run)


def even_gaps(gaps):
    even = set()
    for gap, run in runs(gaps):
        if len(run) >= (2 if on_the_clock(gap) else 3):
            even.update(run)
    # Gaps alternate just where the sum of each and the next stays the same.
    for both, run in runs([between(-a, b) for a, b in pairwise(gaps)]):
        if len(run) >= 3 and on_the_clock(both):
            even.update([*run, run[-1] + 1])
    return even


def even_headways(trips):
    """The ids of the departures on either side of each."""
    found = set()
    for columns in (("route", "origin"), ("route", "origin", "destination")):
        for line in grouped(trips, *columns).values():
            leaving = grouped(line, "start")
            times = sorted(leaving)
            for at in even_gaps([between(a, b) for (a,), (b,) in pairwise(times)]):
                these, those = leaving[times[at]], leaving[times[at + 1]]
                found |= {(a["task_id"], b["task_id"]) for a in these for b in those}
    return found


def meets(trips):
    """The wait, under the ids of the arrival and the departure."""
    lines, found = grouped(trips, "route", "origin", "destination"), {}
    for (route, _, place), arrivals in lines.items():
        for (other, origin, _), departures in lines.items():
            if origin == place and other != route:
                found |= meets_of(arrivals, departures)
    return found


def meets_of(arrivals, departures):
    close = {}
    for off in sorted(arrivals, key=lambda trip: trip["end"]):
        if later := [on for on in departures if 0 <= between(off["end"], on["start"]) <= 10]:
            on = min(later, key=lambda trip: trip["start"])
            wait = between(off["end"], on["start"])
            close[on["task_id"]] = off["task_id"], int(on["start"] % 60), wait
    waits = Counter(int(wait) for _, _, wait in close.values())
    hourly = Counter((minute, int(wait)) for _, minute, wait in close.values())
    all_day = any(n > max(min(len(arrivals), len(departures)) / 2, 1) for n in waits.values())
    return {
        (off, on): wait
        for on, (off, minute, wait) in close.items()
        if all_day or hourly[minute, int(wait)] >= 3
    }


def headways_kept(trips, shift):
    """How many stay as they are, and how many there are."""
    found = even_headways(trips)
    return sum(shift[a] == shift[b] for a, b in found), len(found)


def meets_kept(trips, shift):
    """How many leave riders two minutes, or all that they had, and how many there are."""
    found = meets(trips)
    kept = [wait + shift[b] - shift[a] >= min(wait, 2) - 1e-6 for (a, b), wait in found.items()]
    return sum(kept), len(found)
