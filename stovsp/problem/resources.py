"""Every resource that a limit can hold, each written once.

Its figure, its breaches and their words, its penalty in the search, and its name for `allow` all
follow from its row. docs/architecture.md walks through adding one.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` reads this table, and must start quickly
    import numpy as np


class Scope(Enum):
    """What uses a resource, and so what a limit on it is checked against."""

    LINK = auto()  # connections and the ends of vehicles' days, summed; a field of `Use`
    BLOCK = auto()  # each block; a field of `BlockUse`
    VEHICLE = auto()  # what each vehicle lacks, which must come to nothing
    PLACE = auto()  # the vehicles too many at each place, or of each type
    DAY = auto()  # the timetable as a whole


@dataclass(frozen=True)
class Resource:
    """`measure` says how a schedule uses it. The figure `name` is that, divided by `per`.

    The setting `rule` limits it, and so does today's schedule if it is `held`. With `over`, the
    figure is the number of blocks whose use is above that setting. `words` tell of one breach.
    """

    name: str
    scope: Scope
    measure: str
    per: float = 1
    rule: str = ""
    held: bool = False
    over: str = ""
    whole: bool = False
    words: str = ""
    noun: str = ""  # where the name will not do
    unit: str = ""
    form: str = ",.4g"

    @property
    def on_each_block(self) -> bool:
        return self.scope is Scope.BLOCK and not self.over

    def figure(self, amounts: "np.ndarray") -> float:
        """From what each block, vehicle or place uses."""
        return float(amounts.max() if self.on_each_block else amounts.sum())


_ROWS = (
    Resource("vehicles", Scope.LINK, "vehicles", held=True, whole=True),
    Resource("paid_hours", Scope.LINK, "paid", per=60, held=True, form=",.1f"),
    Resource("blocks", Scope.LINK, "blocks", held=True, whole=True),
    Resource("route_changes", Scope.LINK, "route_changes", held=True, whole=True, form=",.0f"),
    Resource("deadhead_minutes", Scope.LINK, "empty", held=True, noun="empty minutes", form=",.0f"),
    Resource(
        "longest_block_hours",
        Scope.BLOCK,
        "minutes",
        per=60,
        rule="max_block_hours",
        held=True,
        words="{where}: a block of {used:.2f} hours",
        noun="longest block",
        unit="hours",
        form=",.1f",
    ),
    Resource(
        "long_blocks", Scope.BLOCK, "minutes", 60, held=True, over="long_block_hours", whole=True
    ),
    Resource(
        "longest_block_km",
        Scope.BLOCK,
        "km",
        rule="max_block_km",
        words="{where}: a block of {used:.1f} km",
        noun="longest block",
        unit="km",
        form=",.1f",
    ),
    Resource(
        "battery",
        Scope.VEHICLE,
        "flat",
        words="{where}: falls below its reserve at {task}, by {used:.1f} kWh in all",
    ),
    Resource(
        "plugs",
        Scope.VEHICLE,
        "queued",
        words="{where}: waits so long for a plug that it falls below its reserve at {task}, by "
        "{used:.1f} kWh in all",
    ),
    Resource(
        "garage_time",
        Scope.VEHICLE,
        "hurried",
        words="{where}: lacks {used:.3g} minutes to get to the garage and back after {task}",
    ),
    Resource(
        "depots",
        Scope.PLACE,
        "places",
        whole=True,
        words="{count} vehicles at {where}, which has {most} places",
    ),
    Resource(
        "type_vehicles",
        Scope.PLACE,
        "types",
        whole=True,
        words="{count} of type {where!r}, where {most} are allowed",
    ),
    Resource("quota", Scope.PLACE, "quota", whole=True),
    Resource(
        "minutes_moved",
        Scope.DAY,
        "moved",
        rule="shift_budget",
        words="{used:g} minutes moved, where {limit:g} are allowed",
    ),
)
RESOURCES = {resource.name: resource for resource in _ROWS}
# The figures that every schedule has, which `no_worse` holds and `allow` can move.
HELD = tuple(each.name for each in _ROWS if each.held and not each.over)
BLOCK_RULES = tuple(each.rule for each in _ROWS if each.on_each_block and each.rule)
