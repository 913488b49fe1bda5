"""One connection to a Nikon: the worker in the camera's own process."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import gphoto2 as gp

from drivers.camera import choices, focus
from drivers.camera.bodies import COMMON, DEVICE, MANUAL_MODE, RECORD_TO_MEMORY, Setting, body_of
from drivers.camera.inbox import Inbox
from drivers.camera.link import Link, Refusal
from drivers.errors import DeviceError, DeviceSetupError

SHUTTER, APERTURE, ISO = "shutterspeed2", "f-number", "iso"


class Session:
    _link: Link

    def connect(self, port: str, model: str) -> tuple[str, str]:
        """Return the model and serial number as the body states them."""
        self._link = link = Link(port, model)
        self._inbox = Inbox(link)
        self._in_live_view = False
        maker, model = link.read("manufacturer") or "", link.read("cameramodel") or ""
        if "nikon" not in maker.lower():
            remedy = "Use a Nikon, or shoot by hand and run `station import`."
            raise DeviceSetupError(DEVICE, f"The {maker} {model} is not a Nikon.", remedy)
        self._body = body_of(model)
        return model, (link.read("serialnumber") or "").lstrip("0")

    def close(self) -> None:
        with suppress(DeviceError):
            self.end_live_view()
            self._link.write_once("recordingmedia", "Card")  # Or a photograph taken by hand would be lost.
        self._link.close()

    def prepare(self) -> list[float]:
        """Empty the body's memory and force every setting. Return the shutter times."""
        link = self._link
        self._inbox.empty()
        if link.read("d1a2") == "1":  # A session that was killed left it on.
            link.write("viewfinder", "0")
        # These two belong to the library. They read as if set even when they are not.
        link.write("capturetarget", "Internal RAM")
        link.write("autofocus", "Off")
        refused = self._force((MANUAL_MODE,))
        self._inbox.discard_announced()  # Until its events are read, the library holds the shutter read-only.
        refused += self._force(self._body.settings + COMMON)
        shutter_choices_s = sorted(choices.numbers(link.choices(SHUTTER)).values())
        self._require_link()
        if refused:
            problem = "It refuses " + ", ".join(f"{item.name} = {item.value}" for item in refused) + "."
            steps = dict.fromkeys(item.by_hand for item in refused)
            raise DeviceSetupError(DEVICE, problem, f"On the camera, {'; '.join(steps)}.")
        if not shutter_choices_s:
            raise DeviceSetupError(DEVICE, "It lists no shutter times.", "Use one of the supported bodies.")
        return shutter_choices_s

    def apply(self, exposure_s: float, f_number: float, iso: int) -> tuple[float, float, float]:
        return (
            self._choose(SHUTTER, exposure_s, "shutter time"),
            self._choose(APERTURE, f_number, "f-number"),
            self._choose(ISO, iso, "ISO"),
        )

    def capture(self, wait_s: float) -> tuple[pickle.PickleBuffer, int]:
        """Release once. Return the RAW file and how many files of earlier releases were dropped first."""
        self.end_live_view()
        earlier = self._inbox.discard_announced()
        self._sending = self._inbox.release(wait_s)  # The view does not keep its file alive.
        return pickle.PickleBuffer(memoryview(self._sending.get_data_and_size()).toreadonly()), earlier

    def preview(self) -> bytes:
        self._start_live_view()
        return self._link.preview()

    def _start_live_view(self) -> None:
        if self._in_live_view and self._link.read("d1a2") != "0":  # The body leaves it when hot.
            return
        self._force((RECORD_TO_MEMORY, *self._body.live_view))
        self._link.write("viewfinder", "1")
        self._in_live_view = True

    def end_live_view(self) -> None:
        if self._in_live_view:
            self._link.write("viewfinder", "0")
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
        percent = battery.removesuffix("%")
        return int(percent) if percent.isdigit() else None, None if mains is None else mains == "On"

    @contextmanager
    def _live_view(self, then_rest: bool) -> Iterator[None]:
        self._start_live_view()
        try:
            yield
        finally:
            if then_rest:
                self.end_live_view()

    def _force(self, settings: tuple[Setting, ...]) -> list[Setting]:
        """Return those that do not read back as wanted."""
        refused = []
        for setting in settings:
            found = self._link.read(setting.name)
            if found == setting.value or (found is None and not setting.required):
                continue
            if found is None or self._set(setting.name, setting.value) != setting.value:
                refused.append(setting)
        return refused

    def _set(self, name: str, value: str) -> str | None:
        try:
            self._link.write(name, value)
        except Refusal as refusal:
            if refusal.code not in (gp.GP_ERROR_BAD_PARAMETERS, gp.GP_ERROR_NOT_SUPPORTED):
                raise
        return self._link.read(name)

    def _choose(self, name: str, wanted: float, noun: str) -> float:
        """Send a listed choice's exact text: the library turns `2.5` into 2 s without a word."""
        listed = choices.numbers(self._link.choices(name))
        text = choices.nearest(listed, wanted)
        if text is None:
            self._require_link()
            remedy = f"Choose one of {', '.join(listed)}." if listed else "Fit a lens that has a CPU."
            raise DeviceSetupError(DEVICE, f"It offers no {noun} of {wanted:g}.", remedy)
        if self._link.read(name) != text and (found := self._set(name, text)) != text:
            remedy = "Turn the mode dial to M, and lock the lens's aperture ring at its highest number."
            raise DeviceError(DEVICE, f"Its {noun} stays at {found} instead of {text}.", remedy)
        return listed[text]

    def _require_link(self) -> None:
        """A dead link looks like a body that lacks or refuses things, but is worth a retry. It fails here."""
        self._inbox.discard_announced()
