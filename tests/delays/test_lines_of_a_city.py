"""What repeats on a frequent line, and what its neighbouring trips share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.delays.fitted import fit_delay_model
from stovsp.delays.source import Use
from stovsp.problem.scenarios import Kind, make_scenarios


def city(date, headway=10, prefix=""):
    rows = [
        (
            f"{prefix}{route}{ends}{start}",
            start,
            start + 30,
            route + ends[0],
            route + ends[1],
            route,
        )
        for route in "1234"
        for ends in ("AB", "BA")
        for start in range(360, 1080, headway)
    ]
    columns = ["task_id", "start", "end", "origin", "destination", "route"]
    rules = {"date": date, "time_unit": "minutes"}
    return stovsp.read_day(pd.DataFrame(rows, columns=columns), rules=rules)


def jam(day):
    """Route 1 loses 8 minutes on its way out, in one hour of the morning."""
    return 8.0 * ((day.tasks.origin == "1A") & (day.tasks.hour == 7))


def observed(day, own):
    return replace(day, outcomes=make_scenarios(Kind.OUTCOMES, run_delay=own[:, None]))


def test_a_jam_is_learned_by_direction_and_hour_though_the_ids_change():
    rng, days = np.random.default_rng(0), [city(f"2026-03-0{n}") for n in (2, 3, 4)]
    model = fit_delay_model([observed(d, jam(d) + rng.normal(0, 1, len(d.tasks))) for d in days])
    monday = city("2026-03-09", prefix="new")
    mean = model.draw(monday, 200, rng, Use.PLANNING).run_delay.mean(axis=1)
    assert mean[jam(monday) > 0].mean() > 5
    assert np.abs(mean[jam(monday) == 0]).max() < 2


def test_neighbouring_trips_share_as_much_luck_as_the_records_show():
    rng, days = np.random.default_rng(0), [city(f"2026-03-0{n}") for n in (2, 3, 4)]
    group = pd.factorize(days[0].tasks.origin + days[0].tasks.hour.astype(str))[0]
    luck = [rng.normal(0, 1, group.max() + 1)[group] + rng.normal(0, 1, len(group)) for _ in days]
    model = fit_delay_model(list(map(observed, days, luck)))
    shares = {each.by: each.share for each in model.shared}
    assert shares["line"] == pytest.approx(0.5, abs=0.12)


def test_a_line_that_runs_seldom_gets_no_hourly_effects():
    rng, days = np.random.default_rng(0), [city(f"2026-03-0{n}", 60) for n in (2, 3, 4)]
    model = fit_delay_model([observed(d, jam(d) + rng.normal(0, 1, len(d.tasks))) for d in days])
    assert "line_hour" not in model.mean.levels
    assert "task" in model.mean.levels
