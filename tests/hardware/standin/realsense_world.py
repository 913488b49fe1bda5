"""Devices for the real pyrealsense2: a software camera, and recordings of it.

The .npz file named by REALSENSE_WORLD holds `depth_mm`, `infrared`, `lens` and `faults`, and may change.
`<that file>.emitter` exists while the projector shines.
"""

import itertools
import os
import threading
import time
from pathlib import Path

import numpy as np
import pyrealsense2 as rs

from drivers.depth import realsense

UNIT_M = 0.00025
FPS = 6
"""Frames come much faster than this. It only shortens the driver's wait for the automatic exposure."""


def _world():
    with np.load(os.environ["REALSENSE_WORLD"]) as stored:
        return dict(stored)


class SoftwareCamera:
    def __init__(self, *, projector):
        world = _world()
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.name, "RealSense D4xx")
        self.device.register_info(rs.camera_info.serial_number, "8123")
        self.sensor = self.device.add_sensor("Stereo Module")
        self.sensor.add_read_only_option(rs.option.depth_units, UNIT_M)
        self._projector = projector
        if projector:
            span = rs.option_range()
            span.min, span.max, span.step, span.default = 0, 1, 1, 0
            self.sensor.add_option(rs.option.emitter_enabled, span)
        self.profiles = [
            self._stream(world, rs.stream.depth, 0, rs.format.z16, 2),
            self._stream(world, rs.stream.infrared, 1, rs.format.y8, 1),
        ]
        self.device.create_matcher(rs.matchers.default)

    def _stream(self, world, kind, index, format_, size):
        lens, stream = rs.intrinsics(), rs.video_stream()
        stream.height, stream.width = lens.height, lens.width = world["depth_mm"].shape
        lens.fx, lens.fy, lens.ppx, lens.ppy = world["lens"][:4]
        lens.model, lens.coeffs = rs.distortion.brown_conrady, list(world["lens"][4:])
        stream.type, stream.index, stream.uid, stream.fmt, stream.bpp = kind, index, index, format_, size
        stream.fps, stream.intrinsics = FPS, lens
        return self.sensor.add_video_stream(stream, True).as_video_stream_profile()

    def shines(self):
        streams = self.sensor.get_active_streams()
        return bool(streams and self._projector and self.sensor.get_option(rs.option.emitter_enabled))

    def expose(self, number):
        """Without the projector's dots there is no depth, unless the camera has no projector at all."""
        world = _world()
        if "no frames" in world["faults"]:
            return
        counts = np.rint(world["depth_mm"] / (1000 * UNIT_M)).clip(0, 65535).astype(np.uint16)
        infrared = np.rint(world["infrared"] / 257).astype(np.uint8)
        if self.shines():
            infrared[::3, ::3] = 255
        elif self._projector:
            counts[:] = 0
        for profile, pixels in zip(self.profiles, (counts, infrared), strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, pixels.itemsize, pixels.strides[0]
            frame.profile, frame.frame_number, frame.depth_units = profile, number, UNIT_M
            frame.timestamp, frame.domain = number * 1000 / FPS, rs.timestamp_domain.hardware_clock
            self.sensor.on_video_frame(frame)


class Live(realsense.Librealsense):
    def new_context(self):
        context, self._camera = rs.context(), SoftwareCamera(projector=True)
        self._announced = []  # A context forgets a software device unless its announcement is kept.
        context.set_devices_changed_callback(lambda news: self._announced.append(news.get_new_devices()))
        if "unplugged" not in _world()["faults"]:
            self._camera.device.add_to(context)
        threading.Thread(target=self._run, daemon=True).start()
        return context

    def _run(self):
        for number in itertools.count():
            self._show_emitter()
            if self._camera.sensor.get_active_streams():
                self._camera.expose(number)
            time.sleep(0.01)

    _showing = threading.Lock()

    def _show_emitter(self):
        with self._showing:
            mark = Path(os.environ["REALSENSE_WORLD"]).with_suffix(".emitter")
            mark.touch() if self._camera.shines() else mark.unlink(missing_ok=True)

    def stop(self):
        super().stop()
        self._show_emitter()


class Recorded(realsense.Librealsense):
    """Records the world to a file, which librealsense then offers as a device."""

    def new_context(self):
        path = str(Path(os.environ["REALSENSE_WORLD"]).with_name(f"{os.getpid()}.db3"))
        camera = SoftwareCamera(projector=False)
        recorder = rs.recorder(path, camera.device)
        camera.sensor.open(camera.profiles)
        camera.sensor.start(lambda frame: None)
        for number in range(80):
            camera.expose(number)
            time.sleep(0.02)
        camera.sensor.stop()
        camera.sensor.close()
        del recorder
        context = rs.context()
        self._playback = context.load_device(path)
        return context
