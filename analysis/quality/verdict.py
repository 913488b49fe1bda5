"""The stored result of checking a scene. Reading it needs no image library."""

from analysis import recipes
from analysis.cache import Entry
from analysis.dataset import Scene
from analysis.dataset.records import PASSES, Pass, Record, fingerprint
from analysis.options import TruthOptions
from analysis.quality.findings import Finding


class Verdict(Record):
    findings: list[Finding]
    color_gains: dict[str, float] = {}
    """Color over gray on unpainted areas, exposure included: what `truth` divides out."""
    specular_gains: dict[str, tuple[float, float, float]] = {}
    """Uncrossed over crossed on matte areas, exposure included."""

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "fail"]

    @property
    def truth_failures(self) -> list[str]:
        """A bracket is no part of the ground truth, so its failure stops neither `truth` nor `export`."""
        return [str(finding) for finding in self.failures if finding not in self.failures_of("focus")]

    def failures_of(self, pass_: Pass) -> list[Finding]:
        return [finding for finding in self.failures if finding.where.split()[0] == pass_]

    @property
    def remarks(self) -> list[Finding]:
        """All but the checks that were fine, worst first."""
        order = ("fail", "warning", "note")
        return sorted((f for f in self.findings if f.level in order), key=lambda f: order.index(f.level))

    @property
    def passed(self) -> bool:
        return not self.failures


def verdict_key(scene: Scene, options: TruthOptions, passes: tuple[Pass, ...] = PASSES) -> str:
    """Takes never change once accepted, so their names and times stand for their frames."""
    takes = {pass_: [(t.name, t.plan.created_utc) for t in scene.accepted_takes(pass_)] for pass_ in passes}
    return fingerprint(recipes.VERDICT, takes, options.model_dump(exclude={"gray_paint_rgb"}))


def verdict_entry(scene: Scene, options: TruthOptions) -> Entry[Verdict]:
    """Its files are the findings' pictures, whose paths hold the scene's name."""
    return Entry(scene.derived, "check.json", Verdict, fingerprint(verdict_key(scene, options), scene.name))


def stored_verdict(scene: Scene, options: TruthOptions) -> Verdict | None:
    """None when the scene has not been checked as it is now."""
    return verdict_entry(scene, options).peek()
