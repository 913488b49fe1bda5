"""The camera driver. libgphoto2 runs in a child process, since nothing else bounds its calls."""

import time
from collections import defaultdict
from typing import Any

from drivers.camera.description import DEVICE, Maker
from drivers.camera.freshness import Freshness
from drivers.camera.hand_focus import HandFocus
from drivers.camera.tags import Tags, read_tags
from drivers.child import Child
from drivers.errors import DeviceError
from drivers.protocols import Ask, CameraInfo, Exposure, Power, RawFile

WORKER = "drivers.camera.tether:Tether"
_REMEDY = "Switch the camera off and on, and check its USB cable and its power."
_START_S = 20.0
_CLOSE_S = 3.0
_FOCUS_S = 30.0
_SETTING_S = 20.0
"""Older Sonys reach a value one step at a time."""
_LONGEST_EXPOSURE_S = 30.0
_LINGERING_S = 12.0
"""For a warm-up and for waiting out two releases, where the trigger does not wait."""
_FRAME_S = 2.0


class GphotoCamera:
    def __init__(
        self,
        ask: Ask,
        *,
        port: str = "",
        model: str = "",
        hand_focus: bool = False,
        timeout_s: float = 30.0,
        pause_s: float = 0.0,
        frame_bytes: int | None = None,
    ) -> None:
        """`model` is libgphoto2's name, needed only off USB. `timeout_s` comes on top of the exposure.

        `frame_bytes` replaces the body's typical file size.
        """
        self.child = Child(DEVICE, WORKER, _REMEDY)
        self._maker: Maker | None = None
        self._address = (port, model)
        self._hand = HandFocus(ask)
        self._always_by_hand = self._by_hand = hand_focus
        self._timeout_s = timeout_s
        self._pause_s = pause_s
        self._frame_bytes = frame_bytes
        self._histories: defaultdict[str, Freshness] = defaultdict(Freshness)
        self._freshness = Freshness()
        self._requested: Exposure | None = None
        self._exposure: Exposure | None = None
        self._previewing = False
        self._rested_at_s = self._exposed_at_s = 0.0

    def open(self) -> CameraInfo:
        """A body that refuses a setting stays connected until `close`, so that `power` still answers."""
        self.close()
        self.child.start()
        self._maker, model, serial = self._call("connect", *self._address, extra_s=_START_S)
        self._freshness = self._histories[serial]
        self._freshness.allow_gap()
        _sleep_until(self._exposed_at_s)  # So that a release that was cut off is discarded with the rest.
        shutter_choices_s, frame_bytes, cautions = self._call("prepare", extra_s=_START_S + _SETTING_S)
        name = f"{self._connected_maker().name} {model}"
        return CameraInfo(
            name, serial, shutter_choices_s, self._frame_bytes or frame_bytes, _FRAME_S, cautions
        )

    def close(self) -> None:
        self.child.stop(_CLOSE_S)
        self._requested = self._exposure = None
        self._previewing = False

    def apply(self, exposure: Exposure) -> Exposure:
        if exposure != self._requested or self._exposure is None:
            self._exposure = None
            exposure_s, f_number, iso = self._call(
                "apply", exposure.exposure_s, exposure.f_number, exposure.iso, extra_s=_SETTING_S
            )
            self._requested, self._exposure = exposure, Exposure(exposure_s, f_number, round(iso))
        return self._exposure

    def capture(self) -> RawFile:
        maker = self._connected_maker()
        _sleep_until(self._rested_at_s)
        self._previewing = False
        known_s = self._exposure.exposure_s if self._exposure else 0.0
        longest_s = known_s or _LONGEST_EXPOSURE_S
        self._exposed_at_s = time.monotonic() + known_s
        # Waiting for the file usually ends before the deadline does, and can name a better remedy.
        wait_s, extra_s = self._timeout_s / 2 + longest_s, longest_s
        if not maker.habits.waits_for_exposure:
            wait_s, extra_s = wait_s + maker.habits.readout_s, 2 * longest_s + _LINGERING_S
        data, suffix, dropped = self._call("capture", known_s, wait_s, extra_s=extra_s)
        self._rested_at_s, self._exposed_at_s = time.monotonic() + self._pause_s, 0.0
        tags = read_tags(data) if maker.counts_releases else Tags(suffix, None)
        if dropped:
            self._freshness.allow_gap()
        self._freshness.check(data, tags.shutter_count)
        return RawFile(data, tags.suffix, tags.shutter_count)

    def preview(self) -> bytes:
        self._previewing = True
        self._freshness.allow_gap()  # Some bodies count live view as a release.
        return bytes(self._call("preview"))

    def end_preview(self) -> None:
        self._previewing = False
        self._call("end_live_view")

    def home_focus(self) -> None:
        """Settles whether the motor or a hand moves the lens, so that a bracket does not mix them."""
        if self._always_by_hand:
            obstacle = ""
        elif self._connected_maker().repeats_focus:
            obstacle = self._drive("home_focus")
        else:
            obstacle = "This camera's focus drive cannot return to a position, so use the lens at MF."
        self._by_hand = obstacle is not None
        if self._by_hand:
            self._hand.home(obstacle)

    def move_focus(self, steps: int) -> None:
        if steps and (self._by_hand or not self._connected_maker().repeats_focus):
            self._hand.move(steps)
        elif steps:
            self._drive("move_focus", steps)

    def power(self) -> Power:
        return Power(*self._call("power"))

    def _connected_maker(self) -> Maker:
        if self._maker is None:
            raise DeviceError(DEVICE, "It is not connected.", _REMEDY)
        return self._maker

    def _drive(self, method: str, *arguments: int) -> Any:
        self._freshness.allow_gap()
        self._requested = None  # A macro lens's apertures change with its focus.
        return self._call(method, *arguments, not self._previewing, extra_s=_FOCUS_S)

    def _call(self, method: str, *arguments: object, extra_s: float = 0.0) -> Any:
        return self.child.call(method, *arguments, deadline_s=self._timeout_s + extra_s)


def _sleep_until(moment_s: float) -> None:
    time.sleep(max(moment_s - time.monotonic(), 0))
