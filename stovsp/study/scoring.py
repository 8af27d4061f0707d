"""Plan days with several policies, and score every schedule on the same scenarios."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from stovsp.delays.replay import cross_replay, is_history
from stovsp.delays.stress import Stress
from stovsp.errors import InputError, NoSolutionError
from stovsp.policy.dispatchers import dispatcher_for
from stovsp.policy.model import Model
from stovsp.policy.planner import OPERATORS, UNMOVED, rival_policy
from stovsp.policy.prepare import fresh_draws, prepare, scoring_scenarios
from stovsp.policy.season import Start, in_season, season_starts, shares_shifts
from stovsp.problem.day import Day
from stovsp.problem.naming import named_schedule
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.scenarios import SEVERITIES, Kind, Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.figures import BY_CHANCE, COST
from stovsp.study.repeats import planning_key, timetable_key
from stovsp.study.staffing import Staffing, staffing_of, within_todays_duties
from stovsp.study.today import long_block_counts
from stovsp.study.whole_day import run_whole_day
from stovsp.workers.pool import Workers

SAMPLED = (COST, *BY_CHANCE)  # the figures whose differences get intervals
TIE_BREAKS = 8  # on history, where how ties break moves one day's replay by about 5%
_SPREAD_POINTS = 200
_DISPATCHED_DRAWS = 100  # for a forecast


@dataclass(frozen=True, eq=False)
class Trial:
    days: Sequence[Day]
    model: Model | None
    policies: Sequence[str]
    seed: int = 0
    operations: Operations = QUIET
    stress: Stress = field(default_factory=Stress)  # unforeseen: it reaches the scoring alone
    time_limit: float | None = None  # seconds for each search
    lenders: Sequence[Day] = ()  # further days whose delays cross-replay borrows
    deployed: bool = False  # as in daily use: one plan for each policy, and a forecast
    starts: Mapping[str, Sequence[Start]] = field(default_factory=dict)  # by policy, then day


@dataclass(frozen=True, eq=False)
class Score:
    """One policy on one day under one set of scenarios. No `figures` if it found no schedule.

    `delays` is a sample of the day's total delay, scenario by scenario. `paired` has the
    sampled figures in each scenario, for cross-replay and for a lone day. A day's first
    score keeps the schedule that was scored, as each task's vehicle and its other `columns`,
    and when deployed the `forecast` of its knock-on. `lenders` names the days behind a
    cross-replay's scenarios, where they are not just all the other days.
    """

    scored_on: Kind
    day: str
    timetable: str
    policy: str
    tasks: int
    scenarios: int
    figures: Mapping[str, float] | None
    delays: Sequence[float] = ()
    fault: str = ""
    paired: Mapping[str, Sequence[float]] = field(default_factory=dict)
    vehicle_ids: Sequence[str] = ()
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    forecast: Sequence[float] = ()
    lenders: Sequence[str] = ()


def planned_alike(trial: Trial) -> list[list[int]]:
    """The days' numbers, in groups that one plan serves. Only a long search is worth sharing."""
    groups: dict[Hashable, list[int]] = {}
    for number, day in enumerate(trial.days):
        shares = day.rules.holds_today
        groups.setdefault(planning_key(day, trial.model) if shares else number, []).append(number)
    return list(groups.values())


def shared_starts(trial: Trial, workers: Workers) -> dict[str, list[Start]]:
    """Each policy's shifts for all the days at once, where they share them."""
    names = [name for name in trial.policies if name not in UNMOVED]
    if not names or not shares_shifts(trial.days) or len(planned_alike(trial)) == 1:
        return {}
    with workers.sharing(trial) as run:
        return dict(zip(names, run(_starts, names), strict=True))


def _starts(trial: Trial, name: str) -> list[Start]:
    groups = planned_alike(trial)
    planner, firsts = rival_policy(name, trial.model, trial.time_limit), [g[0] for g in groups]
    found = season_starts(planner, [trial.days[n] for n in firsts], [*map(len, groups)], trial.seed)
    by_day = {n: start for group, start in zip(groups, found, strict=True) for n in group}
    return [by_day[number] for number in sorted(by_day)]


def score_days(trial: Trial, workers: Workers) -> list[Score]:
    trial = replace(trial, starts=shared_starts(trial, workers))
    with workers.sharing(trial) as run:
        scored = {n: s for group in run(_score_alike, planned_alike(trial)) for n, s in group}
    return [score for number in sorted(scored) for score in scored[number]]


def scored_days(
    trial: Trial, workers: Workers, numbers: Collection[int]
) -> Iterator[tuple[int, list[Score]]]:
    """The scores of the days with these `numbers`, a few at a time, so that each can be kept."""
    groups = [
        some for group in planned_alike(trial) if (some := [n for n in group if n in numbers])
    ]
    step = len(trial.days) if workers.cluster else 1 if workers.count == 1 else 2 * workers.count
    with workers.sharing(trial) as run:
        for first in range(0, len(groups), step):
            for group in run(_score_alike, groups[first : first + step]):
                yield from group


def _lenders(trial: Trial, day: Day) -> list[Day]:
    return [each for each in (*trial.days, *trial.lenders) if each is not day and is_history(each)]


def scenario_sets(trial: Trial, number: int) -> list[Scenarios]:
    day = trial.days[number]
    scenarios = scoring_scenarios(day, trial.model, trial.seed)
    if scenarios is None:
        raise InputError(
            f"{day.name}: there are no delays to score on. Add outcomes.csv or delays.csv, give a "
            "--model trained on history, or state delays with --assume 'mean=5% spread=10%'"
        )
    if is_history(day):
        others = _lenders(trial, day)
        rng = np.random.default_rng([trial.seed, number])
        replay = replace(scenarios, source=Kind.REPLAY)
        return [replay, cross_replay(day, others, rng)] if others else [replay]
    if scenarios.source is Kind.ASSUMED_FRESH and not day.outcomes:
        return [scenarios.scaled(factor, kind) for kind, factor in SEVERITIES.items()]
    return [scenarios]


def _score_alike(trial: Trial, numbers: Sequence[int]) -> list[tuple[int, list[Score]]]:
    """The days are the same to a planner. The first is planned, and each has delays of its own."""
    given = trial.days[numbers[0]]
    sets = _stressed(trial, numbers[0])  # a day with no delays is refused before any planning
    prepared = PreparedDay(prepare(given, trial.model, trial.seed))
    staffing = staffing_of(prepared, trial.seed)
    lone = trial.deployed or trial.operations.dispatch or not is_history(given)
    seeds = range(trial.seed, trial.seed + (1 if lone else TIE_BREAKS))

    @cache
    def plan(name: str) -> tuple[list[Schedule], str]:
        policy = rival_policy(name, trial.model, trial.time_limit)
        try:
            if name in trial.starts:
                start = trial.starts[name][numbers[0]]
                result = in_season(policy, prepared, start, trial.seed)
                return [within_todays_duties(staffing, result, None).schedule], ""
            results = policy(prepared, seeds)
            if name not in OPERATORS:
                results[0] = within_todays_duties(
                    staffing, results[0], lambda nearer: policy(nearer, seeds)[0]
                )
            return [each.schedule for each in results], ""
        except NoSolutionError as error:
            return [], str(error)

    held = prepared.day.rules.holds_today and not trial.starts
    own = ("even", *UNMOVED)  # within today's limits, every other policy is the one search
    plans = {n: plan("search" if held and n not in own else n) for n in trial.policies}
    scored: list[tuple[int, list[Score]]] = []
    for number in numbers:
        day = replace(prepared.day, name=trial.days[number].name) if scored else prepared.day
        met = _stressed(trial, number) if scored else sets
        scores = _scores(trial, day, plans, met, staffing)
        if trial.deployed:
            lenders = [each.name for each in _lenders(trial, trial.days[number])]
            scores = [
                replace(s, lenders=lenders) if s.scored_on is Kind.CROSS_REPLAY else s
                for s in scores
            ]
            for schedule in plans[trial.policies[0]][0]:
                scores[0] = replace(scores[0], forecast=_forecast(trial, number, day, schedule))
        scored.append((number, scores))
    return scored


def _forecast(trial: Trial, number: int, planned: Day, schedule: Schedule) -> list[float]:
    """Percentiles of the day's knock-on, on draws that the plan was not fitted to."""
    draws = fresh_draws(replace(trial.days[number], outcomes=None), trial.model, trial.seed)
    if draws is None:
        return []
    draws = draws.some(slice(_DISPATCHED_DRAWS)) if trial.operations.dispatch else draws
    run = run_whole_day(
        planned, schedule, draws, operations=trial.operations, seed=trial.seed, model=trial.model
    )
    return list(run.percentiles()["knock_on_minutes"].values())


def _stressed(trial: Trial, number: int) -> list[Scenarios]:
    return [trial.stress.apply(trial.days[number], each) for each in scenario_sets(trial, number)]


def _as_operated(trial: Trial, policy: str, scenarios: Scenarios) -> bool:
    """The records of a day already hold its control room's swaps, so that rival needs no other."""
    return policy == "current" != trial.policies[0] and scenarios.source is Kind.REPLAY


def _scores(
    trial: Trial,
    day: Day,
    plans: Mapping[str, tuple[list[Schedule], str]],
    sets: list[Scenarios],
    staffing: Staffing | None,
) -> list[Score]:
    """`plans` has each policy's schedules, or the reason that it has none.

    Duties are cut for the first of them, and are not run under a control room.
    """
    timetable, scores = timetable_key(day), []
    dispatcher = dispatcher_for(day, trial.model, trial.operations, trial.seed)
    for policy, (schedules, fault) in plans.items():
        long_blocks = [long_block_counts(day, schedule) for schedule in schedules]
        for scenarios in sets:
            where = (scenarios.source, day.name, timetable, policy, len(day.tasks), len(scenarios))
            if fault:
                scores.append(Score(*where, None, (), fault))
                continue
            acting = dispatcher
            if dispatcher and _as_operated(trial, policy, scenarios):
                acting = dispatcher.idle
            runs = [
                run_schedule(
                    day.graph, each, scenarios, "kernel", None, trial.operations, trial.seed, acting
                )
                for each in schedules
            ]
            each = [run.figures() | long for run, long in zip(runs, long_blocks, strict=True)]
            figures = {name: float(np.mean([one[name] for one in each])) for name in each[0]}
            if staffing:
                met = None if trial.operations.active else scenarios
                figures |= staffing.figures(schedules[0], met)
            values = [run.by_scenario() for run in runs]
            delays, paired = values[0]["delay_minutes"][:_SPREAD_POINTS], {}
            if scenarios.source is Kind.CROSS_REPLAY or len(trial.days) == 1:
                values = [one | {COST: one["cost"] / len(day.tasks)} for one in values]
                for name in (name for name in SAMPLED if name in figures):
                    paired[name] = np.mean([one[name] for one in values], axis=0).tolist()
            scores.append(Score(*where, figures, delays.round(2).tolist(), "", paired))
    if first := plans[scores[0].policy][0]:
        named = named_schedule(day, first[0])
        vehicles = () if named.vehicle_ids is None else named.vehicle_ids.tolist()
        scores[0] = replace(scores[0], vehicle_ids=vehicles, columns=named.columns)
    return scores
