"""Fixtures that several folders of tests share."""

import gc
import os
from pathlib import Path

import numpy as np
import pytest

import stovsp
from tests.helpers import HEADER, write_files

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
    """Five days of two aircraft that shuttle between Seattle and Boise, an hour ahead."""
    rng = np.random.default_rng(0)
    lines = [
        "FlightDate,Reporting_Airline,Tail_Number,Flight_Number_Reporting_Airline,"
        "Origin,Dest,CRSDepTime,CRSArrTime,ArrDelay"
    ]
    ahead = {"SEA": 0, "BOI": 60}
    for date, tail, leg in np.ndindex(5, 2, 6):
        origin, destination = ("BOI", "SEA") if leg % 2 else ("SEA", "BOI")
        start = 360 + 25 * tail + 130 * leg
        local = start + ahead[origin], start + 80 + ahead[destination]
        clocks = ",".join(f"{time // 60:02}{time % 60:02}" for time in local)
        flight, delay = f"ZZ,N{tail},{tail + 1}0{leg}", round(rng.exponential(15)) - 8
        lines.append(f"2024-09-0{date + 1},{flight},{origin},{destination},{clocks},{delay}")
    folder = write_files(tmp_path_factory.mktemp("history"), flights="\n".join(lines))
    return stovsp.import_history(folder / "flights.csv", rules={"min_turn": 35}).days


@pytest.fixture(scope="session")
def history_model(history_days):
    """Trained on the first three of `history_days`."""
    return stovsp.train(history_days[:3], budget=100)
