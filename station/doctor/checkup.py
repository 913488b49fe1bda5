"""Opens each device as a sweep would. No shutter is released."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from analysis.lighting import OPAQUE
from analysis.remedies import Setting, Text
from drivers.depth.kinect import honours_timeouts
from drivers.errors import DeviceError
from drivers.protocols import DepthCamera, Positioner
from station.doctor.camera import CameraCheckup
from station.doctor.report import Problem, Working
from station.messages import remedy_of
from station.rig.devices import Devices
from station.settings.lights import WheelSettings
from station.settings.schema import Settings


class Checkup:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.camera = CameraCheckup(settings)

    def findings(self, devices: Devices) -> Iterator[Problem | Working]:
        wheels = self._settings.wheels
        checks = [
            ("camera", self.camera.findings(devices.camera)),
            *(
                (f"wheels.{name}", _wheel(self._settings.title(name), devices.sources[name], wheel))
                for name, wheel in wheels.items()
            ),
        ]
        if self._settings.depth.driver == "kinect":
            checks.append(("depth", _kinect_library()))
        if devices.depth:
            checks.append(("depth", _depth_camera(devices.depth)))
        for section, check in checks:
            try:
                yield from (replace(finding, section=section) for finding in check)
            except DeviceError as error:
                yield replace(_problem(error), section=section)


def _wheel(subject: str, wheel: Positioner, settings: WheelSettings) -> Iterator[Problem | Working]:
    with closing(wheel):
        info = wheel.open()
        slots = f"slots {info.positions[0]} to {info.positions[-1]}"
        if absent := [
            f"{name} = {slot}" for name, slot in settings.slots.items() if slot not in info.positions
        ]:
            problem = f"It has {slots}, but the settings say {', '.join(absent)}."
            yield Problem(subject, problem, Text("Correct its ", Setting("slots"), "."))
            return
        if settings.driver not in ("hand", "sim"):
            _try_turning(wheel, settings)
        yield Working(subject, f"{info.model}, {slots}")


def _try_turning(wheel: Positioner, settings: WheelSettings) -> None:
    """Into the opaque slot from its nearest filter, so that it moves wherever it stood."""
    opaque = settings.slots[OPAQUE]
    for slot in sorted(settings.slots.values(), key=lambda slot: abs(slot - opaque))[1::-1]:
        wheel.start_move(slot)
        wheel.finish_move()


def _kinect_library() -> Iterator[Problem]:
    if not honours_timeouts():
        problem = "It ignores timeouts, so every lost frame costs a restart and a new warm-up."
        yield Problem("libfreenect2", problem, "Build it again with `cmake -DENABLE_CXX11=ON`.")


def _depth_camera(camera: DepthCamera) -> Iterator[Working]:
    with closing(camera):
        info = camera.open()
        camera.start()
        camera.stop()
        yield Working("Depth camera", f"{info.model}, serial number {info.serial}")


def _problem(error: DeviceError) -> Problem:
    return Problem(error.device, error.problem, remedy_of(error))
