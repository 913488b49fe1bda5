"""Taking in RAW files that were shot without the station. The originals are only read."""

import os
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from analysis import files
from analysis.dataset import Scene, Take
from analysis.dataset.records import (
    TRUTH_PASSES,
    CameraState,
    Pass,
    Plan,
    RigState,
    Step,
    fingerprint,
)
from analysis.errors import FileError, InputError
from analysis.images import PICTURE_SUFFIXES, is_raw
from analysis.images.folders import note_passed_over
from analysis.lighting import Lighting
from analysis.notes import note
from analysis.progress import Progress, silent
from analysis.raw.mosaic import decode_mosaic
from analysis.remedies import Argument, Text
from analysis.workers.parallel import threaded_map
from station.campaign import rules
from station.campaign.description import adopt
from station.capture.admission import Admitted, admit
from station.capture.sweep import software_versions
from station.settings.schema import MAX_FRAMES, MAX_SLICES, Settings


@dataclass(frozen=True)
class _Original:
    path: Path
    sha256: str
    tags: CameraState
    size: str
    flip: int
    unheeded: tuple[str, ...]


def import_pass(
    scene: Scene,
    pass_: Pass,
    folder: Path,
    settings: Settings,
    *,
    retake: bool = False,
    override: str | None = None,
    progress: Progress = silent,
) -> Admitted | None:
    """None when these very files are in already. The caller holds the lock."""
    adopt(scene.dataset, settings.lighting)
    setup = _setup_for(scene)
    lighting = scene.dataset.lighting(setup)
    scene.refuse_other_lights(lighting)
    originals = _inspect(_files_by_condition(folder, pass_, lighting), progress)
    key = fingerprint({condition: [file.sha256 for file in group] for condition, group in originals.items()})
    take = scene.unfinished_take(pass_)
    if not retake and any(take.plan.import_key == key for take in scene.accepted_takes(pass_)):
        return None
    _refuse_other_size(scene, pass_, originals)
    held = [condition for condition in scene.conditions(pass_) if condition in originals]
    refusals = rules.refusals(scene, pass_, on_this_rig=False)
    if pass_ == "gray" and held and retake and scene.record.painted_utc:
        refusals.append(f"{scene.name} is painted, and these files would supersede its gray frames.")
    rules.refuse_unless_overridden(scene, refusals, override)
    steps = _steps(originals, pass_, lighting.dark, settings)
    unheeded = sorted({what for group in originals.values() for file in group for what in file.unheeded})
    if unheeded:
        asked = "; ".join(unheeded)
        note(
            f"Ground truth uses the sensor's own samples. Not applied, though the RAW files ask for it: {asked}."
        )
    if take is None or take.plan.import_key != key:
        if (held or take) and not retake:
            what = f"frames of {', '.join(held)}" if held else "an unfinished take"
            raise InputError(
                f"The {pass_} pass of {scene.name} has {what} already.",
                Text("To supersede them, import with ", Argument("retake", True), "."),
            )
        facts = {
            "imported": key,
            "unheeded": unheeded,
            "across_setups": pass_ in ("color", "specular") and scene.setup_of("gray") not in (None, setup),
        }
        plan = Plan(
            setup=setup,
            settings={name: fact for name, fact in facts.items() if fact},
            software=software_versions(),
            steps=tuple(steps),
        )
        take = scene.new_take(pass_, plan)
    take.set_orphans_aside()
    missing = take.missing_steps()
    for done, step in enumerate(missing):
        progress("Copying", done, len(missing))
        _commit(take, step, originals[step.condition][step.index])
    return admit(scene, pass_, take, settings.truth, progress)


def _files_by_condition(folder: Path, pass_: Pass, lighting: Lighting) -> dict[str, list[Path]]:
    """Every RAW file must belong to a condition: leaving one out in silence would lose a frame."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    dark = lighting.dark
    layout = f"Give each condition a folder named after it: {', '.join(lighting.conditions)}, and {dark} for darks."
    found: dict[str, list[Path]] = {}
    unused: list[Path] = []
    for entry in natsorted(filter(_is_visible, folder.iterdir()), key=str):
        inside = [
            path
            for path in entry.rglob("*")
            if all(map(_is_visible, (path, *path.relative_to(entry).parents)))
        ]
        raws = natsorted((path for path in (entry, *inside) if is_raw(path) and path.is_file()), key=str)
        condition = lighting.spelled(entry.name) or (
            dark if entry.name.lower() in ("dark", "darks") else None
        )
        if not raws:
            if condition and any(path.suffix.lower() in PICTURE_SUFFIXES for path in inside):
                raise InputError(
                    f"{entry} holds pictures but no RAW files.", "Ground truth needs linear RAW data."
                )
            unused.append(entry)
            continue
        others = [path for path in inside if path.is_file() and not is_raw(path)]
        for parent in sorted({path.parent for path in others}):
            note_passed_over(natsorted(path for path in others if path.parent == parent), "not a RAW file")
        nested = [path for path in raws if path.parent != entry and condition != dark]
        if condition is None or nested:
            raise InputError(f"Cannot tell the lighting condition of {(nested or raws)[0]}.", layout)
        if condition in found:
            raise InputError(
                f"Both {found[condition][0].parent} and {entry} stand for {condition}.", "Keep one."
            )
        if len({path.with_suffix("") for path in raws}) < len(raws):
            raise InputError(
                f"{entry} holds frames twice, in two RAW formats.", "Keep the camera's own files."
            )
        least, most = (2, MAX_SLICES) if pass_ == "focus" and condition != dark else (1, 10 * MAX_FRAMES)
        if not least <= len(raws) <= most:
            raise InputError(f"{entry} holds {len(raws)} RAW files; a {pass_} pass takes {least} to {most}.")
        found[condition] = raws
    if not found.keys() - {dark}:
        raise InputError(f"{folder} holds no RAW files of any lighting condition.", layout)
    note_passed_over(unused, "no RAW files")
    return found


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".") and path.name not in ("__MACOSX", "@eaDir")


def _inspect(paths: dict[str, list[Path]], progress: Progress) -> dict[str, list[_Original]]:
    """Decode everything before anything is written."""

    def read(path: Path) -> _Original:
        data = files.read_bytes(path)
        mosaic = decode_mosaic(data, str(path))
        if not mosaic.tags.exposure_s:
            raise InputError(f"{path} does not give its exposure time.", "Import the camera's own files.")
        return _Original(path, files.checksum(data), mosaic.tags, mosaic.layout, mosaic.flip, mosaic.unheeded)

    everything = [path for group in paths.values() for path in group]
    inspected: dict[Path, _Original] = {}
    for file in threaded_map(read, everything):
        inspected[file.path] = file
        progress("Reading", len(inspected), len(everything))
        first = inspected[everything[0]]
        if file.size != first.size:
            raise InputError(f"Mixed sizes: {file.path} is {file.size}, but {first.path} is {first.size}.")
    return {condition: [inspected[path] for path in group] for condition, group in paths.items()}


def _refuse_other_size(scene: Scene, pass_: Pass, originals: dict[str, list[_Original]]) -> None:
    """Against the frames of the scene that these files will stand beside."""
    compared = () if pass_ == "focus" else TRUTH_PASSES
    staying = (
        b for name in compared for c, b in scene.bursts(name).items() if name != pass_ or c not in originals
    )
    burst, file = next(staying, None), next(iter(originals.values()))[0]
    if burst and (layout := burst.frames[0].mosaic().layout) != file.size:
        raise InputError(
            f"Mixed sizes: {file.path} is {file.size}, but the frames of {scene.name} are {layout}."
        )


def _steps(originals: dict[str, list[_Original]], pass_: Pass, dark: str, settings: Settings) -> list[Step]:
    steps = []
    for condition, group in originals.items():
        for index, file in enumerate(group):
            like = file if condition == dark else group[0]
            if not file.tags.matches(like.tags):
                raise InputError(
                    f"Mixed exposures: {file.path} was shot at {file.tags}, but {like.path} at {like.tags}.",
                    "A condition's frames must share one setting; take the odd ones out.",
                )
            polarizer = settings.specular.polarizer if pass_ == "specular" else "crossed"
            state = RigState(camera=like.tags, polarizer=polarizer)
            slice_ = index if pass_ == "focus" and condition != dark else None
            steps.append(Step(condition=condition, index=index, slice=slice_, state=state))
    return steps


def _setup_for(scene: Scene) -> str:
    """A scene shot by hand stays in one setup, whatever the station's own rig does in between."""
    imported = (take for take in scene.counting_takes() if take.plan.import_key)
    return next((take.plan.setup for take in imported), scene.dataset.current_setup().id)


def _commit(take: Take, step: Step, original: _Original) -> None:
    data = files.read_bytes(original.path)
    if files.checksum(data) != original.sha256:
        raise FileError(f"{original.path} changed while it was being imported.", "Run the import again.")
    assert step.state is not None
    confirmed = step.state.model_copy(update={"camera": original.tags})
    take.commit(
        step,
        data,
        original.path.suffix.lower(),
        source=os.fsencode(original.path.name).decode(errors="replace"),
        confirmed=confirmed,
        flip=original.flip,
    )
