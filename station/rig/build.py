"""From settings to drivers. Nothing falls back to simulation unasked."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.dataset import Dataset
from analysis.dataset.records import Polarizer
from analysis.errors import InputError
from drivers.clock import Clock, RealClock
from drivers.protocols import Ask, Camera, DepthCamera, Positioner
from station.settings.schema import Settings

if TYPE_CHECKING:
    from drivers.sim.rig import Rig
    from drivers.sim.state import RigSpec

RIG_STATE_NAME = "simulator.json"


@dataclass(frozen=True)
class Devices:
    """Drivers that have not been opened yet. `rig` is None on real hardware."""

    camera: Camera
    left: Positioner
    right: Positioner
    depth: DepthCamera | None
    clock: Clock
    rig: "Rig | None" = None

    def stage(
        self, scene: str, *, paint: bool = False, polarizer: Polarizer = "crossed", refocus: bool = False
    ) -> None:
        """On the simulated rig, do what the operator has just confirmed doing."""
        if self.rig is None:
            return
        from drivers.sim.state import WORKING_FOCUS_STEPS

        self.rig.reload()
        now = self.rig.state
        self.rig.update(
            scene=scene,
            target=None,
            painted=now.painted | {scene} if paint else now.painted,
            polarizer=polarizer,
            focus_steps=WORKING_FOCUS_STEPS if refocus else now.focus_steps,
        )


def rig_spec(settings: Settings) -> "RigSpec":
    from drivers.sim.state import RigSpec

    simulator = settings.simulator
    return RigSpec(
        width=simulator.width, height=simulator.height, sensor=simulator.sensor, seed=simulator.seed
    )


def simulated_rig(folder: Path, settings: Settings) -> "Rig":
    """The dataset's simulated rig, as the last command left it."""
    from drivers.sim.rig import Rig

    return Rig(rig_spec(settings), folder / RIG_STATE_NAME)


@contextmanager
def connect(folder: Path, settings: Settings, ask: Ask) -> Iterator[Devices]:
    if settings.simulated != Dataset(folder).simulated:
        raise InputError(
            f"{folder} holds {'real' if settings.simulated else 'simulated'} data, but its drivers are not.",
            "Simulated and real frames never share a dataset: restore the drivers, or make a new dataset.",
        )
    with ExitStack() as emulators:
        yield _simulated(folder, settings, ask, emulators) if settings.simulated else _real(settings, ask)


def _real(settings: Settings, ask: Ask) -> Devices:
    from station.rig import hardware

    depth = None if settings.depth.driver == "none" else hardware.real_depth_camera(settings.depth)
    left, right = hardware.real_wheels(settings.wheels, ask)
    return Devices(hardware.real_camera(settings.camera, ask), left, right, depth, RealClock())


def _simulated(folder: Path, settings: Settings, ask: Ask, emulators: ExitStack) -> Devices:
    from drivers.sim.mocks import SimCamera, SimDepthCamera, SimWheel

    rig = simulated_rig(folder, settings)
    depth = None if settings.depth.driver == "none" else SimDepthCamera(rig)
    if not settings.simulator.wire:
        return Devices(SimCamera(rig), SimWheel(rig, "left"), SimWheel(rig, "right"), depth, rig.clock, rig)
    from station.rig.hardware import wired_devices

    camera, left, right = emulators.enter_context(wired_devices(rig.spec, folder / RIG_STATE_NAME, ask))
    return Devices(camera, left, right, depth, rig.clock, rig)
