"""The simulated rig: its lasting state, and what its cameras see."""

import threading
from collections.abc import Iterator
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
from drivers.sim.geometry import DEPTH_INTRINSICS, Calibration, Floats, color_view, depth_view
from drivers.sim.sensor import BASE_F_NUMBER, BASE_ISO, SENSORS, dng_bytes, read_out
from drivers.sim.state import DEVICE, FOCUS_RANGE_STEPS, RigSpec, RigState

if TYPE_CHECKING:
    from drivers.sim.truth import Truth

BACKLASH_STEPS = 12
_STATE = TypeAdapter(RigState)
_PHOTO_NOISE, _SHUTTER_ERROR, _DEPTH_NOISE = range(3)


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
        self.state = RigState()
        self._state_file = state_file
        self._lock = threading.RLock()
        self._depth_frames = 0
        self.reload()

    def reload(self) -> RigState:
        with self._lock:
            if self._state_file and self._state_file.exists():
                try:
                    self.state = _STATE.validate_json(self._state_file.read_bytes())
                except ValidationError as error:
                    problem = f"its state in {self._state_file} is damaged."
                    raise DeviceSetupError(DEVICE, problem, "Delete that file to reset the rig.") from error
            return self.state

    def update(self, **changes: Any) -> RigState:
        """Replace these fields of the state and save it. The others keep their latest saved values."""
        with self._latest() as state:
            return self._save(replace(state, **changes))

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
        from drivers.sim import pictures

        with self._latest() as state:
            state = self._save(replace(state, shutter_count=state.shutter_count + 1))
        faults, rng = state.faults, self._rng(_PHOTO_NOISE, state.shutter_count)
        mosaic = pictures.mosaic(pictures.Shot.of(self.spec, state, exposure.f_number, self.emitter_on))
        if faults.outlier_every and state.shutter_count % faults.outlier_every == 0:
            mosaic = mosaic * _sleeve_shadow(self.spec.width)
        speed_error = self._rng(_SHUTTER_ERROR, round(exposure.exposure_s * 1e6)).normal(
            0, faults.shutter_error
        )
        scale = _light_gathered(exposure) * float(np.exp(speed_error + rng.normal(0, faults.flicker)))
        frame = read_out(self.spec, mosaic, scale, exposure, rng)
        return dng_bytes(frame, self.sensor, exposure, state.shutter_count)

    def preview(self, exposure: Exposure) -> bytes:
        """A live-view JPEG, as bright as a photograph with this exposure."""
        import cv2

        from drivers.sim import pictures

        shot = pictures.Shot.of(self.spec, self.state, exposure.f_number, self.emitter_on)
        screen = pictures.live_view(shot, _light_gathered(exposure) * exposure.iso / BASE_ISO)
        return bytes(cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 90])[1])

    def depth_frame(self) -> DepthFrame:
        from drivers.sim import kinect, pictures

        self._depth_frames += 1
        rng = self._rng(_DEPTH_NOISE, self.state.shutter_count, self._depth_frames)
        return kinect.depth_frame(pictures.subject_of(self.spec, self.state), rng)

    def true_calibration(self) -> Calibration:
        depth = depth_view()
        return Calibration(color_view(self.spec).matrix, depth.matrix, depth.rotation, depth.position_mm)

    def truth(self, left: str, right: str) -> "Truth":
        """The exact layers of the scene on the plate under these two filters, whatever the faults."""
        from drivers.sim.scenes import Scene
        from drivers.sim.truth import exact_layers

        return exact_layers(self.spec, Scene.of(self.spec, RigState(scene=self.state.scene)), left, right)

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64([self.spec.seed, *purpose]))

    @contextmanager
    def _latest(self) -> Iterator[RigState]:
        """The saved state, which nobody else changes meanwhile."""
        with self._lock, FileLock(f"{self._state_file}.lock") if self._state_file else nullcontext():
            yield self.reload()

    def _save(self, state: RigState) -> RigState:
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


def _sleeve_shadow(width: int) -> Floats:
    """Gains per column that take half the light from the left of the frame."""
    return np.interp(np.arange(width) / width, (0.4, 0.5), (0.5, 1)).astype(np.float32)
