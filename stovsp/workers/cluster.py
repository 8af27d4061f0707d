"""The same jobs on a Dask cluster."""

import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from stovsp.errors import InputError


class _Parcel:
    """Keeps Dask from looking inside what it carries."""

    def __init__(self, content: Any) -> None:
        self.content = content


@contextmanager
def on_cluster(address: str, shared: Any) -> Iterator[Callable[..., list[Any]]]:
    try:
        from distributed import Client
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
        # The result of a task, unlike scattered data, is made again if its workers die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = client.submit(_keep, _Parcel(shared), key=f"shared-{uuid.uuid4().hex}")

        def run(function: Callable[[Any, Any], Any], jobs: Sequence[Any]) -> list[Any]:
            parcels = [_Parcel((function, job)) for job in jobs]
            return client.gather(client.map(_call, [held] * len(jobs), parcels, pure=False))

        yield run


def _keep(parcel: _Parcel) -> _Parcel:
    threadpool_limits(1)
    return parcel


def _call(shared: _Parcel, work: _Parcel) -> Any:
    function, job = work.content
    return function(shared.content, job)
