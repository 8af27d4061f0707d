"""Tasks that also wait for another, in SimPy and in the recursion."""

import numpy as np
import pytest

from stovsp.api.schedules import as_schedule
from stovsp.problem.schedule import NONE, Schedule
from stovsp.simulation.metrics import ENGINES, run_schedule
from stovsp.simulation.waits import Waits
from tests.driving import bus_day, with_batteries
from tests.helpers import following_of, random_day, schedule_of, task, tiny_day


def random_waits(seed, scenarios):
    rng, (tasks, count) = np.random.default_rng(seed), scenarios.observed.shape
    after = np.array([rng.integers(max(v - 4, NONE), v) for v in range(tasks)])
    return Waits(np.where(rng.random(tasks) < 0.5, after, NONE), rng.uniform(0, 9, (tasks, count)))


def both(day, schedule, waits):
    return [run_schedule(day.graph, schedule, day.scenarios, e, waits=waits) for e in ENGINES]


def test_a_delay_passes_to_another_vehicle_and_back():
    rows = task("A", 0, 60), task("B", 70, 100), task("C", 102, 130), task("D", 135, 150)
    day = tiny_day(*rows, delays={"run_delay": {"A": [0, 12]}})
    # B waits 5 after A, and D waits 2 after C. A and D share one vehicle, and B and C the other.
    waits = Waits(np.array([NONE, 0, NONE, 2]), np.array([[0.0, 5, 0, 2]] * 2).T)
    for run in both(day, schedule_of("AD", "BC").on(day.tasks), waits):
        assert run.starts.T.tolist() == [[0, 70, 102, 135], [0, 77, 107, 137]]
        assert run.figures()["knock_on_minutes"] == (7 + 5 + 2) / 2


@pytest.mark.parametrize("seed", range(15))
def test_simpy_and_the_recursion_agree(seed):
    day = random_day(seed, tasks=12, scenarios=5, min_turn=seed % 3 * 4)
    vehicle = np.random.default_rng(seed).integers(3 + seed % 5, size=12)
    blocks = [np.flatnonzero(vehicle == v).tolist() for v in set(vehicle)]
    schedule = Schedule(day.tasks.ids, following_of(blocks))
    simpy, kernel = both(day, schedule, random_waits(seed, day.scenarios))
    np.testing.assert_allclose([simpy.starts, simpy.ends], [kernel.starts, kernel.ends], atol=1e-9)
    assert kernel.ends.sum() > run_schedule(day.graph, schedule, day.scenarios).ends.sum()


@pytest.mark.parametrize("seed", range(4))
def test_they_agree_where_vehicles_queue_to_charge(seed):
    day = with_batteries(bus_day(seed))
    calls = np.where((day.tasks.destination == "P") & (day.current.following != NONE), "P", "")
    frame = day.to_frame().assign(vehicle=day.tasks.current_vehicle, charge_at=calls)
    schedule = as_schedule(frame[["vehicle", "task_id", "charge_at"]], day)
    simpy, kernel = both(day, schedule, random_waits(seed, day.scenarios))
    np.testing.assert_allclose(simpy.ends, kernel.ends, atol=1e-6)
    np.testing.assert_allclose(simpy.lowest, kernel.lowest, atol=1e-6)
    assert kernel.ends.sum() > run_schedule(day.graph, schedule, day.scenarios).ends.sum()
