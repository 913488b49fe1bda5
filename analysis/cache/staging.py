"""Files are made in a folder aside and then moved into place. What a killed writer leaves, the next one clears.

The locks are the operating system's, on the folders themselves: they need no file, and die with their process.
"""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from analysis.errors import FileError
from analysis.files import PARTIAL_SUFFIX, clear_partials

_PARTIALS = f".{'[0-9a-f]' * 12}{PARTIAL_SUFFIX}"


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Against other threads too, and not re-entrant."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder inside `folder`, which is gone afterwards."""
    aside = folder / f".{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}"
    try:
        with ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            with locked(folder):
                _clear_abandoned(folder)
                aside.mkdir()
                stack.enter_context(locked(aside))
            stack.callback(shutil.rmtree, aside, ignore_errors=True)
            yield aside
    except OSError as error:
        raise FileError(
            f"Cannot write to {folder}: {error.strerror or error}.",
            "Check that the disk has room and is writable, then run the same command again.",
        ) from error


def clear_leftovers(root: Path) -> None:
    """Of killed writers, at any depth."""
    clear_partials(root)
    for folder, inner, _ in os.walk(root):
        if any(name.endswith(PARTIAL_SUFFIX) for name in inner):
            with suppress(OSError), locked(Path(folder)):
                _clear_abandoned(Path(folder))
        inner[:] = [name for name in inner if not name.endswith(PARTIAL_SUFFIX)]


def contents(folder: Path) -> list[str]:
    """Its files at any depth, as paths from it, without those that are being written."""
    found: list[str] = []
    for parent, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if not name.endswith(PARTIAL_SUFFIX)]
        found += [Path(parent, name).relative_to(folder).as_posix() for name in names]
    return sorted(name for name in found if not name.endswith(PARTIAL_SUFFIX))


def move(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def remove(folder: Path, names: Iterable[str]) -> None:
    """With the folders inside `folder` that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()


def _clear_abandoned(folder: Path) -> None:
    for path in folder.glob(_PARTIALS):
        with suppress(OSError), locked(path, wait=False):
            shutil.rmtree(path)
