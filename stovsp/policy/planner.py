"""The one planner behind every command: price, flow, improve, retime, check.

A policy is its name for a way of pricing. Names are read here, and nowhere else.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from stovsp.compiled import search_clock
from stovsp.errors import InputError, nearest
from stovsp.policy.baselines import PRICED, Tuning, deterministic
from stovsp.policy.checks import checked, refuse_impossible
from stovsp.policy.features import LearnedPrices, learned_prices
from stovsp.policy.fewest_vehicles import fewest_vehicles
from stovsp.policy.model import Model
from stovsp.policy.no_worse import no_worse
from stovsp.policy.result import Result, Stage
from stovsp.policy.retiming import ROUNDS, Retimer, Rounds, evenly
from stovsp.policy.signals import Signals, make_signals, reference_prices
from stovsp.problem.breaches import breaches
from stovsp.problem.day import Day, planning_scenarios
from stovsp.problem.resources import BLOCK_RULES
from stovsp.problem.rules import Rules
from stovsp.problem.schedule import Schedule
from stovsp.problem.shifts import warn_of_transfers
from stovsp.solvers.exact.bounds import QUICK_FLOW, range_bound
from stovsp.solvers.exact.columns import exact
from stovsp.solvers.flow.search import Prices
from stovsp.solvers.polishing.polish import polish
from stovsp.solvers.prepared import PreparedDay
from stovsp.solvers.search.fleet_size import within_range
from stovsp.solvers.search.improve import improve
from stovsp.solvers.search.pull_ins import with_fewer_pull_ins
from stovsp.solvers.search.setting import Goal, Search

log = logging.getLogger(__name__)

OPERATORS = ("planned", "current")  # where a day has both, today's schedule is the first
BASELINES = ("deterministic", *PRICED, "even", *OPERATORS)
POLICIES = ("learned", "polished", "exact", "search", "unshifted", *BASELINES)
UNMOVED = (*OPERATORS, "unshifted")
SECONDS = 60.0  # for any search, unless a time limit is given
SEARCH_NEEDS = (
    "the policy 'search' needs no_worse (--no-worse), fewest_vehicles, garages or batteries"
)
_OF_THE_SEARCH = (*BLOCK_RULES, "limit", "round_trip_recovery", "berths", "vehicle_type")
_BRIEF = 0.3  # of a search's effort, in each round of retiming
_OPENING = 0.6  # of the time, for the first round where practices leave shifts little to gain
_REPAIR = 0.25  # of a search's effort, where the flow has done most of the work


@dataclass(frozen=True)
class Planner:
    """The policy `name`. As a name, `polished` is `learned` with polishing.

    With less than full `effort`, a search is one round of several.
    """

    name: str
    model: Model | None = None
    polished: bool = False
    seconds: float | None = None
    retimes: bool = True
    effort: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in POLICIES:
            raise InputError(f"unknown policy {self.name!r}{nearest(self.name, POLICIES)}")
        if self.name in ("learned", "polished") and self.model is None:
            raise InputError(f"the policy {self.name!r} needs a model (--model)")

    def __call__(self, prepared: PreparedDay, seeds: Sequence[int] = (0,)) -> list[Result]:
        """A result for each way of breaking ties. A search tries only the first."""
        prepared = self.as_seen(prepared)
        if prepared.day.leeway.any and self.retimes and self.name != "unshifted":
            return self.retimer.together([prepared], [1], seeds[0])
        return self.blocks(prepared, seeds)

    def as_seen(self, prepared: PreparedDay) -> PreparedDay:
        """`even` is told nothing of the delays but that every task has the same ones."""
        return PreparedDay(evenly(prepared.day)) if self.name == "even" else prepared

    @property
    def retimer(self) -> Retimer:
        brief = replace(self, seconds=0.85 * self._limit / ROUNDS, effort=_BRIEF * self.effort)
        # Short of full effort, as the plan is set against today's only once it has its shifts.
        opening = replace(self, seconds=_OPENING * self._limit, effort=0.9 * self.effort)
        later = replace(brief, seconds=brief._limit / 2)
        return Retimer(
            Rounds(brief.blocks, brief.blocks),
            Rounds(opening.blocks, later.blocks),
            self._limit,
            self._keeps_today,
        )

    def blocks(
        self, prepared: PreparedDay, seeds: Sequence[int], start: Schedule | None = None
    ) -> list[Result]:
        """Every stage but retiming. A search within today's limits begins at `start`, or today."""
        day, deadline = prepared.day, search_clock() + self._limit
        if self._keeps_today:
            return [Result(prepared.operators(self.name))]
        if self.name == "unshifted":
            return replace(self, name=default_policy(day.rules, self.model)).blocks(prepared, seeds)
        refuse_impossible(prepared)
        if day.rules.fewest_vehicles:
            prices = self._pricing(prepared)(seeds[0])
            results = [fewest_vehicles(prepared, prices, self._limit, seeds[0], self.effort)]
        elif day.rules.holds_today:
            results = [no_worse(prepared, start, deadline, seeds[0], self.effort)]
        elif has_range(day):
            results = [self._within_range(prepared, deadline, seeds[0])]
        elif self.name == "search":
            raise InputError(f"{day.name}: {SEARCH_NEEDS}")
        else:
            results = self._flows(prepared, seeds[:1] if self._simulates else seeds)
            if self._simulates:
                results = [self._improved(prepared, results[0], seeds[0])]
            if not is_flow(day) and any(prepared.breaches(each.schedule) for each in results):
                mend = self._typed if day.type_choice else self._repaired
                results = [mend(prepared, results[0], deadline, seeds[0])]
        return [checked(prepared, each) for each in results]

    def named_for(self, days: Sequence[Day]) -> str:
        """The policy that really plans these days. It warns if that is not the one asked for."""
        if self.name != "unshifted":
            warn_of_transfers(day.leeway for day in days)
        priced = self._learned and not all(day.rules.holds_today for day in days)
        if priced and self.model and self.model.only_delays:
            log.warning("the model has learned only delays, so its prices are a first guess")
        name, *others = {self._name_on(day) for day in days}
        if others or name == self._polished_name:
            return self._polished_name
        limits = "today's limits" if days[0].rules.holds_today else "garages and range"
        limits = "today's knock-on" if days[0].rules.fewest_vehicles else limits
        log.warning(
            "%s cannot keep to %s, so the plan is that of '%s'", self._polished_name, limits, name
        )
        return name

    def _name_on(self, day: Day) -> str:
        if self._keeps_today or self.name in ("even", "unshifted", "search"):
            return self.name if is_searched(day) else self._polished_name
        if day.rules.holds_today or day.rules.fewest_vehicles:
            return default_policy(day.rules, self.model)
        if has_range(day) and self._simulates:
            return "learned" if self._learned else "search"
        return self._polished_name

    @property
    def _polished_name(self) -> str:
        if not self.polished or self.name in ("polished", "exact"):
            return self.name
        return "polished" if self.name == "learned" else f"polished {self.name}"

    @property
    def _limit(self) -> float:
        return SECONDS if self.seconds is None else self.seconds

    @property
    def _keeps_today(self) -> bool:
        return self.name in OPERATORS and not self.polished

    @property
    def _simulates(self) -> bool:
        return self.polished or self.name in ("polished", "exact", "search")

    @property
    def _learned(self) -> bool:
        return self.model is not None and self.name in ("learned", "polished", "exact")

    def _pricing(self, prepared: PreparedDay) -> Callable[[int], Prices]:
        """The day's arc prices, for each seed that breaks their ties."""
        if self.model and self._learned:
            return learned_pricing(self.model, prepared)
        tuning = self.model.baselines if self.model else Tuning()
        return partial(PRICED.get(self.name, PRICED["decay"]), prepared, tuning)

    def _flows(self, prepared: PreparedDay, seeds: Sequence[int]) -> list[Result]:
        if self.name in OPERATORS and not has_range(prepared.day):
            return [Result(prepared.operators(self.name))]
        stages = Stage.PRICE, Stage.FLOW
        if self.name == "deterministic":
            found = (deterministic(prepared, seed) for seed in seeds)
            return [Result(schedule, stages, prices) for schedule, prices in found]
        seconds, results = None if self._simulates else self.seconds, []
        for prices in map(self._pricing(prepared), seeds):
            flow = prepared.flow.cheapest(prices, None, seconds)
            results.append(Result(flow.schedule, stages, prices, flow))
        return results

    def _improved(self, prepared: PreparedDay, start: Result, seed: int) -> Result:
        """On the simulated cost, by the oracle or by column generation."""
        day, flow = prepared.day, prepared.flow
        if self.name == "exact":
            scenarios = planning_scenarios(day, "the policy 'exact'")
            proof = exact(flow, scenarios, start.schedule, self._limit)
            if proof.stopped:
                log.warning(
                    "`exact` stopped at its limit of time or size, so another run may differ"
                )
            return start.after(
                Stage.EXACT, proof.schedule, lower_bound=proof.bound, stopped=proof.stopped
            )
        scenarios = planning_scenarios(day, "polishing")
        of_flow = [each for each in prepared.limits if each.rule not in _OF_THE_SEARCH]
        if day.type_choice:
            of_flow = [each for each in of_flow if each.resource.name != "type_vehicles"]
        for breach in breaches(day, start.schedule, of_flow):
            raise InputError(
                f"{day.name}: `{self.name}` cannot be polished, as it breaks {breach.rule}: "
                f"{breach.detail}"
            )
        # Sampled costs are shrunk toward prices, and only these two stand for the cost of delay.
        prior = start.prices
        if self.name not in ("learned", "polished", "decay", "even"):
            prior = Planner("learned" if self.model else "decay", self.model)._pricing(prepared)(
                seed
            )
        found = polish(flow, scenarios, start.schedule, prior, self._limit, seed)
        return start.after(Stage.POLISH, found, prices=prior)

    def _repaired(self, prepared: PreparedDay, start: Result, deadline: float, seed: int) -> Result:
        """Blocks that pass a limit are mended by the cost that chose them."""
        goal = Goal(prepared.day.scenarios) if self._simulates else Goal(prices=start.prices)
        search = Search(prepared.day.graph, prepared.limits, goal, prepared.free_pull_ins)
        # The stage before may have used all the time, and the rule must still be kept.
        seconds = max(deadline - search_clock(), self._limit / 4, 1)
        found = improve(search, start.schedule, seconds, seed, _REPAIR * self.effort)
        return start.searched(replace(found, schedule=with_fewer_pull_ins(search, found.schedule)))

    def _typed(self, prepared: PreparedDay, start: Result, deadline: float, seed: int) -> Result:
        """A flow sees only that each two tasks in turn share a type, and not that a day does."""
        prices = start.prices or self._pricing(prepared)(seed)
        scenarios = prepared.day.scenarios if self._simulates else None
        deadline = max(deadline, search_clock() + self._limit / 4)
        found = within_range(
            prepared, start.schedule, prices, scenarios, deadline, seed, self.effort
        )
        return start.searched(found)

    def _within_range(self, prepared: PreparedDay, deadline: float, seed: int) -> Result:
        """Prices settle the fleet. A model's plan is then searched on the cost with charging."""
        day = prepared.day
        scenarios = planning_scenarios(day, "polishing") if self._simulates else None
        start = self._flows(prepared, [seed])[0]
        assert start.prices is not None
        bound = range_bound(prepared, self._limit / 6) if len(day.tasks) <= QUICK_FLOW else None
        scenarios = day.scenarios if self._learned else scenarios
        found = within_range(
            prepared, start.schedule, start.prices, scenarios, deadline, seed, self.effort
        )
        return replace(start, lower_bound=bound).searched(found)


def limits_blocks(day: Day) -> bool:
    return day.rules.limits_blocks or day.graph.limits_berths


def has_range(day: Day) -> bool:
    """Whether each vehicle's garage or charge must be planned."""
    if (garages := day.graph.garages) is None:
        return False
    homes = garages.depots if garages.choice else garages.places
    return len(homes) > 1 or garages.measured or limits_blocks(day)


def is_searched(day: Day) -> bool:
    """Whether every plan of the day is a search's, so that the policy `search` has a meaning."""
    return day.rules.holds_today or day.rules.fewest_vehicles or has_range(day)


def is_flow(day: Day) -> bool:
    """Whether the flow can hold all the day's limits, so that no search follows it."""
    return not (is_searched(day) or limits_blocks(day) or day.type_choice)


def default_policy(rules: Rules, model: Model | None) -> str:
    searched = rules.holds_today or rules.fewest_vehicles
    return "learned" if model else "search" if searched else "deterministic"


def operators_policies(days: Sequence[Day]) -> list[str]:
    """Those that all the days have, with today's schedule first."""
    has = (all(day.tasks.has_planned for day in days), all(day.current for day in days))
    return [name for name, known in zip(OPERATORS, has, strict=True) if known]


def rival_policy(name: str, model: Model | None, seconds: float | None = None) -> Planner:
    """Here the operator's schedule is never retimed, as it is what the others are set against."""
    return Planner(name, model, seconds=seconds, retimes=name not in OPERATORS)


def model_signals(model: Model, prepared: PreparedDay) -> Signals:
    day, scenarios = prepared.day, planning_scenarios(prepared.day, "the learned policy")
    reference = prepared.flow.cheapest(reference_prices(day.graph, scenarios, model.unit)).schedule
    return make_signals(day.graph, scenarios, model.unit, model.baselines.decay_minutes, reference)


def learned_pricing(model: Model, prepared: PreparedDay) -> Callable[[int], LearnedPrices]:
    signals, weights = model_signals(model, prepared), model.weights / model.scales
    return partial(learned_prices, prepared.day, signals, model.names, weights)
