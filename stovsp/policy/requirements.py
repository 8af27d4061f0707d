"""Training under requirements, in the terms of vehicle schedules."""

from collections.abc import Callable, Sequence

import numpy as np

from stovsp.errors import InputError, NoSolutionError
from stovsp.learning.requirements import Requirement, parse_requirement
from stovsp.learning.risk import Risk, new_seed
from stovsp.learning.safety import Limit, SafetyTest, select_candidate
from stovsp.learning.space import make_space
from stovsp.policy.instance import DayInstance
from stovsp.policy.model import Model, Training, fingerprint
from stovsp.policy.planner import BASELINES, is_flow, rival_policy
from stovsp.policy.prepare import prepare
from stovsp.policy.untrained import Watch
from stovsp.problem.day import Day
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import Schedule
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay
from stovsp.workers.pool import Workers

MEASURES = (
    "cost_per_task", "cost", "vehicles", "delay_minutes", "knock_on_minutes", "on_time_share",
    "deadhead_minutes",
)  # fmt: skip


def requirements_of(settings: Training) -> list[Requirement]:
    return [parse_requirement(text, MEASURES, BASELINES) for text in settings.require]


def check_requirements(days: Sequence[Day], safety_days: int, settings: Training) -> None:
    """Refuse at once what can be refused before any work."""
    requirements = requirements_of(settings)
    for each in requirements:
        if each.measure == "on_time_share" and not each.rival and each.number > 1:
            raise InputError(f"requirement {each.text!r}: a share is at most 1, or 100%")
    if searched := [day.name for day in days if not is_flow(day)]:
        raise InputError(
            f"{searched[0]}: a requirement is tested on the schedule of the model's prices, which "
            "is not the plan under no_worse, a limit on blocks, garages or batteries"
        )
    if lacking := [day.name for day in days if day.outcomes is None]:
        raise InputError(f"{lacking[0]}: the safety test scores on outcomes, and this day has none")
    if len(set(map(fingerprint, days))) < len(days):
        raise InputError("the safety test needs different days, and one is given twice")
    shares = [_limit(r, None) for r in requirements if r.measure == "on_time_share" and not r.rival]
    _safety_test(shares, safety_days, settings).refuse_hopeless()
    if len(days) < 4:
        raise NoSolutionError(
            f"too few days for a safety test: {len(days)}, and it takes 4 or more"
        )


def make_safe(
    search: Callable[[int], Model],
    blank: Model,
    instances: Sequence[DayInstance],
    days: Sequence[Day],
    safety_days: Sequence[Day],
    budget: int,
    workers: Workers,
    watch: Watch,
    rng: np.random.Generator,
) -> Model:
    """`search` trains on the candidate `days` as usual; its result is then bent to the limits."""
    settings = blank.training.settings
    requirements = requirements_of(settings)
    rivals = sorted({r.rival for r in requirements if r.rival} | {"decay"})
    real = [
        one.scored_on(day.outcomes or one.scoring) for one, day in zip(instances, days, strict=True)
    ]
    theirs = _measured([(one.prepared, one.scoring) for one in real], rivals, blank, workers)

    def excess(ours: np.ndarray, others: dict[str, np.ndarray]) -> np.ndarray:
        columns = [
            r.excess(ours[..., i], others[r.rival][:, i] if r.rival else 1.0)
            for r in requirements
            for i in [MEASURES.index(r.measure)]
        ]
        return np.stack(columns, axis=-1)

    # The tuned `decay` stands in for the policy to be, so that the caps are fixed before a search.
    typical = excess(theirs["decay"], theirs).T
    limits = [
        _limit(r, values, theirs[r.rival][:, MEASURES.index(r.measure)].max() if r.rival else 1.0)
        for r, values in zip(requirements, typical, strict=True)
    ]
    safety = _safety_test(limits, len(safety_days), settings)
    safety.refuse_hopeless()

    model = search(budget // 2)
    with workers.sharing(real) as run:
        risk = Risk(run, real, range(len(real)))

        def measure(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            seen = risk.sample(weights, 0.0, 0, 1, _observe)[:, :, 0]
            return seen[..., 0].mean(axis=1), excess(seen, theirs)

        # Long steps, as a limit may take more vehicles or fewer than the cheapest schedules have.
        space = make_space(risk, model.weights, model.box, 5 * model.step, new_seed(rng))
        weights = select_candidate(
            measure, safety, space, max(budget // 2 // (14 * len(real)), 10), rng,
            lambda done: watch("meeting the requirements", done, None),
        )  # fmt: skip
    model = model.with_weights(weights, error_terms=None)
    watch("safety test", 0, None)
    untouched = [(day, day.outcomes) for day in safety_days]
    tested = _measured(untouched, ["learned", *rivals], model, workers)
    guarantees = safety.run(excess(tested["learned"], tested))
    spent = {fingerprint(day): day.name for day in safety_days}
    return model.with_weights(weights, guarantees=tuple(guarantees), safety_days=spent)


def _safety_test(limits: Sequence[Limit], days: int, settings: Training) -> SafetyTest:
    return SafetyTest(limits, days, 1 - settings.confidence, settings.certificate)


def _limit(requirement: Requirement, typical: np.ndarray | None, theirs: float = 1.0) -> Limit:
    """A share has a range of its own. Any other excess is capped well above `typical`."""
    text, at_zero = requirement.text, float(requirement.excess(np.zeros(1), theirs)[0])
    if typical is None or (requirement.measure == "on_time_share" and not requirement.rival):
        low, high = sorted((at_zero, at_zero + requirement.sign))
        return Limit(text, low, high)
    room = max(2 * np.ptp(typical), 2 * abs(typical.mean()), 0.02 * abs(at_zero), 1e-9)
    low = min(typical.min(), 0) - room
    low = max(low, at_zero) if requirement.sign > 0 else low
    return Limit(text, float(low), float(max(typical.max() + room, room / 2)), clipped=True)


def _figures(
    day: Day, schedule: Schedule, scenarios: Scenarios, operations: Operations
) -> list[float]:
    figures = run_schedule(day.graph, schedule, scenarios, operations=operations).figures()
    return [figures[name] for name in MEASURES]


def _observe(instance: DayInstance, solution: np.ndarray, noise: np.ndarray) -> list[float]:
    return _figures(
        instance.day, instance.schedule(solution), instance.scoring, instance.simulated or QUIET
    )


def _measured(
    days: Sequence[tuple[PreparedDay | Day, Scenarios | None]],
    policies: Sequence[str],
    model: Model,
    workers: Workers,
) -> dict[str, np.ndarray]:
    """Days × MEASURES for each policy, planning exactly as `schedule` does."""
    with workers.sharing((days, model)) as run:
        figures = np.array(run(_measure_day, [(day, policies) for day in range(len(days))]))
    return {policy: figures[:, i] for i, policy in enumerate(policies)}


def _measure_day(
    shared: tuple[Sequence[tuple[PreparedDay | Day, Scenarios]], Model],
    job: tuple[int, Sequence[str]],
) -> list[list[float]]:
    (day, scenarios), model = shared[0][job[0]], shared[1]
    settings = model.training.settings
    # A day's scenarios are drawn here, so that only one day's are held at a time.
    prepared = PreparedDay(prepare(day, model, settings.seed)) if isinstance(day, Day) else day
    plans = (rival_policy(name, model)(prepared)[0].schedule for name in job[1])
    return [_figures(prepared.day, plan, scenarios, settings.operations) for plan in plans]
