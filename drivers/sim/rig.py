"""The simulated rig: its lasting state, and what its cameras see."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from drivers.clock import Clock, VirtualClock
from drivers.errors import DeviceSetupError
from drivers.protocols import DepthFrame, Exposure
from drivers.sim.geometry import DEPTH_INTRINSICS, TrueCalibration, color_view, depth_view
from drivers.sim.presets import Wheel
from drivers.sim.sensor import BASE_F_NUMBER, BASE_ISO, SENSORS, Noise, dng_bytes, random_stream, read_out
from drivers.sim.state import DEVICE, FOCUS_RANGE_STEPS, RigSpec, SimState

if TYPE_CHECKING:
    from drivers.sim.truth import ExactLayers

BACKLASH_STEPS = 12
_STATE = TypeAdapter(SimState)


class Rig:
    """Rigs that share a `state_file` are one rig, also across processes.

    The renderer is imported by the first picture, so that turning a wheel does not wait for numba.
    """

    def __init__(self, spec: RigSpec, state_file: Path | None = None, clock: Clock | None = None) -> None:
        self.spec = spec
        self.clock = clock or VirtualClock()
        self.sensor = SENSORS[spec.sensor]
        self.depth_intrinsics = DEPTH_INTRINSICS
        self.emitter_on = False
        """Not saved: a depth camera stops when the program that streams from it ends."""
        self.state = SimState()
        self._state_file = state_file
        self._lock = threading.RLock()
        self._depth_frames = 0
        self.reload()

    def reload(self) -> SimState:
        with self._lock:
            if self._state_file and self._state_file.exists():
                try:
                    self.state = _STATE.validate_json(self._state_file.read_bytes())
                except ValidationError as error:
                    problem = f"its state in {self._state_file} is damaged."
                    raise DeviceSetupError(DEVICE, problem, "Delete that file to reset the rig.") from error
            return self.state

    def update(self, **changes: Any) -> SimState:
        """Replace these fields of the state and save it. The others keep their latest saved values."""
        with self._latest() as state:
            changed = replace(state, **changes)
            if "faults" in changes:
                self.spec.refuse_foreign(changed)
            return self._save(changed)

    def move(self, /, **positions: float) -> SimState:
        """Stand these wheels in a slot, and these lamps at a level from 0 to 1: `rig.move(key=3, top=0.5)`."""
        with self._latest() as state:
            turns = dict(state.turns)
            for source in map(self.spec.source, positions):
                if isinstance(source, Wheel) and positions[source.name] != state.position(source):
                    turns[source.name] = turns.get(source.name, 0) + 1
            return self._save(replace(state, positions=state.positions | positions, turns=turns))

    def position(self, name: str) -> float:
        """A wheel's slot or a lamp's level, as last saved."""
        return self.reload().position(self.spec.source(name))

    def drive_focus(self, steps: int) -> None:
        """Turn the focus motor. Reversing takes up the slack first, and the end stops hold the lens."""
        with self._latest() as state:
            if state.faults.stuck_focus:
                return
            motor = state.focus_steps - state.focus_slack_steps + steps
            lens = min(max(state.focus_steps, motor), motor + BACKLASH_STEPS)
            slack = lens - motor if 0 < lens < FOCUS_RANGE_STEPS else 0
            self._save(
                replace(state, focus_steps=min(max(lens, 0), FOCUS_RANGE_STEPS), focus_slack_steps=slack)
            )

    def expose(self, exposure: Exposure) -> bytes:
        """Release the shutter and return a DNG file. The clock is the caller's to advance."""
        from drivers.sim.frames import light_on_sensor

        with self._latest() as state:
            state = self._save(replace(state, shutter_count=state.shutter_count + 1))
        faults, rng = state.faults, self._rng(Noise.PHOTO, state.shutter_count)
        mosaic = light_on_sensor(self.spec, state, exposure.f_number, self.emitter_on)
        speed_error = self._rng(Noise.SHUTTER_ERROR, round(exposure.exposure_s * 1e6)).normal(
            0, faults.shutter_error
        )
        jitter_s = self._rng(Noise.SHUTTER_JITTER, state.shutter_count).normal(0, faults.shutter_jitter_s)
        scale = _light_gathered(replace(exposure, exposure_s=max(exposure.exposure_s + jitter_s, 0)))
        scale *= float(np.exp(speed_error + rng.normal(0, faults.flicker)))
        frame = read_out(self.spec, mosaic, scale, exposure, rng)
        return dng_bytes(frame, self.sensor, exposure, state.shutter_count)

    def preview(self, exposure: Exposure) -> bytes:
        """A live-view JPEG, as bright as a photograph with this exposure."""
        import cv2

        from drivers.sim import pictures

        sight = pictures.Sight.of(self.spec, self.state, exposure.f_number, self.emitter_on)
        screen = pictures.live_view(sight, _light_gathered(exposure) * exposure.iso / BASE_ISO)
        return bytes(cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 90])[1])

    def depth_frame(self) -> DepthFrame:
        from drivers.sim import kinect, pictures

        self._depth_frames += 1
        rng = self._rng(Noise.DEPTH, self.state.shutter_count, self._depth_frames)
        return kinect.depth_frame(pictures.subject_of(self.spec, self.state), rng)

    def true_calibration(self) -> TrueCalibration:
        depth = depth_view()
        return TrueCalibration(color_view(self.spec).matrix, depth.matrix, depth.rotation, depth.position_mm)

    def truth(
        self, *filters: str, lit: Mapping[str, str] | None = None, as_seen: bool = False
    ) -> "ExactLayers":
        """The exact layers of the scene on the plate, whatever the faults.

        `filters` are those of the wheels, in their order. `lit` gives states by source: a filter, `on`, or a
        level such as `40%`. A source that neither names gives no light.

        `as_seen` keeps the faults that change the picture without making it wrong: where the camera and the
        objects stand, the lens's blur, and the paint and gloss that they have.
        """
        from drivers.sim.truth import exact_layers

        states = dict(zip((wheel.name for wheel in self.spec.wheels), filters, strict=bool(filters)))
        state = self.state if as_seen else SimState(scene=self.state.scene)
        return exact_layers(self.spec, state, {**states, **(lit or {})})

    def _rng(self, noise: Noise, *occasion: int) -> np.random.Generator:
        return random_stream(self.spec, noise, *occasion)

    @contextmanager
    def _latest(self) -> Iterator[SimState]:
        """The saved state, which nobody else changes meanwhile."""
        with self._lock, FileLock(f"{self._state_file}.lock") if self._state_file else nullcontext():
            yield self.reload()

    def _save(self, state: SimState) -> SimState:
        state = _STATE.validate_python(asdict(state))
        if self._state_file:
            draft = Path(f"{self._state_file}.new")
            draft.write_bytes(_STATE.dump_json(state, indent=2))
            draft.replace(self._state_file)
        self.state = state
        return state


def _light_gathered(exposure: Exposure) -> float:
    """In seconds at f/16."""
    return exposure.exposure_s * (BASE_F_NUMBER / exposure.f_number) ** 2
