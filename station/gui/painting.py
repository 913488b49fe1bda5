"""The two questions around painting, which cannot be undone: may I, and have you?"""

from collections.abc import Callable

from station.api import Checked
from station.gui import actions
from station.gui.dialogs import Dialog
from station.gui.workspace import Workspace


def offer_painting(workspace: Workspace, name: str) -> None:
    """The gray pass and its backup are read again first."""

    def refuse(checked: Checked) -> None:
        dialog = Dialog(workspace.owner, f"Do not paint {name} yet", checked.advice, "bad")
        if checked.backup is None and not workspace.scenes[name].setup_changed:
            dialog.add_choice("Back up…", lambda: actions.back_up(workspace))
        if workspace.scenes[name].setup_changed:
            dialog.add_choice("Still gray: sweep again", lambda: workspace.go_sweep(name, "gray"))
            dialog.add_choice("Painted already", lambda: workspace.go("reposition", name))
        dialog.add_choice("Close", role="primary")
        dialog.open()

    def allow(checked: Checked) -> None:
        text = (
            f"{checked.grounds}\n\n"
            "Painting cannot be undone. If you have not yet tried taking the objects out and putting them "
            "back, rehearse that first. Leave the focus, the lamps and the filters alone until the color pass."
        )
        dialog = Dialog(workspace.owner, f"{name} is safe to paint", text, "good")
        dialog.add_cancel("Later")
        dialog.add_choice("Look at the frames", lambda: workspace.go("frames", name))
        dialog.add_choice("Go to Reposition", lambda: workspace.go("reposition", name), "primary")
        dialog.open()

    actions.check(workspace, name, lambda checked: (allow if checked.safe_to_paint else refuse)(checked))


def once_painted(workspace: Workspace, name: str, then: Callable[[], object]) -> None:
    """Goes before whatever records the scene as painted. Enter answers no."""
    status = workspace.scenes[name]
    if status.painted or status.needs_no_gray:
        then()
        return
    text = (
        "Going on records them as painted, and the gray pass can then no longer be retaken. "
        "The scene's menu on the Board takes back a mistake."
    )
    dialog = Dialog(workspace.owner, f"Are the objects of {name} painted already?", text, "warn")
    if not status.safe_to_paint or workspace.refused_paint(name):
        dialog.add_text(
            "If they are still gray, do not paint them. The Board shows what comes first.", "strong"
        )
    dialog.add_choice("They are painted", then, "grave")
    dialog.add_choice("Not yet", role="primary")
    dialog.open()
