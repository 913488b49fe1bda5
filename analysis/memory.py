"""How much memory this process may still take, so that work that cannot fit is refused before it starts."""

import math
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from analysis.errors import InputError

PROC = Path("/proc")
CGROUPS = Path("/sys/fs/cgroup")
_REMEDY = "Reduce or crop the image, close other programs, or use a computer with more memory."
_OPENCV_OUT_OF_MEMORY = -4
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""By controller, for version 2 and version 1: the limit, the usage, and the prefix in `memory.stat`."""


def require(needed_bytes: float, what: str) -> None:
    """Refuse `what`, which starts a sentence, unless this many more bytes can be had."""
    free_bytes, limit = min(_allowances(), default=(math.inf, ""))
    if needed_bytes > free_bytes:
        raise InputError(
            f"{what} needs about {needed_bytes / 1e9:.2f} GB of memory, "
            f"but {limit} leaves {max(free_bytes, 0) / 1e9:.2f} GB.",
            _REMEDY,
        )


@contextmanager
def exhaustion_named() -> Iterator[None]:
    """For what no estimate foresaw: an allocation that fails becomes an expected failure."""
    try:
        yield
    except Exception as error:
        in_opencv = type(error).__module__ == "cv2" and (
            getattr(error, "code", None) == _OPENCV_OUT_OF_MEMORY or "bad_alloc" in str(error)
        )
        if not (in_opencv or isinstance(error, MemoryError)):
            raise
        raise InputError("The memory ran out.", _REMEDY) from error


def _allowances() -> Iterator[tuple[float, str]]:
    own, computer = _figures(PROC / "self/status"), _figures(PROC / "meminfo")
    if "MemAvailable" in computer:
        yield 1024 * (computer["MemAvailable"] + computer.get("SwapFree", 0)), "this computer"
    for kind, used, name in (
        (resource.RLIMIT_AS, "VmSize", "the limit on address space (ulimit -v)"),
        (resource.RLIMIT_DATA, "VmData", "the limit on data (ulimit -d)"),
    ):
        if (most := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield most - 1024 * own.get(used, 0), name
    for free_bytes in _cgroup_allowances():
        yield free_bytes, "the memory limit of this container or job"


def _cgroup_allowances() -> Iterator[int]:
    """Of this process's group and each one above it. Cached files count as used, but give way."""
    for line in _lines(PROC / "self/cgroup"):
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, prefix = _CGROUP_FILES[controller]
        inner = Path(group.lstrip("/"))
        for folder in (CGROUPS / controller / part for part in (inner, *inner.parents)):
            with suppress(OSError, ValueError):  # not mounted here, or "max"
                free_bytes = int((folder / limit).read_text()) - int((folder / usage).read_text())
                held = _figures(folder / "memory.stat")
                yield free_bytes + sum(held.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))


def _figures(path: Path) -> dict[str, int]:
    rows = (line.replace(":", " ").split() for line in _lines(path))
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").splitlines()
    except OSError:
        return []
