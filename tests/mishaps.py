"""Kills and damage, and what must hold of an export after them."""

import hashlib
import json
import os
import shutil
from contextlib import contextmanager, suppress
from itertools import count
from unittest import mock

from station.api import Station


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """From the given change to a folder on, none succeeds, so nothing can tidy up. Yields whether that came."""
    changes, struck = count(), []

    def mortal(change):
        def call(*arguments, **options):
            if next(changes) >= step:
                struck.append(True)
                raise Killed
            return change(*arguments, **options)

        return call

    names = ("replace", "rename", "unlink", "rmdir")
    with mock.patch.multiple(os, **{name: mortal(getattr(os, name)) for name in names}), suppress(Killed):
        yield struck


def damage(path, how, place=0.5):
    """A flipped bit keeps the file's date, as rot does."""
    data, before = bytearray(path.read_bytes()), path.stat()
    index = int(place * len(data))
    if how == "delete":
        path.unlink()
    elif how == "flip" and data:
        data[index] ^= 1
        path.write_bytes(data)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        path.write_bytes(data[: index if how == "cut" else 0])


def tree(folder):
    """Every file's checksum, and None for every folder."""
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        if path.is_file()
        else None
        for path in folder.rglob("*")
    }


COVERS = {"manifest.json", "README.md", "CITATION.cff", "splits.json", "load.py", "index.html"}


def manifest_of(out):
    return json.loads((out / "manifest.json").read_text())


def assert_honest(out):
    """What the manifest lists is whole, and it accounts for every other file but the temporary ones."""
    found = {
        name: checksum for name, checksum in tree(out).items() if checksum and not name.endswith(".partial")
    }
    if found:
        manifest = manifest_of(out)
        listed = {name: sha for scene in manifest["scenes"].values() for name, sha in scene["sha256"].items()}
        assert listed.items() <= found.items()
        assert found.keys() <= {*listed, *manifest["unfinished"], *COVERS}


def afresh(station, scratch, *, joint=False, **options):
    """The tree of a first export, from a copy of the dataset without `derived/`."""
    shutil.rmtree(scratch, ignore_errors=True)
    copy = Station(
        shutil.copytree(station.folder, scratch / "data", ignore=shutil.ignore_patterns("derived"))
    )
    if joint:
        copy.truth(joint=True)
    copy.export(scratch / "out", **options)
    return tree(scratch / "out")
