"""Printing what the checks found."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from analysis.dataset.records import Pass
    from station.api import Checked, PassResult


def print_checked(checked: "Checked", folder: "Path") -> None:
    for finding in checked.verdict.remarks:
        figures = (
            f" [{finding.value:.3g}, limit {finding.threshold:.3g}]" if finding.value is not None else ""
        )
        print(f"{finding.level.upper():<8}{finding.check}{figures}: {finding}")
        if finding.picture:
            print(f"{'':<8}Picture: {folder / finding.picture}")
    fine = len(checked.verdict.findings) - len(checked.verdict.remarks)
    print(f"{fine} checks were fine. {checked.advice}")


def print_pass(result: "PassResult", scene: str, pass_: "Pass", folder: "Path") -> None:
    if result.take is None:
        print(f"The {pass_} pass of {scene} is finished already. Give --retake to take it again.")
        return
    print(f"The {pass_} pass of {scene} is stored in {result.take.folder}.")
    if result.checked:
        print_checked(result.checked, folder)
