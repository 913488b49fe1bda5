"""All that the station knows of the simulator, which it loads only for a simulated dataset."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.dataset.records import Polarizer
from drivers.protocols import Ask, Camera, Positioner
from drivers.sim import state
from drivers.sim.presets import Filter, Lamp, Wheel
from station.operator import Activity, Operator
from station.rig.devices import Devices, Hands, Target, Turner
from station.settings.schema import Settings
from station.settings.writing import Changes

if TYPE_CHECKING:
    from drivers.sim.rig import Rig

Build = Callable[[Settings], dict[str, Positioner]]
STATE_NAME = "simulator.json"
_DNG_HEADER_BYTES = 4096
_COMPILING_S = 60.0
_RENDERING_S_PER_PIXEL = 5e-5
"""The first frame of a simulated scene takes far longer than a camera would."""


def rig_spec(settings: Settings) -> state.RigSpec:
    sources: list[Wheel | Lamp] = []
    for wheel in settings.lighting.wheels:
        slots = settings.wheels[wheel.name].slots
        filters = (Filter(name, slot, wheel.states.get(name, "white")) for name, slot in slots.items())
        sources.append(Wheel(wheel.name, tuple(filters)))
    sources += [Lamp(name, lamp.colour) for name, lamp in settings.lamps.items()]
    return state.RigSpec(**settings.simulator.model_dump(exclude={"wire"}), sources=tuple(sources))


def simulated_rig(folder: Path, settings: Settings) -> "Rig":
    """The dataset's simulated rig, as the last command left it."""
    from drivers.sim.rig import Rig

    return Rig(rig_spec(settings), folder / STATE_NAME)


def suited_settings(settings: Settings) -> Changes:
    """What an operator would have found out about this rig before the first scene."""
    spec = rig_spec(settings)
    spheres, cards = state.dome_marks(spec)
    marks = {
        "truth.spheres": spheres,
        "truth.sphere_diameter_mm": state.SPHERE_DIAMETER_MM,
        "truth.cards": cards,
        "truth.card_rgb": [
            round(state.GRAY_CARD_REFLECTANCE * value / state.GRAY_PAINT_RGB[1], 4)
            for value in state.GRAY_PAINT_RGB
        ],
    }
    return (marks if spheres else {}) | {
        "depth.frames": 10,
        "focus.f_number": 1.4,  # at the simulator's small sizes, less would hardly blur
        "focus.near_steps": state.BRACKET_NEAR_STEPS,
        "focus.far_steps": state.BRACKET_FAR_STEPS,
        "truth.witnesses": state.witness_patches(spec),
    }


def strip_paint(folder: Path, settings: Settings, scene: str) -> None:
    if settings.simulated:
        rig = simulated_rig(folder, settings)
        rig.update(painted=rig.state.painted - {scene})


@contextmanager
def simulated_devices(
    folder: Path, settings: Settings, operator: Operator, build: Build
) -> Iterator[Devices]:
    """Over the wire, `build` makes the real drivers of the wheels and lamps."""
    from drivers.sim.mocks import SimCamera, SimDepthCamera, SimLamp, SimWheel

    rig = simulated_rig(folder, settings)
    camera: Camera = SimCamera(rig)
    sources: dict[str, Positioner] = {name: SimWheel(rig, name) for name in settings.wheels}
    sources |= {name: SimLamp(rig, name) for name in settings.lamps}
    with ExitStack() as stack:
        if settings.simulator.wire:
            camera, sources = stack.enter_context(_wired(folder, settings, operator.ask, build))
        yield Devices(camera, sources, SimDepthCamera(rig), rig.clock, SimulatedHands(operator, rig))


@contextmanager
def _wired(
    folder: Path, settings: Settings, ask: Ask, build: Build
) -> Iterator[tuple[Camera, dict[str, Positioner]]]:
    """The real drivers, on an emulated D300. Wheels are FW102Cs and IFWs in turn, and lamps are on DMX."""
    from drivers.camera.gphoto import GphotoCamera
    from drivers.sim.wire.emulators import Model, emulate

    spec = rig_spec(settings)
    wheels: Iterator[Model] = cycle(("fw102c", "ifw"))
    models: list[Model] = [next(wheels) if name in settings.wheels else "dmx" for name in settings.sources]
    with ExitStack() as stack:
        emulators = stack.enter_context(emulate(spec, folder / STATE_NAME, models))
        camera = GphotoCamera(
            ask,
            port=emulators.camera.port,
            model=emulators.camera.model,
            timeout_s=_COMPILING_S + _RENDERING_S_PER_PIXEL * spec.width * spec.height,
            frame_bytes=2 * spec.width * spec.height + _DNG_HEADER_BYTES,
        )
        values = settings.model_dump(include={"wheels", "lamps", "conditions"})
        for name, source in (values["wheels"] | values["lamps"]).items():
            source |= {
                "driver": emulators.drivers[name],
                "port": emulators.ports[name],
                "serial_number": "",
                "options": {},
            }
            del source["channel"]
        sources = build(Settings(**values))
        stack.callback(camera.close)
        for device in sources.values():
            stack.callback(device.close)
        yield camera, sources


class SimulatedHands(Hands):
    def __init__(self, operator: Operator, rig: "Rig") -> None:
        super().__init__(operator)
        self.rig = rig

    def staged(self, scene: str, *, painted: bool = False, polarizer: Polarizer = "crossed") -> None:
        so_far = self.rig.reload().painted
        self.rig.update(
            scene=scene, target=None, painted=so_far | {scene} if painted else so_far, polarizer=polarizer
        )

    def focused(self) -> None:
        self.rig.update(focus_steps=state.WORKING_FOCUS_STEPS)

    def hold(self, instruction: str, target: Target, pose: int = 0, *, by_default: bool = False) -> None:
        self.operator.notify(Activity(instruction))
        self.rig.update(target=target, target_pose=pose, polarizer="crossed")

    def set_polarizer(self, instruction: str, polarizer: Polarizer) -> None:
        self.operator.notify(Activity(instruction))
        self.rig.update(target=None, polarizer=polarizer)

    def turner(self, source: str | None) -> Turner:
        return _Turner(self.rig, source)

    def tidy(self) -> None:
        self.rig.update(target=None, polarizer="crossed")

    def shift_object(self, shift_px: float | None = None) -> float:
        if shift_px is not None:
            self.rig.update(faults=replace(self.rig.reload().faults, object_shift_px=shift_px))
        return self.rig.reload().faults.object_shift_px


class _Turner:
    """Turns a polarizer by the readings alone, in ever smaller steps, and ends at the lowest."""

    def __init__(self, rig: "Rig", source: str | None) -> None:
        self._rig, self._source = rig, source
        now = rig.state
        self._now_deg = now.polarizer_errors_deg.get(source, 0.0) if source else now.lens_polarizer_error_deg
        self._best_deg = self._now_deg
        self._step_deg: float | None = None
        self._lowest, self._turned_back = 1.0, False

    def __call__(self, share: float, degrees: float, accepted: bool) -> bool:
        if self._step_deg is None:
            self._step_deg = max(degrees, 1)
        elif share < self._lowest:
            self._best_deg, self._turned_back = self._now_deg, False
        else:
            self._step_deg *= -0.5 if self._turned_back else -1
            self._turned_back = not self._turned_back
        self._lowest = min(self._lowest, share)
        done = abs(self._step_deg) < 0.4
        self._now_deg = self._best_deg + self._step_deg * (not done)
        if self._source is None:
            self._rig.update(lens_polarizer_error_deg=self._now_deg)
        else:
            errors_deg = self._rig.state.polarizer_errors_deg | {self._source: self._now_deg}
            self._rig.update(polarizer_errors_deg=errors_deg)
        return done
