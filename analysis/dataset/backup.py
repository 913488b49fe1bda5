"""An incremental, verified second copy, which is itself a dataset."""

import os
from dataclasses import dataclass
from pathlib import Path

from analysis import files
from analysis.dataset.dataset import LOCK_NAME, RECORD_NAME, Dataset
from analysis.dataset.records import PASSES, Plan, Record, SceneRecord, Sidecar
from analysis.dataset.scene import Scene
from analysis.dataset.take import Frame
from analysis.errors import AnalysisError, FileError, InputError
from analysis.parallel import threaded_map
from analysis.progress import Progress, silent

_LIST_NAME = "backups.json"
_NOT_COPIED = {"derived", _LIST_NAME, LOCK_NAME}


class _BackupList(Record):
    folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class BackupResult:
    copied: int
    unchanged: int


def backup_folders(dataset: Dataset) -> list[Path]:
    """Where this dataset has been backed up, most recent first."""
    known = _BackupList.load_derived(dataset.folder / _LIST_NAME) or _BackupList()
    return [Path(folder) for folder in known.folders if Path(folder).resolve() != dataset.folder.resolve()]


def back_up(dataset: Dataset, destination: Path, progress: Progress = silent) -> BackupResult:
    """Copy what is new or differs. A damaged original never replaces its copy."""
    destination = destination.resolve()
    with dataset.writing():
        _refuse_unsafe_destination(dataset, destination)
        checksums, unpainted = _frame_checksums(dataset)
        sources = _files_to_copy(dataset)

        def copy(source: Path) -> bool:
            target = destination / source.relative_to(dataset.folder)
            return _copy(source, target, checksums.get(source), reread=source in unpainted)

        copied = int(copy(dataset.folder / RECORD_NAME))
        # Each record after what it vouches for, so that a copy that is cut short claims nothing that it lacks.
        stages = [[path for path in sources if _stage(path) == stage] for stage in range(4)]
        done = 0
        for stage in stages:
            for changed in threaded_map(copy, stage):
                copied, done = copied + changed, done + 1
                progress("Backing up", done, len(sources))
        folders = dict.fromkeys(map(str, [destination, *backup_folders(dataset)]))
        _BackupList(folders=tuple(folders)).save(dataset.folder / _LIST_NAME)
    return BackupResult(copied, len(sources) - copied)


def gray_backup(scene: Scene, *, reread: bool) -> Path | None:
    """A backup, reachable now, that holds the scene's accepted gray takes. `reread` checks every byte again."""
    frames = [take.frame(step) for take in scene.accepted_takes("gray") for step in take.plan.steps]
    plans = [take.plan_path for take in scene.accepted_takes("gray")]
    records = [*plans, *scene.dataset.folder.glob("setups/*/setup.json")]
    for folder in backup_folders(scene.dataset):

        def copy_of(path: Path, folder: Path = folder) -> Path:
            return folder / path.relative_to(scene.dataset.folder)

        pairs = [(Frame(copy_of(frame.sidecar_path)), frame) for frame in frames]
        try:
            copied = Dataset(folder).scene(scene.name)
            if (
                [take.plan_path for take in copied.accepted_takes("gray")] == list(map(copy_of, plans))
                and all(copy_of(path).read_bytes() == path.read_bytes() for path in records)
                and all(threaded_map(lambda pair: _holds(*pair, reread), pairs))
            ):
                return folder
        except (AnalysisError, OSError):
            continue
    return None


def _holds(copy: Frame, original: Frame, reread: bool) -> bool:
    size = len(copy.read()) if reread else copy.path.stat().st_size
    return (
        copy.sidecar == original.sidecar
        and size == original.sidecar.bytes
        and not copy.path.samefile(original.path)
    )


def _stage(path: Path) -> int:
    return {"plan.json": 0, "scene.json": 3}.get(path.name, 2 if path.suffix == ".json" else 1)


def _files_to_copy(dataset: Dataset) -> list[Path]:
    tops = [path for path in dataset.folder.iterdir() if path.name not in _NOT_COPIED]
    walked = (
        Path(at, name) for top in tops for at, _, names in os.walk(top, followlinks=True) for name in names
    )
    paths = (*tops, *walked)
    return sorted(
        path for path in paths if path.is_file() and path.suffix not in (files.PARTIAL_SUFFIX, ".lock")
    )


def _sidecars(folder: Path) -> list[Path]:
    return [path for pass_ in PASSES for path in folder.glob(f"{pass_}/take-*/*/[0-9]*.json")]


def _frame_checksums(dataset: Dataset) -> tuple[dict[Path, str], set[Path]]:
    """Each frame's checksum, and the frames of the scenes whose painting will rely on this copy."""
    dataset.setups()
    checksums: dict[Path, str] = {}
    unpainted: set[Path] = set()
    for scene in dataset.scenes():
        frames = [Frame(path) for path in _sidecars(scene.folder)]
        for take in {frame.sidecar_path.parents[1] for frame in frames}:
            Plan.load(take / "plan.json")  # a damaged one must not be copied
        for frame in frames:
            if not frame.path.exists():
                raise FileError(f"{frame.path} is missing.", "Restore it from a backup, then back up again.")
            checksums[frame.path] = frame.sidecar.sha256
        if not (scene.record.painted_utc or scene.record.abandoned_utc):
            unpainted.update(frame.path for frame in frames)
    return checksums, unpainted


def _refuse_unsafe_destination(dataset: Dataset, destination: Path) -> None:
    source = dataset.folder.resolve()
    if destination.is_relative_to(source) or source.is_relative_to(destination):
        raise InputError(f"{destination} overlaps the dataset itself.", "Name a folder on another disk.")
    if not (destination / RECORD_NAME).exists():
        if any(not path.name.startswith(".") and path.name != "lost+found" for path in destination.glob("*")):
            raise InputError(f"{destination} holds other files.", "Name a new or empty folder.")
        return
    copy = Dataset(destination)
    if copy.record.id != dataset.record.id:
        raise InputError(f"{destination} holds another dataset.", "Name a new or empty folder.")
    for scene in copy.scenes():
        own = Scene(dataset, scene.name)
        for path in (*_sidecars(scene.folder), *scene.folder.glob("*/take-*/plan.json")):
            kind = Plan if path.name == "plan.json" else Sidecar
            copied = kind.load_derived(path)
            if copied and copied != kind.load_derived(own.folder / path.relative_to(scene.folder)):
                raise _diverged(path)
        record = SceneRecord.load_derived(scene.record_path)
        if record and not own.record.continues(record):
            raise _diverged(scene.record_path)


def _diverged(path: Path) -> InputError:
    return InputError(
        f"The backup's {path} is missing from this dataset, or differs there; nothing was copied.",
        "Run `station verify` on both and copy the sound file over the other, or back up to a new folder.",
    )


def _copy(source: Path, target: Path, sha256: str | None, *, reread: bool) -> bool:
    status = source.stat()
    if sha256 and target.exists():
        copied = target.stat()
        untouched = (copied.st_size, copied.st_mtime_ns) == (status.st_size, status.st_mtime_ns)
        if (untouched and not reread) or files.file_checksum(target) == sha256:
            return False
    data = files.read_bytes(source)
    if sha256 and files.checksum(data) != sha256:
        raise FileError(f"{source} no longer matches its checksum.", "Restore it from an earlier backup.")
    if target.exists() and files.read_bytes(target) == data:
        return False
    with files.replacing(target, durable=True) as partial:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if hasattr(os, "posix_fadvise"):  # so that reading back tests the disk, not the page cache
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if files.read_bytes(partial) != data:
            raise FileError(f"{target} read back differently from what was written.", "Use another disk.")
        os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
    return True
