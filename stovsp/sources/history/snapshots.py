"""The files of a GTFS-Realtime archive, one at a time. Each is a snapshot of the whole feed."""

import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from stovsp.errors import InputError
from stovsp.problem.sizes import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOTS
from stovsp.sources.files.tally import Tally
from stovsp.sources.history.entities import published_at

TARS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
# zipfile raises RuntimeError for a member that is locked, and ValueError for a bad offset.
_UNREADABLE = (
    OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile,
    tarfile.TarError,
)  # fmt: skip
Member = tuple[str, Callable[[], Any]]


def message_type() -> Any:
    try:
        from google.transit.gtfs_realtime_pb2 import FeedMessage
    except ImportError:
        raise InputError(
            'reading GTFS-Realtime needs gtfs-realtime-bindings: pip install ".[realtime]"'
        ) from None
    return FeedMessage


def snapshots(paths: Sequence[Path], tally: Tally) -> Iterator[Any]:
    """Each sound `FeedMessage` in these files, folders, zips and tars. `tally` names the rest."""
    from google.protobuf.message import DecodeError

    kind = message_type()
    members = (member for path in paths for member in _members(path, tally))
    for count, (name, opener) in enumerate(members, 1):
        _check_count(name, count)
        try:
            with opener() as stream:
                message = kind.FromString(_content(name, stream))
            if not message.HasField("header"):
                raise ValueError("is empty, or is no GTFS-Realtime message")
            if not published_at(message):
                raise ValueError("has no timestamp, to tell past from future by")
        except DecodeError:
            tally.damaged.append(f"{name}: is cut short, or is no GTFS-Realtime message")
        except _UNREADABLE as error:
            tally.damaged.append(f"{name}: {getattr(error, 'strerror', None) or error}")
        else:
            yield message


def _check_count(name: object, count: int) -> None:
    if count > MAX_SNAPSHOTS:
        raise InputError(f"{name}: one import reads at most {MAX_SNAPSHOTS:,} snapshots")


def _content(name: str, stream: IO[bytes]) -> bytes:
    source = gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
    content = io.BytesIO()
    while block := source.read(1 << 18):
        if content.tell() + len(block) > MAX_SNAPSHOT_BYTES:
            raise ValueError(f"is longer than the limit of {MAX_SNAPSHOT_BYTES:,} bytes")
        content.write(block)
    return content.getvalue()


def is_hidden(name: str) -> bool:
    return PurePath(name).name.startswith(".") or name.startswith("__MACOSX")


def _members(path: Path, tally: Tally) -> Iterator[Member]:
    name = path.name.lower()
    try:
        if path.is_dir():
            names = sorted(each for each in os.listdir(path) if not is_hidden(each))
            _check_count(path, len(names))
            for each in names:
                if not ((path / each).is_symlink() and (path / each).is_dir()):  # it may loop
                    yield from _members(path / each, tally)
        elif name.endswith(".zip"):
            with zipfile.ZipFile(path) as archive:
                _check_count(path, len(archive.infolist()))
                for entry in archive.infolist():
                    if not entry.is_dir() and not is_hidden(entry.filename):
                        yield f"{path}/{entry.filename}", partial(archive.open, entry)
        elif name.endswith(TARS):
            with tarfile.open(path, "r:*") as tar:
                while item := tar.next():
                    tar.members.clear()  # type: ignore[attr-defined]  # or it remembers them all
                    if item.isfile() and not is_hidden(item.name):
                        yield f"{path}/{item.name}", partial(tar.extractfile, item)
        else:
            yield str(path), partial(open, path, "rb")
    except InputError:
        raise
    except _UNREADABLE as error:
        reason = str(getattr(error, "strerror", None) or error).splitlines()[0]
        tally.damaged.append(f"{path}: cannot be read to its end: {reason}")
