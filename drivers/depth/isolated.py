"""A depth camera whose native library runs in a child process, since it can hang or crash."""

from contextlib import suppress

from drivers.child import Child
from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError, RemedyParts
from drivers.protocols import DepthFrame, DepthInfo, Intrinsics

START_S = 30.0
_STOP_S = 10.0
_WAITS_PER_GRAB = 4


class IsolatedDepthCamera:
    """Its worker has `serial_numbers()`, `open(serial_number)`, which returns the model, `start(wait_s)`,
    `grab(wait_s)`, `stop()` and `close()`. Opening must leave the emitter off, whatever came before."""

    device: str
    family: str
    """What to call one that is missing."""
    worker: str
    check: RemedyParts
    """The remedy for one that is missing or silent."""

    def __init__(self, serial_number: str = "", *, frame_wait_s: float = 5.0) -> None:
        self.child = Child(self.device, self.worker, self.check, overhear=True)
        self._serial_number = serial_number
        self._frame_wait_s = frame_wait_s
        self._streaming = False

    def open(self) -> DepthInfo:
        self.close()
        self.child.start()
        try:
            serial_number = self._choose(self.child.call("serial_numbers", deadline_s=START_S))
            return DepthInfo(self.child.call("open", serial_number, deadline_s=START_S), serial_number)
        except BaseException:
            self.child.kill()
            raise

    def close(self) -> None:
        self.child.stop(_STOP_S)
        self._streaming = False

    def start(self) -> Intrinsics:
        self._streaming = True
        deadline_s = START_S + _WAITS_PER_GRAB * self._frame_wait_s
        try:
            lens: Intrinsics = self.child.call("start", self._frame_wait_s, deadline_s=deadline_s)
        except (
            DeviceError
        ):  # The emitter may be lit although the library, which will not stop it, denies that.
            self._reset()
            raise
        return lens

    def grab(self) -> DepthFrame:
        if not self._streaming:
            raise DeviceError(self.device, "It is not streaming.", "Start it first.")
        deadline_s = _WAITS_PER_GRAB * self._frame_wait_s
        frame: DepthFrame = self.child.call("grab", self._frame_wait_s, deadline_s=deadline_s)
        return DepthFrame(frame.depth_mm.copy(), frame.infrared.copy())

    def stop(self) -> None:
        streaming, self._streaming = self._streaming, False
        if streaming and self.child.pid is not None:
            self.child.call("stop", deadline_s=_STOP_S)
        elif streaming:  # A killed process leaves the emitter on.
            self._reset()

    def _reset(self) -> None:
        with suppress(DeviceError):  # The error that led here is the one to keep.
            self.open()

    def _choose(self, serial_numbers: list[str]) -> str:
        matches = [number for number in serial_numbers if self._serial_number in ("", number)]
        if not matches:
            which = f"{self.device} {self._serial_number}" if self._serial_number else self.family
            remedy = (*self.check, " For a rig without one, set ", DeviceSetting("depth.driver", "none"), ".")
            raise self.child.explained(DeviceError(self.device, f"No {which} was found.", remedy))
        if len(matches) > 1:
            problem = f"Several are plugged in: {', '.join(matches)}."
            raise DeviceSetupError(self.device, problem, ("Set ", DeviceSetting("depth.serial_number"), "."))
        return matches[0]
