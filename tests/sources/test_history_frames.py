"""History from a DataFrame, and the times in the frames of a day and a plan."""

import datetime

import pandas as pd
import pytest

import stovsp
from stovsp import InputError
from tests.sources.test_history import replayed

TIMES = ["start", "end", "actual_end"]
MIDNIGHT = pd.Timestamp("2026-03-16")


def evening():
    """One bus, whose second trip ends after midnight."""
    minutes = {"start": [1320, 1420], "end": [1350, 1450], "actual_end": [1356, None]}
    times = {name: MIDNIGHT + pd.to_timedelta(each, unit="m") for name, each in minutes.items()}
    places = {"origin": ["A", "B"], "destination": pd.Categorical(["B", "A"])}
    return pd.DataFrame({"date": MIDNIGHT, "task_id": [1, 2], "vehicle": 7.0, **places, **times})


def with_times(frame, change):
    return frame.assign(**{name: change(frame[name]) for name in TIMES})


LOCAL = with_times(evening(), lambda times: times.dt.tz_localize("America/Chicago"))
UTC = with_times(LOCAL, lambda times: times.dt.tz_convert("UTC"))
FRAMES = {
    "datetime": (evening(), None),
    "date and time": (
        with_times(evening(), lambda times: times.dt.time).assign(date=datetime.date(2026, 3, 16)),
        None,
    ),
    "timedelta": (with_times(evening(), lambda times: times - MIDNIGHT), None),
    "nullable, by date": (evening().convert_dtypes().set_index("date"), None),
    "in a zone": (LOCAL, None),
    "in UTC": (UTC, "America/Chicago"),
    "in UTC, with no date": (UTC.drop(columns="date"), "America/Chicago"),
    "in parts": ([evening()[:1], LOCAL[1:]], None),
}


@pytest.mark.parametrize("form", FRAMES)
def test_history_from_a_frame(form):
    frame, zone = FRAMES[form]
    (day,) = stovsp.import_history(frame, timezone=zone).days
    assert (day.name, day.tasks.start.tolist()) == ("2026-03-16", [1320, 1420])
    assert day.tasks.end.tolist() == [1350, 1450] and replayed(day) == {"1": 6}
    assert set(day.tasks.current_vehicle) == {"7"}


def test_flights_in_utc_are_put_on_their_airports_clocks():
    flights = UTC.drop(columns="date").assign(origin=["ORD", "DEN"], destination=["DEN", "ORD"])
    (day,) = stovsp.import_history(flights, rules={"clock": "local"}).days
    assert day.name == "2026-03-16" and replayed(day) == {"1": 6}
    assert day.to_frame("clock")[["start", "end"]].to_numpy().tolist() == [
        ["22:00", "21:30"],
        ["22:40", "24:10"],
    ]


def test_a_frame_is_named_in_messages():
    with pytest.raises(InputError, match=r"the history frame, row 1: no column vehicle"):
        stovsp.import_history(evening().drop(columns="vehicle"))
    with pytest.raises(InputError, match=r"^the history frame: no usable row"):
        stovsp.import_history(evening()[:0])


def test_a_day_and_its_plan_give_times_in_one_form():
    (day,) = stovsp.import_history(evening()).days
    plan = stovsp.schedule(day, policy="current")
    assert (day.to_frame()["end"][1], plan.to_frame()["end"][1]) == (1450, "24:10")
    forms = {"minutes": 1450, "clock": "24:10", "timedelta": pd.Timedelta(minutes=1450)}
    for form, end in forms.items():
        assert day.to_frame(times=form)["end"][1] == plan.to_frame(times=form)["end"][1] == end
        read = stovsp.read_day(day.to_frame(times=form), rules={"time_unit": "minutes"})
        assert read.tasks.end.tolist() == [1350, 1450]
    with pytest.raises(InputError, match="'hours': should be"):
        plan.to_frame(times="hours")
