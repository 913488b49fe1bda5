"""Nikon's relative focus drive, in live view. There is no position readout."""

import time

import gphoto2 as gp

from drivers.camera.description import DEVICE
from drivers.camera.link import Link, Refusal, patiently
from drivers.errors import DeviceSetting, DeviceSetupError

LONGEST_DRIVE = 32767
MOST_HOMING_DRIVES = 8
DEVICE_READY = 0x90C8
LIBRARY_WAIT_S = 0.9
"""The library waits a second for an accepted drive. An earlier "busy" means that it was not accepted."""
_SWITCH_TO_AF = ("Switch the lens and the camera to AF, or set ", DeviceSetting("camera.focus", "hand"), ".")


def home(link: Link) -> None:
    if all(_drive(link, -LONGEST_DRIVE) for _ in range(MOST_HOMING_DRIVES)):
        raise DeviceSetupError(DEVICE, "The lens never reaches its near stop.", _SWITCH_TO_AF)


def move(link: Link, steps: int) -> None:
    while steps:  # A drive of zero would move one step.
        part = max(-LONGEST_DRIVE, min(steps, LONGEST_DRIVE))
        if not _drive(link, part):
            remedy = "Choose focus positions within the lens's travel."
            raise DeviceSetupError(DEVICE, "The lens ran into its end stop.", remedy)
        steps -= part


def _drive(link: Link, steps: int) -> bool:
    """Return once the lens stands still: False if it met an end stop."""
    return patiently(lambda: _drive_once(link, steps))


def _drive_once(link: Link, steps: int) -> bool:
    started_s = time.monotonic()
    try:
        link.write_once("manualfocusdrive", str(steps))
    except Refusal as refusal:
        if refusal.code == gp.GP_ERROR_CAMERA_BUSY and time.monotonic() - started_s > LIBRARY_WAIT_S:
            return _await_rest(link)  # Sending it again would move twice.
        return _outcome(refusal, steps)
    return True


def _await_rest(link: Link) -> bool:
    while True:
        try:
            link.operate(DEVICE_READY)
        except Refusal as refusal:
            if refusal.code != gp.GP_ERROR_CAMERA_BUSY:
                # Over PTP/IP a plain "ready" is an I/O error too, since the library waits for data.
                return bool(refusal.code != gp.GP_ERROR)
        else:
            return True


def _outcome(refusal: Refusal, steps: int) -> bool:
    """An end stop and too small a step share one error code."""
    if "at limit" in refusal.problem:
        return False
    if "too small" in refusal.problem:
        remedy = ("Take larger steps. ", *_SWITCH_TO_AF)
        raise DeviceSetupError(DEVICE, f"The lens does not move for {abs(steps)} steps.", remedy) from None
    raise refusal
