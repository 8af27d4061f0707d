"""Files of format 1. They are never edited or remade: every release must open them as they are."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.delays.source import Use
from stovsp.sources.files.day_writer import write_days
from stovsp.sources.files.schedule_files import advised_minutes, read_schedule
from stovsp.sources.files.table import Reading

FROZEN = Path(__file__).parent / "fixtures" / "format-1"
# Three vehicles at 500. Empty minutes: six depot runs of 5, then 4 from Q to R, and 12.53
# from R to P. A is 12 late. B is ready at 8:12 + 1 + 4, so it starts 7 late and ends 10 late.
COST = 1500 + (30 + 4 + (6**2 + 11**2) ** 0.5) + 3 * (12 + 10)


def test_the_day_and_the_schedule():
    day = stovsp.read_day(FROZEN / "day")
    result = stovsp.evaluate(day, FROZEN / "schedule.csv")
    assert result.figures["cost"] == pytest.approx(COST)
    assert (result.unobserved, result.breaches) == (1, [])
    assert set(day.to_networkx().edges) == {("A", "B"), ("A", "=D"), ("B", "=D"), ("C", "=D")}
    assert day.to_frame()["note"].tolist()[0] == "first"
    assert (len(day.scenarios), len(day.vehicles), day.rules.context) == (2, 4, {"weather": "rain"})


def test_the_model_opens_whole_and_prices_as_it_did():
    model = stovsp.read_model(FROZEN / "model.json")
    stored = json.loads((FROZEN / "model.json").read_text("utf-8"))
    assert model.model_dump(mode="json", exclude_unset=True) | {"format": 1} == stored
    expected = json.loads((FROZEN / "prices.json").read_text("utf-8"))
    day = stovsp.read_day(FROZEN / "day", rules={"clock": "single"})
    assert stovsp.explain(day, "A", model).by_feature == pytest.approx(
        expected["by_feature"], rel=1e-4
    )
    flights = stovsp.read_day(FROZEN / "timetable.csv", model=model)
    assert model.delay_model.moments(flights)[0] == pytest.approx(expected["mean_delay"])
    assert not stovsp.evaluate(flights, stovsp.schedule(flights, model), model).breaches


def test_the_study(tmp_path):
    results = stovsp.run_study(FROZEN / "study.toml", tmp_path).results
    current = results.query("policy == 'current'")["cost"].tolist()
    assert current == pytest.approx([COST, COST - 3 * 22, COST])


EXTENDED = FROZEN.with_name("format-1-extended")


def test_a_day_and_a_schedule_with_blocks_shifts_garages_and_charging(tmp_path):
    day = stovsp.read_day(EXTENDED / "day")
    # Two vehicles are paid for 193 and 40 minutes, and B moves by 3. A ends 55 late with 38 kWh
    # above the reserve, and needs 62, so B leaves at 10:19, 16 late, and gets home on the reserve.
    cost = 2000 + (193 + 40) + 3 + 2 * (55 + 16) + 50
    (written,) = write_days([day], tmp_path, overwrite=False)
    for each in (day, stovsp.read_day(written)):
        result = stovsp.evaluate(each, EXTENDED / "schedule.csv")
        assert (result.figures["cost"], result.breaches) == (pytest.approx(cost), [])
        assert (each.transfers[0].spare, each.leeway.later.tolist()) == (5, [0, 3, 3])


def test_a_model_that_knows_bad_days_opens_whole_and_draws_as_it_did():
    model = stovsp.read_model(EXTENDED / "model.json")
    stored = json.loads((EXTENDED / "model.json").read_text("utf-8"))
    assert model.model_dump(mode="json", exclude_unset=True) | {"format": 1} == stored
    day = stovsp.read_day(FROZEN / "timetable.csv", model=model)
    drawn = model.delay_model.draw(day, 4, np.random.default_rng(0), Use.SCORING).run_delay
    expected = json.loads((EXTENDED / "draws.json").read_text("utf-8"))
    assert drawn == pytest.approx(np.array(expected), abs=1e-5)


def test_a_day_with_gate_delays_and_a_model_with_dispatchers(tmp_path):
    folder = FROZEN.with_name("format-1-dispatch")
    model, day = stovsp.read_model(folder / "model.json"), stovsp.read_day(folder / "day")
    stored = json.loads((folder / "model.json").read_text("utf-8"))
    assert model.model_dump(mode="json", exclude_unset=True) | {"format": 1} == stored
    (written,) = write_days([day], tmp_path, overwrite=False)
    for each in (day, stovsp.read_day(written)):
        # A is seen to leave 40 late, so the two vehicles swap, and only A's own delay is left.
        found = stovsp.evaluate(each, each.current, model, operations={"dispatch": "learned"})
        assert found.figures["cost"] == pytest.approx(2000 + 2 * 40 + 2 * 20)


REPLANNED = FROZEN.with_name("format-1-replanned")


def test_a_schedule_that_drops_tasks_and_lets_others_leave_late(tmp_path):
    day = stovsp.read_day(REPLANNED / "day")
    # A ends 4 late, at 8:34. With turns of 5, B leaves 14 late and C 17 late, so only A, B and F
    # are on time. Dropping D costs its own 150, and dropping E the default of 1,000.
    cost = 2000 + 2 * (4 + 14 + 17) + 150 + 1000
    expected = {"cost": cost, "cost_per_task": cost / 6, "cancellations": 2, "on_time_share": 0.5}
    (written,) = write_days([day], tmp_path, overwrite=False)
    for each in (day, stovsp.read_day(written)):
        result = stovsp.evaluate(each, REPLANNED / "schedule.csv")
        assert {name: result.figures[name] for name in expected} == pytest.approx(expected)
        assert result.breaches == []


def test_history_with_planned_blocks():
    day = stovsp.read_day(FROZEN.with_name("format-1-planned"))
    # x1 ends 20 late. As planned x2 waits 15 and x3 then 10; as run, the other bus took both.
    for policy, waited in (("planned", 25), ("current", 0)):
        result = stovsp.evaluate(day, stovsp.schedule(day, policy=policy))
        assert result.figures["knock_on_minutes"] == waited


PRACTICES = FROZEN.with_name("format-1-practices")


def test_a_day_with_practices_berths_used_blocks_and_several_types(tmp_path):
    day = stovsp.read_day(PRACTICES / "day")
    (written,) = write_days([day], tmp_path, overwrite=False)
    for each in (day, stovsp.read_day(written)):
        assert each.rules.given() == day.rules.given() and "breaks" not in each.rules.kept
        assert (each.used_blocks, each.places.berths) == (("103", "105"), {"Hub": 2})
        # Three vehicles, and A ends 20 late. D leaves 30 minutes after A, and inherits nothing.
        result = stovsp.evaluate(each, PRACTICES / "schedule.csv")
        assert (result.figures["cost"], result.breaches) == (3000 + 2 * 20, [])
        assert stovsp.schedule(each).schedule == read_schedule(
            PRACTICES / "schedule.csv", Reading(), each
        )
        # A bus for each trip makes too many buses, and too many short blocks.
        apart = pd.DataFrame({"task_id": list("ABCDE"), "vehicle": list("12345")})
        broken = {breach.rule for breach in stovsp.evaluate(each, apart).breaches}
        assert {"limit", "type_vehicles", "no_worse"} <= broken


def test_advised_running_times():
    folder = FROZEN.with_name("format-1-advised")
    # Each trip takes 8 minutes more than was published, and t1 has since been given 6 of them.
    result = stovsp.evaluate(folder / "day", folder / "schedule.csv")
    assert result.figures["delay_minutes"] == pytest.approx(2 + 8)
    assert advised_minutes(folder / "schedule.csv", Reading()) == {"t1": 36}


def test_prices_in_money(tmp_path):
    folder = FROZEN.with_name("format-1-currency")
    day, model = stovsp.read_day(folder / "day"), stovsp.read_model(folder / "model.json")
    (written,) = write_days([day], tmp_path, overwrite=False)
    assert stovsp.compare([written], policies=["deterministic"]).notes[0] == (
        "Cost is counted in €: 320 for each vehicle, 2 for each minute that a trip ends late and "
        "45.5 for each paid hour. These are stovsp's defaults, and not your prices: delay_cost."
    )
    (written / "day.toml").unlink()  # so the model hands on its prices, and their currency
    assert stovsp.read_day(written, model=model).rules.currency == "€"
    page = stovsp.run_study(folder / "study.toml", tmp_path / "out").report.read_text("utf-8")
    assert "<dt>cost per task, CHF</dt>" in page and "1.5 for each minute" in page


def test_stands_at_the_end_stops():
    # t1 stands until 8:36. By then t2 has left, and t3 has just come to its stop.
    day = stovsp.read_day(FROZEN.with_name("format-1-stands") / "day")
    assert list(day.to_networkx().edges) == [("t1", "t3")]


def test_the_operators_name(tmp_path):
    plan = stovsp.schedule(FROZEN.with_name("format-1-operator") / "day")
    plan.save(tmp_path / "page.html")
    assert "Schedule for Šiauliai Buses, 2026-03-16" in (tmp_path / "page.html").read_text("utf-8")
