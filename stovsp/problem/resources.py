"""Every resource that a limit can hold, each written once.

Its figure, its breaches and their words, its penalty in the search, and its name for `allow` all
follow from its row. docs/architecture.md walks through adding one.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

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

    The setting `rule` limits it. So does today's schedule if it is `held`, or if its `practice` is
    kept. `over` is a level, or the setting that gives one. The figure is then the number of blocks
    above that if it is `whole`, and else the sum of what they use. `words` tell of one breach.
    """

    name: str
    scope: Scope
    measure: str
    per: float = 1
    rule: str = ""
    held: bool = False
    over: str | float | None = None
    practice: str = ""
    whole: bool = False
    words: str = ""
    noun: str = ""  # where the name will not do
    unit: str = ""
    form: str = ",.4g"

    @property
    def on_each_block(self) -> bool:
        return self.scope is Scope.BLOCK and self.over is None

    @property
    def counts_blocks(self) -> bool:
        return self.over is not None and self.whole

    def level(self, rules: object) -> float | None:
        """In the unit of the figure. None if the setting that gives it is not set."""
        return getattr(rules, self.over) if isinstance(self.over, str) else self.over

    def figure(self, amounts: "np.ndarray") -> float:
        """From what each block, vehicle or place uses."""
        return float(amounts.max() if self.on_each_block else amounts.sum())


BREAKS = (5, 15, 30, 45)  # minutes of layover
UNBROKEN_HOURS = 4  # that a block may run with no such layover, before it counts
LONG_HOURS, SHORT_HOURS = (8, 10, 12, 14, 16), (2, 3)


def _of_breaks(minutes: int) -> tuple[Resource, Resource]:
    measure, without = f"unbroken_{minutes}", f"without a {minutes}-minute layover"
    blocks = Resource(
        f"blocks_without_{minutes}_minute_layover",
        Scope.BLOCK,
        measure,
        over=0,
        practice="breaks",
        whole=True,
        noun=f"blocks that run over {UNBROKEN_HOURS} hours {without}",
    )
    return blocks, replace(
        blocks,
        name=f"hours_without_{minutes}_minute_layover",
        per=60,
        whole=False,
        noun=f"hours beyond {UNBROKEN_HOURS} {without}",
        form=",.1f",
    )


def _of_length(name: str, measure: str, over: float) -> Resource:
    return Resource(name, Scope.BLOCK, measure, 60, over=over, practice="block_lengths", whole=True)


def _counted(name: str, scope: Scope, measure: str, noun: str, **rest: Any) -> Resource:
    return Resource(name, scope, measure, whole=True, noun=noun, form=",.4g", **rest)


_PRACTICES = (
    _counted(
        "through_runs_cut",
        Scope.LINK,
        "through_cut",
        "through-runs that are cut",
        practice="through_running",
    ),
    _counted(
        "new_interlining",
        Scope.LINK,
        "new_interlining",
        "connections between routes that never interline",
        practice="interlining",
    ),
    *(each for minutes in BREAKS for each in _of_breaks(minutes)),
    *(_of_length(f"blocks_over_{hours}_hours", "minutes", hours) for hours in LONG_HOURS),
    *(_of_length(f"blocks_under_{hours}_hours", "shortness", -hours) for hours in SHORT_HOURS),
    _counted(
        "short_pull_ins",
        Scope.LINK,
        "short_pull_ins",
        "pull-ins at short gaps",
        practice="block_lengths",
    ),
    _counted(
        "vehicles_over_berths",
        Scope.PLACE,
        "berths",
        "vehicles beyond a place's berths",
        practice="berths",
        words="{count} vehicles lay over at {where} at once, where there are berths for {most}",
    ),
    _counted(
        "even_headways_lost",
        Scope.DAY,
        "headways",
        "even headways that are lost",
        practice="clock_face",
    ),
    _counted("meets_broken", Scope.DAY, "meets", "meets that are broken", practice="meets"),
)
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
        "recovery_lacking",
        Scope.BLOCK,
        "recovery_lacking",
        words="{where}: its round trips lack {used:.3g} minutes of layover",
        noun="recovery that a block lacks",
        unit="minutes",
    ),
    _counted(
        "new_connections",
        Scope.LINK,
        "changes",
        "connections that today lacks",
        rule="max_changes",
        words="{used:g} connections are new, where {limit:g} changes are allowed",
    ),
    _counted(
        "lost_connections",
        Scope.LINK,
        "lost",
        "connections of today's that are not made",
        rule="max_changes",
        words="{used:g} of today's connections are not made, where {limit:g} changes are allowed",
    ),
    *_PRACTICES,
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
        "vehicle_type",
        Scope.VEHICLE,
        "unsuited",
        whole=True,
        words="{where}: its vehicle's type will not do for {task}, or not for its other tasks",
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
HELD = tuple(each.name for each in _ROWS if each.held and each.over is None)
BLOCK_RULES = tuple(each.rule for each in _ROWS if each.on_each_block and each.rule)
OF_PRACTICES = tuple(each.name for each in _PRACTICES)
PRACTICES = tuple(dict.fromkeys(each.practice for each in _PRACTICES))
# The totals to which `limit` can give a number. The other practices have rules of their own.
BY_HAND = tuple(each.name for each in _PRACTICES if each.practice in ("breaks", "block_lengths"))
