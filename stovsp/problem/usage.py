"""What one schedule uses of each resource, by the timetable alone."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stovsp.compiled import compiled
from stovsp.problem.berths import most_at_once
from stovsp.problem.blocks import Blocks, block_ends, blocks_of, counted_ends
from stovsp.problem.check import ROUNDING, BlockUse, Terms, Use, block_use
from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.resources import RESOURCES, Resource, Scope
from stovsp.problem.rules import MOVED
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run

_BLOCK_FIELDS = len(BlockUse._fields)


class Amounts(NamedTuple):
    """What each block, vehicle or place uses. `about` one of them fills in a breach's words."""

    used: np.ndarray
    about: Callable[[int], dict[str, Any]] = lambda _: {}


class Usage:
    def __init__(self, graph: TaskGraph, schedule: Schedule) -> None:
        self.graph, self.schedule = as_run(graph, schedule), schedule

    def of(self, resource: Resource) -> Amounts:
        """In the unit of the resource's figure."""
        match resource.scope:
            case Scope.LINK:
                return Amounts(np.array([getattr(self.totals, resource.measure) / resource.per]))
            case Scope.BLOCK:
                return self._of_blocks(resource)
            case Scope.VEHICLE:
                return self._of_vehicles(resource.measure)
            case Scope.PLACE if resource.measure == "berths":
                return self._of_berths()
            case Scope.PLACE:
                return self._of_homes(resource.measure)
            case Scope.DAY:
                used = self.graph.leeway.used(resource.measure, self.schedule.shift)
                return Amounts(np.array([used]))

    def figure(self, resource: Resource) -> float:
        value = resource.figure(self.of(resource).used)
        return int(value) if resource.whole else value

    @cached_property
    def blocks(self) -> Blocks:
        return blocks_of(self.graph, self.schedule)

    @cached_property
    def totals(self) -> Use:
        graph, schedule, blocks = self.graph, self.schedule, self.blocks
        uses = graph.uses(graph.links_of(schedule), counted_ends(graph, schedule))
        last = graph.tasks[schedule.last]
        return Use(*(each.sum() for each in uses))._replace(
            lost=uses.lost.sum() + (last["current_next"] != NONE).sum(),
            through_cut=uses.through_cut.sum() + (last["through_next"] != NONE).sum(),
            vehicles=schedule.vehicles,
            paid=(blocks.pull_in - blocks.pull_out).sum(),
            blocks=len(blocks.runs),
            empty=uses.empty.sum() + self.pulls.sum(),
        )

    @property
    def pulls(self) -> np.ndarray:
        """Each vehicle's empty minutes at the two ends of its day."""
        graph, schedule = self.graph, self.schedule
        return drivable(graph.pull_out[schedule.first]) + drivable(graph.pull_in[schedule.last])

    def _span(self, run: Sequence[int]) -> str:
        return f"{self.graph.ids[run[0]]} to {self.graph.ids[run[-1]]}"

    def _of_blocks(self, resource: Resource) -> Amounts:
        used = getattr(self._by_block, resource.measure) / resource.per
        if (level := resource.level(self.graph.rules)) is not None and resource.whole:
            used = 1.0 * (used > level + ROUNDING / resource.per)
        return Amounts(used, lambda k: {"where": self._span(self.blocks.runs[k])})

    @cached_property
    def _by_block(self) -> BlockUse:
        graph, following = self.graph, self.schedule.following
        km = graph.stops["block_km"] if graph.garages else np.zeros(len(graph))
        travel = drivable(graph.travel(graph.destination, graph.origin[following]))
        return block_uses(graph, self.blocks.runs, km, travel)

    def _of_berths(self) -> Amounts:
        graph = self.graph
        if graph.berths is None:
            return Amounts(np.zeros(1))
        count, berths, names = (
            most_at_once(graph, self.schedule),
            graph.berths,
            list(graph.travel.number),
        )
        return Amounts(
            np.maximum(count - berths, 0),
            lambda k: {"where": names[k], "count": count[k], "most": int(berths[k])},
        )

    def _of_vehicles(self, measure: str) -> Amounts:
        runs, lacks = self.schedule.runs, self._lacking(measure)
        lacks = np.where(lacks > ROUNDING, lacks, 0.0)

        def about(k: int) -> dict[str, Any]:
            first = next(u for u in runs[k] if lacks[u])
            return {"where": self._span(runs[k]), "task": self.graph.ids[first]}

        return Amounts(np.array([lacks[run].sum() for run in runs] if lacks.any() else []), about)

    def _lacking(self, measure: str) -> np.ndarray:
        """After each task."""
        graph, schedule = self.graph, self.schedule
        if graph.garages:
            stops = graph.stops[: len(graph)]
            if measure == "unsuited":
                return 1.0 * (graph.types & graph.garages.tables.homes["bit"][stops["home"]] == 0)
            return stops["flat"] - stops["queued"] if measure == "flat" else stops[measure]
        after = schedule.following
        pulls_in = block_ends(graph, schedule) & (after != NONE)
        return pulls_in * -graph.garage_slack(np.arange(len(graph)), after)

    def _of_homes(self, measure: str) -> Amounts:
        """The vehicles too many in each garage, or of each type that the plan chooses."""
        garages = self.graph.garages
        assert garages is not None
        homes, most = garages.tables.homes, garages.tables.most
        counts = garages.counts(self.graph.stops["home"][self.schedule.first])
        field, names = ("row", garages.places) if measure == "places" else ("type", garages.types)
        named = list(dict(zip(homes[field].tolist(), names, strict=True)).items())

        def about(k: int) -> dict[str, Any]:
            entry, name = named[k]
            return {"where": name, "count": counts[entry], "most": most[entry]}

        return Amounts(np.maximum(counts - most, 0)[[entry for entry, _ in named]], about)


def block_uses(
    graph: TaskGraph, blocks: Sequence[Sequence[int]], km: np.ndarray, travel: np.ndarray
) -> BlockUse:
    """Each field has an entry for each block.

    By task, `km` has the length of the block that ends there, and `travel` the next empty run.
    """
    ends = np.cumsum([len(block) for block in blocks])
    order, km = np.concatenate(blocks), np.ascontiguousarray(km)
    return BlockUse(*_block_uses(graph.tasks, graph.terms, order, ends, km, travel))


@compiled()
def _block_uses(
    tasks: np.ndarray,
    terms: Terms,
    order: np.ndarray,
    ends: np.ndarray,
    km: np.ndarray,
    travel: np.ndarray,
) -> np.ndarray:
    uses = np.empty((_BLOCK_FIELDS, len(ends)))
    for k in range(len(ends)):
        block = order[ends[k - 1] if k else 0 : ends[k]]
        pulls = tasks[block[0]].out_minutes + tasks[block[-1]].in_minutes
        for field, amount in enumerate(
            block_use(tasks, terms, block, travel, pulls, km[block[-1]])
        ):
            uses[field, k] = amount
    return uses


def in_use(graph: TaskGraph) -> list[Resource]:
    """The resources that are figures of this day."""
    return [each for each in RESOURCES.values() if _is_figure(each, graph)]


def _is_figure(resource: Resource, graph: TaskGraph) -> bool:
    rules = graph.rules
    if resource.practice:
        if resource.scope is Scope.DAY:
            return graph.leeway.any and (graph.counts_practices or resource.practice in rules.kept)
        return graph.counts_practices or resource.name in rules.limit
    if isinstance(resource.over, str):
        return resource.level(rules) is not None
    ruled = bool(resource.rule) and getattr(rules, resource.rule) is not None
    return resource.held or (ruled and resource.scope in (Scope.LINK, Scope.BLOCK))


def usage(graph: TaskGraph, schedule: Schedule) -> dict[str, float]:
    """A schedule's figures. `block_hours` has each vehicle's day as one stretch."""
    used = Usage(graph, schedule)
    graph = used.graph
    hours = (graph.end[schedule.last] - graph.start[schedule.first] + used.pulls) / 60
    figures = {each.name: used.figure(each) for each in in_use(graph)}
    figures["block_hours"] = float(hours.sum())
    # A limit on blocks makes a day one of blocks, so no limit is ever set against this figure.
    if counted_ends(graph, schedule) is None:
        figures["longest_block_hours"] = float(hours.max())
    if schedule.shift is not None:
        figures |= graph.leeway.moved(schedule.shift)
    elif graph.leeway.any:
        figures |= dict.fromkeys(MOVED, 0)
    return figures | _of_range(graph, schedule)


def _of_range(graph: TaskGraph, schedule: Schedule) -> dict[str, float]:
    if graph.garages is None or not graph.garages.measured:
        return {}
    stops = graph.stops
    used = {"empty_km": stops["empty_km"].sum(), "longest_block_km": stops["block_km"].max()}
    if graph.garages.electric:
        used["electric_vehicles"] = np.isfinite(stops["room"][schedule.first]).sum()
        used["charging_stops"] = (stops["charger"] != NONE).sum()
        used["charging_minutes"] = stops["minutes"].sum()
    return {name: value.item() for name, value in used.items()}
