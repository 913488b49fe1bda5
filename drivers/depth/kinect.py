"""The Kinect v2 driver. libfreenect2 runs in a child process, since it can hang or crash."""

from contextlib import suppress

import numpy as np

from drivers.child import Child, Overdue
from drivers.depth.freenect import CHECK_KINECT, DEVICE, STALE_PAIRS
from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import DepthFrame, DepthInfo, Intrinsics

_WORKER = "drivers.depth.freenect:Freenect"
_WIDTH = 512
_START_S = 30.0
_STOP_S = 10.0
_WAITS_PER_GRAB = STALE_PAIRS + 1


def honours_timeouts(patience_s: float = 3.0) -> bool:
    """Whether the installed libfreenect2 ever gives up a wait. Needs no device."""
    child = Child(DEVICE, _WORKER, CHECK_KINECT)
    child.start()
    try:
        child.call("serial_numbers", deadline_s=_START_S)  # Loading the library is not part of the wait.
        child.call("wait_in_vain", deadline_s=patience_s)
    except Overdue:
        return False
    finally:
        child.kill()
    return True


class Kinect:
    def __init__(self, serial_number: str = "", *, frame_wait_s: float = 5.0) -> None:
        self.child = Child(DEVICE, _WORKER, CHECK_KINECT)
        self._serial_number = serial_number
        self._frame_wait_s = frame_wait_s
        self._streaming = False

    def open(self) -> DepthInfo:
        self.close()
        self.child.start()
        try:
            serial_number = self._choose(self.child.call("serial_numbers", deadline_s=_START_S))
            self.child.call("open", serial_number, deadline_s=_START_S)
        except BaseException:
            self.child.kill()
            raise
        return DepthInfo("Kinect v2", serial_number)

    def close(self) -> None:
        self.child.stop(_STOP_S)
        self._streaming = False

    def start(self) -> Intrinsics:
        self._streaming = True
        deadline_s = _START_S + _WAITS_PER_GRAB * self._frame_wait_s
        return _unmirrored(self.child.call("start", self._frame_wait_s, deadline_s=deadline_s))

    def grab(self) -> DepthFrame:
        if not self._streaming:
            raise DeviceError(DEVICE, "It is not streaming.", "Start it first.")
        deadline_s = (_WAITS_PER_GRAB + 1) * self._frame_wait_s
        depth_mm, infrared = self.child.call("grab", self._frame_wait_s, deadline_s=deadline_s)
        depth_mm, infrared = (
            np.where(np.isfinite(image) & (image > 0), image, np.float32(0))[:, ::-1].copy()
            for image in (depth_mm, infrared)
        )
        return DepthFrame(depth_mm, infrared)

    def stop(self) -> None:
        streaming, self._streaming = self._streaming, False
        if streaming and self.child.pid is not None:
            self.child.call("stop", deadline_s=_STOP_S)
        elif streaming:
            # A killed process leaves the emitter on, and opening resets the device.
            with suppress(DeviceError):  # The error that reported the loss is the one to keep.
                self.open()

    def _choose(self, serial_numbers: list[str]) -> str:
        matches = [number for number in serial_numbers if self._serial_number in ("", number)]
        if not matches:
            which = f"Kinect {self._serial_number}" if self._serial_number else "Kinect v2"
            remedy = f'{CHECK_KINECT} For a rig without one, set `driver = "none"` under [depth].'
            raise DeviceError(DEVICE, f"No {which} was found.", remedy)
        if len(matches) > 1:
            problem = f"Several are plugged in: {', '.join(matches)}."
            raise DeviceSetupError(DEVICE, problem, "Set `serial_number` under [depth].")
        return matches[0]


def _unmirrored(factory: dict[str, float]) -> Intrinsics:
    """libfreenect2 puts pixel centres at index + 0.5 in a mirrored image; mirroring flips p2's sign."""
    distortion = (factory["k1"], factory["k2"], factory["p1"], -factory["p2"], factory["k3"])
    cx, cy = _WIDTH - 0.5 - factory["cx"], factory["cy"] - 0.5
    return Intrinsics(factory["fx"], factory["fy"], cx, cy, distortion)
