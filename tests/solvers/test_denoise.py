import numpy as np
import pytest

from stovsp.problem.scenarios import make_scenarios
from stovsp.solvers.polishing.denoise import denoised


def lognormal(seed, tasks, count):
    rng = np.random.default_rng(seed)
    scale = rng.uniform(2, 6, (tasks, 1))
    return scale[:, 0] * np.exp(0.5), scale * rng.lognormal(0, 1, (tasks, count))


@pytest.mark.parametrize("seed, count", [(0, 20), (1, 51), (2, 200)])
def test_denoised_delays_are_nearer_their_true_means_and_keep_their_order(seed, count):
    true, delays = lognormal(seed, 400, count)
    smooth = denoised(make_scenarios("drawn", run_delay=delays))
    before, after = (np.mean((x.mean(axis=1) - true) ** 2) for x in (delays, smooth.run_delay))
    assert after < 0.8 * before
    ranked = np.take_along_axis(smooth.run_delay, np.argsort(delays, axis=1), axis=1)
    assert (np.diff(ranked, axis=1) >= -1e-9).all()
    assert not smooth.start_delay.any()


def test_small_or_gappy_samples_are_left_alone():
    delays = lognormal(0, 100, 30)[1]
    assert denoised(make_scenarios("drawn", run_delay=delays[:, :10])) is None
    assert denoised(make_scenarios("drawn", run_delay=delays[:20])) is None
    assert denoised(make_scenarios("seen", delays > 1, run_delay=delays)) is None
