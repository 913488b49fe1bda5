"""Develops and checks each shot while the camera works on the next, so that no frame is unpacked twice."""

from contextlib import suppress

from analysis.dataset import Burst, Scene, Take
from analysis.dataset.records import Pass, Step
from analysis.dataset.scene import bursts_of
from analysis.errors import AnalysisError
from analysis.options import TruthOptions
from analysis.quality.findings import Finding
from analysis.quality.shot_checks import check_shot
from analysis.raw.burst import RunningMean
from analysis.raw.mosaic import Mosaic
from analysis.shots import develop_with_darks, keep_undarkened, scene_flip
from analysis.views import View


class ShotWatch:
    """It only saves time: what it cannot do, the checks after the pass do from the files, with the same result."""

    def __init__(self, scene: Scene, pass_: Pass, take: Take, options: TruthOptions) -> None:
        self._scene, self._pass, self._take, self._options = scene, pass_, take, options
        self._bursts = bursts_of(take, scene.dataset.lighting(take.plan.setup).dark)
        self._burst_of = {step: burst for burst in self._bursts for step in burst.steps}
        self._means: dict[Step, RunningMean] = {}
        """By the step that each is waiting for."""

    def burst_of(self, step: Step) -> Burst:
        """A new one each time, since a burst remembers its frames and these may be shot again."""
        burst = self._burst_of[step]
        return Burst(burst.take, burst.steps, burst.dark)

    def add(self, step: Step, mosaic: Mosaic) -> list[Finding]:
        """Of a committed frame. Returns the failures of the shot that it completes."""
        burst = self.burst_of(step)
        place = burst.steps.index(step)
        mean = self._means.pop(step, None) if place else RunningMean(mosaic)
        with suppress(AnalysisError, OSError):
            if mean:
                mean.add(mosaic)
                if step != burst.steps[-1]:
                    self._means[burst.steps[place + 1]] = mean
            if all(frame.sidecar_path.exists() for frame in burst.frames):
                for each in burst.steps:
                    self._means.pop(each, None)
                return self._completed(burst, mean if step == burst.steps[-1] else None)
        return []

    def _completed(self, burst: Burst, mean: RunningMean | None) -> list[Finding]:
        if burst.condition != burst.dark:
            shot = keep_undarkened(self._scene, burst, mean)
            findings = check_shot(self._pass, burst.condition, View.of(shot), self._options)
            return [each for each in findings if each.level == "fail" and self._pass != "focus"]
        lit = [self.burst_of(each.steps[0]) for each in self._bursts if each.condition != each.dark]
        served = [each for each in lit if each.darks() == burst]
        if served and all(frame.sidecar_path.exists() for each in lit for frame in each.frames):
            flip = scene_flip(self._scene.trying(self._pass, self._take))
            develop_with_darks(self._scene, served, flip, mean)
        return []
