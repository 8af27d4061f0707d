import pytest

from tests.helpers import HEADER, run_cli, write_files

TASKS = HEADER + "A,7:00,8:10,X,X\nB,8:00,8:30,X,X\nC,8:30,9:00,X,X\nD,8:45,9:30,Y,Y\n"


def test_the_summary_of_a_sound_day(tmp_path):
    # Only A and B can go on to C. Nothing reaches Y, so D takes a third vehicle.
    expected = {
        "tasks": 4,
        "places": 2,
        "connections": 2,
        "fewest_vehicles": 3,
        "most_tasks_at_once": 2,
        "peak_hour": "8:00",
        "peak_hour_starts": 3,
    }
    summary = run_cli("check", write_files(tmp_path, tasks=TASKS), "--json").json
    assert {key: summary[key] for key in expected} == expected
    assert "no faults" in run_cli("check", tmp_path).out


def test_the_fewest_vehicles_do_not_depend_on_prices(tmp_path):
    folder = write_files(tmp_path, tasks=TASKS, day="vehicle_cost = 0\nchange_cost = 9\n")
    assert run_cli("check", folder, "--idle-cost", 5, "--json").json["fewest_vehicles"] == 3


def test_all_faults_are_listed_at_once(tmp_path):
    write_files(
        tmp_path,
        tasks=HEADER + "A,8:00,7:00,X,X\nA,9:00,10:00,X,X\nB,soon,11:00,X,\n",
        day="vehicle_cost = -1\n",
        travel="from,to,minutes\nX,Y,far\n",
        places="place,x,y\nX,1,\n",
        delays="scenario,task_id,run_delay\n1,A,inf\n1,B,0\n1,Z,0\n",
        connections="from,to,rule\nA,B,maybe\n",
        vehicles="id\nV\nV\n",
    )
    result = run_cli("check", tmp_path)
    faults = (
        "tasks.csv, row 2: end",
        "tasks.csv, row 3: task_id",
        "tasks.csv, row 4: start",
        "tasks.csv, row 4: destination",
        "vehicle_cost",
        "travel.csv, row 2",
        "places.csv, row 2",
        "delays.csv, row 2",
        "delays.csv, row 4",
        "connections.csv, row 2",
        "vehicles.csv, row 3",
    )
    assert (result.code, [fault for fault in faults if fault not in result.err]) == (2, [])
    assert len(result.err.splitlines()) == len(faults)


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"day": "max_vehicles = 2\n"}, 3, "3"),
        ({"day": "assume = ['mean=lots']\n"}, 2, "mean"),
        ({"connections": "from,to,rule\nA,B,forced\n"}, 3, "A → B"),
    ],
)
def test_faults_that_lie_between_the_files(tmp_path, files, code, words):
    result = run_cli("check", write_files(tmp_path, tasks=TASKS, **files))
    assert (result.code, words in result.err) == (code, True), result.err


@pytest.mark.parametrize(("other", "places"), [("Cafe\u0301\u00a0Sud", 1), ("CAFÉ SUD", 2)])
def test_places_that_look_alike(tmp_path, other, places):
    write_files(tmp_path, tasks=f"{HEADER}A,7:00,8:00,Café Sud,{other}\n")
    result = run_cli("check", tmp_path, "--json")
    assert (result.json["places"], "differ only in case" in result.err) == (places, places == 2)
