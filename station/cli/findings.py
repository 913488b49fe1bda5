"""Printing what the checks found."""

import shlex
from typing import TYPE_CHECKING

from station.cli.output import show

if TYPE_CHECKING:
    from pathlib import Path

    from analysis.dataset.records import Pass
    from station.api import Checked, PassResult


def print_checked(checked: "Checked", folder: "Path") -> None:
    for finding in checked.verdict.remarks:
        figures = (
            f" [{finding.value:.3g}, limit {finding.threshold:.3g}]" if finding.value is not None else ""
        )
        show(f"{finding.level.upper():<8}{finding.check}{figures}: " + str(finding))
        if finding.picture:
            print(f"{'':<8}Picture: {folder / finding.picture}")
    fine = len(checked.verdict.findings) - len(checked.verdict.remarks)
    show(f"{fine} checks were fine. " + checked.advice)


def print_pass(result: "PassResult", scene: str, pass_: "Pass", folder: "Path") -> None:
    if result.take is None:
        print(f"The {pass_} pass of {scene} is finished already. Give --retake to take it again.")
    elif result.set_aside_for:
        take = f"{pass_}/{result.take.name}"
        for finding in result.set_aside_for:
            print(f"{'FAIL':<8}{finding.check}: {finding.where}: {finding.message}")
        undo = shlex.join(["station", "abandon", str(folder), scene, "--take", take, "--undo"])
        print(
            f"{take} is stored but set aside, and {scene} is as it was. To make it count all the same: {undo}"
        )
        return
    else:
        print(f"The {pass_} pass of {scene} is stored in {result.take.folder}.")
    if result.checked:
        print_checked(result.checked, folder)
