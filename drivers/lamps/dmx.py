"""Enttec DMX USB Pro and its imitations: the box repeats the latest 512 levels. No lamp ever answers."""

import re
from collections.abc import Mapping
from contextlib import suppress

from drivers.errors import DeviceError
from drivers.lamps.bank import Outlet
from drivers.lamps.serial_bank import SerialBank
from drivers.line import QUIET_S, Silence

CHANNELS = range(1, 513)
_PARAMETERS, _SEND = 3, 6
_FASTEST_PACKETS_PER_S = 40
_LONGEST_MESSAGE = 605


def message(label: int, data: bytes) -> bytes:
    return bytes([0x7E, label]) + len(data).to_bytes(2, "little") + data + b"\xe7"


_ASK_PARAMETERS = message(_PARAMETERS, bytes(2))
"""The only question that does not stop the box's output."""


def parse_parameters(received: bytes) -> bytes | None:
    """The firmware's minor and major version, two pulse lengths, and the packets sent each second."""
    for start in re.finditer(rb"(?s)\x7e\x03(?=(..))", received):
        length, data = int.from_bytes(start[1], "little"), received[start.end() + 2 :]
        if length >= 5 and data[length : length + 1] == b"\xe7":
            return data[:5]
    return None


class DmxUsbPro(SerialBank):
    baud = 57600

    def greet(self) -> str:
        # The padding ends any message that a killed program left half sent.
        for padding in (b"", bytes(_LONGEST_MESSAGE)):
            with suppress(Silence):
                minor, major, _, _, rate = self.exchange(
                    padding + _ASK_PARAMETERS, parse_parameters, 2 * QUIET_S
                )
                # A new level may just miss one packet, and the next takes time to send.
                self.latency_s = 1 / (rate or _FASTEST_PACKETS_PER_S) + 1 / _FASTEST_PACKETS_PER_S
                return f"DMX USB Pro, firmware {major}.{minor}"
        remedy = "Check its cable and its port. An Open DMX adapter is another design, and does not work."
        raise DeviceError(self.device, "It does not answer as a DMX USB Pro does.", remedy)

    def write(self, changes: Mapping[Outlet, int]) -> None:
        packet = bytearray(1 + len(CHANNELS))  # The start code, 0, comes first.
        for outlet, level in self.wanted.items():
            packet[outlet.channel] = level * 255 // outlet.levels[-1]
        # The box works in order, so its answer shows that it has read the levels.
        self.exchange(message(_SEND, bytes(packet)) + _ASK_PARAMETERS, parse_parameters)
