"""A day's duties: cut by the search or given by an operator, and checked either way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stovsp.drivers.breaches import breach_words, stretch_words
from stovsp.drivers.check import Duty, check_duty
from stovsp.drivers.pieces import Pieces
from stovsp.drivers.pricing import Problem, Run
from stovsp.drivers.search import Effort, Found, search
from stovsp.drivers.work_rules import WorkRules
from stovsp.errors import NoSolutionError
from stovsp.problem.schedule import NONE

# No other work before or after a stretch can mend these.
_BEYOND_HELP = ("max_spread", "max_driving", "max_driving_without_break", "max_without_meal")
_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Duties:
    """Each duty by its name. `found` tells of the search that made them, if one did."""

    pieces: Pieces
    rules: WorkRules
    by_name: dict[str, Duty]
    found: Found | None = None

    def __len__(self) -> int:
        return len(self.by_name)

    @property
    def runs(self) -> list[Run]:
        return [duty.pieces for duty in self.by_name.values()]

    @cached_property
    def following(self) -> np.ndarray:
        """For each task, the next one of its driver, or NONE."""
        following = np.full(len(self.pieces), NONE)
        for run in self.runs:
            following[list(run[:-1])] = run[1:]
        return following

    @property
    def uncovered(self) -> list[int]:
        return sorted(set(range(len(self.pieces))).difference(*self.runs))

    def total(self, name: str) -> float:
        """The sum of one of a duty's figures, such as "pay" or "cost"."""
        return sum(getattr(duty, name) for duty in self.by_name.values())


def check_duties(pieces: Pieces, rules: WorkRules, runs: Mapping[str, Iterable[int]]) -> Duties:
    """`runs` has each duty's pieces, in any order."""
    checked = {name: check_duty(pieces, rules, sorted(run)) for name, run in runs.items()}
    return Duties(pieces, rules, checked)


def cut_duties(
    problem: Problem,
    effort: Effort,
    *,
    start: Iterable[Sequence[int]] = (),
    progress: Callable[[str, float], None] | None = None,
) -> Duties:
    """Legal duties that cover every piece, named in the order in which they sign on.

    The search begins with the legal ones of `start`. What the `problem` costs beyond its work
    rules counts only in `found`.
    """
    pieces, rules = problem.pieces, problem.rules
    _refuse(pieces, rules, _hopeless(pieces, rules), "no legal duty can cover")
    found = search(problem, effort, start, progress)
    if found.uncovered and found.ended_by == "interrupt":
        raise KeyboardInterrupt
    given = "" if found.ended_by == "proof" else f"within its {found.ended_by}, "
    _refuse(pieces, rules, found.uncovered, f"{given}the search found no legal duty for")
    runs = sorted(found.duties, key=lambda run: check_duty(pieces, rules, run).start)
    digits = len(str(len(runs)))
    named = {f"D{number:0{digits}}": run for number, run in enumerate(runs, 1)}
    return replace(check_duties(pieces, rules, named), found=found)


def _hopeless(pieces: Pieces, rules: WorkRules) -> list[Run]:
    """The stretches that break a rule whatever else their driver does."""
    bare = rules.model_copy(update={"end_where_started": False})
    no_signing = replace(pieces, sign_on=0 * pieces.sign_on, sign_off=0 * pieces.sign_off)
    return [
        stretch
        for stretch in pieces.stretches
        if any(each.rule in _BEYOND_HELP for each in check_duty(no_signing, bare, stretch).breaches)
    ]


def _refuse(pieces: Pieces, rules: WorkRules, stretches: list[Run], lead: str) -> None:
    lines = []
    for stretch in stretches[:_SHOWN]:
        breaches = check_duty(pieces, rules, stretch).breaches
        why = "; ".join(f"{breach_words(pieces, each)} ({each.rule})" for each in breaches)
        lines.append(f"{lead} {stretch_words(pieces, stretch)}. By itself it has {why}")
    if len(stretches) > _SHOWN:
        lines.append(f"and {len(stretches) - _SHOWN:,} more such stretches")
    if lines:
        raise NoSolutionError("\n".join(lines))
