"""Small days, a plain-Python statement of the model to check against, and a command runner."""

import csv
import io
import json
import logging
import math
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from itertools import pairwise
from unittest.mock import patch

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.places import Places
from stovsp.problem.rules import Rules
from stovsp.problem.scenarios import DELAYS, Kind, make_scenarios
from stovsp.problem.schedule import NONE, assigned
from stovsp.problem.timetable import make_timetable

HEADER = "task_id,start,end,origin,destination\n"


def task(task_id, start, end, origin="X", destination=None, **columns):
    """One row of a timetable. By default it begins and ends at the place X."""
    where = {"origin": origin, "destination": destination or origin}
    return {"task_id": task_id, "start": start, "end": end} | where | columns


def tiny_day(*rows, travel=None, points=None, delays=None, outcomes=None, name="day", **rest):
    """A day from `task` rows. Further keywords are `forced`, `forbidden`, `vehicles` or rules.

    `delays` and `outcomes` are as {"run_delay": {"A": [12, 0]}}; a task left out has 0.
    """
    columns = dict.fromkeys(column for row in rows for column in row)
    tasks, _ = make_timetable(
        {c: [row.get(c, np.nan if c == "min_turn" else "") for row in rows] for c in columns}
    )
    parts = {key: tuple(rest.pop(key, ())) for key in ("forced", "forbidden", "vehicles")}
    return Day(
        name=name,
        tasks=tasks,
        rules=Rules.parse(rest, "test"),
        places=Places(points=points or {}, travel=travel or {}),
        scenarios=delays and scenarios_for(tasks.ids, delays, Kind.PLANNING),
        outcomes=outcomes and scenarios_for(tasks.ids, outcomes, Kind.OUTCOMES),
        **parts,
    )


def scenarios_for(ids, delays, source):
    count = max(np.size(values) for by_task in delays.values() for values in by_task.values())
    arrays = {
        name: np.array([np.broadcast_to(by_task.get(i, 0), count) for i in ids])
        for name, by_task in delays.items()
    }
    return make_scenarios(source, **arrays)


def worked_example(**rules):
    """A (60–120) runs 12 minutes over. B (130–160), 4 minutes away, runs 3 over.

    One vehicle: B starts at 136, and the cost is 1000 + 2·(12 + 9) = 1042. Two: 2000 + 2·15 = 2030.
    """
    return tiny_day(
        task("A", 60, 120, "P", "Q"),
        task("B", 130, 160, "R", "S"),
        travel={("Q", "R"): 4},
        delays={"run_delay": {"A": 12, "B": 3}},
        **rules,
    )


def random_day(seed, tasks=6, scenarios=4, types=("",), span=200, **rest):
    """Tasks among the places P, Q and R, with a depot site D. Delays take both signs."""
    rng = np.random.default_rng(seed)
    rows = []
    for i in range(tasks):
        start = int(rng.integers(span))
        rows.append(
            task(
                f"t{i}",
                start,
                start + int(rng.choice([0, 5, 10, 20, 30, 45])),
                *map(str, rng.choice(list("PQR"), 2)),
                route=str(rng.choice(["1", "2"])),
                vehicle_type=str(rng.choice(types)),
            )
        )
    points = {place: tuple(rng.uniform(0, 20, 2).tolist()) for place in "PQRD"}
    delays = {
        name: {row["task_id"]: rng.normal(2, 12, scenarios) for row in rows} for name in DELAYS
    }
    return tiny_day(*rows, points=points, delays=delays, name=f"day-{seed}", **rest)


def schedule_of(*blocks):
    """`schedule_of("AB", "C")`: a block is any sequence of task ids."""
    rows = [(task, f"V{i}") for i, block in enumerate(blocks, start=1) for task in block]
    return assigned(*np.array(rows, dtype=object).T)


def blocks_of(result):
    """The blocks of a plan or schedule as a set, whatever the vehicles are called."""
    return set(getattr(result, "schedule", result).blocks.values())


def index_blocks(following):
    """Blocks of task indices, from each task's next task."""
    blocks = [[i] for i in range(len(following)) if i not in following]
    for block in blocks:
        while following[block[-1]] != NONE:
            block.append(int(following[block[-1]]))
    return blocks


def following_of(blocks):
    following = np.full(sum(map(len, blocks)), NONE)
    for block in blocks:
        following[block[:-1]] = block[1:]
    return following


# The model, written out again without any of the package's own arithmetic.


def travel_minutes(day, a, b):
    points = day.places.points
    if a == b:
        return 0.0
    if (a, b) in day.places.travel:
        return day.places.travel[a, b]
    return math.dist(points[a], points[b]) if a in points and b in points else math.inf


def turn_minutes(day, u):
    own = day.tasks.min_turn[u]
    return day.rules.min_turn if math.isnan(own) else own


def may_follow(day, u, v):
    tasks, rules = day.tasks, day.rules
    travel = travel_minutes(day, tasks.destination[u], tasks.origin[v])
    wait = tasks.start[v] - tasks.end[u] - travel
    return (
        u < v
        and tasks.vehicle_type[u] == tasks.vehicle_type[v]
        and wait - turn_minutes(day, u) >= -1e-6
        and (rules.max_layover is None or wait <= rules.max_layover)
        and (rules.max_deadhead is None or travel <= rules.max_deadhead)
        and (rules.route_changes or tasks.route[u] == tasks.route[v])
        and (tasks.ids[u], tasks.ids[v]) not in day.forbidden
    )


def all_schedules(day):
    """Every schedule that the connection rules allow, as blocks of indices. No fleet limits."""
    schedules = [[]]
    for v in range(len(day.tasks)):
        schedules = [[*blocks, [v]] for blocks in schedules] + [
            [*blocks[:i], [*block, v], *blocks[i + 1 :]]
            for blocks in schedules
            for i, block in enumerate(blocks)
            if may_follow(day, block[-1], v)
        ]
    forced = {(day.tasks.index[u], day.tasks.index[v]) for u, v in day.forced}
    return [s for s in schedules if forced <= {pair for block in s for pair in pairwise(block)}]


def reference_times(day, blocks, scenarios):
    """Actual starts and ends, as tasks × scenarios."""
    tasks = day.tasks
    starts, ends = np.zeros((2, len(tasks), len(scenarios)))
    for block in blocks:
        for u, v in pairwise([None, *block]):
            ready = -np.inf
            if u is not None:
                ready = ends[u] + turn_minutes(day, u)
                if tasks.destination[u] != tasks.origin[v]:
                    travel = travel_minutes(day, tasks.destination[u], tasks.origin[v])
                    traffic = scenarios.leave_delay[u] + scenarios.approach_delay[v]
                    ready = ready + np.maximum(0, travel + traffic)
            starts[v] = np.maximum(tasks.start[v] + scenarios.start_delay[v], ready)
            run = tasks.end[v] - tasks.start[v] + scenarios.run_delay[v]
            ends[v] = starts[v] + np.maximum(0, run)
    return starts, ends


def reference_deadhead(day, blocks):
    tasks, depot = day.tasks, day.rules.depot
    runs = [(tasks.destination[u], tasks.origin[v]) for b in blocks for u, v in pairwise(b)]
    for block in blocks if depot else ():
        runs += [(depot, tasks.origin[block[0]]), (tasks.destination[block[-1]], depot)]
    return sum(travel_minutes(day, a, b) for a, b in runs)


def reference_cost(day, blocks, scenarios):
    """Vehicles, empty running and mean lateness, at the day's prices."""
    rules, ends = day.rules, reference_times(day, blocks, scenarios)[1]
    lateness = np.maximum(ends - day.tasks.end[:, None], 0) * scenarios.observed
    return (
        rules.vehicle_cost * len(blocks)
        + rules.deadhead_cost * reference_deadhead(day, blocks)
        + rules.delay_cost * lateness.sum(axis=0).mean()
    )


def write_files(folder, **texts):
    """`tasks="…"` becomes tasks.csv, and `day="…"` becomes day.toml. Returns the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        path = folder / ("day.toml" if name == "day" else f"{name}.csv")
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def shuttle_flights():
    """Five days of two aircraft that shuttle between Seattle and Boise, an hour ahead."""
    rng = np.random.default_rng(0)
    lines = [
        "FlightDate,Reporting_Airline,Tail_Number,Flight_Number_Reporting_Airline,"
        "Origin,Dest,CRSDepTime,CRSArrTime,ArrDelay"
    ]
    ahead = {"SEA": 0, "BOI": 60}
    for date, tail, leg in np.ndindex(5, 2, 6):
        origin, destination = ("BOI", "SEA") if leg % 2 else ("SEA", "BOI")
        start = 360 + 25 * tail + 130 * leg
        local = start + ahead[origin], start + 80 + ahead[destination]
        clocks = ",".join(f"{time // 60:02}{time % 60:02}" for time in local)
        flight, delay = f"ZZ,N{tail},{tail + 1}0{leg}", round(rng.exponential(15)) - 8
        lines.append(f"2024-09-0{date + 1},{flight},{origin},{destination},{clocks},{delay}")
    return "\n".join(lines)


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def run_cli(*arguments):
    """Run `stovsp` in this process. What would end in a traceback is raised."""
    from stovsp.cli.main import main

    out, err, code = io.StringIO(), io.StringIO(), 0
    logger = logging.getLogger("stovsp")
    handlers, on_term = logger.handlers, signal.getsignal(signal.SIGTERM)
    argv = patch.object(sys, "argv", ["stovsp", *map(str, arguments)])
    try:
        with argv, redirect_stdout(out), redirect_stderr(err):
            main()
    except SystemExit as stop:
        code = stop.code or 0
    finally:
        logger.handlers = handlers
        signal.signal(signal.SIGTERM, on_term)
    return Outcome(code, out.getvalue(), err.getvalue())
