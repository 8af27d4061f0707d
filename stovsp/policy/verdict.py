"""Whether a model's plans beat the best baseline's, on days that its weights have not seen."""

from collections.abc import Sequence

import numpy as np

from stovsp.errors import NoSolutionError
from stovsp.learning.intervals import paired_difference
from stovsp.policy.instance import DayInstance
from stovsp.policy.model import Model, Verdict
from stovsp.policy.planner import Planner, is_flow, operators_policies
from stovsp.problem.day import Day
from stovsp.problem.operations import QUIET
from stovsp.simulation.metrics import run_schedule
from stovsp.workers.pool import Workers

_SEARCHED_DAYS, _SECONDS, _EFFORT = 2, 5.0, 0.1  # where each plan needs a search


def strongest_baselines(days: Sequence[Day]) -> list[str]:
    if all(day.rules.holds_today for day in days):  # any other would be the same search
        return operators_policies(days)[:1]
    return ["decay", "buffer", "expected-delay"]


def plan_cost(planner: Planner, instance: DayInstance, seed: int) -> float:
    """A task's share, on the scenarios that the day is scored on."""
    schedule = planner(instance.prepared, [seed])[0].schedule
    graph, operations = instance.day.graph, instance.simulated or QUIET
    ran = run_schedule(graph, schedule, instance.scoring, operations=operations)
    return ran.figures()["cost_per_task"]


def verdict(model: Model, instances: Sequence[DayInstance], workers: Workers) -> Verdict | None:
    """None under `no_worse`, where no weights are used, and if no plan of the model's is found."""
    days = [each.day for each in instances]
    if any(day.rules.holds_today for day in days):
        return None
    instances = instances if all(map(is_flow, days)) else instances[:_SEARCHED_DAYS]
    names = ["learned", *strongest_baselines(days)]
    with workers.sharing((instances, model)) as run:
        jobs = [(day, name) for name in names for day in range(len(instances))]
        ours, *theirs = np.reshape(run(_cost, jobs), (len(names), -1))
    best = int(np.mean(theirs, axis=1).argmin())
    if not np.isfinite([ours, theirs[best]]).all():
        return None
    return Verdict(
        baseline=names[1 + best],
        days=len(instances),
        cost=float(ours.mean()),
        saving=paired_difference(theirs[best], ours),
    )


def _cost(shared: tuple[Sequence[DayInstance], Model], job: tuple[int, str]) -> float:
    instance, model = shared[0][job[0]], shared[1]
    seconds = None if is_flow(instance.day) else _SECONDS
    planner = Planner(job[1], model, seconds=seconds, retimes=False, effort=_EFFORT)
    try:
        return plan_cost(planner, instance, model.training.settings.seed)
    except NoSolutionError:
        return np.inf
