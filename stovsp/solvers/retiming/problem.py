"""Retiming as a problem in whole numbers, whose every rule and cost is about two shifts.

Shift 0 stands for the timetable itself, so that a limit on one task is of that form too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stovsp.problem.blocks import block_ends, blocks_of
from stovsp.problem.check import ROUNDING
from stovsp.problem.garages import PLENTY
from stovsp.problem.graph import TaskGraph
from stovsp.problem.limits import most_allowed
from stovsp.problem.rules import OF_TIMES
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.shifts import whole
from stovsp.problem.stops import as_run
from stovsp.simulation.charging import with_charging_as_turns
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.retiming.chains import Chains, make_chains
from stovsp.solvers.retiming.practices import practice_terms
from stovsp.solvers.retiming.terms import COST, RULE, SQUEEZE, make_terms
from stovsp.solvers.search.setting import delay_rate

_ALWAYS = -1000  # a `most` that every pair of shifts exceeds, which makes the term linear


@dataclass(frozen=True, eq=False)
class Blocked:
    """A day with its blocks. `variable` numbers each task's shift, and days may share them.

    The day counts `weight` times. Rules that blocks `as_they_are` break need only get no worse.
    Blocks that move `apart` cannot trade hours without a break.
    """

    prepared: PreparedDay
    schedule: Schedule
    scenarios: Scenarios
    variable: np.ndarray
    weight: float = 1.0
    as_they_are: bool = False
    apart: bool = False


@dataclass(frozen=True, eq=False)
class ShiftProblem:
    """The terms of total k may come to `totals[k]` at most. `size` counts the shifts."""

    size: int
    chains: list[Chains]
    terms: np.ndarray
    totals: np.ndarray

    def excess(self, shifts: np.ndarray) -> np.ndarray:
        terms = self.terms
        return np.maximum(shifts[terms["a"]] - shifts[terms["b"]] - terms["most"], 0)

    def over(self, shifts: np.ndarray) -> np.ndarray:
        """By how much each total is too high."""
        role = self.terms["role"]
        used = np.bincount(role[role >= 0], self.excess(shifts)[role >= 0], len(self.totals))
        return used - self.totals

    def score(self, shifts: np.ndarray, weights: np.ndarray) -> tuple[int, int, float]:
        """The minutes by which rules and squeezes are broken, and the cost at these weights."""
        excess, role = self.excess(shifts), self.terms["role"]
        cost = sum(each.cost(shifts) for each in self.chains) + excess @ weights
        return int(excess[role == RULE].sum()), int(excess[role == SQUEEZE].sum()), float(cost)


def make_problem(days: Sequence[Blocked]) -> ShiftProblem:
    chains, terms, totals = [], [], list[float]()
    for each in days:
        running = as_run(each.prepared.day.graph, each.schedule)
        graph = running.moved(0 * each.variable)
        rate = delay_rate(graph) if graph.rules.holds_today else graph.rules.delay_cost
        scenarios = with_charging_as_turns(each.prepared.day.graph, each.schedule, each.scenarios)
        chains.append(
            make_chains(graph, each.schedule, scenarios, each.variable, each.weight * rate)
        )
        riders, vehicles = _of_riders(each, totals), _of_vehicles(each, graph, totals)
        shared = None if each.apart else totals
        practices = practice_terms(running, each.schedule, each.prepared.limits, shared)
        of_day = np.concatenate([*riders, *_of_times(each, totals), *vehicles, practices])
        if each.as_they_are:
            of_day["most"][np.isin(of_day["role"], (RULE, SQUEEZE)) & (of_day["most"] < 0)] = 0
        number = np.append(each.variable, 0)  # NONE becomes the timetable
        of_day["a"], of_day["b"] = number[of_day["a"]], number[of_day["b"]]
        of_day["weight"] *= each.weight
        terms.append(of_day[(of_day["most"] < -_ALWAYS)])
    size = 1 + max(int(each.variable.max()) for each in days)
    return ShiftProblem(size, chains, np.concatenate(terms), np.array(totals))


def _of_riders(blocked: Blocked, totals: list[float]) -> list[np.ndarray]:
    day = blocked.prepared.day
    leeway, rules, tasks = day.graph.leeway, day.rules, np.arange(len(day.tasks))
    terms = [
        make_terms(tasks, NONE, leeway.later, RULE),
        make_terms(NONE, tasks, leeway.earlier, RULE),
    ]
    for a, b in ((tasks, NONE), (NONE, tasks)):
        terms.append(make_terms(a, b, 0, COST, rules.shift_cost))
        terms += [] if rules.shift_budget is None else [make_terms(a, b, 0, len(totals))]
    totals += [] if rules.shift_budget is None else [rules.shift_budget]
    before, after = leeway.successive
    gap = day.tasks.start[after] - day.tasks.start[before]
    terms.append(make_terms(before, after, whole(gap - 2 * ROUNDING), RULE)[gap > ROUNDING])
    if rules.headway_change is not None:
        most = int(rules.headway_change)
        terms += [make_terms(before, after, most, RULE), make_terms(after, before, most, RULE)]
    return [*terms, make_terms(*leeway.pairs(day.transfers), RULE)]


def _of_times(blocked: Blocked, totals: list[float]) -> list[np.ndarray]:
    """Where some headways or meets may be lost, each minute of a loss counts as one."""
    leeway, terms = blocked.prepared.day.graph.leeway, []
    for resource in OF_TIMES:
        if (most := most_allowed(blocked.prepared.limits, resource.name)) < np.inf:
            role = len(totals) if most else RULE
            terms += [make_terms(*pairs, role) for pairs in leeway.holding(resource.measure)]
            totals += [most] if most else []
    return terms


def _of_vehicles(blocked: Blocked, graph: TaskGraph, totals: list[float]) -> list[np.ndarray]:
    """Blocks end where they do in the schedule, so their totals change only at their ends."""
    schedule, held = blocked.schedule, blocked.prepared.limits
    rules, links, ends = graph.rules, graph.links_of(schedule), block_ends(graph, schedule)
    u, v, inside = links.tail, links.head, ~ends[links.tail]
    gap, spare = graph.start[v] - graph.end[u], graph.spare(links)
    terms = [make_terms(u, v, whole(spare), np.where(spare < -ROUNDING, SQUEEZE, RULE))]
    if rules.max_layover is not None:
        terms.append(make_terms(v, u, whole(rules.max_layover - gap + links.travel), RULE))
    if rules.pull_in_after is not None:  # nor may a gap come to end a block
        to_nearest = blocked.prepared.day.graph.garage_slack(u, v)
        longer = np.maximum(rules.pull_in_after - gap, -to_nearest - 4 * ROUNDING)
        terms.append(make_terms(v, u, whole(longer), RULE)[inside])
    # A vehicle that has the time to pull in and out must keep it.
    shift = np.zeros(len(graph), np.int64) if schedule.shift is None else schedule.shift
    room = whole(graph.garage_slack(u, v))
    room = room if graph.has_depot else np.maximum(room, shift[u] - shift[v])
    todays = (graph.current_next[u] == NONE) & (graph.current_previous[v] == NONE)
    exempt = todays & (rules.chain_blocks and not graph.has_depot)
    terms.append(make_terms(u, v, room, RULE)[~inside & ~exempt])
    if graph.garages:
        # A call at a charger keeps its time, and where plugs are few its place in the day too.
        charger = graph.stops["charger"]
        terms.append(make_terms(u, v, shift[u] - shift[v], RULE)[charger[u] != NONE])
        few = np.append(graph.garages.tables.plugs < PLENTY, False)[charger]
        fixed = np.append(np.flatnonzero(few) % len(graph), v[few[u]])
        terms += [
            make_terms(fixed, NONE, shift[fixed], RULE),
            make_terms(NONE, fixed, -shift[fixed], RULE),
        ]

    blocks = blocks_of(graph, schedule)
    first, last = (np.array([run[at] for run in blocks.runs]) for at in (0, -1))
    minutes = 60 * blocks.hours - (shift[last] - shift[first])
    most = whole(60 * most_allowed(held, "longest_block_hours") - minutes)
    terms.append(make_terms(last, first, most if rules.stretch_blocks else most.clip(max=0), RULE))
    if (paid := most_allowed(held, "paid_hours")) < np.inf:
        unpaid = 60 * paid - minutes.sum() + ROUNDING
        terms.append(make_terms(last, first, _ALWAYS, len(totals)))
        totals.append(max(unpaid, 0 if blocked.as_they_are else unpaid) - _ALWAYS * len(first))
    elif rules.hour_cost or rules.idle_cost:
        terms.append(make_terms(last, first, _ALWAYS, COST, rules.hour_cost / 60))
        terms.append(make_terms(v, u, _ALWAYS, COST, rules.idle_cost)[inside])
    return terms
