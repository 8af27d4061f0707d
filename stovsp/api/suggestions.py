"""The best few changes to today's schedule."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from stovsp.api.inputs import DayLike, ModelLike, PathLike, RulesLike, as_day, as_model, at_least
from stovsp.api.schedules import Plan, replaced_rules
from stovsp.errors import InputError
from stovsp.guard import FromFiles, guarded
from stovsp.policy.prepare import fresh_draws, prepare
from stovsp.problem.day import planning_scenarios
from stovsp.problem.limits import Breach
from stovsp.problem.resources import HELD
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.shifts import MOVED
from stovsp.problem.usage import in_use
from stovsp.report.suggestions import words as change_words
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.suggestions.best_trades import Found, best_trades
from stovsp.solvers.suggestions.single_blocks import best_retimings
from stovsp.sources.files.writer import write_text
from stovsp.study.staffing import refuse_work_rules
from stovsp.study.suggestions.changes import SAVED, Change, Option, ranked, scored, with_changes
from stovsp.study.today import AgainstToday, against_today

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Suggestions(FromFiles):
    """`changes`, best first and numbered from 1, and the `breaches` that today's schedule has.

    Wherever a method takes `numbers`, None stands for every change.
    """

    changes: list[Change]
    breaches: list[Breach]
    wanted: int
    found: Found
    today: Plan
    scoring: Scenarios
    options: list[Option]

    def __repr__(self) -> str:
        return f"Suggestions({self.today.day.name!r}, {len(self.changes)} changes)"

    @property
    def summary(self) -> list[str]:
        counts = len(self.changes), self.wanted, self.found.possible, self.found.combined
        count = change_words.count_in_words(self.today.day, *counts)
        if not self.changes:
            return [count]
        free = ["Each can be taken or left, and any choice of them keeps the limits."]
        basis = change_words.basis_in_words(self.scoring.source, len(self.scoring))
        return [count, *free * (len(self.changes) > 1), basis]

    def numbered(self, numbers: Iterable[int] | None = None) -> list[int]:
        """`numbers`, checked and in order."""
        if isinstance(numbers, str | int):
            raise InputError(f"the changes to accept, {numbers!r}, should be a list such as [1, 3]")
        known = range(1, len(self.changes) + 1)
        asked = list(known if numbers is None else numbers)
        for number in (number for number in asked if number not in known):
            there = f"they run from 1 to {len(known)}" if known else "none is suggested"
            raise InputError(f"there is no change {number!r} to accept: {there}")
        return [number for number in known if number in asked]

    def accept(self, numbers: Iterable[int] | None = None) -> Plan:
        """Today's schedule with just these changes made."""
        taken = [self.options[number - 1] for number in self.numbered(numbers)]
        return replace(self.today, schedule=with_changes(self.today.prepared, taken))

    def against_today(self, numbers: Iterable[int] | None = None) -> AgainstToday:
        """These changes together, on the scenarios that scored each alone."""
        together = against_today(self.today.prepared, self.accept(numbers).schedule, self.scoring)
        assert together is not None
        return together

    def to_frame(self) -> pd.DataFrame:
        """A row for each change. Of a package, `block` and `other_block` are its first trade's."""
        rows = [
            {
                "change": change.number,
                "block": change.sides[0].block,
                "other_block": None if change.shifts else change.sides[1].block,
                "what": " ".join(change_words.change_in_words(self.today.day, change)),
            }
            | {
                f"{name}_saved{'' if part == 'mean' else f'_{part}'}": value
                for name, saved in change.saves.items()
                for part, value in asdict(saved).items()
            }
            | change.moves
            | {"trades": len(change.trades), "connections_changed": change.changed}
            for change in self.changes
        ]
        saved = [f"{name}_saved{end}" for name in SAVED for end in ("", "_low", "_high")]
        moves = *HELD, *MOVED * self.today.day.leeway.any
        practices = [each.name for each in in_use(self.today.day.graph) if each.practice]
        columns = ["change", "block", "other_block", "what", *saved, *moves]
        return pd.DataFrame(rows, columns=[*columns, "trades", "connections_changed", *practices])

    def to_dict(self) -> dict[str, Any]:
        day = self.today.day
        return {
            "day": day.name,
            "wanted": self.wanted,
            "possible": self.found.possible,
            "scored_on": str(self.scoring.source),
            "scenarios": len(self.scoring),
            "fresh": self.scoring is not day.scenarios,
            "changes": [
                asdict(change) | {"what": " ".join(change_words.change_in_words(day, change))}
                for change in self.changes
            ],
            "breaches": [asdict(breach) for breach in self.breaches],
            "notes": self.summary,
        }

    @guarded
    def save_report(
        self, path: PathLike, numbers: Iterable[int] | None = None, *, command: str = ""
    ) -> None:
        """A page with every change, and the schedule that takes those of `numbers`.

        Its ticks add `--accept` to the `command` that found the changes, or else give Python.
        """
        from stovsp.report.suggestions.page import Offer, suggestions_page

        taken = self.numbered(numbers)
        plan, together = self.accept(taken), self.against_today(taken)
        best_first = [self.against_today(range(1, last + 1)) for last in self.numbered()]
        offer = Offer(self.changes, taken, self.summary, best_first, self.breaches, command)
        write_text(Path(path), suggestions_page(plan.prepared, plan.schedule, together, offer))


@guarded
def suggest(
    day: DayLike,
    model: ModelLike | None = None,
    *,
    changes: int = 10,
    rules: RulesLike = None,
    seed: int = 0,
) -> Suggestions:
    """Find at most so many `changes` to today's schedule, each two blocks trading trips.

    A change may also be a package of two or three such trades that pay for each other, and with
    the rule `retime` it may move the trips of one block. Any choice of them keeps today's limits,
    which the rule `allow` can raise, and any practices that are kept. A `model` lends its delays
    and its rules.

    The result has `changes` (savings are minutes a day), `summary`, `to_frame()`, `to_dict()` and
    `save_report(path)`. Its `accept([1, 3])` returns the plan with just those made, and
    `against_today([1, 3])` what they do together.
    """
    at_least(1, changes=changes)
    at_least(0, seed=seed)
    trained = as_model(model)
    given = as_day(day, trained, rules).with_rules(no_worse=True)
    refuse_work_rules("suggest", given)
    prepared = PreparedDay(prepare(given, trained, seed))
    today, planned = prepared.current, planning_scenarios(prepared.day, "suggest")
    for name, amount in prepared.day.rules.allow.items():
        if float(amount.rstrip("%")) < 0:
            raise InputError(
                f"allow {name} = {amount}: any change may be left, so no limit can be lower than "
                "today's. `schedule --no-worse` can lower one"
            )
        if name in ("vehicles", "blocks"):
            log.warning("allow %s has no effect, as no change adds a vehicle or a block", name)
    found = best_trades(prepared, planned, changes)
    retimings = best_retimings(prepared, planned)
    options = ranked(prepared, found.packages, retimings, planned, changes)
    fresh = partial(fresh_draws, prepared.day, trained, seed)
    scoring = (fresh() if planned.source.drawn else given.outcomes) or planned
    replaced = replaced_rules(day, {**(rules or {}), "no_worse": True})
    return Suggestions(
        changes=scored(prepared, options, scoring),
        breaches=prepared.breaches(today),
        wanted=changes,
        found=found,
        today=Plan(prepared, with_changes(prepared, []), "suggest", replaced=replaced, fresh=fresh),
        scoring=scoring,
        options=options,
    )
