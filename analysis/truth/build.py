"""Building a scene's ground truth, skipping whatever is up to date."""

from pathlib import Path

import numpy as np

from analysis import images
from analysis.cache import prune
from analysis.cache.staging import clear_leftovers, locked
from analysis.dataset import Scene
from analysis.dataset.records import TRUTH_PASSES
from analysis.dataset.settings import truth_options
from analysis.errors import InputError, QualityError
from analysis.options import TruthOptions
from analysis.progress import Progress, silent
from analysis.quality.check import check_scene, polarizers_turned
from analysis.quality.verdict import Verdict, options_of
from analysis.remedies import Override, Task, Text, joined
from analysis.repair import summary
from analysis.repair.measure import GrayPass, Measurements
from analysis.shots import Shot, develop_pass, scene_flip, shot_of, shots_folder
from analysis.truth.layers import all_channels, resized
from analysis.truth.objects import own_objects
from analysis.truth.record import (
    OBJECTS_NAME,
    Choices,
    ConditionRecord,
    TruthRecord,
    choices_entry,
    last_choices,
    report_path,
    truth_entry,
    truth_key,
)
from analysis.truth.scene import Truth, stored_truth
from analysis.truth.sources import require_sound_records
from analysis.views import View
from analysis.workers.parallel import threaded_map

MISSING_PASSES = "a finished gray and color pass, or a color pass under six single lamps"


def has_truth_passes(scene: Scene) -> bool:
    if scene.never_painted:
        return bool(scene.lighting.revealing(scene.conditions("color")))
    return bool(set(scene.conditions("gray")) & set(scene.conditions("color")))


def refuse_failed(scene: Scene, failures: list[str], override: str | None) -> None:
    if failures and override is None:
        more = f" And {len(failures) - 3} more." if len(failures) > 3 else ""
        raise QualityError(
            f"{scene.name} failed its checks. " + joined(" ", failures[:3]) + more,
            Text("See ", Task.CHECK, ". ", Override()),
        )


def load_truth(scene: Scene, *, override: str | None = None, progress: Progress = silent) -> Truth:
    """The scene's truth as its frames, mask and settings are now, built first if it is absent, stale or damaged.

    Failed checks raise `QualityError`, unless those very failures were overridden before, or are by `override`.
    """
    require_sound_records(scene)
    options = truth_options(scene.dataset)
    if truth := stored_truth(scene, options):
        return truth
    if not has_truth_passes(scene):
        raise InputError(
            f"{scene.name} has no ground truth: it needs {MISSING_PASSES}.",
            Text("See ", Task.STATUS, " for its next step."),
        )
    with locked(scene.folder):
        last, verdict = last_choices(scene), check_scene(scene, options, progress)
        if override is None and {each.statement for each in verdict.truth_failures} <= set(last.failures):
            override = last.override
        return update_truth(scene, options, verdict, last.joint, override, progress)[0]


def update_truth(
    scene: Scene,
    options: TruthOptions,
    verdict: Verdict,
    joint: bool,
    override: str | None,
    progress: Progress,
) -> tuple[Truth, bool]:
    """The truth, and whether it had to be built. The caller holds the scene's lock."""
    clear_leftovers(scene.derived)
    if verdict.corrections is None:
        obstacle = next(finding for finding in verdict.failures if finding.check == "setup")
        raise QualityError(f"No ratio can be taken for {scene.name}. {obstacle.message}", obstacle.remedy)
    refuse_failed(scene, list(map(str, verdict.truth_failures)), override)
    truth, rebuilt = stored_truth(scene, options), False
    if truth is None or truth.record.joint != joint:
        report_path(scene).unlink(missing_ok=True)  # it shows the truth that is being replaced
        entry = truth_entry(scene, truth_key(scene, options, joint))
        record = entry.put(lambda out: _build_layers(out, scene, options, verdict, joint, override, progress))
        truth, rebuilt = Truth(scene, record, progress), True
        _prune_shots(truth)
    choices = Choices(**truth.record.model_dump(include=set(Choices.model_fields)))
    if choices_entry(scene).peek() != choices:
        choices_entry(scene).put(lambda _: choices)
    return truth, rebuilt


def _build_layers(
    out: Path,
    scene: Scene,
    options: TruthOptions,
    verdict: Verdict,
    joint: bool,
    override: str | None,
    progress: Progress,
) -> TruthRecord:
    key, options = truth_key(scene, options, joint), options_of(scene, options)
    gray, color, specular = (develop_pass(scene, pass_, progress) for pass_ in TRUTH_PASSES)
    gray = gray or color
    corrections = verdict.corrections
    assert corrections is not None
    if joint:
        from analysis.truth.joint import fit_jointly

        progress(f"Fitting the lights of {scene.name}", 0, 1)
        motions = {name: repairs.motion for name, repairs in corrections.conditions.items()}
        gray = fit_jointly(gray, corrections.seatings, scene.lighting)
        color = fit_jointly({name: color[name] for name in motions}, motions, scene.lighting)
        # The fit evens out the shots' slight shifts, so they are registered anew.
        views = [
            dict(zip(p, threaded_map(View.of, p.values()), strict=True)) for p in (gray, color, specular)
        ]
        turned = polarizers_turned(scene)
        corrections = Measurements.of(
            GrayPass(views[0], scene.lighting, options), views[1], views[2], turned, options
        ).corrections
    progress(f"Estimating the reflectance of {scene.name}", 0, 1)
    record = TruthRecord(
        key=key,
        setup=scene.setup_of(scene.first_pass) or "",
        takes={pass_: [take.name for take in scene.accepted_takes(pass_)] for pass_ in TRUTH_PASSES},
        options=options,
        lighting=scene.lighting,
        joint=joint,
        estimated=scene.never_painted,
        own_objects_mask=scene.own_objects_mask.exists(),
        failures=[finding.statement for finding in verdict.truth_failures],
        override=override if verdict.truth_failures else None,
        gray_shots={name: shot.path.name for name, shot in gray.items()},
        corrections=corrections,
        conditions={
            name: ConditionRecord(
                gray=gray[name].path.name,
                color=color[name].path.name,
                color_gain=corrections.conditions[name].color_gain,
                specular=gloss and specular[name].path.name,
                specular_gain=gloss and gloss.gain,
                reflectance_spread=corrections.conditions[name].spread,
            )
            for name, gloss in ((name, repairs.gloss) for name, repairs in corrections.conditions.items())
        },
    )
    truth = Truth(scene, record, progress)
    best = truth.reduced
    objects = own_objects(scene, truth.shape) if record.own_objects_mask else truth.find_objects()
    images.write_mask(out / OBJECTS_NAME, objects)
    scored = resized(objects, best.valid.shape) & all_channels(best.valid)
    if not scored.any():
        return record.model_copy(update={"repairs": verdict.repairs})
    change = np.abs(
        best.diffuse[scored] / best.shading[scored] / np.maximum(best.reflectance[scored], 0.03) - 1
    )
    text = "Took bounced and mirrored light out of the scene's reflectance (95th percentile on the objects)"
    stray = (
        []
        if record.estimated
        else summary.of_scene("stray-light", 100 * float(np.percentile(change.mean(axis=1), 95)), "%", text)
    )
    median = float(np.median(best.uncertainty[scored]))
    return record.model_copy(update={"repairs": verdict.repairs + stray, "median_uncertainty": median})


def _prune_shots(truth: Truth) -> None:
    """Keep the shots of every burst that counts, and those made from them that the truth uses."""
    scene = truth.scene
    bursts = [burst for pass_ in TRUTH_PASSES for burst in scene.bursts(pass_).values()]
    bursts += [burst for bracket in scene.brackets().values() for burst in bracket]
    flip, folder = scene_flip(scene), shots_folder(scene)
    shots = [shot_of(scene, burst, flip) for burst in bursts] + [
        Shot(folder / n) for n in truth.record.shot_names()
    ]
    prune(folder, [shot.entry for shot in shots])
