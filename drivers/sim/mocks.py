"""In-process drivers for the simulated rig. They take about as long as real devices, on the rig's clock."""

import math
from contextlib import suppress

from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import (
    CameraInfo,
    DepthFrame,
    DepthInfo,
    Exposure,
    Intrinsics,
    PositionerInfo,
    Power,
    RawFile,
)
from drivers.sim.rig import BACKLASH_STEPS, Rig
from drivers.sim.state import FOCUS_RANGE_STEPS

_FRACTIONS = (
    8000, 6400, 5000, 4000, 3200, 2500, 2000, 1600, 1250, 1000, 800, 640, 500, 400, 320, 250, 200, 160, 125,
    100, 80, 60, 50, 40, 30, 25, 20, 15, 13, 10, 8, 6, 5, 4, 3, 2.5, 2, 1.6, 1.3,
)  # fmt: skip
_SECONDS = (1, 1.3, 1.6, 2, 2.5, 3, 4, 5, 6, 8, 10, 13, 15, 20, 25, 30)
SHUTTER_CHOICES_S = (*(1 / fraction for fraction in _FRACTIONS), *map(float, _SECONDS))
"""The D300's third stops."""
F_NUMBER_RANGE = (1.4, 32.0)
ISO_RANGE = (100, 6400)

FRAME_S = 1.5
SETTING_S = 0.05
LIVE_VIEW_START_S = 0.6
VIDEO_FRAME_S = 1 / 30
FOCUS_STEP_S = 0.0004
SLOT_S = 0.6
LAMP_LEVELS = range(256)
LAMP_SETTLE_S = 0.05
DEPTH_START_S = 1.0


class _Device:
    def __init__(self, rig: Rig, name: str) -> None:
        self._attached_rig = rig
        self._name = name
        self._is_open = False

    @property
    def _rig(self) -> Rig:
        if not self._is_open:
            raise DeviceError(self._name, "it is not open.", "Open it first.")
        return self._attached_rig

    def _connect(self) -> None:
        self._attached_rig.reload()
        self._is_open = True

    def close(self) -> None:
        self._is_open = False


class SimCamera(_Device):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig, "Simulated camera")
        self._exposure = Exposure(0.5, 16.0, 200)
        self._live = False

    def open(self) -> CameraInfo:
        self._connect()
        self._live = False
        spec = self._rig.spec
        frame_bytes = 2 * spec.width * spec.height + 4096
        return CameraInfo(self._rig.sensor.model, f"SIM-{spec.seed}", SHUTTER_CHOICES_S, frame_bytes, FRAME_S)

    def apply(self, exposure: Exposure) -> Exposure:
        clock = self._rig.clock
        listed_s = min(SHUTTER_CHOICES_S, key=lambda choice_s: abs(choice_s - exposure.exposure_s))
        if not math.isclose(listed_s, exposure.exposure_s, rel_tol=0.05):
            problem = f"it has no shutter time of {exposure.exposure_s:g} s."
            raise DeviceSetupError(self._name, problem, f"The nearest is {listed_s:g} s.")
        for name, value, (least, most) in (
            ("f-number", exposure.f_number, F_NUMBER_RANGE),
            ("ISO", exposure.iso, ISO_RANGE),
        ):
            if not least <= value <= most:
                raise DeviceSetupError(
                    self._name, f"it has no {name} of {value:g}.", f"Use {least:g} to {most:g}."
                )
        exposure = Exposure(listed_s, exposure.f_number, exposure.iso)
        if exposure != self._exposure:
            clock.sleep(SETTING_S)
        self._exposure = exposure
        return exposure

    def capture(self) -> RawFile:
        self.end_preview()
        data = self._rig.expose(self._exposure)
        self._rig.clock.sleep(self._exposure.exposure_s + FRAME_S)
        return RawFile(data, ".dng", self._rig.state.shutter_count)

    def preview(self) -> bytes:
        self._rig.clock.sleep(VIDEO_FRAME_S if self._live else LIVE_VIEW_START_S)
        self._live = True
        return self._rig.preview(self._exposure)

    def end_preview(self) -> None:
        self._rig.clock.sleep(SETTING_S if self._live else 0)
        self._live = False

    def home_focus(self) -> None:
        self.move_focus(-FOCUS_RANGE_STEPS - BACKLASH_STEPS)

    def move_focus(self, steps: int) -> None:
        self._rig.drive_focus(steps)
        self._rig.clock.sleep(SETTING_S + min(abs(steps), FOCUS_RANGE_STEPS) * FOCUS_STEP_S)

    def power(self) -> Power:
        self._rig.clock.sleep(SETTING_S)
        return Power(battery_percent=100, on_mains=True)


class SimWheel(_Device):
    def __init__(self, rig: Rig, name: str) -> None:
        super().__init__(rig, f"Simulated {name} wheel")
        self._source = name
        [self._slots] = [wheel.slots for wheel in rig.spec.wheels if wheel == rig.spec.source(name)]
        self._move: tuple[int, float] | None = None
        """The slot that it is turning to, and when it arrives."""

    def open(self) -> PositionerInfo:
        self._connect()
        self._move = None
        return PositionerInfo("Simulated wheel", self._slots, SLOT_S)

    def start_move(self, slot: int) -> None:
        if slot not in self._slots:
            remedy = f"Use slots {self._slots[0]} to {self._slots[-1]}."
            raise DeviceSetupError(self._name, f"it has no slot {slot}.", remedy)
        apart = abs(slot - self.finish_move())
        self._move = slot, self._rig.clock.now_s() + min(apart, len(self._slots) - apart) * SLOT_S

    def finish_move(self) -> int:
        """The light changes only now, so that a photograph taken too early shows the old filter."""
        if self._move:
            slot, arrival_s = self._move
            self._rig.clock.sleep(arrival_s - self._rig.clock.now_s())
            if slot != self.position():
                self._rig.move(**{self._source: slot})
            self._move = None
        return self.position()

    def position(self) -> int:
        return int(self._rig.position(self._source))


class SimLamp(_Device):
    def __init__(self, rig: Rig, name: str) -> None:
        super().__init__(rig, f"Simulated lamp {name}")
        self._source = name
        self._move: tuple[int, float] | None = None
        """The level that it is going to, and when it is steady."""

    def open(self) -> PositionerInfo:
        self._connect()
        self._set(0)
        return PositionerInfo("Simulated lamp", LAMP_LEVELS, settle_s=LAMP_SETTLE_S)

    def close(self) -> None:
        if self._is_open:
            with suppress(DeviceError, OSError):
                self._set(0)
        super().close()

    def start_move(self, level: int) -> None:
        if level not in LAMP_LEVELS:
            raise DeviceSetupError(self._name, f"it has no level {level}.", f"Use 0 to {LAMP_LEVELS[-1]}.")
        self._move = level, self._rig.clock.now_s() + LAMP_SETTLE_S

    def finish_move(self) -> int:
        if self._move:
            level, steady_s = self._move
            self._rig.clock.sleep(steady_s - self._rig.clock.now_s())
            self._set(level)
        return self.position()

    def position(self) -> int:
        return round(self._rig.position(self._source) * LAMP_LEVELS[-1])

    def _set(self, level: int) -> None:
        self._move = None
        if level != self.position():
            self._rig.move(**{self._source: level / LAMP_LEVELS[-1]})


class SimDepthCamera(_Device):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig, "Simulated depth camera")

    def open(self) -> DepthInfo:
        self._connect()
        self.stop()
        return DepthInfo("Simulated Kinect v2", f"SIM-{self._rig.spec.seed}")

    def close(self) -> None:
        self._attached_rig.emitter_on = False
        super().close()

    def start(self) -> Intrinsics:
        self._rig.clock.sleep(DEPTH_START_S)
        self._rig.emitter_on = True
        return self._rig.depth_intrinsics

    def grab(self) -> DepthFrame:
        if not self._rig.emitter_on:
            raise DeviceError(self._name, "it is not streaming.", "Start it first.")
        self._rig.clock.sleep(VIDEO_FRAME_S)
        return self._rig.depth_frame()

    def stop(self) -> None:
        self._rig.emitter_on = False
