"""Plan the rest of a day again: set the board up, search, check, and read off the orders."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stovsp.dispatch.board import NOBODY
from stovsp.dispatch.exchange import Room, forecast_all
from stovsp.dispatch.limits import BREACH
from stovsp.dispatch.outlook import Beliefs
from stovsp.dispatch.pricing import Moment, Weights
from stovsp.dispatch.replanning.result import Forecast, Order, forecast_of, orders_of, schedule_of
from stovsp.dispatch.replanning.search import search
from stovsp.dispatch.replanning.situation import Situation, set_up
from stovsp.problem.check import ROUNDING
from stovsp.problem.limits import rule_limits
from stovsp.problem.schedule import NONE, Schedule
from stovsp.problem.stops import housed
from stovsp.problem.usage import Usage

log = logging.getLogger(__name__)

_OF_CHARGE = {"battery", "plugs"}
# How each limit on a whole day is switched off, for a schedule that did not keep it either.
_WITHOUT: dict[str, dict[str, Any]] = {
    "battery": {"garaged": False},
    "max_block_hours": {"longest_block": np.inf},
    "max_block_km": {"longest_km": np.inf},
}


@dataclass(frozen=True, eq=False)
class Replanned:
    """`before` is of the schedule `left_alone`. No change could help the vehicles `past_limits`."""

    situation: Situation
    left_alone: Schedule
    schedule: Schedule
    before: Forecast
    after: Forecast
    orders: list[Order]
    past_limits: list[str]


def replan(situation: Situation, beliefs: Beliefs, weights: Weights) -> Replanned:
    day = situation.day
    situation = replace(situation, schedule=housed(day.graph, situation.schedule))
    start, broken = set_up(situation, beliefs, weights), _broken(situation, situation.schedule)
    for rule in broken & _WITHOUT.keys():
        log.warning("the schedule itself breaks %s, so the new plan is not held to that", rule)
        start = start._replace(limits=start.limits._replace(**_WITHOUT[rule]))
    moment = Moment(float(situation.now), np.inf, start.work.change * max(weights.change, 0.0))
    forecast_all(start, moment)
    before = forecast_of(situation, start)
    while True:
        room = start._replace(board=start.board.copy())
        room = search(room, moment) if _is_amiss(start, before) else room
        after = forecast_of(situation, room)
        schedule = schedule_of(situation, room, after)
        newly = _broken(situation, schedule) - broken
        if not newly & _OF_CHARGE or not _hold(start, room):
            break
    for rule in sorted(newly):
        log.warning("the new plan breaks %s, which `evaluate` lists in full", rule)
    fleet = room.board.fleet[: len(situation.names)]
    past = np.flatnonzero((fleet["price"] >= BREACH) & ~fleet["fixed"])
    orders = orders_of(situation, room, before, after)
    names, runs_any = [situation.names[i] for i in past], (before.vehicle != "").any()
    left_alone = schedule_of(situation, start, before) if runs_any else situation.schedule
    return Replanned(situation, left_alone, schedule, before, after, orders, names)


def _is_amiss(room: Room, forecast: Forecast) -> bool:
    fleet = room.board.fleet
    uncovered = (fleet["kind"] == NOBODY) & (room.board.nodes["after"][fleet["last"]] != NONE)
    late = forecast.knock_on.max() > ROUNDING
    return bool(late or uncovered.any() or fleet["price"].max() >= BREACH)


def _broken(situation: Situation, schedule: Schedule) -> set[str]:
    graph = situation.day.without(schedule.cancelled).graph
    usage = Usage(graph, schedule)
    return {limit.rule for limit in rule_limits(graph) if limit.excess(usage)}


def _hold(start: Room, found: Room) -> bool:
    """The search takes each wait for a plug as planned, which a change can upset for other buses.

    So a changed vehicle that calls at a charger is held to its schedule, if there is one left.
    """
    nodes, fleet = found.board.nodes[: start.board.tasks], start.board.fleet
    calls = start.limits.planned["charger"] != NONE
    moved = nodes["vehicle"] != nodes["holder"]
    changed = np.union1d(nodes["vehicle"][moved], nodes["holder"][moved])
    calling = np.union1d(nodes["vehicle"][calls], nodes["holder"][calls])
    suspects = np.intersect1d(changed, calling)
    suspects = suspects[~fleet["fixed"][suspects] & (fleet["kind"][suspects] != NOBODY)]
    fleet["fixed"][suspects[: (len(suspects) + 1) // 2]] = True
    return bool(len(suspects))
