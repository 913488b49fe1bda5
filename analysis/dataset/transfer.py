"""Copying between a dataset and its backup, so that whatever is replaced is kept."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from analysis import files
from analysis.dataset.holdings import Holdings, Role
from analysis.dataset.inventory import Entry
from analysis.dataset.records import SceneHistory, SceneRecord
from analysis.dataset.scene import Scene, folded
from analysis.errors import FileError

REPLACED_NAME = "replaced"


class DamagedOriginal(FileError):
    """The file to copy is at fault, and not the disk that it goes to."""


@dataclass(frozen=True)
class Receiver:
    """The dataset that is written to. The caller holds its lock."""

    folder: Path
    moment: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%d_%H%M%S.%f}")

    def place_for_replaced(self, path: Path) -> Path:
        return self.folder / REPLACED_NAME / self.moment / path.relative_to(self.folder)

    def retire(self, path: Path) -> None:
        files.move(path, self.place_for_replaced(path))

    def receive(self, source: Path, target: Path, sha256: str | None) -> bool:
        """Whether anything had to be written."""
        try:
            data = files.read_bytes(source)
        except FileError as error:
            raise DamagedOriginal(error.cause) from error
        if sha256 and files.checksum(data) != sha256:
            raise DamagedOriginal(f"{source} no longer matches its checksum.")
        try:
            before = files.read_afresh(target) if target.exists() else b""
        except FileError:
            self.retire(target)
            before = b""
        if before == data and target.exists():
            return False
        grown = sha256 is None and data.startswith(before)  # as a log does
        if before and not grown and before != SceneRecord().to_bytes():
            files.write_bytes(self.place_for_replaced(target), before, durable=True)
        with files.replacing(target, durable=True) as partial:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if files.read_afresh(partial) != data:
                raise FileError(f"{target} read back differently from what was written.", "Use another disk.")
            status = source.stat()
            os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        return True

    def receive_listed(self, source: Path, target: Holdings, name: str, entry: Entry) -> bool:
        """Only a record that was listed with another checksum is entered at once; new ones can wait."""
        path = target.folder / name
        differs = name in target.listed and target.listed[name].sha256 != entry.sha256
        with target.inventory.replacing(path, entry) if differs else nullcontext():
            return self.receive(source, path, entry.sha256)


def in_safe_order(roles: dict[str, Role], names: list[str]) -> list[list[str]]:
    """Each record after what it vouches for, so that a copy that is cut short claims nothing that it lacks."""

    def stage(name: str) -> int:
        if roles[name] == "fixed":
            return 2 if name.count("/") == 3 else 0
        return 1 if roles[name] in ("frame", "loose") else 3

    return [[name for name in names if stage(name) == number] for number in range(4)]


def conflicts(one: Holdings, other: Holdings) -> list[str]:
    """Records that never change, are sound on both sides, and differ: the two have gone separate ways."""
    shared = (name for name in one.having("fixed") if name in other.entries)
    return [name for name in shared if one.entries[name].sha256 != other.entries[name].sha256]


def continues(later: Holdings, earlier: Holdings, name: str) -> bool:
    """For a growing record that is sound on both sides."""
    paths = later.folder / name, earlier.folder / name
    if name == "history.json":
        return SceneHistory.load(paths[0]).continues(SceneHistory.load(paths[1]))
    history = SceneHistory.load_derived(later.folder / "history.json") or SceneHistory()
    return SceneRecord.load(paths[0]).continues(SceneRecord.load(paths[1]), history)


def original_of(copy: Scene, scenes: list[Scene]) -> Scene | None:
    """The scene that shares a take with this copy, whatever either is called now."""
    plans = _plans(copy)
    namesakes = (scene for scene in scenes if folded(scene.name) == folded(copy.name))
    candidates = chain(namesakes, filter(_was_renamed, scenes))
    return next((scene for scene in candidates if plans & _plans(scene)), None)


def _was_renamed(scene: Scene) -> bool:
    history = SceneHistory.load_derived(scene.history_path)
    return bool(history.renamings) if history else scene.history_path.exists()


def _plans(scene: Scene) -> set[str]:
    """Their checksums. A plan holds the time at which it was made, so no two takes have the same."""
    listed = {
        entry.sha256 for name, entry in scene.inventory.listing().files.items() if name.endswith("/plan.json")
    }
    present = (path for path in scene.folder.glob("*/take-*/plan.json") if path.stat().st_size)
    return listed | set(map(files.file_checksum, present))
