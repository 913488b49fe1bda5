"""One connection to a body: the worker in the camera's own process."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from drivers.camera import choices, focus, preparation
from drivers.camera.controls import Controls
from drivers.camera.description import DEVICE, Maker, Need
from drivers.camera.inbox import Inbox
from drivers.camera.link import Link, patiently
from drivers.camera.makers import MAKERS, maker_named_in
from drivers.errors import Aid, DeviceError, DeviceSetupError
from drivers.protocols import Caution

LONGEST_EXPOSURE_S = 30.0
_BYTES_PER_PIXEL = 2.13
"""Uncompressed samples, and the previews beside them."""


class Tether:
    _link: Link
    _maker: Maker

    def connect(self, port: str, model: str) -> tuple[Maker, str, str]:
        """Return the maker, and the model and serial number as the body states them."""
        self._link = link = Link(port, model)
        self._in_live_view = False
        manufacturer, model = link.read("manufacturer") or "", link.read("cameramodel") or ""
        maker = maker_named_in(manufacturer)
        if maker is None:
            problem = f"The {manufacturer} {model} is by none of {', '.join(known.name for known in MAKERS)}."
            raise DeviceSetupError(
                DEVICE, problem, ("Use one of theirs, or shoot by hand and use ", Aid.IMPORT, ".")
            )
        self._maker = maker
        self._inbox = Inbox(link, maker.habits)
        self._controls = Controls(link, self._inbox.discard_announced)
        return maker, model.removeprefix(maker.name).strip(), (link.read("serialnumber") or "").lstrip("0")

    def close(self) -> None:
        with suppress(DeviceError, AttributeError):  # It may be of no known maker.
            self.end_live_view()
            for name, value in self._maker.on_closing:
                self._link.write_once(name, value)
        self._link.close()

    def prepare(self) -> tuple[tuple[float, ...], int, tuple[Caution, ...]]:
        """Empty the body's memory and force every setting.

        Return the shutter times, the largest file's size, and what is left to the operator.
        """
        maker, controls = self._maker, self._controls
        self._inbox.empty()
        if maker.live_view and self._link.read(maker.live_view.state) == "1":  # A killed session left it on.
            controls.offer(maker.live_view.switch, "0")
        for name, value in maker.on_opening:
            controls.offer(name, value)
        listed = self._link.choices(maker.button) if maker.button else []
        self._presses = next((steps for steps in maker.presses if set(steps) <= set(listed)), ())
        rules = [maker.manual_mode, *maker.rules]
        if maker.manual_focus:
            rules.append(replace(maker.manual_focus, need=Need.SOFT) if self._presses else maker.manual_focus)
        outcomes = {rule: controls.force(rule) for rule in rules}
        times_s = {
            time_s for time_s in controls.listed(maker.dials[0]).values() if time_s <= LONGEST_EXPOSURE_S
        }
        self._require_link()
        preparation.require_usable(maker, outcomes)
        if len(times_s) < 2:
            remedy = "Turn the mode dial to M, and switch from video to photographs."
            raise DeviceSetupError(DEVICE, "It lists no shutter times to choose from.", remedy)
        pixels = max(
            map(choices.magnitude, self._link.choices(maker.sizes) if maker.sizes else []), default=0
        )
        frame_bytes = round(pixels * _BYTES_PER_PIXEL) or maker.frame_bytes
        return tuple(sorted(times_s)), frame_bytes, tuple(preparation.cautions(maker, outcomes))

    def apply(self, *wanted: float) -> list[float]:
        """Shutter time, f-number and ISO. Return them as they read back."""
        try:
            return [self._controls.choose(*pair) for pair in zip(self._maker.dials, wanted, strict=True)]
        except DeviceSetupError as error:
            mode = self._maker.manual_mode
            if self._controls.holds(mode):
                raise
            raise DeviceError(DEVICE, error.problem, preparation.by_hand([mode])) from None

    def capture(self, exposure_s: float, wait_s: float) -> tuple[pickle.PickleBuffer, str, int]:
        """Release once. Return the RAW file, its suffix, and how many files of other releases were dropped."""
        self.end_live_view()
        self._sending = arrival = self._inbox.release(
            self._press, exposure_s, wait_s
        )  # Keeps the view alive.
        dropped, self._inbox.discarded = self._inbox.discarded, 0
        view = memoryview(arrival.file.get_data_and_size()).toreadonly()
        return pickle.PickleBuffer(view), arrival.suffix, dropped

    def _press(self) -> None:
        """Never by a way that would focus. A lens's switch can be moved at any time."""
        rule = self._maker.manual_focus
        if rule is None or self._controls.holds(rule):
            return self._link.trigger()
        if not self._presses:
            raise DeviceError(DEVICE, "It has left manual focus.", preparation.by_hand([rule]))
        press, *let_go = self._presses
        try:
            self._link.write_once(self._maker.button, press)
        finally:
            for step in let_go:
                self._controls.offer(self._maker.button, step)

    def preview(self) -> bytes:
        self._start_live_view()
        return patiently(self._link.preview)

    def _start_live_view(self) -> None:
        view = self._maker.live_view
        if view is None or (self._in_live_view and self._link.read(view.state) != "0"):  # It ends when hot.
            return
        for rule in view.rules:
            self._controls.force(rule)
        self._link.write(view.switch, "1")
        self._in_live_view = True

    def end_live_view(self) -> None:
        if self._in_live_view and self._maker.live_view:
            self._link.write(self._maker.live_view.switch, "0")
            self._in_live_view = False

    def home_focus(self, then_rest: bool) -> str | None:
        """Drive the lens into its near stop, or say why it cannot be driven."""
        if self._link.read("focusmode") == "Manual":
            return "The lens has no motor, or it or the camera is switched to manual focus."
        try:
            self._start_live_view()
        except DeviceError as error:
            self._require_link()
            return f"The focus motor needs live view. {error.problem}"
        try:
            with self._live_view(then_rest):
                focus.home(self._link)
        except DeviceSetupError as error:
            return error.problem
        return None

    def move_focus(self, steps: int, then_rest: bool) -> None:
        with self._live_view(then_rest):
            focus.move(self._link, steps)

    def power(self) -> tuple[int | None, bool | None]:
        battery, mains = self._link.read("batterylevel") or "", self._link.read("acpower")
        percent = "10" if battery == "Low" else battery.removesuffix("%")
        return int(percent) if percent.isdigit() else None, None if mains is None else mains == "On"

    @contextmanager
    def _live_view(self, then_rest: bool) -> Iterator[None]:
        self._start_live_view()
        try:
            yield
        finally:
            if then_rest:
                self.end_live_view()

    def _require_link(self) -> None:
        """A dead link looks like a body that lacks or refuses things, but is worth a retry. It fails here."""
        self._inbox.discard_announced()
