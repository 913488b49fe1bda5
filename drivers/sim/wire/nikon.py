"""A Nikon as libgphoto2 meets it. Its memory is a queue that outlives a connection."""

import math
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from copy import deepcopy

from drivers.protocols import Exposure
from drivers.sim.state import FOCUS_RANGE_STEPS
from drivers.sim.wire import properties as p
from drivers.sim.wire.film import JPEG_START, Film
from drivers.sim.wire.ptpip import OK, Answer, array, text
from drivers.sim.wire.stage import Stage

_UNSUPPORTED, _NO_SUCH_OBJECT, _NO_SUCH_PROPERTY, _DENIED, _BUSY = 0x2005, 0x2009, 0x200A, 0x200F, 0x2019
_BAD_VALUE, _NOT_IN_LIVE_VIEW, _END_STOP, _STEP_TOO_SMALL = 0x201C, 0xA00B, 0xA00C, 0xA00E
_PROPERTY_CHANGED, _FILE_IN_MEMORY, _RELEASE_COMPLETE = 0x4006, 0xC101, 0xC102
_OLDEST_FILE, _NEF_FORMAT, _JPEG_FORMAT = 0xFFFF0001, 0x3000, 0x3801
_LONGEST_SILENCE_S = 1.0
"""How long an answer waits for the renderer. libgphoto2 gives up on a peer that is silent for 2.5 s."""
_BUSY_REFUSALS = 30
_BUSY_SETTING_REFUSALS = 4


class Nikon:
    def __init__(self, stage: Stage, table: p.NikonTable) -> None:
        self.properties = deepcopy(table.properties)
        self._table = table
        self._stage = stage
        self._lock = threading.Lock()
        self._sensor = ThreadPoolExecutor(1)
        self._exposing: Future[list[bytes]] | None = None
        self._viewing: Future[bytes] | None = None
        self._memory: deque[bytes] = deque()
        self._film = Film(stage)
        self._events: list[tuple[int, int]] = []
        self._ready_at_s = 0.0
        self._drive_result = OK
        self._refusals = self._setting_refusals = 0
        self._operations: dict[int, Callable[..., Answer]] = {
            0x1001: self._device_info,
            0x1002: self._open_session,
            0x1003: lambda: Answer(),
            0x1004: lambda: Answer(data=array("I", [0x10001])),
            0x1007: lambda *_: Answer(data=array("I", [])),
            0x1008: self._file_info,
            0x1009: self._send_file,
            0x1014: lambda code: Answer(data=self.properties[code].description(code)),
            0x1015: lambda code: Answer(data=self.properties[code].packed(self.properties[code].value)),
            0x1016: self._set_property,
            0x90C0: self._release,
            0x90C2: lambda _: Answer(),
            0x90C7: lambda: self._send_events("<HI"),
            0x90C8: self._readiness,
            0x90CA: lambda: Answer(data=array("H", [code for code in self.properties if code >= 0xD000])),
            0x9201: lambda: self._switch_live_view(1),
            0x9202: lambda: self._switch_live_view(0),
            0x9203: self._send_live_view,
            0x9204: self._drive_focus,
            0x9207: self._release,
            0x941C: lambda: self._send_events("<HHI", 1),
            0x9428: self._send_live_view,
        }

    def operate(self, operation: int, parameters: Sequence[int], data: bytes) -> Answer:
        with self._lock:
            if operation not in self._operations or operation not in self._table.operations:
                return Answer(_UNSUPPORTED)
            if operation in (0x1014, 0x1015, 0x1016) and parameters[0] not in self.properties:
                return Answer(_NO_SUCH_PROPERTY)
            return self._operations[operation](*parameters, *([data] if data else []))

    def _device_info(self) -> Answer:
        standard = [code for code in self.properties if code < 0xD000]
        events = [_PROPERTY_CHANGED, _FILE_IN_MEMORY, _RELEASE_COMPLETE]
        lists = (self._table.operations, events, standard, [_JPEG_FORMAT, _NEF_FORMAT], [_JPEG_FORMAT])
        return Answer(
            data=struct.pack("<HIH", 100, 10, 100)
            + text("microsoft.com: 1.0")
            + bytes(2)
            + b"".join(array("H", codes) for codes in lists)
            + b"".join(map(text, ("Nikon Corporation", self._table.model, "V1.00", "emulated")))
        )

    def _open_session(self, session: int) -> Answer:
        """Frames stay in memory, while the events that announced them are lost."""
        self._ready_at_s, self._refusals, self._viewing = 0.0, 0, None
        self._is_busy()
        self._events.clear()
        return Answer()

    def _set_property(self, code: int, data: bytes) -> Answer:
        if self._refuses_setting():
            return Answer(_BUSY)
        changed, value = self.properties[code], self.properties[code].unpacked(data)
        if not changed.writable or value not in (changed.allowed or [value]):
            return Answer(_BAD_VALUE if changed.writable else _DENIED)
        changed.value = value
        if code == p.PROGRAM:
            self.properties[p.SHUTTER].writable = value == p.MANUAL
            self._events.append((_PROPERTY_CHANGED, p.SHUTTER))
        if code == p.MEDIUM:
            blockers = self.properties[p.LIVE_VIEW_BLOCKERS]
            blockers.value = blockers.value & ~1 | (value == 0)
        return Answer()

    def _refuses_setting(self) -> bool:
        struck = self._stage.strikes("busy setting")
        self._setting_refusals = _BUSY_SETTING_REFUSALS if struck else max(self._setting_refusals - 1, 0)
        return bool(self._setting_refusals)

    def _exposure(self) -> Exposure:
        seconds, parts = divmod(self.properties[p.SHUTTER].value, 1 << 16)
        iso = self.properties[p.ISO].value * (2 if self.properties[p.AUTO_ISO].value else 1)
        return Exposure(seconds / parts, self.properties[p.APERTURE].value / 100, iso)

    def _release(self, *_: int) -> Answer:
        stage = self._stage
        self._refusals = _BUSY_REFUSALS if stage.strikes("busy") else max(self._refusals - 1, 0)
        if self._refusals or self._is_busy():
            return Answer(_BUSY)
        if stage.strikes("turned dial"):
            shutter = self.properties[p.SHUTTER]
            shutter.value = shutter.allowed[abs(shutter.allowed.index(shutter.value) - 1)]
        exposure = self._exposure()
        self._exposing = self._sensor.submit(self._expose, exposure)
        busy_s = stage.timings.release_s + exposure.exposure_s * stage.timings.waits_for_exposure
        self._ready_at_s = math.inf if stage.strikes("hang") else time.monotonic() + busy_s
        return Answer()

    def _expose(self, exposure: Exposure) -> list[bytes]:
        quality, nef_only = self.properties[p.QUALITY].value, self._table.nef_only
        self._memory.extend(self._film.stale())
        return self._film.expose(exposure, with_raw=quality >= nef_only, with_jpeg=quality != nef_only)

    def _is_busy(self) -> bool:
        if time.monotonic() < self._ready_at_s:
            return True
        if self._exposing and wait([self._exposing], timeout=_LONGEST_SILENCE_S).done:
            files, self._exposing = self._exposing.result(), None
            self._memory.extend(files)
            self._events += [(_FILE_IN_MEMORY, _OLDEST_FILE)] * len(files) + [(_RELEASE_COMPLETE, 0)]
        return self._exposing is not None

    def _readiness(self) -> Answer:
        if self._is_busy():
            return Answer(_BUSY)
        result, self._drive_result = self._drive_result, OK
        return Answer(result)

    def _send_events(self, layout: str, *parameter_count: int) -> Answer:
        """Newer bodies count each event's parameters, and pad the count of events."""
        self._is_busy()
        events, self._events = self._events, []
        packed = (struct.pack(layout, code, *parameter_count, value) for code, value in events)
        return Answer(data=struct.pack("<I" if parameter_count else "<H", len(events)) + b"".join(packed))

    def _file_info(self, handle: int) -> Answer:
        if handle != _OLDEST_FILE or not self._memory:
            return Answer(_NO_SUCH_OBJECT)
        is_jpeg = self._memory[0].startswith(JPEG_START)
        head = struct.pack("<IHHI40x", 0, _JPEG_FORMAT if is_jpeg else _NEF_FORMAT, 0, len(self._memory[0]))
        return Answer(data=head + text("DSC_0000.JPG" if is_jpeg else "DSC_0000.NEF") + text("") * 3)

    def _send_file(self, handle: int) -> Answer:
        if handle != _OLDEST_FILE or not self._memory:
            return Answer(_NO_SUCH_OBJECT)
        broken = self._stage.strikes("dropped link")
        file = self._memory[0] if broken else self._memory.popleft()
        return Answer(OK, file, self._stage.timings.link_bytes_per_s, broken)

    def _switch_live_view(self, on: int) -> Answer:
        if on and self.properties[p.LIVE_VIEW_BLOCKERS].value:
            return Answer(_DENIED)
        self.properties[p.LIVE_VIEW].value = on
        return Answer()

    def _send_live_view(self) -> Answer:
        if not self.properties[p.LIVE_VIEW].value:
            return Answer(_NOT_IN_LIVE_VIEW)
        self._stage.rig.reload()
        self._viewing = self._viewing or self._sensor.submit(self._stage.rig.preview, self._exposure())
        if not wait([self._viewing], timeout=_LONGEST_SILENCE_S).done:
            return Answer(_BUSY)
        jpeg, self._viewing = self._viewing.result(), None
        return Answer(data=bytes(64) + jpeg)

    def _drive_focus(self, direction: int, steps: int) -> Answer:
        if not self.properties[p.LIVE_VIEW].value or self._is_busy():
            return Answer(_BUSY if self.properties[p.LIVE_VIEW].value else _NOT_IN_LIVE_VIEW)
        if self._refuses_setting():
            return Answer(_BUSY)
        if self._stage.strikes("no focus motor"):
            self._drive_result = _STEP_TOO_SMALL
            return Answer()
        rig, steps = self._stage.rig, steps if direction == 2 else -steps
        start = rig.reload().focus_steps
        rig.drive_focus(steps)
        moved = abs(rig.state.focus_steps - start)
        self._ready_at_s = time.monotonic() + moved / self._stage.timings.focus_steps_per_s
        self._drive_result = OK if 0 <= start + steps <= FOCUS_RANGE_STEPS else _END_STOP
        return Answer()
