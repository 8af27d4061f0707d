"""New blocks are named as the operator names its own."""

from dataclasses import replace

import pytest

import stovsp
from stovsp.problem.naming import named_schedule
from stovsp.study.repeats import content_key
from tests.helpers import schedule_of, task, tiny_day
from tests.sources.gtfs.feeds import MONDAY, WEEK, feed, trip, zipped


def split(day):
    """The ids when each task is a block of its own."""
    plan = schedule_of(*([each] for each in day.tasks.ids)).on(day.tasks)
    return list(named_schedule(day, plan).block_ids)


@pytest.mark.parametrize(
    ("today", "planned"),
    [
        ("410230 410230 410230 410251", "410230 410252 410253 410251"),
        ("WK-008a WK-008a WK-009a", "WK-008a WK-010a WK-009a"),
        ("7-01 7-01 9-04 9-04", "7-01 7-02 9-04 9-05"),
        ("97 97 97 99", "97 98 100 99"),
        ("spare spare 12", "spare 13 12"),
        ("12~2 12~2", "12~2 13"),
        ("12 -", "12 13"),
        ("red red", "red B1"),
        ("- -", "B1 B2"),
    ],
)
def test_a_new_block_goes_on_from_todays(today, planned):
    names = ["" if name == "-" else name for name in today.split()]
    rows = [
        task(f"t{i}", 30 * i, 30 * i + 20, current_vehicle=name) for i, name in enumerate(names)
    ]
    assert split(tiny_day(*rows, pull_in_after=60)) == planned.split()


def test_no_id_that_the_feed_has_on_another_date_is_taken(tmp_path):
    texts = feed(
        trip("t1", "08:00", "08:30", "AB", "100200"),
        trip("t2", "08:40", "09:10", "BA", "100200"),
        trip("t3", "08:00", "08:30", "AB", "100201", service="SA"),
        calendar=WEEK + "WK,1,1,1,1,1,0,0,20260501,20260630\nSA,0,0,0,0,0,1,0,20260501,20260630\n",
    )
    stovsp.import_gtfs(zipped(tmp_path, texts), MONDAY, out=tmp_path / "day")
    day = stovsp.read_day(tmp_path / "day")
    assert split(day) == ["100200", "100202"]
    assert content_key(day) == content_key(replace(day, used_blocks=()))
