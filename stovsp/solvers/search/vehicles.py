"""What a whole vehicle uses beyond its links, and a search's state made from a schedule.

A day with no garages or batteries has None for its `GarageState`, and compiles without it.
"""

from typing import Any

import numpy as np

from stovsp.compiled import inlined, inner, lean
from stovsp.problem.blocks import block_ends
from stovsp.problem.check import BlockUse, block_use
from stovsp.problem.graph import TaskGraph
from stovsp.problem.places import travel_between
from stovsp.problem.scenarios import Scenarios
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.kernel import Delays, delays_of, step
from stovsp.solvers.search.charging.calls import LABEL, LABELS
from stovsp.solvers.search.charging.state import (
    VEHICLE,
    GarageState,
    occupy,
    simulate_vehicle,
    version,
    walk_vehicle,
)
from stovsp.solvers.search.moves import (
    ADD,
    JOINT,
    State,
    Stretch,
    count_layovers,
    relink,
    sum_knock_on,
    task_at,
    trial_row,
)
from stovsp.solvers.search.setting import SMALL_DAY, VEHICLES, Setting, delay_rate

_DAY = 1440  # minutes that plugs are watched for, before the first task and after the last


@inner
def measure_vehicle(setting: Setting, state: State, garages: Any, row: int) -> None:
    """Fill in its row of `state.own`."""
    for slot in range(len(state.used)):
        state.own[row, slot] = 0.0
    if garages is not None:
        walk_vehicle(setting, state, garages, row)
    begin = 0
    for at in range(state.length[row] if len(setting.block_limits) else 0):
        u = state.runs[row, at]
        if at + 1 == state.length[row] or state.pulls_in[u]:
            use = measure_block(setting, state, garages, Stretch(row, begin, at + 1))
            for limit in setting.block_limits:
                state.own[row, limit.slot] += block_excess(use, limit)
            begin = at + 1


@inlined
def measure_block(setting: Setting, state: State, garages: Any, block: Stretch) -> BlockUse:
    tasks, run = setting.tasks, state.runs[block.vehicle, block.begin : block.end]
    if garages is not None:
        last = garages.stops[version(state, block.vehicle)][run[-1]]
        return block_use(tasks, setting.terms, run, state.travel, last.pull_minutes, last.block_km)
    pulls = tasks[run[0]].out_minutes + tasks[run[-1]].in_minutes
    return block_use(tasks, setting.terms, run, state.travel, pulls, np.float64(0))


@inlined
def block_excess(use: BlockUse, limit: Any) -> float:
    over = max(use[limit.field] - limit.above, 0.0)
    return 1.0 * (over > 0) if limit.counts else over


@inlined
def count_vehicle(state: State, garages: Any, row: int, sign: int) -> None:
    """Add a measured vehicle to what is used (`sign` ADD), or take it out (REMOVE)."""
    for slot in range(len(state.used)):
        state.used[slot] += sign * state.own[row, slot]
    if garages is not None:
        occupy(state, garages, row, sign)


def make_state(
    graph: TaskGraph,
    setting: Setting,
    schedule: Schedule,
    delays: Delays,
    stops: np.ndarray,
    margins: np.ndarray | None = None,
) -> tuple[State, GarageState | None]:
    """`stops` has each task's home and charger, and `margins` that of each task's vehicle.

    A few vehicles stand by, within the limit.
    """
    n, runs = len(graph), schedule.runs
    # On a small day, one beyond the limit leads to schedules that no single move does.
    room = np.clip(setting.most[VEHICLES] + (n <= SMALL_DAY) - len(runs), 0, 2 + len(runs) // 4)
    rows = len(runs) + int(room) + 2
    state = State(
        runs=np.zeros((rows, min(n, 2 * max(map(len, runs)) + 10)), np.int64),
        length=np.array([*map(len, runs), *[0] * (rows - len(runs))]),
        vehicle=np.zeros(n, np.int64),
        position=np.zeros(n, np.int64),
        following=np.full(n, NONE),
        pulls_in=block_ends(graph, schedule),
        travel=np.zeros(n),
        used=np.zeros(len(setting.most)),
        own=np.zeros((rows, len(setting.most))),
        counts=np.zeros(len(setting.groups), np.int64),
        laying_over=np.zeros(len(setting.departures.time), np.int64),
        ends=np.zeros((n + 1, delays.run.shape[1])),
        late=np.zeros(n),
        late_alone=np.zeros(n),
        knock_on=np.zeros(rows),
        cost=np.zeros(1),
        joints=np.zeros(8, JOINT),
    )
    for row, run in zip(state.runs, runs, strict=False):
        row[: len(run)] = run
    garages = _garage_state(graph, state, stops, delays)
    if garages and margins is not None:
        garages.vehicles["margin"][: len(runs)] = margins[schedule.first]
    _load(setting, state, garages, delays)
    return state, garages


def _garage_state(
    graph: TaskGraph, state: State, stops: np.ndarray, delays: Delays
) -> GarageState | None:
    if graph.garages is None:
        return None
    tables, dawn = graph.garages.tables, float(np.floor(graph.start.min())) - _DAY
    return GarageState(
        tables=tables,
        stops=np.stack([stops, stops]),
        vehicles=np.zeros(len(state.length), VEHICLE),
        counts=np.zeros_like(tables.most),
        load=np.zeros((len(tables.rate), int(graph.end.max() - dawn) + _DAY), np.int64),
        dawn=dawn,
        labels=np.zeros((state.runs.shape[1] + 1, LABELS), LABEL),
        home_costs=np.zeros(len(tables.homes)),
        simulated=np.zeros((3, delays.run.shape[1])),
        no_ends=np.zeros((0, 0)),
        no_calls=np.zeros((3, 0, 0)),
        electric=graph.garages.electric,
        reserve_minutes=graph.rules.reserve_cost / delay_rate(graph),
        mean_margin=float(3 * np.abs(delays.run + delays.start).mean()),
        tie=1e-5 * delay_rate(graph),
    )


@lean
def _load(setting: Setting, state: State, garages: Any, delays: Delays) -> None:
    """Work out the rest of a blank state from its `runs`, `length` and `pulls_in`."""
    for row in range(trial_row(state, 0)):
        _load_links(setting, state, delays, row)
        sum_knock_on(state, row)
        measure_vehicle(setting, state, garages, row)
        count_vehicle(state, garages, row, ADD)
        if garages is not None:
            state.cost[0] += garages.vehicles[row].cost
            if garages.electric:
                simulate_vehicle(setting, state, garages, delays, row)


@inner
def _load_links(setting: Setting, state: State, delays: Delays, row: int) -> None:
    """They are taken as they are, even if they break a rule."""
    tasks, joint, clock = setting.tasks, state.joints[0], state.ends[len(state.late)]
    for at in range(state.length[row] + 1):
        u, v = task_at(state, row, at - 1), task_at(state, row, at)
        travel = travel_between(setting.roads, tasks[u].destination, tasks[v].origin)
        joint.u, joint.v, joint.sign = u, v, 1
        joint.travel = travel if u != NONE and v != NONE and travel < np.inf else 0.0
        joint.pulls_in = state.pulls_in[u]
        state.cost[0] += relink(setting, state, np.int64(1), ADD)
        count_layovers(setting, state, np.int64(1), ADD)
        if v != NONE:
            state.vehicle[v], state.position[v] = row, at
            state.late_alone[v] = step(state.ends[v], NONE, v, 0.0, tasks, delays)
            state.late[v] = step(clock, u, v, joint.travel, tasks, delays)
            for s in range(len(clock)):
                state.ends[v, s] = clock[s]


def sample_of(scenarios: Scenarios, columns: np.ndarray) -> Delays:
    # Delays that are all 0 share one array, and go on sharing one.
    arrays = delays_of(scenarios)
    taken = {key: a.take(columns, axis=1) for key, a in {id(a): a for a in arrays}.items()}
    return Delays(*(taken[id(array)] for array in arrays))
