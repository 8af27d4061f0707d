"""What a plan's cost is made of, under a day's rules and operations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from stovsp.dispatch.work import change_cost
from stovsp.problem.day import Day
from stovsp.problem.operations import QUIET, Operations
from stovsp.problem.rules import Costs


@dataclass(frozen=True)
class Prices:
    """`each` has the prices that count, by their settings. No one has set the `defaults`."""

    currency: str | None
    each: Mapping[str, float]
    defaults: tuple[str, ...]


def prices_of(day: Day, operations: Operations = QUIET) -> Prices:
    rules = day.rules
    each = rules.model_dump(include=Costs.model_fields.keys() - {"currency"})
    each["reserve_cost"] = rules.reserve_cost
    if operations.dispatch:
        each["change_cost"] = change_cost(rules)
    may_arise = {
        "standby_cost": operations.spares > 0,
        "spare_cost": operations.spares > 0,
        "swap_cost": operations.swap_after is not None,
        "breakdown_cost": operations.breakdown_chance > 0,
        "cancel_cost": operations.cancel_after is not None,
    }
    each |= {name: getattr(operations, name) for name, may in may_arise.items() if may}
    each = {name: price for name, price in each.items() if price}
    given = rules.model_fields_set | operations.model_fields_set
    return Prices(rules.currency, each, tuple(name for name in each if name not in given))


def distinct_prices(days: Iterable[Day], operations: Operations = QUIET) -> list[Prices]:
    found: list[Prices] = []
    for prices in (prices_of(day, operations) for day in days):
        if prices not in found:
            found.append(prices)
    return found
