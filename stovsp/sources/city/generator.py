"""The benchmark city of Dalle, Baty, Bouvier and Parmentier (arXiv 2207.13513)."""

from typing import NamedTuple

import numpy as np

from stovsp.problem.day import Day
from stovsp.problem.places import Places
from stovsp.problem.rules import Rules
from stovsp.problem.scenarios import DELAYS, Kind, Scenarios, make_scenarios
from stovsp.problem.sizes import check_size
from stovsp.problem.timetable import make_timetable
from stovsp.sources.city.settings import City

HOURS = 24
_DECIMALS = 4  # so that a day is the same in memory and in its files


class _Layout(NamedTuple):
    """What a day's delays depend on. Each law is the μ and σ of some log-normal delays."""

    start: np.ndarray
    end: np.ndarray
    district: np.ndarray  # of each task's origin, and of its destination
    task_law: tuple[np.ndarray, np.ndarray]
    jam_law: tuple[np.ndarray, np.ndarray]


def generate_day(
    city: City, tasks: int, scenarios: int, outcomes: int, seed: int, number: int
) -> Day:
    """Day `number` of the series that `seed` and `tasks` name.

    Its timetable does not depend on the scenario counts, nor its two sets on each other.
    """
    check_size("generate", tasks, max(scenarios, outcomes))
    rng, planning, scoring, context = np.random.default_rng([seed, tasks, number]).spawn(4)
    points = rng.uniform(0, city.width, (2, tasks, 2)).round(_DECIMALS)
    start = np.sort(rng.uniform(*city.starts, tasks)).round(_DECIMALS)
    distance = np.linalg.norm(points[0] - points[1], axis=1)
    end = (start + rng.uniform(*city.stretch, tasks) * distance).round(_DECIMALS)
    task_law = rng.uniform(*city.task_mu, tasks), rng.uniform(*city.task_sigma, tasks)
    count = city.districts**2
    jam_law = rng.uniform(*city.district_mu, count), rng.uniform(*city.district_sigma, count)
    cell = np.minimum(points * city.districts // city.width, city.districts - 1).astype(int)
    layout = _Layout(start, end, cell[..., 0] * city.districts + cell[..., 1], task_law, jam_law)

    ids = [f"T{i + 1}" for i in range(tasks)]
    origin, destination = [f"{i}a" for i in ids], [f"{i}b" for i in ids]
    columns: dict[str, object] = {"task_id": ids, "start": start, "end": end}
    columns |= {"origin": origin, "destination": destination}
    rules: dict[str, object] = {"on_time_minutes": 60, "time_unit": "minutes"}
    factor = np.ones(tasks)
    if city.context_effect:
        rain = context.random() < 1 / 2
        crowded = context.random(tasks) < 1 / 3
        rules["context"] = {"weather": "rain" if rain else "dry"}
        columns["crowded"] = np.where(crowded, "yes", "no").tolist()
        factor = (1 + city.context_effect) ** (crowded.astype(int) + rain)
    timetable, order = make_timetable(columns)

    def draw(rng: np.random.Generator, n: int, by: np.ndarray, source: Kind) -> Scenarios | None:
        if not n:
            return None
        delays = _delays(city, layout, n, rng)
        scaled = [(by[:, None] * values).round(_DECIMALS)[order] for values in delays]
        return make_scenarios(source, **dict(zip(DELAYS, scaled, strict=True)))

    where = zip(
        origin + destination, ((x, y) for x, y in points.reshape(-1, 2).tolist()), strict=True
    )
    return Day(
        name=f"city-{tasks:04}-{number + 1:03}",
        tasks=timetable,
        rules=Rules.parse(rules, "generate"),
        places=Places(dict(where)),
        scenarios=draw(planning, scenarios, np.ones(tasks), Kind.PLANNING),
        outcomes=draw(scoring, outcomes, factor, Kind.OUTCOMES),
    )


def _delays(
    city: City, layout: _Layout, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    start, end, district, task_law, (mu, sigma) = layout
    jam = rng.lognormal(mu[:, None], sigma[:, None], (HOURS, len(mu), count))
    wide = rng.lognormal(city.wide_mu, city.wide_sigma, (HOURS, count))
    wide[0] *= city.wide_step
    for h in range(1, HOURS):
        jam[h] += city.jam_carry * jam[h - 1]
        wide[h] *= wide[h - 1] + city.wide_step

    def hour(minutes: np.ndarray) -> np.ndarray:
        return np.minimum(minutes // 60, HOURS - 1).astype(int)

    scenario = np.arange(count)
    origin, destination = district[0][:, None], district[1][:, None]
    late = rng.lognormal(task_law[0][:, None], task_law[1][:, None], (len(start), count))
    clock = start[:, None] + late
    clock += jam[hour(clock), origin, scenario]
    clock += (end - start)[:, None] + wide[hour(clock), scenario]
    clock += jam[hour(clock), destination, scenario]
    leave = jam[hour(clock), destination, scenario]
    leave += wide[hour(clock + leave), scenario]
    return late, clock - end[:, None] - late, leave, jam[hour(start)[:, None], origin, scenario]
