"""Every step of a scene that needs no hand, in one go."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from analysis.dataset.copies import backup_folders, is_apart
from analysis.dataset.records import Pass
from analysis.quality.findings import Finding
from station.api.base import PathLike
from station.api.capturing import Capturing
from station.api.keeping import Keeping
from station.api.publishing import Publishing
from station.api.scenes import Checked
from station.campaign.status import NextStep, SceneStatus, scene_status
from station.operator import Event, Operator

_PASSING_TROUBLE = {"outlier-frame", "additivity", "lamp-drift"}
"""The checks whose failure a retake may mend, with nothing changed at the rig."""


@dataclass(frozen=True)
class Ran:
    done: list[NextStep]
    checked: Checked | None
    """The scene's last check; None if it has no finished pass."""
    next_step: NextStep
    """What needs a hand, or a choice."""

    @property
    def failed(self) -> bool:
        return bool(self.checked and self.checked.verdict.truth_failures)


@dataclass
class _Confirmed(Operator):
    """For a retake straight after its pass: the scene stands as it was confirmed."""

    operator: Operator
    yes: bool = field(default=True, init=False)

    def ask(self, instruction: str) -> None:
        self.operator.ask(instruction)

    def notify(self, event: Event) -> None:
        self.operator.notify(event)

    def checkpoint(self) -> None:
        self.operator.checkpoint()


def _may_pass(failures: list[Finding], pass_: Pass) -> bool:
    """Whether shooting again may mend them. One shot under the wrong light trips `filters` too."""
    checks = {each.check for each in failures} - {"filters"}
    elsewhere = any(each.retake and each.retake.pass_ != pass_ for each in failures)
    return bool(checks) and checks <= _PASSING_TROUBLE and not elsewhere


class Running(Capturing, Keeping, Publishing):
    def run(
        self,
        scene: str,
        *,
        backup: PathLike | None = None,
        yes: bool = False,
        operator: Operator | None = None,
    ) -> Ran:
        """Take the scene's next step, and all that follow it up to one that needs a hand.

        A sweep waits for steady lamps, retakes once what failed by chance, and is backed up: to `backup`, or else
        to the latest backup that can be reached. Then come the checks and the truth.

        >>> ran = station.run("vase", backup="copy", yes=True)
        >>> [step.action for step in ran.done], ran.next_step.action
        (['sweep', 'backup', 'truth'], 'export')
        """
        operator, done = operator or Operator(yes=yes), list[NextStep]()
        name = self.dataset.scene(scene, may_be_new=True).name
        known = (folder for folder in backup_folders(self.dataset) if is_apart(self.dataset, folder))
        destination = Path(backup) if backup else next(known, None)
        step = self._status_of(name).next_step
        if step.action in ("sweep", "retake") and step.pass_:
            done += self._shoot(name, step, step.pass_, operator)
        checked = None
        if self.dataset.scene(name, may_be_new=True).record.accepted and step.action != "none":
            if destination:
                self.backup(destination, quick=True, progress=operator.progress)
                done.append(NextStep("backup", f"Back up to {destination}"))
            checked = self.check(name, progress=operator.progress)
            if (step := self._status_of(name).next_step).action == "truth":
                self.truth(name, progress=operator.progress)
                done.append(step)
        return Ran(done, checked, self._status_of(name).next_step)

    def _shoot(self, name: str, step: NextStep, pass_: Pass, operator: Operator) -> list[NextStep]:
        retake = step.action == "retake"
        conditions = None
        if retake and self.dataset.scene(name).conditions(pass_):
            conditions = self.check(name, progress=operator.progress).verdict.to_retake(pass_) or None
        self._run_sweep(name, pass_, conditions, retake, operator, warm_up=True)
        verdict = self.check(name, progress=operator.progress).verdict
        if not _may_pass(verdict.failures_of(pass_), pass_):
            return [step]
        conditions = verdict.to_retake(pass_) or None
        self._run_sweep(name, pass_, conditions, True, _Confirmed(operator), warm_up=False)
        return [step, NextStep("retake", f"Retake {', '.join(conditions or ['the whole pass'])}", pass_)]

    def _run_sweep(
        self,
        name: str,
        pass_: Pass,
        conditions: list[str] | None,
        retake: bool,
        operator: Operator,
        *,
        warm_up: bool,
    ) -> None:
        sweep = replace(self._sweep(name, pass_, conditions, None, None, retake, None), warm_up=warm_up)
        with self.writing():
            sweep.run(operator)

    def _status_of(self, name: str) -> SceneStatus:
        return scene_status(self.dataset.scene(name, may_be_new=True), self.settings)
