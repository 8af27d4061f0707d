"""A day with a dispatcher, compiled. Tests hold it equal to the SimPy model."""

from typing import NamedTuple

import numpy as np

from stovsp.compiled import compiled, inner
from stovsp.dispatch.board import Board
from stovsp.dispatch.decision import decide_compiled
from stovsp.dispatch.exchange import Room, forecast_all
from stovsp.dispatch.pricing import Moment, Weights
from stovsp.dispatch.work import is_elsewhere
from stovsp.problem.places import travel_between
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE
from stovsp.simulation.control_room import HAIR, WHEREABOUTS, Seen, first_decision, look

# What no dispatcher is told: when a vehicle will be `ready`, and when its task `ends`. It is `due`
# by the timetable, and its next empty run has the delay of `leaving`.
_TRUTH = np.dtype([(name, "f8") for name in ("ready", "ends", "due", "leaving")])


class Outcome(NamedTuple):
    """The own delays of one scenario."""

    start: np.ndarray
    run: np.ndarray
    leave: np.ndarray
    approach: np.ndarray
    turn: np.ndarray
    gate: np.ndarray


class Ran(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    changes: np.ndarray


def outcome_of(scenarios: Scenarios, s: int) -> Outcome:
    delays = (*scenarios.delays, scenarios.turn_delay, scenarios.gate_delay)
    return Outcome(*(each[:, s].copy() for each in delays))


def run_day(room: Room, outcome: Outcome, every: float) -> Ran:
    """The plan as it came to be is left on the room's board."""
    tasks, fleet = room.board.tasks, room.board.fleet
    ran = Ran(np.full(tasks, np.inf), np.full(tasks, np.inf), np.zeros(tasks, int))
    seen = Seen(room.outlook.times, np.zeros(len(fleet), WHEREABOUTS))
    seen.fleet["last"], seen.fleet["place"] = NONE, fleet["place"]
    truth = np.zeros(len(fleet), _TRUTH)
    truth["ready"] = truth["ends"] = -np.inf
    first = first_decision(room.work.tasks["start"], every)
    _run_day(room, outcome, first, every, seen, truth, ran)
    return ran


def known_price(morning: Room, board: Board) -> float:
    """What the hours, empty runs and so on cost in the plan that is on `board`."""
    whole_day = Board(board.nodes.copy(), morning.board.fleet.copy(), board.run)
    unlimited = morning.limits._replace(any=False)
    room = morning._replace(board=whole_day, limits=unlimited, weights=Weights())
    forecast_all(room, Moment(-np.inf, np.inf, 0.0))
    return float(whole_day.fleet["price"].sum())


@compiled()
def _run_day(
    room: Room, outcome: Outcome, now: float, every: float, seen: Seen, truth: np.ndarray, ran: Ran
) -> None:
    while True:
        waiting = False
        for vehicle in range(len(truth)):
            waiting |= _advance(room, outcome, now + HAIR, vehicle, seen.fleet, truth, ran)
        if not waiting:
            return
        look(now + HAIR, ran.starts, ran.ends, outcome.gate, seen)
        decide_compiled(room, seen.fleet, now, every, ran.changes)
        now += every


@inner
def _advance(
    room: Room,
    outcome: Outcome,
    now: float,
    vehicle: int,
    whereabouts: np.ndarray,
    truth: np.ndarray,
    ran: Ran,
) -> bool:
    """Run one vehicle up to `now`. Returns whether it has a task still to begin."""
    tasks, nodes, seen, me = room.work.tasks, room.board.nodes, whereabouts[vehicle], truth[vehicle]
    v = nodes[len(tasks) + vehicle if seen.last == NONE else seen.last].after
    while v != NONE and me.ready <= now:
        task, leaving = tasks[v], me.leaving
        me.leaving = 0.0
        if is_elsewhere(seen.place, task.origin):
            minutes = travel_between(room.work.roads, seen.place, task.origin)
            minutes = minutes if minutes < np.inf else 0.0
            seen.place, me.due, me.ends = task.origin, me.ready + minutes, -np.inf
            me.ready += max(minutes + leaving + outcome.approach[v], 0.0)
            continue
        begins = max(me.ready, task.start + outcome.start[v], nodes[v].not_before)
        if begins > now:
            break
        run = max(task.end - task.start + outcome.run[v], 0.0)
        ran.starts[v], ran.ends[v] = begins, begins + run
        me.ready = begins + max(run + task.turn + outcome.turn[v], 0.0)
        me.ends = min(begins + run, me.ready)
        me.due, me.leaving = me.ends + task.turn, outcome.leave[v]
        seen.last, seen.place, v = v, task.destination, nodes[v].after
    seen.due = np.nan if me.ends > now else me.due
    if me.ready <= now:
        me.ready, me.leaving, seen.due = now, 0.0, -np.inf
    return v != NONE
