"""Show the oracle the connections that only a shift makes possible."""

from dataclasses import replace

import numpy as np

from stovsp.errors import NoSolutionError
from stovsp.problem.check import ROUNDING
from stovsp.problem.day import Day
from stovsp.problem.graph import Links
from stovsp.problem.limits import most_allowed
from stovsp.problem.schedule import Schedule
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.retiming.shifts import fewest_shifts, with_shift

_TRIES = 25


def squeezed(prepared: PreparedDay, prices: Prices, per_minute: float) -> Schedule:
    """The cheapest schedule found that some shifts make possible, with the fewest such minutes.

    Each link is first judged alone, at `per_minute` for the time that it lacks. Those that prove
    impossible beside the others are forbidden, and the oracle is called again.
    """
    day, graph = prepared.day, prepared.day.graph
    most = most_allowed(prepared.limits, "vehicles")

    def link(loose: Links) -> np.ndarray:
        links = graph.links(loose.tail, loose.head)
        return prices.link(links) + per_minute * np.maximum(-graph.spare(links), 0)

    loosest = _loosest(day)
    for _ in range(_TRIES):
        loose = PreparedDay(loosest, prepared)
        if loose.fewest.vehicles > most:
            break
        found = loose.flow.cheapest(replace(prices, link=link)).schedule
        found = replace(found, pulls_in=None)
        found = with_shift(day, found, fewest_shifts(prepared, found))
        links = graph.links_of(found)
        gained = found.shift[links.head] - found.shift[links.tail]  # type: ignore[index]
        short = links[graph.spare(links) + gained < -ROUNDING]
        if not len(short):
            return found
        pairs = zip(graph.ids[short.tail], graph.ids[short.head], strict=True)
        loosest = replace(loosest, forbidden=(*loosest.forbidden, *pairs))
    raise NoSolutionError(f"{day.name}: no shifts were found that would do")


def _loosest(day: Day) -> Day:
    """Each task starts as late as it may, and ends as early."""
    tasks, leeway = day.tasks, day.graph.leeway
    share = np.minimum(tasks.length / np.maximum(leeway.earlier + leeway.later, 1), 1)
    start = tasks.start + share * leeway.later
    end = np.maximum(tasks.end - share * leeway.earlier, start)
    return replace(day, tasks=replace(tasks, start=start, end=end, min_turn=day.graph.turn))
