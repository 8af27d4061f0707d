"""Why a model's plan follows a task with the one it does."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from stovsp.errors import InputError, nearest
from stovsp.policy.features import LearnedPrices, feature_matrix
from stovsp.policy.model import Model
from stovsp.policy.planner import Planner, learned_pricing
from stovsp.policy.result import Result, Stage
from stovsp.problem.day import planning_scenarios
from stovsp.problem.graph import Links
from stovsp.problem.limits import TODAY
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.usage import Usage
from stovsp.simulation.metrics import run_schedule
from stovsp.solvers.prepared import PreparedDay

_CANDIDATES = 2  # times the choices shown, tried in full in the order of their reduced costs


@dataclass(frozen=True)
class Choice:
    """A next task, or None for ending the vehicle's day, and a whole day that has it.

    `price` is the connection's own. `day_price` and `day_cost` are the changes in the policy's
    total price and in the simulated cost. All but the task are None if the rules forbid it.
    `breaks` names the limits that such a day would pass.
    """

    task: str | None
    current: bool
    idle_minutes: float | None = None
    empty_run_minutes: float | None = None
    knock_on_minutes: float | None = None
    price: float | None = None
    day_price: float | None = None
    day_cost: float | None = None
    vehicles: int | None = None
    breaks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Explanation:
    """`choices` begins with the one made, whose price `by_feature` splits.

    It was `decided_by` its price, by the `limits` named, or by the delay that a search simulated.
    The prices alone would go on with `cheapest`. If the flow is the plan, each other choice has the
    day `replanned` around it, and otherwise two vehicles trade the rest of their days.
    """

    task: str
    choices: list[Choice]
    by_feature: dict[str, float]
    scored_on: str
    decided_by: Literal["price", "limit", "delay"]
    limits: list[str]
    cheapest: str | None
    replanned: bool


def explain(
    prepared: PreparedDay, task: str, planner: Planner, alternatives: int, seed: int
) -> Explanation:
    day = prepared.day
    if task not in day.tasks.index:
        raise InputError(f"{day.name}: has no task {task!r}{nearest(task, day.tasks.ids)}")
    assert planner.model is not None
    u, result = day.tasks.index[task], planner(prepared, [seed])[0]
    is_flow = not {Stage.SEARCH, Stage.RETIME} & set(result.stages)
    explainer = _Explainer(prepared, planner.model, result, u, seed)
    with_next = explainer.replanned if is_flow else explainer.traded
    chosen, cheapest = (
        int(each.following[u]) for each in (result.schedule, explainer.flow.schedule)
    )
    today = int(day.graph.current_next[u])
    fixed = dict.fromkeys([chosen, cheapest, *[today] * (today != NONE)])
    others = [v for v in explainer.candidates() if v not in fixed][: _CANDIDATES * alternatives]
    choices = {v: explainer.choice(v, with_next) for v in (*fixed, *others)}
    tried = [choices[v] for v in others if choices[v].day_price is not None]
    tried.sort(key=lambda each: (each.day_price if is_flow else each.day_cost) or 0)
    shown = [*(choices[v] for v in fixed), *tried[:alternatives]]

    by_price = chosen == cheapest and Stage.FLOW in result.stages
    better = [c for c in shown if c is choices[cheapest] or (c.day_cost or 0) < 0]
    limits = [] if by_price else list(dict.fromkeys(name for c in better for name in c.breaks))
    if not (by_price or limits or chosen == cheapest):
        limits = _broken(prepared, explainer.flow.schedule) * (Stage.FLOW in result.stages)
    return Explanation(
        task=task,
        choices=shown,
        by_feature=explainer.by_feature(chosen),
        scored_on=explainer.scenarios.source,
        decided_by="price" if by_price else "limit" if limits else "delay",
        limits=limits,
        cheapest=choices[cheapest].task,
        replanned=is_flow,
    )


def _broken(prepared: PreparedDay, schedule: Schedule) -> list[str]:
    """Today's limits go by their figures, and all else by its rule."""
    usage = Usage(prepared.day.graph, schedule)
    passed = [each for each in prepared.todays_limits if each.excess(usage)]
    rules = [each.rule for each in prepared.breaches(schedule) if each.rule != TODAY]
    figures = ["vehicles" if each.quota else each.resource.name for each in passed]
    return list(dict.fromkeys([*rules, *figures]))


class _Explainer:
    """The choices after task `u` of the plan in `result`."""

    def __init__(
        self, prepared: PreparedDay, model: Model, result: Result, u: int, seed: int
    ) -> None:
        self.prepared, self.model, self.plan, self.u = prepared, model, result.schedule, u
        self.graph = prepared.day.graph.moved(self.plan.shift)
        self.scenarios = planning_scenarios(prepared.day, "explain")
        # A search from today's schedule has no flow, and a retimed plan's is of other times.
        prices, flow = result.prices, result.flow
        if flow is None or not isinstance(prices, LearnedPrices) or Stage.RETIME in result.stages:
            prices = learned_pricing(model, prepared)(seed)
            flow = prepared.flow.cheapest(prices)
        self.prices, self.flow = prices, flow
        self.links = self.graph.links_between(np.array([u]), np.arange(len(self.graph)))

    def candidates(self) -> list[int]:
        assert self.flow.potential is not None
        links = self.links
        reduced = self.prices.link(links) - self.flow.potential[len(self.graph) + links.head]
        return links.head[np.argsort(reduced, kind="stable")].tolist()

    def replanned(self, v: int) -> Schedule:
        """The cheapest day with `v` next. A price that no rival can match keeps a head start."""
        prices, u = self.prices, self.u
        assert self.flow.potential is not None
        bonus = 100 * (np.ptp(self.flow.potential) + np.abs(prices.link(self.links)).max(initial=1))

        def link(some: Links) -> np.ndarray:
            return prices.link(some) - bonus * ((some.tail == u) & (some.head == v))

        floor = prices.floor - bonus * (np.arange(len(self.graph)) == u)[:, None]
        forcing = replace(prices, link=link, floor=floor)
        return self.prepared.flow.cheapest(forcing, self.flow).schedule

    def traded(self, v: int) -> Schedule:
        """The plan with `v` next. What followed goes to the vehicle of `v`, or to a new one."""
        plan, following = self.plan, self.plan.following.copy()
        left, other = following[self.u], NONE if v == NONE else plan.preceding[v]
        following[self.u], cuts = v, [self.u]
        if other != NONE:
            allowed = left != NONE and len(self.graph.links_between(*np.array([[other], [left]])))
            following[other] = left if allowed else NONE
            cuts.append(other)
        kept = ~np.isin(np.arange(len(following)), cuts)
        traded = Schedule(plan.task_ids, following, shift=plan.shift)
        firsts = traded.preceding == NONE
        return replace(
            traded,
            pulls_in=None if plan.pulls_in is None else plan.pulls_in & kept,
            charge_at=None if plan.charge_at is None else np.where(kept, plan.charge_at, ""),
            top_up_at=None if plan.top_up_at is None else np.where(firsts, plan.top_up_at, ""),
        )

    def choice(self, v: int, with_next: Callable[[int], Schedule]) -> Choice:
        graph, u = self.graph, self.u
        name, current = None if v == NONE else graph.ids[v], v == graph.current_next[u] != NONE
        link, chosen = self.links[self.links.head == v], v == self.plan.following[u]
        schedule = self.plan if chosen or not (len(link) or v == NONE) else with_next(v)
        if schedule.following[u] != v:
            return Choice(name, bool(current))
        ran = run_schedule(self.prepared.day.graph, schedule, self.scenarios)
        price, cost = self._price(schedule) - self._plan_price, ran.figures()["cost"]
        whole = Choice(
            task=name,
            current=bool(current),
            price=float(self.prices.last[u] if v == NONE else self.prices.link(link)[0]),
            day_price=price,
            day_cost=cost - self._plan_cost,
            vehicles=schedule.vehicles,
            breaks=_broken(self.prepared, schedule),
        )
        if v == NONE:
            return whole
        idle, travel, knock_on = map(float, (link.idle[0], link.travel[0], ran.knock_on[v].mean()))
        return replace(
            whole, idle_minutes=idle, empty_run_minutes=travel, knock_on_minutes=knock_on
        )

    def by_feature(self, v: int) -> dict[str, float]:
        day, n, names = self.prepared.day, len(self.graph), self.model.names
        link = self.links[self.links.head == v]
        matrix = feature_matrix(day, self.prices.signals, names, link)
        row = matrix[n + self.u if v == NONE else 2 * n]
        weights = self.model.weights / self.model.scales
        known = day.graph.last_cost[self.u] if v == NONE else day.graph.known_cost(link)[0]
        parts = zip(names, (day.rules.delay_cost * weights * row).tolist(), strict=True)
        by_size = sorted((part for part in parts if part[1]), key=lambda part: -abs(part[1]))
        return {"known cost": float(known), **dict(by_size)}

    @cached_property
    def _plan_cost(self) -> float:
        return run_schedule(self.prepared.day.graph, self.plan, self.scenarios).figures()["cost"]

    @cached_property
    def _plan_price(self) -> float:
        return self._price(self.plan)

    def _price(self, schedule: Schedule) -> float:
        prices, links = self.prices, self.graph.links_of(schedule)
        ends = prices.first[schedule.first].sum() + prices.last[schedule.last].sum()
        return float(ends + prices.link(links).sum())
