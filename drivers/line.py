"""One serial port with one owner: finding it, and exchanging bytes under a total deadline."""

import errno
import fcntl
import logging
import os
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import serial
from serial.tools import list_ports

from drivers.errors import Aid, DeviceError, DeviceSetting, DeviceSetupError, Remedy

Reply = TypeVar("Reply")
Parser = Callable[[bytes], Reply | None]
"""Returns None while the reply is incomplete, and raises `BadReply` if it can never be the right one."""

CHECK_LINE = "Check its power and its cable, and that nothing blocks it."
REPLY_S = 2.0
QUIET_S = 0.5
"""The wait for a reply that need not come."""
_PLUG_IN = ("Plug it in and switch it on. The ports are listed by ", Aid.DOCTOR, ".")
_LONGEST_REPLY = 1024
_POLL_S = 0.05
_LOST = (OSError, termios.error)
_logger = logging.getLogger(__name__)


class BadReply(Exception):
    """The device reported an error, or what came is not its protocol."""


class Silence(DeviceError):
    """No complete reply came in time."""


@dataclass(frozen=True)
class Address:
    """A USB serial number, which survives replugging, or else a device path."""

    serial_number: str = ""
    port: str = ""

    def find(self, device: str) -> str:
        if not self.serial_number:
            if self.port:
                return self.port
            remedy: Remedy = (
                "Plug it in, find it with ",
                Aid.DOCTOR,
                ", and set its ",
                DeviceSetting("serial_number"),
                ".",
            )
            raise DeviceSetupError(device, "The settings do not say which port it is on.", remedy)
        paths = [port.device for port in list_ports.comports() if port.serial_number == self.serial_number]
        if not paths:
            problem = f"No USB serial port has the serial number {self.serial_number}."
            raise DeviceError(device, problem, _PLUG_IN)
        if len(paths) > 1:
            problem = f"{' and '.join(paths)} share the serial number {self.serial_number}."
            remedy = "Clear `serial_number` and set `port` to its /dev/serial/by-path name."
            raise DeviceSetupError(device, problem, remedy)
        return paths[0]


class Line:
    def __init__(self, device: str, path: str, baud: int) -> None:
        self._device = device
        try:
            self._port = serial.Serial(path, baud, timeout=_POLL_S, write_timeout=REPLY_S, exclusive=True)
        except _LOST as error:
            raise _cannot_open(device, path, error) from None
        # pyserial's lock keeps out only those who ask for it too. On a pty this one would outlive a kill.
        if not os.path.realpath(path).startswith("/dev/pts/"):
            with suppress(*_LOST):
                fcntl.ioctl(self._port.fileno(), termios.TIOCEXCL)
        with suppress(ValueError, *_LOST):  # Otherwise an FTDI chip holds each reply back for 16 ms.
            self._port.set_low_latency_mode(True)

    def close(self) -> None:
        with suppress(*_LOST):
            fcntl.ioctl(self._port.fileno(), termios.TIOCNXCL)
        with suppress(*_LOST):
            self._port.close()

    def exchange(
        self, command: bytes, parse: Parser[Reply], within_s: float, given_up: Callable[[], bool]
    ) -> Reply:
        give_up_at_s = time.monotonic() + within_s
        received = b""
        with self._watching(command):
            self._port.reset_input_buffer()
            self._port.write(command)
            while not given_up():
                late = time.monotonic() > give_up_at_s
                received += self._port.read(max(self._port.in_waiting, 1))
                if (reply := parse(received)) is not None:
                    _logger.debug("%s: answered %r with %r", self._device, command, received)
                    return reply
                if len(received) > _LONGEST_REPLY:
                    raise BadReply("an endless stream of bytes")
                if late:
                    break
        heard = f"only {received[-40:]!r}" if received else "nothing"
        raise Silence(self._device, f"It answered {command!r} with {heard} in {within_s:g} s.", CHECK_LINE)

    @contextmanager
    def _watching(self, command: bytes) -> Iterator[None]:
        try:
            yield
        except BadReply as reply:
            raise DeviceError(self._device, f"It answered {command!r} with {reply}.", CHECK_LINE) from None
        except _LOST as error:
            self.close()  # While the old port is held, a replugged device gets another name.
            raise DeviceError(self._device, f"Its port was lost ({error}).", "Plug it in again.") from None


def _cannot_open(device: str, path: str, error: Exception) -> DeviceError:
    code = getattr(error, "errno", None)
    if code in (errno.EAGAIN, errno.EBUSY):
        return DeviceError(device, f"{path} is in use.", "Close the program that holds it.")
    if code == errno.EACCES:
        return DeviceError(device, f"You may not open {path}.", "Join the dialout group and log in again.")
    problem = f"{path} does not exist." if code == errno.ENOENT else f"{path} does not open ({error})."
    return DeviceError(device, problem, _PLUG_IN)
