"""From the device settings to the real drivers, which are returned unopened."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from drivers.camera.nikon import NikonCamera
from drivers.depth.kinect import Kinect
from drivers.line import Address
from drivers.protocols import Ask, Camera, DepthCamera, Positioner
from drivers.wheels.controller import Controller, SerialWheel
from drivers.wheels.fw102c import Fw102c
from drivers.wheels.hand import HandWheel
from drivers.wheels.ifw import Ifw
from drivers.wheels.sutter import Sutter
from station.settings.devices import CameraSettings, DepthSettings, WheelsSettings

if TYPE_CHECKING:
    from drivers.sim.state import RigSpec

CONTROLLERS: dict[str, type[Controller]] = {"fw102c": Fw102c, "ifw": Ifw, "sutter": Sutter}
_DNG_HEADER_BYTES = 4096
_COMPILING_S = 60.0
_RENDERING_S_PER_PIXEL = 5e-5
"""The first frame of a simulated scene takes far longer than a camera would."""


def real_camera(settings: CameraSettings, ask: Ask) -> Camera:
    return NikonCamera(
        ask,
        port=settings.port,
        model=settings.model,
        hand_focus=settings.focus == "hand",
        timeout_s=settings.timeout_s,
        pause_s=settings.pause_s,
    )


def real_wheels(settings: WheelsSettings, ask: Ask) -> tuple[Positioner, Positioner]:
    shared = settings.share_a_port
    wheels: list[Positioner] = []
    controller = None
    for device, wheel, channel in zip(
        ("Left wheel", "Right wheel"), (settings.left, settings.right), settings.channels, strict=True
    ):
        if wheel.driver == "hand":
            wheels.append(HandWheel(device, wheel.slots, ask))
            continue
        if controller is None or not shared:
            address = Address(wheel.serial_number, wheel.port)
            controller = CONTROLLERS[wheel.driver]("Wheel controller" if shared else device, address)
        wheels.append(SerialWheel(device, controller, channel))
    return wheels[0], wheels[1]


def real_depth_camera(settings: DepthSettings) -> DepthCamera:
    return Kinect(settings.serial_number)


@contextmanager
def wired_devices(
    spec: "RigSpec", state_file: Path, ask: Ask
) -> Iterator[tuple[Camera, Positioner, Positioner]]:
    """The real drivers, on an emulated D300 with an FW102C on the left and an IFW on the right."""
    from drivers.sim.wire.emulators import CAMERA_MODEL, emulate

    with ExitStack() as stack:
        emulators = stack.enter_context(emulate(spec, state_file, ("fw102c", "ifw")))
        devices = (
            NikonCamera(
                ask,
                port=emulators.camera_port,
                model=CAMERA_MODEL,
                timeout_s=_COMPILING_S + _RENDERING_S_PER_PIXEL * spec.width * spec.height,
                frame_bytes=2 * spec.width * spec.height + _DNG_HEADER_BYTES,
            ),
            SerialWheel("Left wheel", Fw102c("Left wheel", Address(port=emulators.left_port))),
            SerialWheel("Right wheel", Ifw("Right wheel", Address(port=emulators.right_port))),
        )
        for device in devices:
            stack.callback(device.close)
        yield devices
