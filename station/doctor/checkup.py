"""Opens each device as a sweep would. No shutter is released."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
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
from station.rig.opened import undimmable
from station.settings.lights import WheelSettings
from station.settings.schema import Settings

_FLASH_S = 0.2
"""Long enough to see the lamps come on in their order."""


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
            *(
                (f"lamps.{names[0]}", self._lamps(devices, names))
                for names in self._settings.controllers
                if names[0] not in wheels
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

    def _lamps(self, devices: Devices, names: list[str]) -> Iterator[Problem | Working]:
        """Those of one controller stay open together, since opening its port may restart it."""
        settings = self._settings
        with ExitStack() as opened:
            lamps = [opened.enter_context(closing(devices.sources[name])) for name in names]
            infos = [lamp.open() for lamp in lamps]
            for name, lamp, info in zip(names, lamps, infos, strict=True):
                if refusal := undimmable(settings, name, info.positions):
                    yield _problem(refusal)
                flashes = settings.lamps[name].driver not in ("hand", "sim")
                for level in (info.positions[-1], 0) if flashes else ():
                    lamp.start_move(level)
                    lamp.finish_move()
                    devices.clock.sleep(_FLASH_S * bool(level))
            confirmed = "the frames alone" if lamps[0].position() is None else "read-back and the frames"
        subject = settings.title(names[0]) if len(names) == 1 else f"Lamps {names[0]} to {names[-1]}"
        yield Working(subject, f"{infos[0].model}; a sweep confirms the light by {confirmed}")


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
