"""Every check that a scene's finished passes allow."""

from dataclasses import dataclass, field
from pathlib import Path

from analysis.dataset import Scene
from analysis.dataset.records import Pass
from analysis.errors import InputError
from analysis.options import TruthOptions
from analysis.progress import Progress, silent
from analysis.quality import passes
from analysis.quality.advice import advise
from analysis.quality.bracket import check_bracket
from analysis.quality.duplicates import check_duplicates
from analysis.quality.findings import Finding, Subject, with_retakes
from analysis.quality.pictures import Pictures
from analysis.quality.shot_checks import check_shot
from analysis.quality.verdict import Verdict, options_of, verdict_entry
from analysis.repair import summary
from analysis.repair.measure import GrayPass, Measurements
from analysis.shots import develop_pass, develop_shots
from analysis.views import View, Views
from analysis.workers.parallel import threaded_map


def check_scene(scene: Scene, options: TruthOptions, progress: Progress = silent) -> Verdict:
    """Check the scene, or return the stored verdict if nothing has changed since."""
    if not scene.record.accepted:
        raise InputError(f"{scene.name} has no finished pass to check.", "Sweep its gray pass first.")

    def build(out: Path) -> Verdict:
        return _Checks(scene, options_of(scene, options), progress, Pictures(scene, out)).verdict()

    return verdict_entry(scene, options).get(build)


def polarizers_turned(scene: Scene) -> dict[str, bool]:
    return {name: burst.polarizer == "parallel" for name, burst in scene.bursts("specular").items()}


@dataclass
class _Checks:
    scene: Scene
    options: TruthOptions
    progress: Progress
    pictures: Pictures
    findings: list[Finding] = field(default_factory=list)

    def verdict(self) -> Verdict:
        scene, options, pictures = self.scene, self.options, self.pictures
        views: dict[Pass, Views] = {name: self._views(name) for name in ("gray", "color", "specular")}
        self.progress(f"Checking {scene.name}", 0, 1)
        self.findings += check_duplicates(scene)
        repairs, measured = summary.of_bursts(views), None
        first = scene.first_pass
        if views[first]:
            gray = GrayPass(views[first], scene.lighting, options)
            check_first = passes.check_gray_pass if first == "gray" else passes.check_unpainted_pass
            self.findings += check_first(gray, options, pictures)
            repairs += summary.of_first_pass(first, gray)
            if scene.depth_take() is None:
                self.findings.append(Subject("depth", first).found("note", "No depth was taken."))
            if not views["color"]:
                self.findings += advise(gray.views, gray.lighting, options)
        if self._comparable("color", first, views):
            specular = views["specular"] if self._comparable("specular", "color", views) else {}
            measured = Measurements.of(gray, views["color"], specular, polarizers_turned(scene), options)
            if first == "gray":
                self.findings += passes.check_color_pass(measured.color, options, pictures)
            self.findings += passes.check_specular_pass(measured, options, pictures)
            repairs += [each for each in summary.of_painted_passes(measured) if each.pass_ != first]
            if not views["specular"]:
                message = "There is no specular pass, so no specular layer."
                self.findings.append(Subject("specular", "specular").found("note", message))
        for name, slices in scene.brackets().items():
            references = [views[pass_][name].shot for pass_ in ("color", "gray") if name in views[pass_]]
            if scene.record.painted_utc and name not in views["color"]:
                references = []
            shots = develop_shots(scene, slices, self.progress)
            self.findings += check_bracket(name, shots, references, options.limits, pictures)
        return Verdict(
            findings=with_retakes(self.findings),
            repairs=repairs,
            corrections=measured and measured.corrections,
        )

    def _views(self, pass_: Pass) -> Views:
        bursts, shots = self.scene.bursts(pass_), develop_pass(self.scene, pass_, self.progress)
        if len({(shot.record.shape, shot.record.pattern) for shot in shots.values()}) > 1:
            raise InputError(
                f"The {pass_} pass of {self.scene.name} mixes frame sizes.", "Retake it with one camera."
            )
        views = dict(zip(shots, threaded_map(View.of, shots.values()), strict=True))
        for condition, view in views.items():
            self.findings += check_shot(pass_, condition, view, self.options)
        if without := [name for name, burst in bursts.items() if burst.darks() is None]:
            unused = any(
                step.condition == self.scene.lighting.dark
                for name in without
                for step in bursts[name].take.plan.steps
            )
            cause = (
                f"No darks match the exposure time and ISO of {', '.join(without)}"
                if unused
                else "There are no darks"
            )
            message = f"{cause}, so light leaks and hot pixels go unseen."
            self.findings.append(Subject("darks", pass_).found("warning" if unused else "note", message))
        return views

    def _comparable(self, pass_: Pass, earlier: Pass, views: dict[Pass, Views]) -> bool:
        """Passes of different setups are compared like any others: the frames show whether they match."""
        if not views[pass_]:
            return False
        subject = Subject("setup", pass_)
        if not views[pass_].keys() & views[earlier].keys():
            self.findings.append(subject.found("note", f"No condition of it is in the {earlier} pass yet."))
            return False
        sensors = {
            (v.shot.record.shape, v.shot.record.pattern)
            for name in (pass_, earlier)
            for v in views[name].values()
        }
        if len(sensors) > 1:
            message = f"Its frames differ in size from those of the {earlier} pass."
            self.findings.append(subject.found("fail", message, "Retake it with the camera of that pass."))
        return len(sensors) == 1
