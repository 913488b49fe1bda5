"""Proof that a file is not one that came before."""

import zlib

from drivers.camera.description import DEVICE
from drivers.errors import DeviceError


class Freshness:
    """When only the light has changed, no tag but the shutter count tells a stale frame from a fresh one."""

    def __init__(self) -> None:
        self._latest: int | None = None
        self._exact = False
        self._uncounted: set[tuple[int, int]] = set()

    def allow_gap(self) -> None:
        """There may have been releases that we did not see."""
        self._exact = False

    def check(self, data: bytes, count: int | None) -> None:
        if count is None:
            self._check_unseen(data)
        else:
            self._check_count(count)

    def _check_count(self, count: int) -> None:
        latest, exact = self._latest, self._exact
        self._latest, self._exact = max(count, latest or 0), True
        if latest is not None and (count <= latest or (exact and count > latest + 1)):
            problem = f"It sent the frame of release {count} when {latest + 1} was due."
            remedy = "Keep off the shutter button, switch silent shooting off, and switch it off and on."
            raise DeviceError(DEVICE, problem, remedy)

    def _check_unseen(self, data: bytes) -> None:
        """Noise makes every exposure's bytes its own."""
        digest = len(data), zlib.crc32(data)
        if digest in self._uncounted:
            raise DeviceError(DEVICE, "It sent a frame that it had sent before.", "Switch it off and on.")
        self._uncounted.add(digest)
