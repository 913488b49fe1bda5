"""Opens each device as a sweep would. No shutter is released."""

from collections.abc import Iterator
from contextlib import closing, suppress

from analysis.lighting import OPAQUE
from drivers.camera.bodies import BODIES, OTHER_NIKON, body_of
from drivers.depth.kinect import honours_timeouts
from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Camera, CameraInfo, DepthCamera, Exposure, Positioner, Power
from station.doctor.report import Problem, Working
from station.rig.build import Devices
from station.settings.devices import WheelSettings
from station.settings.schema import Settings

_LEAST_BATTERY_PERCENT = 50


class Checkup:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.camera_info: CameraInfo | None = None

    def findings(self, devices: Devices) -> Iterator[Problem | Working]:
        wheels = self._settings.wheels
        checks = [
            self._camera(devices.camera),
            _wheel("Left wheel", devices.left, wheels.left),
            _wheel("Right wheel", devices.right, wheels.right),
        ]
        if self._settings.depth.driver == "kinect":
            checks.append(_kinect_library())
        if devices.depth:
            checks.append(_depth_camera(devices.depth))
        for check in checks:
            try:
                yield from check
            except DeviceError as error:
                yield _problem(error)

    def _camera(self, camera: Camera) -> Iterator[Problem | Working]:
        with closing(camera):
            try:
                self.camera_info = info = camera.open()
            except DeviceSetupError as error:
                yield _problem(error)
                with suppress(DeviceError):  # It may not even be connected.
                    yield from _power(camera.power())
                return
            yield Working("Camera", f"{info.model}, serial number {info.serial}")
            if not self._settings.simulated and body_of(info.model.removeprefix("Nikon")) is OTHER_NIKON:
                problem = f"The {info.model} is none of the known bodies ({', '.join(BODIES)})."
                yield Problem("Camera", problem, "Go through the first-day checklist.", blocking=False)
            yield from _power(camera.power())
            yield from self._exposures(camera, info)

    def _exposures(self, camera: Camera, info: CameraInfo) -> Iterator[Problem]:
        capture, focus = self._settings.capture, self._settings.focus
        exposure_s = info.shutter_choices_s[len(info.shutter_choices_s) // 2]
        for section, f_number in (("capture", capture.f_number), ("focus", focus.f_number)):
            try:
                camera.apply(Exposure(exposure_s, f_number, capture.iso))
            except DeviceSetupError as error:
                problem = f"{error.problem} The settings under [{section}] ask for it."
                yield Problem(error.device, problem, error.remedy, blocking=section == "capture")


def _power(power: Power) -> Iterator[Problem]:
    if power.on_mains or power.battery_percent is None:
        return
    problem = f"The camera runs on its battery, at {power.battery_percent}%, and never sleeps while tethered."
    remedy = "Use its mains adapter, or a full battery for each pass."
    yield Problem("Battery", problem, remedy, blocking=power.battery_percent < _LEAST_BATTERY_PERCENT)


def _wheel(subject: str, wheel: Positioner, settings: WheelSettings) -> Iterator[Problem | Working]:
    with closing(wheel):
        info = wheel.open()
        slots = f"slots {info.positions[0]} to {info.positions[-1]}"
        if absent := [
            f"{name} = {slot}" for name, slot in settings.slots.items() if slot not in info.positions
        ]:
            problem = f"It has {slots}, but the settings say {', '.join(absent)}."
            yield Problem(subject, problem, "Correct its `slots` in station.toml.")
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
    return Problem(error.device, error.problem, error.remedy)
