"""Ground truth and exports for a dataset's scenes, behind the checks that guard them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from analysis.dataset import Dataset, Scene
from analysis.errors import AnalysisError, FileError, InputError, QualityError
from analysis.options import Publication, TruthOptions
from analysis.products.build import Built, build_products
from analysis.products.export.contents import Contents, export_key, form_of
from analysis.products.export.covers import split_scenes
from analysis.products.export.manifest import ExportedScene, Form
from analysis.products.export.write import Export, earlier_manifest, open_export
from analysis.products.report.page import write_index
from analysis.progress import Progress, silent
from analysis.remedies import Setting, Task, Text, joined
from analysis.truth import load_truth
from analysis.truth.build import MISSING_PASSES, has_truth_passes, refuse_failed
from analysis.truth.sources import require_sound_records
from analysis.truth.wanted import recall_joint, wanted_key
from analysis.workers.cluster import open_cluster
from station.campaign.rules import refuse_blank_reason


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
        raise InputError("No scene has both a gray and a color pass yet.", Text("See ", Task.STATUS, "."))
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
        raise type(errors[0])(joined("\n", (error.cause for error in errors)) + others, errors[0].remedy)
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
    with open_cluster(scheduler) as executor:
        jobs = [executor.submit(_build, scene, options, joint, override) for scene in scenes]
        for done, job in enumerate(jobs):
            progress("Building on the cluster", done, len(jobs))
            yield job.result()


def _build(
    scene: Scene, options: TruthOptions, joint: bool, override: str | None, progress: Progress = silent
) -> Built | AnalysisError:
    try:
        require_sound_records(scene)
        return build_products(scene, options, joint=joint, override=override, progress=progress)
    except AnalysisError as error:
        return error


def export_truths(
    dataset: Dataset,
    out: Path,
    name: str | None,
    options: TruthOptions,
    about: Publication,
    *,
    form: Form,
    override: str | None,
    progress: Progress,
) -> Exported:
    """Make `out` hold the present truth of the named scene, or of all, and of no scene anything else."""
    refuse_blank_reason(override)
    if unknown := set(about.test_scenes) - {scene.name for scene in dataset.scenes()}:
        raise InputError(
            f"There is no scene {min(unknown)!r}.", Text("Correct ", Setting("publish.test_scenes"), ".")
        )
    if any(
        out.resolve().is_relative_to(dataset.folder.resolve() / part)
        for part in ("scenes", "setups", "derived")
    ):
        raise InputError(f"{out} lies among the dataset's own files.", "Name a folder outside them.")
    for scene in _campaign(dataset) if name is None else [dataset.scene(name)]:
        require_sound_records(scene)
    # A refusal makes no folder. Under the lock it is all asked again, since another writer may have taken long.
    if earlier_manifest(dataset, out) is None and not _asked_for(dataset, name, form, override, progress)[0]:
        raise InputError("No scene has both a gray and a color pass yet.", Text("See ", Task.STATUS, "."))
    with open_export(dataset, out) as export:
        before = export.manifest.scenes
        ready = [scene for scene in _campaign(dataset) if has_truth_passes(scene)]
        for scene in ready:
            if scene.name in before and before[scene.name].fitted_jointly:
                recall_joint(scene)
        present = {scene.name for scene in ready}
        begun = sorted((scene.begun_utc, scene.name) for scene in dataset.scenes() if scene.begun_utc)
        splits = split_scenes([name for _, name in begun], about)
        export.withdraw(before.keys() - present)
        if before.keys() - present:  # what follows may be refused
            export.describe(about, splits)
        asked, notes = _asked_for(dataset, name, form, override, progress)
        names = [each.truth.scene.name for each in asked]
        for each in asked:
            _record_override(each.truth.scene, each.entry.failed_checks, "export", override or "")
        others = _outdated(export, before, names, options, progress) if name is not None else {}
        renewed = [each for each in others.values() if each]
        export.withdraw(
            (present - set(names)) if name is None else [n for n, each in others.items() if not each]
        )
        export.update([*asked, *renewed], splits, progress)
        export.describe(about, splits)
        notes += [f"{each.truth.scene.name} had changed, and was brought up to date too." for each in renewed]
        notes += [
            f"{gone} was removed from the export." for gone in before if gone not in export.manifest.scenes
        ]
    if asked:
        with suppress(FileError):  # a read-only dataset can still be exported
            write_index(dataset)
    return Exported(names, notes)


def _asked_for(
    dataset: Dataset, name: str | None, form: Form, override: str | None, progress: Progress
) -> tuple[list[Contents], list[str]]:
    """With notes on the scenes that are left out."""
    asked, notes = [], []
    for scene in dataset.scenes() if name is None else [dataset.scene(name)]:
        if scene.record.abandoned_utc:
            if name is not None:
                raise InputError(
                    f"{scene.name} is abandoned.", Text("Bring it back with ", Task.TAKE_UP, ".")
                )
            notes.append(f"{scene.name} is left out: it was abandoned.")
        elif name is None and not has_truth_passes(scene):
            notes.append(f"{scene.name} is left out: it needs {MISSING_PASSES}.")
        else:
            try:
                truth = load_truth(scene, override=override, progress=progress)
            except QualityError as error:
                if name is not None or override is None:
                    raise
                notes.append(f"{scene.name} is left out. " + str(error))
                continue
            refuse_failed(scene, truth.record.failures, override)
            asked.append(Contents.of(truth, form=form, override=override, progress=progress))
    return asked, notes


def _outdated(
    export: Export,
    before: dict[str, ExportedScene],
    asked: list[str],
    options: TruthOptions,
    progress: Progress,
) -> dict[str, Contents | None]:
    """The export's other scenes that have changed, as they were asked for then; None where that is now refused."""
    found: dict[str, Contents | None] = {}
    for scene in _campaign(export.dataset):
        gone = (former for former in reversed(scene.former_names) if former not in export.manifest.scenes)
        entry = next((before[name] for name in (scene.name, *gone) if name in before), None)
        if entry is None or scene.name in asked or not has_truth_passes(scene):
            continue
        form = form_of(entry)
        if scene.name in before and entry.key == export_key(scene, wanted_key(scene, options), form):
            continue
        require_sound_records(scene)
        found[scene.name] = None
        with suppress(InputError, QualityError):
            truth = load_truth(scene, progress=progress)
            if set(truth.record.failures) <= set(entry.failed_checks):
                found[scene.name] = Contents.of(truth, form=form, override=entry.override, progress=progress)
    return found


def _campaign(dataset: Dataset) -> list[Scene]:
    return [scene for scene in dataset.scenes() if not scene.record.abandoned_utc]


def _record_override(scene: Scene, failures: list[str], command: str, reason: str) -> None:
    if failures:
        with scene.dataset.writing():
            scene.add_override(f"{command} despite failed checks: {' '.join(failures)}", reason)
