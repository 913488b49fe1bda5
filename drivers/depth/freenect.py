"""pylibfreenect2's calls: the worker in the Kinect's own process, where any slip is a segfault."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from drivers.errors import Aid, DeviceError, DeviceSetting, DeviceSetupError
from drivers.protocols import DepthFrame, Intrinsics

DEVICE = "Kinect"
CHECK_KINECT = (
    "Check its power adapter and that it is on a USB 3 port. For the permissions and the USB memory, see ",
    Aid.DOCTOR,
    ".",
)
INSTALL = ("Install it as docs/hardware.md describes, or set ", DeviceSetting("depth.driver", "none"), ".")
STALE_PAIRS = 2
"""The pair that the listener holds and the one on its way were exposed before the request."""
_WIDTH = 512
_ERRORS_ONLY = 1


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

    def open(self, serial_number: str) -> str:
        self._listener = _new_listener()
        self._device = self._context.openDevice(
            serial_number.encode(), pipeline=_binding().CpuPacketPipeline()
        )
        # A failed open looks like success. This first call on it ends the process, which reports it.
        self._device.setIrAndDepthFrameListener(self._listener)
        return "Kinect v2"

    def start(self, wait_s: float) -> Intrinsics:
        self._device.startStreams(rgb=False, depth=True)
        self.grab(wait_s)  # Only a frame proves that it started, and so that the intrinsics were fetched.
        lens = self._device.getIrCameraParams()
        # libfreenect2 puts pixel centres at index + 0.5 in a mirrored image; mirroring flips p2's sign.
        distortion = (lens.k1, lens.k2, lens.p1, -lens.p2, lens.k3)
        return Intrinsics(lens.fx, lens.fy, _WIDTH - 0.5 - lens.cx, lens.cy - 0.5, distortion)

    def grab(self, wait_s: float) -> DepthFrame:
        for _ in range(STALE_PAIRS):
            self._listener.release(self._wait(wait_s))
        frames = self._wait(wait_s)
        try:
            images = (
                frames[name].asarray()[:, ::-1] for name in ("depth", "ir")
            )  # Views, which release frees.
            return DepthFrame(*(np.where(np.isfinite(image) & (image > 0), image, 0) for image in images))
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
        with warnings.catch_warnings(action="ignore"):  # It imports the deprecated pkg_resources.
            import pylibfreenect2
    except ImportError as error:
        raise DeviceSetupError(DEVICE, f"pylibfreenect2 cannot be loaded ({error}).", INSTALL) from None
    pylibfreenect2.setGlobalLogger(pylibfreenect2.createConsoleLogger(_ERRORS_ONLY))
    return pylibfreenect2
