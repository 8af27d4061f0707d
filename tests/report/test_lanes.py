"""What a Gantt chart draws, against blocks worked out by hand and in plain Python."""

from itertools import pairwise

import numpy as np
import pytest

import stovsp
from stovsp.problem.naming import named_schedule
from stovsp.report.day.gantt import gantt
from stovsp.report.day.lanes import lanes_of
from stovsp.report.trip_words import trip_name
from tests.helpers import schedule_of, task, tiny_day


def drawn(day, *blocks):
    schedule = named_schedule(day, schedule_of(*blocks).on(day.tasks))
    return schedule, lanes_of(day, schedule, with_today=True)


def test_a_trip_is_named_by_route_local_time_and_place():
    day = tiny_day(
        task(
            "a", 485, 500, "17", route="r151", route_name="7", origin_name="Main St", start_offset=0
        ),
        task("HA12", 600, 660, "HNL", start_offset=-180),
    )
    names = [trip_name(day.tasks, i) for i in range(2)]
    assert names == ["route 7, 8:05 from Main St", "HA12, 7:00 from HNL"]


def test_pull_outs_and_changes_are_drawn_where_they_happen():
    starts = {"A": 400, "B": 405, "C": 440, "D": 445, "E": 470, "F": 475, "G": 900}
    rows = [
        task(t, at, at + 20, current_vehicle=v)
        for (t, at), v in zip(starts.items(), "1212121", strict=True)
    ]
    day = tiny_day(*rows, pull_in_after=60)
    schedule, lanes = drawn(day, "ACFG", "BDE")
    assert [(lane.name, lane.side, "".join(day.tasks.ids[lane.tasks])) for lane in lanes.lanes] == [
        ("1", "today", "ACE"), ("1", "plan", "ACF"),
        ("2", "today", "BDF"), ("2", "plan", "BDE"), ("1~2", "unchanged", "G"),
    ]  # fmt: skip
    traces = {trace.name: trace for trace in gantt(day, schedule, day.current).data}
    assert sorted(day.tasks.ids[list(traces["new connection"].customdata)]) == ["E", "F"]
    assert set(day.tasks.ids[list(traces["moves to another block"].customdata)]) == {"E", "F"}
    pulls = traces["pull-out or pull-in"]
    assert [at[11:16] for at, y in zip(pulls.base, pulls.y, strict=True) if y == 1] == [
        "06:30",
        "08:15",
    ]
    assert max(traces["idle or layover"].x) == 20 * 60_000  # none is drawn across the garage


@pytest.mark.parametrize("rules", [{}, {"pull_in_after": 45}])
@pytest.mark.parametrize("seed", range(8))
def test_each_side_holds_every_task_once_and_the_marks_are_the_new_connections(seed, rules):
    rng = np.random.default_rng(seed)
    old, new = rng.integers(4, size=(2, 14))
    day = tiny_day(
        *(task(f"t{i}", 20 * i, 20 * i + 10, current_vehicle=f"b{old[i]}") for i in range(14)),
        **rules,
    )
    schedule, lanes = drawn(day, *([f"t{i}" for i in np.flatnonzero(new == v)] for v in set(new)))

    def connections(vehicles):
        pairs = (pair for v in set(vehicles) for pair in pairwise(np.flatnonzero(vehicles == v)))
        return {(u, v) for u, v in pairs if not rules or 20 * (v - u) - 10 <= 45}

    for hidden, vehicles in (("plan", old), ("today", new)):
        runs = [lane.tasks for lane in lanes.lanes if lane.side != hidden]
        assert sorted(u for run in runs for u in run) == list(range(14))
        assert {pair for run in runs for pair in pairwise(run)} == connections(vehicles)
    marks = next(t for t in gantt(day, schedule, day.current).data if t.name == "new connection")
    assert set(marks.customdata) == {v for _, v in connections(new) - connections(old)}


def test_a_plans_figure_ends_with_its_tasks_in_order():
    day = tiny_day(task("A", 0, 30), task("B", 5, 20), task("C", 40, 50), pull_in_after=60)
    tasks = stovsp.schedule(day).figure().data[-1]
    assert (tasks.name, [each / 60_000 for each in tasks.x]) == ("tasks", [30, 15, 10])


def test_aircraft_fly_rotations_and_never_pull_out():
    rows = task("A", 400, 460, current_vehicle="N1"), task("B", 900, 960, current_vehicle="N1")
    day = tiny_day(*rows, clock="local", no_worse=True)
    figure = gantt(day, drawn(day, "AB")[0], day.current)
    assert figure.layout.meta["block"] == "rotation"
    assert [trace.name for trace in figure.data if "task" not in trace.name] == ["idle or layover"]


def test_an_aircraft_begins_where_it_spent_the_night_and_its_rotation_has_its_name():
    """N1 flies on with N2's flight, so N2 takes the one of N3's that leaves from its airport."""
    day = tiny_day(
        task("A", 400, 460, "P", "Q", current_vehicle="N1"),
        task("B", 500, 560, "Q", "P", current_vehicle="N2"),
        task("C", 600, 660, "P", "Q", current_vehicle="N2"),
        task("D", 400, 460, "R", "Q", current_vehicle="N3"),
        task("E", 520, 580, "Q", "R", current_vehicle="N3"),
        clock="local",
        no_worse=True,
    )
    schedule, lanes = drawn(day, "ABC", "D", "E")
    assert schedule.blocks == {"N1": ("A", "B", "C"), "N3": ("D",), "N2": ("E",)}
    assert all(lane.name == lane.vehicle for lane in lanes.lanes if lane.side != "today")
