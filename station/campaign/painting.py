"""Whether it is safe to paint. Painting cannot be undone, so every doubt counts against it."""

from dataclasses import dataclass
from pathlib import Path

from analysis.dataset import Scene
from analysis.dataset.copies import gray_backup, has_copy_on_its_own_disk
from analysis.dataset.verify import gray_is_intact
from analysis.quality.verdict import Verdict
from analysis.remedies import Task, Text


@dataclass(frozen=True)
class Clearance:
    backup: Path | None
    obstacles: list[str]


def paint_clearance(scene: Scene, verdict: Verdict | None, *, reread: bool) -> Clearance | None:
    """None where painting is not what comes next. `reread` checks every byte of both copies of the gray pass."""
    record = scene.record
    if record.painted_utc or not scene.conditions("gray"):
        return None
    backup = gray_backup(scene, reread=reread)
    beside = not backup and has_copy_on_its_own_disk(scene)
    obstacles = {
        "the scene is abandoned": bool(record.abandoned_utc),
        "the gray pass has not passed its checks": verdict is None or bool(verdict.truth_failures),
        "a gray take is unfinished": scene.unfinished_take("gray") is not None,
        "the setup has changed since the gray pass, so objects that are still gray need a new one": scene.setup_of(
            "gray"
        )
        != scene.dataset.current_setup().id,
        Text("a stored gray frame is damaged or missing (see ", Task.VERIFY, ")"): reread
        and not gray_is_intact(scene),
        "its only backup is on the same disk as the dataset, so back up to another disk": beside,
        Text("no verified backup of the gray pass is reachable (use ", Task.BACKUP, ")"): backup is None
        and not beside,
    }
    return Clearance(backup, [reason for reason, holds in obstacles.items() if holds])
