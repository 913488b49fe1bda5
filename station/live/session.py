"""The rig under the operator's hands: live view, test shots, and putting objects back in place."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.dataset import Dataset
from analysis.dataset.records import CameraState
from analysis.errors import InputError
from analysis.images import preview
from analysis.quality.alignment import Displacement
from analysis.quality.findings import Finding
from analysis.raw import average, bayer
from analysis.shots import develop_shots, scene_flip
from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Exposure
from station.campaign import rules
from station.capture.exposure import FIRST_GUESS_S, bright_level, meter, shoot_mosaic
from station.capture.instructions import instruction
from station.capture.reposition import compare_with_gray
from station.live import overlays
from station.live.layer import OVERVIEW_COLUMNS, Layer
from station.live.overlays import Histogram
from station.live.picture import Box, Picture
from station.rig.opened import OpenRig

Source = Literal["camera", "depth", "infrared"]
Comparison = Literal["none", "onion", "difference"]


@dataclass(frozen=True)
class Look:
    source: Source = "camera"
    clipping: bool = False
    peaking: bool = False
    comparison: Comparison = "none"
    """Against the gray pass, after `LiveView.reposition`."""
    opacity: float = 0.5


_PLAIN = Look()


@dataclass(frozen=True)
class Controls:
    condition: str
    camera: CameraState
    shutter_choices_s: tuple[float, ...]
    focus_steps: int | None = None
    """None until this session has moved the lens: it has no position readout."""


@dataclass(frozen=True)
class LiveFrame:
    picture: Picture
    histogram: Histogram | None = None
    sharpness: float | None = None
    """With peaking: it is largest at the best focus, and means nothing between scenes."""
    valid_share: float | None = None
    """Of a depth frame."""


@dataclass(frozen=True)
class RawShot:
    picture: Picture
    histogram: Histogram
    spare_stops: float


@dataclass(frozen=True)
class Seated:
    picture: Picture
    displacement: Displacement
    problems: list[Finding]


class LiveView:
    """The open devices, as `Station.live` yields them."""

    def __init__(self, dataset: Dataset, rig: OpenRig) -> None:
        self._dataset = dataset
        self._rig = rig
        capture = rig.settings.capture
        guess = CameraState(exposure_s=FIRST_GUESS_S, f_number=capture.f_number, iso=capture.iso)
        self._usual = rig.settings.lighting.reference()
        self._controls = Controls(self._usual, guess, rig.camera_info.shutter_choices_s)
        self._setup_started = False
        self._streaming_depth = False
        self._flip = 0
        self._gray: Array | None = None
        self._to_srgb: Array = np.eye(3)
        self._test_shot: Layer | None = None

    def controls(self) -> Controls:
        return self._controls

    def look_at(self, name: str | None) -> Controls:
        """Light the scene, or whatever stands there, as its gray pass was lit."""
        if name is None:
            return self.light(self._usual)
        scene = self._dataset.scene(name, may_be_new=True)
        self._rig.hands.staged(
            scene.first_name, painted=bool(scene.record.painted_utc) or scene.never_painted
        )
        self._flip, bursts = scene_flip(scene), scene.bursts(scene.first_pass)
        if not bursts:
            return self.light(self._usual)
        scene.refuse_other_lights(self._rig.settings.lighting)
        burst = bursts[scene.lighting.reference(bursts)]
        self.expose(burst.camera)
        return self.light(burst.condition)

    def light(self, condition: str) -> Controls:
        self._rig.light(condition)
        self._controls = replace(self._controls, condition=condition)
        return self._controls

    def expose(self, camera: CameraState) -> Controls:
        self._rig.open("camera")
        applied = self._rig.devices.camera.apply(Exposure(**camera.model_dump()))
        self._controls = replace(self._controls, camera=CameraState(**vars(applied)))
        return self._controls

    def meter(self) -> Controls:
        self._stop_depth()
        spare_stops = self._rig.settings.capture.spare_stops
        return self.expose(
            meter(self._rig, self._controls.condition, self._controls.camera, spare_stops=spare_stops)
        )

    def focus(self, steps: int, override: str | None = None) -> Controls:
        """The first move starts a new setup, behind the same refusal as a focus bracket."""
        if not self._setup_started:
            if override is None and (found := rules.setup_change_refusals(self._dataset, "Moving the focus")):
                raise rules.Refusal(found[0])
            rules.confirm_focus_move(
                self._dataset,
                self._rig.operator,
                "Moving the focus starts a new setup: earlier scenes no longer match it, and the camera "
                "calibration needs a re-check.",
            )
            rules.start_setup(self._dataset, "focus moved in live view", override)
            self._setup_started = True
        self._controls = replace(self._controls, focus_steps=None)  # a failed move leaves it unknown
        self._rig.focus(steps)
        self._controls = replace(self._controls, focus_steps=steps)
        return self._controls

    def frame(self, look: Look = _PLAIN) -> LiveFrame:
        if look.source != "camera":
            return self._depth_frame(look.source)
        self._stop_depth()
        jpeg = np.frombuffer(self._rig.preview(self._controls.camera), np.uint8)
        decoded = (
            cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION) if jpeg.size else None
        )
        if decoded is None:
            raise DeviceError("Camera", "Its live view sent no picture.", "Try again, or take test shots.")
        shown = plain = np.ascontiguousarray(bayer.turned(decoded, self._flip))
        sharpness = None
        if self._gray is not None and look.comparison == "onion":
            shown = overlays.onion_skin(plain, self._gray, look.opacity)
        if self._gray is not None and look.comparison == "difference":
            shown = overlays.difference(plain, self._gray)
        if look.peaking:
            detail = overlays.fine_detail(plain)
            shown = overlays.marked(shown, overlays.in_focus(detail), overlays.PEAKING_COLOUR)
            sharpness = 100 * cv2.norm(detail) / max(cv2.norm(plain), 1)
        if look.clipping:
            shown = overlays.marked(shown, overlays.clipped(plain), overlays.CLIPPING_COLOUR)
        return LiveFrame(Picture.of(shown, plain), overlays.histogram(plain), sharpness)

    def test_shot(self, *, clipping: bool = False) -> RawShot:
        """One RAW frame, which is not stored."""
        self._stop_depth()
        mosaic = shoot_mosaic(self._rig, self._rig.state_for(self._controls.condition, self._controls.camera))
        shot = average([mosaic], self._flip)
        self._test_shot = Layer(shot.image(), matrix=shot.to_srgb, white=shot.saturation)
        picture = self._test_shot.picture()
        if clipping:
            blown = preview.shrink(shot.clipped.astype(np.float32), OVERVIEW_COLUMNS) > 0
            picture = replace(
                picture, pixels=overlays.marked(picture.pixels, blown, overlays.CLIPPING_COLOUR)
            )
        histogram = overlays.raw_histogram(
            shot.mosaic, shot.pattern, shot.saturation, float(shot.clipped.mean())
        )
        return RawShot(picture, histogram, -math.log2(max(bright_level(mosaic), 1e-4)))

    def test_shot_detail(self, box: Box) -> Picture | None:
        return self._test_shot.picture(box) if self._test_shot else None

    def reposition(self, name: str, *, painted: bool) -> Controls:
        """Begin comparing with the gray pass. Without `painted` it is a rehearsal with the gray objects."""
        scene = self._dataset.scene(name)
        if not scene.conditions("gray"):
            raise InputError(
                f"{name} has no finished gray pass to compare with.", "Sweep its gray pass first."
            )
        if painted and not scene.record.painted_utc:
            self._rig.operator.confirm(instruction(scene, "color", "crossed"))
            scene.mark_painted()
        controls = self.look_at(name)
        [shot] = develop_shots(scene, [scene.bursts("gray")[controls.condition]])
        self._to_srgb = np.array(shot.record.to_srgb)
        gray = Layer(shot.image(), matrix=self._to_srgb, white=shot.record.saturation)
        self._gray = gray.picture().pixels
        return controls

    def measure_seating(self, name: str) -> Seated:
        self._stop_depth()
        scene = self._dataset.scene(name)
        moved_on = scene.setup_of("gray") != self._dataset.current_setup().id
        seating = compare_with_gray(self._rig, scene, any_focus=moved_on and bool(scene.conditions("color")))
        return Seated(
            Layer(seating.now, matrix=self._to_srgb).picture(), seating.displacement, seating.problems
        )

    def simulated_shift_px(self) -> float:
        return self._rig.hands.shift_object()

    def shift_simulated_object(self, shift_px: float) -> None:
        """On the simulated rig, what a hand does on the real one."""
        self._rig.hands.shift_object(shift_px)

    def _depth_frame(self, source: Source) -> LiveFrame:
        camera = self._rig.devices.depth
        if camera is None:
            raise DeviceSetupError("Depth camera", "none is configured.", "Choose one on the Rig screen.")
        if not self._streaming_depth:
            camera.close()  # whatever failed last time
            camera.open()
            camera.start()
        self._streaming_depth = False
        frame = camera.grab()
        self._streaming_depth = True
        if source == "depth":
            picture = Layer(frame.depth_mm, unit="mm").picture()
        else:
            picture = Picture.of(
                cv2.cvtColor(preview.display(frame.infrared), cv2.COLOR_GRAY2RGB), frame.infrared
            )
        return LiveFrame(picture, valid_share=float((frame.depth_mm > 0).mean()))

    def _stop_depth(self) -> None:
        """Its emitter would show in a photograph."""
        if self._rig.devices.depth:
            self._rig.devices.depth.close()
        self._streaming_depth = False
