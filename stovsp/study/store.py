"""Finished parts of a long run, each kept under a hash of all that went into it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from stovsp.sources.files.writer import write_text

T = TypeVar("T")


@dataclass(frozen=True)
class Store:
    folder: Path

    def kept(self, name: str, inputs: Any, kind: type[T], make: Callable[[], T]) -> T:
        path = self.path(name, inputs)
        found = self.read(path, kind)
        return self.write(path, kind, make()) if found is None else found

    def path(self, name: str, inputs: Any) -> Path:
        key = hashlib.sha256(json.dumps([inputs, code_hash()], sort_keys=True).encode())
        return self.folder / f"{name}-{key.hexdigest()[:20]}.json"

    def read(self, path: Path, kind: type[T]) -> T | None:
        """None for a part that is missing or damaged."""
        try:
            return TypeAdapter(kind).validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, path: Path, kind: type[T], part: T) -> T:
        """Returns it as read back, so that a resumed run equals an unbroken one to the digit."""
        adapter = TypeAdapter(kind)
        write_text(path, text := adapter.dump_json(part).decode())
        return adapter.validate_json(text)


@cache
def code_hash() -> str:
    """A result is stale once the code that computes it changes, whatever the version says."""
    package = Path(__file__).parent.parent
    files = sorted(
        p
        for p in package.glob("*/**/*.py")
        if not {"report", "cli"} & set(p.relative_to(package).parts)
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
