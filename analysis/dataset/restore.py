"""Mending a dataset from its backup."""

from dataclasses import dataclass
from pathlib import Path

from analysis.dataset.dataset import RECORD_NAME, Dataset
from analysis.dataset.holdings import Holdings, Readers, survey_dataset, survey_scene
from analysis.dataset.inventory import INVENTORY_NAME
from analysis.dataset.scene import Scene
from analysis.dataset.transfer import (
    DamagedOriginal,
    Receiver,
    conflicts,
    continues,
    in_safe_order,
    original_of,
)
from analysis.dataset.verify import read_frames
from analysis.errors import InputError
from analysis.progress import Progress, silent


@dataclass
class Restoration:
    restored: list[Path]
    older: list[Path]
    """Those of them that had changed since the backup, so that the changes are lost."""
    problems: list[str]
    """What is still wrong."""


def restore(dataset: Dataset, backup: Path, readers: Readers, progress: Progress = silent) -> Restoration:
    """Bring back what is damaged, missing or older than its copy. The caller holds the lock.

    The backup is only read, and what is replaced moves to the dataset's `replaced/`.
    """
    copy, own = Dataset(backup), dataset.folder / RECORD_NAME
    if copy.folder.resolve() == dataset.folder.resolve():
        raise InputError(f"{backup} is the dataset itself.", "Name its backup.")
    source, listed = survey_dataset(copy, readers), dataset.inventory.listing()
    identity, there = listed.files.get(RECORD_NAME), source.entries.get(RECORD_NAME)
    vouched = identity and there and identity.allows(there.sha256) and dataset.inventory.is_altered(own)
    if copy.record.id != dataset.record.id and not vouched:
        raise InputError(f"{backup} holds another dataset.", "Name this one's backup.")
    result, receiver, scenes = Restoration([], [], []), Receiver(dataset.folder), dataset.scenes()

    def mend(source: Holdings, target: Holdings, what: str) -> None:
        _mend(source, read_frames(target, f"Verifying {what}", progress), receiver, result)

    pairs = {}
    for copied in copy.scenes():
        if scene := original_of(copied, scenes):
            pairs[scene.name] = copied
        elif copied.name in listed.scenes or not (
            copied.is_empty or f"scenes/{copied.name}" in listed.given_up
        ):
            pairs.setdefault(copied.name, copied)
    for name in dict.fromkeys((*(scene.name for scene in scenes), *pairs)):
        scene = Scene(dataset, name)
        held = survey_scene(pairs[name], readers) if name in pairs else Holdings(Scene(copy, name).inventory)
        mend(held, survey_scene(scene, readers), name)
    mend(source, survey_dataset(dataset, readers), "the calibrations")
    dataset.inventory.list_scenes(add=[scene.name for scene in dataset.scenes()])
    return result


def _mend(source: Holdings, target: Holdings, receiver: Receiver, result: Restoration) -> None:
    listed, apart = target.listed, bool(conflicts(source, target))
    by_checksum = {entry.sha256: name for name, entry in source.entries.items()}
    found = {
        name: by_checksum[listed[name].sha256]
        for name in target.problems
        if name in listed and listed[name].sha256 in by_checksum
    }
    if not apart:
        found = {name: name for name in source.entries if _is_wanted(source, target, name)} | found
    problems = {name: problem for name, problem in target.problems.items() if name != INVENTORY_NAME}
    for names in in_safe_order(source.roles | target.roles, sorted(found)):
        for name in names:
            path, entry = target.folder / name, source.entries[found[name]]
            try:
                changed = receiver.receive_listed(source.folder / found[name], target, name, entry)
            except DamagedOriginal as error:
                problems[name] = f"{problems.get(name, '')} {error.cause}".strip()
                continue
            problems.pop(name, None)
            result.restored += [path] if changed else []
            if name in target.problems and name in listed and not listed[name].allows(entry.sha256):
                result.older.append(path)
            target.entries[name], target.roles[name] = entry, source.roles[found[name]]
    for name in set(problems) & set(source.loose()):
        receiver.receive(source.folder / name, target.folder / name, None)
        result.restored.append(target.folder / name)
        del problems[name]
    if found or INVENTORY_NAME in target.problems:
        target.inventory.enter(target.listable())
    if INVENTORY_NAME in target.problems:
        result.restored.append(target.inventory.path)
    result.problems += problems.values()


def _is_wanted(source: Holdings, target: Holdings, name: str) -> bool:
    if name not in target.entries:
        return name not in target.given_up
    return (
        source.roles[name] == "growing"
        and continues(source, target, name)
        and not continues(target, source, name)
    )
