"""One file standing for two frames, as happens when folders are copied by hand."""

from analysis.dataset import Scene
from analysis.dataset.records import TRUTH_PASSES
from analysis.quality.findings import Finding, Subject
from analysis.remedies import Argument, Text


def check_duplicates(scene: Scene) -> list[Finding]:
    findings = []
    first_seen: dict[str, str] = {}
    for pass_ in TRUTH_PASSES:
        for condition, burst in scene.bursts(pass_).items():
            where, checksums = f"{pass_} {condition}", {frame.sidecar.sha256 for frame in burst.frames}
            elsewhere = next((first_seen[sha] for sha in checksums if sha in first_seen), None)
            first_seen = dict.fromkeys(checksums, where) | first_seen
            if elsewhere or 1 < len(checksums) < len(burst.frames):
                message = (
                    f"It holds the very file that {elsewhere} does."
                    if elsewhere
                    else "It holds a file twice."
                )
                remedy = Text("Import the right files with ", Argument("retake", True), ".")
                findings.append(Subject("duplicate", pass_, (condition,)).found("fail", message, remedy))
    return findings
