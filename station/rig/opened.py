"""The opened rig: it reaches a requested state, confirms it, and reconnects when a device fails."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from analysis.dataset.records import CameraState, Positions, RigState, now_utc
from analysis.errors import FileError
from analysis.raw.mosaic import Mosaic, decode_mosaic
from drivers.depth.measure import DepthMeasurement, measure_depth
from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.protocols import CameraInfo, Caution, DepthInfo, Exposure, PositionerInfo, Power, RawFile
from station.log import logged, logger
from station.operator import Activity, Notice, Operator, Reconnecting
from station.rig.build import connect
from station.rig.devices import Devices, Given
from station.settings.schema import Settings

Result = TypeVar("Result")
Part = Literal["camera", "lights", "depth"]
"""Wheels and lamps recover together: they move together, and may share a controller."""

_LONGEST_BACKOFF_S = 8.0


@dataclass(frozen=True)
class Capture:
    file: RawFile
    state: RigState
    """Its exposure is the one asked for, until `OpenRig.audited` has compared it with the file."""
    time_utc: str


@contextmanager
def open_rig(
    folder: Path,
    settings: Settings,
    operator: Operator,
    job: str = "work at the rig",
    given: Given | None = None,
) -> Iterator["OpenRig"]:
    with (
        logged(folder, job),
        _signals_unwinding(),
        connect(folder, settings, operator, given) as devices,
        OpenRig(devices, settings, operator) as rig,
    ):
        yield rig


@contextmanager
def _signals_unwinding() -> Iterator[None]:
    """`kill` and a closed terminal would end the program at once, and leave the lamps burning."""
    fatal = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    with ExitStack() as stack:
        for each in fatal if threading.current_thread() is threading.main_thread() else ():
            stack.callback(signal.signal, each, signal.signal(each, lambda number, _: sys.exit(128 + number)))
        yield


def undimmable(settings: Settings, lamp: str, levels: range) -> DeviceSetupError | None:
    """If a mixture asks a lamp for a level that it lacks."""
    for condition in settings.conditions:
        share = settings.positions(condition).levels.get(lamp, 1)
        if share < 1 and _level(levels, share) in (levels[0], levels[-1]):
            problem = f"it cannot be dimmed to the {100 * share:g}% that {condition} asks for."
            return DeviceSetupError(settings.title(lamp), problem, "Give it another level, or on or off.")
    return None


def _level(levels: range, share: float) -> int:
    return levels[round(share * (len(levels) - 1))]


class OpenRig:
    camera_info: CameraInfo
    source_infos: dict[str, PositionerInfo]
    depth_info: DepthInfo

    def __init__(self, devices: Devices, settings: Settings, operator: Operator) -> None:
        self.devices = devices
        self.hands = devices.hands
        self.settings = settings
        self.operator = operator
        self._open: set[Part] = set()
        self._standing: dict[str, int] = {}
        """A wheel or lamp that is absent from this may stand anywhere."""
        self._focus_steps: int | None = None
        self._camera_in_doubt = False
        self._told: set[Caution] = set()

    def __enter__(self) -> "OpenRig":
        try:
            self.open("camera")
            self.open("lights")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure: object) -> None:
        """Closing a lamp switches it off."""
        with ExitStack() as closing:
            for part in ("camera", "depth", "lights"):
                closing.callback(self._close, part)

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

    def state_for(self, condition: str, camera: CameraState) -> RigState:
        return RigState.at(self.settings.positions(condition), camera=camera)

    def light(self, condition: str) -> None:
        self._retrying(lambda: self._move(self.settings.positions(condition)))

    def reconnect_lights(self, error: DeviceError, retry: int) -> None:
        """After a failure that only the frames have shown."""
        error.section = error.section or f"lamps.{next(iter(self.settings.lamps))}"
        self._close("lights")
        self._back_off(error, retry)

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
        """One frame, with the wheels and lamps confirmed in their positions both before and after it."""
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
        if self._camera_in_doubt:
            self._camera_in_doubt = False
            self._close("camera")
        if state.focus_steps is not None:
            self._drive_focus(state.focus_steps)
        self._move(state.positions)
        with self._using("camera"):
            self.devices.camera.apply(Exposure(**state.camera.model_dump()))
            time_utc = now_utc()
            file = self.devices.camera.capture()
        with self._using("lights"):
            for name, source in self.devices.sources.items():
                with self._blaming(name):
                    self._require(name, self._standing[name], source.position(), "after a frame")
        return Capture(file, state, time_utc)

    def _move(self, positions: Positions) -> None:
        with self._using("lights"):
            wanted = positions.slots | {
                name: _level(self.source_infos[name].positions, positions.levels.get(name, 0))
                for name in self.settings.lamps
            }
            before, self._standing = self._standing, {}
            moving = [name for name in wanted if wanted[name] != before.get(name)]
            for name in moving:
                with self._blaming(name):
                    self.devices.sources[name].start_move(wanted[name])
            for name in moving:
                with self._blaming(name):
                    self._require(
                        name, wanted[name], self.devices.sources[name].finish_move(), "after a move"
                    )
            if positions.slots.keys() & moving:
                self.devices.clock.sleep(self.settings.capture.settle_s)
            self._standing = wanted

    def _require(self, name: str, wanted: int, found: int | None, when: str) -> None:
        if found not in (wanted, None):
            where, remedy = (
                ("in slot", "Check that nothing rubs on it and nobody turns it.")
                if name in self.settings.wheels
                else ("at level", "Check that nothing else controls it.")
            )
            problem = f"it stood {where} {found} rather than {wanted} {when}."
            raise DeviceError(self.settings.title(name), problem, remedy)

    def _refuse_what_it_cannot_do(self, name: str) -> None:
        settings, positions = self.settings, self.source_infos[name].positions
        if name in settings.wheels:
            if absent := sorted(set(settings.wheels[name].slots.values()) - set(positions)):
                problem = (
                    f"it has slots {positions[0]} to {positions[-1]}, but the settings name {absent[0]}."
                )
                raise DeviceSetupError(
                    settings.title(name), problem, ("Correct its ", DeviceSetting("slots"), ".")
                )
        elif refusal := undimmable(settings, name, positions):
            raise refusal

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
        for retry in range(self.settings.capture.retries):
            try:
                return attempt()
            except DeviceSetupError:
                raise
            except DeviceError as error:
                self._back_off(error, retry)
        return attempt()

    def _back_off(self, error: DeviceError, retry: int) -> None:
        event = Reconnecting.after(error, retry + 1, self.settings.capture.retries)
        logger.warning("%s", event.text)
        self.operator.notify(event)
        self.devices.clock.sleep(min(0.25 * (2**retry - 1), _LONGEST_BACKOFF_S))
        self.operator.checkpoint()

    @contextmanager
    def _using(self, part: Part) -> Iterator[None]:
        """Open the part if need be. A failure closes it, so that the next use starts afresh."""
        try:
            if part not in self._open:
                self._connect(part)
                self._open.add(part)
            yield
        except DeviceError as error:
            if part != "lights":
                error.section = part
            self._close(part)
            raise

    @contextmanager
    def _blaming(self, source: str) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            error.section = f"{'wheels' if source in self.settings.wheels else 'lamps'}.{source}"
            raise

    def _connect(self, part: Part) -> None:
        if part == "camera":
            self.camera_info = self.devices.camera.open()
            logger.info("Camera: %s, serial number %s", self.camera_info.model, self.camera_info.serial)
            for caution in self.camera_info.cautions:
                if caution.seen and caution not in self._told:
                    self._told.add(caution)
                    self.warn(f"Camera: {caution.problem} {caution.remedy}")
        elif part == "lights":
            self.source_infos = {}
            for name, source in self.devices.sources.items():
                with self._blaming(name):
                    self.source_infos[name] = source.open()
                    logger.info("%s: %s", self.settings.title(name), self.source_infos[name])
                    self._refuse_what_it_cannot_do(name)
        elif self.devices.depth:
            self.depth_info = self.devices.depth.open()
            logger.info("Depth camera: %s", self.depth_info)

    def _close(self, part: Part) -> None:
        self._open.discard(part)
        if part == "camera":
            self._focus_steps = None  # some lenses park when their camera restarts
            self.devices.camera.close()
        elif part == "lights":
            self._standing = {}
            with ExitStack() as closing:
                for source in self.devices.sources.values():
                    closing.callback(source.close)
        elif self.devices.depth:
            self.devices.depth.close()
