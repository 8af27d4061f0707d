from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from stovsp.policy import instance as instances
from stovsp.policy.instance import make_instance
from tests.helpers import all_schedules, following_of, random_day, task, tiny_day


def instance_of(day):
    return make_instance(day, day.scenarios, 10.0)


def enumerated(instance, schedules, costs):
    """The least distance from the costs to a plane on which the best schedule ties another."""
    links, rows = instance.links, []
    for blocks in schedules:
        following, tasks = following_of(blocks), np.arange(len(instance.day.tasks))
        ends = [np.isin(tasks, [block[side] for block in blocks]) for side in (0, -1)]
        rows.append(np.concatenate([*ends, following[links.tail] == links.head]))
    rows = np.array(rows, dtype=float)
    steps = rows - rows[(rows @ costs).argmin()]
    return min((s @ costs / np.linalg.norm(s) for s in steps if s.any()), default=np.inf)


@pytest.mark.parametrize(
    "limit", ["none", "max_vehicles", "start_vehicles", "type_vehicles", "all"]
)
@pytest.mark.parametrize("seed", range(16))
def test_radius_equals_enumeration(seed, limit):
    day = random_day(seed, tasks=4 + seed % 4, types=("a", "b") if seed % 3 else ("a",), span=300)
    tasks, rng, schedules = day.tasks, np.random.default_rng(seed), all_schedules(day)

    def use(blocks):
        firsts = [block[0] for block in blocks]
        return {
            "max_vehicles": Counter(all=len(blocks)),
            "start_vehicles": Counter(tasks.origin[firsts]),
            "type_vehicles": Counter(tasks.vehicle_type[firsts]),
        }

    # The limits are what one of the schedules uses, so that they can be met and often bind.
    most = use(schedules[rng.integers(len(schedules))])
    most = {name: counts for name, counts in most.items() if limit in (name, "all")}
    allowed = [s for s in schedules if all(use(s)[name] <= most[name] for name in most)]
    rules = {name: c["all"] if name == "max_vehicles" else dict(c) for name, c in most.items()}
    instance = instance_of(day.with_rules(vehicle_cost=1, **rules))
    learned = rng.normal(0, 3, len(instance.base))
    expected = enumerated(instance, allowed, instance.known + learned)
    assert instance.radius(instance.base + learned) == pytest.approx(expected, abs=1e-6)


@pytest.fixture
def swappable():
    rows = task("A", 0, 10), task("B", 3, 17), task("C", 30, 40), task("D", 41, 50)
    day = tiny_day(*rows, delays={"run_delay": {"A": 1}}, forbidden=[("C", "D")])
    return instance_of(day)


@pytest.mark.parametrize("rate", [0, 0.37, 1 / 3])
def test_idle_time_alone_ties(swappable, rate):
    # A→C and B→D idle for 20 + 24 minutes, and A→D and B→C for 31 + 13.
    learned = np.concatenate([np.zeros(8), rate * swappable.links.idle])
    assert swappable.radius(swappable.base + learned) == 0


def test_a_price_on_one_pair_breaks_the_tie(swappable):
    learned = np.concatenate([np.zeros(8), [3, 0, 0, 0]])
    assert swappable.radius(swappable.base + learned) == pytest.approx(3 / np.sqrt(4))


def test_a_forced_connection_is_no_rival():
    day = tiny_day(task("A", 0, 10), task("B", 20, 30), delays={"run_delay": {"A": 1}})
    free, forced = instance_of(day), instance_of(replace(day, forced=(("A", "B"),)))
    assert free.radius(free.base) == pytest.approx(1000 / np.sqrt(3))
    assert forced.radius(forced.base) == np.inf


def test_a_large_day_is_not_computed(swappable, monkeypatch):
    monkeypatch.setattr(instances, "MOST_WORK", 10)
    assert swappable.radius(swappable.base) is None
