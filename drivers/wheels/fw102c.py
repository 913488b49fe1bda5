"""Thorlabs FW102C and FW212C: text commands that are echoed, then answered up to a prompt."""

from contextlib import suppress
from functools import partial

from drivers.errors import DeviceError
from drivers.line import CHECK_LINE, QUIET_S, REPLY_S, BadReply, Silence
from drivers.protocols import PositionerInfo
from drivers.wheels.controller import Controller


def parse_reply(command: str, received: bytes) -> str | None:
    """The text between the command's echo and the prompt. Whatever precedes the echo is junk."""
    _, echo, rest = received.partition(command.encode() + b"\r")
    body, prompt, _ = rest.partition(b">")
    if not (echo and prompt):
        return None
    text = body.decode("ascii", "replace").strip("\r\n\0 ")
    if "Command error" in text or not (text.isascii() and text.isprintable()):
        raise BadReply(repr(text))
    return text


def parse_number(command: str, received: bytes) -> int | None:
    text = parse_reply(command, received)
    if text is not None and not text.isdigit():
        raise BadReply(repr(text))
    return None if text is None else int(text)


class Fw102c(Controller):
    baud = 115200
    _move_s = REPLY_S

    def greet(self) -> None:
        with suppress(Silence):  # A lone CR ends any half-sent command.
            self.exchange(b"\r", lambda received: b">" in received or None, QUIET_S)
        identity = self._ask("*idn?")
        if "FW102C" not in identity and "FW212C" not in identity:
            raise DeviceError(self.device, f"It calls itself {identity!r}, not an FW102C.", CHECK_LINE)

    def prepare(self, channel: str) -> PositionerInfo:
        self._ask("sensors=0")  # Their light would leak into the tent.
        count = self._number("pcount?")
        slot_s = 1.0 if self._number("speed?") else 2.0
        self._move_s = count * slot_s + REPLY_S  # Twice the time of half a turn.
        return PositionerInfo(
            f"Thorlabs {'FW212C' if count == 12 else 'FW102C'}", range(1, count + 1), slot_s
        )

    def go(self, channel: str, slot: int) -> None:
        self._ask(f"pos={slot}", self._move_s)

    def read_slot(self, channel: str) -> int:
        return self._number("pos?")

    def _ask(self, command: str, within_s: float = REPLY_S) -> str:
        return self.exchange(f"{command}\r".encode(), partial(parse_reply, command), within_s)

    def _number(self, query: str) -> int:
        return self.exchange(f"{query}\r".encode(), partial(parse_number, query))
