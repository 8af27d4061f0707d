from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import pytest

import stovsp
from stovsp import InputError
from stovsp.delays.source import Use
from stovsp.policy.prepare import draw
from stovsp.problem.shifts import Transfer
from tests.blocks import HELD, cut, figures, of_frame, operated_day, todays, within
from tests.helpers import read_rows, reference_times, run_cli, task, tiny_day, write_files
from tests.sources.gtfs.feeds import running

# A runs 20 minutes over, which B inherits, and E 10, which F does. C and G end early enough for
# B and F, and D and H leave later. Route 2 keeps to Y, and the block "five" is alone at Z.
CROSSED = """task_id,start,end,origin,destination,route,current_vehicle
A,7:00,8:00,X,X,1,one
B,8:00,9:00,X,X,1,one
C,7:00,7:50,X,X,1,two
D,8:30,9:00,X,X,1,two
E,7:00,8:00,Y,Y,2,three
F,8:00,9:00,Y,Y,2,three
G,7:00,7:50,Y,Y,2,four
H,8:06,9:00,Y,Y,2,four
I,7:00,8:00,Z,Z,3,five
"""
TODAY = {"one": "AB", "two": "CD", "three": "EF", "four": "GH", "five": "I"}
AIRCRAFT = {"travel": None, "pull_in_after": None}
KINDS = {
    "buses": ({}, {}),
    "an allowance": ({}, {"paid_hours": 0.25, "route_changes": 1, "deadhead_minutes": 8}),
    "short outings": ({"pull_in_after": 25}, {"route_changes": 2}),
    "chained blocks": ({"pull_in_after": 25, "chain_blocks": True}, {"paid_hours": 0.25}),
    "types": ({"types": ("", "long")}, {"route_changes": 1}),
    "aircraft": (AIRCRAFT, {"route_changes": 2}),
}


@pytest.fixture
def crossed(tmp_path):
    delays = "".join(f"1,{t},{ {'A': 20, 'E': 10}.get(t, 0) }\n" for t in "ABCDEFGHI")
    delays = "scenario,task_id,run_delay\n" + delays
    return write_files(tmp_path / "day", tasks=CROSSED, delays=delays, day="pull_in_after = 60")


def by_block(frame):
    return frame.groupby("block")["task_id"].agg("".join).to_dict()


def subsets(found):
    numbers = [change.number for change in found.changes]
    return [some for size in range(len(numbers) + 1) for some in combinations(numbers, size)]


def test_a_day_worked_by_hand(crossed):
    found = stovsp.suggest(crossed)
    frame = found.to_frame()
    assert frame[["block", "other_block"]].map(str).agg(set, axis=1).tolist() == [
        {"one", "two"},
        {"three", "four"},
    ]
    assert frame["knock_on_minutes_saved"].tolist() == [20, 6] and not frame[HELD].any(axis=None)
    assert [change.later for change in found.changes] == [{}, {"H": 4}]
    assert by_block(found.accept([]).to_frame()) == TODAY
    assert by_block(found.accept([2]).to_frame()) == TODAY | {"three": "EH", "four": "GF"}
    assert found.against_today().plan["knock_on_minutes"] == 4
    assert len(stovsp.suggest(crossed, changes=1).changes) == 1


def test_the_command_speaks_of_blocks_places_and_times(crossed, tmp_path):
    out, page = tmp_path / "s.csv", tmp_path / "s.html"
    said = run_cli("suggest", crossed, "--accept", "1", "--out", out, "--report", page).out
    for words in (
        "Only 2 changes of the 10 asked for",
        "trade their remaining trips at X, 8:00.",
        "Block one arrives at X at 8:00 as today, then runs 1 trip of two (route 1, 8:30 from X",
        "the most is 4.0 (route 2, 8:06 from Y)",
        "these also chose the changes",
    ):
        assert words in said and words in page.read_text("utf-8")
    assert "Minutes saved: 20.0 of knock-on" in said and "With change 1:" in said
    blocks = {row["task_id"]: row["block"] for row in read_rows(out)}
    assert [blocks[each] for each in "BDFH"] == ["two", "one", "three", "four"]
    result = run_cli("suggest", crossed, "--accept", "2, 1", "--json").json
    assert (result["accepted"], result["fresh"], len(result["changes"])) == ([1, 2], False, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_every_choice_of_the_changes_keeps_the_limits(kind):
    (rules, allow), several = KINDS[kind], 0
    for seed in range(5):
        day = operated_day(seed, 26, **rules)
        found = stovsp.suggest(day, changes=3, rules={"allow": allow})
        today, was = todays(day), found.accept([]).to_frame()
        if day.rules.chain_blocks:  # today's fleet is then the fewest that run the blocks
            today |= {key: of_frame(day, was)[key] for key in ("vehicles", "types")}
        several += len(found.changes) > 1
        for numbers in subsets(found):
            frame = found.accept(numbers).to_frame()
            ours, taken = of_frame(day, frame), [found.changes[n - 1] for n in numbers]
            assert within(ours, today, **allow), (seed, numbers)
            if kind == "aircraft":
                assert (ours["begin"], ours["end"]) == (today["begin"], today["end"])
            for name in HELD[:-1]:
                assert ours[name] - today[name] == pytest.approx(
                    sum(change.moves[name] for change in taken), abs=1e-5
                )
            then, now = by_block(was), by_block(frame)
            assert then.keys() == now.keys()
            touched = {side.block for change in taken for side in change.sides}
            assert {name for name in then if then[name] != now[name]} == touched
    assert several >= 2


RETIMING = {
    "buses": {"headway_change": 2},
    "an allowance": {"shift_budget": 15},
    "short outings": {"max_layover": 45},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_choice_of_trades_and_new_times_keeps_every_rule(kind):
    (rules, allow), mixed = KINDS[kind], 0
    for seed in range(3):
        day = operated_day(seed, 26, retime=4, **rules, **RETIMING.get(kind, {}))
        ids, waits = day.tasks.ids, day.tasks.start - day.tasks.end[:, None]
        close = np.argwhere((waits >= 0) & (waits < 3))
        day = replace(day, transfers=tuple(Transfer(ids[u], ids[v], waits[u, v]) for u, v in close))
        found = stovsp.suggest(day, changes=5, rules={"allow": allow})
        mixed += len({len(change.sides) for change in found.changes}) == 2
        today, held = found.accept([]), found.today.day
        before = of_frame(day, today.to_frame())
        for numbers in subsets(found):
            plan, taken = found.accept(numbers), [found.changes[n - 1] for n in numbers]
            shifts = {task: minutes for each in taken for task, minutes in each.shifts.items()}
            shift = np.array([shifts.get(task, 0) for task in ids])
            assert plan.schedule.shift is None or (plan.schedule.shift == shift).all()
            assert all(shift[u] - shift[v] <= waits[u, v] for u, v in close)
            now = [each.rule for each in stovsp.evaluate(held, plan).breaches]
            assert not Counter(now) - Counter(each.rule for each in found.breaches), (seed, numbers)
            assert within(of_frame(day.moved(shift), plan.to_frame()), before, **allow)
    assert mixed


def test_new_times_worked_by_hand(crossed, tmp_path):
    """A block of two trips cannot gain time between them, as it may not get longer."""
    assert not any(change.shifts for change in stovsp.suggest(crossed, rules={"retime": 2}).changes)
    more = "J,8:00,9:00,Z,Z,3,five\nK,9:30,9:40,Z,Z,3,five\n"
    delays = (crossed / "delays.csv").read_text().replace("1,I,0", "1,I,9\n1,J,0\n1,K,0")
    write_files(crossed, tasks=CROSSED + more, delays=delays)
    found = stovsp.suggest(crossed, rules={"retime": 2})
    assert [change.shifts for change in found.changes] == [{}, {}, {"I": -2, "J": 2, "K": -2}]
    frame = found.to_frame()
    assert frame["knock_on_minutes_saved"].tolist() == [20, 6, 4]
    assert frame["minutes_moved"].tolist() == [0, 0, 6]
    out, page = tmp_path / "s.csv", tmp_path / "s.html"
    said = run_cli("suggest", crossed, "--retime", 2, "--accept", 3, "--out", out, "--report", page)
    for words in (
        "Block five gets new times for 3 trips.",
        "Move 2 minutes earlier: route 3 from Z at 7:00, 9:30.",
        "A headway changes by 4 minutes at most.",
    ):
        assert words in said.out and words in page.read_text("utf-8")
    assert {row["task_id"]: row["start"] for row in read_rows(out)}["J"] == "8:02"
    assert (
        run_cli("suggest", crossed, "--retime", 2, "--json").json["changes"][2]["shifts"]["J"] == 2
    )


def test_new_times_on_drawn_delays_save_on_fresh_ones(tmp_path):
    stovsp.init(tmp_path)
    rules = {"assume": ["mean=6% spread=12%"], "retime": 2}
    day = stovsp.import_gtfs(tmp_path / "data/samples/town-feed", "2026-03-16", rules=rules).days[0]
    changes = stovsp.suggest(day).changes
    assert changes and all(each.shifts and each.saves["delay_minutes"].low > 0 for each in changes)


def every_trade(day):
    """The figures of each trade of two stretches, on a day where a vehicle runs one block."""
    names = day.tasks.current_vehicle
    runs = [np.flatnonzero(names == name).tolist() for name in sorted(set(names))]
    for a, b in combinations(runs, 2):
        others = [run for run in runs if run not in (a, b)]
        spans = ([(i, j) for j in range(len(r) + 1) for i in range(j + 1)] for r in (a, b))
        for (i, j), (k, m) in product(*spans):
            new = a[:i] + b[k:m] + a[j:], b[:k] + a[i:j] + b[m:]
            if all(new) and all(u < v for run in new for u, v in pairwise(run)):
                yield figures(day, [cut(day, run) for run in (*others, *new)])


def test_the_first_change_is_the_best_of_all_trades_or_a_better_package():
    gains = 0
    for seed in range(12):
        day, allow = operated_day(seed, 11, pull_in_after=500), {"route_changes": seed % 2}
        today, found = todays(day), stovsp.suggest(day, rules={"allow": allow})
        best = min(t["delay_minutes"] for t in every_trade(day) if within(t, today, **allow))
        saved = found.changes[0].saves["delay_minutes"].mean if found.changes else 0
        if found.changes and len(found.changes[0].trades) > 1:
            assert saved > today["delay_minutes"] - best
        else:
            assert saved == pytest.approx(today["delay_minutes"] - best, abs=0.051)
        gains += saved > 0
    assert gains >= 6


def test_savings_are_scored_on_draws_that_did_not_choose(crossed):
    (crossed / "delays.csv").unlink()
    day = stovsp.read_day(crossed, rules={"assume": ["mean=10% spread=20%"]})
    found = stovsp.suggest(day)
    runs = [
        [[day.tasks.index[t] for t in block] for block in by_block(plan.to_frame()).values()]
        for plan in (found.accept([]), found.accept([1]))
    ]

    def saved(use):
        ends = (reference_times(day, each, draw(day, None, 0, use))[1] for each in runs)
        today, ours = (np.maximum(end - day.tasks.end[:, None], 0).sum(axis=0) for end in ends)
        return today - ours

    told, fresh = found.changes[0].saves["delay_minutes"], saved(Use.SCORING)
    assert told.mean == pytest.approx(fresh.mean()) != saved(Use.PLANNING).mean()
    assert told.high - told.mean == pytest.approx(1.96 * fresh.std() / len(fresh) ** 0.5, rel=0.01)


def test_a_day_that_breaks_a_rule_gets_no_new_breach():
    changed = 0
    for seed in range(4):
        day = operated_day(seed, 26).with_rules(min_turn=6, max_block_hours=2, max_deadhead=0)
        found = stovsp.suggest(day, changes=2, rules={"allow": {"route_changes": 2}})
        links = {b for b in found.breaches if b.rule != "max_block_hours"}
        for numbers in subsets(found):
            now = stovsp.evaluate(day, found.accept(numbers)).breaches
            assert {b for b in now if b.rule != "max_block_hours"} <= links
            assert len(now) <= len(found.breaches)
        changed += bool(links and found.changes)
    assert changed


def test_a_model_serves_aircraft(history_days, history_model):
    found = stovsp.suggest(day := history_days[4], history_model)
    ours, today = of_frame(day, found.accept().to_frame()), todays(day)
    assert within(ours, today) and (ours["begin"], ours["end"]) == (today["begin"], today["end"])
    assert found.to_dict()["scored_on"] == "fresh draws of the delay model"


def test_with_nothing_to_gain_it_says_so_and_gives_todays_schedule(crossed, tmp_path):
    delays = "scenario,task_id,run_delay\n" + "".join(f"1,{t},0\n" for t in "ABCDEFGHI")
    (crossed / "delays.csv").write_text(delays)
    result = run_cli(
        "suggest", crossed, "--out", tmp_path / "s.csv", "--report", tmp_path / "s.html"
    )
    assert result.code == 0 and "Nothing can be gained" in result.out
    assert all(row["task_id"] in TODAY[row["block"]] for row in read_rows(tmp_path / "s.csv"))
    assert stovsp.suggest(crossed).to_frame()["knock_on_minutes_saved"].sum() == 0


def test_untouched_blocks_keep_their_ids_in_the_feed(tmp_path):
    stovsp.init(tmp_path)
    feed, date = tmp_path / "data/samples/town-feed", "2026-03-16"
    day = stovsp.import_gtfs(feed, date, rules={"assume": ["mean=6% spread=12%"]}).days[0]
    found = stovsp.suggest(day, rules={"allow": {"route_changes": 4, "paid_hours": "2%"}})
    found.accept([1]).save(tmp_path / "s.csv")
    stovsp.export_gtfs(feed, tmp_path / "s.csv", tmp_path / "new.zip")
    old, new = ({run[1:] for run in running(each, date)} for each in (feed, tmp_path / "new.zip"))
    moved, sides = old ^ new, found.changes[0].sides
    assert {block for block, _, _ in moved} == {side.block for side in sides}
    assert len(moved) == 2 * sum(len(side.gives) for side in sides)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--accept", "3"], "no change 3 to accept: they run from 1 to 2"),
        (["--accept", "first"], "such as 1,3,4"),
        (["--changes", "0"], "changes = 0: should be at least 1"),
        (["--allow", "paid_hours=-1%"], "no limit can be lower than today's"),
        (["--report", "page.pdf"], "should end in .html"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(crossed, tmp_path, options, words):
    result = run_cli("suggest", crossed, *options, "--out", tmp_path / "s.csv")
    assert result.code == 2 and words in result.err and not (tmp_path / "s.csv").exists()


def test_it_needs_a_current_schedule_scenarios_and_a_list(crossed):
    with pytest.raises(InputError, match="no current schedule"):
        stovsp.suggest(tiny_day(task("A", 0, 9), delays={"run_delay": {"A": 1}}))
    with pytest.raises(InputError, match="suggest needs planning scenarios"):
        stovsp.suggest(tiny_day(task("A", 0, 9, current_vehicle="x")))
    with pytest.raises(InputError, match="should be a list"):
        stovsp.suggest(crossed).accept("1,2")
