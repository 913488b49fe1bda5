"""The station from Python. The command line and the GUI call nothing else to capture and publish."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.dataset import Dataset, Take
from analysis.dataset.backup import BackupResult, back_up
from analysis.dataset.copies import backup_folders
from analysis.dataset.records import PASSES, Pass, Setup, now_utc
from analysis.dataset.renaming import remove_scene, rename_scene
from analysis.dataset.restore import Restoration, restore
from analysis.dataset.verify import Verification, accept, verify
from analysis.errors import AnalysisError, FileError, InputError
from analysis.progress import Progress, silent
from analysis.quality.findings import Finding
from analysis.quality.verdict import Verdict, stored_verdict
from analysis.remedies import Argument, Text, joined
from station.campaign import rules
from station.campaign.painting import paint_clearance
from station.campaign.safekeeping import READERS
from station.campaign.status import SceneStatus, scene_status
from station.campaign.witnesses import pin_witnesses
from station.capture.request import Options
from station.operator import Operator
from station.rig.build import simulated_rig
from station.settings.schema import Settings, load_settings
from station.settings.writing import Changes, change_settings, new_settings_text

if TYPE_CHECKING:
    from analysis.products.build import Built
    from station.campaign.publish import Exported
    from station.capture.admission import Admitted
    from station.capture.plan import Estimate
    from station.capture.sweep import Sweep

PathLike = str | os.PathLike[str]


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


class Station:
    """One dataset and the rig that its `station.toml` describes. Image libraries load when first needed."""

    def __init__(self, folder: PathLike) -> None:
        self.dataset = Dataset(folder)

    @classmethod
    def create(
        cls, folder: PathLike, *, sim: bool = False, wire: bool = False, settings: Changes | None = None
    ) -> "Station":
        """`settings` replaces defaults by dotted key, such as `{"capture.frames": 5}`."""
        if wire and not sim:
            raise InputError(
                Text(Argument("wire", True), " runs the real drivers against the simulated rig."),
                Text("Give ", Argument("sim", True), " with it."),
            )
        changes = ({"simulator.wire": True} if wire else {}) | (settings or {})
        Dataset.create(
            Path(folder), simulated=sim, settings_text=new_settings_text(simulated=sim, changes=changes)
        )
        return cls(folder)

    @property
    def folder(self) -> Path:
        return self.dataset.folder

    @property
    def settings(self) -> Settings:
        """As the file is now."""
        return load_settings(self.folder)

    def change_settings(self, changes: Changes) -> Settings:
        if "truth.witnesses" in changes:
            with suppress(FileError), self.writing():  # whoever holds the lock has done this already
                pass
        return change_settings(self.folder, changes)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the dataset's lock, for work during which the settings' witness patches may change."""
        with self.dataset.writing():
            pin_witnesses(self.dataset, self.settings.truth.witnesses)
            yield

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
        """What `sweep` would cost; None when it has nothing left to shoot."""
        return self._sweep(scene, pass_, conditions, frames, slices, retake, override).dry_run()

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
        check: bool = True,
    ) -> PassResult:
        """Capture a pass, or resume it, then check the scene. An `operator` answers prompts in place of `yes`."""
        operator = operator or Operator(yes=yes)
        sweep = self._sweep(scene, pass_, conditions, frames, slices, retake, override)
        with self.writing():
            admitted = sweep.run(operator)
        return _pass_result(admitted, self.check(scene, progress=operator.progress) if check else None)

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
        """Take in RAW files from `folder/<condition>/`, then check the scene."""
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

    def check(self, scene: str, *, progress: Progress = silent) -> Checked:
        """The findings, and whether it is safe to paint, for which the backup is read again."""
        from analysis.quality.check import check_scene

        found = self.dataset.scene(scene)
        verdict = check_scene(found, self.settings.truth, progress)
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

    def status(self) -> list[SceneStatus]:
        settings = self.settings
        return [scene_status(scene, settings) for scene in self.dataset.scenes()]

    def camera_calibration_state(self) -> str:
        from analysis.calibration.store import load_cameras

        calibration = load_cameras(self.dataset, self.dataset.current_setup().id)
        return (
            "none" if calibration is None else "needs a re-check" if calibration.needs_recheck else "current"
        )

    def scenes_without_depth(self) -> dict[str, str]:
        """The scenes whose measured depth no camera calibration serves, each with the reason that `truth` gives."""
        from analysis.truth.calibrations import scenes_without_cameras

        in_work = (scene for scene in self.dataset.scenes() if not scene.record.abandoned_utc)
        return {scene.name: str(error) for scene, error in scenes_without_cameras(self.dataset, in_work)}

    def truth(
        self,
        scene: str | None = None,
        *,
        joint: bool = False,
        override: str | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> "list[Built]":
        """Build one scene's ground truth and report, or those of every scene that is ready."""
        from station.campaign.publish import build_truths

        return build_truths(
            self.dataset,
            scene,
            self.settings.truth,
            joint=joint,
            override=override,
            scheduler=scheduler,
            progress=progress,
        )

    def export(
        self,
        out: PathLike,
        scene: str | None = None,
        *,
        srgb: bool = False,
        override: str | None = None,
        progress: Progress = silent,
    ) -> "Exported":
        from station.campaign.publish import export_truths

        return export_truths(
            self.dataset,
            Path(out),
            scene,
            self.settings.truth,
            srgb=srgb,
            override=override,
            progress=progress,
        )

    def verify(self, *, progress: Progress = silent) -> Verification:
        return verify(self.dataset, READERS, progress)

    def accept(self, path: PathLike, *, progress: Progress = silent) -> list[Path]:
        """Have `verify` take what it names at or below `path`, within the dataset, as meant to be so."""
        with self.dataset.writing():
            return accept(self.dataset, Path(os.path.normpath(self.folder / path)), READERS, progress)

    def backup(
        self, destination: PathLike, *, quick: bool = False, progress: Progress = silent
    ) -> BackupResult:
        """Copies all that is sound before it raises for what is not."""
        return back_up(self.dataset, Path(destination), READERS, quick=quick, progress=progress)

    def restore(self, backup: PathLike | None = None, *, progress: Progress = silent) -> Restoration:
        """Mend what is damaged or missing from a backup, by default the latest one that can be reached."""
        reachable = (folder for folder in backup_folders(self.dataset) if folder.is_dir())
        if (source := backup or next(reachable, None)) is None:
            raise InputError(
                "No backup of this dataset can be reached.", "Connect its disk, or name its folder."
            )
        with self.dataset.writing():
            return restore(self.dataset, Path(source), READERS, progress)

    def abandon(self, scene: str, *, take: str | None = None, undo: bool = False) -> None:
        """Take a scene, or only one `take` such as "color/take-02", out of the campaign. The files stay."""
        with self.dataset.writing():
            if take is None:
                self.dataset.scene(scene).update(abandoned_utc=None if undo else now_utc())
            else:
                self.dataset.scene(scene).abandon_take(take, undo=undo)

    def rename(self, scene: str, name: str, *, progress: Progress = silent) -> str:
        """Returns the name as it is stored. Backups and exports follow when they are next updated."""
        with self.dataset.writing():
            found = self.dataset.scene(scene)
            was_checked = stored_verdict(found, self.settings.truth) is not None
            renamed = rename_scene(found, name)
        if was_checked:
            with suppress(AnalysisError):  # it is renamed all the same, and shows as unchecked
                self.check(renamed.name, progress=progress)
        return renamed.name

    def remove(self, scene: str) -> None:
        """Remove a scene that has no frames."""
        with self.dataset.writing():
            remove_scene(self.dataset.scene(scene))

    def unpaint(self, scene: str) -> None:
        """Take back a mistaken confirmation that the objects are painted."""
        with self.dataset.writing():
            found, settings = self.dataset.scene(scene), self.settings
            found.unmark_painted()
            if settings.simulated:
                rig = simulated_rig(self.folder, settings)
                rig.update(painted=rig.state.painted - {found.first_name})

    def apply_witnesses(
        self, scene: str, *, undo: bool = False, progress: Progress = silent
    ) -> Checked | None:
        """Give a scene the settings' witness patches in place of its own, and check it if it has frames."""
        with self.dataset.writing():
            found = self.dataset.scene(scene)
            markings = found.history.witnesses
            if undo and len(markings) < 2:
                raise InputError(f"{found.name} has had no other witness patches.")
            found.mark_witnesses(markings[-2].patches if undo else self.settings.truth.witnesses)
        return self.check(scene, progress=progress) if found.record.accepted else None

    def note(self, scene: str, text: str) -> None:
        with self.dataset.writing():
            self.dataset.scene(scene, may_be_new=True).add_note(text)

    def new_setup(self, reason: str, *, override: str | None = None) -> Setup:
        """Record that the focus, a bulb, the lamp's level or a filter is about to change."""
        with self.dataset.writing():
            return rules.start_setup(self.dataset, reason, override)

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
        found = self.dataset.scene(scene, may_be_new=pass_ in ("gray", "focus"))
        return Sweep(found, _checked_pass(pass_), options, self.settings, override)


def _pass_result(admitted: "Admitted | None", checked: Checked | None) -> PassResult:
    return (
        PassResult(admitted.take, checked, admitted.set_aside_for) if admitted else PassResult(None, checked)
    )


def _checked_pass(pass_: Pass) -> Pass:
    if pass_ not in PASSES:
        raise InputError(f"There is no {pass_!r} pass.", f"Use {', '.join(PASSES)}.")
    return pass_
