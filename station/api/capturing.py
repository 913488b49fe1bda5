"""Putting frames into a scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.dataset import Take
from analysis.dataset.records import PASSES, Pass
from analysis.dataset.take import Frame
from analysis.errors import InputError
from analysis.progress import Progress, silent
from analysis.quality.findings import Finding
from station.api.base import PathLike
from station.api.scenes import Checked, Scenes
from station.capture.overview import PassOverview, cover_frame, pass_overview, thumbnail
from station.capture.request import Options
from station.operator import Operator

if TYPE_CHECKING:
    from analysis.dataset import Burst
    from station.capture.admission import Admitted
    from station.capture.plan import Estimate
    from station.capture.sweep import Sweep
    from station.live.stored import StoredPicture
    from station.rig.devices import Given


@dataclass(frozen=True)
class PassResult:
    take: Take | None
    """None when the pass was finished already."""
    checked: Checked | None
    set_aside_for: tuple[Finding, ...] = ()
    """Where the take is stored but does not count, since it would have spoilt the scene: what was wrong with it."""

    def failed(self, pass_: Pass) -> bool:
        """A bracket is no part of the ground truth, so neither one's failures count against the other."""
        if self.set_aside_for or self.checked is None:
            return bool(self.set_aside_for)
        verdict = self.checked.verdict
        return bool(verdict.failures_of("focus") if pass_ == "focus" else verdict.truth_failures)


class Capturing(Scenes):
    def sweep(
        self,
        scene: str,
        pass_: Pass,
        *,
        conditions: Sequence[str] | None = None,
        frames: int | None = None,
        slices: int | None = None,
        retake: bool = False,
        override: str | None = None,
        yes: bool = False,
        operator: Operator | None = None,
        devices: "Given | None" = None,
        check: bool = True,
    ) -> PassResult:
        """Capture a pass, or resume it, then check the scene. Failed checks are returned, not raised.

        `conditions`, `frames` per shot and a bracket's `slices` replace the settings' for this take. An `operator`
        answers prompts in place of `yes`. `devices` are unopened drivers of your own, by the section of the settings
        that each stands in for: "camera", "wheels.key", "lamps.top" or "depth". The sweep opens and closes them.

        >>> result = station.sweep("vase", "specular", conditions=["W1W2"], yes=True)
        >>> result.take.name, result.failed("specular")
        ('take-01', False)
        """
        operator = operator or Operator(yes=yes)
        sweep = self._sweep(scene, pass_, conditions, frames, slices, retake, override)
        with self.writing():
            admitted = sweep.run(operator, devices)
        return _pass_result(admitted, self.check(scene, progress=operator.progress) if check else None)

    def dry_run(
        self,
        scene: str,
        pass_: Pass,
        *,
        conditions: Sequence[str] | None = None,
        frames: int | None = None,
        slices: int | None = None,
        retake: bool = False,
        override: str | None = None,
    ) -> "Estimate | None":
        """What `sweep` would cost in `frames`, `shutter_releases`, `disk_bytes` and `seconds`; None if nothing.

        >>> station.dry_run("teapot", "gray").frames > 0, station.dry_run("vase", "color")
        (True, None)
        """
        return self._sweep(scene, pass_, conditions, frames, slices, retake, override).dry_run()

    def import_pass(
        self,
        scene: str,
        pass_: Pass,
        folder: PathLike,
        *,
        retake: bool = False,
        override: str | None = None,
        progress: Progress = silent,
    ) -> PassResult:
        """Take in RAW files from `folder/<condition>/`, then check the scene.

        >>> station.import_pass("teapot", "gray", "card/teapot-gray").failed("gray")  # doctest: +SKIP
        False
        """
        from station.capture.importing import import_pass

        found = self.dataset.scene(scene, may_be_new=True)
        with self.writing():
            admitted = import_pass(
                found,
                _checked_pass(pass_),
                Path(folder),
                self.settings,
                retake=retake,
                override=override,
                progress=progress,
            )
        return _pass_result(admitted, self.check(scene, progress=progress))

    def overview(self, scene: str, pass_: Pass) -> PassOverview:
        """What a pass holds, and what a sweep of it could and would shoot.

        >>> station.overview("vase", "color").held
        ('W1W2',)
        """
        return pass_overview(self.dataset.scene(scene), _checked_pass(pass_), self.settings)

    def shots(self, scene: str, pass_: Pass) -> "dict[str, Burst]":
        """By title, every burst that has `frames` stored, in any take of the pass, with the darks.

        >>> next(iter(station.shots("vase", "gray")))
        'W1W2'
        """
        from station.live.stored import stored_shots

        return stored_shots(self.dataset.scene(scene), _checked_pass(pass_))

    def look(self, scene: str, pass_: Pass, shot: str, frame: int | None = None) -> "StoredPicture":
        """The `image`, `clipped` samples and `histogram` of one of the `shots`, or of one of its frames.

        >>> station.look("vase", "gray", "W1W2", 0).histogram.clipped_share < 0.01
        True
        """
        from station.live.stored import stored_picture

        if shot not in (shots := self.shots(scene, pass_)):
            raise InputError(
                f"There is no shot {shot!r}.", f"The {pass_} pass has {'; '.join(shots) or 'none'}."
            )
        return stored_picture(self.dataset.scene(scene), shots[shot], frame)

    def thumbnail(self, scene: str, frame: Frame | None = None) -> bytes | None:
        """A small JPEG of one of an overview's `frames`, or of the scene at its best; None if it has no frame.

        >>> station.thumbnail("vase")[6:10]
        b'JFIF'
        """
        found = self.dataset.scene(scene)
        frame = frame or cover_frame(found)
        return thumbnail(found, frame) if frame else None

    def _sweep(
        self,
        scene: str,
        pass_: Pass,
        conditions: Sequence[str] | None,
        frames: int | None,
        slices: int | None,
        retake: bool,
        override: str | None,
    ) -> "Sweep":
        from station.capture.sweep import Sweep

        if isinstance(conditions, str):
            conditions = conditions.split(",")
        chosen = None if conditions is None else tuple(conditions)
        options = Options(conditions=chosen, frames=frames, slices=slices, retake=retake)
        settings = self.settings
        needs_no_gray = pass_ == "color" and bool(settings.lighting.revealing(settings.lighting.conditions))
        found = self.dataset.scene(scene, may_be_new=pass_ in ("gray", "focus") or needs_no_gray)
        return Sweep(found, _checked_pass(pass_), options, settings, override)


def _pass_result(admitted: "Admitted | None", checked: Checked | None) -> PassResult:
    return (
        PassResult(admitted.take, checked, admitted.set_aside_for) if admitted else PassResult(None, checked)
    )


def _checked_pass(pass_: Pass) -> Pass:
    if pass_ not in PASSES:
        raise InputError(f"There is no {pass_!r} pass.", f"Use {', '.join(PASSES)}.")
    return pass_
