"""Anyone's method, by its address: `package.module:Name` or `file.py:Name`."""

import importlib.util
import pkgutil
import runpy
import sys
from functools import cache
from pathlib import Path
from typing import Any

from analysis.errors import InputError


def source_file(address: str) -> Path:
    """Found without running it."""
    place = address.rpartition(":")[0]
    try:
        spec = None if place.endswith(".py") else importlib.util.find_spec(place)
    except (ImportError, ValueError):
        spec = None
    if not (spec or Path(place).is_file()):
        raise InputError(
            f"Cannot load {address}: there is no such file or module.", "Write file.py:Name or module:Name."
        )
    return Path(spec.origin or place if spec else place).absolute()


def load(address: str) -> Any:
    """A function of `Inputs`, or the one instance of a class whose instances are such functions."""
    file = source_file(address)
    return _loaded(address, file, file.is_file() and file.stat().st_mtime_ns)


@cache
def _loaded(address: str, file: Path, _changed_ns: int) -> Any:
    place, _, name = address.rpartition(":")
    try:
        if place.endswith(".py"):
            sys.path.append(str(file.parent))  # last, so that a neighbouring analysis.py hides nothing
            found = runpy.run_path(str(file))[name]
        else:
            found = pkgutil.resolve_name(address)
        method = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {address}: {type(error).__name__}: {error}.") from error
    if not callable(method):
        raise InputError(f"Cannot load {address}: it cannot be called.")
    return method
