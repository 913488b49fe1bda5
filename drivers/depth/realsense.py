"""RealSense stereo depth cameras (the D400 series), through pyrealsense2."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.depth.isolated import IsolatedDepthCamera
from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.protocols import DepthFrame, Intrinsics

DEVICE = "RealSense"
CHECK_REALSENSE = ("Check that it is on a USB 3 port, and that no other program is using it.",)
INSTALL = ("Install the `realsense` extra, or set ", DeviceSetting("depth.driver", "none"), ".")
_LEFT = 1
"""The imager from whose viewpoint depth is given."""
_STALE_FRAMES = 3
"""Those that wait in the library's queues, or are on their way, were exposed before the request."""
_ADAPTING_S = 1.0
"""For the automatic exposure, after the projector has changed."""
_OUT_OF_RANGE = 65535


class RealSense(IsolatedDepthCamera):
    device = family = DEVICE
    worker = f"{__name__}:Librealsense"
    check = CHECK_REALSENSE


class Librealsense:
    """The worker in the camera's own process. The projector shines only while the camera streams."""

    _pipeline: Any = None
    _infrared: Any = None

    def new_context(self) -> Any:
        return _binding().context()

    def serial_numbers(self) -> list[str]:
        rs, self._context = _binding(), self.new_context()
        self._devices = {
            device.get_info(rs.camera_info.serial_number): device
            for device in self._context.query_devices()
            if device.supports(rs.camera_info.serial_number)
            and any(sensor.is_depth_sensor() for sensor in device.query_sensors())
        }
        return list(self._devices)

    def open(self, serial_number: str) -> str:
        rs, device = _binding(), self._devices[serial_number]
        width, height, self._fps = _mode(device.first_depth_sensor().get_stream_profiles())
        self._config = rs.config()
        self._config.enable_device(serial_number)
        self._config.enable_stream(rs.stream.depth, width, height, rs.format.z16, self._fps)
        self._config.enable_stream(rs.stream.infrared, _LEFT, width, height, rs.format.y8, self._fps)
        return str(device.get_info(rs.camera_info.name))

    def start(self, wait_s: float) -> Intrinsics:
        rs, self._infrared = _binding(), None
        self.stop()
        pipeline = rs.pipeline(self._context)
        running = pipeline.start(self._config)
        self._pipeline, self._sensor = pipeline, running.get_device().first_depth_sensor()
        self._project(True, wait_s)
        lens = running.get_stream(rs.stream.depth).as_video_stream_profile().get_intrinsics()
        if any(lens.coeffs) and lens.model != rs.distortion.brown_conrady:
            problem = f"Its depth is distorted by the model {lens.model.name}, which is not supported."
            raise DeviceSetupError(DEVICE, problem, "Use a camera of the D400 series.")
        return Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy, tuple(lens.coeffs))

    def grab(self, wait_s: float) -> DepthFrame:
        if self._infrared is None:  # Depth needs the projector's dots, which would hide a checkerboard.
            self._project(False, wait_s)
            self._infrared = _values(self._fresh(wait_s).get_infrared_frame(_LEFT)) * (65535 / 255)
            self._project(True, wait_s)
        depth = self._fresh(wait_s).get_depth_frame()
        counts = _values(depth)
        return DepthFrame(
            np.where(counts < _OUT_OF_RANGE, counts * (1000 * depth.get_units()), 0), self._infrared
        )

    def stop(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            pipeline.stop()

    def close(self) -> None:
        self.stop()

    def _project(self, on: bool, wait_s: float) -> None:
        emitter = _binding().option.emitter_enabled
        if self._sensor.supports(emitter):  # A D405 has none.
            self._sensor.set_option(emitter, float(on))
        self._fresh(wait_s, round(_ADAPTING_S * self._fps))

    def _fresh(self, wait_s: float, skipped: int = _STALE_FRAMES) -> Any:
        for _ in range(skipped + 1):
            came, frames = self._pipeline.try_wait_for_frames(round(wait_s * 1000))
            if not came:
                raise DeviceError(DEVICE, f"No frame came in {wait_s:g} s.", CHECK_REALSENSE)
        return frames


def _mode(profiles: list[Any]) -> tuple[int, int, int]:
    """The width, height and rate that the maker chose for this model, or else the largest on offer."""
    rs = _binding()

    def modes(stream: Any, index: int, format_: Any) -> dict[tuple[int, int, int], bool]:
        wanted = (
            p for p in profiles if (p.stream_type(), p.stream_index(), p.format()) == (stream, index, format_)
        )
        videos = (profile.as_video_stream_profile() for profile in wanted)
        return {(video.width(), video.height(), video.fps()): video.is_default() for video in videos}

    depth = modes(rs.stream.depth, 0, rs.format.z16)
    if not (shared := depth.keys() & modes(rs.stream.infrared, _LEFT, rs.format.y8).keys()):
        problem = "It has no mode that gives both depth and the left infrared image."
        raise DeviceSetupError(DEVICE, problem, "Use a camera of the D400 series, on a USB 3 port.")
    return max(shared, key=lambda mode: (depth[mode], mode))


def _values(frame: Any) -> NDArray[np.float32]:
    return np.asarray(frame.get_data()).astype(np.float32)


@cache
def _binding() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise DeviceSetupError(DEVICE, f"pyrealsense2 cannot be loaded ({error}).", INSTALL) from None
    return pyrealsense2
