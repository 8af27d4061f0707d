"""What a connection breaks, uses and costs, stated once for every solver and report."""

from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import compiled, inlined, lean
from stovsp.problem.resources import BREAKS, UNBROKEN_HOURS
from stovsp.problem.schedule import NONE

ROUNDING = 1e-6  # minutes
OUTSIDE = -2  # a task before or after that is not in this graph

# A task as compiled code sees it. Places, types and routes are numbered. Where a plan chooses
# among the types that will do, all tasks are of one `kind`, and `types` has a bit for each.
_TIMES = ("start", "end", "turn", "stand_before", "stand_after", "out_minutes", "in_minutes")
_NUMBERS = ("origin", "destination", "kind", "types", "route")
NEIGHBOURS = ("forced_next", "forced_previous", "current_next", "current_previous", "through_next")
TASK = np.dtype([(n, "f8") for n in _TIMES] + [(n, "i4") for n in _NUMBERS + NEIGHBOURS])

# Each rule that a connection can break, in the order of its bit, with the words for a breach.
FAULTS = {
    "travel": "no file gives a way from {destination} to {origin}",
    "overlap": "{short:g} minutes short, counting {travel:g} of empty running",
    "min_turn": "a layover of {wait:g} minutes, where {turn:g} are needed",
    "vehicle_type": "they need different types",
    "max_layover": "a layover of {wait:g} minutes",
    "max_deadhead": "an empty run of {travel:g} minutes",
    "route_changes": "a change of route",
    "forbidden": "a forbidden connection",
    "interlining": "the second route may not follow the first",
}
UNRUNNABLE = 0b1011  # no way there, no time, or another type: no rule could allow it
TOO_SOON = 0b110  # overlap and min_turn, which a late start makes good
_AGAINST_FORCED = 1 << len(FAULTS)  # told as the forced connection that is not made


class Terms(NamedTuple):
    """The day's rules as compiled code sees them. `forbidden` is sorted tail · tasks + head.

    `interlines` says which route follows which, if that is known, and with `only_those` no other
    may. A block's `layovers` are looked at only where something counts them.
    """

    max_layover: float
    max_deadhead: float
    route_changes: bool
    chain_blocks: bool
    pull_in_after: float
    has_depot: bool
    hour_cost: float
    deadhead_cost: float
    idle_cost: float
    route_change_cost: float
    change_cost: float
    forbidden: np.ndarray
    interlines: np.ndarray
    only_those: bool
    layovers: bool
    recovery: float


class Use(NamedTuple):
    """What a link uses, with the task that it leads to. `paid`, `empty` and `idle` are minutes."""

    vehicles: Any
    paid: Any
    blocks: Any
    route_changes: Any
    empty: Any
    idle: Any
    changes: Any
    lost: Any  # connections of today's
    through_cut: Any
    new_interlining: Any
    short_pull_ins: Any


_USES = len(Use._fields)


class BlockUse(NamedTuple):
    """What one block uses, from pull-out to pull-in.

    `unbroken` minutes are those that it runs beyond four hours with no layover of so many minutes.
    """

    minutes: float
    km: float
    shortness: float  # its minutes, negated
    unbroken_5: float
    unbroken_15: float
    unbroken_30: float
    unbroken_45: float
    recovery_lacking: float


@compiled(inline="always")
def link_faults(tasks: np.ndarray, terms: Terms, u: int, v: int, travel: float) -> int:
    """A bit for each of FAULTS that running `v` after `u` has. 0 means that it is allowed."""
    a, b, reachable = tasks[u], tasks[v], travel < np.inf
    wait = b.start - a.end - travel
    forbidden, key = False, u * len(tasks) + v
    if len(terms.forbidden):
        forbidden = terms.forbidden[np.searchsorted(terms.forbidden[:-1], key)] == key
    forced = a.forced_next != v and (a.forced_next != NONE or b.forced_previous != NONE)
    return (
        (not reachable)
        | (reachable and (wait < -ROUNDING or v <= u)) << 1
        | (-ROUNDING <= wait < max(a.turn, a.stand_after + b.stand_before) - ROUNDING) << 2
        | (a.kind != b.kind or not a.types & b.types) << 3
        | (wait > terms.max_layover + ROUNDING) << 4
        | (reachable and travel > terms.max_deadhead + ROUNDING) << 5
        | (a.route != b.route and not terms.route_changes) << 6
        | forbidden << 7
        | (terms.only_those and _interlines_anew(a, b, terms)) << 8
        | forced * _AGAINST_FORCED
    )


@compiled(inline="always")
def garage_slack(a: Any, b: Any) -> float:
    """The minutes left if the vehicle turns, pulls in and pulls out between these tasks."""
    return b.start - a.end - a.turn - a.in_minutes - b.out_minutes


@compiled(inline="always")
def must_pull_in(a: Any, b: Any, terms: Terms) -> bool:
    """A long gap ends a block, unless the garage is too far for it."""
    return b.start - a.end > terms.pull_in_after + ROUNDING and garage_slack(a, b) >= -ROUNDING


@compiled(inline="always")
def may_pull_in(a: Any, b: Any, terms: Terms) -> bool:
    """Where no garage is known, today's blocks show that there is time, whatever `pull_minutes`."""
    as_today = _between_blocks(a, b, terms) and not terms.has_depot
    return garage_slack(a, b) >= -ROUNDING or as_today


@compiled(inline="always")
def _between_blocks(a: Any, b: Any, terms: Terms) -> bool:
    return terms.chain_blocks and a.current_next == NONE and b.current_previous == NONE


@compiled(inline="always")
def link_use(a: Any, b: Any, v: int, terms: Terms, travel: float, pulls_in: bool) -> Use:
    """Of running task `b`, whose number is `v`, after `a`: in one block, or by way of the garage.

    One whole block of today's after another is no change.
    """
    length = b.end - b.start
    change = 1.0 * (a.current_next != v and not _between_blocks(a, b, terms))
    gap = b.start - a.end
    lost = 1.0 * (a.current_next != NONE and a.current_next != v)
    cut = 1.0 * (a.through_next != NONE and (a.through_next != v or pulls_in))
    anew = 1.0 * _interlines_anew(a, b, terms)
    if pulls_in:
        pulls = a.in_minutes + b.out_minutes
        empty, short = pulls * terms.has_depot, 1.0 * (gap <= terms.pull_in_after + ROUNDING)
        return Use(0.0, pulls + length, 1.0, 0.0, empty, 0.0, change, lost, cut, anew, short)
    empty = travel if travel < np.inf else 0.0
    idle, other = max(gap - a.turn - travel, 0.0), 1.0 * (a.route != b.route)
    return Use(0.0, gap + length, 0.0, other, empty, idle, change, lost, cut, anew, 0.0)


@compiled(inline="always")
def _interlines_anew(a: Any, b: Any, terms: Terms) -> bool:
    """A visit to the garage hides no change of route, unless the gap is a long one."""
    if a.route == b.route or len(terms.interlines) == 0 or terms.interlines[a.route, b.route]:
        return False
    return b.start - a.end <= terms.pull_in_after + ROUNDING and not _between_blocks(a, b, terms)


@compiled(inline="always")
def end_use(task: Any, terms: Terms, finishing: bool) -> Use:
    """Of beginning a vehicle's day with `task`, or of `finishing` it there."""
    if finishing:
        paid, empty = task.in_minutes, task.in_minutes * terms.has_depot
        lost, cut = 1.0 * (task.current_next != NONE), 1.0 * (task.through_next != NONE)
        return Use(0.0, paid, 0.0, 0.0, empty, 0.0, 0.0, lost, cut, 0.0, 0.0)
    paid, empty = task.out_minutes + task.end - task.start, task.out_minutes * terms.has_depot
    return Use(1.0, paid, 1.0, 0.0, empty, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@lean
def block_use(
    tasks: np.ndarray,
    terms: Terms,
    block: np.ndarray,
    travel: np.ndarray,
    pull_minutes: float,
    km: float,
) -> BlockUse:
    """`block` has its tasks in order, and `travel` the empty run after each task.

    Its `pull_minutes` and `km` depend on its garage.
    """
    minutes = tasks[block[-1]].end - tasks[block[0]].start + pull_minutes
    if not terms.layovers:
        return BlockUse(minutes, km, -minutes, 0.0, 0.0, 0.0, 0.0, 0.0)
    return BlockUse(
        minutes,
        km,
        -minutes,
        _unbroken(tasks, block, travel, BREAKS[0]),
        _unbroken(tasks, block, travel, BREAKS[1]),
        _unbroken(tasks, block, travel, BREAKS[2]),
        _unbroken(tasks, block, travel, BREAKS[3]),
        _recovery_lacking(tasks, block, travel, terms.recovery),
    )


@inlined
def _layover(tasks: np.ndarray, block: np.ndarray, travel: np.ndarray, at: int) -> float:
    """After the task at this position. An empty run is no rest."""
    return tasks[block[at + 1]].start - tasks[block[at]].end - travel[block[at]]


@inlined
def _unbroken(tasks: np.ndarray, block: np.ndarray, travel: np.ndarray, least: float) -> float:
    since, total = tasks[block[0]].start, 0.0
    if tasks[block[-1]].end - since <= 60 * UNBROKEN_HOURS:
        return 0.0
    for at in range(len(block) - 1):
        if _layover(tasks, block, travel, at) >= least - ROUNDING:
            total += max(tasks[block[at]].end - since - 60 * UNBROKEN_HOURS, 0.0)
            since = tasks[block[at + 1]].start
    return total + max(tasks[block[-1]].end - since - 60 * UNBROKEN_HOURS, 0.0)


@inlined
def _recovery_lacking(
    tasks: np.ndarray, block: np.ndarray, travel: np.ndarray, least: float
) -> float:
    total = 0.0
    for at in range(len(block) - 2 if least else 0):
        both = _layover(tasks, block, travel, at) + _layover(tasks, block, travel, at + 1)
        total += max(least - both, 0.0)
    return total


@compiled(inline="always")
def link_cost(use: Use, terms: Terms) -> float:
    return (
        terms.hour_cost / 60 * use.paid
        + terms.deadhead_cost * use.empty
        + terms.idle_cost * use.idle
        + terms.route_change_cost * use.route_changes
        + terms.change_cost * use.changes
    )


@compiled()
def check_links(
    tasks: np.ndarray, terms: Terms, tail: np.ndarray, head: np.ndarray, travel: np.ndarray
) -> np.ndarray:
    faults = np.empty(len(tail), np.int64)
    for i in range(len(tail)):
        faults[i] = link_faults(tasks, terms, tail[i], head[i], travel[i])
    return faults


@compiled()
def cost_links(
    tasks: np.ndarray,
    terms: Terms,
    tail: np.ndarray,
    head: np.ndarray,
    travel: np.ndarray,
    pulls_in: np.ndarray,
) -> np.ndarray:
    """`pulls_in` has an entry for each task, and a long gap ends a block whatever it says."""
    costs = np.empty(len(tail))
    for i in range(len(tail)):
        a, b = tasks[tail[i]], tasks[head[i]]
        ends = pulls_in[tail[i]] or must_pull_in(a, b, terms)
        costs[i] = link_cost(link_use(a, b, head[i], terms, travel[i], ends), terms)
    return costs


@compiled()
def use_links(
    tasks: np.ndarray,
    terms: Terms,
    tail: np.ndarray,
    head: np.ndarray,
    travel: np.ndarray,
    pulls_in: np.ndarray,
) -> np.ndarray:
    """As `cost_links`, with a row for each field of Use."""
    uses = np.empty((_USES, len(tail)))
    for i in range(len(tail)):
        a, b = tasks[tail[i]], tasks[head[i]]
        ends = pulls_in[tail[i]] or must_pull_in(a, b, terms)
        for field, amount in enumerate(link_use(a, b, head[i], terms, travel[i], ends)):
            uses[field, i] = amount
    return uses
