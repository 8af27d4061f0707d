"""The blocks sheet: when each block pulls out and in, beside today's block that it replaces."""

import pandas as pd

from stovsp.problem.day import Day
from stovsp.problem.schedule import Schedule
from stovsp.problem.stops import as_run, housed
from stovsp.problem.timetable import clock_text
from stovsp.report.day.lanes import Lane, Lanes, lanes_of
from stovsp.report.day.pulls import Pulls, around_bars, pulls_of
from stovsp.report.trip_words import end_place, route_name, start_place

_OF_TODAY = "pull_out", "start", "end", "pull_in", "paid_hours", "tasks"


def blocks_sheet(day: Day, schedule: Schedule, today: Schedule | None) -> pd.DataFrame:
    """In the order of the pull-outs. Today's blocks that the plan does without come last."""
    lanes = lanes_of(day, schedule, with_today=today is not None)
    graphs = [as_run(day.graph, each) for each in (schedule, today) if each]
    pulls = pulls_of(day, lanes, around_bars(lanes, graphs))
    schedule = housed(day.graph, schedule)
    # The number of each pair's lane, on each side. A block that does not change is on both.
    new = {lane.pair: i for i, lane in enumerate(lanes.lanes) if lane.side != "today"}
    old = {lane.pair: i for i, lane in enumerate(lanes.lanes) if lane.side != "plan"}
    by_pull_out = sorted(new, key=lambda pair: pulls.out[new[pair]])
    rows = []
    for pair in dict.fromkeys([*by_pull_out, *old]):
        row: dict[str, object] = {}
        if pair in new:
            row |= _names(schedule, lanes.lanes[new[pair]]) | _work(day, lanes, pulls, new[pair])
        if today:
            row["change"] = _change(new.get(pair), old.get(pair))
        if pair in old:
            work = _work(day, lanes, pulls, old[pair])
            row["block_today"] = lanes.lanes[old[pair]].name
            row |= {f"{name}_today": work[name] for name in _OF_TODAY if name in work}
        rows.append(row)
    return pd.DataFrame(rows, dtype=object)


def _change(new: int | None, old: int | None) -> str:
    if new is None:
        return "removed"
    if old is None:
        return "new"
    return "same" if new == old else "changed"


def _names(schedule: Schedule, lane: Lane) -> dict[str, object]:
    own = {
        "vehicle": schedule.vehicle_ids,
        "depot": schedule.depot,
        "vehicle_type": schedule.vehicle_type,
    }
    first = lane.tasks[0]
    return {"block": lane.name} | {name: ids[first] for name, ids in own.items() if ids is not None}


def _work(day: Day, lanes: Lanes, pulls: Pulls, lane: int) -> dict[str, object]:
    """Times are local, and after any shift. An aircraft has no garage to pull out of."""
    tasks, own = day.tasks, lanes.lanes[lane].tasks
    first, last = own[0], own[-1]
    start = tasks.start[first] + tasks.start_offset[first] + lanes.shift[pulls.opening[lane]]
    end = tasks.end[last] + tasks.end_offset[last] + lanes.shift[pulls.closing[lane]]
    work: dict[str, object] = {
        "start": clock_text(start),
        "origin": start_place(tasks, first),
        "end": clock_text(end),
        "destination": end_place(tasks, last),
    }
    if not day.stays_overnight:
        work = {
            "pull_out": clock_text(round(pulls.local_out[lane])),
            **work,
            "pull_in": clock_text(round(pulls.local_in[lane])),
            "paid_hours": round(pulls.paid_hours[lane], 2),
        }
    work["tasks"] = len(own)
    if any(tasks.route):
        routes = dict.fromkeys(route_name(tasks, task) for task in own)
        work["routes"] = ", ".join(filter(None, routes))
    return work
