"""libgphoto2's calls, with errors that say what went wrong. Imported only by the camera's own process."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import gphoto2 as gp

from drivers.camera.description import DEVICE
from drivers.camera.makers import maker_named_in
from drivers.errors import Aid, DeviceError, DeviceSetting, DeviceSetupError, Remedy

CHECK_CABLE = "Check the USB cable and the power, then switch the camera off and on."
NOT_FOUND = "Plug it in, switch it on and set its USB menu to MTP/PTP, or on a Sony to PC Remote."
TAKEN = (
    "Close other programs that use it and run `gio mount -s gphoto2`. Check the permissions with ",
    Aid.DOCTOR,
    ", whose udev rules keep the desktop away for good.",
)
PATIENCE_S = 3.0
BUSY_PAUSE_S = 0.05
_DEVICE_BUSY = "0x2019"
Result = TypeVar("Result")
_logger = logging.getLogger(__name__)


class Refusal(DeviceError):
    """libgphoto2 returned an error. Its code is vague, so `problem` carries the library's own words."""

    def __init__(self, device: str, problem: str, remedy: Remedy, code: int = 0) -> None:
        super().__init__(device, problem, remedy)
        self.code = code


@dataclass(frozen=True)
class Widget:
    name: str
    value: str
    choices: list[str]
    readonly: bool


def patiently(attempt: Callable[[], Result]) -> Result:
    """Try again for as long as the body is busy, within reason."""
    give_up_at_s = time.monotonic() + PATIENCE_S
    while True:
        try:
            return attempt()
        except Refusal as refusal:
            if refusal.code != gp.GP_ERROR_CAMERA_BUSY or time.monotonic() > give_up_at_s:
                raise
        time.sleep(BUSY_PAUSE_S)


class Link:
    def __init__(self, port: str, model: str) -> None:
        """Without a `model`, the camera is found on USB, on `port` if that is given."""
        # The library keeps settings in a file shared with other programs; ours stay in memory.
        os.environ.update(HOME=os.devnull, XDG_CONFIG_HOME=os.devnull)
        self._messages: list[str] = []
        self._context = gp.Context()
        self._callback = self._context.set_error_func(self._note, None)
        self._camera = gp.Camera()
        if not model:
            model, port = _the_camera(port)
        models, ports = gp.CameraAbilitiesList(), gp.PortInfoList()
        models.load()
        ports.load()
        self._camera.set_abilities(models[models.lookup_model(model)])
        self._camera.set_port_info(ports[ports.lookup_path(port)])
        self._call("connect", self._camera.init)

    def close(self) -> None:
        with suppress(Refusal):
            self._call("disconnect", self._camera.exit)

    def widget(self, name: str) -> Widget | None:
        """None where the body has no such setting."""
        raw = self._widget(name)
        if raw is None:
            return None
        value, is_menu = raw.get_value(), raw.get_type() in (gp.GP_WIDGET_RADIO, gp.GP_WIDGET_MENU)
        text = f"{value:g}" if isinstance(value, float) else str(value)
        return Widget(name, text, list(raw.get_choices()) if is_menu else [], bool(raw.get_readonly()))

    def read(self, name: str) -> str | None:
        widget = self.widget(name)
        return widget.value if widget else None

    def choices(self, name: str) -> list[str]:
        widget = self.widget(name)
        return widget.choices if widget else []

    def write(self, name: str, value: str) -> None:
        patiently(lambda: self.write_once(name, value))

    def write_once(self, name: str, value: str) -> None:
        widget, action = self._widget(name), f"set {name} to {value}"
        if widget is None:  # Or the link is dead, which reads the same.
            raise Refusal(DEVICE, f"It has no setting {name}.", CHECK_CABLE, gp.GP_ERROR_BAD_PARAMETERS)
        kind = {gp.GP_WIDGET_RANGE: float, gp.GP_WIDGET_TOGGLE: int}.get(widget.get_type(), str)
        widget.set_value(kind(value))
        try:
            self._call(action, self._camera.set_single_config, name, widget)
        except Refusal:
            self._raise_if_busy(action)
            raise
        self._raise_if_busy(action)

    def _raise_if_busy(self, action: str) -> None:
        """A write that meets a busy body returns "not found", or success. Only a message has the PTP code."""
        if any(_DEVICE_BUSY in message for message in self._messages):
            problem = f"Could not {action}: it stays busy."
            raise Refusal(
                DEVICE, problem, "Close its menus, or switch it off and on.", gp.GP_ERROR_CAMERA_BUSY
            )

    def operate(self, *words: int) -> None:
        """Send a bare PTP operation with its parameters. Data that comes back is dropped."""
        self.write("opcode", ",".join(map(hex, words)))

    def trigger(self) -> None:
        self._call("release the shutter", self._camera.trigger_capture)

    def next_event(self, timeout_ms: int) -> tuple[int, Any]:
        event: tuple[int, Any] = self._call("fetch a frame", self._camera.wait_for_event, timeout_ms)
        return event

    def take_file(self, path: Any) -> Any:
        """The announced file, which the library then forgets. Views of its data die with it."""
        normal = gp.GP_FILE_TYPE_NORMAL
        file = self._call("fetch a frame", self._camera.file_get, path.folder, path.name, normal, None)
        if path.folder == "/":  # Anything else is on the owner's card.
            self._call("free a frame", self._camera.file_delete, path.folder, path.name)
        return file

    def preview(self) -> bytes:
        file = self._call("show live view", self._camera.capture_preview, None)
        return bytes(file.get_data_and_size())

    def _widget(self, name: str) -> Any:
        try:
            return patiently(lambda: self._call(f"read {name}", self._camera.get_single_config, name))
        except Refusal as refusal:
            if refusal.code != gp.GP_ERROR_BAD_PARAMETERS:
                raise
            return None

    def _note(self, context: object, text: bytes | str, data: None) -> None:
        self._messages.append(os.fsdecode(text).strip())
        _logger.info("libgphoto2 says: %s", self._messages[-1])

    def _call(self, action: str, function: Callable[..., Any], *arguments: object) -> Any:
        self._messages.clear()
        try:
            return function(*arguments, self._context)
        except gp.GPhoto2Error as error:
            reason = (" ".join(self._messages) or error.string).rstrip(".")
            _logger.debug("could not %s: %s (%d)", action, reason, error.code)
            remedy = TAKEN if error.code == gp.GP_ERROR_IO_USB_CLAIM else CHECK_CABLE
            raise Refusal(DEVICE, f"Could not {action}: {reason}.", remedy, error.code) from None


def _the_camera(port: str) -> tuple[str, str]:
    found = [(model, place) for model, place in gp.Camera.autodetect() if place.startswith(port or "usb:")]
    # A phone on charge is a PTP camera too.
    found = [camera for camera in found if maker_named_in(camera[0])] or found
    if not found:
        raise DeviceError(DEVICE, f"None was found on {port or 'USB'}.", NOT_FOUND)
    if len(found) > 1:
        listed = ", ".join(f"{model} on {place}" for model, place in found)
        remedy = ("Unplug all but one, or set ", DeviceSetting("camera.port"), ".")
        raise DeviceSetupError(DEVICE, f"Several cameras are plugged in: {listed}.", remedy)
    return found[0]
