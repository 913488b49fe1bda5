"""Lamp controllers. The rig's lamps hang on consecutive channels, from DMX channel 1 or from pin 2."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from drivers.sim.wire.port import Port
from drivers.sim.wire.stage import Stage

_STICKING_S = 2.0


class Dimmer(Port):
    """Its lamps can fail without its knowing."""

    def __init__(self, stage: Stage, lamps: Sequence[str], link: Path) -> None:
        self._lamps = lamps
        self._driven = dict.fromkeys(lamps, 0.0)
        self._unlit: set[str] = set()
        self._sticking: dict[str, float] = {}
        self._freed_at_s = 0.0
        self._shining: dict[str, float] = {}
        super().__init__(stage, link)

    def _drive(self, shares: Sequence[float]) -> None:
        """A sticking lamp stays on for a while, or until another goes off. One that misses stays off until lit anew."""
        before, self._driven = self._driven, dict(zip(self._lamps, shares, strict=False))
        going_off = [name for name, share in self._driven.items() if before[name] and not share]
        if time.monotonic() > self._freed_at_s:
            self._sticking = {}
        if going_off:
            self._freed_at_s = time.monotonic() + _STICKING_S
            self._sticking = (
                {going_off[0]: before[going_off[0]]} if self._stage.strikes("sticking lamp") else {}
            )
        for name, share in self._driven.items():
            if not share:
                self._unlit.discard(name)
            elif not before[name] and self._stage.strikes("missed lamp"):
                self._unlit.add(name)
        shining = self._driven | self._sticking | dict.fromkeys(self._unlit, 0.0)
        if shining != self._shining:
            self._shining = shining
            self._stage.rig.move(**shining)


class DmxUsbPro(Dimmer):
    """Lamps hold their last level while the box sends nothing."""

    _message = re.compile(rb"[^\x7e]*\x7e(.)(..)", re.DOTALL)

    def _power_up(self) -> None:
        self._parameters = bytes([9, 1, 40])

    def _split(self, heard: bytes) -> tuple[bytes, bytes] | None:
        if not (head := self._message.match(heard)):
            return None
        end = head.end() + min(int.from_bytes(head[2], "little"), 600)
        if len(heard) <= end:
            return None
        return head[1] + heard[head.end() : end] if heard[end] == 0xE7 else b"\0", heard[end + 1 :]

    def _obey(self, command: bytes) -> None:
        label, data = command[0], command[1:]
        if label == 3:
            self._reply(label, bytes([44, 1]) + self._parameters)
        elif label == 4:
            self._parameters = data[2:5]
        elif label == 10:
            self._reply(label, bytes([0x78, 0x56, 0x34, 0x12]))
        elif label == 6 and data[:1] == b"\0" and 24 < len(data) <= 513:
            self._risk_the_cable()
            if not self._stage.strikes("lost command"):
                self._drive([level / 255 for level in data[1:].ljust(512, b"\0")])

    def _reply(self, label: int, data: bytes) -> None:
        self._say(bytes([0x7E, label, len(data), 0]) + data + b"\xe7")


class Firmata(Dimmer):
    """StandardFirmata on an Arduino Mega."""

    _INPUT, _OUTPUT, _ANALOG, _PWM = range(4)
    _PINS, _PWM_PINS, _ANALOG_PINS = range(70), (*range(2, 14), 44, 45, 46), range(54, 70)
    _VERSION = bytes([2, 5])
    _command = re.compile(
        rb"\xf0[\0-\x7f]*\xf7|[\xf4\xf5\x90-\x9f\xe0-\xef][\0-\x7f]{2}|[\xc0-\xdf][\0-\x7f]|[\xf9\xff]"
    )

    def _power_up(self) -> None:
        self._modes = [self._ANALOG if pin in self._ANALOG_PINS else self._OUTPUT for pin in self._PINS]
        self._values = [0 for _ in self._PINS]
        self._show()

    def _split(self, heard: bytes) -> tuple[bytes, bytes] | None:
        found = self._command.search(heard)
        return (found[0], heard[found.end() :]) if found else None

    def _obey(self, command: bytes) -> None:
        kind, data = command[0], command[1:]
        if kind == 0xF0:
            self._sysex(data[:-1])
        elif kind == 0xF9:
            self._say(command + self._VERSION)
        elif kind == 0xFF:
            self._power_up()
        elif kind == 0xF4 and data[0] in self._PINS and data[1] in self._modes_of(data[0]):
            self._modes[data[0]], self._values[data[0]] = data[1], 0
            self._show()
        elif kind == 0xF5:
            self._set(self._OUTPUT, {data[0]: data[1]})
        elif kind >> 4 == 0x9:
            self._set(self._OUTPUT, {8 * (kind & 15) + bit: _joined(data) >> bit & 1 for bit in range(8)})
        elif kind >> 4 == 0xE:
            self._set(self._PWM, {kind & 15: _joined(data)})

    def _sysex(self, data: bytes) -> None:
        match list(data):
            case [0x79]:
                self._reply(0x79, self._VERSION + "StandardFirmata.ino".encode("utf-16-le"))
            case [0x6B]:
                pins = ([byte for pair in self._modes_of(pin).items() for byte in pair] for pin in self._PINS)
                self._reply(0x6C, b"".join(bytes([*modes, 0x7F]) for modes in pins))
            case [0x6D, pin] if pin in self._PINS:
                value = self._values[pin]
                self._reply(
                    0x6E, bytes([pin, self._modes[pin], value & 127, *([value >> 7] if value > 127 else [])])
                )
            case [0x6F, pin, *_]:
                self._set(self._PWM, {pin: _joined(data[2:])})

    def _modes_of(self, pin: int) -> dict[int, int]:
        extra = (
            {self._PWM: 8}
            if pin in self._PWM_PINS
            else {self._ANALOG: 10}
            if pin in self._ANALOG_PINS
            else {}
        )
        return {self._INPUT: 1, self._OUTPUT: 1} | extra if pin > 1 else {}

    def _set(self, mode: int, values: dict[int, int]) -> None:
        self._risk_the_cable()
        if not self._stage.strikes("lost command"):
            for pin, value in values.items():
                if pin in self._PINS and self._modes[pin] == mode:
                    self._values[pin] = value
            self._show()

    def _show(self) -> None:
        pins = zip(self._modes[2:], self._values[2:], strict=True)
        self._drive([value / 255 if mode == self._PWM else value for mode, value in pins])

    def _reply(self, kind: int, data: bytes) -> None:
        time.sleep((len(data) + 3) / self._stage.timings.serial_bytes_per_s)
        self._say(bytes([0xF0, kind]) + data + b"\xf7")


def _joined(septets: bytes) -> int:
    return sum(septet << 7 * place for place, septet in enumerate(septets))
