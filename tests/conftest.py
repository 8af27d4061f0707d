"""Fixtures that several folders of tests share."""

import gc
import os
from pathlib import Path

import pytest

import stovsp
from tests.helpers import HEADER, shuttle_flights, write_files

# numba and pytest hold millions of objects, and each full collection walks them all.
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data, which is not part of the repository."""
    if not (folder := os.environ.get("STOVSP_REAL_DATA")):
        pytest.skip("set STOVSP_REAL_DATA to a folder with flights/, bus/ and gtfs/")
    return Path(folder)


@pytest.fixture
def example_folder(tmp_path):
    """`helpers.worked_example` as files."""
    return write_files(
        tmp_path / "example",
        tasks=HEADER + "A,1:00,2:00,P,Q\nB,2:10,2:40,R,S\n",
        travel="from,to,minutes\nQ,R,4\n",
        delays="scenario,task_id,run_delay\n1,A,12\n1,B,3\n",
    )


@pytest.fixture(scope="session")
def city_days():
    return stovsp.generate([15, 25], days=2, scenarios=20, outcomes=30, seed=1)


@pytest.fixture(scope="session")
def city_model(city_days):
    return stovsp.train(city_days, budget=200)


@pytest.fixture(scope="session")
def history_days(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("history"), flights=shuttle_flights())
    return stovsp.import_history(folder / "flights.csv", rules={"min_turn": 35}).days


@pytest.fixture(scope="session")
def history_model(history_days):
    """Trained on the first three of `history_days`."""
    return stovsp.train(history_days[:3], budget=100)
