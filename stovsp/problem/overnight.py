"""What it takes to refill a schedule's batteries in the garage, if tomorrow is the same day."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from ortools.graph.python.max_flow import SimpleMaxFlow

from stovsp.problem.graph import TaskGraph, drivable
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import as_run

PLUG_KW = 50.0  # unless a rule or the garage's own charger says otherwise
_DAY = 1440  # minutes
_UNITS = 100  # in a kW, as a flow takes whole numbers


@dataclass(frozen=True)
class Overnight:
    """One `garage` gives its electric `vehicles` so many `kwh`, through plugs of `plug_kw`.

    `peak_kw` and `plugs` are the least that fill each by its pull-out, where charging can pause
    and a plug can pass from one vehicle to another. If each charged at full power as it came in,
    it would take `unmanaged_kw`. Even so, `not_refilled` of them have too short a night.
    """

    garage: str
    vehicles: int
    kwh: float
    plug_kw: float
    plugs: int
    peak_kw: int
    unmanaged_kw: float
    not_refilled: int


def overnight(graph: TaskGraph, schedule: Schedule) -> list[Overnight]:
    """For each garage that has an electric vehicle. With no garage, its name is blank."""
    if not (graph.garages and graph.garages.electric):
        return []
    garages, graph = graph.garages, as_run(graph, schedule)
    electric = np.isfinite(graph.stops["room"][schedule.first])
    first, last = schedule.first[electric], schedule.last[electric]
    stops, top_ups = graph.stops[last], graph.stops[len(graph) + first]
    left = stops["charge"] - stops["to_kwh"] + stops["rate"] * stops["minutes"] - stops["on_kwh"]
    kwh = stops["room"] - np.maximum(left, 0)
    after_a_call = stops["plug_in"] + stops["minutes"] + stops["on_minutes"]
    straight = graph.end[last] + drivable(graph.pull_in[last])
    comes = np.where(stops["charger"] == NONE, straight, after_a_call)
    leaves = graph.start[first] - drivable(graph.pull_out[first]) - top_ups["minutes"] + _DAY
    homes = np.array(garages.places, object)[stops["home"]]
    own_kw = {each.place: each.kw for each in garages.chargers}
    found = []
    for place in sorted(set(homes)):
        here, kw = homes == place, graph.rules.overnight_kw or own_kw.get(place, PLUG_KW)
        found.append(_of_garage(place, kw, kwh[here], comes[here], leaves[here]))
    return found


def overnight_figures(graph: TaskGraph, schedule: Schedule) -> dict[str, float]:
    """Summed over the garages."""
    if not (garages := overnight(graph, schedule)):
        return {}
    return {
        "overnight_kwh": sum(each.kwh for each in garages),
        "overnight_plugs": sum(each.plugs for each in garages),
        "overnight_peak_kw": sum(each.peak_kw for each in garages),
        "vehicles_not_refilled": sum(each.not_refilled for each in garages),
    }


def _of_garage(
    place: str, kw: float, kwh: np.ndarray, comes: np.ndarray, leaves: np.ndarray
) -> Overnight:
    comes = np.ceil(comes - 1e-6).astype(int)
    stays = np.clip(np.floor(leaves + 1e-6).astype(int) - comes, 0, _DAY)
    needs = 60 * kwh / kw  # minutes at a plug
    minutes = np.minimum(needs, stays)
    peak = _least_power(kw, minutes, comes, stays)
    at_once = ((comes[:, None] - comes) % _DAY < minutes).sum(axis=1).max()
    return Overnight(
        garage=place,
        vehicles=len(kwh),
        kwh=float(kwh.sum()),
        plug_kw=float(kw),
        plugs=math.ceil(peak / kw - 1e-9),
        peak_kw=math.ceil(peak),
        unmanaged_kw=float(at_once * kw),
        not_refilled=int((needs > stays + 1e-6).sum()),
    )


def _least_power(kw: float, minutes: np.ndarray, comes: np.ndarray, stays: np.ndarray) -> float:
    """Energy flows to each vehicle through the spans of the clock in which it stands there."""
    begins = np.unique(np.append(comes, comes + stays) % _DAY)
    lengths = np.diff(begins, append=begins[0] + _DAY)
    span, vehicle = np.nonzero((begins[:, None] - comes) % _DAY < stays)
    rate = max(int(kw * _UNITS), 1)
    wanted = np.floor(minutes * rate + 1e-6).astype(np.int64)
    source, sink, spans, vehicles = 0, 1, 2 + np.arange(len(begins)), 2 + len(begins)

    def will_do(power: int) -> bool:
        flow = SimpleMaxFlow()
        flow.add_arcs_with_capacity(np.full(len(spans), source), spans, power * lengths)
        flow.add_arcs_with_capacity(spans[span], vehicles + vehicle, rate * lengths[span])
        each = vehicles + np.arange(len(wanted))
        flow.add_arcs_with_capacity(each, np.full(len(each), sink), wanted)
        flow.solve(source, sink)
        return bool(flow.optimal_flow() == wanted.sum())

    return bisect_left(range(rate * len(wanted) + 1), True, key=will_do) / _UNITS
