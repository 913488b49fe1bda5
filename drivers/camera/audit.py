"""Proof that a file comes from the release that was just made."""

from drivers.camera.bodies import DEVICE
from drivers.errors import DeviceError


class ReleaseCounter:
    """When only the light has changed, the shutter count alone tells a stale frame from a fresh one."""

    def __init__(self) -> None:
        self._latest: int | None = None
        self._exact = False

    def allow_gap(self) -> None:
        """There may have been releases that we did not see."""
        self._exact = False

    def check(self, count: int | None) -> None:
        if count is None:
            return
        latest, exact = self._latest, self._exact
        self._latest, self._exact = max(count, latest or 0), True
        if latest is not None and (count <= latest or (exact and count > latest + 1)):
            problem = f"It sent the frame of release {count} when {latest + 1} was due."
            remedy = "Keep off the shutter button, switch silent shooting off, and switch it off and on."
            raise DeviceError(DEVICE, problem, remedy)
