"""Compile a function with numba, and keep it between runs."""

import hashlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.dispatcher import Dispatcher
from numba.misc.appdirs import user_cache_dir

_COMPILING = event.TimingListener()
event.register("numba:compile", _COMPILING)


def cache_folder(roots: Iterable[Path]) -> Path | None:
    """In the first of `roots` that can be written."""
    for root in roots:
        with suppress(OSError):
            (root / "numba").mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root / "numba").close()
            return root / "numba"
    return None


_ROOTS = (
    numba.config.CACHE_DIR,
    Path(__file__).parent / "__pycache__",
    user_cache_dir("stovsp", False),
)
_CACHE = cache_folder(Path(root) for root in _ROOTS if root)


@cache
def source_key(module: str) -> str:
    """Of a module's source, and that of every module whose compiled functions it can reach.

    numba's cache misses a change in a function that another file calls, so this names the cache.
    """
    names = vars(sys.modules[module])
    called = {each.__module__ for each in names.values() if isinstance(each, Dispatcher)}
    keys = "".join(source_key(other) for other in sorted(called - {module}))
    return hashlib.sha256(Path(names["__file__"]).read_bytes() + keys.encode()).hexdigest()[:12]


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        theirs = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = f"{_CACHE}/{source_key(function.__module__)}"
        try:
            return numba.njit(cache=_CACHE is not None, no_cfunc_wrapper=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = theirs

    return decorate


# For small functions that allocate nothing, where counting references would be most of the time.
lean = compiled(_nrt=False, nogil=True)
# Python must not call these. A way in for it would take longer to compile than they do.
inner = compiled(_nrt=False, nogil=True, no_cpython_wrapper=True)
inlined = compiled(_nrt=False, nogil=True, no_cpython_wrapper=True, forceinline=True)


def search_clock() -> float:
    """Seconds for time limits. It leaves out compiling, which would use up a first run's."""
    return time.monotonic() - (_COMPILING.duration if _COMPILING.done else 0.0)
