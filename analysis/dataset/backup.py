"""An incremental, verified second copy, which is itself a dataset."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from analysis import files
from analysis.dataset.copies import is_apart, remember_backup
from analysis.dataset.dataset import RECORD_NAME, Dataset, ReadOnly
from analysis.dataset.holdings import Holdings, Readers, present_entry, survey_dataset, survey_scene
from analysis.dataset.inventory import INVENTORY_NAME, MEND, Inventory
from analysis.dataset.records import DatasetRecord, SceneRecord
from analysis.dataset.scene import Scene, folded
from analysis.dataset.transfer import (
    DamagedOriginal,
    Receiver,
    conflicts,
    continues,
    in_safe_order,
    original_of,
)
from analysis.errors import FileError, InputError
from analysis.progress import Progress, silent
from analysis.remedies import Task, Text, joined
from analysis.workers.parallel import threaded_map

_MOST_NAMED = 8
_BAD_NAME = files.NAME_ERRORS | {errno.ENOENT, errno.EPERM}
"""What exFAT, NTFS and SMB drivers answer to a character that they cannot store."""
_DIVERGED = Text(
    "If the dataset has lost something, use ", Task.RESTORE, ". If not, back up to a new folder."
)


@dataclass(frozen=True)
class BackupResult:
    copied: int
    unchanged: int
    mended: int
    """Of the copied files, those whose earlier copy was damaged."""
    notes: list[str]


def back_up(
    dataset: Dataset, destination: Path, readers: Readers, *, quick: bool = False, progress: Progress = silent
) -> BackupResult:
    """Copy all that is sound, then raise if anything was not. Whatever is replaced moves to `replaced/`.

    `quick` trusts the copies of painted scenes' frames while their size and date are unchanged.
    """
    destination = destination.resolve()
    with ExitStack() as locks:
        with suppress(ReadOnly):
            locks.enter_context(dataset.writing())
        copy = _open_destination(dataset, destination, readers)
        locks.enter_context(copy.writing())
        writable = False
        with suppress(FileError):
            remember_backup(dataset, destination)
            writable = True
        run = _Run(dataset, copy, readers, quick, writable, progress, Receiver(destination))
        run.copy_everything()
    if not writable:
        run.notes.append("The dataset cannot be written to, so it keeps no record of this backup.")
    if not is_apart(dataset, destination):
        run.notes.append("This copy is on the dataset's own disk, so it makes no scene safe to paint.")
    return run.result()


def _open_destination(dataset: Dataset, destination: Path, readers: Readers) -> Dataset:
    source = dataset.folder.resolve()
    if destination.is_relative_to(source) or source.is_relative_to(destination):
        raise InputError(f"{destination} overlaps the dataset itself.", "Name a folder on another disk.")
    own, there = dataset.folder / RECORD_NAME, destination / RECORD_NAME
    if dataset.inventory.is_altered(own):
        raise FileError(f"{own} no longer matches its checksum.", MEND)
    entry, listed = (
        present_entry(dataset.folder, RECORD_NAME, readers),
        Inventory(destination).listing().files,
    )
    if not (RECORD_NAME in listed and listed[RECORD_NAME].allows(entry.sha256)):
        if there.exists():
            if DatasetRecord.load(there).id != dataset.record.id:
                raise InputError(f"{destination} holds another dataset.", "Name a new or empty folder.")
        elif any(
            not path.name.startswith(".") and path.name != "lost+found" for path in destination.glob("*")
        ):
            raise InputError(f"{destination} holds other files.", "Name a new or empty folder.")
    Receiver(destination).receive(own, there, entry.sha256)
    return Dataset(destination)


@dataclass
class _Run:
    dataset: Dataset
    copy: Dataset
    readers: Readers
    quick: bool
    writable: bool
    progress: Progress
    receiver: Receiver
    copied: int = 0
    unchanged: int = 0
    mended: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[FileError | InputError] = field(default_factory=list)

    def copy_everything(self) -> None:
        scenes = self.dataset.scenes()
        with self._going_on():
            self._mirror(
                survey_dataset(self.dataset, self.readers),
                survey_dataset(self.copy, self.readers),
                "the settings and calibrations",
                reread=not self.quick,
            )
        held_back = self._follow_renamings(scenes)
        waiting = [scene for scene in scenes if _awaits_paint(scene)]
        for scene in dict.fromkeys((*waiting, *scenes)):
            if scene.name not in held_back:
                with self._going_on():
                    self._copy_scene(scene, reread=not self.quick or scene in waiting)
        self.copy.inventory.list_scenes(add=[scene.name for scene in self.copy.scenes()])
        if self.writable:
            self.dataset.inventory.list_scenes(add=[scene.name for scene in scenes])

    def result(self) -> BackupResult:
        if not self.problems:
            return BackupResult(self.copied, self.unchanged, self.mended, self.notes)
        lines: list[str] = [problem.cause for problem in self.problems[:_MOST_NAMED]]
        lines += [f"And {more} more."] if (more := len(self.problems) - len(lines)) else []
        kind = InputError if any(isinstance(problem, InputError) for problem in self.problems) else FileError
        head = f"The backup is incomplete. {self.copied} files were copied and verified, but:"
        remedies = dict.fromkeys(problem.remedy for problem in self.problems)
        raise kind(joined("\n", [head, *lines, *self.notes]), joined(" ", remedies))

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except (FileError, InputError) as error:
            self.problems.append(error)
        except OSError as error:
            self.problems.append(FileError(f"{error}.", "Check that both disks are connected and sound."))

    def _follow_renamings(self, scenes: list[Scene]) -> set[str]:
        """Give each copy its scene's present name. Returns the names that could not be given."""
        names, given_up = {scene.name for scene in scenes}, self.dataset.inventory.listing().given_up
        missing = set(self.dataset.inventory.listing().scenes) - names
        former = set(_former_names(scenes))
        moves: dict[str, Scene] = {}
        for copy in self.copy.scenes():
            with self._going_on():
                original = original_of(copy, scenes)
                left = f"scenes/{copy.name}" in given_up or (copy.name in former and copy.is_empty)
                if original and original.name != copy.name:
                    moves[original.name] = copy
                elif original is None and left and not self._is_continued(copy):
                    self.copy.inventory.list_scenes(drop=[copy.name])
                    self.receiver.retire(copy.folder)
                elif original is None and copy.name not in names | missing:
                    raise InputError(f"The scene {copy.name} is in the backup alone.", _DIVERGED)
        for name, copy in moves.items():
            if copy.name in moves:  # two scenes have traded names
                moves[name] = copy.moved_to(f"renaming-{uuid.uuid4().hex[:8]}")
        held_back = set(moves)
        for name, copy in moves.items():
            with self._going_on():
                self._make_folder(Scene(self.copy, name))
                copy.moved_to(name)
                held_back.remove(name)
        return held_back

    def _is_continued(self, copy: Scene) -> bool:
        """Whether an empty copy is of the scene that bears its name now."""
        scene = Scene(self.dataset, copy.name)
        return (
            copy.is_empty
            and scene.record_path.exists()
            and scene.record.continues(copy.record, scene.history)
            and scene.history.continues(copy.history)
        )

    def _make_folder(self, copy: Scene) -> None:
        copy.folder.parent.mkdir(exist_ok=True)
        try:
            copy.folder.mkdir(exist_ok=True)
        except OSError as error:
            if error.errno not in _BAD_NAME:
                raise
        # exFAT drops a last dot without a word.
        if folded(copy.name) not in (folded(path.name) for path in copy.folder.parent.iterdir()):
            raise InputError(
                f"The backup's disk cannot hold a folder named {copy.name!r}.",
                Text(
                    'Give the scene a name without a last dot or any of " * : < > ? |, with ',
                    Task.RENAME,
                    ".",
                ),
            )

    def _copy_scene(self, scene: Scene, *, reread: bool) -> None:
        copy = Scene(self.copy, scene.name)
        self._make_folder(copy)
        if not any(copy.folder.iterdir()) and scene.record_path.exists():
            SceneRecord().save(copy.record_path)  # so that a copy that is cut short can be opened
        source, target = survey_scene(scene, self.readers), survey_scene(copy, self.readers)
        self._mirror(source, target, scene.name, reread=reread)

    def _mirror(self, source: Holdings, target: Holdings, what: str, *, reread: bool) -> None:
        self.problems += [FileError(problem, MEND) for problem in source.problems.values()]
        _refuse_diverged(source, target, what)

        def copy(name: str) -> bool | FileError:
            try:
                return self._copy(source, target, name, reread=reread)
            except (DamagedOriginal, files.BadName) as error:
                return error

        # A frame whose sidecar is damaged is loose, and must not replace a copy that is vouched for.
        names = [*source.entries, *(name for name in source.loose() if name not in target.entries)]
        done, uncopied = 0, set()
        suspect = {*target.having("frame"), *(n for n in target.problems if (target.folder / n).exists())}
        for stage in in_safe_order(source.roles, names):
            relisted = any(
                name in target.listed and target.listed[name] != source.entries.get(name) for name in stage
            )
            for name, outcome in zip(stage, (map if relisted else threaded_map)(copy, stage), strict=True):
                done += 1
                self.progress(f"Backing up {what}", done, len(names))
                if isinstance(outcome, FileError):
                    self.problems.append(FileError(outcome.cause, outcome.remedy or MEND))
                    uncopied.add(name)
                elif name != RECORD_NAME:
                    self.copied, self.unchanged = self.copied + outcome, self.unchanged + (not outcome)
                    self.mended += outcome and name in suspect
        self._list(source, target, uncopied)

    def _copy(self, source: Holdings, target: Holdings, name: str, *, reread: bool) -> bool:
        original, copy = source.folder / name, target.folder / name
        if name not in source.entries:
            return self.receiver.receive(original, copy, None)
        if name in target.entries and target.entries[name].sha256 == source.entries[name].sha256:
            if source.roles[name] != "frame":
                return False
            untouched = _stamp(original) == _stamp(copy)
            problem = target.frame_problem(name) if reread or not untouched else None
            if problem is None:
                if not untouched and (problem := source.frame_problem(name)):
                    self.notes.append(Text(f"{problem} Its copy is sound: use ", Task.RESTORE, "."))
                return False
        return self.receiver.receive_listed(original, target, name, source.entries[name])

    def _list(self, source: Holdings, target: Holdings, uncopied: set[str]) -> None:
        listed = source.listable()
        if self.writable and INVENTORY_NAME not in source.problems:
            source.inventory.enter(listed)
        names = {source.inventory.name_of(path): entry for path, entry in listed.items()}
        copied = {target.folder / name: entry for name, entry in names.items() if name not in uncopied}
        target.inventory.enter(target.listable() | copied)
        lost = [
            name for name in source.given_up if name not in source.entries and not name.startswith("scenes/")
        ]
        dropped = [name for name in lost if target.roles.get(name) == "edited"]
        target.inventory.give_up(target.folder / n for n in lost if n in dropped or n not in target.entries)
        for path in (target.folder / name for name in dropped):
            if path.exists():
                self.receiver.retire(path)


def _refuse_diverged(source: Holdings, target: Holdings, what: str) -> None:
    """Mixing the files of two histories would spoil the copy of both."""
    known = {*source.roles, *source.given_up}
    lacking = [name for name in target.having("fixed", "growing") if name not in known]
    older = [n for n in target.having("growing") if n in source.entries and not continues(source, target, n)]
    for name in (*conflicts(source, target), *lacking, *older):
        raise InputError(
            f"The backup's {target.folder / name} is missing from this dataset, or is newer or differs, "
            f"so nothing of {what} was copied.",
            _DIVERGED,
        )


def _awaits_paint(scene: Scene) -> bool:
    record = SceneRecord.load_derived(scene.record_path)
    return not (record and (record.painted_utc or record.abandoned_utc))


def _former_names(scenes: list[Scene]) -> Iterator[str]:
    for scene in scenes:
        with suppress(FileError):
            yield from scene.former_names


def _stamp(path: Path) -> tuple[int, int]:
    """To the two seconds that FAT keeps."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns // 2_000_000_000
