"""The opened rig: it reaches a requested state, confirms it, and reconnects when a device fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from analysis.dataset.records import CameraState, Polarizer, RigState, now_utc
from analysis.errors import FileError
from analysis.lighting import FILTERS
from analysis.raw.mosaic import Mosaic, decode_mosaic
from drivers.depth.measure import DepthMeasurement, measure_depth
from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.protocols import CameraInfo, Caution, DepthInfo, Exposure, PositionerInfo, Power, RawFile
from station.log import logged, logger
from station.operator import Activity, Notice, Operator, Reconnecting
from station.rig.build import Devices, connect
from station.settings.schema import Settings

Result = TypeVar("Result")
Part = Literal["camera", "wheels", "depth"]
"""The wheels recover together: they move together, and may share a controller."""

_LONGEST_BACKOFF_S = 8.0


@dataclass(frozen=True)
class Capture:
    file: RawFile
    state: RigState
    """Its exposure is the one asked for, until `Bench.audited` has compared it with the file."""
    time_utc: str


@contextmanager
def open_bench(
    folder: Path, settings: Settings, operator: Operator, job: str = "work at the rig"
) -> Iterator["Bench"]:
    with (
        logged(folder, job),
        connect(folder, settings, operator.ask) as devices,
        Bench(devices, settings, operator) as bench,
    ):
        yield bench


class Bench:
    camera_info: CameraInfo
    wheel_infos: tuple[PositionerInfo, PositionerInfo]
    depth_info: DepthInfo

    def __init__(self, devices: Devices, settings: Settings, operator: Operator) -> None:
        self.devices = devices
        self.settings = settings
        self.operator = operator
        self._open: set[Part] = set()
        self._slots: tuple[int, int] | None = None
        self._focus_steps: int | None = None
        self._camera_in_doubt = False
        self._told: set[Caution] = set()

    def __enter__(self) -> "Bench":
        try:
            self.open("camera")
            self.open("wheels")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure: object) -> None:
        for part in ("depth", "wheels", "camera"):
            self._close(part)

    def open(self, part: Part) -> None:
        """Tries only twice, so that a device that is absent from the start is reported soon."""
        for last in (False, True):
            try:
                with self._using(part):
                    return
            except DeviceError as error:
                if last or isinstance(error, DeviceSetupError):
                    raise
                logger.warning("%s Connecting once more.", error.cause)

    def warn(self, text: str) -> None:
        logger.warning("%s", text)
        self.operator.notify(Notice(text))

    def state_for(self, condition: str, camera: CameraState, polarizer: Polarizer = "crossed") -> RigState:
        left, right = self.slots_for(condition)
        return RigState(camera=camera, left_slot=left, right_slot=right, polarizer=polarizer)

    def slots_for(self, condition: str) -> tuple[int, int]:
        left, right = FILTERS[condition]
        return self.settings.wheels.left.slots[left], self.settings.wheels.right.slots[right]

    def light(self, condition: str) -> None:
        self._retrying(lambda: self._turn_wheels(self.slots_for(condition)))

    def focus(self, steps: int) -> None:
        """Stand the lens this far from its near stop, always arriving from the near side."""
        self._retrying(lambda: self._drive_focus(steps))

    def power(self) -> Power:
        def attempt() -> Power:
            with self._using("camera"):
                return self.devices.camera.power()

        return self._retrying(attempt)

    def preview(self, camera: CameraState) -> bytes:
        """One live-view JPEG."""

        def attempt() -> bytes:
            with self._using("camera"):
                self.devices.camera.apply(Exposure(**camera.model_dump()))
                return self.devices.camera.preview()

        return self._retrying(attempt)

    def shoot(self, state: RigState) -> Capture:
        """One frame, with the wheels confirmed in their slots both before and after it."""
        return self._retrying(lambda: self._shoot(state))

    def audited(self, capture: Capture, name: str) -> Mosaic:
        """The frame's samples, if it is whole and was exposed as asked. Any thread may call this.

        After a `FileError` the camera reconnects before its next frame, which forces its settings again.
        """
        try:
            mosaic = decode_mosaic(capture.file.data, name + capture.file.suffix)
            if not mosaic.tags.matches(capture.state.camera):
                raise FileError(
                    f"{mosaic.name} was shot at {mosaic.tags} rather than {capture.state.camera}.",
                    "Leave the camera's dials alone, and switch bracketing and auto ISO off.",
                )
        except FileError:
            self._camera_in_doubt = True
            raise
        return mosaic

    def shoot_audited(self, state: RigState) -> tuple[RawFile, Mosaic]:
        """For a frame that is needed at once. A sweep audits its frames while it shoots the next."""
        for _ in range(self.settings.capture.retries + 1):
            capture = self.shoot(state)
            try:
                return capture.file, self.audited(capture, "frame")
            except FileError as error:
                logger.warning("%s", error.cause)
                failure = error
        raise failure

    def measure_depth(self, *, warm_up: bool = True) -> DepthMeasurement:
        camera, settings = self.devices.depth, self.settings.depth
        if camera is None:
            raise DeviceSetupError(
                "Depth camera", "none is configured.", ("Choose its ", DeviceSetting("depth.driver"), ".")
            )

        def warming(seconds_left: float) -> None:
            self.operator.notify(Activity(f"Warming up the depth camera, {seconds_left:.0f} s left"))
            self.operator.checkpoint()

        def attempt() -> DepthMeasurement:
            with self._using("depth"):
                warm_up_s = settings.warm_up_s if warm_up else 0
                return measure_depth(
                    camera,
                    self.devices.clock,
                    frames=settings.frames,
                    warm_up_s=warm_up_s,
                    on_warming=warming,
                )

        return self._retrying(attempt)

    def _shoot(self, state: RigState) -> Capture:
        assert state.left_slot is not None and state.right_slot is not None
        slots = (state.left_slot, state.right_slot)
        if self._camera_in_doubt:
            self._camera_in_doubt = False
            self._close("camera")
        if state.focus_steps is not None:
            self._drive_focus(state.focus_steps)
        self._turn_wheels(slots)
        with self._using("camera"):
            self.devices.camera.apply(Exposure(**state.camera.model_dump()))
            time_utc = now_utc()
            file = self.devices.camera.capture()
        with self._using("wheels"):
            _require_slots(
                slots, (self.devices.left.position(), self.devices.right.position()), "after a frame"
            )
        return Capture(file, state, time_utc)

    def _turn_wheels(self, slots: tuple[int, int]) -> None:
        with self._using("wheels"):
            before, self._slots = self._slots or (None, None), None
            wheels = (self.devices.left, self.devices.right)
            moving = [side for side in (0, 1) if slots[side] != before[side]]
            for side in moving:
                wheels[side].start_move(slots[side])
            reached = [wheels[side].finish_move() if side in moving else slots[side] for side in (0, 1)]
            _require_slots(slots, (reached[0], reached[1]), "after a move")
            if moving:
                self.devices.clock.sleep(self.settings.capture.settle_s)
            self._slots = slots

    def _drive_focus(self, steps: int) -> None:
        if steps == self._focus_steps:
            return
        with self._using("camera"):
            position, self._focus_steps = self._focus_steps, None  # a failed move leaves it unknown
            if position is None or steps < position:
                self.devices.camera.home_focus()
                position = 0
            if steps > position:
                self.devices.camera.move_focus(steps - position)
            self._focus_steps = steps
            self.devices.camera.end_preview()

    def _retrying(self, attempt: Callable[[], Result]) -> Result:
        retries = self.settings.capture.retries
        for retry in range(retries):
            try:
                return attempt()
            except DeviceSetupError:
                raise
            except DeviceError as error:
                event = Reconnecting.after(error, retry + 1, retries)
                logger.warning("%s", event.text)
                self.operator.notify(event)
                self.devices.clock.sleep(min(0.25 * (2**retry - 1), _LONGEST_BACKOFF_S))
                self.operator.checkpoint()
        return attempt()

    @contextmanager
    def _using(self, part: Part) -> Iterator[None]:
        """Open the part if need be. A failure closes it, so that the next use starts afresh."""
        try:
            if part not in self._open:
                self._connect(part)
                self._open.add(part)
            yield
        except DeviceError:
            self._close(part)
            raise

    def _connect(self, part: Part) -> None:
        if part == "camera":
            self.camera_info = self.devices.camera.open()
            logger.info("Camera: %s, serial number %s", self.camera_info.model, self.camera_info.serial)
            for caution in self.camera_info.cautions:
                if caution.seen and caution not in self._told:
                    self._told.add(caution)
                    self.warn(f"Camera: {caution.problem} {caution.remedy}")
        elif part == "wheels":
            self.wheel_infos = (self.devices.left.open(), self.devices.right.open())
            logger.info("Wheels: %s", self.wheel_infos)
            wheels = self.settings.wheels
            for side, info, wheel in zip(
                ("Left", "Right"), self.wheel_infos, (wheels.left, wheels.right), strict=True
            ):
                if absent := sorted(set(wheel.slots.values()) - set(info.positions)):
                    first, last = info.positions[0], info.positions[-1]
                    problem = f"it has slots {first} to {last}, but the settings name {absent[0]}."
                    raise DeviceSetupError(
                        f"{side} wheel", problem, ("Correct its ", DeviceSetting("slots"), ".")
                    )
        elif self.devices.depth:
            self.depth_info = self.devices.depth.open()
            logger.info("Depth camera: %s", self.depth_info)

    def _close(self, part: Part) -> None:
        self._open.discard(part)
        if part == "camera":
            self._focus_steps = None  # some lenses park when their camera restarts
            self.devices.camera.close()
        elif part == "wheels":
            self._slots = None
            self.devices.left.close()
            self.devices.right.close()
        elif self.devices.depth:
            self.devices.depth.close()


def _require_slots(wanted: tuple[int, int], found: tuple[int | None, int | None], when: str) -> None:
    for side, wanted_slot, found_slot in zip(("Left", "Right"), wanted, found, strict=True):
        if found_slot not in (wanted_slot, None):
            problem = f"it stood in slot {found_slot} rather than {wanted_slot} {when}."
            raise DeviceError(f"{side} wheel", problem, "Check that nothing rubs on it and nobody turns it.")
