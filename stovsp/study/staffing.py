"""The drivers that a day's schedules need, each cut with the same effort.

A cut is a search, so its result varies with the seed. Each schedule is cut several times, and its
figures are the means. How far today's cuts lie apart is the noise, within which nothing is worse.
"""

import logging
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from stovsp.drivers.delay_costs import cut_for_day
from stovsp.drivers.duties import Duties, check_duties
from stovsp.drivers.on_the_day import OnTheDay, run_vehicles
from stovsp.drivers.pieces import Pieces, cut_pieces, warn_of_no_garage
from stovsp.drivers.pricing import Run
from stovsp.drivers.search import Effort
from stovsp.drivers.work_rules import WorkRules
from stovsp.errors import InputError, NoSolutionError
from stovsp.policy.result import Interrupted, Result
from stovsp.problem.blocks import block_ends
from stovsp.problem.day import Day
from stovsp.problem.moves import NoTimeError
from stovsp.problem.practices import moved
from stovsp.problem.rules import OF_DUTIES
from stovsp.problem.scenarios import Kind, Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.sources.files.duty_files import read_work_rules
from stovsp.study.figures import FIGURES, NOISE

log = logging.getLogger(__name__)

CUTS = 3
_CHECKS = 3000  # of a duty in a scenario, for each cut
# A plan that needs more drivers is made again with so many times fewer changes.
_RETREATS = (3, 9, 27)


@dataclass(frozen=True, eq=False)
class Staffing:
    """It keeps the cuts of each schedule, or the reason that it has none."""

    prepared: PreparedDay
    rules: WorkRules
    seed: int = 0
    _cuts: dict[Hashable, list[dict[str, Run]] | str] = field(default_factory=dict)

    def cuts(self, schedule: Schedule) -> list[Duties]:
        """There are none if no legal duties were found. `fault` then says why."""
        found = self._found(schedule)
        if isinstance(found, str):
            return []
        pieces = cut_pieces(self.prepared.day, schedule, self.rules)
        return [check_duties(pieces, self.rules, runs) for runs in found]

    def fault(self, schedule: Schedule) -> str:
        found = self._found(schedule)
        return found if isinstance(found, str) else ""

    def figures(self, schedule: Schedule, scenarios: Scenarios | None = None) -> dict[str, float]:
        """The means of the cuts, and the noise of each. With `scenarios`, also how they hold up."""
        cuts = self.cuts(schedule)
        values = {"duties": [1.0 * len(each) for each in cuts]}
        values["duty_pay_hours"] = [each.total("pay") / 60 for each in cuts]
        if cuts and scenarios and scenarios.source is not Kind.NO_DELAYS:
            running = run_vehicles(self.prepared.day, schedule, cuts[0].pieces, scenarios)
            days = [OnTheDay(each, running, most_checks=_CHECKS) for each in cuts]
            values["relief_knock_on_minutes"] = [day.relief_knock_on.mean() for day in days]
            values["duty_breach_chance"] = [day.breaks_rules.mean() for day in days]
        means = {name: float(np.mean(each)) for name, each in values.items() if cuts}
        return means | {NOISE[name]: float(np.ptp(values[name])) for name in means}

    def excess(self, schedule: Schedule) -> str:
        """What it needs beyond today's duties and pay, their noise and any allowance, in words."""
        if fault := self.fault(schedule):
            return fault
        ours, today = self.figures(schedule), self.figures(self.prepared.current)
        allow = self.prepared.day.rules.allow
        return "; ".join(
            f"{FIGURES[name].label} from {today[name]:,.1f} to {ours[name]:,.1f}, "
            f"where the noise is {today[NOISE[name]]:,.1f}"
            for name in (OF_DUTIES if today else ())
            if ours[name] > moved(today[name], allow.get(name, "0")) + today[NOISE[name]] + 1e-6
        )

    def _found(self, schedule: Schedule) -> list[dict[str, Run]] | str:
        day = self.prepared.day
        key = _without_names(self.prepared, schedule)
        if key not in self._cuts:
            try:
                pieces = cut_pieces(day, schedule, self.rules)
                if not self._cuts:
                    warn_of_no_garage(day, pieces)
                self._cuts[key] = [self._cut(schedule, pieces, number) for number in range(CUTS)]
            except (NoSolutionError, NoTimeError) as error:
                self._cuts[key] = fault = str(error).splitlines()[0]
                whose = "today's blocks have" if schedule == self.prepared.today else "a plan has"
                log.warning("%s: %s no duties, as %s", day.name, whose, fault)
        return self._cuts[key]

    def _cut(self, schedule: Schedule, pieces: Pieces, number: int) -> dict[str, Run]:
        day = self.prepared.day
        effort = Effort(day.rules.duty_effort, seed=self.seed + number)
        cut = cut_for_day(day, schedule, pieces, self.rules, effort)
        if cut.found and cut.found.ended_by == "interrupt":  # it is then no fair rival
            raise KeyboardInterrupt
        return {name: duty.pieces for name, duty in cut.by_name.items()}


def _without_names(prepared: PreparedDay, schedule: Schedule) -> Hashable:
    """All of a schedule that its duties depend on."""
    ends = block_ends(prepared.day.without(schedule.cancelled).graph, schedule)
    columns = {name: each for name, each in schedule.columns.items() if any(each)}
    columns.pop("block_ids", None)
    return schedule.following.tobytes(), ends.tobytes(), schedule.cancelled, repr(columns)


def staffing_of(prepared: PreparedDay, seed: int) -> Staffing | None:
    """None for a day with no work rules."""
    rules = prepared.day.rules
    if rules.work_rules:
        return Staffing(prepared, read_work_rules(rules), seed)
    needing = [*["work_rule"] * bool(rules.work_rule), *rules.allow.keys() & OF_DUTIES]
    if needing and "work_rules" not in rules.model_fields_set:
        raise InputError(f"{prepared.day.name}: {needing[0]} needs work_rules (--work-rules)")
    return None


def within_todays_duties(
    staffing: Staffing | None, result: Result, plan: Callable[[PreparedDay], Result] | None
) -> Result:
    """Under `like_today`, a plan that needs no more duties or pay than today's.

    The search for blocks knows nothing of duties. So if `result` needs more, `plan` is called for
    one that is nearer to today's, and today's own is the last resort.
    """
    if staffing is None or not staffing.prepared.day.rules.holds_duties:
        return result
    prepared, day = staffing.prepared, staffing.prepared.day
    try:
        if not (excess := staffing.excess(result.schedule)):
            return result
        lead = f"{day.name}: the plan asks more of drivers than today's ({excess})"
        if plan is None:
            raise NoSolutionError(f"{lead}. With daily_shifts, a day can be planned again alone")
        for most, nearer in _nearer_plans(prepared, result.schedule, plan):
            if not staffing.excess(nearer.schedule):
                log.warning("%s, so it was made again with max_changes = %d", lead, most)
                return replace(nearer, least_delay=result.least_delay, worth={})
    except KeyboardInterrupt:
        raise Interrupted(result) from None
    if prepared.breaches(prepared.current) or staffing.excess(prepared.current):
        raise NoSolutionError(f"{lead}, and none was found that does not")
    log.warning("%s, as do those with fewer changes, so the plan is today's", lead)
    return replace(result, schedule=prepared.current, worth={})


def _nearer_plans(
    prepared: PreparedDay, schedule: Schedule, plan: Callable[[PreparedDay], Result]
) -> Iterable[tuple[int, Result]]:
    today = prepared.current.following
    changes = int(((today != NONE) & (today != schedule.following)).sum())
    for most in filter(None, (changes // times for times in _RETREATS)):
        try:
            yield most, plan(PreparedDay(prepared.day.with_rules(max_changes=most)))
        except NoSolutionError:
            return


def refuse_work_rules(command: str, *days: Day) -> None:
    for day in (day for day in days if day.rules.work_rules):
        raise InputError(
            f"{day.name}: {command} knows nothing of drivers' duties, so it takes no work_rules. "
            "Give --work-rules none"
        )
