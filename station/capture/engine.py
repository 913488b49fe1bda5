"""Runs a take's missing steps. Checking, hashing and writing happen on a thread beside the camera."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from statistics import median_low

import numpy as np

from analysis.arrays import Array
from analysis.dataset import Take
from analysis.dataset.records import Step
from analysis.dataset.take import StoredDepth
from analysis.errors import FileError
from analysis.images import preview
from analysis.quality.findings import Finding
from analysis.raw import binned_rgb, normalised
from analysis.raw.mosaic import Mosaic
from analysis.raw.saturation import TRUSTED_RANGE
from drivers.depth.measure import DepthMeasurement
from drivers.errors import DeviceError
from drivers.protocols import RawFile
from station.capture.lamp_watch import LampWatch
from station.capture.looks import Look
from station.capture.plan import Pace, durations_s
from station.capture.request import Request
from station.capture.watching import ShotWatch
from station.operator import Planned, Stored
from station.rig.opened import Capture, OpenRig

_FRAMES_IN_FLIGHT = 3
_RECENT_FRAMES = 15
_CHECK_CAMERA = "Check its cable and menus, then resume the sweep."
_CHECK_LAMPS = "Check the lamps and keep the scene still, then resume the sweep."
_THUMBNAIL_COLUMNS = 320


def run_take(
    rig: OpenRig, take: Take, request: Request, pace: Pace, watch: LampWatch | None, shots: ShotWatch
) -> None:
    """Return once every step is committed. A frame that fails its checks is kept aside and shot again."""
    take.set_orphans_aside()
    if watch:
        watch.begin()
    writer = _Writer(rig, take, request, pace, watch, shots)
    fruitless_rounds = 0
    while missing := take.missing_steps():
        if fruitless_rounds > rig.settings.capture.retries:
            raise writer.last_rejection
        retaken = len(writer.retaken)
        _run_steps(rig, missing, writer)
        if len(writer.retaken) > retaken:
            writer.plan_the_rest()
        while watch and writer.doubted:
            watch.try_out(writer.doubted.popitem()[1])
        fruitless = take.missing_steps() == missing and len(writer.retaken) == retaken
        fruitless_rounds = fruitless_rounds + 1 if fruitless else 0


def thumbnail_of(mosaic: Mosaic) -> Array:
    colours = preview.CameraColours(mosaic.to_srgb, TRUSTED_RANGE)
    linear = colours.corrected(binned_rgb(mosaic, _THUMBNAIL_COLUMNS))
    return preview.display(linear, max(preview.white_point(linear), 0.05))  # darks stay dark


def _run_steps(rig: OpenRig, steps: list[Step], writer: "_Writer") -> None:
    writing: deque[Future[None]] = deque()
    retaken = len(writer.retaken)
    with ThreadPoolExecutor(1, "frame-writer") as pool:  # leaving it, for any reason, finishes the writes
        for step in steps:
            if writer.doubted or len(writer.retaken) > retaken:
                break
            rig.operator.checkpoint()
            if step.state is None:
                store: Callable[[], None] = partial(writer.store_depth, step, rig.measure_depth())
            else:
                store = partial(writer.store_frame, step, rig.shoot(step.state))
            writing.append(pool.submit(store))
            while writing and (writing[0].done() or len(writing) > _FRAMES_IN_FLIGHT):
                writing.popleft().result()
    for write in writing:
        write.result()


class _Writer:
    last_rejection: DeviceError

    def __init__(
        self,
        rig: OpenRig,
        take: Take,
        request: Request,
        pace: Pace,
        watch: LampWatch | None,
        shots: ShotWatch,
    ) -> None:
        self._rig = rig
        self._watch = watch
        self.doubted: dict[str, Step] = {}
        """By condition, a step whose frame did not show its light."""
        self._take, self._request, self._pace, self._shots = take, request, pace, shots
        self.retaken: set[Step] = set()
        """The first step of each burst that has had its second chance."""
        self._own = set(take.missing_steps())
        """A frame of an earlier run may be in a backup, and stays."""
        self._slowness: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._stored_at_s = time.monotonic()
        self._pictured: set[tuple[str, int | None]] = set()
        self.plan_the_rest()

    def plan_the_rest(self) -> None:
        missing = self._take.missing_steps()
        self._left_s = dict(zip(missing, durations_s(missing, self._request, self._pace), strict=True))
        self._rig.operator.notify(Planned(self._take.plan.steps, tuple(missing), sum(self._left_s.values())))

    def store_frame(self, step: Step, capture: Capture) -> None:
        file, info = capture.file, self._rig.camera_info
        try:
            mosaic = self._rig.audited(capture, step.name)
        except FileError as error:
            return self._reject(step, file, DeviceError("Camera", error.cause, _CHECK_CAMERA))
        if self._watch and not self._watch.vouches(step, Look.of(mosaic)):
            self.doubted[step.condition] = step
            problem = f"{step.name} does not show the light of {step.condition}."
            return self._reject(step, file, DeviceError("Lamps", problem, _CHECK_LAMPS))
        self._take.commit(
            step,
            file.data,
            file.suffix,
            source=f"{info.model} {info.serial}",
            confirmed=capture.state.model_copy(update={"camera": mosaic.tags}),
            time_utc=capture.time_utc,
            shutter_count=file.shutter_count,
            flip=mosaic.flip,
        )
        self._announce(step, self._thumbnail(step, mosaic))
        return self._judge(step, self._shots.add(step, mosaic))

    def _judge(self, step: Step, failures: list[Finding]) -> None:
        """Only frames that disagree can be mended by shooting again. The first frame has told of any clipping."""
        steps = self._shots.burst_of(step).steps
        for finding in (each for each in failures if each.check != "clipping"):
            if finding.check == "outlier-frame" and steps[0] not in self.retaken and self._own >= set(steps):
                self._take.withdraw(steps)
                self.retaken.add(steps[0])
                self._pictured.discard((step.condition, step.slice))
                self._rig.warn(f"{finding.statement} They are kept in orphans/ and will be shot again.")
            else:
                self._rig.warn(finding.statement)

    def _reject(self, step: Step, file: RawFile, error: DeviceError) -> None:
        self.last_rejection = error
        self._take.keep_rejected(step, file.data, file.suffix)
        self._rig.warn(f"{error.problem} It is kept in orphans/ and will be shot again.")

    def store_depth(self, step: Step, measured: DepthMeasurement) -> None:
        lens, info = measured.intrinsics, self._rig.depth_info
        matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        stored = StoredDepth(
            measured.depth_mm, measured.infrared, measured.valid, matrix, np.array(lens.distortion)
        )
        self._take.commit(step, stored.to_bytes(), ".npz", source=f"{info.model} {info.serial}")
        self._announce(step, None)

    def _thumbnail(self, step: Step, mosaic: Mosaic) -> Array | None:
        if (step.condition, step.slice) in self._pictured:
            return None
        self._pictured.add((step.condition, step.slice))
        self._warn_of_clipping(step, mosaic)
        return thumbnail_of(mosaic)

    def _warn_of_clipping(self, step: Step, mosaic: Mosaic) -> None:
        """Early, so that the operator can stop; the checks after the pass give the verdict."""
        limit = self._rig.settings.truth.limits.clipped_share
        if np.mean(normalised(mosaic.samples[::5, ::5], mosaic) >= TRUSTED_RANGE) > limit:
            self._rig.warn(f"{step.condition} clips. Check the lamp's dial and the polarizer.")

    def _announce(self, step: Step, thumbnail: Array | None) -> None:
        """The time left is the plan's, corrected by the median of recent frames, which a pause leaves alone."""
        planned_s, now_s = self._left_s.pop(step), time.monotonic()
        if step.state is not None:
            self._slowness.append((now_s - self._stored_at_s) / planned_s)
        self._stored_at_s = now_s
        slowness = median_low(self._slowness or [1.0])
        total = len(self._take.plan.steps)
        seconds_left = slowness * sum(self._left_s.values())
        self._rig.operator.notify(Stored(step, total - len(self._left_s), total, seconds_left, thumbnail))
