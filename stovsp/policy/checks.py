"""The checks at both ends of planning: whether any plan could do, and whether this one does."""

import logging
from collections.abc import Sequence

import numpy as np

from stovsp.errors import NoSolutionError
from stovsp.policy.result import Interrupted, Result, Stage
from stovsp.problem.day import Day
from stovsp.problem.garages import Garages
from stovsp.problem.limits import TODAY, Limit
from stovsp.problem.range import FAR
from stovsp.problem.rules import ALLOWED
from stovsp.problem.usage import Usage, block_uses
from stovsp.solvers.prepared import PreparedDay

log = logging.getLogger(__name__)


def checked(prepared: PreparedDay, result: Result) -> Result:
    """What a solver says of its limits is not taken on trust."""
    day, broken = prepared.day, prepared.breaches(result.schedule)
    if result.interrupted:
        raise KeyboardInterrupt if broken else Interrupted(result)
    if broken:
        usage = Usage(day.graph, result.schedule)
        unmet = [limit for limit in prepared.limits if _has_figure(limit) and limit.excess(usage)]
        lines = [
            f"{_name(limit)}: the limit is "
            f"{round(limit.most, 2):g}, and the least found is {round(limit.used(usage), 2):g}"
            for limit in unmet
        ] or [f"{each.rule}: {each.detail}" for each in broken[:3]]
        advice = " A longer --time-limit may find less." * result.stopped
        if any(
            limit in prepared.todays_limits and limit.resource.name in ALLOWED for limit in unmet
        ):
            advice += " --allow raises one of today's limits."
        clash = practices_against_rules(prepared, [each.rule for each in broken])
        raise NoSolutionError(f"{day.name}: {'; '.join(lines)}.{clash}{advice}")
    if result.stopped and Stage.SEARCH in result.stages:
        log.warning("the search stopped at its time limit, so another run may differ")
    return result.after(Stage.CHECK, result.schedule)


def _has_figure(limit: Limit) -> bool:
    whole = limit.rule in (TODAY, "limit") or limit.rule == limit.resource.practice
    return limit.resource.on_each_block or (whole and bool(limit.words) and not limit.quota)


def _name(limit: Limit) -> str:
    if limit.resource.practice:
        return f"{limit.rule}, {limit.resource.name}"
    if limit.rule == "round_trip_recovery":
        return f"{limit.rule}, minutes that a block lacks"
    return limit.resource.name if limit.rule == TODAY else limit.rule


def practices_against_rules(prepared: PreparedDay, unmet: Sequence[str] = ()) -> str:
    """Today's schedule keeps its practices, so a clash is with a rule that it does not keep."""
    kept = prepared.day.rules.kept
    if not kept or prepared.today is None:
        return ""
    broken = dict.fromkeys(each.rule for each in prepared.breaches(prepared.today))
    rules = ["allow" if rule in (TODAY, *kept) and rule != "berths" else rule for rule in broken]
    practices = [name for name in kept if name in unmet and name not in broken]
    if not rules:
        return ""
    which = f"the practice {' with '.join(practices)}" if practices else "today's practices"
    return (
        f" No plan was found that keeps both {which} and {' and '.join(dict.fromkeys(rules))}, "
        "which today's schedule does not keep. --drop-practice lets a practice go."
    )


def clash_over_fleet(prepared: PreparedDay) -> str:
    """Where the rules take too many vehicles. A practice is named only if it takes some of them."""
    day = prepared.day

    def fewest_without(*names: str) -> int:
        rules = {"drop_practice": [*day.rules.drop_practice, *names]}
        return PreparedDay(day.with_rules(**rules)).fewest.vehicles

    on_links = [name for name in ("through_running", "interlining") if name in day.rules.kept]
    if on_links and fewest_without(*on_links) < (needed := prepared.fewest.vehicles):
        alone = [name for name in on_links if fewest_without(name) < needed]
        return practices_against_rules(prepared, alone or on_links)
    broken = dict.fromkeys(each.rule for each in prepared.breaches(prepared.current))
    rules = [rule for rule in broken if rule != TODAY]
    return f" Today's schedule does not keep {' and '.join(rules)}." * bool(on_links and rules)


def refuse_impossible(prepared: PreparedDay) -> None:
    """Raises NoSolutionError for a task that no schedule could have."""
    day, graph = prepared.day, prepared.day.graph
    km = _refuse_out_of_range(day, graph.garages) if graph.garages else np.zeros(len(graph))
    for limit in prepared.limits:
        if limit.resource.on_each_block and limit.rule != TODAY:
            uses = block_uses(graph, np.arange(len(graph))[:, None].tolist(), km, 0 * km)
            alone = getattr(uses, limit.resource.measure) / limit.resource.per
            if alone.max() > limit.most + 1e-6:
                raise NoSolutionError(
                    f"{day.name}: {limit.rule}: the limit is {limit.most:g}, and task "
                    f"{graph.ids[alone.argmax()]} alone takes {round(alone.max(), 2):g}, with "
                    "pull-out and pull-in"
                )


def _refuse_out_of_range(day: Day, garages: Garages) -> np.ndarray:
    """Returns the least km of a block that has each task alone."""
    graph, tables, homes = day.graph, garages.tables, garages.tables.homes
    for place, depot in zip(garages.places, homes["depot"], strict=True):
        ways = {"from it to any task": tables.out, "to it from any task": tables.back}
        for way in (way for way, legs in ways.items() if legs["minutes"][depot].min() >= FAR):
            raise NoSolutionError(
                f"{day.name}: the garage {place} cannot be reached: no file gives a way {way}"
            )
    suits = (homes["kind"][:, None] == graph.kind) & (homes["bit"][:, None] & graph.types != 0)
    for task in np.flatnonzero(~suits.any(axis=0)) if garages.choice else ():
        raise NoSolutionError(
            f"{day.name}: vehicle_type: the fleet has no type that will do for task "
            f"{graph.ids[task]}"
        )
    for task in np.flatnonzero(~suits.any(axis=0)):
        kind = f", of type {day.tasks.vehicle_type[task]!r}" * any(day.tasks.vehicle_type)
        raise NoSolutionError(
            f"{day.name}: depots: no garage has a place for a vehicle that could run task "
            f"{graph.ids[task]}{kind}"
        )
    out, back = (legs["km"][homes["depot"]] for legs in (tables.out, tables.back))
    before, after = (legs["km"].min(axis=1, initial=np.inf) for legs in (tables.on, tables.to))
    between_charges = np.minimum(out, before) + tables.km + np.minimum(back, after)
    short = _least(suits, homes["per_km"][:, None] * between_charges - homes["room"][:, None])
    if count := int((short > 1e-6).sum()):
        task, others = short.argmax(), f", which is the worst of {count} such tasks" * (count > 1)
        raise NoSolutionError(
            f"{day.name}: no vehicle can run task {graph.ids[task]} on a full battery: from and to "
            f"the nearest garage or charger, it is {short[task]:.1f} kWh short{others}"
        )
    return _least(suits, out + tables.km + back)


def _least(suits: np.ndarray, by_home: np.ndarray) -> np.ndarray:
    return np.where(suits, by_home, np.inf).min(axis=0)
