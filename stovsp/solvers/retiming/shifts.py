"""Give schedules the best shifts for their blocks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.scenarios import no_delays
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import housed
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.retiming.descent import descend
from stovsp.solvers.retiming.problem import Blocked, make_problem
from stovsp.solvers.retiming.terms import COST, make_terms
from stovsp.solvers.retiming.totals import best_shifts


def shared_variables(days: Sequence[Day]) -> list[np.ndarray]:
    """Tasks of the same id and the same ends share a shift. They are numbered from 1."""
    number: dict[tuple[str, str, str], int] = {}
    keys = (zip(d.tasks.ids, d.tasks.origin, d.tasks.destination, strict=True) for d in days)
    return [np.array([number.setdefault(key, len(number) + 1) for key in each]) for each in keys]


def retimed(days: Sequence[Blocked], deadline: float = np.inf) -> list[Schedule]:
    """The schedules' own shifts are where the search begins. Check the result for breaches."""
    problem = make_problem(days)
    start = np.zeros(problem.size, np.int64)
    for each in days:
        start[each.variable] = 0 if each.schedule.shift is None else each.schedule.shift
    shifts = best_shifts(problem, start, deadline)
    return [with_shift(d.prepared.day, d.schedule, shifts[d.variable]) for d in days]


def with_shift(day: Day, schedule: Schedule, shift: np.ndarray) -> Schedule:
    """Blocks go on ending where they did, even if a gap is no longer a long one."""
    schedule = housed(day.graph, schedule)
    ends = block_ends(day.graph, schedule) if day.rules.in_blocks else schedule.pulls_in
    return replace(schedule, shift=shift, pulls_in=ends)


def fewest_shifts(prepared: PreparedDay, schedule: Schedule) -> np.ndarray:
    """The fewest minutes that make these blocks possible, or that come nearest to it."""
    tasks = np.arange(1, len(schedule.following) + 1)
    problem = make_problem([Blocked(prepared, schedule, no_delays(len(tasks)), tasks, 0.0)])
    moved = make_terms(tasks, 0, 0, COST, 1), make_terms(0, tasks, 0, COST, 1)
    problem = replace(problem, terms=np.concatenate([problem.terms, *moved]))
    return descend(problem, problem.terms["weight"], np.zeros(problem.size, np.int64))[1:]
