"""Putting a slip right: a mistyped name, a mistaken "painted", or the wrong witness patches."""

from functools import partial

from station.gui import dialogs
from station.gui.actions import confirm_job
from station.gui.dialogs import Dialog
from station.gui.work.link import link
from station.gui.workspace import Workspace


def rename(workspace: Workspace, name: str) -> None:
    def start(new: str) -> None:
        workspace.checked.pop(name, None)
        call = partial(workspace.station.rename, name, new, progress=link.progress)
        workspace.run(workspace.lanes.rig, f"Renaming {name}", call, workspace.choose_scene)

    text = "Its backup and its exports follow when they are next updated."
    dialogs.text_dialog(workspace.owner, f"Rename {name}", text, "Its new name", "Rename", start).open()


def remove(workspace: Workspace, name: str) -> None:
    call = partial(workspace.station.remove, name)
    confirm_job(workspace, f"Remove {name}?", "It has no frames.", "Remove", f"Removing {name}", call)


def unpaint(workspace: Workspace, name: str) -> None:
    text = (
        "Only if the confirmation was a mistake. The gray pass can then be retaken, and a note records this."
    )
    call = partial(workspace.station.unpaint, name)
    confirm_job(
        workspace,
        f"Are the objects of {name} still gray?",
        text,
        "They are still gray",
        f"Correcting {name}",
        call,
    )


def apply_witnesses(workspace: Workspace, name: str) -> None:
    def start(undo: bool) -> None:
        workspace.checked.pop(name, None)
        call = partial(workspace.station.apply_witnesses, name, undo=undo, progress=link.progress)
        workspace.run(workspace.lanes.rig, f"Changing the patches of {name}", call)

    own = workspace.scenes[name].other_witnesses
    text = (
        "It keeps the patches that it was shot with. Use those that are marked now only if none lies on its paint."
        if own
        else "It has the patches that are marked now."
    )
    dialog = Dialog(workspace.owner, f"Witness patches of {name}", text)
    dialog.add_cancel()
    dialog.add_choice(
        "Use the marked ones" if own else "Go back to its earlier ones", partial(start, not own)
    )
    dialog.open()
