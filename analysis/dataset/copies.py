"""Where a dataset has been backed up, and whether a scene's gray pass is safe there."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from analysis import files
from analysis.dataset import disks
from analysis.dataset.dataset import BACKUPS_NAME, Dataset
from analysis.dataset.records import Record
from analysis.dataset.scene import Scene
from analysis.dataset.take import Frame, Take
from analysis.errors import AnalysisError
from analysis.workers.parallel import threaded_map


class _BackupList(Record):
    folders: tuple[str, ...] = ()


def backup_folders(dataset: Dataset) -> list[Path]:
    """Most recent first."""
    known = _BackupList.load_derived(dataset.folder / BACKUPS_NAME) or _BackupList()
    return [Path(folder) for folder in known.folders if Path(folder).resolve() != dataset.folder.resolve()]


def remember_backup(dataset: Dataset, folder: Path) -> None:
    folders = dict.fromkeys(map(str, [folder, *backup_folders(dataset)]))
    files.write_json(dataset.folder / BACKUPS_NAME, {"folders": list(folders)}, durable=True)


def is_apart(dataset: Dataset, backup: Path, original: Path | None = None) -> bool:
    """Whether a copy there outlives the original's disk. A simulated dataset is a rehearsal, and any place will do."""
    with suppress(OSError):
        return dataset.simulated or not disks.share_a_disk(original or dataset.folder, backup)
    return True


def gray_backup(scene: Scene, *, reread: bool) -> Path | None:
    """A copy of the gray pass that is apart from the original."""
    apart = (f for f in backup_folders(scene.dataset) if is_apart(scene.dataset, f, scene.folder))
    return next((folder for folder in apart if _holds_gray(folder, scene, reread=reread)), None)


def has_copy_on_its_own_disk(scene: Scene) -> bool:
    beside = (f for f in backup_folders(scene.dataset) if not is_apart(scene.dataset, f, scene.folder))
    return any(_holds_gray(folder, scene, reread=False) for folder in beside)


def _holds_gray(backup: Path, scene: Scene, *, reread: bool) -> bool:
    """Whether the backup is reachable and holds the accepted gray takes. `reread` checks every byte again."""
    takes, dataset = scene.accepted_takes("gray"), scene.dataset
    for name in (scene.name, *reversed(scene.former_names)):
        with suppress(AnalysisError, OSError):
            copy = Scene(Dataset(backup), name)
            copies = copy.accepted_takes("gray")
            setups = {take.plan.setup for take in takes}
            if (
                [take.plan for take in copies] == [take.plan for take in takes]
                and all(copy.dataset.setup(setup) == dataset.setup(setup) for setup in setups)
                and all(map(_has_every_file, copies, takes))
                and (not reread or all(threaded_map(lambda pair: _holds(*pair), _frame_pairs(copies, takes))))
            ):
                return True
    return False


def _frame_pairs(copies: list[Take], takes: list[Take]) -> Iterator[tuple[Frame, Frame]]:
    for copy, take in zip(copies, takes, strict=True):
        yield from ((copy.frame(step), take.frame(step)) for step in take.plan.steps)


def _has_every_file(copy: Take, take: Take) -> bool:
    """At its size, and as a file of its own rather than a link to the original."""
    for condition in {step.condition for step in take.plan.steps}:
        with os.scandir(take.folder / condition) as entries:
            for entry in (entry for entry in entries if entry.name.partition(".")[0].isdigit()):
                own, copied = entry.stat(), (copy.folder / condition / entry.name).stat()
                if own.st_size != copied.st_size or os.path.samestat(own, copied):
                    return False
    return True


def _holds(copy: Frame, original: Frame) -> bool:
    return copy.sidecar == original.sidecar and len(copy.read()) == original.sidecar.bytes
