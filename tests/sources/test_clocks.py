import pytest

import stovsp
from stovsp import InputError
from tests.helpers import HEADER, write_files


def local_day(folder, rows, date="2024-09-01", **files):
    settings = f'clock = "local"\ndate = {date}'
    return stovsp.read_day(write_files(folder, tasks=HEADER + rows, day=settings, **files))


@pytest.mark.parametrize(
    ("row", "date", "minutes"),
    [
        ("8:00,16:30,LAX,JFK", "2024-09-01", 330),
        ("8:00,7:55,ATL,BHM", "2024-09-01", 55),
        ("22:00,30:30,LAX,JFK", "2024-09-01", 330),
        ("8:00,9:30,LAX,PHX", "2024-07-01", 90),  # Arizona keeps no summer time
        ("8:00,9:30,LAX,PHX", "2024-12-01", 30),
        ("0:30,3:30,LAX,SEA", "2026-11-01", 240),  # the clocks go back
        ("0:30,3:30,LAX,SEA", "2026-03-08", 120),
    ],
)
def test_true_length_and_local_output(row, date, minutes, tmp_path):
    day = local_day(tmp_path, f"A,{row}\n", date)
    assert day.tasks.length.tolist() == [minutes]
    assert stovsp.schedule(day).to_frame().loc[0, ["start", "end"]].tolist() == row.split(",")[:2]


def test_idle_time_and_hours_across_zones(tmp_path):
    day = local_day(tmp_path, "A,8:00,11:00,JFK,LAX\nB,11:45,20:00,LAX,JFK\n")
    assert day.to_networkx().edges["A", "B"]["idle"] == 45
    assert day.tasks.hour.tolist() == [8, 11]


def test_other_places_need_a_time_zone(tmp_path):
    with pytest.raises(InputError, match=r"row 2.*Lisboa.*timezone"):
        local_day(tmp_path, "A,8:00,10:00,Lisboa,MAD\n")
    places = "place,timezone\nLisboa,Europe/Lisbon\n"
    assert local_day(tmp_path, "A,8:00,10:00,Lisboa,MAD\n", places=places).tasks.length == [60]


def test_local_times_need_a_date(example_folder):
    with pytest.raises(InputError, match="--date"):
        stovsp.read_day(example_folder, rules={"clock": "local"})
