"""Optec IFW: text commands with no echo, and replies that end in LF and CR, in either order."""

import re
from functools import partial

from drivers.line import QUIET_S, REPLY_S, BadReply
from drivers.protocols import PositionerInfo
from drivers.wheels.controller import Controller

_MOVE_S = 30.0
_HELLO = b"!"
_END = rb"(?:\n\r|\r\n)"
_NAME_LENGTH = 8
_ERRORS = {
    "1": "homing took too many steps",
    "2": "a bad SBIG pulse",
    "3": "the wheel's ID is unreadable",
    "4": "the wheel is stuck",
    "5": "no such slot",
    "6": "the wheel is slipping",
    "7": "no such slot",
    "8": "no 12 V supply",
}


def parse_reply(expected: str, received: bytes) -> str | None:
    """The first line, which must match the regular expression `expected`.

    A wheel that was busy answers every greeting late, so those answers are passed over.
    """
    *lines, _ = re.split(_END, received)
    text = next((line.decode("latin-1") for line in lines if line not in (b"", _HELLO)), None)
    if text is None:
        return None
    if text.startswith("ER="):
        raise BadReply(f"{text!r}: {_ERRORS.get(text[3:], 'an unknown error')}")
    if not re.fullmatch(expected, text):
        raise BadReply(repr(text))
    return text


class Ifw(Controller):
    baud = 19200

    def greet(self) -> None:
        self.exchange(b"WSMODE\n\r", lambda received: re.search(_HELLO + _END, received))

    def prepare(self, channel: str) -> PositionerInfo:
        # It counts slots from home, so after a slip or a stall only homing makes its count true again.
        self._ask("WHOME", "[A-K]", _MOVE_S)
        names = self._ask("WREAD", f"(?s)(.{{{_NAME_LENGTH}}}){{5,9}}")
        return PositionerInfo("Optec IFW", range(1, len(names) // _NAME_LENGTH + 1), 2.0)

    def go(self, channel: str, slot: int) -> None:
        self._ask(f"WGOTO{slot}", r"\*", _MOVE_S)

    def read_slot(self, channel: str) -> int:
        return int(self._ask("WFILTR", "[1-9]"))

    def part(self) -> None:
        self._ask("WEXITS", "END", QUIET_S)

    def _ask(self, command: str, expected: str, within_s: float = REPLY_S) -> str:
        return self.exchange(f"{command}\n\r".encode(), partial(parse_reply, expected), within_s)
