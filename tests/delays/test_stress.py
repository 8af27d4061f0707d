import pytest

from stovsp import InputError
from stovsp.delays.assumed import certain_minutes
from stovsp.delays.stress import Stress
from stovsp.study.studies.design import Study, cells
from tests.helpers import task, tiny_day


def stressed(**stress):
    """A takes 100 minutes and runs 4 over. B takes 50 and runs 2 over."""
    rows = task("A", 480, 580, "P", "Q", route="1"), task("B", 1020, 1070, "Q", "R", route="2")
    day = tiny_day(*rows, delays={"run_delay": {"A": 4, "B": 2}})
    return Stress(**stress).apply(day, day.scenarios).run_delay.ravel().tolist()


@pytest.mark.parametrize(
    ("stress", "delays"),
    [
        ({}, [4, 2]),
        ({"scale": 2}, [8, 4]),
        ({"slow": 0.1}, [14, 7]),
        ({"minutes": 5, "route": "2"}, [4, 7]),
        ({"minutes": 5, "hours": (7, 9)}, [9, 2]),
        ({"slow": "10%", "hours": "15:30-18"}, [4, 7]),
        ({"minutes": 5, "place": "Q"}, [9, 7]),
        ({"minutes": 5, "place": "Q", "route": "1"}, [9, 2]),
    ],
)
def test_a_stress_reaches_only_the_tasks_that_it_names(stress, delays):
    assert stressed(**stress) == delays


@pytest.mark.parametrize("key", ["route", "place"])
def test_a_name_that_no_task_has_is_refused(key):
    with pytest.raises(InputError, match="'Z'"):
        stressed(minutes=5, **{key: "Z"})


@pytest.mark.parametrize(
    ("line", "added"),
    [
        ("route=r1 hours=7-9 minutes=10", [10, 0]),
        ("route=12 minutes=2,5", [2.5, 0]),
        ("place=Q slow=10%", [10, 5]),
        ('place="Main St" slow=0.1 minutes=1', [0, 6]),
        ("hours=9-17 minutes=10", [0, 0]),
    ],
)
def test_a_line_means_the_same_as_a_stress_and_as_an_assumption(line, added):
    day = tiny_day(
        task("A", 480, 580, "P", "Q", route="r1", route_name="12", destination_name="Quay"),
        task("B", 1020, 1070, "Q", "R", route="r2", route_name="r1", destination_name="Main St"),
        assume=[line],
    )
    assert Stress.from_line(line).added_minutes(day).tolist() == added
    assert certain_minutes(day).tolist() == added


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mean=5%", "belongs in assume"),
        ("slow=10", "should be a share"),
        ("minutes=10%", "minutes = '10%'"),
        ("hours=7 minutes=5", "should be a span"),
        ("plaec=Q", "did you mean 'place'"),
        ("10", "should be pairs"),
    ],
)
def test_a_bad_line_is_refused(line, message):
    with pytest.raises(InputError, match=f"stress.*{message}"):
        Stress.from_line(line)
    with pytest.raises(InputError, match=f"stress.*{message}"):
        Study.parse({"days": {"tasks": 5}, "stress": line}, "study")


def test_a_study_takes_lines():
    sweep = {"setting": "stress", "values": ["minutes=5"]}
    study = Study.parse({"days": {"tasks": 5}, "stress": "hours=7-9", "sweep": sweep}, "study")
    assert cells(study, "study")[1].study.stress == Stress(hours=(7, 9), minutes=5)
