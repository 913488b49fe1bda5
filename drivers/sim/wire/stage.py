"""What the emulators share: the simulated rig, their timings, and the faults that are about to strike."""

import threading
from collections import Counter
from dataclasses import dataclass

from drivers.sim.rig import Rig

CAMERA_FAULTS = (
    "busy",
    "busy setting",
    "dropped link",
    "hang",
    "stale frame",
    "repeated frame",
    "extra JPEG",
    "turned dial",
)
WHEEL_FAULTS = ("junk bytes", "false acknowledgement", "unplugged")
LAMP_FAULTS = ("junk bytes", "unplugged", "lost command", "missed lamp", "sticking lamp")


@dataclass(frozen=True)
class Timings:
    """The defaults are as quick as the drivers find credible."""

    waits_for_exposure: bool = False
    release_s: float = 0.0
    link_bytes_per_s: float = float("inf")
    file_bytes: int = 0
    """Smaller files are padded to this size."""
    slot_s: float = 0.03
    focus_steps_per_s: float = float("inf")
    replug_s: float = 0.1
    serial_bytes_per_s: float = float("inf")


REALISTIC = Timings(
    True, release_s=0.4, link_bytes_per_s=15e6, file_bytes=16_700_000, slot_s=1.0, serial_bytes_per_s=5760
)
"""A D300 at 14 bits over USB 2, FW102Cs at their high speed, and Firmata at 57600 baud."""


class Stage:
    def __init__(self, rig: Rig, timings: Timings) -> None:
        self.timings = timings
        self._armed: Counter[str] = Counter()
        self.struck: Counter[str] = Counter()
        self.rig = rig
        self._lock = threading.Lock()

    def arm(self, fault: str, times: int) -> None:
        with self._lock:
            self._armed[fault] += times

    def strikes(self, fault: str) -> bool:
        """True once for each time that the fault was armed."""
        with self._lock:
            if not self._armed[fault]:
                return False
            self._armed[fault] -= 1
            self.struck[fault] += 1
            return True
