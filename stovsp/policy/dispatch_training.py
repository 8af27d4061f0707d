"""Tune the two plain dispatchers, and learn the third, on the model's own plans of past days."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from stovsp.delays.fitted import DelayModel, fit_delay_model
from stovsp.delays.source import Use
from stovsp.dispatch.dispatcher import DayDispatcher, afresh
from stovsp.dispatch.exchange import Room
from stovsp.dispatch.outlook import make_outlook, no_draws
from stovsp.dispatch.pricing import FEATURES, Weights
from stovsp.dispatch.twin import Outcome, known_price, outcome_of, run_day
from stovsp.learning.intervals import paired_difference
from stovsp.learning.risk import SequenceRisk
from stovsp.learning.space import Space
from stovsp.learning.training import fit, hold_out
from stovsp.policy.dispatchers import BASELINES, beliefs_of
from stovsp.policy.model import Dispatchers, Model, Training, Verdict
from stovsp.policy.planner import Planner, is_flow, operators_policies
from stovsp.policy.prepare import draw, inherit, with_scenarios
from stovsp.policy.training_days import history_among
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.operations import Dispatch
from stovsp.solvers.prepared import PreparedDay
from stovsp.workers.pool import Workers

_MOST_TASKS = 30_000  # over all the days and their scenarios, the latest days first
_MOST_RUNS = 60  # of a day under one scenario
_GRID = tuple(product((1.0, 0.5, 0.75, 1.5, 2.0), (100.0, 1.0, 0.0)))  # change, early_change
_EVALUATIONS = 160  # of the weights on all the days, by default
_NOISE = (0.05, 0.2)  # λ to choose among, in prices of a change
_FIRST_STEP, _BOX, _MOST_EARLY = 0.15, 10.0, 3.0


@dataclass(frozen=True, eq=False)
class DispatchedDay:
    """A morning's plan, and the `outcomes` that it meets. Costs are in minutes a day."""

    morning: Room
    plain: Room
    outcomes: list[Outcome]
    every: float

    @cached_property
    def known(self) -> float:
        return known_price(self.plain, self.plain.board)

    def perturbed_cost(self, weights: np.ndarray, lam: float, seed: int) -> float:
        """Knock-on, changes and what they add to the known cost. Every price has noise λ."""
        chosen = Weights(*weights.tolist())
        draws = chosen.expected or chosen.later_expected or chosen.swappable
        morning = self.morning if draws else self.plain
        work, total = morning.work, 0.0
        for outcome in self.outcomes:
            room = afresh(morning)._replace(weights=chosen, spread=float(lam), seed=seed)
            ran = run_day(room, outcome, self.every)
            knock_on = np.maximum(ran.starts - work.tasks["start"] - outcome.start, 0).sum()
            total += knock_on + work.change * ran.changes.sum()
            total += known_price(self.plain, room.board) - self.known
        return total / len(self.outcomes)


def with_dispatchers(
    model: Model,
    days: Sequence[Day],
    settings: Training,
    workers: Workers,
    tick: Callable[[str, float], None],
) -> Model:
    """`settings.operations` say how often they decide, and whether `learned` is wanted."""
    tick("planning days for the dispatchers", 0)
    instances = _instances(model, days, settings, workers)
    rng = np.random.default_rng(settings.seed)
    held_out = hold_out(range(len(instances)), rng) if len(instances) > 2 else []
    with workers.sharing(instances) as run:
        whole = SequenceRisk(run, instances, range(len(instances)))
        seen = [day for day in whole.days if day not in held_out]
        tick("tuning the dispatchers", 0.1)
        grids = {name: _grid(base) for name, base in BASELINES.items()}
        costs = {name: whole(grid, 0.0, 0) for name, grid in grids.items()}
        weights = {name: grids[name][costs[name].mean(axis=1).argmin()] for name in grids}
        lam = verdict = None
        if settings.operations.dispatch == "learned":
            # For the verdict, the rivals too are tuned without the validation days.
            blind = {
                name: each[each[:, seen].mean(axis=1).argmin()] for name, each in costs.items()
            }
            validation = whole.on(held_out or seen)
            evaluations = min(settings.budget or np.inf, _EVALUATIONS * len(whole))
            change = instances[0].morning.work.change or 1
            found = fit(
                whole,
                whole.on(seen),
                validation,
                _space(weights),
                [level * change for level in _NOISE],
                "cma",
                int(evaluations),
                rng,
                lambda _, step: tick(
                    "learning to dispatch", min(0.3 + step.calls / evaluations * 0.7, 1)
                ),
            )
            weights["learned"], lam = found.weights, found.lam
            ours = validation(found.validated, 0.0, 0)
            rival = min(blind, key=lambda name: blind[name][validation.days].mean())
            saving = paired_difference(blind[rival][validation.days], ours)
            if held_out:
                verdict = Verdict(baseline=rival, days=len(ours), cost=ours.mean(), saving=saving)
    dispatchers = Dispatchers(
        weights={name: dict(zip(FEATURES, w.tolist(), strict=True)) for name, w in weights.items()},
        days=len(instances),
        every=settings.operations.dispatch_every,
        lam=lam,
        verdict=verdict,
    )
    return model.model_copy(update={"dispatchers": dispatchers})


def _grid(base: Weights) -> np.ndarray:
    return np.array([base._replace(change=change, early_change=early) for change, early in _GRID])


def _space(tuned: dict[Dispatch, np.ndarray]) -> Space:
    """The search begins halfway between the two tuned dispatchers."""
    centre = Weights(*np.mean(list(tuned.values()), axis=0))
    centre = centre._replace(early_change=min(centre.early_change, _MOST_EARLY))
    steps = Weights(*[_FIRST_STEP] * len(FEATURES))
    steps = steps._replace(early_change=5 * _FIRST_STEP, unsure_change=5 * _FIRST_STEP)
    return Space(np.array(centre), np.diag(steps), _BOX, _FIRST_STEP)


def _instances(
    model: Model, days: Sequence[Day], settings: Training, workers: Workers
) -> list[DispatchedDay]:
    latest = sorted(days, key=lambda day: str(day.rules.date or ""), reverse=True)
    room = np.cumsum([len(day.tasks) for day in latest]) <= _MOST_TASKS
    chosen = latest[: int(np.clip(room.sum(), 1, _MOST_RUNS))][::-1]
    tasks = sum(len(day.tasks) for day in chosen)
    scenarios = max(min(_MOST_TASKS // tasks, _MOST_RUNS // len(chosen)), 1)
    # No dispatcher may believe a fit that has seen the day. Alternate days are each other's.
    history = history_among(days)
    halves = [history[1::2], history[::2]] if len(history) > 1 else []
    blind = [fit_delay_model(half, settings.context) for half in halves]
    jobs = [
        (day, blind[history.index(day) % 2] if halves and day in history else model.delay_model)
        for day in chosen
    ]
    with workers.sharing((model, settings, scenarios, jobs)) as run:
        return run(_instance, range(len(jobs)))


def _instance(
    shared: tuple[Model, Training, int, list[tuple[Day, DelayModel | None]]], number: int
) -> DispatchedDay:
    model, settings, count, jobs = shared
    given, delay_model = jobs[number]
    day = inherit(replace(given), model)
    planned = with_scenarios(day, delay_model, settings.seed)
    # Where a plan takes a long search, the operator's own stands in for it.
    name = "learned" if is_flow(day) or day.today is None else operators_policies([day])[0]
    planner = Planner(name, model, seconds=None if is_flow(day) else 5.0, retimes=False)
    schedule = planner(PreparedDay(planned), [settings.seed])[0].schedule
    met = day.outcomes or day.scenarios or draw(day, delay_model, settings.seed, Use.VALIDATION)
    met = met or planning_scenarios(day, "training")
    every = float(settings.operations.dispatch_every)
    beliefs = beliefs_of(day, "learned", delay_model, settings.seed)
    morning = DayDispatcher(day, beliefs, Weights(), every).morning(schedule)
    plain = make_outlook(no_draws(day), morning.outlook.times, schedule.vehicles)
    outcomes = [outcome_of(met, s) for s in range(min(count, len(met)))]
    return DispatchedDay(morning, morning._replace(outlook=plain), outcomes, every)
