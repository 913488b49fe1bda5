"""One connection to a Nikon: the worker in the camera's own process."""

import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gphoto2 as gp

from drivers.camera import choices, focus
from drivers.camera.bodies import COMMON, DEVICE, MANUAL_MODE, RECORD_TO_MEMORY, Setting, body_of
from drivers.camera.link import CHECK_CABLE, Link, Refusal
from drivers.errors import DeviceError, DeviceSetupError

GET_OBJECT = 0x1009
OLDEST_IN_RAM = 0xFFFF0001
MOST_IN_RAM = 100
POLL_MS = 5
"""The library's own polling backs off to 200 ms, so short waits react faster."""
COMPLETION_GRACE_S = 2.0
SHUTTER, APERTURE, ISO = "shutterspeed2", "f-number", "iso"


class Session:
    _link: Link

    def connect(self, port: str, model: str) -> tuple[str, str]:
        """Return the model and serial number as the body states them."""
        self._link = link = Link(port, model)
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
        self._discard_announced()
        self._discard_unannounced()
        if link.read("d1a2") == "1":  # A session that was killed left it on.
            link.write("viewfinder", "0")
        # These two belong to the library. They read as if set even when they are not.
        link.write("capturetarget", "Internal RAM")
        link.write("autofocus", "Off")
        refused = self._force((MANUAL_MODE,))
        self._discard_announced()  # Until its events are read, the library holds the shutter read-only.
        refused += self._force(self._body.settings + COMMON)
        if refused:
            self._discard_announced()  # A dead link fails here, and is worth a retry.
            problem = "It refuses " + ", ".join(f"{item.name} = {item.value}" for item in refused) + "."
            steps = dict.fromkeys(item.by_hand for item in refused)
            raise DeviceSetupError(DEVICE, problem, f"On the camera, {'; '.join(steps)}.")
        return sorted(choices.numbers(link.choices(SHUTTER)).values())

    def apply(self, exposure_s: float, f_number: float, iso: int) -> tuple[float, float, float]:
        return (
            self._choose(SHUTTER, exposure_s, "shutter time"),
            self._choose(APERTURE, f_number, "f-number"),
            self._choose(ISO, iso, "ISO"),
        )

    def capture(self, wait_s: float) -> tuple[pickle.PickleBuffer, int]:
        """Release once. Return the RAW file and how many files of earlier releases were dropped first."""
        self.end_live_view()
        earlier = self._discard_announced()
        self._link.trigger()
        raws = self._collect(time.monotonic() + wait_s)
        # The memory is a queue: while one file is left in it, every release yields its predecessor's.
        surplus = len(raws) - 1 + self._discard_unannounced()
        if surplus:
            problem = f"One release gave {surplus + 1} files, so it is unclear which one is new."
            raise DeviceError(DEVICE, problem, "Set the release mode to S and keep off the shutter button.")
        self._sending = raws[0]  # The view does not keep its file alive.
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

    def focus_obstacle(self) -> str | None:
        """Get ready to drive the lens, or say why it cannot be driven."""
        if self._link.read("focusmode") == "Manual":
            return "The lens has no motor, or it or the camera is switched to manual focus."
        try:
            self._start_live_view()
        except Refusal as refusal:
            self._discard_announced()  # A dead link fails here, and is worth a retry.
            return f"The focus motor needs live view. {refusal.problem}"
        return None

    def home_focus(self, then_rest: bool) -> None:
        with self._live_view(then_rest):
            focus.home(self._link)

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
            self._discard_announced()  # A dead link lists nothing either.
            remedy = f"Choose one of {', '.join(listed)}." if listed else "Fit a lens that has a CPU."
            raise DeviceSetupError(DEVICE, f"It offers no {noun} of {wanted:g}.", remedy)
        if self._link.read(name) != text and (found := self._set(name, text)) != text:
            remedy = "Turn the mode dial to M, and lock the lens's aperture ring at its highest number."
            raise DeviceError(DEVICE, f"Its {noun} stays at {found} instead of {text}.", remedy)
        return listed[text]

    def _collect(self, give_up_at_s: float) -> list[Any]:
        """Fetch each file as it is announced, since the library keeps only the latest three."""
        raws: list[Any] = []
        complete = False
        while not (raws and complete) and time.monotonic() < give_up_at_s:
            kind, path = self._link.next_event(POLL_MS)
            complete |= kind == gp.GP_EVENT_CAPTURE_COMPLETE
            if kind == gp.GP_EVENT_FILE_ADDED:
                file = self._link.take_file(path)
                if not path.name.lower().endswith(".jpg"):
                    raws.append(file)
                    give_up_at_s = time.monotonic() + COMPLETION_GRACE_S
        if not raws:
            remedy = f"Set the release mode to S and Image quality to NEF (RAW). {CHECK_CABLE}"
            raise DeviceError(DEVICE, "The release gave no RAW file.", remedy)
        return raws

    def _discard_announced(self) -> int:
        files = 0
        while (event := self._link.next_event(0))[0] != gp.GP_EVENT_TIMEOUT:
            if event[0] == gp.GP_EVENT_FILE_ADDED:
                self._link.take_file(event[1])
                files += 1
        return files

    def _discard_unannounced(self) -> int:
        """A broken download leaves its frame in the body's memory, and no event tells of it again."""
        for files in range(MOST_IN_RAM):
            try:
                self._link.operate(GET_OBJECT, OLDEST_IN_RAM)
            except Refusal as refusal:
                if refusal.code != gp.GP_ERROR:
                    raise
                # "No such object" and a dead link share that code; reading events tells them apart.
                return files + self._discard_announced()
        raise DeviceError(DEVICE, "Its memory does not empty.", CHECK_CABLE)
