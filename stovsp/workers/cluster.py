"""The same jobs on a Dask cluster."""

import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from threadpoolctl import threadpool_limits

from stovsp.errors import InputError

_AGAIN = "Run the command again: a study or a back-test goes on where it stopped"


class _Opaque:
    """Keeps Dask from looking inside what it carries."""

    def __init__(self, content: Any) -> None:
        self.content = content


@contextmanager
def on_cluster(address: str, shared: Any) -> Iterator[Callable[..., list[Any]]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--cluster needs Dask: pip install ".[cluster]"') from None
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {address}: no Dask scheduler answers there: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError(f"--cluster {address}: has no workers; start `dask worker`") from None
        _check_code(client, address)
        # The result of a task, unlike scattered data, is made again if its workers die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = client.submit(_keep, _Opaque(shared), key=f"shared-{uuid.uuid4().hex}")

        def run(function: Callable[[Any, Any], Any], jobs: Sequence[Any]) -> list[Any]:
            wrapped = [_Opaque((function, job)) for job in jobs]
            try:
                return _gathered(client, client.map(_call, [held] * len(jobs), wrapped, pure=False))
            except KilledWorker:
                raise InputError(f"--cluster {address}: its workers keep dying. {_AGAIN}") from None
            except Exception as error:
                if client.status == "running" and not isinstance(error, CancelledError):
                    raise
                raise InputError(f"--cluster {address}: it was lost. {_AGAIN}") from None

        yield run


def _gathered(client: Any, futures: list[Any]) -> list[Any]:
    """`gather` alone would wait for ever on a scheduler that is gone."""
    from distributed import wait

    while client.status == "running":
        with suppress(TimeoutError), client.as_current():
            wait(futures, timeout=1)
            return client.gather(futures)
    raise CancelledError


def _check_code(client: Any, address: str) -> None:
    """Workers with other code would give other results, or fail to read their jobs."""

    # Nested, so that it is sent whole, and needs no stovsp there.
    def fingerprint() -> str:
        import hashlib
        from importlib.util import find_spec
        from pathlib import Path

        if (spec := find_spec("stovsp")) is None or spec.origin is None:
            return "no stovsp"
        texts = sorted(path.read_text("utf-8") for path in Path(spec.origin).parent.rglob("*.py"))
        return hashlib.sha256("".join(texts).encode()).hexdigest()

    ours = fingerprint()
    for worker, theirs in client.run(fingerprint).items():
        if theirs != ours:
            has = theirs if theirs == "no stovsp" else "another version of stovsp"
            raise InputError(
                f"--cluster {address}: the worker {worker} has {has}. Install this one there, and "
                "start the worker again"
            )


def _keep(shared: _Opaque) -> _Opaque:
    threadpool_limits(1)
    return shared


def _call(shared: _Opaque, work: _Opaque) -> Any:
    function, job = work.content
    return function(shared.content, job)
