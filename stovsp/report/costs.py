"""What cost is counted in, and amounts of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stovsp.report.words import listed

if TYPE_CHECKING:
    from stovsp.study.prices import Prices

_PRICED = {
    "vehicle_cost": "vehicle",
    "delay_cost": "minute that a trip ends late",
    "deadhead_cost": "empty minute",
    "idle_cost": "idle minute",
    "route_change_cost": "route change",
    "hour_cost": "paid hour",
    "change_cost": "changed connection",
    "reserve_cost": "vehicle that reaches its reserve",
    "standby_cost": "spare",
    "spare_cost": "call of a spare",
    "swap_cost": "swap",
    "breakdown_cost": "breakdown",
    "cancel_cost": "cancellation",
}


def cost_in_words(prices: Sequence["Prices"]) -> str:
    """Of days that have these distinct `prices`."""
    if not prices:
        return ""
    first = prices[0]
    if not first.each:
        return "Nothing is given a price, so every plan costs 0."
    each = listed(f"{price:,.10g} for each {_PRICED[name]}" for name, price in first.each.items())
    unit = first.currency or "units of no currency"
    text = f"Cost is counted in {unit}: {each}."
    if "vehicle_cost" not in first.each:
        text += " Vehicles have no price."
    if first.currency and first.defaults:
        text += f" These are stovsp's defaults, and not your prices: {', '.join(first.defaults)}."
    if any((other.currency, other.each) != (first.currency, first.each) for other in prices):
        text += " Those are the first day's prices, and other days have others."
    return text


def currency_of(prices: Sequence["Prices"]) -> str:
    """It is empty unless all the days share one."""
    currencies = {each.currency or "" for each in prices}
    return currencies.pop() if len(currencies) == 1 else ""
