"""What a pass holds and what could be shot next, without touching a device."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from analysis import files
from analysis.cache import Entry, recipes
from analysis.dataset import Scene
from analysis.dataset.records import Pass, Record, Step, fingerprint
from analysis.dataset.take import Frame
from analysis.errors import FileError, InputError
from analysis.lighting import Lighting
from analysis.quality.verdict import Verdict, stored_verdict
from station.campaign import rules
from station.capture.request import Options, comes_first, decide
from station.settings.schema import Settings


@dataclass(frozen=True)
class TakeOverview:
    name: str
    date: str
    conditions: tuple[str, ...]
    finished: bool
    counts: bool


@dataclass(frozen=True)
class PassOverview:
    lighting: Lighting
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
    takes: list[TakeOverview]


def pass_overview(scene: Scene, pass_: Pass, settings: Settings) -> PassOverview:
    earlier: Pass = "gray" if pass_ == "color" else "color"
    lighting = scene.lighting
    with suppress(InputError):  # a sweep would take up the settings' lights, if they suit the scene
        scene.refuse_other_lights(settings.lighting)
        lighting = settings.lighting
    possible = (
        lighting.conditions if comes_first(scene, pass_) or pass_ == "focus" else scene.conditions(earlier)
    )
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
    return PassOverview(
        lighting,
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


def cover_frame(scene: Scene) -> Frame | None:
    """The scene at its most recognisable: painted if it has been, and under white light."""
    for pass_ in ("specular", "color", "gray", "focus"):
        frames, _ = _stored_frames(scene, pass_)
        if lit := [name for name in scene.lighting.conditions if name in frames]:
            return frames[scene.lighting.reference(lit)]
    return None


def thumbnail(scene: Scene, frame: Frame) -> bytes:
    """As JPEG, kept in `derived/`, since decoding a RAW file takes far longer."""
    key = fingerprint(recipes.THUMBNAIL, frame.sidecar.sha256)
    entry = Entry(scene.derived / "thumbnails", f"{key}.json", Record, key)
    if entry.load():
        return files.read_bytes(entry.paths()[0])
    from analysis import images
    from station.capture.engine import thumbnail_of

    jpeg = images.encode(thumbnail_of(frame.mosaic()), ".jpg")
    with suppress(FileError):  # a read-only dataset can still be looked at
        entry.store(Record(), {f"{key}.jpg": jpeg})
    return jpeg


def _takes(scene: Scene, pass_: Pass) -> list[TakeOverview]:
    record = scene.record
    return [
        TakeOverview(
            take.name,
            take.plan.created_utc[:10],
            tuple(
                name
                for name in scene.dataset.lighting(take.plan.setup).conditions
                if name in take.plan.conditions
            ),
            take.name in record.accepted.get(pass_, ()),
            take.name not in record.abandoned_takes.get(pass_, ()),
        )
        for take in scene.takes(pass_)
    ]


def _stored_frames(scene: Scene, pass_: Pass) -> tuple[dict[str, Frame], dict[str, int]]:
    frames, counts = {}, {}
    for take in filter(None, (*scene.accepted_takes(pass_), scene.unfinished_take(pass_))):
        missing = set(take.missing_steps())
        stored = [step for step in take.plan.steps if step.state and step not in missing]
        by_condition = defaultdict(list)
        for step in stored:
            by_condition[step.condition].append(step)
        for condition, steps in by_condition.items():
            frames[condition], counts[condition] = take.frame(steps[len(steps) // 2]), len(steps)
    return frames, counts
