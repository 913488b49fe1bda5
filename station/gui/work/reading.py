"""Reading a dataset for the board and the sweep screen."""

import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analysis import files
from analysis.cache import Entry, recipes
from analysis.dataset.copies import backup_folders
from analysis.dataset.records import Pass, Record, Setup, Step, fingerprint
from analysis.dataset.take import Frame
from analysis.errors import FileError, InputError
from analysis.lighting import CONDITIONS, PAIRS, WHITE
from analysis.quality.verdict import Verdict, stored_verdict
from station.api import Station
from station.campaign import rules
from station.campaign.status import SceneStatus
from station.capture.request import Options, decide
from station.settings.schema import Settings

if TYPE_CHECKING:
    from analysis.dataset import Scene


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    scenes: dict[str, SceneStatus]
    setup: Setup
    backups: list[Path]
    free_bytes: int


@dataclass(frozen=True)
class TakeView:
    name: str
    date: str
    conditions: tuple[str, ...]
    finished: bool
    counts: bool


@dataclass(frozen=True)
class PassView:
    possible: tuple[str, ...]
    proposed: tuple[str, ...]
    """What a sweep would shoot if nothing were chosen."""
    held: tuple[str, ...]
    unfinished: tuple[tuple[Step, ...], tuple[Step, ...]] | None
    """The steps of the take that would resume, and those of them that are missing."""
    frame_counts: dict[str, int]
    frames: dict[str, Frame]
    """One stored frame of each condition."""
    refusals: list[str]
    obstacles: list[str]
    """Why nothing can be proposed."""
    verdict: Verdict | None
    takes: list[TakeView]


def snapshot(station: Station) -> Snapshot:
    return Snapshot(
        station.settings,
        {status.name: status for status in station.status()},
        station.dataset.current_setup(),
        backup_folders(station.dataset),
        shutil.disk_usage(station.folder).free,
    )


def create(folder: Path, simulated: bool) -> None:
    """A simulated dataset comes with a scene to try."""
    station = Station.create(folder, sim=simulated)
    if simulated:
        add_scene(station, "vase")


def add_scene(station: Station, name: str) -> str:
    with station.dataset.writing():
        scene = station.dataset.scene(name, may_be_new=True)
        if scene.record_path.exists():
            raise InputError(f"There is a scene {name!r} already.", "Choose another name.")
        scene.update()
    return scene.name


def view_pass(station: Station, name: str, pass_: Pass) -> PassView:
    scene, settings = station.dataset.scene(name), station.settings
    earlier: Pass = "gray" if pass_ == "color" else "color"
    possible = CONDITIONS if pass_ in ("gray", "focus") else scene.conditions(earlier)
    obstacles: list[str] = []
    proposed: tuple[str, ...] = ()
    try:
        work = decide(scene, pass_, Options(), settings)
    except InputError as error:
        obstacles = [str(error)]
    else:
        proposed = tuple(work.request.frames) if work else ()
    frames, counts = _stored_frames(scene, pass_)
    take = scene.unfinished_take(pass_)
    return PassView(
        possible,
        proposed,
        scene.conditions(pass_),
        (take.plan.steps, tuple(take.missing_steps())) if take else None,
        counts,
        frames,
        rules.refusals(scene, pass_),
        obstacles,
        stored_verdict(scene, settings.truth),
        _takes(scene, pass_),
    )


def count_takes(station: Station, name: str, pass_: Pass, counts: dict[str, bool]) -> None:
    for take, counted in counts.items():
        station.abandon(name, take=f"{pass_}/{take}", undo=counted)


def cover(station: Station, name: str) -> bytes | None:
    """The scene at its most recognisable: painted if it has been, and under white light."""
    scene = station.dataset.scene(name)
    for pass_ in ("specular", "color", "gray", "focus"):
        frames, _ = _stored_frames(scene, pass_)
        if condition := next((c for c in (WHITE, *PAIRS, *CONDITIONS) if c in frames), None):
            return thumbnail(station, name, frames[condition])
    return None


def thumbnail(station: Station, name: str, frame: Frame) -> bytes:
    """As JPEG, kept in `derived/`, since decoding a RAW file takes far longer."""
    key = fingerprint(recipes.THUMBNAIL, frame.sidecar.sha256)
    entry = Entry(station.dataset.scene(name).derived / "thumbnails", f"{key}.json", Record, key)
    if entry.load():
        return files.read_bytes(entry.paths()[0])
    from analysis import images
    from station.capture.engine import thumbnail_of

    jpeg = images.encode(thumbnail_of(frame.mosaic()), ".jpg")
    with suppress(FileError):  # a read-only dataset can still be looked at
        entry.store(Record(), {f"{key}.jpg": jpeg})
    return jpeg


def _takes(scene: "Scene", pass_: Pass) -> list[TakeView]:
    record = scene.record
    return [
        TakeView(
            take.name,
            take.plan.created_utc[:10],
            tuple(name for name in CONDITIONS if any(step.condition == name for step in take.plan.steps)),
            take.name in record.accepted.get(pass_, ()),
            take.name not in record.abandoned_takes.get(pass_, ()),
        )
        for take in scene.takes(pass_)
    ]


def _stored_frames(scene: "Scene", pass_: Pass) -> tuple[dict[str, Frame], dict[str, int]]:
    frames, counts = {}, {}
    for take in filter(None, (*scene.accepted_takes(pass_), scene.unfinished_take(pass_))):
        missing = set(take.missing_steps())
        stored = [step for step in take.plan.steps if step.state and step not in missing]
        for condition, count in Counter(step.condition for step in stored).items():
            middle = [step for step in stored if step.condition == condition][count // 2]
            frames[condition], counts[condition] = take.frame(middle), count
    return frames, counts
