import pytest

from stovsp import InputError
from stovsp.delays.stress import Stress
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
