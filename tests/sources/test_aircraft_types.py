import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.studies.days import content_hash, named_days
from stovsp.study.studies.design import Study
from tests.helpers import run_cli, write_files
from tests.sources.test_history import MONTHLY, PLAIN, imported, replayed

FLIGHTS = """2024-09-13,ZZ,N1,1,SEA,PDX,0700,0700,0800,0850,0,0,
2024-09-13,ZZ,N1,2,PDX,SEA,0830,0900,0930,1000,0,0,
2024-09-13,ZZ,N2,3,GEG,PDX,0630,0630,0730,0730,0,0,
2024-09-13,ZZ,N2,4,PDX,GEG,1000,1000,1100,1100,0,0,
"""
# The second aircraft gets from Skye to Mull by a flight that is not in the table.
ISLANDS = """a,N1,Oban,Mull,7:00,8:00,8:20
b,N1,Mull,Oban,8:30,9:30,9:30
c,N2,Barra,Skye,6:00,6:30,6:30
d,N2,Mull,Barra,10:00,11:00,11:05
"""
ASSUMED = {"assume": ["mean=60% spread=10%"], "extra_vehicles": 0}


def types(**by_vehicle):
    return pd.DataFrame(by_vehicle.items(), columns=["Tail Number", "Type"])


def types_of(day):
    return dict(zip(day.tasks.current_vehicle, day.tasks.vehicle_type, strict=True))


@pytest.mark.parametrize(("second", "swaps"), [("jet", True), ("prop", False)])
def test_only_aircraft_of_one_type_trade_flights(second, swaps, tmp_path):
    out = tmp_path / "days"
    imported(tmp_path, MONTHLY + FLIGHTS, types=types(N1="jet", N2=second), out=out)
    day = stovsp.read_day(out, rules=ASSUMED)
    assert {(v.id, v.type, v.place) for v in day.vehicles} == {
        ("N1", "jet", "SEA"),
        ("N2", second, "GEG"),
    }
    flown_by = stovsp.schedule(day, policy="buffer").to_frame().set_index("task_id")["vehicle"]
    assert flown_by["ZZ1-SEA-PDX"] == "N1"
    assert flown_by["ZZ2-PDX-SEA"] == ("N2" if swaps else "N1")


def test_each_type_is_held_at_each_airport(tmp_path):
    """By place alone, the jet could begin at PDX and the other aircraft at SEA."""
    rows = """2024-09-13,ZZ,N1,1,SEA,PDX,0700,0700,0800,0800,0,0,
2024-09-13,ZZ,N2,2,PDX,SEA,0700,0700,0800,0800,0,0,
"""
    (day,) = imported(tmp_path, MONTHLY + rows, types=types(N1="jet", N2="prop")).days
    (limit,) = PreparedDay(day).quotas
    held = {name for name, most in zip(limit.quota.names, limit.quota.most, strict=True) if most}
    assert held == {"of type 'jet' at SEA", "of type 'prop' at PDX"}


def test_aircraft_of_no_known_type_stay_apart(tmp_path, caplog):
    rows = FLIGHTS + "2024-09-13,ZZ,,5,PDX,SEA,1200,1200,1300,1300,0,0,\n"
    (day,) = imported(tmp_path, MONTHLY + rows, types=types(N1="jet", N2="")).days
    assert types_of(day) == {"N1": "jet", "N2": "unknown N2", "": "unknown"}
    assert "lacks 1 vehicle(s)" in caplog.text and "1 task(s) have no vehicle id" in caplog.text
    assert not PreparedDay(day).breaches(day.current)


def test_carriers_do_not_share_a_type(tmp_path):
    rows = FLIGHTS.replace("ZZ,N2", "YY,N2")
    (day,) = imported(tmp_path, MONTHLY + rows, types=types(N1="jet", N2="jet")).days
    assert types_of(day) == {"N1": "ZZ jet", "N2": "YY jet"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "N1,jet\nN1,jet\nN1,prop\n",
            r"types.csv, row 4: vehicle 'N1' has the type 'jet' in row 2",
        ),
        (",jet\n", "row 2: vehicle '' is empty"),
        ("", "has a header but no vehicles"),
        ("N1,\n", r"none of the records' vehicles \(N1, N2\)"),
        ("1,jet\n", r"none of the records' vehicles \(N1, N2\)"),
    ],
)
def test_faulty_types(rows, message, tmp_path):
    write_files(tmp_path, types="vehicle,vehicle_type\n" + rows)
    with pytest.raises(InputError, match=message):
        imported(tmp_path, MONTHLY + FLIGHTS, types=tmp_path / "types.csv")


@pytest.mark.parametrize("table", [None, types(N1="jet", N2="prop")], ids=["alike", "typed"])
def test_a_plain_table_of_aircraft_on_one_clock(table, tmp_path):
    out = tmp_path / "days"
    imported(tmp_path, PLAIN + ISLANDS, aircraft=True, types=table, out=out)
    day = stovsp.read_day(out)
    rules = day.rules
    assert (rules.clock, rules.vehicle_cost, rules.on_time_minutes) == ("single", 0, 15)
    assert rules.start_vehicles == {"Oban": 1, "Barra": 1}
    assert day.stays_overnight and day.places.travel
    assert replayed(day) == {"a": 20, "b": 0, "c": 0, "d": 5}
    assert not PreparedDay(day).breaches(day.current)


def test_buses_take_types_and_keep_their_garage(tmp_path):
    (day,) = imported(tmp_path, PLAIN + ISLANDS, types=types(N1="40ft", N2="60ft")).days
    assert types_of(day) == {"N1": "40ft", "N2": "60ft"}
    assert not day.vehicles and not day.stays_overnight


def test_one_clock_across_time_zones_is_queried(tmp_path, caplog):
    rows = PLAIN + "a,N1,SEA,JFK,7:00,15:00,15:00\n"
    imported(tmp_path, rows, aircraft=True, rules={"clock": "single"})
    assert not caplog.text
    imported(tmp_path, rows, aircraft=True)
    assert "--clock local" in caplog.text


def test_the_command_says_who_may_fly_what(tmp_path):
    write_files(tmp_path, records=PLAIN + ISLANDS, types="vehicle,type\nN1,jet\nN2,jet\n")
    command = ["import", "history", tmp_path / "records.csv", "--aircraft", "--overwrite"]
    command += ["--out", tmp_path / "days"]
    assert "Any aircraft may fly any flight" in run_cli(*command).out
    typed = run_cli(*command, "--types", tmp_path / "types.csv", "--json").json
    assert typed["types"] == {"jet": 2}


def test_a_study_takes_types(tmp_path):
    write_files(tmp_path, records=PLAIN + ISLANDS, types="vehicle,type\nN1,jet\nN2,prop\n")
    days = {"history": "records.csv", "types": "types.csv", "aircraft": True}
    study = Study.parse({"days": days}, "study")
    (day,) = named_days(study, tmp_path, None)
    assert {vehicle.type for vehicle in day.vehicles} == {"jet", "prop"}
    before = content_hash(study, tmp_path)
    write_files(tmp_path, types="vehicle,type\nN1,jet\nN2,jet\n")
    assert content_hash(study, tmp_path) != before
