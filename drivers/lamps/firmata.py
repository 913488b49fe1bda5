"""An Arduino running StandardFirmata, whose pins drive relays or PWM dimmers. Every pin is read back."""

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.lamps.bank import SWITCHED, Outlet
from drivers.lamps.serial_bank import SerialBank
from drivers.line import CHECK_LINE, QUIET_S, Silence

PINS = range(2, 128)
"""Pins 0 and 1 carry the serial line."""
BOOT_S = 8.0
"""Opening the port resets many boards, and the firmware blinks its version before it listens."""
_SET_MODE, _SET_PIN, _VERSION = 0xF4, 0xF5, 0xF9
_CAPABILITIES, _PIN_STATE, _SET_PWM = 0x6B, 0x6D, 0x6F
_OUTPUT, _PWM = 1, 3
_OLDEST = (2, 5)
"""The first protocol that sets a single pin."""
_PINS_AT_ONCE = 4
"""Their commands and questions must fit the 64 bytes that an Uno can hold."""
_FRESH_S = 0.1


def sysex(*data: int) -> bytes:
    return bytes([0xF0, *data, 0xF7])


def parse_version(received: bytes) -> tuple[int, int] | None:
    found = re.search(rb"\xf9([\0-\x7f])([\0-\x7f])", received)
    return (found[1][0], found[2][0]) if found else None


def parse_capabilities(received: bytes) -> list[dict[int, int]] | None:
    """For each pin, the bits of each mode that it has."""
    if not (found := re.search(rb"\xf0\x6c([\0-\x7f]*)\xf7", received)):
        return None
    return [dict(zip(pin[::2], pin[1::2], strict=False)) for pin in found[1].split(b"\x7f")[:-1]]


def parse_states(pins: Iterable[int], received: bytes) -> dict[int, tuple[int, int]] | None:
    """The mode and the value of each pin. Whatever else the board says is passed over."""
    states = {
        pin[0]: (mode[0], sum(septet << 7 * place for place, septet in enumerate(value)))
        for pin, mode, value in re.findall(rb"\xf0\x6e([\0-\x7f])([\0-\x7f])([\0-\x7f]+)\xf7", received)
    }
    return states if states.keys() >= set(pins) else None


class Firmata(SerialBank):
    baud = 57600
    _read_at_s = 0.0

    def greet(self) -> str:
        version = self._version()
        if version < _OLDEST:
            problem = "It speaks Firmata {}.{}, which cannot set a single pin.".format(*version)
            raise DeviceSetupError(self.device, problem, "Upload a current StandardFirmata to it.")
        self._pins = self.exchange(sysex(_CAPABILITIES), parse_capabilities)
        for outlet in self.wanted:
            able = [pin for pin, modes in enumerate(self._pins) if _mode(outlet) in modes and pin in PINS]
            if outlet.channel not in able:
                verb = "switch" if outlet.levels == SWITCHED else "dim"
                problem = f"Its board cannot {verb} pin {outlet.channel}, only {', '.join(map(str, able))}."
                raise DeviceSetupError(
                    outlet.device, problem, ("Correct its ", DeviceSetting("channel"), ".")
                )
        self._moded: set[Outlet] = set()
        self._unread: dict[Outlet, int] = {}
        return "Firmata {}.{}".format(*version)

    def write(self, changes: Mapping[Outlet, int]) -> None:
        self._unread = {}
        for outlet, found in self._levels(
            {o: self._command(o, level) for o, level in changes.items()}
        ).items():
            if found != changes[outlet]:
                problem = f"Its pin {outlet.channel} reads back level {found} instead of {changes[outlet]}."
                raise DeviceError(outlet.device, problem, CHECK_LINE)

    def read(self, outlet: Outlet) -> int:
        """All pins are read together, and that reading serves each of the lamps once."""
        if outlet not in self._unread or time.monotonic() > self._read_at_s + _FRESH_S:
            self._unread = self._levels(dict.fromkeys(self.wanted, b""))
            self._read_at_s = time.monotonic()
        return self._unread.pop(outlet)

    def _version(self) -> tuple[int, int]:
        give_up_at_s = time.monotonic() + BOOT_S
        while time.monotonic() < give_up_at_s:
            with suppress(Silence):  # The first byte ends any message that was left half sent.
                return self.exchange(bytes([0xF7, _VERSION]), parse_version, QUIET_S)
        remedy = "Check its cable and its port, and upload StandardFirmata to it."
        raise DeviceError(self.device, "It does not answer as a Firmata board does.", remedy)

    def _command(self, outlet: Outlet, level: int) -> bytes:
        pin, value = outlet.channel, self._value(outlet, level)
        # Setting the mode pulls the pin low, which would flash a lamp that is active low.
        mode = b"" if outlet in self._moded else bytes([_SET_MODE, pin, _mode(outlet)])
        self._moded.add(outlet)
        if outlet.levels == SWITCHED:
            return mode + bytes([_SET_PIN, pin, value])
        return mode + sysex(_SET_PWM, pin, value & 127, value >> 7 & 127, value >> 14)

    def _levels(self, commands: Mapping[Outlet, bytes]) -> dict[Outlet, int]:
        """Send each outlet's command, and read its level afterwards."""
        outlets = list(commands)
        levels: dict[Outlet, int] = {}
        for first in range(0, len(outlets), _PINS_AT_ONCE):
            some = outlets[first : first + _PINS_AT_ONCE]
            sent = b"".join(commands[outlet] + sysex(_PIN_STATE, outlet.channel) for outlet in some)
            states = self.exchange(sent, partial(parse_states, [outlet.channel for outlet in some]))
            levels |= {outlet: self._level(outlet, *states[outlet.channel]) for outlet in some}
        return levels

    def _top(self, outlet: Outlet) -> int:
        return (1 << self._pins[outlet.channel][_mode(outlet)]) - 1

    def _value(self, outlet: Outlet, level: int) -> int:
        value = round(level * self._top(outlet) / outlet.levels[-1])
        return self._top(outlet) - value if outlet.active_low else value

    def _level(self, outlet: Outlet, mode: int, value: int) -> int:
        if mode != _mode(outlet):
            raise DeviceError(
                self.device, f"It has restarted: pin {outlet.channel} lost its mode.", CHECK_LINE
            )
        share = value / self._top(outlet)
        return round((1 - share if outlet.active_low else share) * outlet.levels[-1])


def _mode(outlet: Outlet) -> int:
    return _OUTPUT if outlet.levels == SWITCHED else _PWM
