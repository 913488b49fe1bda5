"""Filter wheel controllers."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from drivers.sim.wire.port import Port
from drivers.sim.wire.stage import Stage


class Firmware(Port):
    slot_count = 6
    command: re.Pattern[bytes]
    """Matches one command, as its first group, at the start of what has come."""

    def __init__(self, stage: Stage, wheels: Sequence[str], link: Path) -> None:
        self._wheels = wheels
        super().__init__(stage, link)

    def _split(self, heard: bytes) -> tuple[bytes, bytes] | None:
        match = self.command.match(heard)
        return (match[1], heard[match.end() :]) if match else None

    def _slot(self, wheel: int = 0) -> int:
        return int(self._stage.rig.position(self._wheels[wheel])) if wheel < len(self._wheels) else 0

    def _turn(self, slot: int, wheel: int = 0) -> None:
        """The light changes only on arrival."""
        ahead = (slot - self._slot(wheel)) % self.slot_count
        if not ahead:
            return
        self._risk_the_cable()
        if self._stage.strikes("false acknowledgement"):
            return
        time.sleep(min(ahead, self.slot_count - ahead) * self._stage.timings.slot_s)
        self._stage.rig.move(**{self._wheels[wheel]: slot})


class Fw102c(Firmware):
    command = re.compile(rb"([^\r]*)\r")

    def __init__(self, stage: Stage, wheels: Sequence[str], link: Path) -> None:
        self._settings = {b"pcount": b"6", b"speed": b"1", b"sensors": b"1", b"trig": b"0"}
        self._noise = b"\0\0"  # The first exchange after power-up is spoilt.
        super().__init__(stage, wheels, link)

    def _obey(self, command: bytes) -> None:
        self._say(self._noise + command + b"\r")
        self._noise = b""
        self._say(self._result(command) + b"> ")

    def _result(self, command: bytes) -> bytes:
        name, _, value = command.partition(b"=")
        if command == b"*idn?":
            return b"THORLABS FW102C/FW212C Filter Wheel version 1.07\r"
        if command == b"pos?":
            return b"%d\r" % self._slot()
        if command.endswith(b"?") and command[:-1] in self._settings:
            return self._settings[command[:-1]] + b"\r"
        if name == b"pos" and value.isdigit() and 1 <= int(value) <= self.slot_count:
            self._turn(int(value))
        elif name in self._settings and value in (b"0", b"1"):
            self._settings[name] = value
        else:
            known = name == b"pos" or name in self._settings
            return b"Command error %s\n" % (b"CMD_ARG_INVALID" if known else b"CMD_NOT_DEFINED")
        return b""


class Ifw(Firmware):
    """Only the first two letters of a command count, and its terminator is optional."""

    command = re.compile(rb"[^W]*(W[^\r\n]{5}|W[^\r\n]{0,4}(?=[\r\n]))")
    _serial_mode = False

    def _obey(self, command: bytes) -> None:
        verb = command[:2]
        if not self._serial_mode and verb != b"WS":
            return
        self._serial_mode = verb != b"WE"
        if verb == b"WH":
            self._turn(1)
        replies = {b"WS": b"!", b"WH": b"A", b"WI": b"A", b"WV": b"V= 2.04", b"WE": b"END"}
        replies[b"WR"] = b"".join(b"FILTER%d " % slot for slot in range(1, self.slot_count + 1))
        replies[b"WF"] = b"%d" % self._slot()
        if verb == b"WG":
            slot = command[-1] - ord("0")
            replies[verb] = b"*" if 1 <= slot <= self.slot_count else b"ER=5"
            if replies[verb] == b"*":
                self._turn(slot)
        if verb in replies:
            self._say(replies[verb] + b"\n\r")


class Lambda2(Firmware):
    """A Sutter Lambda 10-2, which neither names itself nor tells where its wheels are."""

    slot_count = 10
    command = re.compile(rb"(.)", re.DOTALL)
    _previous = b""

    def _obey(self, command: bytes) -> None:
        repeated, self._previous = command == self._previous, command
        if repeated:
            return
        self._say(command)
        if command[0] & 15 < self.slot_count:
            self._turn(command[0] & 15, wheel=command[0] >> 7)
        self._say(self._report(command[0]) + b"\r")

    def _report(self, command: int) -> bytes:
        return b""


class Lambda3(Lambda2):
    def _report(self, command: int) -> bytes:
        if command == 204:
            return bytes([48 + self._slot(0), 176 + self._slot(1), 252, 0, 172, 188, 220, 1, 220, 2])
        return b"10-3WA-25WB-25WC-NCSA-VSSB-VS" if command == 253 else b""
