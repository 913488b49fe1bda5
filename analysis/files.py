"""Writes that leave either the old file or the whole new one, whenever they are interrupted."""

import errno
import hashlib
import json
import os
import re
import socket
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from analysis.errors import FileError

PARTIAL_SUFFIX = ".partial"
_PARTIAL_NAME = re.compile(r"\.(?:(?P<host>[0-9a-f]{8})-(?P<process>\d{1,9})-)?[0-9a-f]+\.partial")
_HOST = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_LONGEST_WRITE_S = 86_400
_being_written: set[str] = set()
NAME_ERRORS = frozenset({errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG})


class BadName(FileError):
    def __init__(self, cause: str, remedy: str = 'Choose a short name without any of " * : < > ? |.') -> None:
        super().__init__(cause, remedy)


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` on success. `durable` also survives a power cut."""
    partial = path.with_name(f".{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}")
    try:
        _make_folder(path.parent, durable)
        with suppress(OSError):
            _clear_stale(path.parent, [other.name for other in path.parent.glob(f".*{PARTIAL_SUFFIX}")])
        _being_written.add(partial.name)
        try:
            yield partial
            if durable:
                _sync(partial)
            partial.replace(path)
        finally:
            _being_written.discard(partial.name)
            partial.unlink(missing_ok=True)
        if durable:
            _sync(path.parent)
    except OSError as error:
        if error.errno in NAME_ERRORS:
            raise BadName(f"The disk cannot hold a file named {path}.") from error
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}.",
            "Check that the disk has room and is writable, then run the same command again.",
        ) from error


def clear_partials(folder: Path) -> None:
    """Delete, at any depth, the temporary files of writers that were killed."""
    for at, _, names in os.walk(folder):
        _clear_stale(at, names)


def move(path: Path, target: Path) -> None:
    """Rename a file or a folder, in one step that survives a power cut."""
    try:
        _make_folder(target.parent, True)
        path.rename(target)
        for folder in {path.parent, target.parent}:
            _sync(folder)
    except OSError as error:
        raise FileError(f"Cannot move {path} to {target}: {error.strerror}.") from error


def write_bytes(path: Path, data: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str, *, durable: bool = False) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"), durable=durable)


def write_json(path: Path, value: Any, *, durable: bool = False) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", durable=durable)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error


def read_afresh(path: Path) -> bytes:
    """From the disk itself, where the system can be told to forget what it has cached."""
    with suppress(OSError), path.open("rb") as file:
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return read_bytes(path)


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _clear_stale(folder: str | Path, names: list[str]) -> None:
    for name in names:
        if name.endswith(PARTIAL_SUFFIX) and (found := _PARTIAL_NAME.fullmatch(name)):
            path = Path(folder, name)
            with suppress(OSError):
                if not _may_be_writing(found["host"], found["process"], path):
                    path.unlink()


def _may_be_writing(host: str | None, process: str | None, path: Path) -> bool:
    """Another computer's process cannot be asked, so its file is given a day."""
    if process is None or time.time() - path.stat().st_ctime > _LONGEST_WRITE_S:
        return False
    if (host, int(process)) == (_HOST, os.getpid()):
        return path.name in _being_written
    if host == _HOST:
        try:
            os.kill(int(process), 0)  # sends nothing
        except ProcessLookupError:
            return False
    return True


def _make_folder(folder: Path, durable: bool) -> None:
    if folder.is_dir():
        return
    _make_folder(folder.parent, durable)
    folder.mkdir(exist_ok=True)
    if durable:
        _sync(folder.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
