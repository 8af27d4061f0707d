"""Keep an output from replacing a file that it was made from."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from stovsp.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class _Call:
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)


# The guarded calls under way, outermost first. Each has the files of those inside it too.
_CALLS: ContextVar[tuple[_Call, ...]] = ContextVar("calls", default=())


def files_read() -> frozenset[Path]:
    """So far, by the innermost guarded call."""
    calls = _CALLS.get()
    return frozenset(calls[-1].read if calls else ())


@dataclass(frozen=True, eq=False)
class FromFiles:
    """A result that remembers the files which had been read for it when it was made."""

    inputs: frozenset[Path] = field(
        default_factory=files_read, kw_only=True, repr=False, compare=False
    )


@contextmanager
def guarding_inputs() -> Iterator[None]:
    token = _CALLS.set((*_CALLS.get(), _Call()))
    try:
        yield
    finally:
        _CALLS.reset(token)


def guarded(function: Callable[P, T]) -> Callable[P, T]:
    """It may not write over what it reads, nor over the `inputs` of an argument or of `self`."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with guarding_inputs():
            for argument in (*args, *kwargs.values()):
                for each in argument if isinstance(argument, list | tuple) else [argument]:
                    if isinstance(inputs := getattr(each, "inputs", None), frozenset):
                        _note_read(inputs)
            return function(*args, **kwargs)

    return call


def claim(path: Path, *, to_write: bool) -> None:
    """Whichever of the two uses comes second is refused."""
    if not (calls := _CALLS.get()) or not os.path.isfile(path):
        return
    real = path.resolve()
    # On some disks, names that differ in case are one file.
    name = real.name.casefold()
    for other in calls[0].read if to_write else calls[0].written:
        if other.name.casefold() == name and os.path.isfile(other) and other.samefile(real):
            raise InputError(
                f"{path}: is one of the inputs, and would be lost. Name another file for the output"
            )
    if to_write:
        calls[0].written.add(real)
    else:
        _note_read([real])


def _note_read(paths: Iterable[Path]) -> None:
    for call in _CALLS.get():
        call.read.update(paths)
