"""Running times within today's vehicles and hours: by hand, by enumeration, and by their limits."""

import datetime
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.delays.source import Use
from stovsp.policy.prepare import draw
from stovsp.problem.places import Places
from stovsp.problem.stretch import stretched
from stovsp.problem.transfers import Transfer
from stovsp.study.runtimes.fitting import best_changes
from stovsp.study.runtimes.forecast import Window
from stovsp.study.runtimes.room import Total
from stovsp.study.runtimes.trial import arrivals, route_groups
from tests.helpers import run_cli, task, tiny_day
from tests.study.test_runtimes import recorded


def history(rows, ran, days=12, **rules):
    return [recorded(n, rows, ran, **{"pull_in_after": 60} | rules) for n in range(days)]


def block(*spans):
    """One bus, on a route for each trip, so that each has records of its own."""
    return [
        task(f"t{i}", start, end, route=f"r{i}", current_vehicle="bus")
        for i, (start, end) in enumerate(spans)
    ]


def changes(days, **options):
    return list(stovsp.runtimes(days, **options).trips["change"])


def test_a_late_trip_takes_layover_and_an_early_one_gives_it():
    rows = block((480, 510), (539, 569), (598, 628), (640, 670))
    found = stovsp.runtimes(history(rows, [42, 18, 30, 30]))
    first, second, *rest = found.trips["change"]
    assert 7 <= first <= 12
    assert -12 <= second <= -7
    assert rest == [0, 0]
    assert list(found.trips["advised_layover"][:3]) == [29 - first, 29 - second, 12]
    means = found.to_dict()["advised"]["check"]["means"]
    assert [means["today"][name] for name in ("on_time", "late", "early")] == [0.5, 0.25, 0.25]
    assert (means["advised"]["on_time"], means["flat"]["on_time"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("layover", "rules", "most"),
    [
        (4, {}, 4),
        (4, {"min_turn": 1}, 3),
        (8, {}, 3),
        (19, {}, 4),
        (33, {}, 3),
        (48, {}, 3),
        (64, {}, 3),  # or the gap would no longer end the block
        (8, {"drop_practice": ["breaks"]}, 8),
        (4, {"round_trip_recovery": 8}, 3),
    ],
)
def test_what_a_layover_can_spare(layover, rules, most):
    rows = block((480, 510), (510 + layover, 600), (610, 700))
    ran = [40, 90 - layover, 90]
    assert changes(history(rows, ran, allow={"paid_hours": "1"}, **rules)) == [most, 0, 0]


def test_a_block_ends_later_only_if_another_ends_sooner_or_hours_are_allowed():
    rows = [
        task(name, 480, end, route=name, current_vehicle=name)
        for name, end in (("a", 510), ("b", 520), ("c", 560))
    ]
    assert changes(history(rows, [38, 40, 80])) == [0, 0, 0]
    late, early, _ = changes(history(rows, [38, 32, 80]))
    assert 3 <= late <= -early
    paid = stovsp.runtimes(history(rows, [38, 40, 80], allow={"paid_hours": "0.05"}))
    assert list(paid.trips["change"]) == [3, 0, 0]
    assert "Worse than today: paid hours" in " ".join(paid.summary)


def test_few_minutes_go_where_they_win_most():
    rows = block((480, 510), (539, 569), (598, 628))
    days = history(rows, [45, 36, 30])
    assert changes(days, add_minutes=3) == [0, 3, 0]
    assert changes(days, add_minutes=0) == [0, 0, 0]


def test_a_stricter_limit_on_early_running_cuts_time():
    days = history(block((480, 510), (539, 569)), [26, 30])
    assert changes(days, early_minutes=15)[0] >= 0
    assert changes(days, early_minutes=0)[0] <= -4


def test_a_transfer_keeps_its_time():
    rows = [*block((480, 510), (539, 569)), task("on", 515, 545, route="x", current_vehicle="2")]
    days = history(rows, [40, 30, 30])
    assert changes(days)[0] > 2
    day = replace(days[0], transfers=(Transfer("t0", "on", 4),))
    found = stovsp.runtimes(days, timetable=day)
    assert (found.trips["change"][0], found.day.transfers[0].spare) == (2, 2)


def test_advice_that_was_taken_is_not_given_again():
    days = history(block((480, 510), (539, 569)), [40, 30])
    advised = stovsp.runtimes(days).day
    assert advised.tasks.length[0] >= 35
    assert changes(days, timetable=advised) == [0, 0]


def test_a_timetable_may_name_a_terminal_by_another_stop():
    def at(place, lon):
        day = history([row | {"origin": place, "destination": place} for row in rows], [40, 30])
        places = Places({place: (0.0, lon)}, geographic=True)
        return [replace(each.with_rules(speed_kmh=30), places=places) for each in day]

    rows = block((480, 510), (539, 569))
    assert changes(at("A", 10), timetable=at("B", 10.001)[0]) == changes(at("A", 10))
    with pytest.raises(stovsp.InputError, match="no trip has the route, origin and destination"):
        changes(at("A", 10), timetable=at("B", 10.01)[0])


def test_the_check_sees_nothing_of_the_later_days():
    rows = block((480, 510), (539, 569))
    days = [recorded(n, rows, [30 if n < 4 else 40, 30]) for n in range(6)]
    trial = stovsp.runtimes(days).review.trial
    assert (trial.days, trial.added, trial.means["advised"]["on_time"]) == (2, 0, 0.5)


def random_history(seed):
    rng, rows = np.random.default_rng(seed), []
    for bus in range(8):
        now, here = int(rng.integers(300, 400)), "P"
        for i in range(rng.integers(2, 16)):
            there, end = "PQ".replace(here, ""), now + int(rng.integers(25, 60))
            rows.append(
                task(f"{bus}-{i}", now, end, here, there, route=str(bus), current_vehicle=str(bus))
            )
            now, here = end + int(rng.choice([2, 4, 6, 9, 16, 20, 32, 47, 58, 63])), there
    usual = {(str(bus), place): rng.normal(0, 8) for bus in range(8) for place in "PQ"}
    ran = np.array([r["end"] - r["start"] + usual[r["route"], r["origin"]] for r in rows])
    rules = {"pull_in_after": 60, "min_turn": 2, "chain_blocks": bool(seed % 2)}
    return [recorded(n, rows, ran + rng.normal(0, 1, len(ran)), **rules) for n in range(2)]


@pytest.mark.parametrize("seed", range(12))
def test_nothing_is_worse_and_no_vehicle_arrives_sooner(seed):
    found = stovsp.runtimes(random_history(seed))
    fit = found.review.fit
    assert fit.change.max() > 0 > fit.change.min()
    assert fit.spent.worse == []
    assert (found.day.tasks.start == fit.day.tasks.start).all()
    before, after = (stovsp.evaluate(day, fit.blocks) for day in (fit.day, found.day))
    assert len(after.breaches) == 0
    assert after.figures["knock_on_minutes"] == pytest.approx(before.figures["knock_on_minutes"])


@pytest.mark.parametrize("seed", range(20))
def test_the_choice_is_within_one_trip_of_the_best_by_enumeration(seed):
    rng, options = np.random.default_rng(seed), np.arange(-1, 3)
    worth = rng.random((5, 4))
    total = Total(np.arange(4), rng.integers(-1, 4, 4).astype(float), rng.integers(0, 3))

    def worth_of(change):
        rise = np.maximum(total.past + change[:4], 0) - np.maximum(total.past, 0)
        return worth[np.arange(5), change + 1].sum() if rise.sum() <= total.spare else -np.inf

    best = max(worth_of(np.array(each)) for each in product(options, repeat=5))
    found = worth_of(best_changes(worth, options, [total]))
    assert best - np.ptp(worth, axis=1).max() <= found <= best


def test_flat_padding_is_in_whole_minutes():
    scores = arrivals(pd.Series([6.0, -5.0, 0.0]), pd.Series([0.25] * 3), Window(5, 5))
    assert scores[["on_time", "late", "early"]].to_numpy().tolist() == [
        [0.25, 0.75, 0],
        [0.75, 0, 0.25],
        [1, 0, 0],
    ]


def test_routes_are_grouped_by_terminal():
    trips = pd.DataFrame({"route": [*"111222", "", ""], "origin": list("AABCAAEF")})
    assert "".join(route_groups(trips)) == "AAAAAAEF"


def test_drawn_delays_give_an_advised_day_the_same_arrivals():
    day = tiny_day(*block((480, 510), (539, 569)), assume=["mean=10% spread=20%"])
    days = day, stretched(day, np.array([7, -3]))
    ends = [d.tasks.end[:, None] + draw(d, None, 0, Use.PLANNING).run_delay for d in days]
    assert ends[0] == pytest.approx(ends[1])


def test_the_command_writes_a_day_that_can_be_planned(tmp_path):
    lines = ["date,task_id,route,vehicle,origin,destination,start,end,actual_end"]
    for n in range(3):
        date = datetime.date(2026, 3, 2 + n)
        lines += [f"{date},out,7,bus,A,B,8:00,8:30,8:45", f"{date},back,7,bus,B,A,8:57,9:30,9:30"]
    (tmp_path / "trips.csv").write_text("\n".join(lines))
    stovsp.import_history(tmp_path / "trips.csv", out=tmp_path / "past")
    said = run_cli("runtimes", tmp_path / "past", "--out-day", tmp_path / "new").out
    assert "which change route 7 most, would have put 100.0% of trips on time" in said
    plan = stovsp.schedule(tmp_path / "new", rules={"like_today": True}, policy="current")
    assert list(plan.to_frame()["end"]) == ["8:42", "9:30"]
    assert list(plan.to_frame()["advised_minutes"].fillna(0)) == [42, 0]
    assert "on paper" in " ".join(stovsp.evaluate(tmp_path / "new", plan).notes)


@pytest.mark.parametrize("option", ["add_minutes", "early_minutes"])
@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
def test_bad_minutes(option, value):
    with pytest.raises(stovsp.InputError, match=f"{option} = "):
        stovsp.runtimes(history(block((480, 510)), [30], days=1), **{option: value})
