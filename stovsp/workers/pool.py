"""Run jobs that share some large data, which reaches each worker once."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from threadpoolctl import threadpool_limits

from stovsp.errors import InputError

# Called as run(function, jobs). Returns [function(shared, job) for job in jobs].
Run = Callable[[Callable[[Any, Any], Any], Sequence[Any]], list[Any]]

# Forking shares memory and starts at once, but only Linux does it safely.
START = "fork" if sys.platform == "linux" else "spawn"
MOST = 61 if sys.platform == "win32" else 1024  # Windows can wait on no more processes

_shared: Any = None


def usable_cores() -> int:
    """On Linux, a container or a scheduler may pin this process to some of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """`count` processes on this machine, or the Dask scheduler at `cluster`."""

    count: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.count <= 1024:
            raise InputError(f"workers = {self.count}: should be from 1 to 1024")

    @contextmanager
    def sharing(self, shared: Any) -> Iterator[Run]:
        # One BLAS thread: more would fight the workers, and could change the order of a sum.
        with threadpool_limits(1):
            if self.cluster:
                from stovsp.workers.cluster import on_cluster

                with on_cluster(self.cluster, shared) as run:
                    yield run
            elif self.count == 1:
                yield lambda function, jobs: [function(shared, job) for job in jobs]
            else:
                # Processes, since OR-Tools holds the GIL.
                context = multiprocessing.get_context(START)
                pool = ProcessPoolExecutor(min(self.count, MOST), context, _receive, (shared,))
                try:
                    yield lambda function, jobs: list(pool.map(partial(_call, function), jobs))
                except BrokenProcessPool:
                    raise InputError(
                        "a worker process ended suddenly. If memory is short, use fewer workers. "
                        "On Windows and macOS, a script must do its work under "
                        '`if __name__ == "__main__":`'
                    ) from None
                finally:
                    pool.shutdown(cancel_futures=True)


def _receive(shared: Any) -> None:
    global _shared
    _shared = shared
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)


def _call(function: Callable[[Any, Any], Any], job: Any) -> Any:
    return function(_shared, job)
