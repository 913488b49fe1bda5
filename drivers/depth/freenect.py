"""pylibfreenect2's calls: the worker in the Kinect's own process, where any slip is a segfault."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.errors import DeviceError, DeviceSetupError

DEVICE = "Kinect"
CHECK_KINECT = (
    "Check its power adapter and that it is on a USB 3 port; `station doctor` checks the permissions "
    "and the USB memory."
)
INSTALL = 'Install it as docs/hardware.md describes, or set `driver = "none"` under [depth].'
STALE_PAIRS = 2
"""The pair that the listener holds and the one on its way were exposed before the request."""


class Freenect:
    _device: Any = None

    def serial_numbers(self) -> list[str]:
        # The device keeps neither the context nor the listener alive, so both are held here.
        self._context = _binding().Freenect2()
        count = self._context.enumerateDevices()
        return [self._context.getDeviceSerialNumber(index).decode() for index in range(count)]

    def wait_in_vain(self) -> None:
        """Never returns if libfreenect2 was built without C++11 threads, which makes it ignore timeouts."""
        _new_listener().waitForNewFrame(milliseconds=50)

    def open(self, serial_number: str) -> None:
        self._listener = _new_listener()
        self._device = self._context.openDevice(
            serial_number.encode(), pipeline=_binding().CpuPacketPipeline()
        )
        # A failed open looks like success. This first call on it ends the process, which reports it.
        self._device.setIrAndDepthFrameListener(self._listener)

    def start(self, wait_s: float) -> dict[str, float]:
        self._device.startStreams(rgb=False, depth=True)
        self.grab(wait_s)  # Only a frame proves that it started, and so that the intrinsics were fetched.
        found = self._device.getIrCameraParams()
        return {name: getattr(found, name) for name in ("fx", "fy", "cx", "cy", "k1", "k2", "k3", "p1", "p2")}

    def grab(self, wait_s: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Depth and infrared, mirrored."""
        for _ in range(STALE_PAIRS):
            self._listener.release(self._wait(wait_s))
        frames = self._wait(wait_s)
        try:
            # The arrays are views of memory that release frees.
            return frames["depth"].asarray().copy(), frames["ir"].asarray().copy()
        finally:
            self._listener.release(frames)

    def stop(self) -> None:
        self._device.stop()

    def close(self) -> None:
        if self._device is not None:
            self._device.close()

    def _wait(self, wait_s: float) -> Any:
        frames = self._listener.waitForNewFrame(milliseconds=round(wait_s * 1000))
        if frames is None:
            raise DeviceError(DEVICE, f"No frame came in {wait_s:g} s.", CHECK_KINECT)
        return frames


def _new_listener() -> Any:
    binding = _binding()
    return binding.SyncMultiFrameListener(binding.FrameType.Ir | binding.FrameType.Depth)


@cache
def _binding() -> Any:
    try:
        import pylibfreenect2
    except ImportError as error:
        raise DeviceSetupError(DEVICE, f"pylibfreenect2 cannot be loaded ({error}).", INSTALL) from None
    pylibfreenect2.setGlobalLogger(None)
    return pylibfreenect2
