"""Checking every file that cannot be rebuilt, and accepting one that is meant to be as it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from analysis.dataset.dataset import RECORD_NAME, SETTINGS_NAME, Dataset
from analysis.dataset.holdings import Holdings, Readers, present_entry, survey_dataset, survey_scene
from analysis.dataset.inventory import INVENTORY_NAME
from analysis.dataset.scene import Scene
from analysis.errors import AnalysisError, InputError
from analysis.progress import Progress, silent
from analysis.remedies import Task, Text
from analysis.workers.parallel import threaded_map

_INDISPENSABLE = {RECORD_NAME, SETTINGS_NAME, "setup.json", "scene.json"}


@dataclass(frozen=True)
class Verification:
    files: int
    """The scenes' frames, each with its sidecar."""
    records: int
    """All else that was checked: settings, calibrations, plans, scene records and masks."""
    problems: list[str]
    edited: list[str]
    """Settings and masks that were changed by hand since the last backup, which is no fault."""


def verify(dataset: Dataset, readers: Readers, progress: Progress = silent) -> Verification:
    frames, records = 0, 0
    problems: list[str] = []
    edited: list[str] = []
    for held in _inspected(dataset, readers, progress):
        frames += held.frames
        records += sum(role != "loose" and not _is_of_a_frame(name) for name, role in held.roles.items())
        problems += held.problems.values()
        edited += [str(held.folder / name) for name in held.edited]
    return Verification(frames, records, problems, edited)


def read_frames(held: Holdings, label: str, progress: Progress) -> Holdings:
    """Add what only reading the frames can show."""
    names = held.having("frame")
    for done, (name, problem) in enumerate(zip(names, threaded_map(held.frame_problem, names), strict=True)):
        progress(label, done + 1, len(names))
        if problem:
            held.complain(name, problem)
    return held


def gray_is_intact(scene: Scene) -> bool:
    """Also where its loss has been accepted."""
    held = survey_scene(scene, {})
    takes = tuple(f"gray/{take.name}/" for take in scene.accepted_takes("gray"))
    if any(name.startswith(takes) for name in (*held.problems, *held.given_up)):
        return False
    frames = [name for name in held.having("frame") if name.startswith(takes)]
    return not any(threaded_map(held.frame_problem, frames))


def accept(dataset: Dataset, path: Path, readers: Readers, progress: Progress = silent) -> list[Path]:
    """End the problems at or below `path`: a changed record counts as it is now, and the rest is given up.

    No file is touched. The caller holds the lock.
    """
    accepted = []
    for held in _inspected(dataset, readers, progress, near=path):
        names = [name for name in held.problems if (held.folder / name).is_relative_to(path)]
        usable, lost = {}, []
        for name in set(names) - {INVENTORY_NAME}:
            try:
                if held.roles.get(name) != "frame":
                    usable[held.folder / name] = present_entry(held.folder, name, readers)
                    continue
            except AnalysisError as error:
                if Path(name).name in _INDISPENSABLE or (
                    name == "history.json" and (held.folder / name).exists()
                ):
                    raise InputError(error.cause, "It cannot be given up: restore or correct it.") from error
            lost.append(held.folder / name)
        if names:
            held.inventory.enter(held.listable() | usable)
            held.inventory.give_up(lost)
        accepted += [held.folder / name for name in names]
    if not accepted:
        raise InputError(
            f"Nothing is wrong with {path}.",
            Text("Name a file or a folder that is listed by ", Task.VERIFY, "."),
        )
    return accepted


def _inspected(
    dataset: Dataset, readers: Readers, progress: Progress, near: Path | None = None
) -> Iterator[Holdings]:
    yield read_frames(survey_dataset(dataset, readers), "Verifying the calibrations", progress)
    for scene in dataset.scenes():
        if near is None or near.is_relative_to(scene.folder) or scene.folder.is_relative_to(near):
            yield read_frames(survey_scene(scene, readers), f"Verifying {scene.name}", progress)


def _is_of_a_frame(name: str) -> bool:
    return name.count("/") == 3 and not name.startswith("setups/")
