"""What the operator must have done before each pass."""

from analysis.calibration.store import load_cameras
from analysis.dataset import Scene
from analysis.dataset.copies import gray_backup
from analysis.dataset.records import Pass, Polarizer
from station.capture.request import comes_first

POLARIZER = {
    "crossed": "The lens polarizer must stand at its crossed mark.",
    "parallel": "Turn the lens polarizer by 90 degrees from its crossed mark, without touching the focus ring.",
    "removed": "Take the polarizer off the lens, without touching the focus ring.",
}


def needs_refocusing(scene: Scene) -> bool:
    """Whether nothing relies on the focus yet: no gray pass and no camera calibration of this setup."""
    current = scene.dataset.current_setup().id
    calibration = load_cameras(scene.dataset, current)
    if calibration and not calibration.needs_recheck:
        return False
    others = (take for other in reversed(scene.dataset.scenes()) for take in other.takes(other.first_pass))
    return not any(take.plan.setup == current for take in others)


def instruction(scene: Scene, pass_: Pass, polarizer: Polarizer) -> str:
    if comes_first(scene, pass_):
        focus = (
            " Focus on them and tape the focus ring."
            if needs_refocusing(scene)
            else " Leave the focus alone."
        )
        if pass_ == "color":
            estimated = "It has no gray pass, so they are never painted and its truth will be estimated."
            return f"Put the objects of {scene.name} in place.{focus} {estimated} {POLARIZER[polarizer]}"
        return f"Put the gray objects of {scene.name} in place.{focus} {POLARIZER[polarizer]}"
    if pass_ == "focus":
        return (
            f"Put the objects of {scene.name} in place. {POLARIZER[polarizer]} The bracket moves the focus, which "
            "starts a new setup: earlier scenes no longer match it, and the camera calibration needs a re-check."
        )
    if scene.never_painted:
        return f"Leave the objects of {scene.name} in place. {POLARIZER[polarizer]}"
    unsaved = pass_ == "color" and not scene.record.painted_utc and not gray_backup(scene, reread=False)
    warning = (
        " Its gray pass has no verified backup, and cannot be shot again once they are painted." * unsaved
    )
    if scene.setup_of("gray") != scene.dataset.current_setup().id:
        warning += (
            " The setup has changed since its gray pass: put the focus and the lamps back as they were."
        )
    return f"Put the painted objects of {scene.name} in place.{warning} {POLARIZER[polarizer]}"
