"""Building a scene's ground truth, skipping whatever is up to date."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis import images
from analysis.arrays import Image
from analysis.cache import prune
from analysis.dataset import Scene
from analysis.dataset.records import TRUTH_PASSES
from analysis.errors import InputError, QualityError
from analysis.options import TruthOptions
from analysis.progress import Progress, silent
from analysis.quality.check import check_scene
from analysis.quality.unpainted import white_conditions
from analysis.quality.verdict import Verdict
from analysis.quality.views import LIT_SHARE, VIEW_COLUMNS
from analysis.report.page import write_report
from analysis.shots import Shot, develop_pass, scene_flip, shot_of, shots_folder
from analysis.staging import clear_leftovers, locked
from analysis.truth.extras import build_extras
from analysis.truth.layers import Truth, stored_truth
from analysis.truth.objects import find_objects, own_objects
from analysis.truth.record import (
    OBJECTS_NAME,
    Choices,
    ConditionRecord,
    TruthRecord,
    choices_entry,
    last_choices,
    truth_entry,
    truth_key,
)


@dataclass(frozen=True)
class Built:
    scene: str
    rebuilt: bool
    report: Path
    notes: list[str]
    failures: list[str]
    """Those that were overridden."""


def has_truth_passes(scene: Scene) -> bool:
    return bool(set(scene.conditions("gray")) & set(scene.conditions("color")))


def refuse_failed(scene: Scene, failures: list[str], override: str | None) -> None:
    if failures and override is None:
        more = f" And {len(failures) - 3} more." if len(failures) > 3 else ""
        raise QualityError(
            f"{scene.name} failed its checks. {' '.join(failures[:3])}{more}",
            'See `station check`. To go ahead anyway, give --override "reason".',
        )


def build_truth(
    scene: Scene,
    options: TruthOptions,
    *,
    joint: bool = False,
    override: str | None = None,
    progress: Progress = silent,
) -> Built:
    """Checks, layers, dense depth, the focus pass's results and the report. Writes only to `derived/`."""
    if not has_truth_passes(scene) and not scene.brackets():
        raise InputError(
            f"{scene.name} needs a finished gray and color pass.", "See `station status` for its next step."
        )
    with locked(scene.folder):  # a second builder waits, and then finds the work done
        return _build(scene, options, joint, override, progress)[0]


def rebuild_truth(scene: Scene, options: TruthOptions, override: str | None, progress: Progress) -> Truth:
    """As it was last asked for. An earlier override covers only the failures that it was given for."""
    if not has_truth_passes(scene):
        raise InputError(
            f"{scene.name} has no ground truth: it needs a finished gray and color pass.",
            "See `station status` for its next step.",
        )
    with locked(scene.folder):
        last = last_choices(scene)
        if override is None and set(check_scene(scene, options, progress).truth_failures) <= set(
            last.failures
        ):
            override = last.override
        truth = _build(scene, options, last.joint, override, progress)[1]
    assert truth is not None
    return truth


def _build(
    scene: Scene, options: TruthOptions, joint: bool, override: str | None, progress: Progress
) -> tuple[Built, Truth | None]:
    clear_leftovers(scene.derived)
    verdict = check_scene(scene, options, progress)
    truth, rebuilt = None, False
    if has_truth_passes(scene):
        if not verdict.color_gains:
            obstacle = next(finding for finding in verdict.failures if finding.check == "setup")
            raise QualityError(
                f"No ratio can be taken for {scene.name}. {obstacle}", "No override lifts this."
            )
        refuse_failed(scene, verdict.truth_failures, override)
        truth = stored_truth(scene, options)
        if truth is None or truth.record.joint != joint:
            entry = truth_entry(scene, truth_key(scene, options, joint))
            record = entry.put(
                lambda out: _build_layers(out, scene, options, verdict, joint, override, progress)
            )
            truth, rebuilt = Truth(scene, record), True
            _prune_shots(truth)
        choices = Choices(**truth.record.model_dump(include=set(Choices.model_fields)))
        if choices_entry(scene).peek() != choices:
            choices_entry(scene).put(lambda _: choices)
    extras = build_extras(scene, truth, progress)
    report = write_report(scene, truth, verdict, extras)
    return Built(scene.name, rebuilt, report, extras.notes, truth.record.failures if truth else []), truth


def _build_layers(
    out: Path,
    scene: Scene,
    options: TruthOptions,
    verdict: Verdict,
    joint: bool,
    override: str | None,
    progress: Progress,
) -> TruthRecord:
    key = truth_key(scene, options, joint)
    gray, color, specular = (develop_pass(scene, pass_, progress) for pass_ in TRUTH_PASSES)
    if joint:
        from analysis.truth.joint import fit_jointly

        progress(f"Fitting the lights of {scene.name}", 0, 1)
        gray, color = fit_jointly(gray), fit_jointly(color)
    progress(f"Finding the objects of {scene.name}", 0, 1)
    gains = verdict.color_gains
    shading = {condition: gray[condition].binned(VIEW_COLUMNS) for condition in gains}
    diffuse = {condition: color[condition].binned(VIEW_COLUMNS) / gain for condition, gain in gains.items()}
    pooled = [
        np.sum([layer[c] for c in white_conditions(list(gains))], axis=0) for layer in (shading, diffuse)
    ]
    shape, own_mask = next(iter(gray.values())).record.shape, scene.own_objects_mask.exists()
    objects = (
        own_objects(scene, shape)
        if own_mask
        else find_objects(pooled[0], pooled[1], options.witnesses, shape)
    )
    images.write_mask(out / OBJECTS_NAME, objects)
    return TruthRecord(
        key=key,
        setup=scene.setup_of("gray") or "",
        takes={pass_: [take.name for take in scene.accepted_takes(pass_)] for pass_ in TRUTH_PASSES},
        options=options,
        joint=joint,
        own_objects_mask=own_mask,
        failures=verdict.truth_failures,
        override=override if verdict.truth_failures else None,
        conditions={
            condition: ConditionRecord(
                gray=gray[condition].path.name,
                color=color[condition].path.name,
                color_gain=gain,
                specular=specular[condition].path.name if condition in verdict.specular_gains else None,
                specular_gain=verdict.specular_gains.get(condition),
                reflectance_spread=_spread(shading[condition], diffuse[condition], pooled[0], pooled[1]),
            )
            for condition, gain in gains.items()
        },
    )


def _spread(shading: Image, diffuse: Image, pooled_shading: Image, pooled_diffuse: Image) -> float:
    """On painted surfaces, where reflectance can depend on the light's spectrum."""
    lit = (shading > LIT_SHARE * shading.max()) & (pooled_diffuse > LIT_SHARE * pooled_shading.max() / 4)
    lit &= (pooled_shading > 0) & (np.abs(pooled_diffuse - pooled_shading) > 0.2 * pooled_shading)
    ratios = diffuse[lit] / shading[lit] / (pooled_diffuse[lit] / pooled_shading[lit])
    return float(np.median(np.abs(ratios - 1))) if ratios.size else 0.0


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
