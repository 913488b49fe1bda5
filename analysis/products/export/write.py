"""An export's folder, which one writer at a time brings up to date.

The manifest names each file before it is touched, and lists a scene only while all of its files are whole. So it is
true at every instant, and the next writer can tell an interrupted one's files from the user's own.
"""

import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from analysis import files, images
from analysis.arrays import Array
from analysis.cache import Entry
from analysis.cache.staging import locked, remove
from analysis.dataset import Dataset
from analysis.dataset.records import FORMAT_VERSION, fingerprint
from analysis.errors import FileError, InputError
from analysis.options import Publication
from analysis.products.export.contents import Contents
from analysis.products.export.covers import covers
from analysis.products.export.manifest import MANIFEST_NAME, ExportedScene, Manifest, Split
from analysis.products.export.rounding import write_packed
from analysis.progress import Progress
from analysis.workers.parallel import threaded_map

_README = "README.md"
_UNFILTERED = (cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)
"""So that the loader needs no library for masks."""
_LISTING_INTERVAL_S = 5
"""A kill costs no more finished work than this, and many small scenes do not each rewrite the manifest."""


def earlier_manifest(dataset: Dataset, out: Path) -> Manifest | None:
    """None for a new or empty folder. One that holds anything but this dataset's export is refused."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file.", "Name a new or empty folder.")
    if all(path.name.startswith(".") for path in out.glob("*")):
        return None
    manifest = Manifest.load_derived(out / MANIFEST_NAME)
    if manifest and manifest.dataset_id == dataset.record.id:
        return manifest
    spare = _spare_manifest(dataset, out).load()
    if spare and any(len(scene.damaged(out)) < len(scene.sha256) for scene in spare.scenes.values()):
        return spare
    raise InputError(
        f"{out} holds files, but no readable manifest of an export of this dataset.",
        "Name a new or empty folder.",
    )


def _spare_manifest(dataset: Dataset, out: Path) -> Entry[Manifest]:
    """Says which files are the export's, should its own manifest be lost."""
    key = fingerprint(out.resolve(), dataset.record.id)
    return Entry(dataset.derived / ".exports", f"{key}.json", Manifest, key)


@contextmanager
def open_export(dataset: Dataset, out: Path) -> Iterator["Export"]:
    """Waits for any other writer of the folder."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with locked(out):
            new = Manifest(
                format_version=FORMAT_VERSION, dataset_id=dataset.record.id, simulated=dataset.simulated
            )
            earlier = earlier_manifest(dataset, out) or new
            files.clear_partials(out)
            yield Export(dataset, out, earlier.model_copy(update=new.model_dump(exclude_unset=True)))
    except OSError as error:
        raise FileError(
            f"Cannot export to {out}: {error.strerror or error}.",
            "Check that the disk has room and is writable, then run the same command again.",
        ) from error


@dataclass
class Export:
    dataset: Dataset
    out: Path
    manifest: Manifest

    def withdraw(self, scenes: Collection[str]) -> None:
        """Remove these scenes, and whatever an interrupted export left."""
        kept = {name: scene for name, scene in self.manifest.scenes.items() if name not in scenes}
        owned = self.manifest.names()
        if going := owned - {name for scene in kept.values() for name in scene.sha256}:
            self._commit(kept, owned)
            self._remove(going)
            self._commit(kept, ())

    def update(self, wanted: Sequence[Contents], splits: Mapping[str, Split], progress: Progress) -> None:
        """Write the files of these scenes that are missing, outdated or damaged. Other scenes stay."""
        whole = {each.truth.scene.name: self._whole_files(each) for each in wanted}
        sizes = {each.truth.scene.name: each.sizes() for each in wanted}
        due = {
            name: size for scene in sizes for name, size in sizes[scene].items() if name not in whole[scene]
        }
        scenes = {name: scene for name, scene in self.manifest.scenes.items() if name not in whole}
        owned = self.manifest.names()
        going = owned.difference(*whole.values(), *(scene.sha256 for scene in scenes.values()))
        self._require_place(due, going)

        def list_scene(each: Contents) -> None:
            name = each.truth.scene.name
            checksums = {n: whole[name][n] for n in sizes[name]}
            scenes[name] = each.entry.model_copy(update={"sha256": checksums, "split": splits[name]})

        to_write = []
        for each in wanted:
            if due.keys() & sizes[each.truth.scene.name]:
                to_write.append(each)
            else:
                list_scene(each)
        self._commit(scenes, owned | due.keys())
        self._remove(going)
        unfinished, listed_s = (owned - going) | due.keys(), time.monotonic()
        try:
            for each in to_write:
                whole[each.truth.scene.name] |= threaded_map(
                    partial(self._write, exact=each.entry.form.exact), _computed(each, due, progress)
                )
                list_scene(each)
                if time.monotonic() - listed_s > _LISTING_INTERVAL_S:
                    self._commit(scenes, unfinished)
                    listed_s = time.monotonic()
        finally:
            self._commit(scenes, unfinished)

    def _whole_files(self, contents: Contents) -> dict[str, str]:
        """The checksums of the scene's files that can stay as they are."""
        exported = self.manifest.scenes.get(contents.truth.scene.name)
        if exported is None or exported.key != contents.entry.key:
            return {}
        good = contents.sizes().keys() - exported.damaged(self.out)
        return {name: checksum for name, checksum in exported.sha256.items() if name in good}

    def _require_place(self, due: dict[str, int], going: set[str]) -> None:
        for name in due.keys() - going:
            if os.path.lexists(self.out / name):
                raise InputError(
                    f"{self.out / name} is in the way, and no export wrote it.",
                    "Move it, or name a new folder.",
                )
        freed = sum(path.stat().st_size for name in going if (path := self.out / name).is_file())
        needed, free = sum(due.values()) - freed, shutil.disk_usage(self.out).free
        if needed > free:
            raise FileError(
                f"The export needs {needed / 1e9:.1f} GB, but {free / 1e9:.1f} GB are free.",
                "Make room first.",
            )

    def _commit(self, scenes: dict[str, ExportedScene], owned: Collection[str]) -> None:
        """Of the `owned` files, those of no listed scene are recorded as unfinished."""
        unfinished = set(owned).difference(*(scene.sha256 for scene in scenes.values()))
        changes = {
            "scenes": {name: scenes[name] for name in natsorted(scenes)},
            "unfinished": sorted(unfinished),
        }
        self.manifest = self.manifest.model_copy(update=changes)
        self.manifest.save(self.out / MANIFEST_NAME)
        if not unfinished:
            with suppress(FileError):  # a read-only dataset can still be exported
                _spare_manifest(self.dataset, self.out).put(lambda _: self.manifest)

    def _remove(self, names: set[str]) -> None:
        inside = self.out.resolve()
        remove(
            self.out, [name for name in names if (self.out / name).parent.resolve().is_relative_to(inside)]
        )

    def describe(self, about: Publication, splits: Mapping[str, Split]) -> None:
        """Give each scene its split, and write the covers. One that the publisher has edited is theirs."""
        scenes = {
            name: scene.model_copy(update={"split": splits[name]})
            for name, scene in self.manifest.scenes.items()
        }
        manifest = self.manifest.model_copy(update={"scenes": scenes})
        written = manifest.covers_as_written | {_README: manifest.readme_as_written}
        for name, data in covers(manifest, about).items():
            path, checksum = self.out / name, files.checksum(data)
            if not path.exists() or (
                path.is_file() and files.file_checksum(path) == written.get(name) != checksum
            ):
                files.write_bytes(path, data, durable=True)
            written[name] = checksum
        self.manifest = manifest.model_copy(
            update={"readme_as_written": written.pop(_README), "covers_as_written": written}
        )
        self._commit(scenes, manifest.unfinished)

    def _write(self, item: tuple[str, Array | bytes | Path], exact: bool) -> tuple[str, str]:
        name, content = item
        path = self.out / name
        if isinstance(content, Path):
            with files.replacing(path) as copy:
                shutil.copyfile(content, copy)
        elif isinstance(content, bytes):
            files.write_bytes(path, content)
        elif content.dtype.itemsize == 1 and content.ndim == 2:
            codes = content.view(np.uint8) * np.uint8(255 if content.dtype == bool else 1)
            files.write_bytes(path, bytes(cv2.imencode(".png", codes, _UNFILTERED)[1]))
        elif content.dtype == np.float32 and not exact:
            write_packed(path, content)
        else:
            images.write_image(path, content)
        with path.open("rb") as file:  # on the disk before the manifest vouches for it
            os.fsync(file.fileno())
        return name, files.file_checksum(path)


def _computed(
    contents: Contents, due: Collection[str], progress: Progress
) -> Iterator[tuple[str, Array | bytes | Path]]:
    total = len(contents.sizes())
    for done, (name, source) in enumerate(contents.sources()):
        if name in due:
            progress(f"Exporting {contents.truth.scene.name}", done, total)
            yield name, source if isinstance(source, Path) else source()
