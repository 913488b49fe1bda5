"""A campaign's scenes: their state, their checks, and correcting mistakes."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from analysis.dataset.records import now_utc
from analysis.dataset.renaming import remove_scene, rename_scene
from analysis.errors import AnalysisError, InputError
from analysis.progress import Progress, silent
from analysis.quality.verdict import Verdict, stored_verdict
from analysis.remedies import joined
from station.api.base import Base
from station.campaign.painting import paint_clearance
from station.campaign.status import SceneStatus, scene_status
from station.rig.simulated import strip_paint


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    safe_to_paint: bool
    backup: Path | None
    """A verified second copy of the gray pass; looked for only before painting."""
    grounds: str = ""
    """Why it is or is not safe to paint; empty where painting is not what comes next."""

    @property
    def advice(self) -> str:
        if not self.grounds:
            return "Passed its checks." if self.verdict.passed else "Failed its checks."
        return ("Safe to paint. " if self.safe_to_paint else "Not safe to paint: ") + self.grounds


class Scenes(Base):
    def add_scene(self, name: str) -> str:
        """Add an empty scene, as a first sweep also does. Returns the name as it is stored.

        >>> station.add_scene("teapot")
        'teapot'
        """
        with self.dataset.writing():
            scene = self.dataset.scene(name, may_be_new=True)
            if scene.record_path.exists():
                raise InputError(f"There is a scene {name!r} already.", "Choose another name.")
            scene.update()
        return scene.name

    def status(self) -> list[SceneStatus]:
        """Each scene's passes, verdict and next step. It reads no frame.

        >>> [(scene.name, scene.next_step.pass_) for scene in station.status()]
        [('vase', 'specular')]
        """
        settings = self.settings
        return [scene_status(scene, settings) for scene in self.dataset.scenes()]

    def check(self, scene: str, *, progress: Progress = silent) -> Checked:
        """The findings, and whether it is safe to paint, for which the backup is read again.

        >>> station.check("vase").advice
        'Passed its checks.'
        """
        from analysis.quality.check import check_scene

        found = self.dataset.scene(scene)
        verdict = check_scene(found, self._followed_settings().truth, progress)
        clearance = paint_clearance(found, verdict, reread=True)
        if clearance is None:
            return Checked(verdict, False, None)
        if clearance.obstacles:
            return Checked(
                verdict,
                False,
                clearance.backup,
                joined("; ", clearance.obstacles) + ".",
            )
        grounds = f"A verified copy is in {clearance.backup}."
        if lacking := [
            name for name in self.settings.capture.conditions if name not in found.conditions("gray")
        ]:
            grounds += f" The gray pass lacks {', '.join(lacking)}, which cannot be added afterwards."
        return Checked(verdict, True, clearance.backup, grounds)

    def scenes_without_depth(self) -> dict[str, str]:
        """The scenes whose measured depth no camera calibration serves, each with the reason.

        >>> list(station.scenes_without_depth())
        ['vase']
        """
        from analysis.truth.calibrations import scenes_without_cameras

        in_work = (scene for scene in self.dataset.scenes() if not scene.record.abandoned_utc)
        return {scene.name: str(error) for scene, error in scenes_without_cameras(self.dataset, in_work)}

    def note(self, scene: str, text: str) -> None:
        """Add a dated note.

        >>> station.note("vase", "Acrylic, two coats")
        >>> station.status()[0].notes
        ('Acrylic, two coats',)
        """
        with self.dataset.writing():
            self.dataset.scene(scene, may_be_new=True).add_note(text)

    def rename(self, scene: str, name: str, *, progress: Progress = silent) -> str:
        """Returns the name as it is stored. Backups and exports follow when they are next updated.

        >>> station.rename("vase", "urn")
        'urn'
        """
        with self.dataset.writing():
            found = self.dataset.scene(scene)
            was_checked = stored_verdict(found, self.settings.truth) is not None
            renamed = rename_scene(found, name)
        if was_checked:
            with suppress(AnalysisError):  # it is renamed all the same, and shows as unchecked
                self.check(renamed.name, progress=progress)
        return renamed.name

    def remove(self, scene: str) -> None:
        """Remove a scene that has no frames.

        >>> station.remove(station.add_scene("typo"))
        """
        with self.dataset.writing():
            remove_scene(self.dataset.scene(scene))

    def abandon(self, scene: str, *, take: str | None = None, undo: bool = False) -> None:
        """Take a scene, or only one `take` of it, out of the campaign; or with `undo` put it back. The files stay.

        >>> station.abandon("vase", take="color/take-01")
        >>> station.status()[0].passes["color"].state
        'none'
        """
        with self.dataset.writing():
            if take is None:
                self.dataset.scene(scene).update(abandoned_utc=None if undo else now_utc())
            else:
                self.dataset.scene(scene).abandon_take(take, undo=undo)

    def unpaint(self, scene: str) -> None:
        """Take back a mistaken confirmation that the objects are painted. No take of painted objects may count.

        >>> station.abandon("vase", take="color/take-01")
        >>> station.unpaint("vase")
        >>> station.status()[0].painted
        False
        """
        with self.dataset.writing():
            found, settings = self.dataset.scene(scene), self.settings
            found.unmark_painted()
            strip_paint(self.folder, settings, found.first_name)

    def apply_witnesses(
        self, scene: str, *, undo: bool = False, progress: Progress = silent
    ) -> Checked | None:
        """Give a scene the settings' witness patches in place of its own, and check it if it has frames.

        A patch is (left, top, right, bottom), in shares of the image's width and height.

        >>> settings = station.change_settings({"truth.witnesses": []})
        >>> station.apply_witnesses("vase").verdict.passed
        True
        """
        with self.dataset.writing():
            found = self.dataset.scene(scene)
            markings = found.history.witnesses
            if undo and len(markings) < 2:
                raise InputError(f"{found.name} has had no other witness patches.")
            found.mark_witnesses(markings[-2].patches if undo else self.settings.truth.witnesses)
        return self.check(scene, progress=progress) if found.record.accepted else None
