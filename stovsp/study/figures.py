"""The figures of a schedule: how each is named and written, and which are judged."""

from dataclasses import dataclass
from typing import Literal

from stovsp.problem.resources import HELD, OF_PRACTICES, RESOURCES, Scope
from stovsp.problem.rules import OF_DUTIES

KNOCK_ON = "knock_on_minutes"
COST = "cost_per_task"
DELAY_FIGURES = (KNOCK_ON, "delay_minutes", "on_time_share")
# These differ from one scenario to the next. The timetable fixes those of HELD.
BY_CHANCE = (*DELAY_FIGURES, "cancellations", "changes", "reserve_chance", "charging_delay_minutes")
# These are means over several cuts of duties. Each has a figure for how far the cuts lie apart.
OF_DRIVERS = (*OF_DUTIES, "relief_knock_on_minutes", "duty_breach_chance")
NOISE = {name: f"{name}_noise" for name in OF_DRIVERS}
JUDGED = (*BY_CHANCE, *HELD, *OF_PRACTICES, *OF_DRIVERS)
SLIGHT = 0.005  # of a figure: a smaller difference seldom matters
# From about one driver's day. Today's limits hold the longest block, and not how many are long.
LONG_BLOCKS = {hours: f"blocks_over_{hours}_hours" for hours in range(8, 13)}


@dataclass(frozen=True)
class Figure:
    """`unit` is given where the `noun` leaves it unsaid.

    `pooled` is how the values of several operations make one. A mean is weighted by their tasks.
    """

    noun: str
    form: str = ",.4g"
    unit: str = ""
    pooled: Literal["sum", "mean", "max", "min"] = "sum"
    more_is_better: bool = False

    @property
    def label(self) -> str:
        return f"{self.noun}, {self.unit}" if self.unit else self.noun

    def text(self, value: float) -> str:
        return format(value, self.form)


def _of_resource(name: str) -> Figure:
    resource = RESOURCES[name]
    noun = resource.noun or name.replace("_", " ")
    return Figure(noun, resource.form, resource.unit, "max" if resource.on_each_block else "sum")


_WITH_FIGURES = Scope.LINK, Scope.BLOCK
FIGURES = {
    "cost": Figure("cost", ",.1f"),
    "lower_bound": Figure("lower bound on cost", ",.1f"),
    "gap": Figure("gap to that bound", ".3%"),
    "least_delay": Figure("lower bound on delay minutes", ",.1f"),
    COST: Figure("cost per task", ",.2f", pooled="mean"),
    "vehicles": _of_resource("vehicles"),
    "delay_minutes": Figure("delay minutes", ",.1f"),
    KNOCK_ON: Figure("knock-on minutes", ",.1f"),
    "on_time_share": Figure("on time", ".1%", pooled="mean", more_is_better=True),
    "deadhead_minutes": _of_resource("deadhead_minutes"),
    "spare_calls": Figure("calls of a spare", ",.2f"),
    "swaps": Figure("swaps", ",.2f"),
    "changes": Figure("connections changed on the day", ",.1f"),
    "breakdowns": Figure("breakdowns", ",.2f"),
    "cancellations": Figure("cancellations", ",.2f"),
    **{name: _of_resource(name) for name, r in RESOURCES.items() if r.scope in _WITH_FIGURES},
    **{name: _of_resource(name) for name in OF_PRACTICES},
    "block_hours": Figure("vehicle span", ",.1f", "hours"),
    **{name: Figure(name.replace("_", " ")) for name in LONG_BLOCKS.values()},
    "duties": Figure("duties", ",.1f"),
    "duty_pay_hours": Figure("drivers' pay", ",.1f", "hours"),
    "relief_knock_on_minutes": Figure("further knock-on minutes from reliefs", ",.1f"),
    "duty_breach_chance": Figure("chance that a duty breaks a rule", ".1%", pooled="mean"),
    "empty_km": Figure("empty km", ",.1f"),
    "electric_vehicles": Figure("electric vehicles"),
    "charging_stops": Figure("calls at a charger", ",.0f"),
    "charging_minutes": Figure("minutes of charging", ",.0f"),
    "lowest_charge_kwh": Figure("lowest charge", ",.1f", "kWh", pooled="min"),
    "reserve_chance": Figure("chance that a vehicle reaches its reserve", ".1%", pooled="max"),
    "vehicles_at_reserve": Figure("vehicles that reach their reserve", ",.2f"),
    "charging_delay_minutes": Figure("delay minutes caused by charging", ",.1f"),
    "overnight_kwh": Figure("overnight energy", ",.0f", "kWh"),
    "overnight_plugs": Figure("overnight plugs"),
    "overnight_peak_kw": Figure("overnight peak", ",.0f", "kW"),
    "vehicles_not_refilled": Figure("vehicles that a night cannot refill"),
    "tasks_moved": Figure("tasks moved", ",.0f"),
    "minutes_moved": Figure("minutes moved", ",.0f"),
    "headway_change": Figure("worst change of headway", ",.3g", pooled="max"),
}
