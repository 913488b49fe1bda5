"""How a finished take comes to count. One that would spoil a good scene is stored, but set aside."""

from contextlib import suppress
from dataclasses import dataclass

from analysis.dataset import Scene, Take
from analysis.dataset.records import Pass
from analysis.errors import AnalysisError
from analysis.options import TruthOptions
from analysis.progress import Progress
from analysis.quality.check import check_scene
from analysis.quality.findings import Finding
from analysis.quality.verdict import Verdict
from station.campaign.witnesses import record_witnesses


@dataclass(frozen=True)
class Admitted:
    take: Take
    set_aside_for: tuple[Finding, ...]
    """Empty where the take counts."""


def admit(scene: Scene, pass_: Pass, take: Take, options: TruthOptions, progress: Progress) -> Admitted:
    """The take is judged before it is accepted, so that no kill can leave it in a good one's place."""
    trial = scene.trying(pass_, take)
    findings = _reasons_to_set_aside(scene, trial, pass_, take, options, progress)
    if not findings:
        record_witnesses(scene, trial, pass_, options.witnesses)
    if (
        (pass_ in ("color", "specular") or trial.conditions("color"))
        and not trial.needs_no_gray
        and pass_ != "focus"
    ):
        scene.mark_painted()
    note = f"{pass_}/{take.name} was set aside. {findings[0].message}" if findings else None
    scene.accept(pass_, take, set_aside=note)
    return Admitted(take, findings)


def _reasons_to_set_aside(
    scene: Scene, trial: Scene, pass_: Pass, take: Take, options: TruthOptions, progress: Progress
) -> tuple[Finding, ...]:
    """Paint in a further gray take; or, in a scene that has both passes, a take whose setup does not match."""

    def faults(verdict: Verdict) -> tuple[Finding, ...]:
        return tuple(f for f in verdict.failures_of(pass_) if pass_ != "gray" or f.check == "paint")

    at_stake = scene.conditions("gray") if pass_ == "gray" else scene.conditions("color")
    if not at_stake or not (pass_ == "gray" or take.plan.across_setups):
        return ()
    with suppress(AnalysisError):  # what stops the checks is reported when they are run for the operator
        found = faults(check_scene(trial, options, progress))
        if found and not faults(check_scene(scene, options, progress)):
            return found
    return ()
