import numpy as np
import pytest

from stovsp import InputError
from stovsp.delays.assumed import AssumedDelays, certain_minutes, shared_share
from stovsp.delays.source import Use
from tests.helpers import task, tiny_day


def assumed(*lines):
    """Run delays of a 100-minute task at 8:00 on route 1, and a 200-minute one at 23:00 on 2."""
    day = tiny_day(task("A", 480, 580, route="1"), task("B", 1380, 1580, route="2"), assume=lines)
    source = AssumedDelays(day.rules.assume)
    return source.draw(day, 2000, np.random.default_rng(0), Use.SCORING).run_delay


@pytest.mark.parametrize("line", ["mean=5% spread=10%", "MEAN = 0.05, spread=0,1"])
def test_mean_and_spread_are_shares_of_run_time(line):
    delays = assumed(line)
    assert delays.mean(axis=1) == pytest.approx([5, 10])
    assert delays.std(axis=1) == pytest.approx([10, 20])


@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_shared_is_the_correlation_between_tasks(shared):
    delays = assumed(f"spread=10% shared={shared}")
    assert np.corrcoef(delays)[0, 1] == pytest.approx(shared, abs=0.1)


def test_early_running_can_be_ruled_out():
    assert assumed("spread=10%").min() < 0 == assumed("spread=10% early=no").min()


@pytest.mark.parametrize("which", ["route=2", "hours=22-2", "hours=22:30-23:30"])
def test_a_later_line_changes_only_what_it_names(which):
    delays = assumed("mean=5% spread=10%", f"{which} mean=20%")
    assert delays.mean(axis=1) == pytest.approx([5, 40])
    assert delays.std(axis=1) == pytest.approx([10, 20])


@pytest.mark.parametrize(
    "line", ["", "5%", "mean=5", "mean=lots", "spread=-1%", "maen=5%", "hours=7", "route=9 mean=1%"]
)
def test_a_bad_line_is_refused(line):
    with pytest.raises(InputError, match="assume"):
        assumed(line)


def test_minutes_and_slow_come_on_top_of_scaled_draws():
    delays = assumed("mean=5% spread=10%", "route=2 scale=2 slow=10% minutes=7")
    assert delays.mean(axis=1) == pytest.approx([5, 2 * 10 + 20 + 7])
    assert delays.std(axis=1) == pytest.approx([10, 40])


def test_what_is_certain_and_what_is_shared():
    rows = task("A", 480, 580, "P"), task("B", 600, 650, "Q")
    lines = ["mean=5% shared=20% minutes=3", "place=Q shared=60% minutes=10"]
    day = tiny_day(*rows, assume=lines)
    assert certain_minutes(day).tolist() == [3, 10]
    assert shared_share(day) == pytest.approx(0.4)
    assert not certain_minutes(tiny_day(*rows)).any()
