"""What the operator can ask of a scene or the dataset, from whichever screen."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QPlainTextEdit

from analysis.dataset.backup import BackupResult
from analysis.dataset.copies import backup_folders, is_apart
from analysis.dataset.records import PASSES, Pass
from analysis.dataset.restore import Restoration
from analysis.dataset.verify import Verification
from analysis.remedies import joined
from station.api import Checked, PassResult
from station.gui import dialogs
from station.gui.dialogs import Dialog
from station.gui.lanes import ignore
from station.gui.widgets.basics import Choice, Segments, check_box
from station.gui.words import counted, plain
from station.gui.work import publishing
from station.gui.work.link import link
from station.gui.workspace import Workspace

PASS_NAMES: dict[Pass, str] = {pass_: pass_.capitalize() for pass_ in PASSES}


def new_scene(workspace: Workspace) -> None:
    def add(name: str) -> None:
        call = partial(workspace.station.add_scene, name)
        workspace.run(workspace.lanes.rig, f"Adding {name}", call, workspace.choose_scene)

    text = "A scene is one arrangement of objects. You photograph it gray, paint it, and photograph it again."
    dialogs.text_dialog(
        workspace.owner, "New scene", text, "Its name, such as teapot", "Add the scene", add
    ).open()


def add_note(workspace: Workspace, name: str) -> None:
    def add(text: str) -> None:
        workspace.run(
            workspace.lanes.rig, f"Adding a note to {name}", partial(workspace.station.note, name, text)
        )

    dialog = dialogs.text_dialog(
        workspace.owner, f"Notes on {name}", "", "Such as the paints used", "Add the note", add
    )
    if notes := workspace.scenes[name].notes:
        dialog.add(QPlainTextEdit("\n".join(f"• {note}" for note in reversed(notes)), readOnly=True))
    dialog.open()


def abandon(workspace: Workspace, name: str) -> None:
    """Or put an abandoned scene back."""
    undo = workspace.scenes[name].abandoned
    call = partial(workspace.station.abandon, name, undo=undo)
    act = partial(workspace.run, workspace.lanes.rig, f"{'Restoring' if undo else 'Abandoning'} {name}", call)
    if undo:
        act()
        return
    text = "It leaves the campaign and no longer holds up a change of focus. Its files stay, and you can put it back."
    dialog = Dialog(workspace.owner, f"Abandon {name}?", text)
    dialog.add_cancel()
    dialog.add_choice("Abandon", act, "danger")
    dialog.open()


def check(workspace: Workspace, name: str, then: Callable[[Checked], object] | None = None) -> None:
    def done(checked: Checked) -> None:
        workspace.checked[name] = checked
        fine = checked.safe_to_paint or (checked.verdict.passed and not checked.grounds)
        workspace.announce(f"{name}: {plain(checked.advice)}", "good" if fine else "warn")
        if then:
            then(checked)

    call = partial(workspace.station.check, name, progress=link.progress)
    workspace.run(workspace.lanes.analysis, f"Checking {name}", call, done)


def confirm_job(
    workspace: Workspace, title: str, text: str, verb: str, job: str, call: Callable[[], object]
) -> None:
    dialog = Dialog(workspace.owner, title, text)
    dialog.add_cancel()
    dialog.add_choice(verb, partial(workspace.run, workspace.lanes.rig, job, call), "grave")
    dialog.open()


def back_up(workspace: Workspace) -> None:
    def done(result: BackupResult) -> None:
        mended = f", {result.mended} of them to mend a damaged copy" if result.mended else ""
        workspace.announce(f"Backed up and verified: {counted(result.copied, 'file')} copied{mended}.")
        if result.notes:
            dialogs.tell(workspace.owner, "About this backup", joined("\n", result.notes), "warn")
        for name, status in workspace.scenes.items():
            if status.next_step.action == "backup" or status.safe_to_paint:
                workspace.checked.pop(name, None)
                check(workspace, name)

    def start(folder: Path) -> None:
        call = partial(workspace.station.backup, folder, quick=quick.isChecked(), progress=link.progress)
        workspace.run(workspace.lanes.rig, "Backing up", call, done)

    dataset, known = workspace.station.dataset, workspace.snapshot.backups if workspace.snapshot else []
    earlier = (folder for folder in known if is_apart(dataset, folder))
    rehearsal = _beside(workspace, "backup") if dataset.simulated else None
    text = "Choose an empty folder on another disk, or an earlier backup. What is new is copied, and all is verified."
    dialog = dialogs.folder_dialog(
        workspace.owner, "Back up", text, next(earlier, rehearsal), "Back up", start
    )
    quick = check_box("Quick", ignore, "Do not read the copies of painted scenes' frames again")
    dialog.add(quick)
    dialog.open()


def verify(workspace: Workspace) -> None:
    def done(result: Verification) -> None:
        if not result.problems:
            workspace.announce(f"All {result.files + result.records} stored files match their checksums.")
            return
        title = f"{counted(len(result.problems), 'problem')} among the stored files"
        dialog = Dialog(workspace.owner, title, "\n".join(result.problems), "bad")
        dialog.add_cancel("Close")
        dialog.add_choice("Accept as they are…", accept)
        dialog.add_choice("Restore…", partial(restore, workspace), "primary")
        dialog.open()

    def accept() -> None:
        text = "Changed records then count as they are, and missing or damaged files are given up. Restore first."
        call = partial(workspace.station.accept, ".", progress=link.progress)
        confirm_job(workspace, "Accept every one of them?", text, "Accept", "Accepting the files", call)

    call = partial(workspace.station.verify, progress=link.progress)
    workspace.run(workspace.lanes.analysis, "Verifying the files", call, done)


def restore(workspace: Workspace) -> None:
    def done(result: Restoration) -> None:
        workspace.checked.clear()
        older = [f"{path} lacks the changes made since the backup." for path in result.older]
        title = f"{counted(len(result.restored), 'file')} restored"
        left = (
            [f"{counted(len(result.problems), 'problem')} left:", *result.problems] if result.problems else []
        )
        dialogs.tell(workspace.owner, title, "\n".join([*older, *left]), "bad" if left else "good")

    def start(folder: Path) -> None:
        call = partial(workspace.station.restore, folder, progress=link.progress)
        workspace.run(workspace.lanes.rig, "Restoring", call, done)

    # There may be no snapshot, since a damaged file is why the operator is here.
    latest = next(iter(backup_folders(workspace.station.dataset)), None)
    text = "Damaged and missing files come back from this backup. What they replace is kept."
    dialogs.folder_dialog(workspace.owner, "Restore from a backup", text, latest, "Restore", start).open()


def announce_pass(workspace: Workspace, name: str, pass_: Pass, said: str, result: PassResult) -> None:
    """After a sweep or an import."""
    if result.checked:
        workspace.checked[name] = result.checked
    said = said if result.take else f"{name} holds that pass already"
    if result.take and result.set_aside_for:
        workspace.announce(f"The new {pass_} take of {name} is set aside.", "warn")
        found = " ".join(finding.message for finding in result.set_aside_for[:3])
        text = f"{found}\n\n{name} is as it was. To make the take count, use Takes… on the Sweep screen."
        dialogs.tell(workspace.owner, f"{result.take.name.capitalize()} is set aside", text, "warn")
    elif result.failed(pass_):
        workspace.announce(f"{said}, but the checks failed.", "bad")
    else:
        workspace.announce(f"{said}.")


def build_truth(workspace: Workspace, name: str | None, *, joint: bool = False) -> None:
    def done(notes: list[str]) -> None:
        workspace.announce(
            plain(joined(" ", [f"Built the ground truth of {name or 'every scene that is ready'}.", *notes]))
        )

    call = partial(publishing.build_truth, workspace.station, name, joint)
    title = f"Building the ground truth of {name or 'all scenes'}"
    workspace.run(workspace.lanes.analysis, title, call, done, overridable=True)


def export(workspace: Workspace, name: str | None) -> None:
    def start(folder: Path) -> None:
        def done(notes: list[str]) -> None:
            dialog = Dialog(
                workspace.owner, "Exported", joined("\n", [f"The dataset is in {folder}.", *notes]), "good"
            )
            dialog.add_choice("Show the folder", lambda: show_file(folder))
            dialog.add_choice("Close", role="primary")
            dialog.open()

        scene = name if only.isChecked() else None
        call = partial(
            publishing.export, workspace.station, folder, scene, srgb.isChecked(), size.value or None
        )
        workspace.run(workspace.lanes.analysis, "Exporting", call, done, overridable=True)

    text = "Linear float TIFFs with masks, a loader and a gallery. The Rig screen sets its title and authors."
    dialog = dialogs.folder_dialog(
        workspace.owner, "Export", text, _beside(workspace, "export"), "Export", start
    )
    only = check_box(
        "Only this scene", ignore, f"Export {name} alone, rather than every scene that has ground truth"
    )
    srgb = check_box(
        "Convert to linear sRGB", ignore, "Needs a colour calibration. Otherwise colours stay the camera's."
    )
    size = Choice[int](ignore, "The longer side of every image")
    size.offer({0: "Full size"} | {side: f"At most {side} pixels" for side in (2048, 1024, 512)})
    for option in (size, only, srgb) if name else (size, srgb):
        dialog.add(option)
    dialog.open()


def import_pass(workspace: Workspace, name: str) -> None:
    def start(folder: Path) -> None:
        station, again = workspace.station, retake.isChecked()
        call = partial(station.import_pass, name, which.value, folder, retake=again, progress=link.progress)
        done = partial(announce_pass, workspace, name, which.value, f"Imported into {name}")
        workspace.run(workspace.lanes.rig, f"Importing into {name}", call, done, overridable=True)

    lighting = workspace.snapshot and workspace.snapshot.settings.lighting
    example = f", such as {lighting.conditions[0]}, with darks in {lighting.dark}" if lighting else ""
    text = f"Choose a folder that holds one folder of RAW files for each condition{example}."
    dialog = dialogs.folder_dialog(workspace.owner, f"Import into {name}", text, None, "Import", start)
    which = Segments(PASS_NAMES, ignore, "The pass that these files are")
    retake = check_box("Retake", ignore, "Make a new take. The earlier one is kept.")
    dialog.add(which)
    dialog.add(retake)
    dialog.open()


def show_file(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def _beside(workspace: Workspace, suffix: str) -> Path:
    folder = workspace.station.folder
    return folder.with_name(f"{folder.name}-{suffix}")
