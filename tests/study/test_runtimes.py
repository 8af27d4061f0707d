"""Advice on running times, against a case worked by hand and made-up history."""

import datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import stovsp
from stovsp.problem.timetable import clock_text
from stovsp.study.runtimes.advice import Target
from stovsp.study.runtimes.bands import band_edges
from stovsp.study.runtimes.check import share
from stovsp.study.runtimes.cost import representative
from tests.helpers import read_rows, run_cli, task, tiny_day

MONDAY = datetime.date(2026, 3, 2)
OUTWARD = [*range(26, 46), 30, 35, 36, 40, 44, 45, 50, 52, 60]  # minutes, on 29 days
ODD = "=</script><b>1"


def date(number):
    return MONDAY + datetime.timedelta(number)


def recorded(number, rows, ran, **rules):
    """A day on which each task took the minutes in `ran`, or was not observed if that is NaN."""
    late = {r["task_id"]: m - (r["end"] - r["start"]) for r, m in zip(rows, ran, strict=True)}
    outcomes = {
        "run_delay": {name: np.nan_to_num(minutes) for name, minutes in late.items()},
        "observed": {name: bool(np.isfinite(minutes)) for name, minutes in late.items()},
    }
    rules = {"date": date(number), "on_time_minutes": 5} | rules
    return tiny_day(*rows, outcomes=outcomes, name=str(date(number)), **rules)


@pytest.fixture(scope="module")
def shuttle(tmp_path_factory):
    """A bus is due out 8:00–8:30, and back 8:50–9:20. Back takes 28, after a turn of 2."""
    lines = ["date,task_id,route,vehicle,origin,destination,start,end,actual_end"]
    for number, minutes in enumerate(OUTWARD):
        there, home = clock_text(480 + minutes), clock_text(max(530, 482 + minutes) + 28)
        lines.append(f"{date(number)},out,{ODD},bus,A,B,8:00,8:30,{there}")
        lines.append(f"{date(number)},back,{ODD},bus,B,A,8:50,9:20,{home}")
    folder = tmp_path_factory.mktemp("shuttle")
    (folder / "trips.csv").write_text("\n".join(lines))
    stovsp.import_history(folder / "trips.csv", out=folder / "days", rules={"min_turn": 2})
    return folder / "days"


@pytest.fixture(scope="module")
def advice(shuttle):
    return stovsp.runtimes(shuttle, check_from=date(20))


def test_the_advice_by_hand(advice):
    out, back = advice.to_frame().to_dict("records")
    # The 27th of 29 is 50, so 45 with 5 allowed late. The layover is 2 to turn and 5 to recover.
    names = "from", "until", "observed", "timetabled", "p50", "running_time", "change", "layover"
    assert [out[name] for name in names] == ["8:00", "8:30", 29, 30, 37, 45, 15, 7]
    assert (out["timetabled_layover"], out["note"]) == (20, "long tail")
    assert out["on_time_today"] == round(12 / 29, 3)
    # The way back was thrice held up by its bus, which is no part of its running time.
    assert [back[name] for name in names] == ["8:30", "9:00", 29, 30, 28, 28, -2, 2]
    assert (back["p95"], back["on_time_today"], back["note"]) == (28, 1, "")
    assert f"{(12 + 28) / 58:.1%} with knock-on delay" in " ".join(advice.notes)


def test_the_check_by_hand(advice):
    # The first 20 days give 38 outward, with 5 to recover. All 29 would give 45.
    shares = advice.to_dict()["check"]["shares"]
    found = {
        name: (s["trips"], *(round(s[side]["mean"] * s["trips"]) for side in ("today", "advised")))
        for name, s in shares.items()
    }
    assert found == {"on_time": (18, 9 + 2, 9 + 4), "early": (18, 0, 1), "ready": (9, 6, 4)}


def test_the_cost_by_hand(advice):
    # 45 and a turn still make the 8:50, but 45 and 7 do not. Each block pulls out and in for 20.
    cost = advice.review.cost
    needs = cost.operated, cost.today, cost.running, cost.both
    assert [(n.vehicles, round(60 * n.paid_hours)) for n in needs] == [
        (1, 100), (1, 100), (1, 78 + 20), (2, 45 + 28 + 40),
    ]  # fmt: skip
    said = "running times make that 1, and the needed layovers then make it 2"
    assert said in " ".join(advice.summary)
    assert (cost.longer, cost.shorter, cost.unadvised) == (1, 1, 0)


def test_limits_and_forced_connections_do_not_hide_the_cost():
    rows = [task("a", 480, 510, current_vehicle="1"), task("b", 510, 540, current_vehicle="1")]
    held = {"max_vehicles": 1, "no_worse": True, "forced": [("a", "b")]}
    cost = stovsp.runtimes([recorded(n, rows, [40, 40], **held) for n in range(10)]).review.cost
    assert (cost.today.vehicles, cost.both.vehicles) == (1, 2)


def test_known_bands_are_found_for_each_direction():
    rng, starts = np.random.default_rng(0), np.arange(360, 1200, 15)
    rows = [
        task(f"{way}-{start}", start, start + 30, route="1", direction_id=way)
        for way in "01"
        for start in starts
    ]
    peaks = 8 * ((starts >= 420) & (starts < 540)) + 12 * ((starts >= 990) & (starts < 1110))
    usual = 30 + np.append(peaks, np.zeros(len(starts)))
    days = [recorded(n, rows, usual + rng.normal(0, 2, len(rows))) for n in range(30)]
    found = stovsp.runtimes(days, rules={"on_time_minutes": 0})
    table = found.to_frame()
    assert list(table["direction"]) == list("000001")
    assert list(table["from"]) == ["6:00", "7:00", "9:00", "16:30", "18:30", "6:00"]
    true = np.array([30, 38, 30, 42, 30, 30]) + 1.2816 * 2
    assert list(table["running_time"]) == pytest.approx(true + 0.5, abs=1)
    # Rounding up to 33 minutes covers 93.3% of a normal spread.
    assert found.review.check.shares["on_time"].advised.mean == pytest.approx(0.933, abs=0.03)


def made_up(seed, days=15):
    leaves = np.tile(np.arange(360, 1200, 20), days)
    return np.random.default_rng(seed), leaves, np.repeat(np.arange(days), len(leaves) // days)


def test_noise_and_breakdowns_seldom_make_a_band():
    split = 0
    for seed in range(100):
        rng, leaves, dates = made_up(seed)
        ran = 30 + rng.gamma(2, 2, len(leaves)) + rng.normal(0, 2, 15)[dates]
        split += len(band_edges(leaves, ran + 200 * (rng.random(len(ran)) < 0.005), dates, 20)) > 2
    assert split <= 5


def test_a_wider_spread_makes_a_band_though_the_median_is_the_same():
    rng, leaves, dates = made_up(0, days=40)
    ran = rng.normal(40, np.where(leaves < 780, 1, 6))
    assert band_edges(leaves, ran, dates, 20) == [360, 780, 1200]


@pytest.mark.parametrize("seed", range(10))
def test_every_band_has_enough(seed):
    rng = np.random.default_rng(seed)
    leaves, dates = rng.uniform(-60, 1600, 150), rng.integers(0, 4, 150)
    edges = band_edges(leaves, leaves / 10, dates, 20)
    inside = [(leaves >= begin) & (leaves < end) for begin, end in pairwise(edges)]
    assert len(inside) > 2
    assert (np.sum(inside, axis=0) == 1).all()
    assert all(band.sum() >= 20 and len(set(dates[band])) >= 3 for band in inside)


@pytest.mark.parametrize("count", [20, 24, 29, 60])
def test_the_needed_time_is_the_least_that_meets_the_target(count):
    ran = np.random.default_rng(count).exponential(30, count)
    assert Target(0.9, 0).within(ran) == min(t for t in ran if 10 * (ran <= t).sum() >= 9 * count)


def test_intervals_allow_for_a_day_s_shared_luck():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        dates = np.repeat(np.arange(20), rng.integers(100, 300, 20))
        met = rng.random(len(dates)) < rng.uniform(0.6, 1, 20)[dates]
        found = share(pd.Series(met), pd.Series(dates))
        covered += found.low <= 0.8 <= found.high
    assert covered >= 185


def test_too_little_gets_no_advice():
    rows = [task("a", 480, 510), task("night", 1500, 1530), task("rare", 600, 630, "Y")]
    rows.append(task("held", 700, 705, held_from="11:15"))
    days = [recorded(n, rows, [31, np.nan, 50 if n else np.nan, 90]) for n in range(20)]
    found = stovsp.runtimes(days)
    table = found.to_frame()
    assert list(table["until"]) == ["8:30", "25:30", "10:30"]
    assert list(table["observed"]) == [20, 0, 19]
    assert list(table["note"]) == ["", "too little observed", "too little observed"]
    assert list(table["running_time"].fillna(-1)) == [31, -1, -1]
    assert (found.review.cost.unadvised, found.review.check) == (3, None)
    assert "Too little was observed to say" in stovsp.runtimes(days, 0.95).summary[-1]


def test_many_trips_on_two_days_are_too_little(tmp_path):
    rows = [task(str(start), start, start + 30) for start in range(400, 500)]
    found = stovsp.runtimes([recorded(n, rows, [40] * 100) for n in range(2)])
    assert list(found.to_frame()["note"]) == ["too little observed"]
    found.save(tmp_path / "page.html")
    assert "on at least 3 days" in (tmp_path / "page.html").read_text("utf-8")


def test_weekends_can_be_kept_apart_and_a_loss_is_said():
    rows = [task(str(start), start, start + 40) for start in range(400, 410)]
    days = [recorded(n, rows, [40 if n % 7 < 5 else 20] * 10) for n in range(5, 21)]
    for only, minutes in (("weekdays", 40), ("weekends", 20), ("sundays", 20)):
        found = stovsp.runtimes(days, only=only)
        assert list(found.to_frame()["running_time"]) == [minutes]
        assert "--only" not in " ".join(found.summary)
    weekends_first = [days[0], days[1], days[7], days[9], days[10]]
    said = " ".join(stovsp.runtimes(weekends_first, check_from=date(14)).summary)
    assert "today's timetable did better" in said
    assert "--only" in said


def test_the_answer_owns_to_doubt_and_to_more_late_trips():
    rows = [task(str(start), start, start + 40) for start in range(400, 410)]
    # Trips ran early while the advice was learned, and on one of the two later days.
    days = [recorded(n, rows, [minutes] * 10) for n, minutes in enumerate([30] * 5 + [40])]
    answer = stovsp.runtimes(days, check_from=date(4)).summary[0]
    assert answer.endswith("the difference from today, and more trips would be late.")


def test_flights_go_by_leg_in_local_time(history_days):
    table = stovsp.runtimes(history_days).to_frame()
    assert table[["origin", "from", "timetabled", "observed"]].to_numpy().tolist() == [
        ["BOI", "9:00", 80, 30],
        ["SEA", "6:00", 80, 30],
    ]


def test_scraps_of_days_are_not_representative():
    sizes = [1, 1, 1, 1, 9, 10, 12]
    days = [tiny_day(*(task(str(i), i, i + 1) for i in range(size))) for size in sizes]
    assert representative(days) is days[5]


def test_the_command_writes_what_the_function_gives(shuttle, advice, tmp_path):
    given = "runtimes", shuttle, "--check-from", date(20)
    printed = run_cli(*given, "--out", tmp_path / "t.csv", "--json").json
    assert {key: printed[key] for key in advice.to_dict()} == advice.to_dict()
    assert [row["route"] for row in read_rows(tmp_path / "t.csv")] == [f"'{ODD}"] * 2
    assert "No vehicle arrives any sooner" in run_cli(*given, "--out", tmp_path / "t.xlsx").out
    sheets = pd.read_excel(tmp_path / "t.xlsx", sheet_name=None)
    assert list(sheets) == [
        "running times",
        "advised trips",
        "advice spends",
        "advice checked",
        "check",
        "cost",
        "notes",
    ]
    assert list(sheets["running times"]["route"]) == [ODD] * 2
    assert list(sheets["cost"]["vehicles"]) == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on_time": 90}, "such as 0.9"),
        ({"on_time": float("nan")}, "such as 0.9"),
        ({"only": "mondays"}, "should be one of weekdays"),
        ({"only": "sundays"}, "none of the sundays"),
        ({"check_from": "2026-03-02"}, "has 0 and 5"),
        ({"check_from": "2027-01-01"}, "has 5 and 0"),
        ({"check_from": "soon"}, "is not a date"),
        ({"rules": {"date": None}}, "has no date"),
    ],
)
def test_bad_options(options, message):
    days = [recorded(n, [task("a", 0, 30)], [30 + n]) for n in range(5)]
    with pytest.raises(stovsp.InputError, match=message):
        stovsp.runtimes(days, **options)


def test_days_that_are_not_history(city_days):
    rows = [task("a", 0, 30)]
    for days, message in (
        (city_days, "has 30 outcomes"),
        ([tiny_day(*rows, date=MONDAY)], "none of the days given has actual times"),
        ([recorded(n, rows, [30], on_time_minutes=n) for n in (1, 2)], "differ in on_time_minutes"),
    ):
        with pytest.raises(stovsp.InputError, match=message):
            stovsp.runtimes(days)
