"""Building a scene's ground truth, skipping whatever is up to date."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis import images
from analysis.arrays import Image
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
from analysis.shots import Shot, develop_pass, develop_shots, shots_folder
from analysis.truth.extras import build_extras
from analysis.truth.layers import Truth
from analysis.truth.objects import find_objects, own_objects
from analysis.truth.record import ConditionRecord, TruthRecord, truth_key, truth_path


@dataclass(frozen=True)
class Built:
    scene: str
    rebuilt: bool
    report: Path
    notes: list[str]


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
    verdict = check_scene(scene, options, progress)
    truth, rebuilt = None, False
    if has_truth_passes(scene):
        if not verdict.color_gains:
            obstacle = next(finding for finding in verdict.failures if finding.check == "setup")
            raise QualityError(
                f"No ratio can be taken for {scene.name}. {obstacle}", "No override lifts this."
            )
        refuse_failed(scene, verdict.truth_failures, override)
        truth = _stored_truth(scene, truth_key(scene, options, joint))
        rebuilt = truth is None
        truth = truth or _build_layers(scene, options, verdict, joint, override, progress)
    notes = build_extras(scene, truth, progress)
    return Built(scene.name, rebuilt, write_report(scene, truth, verdict, notes), notes)


def _stored_truth(scene: Scene, key: str) -> Truth | None:
    record = TruthRecord.load_derived(truth_path(scene))
    if record is None or record.key != key or not (scene.derived / "objects.png").exists():
        return None
    return (
        Truth(scene, record)
        if all(Shot(shots_folder(scene) / n).exists() for n in _shot_names(record))
        else None
    )


def _shot_names(record: TruthRecord) -> set[str]:
    return {name for c in record.conditions.values() for name in (c.gray, c.color, c.specular) if name}


def _build_layers(
    scene: Scene,
    options: TruthOptions,
    verdict: Verdict,
    joint: bool,
    override: str | None,
    progress: Progress,
) -> Truth:
    key = truth_key(scene, options, joint)
    plain = [develop_pass(scene, pass_, progress) for pass_ in TRUTH_PASSES]
    gray, color, specular = plain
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
    record = TruthRecord(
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
    images.write_mask(scene.derived / "objects.png", objects)
    record.save(truth_path(scene), durable=False)
    slices = develop_shots(scene, [burst for bracket in scene.brackets().values() for burst in bracket])
    _delete_shots_except(
        scene, _shot_names(record) | {s.path.name for s in (*slices, *(s for p in plain for s in p.values()))}
    )
    return Truth(scene, record)


def _spread(shading: Image, diffuse: Image, pooled_shading: Image, pooled_diffuse: Image) -> float:
    """On painted surfaces, where reflectance can depend on the light's spectrum."""
    lit = (shading > LIT_SHARE * shading.max()) & (pooled_diffuse > LIT_SHARE * pooled_shading.max() / 4)
    lit &= (pooled_shading > 0) & (np.abs(pooled_diffuse - pooled_shading) > 0.2 * pooled_shading)
    ratios = diffuse[lit] / shading[lit] / (pooled_diffuse[lit] / pooled_shading[lit])
    return float(np.median(np.abs(ratios - 1))) if ratios.size else 0.0


def _delete_shots_except(scene: Scene, names: set[str]) -> None:
    for path in shots_folder(scene).iterdir():
        if path.with_suffix(".npz").name not in names:
            path.unlink(missing_ok=True)
