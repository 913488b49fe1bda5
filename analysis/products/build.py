"""Building everything that a scene has in `derived/`, skipping whatever is up to date."""

from dataclasses import dataclass
from pathlib import Path

from analysis.cache.staging import locked
from analysis.dataset import Scene
from analysis.errors import InputError
from analysis.options import TruthOptions
from analysis.products.extras import build_extras
from analysis.products.report.page import write_report
from analysis.progress import Progress, silent
from analysis.quality.check import check_scene
from analysis.remedies import Task, Text
from analysis.truth.build import MISSING_PASSES, has_truth_passes, update_truth


@dataclass(frozen=True)
class Built:
    scene: str
    rebuilt: bool
    report: Path
    notes: list[str]
    failures: list[str]
    """Those that were overridden."""


def build_products(
    scene: Scene,
    options: TruthOptions,
    *,
    joint: bool = False,
    override: str | None = None,
    progress: Progress = silent,
) -> Built:
    """Checks, layers, dense depth, the focus pass's results and the report. Writes only to `derived/`."""
    if not has_truth_passes(scene) and not scene.brackets():
        raise InputError(
            f"{scene.name} needs {MISSING_PASSES}.",
            Text("See ", Task.STATUS, " for its next step."),
        )
    with locked(scene.folder):  # a second builder waits, and then finds the work done
        verdict = check_scene(scene, options, progress)
        truth, rebuilt = None, False
        if has_truth_passes(scene):
            truth, rebuilt = update_truth(scene, options, verdict, joint, override, progress)
        extras = build_extras(scene, truth, progress)
        report = write_report(scene, truth, verdict, extras)
    return Built(scene.name, rebuilt, report, extras.notes, truth.record.failures if truth else [])
