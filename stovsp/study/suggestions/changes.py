"""Changes to today's blocks as a scheduler sees them: by name, and with what each does."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from stovsp.learning.intervals import Estimate, paired_difference
from stovsp.problem.blocks import blocks_of
from stovsp.problem.naming import named_schedule, todays_block_ids
from stovsp.problem.resources import HELD, OF_PRACTICES
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.shifts import MOVED
from stovsp.problem.stops import as_run, with_stops
from stovsp.problem.usage import usage
from stovsp.simulation.kernel import mean_lateness
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.suggestions.best_trades import Package, Trade
from stovsp.solvers.suggestions.single_blocks import Retiming
from stovsp.study.suggestions.room import Room

SAVED = ("knock_on_minutes", "delay_minutes")
LATER = 0.5  # minutes that a task must lose on average to be named

Option = Package | Retiming


@dataclass(frozen=True)
class Side:
    """One `block` of a change. It `gives` these tasks to the other, `after` one and `before` one
    that it keeps (or None). `hours` is its length today, and with the change."""

    block: str
    gives: tuple[str, ...]
    after: str | None
    before: str | None
    hours: tuple[float, float]


@dataclass(frozen=True)
class Onward:
    """The block that the vehicle of `block` runs next, with the change and today. None is none."""

    block: str
    then: str | None
    today: str | None


@dataclass(frozen=True)
class Change:
    """What it `saves` in delay and `moves` in each limited figure and practice, if taken alone.

    `later` has the tasks that it makes later, worst first, with the minutes that each loses.
    A trade has two `sides`, and a package has two for each of its trades in turn. A retiming has
    one, which gives nothing, and the `shifts` of its tasks. `changed` counts today's connections
    that it undoes.
    """

    number: int
    sides: tuple[Side, ...]
    saves: dict[str, Estimate]
    moves: dict[str, float]
    later: dict[str, float]
    onward: tuple[Onward, ...]
    shifts: dict[str, int] = field(default_factory=dict)
    changed: int = 0

    @property
    def trades(self) -> list[tuple[Side, Side]]:
        return list(zip(self.sides[::2], self.sides[1::2], strict=False))


def ranked(
    prepared: PreparedDay,
    packages: Sequence[Package],
    retimings: Sequence[Retiming],
    scenarios: Scenarios,
    most: int,
) -> list[Option]:
    """Greedily by saving. A trade's blocks and new links were judged at today's times, so stay."""
    if not retimings:
        return list(packages)
    graph, chosen = prepared.day.graph, list[Option]()
    today = mean_lateness(graph, prepared.current, scenarios)
    options: list[tuple[float, Option]] = [
        *(
            (today - mean_lateness(graph, _traded(prepared, p.trades), scenarios), p)
            for p in packages
        ),
        *((each.saved, each) for each in retimings),
    ]
    traded, retimed, unchanged = set[int](), set[int](), _traded(prepared, [])
    room = Room(prepared, unchanged, retimings)
    for _, option in sorted(options, key=lambda pair: -pair[0]):
        if isinstance(option, Package):
            tasks = {task for t in option.trades for run in (*t.blocks, *t.links) for task in run}
            ours, theirs, schedule = traded, retimed, _traded(prepared, option.trades)
        else:
            tasks = set(option.block)
            ours, theirs, schedule = retimed, traded, _retimed(unchanged, [option])
        if tasks.isdisjoint(theirs) and room.take(schedule):
            ours |= tasks
            chosen.append(option)
        if len(chosen) == most:
            break
    return chosen


def with_changes(prepared: PreparedDay, changes: Sequence[Option]) -> Schedule:
    """Today's schedule with these changes made. Every block keeps its id."""
    packages = [each for each in changes if isinstance(each, Package)]
    schedule = _traded(prepared, [trade for each in packages for trade in each.trades])
    return _retimed(schedule, [each for each in changes if isinstance(each, Retiming)])


def _retimed(schedule: Schedule, retimings: Sequence[Retiming]) -> Schedule:
    shift = np.zeros(len(schedule.following), np.int64)
    for each in retimings:
        shift[each.block] = each.shift
    return replace(schedule, shift=shift) if shift.any() else schedule


def _traded(prepared: PreparedDay, trades: Sequence[Trade]) -> Schedule:
    day, today = prepared.day, prepared.current
    following, blocks = today.following.copy(), todays_block_ids(day)
    vehicles = named_schedule(day, today).vehicle_ids
    assert vehicles is not None
    owners = vehicles.copy()
    for trade in trades:
        names, firsts = ([each[run[0]] for run in trade.blocks] for each in (blocks, vehicles))
        for given, taker in zip(trade.gives, names[::-1], strict=True):
            blocks[given] = taker
        for u, v in trade.links:
            if u != NONE:
                following[u] = v
        for name, vehicle in zip(names, firsts, strict=True):
            owners[np.argmax(blocks == name)] = vehicle
    ends = (following == NONE) | (blocks != blocks[following])
    schedule = Schedule(today.task_ids, following, pulls_in=ends, block_ids=blocks)
    for run in schedule.runs:
        owners[run] = owners[run[0]]
    if garages := day.graph.garages:  # each vehicle stays with its garage and its type
        stops = as_run(day.graph, today).stops.copy()
        homes = dict(zip(vehicles, stops["home"], strict=False))
        stops["home"][: len(owners)] = [homes[each] for each in owners]
        schedule = with_stops(garages, schedule, stops)
    if day.rules.chain_blocks:  # the operator has no names for these vehicles
        return replace(schedule, vehicle_ids=named_schedule(day, schedule).vehicle_ids)
    return replace(schedule, vehicle_ids=owners)


def scored(prepared: PreparedDay, options: Sequence[Option], scenarios: Scenarios) -> list[Change]:
    """Each change alone against today, on `scenarios`."""
    graph, today, changes = prepared.day.graph, with_changes(prepared, []), []
    before, used, was = (
        run_schedule(graph, today, scenarios),
        usage(graph, today),
        _next_blocks(today),
    )
    delay, late = before.by_scenario(), before.lateness.mean(axis=1)
    assert prepared.day.today is not None
    inside = prepared.day.today.following != NONE
    figures = [*HELD, *(name for name in (*MOVED, *OF_PRACTICES) if name in used)]
    for number, option in enumerate(options, start=1):
        schedule = with_changes(prepared, [option])
        shifts = (
            zip(option.block, option.shift, strict=True) if isinstance(option, Retiming) else ()
        )
        after, uses = run_schedule(graph, schedule, scenarios), usage(graph, schedule)
        less, onward = after.by_scenario(), _next_blocks(schedule)
        lost = after.lateness.mean(axis=1) - late
        worst = np.argsort(-lost, kind="stable")[: (lost >= LATER).sum()]
        changes.append(
            Change(
                number=number,
                sides=_sides(prepared, option, today, schedule),
                saves={name: paired_difference(delay[name], less[name]) for name in SAVED},
                moves={name: round(uses[name] - used[name], 6) + 0 for name in figures},
                later={graph.ids[task]: float(lost[task]) for task in worst},
                onward=tuple(
                    Onward(k, then, was[k]) for k, then in onward.items() if then != was[k]
                ),
                shifts={graph.ids[task]: minutes for task, minutes in shifts if minutes},
                changed=int((inside & (schedule.following != today.following)).sum()),
            )
        )
    return changes


def _next_blocks(schedule: Schedule) -> dict[str, str | None]:
    names, after = schedule.block_ids, schedule.following
    assert names is not None and schedule.pulls_in is not None
    return {
        names[u]: None if after[u] == NONE else names[after[u]]
        for u in np.flatnonzero(schedule.pulls_in)
    }


def _sides(
    prepared: PreparedDay, change: Option, today: Schedule, new: Schedule
) -> tuple[Side, ...]:
    graph, sides = prepared.day.graph, []
    assert today.block_ids is not None
    then, now = _hours(prepared, today), _hours(prepared, new)
    if isinstance(change, Retiming):
        name = today.block_ids[change.block[0]]
        return (Side(name, (), None, None, (then[name], now[name])),)
    halves = (zip(t.blocks, t.gives, t.gives[::-1], strict=True) for t in change.trades)
    for run, gives, takes in chain.from_iterable(halves):
        name, at = today.block_ids[run[0]], (gives or takes)[0]
        kept = [task for task in run if task not in gives]
        after = next((graph.ids[task] for task in reversed(kept) if task < at), None)
        before = next((graph.ids[task] for task in kept if task > at), None)
        sides.append(Side(name, tuple(graph.ids[gives]), after, before, (then[name], now[name])))
    return tuple(sides)


def _hours(prepared: PreparedDay, schedule: Schedule) -> dict[str, float]:
    blocks = blocks_of(prepared.day.graph, schedule)
    assert schedule.block_ids is not None
    names = schedule.block_ids[[run[0] for run in blocks.runs]]
    return dict(zip(names, blocks.hours.tolist(), strict=True))
