"""A vehicle's day stays whole, and a trip is one task, however the records spell them."""

import numpy as np
import pytest

import stovsp
from stovsp.simulation.metrics import run_schedule
from stovsp.sources.gtfs.modes import mode_named
from stovsp.sources.history import bridges, parts
from tests.helpers import blocks_of, run_cli
from tests.sources.test_history import PLAIN, imported, replayed

HEADER = (
    "service_date,trip_id_performed,trip_id_scheduled,vehicle_id,trip_start_stop_id,"
    "trip_end_stop_id,schedule_trip_start,schedule_trip_end,actual_trip_start,actual_trip_end,"
    "trip_type,schedule_relationship,route_type\n"
)
FLIGHTS = (
    "FL_DATE,MKT_UNIQUE_CARRIER,TAIL_NUM,MKT_CARRIER_FL_NUM,ORIGIN,DEST,CRS_DEP_TIME,DEP_DELAY,"
    "CRS_ARR_TIME,ARR_DELAY,DIVERTED,DIV_REACHED_DEST,DIV_ARR_DELAY\n"
)
LATE_INTO_B = "t1,bus7,A,B,8:00,8:30,8:00,8:50"


def tides(*rows, date="2026-03-16"):
    lines = (f"{date},p{i},{row}{',' * (10 - row.count(','))}\n" for i, row in enumerate(rows))
    return HEADER + "".join(lines)


def flights(*rows):
    return FLIGHTS + "".join(f"2026-03-16,{row}\n" for row in rows)


def own_delays(day):
    return dict(zip(day.tasks.ids, day.outcomes.run_delay[:, 0].tolist(), strict=True))


def fleet_and_knock_on(history):
    (summary,) = history.summary
    return summary["real_vehicles"], summary["modelled_vehicles"], summary["knock_on_minutes"]


@pytest.mark.parametrize(
    ("between", "kind"),
    [
        ([",bus7,B,C,8:30,8:40,8:50,9:00,Deadhead"], bridges.EMPTY_RUN),
        (
            [
                ",bus7,B,L,8:30,8:34,,,Deadhead To Layover",
                ",bus7,L,L,8:34,8:39,,,Layover",
                ",bus7,L,C,8:39,8:45,,,Deadhead From Layover",
            ],
            bridges.EMPTY_RUN,
        ),
        ([",bus7,B,G,8:30,8:35,,,Pullin", ",bus7,G,C,8:40,8:45,,,Pullout"], bridges.EMPTY_RUN),
        (["t8,bus7,B,C,8:32,8:42,,,,Canceled", "t9,bus8,B,C,7:00,7:10"], bridges.MISSING_TRIP),
        ([",bus7,B,C,,,8:50,9:00,,Added", "t9,bus8,B,C,7:00,7:10"], bridges.MISSING_TRIP),
    ],
    ids=["deadhead", "layover", "garage", "cancelled", "added"],
)
def test_delay_passes_over_ten_minutes_that_are_no_task(between, kind, tmp_path):
    history = imported(tmp_path, tides(LATE_INTO_B, *between, "t2,bus7,C,A,8:45,9:15,9:00,9:30"))
    (day,) = history.days
    assert ("t1", "t2") in blocks_of(day.current) and day.places.travel == {("B", "C"): 10}
    assert (fleet_and_knock_on(history)[2], own_delays(day)["t2"]) == (15, 0)
    assert (history.joins, history.splits) == ({kind: 1}, {})
    assert len(day.tasks) + history.tally.skipped.total() == history.tally.rows


@pytest.mark.parametrize(("start", "end", "knock_on"), [("8:35", "9:05", 15), ("8:45", "9:15", 5)])
def test_another_bay_gives_what_one_stop_would(start, end, knock_on, tmp_path):
    history = imported(tmp_path, tides(LATE_INTO_B, f"t2,bus7,B2,A,{start},{end},8:50,9:20"))
    assert fleet_and_knock_on(history) == (1, 1, knock_on)
    assert own_delays(history.days[0]) == {"t1": 20, "t2": 0}


def test_delay_passes_through_an_unobserved_trip(tmp_path):
    text = tides(LATE_INTO_B, "t2,bus7,B,A,8:35,9:05", "t3,bus7,A,B,9:10,9:40,9:20,9:50")
    history = imported(tmp_path, text)
    assert fleet_and_knock_on(history) == (1, 1, 15 + 10)
    assert own_delays(history.days[0])["t3"] == 0


def test_a_diverted_bus_that_got_there_keeps_its_trip(tmp_path):
    rows = "A,1,P,Q,8:00,8:30,8:50,yes\nB,1,Q,P,8:35,9:05,9:20,no\n"
    history = imported(tmp_path, PLAIN.replace("\n", ",diverted\n") + rows)
    assert fleet_and_knock_on(history) == (1, 1, 15)


def test_a_way_that_was_guessed_is_open_to_no_other_connection(tmp_path):
    rows = "t2,bus7,C,A,9:30,10:00", "t3,bus8,A,B,7:00,7:30", "t4,bus9,C,A,11:00,11:30"
    (day,) = imported(tmp_path, tides(LATE_INTO_B, *rows)).days
    assert [(u, v) for u, v, travel in day.to_networkx().edges(data="travel") if travel] == [
        ("t1", "t2")
    ]


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "second",
    [
        "t1,bus8,M,B,8:00,9:00,8:35,9:10",
        "t1,bus8,M,B,8:30,9:00,8:35,9:10",
        "t1,bus8,M,B,,,8:35,9:10,,Added",
        "t1,bus7,M,B,8:00,9:00,8:35,9:10",
    ],
    ids=["whole times", "own start", "no times", "same bus"],
)
def test_the_parts_of_a_trip_are_one_task(second, reverse, tmp_path):
    rows = ["t1,bus7,A,M,8:00,9:00,8:00,8:25", second]
    history = imported(tmp_path, tides(*(rows[::-1] if reverse else rows)))
    (day,) = history.days
    assert day.to_frame().values.tolist() == [["t1", 480, 540, "A", "B", second[3:7]]]
    assert (replayed(day), history.tally.skipped) == ({"t1": 10}, {parts.JOINED: 1})


@pytest.mark.parametrize(
    ("rows", "tasks", "delays"),
    [
        (["t,7,A,M,8:00,8:25,,8:26", "t,8,M,B,8:27,9:00,,9:10"], ["AB8"], [10]),
        (["t,8,M,A,8:00,9:00,,9:10", "t,9,A,M,8:00,9:00,,8:25", "u,5,A,B,9:00,9:30"],
         ["AA8", "AB5"], [10]),
        (["t,7,A,B,8:00,9:00,8:00,", "t,8,A,B,8:00,9:00,,9:10", "u,8,B,A,9:20,9:50"],
         ["AB8", "BA8"], [10]),
        (["t,7,A,B,8:00,9:00,8:00,8:25", "t,7,A,B,8:00,9:00,8:30,9:10"], ["AB7"], [10]),
        (["t,7,A,M,8:00,9:00,8:00,8:25", "t,8,M,B,8:00,9:00,8:30,"], ["AB8"], []),
        (["t,7,A,M,8:00,9:00,8:00,8:25", "t,7,M,B,8:00,9:00,,,,Canceled"], ["AM7"], []),
        (["t,7,A,B,8:00,9:00,,,,Canceled", "t,8,A,B,8:00,9:00,,9:10,,Added"], ["AB8"], [10]),
        (["t,7,A,B,8:00,9:00,,9:01", "t,8,A,B,8:00,9:00,,9:10,,Duplicated"],
         ["AB7", "AB8"], [1, 10]),
        (["t,7,A,B,8:00,9:00,,9:01", "t,8,A,B,8:00,9:00,,9:10,,Added"], ["AB7", "AB8"], [1, 10]),
        (["t,7,A,A,8:00,9:00,,9:01,,Unscheduled", "t,7,A,A,9:00,10:00,,10:02"],
         ["AA7", "AA7"], [1, 2]),
        ([",7,A,B,8:00,9:00,,9:01", ",8,A,B,8:00,9:00,,9:02"], ["AB7", "AB8"], [1, 2]),
    ],
    ids=[
        "own times", "loop", "whole places", "logged on again", "end not seen", "cut short",
        "replaced", "duplicated", "second bus", "frequency", "no id",
    ],
)  # fmt: skip
def test_which_rows_are_one_trip(rows, tasks, delays, tmp_path):
    (day,) = imported(tmp_path, tides(*rows)).days
    assert (day.tasks.origin + day.tasks.destination + day.tasks.current_vehicle).tolist() == tasks
    assert (list(replayed(day).values()) if day.outcomes else []) == delays


def test_a_trip_with_no_scheduled_time_is_counted(tmp_path):
    history = imported(tmp_path, tides(LATE_INTO_B, ",bus8,A,B,,,8:00,8:30,,Unscheduled"))
    assert history.tally.skipped == {"not in the timetable": 1}


def test_the_first_edition_of_tides_says_in_service_otherwise(tmp_path):
    text = tides(LATE_INTO_B + ",In passenger service", ",bus7,B,B,8:30,8:35,,,On a layover")
    history = imported(tmp_path, text.replace("trip_type", "in_service"))
    assert history.tally.skipped == {"not in service": 1}


@pytest.mark.parametrize(
    ("first", "vehicles"),
    [("Tram / Streetcar / Light rail", 2), ("0", 2), ("Rail Replacement Bus Service", 1), ("", 1)],
)
def test_each_mode_keeps_its_own_vehicles(first, vehicles, tmp_path):
    text = tides(f"t1,7,A,B,8:00,8:30,,,,,{first}", "t2,8,B,A,8:40,9:10,,,,,Bus")
    assert stovsp.schedule(imported(tmp_path, text).days[0]).schedule.vehicles == vehicles


def test_modes_are_named_as_in_a_feed():
    names = "Suburban Railway", "Urban Railway Service", "Aerial Tramway", "Trolleybus", "704"
    assert list(map(mode_named, names)) == ["rail", "metro", "lift", "trolleybus", "bus"]


@pytest.mark.parametrize(
    ("date", "night", "times", "length", "delay"),
    [
        ("2026-03-07", "2026-03-08T", "01:20 01:55 01:20 03:05", 35, 10),
        ("2026-03-07", "2026-03-08T", "01:45 03:15 01:45 03:15", 30, 0),
        ("2026-03-08", "", "01:20 01:55 01:20 03:05", 35, 10),
        ("2026-03-07", "", "23:50 01:55 23:50 03:05", 125, 10),
        ("2026-03-07", "", "25:45 26:15 25:45 26:20", 30, 5),
        ("2026-10-31", "2026-11-01T", "01:40 01:55 01:42 01:05", 15, 10),
        ("2026-10-31", "2026-11-01T", "01:40 01:10 01:42 01:12", 30, 2),
    ],
)
def test_local_times_while_clocks_change(date, night, times, length, delay, tmp_path):
    row = "t,7,A,B," + ",".join(night + time for time in times.split())
    (day,) = imported(tmp_path, tides(row, date=date), timezone="America/Chicago").days
    assert (day.tasks.length.tolist(), replayed(day)) == ([length], {"t": delay})


def test_a_date_saved_as_a_spreadsheet_s_serial(tmp_path):
    assert imported(tmp_path, tides(LATE_INTO_B, date="46083")).days[0].name == "2026-03-02"


@pytest.mark.parametrize(
    ("actual", "why"),
    [
        ("00:00,00:00", "midnight standing in for no reading"),
        ("6:00,2026-03-16", "midnight standing in for no reading"),
        (",1970-01-01T01:00", "days away from the timetable"),
        (",2:00", "hours before the timetable"),
        ("6:10,6:05", "arrived before it left"),
        ("6:10,6:10", "took no time"),
        ("6:00,late", "not a time"),
    ],
)
def test_a_time_that_cannot_be_believed_leaves_its_trip_unobserved(actual, why, tmp_path, caplog):
    history = imported(tmp_path, tides(f"a,7,A,B,6:00,6:19,{actual}", "b,7,B,A,23:30,23:55,,0:00"))
    assert (len(history.days[0].tasks), replayed(history.days[0])) == (2, {"b": 5})
    assert history.tally.doubted == {why: 1} and "row 2" in caplog.text


def test_a_diverted_flight_that_got_there_passes_its_delay_on(tmp_path):
    text = flights("ZZ,N1,2,PDX,SFO,0800,0,1000,,1,1,120", "ZZ,N1,3,SFO,SEA,1040,120,1240,120,0,,")
    history = imported(tmp_path, text, rules={"min_turn": 40})
    assert fleet_and_knock_on(history) == (1, 1, 120)
    assert history.days[0].rules.start_vehicles == {"PDX": 1}


def test_airlines_that_are_known_only_as_sellers_keep_their_aircraft(tmp_path):
    text = flights("YY,N1,1,SEA,PDX,0600,0,0700,0,0,,", "ZZ,N2,2,PDX,SEA,0800,0,0900,0,0,,")
    assert stovsp.schedule(imported(tmp_path, text).days[0]).schedule.vehicles == 2
    assert imported(tmp_path, text, carriers=["ZZ"]).days[0].tasks.ids.tolist() == ["ZZ2-PDX-SEA"]


def test_a_stand_in_for_a_tail_number_is_no_aircraft(tmp_path):
    rows = "ZZ,UNKNOW,1,SEA,PDX,0600,0,0700,60,0,,", "ZZ,UNKNOW,2,PDX,SEA,0730,60,0830,60,0,,"
    history = imported(tmp_path, flights(*rows))
    assert fleet_and_knock_on(history) == (0, 0, 0)
    assert list(own_delays(history.days[0]).values()) == [60, 60]


def test_only_the_airline_s_own_connection_may_take_a_ferry_flight(tmp_path):
    text = flights(
        "ZZ,N1,1,SEA,PDX,0600,0,0700,0,0,,",
        "ZZ,N2,2,SEA,PDX,0610,0,0710,0,0,,",
        "ZZ,N1,3,SFO,SEA,1200,0,1400,0,0,,",
        "ZZ,N3,4,SFO,SEA,1210,0,1410,0,0,,",
    )
    imported(tmp_path, text, out=tmp_path / "days")
    ((tail, head, minutes),) = stovsp.read_day(tmp_path / "days").to_networkx().edges(data="travel")
    assert (tail, head) == ("ZZ1-SEA-PDX", "ZZ3-SFO-SEA") and 80 < minutes < 110


def random_records(seed, luck):
    """The timetable and vehicles come from `seed`, and what happened from `luck`."""
    plan, chance, rows, due = (
        np.random.default_rng(seed),
        np.random.default_rng([seed, luck]),
        [],
        {},
    )

    def clock(minutes):
        return f"{minutes // 60}:{minutes % 60:02}"

    def actual(start, end):
        left = start + int(chance.exponential(20)) - 3
        times = left, left + end - start + int(chance.integers(-8, 15))
        odd = ("", "0:00", "soon", clock(start - 5))
        return times[1], [clock(t) if chance.random() < 0.8 else chance.choice(odd) for t in times]

    for bus in "abc":
        end, place = 400, "P"
        for leg in range(8):
            start, kind = end + plan.choice([-5, 0, 5, 20, 70]), plan.integers(7)
            origin = place if plan.random() < 0.7 else "R"
            end, place, trip = start + plan.choice([10, 45]), plan.choice(["P", "Q"]), f"{bus}{leg}"
            times = f"{clock(start)},{clock(end)}"
            if kind == 0:
                rows.append(f"{trip},d,{origin},M,{times},{clock(start - 3)},{clock(start + 2)}")
                origin = "M"
            arrived, cells = actual(start, end)
            due[trip] = arrived - end if cells[1] == clock(arrived) else None
            status = {1: "Deadhead,", 2: ",Canceled", 3: ",Added"}.get(kind, ",")
            rows.append(f"{trip},{bus},{origin},{place},{times},{','.join(cells)},{status}")
    return tides(*rows), due


@pytest.mark.parametrize("seed", range(10))
def test_actual_times_reach_the_outcomes_alone_and_replay_from_them(seed, tmp_path):
    files = []
    for luck in (0, 1):
        (text, due), out = random_records(seed, luck), tmp_path / str(luck)
        history = imported(tmp_path, text, rules={"min_turn": 4}, out=out)
        files.append({p.name: p.read_bytes() for p in out.glob("*/*") if p.stem != "outcomes"})
    assert files[0] == files[1]
    day, (real, modelled, _) = stovsp.read_day(out), fleet_and_knock_on(history)
    assert modelled == real + history.splits.total()
    assert len(day.tasks) + history.tally.skipped.total() == history.tally.rows
    found = {task: delay for task, delay in replayed(day).items() if due[task] is not None}
    assert len(found) > 5 and found == {task: due[task] for task in found}
    assert stovsp.evaluate(day, day.current).breaches == []
    for schedule in (day.current, stovsp.schedule(day).schedule):
        a, b = (
            run_schedule(day.graph, schedule, day.outcomes, e).ends for e in ("kernel", "simpy")
        )
        np.testing.assert_allclose(a, b)


def test_the_import_prints_why_a_vehicle_was_split(tmp_path):
    (tmp_path / "r.csv").write_text(tides(LATE_INTO_B, "t2,bus7,C,A,8:10,8:40"))
    command = ("import", "history", tmp_path / "r.csv", "--out", tmp_path / "days")
    assert "1 two tasks at once on the timetable" in run_cli(*command).out
    splits = run_cli(*command, "--json").json["splits"]
    assert splits == {"two tasks at once on the timetable": 1}
