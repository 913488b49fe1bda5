"""What a scene, or the rest of a dataset, should hold. Verifying, backing up and restoring all start from this."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from analysis import files
from analysis.dataset.dataset import BACKUPS_NAME, LIGHTING_NAME, RECORD_NAME, SETTINGS_NAME, Dataset
from analysis.dataset.inventory import INVENTORY_NAME, Entry, Inventory
from analysis.dataset.records import (
    PASSES,
    DatasetRecord,
    Plan,
    SceneHistory,
    SceneRecord,
    Setup,
    SetupLighting,
    Sidecar,
)
from analysis.dataset.scene import Scene, is_objects_mask
from analysis.dataset.take import Frame, Take
from analysis.errors import AnalysisError, FileError

Readers = Mapping[str, Callable[[Path], object]]
"""By a pattern of paths within the dataset or a scene, a function that raises if such a file is of no use."""

Role = Literal["frame", "fixed", "growing", "replaceable", "edited", "loose"]
"""A frame and a fixed record never change. A growing record only gains history. The station replaces a
calibration, people edit the settings and masks, and nothing is known of what is loose."""

_SIDECARS = "*/take-*/*/[0-9]*.json"
_PLANS = "*/take-*/plan.json"
_RECORDS: dict[str, tuple[Role, Callable[[Path], object]]] = {
    _SIDECARS: ("fixed", Sidecar.load),
    _PLANS: ("fixed", Plan.load),
    "scene.json": ("growing", SceneRecord.load),
    "history.json": ("growing", SceneHistory.load),
    RECORD_NAME: ("fixed", DatasetRecord.load),
    "setups/*/setup.json": ("fixed", Setup.load),
    f"setups/*/{LIGHTING_NAME}": ("replaceable", SetupLighting.load),
}


@dataclass
class Holdings:
    """Paths are keys as the listing spells them. Surveying reads every record, but no frame."""

    inventory: Inventory
    listed: dict[str, Entry] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    """The files that are sound, and the frames that are there."""
    roles: dict[str, Role] = field(default_factory=dict)
    """Of all that is there or should be."""
    problems: dict[str, str] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)
    """Changed by hand since the last backup, and still of use."""
    given_up: tuple[str, ...] = ()
    frames: int = 0

    @property
    def folder(self) -> Path:
        return self.inventory.folder

    def having(self, *roles: Role) -> list[str]:
        return [name for name in self.entries if self.roles[name] in roles]

    def loose(self) -> list[str]:
        return [name for name, role in self.roles.items() if role == "loose" and name not in self.problems]

    def frame_problem(self, name: str) -> str | None:
        """Reads it from the disk itself."""
        path = self.folder / name
        try:
            sound = files.checksum(files.read_afresh(path)) == self.entries[name].sha256
        except FileError as error:
            return error.cause
        return None if sound else f"{path} no longer matches its checksum."

    def listable(self) -> dict[Path, Entry]:
        names = (name for name in self.entries if self.roles[name] != "frame" or name.startswith("setups/"))
        return {self.folder / name: self.entries[name] for name in names}

    def complain(self, name: str, problem: str) -> None:
        self.entries.pop(name, None)
        if name not in self.given_up:
            self.problems.setdefault(name, problem)


def survey_dataset(dataset: Dataset, readers: Readers) -> Holdings:
    """Everything but the scenes' own folders and `derived/`."""
    scenes = {scene.folder for scene in dataset.scenes()}
    held = _survey(dataset.inventory, readers, {*scenes, dataset.derived, dataset.folder / BACKUPS_NAME})
    setups = {name.split("/")[1] for name in held.roles if name.startswith("setups/setup-")} or {"setup-01"}
    for name in (SETTINGS_NAME, *(f"setups/{setup}/setup.json" for setup in sorted(setups))):
        _require(held, name)
    for name in dataset.inventory.listing().scenes:
        if (folder := Scene(dataset, name).folder) not in scenes:
            held.problems[f"scenes/{name}"] = f"The scene {folder} is missing."
    return held


def survey_scene(scene: Scene, readers: Readers) -> Holdings:
    held = _survey(scene.inventory, readers, set())
    takes = {"/".join(name.split("/")[:2]) for name in held.roles if _fits(name, _SIDECARS, _PLANS)}
    if takes:
        _require(held, "scene.json")
    accepted = scene.record.accepted if "scene.json" in held.entries else {}
    finished = {f"{pass_}/{take}" for pass_ in PASSES for take in accepted.get(pass_, ())}
    for name in sorted(takes | finished):
        if _require(held, f"{name}/plan.json"):
            _survey_take(held, Take(scene.folder / name), finished=name in finished)
    return held


def present_entry(folder: Path, name: str, readers: Readers) -> Entry:
    """For a record as it is now; raises if it is of no use."""
    path = folder / name
    data = files.read_bytes(path)
    _read_as_its_kind(path, name, readers)
    return _entry(path, name, data)


def _survey(inventory: Inventory, readers: Readers, skipped: set[Path]) -> Holdings:
    listing = inventory.listing()
    held = Holdings(inventory, listing.files, given_up=listing.given_up)
    try:
        inventory.load()
    except FileError as error:
        held.complain(INVENTORY_NAME, error.cause)
    present = map(inventory.name_of, _files_in(inventory.folder, {*skipped, inventory.path}))
    for name in sorted({*present, *listing.files}):
        held.roles[name] = _role(name)
        try:
            _judge(held, name, listing.files.get(name), readers)
        except AnalysisError as error:
            held.complain(name, error.cause)
    return held


def _judge(held: Holdings, name: str, listed: Entry | None, readers: Readers) -> None:
    path, role = held.folder / name, held.roles[name]
    if not path.is_file():
        raise FileError(f"{path} is missing.")
    if role == "loose":
        if name in readers:
            readers[name](path)
    elif role == "frame" and listed:
        held.entries[name] = listed
    elif role != "frame" or name not in held.given_up:
        entry = held.entries[name] = _entry(path, name, files.read_bytes(path))
        if listed and listed.allows(entry.sha256):
            return
        _read_as_its_kind(path, name, readers)
        if listed and (role != "edited" or entry.stamp == listed.stamp):
            raise FileError(f"{path} no longer matches its checksum.")
        if listed and _is_cut_short(entry.text, listed.text):
            raise FileError(f"{path} is cut short.")
        held.edited += [name] if listed else []


def _entry(path: Path, name: str, data: bytes) -> Entry:
    if _role(name) != "edited":
        return Entry(sha256=files.checksum(data))
    text = data.decode(errors="replace") if name == SETTINGS_NAME else None
    return Entry(sha256=files.checksum(data), stamp=(len(data), path.stat().st_mtime_ns), text=text)


def _is_cut_short(text: str | None, before: str | None) -> bool:
    """People delete whole lines, or change the last one."""
    if not (text and before and before.startswith(text)) or text.endswith("\n"):
        return False
    rest = before.removeprefix(text).rstrip()
    return "\n" in rest and rest[0] not in "\r\n"


def _survey_take(held: Holdings, take: Take, *, finished: bool) -> None:
    for step in take.plan.steps:
        frame = take.frame(step)
        name = held.inventory.name_of(frame.sidecar_path)
        if finished or name in held.roles:
            held.frames += 1
            if not _require(held, name):
                continue
            if frame.sidecar.requested != step:
                held.complain(name, f"{frame.sidecar_path} disagrees with {take.plan_path}.")
            else:
                _expect_frame(held, frame)


def _expect_frame(held: Holdings, frame: Frame) -> None:
    name = held.inventory.name_of(frame.path)
    there, held.roles[name] = name in held.roles, "frame"
    if not there:
        held.complain(name, f"{frame.path} is missing.")
    elif name not in held.given_up:
        held.entries[name] = Entry(sha256=frame.sidecar.sha256)


def _require(held: Holdings, name: str) -> bool:
    """Whether the record is there, and sound."""
    if name not in held.roles:
        held.roles[name] = _role(name)
        held.complain(name, f"{held.folder / name} is missing.")
    return name in held.entries


def _role(name: str) -> Role:
    """A scene's frames count as loose until a sound sidecar vouches for them."""
    parts = name.split("/")
    if any(part.startswith(".") for part in parts):
        return "loose"
    if name == SETTINGS_NAME or is_objects_mask(name):
        return "edited"
    if parts[0] == "setups" and parts[2:3] == ["frames"]:
        return "frame"
    other: Role = "replaceable" if parts[0] == "setups" and name.endswith(".json") else "loose"
    return next((role for pattern, (role, _) in _RECORDS.items() if _fits(name, pattern)), other)


def _read_as_its_kind(path: Path, name: str, readers: Readers) -> None:
    if is_objects_mask(name):
        from analysis.images import read_mask

        read_mask(path)
    for pattern, read in ({pattern: read for pattern, (_, read) in _RECORDS.items()} | dict(readers)).items():
        if _fits(name, pattern):
            read(path)


def read_json(path: Path) -> object:
    try:
        return json.loads(files.read_bytes(path))
    except ValueError as error:
        raise FileError(f"{path} is damaged ({error}).") from error


def _fits(name: str, *patterns: str) -> bool:
    depth = name.count("/")
    return any(depth == pattern.count("/") and fnmatchcase(name, pattern) for pattern in patterns)


def _files_in(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    for at, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if Path(at, name) not in skipped]
        paths = (Path(at, name) for name in names if not name.endswith((files.PARTIAL_SUFFIX, ".lock")))
        yield from (path for path in paths if path not in skipped and path.is_file())
