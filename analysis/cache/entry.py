"""The one cache behind `derived/`. Using it loads no image library.

An entry is a JSON record and the files that it lists. The record is written last, and holds the key of its recipe
and inputs, each file's checksum, and a seal over itself. Whatever fails one of the three is built again.
"""

import json
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from analysis import files
from analysis.cache.staging import contents, locked, move, remove, staging
from analysis.dataset.records import Record, fingerprint
from analysis.errors import FileError

Kind = TypeVar("Kind", bound=Record)
_SETTLED_NS = 2 * 10**9
"""The coarsest step of a file system's clock. A younger file could change again and keep its times."""


@dataclass(frozen=True)
class Entry(Generic[Kind]):
    folder: Path
    name: str
    """Of the record. Like those of its files, a path from `folder`, which entries may share."""
    kind: type[Kind]
    key: str | None
    """The `fingerprint` of a recipe and the inputs. None reads whatever was built last."""

    def get(self, build: Callable[[Path], Kind]) -> Kind:
        """The record, built first if the entry is absent, stale or damaged."""
        return self.load() or self.put(build)

    def load(self) -> Kind | None:
        """None unless the record is current and all of its files are whole."""
        record, checksums = self._read()
        return record if all(_matches(self.folder / name, crc) for name, crc in checksums.items()) else None

    def peek(self) -> Kind | None:
        """The record if it is current, without a look at its files."""
        return self._read()[0]

    def paths(self) -> list[Path]:
        """Its files, for use after `get` or `load`."""
        return [self.folder / name for name in self._read()[1]]

    def path(self, name: str) -> Path:
        """One file, checked now: for a reader that comes long after `get`."""
        if not _matches(self.folder / name, self._read()[1].get(name)):
            raise FileError(f"{self.folder / name} was changed or damaged while in use.", "Try again.")
        return self.folder / name

    def put(self, build: Callable[[Path], Kind]) -> Kind:
        """`build` writes the files into the empty folder that it is given, and returns the record."""
        with staging(self.folder) as out:
            record = build(out)
            checksums = {name: _checksum(out / name) for name in contents(out)}
            body = json.loads(record.model_dump_json())
            seal = fingerprint(body, self.key, checksums)
            files.write_json(
                out / self.name, body | {"cache": {"key": self.key, "files": checksums, "seal": seal}}
            )
            with locked(self.folder):
                remove(self.folder, self._sealed()[2].keys() - checksums.keys())
                move(out, self.folder, [*checksums, self.name])
        return record

    def store(self, record: Kind, data: dict[str, bytes]) -> None:
        """`put`, for files that are at hand."""

        def write(out: Path) -> Kind:
            for name, content in data.items():
                (out / name).write_bytes(content)
            return record

        self.put(write)

    def discard(self) -> None:
        with suppress(OSError):  # left on a read-only disk, it is still never served
            remove(self.folder, [self.name, *self._sealed()[2]])

    def _read(self) -> tuple[Kind | None, dict[str, str]]:
        body, key, checksums = self._sealed()
        if body is not None and self.key in (None, key):
            with suppress(ValueError):
                return self.kind.model_validate_json(json.dumps(body)), checksums
        return None, {}

    def _sealed(self) -> tuple[dict[str, Any] | None, str | None, dict[str, str]]:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            body = json.loads((self.folder / self.name).read_bytes())
            cache = body.pop("cache")
            if cache["seal"] == fingerprint(body, cache["key"], cache["files"]):
                return body, cache["key"], cache["files"]
        return None, None, {}


def prune(folder: Path, kept: Iterable[Entry[Any]] = ()) -> None:
    """Delete all that is in the folder but these entries, and what is being built."""
    with suppress(OSError), locked(folder):
        wanted = {path for entry in kept for path in (entry.folder / entry.name, *entry.paths())}
        remove(folder, [name for name in contents(folder) if folder / name not in wanted])


def _matches(path: Path, checksum: str | None) -> bool:
    try:
        status = path.stat()
        if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
            return _checksum(path) == checksum
        return (
            _remembered(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            == checksum
        )
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _remembered(path: Path, *_state: int) -> str:
    """A process reads an unchanged file once for its checksum, however often it asks."""
    return _checksum(path)


def _checksum(path: Path) -> str:
    """Size and CRC-32, which finds accidents at three times the speed of SHA-256."""
    crc = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            crc = zlib.crc32(block, crc)
        return f"{file.tell()}-{crc:08x}"
