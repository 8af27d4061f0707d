"""New times for single blocks of today's, each of which may be taken or left."""

from dataclasses import dataclass, replace

import numpy as np

from stovsp.problem.blocks import blocks_of
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.shifts import warn_of_transfers
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.retiming.problem import Blocked, make_problem
from stovsp.solvers.retiming.terms import COST, RULE, SQUEEZE, make_terms
from stovsp.solvers.retiming.totals import best_shifts
from stovsp.solvers.suggestions.best_trades import BATCHES, ERRORS, LEAST

_DRAWS = 600_000  # tasks × drawn scenarios that the shifts are fitted to, at most


@dataclass(frozen=True)
class Retiming:
    """The tasks of one `block`, the `shift` of each, and the lateness `saved` by that alone."""

    block: list[int]
    shift: list[int]
    saved: float


def best_retimings(prepared: PreparedDay, scenarios: Scenarios) -> list[Retiming]:
    """Those that surely save delay. No choice of them breaks a rule or a limit.

    Drawn scenarios are split, as shifts would pass any test on those that they were fitted to.
    """
    graph, fitted, tested = prepared.day.graph, scenarios, scenarios
    if not graph.leeway.any:
        return []
    warn_of_transfers([graph.leeway])
    if drawn := scenarios.source.drawn:
        cut = min(len(scenarios) // 2, max(_DRAWS // len(graph), 200))
        fitted, tested = scenarios.some(slice(cut)), scenarios.some(slice(cut, None))
    blocks = blocks_of(graph, prepared.current).runs
    shift = _independent_shifts(prepared, blocks, fitted)
    saved = _saved_alone(prepared, blocks, shift, tested)
    mean = saved.mean(axis=1)
    sure = mean >= LEAST
    if drawn:
        batches = [each.mean(axis=1) for each in np.array_split(saved, BATCHES, axis=1)]
        sure &= mean > ERRORS * np.std(batches, axis=0, ddof=1) / np.sqrt(BATCHES)
    return [
        Retiming(blocks[k], shift[blocks[k]].tolist(), float(mean[k])) for k in np.flatnonzero(sure)
    ]


def _independent_shifts(
    prepared: PreparedDay, blocks: list[list[int]], scenarios: Scenarios
) -> np.ndarray:
    """No block gets longer, and a rule between two blocks also holds if either keeps its times."""
    variable = np.arange(1, len(prepared.day.tasks) + 1)
    today = Blocked(prepared, prepared.current, scenarios, variable, as_they_are=True, apart=True)
    problem = make_problem([today])
    block = np.full(problem.size, -1)
    for number, run in enumerate(blocks):
        block[variable[run]] = number
    terms, (first, last) = problem.terms, (variable[[run[at] for run in blocks]] for at in (0, -1))
    held = terms[(terms["role"] != COST) & (terms["a"] > 0) & (terms["b"] > 0)]
    across = held[block[held["a"]] != block[held["b"]]]
    # Today's links that lack time are rules too: they may get no worse.
    role = np.where(across["role"] == SQUEEZE, RULE, across["role"])
    more = (
        make_terms(across["a"], 0, across["most"], role),
        make_terms(0, across["b"], across["most"], role),
        make_terms(last, first, 0, RULE),
    )
    problem = replace(problem, terms=np.concatenate([terms, *more]))
    return best_shifts(problem, np.zeros(problem.size, np.int64))[variable]


def _saved_alone(
    prepared: PreparedDay, blocks: list[list[int]], shift: np.ndarray, scenarios: Scenarios
) -> np.ndarray:
    """Blocks × scenarios. Vehicles share no delay, so a block of each can move at once."""
    graph, today = prepared.day.graph, prepared.current
    number = {run[0]: k for k, run in enumerate(blocks)}
    of_vehicle = [[number[task] for task in run if task in number] for run in today.runs]
    before = run_schedule(graph, today, scenarios).lateness
    saved = np.zeros((len(blocks), len(scenarios)))
    for turn in range(max(map(len, of_vehicle))):
        moving = {
            ks[turn]: run for ks, run in zip(of_vehicle, today.runs, strict=True) if ks[turn:]
        }
        some, tasks = np.zeros_like(shift), np.concatenate([blocks[k] for k in moving])
        some[tasks] = shift[tasks]
        gain = before - run_schedule(graph, replace(today, shift=some), scenarios).lateness
        for k, run in moving.items():
            saved[k] = gain[run].sum(axis=0)
    return saved
