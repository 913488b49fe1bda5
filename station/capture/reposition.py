"""One test shot that tells whether the objects are back in place, as nearly as the repairs need."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.arrays import Image
from analysis.dataset import Scene
from analysis.errors import InputError
from analysis.images import preview
from analysis.quality import paint
from analysis.quality.alignment import Displacement
from analysis.quality.bracket import magnification
from analysis.quality.drift import check_drift
from analysis.quality.findings import Finding
from analysis.quality.passes import color_displacement
from analysis.quality.pictures import Pictures
from analysis.quality.verdict import options_of
from analysis.raw import Average, average
from analysis.repair import warp
from analysis.repair.measure import ColorPass, GrayPass
from analysis.repair.records import Motion
from analysis.repair.sharp import moved_mosaic
from analysis.shots import Mean, Shot, develop_shots, scene_flip
from analysis.views import View
from station.campaign.rules import Misplaced, checked_reason
from station.capture.exposure import shoot_mosaic
from station.operator import Activity
from station.rig.opened import OpenRig


@dataclass(frozen=True)
class Seating:
    now: Image
    displacement: Displacement
    findings: list[Finding]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "fail"]


def compare_with_gray(
    rig: OpenRig,
    scene: Scene,
    conditions: Sequence[str] = (),
    *,
    expect_paint: bool = False,
    any_focus: bool = False,
) -> Seating:
    """Shoot one RAW frame under the best of these gray conditions (by default, of all), and judge it as a color shot.

    With `any_focus`, as before a bracket, only the objects' places matter: the focus and the lamps may have changed.
    """
    bursts, options = scene.bursts(scene.first_pass), options_of(scene, rig.settings.truth)
    if not bursts:
        raise InputError(f"{scene.name} has no finished gray pass to compare with.")
    scene.refuse_other_lights(rig.settings.lighting)
    name = scene.lighting.reference(conditions or bursts)
    names = [each for each in dict.fromkeys((name, *scene.lighting.lights_of(name))) if each in bursts]
    views = dict(
        zip(names, map(View.of, develop_shots(scene, [bursts[each] for each in names])), strict=True)
    )
    test = average([shoot_mosaic(rig, rig.state_for(name, bursts[name].camera))], scene_flip(scene))
    if (test.mosaic.shape, test.pattern) != (views[name].shot.record.shape, views[name].shot.record.pattern):
        raise InputError(
            f"The camera's frames differ in size from the gray pass of {scene.name}.", "Use the same camera."
        )
    now = test.image()
    with tempfile.TemporaryDirectory() as scratch:
        shot = Shot(Path(scratch) / "test.npz")
        seen = _without_breathing(test, views[name], now) if any_focus else test
        shot.save(*Mean.of(seen, bursts[name].camera, 1))
        color = ColorPass(GrayPass(views, scene.lighting, options), {name: View.of(shot)}, options)
        displacement = color_displacement(color, name)
        findings = [
            Pictures(scene).illustrate(finding, lambda: displacement.draw(color.views[name], options.limits))
            for finding in displacement.findings("color", (), options.limits)
            if not (any_focus and finding.check == "focus-change")
        ]
        if not any_focus:
            findings += check_drift(
                color.lamps, scene.lighting, options.limits, has_witnesses=bool(options.witnesses)
            )
        if expect_paint:
            findings.append(
                paint.check_painted(color.unpainted_views, color.views, scene.lighting, options.limits)
            )
    return Seating(now, displacement, findings)


def confirm_in_place(
    rig: OpenRig,
    scene: Scene,
    conditions: Sequence[str],
    override: str | None,
    *,
    expect_paint: bool = False,
    any_focus: bool = False,
) -> None:
    rig.operator.notify(Activity("Checking that the objects are back in place"))
    problems = compare_with_gray(
        rig, scene, conditions, expect_paint=expect_paint, any_focus=any_focus
    ).problems
    if problems:
        cause = "The test shot does not match the gray pass. " + " ".join(
            problem.message for problem in problems
        )
        picture = next((scene.dataset.folder / p.picture for p in problems if p.picture), None)
        scene.add_override(cause, checked_reason(override, Misplaced(cause, problems[0].remedy, picture)))


def _without_breathing(test: Average, gray: View, now: Image) -> Average:
    """Another focus magnifies the image, by more than a registration reaches."""
    factor = magnification(gray.image, preview.shrink(now, gray.image.shape[1]))
    at_the_side_px = (factor - 1) * now.shape[1] / 2
    motion = Motion(moves=((0, at_the_side_px, 0, 0, 0, at_the_side_px),))
    return replace(
        test, mosaic=moved_mosaic(test.mosaic, test.pattern, lambda image: warp.backward(image, motion))
    )
