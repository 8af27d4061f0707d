"""Distances, garages and chargers from a feed. On the equator 0.1° is 11.12 km."""

import math

import pytest

import stovsp
from tests.helpers import read_rows, run_cli
from tests.sources.gtfs.feeds import MONDAY, STOPS, TIMES, day_of, feed, zipped

TENTH = 11.1195
A, B, C = (0, 10), (0, 10.1), (0, 10.2)


def measured(tmp_path, stops, shape):
    points = [f"S,{lat},{lon},{5 * i},{7 * i}\n" for i, (lat, lon) in enumerate(shape)]
    texts = feed(
        trips="route_id,service_id,trip_id,shape_id\nR1,WK,t,S\n",
        stop_times=TIMES + "".join(f"t,8:{i}0:00,8:{i}0:00,{s},{i}\n" for i, s in enumerate(stops)),
        shapes="shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence,shape_dist_traveled\n"
        + "".join(reversed(points)),
    )
    found = stovsp.import_gtfs(zipped(tmp_path, texts), MONDAY)
    return found.days[0].tasks.numbers("km")[0] / TENTH, found.notes


@pytest.mark.parametrize(
    ("stops", "shape", "tenths"),
    [
        ("AB", [A, (0.1, 10), (0.1, 10.1), B], 3),
        ("BC", [A, A, (0, 10.3)], 1),  # a part of one long segment
        ("AA", [A, (0.1, 10), (0.1, 10.1), B, A], 4),
        ("ABA", [A, C, A], 4),
        ("AB", [A, C, A], 1),  # the first pass
        ("CB", [A, C, A], 1),  # the second
        ("ABC", [C, B, A], 2),  # that of the other direction
        ("AB", [A, C, B], 3),  # the shape's own end
        ("ACB", [A, C, A], 3),
    ],
)
def test_km_is_the_part_of_the_shape_between_the_stops(tmp_path, stops, shape, tenths):
    assert measured(tmp_path, stops, shape) == (pytest.approx(tenths, abs=1e-3), {})


@pytest.mark.parametrize("shape", [[], [(1, 10), (1, 10.2)], [A, B]])
def test_a_shape_that_does_not_fit_gives_way_to_the_stops(tmp_path, shape):
    tenths, notes = measured(tmp_path, "ABC", shape)
    assert tenths == pytest.approx(2 * 1.3, abs=1e-3)
    assert "km is from the stops" in "".join(notes)


def test_a_loop_with_nothing_to_measure_has_no_km(tmp_path):
    assert math.isnan(measured(tmp_path, "AA", [])[0])


MORE = "A2,Alder bay,0,10.0005,\nM1,Market,0,10.03,\nM2,Market,0,10.06,\nN,Nowhere,,,\n"


def files(tmp_path, **texts):
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text)
    paths = {name: tmp_path / f"{name}.csv" for name in texts}
    return zipped(tmp_path, feed(stops=STOPS + MORE)), paths


def test_one_command_makes_an_electric_season(tmp_path):
    path, paths = files(
        tmp_path,
        depots="Garage,Capacity,Latitude,Longitude\nYard,3,0.01,10\ncedar,,,\n",
        chargers="place,kw,plugs\nYard,50,\nAlder bay,300,1\nB,150,2\n",
        vehicle_types="vehicle_type,battery_kwh,kwh_per_km\ne,100,1.2\n",
        travel="from,to,minutes,km\ncedar,Alder bay,9,7\n",
    )
    options = [x for name, file in paths.items() for x in (f"--{name.replace('_', '-')}", file)]
    run_cli(
        "import", "gtfs", path, "--date", MONDAY, "--patterns", "--out", tmp_path / "d", *options
    )
    day = stovsp.read_day(tmp_path / "d" / MONDAY)
    assert [(d.place, d.vehicles) for d in day.depots] == [("Yard", 3), ("C", None)]
    chargers = [(c.place, c.kw, c.plugs) for c in day.chargers]
    assert chargers == [("Yard", 50, None), ("A", 300, 1), ("B", 150, 2)]
    assert (day.places.points["Yard"], day.places.points["C"]) == ((0.01, 10), C)
    assert (day.places.km, day.vehicle_types[0].battery_kwh) == ({("C", "A"): 7}, 100)
    assert {row["km"] for row in read_rows(tmp_path / "d" / MONDAY / "tasks.csv")} == {"14.455"}


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("Birk,50,,", "row 2: place 'Birk' is no stop's id or name.*Birch"),
        ("Market,50,,", "row 2: place 'Market' is the name of stops far apart.*M1, M2"),
        ("N,50,,", "row 2: place 'N' has no position"),
        ("Yard,50,1,", "row 2: place 'Yard' has half a position"),
        ("Yard,50,95,10", "row 2: lat '95' should be from -90 to 90"),
        ("A,50,1,10", "row 2: place 'A' .* lies elsewhere"),
        ("A,50,,\nA2,50,,", "row 3: place 'A2' is at one terminal with row 2"),
        ("Yard,50,10,0", "row 2: place 'Yard' is 1,5.. km from the nearest stop"),
        ("Yard,50,0,10\nB,50,,\nTotal,100,0,10", "row 4: place 'Total' looks like a row of sums"),
        ("A,-1,,", "row 2: kw '-1'"),
    ],
)
def test_a_place_that_is_in_doubt_is_named_with_its_row(tmp_path, rows, words):
    path, paths = files(tmp_path, chargers=f"place,kw,lat,lon\n{rows}\n")
    with pytest.raises(stovsp.InputError, match=f"chargers.csv, {words}"):
        day_of(path, **paths)
