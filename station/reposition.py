"""One test shot that tells whether the painted objects are back in place."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.arrays import Image
from analysis.dataset import Scene
from analysis.errors import InputError
from analysis.quality.alignment import reference_condition
from analysis.quality.displacement import Displacement, measure_displacement
from analysis.quality.findings import Finding
from analysis.quality.pictures import Pictures
from analysis.raw import average
from analysis.shots import develop_shots, scene_flip
from station.bench import Bench
from station.exposure import shoot_mosaic
from station.operator import Activity
from station.rules import Misplaced, checked_reason


@dataclass(frozen=True)
class Seating:
    gray: Image
    now: Image
    displacement: Displacement
    findings: list[Finding]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "fail"]


def compare_with_gray(bench: Bench, scene: Scene, conditions: Sequence[str] = ()) -> Seating:
    """Shoot one RAW frame under the best of these gray conditions (by default, of all), and measure each shift."""
    bursts = scene.bursts("gray")
    if not bursts:
        raise InputError(f"{scene.name} has no finished gray pass to compare with.")
    burst = bursts[reference_condition(conditions or bursts)]
    [shot] = develop_shots(scene, [burst])
    test = average([shoot_mosaic(bench, bench.state_for(burst.condition, burst.camera))], scene_flip(scene))
    if test.mosaic.shape != shot.record.shape:
        raise InputError(
            f"The camera's frames differ in size from the gray pass of {scene.name}.", "Use the same camera."
        )
    gray, now, limit_px = shot.image(), test.image(), bench.settings.truth.max_shift_px
    noise = shot.record.noise
    displacement = measure_displacement(gray, now, noise.of_mean(shot.record.frames), noise)
    findings = [
        Pictures(scene).illustrate(finding, lambda: displacement.draw(now, limit_px))
        for finding in displacement.findings("test shot", limit_px, "try again")
    ]
    return Seating(gray, now, displacement, findings)


def confirm_in_place(bench: Bench, scene: Scene, conditions: Sequence[str], override: str | None) -> None:
    bench.operator.notify(Activity("Checking that the objects are back in place"))
    problems = compare_with_gray(bench, scene, conditions).problems
    if problems:
        cause = "The test shot does not match the gray pass. " + " ".join(
            problem.message for problem in problems
        )
        remedy = f"{problems[0].remedy} Picture: {scene.dataset.folder / (problems[0].picture or '')}"
        scene.add_override(cause, checked_reason(override, Misplaced(cause, remedy)))
