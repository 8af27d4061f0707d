"""Trades that pay for each other, and practices that hold for any choice of the changes."""

from collections import Counter

import numpy as np
import pytest

import stovsp
from stovsp.report.suggestions.chart import savings_chart
from stovsp.report.suggestions.words import effects_in_words
from tests.blocks import HELD, operated_day
from tests.driving import bus_day, used_by, with_garages
from tests.helpers import run_cli, task, tiny_day, write_files
from tests.study.test_suggestions import CROSSED, by_block

# A runs 20 minutes over, which B inherits. If one and two trade at 8:00, nothing is inherited, but
# both change route. Three and four each change route today, and need not.
PAYING = """task_id,start,end,origin,destination,route,current_vehicle
A,7:00,8:00,X,X,1,one
B,8:00,9:00,X,X,1,one
C,7:00,7:50,X,X,2,two
D,8:30,9:00,X,X,2,two
E,7:00,8:00,Y,Y,3,three
F,8:00,9:00,Y,Y,4,three
G,7:00,7:50,Y,Y,4,four
H,8:06,9:00,Y,Y,3,four
"""


def day_of(folder, tasks, **late):
    names = [line.split(",")[0] for line in tasks.splitlines()[1:]]
    delays = "scenario,task_id,run_delay\n" + "".join(f"1,{t},{late.get(t, 0)}\n" for t in names)
    return write_files(folder / "day", tasks=tasks, delays=delays, day="pull_in_after = 60")


def test_a_trade_is_paid_for_by_one_that_loses_a_little(tmp_path):
    day = day_of(tmp_path, PAYING, A=20, G=13)  # F then inherits 3 minutes
    found = stovsp.suggest(day)
    (change,), frame = found.changes, found.to_frame()
    assert [{a.block, b.block} for a, b in change.trades] == [{"one", "two"}, {"three", "four"}]
    assert frame.loc[0, ["knock_on_minutes_saved", "trades"]].tolist() == [17, 2]
    assert frame.loc[0, "connections_changed"] == 4 and not frame[HELD].any(axis=None)
    blocks = {"one": "AD", "two": "CB", "three": "EH", "four": "GF"}
    assert by_block(found.accept([1]).to_frame()) == blocks
    said = run_cli("suggest", day, "--report", tmp_path / "s.html").out
    for words in (
        "Make 2 trades together, which pay for each other: block ",
        "trade their remaining trips at Y, 8:00.",
        "Practices that get worse: connections between routes that never interline +2.",
    ):
        assert words in said and words in (tmp_path / "s.html").read_text("utf-8")
    for rules in ({"like_today": True}, {"max_changes": 3}):
        assert not stovsp.suggest(day, rules=rules).changes
    (alone,) = stovsp.suggest(day, rules={"allow": {"route_changes": 2}}).changes
    assert len(alone.trades) == 1 and alone.saves["knock_on_minutes"].mean == 20


def test_two_payers_each_give_back_half(tmp_path):
    """Each leaves one change of route, where its blocks had two."""
    half = "E{0},7:00,8:00,{0},{0},3,e{0}\nF{0},8:00,9:00,{0},{0},4,e{0}\n"
    half += "G{0},7:00,7:50,{0},{0},4,g{0}\nH{0},8:06,9:00,{0},{0},6,g{0}\n"
    spender = PAYING[: PAYING.index("E,")]
    day = day_of(tmp_path, spender + half.format("Y") + half.format("Z"), A=20)
    (change,) = stovsp.suggest(day).changes
    assert len(change.trades) == 3 and change.moves["route_changes"] == 0
    assert change.saves["knock_on_minutes"].mean == 20


def test_two_changes_do_not_count_on_one_berth():
    """Either trade has a bus wait at X from 6 to 10, where none waits today."""
    rows = []
    for k in "12":
        common = {"route": k, "vehicle_type": k}
        tight, loose = ({**common, "current_vehicle": name + k} for name in ("tight", "loose"))
        rows += [task(f"A{k}", 0, 10, "X", "X") | tight, task(f"B{k}", 10, 60, "X", "X") | tight]
        rows += [task(f"C{k}", 0, 5, "Y", "Y") | loose, task(f"D{k}", 20, 60, "Y", "Y") | loose]
    travel, delays = {("X", "Y"): 1, ("Y", "X"): 1}, {"run_delay": {"A1": 8, "A2": 6}}
    day = tiny_day(*rows, travel=travel, delays=delays, allow={"deadhead_minutes": "4"})
    for berths in range(3):
        found = stovsp.suggest(day, rules={"berths": {"X": berths}})
        assert [c.saves["knock_on_minutes"].mean for c in found.changes] == [8, 6][:berths]


PRACTICES = {
    "like today": {"like_today": True},
    "allowances": {"like_today": True, "allow": {"breaks": 1, "block_lengths": 1, "berths": 1}},
    "short outings": {"keep_practice": ["block_lengths", "berths"], "pull_in_after": 25},
    "chained blocks": {"like_today": True, "pull_in_after": 25, "chain_blocks": True},
    "by hand": {"limit": {"blocks_under_2_hours": 6}, "berths": {"P": 4}, "round_trip_recovery": 6},
    "new times": {"like_today": True, "retime": 3, "allow": {"breaks": 1}},
    "few changes": {"max_changes": 6, "allow": {"route_changes": 2}},
}


@pytest.mark.parametrize("kind", PRACTICES)
def test_any_choice_of_the_changes_adds_no_breach(kind):
    rng, several = np.random.default_rng(0), 0
    for seed in range(2):
        # With times tripled, blocks run long enough to need breaks.
        day = operated_day(seed, 36, stretch=1 + 2 * (seed % 2)).with_rules(**PRACTICES[kind])
        found = stovsp.suggest(day, changes=5)
        today, numbers = Counter(each.rule for each in found.breaches), found.numbered()
        several += len(numbers) > 1
        for some in (numbers, *([n for n in numbers if rng.random() < 0.5] for _ in range(3))):
            breaches = stovsp.evaluate(found.today.day, found.accept(some)).breaches
            assert not Counter(each.rule for each in breaches) - today, (seed, some)
        if kind == "like today":
            assert not any("Practices" in " ".join(effects_in_words(day, c)) for c in found.changes)
    assert several


def test_the_chart_adds_the_changes_up(tmp_path):
    found = stovsp.suggest(day_of(tmp_path, CROSSED, A=20, E=10))
    (line,) = savings_chart([found.against_today([1]), found.against_today([1, 2])]).data
    assert (line.x, line.y, line.text) == ((0, 1, 2), (0, 20, 26), ("", "2", "4"))


def test_in_a_package_each_vehicle_keeps_its_garage_and_its_runs_there_count(tmp_path):
    """One and two are based near X, and three and four near Y, so no trade lengthens a pull."""
    day = day_of(tmp_path, PAYING, A=20, G=13)
    places = "place,x,y\nX,0,0\nY,50,0\nWest,-4,0\nEast,56,0\n"
    write_files(day, places=places, depots="place,vehicles\nWest,2\nEast,2\n")
    found = stovsp.suggest(day)
    (change,), plan = found.changes, found.accept([1])
    assert len(change.trades) == 2 and change.saves["knock_on_minutes"].mean == 17
    frame = plan.to_frame()
    assert by_block(frame) == {"one": "AD", "two": "CB", "three": "EH", "four": "GF"}
    assert set(zip(frame["origin"], frame["depot"], strict=True)) == {("X", "West"), ("Y", "East")}
    assert found.against_today([1]).plan["deadhead_minutes"] == 4 * 4 + 4 * 6
    assert stovsp.evaluate(plan.day, plan).breaches == []


@pytest.mark.parametrize("seed", range(2))
def test_with_garages_any_choice_of_packages_uses_no_more_than_today(seed):
    day = with_garages(bus_day(seed, buses=16, trips=8), places=9)
    found, rng = stovsp.suggest(day, changes=5), np.random.default_rng(seed)
    today, numbers = used_by(day, found.today.to_frame()), found.numbered()
    assert any(len(change.trades) > 1 for change in found.changes)
    for some in (numbers, *([n for n in numbers if rng.random() < 0.5] for _ in range(3))):
        used = used_by(day, found.accept(some).to_frame())
        assert all(used[name] <= today[name] + 1e-6 for name in today), some


def test_a_seasons_table_counts_the_practices_that_are_spent(tmp_path):
    (days := tmp_path / "days").mkdir()
    for name in ("mon", "tue"):
        day_of(tmp_path, PAYING, A=20, G=13).rename(days / name)
    spent = run_cli("schedule", days, "--no-worse", "--out", tmp_path / "spent")
    assert "new interlining" in spent.out and "nothing" not in spent.out
    kept = stovsp.schedule_season(days, rules={"like_today": True}).to_frame()
    assert kept["worse"].tolist() == [""]
