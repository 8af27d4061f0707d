"""What the pages show of garages and batteries, on a day worked by hand."""

from dataclasses import replace

import numpy as np
import pytest

import stovsp
from stovsp.problem.garages import Charger
from stovsp.problem.scenarios import no_delays
from stovsp.problem.schedule import assigned
from stovsp.report.day.charging import charge_line, charging_parts
from stovsp.report.day.gantt import gantt
from stovsp.simulation.metrics import run_schedule
from tests.helpers import write_files
from tests.studies import study_file

PLUG = "<b>Plug"
FILES = {
    "day": "battery_kwh = 100\nkwh_per_km = 1\nreserve_kwh = 10\n",
    "tasks": "task_id,start,end,origin,destination,km\na,8:00,9:00,A,A,40\nb,9:30,10:00,A,A,30\n"
    + "".join(f"n{i},8:{i + 10},9:50,A,A,5\n" for i in range(16)),
    "travel": "from,to,minutes,km\n"
    + "".join(
        f"A,{p},{m},{km}\n{p},A,{m},{km}\n"
        for p, m, km in (("Near", 2, 1), ("Far", 20, 10), (PLUG, 5, 3))
    ),
    "depots": "place\nNear\nFar\n",
    "chargers": f"place,kw,plugs\n{PLUG},60,2\n",
}


def charged_schedule(day):
    ids = day.tasks.ids
    ours = np.isin(ids, ["a", "b"])
    return assigned(
        ids, np.where(ours, "V", ids), depot=np.where(ours, "Far", "Near"),
        charge_at=np.where(ids == "a", PLUG, ""),
    )  # fmt: skip


@pytest.fixture
def planned(tmp_path):
    day = stovsp.read_day(write_files(tmp_path, **FILES))
    return day, charged_schedule(day)


def test_the_charge_and_the_load_are_those_worked_by_hand(planned):
    day, schedule = planned
    run = run_schedule(day.graph, schedule, no_delays(len(day.tasks)))
    line = [(time, kwh + 10) for time, kwh, _ in charge_line(run, schedule.runs[0])]
    times, kwh = zip(*line, strict=True)
    assert times == (460, 480, 540, 545, 565, 570, 570, 600, 620)
    assert kwh == (100, 90, 50, 47, 67, 64, 64, 34, 24)
    charge, chargers = charging_parts(day, run, None)
    assert charge.items[1].table[1][0] == ["V", "Far", "1", "24.0", "10:20"]
    assert [x and x[11:16] for x in charge.items[0].chart.data[-1].x[:2]] == ["09:05", "09:25"]
    assert chargers.items[0].table[1] == [[PLUG, "60", "2", "1", "1", "20"]]
    assert chargers.items[1].chart.data[0].y == (0, 1, 0)
    assert chargers.items[2].table[1] == [["V", PLUG, "9:05", "9:25", "20", "after a"]]
    uncharged = replace(schedule, charge_at=None)
    day = day.with_rules(battery_kwh=99)
    flat = run_schedule(day.graph, uncharged, no_delays(len(day.tasks)))
    assert "1 vehicle would fall below" in charging_parts(day, flat, None)[0].text[1]


def test_the_lowest_vehicle_comes_first_even_if_another_is_likelier_to_reach_its_reserve(planned):
    day, schedule = planned
    run = run_schedule(day.graph, schedule, no_delays(len(day.tasks)))
    lowest = run.lowest.copy()
    lowest[-1] = 0
    charge, _ = charging_parts(day, replace(run, lowest=lowest), None)
    assert [row[0] for row in charge.items[1].table[1][:2]] == ["V", "n15"]
    assert charge.items[0].chart.layout.yaxis.ticktext[0] == "V"


def test_the_chart_has_the_vehicles_own_garage_and_its_way_to_the_charger(planned):
    bars = {
        trace.name: sorted(
            (at[11:16], ms / 6e4)
            for at, ms, y in zip(trace.base, trace.x, trace.y, strict=True)
            if y == 0
        )
        for trace in gantt(*planned).data
    }
    assert bars["pull-out or pull-in"] == [("07:40", 20), ("10:00", 20)]
    assert bars["empty run"] == [("09:00", 5), ("09:25", 5)]
    assert bars["charging"] == [("09:05", 20)]


def electric_study(folder, battery_kwh, setting, values, rule=""):
    """One sweep of the day that is in `folder`."""
    text = (
        'policies = ["deterministic"]\ndays = { folders = "day" }\nsplit = { train = 0 }\n'
        f'sweep = {{ setting = "{setting}", values = {values} }}\n'
        f'[rules]\nbattery_kwh = {battery_kwh}\nkwh_per_km = 1\nassume = ["mean=5% spread=5%"]\n'
    )
    return stovsp.run_study(study_file(folder, text + rule), folder / "out")


def test_a_study_gives_the_buses_at_each_battery_and_marks_one_too_small(tmp_path):
    """Two trips of 40 km, with no time to charge between them."""
    tasks = "task_id,start,end,origin,destination,km\na,8:00,9:00,A,A,40\nb,9:00,10:00,A,A,40\n"
    write_files(tmp_path / "day", tasks=tasks)
    result = electric_study(tmp_path, 90, "battery_kwh", [30, 50, 90])
    lead, _, _, steps = result.summary["finding"][:4]
    assert lead == "With a battery of 90 kWh, the plan needs 1 vehicle, all electric."
    assert steps == (
        "With a battery of 30 kWh: no schedule. "
        "With a battery of 50 kWh: 2 vehicles, and no delay from charging."
    )
    page = result.report.read_text("utf-8")
    assert '<td>A battery of 30 kWh</td><td class="figure">no schedule</td>' in page
    assert "The vehicles that the plan needs" in page and "no vehicle can run task" in page


def test_a_plan_that_charging_makes_late_is_not_the_headline(tmp_path, caplog):
    """One bus needs all of its hour at the charger, so any delay of the first trip is passed on."""
    header = "task_id,start,end,origin,destination,km,current_vehicle\n"
    tasks = f"{header}a,8:00,9:00,A,A,60,1\nb,10:00,11:00,A,A,60,1\n"
    day = write_files(tmp_path / "day", tasks=tasks, chargers="place,kw\nA,60\n")
    lead, _, steps = electric_study(tmp_path, 60, "battery_kwh", [61, 120]).summary["finding"][:3]
    assert lead.startswith("The plan cannot keep its timetable") and "fewest_vehicles" in lead
    assert "61 kWh: the plan cannot keep its timetable" in steps and "120 kWh: 1 vehicle" in steps
    rules = {"battery_kwh": 60, "kwh_per_km": 1, "assume": ["mean=5% spread=5%"]}
    stovsp.schedule(day, rules=rules).save(tmp_path / "day.html")
    assert "cannot keep its timetable" in caplog.text
    assert '"verdict">The plan cannot keep' in (tmp_path / "day.html").read_text("utf-8")
    asked = electric_study(tmp_path, 60, "battery_kwh", [120], "fewest_vehicles = true")
    lead, _, figures, steps = asked.summary["finding"][:4]
    assert "needs 2 vehicles, all electric, to have no more knock-on than today" in lead
    assert "120 kWh, 1 plug" in figures and "120 kWh: 1 vehicle" in steps


def test_a_top_up_is_drawn_before_the_first_task(planned):
    day, schedule = planned
    day = replace(day, chargers=(*day.chargers, Charger("A", 60))).with_rules(top_up=True)
    schedule = replace(schedule, top_up_at=np.where(day.tasks.ids == "a", "A", ""))
    run = run_schedule(day.graph, schedule, no_delays(len(day.tasks)))
    line = [(time, kwh + 10) for time, kwh, _ in charge_line(run, schedule.runs[0])]
    assert line[:5] == [(450, 100), (470, 90), (480, 100), (480, 100), (540, 60)]
    assert charging_parts(day, run, None)[1].items[0].table[1][1][-3:] == ["1", "1", "10"]
    drawn = {trace.name: [at[11:16] for at in trace.base] for trace in gantt(day, schedule).data}
    assert drawn["charging"] == ["09:05", "07:50"] and "07:30" in drawn["pull-out or pull-in"]


def test_a_sweep_of_one_charger_starts_from_the_days_table(tmp_path):
    """The bus needs 30 kWh in its hour between trips, which 60 kW gives and 20 kW does not."""
    tasks = "task_id,start,end,origin,destination,km\na,8:00,9:00,A,A,40\nb,10:00,11:00,A,A,40\n"
    write_files(tmp_path / "day", tasks=tasks, chargers="place,kw\nA,60\n")
    result = electric_study(tmp_path, 50, "rules.charger_kw.A", [0, 20])
    lead, _, _, steps = result.summary["finding"][:4]
    assert lead == "The plan needs 1 vehicle, all electric."
    assert "With no charger at A: 2 vehicles" in steps and "With 20 kW at A: 2 vehicles" in steps
    assert "against the charger at A as in the day" in result.report.read_text("utf-8")


def test_garages_without_batteries_have_no_part_on_charging(tmp_path):
    write_files(tmp_path, **{name: FILES[name] for name in ("tasks", "travel", "depots")})
    day = stovsp.read_day(tmp_path)
    ids = day.tasks.ids
    run = run_schedule(
        day.graph, assigned(ids, np.where(ids == "b", "a", ids)), no_delays(len(ids))
    )
    assert charging_parts(day, run, None) == []
