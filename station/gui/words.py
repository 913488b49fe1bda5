"""What messages refer to, as the window's screens and buttons."""

from analysis.remedies import Argument, Override, Reference, Retake, Setting, Task, worded

PLACES = {
    Task.ABANDON: "Abandon, in its menu on the Board",
    Task.ABANDON_TAKE: "Takes…, on the Sweep screen",
    Task.ACCEPT: "Verify files, then Accept",
    Task.BACKUP: "Back up, on the Board",
    Task.CALIBRATE_CAMERAS: "Cameras, on the Calibrate screen",
    Task.CALIBRATE_COLOR: "Colour, on the Calibrate screen",
    Task.CALIBRATE_POLARIZER: "Polarizer, on the Calibrate screen",
    Task.CHECK: "its findings on the Sweep screen",
    Task.CREATE: "New dataset, on the start screen",
    Task.DOCTOR: "Check the rig, on the Rig screen",
    Task.EXPORT: "Export, on the Board",
    Task.IMPORT: "Import RAW files, in the scene's menu on the Board",
    Task.LIVE: "the Live screen",
    Task.NEW_SETUP: "New setup, in the menu",
    Task.RENAME: "Rename, in its menu on the Board",
    Task.RESTORE: "Restore from a backup, in the menu",
    Task.STATUS: "the Board",
    Task.TAKE_UP: "Take up again, in its menu on the Board",
    Task.TRUTH: "Build ground truth, on the Results screen",
    Task.UDEV_RULES: "Install the rules, on the Rig screen",
    Task.UNPAINT: "Not painted after all, in its menu on the Board",
    Task.VERIFY: "Verify files, on the Board",
    Task.WITNESSES: "Witness patches, in its menu on the Board",
}
CONTROLS = {"retake": "Retake ticked", "joint": "the joint fit", "corners": "Corners", "square_mm": "Square"}
"""By the name of the argument that each stands for."""


def wording(reference: Reference) -> str:
    match reference:
        case Task():
            return PLACES.get(reference, str(reference))
        case Argument(name):
            return CONTROLS.get(name, str(reference))
        case Setting(key, value):
            return (
                f"{key}{f' to “{value}”' * (value is not None)} on the Rig screen"
                if key
                else "the Rig screen"
            )
        case Retake(pass_, conditions) if pass_:
            return f"retake {', '.join(conditions)}{' in ' * bool(conditions)}the {pass_} pass"
        case Retake():
            return str(reference)
        case Override():
            return ""


def words(message: str) -> str:
    return worded(message, wording).strip()
