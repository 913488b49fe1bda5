"""Ground truth and exports for a dataset's scenes, behind the checks that guard them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from analysis.dataset import Dataset, Scene
from analysis.errors import AnalysisError, InputError
from analysis.executors import open_executor
from analysis.export.write import export
from analysis.options import TruthOptions
from analysis.progress import Progress, silent
from analysis.quality.check import check_scene
from analysis.report.page import write_index
from analysis.truth import load_truth
from analysis.truth.build import Built, build_truth, has_truth_passes, refuse_failed
from analysis.truth.record import truth_path
from station.rules import refuse_blank_reason


@dataclass(frozen=True)
class Exported:
    scenes: list[str]
    notes: list[str]


def build_truths(
    dataset: Dataset,
    name: str | None,
    options: TruthOptions,
    *,
    joint: bool,
    override: str | None,
    scheduler: str | None,
    progress: Progress,
) -> list[Built]:
    """One scene's trouble does not hold up the others; the first is raised once they are built."""
    refuse_blank_reason(override)
    ready = (scene for scene in _campaign(dataset) if has_truth_passes(scene) or scene.brackets())
    scenes = [dataset.scene(name)] if name is not None else list(ready)
    if not scenes:
        raise InputError("No scene has both a gray and a color pass yet.", "See `station status`.")
    built, errors = [], []
    for scene, outcome in zip(
        scenes, _outcomes(scenes, options, joint, override, scheduler, progress), strict=True
    ):
        if isinstance(outcome, AnalysisError):
            errors.append(outcome)
            continue
        built.append(outcome)
        _record_override(scene, outcome.failures, "truth", override or "")
    if built:
        write_index(dataset)
    if errors:
        others = " The other scenes were built." if built else ""
        raise type(errors[0])("\n".join(error.cause for error in errors) + others, errors[0].remedy)
    return built


def _outcomes(
    scenes: list[Scene],
    options: TruthOptions,
    joint: bool,
    override: str | None,
    scheduler: str | None,
    progress: Progress,
) -> Iterator[Built | AnalysisError]:
    if scheduler is None:
        yield from (_build(scene, options, joint, override, progress) for scene in scenes)
        return
    with open_executor(scheduler) as executor:
        jobs = [executor.submit(_build, scene, options, joint, override) for scene in scenes]
        for done, job in enumerate(jobs):
            progress("Building on the cluster", done, len(jobs))
            yield job.result()


def _build(
    scene: Scene, options: TruthOptions, joint: bool, override: str | None, progress: Progress = silent
) -> Built | AnalysisError:
    try:
        return build_truth(scene, options, joint=joint, override=override, progress=progress)
    except AnalysisError as error:
        return error


def export_truths(
    dataset: Dataset,
    out: Path,
    name: str | None,
    options: TruthOptions,
    *,
    srgb: bool,
    override: str | None,
    progress: Progress,
) -> Exported:
    refuse_blank_reason(override)
    if any(
        out.resolve().is_relative_to(dataset.folder.resolve() / part)
        for part in ("scenes", "setups", "derived")
    ):
        raise InputError(f"{out} lies among the dataset's own files.", "Name a folder outside them.")
    truths, failures, notes = [], [], []
    for scene in [dataset.scene(name)] if name is not None else _campaign(dataset):
        failed = check_scene(scene, options, progress).truth_failures if has_truth_passes(scene) else []
        refuse_failed(scene, failed, override)
        if name is None and not truth_path(scene).exists():
            notes.append(f"{scene.name} is left out: it has no ground truth yet.")
            continue
        truths.append(load_truth(scene, override=override, progress=progress))
        failures.append(truths[-1].record.failures or failed)
        refuse_failed(scene, failures[-1], override)
    if not truths:
        raise InputError("No scene has ground truth yet.", "Build it with `station truth`.")
    for truth, failed in zip(truths, failures, strict=True):
        _record_override(truth.scene, failed, "export", override or "")
    withdrawn = [] if name is not None else [s.name for s in dataset.scenes() if s.record.abandoned_utc]
    export(dataset, truths, out, withdrawn=withdrawn, srgb=srgb, override=override, progress=progress)
    notes += [f"{scene} is left out: it was abandoned." for scene in withdrawn]
    return Exported([truth.scene.name for truth in truths], notes)


def _campaign(dataset: Dataset) -> list[Scene]:
    return [scene for scene in dataset.scenes() if not scene.record.abandoned_utc]


def _record_override(scene: Scene, failures: list[str], command: str, reason: str) -> None:
    if failures:
        with scene.dataset.writing():
            scene.add_override(f"{command} despite failed checks: {' '.join(failures)}", reason)
