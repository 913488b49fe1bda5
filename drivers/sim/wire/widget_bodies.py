"""How a Canon and a Sony behave behind libgphoto2's calls, as its source and its users' reports have it.

A frame is rendered when its shutter closes, so it shows a light that was changed too soon.
"""

import re
import time
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import replace
from fractions import Fraction

from drivers.protocols import Exposure
from drivers.sim.wire.film import JPEG_START, Film
from drivers.sim.wire.stage import Stage
from drivers.sim.wire.widgets import HANG, ISOS, SMALLEST_APERTURE, Control, WidgetTable

BAD_PARAMETERS, IO_ERROR, BUSY = -2, -7, -110
UNKNOWN, TIMEOUT, FILE_ADDED, COMPLETE = 0, 1, 2, 4
Event = tuple[int, str, bytes]
"""Its kind, and a file's name and data."""
_READOUT_S = 0.2
_BUSY_REFUSALS = 5
_HUNTED_STEPS = 150


class Failure(Exception):
    """libgphoto2's error code, and the message that it leaves in the context."""


class WidgetBody(ABC):
    _MODE: tuple[str, str]
    _APERTURE: str
    _QUALITY: str
    _DRIVE: tuple[str, str]
    _RAW_SUFFIX: str
    _TAGGED_AS: dict[str, str] = {}

    def __init__(self, stage: Stage, table: WidgetTable) -> None:
        identity = {
            "manufacturer": f"{table.maker} Inc.",
            "cameramodel": table.model,
            "serialnumber": "emulated",
        }
        self.properties = {name: replace(control) for name, control in table.controls.items()}
        self.properties |= {
            name: Control(text, kind="TEXT", writable=False) for name, text in identity.items()
        }
        self._stage = stage
        self._film = Film(stage)
        self._memory: deque[bytes] = deque()
        self._events: deque[int] = deque()
        self._exposing: tuple[float, Exposure] | None = None
        self._refusals = {"busy": 0, "busy setting": 0}
        self._is_linked = False

    def answer(self, method: str, arguments: tuple[object, ...]) -> tuple[int, object]:
        """0 and the result, or an error code and its message."""
        try:
            return 0, getattr(self, method)(*arguments)
        except Failure as failure:
            return failure.args[0], failure.args[1]

    def connect(self) -> None:
        self._is_linked = True
        self._events.clear()
        self._film.earlier.clear()

    def control(self, name: str) -> Control:
        self._go_on()
        if name not in self.properties:
            raise Failure(BAD_PARAMETERS, "")
        return self.properties[name]

    def write(self, name: str, value: str) -> None:
        control = self.control(name)
        if self._refuses("busy setting"):
            raise Failure(BAD_PARAMETERS, f"The property '{name}' was not set (0x2019: PTP Device Busy)")
        if not control.writable or (control.choices and value not in control.choices):
            raise Failure(BAD_PARAMETERS, f"Property '{name}' not found.")
        self._set(name, value)

    def preview(self) -> bytes:
        self._go_on()
        self._stage.rig.reload()
        return self._stage.rig.preview(self._exposure())

    @abstractmethod
    def trigger(self) -> None: ...

    @abstractmethod
    def next_event(self) -> Event: ...

    def _set(self, name: str, value: str) -> None:
        self.properties[name].value = value

    def _release(self, *, focusing: bool) -> None:
        stage = self._stage
        if self._refuses("busy"):
            raise Failure(BUSY, "")
        if stage.strikes("hang"):
            raise Failure(HANG, "")
        if focusing and self.properties["focusmode"].value != "Manual":
            stage.rig.drive_focus(_HUNTED_STEPS)
        if stage.strikes("turned dial"):
            shutter = self.properties["shutterspeed"]
            shutter.value = shutter.choices[shutter.choices.index(shutter.value) - 1]
        self._store(self._film.stale())
        exposure = self._exposure()
        self._exposing = time.monotonic() + exposure.exposure_s + _READOUT_S, exposure

    def _exposure(self) -> Exposure:
        shutter, aperture, iso = (
            self.properties[name].value for name in ("shutterspeed", self._APERTURE, "iso")
        )
        if self.properties[self._MODE[0]].value != self._MODE[1] or not iso.isdigit():
            return Exposure(1 / 60, 4, 3200)
        exposure_s = float(Fraction(self._TAGGED_AS.get(shutter, shutter)))
        return Exposure(exposure_s, _number_in(aperture), int(iso))

    def _go_on(self) -> None:
        if not self._is_linked:
            raise Failure(IO_ERROR, "")
        if self._exposing and time.monotonic() >= self._exposing[0]:
            (_, exposure), self._exposing = self._exposing, None
            quality, target = self.properties[self._QUALITY].value, self.properties.get("capturetarget")
            for _ in range(1 if self.properties[self._DRIVE[0]].value == self._DRIVE[1] else 2):
                files = self._film.expose(exposure, with_raw="RAW" in quality, with_jpeg=quality != "RAW")
                self._store([] if target and target.value in ("card", "Memory card") else files)

    def _store(self, files: list[bytes]) -> None:
        self._memory.extend(files)

    def _download(self) -> Event:
        if self._stage.strikes("dropped link"):
            self._is_linked = False
            raise Failure(IO_ERROR, "")
        data = self._memory.popleft()
        return FILE_ADDED, "capt0000" + (".jpg" if data.startswith(JPEG_START) else self._RAW_SUFFIX), data

    def _refuses(self, fault: str) -> bool:
        struck = self._stage.strikes(fault)
        self._refusals[fault] = _BUSY_REFUSALS if struck else max(self._refusals[fault] - 1, 0)
        return bool(self._refusals[fault])


class Canon(WidgetBody):
    """Its trigger focuses, throws queued events away, and returns at once."""

    _MODE, _DRIVE = ("autoexposuremode", "Manual"), ("drivemode", "Single")
    _APERTURE, _QUALITY, _RAW_SUFFIX = "aperture", "imageformat", ".cr3"
    _TAGGED_AS = {"20.3": "20", "10.3": "10", "6.3": "6", "0.3": "1/3"}
    _is_pressed = False

    def connect(self) -> None:
        super().connect()
        self._events.extend([UNKNOWN] * 30 + [FILE_ADDED] * len(self._memory))

    def control(self, name: str) -> Control:
        control = super().control(name)
        if name == "shutterspeed" and self.properties[self._MODE[0]].value not in ("Manual", "TV"):
            return Control("auto", ("auto",))
        return control

    def trigger(self) -> None:
        self._go_on()
        self._events.clear()
        self._press(focusing=True)

    def next_event(self) -> Event:
        self._go_on()
        kind = self._events.popleft() if self._events else TIMEOUT
        return self._download() if kind == FILE_ADDED else (kind, "", b"")

    def _set(self, name: str, value: str) -> None:
        if name != "eosremoterelease":
            super()._set(name, value)
        elif value in ("Release", "Release Full"):
            self._is_pressed = False
        elif value.startswith(("Press Full", "Immediate")):
            self._press(focusing=value in ("Press Full", "Press Full AF"))
            self._is_pressed = True

    def _press(self, *, focusing: bool) -> None:
        if self._exposing or self._is_pressed:
            raise Failure(BUSY, "")
        self._release(focusing=focusing)

    def _store(self, files: list[bytes]) -> None:
        """In turn, "complete" comes after the files, before them, and never."""
        super()._store(files)
        added = [FILE_ADDED] * len(files)
        orders = ([*added, COMPLETE], [COMPLETE, UNKNOWN, *added], added)
        self._events.extend(orders[self._stage.rig.state.shutter_count % 3] if files else [])


class Sony(WidgetBody):
    """Its settings lag, it ignores a release that it cannot make, and each wait looks into its memory."""

    _MODE, _DRIVE = ("expprogram", "M"), ("capturemode", "Single Shot")
    _APERTURE, _QUALITY, _RAW_SUFFIX = "f-number", "imagequality", ".ARW"
    _LAG_S, _WARM_UP_S = 0.02, 3.0

    def connect(self) -> None:
        super().connect()
        self._warm_at_s = time.monotonic() + self._WARM_UP_S - _READOUT_S
        self._changing: dict[str, tuple[float, str]] = {}

    def trigger(self) -> None:
        self._go_on()
        if not self._exposing and time.monotonic() >= self._warm_at_s:
            self._release(focusing=True)

    def next_event(self) -> Event:
        self._go_on()
        for name, (due_s, value) in list(self._changing.items()):
            if time.monotonic() >= due_s:
                self.properties[name].value = value
                del self._changing[name]
        if self._memory:
            self._events.extend([COMPLETE] * (len(self._memory) == 1))
            return self._download()
        return self._events.popleft() if self._events else TIMEOUT, "", b""

    def _set(self, name: str, value: str) -> None:
        if name == self._APERTURE and _number_in(value) > SMALLEST_APERTURE:
            value = re.sub(r"[\d.]+", str(SMALLEST_APERTURE), value)
        if name != "iso" or value in (self.properties[name].choices or ISOS):
            self._changing[name] = time.monotonic() + self._LAG_S, value


def _number_in(aperture: str) -> float:
    return float(re.sub("^f/", "", aperture))
