import os

import pytest

from stovsp import InputError
from stovsp.workers.pool import Workers


def look_up(shared, job):
    if job not in shared:
        raise InputError(f"no {job}")
    return shared[job]


@pytest.mark.parametrize("count", [1, 2])
def test_results_keep_the_order_of_the_jobs(count):
    with Workers(count).sharing({i: i * i for i in range(9)}) as run:
        assert run(look_up, [3, 1, 8, 2]) == [9, 1, 64, 4]
        assert run(look_up, []) == []


@pytest.mark.parametrize("count", [1, 2])
def test_a_job_s_error_reaches_the_caller(count):
    with pytest.raises(InputError, match="no 5"), Workers(count).sharing({}) as run:
        run(look_up, [5])


def process_id(shared, job):
    return os.getpid()


@pytest.mark.parametrize(("count", "here"), [(1, True), (2, False)])
def test_only_one_worker_means_this_process(count, here):
    with Workers(count).sharing(None) as run:
        assert (os.getpid() in run(process_id, range(4))) == here


@pytest.mark.parametrize("count", [0, -1])
def test_at_least_one_worker_is_needed(count):
    with pytest.raises(InputError, match="workers"):
        Workers(count)
