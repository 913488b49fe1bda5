"""Choosing which takes of a pass count, such as after a retake that came out worse."""

from functools import partial

from analysis.dataset.records import Pass
from station.api import TakeOverview
from station.gui.dialogs import Dialog
from station.gui.lanes import ignore
from station.gui.widgets.basics import check_box, column
from station.gui.words import counted
from station.gui.work import reading
from station.gui.workspace import Workspace

_MOST_NAMED = 4


def offer_takes(workspace: Workspace, scene: str, pass_: Pass, takes: list[TakeOverview]) -> None:
    def apply() -> None:
        changes = {
            take.name: not take.counts for take, box in boxes.items() if box.isChecked() != take.counts
        }
        workspace.checked.pop(scene, None)
        call = partial(reading.count_takes, workspace.station, scene, pass_, changes)
        workspace.run(
            workspace.lanes.rig,
            f"Choosing the takes of {scene}",
            call,
            lambda _: workspace.go_sweep(scene, pass_),
        )

    text = "For each condition, the newest ticked take counts. The files of the others stay."
    dialog = Dialog(workspace.owner, f"Takes of the {pass_} pass", text)
    boxes = {take: check_box(_described(take), ignore) for take in takes}
    for take, box in boxes.items():
        box.setChecked(take.counts)
    dialog.add(column(*boxes.values(), spacing=6))
    dialog.add_cancel()
    dialog.add_choice("Apply", apply, "primary")
    dialog.open()


def _described(take: TakeOverview) -> str:
    lit = (
        ", ".join(take.conditions)
        if len(take.conditions) <= _MOST_NAMED
        else counted(len(take.conditions), "condition")
    )
    return f"{take.name}, {take.date}: {lit}{'' if take.finished else ' (unfinished)'}"
