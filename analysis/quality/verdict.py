"""The stored result of checking a scene. Reading it needs no image library."""

from analysis.cache import Entry, recipes
from analysis.dataset import Scene
from analysis.dataset.records import PASSES, Pass, Record, fingerprint
from analysis.dataset.settings import with_marks_of
from analysis.options import TruthOptions
from analysis.quality.findings import Finding
from analysis.repair.records import Corrections, Repair


class Verdict(Record):
    findings: list[Finding]
    repairs: list[Repair] = []
    corrections: Corrections | None = None
    """None until the gray and the color pass have a condition in common."""

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "fail"]

    @property
    def truth_failures(self) -> list[Finding]:
        """A bracket is no part of the ground truth, so its failure stops neither `truth` nor `export`."""
        return [finding for finding in self.failures if finding.pass_ != "focus"]

    def failures_of(self, pass_: Pass) -> list[Finding]:
        return [finding for finding in self.failures if finding.pass_ == pass_]

    def to_retake(self, pass_: Pass) -> list[str]:
        """The conditions that the pass's failures name. Empty where any of them is about the pass as a whole."""
        named = [each.retake.conditions if each.retake else () for each in self.failures_of(pass_)]
        return list(dict.fromkeys(name for names in named for name in names)) if all(named) else []

    @property
    def remarks(self) -> list[Finding]:
        """All but the checks that were fine, worst first."""
        order = ("fail", "warning", "note")
        return sorted((f for f in self.findings if f.level in order), key=lambda f: order.index(f.level))

    @property
    def passed(self) -> bool:
        return not self.failures


def options_of(scene: Scene, options: TruthOptions) -> TruthOptions:
    """With the witness patches that the scene was shot with, and the spheres and card of its setup."""
    if setup := scene.setup_of(scene.first_pass):
        options = with_marks_of(scene.dataset, setup, options)
    return options.model_copy(update={"witnesses": scene.witnesses(options.witnesses)})


def verdict_key(scene: Scene, options: TruthOptions, passes: tuple[Pass, ...] = PASSES) -> str:
    """Takes never change once accepted, so their names and times stand for their frames."""
    takes = {pass_: [(t.name, t.plan.created_utc) for t in scene.accepted_takes(pass_)] for pass_ in passes}
    return fingerprint(
        recipes.VERDICT,
        takes,
        _meanings(scene, passes),
        options_of(scene, options).model_dump(exclude={"max_uncertainty"}),
    )


def _meanings(scene: Scene, passes: tuple[Pass, ...]) -> list[object]:
    """Of the conditions that were shot, so that describing a further one outdates nothing."""
    lighting = scene.lighting
    names = {
        step.condition for pass_ in passes for take in scene.accepted_takes(pass_) for step in take.plan.steps
    }
    return [(name, lit, lighting.colours_of(name)) for name, lit in lighting.states.items() if name in names]


def verdict_entry(scene: Scene, options: TruthOptions) -> Entry[Verdict]:
    """Its files are the findings' pictures, whose paths hold the scene's name."""
    return Entry(scene.derived, "check.json", Verdict, fingerprint(verdict_key(scene, options), scene.name))


def stored_verdict(scene: Scene, options: TruthOptions) -> Verdict | None:
    """None when the scene has not been checked as it is now."""
    return verdict_entry(scene, options).peek()
