"""A Nikon as a table of PTP properties and operations, and a D300 as it was left after snapshots."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from drivers.sim.wire.ptpip import text

BATTERY, QUALITY, APERTURE, FOCUS_MODE, PROGRAM, ISO = 0x5001, 0x5004, 0x5007, 0x500A, 0x500E, 0x500F
AUTO_ISO, SHUTTER, MEDIUM, LIVE_VIEW, LIVE_VIEW_BLOCKERS = 0xD054, 0xD100, 0xD10B, 0xD1A2, 0xD1A4
MANUAL, SINGLE_AF = 1, 32784
TEXT = "s"

TYPE_CODES = {"b": 1, "B": 2, "h": 3, "H": 4, "i": 5, "I": 6, "q": 7, "Q": 8, TEXT: 0xFFFF}
_FRACTIONS = (
    *((1, d) for d in (8000, 6400, 5000, 4000, 3200, 2500, 2000, 1600, 1250, 1000, 800, 640, 500, 400, 320)),
    *((1, d) for d in (250, 200, 160, 125, 100, 80, 60, 50, 40, 30, 25, 20, 15, 13, 10, 8, 6, 5, 4, 3)),
    *((10, 25), (1, 2), (10, 16), (10, 13), (1, 1), (13, 10), (16, 10), (2, 1), (25, 10)),
    *((n, 1) for n in (3, 4, 5, 6, 8, 10, 13, 15, 20, 25, 30)),
)
SHUTTERS = (*(n << 16 | d for n, d in _FRACTIONS), 0xFFFFFFFE, 0xFFFFFFFF)
_APERTURES = (
    *(140, 160, 180, 200, 220, 250, 280, 320, 350, 400, 450, 500, 560, 630, 710, 800, 900),
    *(1000, 1100, 1300, 1400, 1600, 1800, 2000, 2200, 2500, 2900, 3200),
)
_ISOS = (100, 125, 160, 200, 250, 320, 400, 500, 640, 800, 1000, 1250, 1600, 2000, 2500, 3200, 4000, 5000)


@dataclass
class Property:
    kind: str
    """A format character of `struct`, or `TEXT`."""
    value: Any
    allowed: Sequence[Any]
    """Empty where the body does not say."""
    writable: bool = True

    def packed(self, *values: Any) -> bytes:
        if self.kind == TEXT:
            return b"".join(map(text, values))
        return struct.pack(f"<{len(values)}{self.kind}", *values)

    def unpacked(self, data: bytes) -> Any:
        if self.kind == TEXT:
            return data[1:-2].decode("utf-16-le")
        return struct.unpack(f"<{self.kind}", data)[0]

    def description(self, code: int) -> bytes:
        head = struct.pack("<HHB", code, TYPE_CODES[self.kind], self.writable)
        if not self.allowed:
            form = b"\0"
        elif isinstance(self.allowed, range):
            form = b"\1" + self.packed(self.allowed[0], self.allowed[-1], self.allowed.step)
        else:
            form = struct.pack("<BH", 2, len(self.allowed)) + self.packed(*self.allowed)
        return head + self.packed(self.value, self.value) + form


@dataclass(frozen=True)
class NikonTable:
    model: str
    library_model: str
    """libgphoto2's name for it, which picks the library's labels and code paths."""
    properties: dict[int, Property]
    operations: Sequence[int]
    """Those that it advertises."""
    nef_only: int
    """The code of that image quality. Lower ones are JPEG or TIFF, and higher ones NEF with JPEG."""


_D300_OPERATIONS = (
    *(0x1001, 0x1002, 0x1003, 0x1004, 0x1007, 0x1008, 0x1009, 0x1014, 0x1015, 0x1016),
    *(0x90C0, 0x90C2, 0x90C7, 0x90C8, 0x90CA, 0x9201, 0x9202, 0x9203, 0x9204),
)


def d300() -> NikonTable:
    return NikonTable("D300", "Nikon DSC D300 (PTP mode)", _snapshot_properties(), _D300_OPERATIONS, 4)


def _snapshot_properties() -> dict[int, Property]:
    return {
        0x5003: Property(TEXT, "4288x2848", ("4288x2848", "3216x2136", "2144x1424")),  # Image size.
        BATTERY: Property("B", 80, range(101), writable=False),
        QUALITY: Property("B", 2, tuple(range(8))),
        0x5005: Property("H", 2, (2, 4, 5, 6, 7, 32784, 32785, 32786, 32787)),  # White balance.
        APERTURE: Property("H", 350, _APERTURES),
        FOCUS_MODE: Property("H", SINGLE_AF, (MANUAL, SINGLE_AF, 32785), writable=False),
        PROGRAM: Property("H", 3, (MANUAL, 2, 3, 4)),
        ISO: Property("H", 1600, (*_ISOS, 6400)),
        0x5013: Property("H", 1, (1, 2, 32784, 32785, 32786, 32787), writable=False),  # Release mode.
        0x5018: Property("H", 3, range(1, 101)),  # Burst length.
        0xD016: Property("B", 1, range(3)),  # Compression.
        AUTO_ISO: Property("B", 1, range(2)),
        0xD06B: Property("B", 1, range(2)),  # Long-exposure noise reduction.
        0xD070: Property("B", 2, range(4)),  # High-ISO noise reduction.
        0xD0C0: Property("B", 1, range(2)),  # Bracketing.
        SHUTTER: Property("I", 1 << 16 | 60, SHUTTERS, writable=False),
        0xD101: Property("B", 1, range(2), writable=False),  # Mains power.
        MEDIUM: Property("B", 0, range(2)),
        0xD149: Property("B", 0, range(2)),  # Bit depth.
        0xD14E: Property("B", 1, range(4)),  # Active D-Lighting.
        0xD1A0: Property("B", 0, range(2)),  # Live view mode.
        LIVE_VIEW: Property("B", 0, range(2), writable=False),
        LIVE_VIEW_BLOCKERS: Property("I", 1, range(1 << 31), writable=False),
    }
