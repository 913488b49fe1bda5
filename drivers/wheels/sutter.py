"""Sutter Lambda 10-2, 10-3 and 10-B: one byte a command, echoed at once, then CR when it is done.

One controller drives wheels A and B. Their CRs look alike, so the wheels take turns.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path

from serial.tools import list_ports

from drivers.errors import DeviceSetting, DeviceSetupError
from drivers.line import CHECK_LINE, QUIET_S, REPLY_S, BadReply, Parser, Reply, Silence
from drivers.protocols import PositionerInfo
from drivers.wheels.controller import Controller

USB_ID = (0x1342, 0x1003)
_USB_BAUD = 128000
_STATUS, _ONLINE, _LOCAL, _WHEEL_C, _IDENTIFY = 204, 238, 239, 252, 253
_WHEEL_BIT = {"A": 0, "B": 128}
_SLOTS = range(10)
_SPEED = 3
"""Slow enough for a wheel that is unevenly loaded with glass."""
_SPEED_BIT = 16
_CR = b"\r"


def parse_done(command: int, received: bytes) -> bool | None:
    """A 10-2 sometimes echoes only the slot, or nothing. Stray bytes may lie between the echo and the CR.

    Another move's echo means that the answers lag behind the commands, so that this CR is not ours.
    """
    for byte in received:
        if byte in (command, command & 15, _CR[0]):
            return _CR in received or None
        if byte and byte & 15 in _SLOTS:
            raise BadReply(repr(received))
    return None


def parse_echo(command: int, received: bytes) -> bool | None:
    return command in received or None


def parse_identity(received: bytes) -> str | None:
    _, echo, rest = received.partition(bytes([_IDENTIFY]))
    text, end, _ = rest.partition(_CR)
    return text.decode("ascii", "replace") if echo and end else None


def parse_status(received: bytes) -> dict[str, int] | None:
    """Each wheel's slot."""
    if received[:1] not in (b"", bytes([_STATUS])) or received[3:4] not in (b"", bytes([_WHEEL_C])):
        raise BadReply(repr(received))
    if _CR not in received[5:]:
        return None
    return {"A": received[1] & 15, "B": received[2] & 15}


class Sutter(Controller):
    baud = 9600
    _identity = ""
    _previous: int | None = None
    _moves: dict[str, int]
    """The latest command to each wheel."""

    def baud_of(self, path: str) -> int:
        real_path = str(Path(path).resolve())
        on_usb = any(p.device == real_path and (p.vid, p.pid) == USB_ID for p in list_ports.comports())
        return _USB_BAUD if on_usb else self.baud

    def greet(self) -> None:
        """Any one command may go unanswered: it may be unknown, or repeat the last one or the mode."""
        self._identity, self._moves, answered = "", {}, False
        for mode in (_LOCAL, _ONLINE):
            with suppress(Silence):
                answered = self._send(mode, partial(parse_echo, mode), QUIET_S)
        with suppress(Silence):
            self._identity = self._send(_IDENTIFY, parse_identity)
            answered = True
        if not answered:
            raise Silence(self.device, "It does not answer as a Sutter Lambda does.", CHECK_LINE)

    def prepare(self, channel: str) -> PositionerInfo:
        if f"W{channel}-NC" in self._identity or (channel == "B" and self._has_one_wheel):
            remedy = (
                "Plug the wheel in while the controller is off, or correct its ",
                DeviceSetting("channel"),
                ".",
            )
            raise DeviceSetupError(self.device, f"It has no wheel {channel}.", remedy)
        return PositionerInfo(f"Sutter Lambda {self._identity[:4] or '10-2'}, wheel {channel}", _SLOTS, 0.05)

    @property
    def _has_one_wheel(self) -> bool:
        """A 10-B that names no wheel B might turn its only wheel instead."""
        return self._identity.startswith("10-B") and "WB" not in self._identity

    def go(self, channel: str, slot: int) -> None:
        self._move(channel, _WHEEL_BIT[channel] + _SPEED_BIT * _SPEED + slot)

    def detour(self, channel: str, slot: int) -> None:
        with suppress(Silence):
            self.go(channel, slot)

    def read_slot(self, channel: str) -> int | None:
        """A 10-2 cannot tell. Repeating its move at another speed mends one that was lost or undone."""
        with self.lock:
            if not self._identity.startswith("10-3"):
                if channel in self._moves:
                    self._move(channel, self._moves[channel] ^ _SPEED_BIT)
                return None
            if self._previous == _STATUS:  # A repeated command may get no reply.
                self._send(_IDENTIFY, parse_identity)
            return self._send(_STATUS, parse_status)[channel]

    def part(self) -> None:
        self._send(_LOCAL, partial(parse_done, _LOCAL), QUIET_S)

    def _move(self, channel: str, command: int) -> None:
        self._moves[channel] = command
        self._send(command, partial(parse_done, command))

    def _send(self, command: int, parse: Parser[Reply], within_s: float = REPLY_S) -> Reply:
        self._previous = command
        return self.exchange(bytes([command]), parse, within_s)
