"""A scene's verdict and what its checks found."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from analysis.quality.findings import Finding
from analysis.quality.verdict import Verdict
from station.api import SceneStatus
from station.gui.dialogs import Dialog
from station.gui.theme import Tone
from station.gui.widgets.basics import STRETCH, button, column, label, refill, row, section
from station.gui.widgets.panels import Banner
from station.gui.words import counted, plain, sentence
from station.gui.workspace import Workspace

TONES: dict[str, Tone] = {"fail": "bad", "warning": "warn", "note": "dim"}
_MOST_SHOWN, _MOST_NAMED = 8, 5


def verdict_words(workspace: Workspace, status: SceneStatus) -> tuple[Tone, str, str] | None:
    awaits_paint = bool(status.passes["gray"].conditions) and not status.painted
    if status.verdict == "unchecked":
        return (
            ("dim", "Not checked yet", "")
            if any(state.conditions for state in status.passes.values())
            else None
        )
    if status.verdict == "failed":
        return "bad", "Do not paint: the checks failed" if awaits_paint else "The checks failed", ""
    if not awaits_paint:
        return (
            "good",
            "Passed its checks so far" if status.next_step.action == "sweep" else "Passed its checks",
            "",
        )
    checked = workspace.checked.get(status.name)
    if checked and workspace.cleared_to_paint(status.name):
        return "good", "Safe to paint", checked.grounds
    if status.safe_to_paint and not workspace.refused_paint(status.name):
        return "accent", "Passed its checks", "The backup is read once more before you paint."
    reasons = plain(checked.grounds) if checked and not checked.safe_to_paint else ""
    return "warn", "Not safe to paint yet", sentence(reasons or f"{status.next_step.text}.")


def by_cause(findings: list[Finding]) -> list[list[Finding]]:
    """Those of one check, pass, level and remedy go together, the worst first."""
    causes = defaultdict(list)
    for finding in findings:
        causes[finding.check, finding.pass_, finding.level, finding.remedy or finding.message].append(finding)
    return [sorted(same, key=lambda each: -(each.value or 0)) for same in causes.values()]


class Findings(QWidget):
    def __init__(self, workspace: Workspace, retake: Callable[[str, tuple[str, ...]], object]) -> None:
        super().__init__()
        self._workspace, self._retake = workspace, retake
        self.notices: list[str] = []
        self._shown: tuple[Verdict | None, list[str]] | None = None
        self._list, self._count = column(spacing=6), label(role="hint")
        self.setLayout(column(row(section("Findings"), STRETCH, self._count), self._list, spacing=6))

    def present(self, verdict: Verdict | None, *, everything: bool = False) -> None:
        if (verdict, self.notices) == self._shown and not everything:
            return
        self._shown, remarks = (verdict, list(self.notices)), verdict.remarks if verdict else []
        self._count.setText(f"{len(verdict.findings) - len(remarks)} checks fine" if verdict else "")
        rows: list[QWidget] = (
            [Banner("warn", "During the sweep", "\n".join(self.notices[-4:]))] if self.notices else []
        )
        causes = by_cause(remarks)
        rows += [self._row(findings) for findings in (causes if everything else causes[:_MOST_SHOWN])]
        if not everything and (more := len(causes[_MOST_SHOWN:])):
            rows.append(
                button(
                    f"Show {counted(more, 'more finding')}", lambda: self.present(verdict, everything=True)
                )
            )
        refill(self._list, rows or [label("Nothing to report.", "dim")])

    def _row(self, findings: list[Finding]) -> Banner:
        finding, choices = findings[0], []
        if finding.picture:
            choices.append(
                button("Picture", lambda: self._show_picture(finding), tip="Where the finding comes from")
            )
        if again := finding.retake:
            text = f"Retake {', '.join(again.conditions) if 0 < len(again.conditions) <= 3 else 'them all'}"
            choices.append(
                button(
                    text,
                    partial(self._retake, again.pass_, again.conditions),
                    tip="The earlier frames are kept",
                )
            )
        below = [row(*choices, STRETCH)] if choices else []
        conditions = list(dict.fromkeys(name for each in findings for name in each.conditions))
        where = (
            ", ".join(conditions) if len(conditions) <= _MOST_NAMED else counted(len(conditions), "condition")
        )
        worst = f"Worst under {', '.join(finding.conditions)}: " * (
            len(findings) > 1 and bool(finding.conditions)
        )
        title = f"{sentence(finding.check.replace('-', ' '))}: {finding.pass_} {where}".strip()
        return Banner(TONES[finding.level], title, f"{worst}{finding.message} " + finding.remedy, *below)

    def _show_picture(self, finding: Finding) -> None:
        dialog = Dialog(self, sentence(finding.where), finding.message)
        dialog.add_picture(self._workspace.station.folder / (finding.picture or ""))
        dialog.add_choice("Close", role="primary")
        dialog.open()
