"""Every check that a scene's finished passes allow."""

from dataclasses import dataclass, field
from pathlib import Path

from analysis.arrays import Mask
from analysis.dataset import Scene
from analysis.dataset.records import Pass
from analysis.errors import InputError
from analysis.lighting import DARK, single_lights
from analysis.options import TruthOptions
from analysis.parallel import threaded_map
from analysis.progress import Progress, silent
from analysis.quality import drift, highlights
from analysis.quality.additivity import check_additivity, sum_factors
from analysis.quality.alignment import check_alignment, check_shape, conditions_to_align, sums_to_align
from analysis.quality.bracket import check_bracket
from analysis.quality.duplicates import check_duplicates
from analysis.quality.filters import check_filters
from analysis.quality.findings import Finding, judged, note
from analysis.quality.pictures import Pictures
from analysis.quality.shot_checks import check_shot
from analysis.quality.unpainted import LEAST_UNPAINTED_SHARE, Gain, find_change, measure_gain
from analysis.quality.verdict import Verdict, verdict_entry
from analysis.quality.views import View, Views, patch_mask
from analysis.shots import develop_pass, develop_shots

_LARGEST_CORRECTION = 0.1
_LEAST_PAINTED_SHARE = 0.002


def check_scene(scene: Scene, options: TruthOptions, progress: Progress = silent) -> Verdict:
    """Check the scene, or return the stored verdict if nothing has changed since."""
    if not scene.record.accepted:
        raise InputError(f"{scene.name} has no finished pass to check.", "Sweep its gray pass first.")

    def build(out: Path) -> Verdict:
        checks = _Checks(scene, options, progress, Pictures(scene, out))
        checks.run()
        return Verdict(
            findings=checks.findings, color_gains=checks.color_gains, specular_gains=checks.specular_gains
        )

    return verdict_entry(scene, options).get(build)


@dataclass
class _Checks:
    scene: Scene
    options: TruthOptions
    progress: Progress
    pictures: Pictures
    findings: list[Finding] = field(default_factory=list)
    color_gains: dict[str, float] = field(default_factory=dict)
    specular_gains: dict[str, tuple[float, float, float]] = field(default_factory=dict)

    def run(self) -> None:
        gray, color, specular = self._views("gray"), self._views("color"), self._views("specular")
        self.progress(f"Checking {self.scene.name}", 0, 1)
        self.findings += check_duplicates(self.scene)
        if gray:
            for pair in sums_to_align(self.scene.bursts("gray")):
                self._align("gray", pair, [gray[light] for light in single_lights(pair)], gray[pair], None)
            self._crossed_pass("gray", gray, None)
            self.findings.append(highlights.check_glints("gray", gray, None, self.pictures))
            if self.scene.depth_take() is None:
                self.findings.append(note("depth", "gray", "No depth was taken."))
        if color:
            matched = self._comparable("color", color, "gray", gray)
            self._crossed_pass("color", color, self._against_gray(gray, color) if matched else None)
        if specular and self._comparable("specular", specular, "color", color):
            self._against_color(color, specular)
        elif color and not specular:
            self.findings.append(
                note("specular", "specular", "There is no specular pass, so no specular layer.")
            )
        for condition, slices in self.scene.brackets().items():
            self.findings.append(check_bracket(condition, develop_shots(self.scene, slices, self.progress)))

    def _views(self, pass_: Pass) -> Views:
        bursts, shots = self.scene.bursts(pass_), develop_pass(self.scene, pass_, self.progress)
        if len({(shot.record.shape, shot.record.pattern) for shot in shots.values()}) > 1:
            raise InputError(
                f"The {pass_} pass of {self.scene.name} mixes frame sizes.", "Retake it with one camera."
            )
        views = dict(zip(shots, threaded_map(View.of, shots.values()), strict=True))
        for condition, view in views.items():
            self.findings += check_shot(pass_, condition, view, self.options.min_snr)
        if without := [name for name, burst in bursts.items() if burst.darks() is None]:
            unused = any(step.condition == DARK for name in without for step in bursts[name].take.plan.steps)
            cause = (
                f"No darks match the exposure time and ISO of {', '.join(without)}"
                if unused
                else "There are no darks"
            )
            message = f"{cause}, so light leaks and hot pixels go unseen."
            self.findings.append(
                Finding(check="darks", where=pass_, level="warning" if unused else "note", message=message)
            )
        return views

    def _crossed_pass(self, pass_: Pass, views: Views, unpainted: Mask | None) -> None:
        self.findings += check_additivity(pass_, views, self.pictures) + check_filters(
            pass_, views, unpainted
        )

    def _comparable(self, pass_: Pass, views: Views, earlier: Pass, earlier_views: Views) -> bool:
        obstacle = None
        if not views.keys() & earlier_views.keys():
            self.findings.append(note("setup", pass_, f"No condition of it is in the {earlier} pass yet."))
            return False
        if self.scene.setup_of(pass_) != self.scene.setup_of(earlier):
            own, other = self.scene.setup_of(pass_), self.scene.setup_of(earlier)
            obstacle = f"It belongs to {own}, and the {earlier} pass to {other}."
        elif len({view.shot.record.shape for view in (*views.values(), *earlier_views.values())}) > 1:
            obstacle = f"Its frames differ in size from those of the {earlier} pass."
        if obstacle:
            remedy = "Such passes are never compared."
            self.findings.append(
                Finding(check="setup", where=pass_, level="fail", message=obstacle, remedy=remedy)
            )
        return obstacle is None

    def _against_gray(self, gray: Views, color: Views) -> Mask | None:
        """Returns the unpainted area, if there is enough of it."""
        conditions = [condition for condition in color if condition in gray]
        change = find_change(gray, color)
        witnesses = patch_mask(self.options.witnesses, change.lit.shape)
        share = change.unpainted.sum() / max(change.lit.sum(), 1)
        enough = share >= LEAST_UNPAINTED_SHARE
        measured: dict[str, Gain] = {}
        for condition in conditions:
            areas = (witnesses, change.unpainted & enough)
            gain = next(
                filter(None, (measure_gain(gray[condition], color[condition], a) for a in areas)), None
            )
            correction = gain.overall if gain and abs(gain.overall - 1) < _LARGEST_CORRECTION else 1.0
            self.color_gains[condition] = correction * color[condition].shot.gain_over(gray[condition].shot)
            measured |= {condition: gain} if gain else {}
        self.findings += drift.check_drift(gray, color, measured) + drift.check_balance(
            gray, color, change.unpainted
        )
        if not measured:
            message = f"Only {share:.1%} of the lit area looks as in the gray pass, too little to compare."
            remedy = "Check that this is the right scene, with the same lamps; or declare witness patches."
            self.findings.append(
                judged(
                    "lamp-drift",
                    "color",
                    1 - share,
                    1 - LEAST_UNPAINTED_SHARE,
                    message,
                    remedy,
                    level="warning",
                )
            )
        self.findings.append(drift.check_interreflection(change, self.pictures))
        self.findings.append(
            highlights.check_glints("color", color, highlights.beyond_paint(gray, color), self.pictures)
        )
        self.findings += check_shape(gray, color, self.pictures, with_balance=not measured)
        if share > 1 - _LEAST_PAINTED_SHARE:
            message, remedy = "Nothing looks painted.", "Check that these are the painted objects."
            self.findings.append(
                Finding(check="paint", where="color", level="warning", message=message, remedy=remedy)
            )
        for condition in conditions_to_align(self.scene.bursts("gray"), self.scene.bursts("color")):
            self._align("color", condition, [gray[condition]], color[condition], self.color_gains[condition])
        return change.unpainted if enough else None

    def _against_color(self, color: Views, specular: Views) -> None:
        bursts = self.scene.bursts("specular")
        conditions = [condition for condition in specular if condition in color]
        for condition in conditions:
            crossed, uncrossed = color[condition], specular[condition]
            gain = highlights.diffuse_gain(
                crossed, uncrossed, patch_mask(self.options.witnesses, crossed.image.shape)
            )
            self.specular_gains[condition] = (gain[0], gain[1], gain[2])
            polarizer = bursts[condition].polarizer
            self.findings += highlights.check_specular(condition, crossed, uncrossed, gain, polarizer)
        for condition in conditions_to_align(self.scene.bursts("color"), bursts):
            self._align(
                "specular", condition, [color[condition]], specular[condition], self.specular_gains[condition]
            )

    def _align(
        self,
        pass_: Pass,
        condition: str,
        before: list[View],
        after: View,
        gain: float | tuple[float, ...] | None,
    ) -> None:
        """Without a gain, the earlier views are single lights that add up to the later one."""
        factors = [1.0] if gain else sum_factors(after, before[0], before[1])
        shots = [(view.shot, factor) for view, factor in zip(before, factors, strict=True)]
        limit_px = self.options.max_shift_px
        self.findings += check_alignment(
            pass_, condition, shots, after.shot, gain or 1, limit_px, self.pictures
        )
