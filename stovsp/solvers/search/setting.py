"""What a search is asked for, and the same as numbers for its compiled steps.

Each limit has a *slot* in the vector of what a schedule uses. The totals of `Use` and what
vehicles lack come first, at fixed slots. Each limit on blocks, and each quota, adds one more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stovsp.problem.berths import Departures, departures
from stovsp.problem.check import ROUNDING, BlockUse, Terms, Use
from stovsp.problem.graph import TaskGraph
from stovsp.problem.limits import Limit
from stovsp.problem.places import Roads
from stovsp.problem.resources import Scope
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.solvers.flow.search import Prices, distinct, link_keys, promising_links

MEASURES = (*Use._fields, "flat", "hurried", "queued", "places", "types", "unsuited", "berths")
UNSUITED, BERTHS = MEASURES.index("unsuited"), MEASURES.index("berths")
VEHICLES, PAID, EMPTY, FLAT, HURRIED, QUEUED, PLACES, TYPES = map(
    MEASURES.index, ("vehicles", "paid", "empty", "flat", "hurried", "queued", "places", "types")
)
NO_USE = Use(*[0.0] * len(Use._fields))
_OF_LAYOVERS = [name for name in BlockUse._fields if name.startswith(("unbroken", "recovery"))]
SMALL_DAY = 40  # tasks
_NEAR = 24  # links out of and into each task that moves are drawn from
_CHANGE = 1e-4  # minutes of delay that a change must save, so that none is made for nothing

# A block adds to `slot` what a `field` of its BlockUse has `above` a level, or 1 if that `counts`.
BLOCK_LIMIT = np.dtype([("slot", "i8"), ("field", "i8"), ("above", "f8"), ("counts", "i8")])
# A group of a quota. Its vehicles beyond `most` count in its `pool`, or else in the `slot`.
GROUP = np.dtype([("most", "i8"), ("pool", "i8"), ("slot", "i8")])


@dataclass(frozen=True, eq=False)
class Goal:
    """What to minimise: lateness in `scenarios`, or else the `prices` that stand for it.

    Known cost is added if it `counts_cost`, which prices always do. So is a `toll` on each total.
    """

    scenarios: Scenarios | None = None
    prices: Prices | None = None
    counts_cost: bool = True
    any_will_do: bool = False  # stop at the first schedule that keeps the limits
    toll: Use = NO_USE


@dataclass(frozen=True, eq=False)
class Search:
    """With `free_pull_ins`, a block may also end where no long gap ends it.

    A part of a day has the whole day's `departures`, with the room that is left to it at each.
    """

    graph: TaskGraph
    limits: Sequence[Limit]
    goal: Goal
    free_pull_ins: bool
    departures: Departures | None = None

    @cached_property
    def slots(self) -> dict[Limit, int]:
        """A search moves no task in time, so a limit on the day has none."""
        slots, size = {}, len(MEASURES)
        for limit in (each for each in self.limits if each.resource.scope is not Scope.DAY):
            if limit.quota or limit.resource.scope is Scope.BLOCK:
                slots[limit] = size
                size += 1
            else:
                slots[limit] = MEASURES.index(limit.resource.measure)
        return slots

    @property
    def size(self) -> int:
        return 1 + max([len(MEASURES) - 1, *self.slots.values()])


class Setting(NamedTuple):
    """What stays the same through a search.

    A vehicle pays `first` and `last` at the ends of its day, which are infinite where it may not
    begin or finish. Task u is near `head[offset[u]:offset[u + 1]]`. A goal's prices put those links
    at `extra` above their known cost, and others at `beyond[u]`.
    """

    tasks: np.ndarray
    terms: Terms
    roads: Roads
    first: np.ndarray
    last: np.ndarray
    offset: np.ndarray
    head: np.ndarray
    extra: np.ndarray
    beyond: np.ndarray
    toll: np.ndarray  # on each total, beyond its known cost
    most: np.ndarray  # by slot
    block_limits: np.ndarray
    groups: np.ndarray  # of all the quotas
    group_of: np.ndarray  # quotas × (beginning, finishing) × tasks; NONE where it does not count
    departures: Departures  # none, unless berths are limited


def delay_rate(graph: TaskGraph) -> float:
    """The cost of a minute's delay, or 1 if it is free."""
    return float(graph.rules.delay_cost or 1)


def make_setting(search: Search, start: Schedule) -> Setting:
    graph, prices = search.graph, search.goal.prices
    n, terms, rules = len(graph), graph.terms, graph.rules
    nearness = Prices(np.zeros(n), np.zeros(n), lambda links: links.idle + 4 * links.travel)
    near = promising_links(graph, nearness, np.zeros(2 * n), _NEAR * (2 if graph.garages else 1))[0]
    links = graph.links(*np.divmod(distinct(near, link_keys(start.following)), n))
    extra, beyond = np.zeros(0), np.zeros(n)
    first, last, toll = graph.first_cost, graph.last_cost, search.goal.toll
    if prices:
        extra = prices.link(links) - graph.known_cost(links) - prices.empty * links.travel
        # A link that is not near has more idle time than the near ones, as a rule.
        farthest_last = np.argsort(nearness.link(links), kind="stable")
        beyond[links.tail[farthest_last]] = extra[farthest_last]
        # With no depot, a trip to the garage would otherwise be a free way round an empty run.
        if not (graph.has_depot or rules.hour_cost):
            toll = toll._replace(blocks=2.0 * rules.pull_minutes * prices.empty)
        first, last = prices.first - toll.blocks, prices.last
        terms = terms._replace(deadhead_cost=terms.deadhead_cost + prices.empty)
    elif not search.goal.counts_cost:
        first = last = np.zeros(n)
        terms = terms._replace(
            hour_cost=0.0,
            deadhead_cost=0.0,
            idle_cost=0.0,
            route_change_cost=0.0,
            change_cost=terms.change_cost + _CHANGE * delay_rate(graph),
        )
    groups, group_of = _quotas(search)
    terms = terms._replace(
        layovers=any(each.resource.measure in _OF_LAYOVERS for each in search.limits)
    )
    leaving = search.departures or departures(graph)
    if not graph.limits_berths:
        leaving = Departures(*(each[:0] for each in leaving))
    return Setting(
        tasks=graph.tasks,
        terms=terms,
        roads=graph.travel.roads,
        first=np.where(graph.may_begin, first, np.inf),
        last=np.where(graph.may_finish, last, np.inf),
        offset=np.searchsorted(links.tail, np.arange(n + 1)),
        head=links.head,
        extra=extra,
        beyond=beyond,
        toll=np.array(toll, float),
        most=_most(search),
        block_limits=_block_limits(search),
        groups=groups,
        group_of=group_of,
        departures=leaving,
    )


def _most(search: Search) -> np.ndarray:
    most = np.full(search.size, np.inf)
    most[FLAT : BERTHS + 1] = 0
    for limit, slot in search.slots.items():
        resource = limit.resource
        allowed = limit.most * (1 if resource.counts_blocks else resource.per)
        most[slot] = min(most[slot], 0 if resource.on_each_block else allowed)
    return most + ROUNDING


def _block_limits(search: Search) -> np.ndarray:
    rows = []
    for limit, slot in search.slots.items():
        if (resource := limit.resource).scope is Scope.BLOCK:
            level = resource.level(search.graph.rules)
            level = limit.most if level is None else level
            field = BlockUse._fields.index(resource.measure)
            summed = resource.over is not None and not resource.whole
            above = level * resource.per + (0 if summed else ROUNDING)
            rows.append((slot, field, above, resource.counts_blocks))
    return np.array(rows, BLOCK_LIMIT)


def _quotas(search: Search) -> tuple[np.ndarray, np.ndarray]:
    quotas = [(limit.quota, slot) for limit, slot in search.slots.items() if limit.quota]
    groups: list[tuple[int, int, int]] = []
    group_of = np.full((len(quotas), 2, len(search.graph)), NONE)
    for row, (quota, slot) in zip(group_of, quotas, strict=True):
        row[int(quota.finishing)] = len(groups) + quota.group
        pools = np.where(quota.pool == NONE, NONE, len(groups) + quota.pool)
        groups += [(most, pool, slot) for most, pool in zip(quota.most, pools, strict=True)]
    return np.array(groups, GROUP), group_of
